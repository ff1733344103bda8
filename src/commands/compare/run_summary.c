#include "commands/compare/comparison.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "output/table_parts.h"
#include "result/document.h"
#include "result/fields.h"
#include "result/saved.h"

enum {
    MOST_THREADS = 8,
    NAME_TEXT_BYTES = 400
};

const char *name_text(const struct names *names, uint32_t number)
{
    return json_string_value(json_array_get(names->texts, number));
}

void names_free(struct names *names)
{
    json_decref(names->numbers);
    json_decref(names->texts);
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
    TEXT_FORMAT(kind, "%s %s %s>%s %s", product, row->link, row->source.pci[0] ? "gpu" : "host",
                row->destination.pci[0] ? "gpu" : "host", manner.text);

    return (struct row_summary){
        .identity = number_of(names, identity),
        .kind = number_of(names, kind),
        .route = number_of(names, row->route),
        .engines =
            number_of(names, row->settings.engine_count ? format_engines(&row->settings).text : ""),
        .status = row->status,
        .host = {row->gbps.median, row->gbps.spread},
        .device = {row->device_gbps.median, row->device_gbps.spread}};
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

static void summarise_absence(const json_t *faults, struct names *names, struct run_summary *run)
{
    size_t index;
    json_t *fault;
    json_array_foreach (faults, index, fault) {
        if (strcmp(saved_text(fault, "problem"), "missing") != 0 &&
            strcmp(saved_text(fault, "part"), "node") != 0)
            continue;
        run->has_absence = true;
        run->absence.status = STATUS_UNAVAILABLE;
        run->absence.route = number_of(names, saved_text(fault, "name"));
        run->absence.identity = number_of(names, saved_text(fault, "message"));
        run->absence.engines = number_of(names, "");
        return;
    }
}

static void summarise_run(const struct saved_run *saved, struct names *names,
                          struct run_summary *run)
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
    summarise_absence(json_object_get(document, "faults"), names, run);
}

/* Parsing is most of the work, so threads share the files out. */
struct loading {
    pthread_mutex_t lock;
    struct names *names;
    struct run_summary *runs;
    size_t next;
    size_t end; /* drawn in to the first file that fails, so the error does not depend on timing */
    struct error *error;
};

static void *load_some(void *argument)
{
    struct loading *loading = argument;
    pthread_mutex_lock(&loading->lock);
    while (loading->next < loading->end) {
        size_t index = loading->next++;
        struct run_summary *run = &loading->runs[index];
        struct error error;
        struct saved_run saved;
        pthread_mutex_unlock(&loading->lock);
        bool loaded = saved_load(run->path, false, &saved, &error);
        pthread_mutex_lock(&loading->lock);
        if (loaded)
            summarise_run(&saved, loading->names, run);
        if (!loaded && index < loading->end) {
            loading->end = index;
            *loading->error = error;
        }
        pthread_mutex_unlock(&loading->lock);
        saved_free(&saved);
        pthread_mutex_lock(&loading->lock);
    }
    pthread_mutex_unlock(&loading->lock);
    return NULL;
}

bool run_summaries_load(char *const *paths, size_t count, struct names *names,
                        struct run_summary *runs, struct error *error)
{
    *names = (struct names){json_object(), json_array()};

    for (size_t i = 0; i < count; i++)
        runs[i].path = paths[i];
    struct loading loading = {PTHREAD_MUTEX_INITIALIZER, names, runs, 0, count, error};
    cpu_set_t cpus;
    size_t cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    size_t wanted_count = min_u64(min_u64(cpu_count, MOST_THREADS), count / MOST_THREADS);
    pthread_t helpers[MOST_THREADS];
    size_t helper_count = 0;
    while (helper_count + 1 < wanted_count &&
           pthread_create(&helpers[helper_count], NULL, load_some, &loading) == 0)
        helper_count++;
    load_some(&loading);
    for (size_t i = 0; i < helper_count; i++)
        pthread_join(helpers[i], NULL);
    return loading.end == count;
}

void run_summaries_free(struct run_summary *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_decref(runs[i].system);
        free(runs[i].rows);
    }
    free(runs);
}
