/* Which worker holds each end of a route, and which starts its copies. */
#ifndef SDMABENCH_RUN_HOLDERS_H
#define SDMABENCH_RUN_HOLDERS_H

#include "run/worker_group.h"

#define FOR_EACH_WORKER(worker, workers) \
    for (uint32_t worker = 0; (worker) < PEER_LIMIT; (worker)++) \
        if ((workers) >> (worker) & 1)

/* A bit for each worker that this process starts. */
static inline uint64_t local_workers(const struct worker_group *group)
{
    return group->settings->remote   ? 0
           : group_is_per_gpu(group) ? group->settings->own_worker_gpus
                                     : (UINT64_C(1) << method_worker_count(group->method)) - 1;
}

/* Whether it is two workers here, one of which copies through the other. */
static inline bool is_local_pair(const struct worker_group *group)
{
    return !group->settings->remote && method_has(group->method, COPIES_BETWEEN_PROCESSES);
}

static inline bool takes_part(struct holders holders, uint32_t worker)
{
    return holders.source == worker || holders.destination == worker || holders.starter == worker;
}

static inline uint32_t owner_of(struct holders holders)
{
    return holders.starter == holders.source ? holders.destination : holders.source;
}

struct held_route describe_route(const struct worker_group *group, const struct stage *stage,
                                 size_t index, enum memory_kind memory);

struct transfer_spec as_seen_by(struct transfer_spec spec, struct holders holders, uint32_t worker);

/* The route as one worker sees it. */
struct transfer_spec transfer_spec_for(const struct planned_route *route, struct holders holders,
                                       uint32_t worker, enum memory_kind memory);

/* The workers whose addresses a starter needs, in the order that struct peer_counts describes. */
struct peer_counts list_peers(const struct holders *routes, size_t route_count, uint32_t starter,
                              uint32_t workers[PEER_LIMIT]);

#endif
