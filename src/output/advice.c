/* Which method to use where, for a terminal and for the page. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/units.h"
#include "output/table_parts.h"
#include "result/advice.h"
#include "run/pattern.h"

struct text format_set(const struct results *results, const struct result *total)
{
    struct route_ends ends = {0};
    FOR_EACH_ROW (row, &results->rows)
        if (row->set == total->set && !ends.source[0])
            ends = result_route_ends(row);
    size_t pattern = name_index(PATTERN_NAMES, total->pattern);
    struct text name =
        pattern == PATTERN_BIDIR        ? text_of("%s and %s", ends.source, ends.destination)
        : pattern == PATTERN_ONE_TO_ALL ? text_of("from %s", ends.source)
        : pattern == PATTERN_ALL_TO_ONE ? text_of("to %s", ends.destination)
                                        : text_of("%s", total->wave_count > 1 ? "" : "all");
    if (total->wave_count > 1)
        TEXT_APPEND(name.text, "%swave %" PRIu64 " of %" PRIu64, name.text[0] ? ", " : "",
                    total->wave, total->wave_count);
    return name;
}

static bool has_advice(const struct result *row, const struct advice *advice)
{
    for (size_t i = 0; i < advice->count; i++) {
        const struct result *advised = advice->items[i].first;
        if (advised->set == row->set && advised->wave == row->wave && advised->batch == row->batch)
            return true;
    }
    return false;
}

/* Whether every route has the same one range. The method may have failed on one that has none. */
static bool is_same_everywhere(const struct results *results, const struct advice *advice)
{
    const struct advised_range *first = advice->items;
    for (const struct advised_range *other = first; other < first + advice->count; other++)
        if (other->first->method != first->first->method || other->max_bytes != first->max_bytes ||
            other->first->bytes != first->first->bytes ||
            other->first->batch != first->first->batch)
            return false;
    FOR_EACH_ROW (row, &results->rows)
        if (row->status != STATUS_UNAVAILABLE && !has_advice(row, advice))
            return false;
    return true;
}

struct table table_of_advice(const struct results *results)
{
    const size_t most_alike_listed = 4;
    struct advice advice;
    advice_find(results, &advice);
    bool in_one_line = advice.count > most_alike_listed && is_same_everywhere(results, &advice);
    for (size_t i = 1; in_one_line && i < advice.count; i++)
        advice.items->worst_loss = fmax(advice.items->worst_loss, advice.items[i].worst_loss);
    struct table table = {.layout = "llll"};
    for (size_t i = 0; i < (in_one_line ? 1 : advice.count); i++) {
        const struct advised_range *range = &advice.items[i];
        const struct result *row = range->first;
        table_add(&table, "%s\n  %s", i == 0 ? "  route\tsizes\tuse\tagainst the fastest" : "",
                  in_one_line            ? "everywhere"
                  : row->route_count > 0 ? format_set(results, row).text
                                         : row->route);
        if (row->batch > 1)
            table_add(&table, " x %" PRIu64, row->batch);
        table_add(&table, "\t%s", format_size(row->bytes).text);
        if (range->max_bytes != row->bytes)
            table_add(&table, " to %s", format_size(range->max_bytes).text);
        double percent = round(100 * range->worst_loss);
        table_add(&table, "\t%s\t%s", row->method_name,
                  percent > 0 ? text_of("up to %.0f%% slower", percent).text : "as fast");
    }
    free(advice.items);
    return table;
}
