/* One method for each range of sizes, in few enough ranges for a person to use. */
#ifndef SDMABENCH_RESULT_ADVICE_H
#define SDMABENCH_RESULT_ADVICE_H

#include "result/result.h"

enum {
    MOST_ADVISED_RANGES = 3
};

struct advised_range {
    const struct result *first; /* the method's row at the range's smallest size */
    uint64_t max_bytes;
    double worst_loss; /* against the fastest method, at any size that was measured */
};

struct advice {
    struct advised_range *items;
    size_t count;
    size_t capacity;
};

/*
 * For each route and batch that two methods ran. A method that went wrong on the route is never
 * advised for it. There is no advice where a method was short of hardware queues.
 */
void advice_find(const struct results *results, struct advice *advice);

#endif
