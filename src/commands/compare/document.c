/* A comparison as JSON. */
#include "result/document.h"
#include "base/text.h"
#include "commands/compare/comparison.h"

static json_t *run_json(const struct run_summary *run)
{
    return json_pack("{ss so}", "host", run->host, "file", json_printable(run->path));
}

static json_t *change_json(const struct comparison *comparison, const struct change *change)
{
    const struct names *names = comparison->names;
    const struct row_summary *row = change->row;
    json_t *entry = run_json(&comparison->runs[change->run]);
    json_object_update_new(
        entry, json_pack("{ss ss ss ss sb}", "route", name_text(names, row->route), "identity",
                         name_text(names, row->identity), "engines", name_text(names, row->engines),
                         "status", STATUS_NAMES[row->status], "regression", change->is_regression));
    if (change->before)
        json_object_update_new(
            entry, json_pack("{ss ss}", "reference_status", STATUS_NAMES[change->before->status],
                             "reference_engines", name_text(names, change->before->engines)));
    if (change->gbps > 0)
        json_object_update_new(
            entry, json_pack("{ss sf sf sf}", "clock", change->is_by_device ? "device" : "host",
                             "gbps", change->gbps, "reference_gbps", change->reference_gbps,
                             "change", change_fraction(change)));
    return entry;
}

/* The changes are in order, so a run's first regression is its worst, and gives its rank. */
static json_t *hosts_json(const struct comparison *comparison, const json_t *changes)
{
    json_t *by_run = json_object();
    json_t *hosts = json_array();
    for (size_t i = 0; i < comparison->change_count && comparison->changes[i].is_regression; i++) {
        size_t run = comparison->changes[i].run;
        char key[24];
        TEXT_FORMAT(key, "%zu", run);
        if (!json_object_get(by_run, key)) {
            json_t *made = run_json(&comparison->runs[run]);
            json_object_set(made, "worst", json_array_get(changes, i));
            json_array_append(hosts, made);
            json_object_set_new(by_run, key, made);
        }
        json_t *entry = json_object_get(by_run, key);
        json_int_t count = json_integer_value(json_object_get(entry, "regressions"));
        json_object_set_new(entry, "regressions", json_integer(count + 1));
    }
    json_decref(by_run);
    return hosts;
}

/* The runs grouped by their value for the key, in the order first seen. Null stands for unset. */
static json_t *values_json(const struct comparison *comparison, const char *key)
{
    json_t *values = json_array();
    for (size_t run = 0; run < comparison->run_count; run++) {
        json_t *value = json_object_get(comparison->runs[run].system, key);
        value = value ? value : json_null();
        size_t at = 0;
        while (at < json_array_size(values) &&
               !json_equal(json_object_get(json_array_get(values, at), "value"), value))
            at++;
        if (at == json_array_size(values))
            json_array_append_new(values, json_pack("{sO s[]}", "value", value, "hosts"));
        json_array_append_new(json_object_get(json_array_get(values, at), "hosts"),
                              json_string(comparison->runs[run].host));
    }
    return values;
}

static json_t *differences_json(const struct comparison *comparison)
{
    json_t *keys = json_object();
    for (size_t run = 0; run < comparison->run_count; run++)
        json_object_update_missing(keys, comparison->runs[run].system);
    json_t *differences = json_array();
    const char *key;
    json_t *unused;
    json_object_foreach (keys, key, unused) {
        json_t *values = values_json(comparison, key);
        if (json_array_size(values) > 1)
            json_array_append_new(differences, json_pack("{ss sO}", "name", key, "values", values));
        json_decref(values);
    }
    json_decref(keys);
    return differences;
}

void comparison_add_to_document(const struct comparison *comparison, json_t *document)
{
    json_t *files = json_array();
    for (size_t i = 0; i < comparison->run_count; i++) {
        json_t *entry = run_json(&comparison->runs[i]);
        json_object_set_new(entry, "command", json_string(comparison->runs[i].command));
        json_object_set_new(entry, "complete", json_boolean(comparison->runs[i].is_complete));
        json_array_append_new(files, entry);
    }
    json_t *changes = json_array();
    json_int_t regression_count = 0;
    for (size_t i = 0; i < comparison->change_count; i++) {
        json_array_append_new(changes, change_json(comparison, &comparison->changes[i]));
        regression_count += comparison->changes[i].is_regression;
    }
    json_t *unmatched = json_array();
    for (size_t i = 0; i < comparison->unmatched_count; i++) {
        const struct unmatched *row = &comparison->unmatched[i];
        json_t *entry = run_json(&comparison->runs[row->run]);
        json_object_set_new(entry, "identity",
                            json_string(name_text(comparison->names, row->identity)));
        json_object_set_new(entry, "missing", json_boolean(row->is_missing));
        json_array_append_new(unmatched, entry);
    }
    json_t *hosts = hosts_json(comparison, changes);
    json_object_update_new(
        document, json_pack("{sf sI sI so so so so so}", "tolerance", comparison->tolerance,
                            "matched", (json_int_t)comparison->matched_count, "regressions",
                            regression_count, "files", files, "hosts", hosts, "changes", changes,
                            "differences", differences_json(comparison), "unmatched", unmatched));
}
