#include "result/winners.h"

#include <string.h>

#include "base/memory.h"
#include "result/groups.h"

/* The rows of one size lie together, from `first` to before `end`. */
static uint32_t winning_methods(const struct result *row, const struct result *first,
                                const struct result *end)
{
    const struct result *rivals[METHOD_COUNT] = {0};
    const struct result *best = NULL;
    size_t rival_count = 0;
    bool is_fair = true;
    for (const struct result *other = first; other < end; other++) {
        if (!rows_share_series(row, other) || !result_has_rate(other) ||
            other->method == METHOD_COUNT)
            continue;
        if (other < row)
            return 0; /* that row has spoken for this route already */
        rivals[other->method] = other;
        is_fair &= !strstr(other->warning, STREAMS_TAKE_TURNS);
        rival_count++;
        if (!best || other->gbps.median > best->gbps.median)
            best = other;
    }
    uint32_t methods = 0;
    for (enum method_id method = 0; is_fair && rival_count > 1 && method < METHOD_COUNT; method++)
        if (rivals[method] &&
            (rivals[method]->ratio.value > 0 ? !ratio_loses(rivals[method]->ratio, 0)
                                             : rivals[method]->gbps.high >= best->gbps.low))
            methods |= 1U << method;
    return methods;
}

static void add_size(struct winners *winners, const struct result *row, uint32_t methods)
{
    /* A series stays together, whatever the order in which its sizes were run. */
    size_t after = winners->count;
    while (after > 0 && winners->items[after - 1].first->set == row->set &&
           !rows_share_series(winners->items[after - 1].first, row))
        after--;
    bool continues = after > 0 && rows_share_series(winners->items[after - 1].first, row);
    if (continues && winners->items[after - 1].methods == methods) {
        winners->items[after - 1].max_bytes = row->bytes;
        return;
    }
    RESERVE(winners->items, winners->count + 1, winners->capacity);
    struct winner *place = winners->items + (continues ? after : winners->count);
    memmove(place + 1, place, (size_t)(winners->items + winners->count - place) * sizeof *place);
    *place = (struct winner){row, row->bytes, methods};
    winners->count++;
}

void winners_find(const struct result_list *rows, struct winners *winners)
{
    *winners = (struct winners){0};
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        const struct result *start = &rows->items[first];
        while (end < rows->count && rows->items[end].set == start->set &&
               rows->items[end].wave == start->wave && rows->items[end].bytes == start->bytes)
            end++;
        for (const struct result *row = start; row < rows->items + end; row++) {
            uint32_t methods = result_has_rate(row) && !result_is_gpu_total(row)
                                   ? winning_methods(row, start, rows->items + end)
                                   : 0;
            if (methods != 0)
                add_size(winners, row, methods);
        }
    }
}
