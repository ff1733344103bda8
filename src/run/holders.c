#include "run/holders.h"

/* How the method's first trial on the route copies it; NULL if none does, or none may any more. */
static const struct copy_settings *first_settings(const struct worker_group *group,
                                                  const struct stage *stage, size_t route)
{
    for (size_t i = 0; i < stage->trial_count; i++) {
        const struct planned_transfer *transfer = &stage->trials[i].transfers[route];
        if (transfer->method == group->method && transfer_will_run(transfer) &&
            hangs_allow(group->hangs, group->method, &stage->routes[route].resolved,
                        &transfer->settings, &(struct error){0}))
            return &transfer->settings;
    }
    return NULL;
}

struct transfer_spec as_seen_by(struct transfer_spec spec, struct holders holders, uint32_t worker)
{
    spec.holds_source = holders.source == worker;
    spec.holds_destination = holders.destination == worker;
    spec.is_copied_elsewhere = holders.starter != worker;
    spec.is_left_out |= !takes_part(holders, worker);
    return spec;
}

struct transfer_spec transfer_spec_for(const struct planned_route *route, struct holders holders,
                                       uint32_t worker, enum memory_kind memory)
{
    struct transfer_spec spec = {.source = route->source,
                                 .destination = route->destination,
                                 .link_class = route->resolved.link_class};
    spec.source.kind = route->placed.line ? route->placed.source_memory : memory;
    spec.destination.kind = route->placed.line ? route->placed.destination_memory : memory;
    /* At both ends, so that they can swap. */
    spec.source.bytes = spec.destination.bytes = route->buffer_bytes + SOURCE_EXTRA_BYTES;
    return as_seen_by(spec, holders, worker);
}

/* A GPU's memory is its own worker's. The rest belongs to the worker that copies. */
static struct holders holders_by_gpu(const struct worker_group *group,
                                     const struct planned_route *route)
{
    int executor = route->source.executor;
    uint32_t starter =
        (uint32_t)(executor == NO_GPU ? __builtin_ctzll(local_workers(group)) : executor);
    bool has_gpu_source = route->source.gpu != NO_GPU && !route->is_further_destination &&
                          route->placed.source_memory != MEMORY_NONE;
    return (struct holders){.source = has_gpu_source ? (uint32_t)route->source.gpu : starter,
                            .destination = route->destination.gpu != NO_GPU
                                               ? (uint32_t)route->destination.gpu
                                               : starter,
                            .starter = starter};
}

struct held_route describe_route(const struct worker_group *group, const struct stage *stage,
                                 size_t index, enum memory_kind memory)
{
    const struct planned_route *route = &stage->routes[index];
    const struct copy_settings *settings = first_settings(group, stage, index);
    struct held_route held = {.holders = group_is_per_gpu(group) ? holders_by_gpu(group, route)
                                                                 : route->ranks};
    /* UCX's transports between host and GPU memory, rocm_copy and cuda_copy, reach only their own
     * process; between two it would emulate the copy with small messages. */
    if (is_local_pair(group) && (route->source.gpu == NO_GPU) == (route->destination.gpu == NO_GPU))
        *(settings && settings->ucx.operation == OPERATION_GET ? &held.holders.source
                                                               : &held.holders.destination) = 1;
    held.spec = transfer_spec_for(route, held.holders, held.holders.starter, memory);
    held.spec.is_left_out = !settings;
    held.spec.is_further_destination = route->is_further_destination;
    return held;
}

struct peer_counts list_peers(const struct holders *routes, size_t route_count, uint32_t starter,
                              uint32_t workers[PEER_LIMIT])
{
    uint64_t owners = 0;
    uint64_t starters = 0;
    for (size_t i = 0; i < route_count; i++) {
        owners |= (uint64_t)(routes[i].starter == starter && owner_of(routes[i]) != starter)
                  << owner_of(routes[i]);
        starters |= UINT64_C(1) << routes[i].starter;
    }
    struct peer_counts counts = {.leads = route_count == 0 || starter == routes->starter};
    FOR_EACH_WORKER (worker, owners)
        workers[counts.owner_count++] = worker;
    FOR_EACH_WORKER (worker, starters)
        if (worker != starter && (counts.leads || worker == routes->starter))
            workers[counts.owner_count + counts.starter_count++] = worker;
    return counts;
}

bool group_holds(const struct worker_group *group, const struct stage *stage,
                 enum memory_kind memory)
{
    bool holds = !group->needs_new_buffers && group->transfer_count == stage->route_count;
    for (size_t i = 0; holds && i < stage->route_count; i++) {
        struct transfer_spec wanted = describe_route(group, stage, i, memory).spec;
        const struct transfer_spec *held = &group->routes[i].spec;
        holds = buffer_specs_match(&wanted.source, &held->source) &&
                buffer_specs_match(&wanted.destination, &held->destination) &&
                wanted.holds_source == held->holds_source &&
                wanted.is_further_destination == held->is_further_destination &&
                wanted.is_left_out == held->is_left_out;
    }
    return holds;
}

bool group_can_swap_buffers(const struct worker_group *group, const struct stage *stage,
                            enum memory_kind memory)
{
    if (local_workers(group) != 1 || group_is_per_gpu(group) || group->transfer_count != 1 ||
        stage->route_count != 1)
        return false;
    struct transfer_spec wanted = describe_route(group, stage, 0, memory).spec;
    return transfer_spec_is_way_back(&group->routes->spec, &wanted);
}
