/*
 * What `net` measures. Every rank works this out from its own command line, and does only what it
 * finds here, so no peer decides what memory a rank holds or where a copy lies.
 */
#ifndef SDMABENCH_RUN_REMOTE_SCHEME_H
#define SDMABENCH_RUN_REMOTE_SCHEME_H

#include "run/plan.h"

enum {
    RANK_LIMIT = PEER_LIMIT,
    SCHEME_SIZE_LIMIT = 48,
    SCHEME_BATCH_LIMIT = 32,
    SCHEME_TEXT_BYTES = 1024,
};

struct scheme {
    enum pattern pattern; /* pairs, one-to-all or all-to-one */
    bool is_pull;
    bool is_from_gpu;
    bool is_to_gpu;
    bool is_simulated;
    struct copy_style style;
    struct sampling sampling;
    uint64_t sizes_bytes[SCHEME_SIZE_LIMIT];
    size_t size_count;
    uint64_t batches[SCHEME_BATCH_LIMIT];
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

bool scheme_set_rank_count(struct scheme *scheme, uint64_t rank_count, struct error *error);

size_t scheme_flow_count(const struct scheme *scheme);
struct flow scheme_flow(const struct scheme *scheme, size_t index);

static inline bool flow_touches(struct flow flow, uint32_t rank)
{
    return flow.source == rank || flow.destination == rank;
}

/* In each pattern a rank starts all of its flows or none. */
bool scheme_is_starter(const struct scheme *scheme, uint32_t rank);

/* The ranks whose addresses a starter needs, in the order that struct peer_counts describes. */
struct peer_counts scheme_peers(const struct scheme *scheme, uint32_t starter,
                                uint32_t ranks[RANK_LIMIT]);

size_t scheme_shape_count(const struct scheme *scheme);
struct shape scheme_shape(const struct scheme *scheme, size_t index);

/* The style that the ranks copy with. It depends on their number. */
struct copy_style scheme_style(const struct scheme *scheme);

/* Of each flow's destination. */
uint64_t scheme_buffer_bytes(const struct scheme *scheme);

/* A line for each setting, as "--name value". */
void scheme_describe(const struct scheme *scheme, char text[SCHEME_TEXT_BYTES]);

/* One stage with a route for each flow, and a trial for each shape. */
bool scheme_plan(const struct scheme *scheme, struct plan *plan, struct error *error);

#endif
