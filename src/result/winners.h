/* Which method is fastest for which sizes. */
#ifndef SDMABENCH_RESULT_WINNERS_H
#define SDMABENCH_RESULT_WINNERS_H

#include "result/result.h"

/* In the warning of a row whose rate is limited by its share of hardware queues. */
#define STREAMS_TAKE_TURNS "streams take turns"

struct winner {
    const struct result *first; /* a row of the range's smallest size: its route, batch and set */
    uint64_t max_bytes;
    uint32_t methods; /* a bit for each; several are a tie */
};

struct winners {
    struct winner *items;
    size_t count;
    size_t capacity;
};

/*
 * Ranks by the host's clock, the same for every method. A method ties with the fastest if the
 * interval of its ratio reaches 1; in a file from before there were ratios, if their quartiles
 * overlap. Sizes that only one method ran have no winner, and nor do those where one was
 * short of hardware queues.
 */
void winners_find(const struct result_list *rows, struct winners *winners);

/* Routes that are copied together are ranked by their total. */
static inline const struct result_list *winners_are_among(const struct results *results)
{
    return results->totals.count > 0 ? &results->totals : &results->rows;
}

#endif
