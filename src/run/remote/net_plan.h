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
    enum method_id method;
    enum pattern pattern; /* pairs, one-to-all or all-to-one */
    bool is_pull;
    bool is_from_gpu;
    bool is_to_gpu;
    bool is_simulated;
    struct copy_settings style;
    struct sampling sampling;
    uint64_t sizes_bytes[NET_PLAN_SIZE_LIMIT];
    size_t size_count;
    uint64_t batches[NET_PLAN_BATCH_LIMIT];
    size_t batch_count;
    uint32_t rank_count; /* 0 until it is known */
};

bool net_plan_set_rank_count(struct net_plan *net_plan, uint64_t rank_count, struct error *error);

/* A flow is a route between two ranks. */
size_t net_plan_flow_count(const struct net_plan *net_plan);
struct holders net_plan_flow(const struct net_plan *net_plan, size_t index);

/* In each pattern a rank starts all of its flows or none. */
bool net_plan_is_starter(const struct net_plan *net_plan, uint32_t rank);

/* Of each flow's destination. */
uint64_t net_plan_buffer_bytes(const struct net_plan *net_plan);

/* A line for each setting, as "--name value". */
void net_plan_describe(const struct net_plan *net_plan, char text[NET_PLAN_TEXT_BYTES]);

/*
 * One stage with a route for each flow, and a trial for each shape. Its buffers lie where this
 * rank's would: on `gpu`, or on `numa_node`.
 */
void net_plan_build(const struct net_plan *net_plan, int gpu, int numa_node, struct plan *plan);

#endif
