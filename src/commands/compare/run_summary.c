#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "commands/compare/comparison.h"
#include "output/table_parts.h"
#include "result/document.h"
#include "result/fields.h"
#include "result/saved.h"

enum {
    NAME_TEXT_BYTES = 400
};

static struct rate rate_of(struct summary gbps, struct optional round_spread)
{
    return (struct rate){gbps.median, gbps.spread,
                         round_spread.is_set ? fmax(round_spread.value, 0) : gbps.spread / 2};
}

const char *name_text(const struct names *names, uint32_t number)
{
    return json_string_value(json_array_get(names->texts, number));
}

static uint32_t number_of(struct names *names, const char *text)
{
    if (!json_object_get(names->numbers, text)) {
        json_object_set_new_nocheck(names->numbers, text,
                                    json_integer((json_int_t)json_array_size(names->texts)));
        json_array_append_new(names->texts, json_printable(text));
    }
    return (uint32_t)json_integer_value(json_object_get(names->numbers, text));
}

/* `seen` counts the identities that this run has had so far. */
static struct row_summary summarise_row(const struct result *row, const char *product,
                                        struct names *names, json_t *seen)
{
    struct text manner = result_manner(row);
    char identity[NAME_TEXT_BYTES];
    TEXT_FORMAT(identity, "%s, %s", result_ends(row).text, manner.text);
    json_int_t repeat_count = json_integer_value(json_object_get(seen, identity));
    json_object_set_new_nocheck(seen, identity, json_integer(repeat_count + 1));
    if (repeat_count > 0)
        TEXT_APPEND(identity, " #%d", (int)repeat_count + 1);

    char kind[NAME_TEXT_BYTES];
    TEXT_FORMAT(kind, "%s %s %s %s>%s %s", product, row->link, row->link_kind,
                row->source.pci[0] ? "gpu" : "host", row->destination.pci[0] ? "gpu" : "host",
                manner.text);

    return (struct row_summary){
        .identity = number_of(names, identity),
        .kind = number_of(names, kind),
        .cohort = number_of(names, text_of("%s: %s", product, identity).text),
        .route = number_of(names, row->route),
        .engines =
            number_of(names, row->settings.engine_count ? format_engines(&row->settings).text : ""),
        .status = row->status,
        .link = number_of(names, row->link),
        .method = number_of(names, row->method_name),
        .rates = {[BY_HOST] = rate_of(row->gbps, row->round_spread),
                  [BY_DEVICE] = rate_of(row->device_gbps, row->device_round_spread)}};
}

static void flatten_group(const json_t *system, const char *group, json_t *flat)
{
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(system, group), name, value) {
        char key[160];
        TEXT_FORMAT(key, "%s.%s", group, name);
        text_make_printable(key);
        if (json_is_string(value))
            json_object_set_new(flat, key, json_printable(json_string_value(value)));
    }
}

/* The distinct values among the GPUs, since PCI addresses differ from host to host. */
static void flatten_gpus(const json_t *gpus, const char *member, const char *key, json_t *flat)
{
    char text[200] = "";
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *value = json_object_get(json_array_get(gpus, i), member);
        bool is_new = value != NULL;
        for (size_t j = 0; is_new && j < i; j++)
            is_new = !json_equal(value, json_object_get(json_array_get(gpus, j), member));
        if (is_new && json_is_string(value))
            TEXT_APPEND(text, "%s%s", text[0] ? ", " : "", json_string_value(value));
        else if (is_new)
            TEXT_APPEND(text, "%s%.0f", text[0] ? ", " : "", json_number_value(value));
    }
    if (text[0])
        json_object_set_new(flat, key, json_printable(text));
}

static json_t *flatten_system(const json_t *system)
{
    const json_t *gpus = json_object_get(system, "firmware");
    json_t *flat = json_object();
    json_object_set_new(flat, "gpus", json_sprintf("%zu", json_array_size(gpus)));
    flatten_gpus(gpus, "product", "product", flat);
    flatten_group(system, "versions", flat);
    flatten_gpus(gpus, "compute", "firmware.compute", flat);
    flatten_gpus(gpus, "sdma", "firmware.sdma", flat);
    flatten_group(system, "environment", flat);
    return flat;
}

/* Only a check names parts. For other commands each route that went wrong stands for one. */
static void add_faults_of_rows(const struct result_list *rows, json_t *faults)
{
    json_t *seen = json_object();
    FOR_EACH_ROW (row, rows) {
        struct text name = text_of("%s by %s", row->route, row->method_name);
        struct text key = text_of("%s %d", name.text, row->status);
        if (!result_is_fault(row) || json_object_get(seen, key.text))
            continue;
        json_object_set_new(seen, key.text, json_true());
        json_array_append_new(faults,
                              json_pack("{ss ss ss ss ss}", "part", "route", "name", name.text,
                                        "problem", STATUS_NAMES[row->status], "pci",
                                        row->source.pci[0] ? row->source.pci : row->destination.pci,
                                        "message", row->reason));
    }
    json_decref(seen);
}

static json_t *copy_fault(json_t *fault)
{
    json_t *copy = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (fault, key, value)
        json_object_set_new(copy, key,
                            json_is_string(value) ? json_printable(json_string_value(value))
                                                  : json_deep_copy(value));
    return copy;
}

static const char *verdict_of(const struct saved_run *saved, const struct run_summary *run)
{
    const json_t *fault;
    FOR_EACH_IN (fault, run->faults)
        if (!saved_is(fault, "problem", "busy") && !saved_is(fault, "problem", "unavailable"))
            return "fail";
    if (saved_text(saved->document, "verdict")[0])
        return saved_text(saved->document, "verdict");
    size_t counts[STATUS_COUNT] = {0};
    FOR_EACH_ROW (row, &saved->results.rows)
        counts[row->status]++;
    return !run->is_complete         ? "incomplete"
           : counts[STATUS_BUSY] > 0 ? "busy"
           : counts[STATUS_OK] == 0  ? "unavailable"
                                     : "pass";
}

static void summarise_faults(const struct saved_run *saved, struct names *names,
                             struct run_summary *run)
{
    json_t *fault;
    run->faults = json_array();
    FOR_EACH_IN (fault, json_object_get(saved->document, "faults"))
        json_array_append_new(run->faults, copy_fault(fault));
    if (json_array_size(run->faults) == 0) {
        add_faults_of_rows(&saved->results.rows, run->faults);
        add_faults_of_rows(&saved->results.incidents, run->faults);
    }
    if (saved_text(saved->document, "failure")[0])
        json_array_append_new(run->faults,
                              json_pack("{ss ss ss so}", "part", "node", "name", "node", "problem",
                                        "failed", "message",
                                        json_printable(saved_text(saved->document, "failure"))));
    TEXT_FORMAT(run->verdict, "%s", verdict_of(saved, run));
    text_make_printable(run->verdict);

    const json_t *chosen = json_array_get(run->faults, 0);
    FOR_EACH_IN (fault, run->faults) {
        if (!run->lacks_a_part &&
            (saved_is(fault, "problem", "missing") || saved_is(fault, "part", "node"))) {
            run->lacks_a_part = true;
            chosen = fault;
        }
    }
    size_t status = name_index(STATUS_NAMES, saved_text(chosen, "problem"));
    run->fault_row = (struct row_summary){
        .status = status < STATUS_COUNT ? (enum status)status : STATUS_UNAVAILABLE,
        .route = number_of(names, chosen ? saved_text(chosen, "name") : "node"),
        .identity = number_of(names, saved_text(chosen, "message")),
        .engines = number_of(names, "")};
}

/* A job's own GPUs say nothing about how many the node has. */
static json_t *list_cards(const struct saved_run *saved)
{
    const char *name;
    json_t *value;
    json_object_foreach (saved_system(saved, "environment"), name, value)
        if (strstr(name, "_VISIBLE_DEVICES"))
            return NULL;
    if (!saved_is_from(saved, "check"))
        return NULL;
    json_t *cards = json_object();
    FOR_EACH_IN (value, saved_system(saved, "firmware")) {
        const char *pci = saved_text(value, "pci");
        json_object_set_new(cards, text_of("%.*s.0", (int)strcspn(pci, "."), pci).text,
                            json_true());
    }
    return cards;
}

void run_add_missing_gpus(struct run_summary *run, struct names *names, const char *message)
{
    json_array_append_new(run->faults,
                          json_pack("{ss ss ss so}", "part", "gpu", "name", "GPU", "problem",
                                    "missing", "message", json_printable(message)));
    TEXT_FORMAT(run->verdict, "fail");
    run->lacks_a_part = true;
    run->fault_row.status = STATUS_UNAVAILABLE;
    run->fault_row.route = number_of(names, "GPU");
    run->fault_row.identity = number_of(names, message);
}

void run_summarise(const struct saved_run *saved, struct names *names, struct run_summary *run)
{
    const json_t *document = saved->document;
    const struct result_list *rows = &saved->results.rows;
    TEXT_FORMAT(run->host, "%s", saved->host);
    TEXT_FORMAT(run->command, "%s", saved->command);
    text_make_printable(run->host);
    text_make_printable(run->command);
    run->is_simulated = saved->is_simulated;
    run->is_complete = !json_is_false(json_object_get(document, "complete"));
    run->system = flatten_system(json_object_get(document, "system"));
    run->rows = NEW_ARRAY(struct row_summary, rows->count);
    json_t *seen = json_object();
    FOR_EACH_ROW (row, rows)
        run->rows[run->row_count++] =
            summarise_row(row, saved_text(run->system, "product"), names, seen);
    json_decref(seen);
    summarise_faults(saved, names, run);
    run->cards = list_cards(saved);
    run->warnings = json_array();
    const json_t *warning;
    FOR_EACH_IN (warning, json_object_get(document, "warnings"))
        if (json_is_string(warning))
            json_array_append_new(run->warnings, json_printable(json_string_value(warning)));
}

void run_summary_free(struct run_summary *run)
{
    json_decref(run->system);
    json_decref(run->faults);
    json_decref(run->warnings);
    json_decref(run->cards);
    free(run->rows);
    free(run->path);
    free(run->flaw);
}
