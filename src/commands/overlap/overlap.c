/* Each route has two plans: probes that size the loads and the copy kernel, then the copies beside
 * the loads. */
#include "commands/overlap/overlap.h"

#include "base/clock.h"
#include "commands/run_context.h"

enum {
    SHAPE_LIMIT = 16,
    PROBE_LAUNCH_COUNT = 4,
    ROUND_COUNT = 2,
    LEAST_COPIES_PER_LOAD = 3,
    MOST_SIMULATED_GROUPS = 8,
    LEAST_SLOT_COUNT = 4,
    MOST_SLOT_COUNT = 32,
};

struct shapes {
    struct shape items[SHAPE_LIMIT];
    size_t count;
};

static struct trial *add_trial(struct run_context *run, struct stage *stage, enum method_id method,
                               struct shape shape, uint32_t group_count, enum role role)
{
    struct copy_settings style = run->sweep.style;
    if (group_count > 0) {
        style.kernel.group_count = group_count;
        if (!style.kernel.unroll)
            style.kernel.unroll = overlap_kernel_unroll(shape, group_count);
    }
    struct trial *trial = stage_add_trial(&run->plan, stage, method, shape, &style);
    trial->role = role;
    return trial;
}

/* 1, 2, 3, 4, 6, 8, 12 and so on, up to one for each compute unit or page of the copy. */
static void add_kernel_probes(struct run_context *run, struct stage *stage, struct shape shape)
{
    uint32_t most = run->machine.simulated ? MOST_SIMULATED_GROUPS
                                           : stage->routes->resolved.executor->compute_units;
    most = (uint32_t)min_u64(most, divide_up(shape.block_bytes, 4 * KIB) * shape.block_count);
    for (uint32_t count = 1;; count += count < 2 ? 1 : count / (is_power_of_two(count) ? 2 : 3)) {
        add_trial(run, stage, METHOD_KERNEL, shape, (uint32_t)min_u64(count, most),
                  ROLE_KERNEL_PROBE);
        if (count >= most)
            return;
    }
}

static void add_probes(struct run_context *run, struct stage *stage, const struct shapes *shapes)
{
    enum method_id launcher = METHOD_COUNT;
    for (const struct shape *shape = shapes->items; shape < shapes->items + shapes->count;
         shape++) {
        FOR_EACH_METHOD (method) {
            if (run->sweep.has_method[method])
                add_trial(run, stage, method, *shape, 0, ROLE_COPY_PROBE);
            launcher = launcher == METHOD_COUNT && run_can_use(run, method) ? method : launcher;
        }
        if (run_can_use(run, METHOD_KERNEL) &&
            (run_can_use(run, METHOD_SDMA) || run_can_use(run, METHOD_RUNTIME)))
            add_kernel_probes(run, stage, *shape);
    }
    for (int kind = 0; launcher != METHOD_COUNT && kind < 2; kind++) {
        struct trial *trial = add_trial(run, stage, launcher, shapes->items[0], 0, ROLE_LOAD_PROBE);
        trial->load = overlap_load(&run->machine, stage->routes->resolved.executor, kind == 0);
        trial->load.is_alone = true;
        trial->load.launch_count = PROBE_LAUNCH_COUNT;
    }
}

/* `launch_ns` is for the compute-bound load and then the memory-bound one. */
static void add_pairs(struct run_context *run, struct stage *stage, enum method_id method,
                      struct shape shape, uint32_t group_count, double copy_ns,
                      const double launch_ns[2])
{
    /* Each timed copy beside a load needs a slot. */
    uint64_t slot_bytes = shape_slot_bytes(shape);
    uint64_t slot_count =
        min_u64(MOST_SLOT_COUNT, max_u64(LEAST_SLOT_COUNT, 256 * MIB / slot_bytes));
    stage->min_slot_bytes = max_u64(stage->min_slot_bytes, slot_count * slot_bytes);
    uint32_t group = (uint32_t)stage->trial_count;
    static const enum role ROLES[] = {ROLE_COPY_ALONE, ROLE_LOAD_ALONE, ROLE_BESIDE_LOAD,
                                      ROLE_LOAD_ALONE, ROLE_BESIDE_LOAD};
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        struct trial *trial = add_trial(run, stage, method, shape, group_count, ROLES[i]);
        trial->group = group;
        if (ROLES[i] == ROLE_COPY_ALONE) {
            trial->load = overlap_no_load(&run->machine);
            continue;
        }
        bool is_compute = i <= COUNT_OF(ROLES) / 2;
        trial->load = overlap_load(&run->machine, stage->routes->resolved.executor, is_compute);
        trial->load.is_alone = ROLES[i] == ROLE_LOAD_ALONE;
        /* Alone, a load's time by the GPU's clock hardly varies. */
        if (trial->load.is_alone)
            trial->iteration_count = (uint32_t)divide_up(run->plan.sampling.iteration_count, 3);
        trial->load.launch_count =
            overlap_launch_count(&run->machine, launch_ns[!is_compute], copy_ns);
    }
}

static bool read_launch_times(const struct result_list *rows, size_t first, double launch_ns[2],
                              size_t *count, struct error *error)
{
    for (const struct result *row = rows->items + first; row < rows->items + rows->count; row++) {
        if (row->role != ROLE_LOAD_PROBE)
            continue;
        if (row->status == STATUS_UNAVAILABLE && !row->was_skipped)
            return FAIL(error, ERROR_UNAVAILABLE, "the load's kernels can't run: %s", row->reason);
        if (result_has_rate(row) && *count < 2)
            launch_ns[(*count)++] = overlap_load_ns(row) / PROBE_LAUNCH_COUNT;
    }
    return true;
}

static bool add_pairs_after_probes(struct run_context *run, struct stage *stage, size_t first_probe,
                                   struct error *error)
{
    const struct result_list *rows = &run->results.rows;
    double launch_ns[2] = {0};
    size_t load_count = 0;
    if (rows->count > first_probe &&
        !read_launch_times(rows, first_probe, launch_ns, &load_count, error))
        return false;
    for (size_t i = first_probe; load_count == 2 && i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        bool is_matched = row->role == ROLE_KERNEL_PROBE && overlap_match(rows, row).kernel == row;
        if (result_has_rate(row) && (row->role == ROLE_COPY_PROBE || is_matched))
            add_pairs(run, stage, row->method, sweep_shape(&run->sweep, row->bytes, row->batch),
                      is_matched ? row->settings.kernel.group_count : 0, row->p50_us * NS_PER_US,
                      launch_ns);
    }
    return true;
}

/* The copy that a load ends in runs partly alone, which matters if there were few others. */
static void warn_of_few_copies(struct result_list *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        struct result *row = &rows->items[i];
        if (row->role != ROLE_BESIDE_LOAD || !result_has_rate(row))
            continue;
        uint64_t load_count = row->sample_count * (row->samples->bare.done_ns > 0 ? 2 : 1);
        if (row->copy_count < LEAST_COPIES_PER_LOAD * load_count)
            result_warn(row, "the copy took most of the load's time and may have waited behind it, "
                             "so its loss is at least the one shown");
    }
}

static struct stage *start_stage(struct run_context *run, size_t route)
{
    if (!run->options->dry_run)
        plan_free(&run->plan);
    run->plan.set_count = (uint32_t)route;
    return plan_add_stage(&run->plan, "single", &run->routes.items[route], 1);
}

/* Nothing is probed, so the loads get their shortest length. */
static bool plan_dry_run(struct run_context *run, const struct shapes *shapes, struct error *error)
{
    const double launch_ns[] = {LOAD_LAUNCH_NS, LOAD_LAUNCH_NS};
    for (size_t route = 0; route < run->routes.count; route++) {
        struct stage *stage = start_stage(run, route);
        add_probes(run, stage, shapes);
        for (size_t i = 0; i < shapes->count * METHOD_COUNT; i++)
            if (run_can_use(run, i % METHOD_COUNT))
                add_pairs(run, stage, i % METHOD_COUNT, shapes->items[i / METHOD_COUNT], 0, 0,
                          launch_ns);
    }
    return run_plan(run, error);
}

static bool run_part(struct run_context *run, struct progress_span *span, struct error *error)
{
    progress_follow(*span);
    span->part++;
    return run_plan(run, error);
}

static bool measure(struct run_context *run, struct error *error)
{
    const struct shapes *shapes = run->state;
    if (run->options->dry_run)
        return plan_dry_run(run, shapes, error);
    struct progress_span span = {.start_ns = clock_now_ns(), .part_count = 2 * run->routes.count};
    for (size_t route = 0; route < run->routes.count && !runner_has_stopped(run->runner); route++) {
        size_t first_probe = run->results.rows.count;
        add_probes(run, start_stage(run, route), shapes);
        if (!run_part(run, &span, error) ||
            !add_pairs_after_probes(run, start_stage(run, route), first_probe, error) ||
            !run_part(run, &span, error))
            return false;
    }
    if (!run->machine.simulated)
        warn_of_few_copies(&run->results.rows);
    return true;
}

static bool prepare(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    const struct sweep *sweep = &run->sweep;
    struct shapes *shapes = run->state;
    run->settings.needs_kernels = true;
    run->plan.sampling.ranks_methods = true;
    run->plan.sampling.round_count = ROUND_COUNT;
    /* The blocks of a KV cache. */
    uint64_t block_bytes = 16 * KIB;
    bool has_size = options->min_bytes || options->max_bytes;
    if (sweep->size_count * sweep->batches.count > SHAPE_LIMIT)
        return FAIL(error, ERROR_INPUT, "'overlap' takes at most %d sizes times batches",
                    SHAPE_LIMIT);
    for (size_t size = 0; size < sweep->size_count; size++) {
        for (size_t i = 0; i < sweep->batches.count; i++) {
            uint64_t batch = sweep->batches.items[i];
            shapes->items[shapes->count++] = sweep_shape(
                sweep, has_size || batch == 1 ? sweep->sizes_bytes[size] : block_bytes, batch);
        }
    }
    if (!has_size && options->batches.count == 0)
        shapes->items[shapes->count++] =
            sweep_shape(sweep, block_bytes, run->machine.simulated ? 8 : 4096);
    return sweep_routes(options, &run->machine, &run->routes, error) &&
           sweep_check_gpu_routes("overlap", &run->machine, &run->routes, error);
}

static struct sweep_defaults defaults(const struct options *options, bool simulated)
{
    (void)options;
    uint64_t bytes = simulated ? 128 * KIB : 64 * MIB;
    /* Beside a load, a sample is the mean of several copies and takes up to 0.2 s. */
    return (struct sweep_defaults){bytes, bytes, simulated ? 2 : 3, .warmup_count = simulated};
}

const struct command OVERLAP_COMMAND = {
    .name = "overlap",
    .formats = RESULT_FORMATS,
    .summary = "Show what a copy and a running kernel cost each other",
    .example = "sdmabench overlap --route gpu0:host",
    .details = "Each method copies alone, and beside a compute-bound and a memory-bound kernel. By "
               "default it copies 64M, and a batch of 4096 blocks of 16K, on host:gpu0, gpu0:host, "
               "gpu0:gpu0 and gpu0:gpu1. On a simulated machine the defaults are smaller.",
    .option_groups = COPYING | COMPARING,
    .state_bytes = sizeof(struct shapes),
    .defaults = defaults,
    .prepare = prepare,
    .measure = measure,
    .conclude = overlap_conclude,
    .print = overlap_print,
};
