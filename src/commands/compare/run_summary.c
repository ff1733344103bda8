#include "commands/compare/run_summary.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "result/document.h"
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

static bool number_of(struct names *names, char *text, uint32_t *number)
{
    text_make_printable(text);
    const json_t *known = json_object_get(names->numbers, text);
    *number = known ? (uint32_t)json_integer_value(known) : (uint32_t)json_array_size(names->texts);
    return known || (json_object_set_new(names->numbers, text, json_integer(*number)) == 0 &&
                     json_array_append_new(names->texts, json_string(text)) == 0);
}

static void append_engines(const json_t *row, char *text, size_t text_bytes)
{
    size_t index;
    json_t *engine;
    json_array_foreach (json_object_get(row, "engines"), index, engine)
        text_append(text, text_bytes, "%s%d", index ? "," : "", (int)json_integer_value(engine));
}

/* Whatever, besides its ends, makes a row another measurement. Usual values are left unsaid. */
static void describe_manner(const json_t *row, char *text, size_t text_bytes)
{
    static const struct {
        const char *key;
        double usual;
    } NUMBERS[] = {{"batch", 1},
                   {"queues", 1},
                   {"chunk_bytes", 0},
                   {"row_bytes", 0},
                   {"pitch_bytes", 0},
                   {"source_shift_bytes", 0},
                   {"destination_shift_bytes", 0}};
    static const char *const TEXTS[][2] = {
        {"pattern", "single"}, {"memory", "coarse"}, {"load", ""}};
    double bytes = saved_number(row, "bytes");
    text_format(text, text_bytes, "%s %s", saved_text(row, "method"),
                format_size(bytes < (double)INT64_MAX ? (uint64_t)bytes : INT64_MAX).text);
    for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
        const char *value = saved_text(row, TEXTS[i][0]);
        if (value[0] && strcmp(value, TEXTS[i][1]) != 0)
            text_append(text, text_bytes, " %s", value);
    }
    if (saved_text(row, "source_pci")[0] && strcmp(saved_text(row, "direction"), "pull") == 0)
        text_append(text, text_bytes, " pull");
    for (size_t i = 0; i < COUNT_OF(NUMBERS); i++) {
        double value = saved_number(row, NUMBERS[i].key);
        if (value != 0 && value != NUMBERS[i].usual)
            text_append(text, text_bytes, " %s=%.0f", NUMBERS[i].key, value);
    }
    /* An engine that the topology chose is part of the outcome, not of the question. */
    if (strcmp(saved_text(row, "rule"), "pinned") == 0) {
        text_append(text, text_bytes, " engine=");
        append_engines(row, text, text_bytes);
    }
}

static void append_end(const json_t *row, const char *pci_key, const char *numa_key, char *text,
                       size_t text_bytes)
{
    const char *pci = saved_text(row, pci_key);
    text_append(text, text_bytes, "%s", pci[0] ? pci : "host");
    if (!pci[0] && strcmp(saved_text(row, "link"), "far-host") == 0)
        text_append(text, text_bytes, "%.0f", saved_number(row, numa_key));
}

static enum status status_of(const json_t *row)
{
    enum status status = 0;
    while (strcmp(saved_text(row, "status"), STATUS_NAMES[status]) != 0)
        status++;
    return status;
}

/* `seen` counts the identities that this run has had so far. */
static bool summarise_row(const json_t *row, const char *product, struct names *names, json_t *seen,
                          struct row_summary *summary)
{
    *summary = (struct row_summary){.status = status_of(row)};
    if (summary->status == STATUS_OK || summary->status == STATUS_SLOW) {
        summary->host = (struct rate){saved_number(row, "gbps"), saved_number(row, "spread")};
        summary->device =
            (struct rate){saved_number(row, "device_gbps"), saved_number(row, "device_spread")};
    }
    char manner[NAME_TEXT_BYTES / 2];
    char identity[NAME_TEXT_BYTES] = "";
    describe_manner(row, manner, sizeof manner);
    append_end(row, "source_pci", "source_numa_node", identity, sizeof identity);
    TEXT_APPEND(identity, " > ");
    append_end(row, "destination_pci", "destination_numa_node", identity, sizeof identity);
    TEXT_APPEND(identity, ", %s", manner);
    text_make_printable(identity);
    json_int_t repeat_count = json_integer_value(json_object_get(seen, identity));
    if (json_object_set_new(seen, identity, json_integer(repeat_count + 1)) != 0)
        return false;
    if (repeat_count > 0)
        TEXT_APPEND(identity, " #%d", (int)repeat_count + 1);

    char kind[NAME_TEXT_BYTES];
    char route[64];
    char engines[64] = "";
    TEXT_FORMAT(kind, "%s %s %s>%s %s", product, saved_text(row, "link"),
                saved_text(row, "source_pci")[0] ? "gpu" : "host",
                saved_text(row, "destination_pci")[0] ? "gpu" : "host", manner);
    TEXT_FORMAT(route, "%s", saved_text(row, "route"));
    append_engines(row, engines, sizeof engines);
    return number_of(names, identity, &summary->identity) &&
           number_of(names, kind, &summary->kind) && number_of(names, route, &summary->route) &&
           number_of(names, engines, &summary->engines);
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

static bool summarise_absence(const json_t *faults, struct names *names, struct run_summary *run)
{
    size_t index;
    json_t *fault;
    json_array_foreach (faults, index, fault) {
        if (strcmp(saved_text(fault, "problem"), "missing") != 0 &&
            strcmp(saved_text(fault, "part"), "node") != 0)
            continue;
        char name[64];
        char message[NAME_TEXT_BYTES];
        TEXT_FORMAT(name, "%s", saved_text(fault, "name"));
        TEXT_FORMAT(message, "%s", saved_text(fault, "message"));
        run->has_absence = true;
        run->absence.status = STATUS_UNAVAILABLE;
        return number_of(names, name, &run->absence.route) &&
               number_of(names, message, &run->absence.identity) &&
               number_of(names, (char[]){""}, &run->absence.engines);
    }
    return true;
}

static bool summarise_run(const json_t *document, struct names *names, struct run_summary *run)
{
    const json_t *rows = json_object_get(document, "results");
    TEXT_FORMAT(run->host, "%s", saved_host(document));
    TEXT_FORMAT(run->command, "%s", saved_text(document, "command"));
    text_make_printable(run->host);
    text_make_printable(run->command);
    run->is_simulated = saved_is_simulated(document);
    run->is_complete = !json_is_false(json_object_get(document, "complete"));
    run->system = flatten_system(json_object_get(document, "system"));
    run->rows = calloc(json_array_size(rows) + 1, sizeof *run->rows);
    json_t *seen = json_object();
    bool made = run->system && run->rows && seen;
    for (; made && run->row_count < json_array_size(rows); run->row_count++)
        made =
            summarise_row(json_array_get(rows, run->row_count), saved_text(run->system, "product"),
                          names, seen, &run->rows[run->row_count]);
    json_decref(seen);
    return made && summarise_absence(json_object_get(document, "faults"), names, run);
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
        json_t *document;
        pthread_mutex_unlock(&loading->lock);
        bool loaded = saved_load(run->path, &document, &error);
        pthread_mutex_lock(&loading->lock);
        loaded = loaded && (summarise_run(document, loading->names, run) || FAIL_NO_MEMORY(&error));
        if (!loaded && index < loading->end) {
            loading->end = index;
            *loading->error = error;
        }
        pthread_mutex_unlock(&loading->lock);
        json_decref(document);
        pthread_mutex_lock(&loading->lock);
    }
    pthread_mutex_unlock(&loading->lock);
    return NULL;
}

bool run_summaries_load(char *const *paths, size_t count, struct names *names,
                        struct run_summary *runs, struct error *error)
{
    *names = (struct names){json_object(), json_array()};
    if (!names->numbers || !names->texts)
        return FAIL_NO_MEMORY(error);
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
    for (size_t i = 0; runs && i < count; i++) {
        json_decref(runs[i].system);
        free(runs[i].rows);
    }
    free(runs);
}
