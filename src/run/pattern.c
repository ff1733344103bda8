#include "run/pattern.h"

#include <stdlib.h>

#include "base/memory.h"

const char *const PATTERN_NAMES[] = {"host",       "local",      "pairs", "bidir", "one-to-all",
                                     "all-to-one", "all-to-all", "ring",  NULL};

void route_list_add(struct route_list *list, struct route route, uint32_t set)
{
    *APPEND(list->items, list->count, list->capacity) = (struct listed_route){route, set};
}

void route_list_free(struct route_list *list)
{
    free(list->items);
    *list = (struct route_list){0};
}

size_t route_set_size(const struct listed_route *routes, size_t route_count)
{
    size_t count = 0;
    while (count < route_count && routes[count].set == routes->set)
        count++;
    return count;
}

bool pattern_needs_peers(enum pattern pattern)
{
    return pattern != PATTERN_HOST && pattern != PATTERN_LOCAL;
}

static struct route between_gpus(uint32_t source, uint32_t destination, bool pull)
{
    return (struct route){{PLACE_GPU, source}, {PLACE_GPU, destination}, pull};
}

/* Adds what the pattern has for GPUs `a` and `b`, visited with `a` as the outer loop. */
static void add_for_pair(enum pattern pattern, uint32_t a, uint32_t b, uint32_t gpu_count,
                         bool pull, struct route_list *list)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    const struct place gpu = {PLACE_GPU, a};
    uint32_t own_set = (uint32_t)list->count;
    struct route forward = between_gpus(a, b, pull);
    struct route backward = between_gpus(b, a, pull);
    if ((a != b) != pattern_needs_peers(pattern))
        return;
    if (pattern == PATTERN_HOST) {
        route_list_add(list, (struct route){host, gpu, false}, own_set);
        route_list_add(list, (struct route){gpu, host, false}, own_set + 1);
    } else if (pattern == PATTERN_BIDIR && a < b) {
        route_list_add(list, forward, own_set);
        route_list_add(list, backward, own_set);
    } else if (pattern == PATTERN_ONE_TO_ALL || pattern == PATTERN_ALL_TO_ONE) {
        route_list_add(list, pattern == PATTERN_ONE_TO_ALL ? forward : backward, a);
    } else if (pattern == PATTERN_ALL_TO_ALL ||
               (pattern == PATTERN_RING && b == (a + 1) % gpu_count)) {
        route_list_add(list, forward, 0);
    } else if (pattern == PATTERN_LOCAL || pattern == PATTERN_PAIRS) {
        route_list_add(list, forward, own_set);
    }
}

void pattern_routes(enum pattern pattern, uint32_t gpu_count, bool pull, struct route_list *list)
{
    for (uint32_t a = 0; a < gpu_count; a++)
        for (uint32_t b = 0; b < gpu_count; b++)
            add_for_pair(pattern, a, b, gpu_count, pull, list);
}
