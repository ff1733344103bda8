/* A comparison for a person, and for a spreadsheet. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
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
    TEXT_FORMAT(text, "%s%s", is_fleet ? saved_text(change, "host") : "", is_fleet ? " " : "");
    if (json_object_get(change, "summary")) {
        print_wrapped(out, change_label(change).text, LABEL_COLUMNS,
                      text_of("%s%s", text, saved_text(change, "summary")).text);
        return;
    }
    TEXT_APPEND(text, "%s (%s)", saved_text(change, "route"), saved_text(change, "identity"));
    if (json_object_get(change, "change"))
        TEXT_APPEND(text, ": %s GB/s against %s%s",
                    format_amount(saved_number(change, "gbps")).text,
                    format_amount(saved_number(change, "reference_gbps")).text,
                    saved_is(change, "clock", "host") ? ", by the host's clock" : "");
    else if (json_object_get(change, "reference_status"))
        TEXT_APPEND(text, ": was %s", saved_text(change, "reference_status"));
    const char *engines = saved_text(change, "engines");
    const char *engines_before = saved_text(change, "reference_engines");
    if (engines[0] && engines_before[0] && strcmp(engines, engines_before) != 0)
        TEXT_APPEND(text, "; on engine %s, was %s", engines, engines_before);
    print_wrapped(out, change_label(change).text, LABEL_COLUMNS, text);
}

static void print_fault(const json_t *fault, bool is_fleet, FILE *out)
{
    static const char *const KEYS[][2] = {{"uuid", "UUID"},
                                          {"serial", "serial number"},
                                          {"slot", "slot"},
                                          {"peer_uuid", "peer's UUID"},
                                          {"peer_serial", "peer's serial number"},
                                          {"peer_slot", "peer's slot"}};
    (void)is_fleet;
    struct text text = text_of("%s %s: %.700s", saved_text(fault, "host"),
                               saved_text(fault, "name"), saved_text(fault, "message"));
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (saved_text(fault, KEYS[i][0])[0])
            TEXT_APPEND(text.text, "; %s %s", KEYS[i][1], saved_text(fault, KEYS[i][0]));
    print_wrapped(out, saved_text(fault, "problem"), LABEL_COLUMNS, text.text);
}

static void print_difference(const json_t *difference, bool is_fleet, FILE *out)
{
    const json_t *values = json_object_get(difference, "values");
    char text[TEXT_BYTES];
    TEXT_FORMAT(text, "%s:", saved_text(difference, "name"));
    for (size_t i = 0; i < min_u64(json_array_size(values), MOST_SHOWN); i++) {
        const json_t *group = json_array_get(values, i);
        const json_t *hosts = json_object_get(group, "hosts");
        bool is_set = json_is_string(json_object_get(group, "value"));
        TEXT_APPEND(text, "%s %s",
                    i == 0     ? ""
                    : is_fleet ? ";"
                               : ", then",
                    is_set ? saved_text(group, "value") : "(unset)");
        uint64_t host_count = saved_count(json_object_get(group, "host_count"));
        if (is_fleet && (host_count > MOST_HOSTS_NAMED || host_count > json_array_size(hosts)))
            TEXT_APPEND(text, " on %" PRIu64 " host%s", host_count, plural(host_count));
        else if (is_fleet)
            for (size_t j = 0; j < json_array_size(hosts); j++)
                TEXT_APPEND(text, "%s %s", j ? "," : " on",
                            json_string_value(json_array_get(hosts, j)));
    }
    if (json_array_size(values) > MOST_SHOWN)
        TEXT_APPEND(text, "; and %s",
                    format_count(json_array_size(values) - MOST_SHOWN, "more value").text);
    print_wrapped(out, "", 2, text);
}

static void print_unmatched(const json_t *row, bool is_fleet, FILE *out)
{
    (void)is_fleet;
    print_wrapped(out, json_is_true(json_object_get(row, "missing")) ? "missing from" : "only in",
                  LABEL_COLUMNS,
                  text_of("%s: %s", saved_text(row, "file"), saved_text(row, "identity")).text);
}

/* Each node's faults, or its groups of changes, with the node's own fields. */
static json_t *items_of_nodes(const json_t *document, const char *key)
{
    json_t *items = json_array();
    json_t *node;
    FOR_EACH_IN (node, json_object_get(document, "nodes")) {
        json_t *item;
        FOR_EACH_IN (item, json_object_get(node, key)) {
            json_t *copy = json_copy(item);
            json_object_update_missing(copy, node);
            json_array_append_new(items, copy);
        }
    }
    return items;
}

/* A group of several takes the place of its first member. */
static json_t *grouped_changes(const json_t *document)
{
    json_t *groups = items_of_nodes(document, "groups");
    json_t *waiting = json_object();
    json_t *item;
    FOR_EACH_IN (item, groups)
        if (saved_number(item, "rows") > 1)
            json_object_set(
                waiting,
                text_of("%s %s", saved_text(item, "host"), saved_text(item, "summary")).text, item);
    json_t *shown = json_array();
    FOR_EACH_IN (item, json_object_get(document, "changes")) {
        struct text key = text_of("%s %s", saved_text(item, "host"), saved_text(item, "group"));
        json_t *group = json_object_get(waiting, key.text);
        if (!json_is_null(group))
            json_array_append(shown, group ? group : item);
        if (group)
            json_object_set_new(waiting, key.text, json_null());
    }
    json_decref(waiting);
    json_decref(groups);
    return shown;
}

static void print_section(const json_t *items, bool is_fleet, const char *title,
                          void (*print)(const json_t *, bool, FILE *), FILE *out)
{
    if (json_array_size(items) > 0)
        fprintf(out, "\n%s\n", title);
    for (size_t i = 0; i < json_array_size(items) && i < MOST_SHOWN; i++)
        print(json_array_get(items, i), is_fleet, out);
    if (json_array_size(items) > MOST_SHOWN)
        fprintf(out, "%zu more; --format json has them all.\n",
                json_array_size(items) - MOST_SHOWN);
}

/* These lines are not folded, so that each can be found with grep. */
static void print_nodes(const json_t *document, FILE *out)
{
    const json_t *nodes = json_object_get(document, "nodes");
    const json_t *item;
    size_t bad_count = 0;
    size_t untested_count = 0;
    FOR_EACH_IN (item, nodes) {
        if (saved_is(item, "verdict", "pass"))
            continue;
        bool is_bad = json_is_true(json_object_get(item, "bad"));
        bad_count += is_bad;
        untested_count += !is_bad && !saved_is(item, "verdict", "warning");
        fprintf(out, "%s: ", saved_text(item, "host"));
        for (const char *letter = saved_text(item, "verdict"); *letter; letter++)
            fputc(toupper(*letter), out);
        fprintf(out, "%s%s\n", saved_text(item, "cause")[0] ? ": " : "", saved_text(item, "cause"));
    }
    FOR_EACH_IN (item, json_object_get(document, "bad_files"))
        fprintf(out, "BAD FILE: %s\n", saved_text(item, "reason"));
    fprintf(out, "%zu of %zu node%s %s bad", bad_count, json_array_size(nodes),
            plural(json_array_size(nodes)),
            bad_count == 1 || json_array_size(nodes) == 1 ? "is" : "are");
    fprintf(out, untested_count > 0 ? ", and %zu could not be judged.\n" : ".\n", untested_count);
}

void comparison_print_table(const json_t *document, FILE *out)
{
    const json_t *files = json_object_get(document, "files");
    bool is_fleet = !saved_is(document, "mode", "pair");
    if (json_is_true(json_object_get(document, "simulated")))
        fputs(SIMULATED_BANNER "\n", out);
    print_nodes(document, out);
    json_t *faults = items_of_nodes(document, "faults");
    json_t *changes = grouped_changes(document);
    print_section(faults, is_fleet, "What the runs themselves found", print_fault, out);
    print_section(changes, is_fleet,
                  saved_is(document, "mode", "fleet")
                      ? "Worse than the fleet's upper quartile, the worst first"
                      : "Changes beyond noise, the worst first",
                  print_change, out);
    print_section(json_object_get(document, "differences"), is_fleet,
                  "Differences in driver, firmware and environment", print_difference, out);
    print_section(json_object_get(document, "unmatched"), is_fleet, "Unmatched rows",
                  print_unmatched, out);
    json_decref(faults);
    json_decref(changes);
    fputc('\n', out);
    for (size_t i = 0; !is_fleet && json_array_size(files) == 2 && i < 2; i++) {
        const json_t *file = json_array_get(files, i);
        print_wrapped(
            out, i == 0 ? "before" : "after", LABEL_COLUMNS,
            text_of("%s: %s on %s%s", saved_text(file, "file"), saved_text(file, "command"),
                    saved_text(file, "host"),
                    json_is_true(json_object_get(file, "complete")) ? "" : ", stopped early")
                .text);
    }
    fprintf(out, "%s compared, %.0f worse by more than both %g%% and the noise, %zu unmatched.\n",
            format_count((uint64_t)json_integer_value(json_object_get(document, "matched")), "row")
                .text,
            saved_number(document, "regressions"), 100 * saved_number(document, "tolerance"),
            json_array_size(json_object_get(document, "unmatched")));
    if (json_object_get(document, "unrepeated"))
        fputs("One side has only one run, so a difference may be ordinary drift. To rule that\n"
              "out, give two folders with three runs of each host.\n",
              out);
}

/* A line for each fault and each group of changes, and one for any other node that did not pass. */
void comparison_print_csv(const json_t *document, FILE *out)
{
    static const char *const COLUMNS[] = {
        "host",      "verdict",     "part",      "name",   "problem",  "change",
        "message",   "pci",         "uuid",      "serial", "slot",     "peer_pci",
        "peer_uuid", "peer_serial", "peer_slot", "files",  "simulated"};
    json_t *columns = json_object();
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++)
        json_object_set_new(columns, COLUMNS[i], json_null());
    json_t *rows = json_array();
    json_t *item;
    FOR_EACH_IN (item, json_object_get(document, "nodes")) {
        size_t earlier_count = json_array_size(rows);
        json_t *part;
        FOR_EACH_IN (part, json_object_get(item, "faults"))
            json_array_append_new(rows, json_copy(part));
        FOR_EACH_IN (part, json_object_get(item, "groups"))
            json_array_append_new(rows,
                                  json_pack("{ss sO sO}", "problem",
                                            saved_number(part, "change") < 0 ? "slower" : "faster",
                                            "change", json_object_get(part, "change"), "message",
                                            json_object_get(part, "summary")));
        FOR_EACH_IN (part, json_object_get(item, "warnings"))
            json_array_append_new(rows,
                                  json_pack("{ss sO}", "problem", "warning", "message", part));
        if (json_array_size(rows) == earlier_count && !saved_is(item, "verdict", "pass"))
            json_array_append_new(rows, json_object());
        for (size_t i = earlier_count; i < json_array_size(rows); i++)
            json_object_update(json_array_get(rows, i), item);
    }
    FOR_EACH_IN (item, json_object_get(document, "bad_files"))
        json_array_append_new(rows, json_pack("{ss sO sO}", "verdict", "bad file", "message",
                                              json_object_get(item, "reason"), "files",
                                              json_object_get(item, "file")));
    FOR_EACH_IN (item, rows)
        json_object_set_new(
            item, "simulated",
            json_string(json_is_true(json_object_get(document, "simulated")) ? "SIMULATED" : ""));
    csv_print(columns, rows, out);
    json_decref(rows);
    json_decref(columns);
}
