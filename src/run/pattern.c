#include "run/pattern.h"

#include <stdlib.h>

#include "base/array.h"

const char *const PATTERN_NAMES[] = {"host",       "local",      "pairs", "bidir", "one-to-all",
                                     "all-to-one", "all-to-all", "ring",  NULL};

bool route_list_add(struct route_list *list, struct route route, uint32_t set, struct error *error)
{
    if (!ARRAY_MAKE_ROOM(list->items, list->count, list->capacity))
        return FAIL_NO_MEMORY(error);
    list->items[list->count++] = (struct listed_route){route, set};
    return true;
}

void route_list_free(struct route_list *list)
{
    free(list->items);
    *list = (struct route_list){0};
}

size_t route_list_set_size(const struct route_list *list, size_t first)
{
    size_t end = first;
    while (end < list->count && list->items[end].set == list->items[first].set)
        end++;
    return end - first;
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
static bool add_for_pair(enum pattern pattern, uint32_t a, uint32_t b, uint32_t gpu_count,
                         bool pull, struct route_list *list, struct error *error)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    const struct place gpu = {PLACE_GPU, a};
    uint32_t own_set = (uint32_t)list->count;
    struct route forward = between_gpus(a, b, pull);
    struct route backward = between_gpus(b, a, pull);
    if ((a != b) != pattern_needs_peers(pattern))
        return true;
    switch (pattern) {
    case PATTERN_HOST:
        return route_list_add(list, (struct route){host, gpu, false}, own_set, error) &&
               route_list_add(list, (struct route){gpu, host, false}, own_set + 1, error);
    case PATTERN_BIDIR:
        return a > b || (route_list_add(list, forward, own_set, error) &&
                         route_list_add(list, backward, own_set, error));
    case PATTERN_ONE_TO_ALL:
        return route_list_add(list, forward, a, error);
    case PATTERN_ALL_TO_ONE:
        return route_list_add(list, backward, a, error);
    case PATTERN_ALL_TO_ALL:
        return route_list_add(list, forward, 0, error);
    case PATTERN_RING:
        return b != (a + 1) % gpu_count || route_list_add(list, forward, 0, error);
    default:
        return route_list_add(list, forward, own_set, error);
    }
}

bool pattern_routes(enum pattern pattern, uint32_t gpu_count, bool pull, struct route_list *list,
                    struct error *error)
{
    for (uint32_t a = 0; a < gpu_count; a++)
        for (uint32_t b = 0; b < gpu_count; b++)
            if (!add_for_pair(pattern, a, b, gpu_count, pull, list, error))
                return false;
    return true;
}
