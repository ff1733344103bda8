/* Reading and writing the tuning file. docs/engines.md describes it. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "route/tuning_table.h"

#define MAX_FILE_BYTES (64 * MIB)

/* The file's own words, which stay as they are for as long as its version does. */
static const char *const SUBMITTERS[] = {
    [SUBMITTED_BY_HOST] = "host", [SUBMITTED_BY_GPU] = "gpu", NULL};
static const char *const METHODS[] = {"sdma", "runtime", "kernel", "ucx", NULL};
static const char *const ACCESSES[] = {"auto", "cached", "streaming", NULL};
static const char *const KEYS[] = {"source",        "destination",   "pull",        "pattern",
                                   "submitter",     "min_bytes",     "max_bytes",   "method",
                                   "engines",       "queues",        "chunk_bytes", "kernel_groups",
                                   "kernel_unroll", "kernel_access", "batch",       NULL};

bool tuning_can_name_method(const char *name)
{
    return METHODS[name_index(METHODS, name)] != NULL;
}

static bool find_name(const char *const *names, const char *name, unsigned *index)
{
    *index = (unsigned)name_index(names, name ? name : "");
    return names[*index] != NULL;
}

/* A member that is left out is the first name. */
static bool read_choice(const json_t *row, const char *key, const char *const *names,
                        unsigned *index, struct error *error)
{
    const json_t *value = json_object_get(row, key);
    if (find_name(names, value ? json_string_value(value) : names[0], index))
        return true;
    char list[128] = "";
    for (size_t i = 0; names[i]; i++)
        TEXT_APPEND(list, "%s%s", i ? ", " : "", names[i]);
    return FAIL(error, ERROR_INPUT, "\"%s\" must be one of %s", key, list);
}

static bool is_count(const json_t *value, uint64_t highest)
{
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           (uint64_t)json_integer_value(value) <= highest;
}

/* Leaves `count` as it is if the member is left out or null. */
static bool read_count(const json_t *row, const char *key, uint64_t highest, uint64_t *count,
                       struct error *error)
{
    const json_t *value = json_object_get(row, key);
    if (!value || json_is_null(value))
        return true;
    if (!is_count(value, highest))
        return FAIL(error, ERROR_INPUT, "\"%s\" must be a whole number from 0 to %" PRIu64, key,
                    highest);
    *count = (uint64_t)json_integer_value(value);
    return true;
}

static bool read_end(const struct tuning *tuning, const json_t *row, const char *key, int *end,
                     struct error *error)
{
    const char *name = json_string_value(json_object_get(row, key));
    for (*end = 0; name && *end < (int)tuning->gpu_count; ++*end)
        if (strcmp(name, tuning->names[*end]) == 0)
            return true;
    uint64_t numa_node = 0;
    const char *number = name && strncmp(name, "host", 4) == 0 ? name + 4 : NULL;
    if (!number || (number[0] && !parse_count(number, 0, UINT16_MAX, &numa_node, error)))
        return FAIL(error, ERROR_INPUT,
                    "\"%s\" must be host, hostN or the PCI address of one of \"gpus\"", key);
    *end = number[0] ? END_HOST_0 - (int)numa_node : END_NEAR_HOST;
    return true;
}

/* The GPU that copies, or NULL if it can't be seen here. */
static const struct node *executor_of(const struct tuning *tuning, const struct tuning_key *key)
{
    int end = key->pull || key->source < 0 ? key->destination : key->source;
    return end >= 0 ? tuning->nodes[end] : NULL;
}

static bool read_key(const struct tuning *tuning, const json_t *row, struct tuning_key *key,
                     struct error *error)
{
    unsigned traffic;
    unsigned submitter;
    const json_t *pull = json_object_get(row, "pull");
    if (!read_end(tuning, row, "source", &key->source, error) ||
        !read_end(tuning, row, "destination", &key->destination, error) ||
        !read_choice(row, "pattern", TRAFFIC_NAMES, &traffic, error) ||
        !read_choice(row, "submitter", SUBMITTERS, &submitter, error))
        return false;
    uint64_t block_count = 1;
    if (!read_count(row, "batch", MIB, &block_count, error) || block_count == 0)
        return FAIL(error, ERROR_INPUT, "\"batch\" must be a whole number from 1 to %" PRIu64, MIB);
    key->block_count = (uint32_t)block_count;
    key->traffic = traffic;
    key->submitter = submitter;
    key->pull = json_is_true(pull);
    if (key->source < 0 && key->destination < 0)
        return FAIL(error, ERROR_INPUT, "neither end is a GPU");
    bool joins_gpus = key->source >= 0 && key->destination >= 0 && key->source != key->destination;
    if ((pull && !json_is_boolean(pull)) || (key->pull && !joins_gpus))
        return FAIL(error, ERROR_INPUT, "\"pull\" must be false, or true between two GPUs");
    /* The nearest NUMA node has one name, whichever was written. */
    int *host = key->source < 0 ? &key->source : &key->destination;
    const struct node *gpu = executor_of(tuning, key);
    if (*host < 0 && gpu && *host == END_HOST_0 - gpu->numa_node)
        *host = END_NEAR_HOST;
    return true;
}

static bool read_engines(const struct tuning *tuning, const json_t *row, struct tuning_entry *entry,
                         struct error *error)
{
    const struct node *executor = executor_of(tuning, &entry->key);
    const json_t *engines = json_object_get(row, "engines");
    if ((engines && !json_is_array(engines)) || json_array_size(engines) > TUNING_ENGINE_LIMIT)
        return FAIL(error, ERROR_INPUT, "\"engines\" must be a list of at most %d numbers",
                    TUNING_ENGINE_LIMIT);
    struct tuned_settings *settings = &entry->settings;
    for (size_t i = 0; i < json_array_size(engines); i++) {
        const json_t *value = json_array_get(engines, i);
        if (!is_count(value, MACHINE_MAX_ENGINES - 1))
            return FAIL(error, ERROR_INPUT, "\"engines\" must hold whole numbers under %d",
                        MACHINE_MAX_ENGINES);
        uint8_t engine = (uint8_t)json_integer_value(value);
        if (executor && executor->visible_index >= 0 && !engine_check(executor, engine, error))
            return false;
        if (memchr(settings->engines, engine, settings->engine_count))
            return FAIL(error, ERROR_INPUT, "\"engines\" has %u twice", engine);
        settings->engines[settings->engine_count++] = engine;
    }
    return true;
}

static bool read_settings(const json_t *row, struct tuned_settings *settings, struct error *error)
{
    unsigned method;
    unsigned access;
    uint64_t queue_count = 0;
    uint64_t group_count = 0;
    uint64_t unroll = 0;
    if (!read_choice(row, "method", METHODS, &method, error) ||
        !read_choice(row, "kernel_access", ACCESSES, &access, error) ||
        !read_count(row, "queues", 8, &queue_count, error) ||
        !read_count(row, "chunk_bytes", GIB, &settings->chunk_bytes, error) ||
        !read_count(row, "kernel_groups", 16 * MIB - 1, &group_count, error) ||
        !read_count(row, "kernel_unroll", 8, &unroll, error))
        return false;
    if (unroll != 0 && !is_power_of_two(unroll))
        return FAIL(error, ERROR_INPUT, "\"kernel_unroll\" must be 1, 2, 4 or 8");
    TEXT_FORMAT(settings->method, "%s", METHODS[method]);
    TEXT_FORMAT(settings->kernel_access, "%s", access ? ACCESSES[access] : "");
    settings->queue_count = (uint32_t)queue_count;
    settings->kernel_group_count = (uint32_t)group_count;
    settings->kernel_unroll = (uint32_t)unroll;
    return true;
}

static bool read_entry(const struct tuning *tuning, json_t *row, struct tuning_entry *entry,
                       struct error *error)
{
    const uint64_t most_bytes = UINT64_C(1) << 53;
    const char *key;
    json_t *unused;
    *entry = (struct tuning_entry){.max_bytes = UINT64_MAX};
    if (!json_is_object(row))
        return FAIL(error, ERROR_INPUT, "it is not an object");
    json_object_foreach (row, key, unused)
        if (!find_name(KEYS, key, &(unsigned){0}))
            return FAIL(error, ERROR_INPUT, "unknown member \"%.40s\"", key);
    if (!read_key(tuning, row, &entry->key, error) ||
        !read_count(row, "min_bytes", most_bytes, &entry->min_bytes, error) ||
        !read_count(row, "max_bytes", most_bytes, &entry->max_bytes, error))
        return false;
    if (entry->min_bytes > entry->max_bytes)
        return FAIL(error, ERROR_INPUT, "\"min_bytes\" is more than \"max_bytes\"");
    return read_engines(tuning, row, entry, error) && read_settings(row, &entry->settings, error);
}

static struct text end_name(const struct tuning *tuning, int end)
{
    struct text name = {"host"};
    if (end >= 0)
        TEXT_FORMAT(name.text, "%s", tuning->names[end]);
    else if (end != END_NEAR_HOST)
        TEXT_APPEND(name.text, "%d", END_HOST_0 - end);
    return name;
}

static bool read_entries(struct tuning *tuning, const json_t *rows, struct error *error)
{
    if (!json_is_array(rows))
        return FAIL(error, ERROR_INPUT, "\"entries\" must be a list");
    if (!ARRAY_RESERVE(tuning->entries, json_array_size(rows), tuning->entry_capacity))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!read_entry(tuning, json_array_get(rows, i), &tuning->entries[tuning->entry_count++],
                        error))
            return FAIL_WITHIN(error, "entry %zu", i + 1);
    tuning_sort(tuning);
    for (size_t i = 1; i < tuning->entry_count; i++) {
        const struct tuning_entry *entry = &tuning->entries[i];
        if (tuning_compare_keys(&entry[-1].key, &entry->key) == 0 &&
            entry[-1].max_bytes >= entry->min_bytes)
            return FAIL(
                error, ERROR_INPUT, "two entries from %s to %s (%s, batch %u) both hold for %s",
                end_name(tuning, entry->key.source).text,
                end_name(tuning, entry->key.destination).text, TRAFFIC_NAMES[entry->key.traffic],
                entry->key.block_count, format_count(entry->min_bytes, "byte").text);
    }
    return true;
}

/* Tools that keep every number as a double write 4096 as 4096.0. Gives a new reference. */
/* NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth */
static json_t *with_whole_numbers(json_t *value)
{
    double number = json_real_value(value);
    if (json_is_real(value) && fabs(number) < 0x1p63 && number == trunc(number))
        return json_integer((json_int_t)number);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(value, i, with_whole_numbers(json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_iter_set_new(value, at, with_whole_numbers(json_object_iter_value(at)));
    return json_incref(value);
}

static bool parse_text(const char *text, size_t bytes, json_t **document, struct error *error)
{
    json_error_t problem;
    *document = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, &problem);
    if (!*document)
        return FAIL(error, ERROR_INPUT, "line %d is not valid JSON: %s", problem.line,
                    problem.text);
    json_decref(with_whole_numbers(*document));
    return true;
}

static bool read_document(const char *path, json_t **document, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, ERROR_INPUT, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > MAX_FILE_BYTES)
        return FAIL(error, ERROR_INPUT, "it is not a regular file of at most %s",
                    format_size(MAX_FILE_BYTES).text);
    char *text;
    size_t bytes;
    bool parsed = file_read_text(path, MAX_FILE_BYTES, &text, &bytes, error) &&
                  parse_text(text, bytes, document, error);
    free(text);
    return parsed;
}

static bool read_tuning(const char *path, struct tuning *tuning, struct error *error)
{
    if (!read_document(path, &tuning->head, error))
        return false;
    const char *format = json_string_value(json_object_get(tuning->head, "format"));
    if (!format || strcmp(format, TUNING_FORMAT) != 0)
        return FAIL(error, ERROR_INPUT,
                    "it lacks \"format\": \"" TUNING_FORMAT "\"; 'tune --save' writes such files");
    json_int_t version = json_integer_value(json_object_get(tuning->head, "version"));
    if (version < 1 || version > TUNING_VERSION)
        return FAIL(error, ERROR_INPUT,
                    "its \"version\" is not a number from 1 to %d, which this build reads",
                    TUNING_VERSION);
    if (!tuning_match_machine(tuning, error) ||
        !read_entries(tuning, json_object_get(tuning->head, "entries"), error))
        return false;
    json_object_del(tuning->head, "entries");
    return true;
}

bool tuning_load(const char *path, const struct machine *machine, struct tuning **tuning,
                 struct error *error)
{
    struct tuning *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return FAIL_NO_MEMORY(error);
    loaded->machine = machine;
    if (!read_tuning(path, loaded, error)) {
        tuning_free(loaded);
        error_prefix(error, "tuning file %s", path);
        text_make_printable(error->message);
        return false;
    }
    text_make_printable(loaded->warning);
    *tuning = loaded;
    return true;
}

static void set_if_any(json_t *row, const char *key, uint64_t count)
{
    if (count > 0)
        json_object_set_new(row, key, json_integer((json_int_t)count));
}

static json_t *entry_json(const struct tuning *tuning, const struct tuning_entry *entry)
{
    const struct tuned_settings *settings = &entry->settings;
    json_t *engines = json_array();
    for (size_t i = 0; i < settings->engine_count; i++)
        json_array_append_new(engines, json_integer(settings->engines[i]));
    json_t *row = json_pack(
        "{ss ss sb ss ss sI so ss so}", "source", end_name(tuning, entry->key.source).text,
        "destination", end_name(tuning, entry->key.destination).text, "pull", entry->key.pull,
        "pattern", TRAFFIC_NAMES[entry->key.traffic], "submitter", SUBMITTERS[entry->key.submitter],
        "min_bytes", (json_int_t)entry->min_bytes, "max_bytes",
        entry->max_bytes == UINT64_MAX ? json_null() : json_integer((json_int_t)entry->max_bytes),
        "method", settings->method, "engines", engines);
    set_if_any(row, "batch", entry->key.block_count > 1 ? entry->key.block_count : 0);
    set_if_any(row, "queues", max_u64(settings->queue_count, 1));
    set_if_any(row, "chunk_bytes", settings->chunk_bytes);
    set_if_any(row, "kernel_groups", settings->kernel_group_count);
    set_if_any(row, "kernel_unroll", settings->kernel_unroll);
    if (settings->kernel_access[0])
        json_object_set_new(row, "kernel_access", json_string(settings->kernel_access));
    return row;
}

/* With the lowest version that can hold the entries, so that older builds read what they can. */
static char *head_to_text(const struct tuning *tuning)
{
    bool has_batches = false;
    for (size_t i = 0; i < tuning->entry_count; i++)
        has_batches |= tuning->entries[i].key.block_count > 1;
    json_t *head = json_copy(tuning->head);
    bool is_whole = json_object_set_new(head, "version", json_integer(has_batches ? 2 : 1)) == 0;
    char *text = is_whole ? json_dumps(head, JSON_INDENT(2)) : NULL;
    json_decref(head);
    return text;
}

/* An entry to a line, so that grep and diff work on the table. */
char *tuning_to_text(const struct tuning *tuning)
{
    char *text = NULL;
    size_t bytes;
    char *head = head_to_text(tuning);
    FILE *out = head ? open_memstream(&text, &bytes) : NULL;
    bool is_whole = out != NULL;
    if (out) {
        fprintf(out, "%.*s,\n  \"entries\": [", (int)(strlen(head) - strlen("\n}")), head);
        for (size_t i = 0; i < tuning->entry_count; i++) {
            json_t *row = entry_json(tuning, &tuning->entries[i]);
            fputs(i ? ",\n    " : "\n    ", out);
            is_whole &= json_dumpf(row, out, 0) == 0;
            json_decref(row);
        }
        fputs("\n  ]\n}\n", out);
        is_whole &= fclose(out) == 0;
    }
    free(head);
    if (!is_whole)
        free(text);
    return is_whole ? text : NULL;
}
