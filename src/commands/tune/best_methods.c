/* The fastest method by block size and count. Sets of routes that agree share a table. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/tune/tuner.h"
#include "output/table.h"

enum {
    MOST_SETS_NAMED = 12
};

/* NULL if the case was not measured. */
static const char *winner_of(const struct search_set *set, size_t shape)
{
    return set->verdicts && set->verdicts[shape].gbps > 0
               ? METHOD_NAMES[set->verdicts[shape].winner]
               : NULL;
}

json_t *best_methods_json(const struct tuner *tuner)
{
    json_t *list = json_array();
    for (const struct search_set *set = tuner->sets; set < tuner->sets + tuner->set_count; set++)
        for (size_t shape = 0; shape < tuner->shape_count; shape++)
            if (winner_of(set, shape))
                json_array_append_new(
                    list, json_pack("{ss ss sI sI ss sf}", "route", set_name(set, WHOLE_SET).text,
                                    "pattern", TRAFFIC_NAMES[set->traffic], "bytes",
                                    (json_int_t)tuner->shapes[shape].block_bytes, "batch",
                                    (json_int_t)tuner->shapes[shape].block_count, "method",
                                    winner_of(set, shape), "gbps", set->verdicts[shape].gbps));
    return list;
}

static bool agree(const struct search_set *a, const struct search_set *b)
{
    for (size_t shape = 0; shape < a->tuner->shape_count; shape++)
        if (winner_of(a, shape) != winner_of(b, shape))
            return false;
    return a->traffic == b->traffic;
}

/* Names this set and the later ones that agree with it, and marks them. */
static void print_heading(const struct tuner *tuner, size_t first, bool *is_shown, FILE *out)
{
    const struct search_set *set = &tuner->sets[first];
    char text[640] = "The fastest method for";
    size_t count = 0;
    for (size_t i = first; i < tuner->set_count; i++) {
        if (!agree(set, &tuner->sets[i]))
            continue;
        is_shown[i] = true;
        if (++count <= MOST_SETS_NAMED)
            TEXT_APPEND(text, "%s %s", count > 1 ? "," : "",
                        set_name(&tuner->sets[i], WHOLE_SET).text);
    }
    if (count > MOST_SETS_NAMED)
        TEXT_APPEND(text, " and %zu more", count - MOST_SETS_NAMED);
    if (set->traffic != TRAFFIC_SINGLE)
        TEXT_APPEND(text, " in the pattern %s", TRAFFIC_NAMES[set->traffic]);
    fputc('\n', out);
    print_wrapped(out, "", 0, text);
}

static void print_grid(const struct search_set *set, FILE *out)
{
    const struct tuner *tuner = set->tuner;
    struct table table = {.layout = "r|r"};
    table_add(&table, "block size");
    for (size_t first = 0; first < tuner->shape_count; first += tuner->size_count)
        table_add(&table, "\tbatch %u", tuner->shapes[first].block_count);
    for (size_t size = 0; size < tuner->size_count; size++) {
        table_add(&table, "\n%s", format_size(tuner->shapes[size].block_bytes).text);
        for (size_t shape = size; shape < tuner->shape_count; shape += tuner->size_count)
            table_add(&table, "\t%s", winner_of(set, shape) ? winner_of(set, shape) : "-");
    }
    table_print(&table, out);
}

void best_methods_print(const struct tuner *tuner, FILE *out)
{
    bool *is_shown = NEW_ARRAY(bool, tuner->set_count);
    for (size_t i = 0; i < tuner->set_count; i++) {
        if (is_shown[i] || !tuner->sets[i].verdicts)
            continue;
        print_heading(tuner, i, is_shown, out);
        print_grid(&tuner->sets[i], out);
    }
    free(is_shown);
}
