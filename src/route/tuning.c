/* The table in memory: finding and setting entries. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/text.h"
#include "route/tuning_table.h"

const char *const TRAFFIC_NAMES[] = {"single",     "bidir", "one-to-all", "all-to-one",
                                     "all-to-all", "ring",  NULL};

bool traffic_from_name(const char *name, enum traffic *traffic)
{
    for (*traffic = 0; *traffic < TRAFFIC_COUNT; ++*traffic)
        if (strcmp(name, TRAFFIC_NAMES[*traffic]) == 0)
            return true;
    *traffic = TRAFFIC_SINGLE;
    return strcmp(name, "host") == 0 || strcmp(name, "local") == 0 || strcmp(name, "pairs") == 0;
}

int tuning_compare_keys(const struct tuning_key *a, const struct tuning_key *b)
{
    const int differences[] = {(int)a->submitter - (int)b->submitter,
                               (int)a->traffic - (int)b->traffic,
                               a->source - b->source,
                               a->destination - b->destination,
                               a->pull - b->pull,
                               (int)a->block_count - (int)b->block_count};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i];
    return 0;
}

/* Equal if they hold for some copy alike. */
static int compare_ranges(const void *left, const void *right)
{
    const struct tuning_entry *a = left;
    const struct tuning_entry *b = right;
    int order = tuning_compare_keys(&a->key, &b->key);
    return order != 0 ? order : (a->min_bytes > b->max_bytes) - (a->max_bytes < b->min_bytes);
}

static int compare_starts(const void *left, const void *right)
{
    const struct tuning_entry *a = left;
    const struct tuning_entry *b = right;
    int order = tuning_compare_keys(&a->key, &b->key);
    return order != 0 ? order : (a->min_bytes > b->min_bytes) - (a->min_bytes < b->min_bytes);
}

void tuning_sort(struct tuning *tuning)
{
    if (tuning->entry_count > 1)
        qsort(tuning->entries, tuning->entry_count, sizeof *tuning->entries, compare_starts);
}

static bool find_end(const struct tuning *tuning, const struct resolved_route *route,
                     const struct node *gpu, int numa_node, int *end)
{
    *end = route->link_class == LINK_CLASS_FAR_HOST ? END_HOST_0 - numa_node : END_NEAR_HOST;
    for (size_t i = 0; gpu && i < tuning->gpu_count; i++)
        if (tuning->nodes[i] == gpu)
            *end = (int)i;
    return !gpu || *end >= 0;
}

static bool make_key(const struct tuning *tuning, const struct resolved_route *route,
                     enum traffic traffic, enum submitter submitter, struct tuning_key *key)
{
    *key = (struct tuning_key){.pull = route->source_gpu && route->executor != route->source_gpu,
                               .traffic = traffic,
                               .submitter = submitter,
                               .block_count = 1};
    return route->executor &&
           find_end(tuning, route, route->source_gpu, route->source_numa_node, &key->source) &&
           find_end(tuning, route, route->destination_gpu, route->destination_numa_node,
                    &key->destination);
}

/* The first entry whose key is after this one. */
static const struct tuning_entry *first_after(const struct tuning *tuning,
                                              const struct tuning_key *key)
{
    size_t low = 0;
    for (size_t high = tuning->entry_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tuning_compare_keys(&tuning->entries[middle].key, key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return tuning->entries + low;
}

/* 1 competes even if it has no entries, so that a lone copy never gets a batch's settings. */
static uint32_t nearest_block_count(const struct tuning *tuning, struct tuning_key key,
                                    uint64_t wanted)
{
    for (key.block_count = 1;;) {
        const struct tuning_entry *next = first_after(tuning, &key);
        uint32_t count = key.block_count;
        if (next == tuning->entries + tuning->entry_count)
            return count;
        key.block_count = next->key.block_count;
        if (tuning_compare_keys(&next->key, &key) != 0 ||
            wanted * wanted <= (uint64_t)count * key.block_count)
            return count;
    }
}

const struct tuned_settings *tuning_find(const struct tuning *tuning,
                                         const struct resolved_route *route, enum traffic traffic,
                                         enum submitter submitter, uint64_t block_bytes,
                                         uint32_t block_count)
{
    struct tuning_entry wanted = {0};
    if (!tuning || tuning->entry_count == 0 ||
        !make_key(tuning, route, traffic, submitter, &wanted.key))
        return NULL;
    wanted.key.block_count = nearest_block_count(tuning, wanted.key, block_count);
    wanted.min_bytes = wanted.max_bytes =
        block_bytes * (wanted.key.block_count > 1 ? 1 : block_count);
    const struct tuning_entry *found =
        bsearch(&wanted, tuning->entries, tuning->entry_count, sizeof wanted, compare_ranges);
    return found ? &found->settings : NULL;
}

bool tuning_apply_to_survey(const struct tuning *tuning, struct survey *survey, struct error *error)
{
    for (struct surveyed_route *entry = survey->routes; entry < survey->routes + survey->count;
         entry++) {
        const struct tuned_settings *tuned = tuning_find(
            tuning, &entry->route, TRAFFIC_SINGLE, SUBMITTED_BY_HOST, TUNING_LARGE_COPY_BYTES, 1);
        if (!tuned || tuned->engine_count == 0)
            continue;
        struct engine_choice *choice = &entry->choice;
        if (!engine_choose(tuning->machine, &entry->route,
                           (struct engine_wish){WISH_TUNED, tuned->engines[0]}, choice, error))
            return false;
        if (choice->rule != RULE_TUNED)
            continue;
        for (uint32_t i = 1; i < tuned->engine_count; i++)
            TEXT_APPEND(choice->reason, "%s%u", i == 1 ? ", striped with " : ",",
                        tuned->engines[i]);
        if (tuned->queue_count > 1)
            TEXT_APPEND(choice->reason, ", %u queues", tuned->queue_count);
        TEXT_APPEND(choice->reason, "; its fastest method is %s", tuned->method);
    }
    return true;
}

const char *tuning_warning(const struct tuning *tuning)
{
    return tuning->warning[0] ? tuning->warning : NULL;
}

bool tuning_create(const struct machine *machine, struct tuning **tuning, struct error *error)
{
    struct tuning *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->machine = machine;
    if (!tuning_describe_machine(made, error)) {
        tuning_free(made);
        return false;
    }
    *tuning = made;
    return true;
}

bool tuning_knows_route(const struct tuning *tuning, const struct resolved_route *route)
{
    return make_key(tuning, route, TRAFFIC_SINGLE, SUBMITTED_BY_HOST, &(struct tuning_key){0});
}

static bool are_same_settings(const struct tuned_settings *a, const struct tuned_settings *b)
{
    return strcmp(a->method, b->method) == 0 && a->engine_count == b->engine_count &&
           memcmp(a->engines, b->engines, a->engine_count) == 0 &&
           a->queue_count == b->queue_count && a->chunk_bytes == b->chunk_bytes &&
           a->kernel_group_count == b->kernel_group_count && a->kernel_unroll == b->kernel_unroll &&
           strcmp(a->kernel_access, b->kernel_access) == 0;
}

bool tuning_set(struct tuning *tuning, const struct resolved_route *route, enum traffic traffic,
                enum submitter submitter, uint32_t block_count, const uint64_t *sizes_bytes,
                const struct tuned_settings *settings, size_t count, struct error *error)
{
    struct tuning_key key;
    if (!make_key(tuning, route, traffic, submitter, &key))
        return FAIL(error, ERROR_INPUT, "the tuning file lacks a GPU of %s",
                    route_name(route->route).text);
    key.block_count = block_count;
    if (!ARRAY_RESERVE(tuning->entries, tuning->entry_count + count, tuning->entry_capacity))
        return FAIL_NO_MEMORY(error);
    size_t kept_count = 0;
    for (size_t i = 0; i < tuning->entry_count; i++)
        if (tuning_compare_keys(&tuning->entries[i].key, &key) != 0)
            tuning->entries[kept_count++] = tuning->entries[i];
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && are_same_settings(&settings[i - 1], &settings[i]))
            continue;
        uint64_t min_bytes = 0;
        if (i > 0) {
            min_bytes = (uint64_t)sqrt((double)sizes_bytes[i - 1] * (double)sizes_bytes[i]) + 1;
            tuning->entries[kept_count - 1].max_bytes = min_bytes - 1;
        }
        tuning->entries[kept_count++] =
            (struct tuning_entry){key, min_bytes, UINT64_MAX, settings[i]};
    }
    tuning->entry_count = kept_count;
    tuning_sort(tuning);
    return true;
}

void tuning_free(struct tuning *tuning)
{
    if (!tuning)
        return;
    json_decref(tuning->head);
    free(tuning->entries);
    free(tuning);
}
