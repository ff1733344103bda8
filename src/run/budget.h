/* Holding a plan against the machine's memory and queue slots. */
#ifndef SDMABENCH_RUN_BUDGET_H
#define SDMABENCH_RUN_BUDGET_H

#include "run/plan.h"
#include "topology/parts.h"

struct budget {
    uint64_t host_bytes;
    char host_limit[64]; /* what sets it */
    uint64_t vram_bytes[GPU_LIMIT];
    uint32_t workers_per_method;
    bool can_run[METHOD_COUNT]; /* a method that can't run here needs nothing */
};

/* What is free now. `max_host_bytes` lowers that, unless it is 0. */
void budget_read(const struct machine *machine, uint64_t max_host_bytes, struct budget *budget);

/*
 * Sizes each stage's buffers, and splits a stage that does not fit at once into waves. Fails, with
 * ERROR_UNAVAILABLE, if one route alone does not fit.
 */
bool plan_fit(struct plan *plan, const struct budget *budget, struct error *error);

struct stage_needs {
    uint32_t queue_count;
    uint64_t host_bytes;
    uint64_t vram_bytes; /* on the GPU that needs most */
};

struct stage_needs stage_needs(const struct plan *plan, const struct stage *stage,
                               const struct budget *budget);

/* Whether all that the transfer's copies touch on a GPU could stay in its last-level cache. */
bool transfer_fits_in_cache(const struct stage *stage, size_t route);

/* estimate.c */

/* What others have published for the route's part and class of link; NULL if there is nothing. */
const struct published_rate *published_rate_for(const struct resolved_route *route);

/*
 * The rate to expect of a copy of `bytes`, given that of a large one: each packet costs the engine
 * time of its own. A `chunk_bytes` of 0 is the default.
 */
double published_gbps_at(double large_copy_gbps, uint64_t bytes, uint64_t chunk_bytes);

/* About what one of a load's launches takes on hardware. */
#define LOAD_LAUNCH_NS 1e6

/* How long the stage's transfers, fills and read-backs would take at published rates. */
double stage_estimate_seconds(const struct plan *plan, const struct stage *stage,
                              const struct budget *budget);

#endif
