/* Who is fastest where, for a terminal and for the page. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/units.h"
#include "output/table_parts.h"
#include "result/winners.h"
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

static bool are_all_alike(const struct winners *winners)
{
    const struct winner *first = winners->items;
    for (const struct winner *other = first; other < first + winners->count; other++)
        if (other->methods != first->methods || other->max_bytes != first->max_bytes ||
            other->first->bytes != first->first->bytes ||
            other->first->batch != first->first->batch)
            return false;
    return true;
}

struct table table_of_winners(const struct results *results)
{
    const size_t most_alike_listed = 4;
    struct winners winners;
    winners_find(winners_are_among(results), &winners);
    bool in_one_line = winners.count > most_alike_listed && are_all_alike(&winners);
    struct table table = {.layout = "lll"};
    for (size_t i = 0; i < (in_one_line ? 1 : winners.count); i++) {
        const struct winner *winner = &winners.items[i];
        const struct result *row = winner->first;
        table_add(&table, "%s\n  %s", i == 0 ? "  route\tsizes\tfastest" : "",
                  in_one_line            ? "everywhere"
                  : row->route_count > 0 ? format_set(results, row).text
                                         : row->route);
        if (row->batch > 1)
            table_add(&table, " x %" PRIu64, row->batch);
        table_add(&table, "\t%s", format_size(row->bytes).text);
        if (winner->max_bytes != row->bytes)
            table_add(&table, " to %s", format_size(winner->max_bytes).text);
        table_add(&table, "\t%s%s", is_power_of_two(winner->methods) ? "" : "tie: ",
                  format_methods(winner->methods, ", ").text);
    }
    free(winners.items);
    return table;
}
