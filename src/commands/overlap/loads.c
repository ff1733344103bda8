#include <math.h>

#include "base/clock.h"
#include "commands/overlap/overlap.h"
#include "gpu/kernels/arguments.h"

enum {
    GROUPS_PER_COMPUTE_UNIT = 8, /* 2048 threads, which fill one */
    COMPUTE_STEP_COUNT = 8192,
    COPIES_PER_LOAD = 6,
    MOST_UNROLL = 8,
    /* A runtime blocks the launching thread once about a thousand are queued. */
    MOST_LAUNCHES = 400,
    MOST_SIMULATED_LAUNCHES = 4,
};

#define SHORTEST_LOAD_NS (10.0 * NS_PER_MS)
/* Four times the last-level cache of an MI300X. */
#define SCRATCH_BYTES GIB

struct load overlap_load(const struct machine *machine, const struct node *gpu, bool is_compute)
{
    struct load load = {.kind = is_compute ? LOAD_COMPUTE : LOAD_MEMORY, .launch_count = 1};
    bool is_tiny = machine->simulated;
    load.group_count =
        is_tiny ? 2 : GROUPS_PER_COMPUTE_UNIT * (uint32_t)max_u64(gpu->compute_units, 1);
    uint64_t room_bytes = gpu->memory_bytes ? round_up(gpu->memory_bytes / 32, MIB) : SCRATCH_BYTES;
    if (is_compute)
        load.step_count = is_tiny ? 32 : COMPUTE_STEP_COUNT;
    else
        load.scratch_bytes = is_tiny ? 32 * KIB : min_u64(SCRATCH_BYTES, room_bytes);
    return load;
}

struct load overlap_no_load(const struct machine *machine)
{
    return (struct load){.kind = LOAD_IDLE, .copy_count = machine->simulated ? 2 : COPIES_PER_LOAD};
}

uint32_t overlap_kernel_unroll(struct shape shape, uint32_t compute_unit_count)
{
    const uint64_t pass_bytes = (uint64_t)KERNEL_GROUP_THREADS * KERNEL_ELEMENT_BYTES;
    uint64_t share_bytes = min_u64(shape.block_bytes, shape_bytes(shape) / compute_unit_count);
    uint32_t unroll = MOST_UNROLL;
    while (unroll > 1 && unroll * pass_bytes > share_bytes)
        unroll /= 2;
    return unroll;
}

static double load_ns_of(const struct sample *sample)
{
    return sample->load_ns;
}

double overlap_load_ns(const struct result *row)
{
    return result_summarise(row, load_ns_of).median;
}

uint32_t overlap_launch_count(const struct machine *machine, double launch_ns, double copy_ns)
{
    double wanted_ns = fmax(SHORTEST_LOAD_NS, COPIES_PER_LOAD * copy_ns);
    return (uint32_t)fmin(ceil(wanted_ns / fmax(launch_ns, 1)),
                          machine->simulated ? MOST_SIMULATED_LAUNCHES : MOST_LAUNCHES);
}

struct kernel_match overlap_match(const struct result_list *rows, const struct result *like)
{
    struct kernel_match match = {0};
    const struct result *end = rows->items + rows->count;
    for (const struct result *row = rows->items; row < end; row++)
        if (row->role == ROLE_COPY_PROBE && overlap_is_same_case(row, like) &&
            result_has_rate(row) &&
            (row->method == METHOD_SDMA || (row->method == METHOD_RUNTIME && !match.engine)))
            match.engine = row;
    for (const struct result *row = rows->items; match.engine && !match.kernel && row < end; row++)
        if (row->role == ROLE_KERNEL_PROBE && overlap_is_same_case(row, like) &&
            result_has_rate(row) &&
            result_judged_gbps(row).median >=
                MATCHING_SHARE * result_judged_gbps(match.engine).median)
            match.kernel = row;
    return match;
}
