/* What a copy and a running kernel cost each other. */
#ifndef SDMABENCH_COMMANDS_OVERLAP_OVERLAP_H
#define SDMABENCH_COMMANDS_OVERLAP_OVERLAP_H

#include "commands/run_context.h"

/* A kernel is said to match an engine from this share of its rate. */
#define MATCHING_SHARE 0.95

/* One launch of each. */
struct load overlap_load(const struct machine *machine, const struct node *gpu, bool is_compute);

/* What the copy alone runs with, so that it differs from the others only by the kernels. */
struct load overlap_no_load(const struct machine *machine);

/* With one workgroup on a compute unit, the rate is set by the loads in flight: the most that fit.
 */
uint32_t overlap_kernel_unroll(struct shape shape, uint32_t compute_unit_count);

/* The median time of the row's load, by the GPU's clock. */
double overlap_load_ns(const struct result *row);

/* Enough launches to outlast many copies, so that the last one, which outlives them, is lost. */
uint32_t overlap_launch_count(const struct machine *machine, double launch_ns, double copy_ns);

struct kernel_match {
    const struct result *engine; /* of sdma, or else of the runtime; NULL if neither ran */
    const struct result *kernel; /* the smallest that matches it; NULL if none does */
};

/* Among the probes of the same set and shape as `like`. */
struct kernel_match overlap_match(const struct result_list *rows, const struct result *like);

static inline bool overlap_is_same_case(const struct result *a, const struct result *b)
{
    return a->set == b->set && a->bytes == b->bytes && a->batch == b->batch;
}

/* report.c */
void overlap_conclude(struct run_context *run);
void overlap_print(const struct run_context *run, FILE *out);

#endif
