/* Traffic patterns: which routes run, and which of them run at the same time. */
#ifndef SDMABENCH_RUN_PATTERN_H
#define SDMABENCH_RUN_PATTERN_H

#include "route/route.h"

enum pattern {
    PATTERN_HOST,
    PATTERN_LOCAL,
    PATTERN_PAIRS,
    PATTERN_BIDIR,
    PATTERN_ONE_TO_ALL,
    PATTERN_ALL_TO_ONE,
    PATTERN_ALL_TO_ALL,
    PATTERN_RING,
    PATTERN_COUNT,
};

extern const char *const PATTERN_NAMES[PATTERN_COUNT + 1];

/* Consecutive routes with the same set number run together. */
struct route_list {
    struct listed_route {
        struct route route;
        uint32_t set;
    } *items;
    size_t count;
    size_t capacity;
};

void route_list_add(struct route_list *list, struct route route, uint32_t set);
void route_list_free(struct route_list *list);

/* How many of the routes are in the set of the first. */
size_t route_set_size(const struct listed_route *routes, size_t route_count);

bool pattern_needs_peers(enum pattern pattern);

/* Appends the pattern's routes over gpu0 to gpu<gpu_count - 1>. */
void pattern_routes(enum pattern pattern, uint32_t gpu_count, bool pull, struct route_list *list);

#endif
