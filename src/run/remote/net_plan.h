/*
 * What `net` measures. Every rank works this out from its own command line, and does only what it
 * finds here, so no peer decides what memory a rank holds or where a copy lies.
 */
#ifndef SDMABENCH_RUN_REMOTE_NET_PLAN_H
#define SDMABENCH_RUN_REMOTE_NET_PLAN_H

#include "run/plan.h"

enum {
    RANK_LIMIT = PEER_LIMIT,
    NET_PLAN_SIZE_LIMIT = 48,
    NET_PLAN_BATCH_LIMIT = 32,
    NET_PLAN_TEXT_BYTES = 1024,
};

struct net_plan {
    enum pattern pattern; /* pairs, one-to-all or all-to-one */
    bool is_pull;
    bool is_from_gpu;
    bool is_to_gpu;
    bool is_simulated;
    struct copy_style style;
    struct sampling sampling;
    uint64_t sizes_bytes[NET_PLAN_SIZE_LIMIT];
    size_t size_count;
    uint64_t batches[NET_PLAN_BATCH_LIMIT];
    size_t batch_count;
    uint32_t rank_count; /* 0 until it is known */
};

/* A route between two ranks. Its starter posts the operations, and its owner gives the key. */
struct flow {
    uint32_t source;
    uint32_t destination;
    uint32_t starter;
    uint32_t owner;
};

bool net_plan_set_rank_count(struct net_plan *net_plan, uint64_t rank_count, struct error *error);

size_t net_plan_flow_count(const struct net_plan *net_plan);
struct flow net_plan_flow(const struct net_plan *net_plan, size_t index);

static inline bool flow_touches(struct flow flow, uint32_t rank)
{
    return flow.source == rank || flow.destination == rank;
}

/* In each pattern a rank starts all of its flows or none. */
bool net_plan_is_starter(const struct net_plan *net_plan, uint32_t rank);

/* The ranks whose addresses a starter needs, in the order that struct peer_counts describes. */
struct peer_counts net_plan_peers(const struct net_plan *net_plan, uint32_t starter,
                                  uint32_t ranks[RANK_LIMIT]);

size_t net_plan_shape_count(const struct net_plan *net_plan);
struct shape net_plan_shape(const struct net_plan *net_plan, size_t index);

/* The style that the ranks copy with. It depends on their number. */
struct copy_style net_plan_style(const struct net_plan *net_plan);

/* Of each flow's destination. */
uint64_t net_plan_buffer_bytes(const struct net_plan *net_plan);

/* A line for each setting, as "--name value". */
void net_plan_describe(const struct net_plan *net_plan, char text[NET_PLAN_TEXT_BYTES]);

/* One stage with a route for each flow, and a trial for each shape. */
bool net_plan_build(const struct net_plan *net_plan, struct plan *plan, struct error *error);

#endif
