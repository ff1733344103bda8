/* The part of `latency` in which kernels on two GPUs answer each other. */
#include "commands/latency/latency.h"

static bool joins(struct route route, struct place a, struct place b)
{
    return route.source.kind == PLACE_GPU && route.destination.kind == PLACE_GPU &&
           ((route.source.index == a.index && route.destination.index == b.index) ||
            (route.source.index == b.index && route.destination.index == a.index));
}

static bool is_new_pair(const struct route_list *routes, size_t index)
{
    struct route route = routes->items[index].route;
    size_t first = 0;
    while (first <= index && !joins(routes->items[first].route, route.source, route.destination))
        first++;
    return first == index && route.source.index != route.destination.index &&
           joins(route, route.source, route.destination);
}

static void add_stage(struct run_context *run, struct route route)
{
    const struct listed_route both_ways[] = {{{route.source, route.destination, false}, 0},
                                             {{route.destination, route.source, false}, 0}};
    /* Each side has one queue, whatever the options or a tuning file say. */
    struct copy_settings style = run->sweep.style;
    style.queue_count = 1;
    struct stage *stage = plan_add_stage(&run->plan, "ping-pong", both_ways, COUNT_OF(both_ways));
    for (size_t size = 0; size < run->sweep.size_count; size++) {
        struct shape shape = {.block_bytes = run->sweep.sizes_bytes[size], .block_count = 1};
        struct trial *trial = stage_add_trial(&run->plan, stage, METHOD_SDMA_GPU, shape, &style);
        for (struct planned_transfer *side = trial->transfers; side < trial->transfers + 2; side++)
            side->settings.engine_count = side->settings.engine_count > 0;
        trial->transfers[0].settings.ping_pong_role = PING_PONG_SERVER;
        trial->transfers[1].settings.ping_pong_role = PING_PONG_RETURNER;
    }
}

void ping_pong_add_stages(struct run_context *run)
{
    for (size_t i = 0; run->sweep.has_method[METHOD_SDMA_GPU] && i < run->routes.count; i++)
        if (is_new_pair(&run->routes, i))
            add_stage(run, run->routes.items[i].route);
}
