/* From options to what is copied: routes, methods, sizes and style. */
#ifndef SDMABENCH_COMMANDS_SWEEP_H
#define SDMABENCH_COMMANDS_SWEEP_H

#include "base/text.h"
#include "base/units.h"
#include "commands/options.h"
#include "run/plan.h"

enum {
    SIZE_LIMIT = 48
};

enum {
    MOST_PRELAUNCHED_BLOCKS = 256
};

/* A command's defaults. Those for the simulator are small, since it copies slowly. */
struct sweep_defaults {
    uint64_t min_bytes;
    uint64_t max_bytes;
    uint32_t iteration_count;
    uint32_t warmup_count;
    uint64_t step_factor; /* 0 is 4 */
    uint32_t methods;     /* a bit for each that it must run; 0 leaves them to --method */
};

struct sweep {
    uint64_t sizes_bytes[SIZE_LIMIT];
    size_t size_count;
    struct number_list batches;
    bool has_method[METHOD_COUNT];
    bool is_named[METHOD_COUNT]; /* so its being unavailable is a failure */
    struct shape shape;          /* but for its size and batch */

    struct copy_settings style;
    struct sampling sampling;
};

/* Refuses options that contradict each other. Needs no machine. */
bool sweep_check_options(const struct options *options, struct error *error);

bool sweep_from_options(const struct options *options, bool simulated,
                        struct sweep_defaults defaults, struct sweep *sweep, struct error *error);

struct shape sweep_shape(const struct sweep *sweep, uint64_t bytes, uint64_t batch);

/* The sweep's shapes are each of its batches at each of its sizes. */
static inline size_t sweep_shape_count(const struct sweep *sweep)
{
    return sweep->size_count * sweep->batches.count;
}

static inline struct shape sweep_shape_at(const struct sweep *sweep, size_t index)
{
    return sweep_shape(sweep, sweep->sizes_bytes[index / sweep->batches.count],
                       sweep->batches.items[index % sweep->batches.count]);
}

/* The largest power of two for a block at which every batch of --batch fits in `bytes`. */
static inline uint64_t sweep_block_within(const struct options *options, uint64_t bytes)
{
    uint64_t block_bytes = 1;
    while (2 * block_bytes * number_list_largest(&options->batches) <= bytes)
        block_bytes *= 2;
    return block_bytes;
}

/* "16 KiB" for one copy, and "256 x 16 KiB" for a batch. */
static inline struct text format_blocks(struct shape shape)
{
    struct text size = format_size(shape.block_bytes);
    return shape.block_count > 1 ? text_of("%u x %s", shape.block_count, size.text) : size;
}

static inline uint64_t sweep_largest_bytes(const struct sweep *sweep)
{
    return sweep->sizes_bytes[sweep->size_count - 1];
}

/* Adds a trial for each of the sweep's methods. They take turns. */
void sweep_add_trials(const struct sweep *sweep, struct plan *plan, struct stage *stage,
                      struct shape shape);

/* Adds a stage for each set of routes, with those trials for each size and batch. */
void sweep_add_stages(const struct sweep *sweep, struct plan *plan, const char *pattern,
                      const struct listed_route *routes, size_t route_count);

/* The routes of --route or --pattern; with neither, one of each kind from gpu0. */
bool sweep_routes(const struct options *options, const struct machine *machine,
                  struct route_list *routes, struct error *error);

/* For each GPU: from the host, to it, within the GPU, and what it copies with each peer. */
bool sweep_every_route(const struct machine *machine, bool pull, struct route_list *routes,
                       struct error *error);

/* Fails unless each route exists and has a GPU at one end. */
bool sweep_check_gpu_routes(const char *command, const struct machine *machine,
                            const struct route_list *routes, struct error *error);

static inline bool route_has_gpu(struct route route)
{
    return route.source.kind == PLACE_GPU || route.destination.kind == PLACE_GPU ||
           route_has_address(route);
}

#endif
