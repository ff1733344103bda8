/* A comparison for a person. */
#include <string.h>

#include "base/text.h"
#include "commands/compare/comparison.h"
#include "output/table.h"
#include "output/table_parts.h"
#include "result/document.h"

enum {
    MOST_SHOWN = 20,
    MOST_HOSTS_NAMED = 4,
    LABEL_COLUMNS = 13,
    TEXT_BYTES = 1024
};

static struct text change_label(const json_t *change)
{
    struct text label;
    if (json_object_get(change, "change"))
        TEXT_FORMAT(label.text, "%+.1f%%", 100 * saved_number(change, "change"));
    else
        TEXT_FORMAT(label.text, "%s", saved_text(change, "status"));
    return label;
}

static void print_change(const json_t *change, bool is_fleet, FILE *out)
{
    char text[TEXT_BYTES];
    TEXT_FORMAT(text, "%s%s%s (%s)", is_fleet ? saved_text(change, "host") : "",
                is_fleet ? " " : "", saved_text(change, "route"), saved_text(change, "identity"));
    if (json_object_get(change, "change"))
        TEXT_APPEND(text, ": %s GB/s, %s %s", format_amount(saved_number(change, "gbps")).text,
                    is_fleet ? "median" : "was",
                    format_amount(saved_number(change, "reference_gbps")).text);
    else if (json_object_get(change, "reference_status"))
        TEXT_APPEND(text, ": was %s", saved_text(change, "reference_status"));
    const char *engines = saved_text(change, "engines");
    const char *engines_before = saved_text(change, "reference_engines");
    if (engines[0] && engines_before[0] && strcmp(engines, engines_before) != 0)
        TEXT_APPEND(text, "; on engine %s, was %s", engines, engines_before);
    print_wrapped(out, change_label(change).text, LABEL_COLUMNS, text);
}

static void print_host(const json_t *host, bool is_fleet, FILE *out)
{
    (void)is_fleet;
    const json_t *worst = json_object_get(host, "worst");
    char text[TEXT_BYTES];
    TEXT_FORMAT(text, "%s (%s): %.0f outlying, the worst %s", saved_text(host, "host"),
                saved_text(host, "file"), saved_number(host, "regressions"),
                saved_text(worst, "route"));
    print_wrapped(out, change_label(worst).text, LABEL_COLUMNS, text);
}

static void print_difference(const json_t *difference, bool is_fleet, FILE *out)
{
    const json_t *values = json_object_get(difference, "values");
    char text[TEXT_BYTES];
    TEXT_FORMAT(text, "%s:", saved_text(difference, "name"));
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *group = json_array_get(values, i);
        const json_t *hosts = json_object_get(group, "hosts");
        bool is_set = json_is_string(json_object_get(group, "value"));
        TEXT_APPEND(text, "%s %s",
                    i == 0     ? ""
                    : is_fleet ? ";"
                               : ", then",
                    is_set ? saved_text(group, "value") : "(unset)");
        if (is_fleet && json_array_size(hosts) > MOST_HOSTS_NAMED)
            TEXT_APPEND(text, " on %zu hosts", json_array_size(hosts));
        else if (is_fleet)
            for (size_t j = 0; j < json_array_size(hosts); j++)
                TEXT_APPEND(text, "%s %s", j ? "," : " on",
                            json_string_value(json_array_get(hosts, j)));
    }
    print_wrapped(out, "", 2, text);
}

static void print_unmatched(const json_t *row, bool is_fleet, FILE *out)
{
    (void)is_fleet;
    print_wrapped(out, json_is_true(json_object_get(row, "missing")) ? "missing from" : "only in",
                  LABEL_COLUMNS,
                  text_of("%s: %s", saved_text(row, "file"), saved_text(row, "identity")).text);
}

static void print_section(const json_t *document, const char *key, const char *title,
                          void (*print)(const json_t *, bool, FILE *), FILE *out)
{
    const json_t *items = json_object_get(document, key);
    bool is_fleet = json_array_size(json_object_get(document, "files")) > 2;
    if (json_array_size(items) > 0)
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < json_array_size(items) && i < MOST_SHOWN; i++)
        print(json_array_get(items, i), is_fleet, out);
    if (json_array_size(items) > MOST_SHOWN)
        fprintf(out, "%zu more; --format json has them all.\n",
                json_array_size(items) - MOST_SHOWN);
}

void comparison_print_table(const json_t *document, FILE *out)
{
    const json_t *files = json_object_get(document, "files");
    bool is_fleet = json_array_size(files) > 2;
    if (json_is_true(json_object_get(document, "simulated")))
        fputs(SIMULATED_BANNER "\n", out);
    if (is_fleet)
        fprintf(out, "%zu files, each held against the median of them all\n",
                json_array_size(files));
    for (size_t i = 0; !is_fleet && i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        char text[TEXT_BYTES];
        TEXT_FORMAT(text, "%s: %s on %s%s", saved_text(file, "file"), saved_text(file, "command"),
                    saved_text(file, "host"),
                    json_is_true(json_object_get(file, "complete")) ? "" : ", stopped early");
        print_wrapped(out, i == 0 ? "before" : "after", LABEL_COLUMNS, text);
    }
    if (is_fleet)
        print_section(document, "hosts", "Outlying hosts, the worst first", print_host, out);
    print_section(document, "changes",
                  is_fleet ? "Outlying links, the worst first"
                           : "Changes beyond noise, the worst first",
                  print_change, out);
    print_section(document, "differences", "Differences in driver, firmware and environment",
                  print_difference, out);
    print_section(document, "unmatched", "Unmatched rows", print_unmatched, out);
    fprintf(out,
            "\n%.0f rows compared, %.0f worse by more than %g%% and their noise, %zu unmatched.\n",
            saved_number(document, "matched"), saved_number(document, "regressions"),
            100 * saved_number(document, "tolerance"),
            json_array_size(json_object_get(document, "unmatched")));
}
