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
    const struct names *names = &comparison->names;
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
        json_object_update_new(entry,
                               json_pack("{ss sf sf sf}", "clock",
                                         change->clock == BY_DEVICE ? "device" : "host", "gbps",
                                         change->gbps, "reference_gbps", change->reference_gbps,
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

/* Each host can have a variable that all the others lack, so the hosts that lack one are named only
 * so often. */
enum {
    MOST_UNSET_HOSTS_NAMED = 100000
};

static json_t *unset_group(const struct comparison *comparison, const char *key, size_t count,
                           size_t *named_count)
{
    json_t *hosts = json_array();
    *named_count += comparison->run_count;
    for (size_t run = 0; *named_count <= MOST_UNSET_HOSTS_NAMED && run < comparison->run_count;
         run++)
        if (!json_object_get(comparison->runs[run].system, key))
            json_array_append_new(hosts, json_string(comparison->runs[run].host));
    return json_pack("{sn so sI}", "value", "hosts", hosts, "host_count", (json_int_t)count);
}

/* For each setting that differs, the runs grouped by their value. Null stands for unset. */
static json_t *differences_json(const struct comparison *comparison)
{
    json_t *by_key = json_object(); /* key -> value -> hosts */
    const char *key;
    json_t *value;
    for (size_t run = 0; run < comparison->run_count; run++) {
        json_object_foreach (comparison->runs[run].system, key, value) {
            if (!json_object_get(by_key, key))
                json_object_set_new(by_key, key, json_object());
            json_array_append_new(
                array_under(json_object_get(by_key, key), json_string_value(value)),
                json_string(comparison->runs[run].host));
        }
    }
    json_t *differences = json_array();
    size_t named_count = 0;
    json_object_foreach (by_key, key, value) {
        json_t *groups = json_array();
        size_t unset_count = comparison->run_count;
        const char *text;
        json_t *hosts;
        json_object_foreach (value, text, hosts) {
            unset_count -= json_array_size(hosts);
            json_array_append_new(groups,
                                  json_pack("{ss sO sI}", "value", text, "hosts", hosts,
                                            "host_count", (json_int_t)json_array_size(hosts)));
        }
        if (unset_count > 0)
            json_array_insert_new(
                groups,
                json_object_get(comparison->runs->system, key) ? json_array_size(groups) : 0,
                unset_group(comparison, key, unset_count, &named_count));
        if (json_array_size(groups) > 1)
            json_array_append_new(differences, json_pack("{ss sO}", "name", key, "values", groups));
        json_decref(groups);
    }
    json_decref(by_key);
    return differences;
}

json_t *comparison_document(const struct comparison *comparison)
{
    static const char *const MODE_NAMES[] = {"pair", "by-host", "fleet"};
    json_t *document =
        document_new("compare", &(struct machine){.simulated = comparison->run_count > 0 &&
                                                               comparison->runs->is_simulated});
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
                            json_string(name_text(&comparison->names, row->identity)));
        json_object_set_new(entry, "missing", json_boolean(row->is_missing));
        json_array_append_new(unmatched, entry);
    }
    json_t *nodes = comparison_nodes(comparison, changes);
    json_t *hosts = hosts_json(comparison, changes);
    json_object_update_new(
        document,
        json_pack("{ss so sO sf sI sI so so so so so}", "mode", MODE_NAMES[comparison->mode],
                  "nodes", nodes, "bad_files", comparison->bad_files, "tolerance",
                  comparison->tolerance, "matched", (json_int_t)comparison->matched_count,
                  "regressions", regression_count, "files", files, "hosts", hosts, "changes",
                  changes, "differences", differences_json(comparison), "unmatched", unmatched));
    if (comparison->unrepeated_count > 0)
        json_object_set_new(document, "unrepeated",
                            json_integer((json_int_t)comparison->unrepeated_count));
    return document;
}
