/* Each route has two plans: probes that size the loads and the copy kernel, then the meetings. */
#include "base/clock.h"
#include "commands/driver.h"
#include "commands/overlap/loads.h"
#include "commands/overlap/report.h"
#include "commands/progress.h"

enum {
    SHAPE_LIMIT = 16,
    PROBE_LAUNCH_COUNT = 4,
    ROUND_COUNT = 2,
    LEAST_COPIES_PER_LOAD = 3,
    MOST_SIMULATED_GROUPS = 8,
};

struct shapes {
    struct shape items[SHAPE_LIMIT];
    size_t count;
};

static bool can_run(const struct run_context *run, enum method_id method)
{
    return run->sweep.has_method[method] && run->budget.can_run[method];
}

static bool add_trial(struct run_context *run, struct stage *stage, enum method_id method,
                      struct shape shape, uint32_t group_count, enum overlap_role role,
                      struct trial **trial, struct error *error)
{
    struct copy_style style = run->sweep.style;
    if (group_count > 0) {
        style.kernel.group_count = group_count;
        if (!style.kernel.unroll)
            style.kernel.unroll = overlap_kernel_unroll(shape, group_count);
    }
    if (!stage_add_trial(&run->plan, stage, method, shape, &style, trial, error))
        return false;
    (*trial)->tag = role;
    return true;
}

/* 1, 2, 3, 4, 6, 8, 12 and so on, up to one for each compute unit or page of the copy. */
static bool add_kernel_probes(struct run_context *run, struct stage *stage, struct shape shape,
                              struct error *error)
{
    uint32_t most = run->machine.simulated ? MOST_SIMULATED_GROUPS
                                           : stage->routes->resolved.executor->compute_units;
    most = (uint32_t)min_u64(most, divide_up(shape.block_bytes, 4 * KIB) * shape.block_count);
    for (uint32_t count = 1;; count += count < 2 ? 1 : count / (is_power_of_two(count) ? 2 : 3)) {
        struct trial *trial;
        if (!add_trial(run, stage, METHOD_KERNEL, shape, (uint32_t)min_u64(count, most),
                       KERNEL_PROBE, &trial, error))
            return false;
        if (count >= most)
            return true;
    }
}

static bool add_probes(struct run_context *run, struct stage *stage, const struct shapes *shapes,
                       struct error *error)
{
    struct trial *trial;
    enum method_id launcher = METHOD_COUNT;
    for (const struct shape *shape = shapes->items; shape < shapes->items + shapes->count;
         shape++) {
        for (enum method_id method = 0; method < METHOD_COUNT; method++) {
            if (run->sweep.has_method[method] &&
                !add_trial(run, stage, method, *shape, 0, COPY_PROBE, &trial, error))
                return false;
            launcher = launcher == METHOD_COUNT && can_run(run, method) ? method : launcher;
        }
        if (can_run(run, METHOD_KERNEL) &&
            (can_run(run, METHOD_SDMA) || can_run(run, METHOD_RUNTIME)) &&
            !add_kernel_probes(run, stage, *shape, error))
            return false;
    }
    for (int kind = 0; launcher != METHOD_COUNT && kind < 2; kind++) {
        if (!add_trial(run, stage, launcher, shapes->items[0], 0, LOAD_PROBE, &trial, error))
            return false;
        trial->load = overlap_load(&run->machine, stage->routes->resolved.executor, kind == 0);
        trial->load.is_alone = true;
        trial->load.launch_count = PROBE_LAUNCH_COUNT;
    }
    return true;
}

/* `launch_ns` is for the compute-bound load and then the memory-bound one. */
static bool add_meetings(struct run_context *run, struct stage *stage, enum method_id method,
                         struct shape shape, uint32_t group_count, double copy_ns,
                         const double launch_ns[2], struct error *error)
{
    uint32_t group = (uint32_t)stage->trial_count;
    for (enum overlap_role role = COPY_ALONE; role < OVERLAP_ROLE_COUNT; role++) {
        struct trial *trial;
        if (!add_trial(run, stage, method, shape, group_count, role, &trial, error))
            return false;
        trial->group = group;
        if (role == COPY_ALONE) {
            trial->load = overlap_no_load(&run->machine);
            continue;
        }
        bool is_compute = role == COMPUTE_ALONE || role == BESIDE_COMPUTE;
        trial->load = overlap_load(&run->machine, stage->routes->resolved.executor, is_compute);
        trial->load.is_alone = !overlap_role_copies(role);
        trial->load.launch_count =
            overlap_launch_count(&run->machine, launch_ns[!is_compute], copy_ns);
    }
    return true;
}

static bool read_launch_times(const struct result_list *rows, size_t first, double launch_ns[2],
                              size_t *count, struct error *error)
{
    for (const struct result *row = rows->items + first; row < rows->items + rows->count; row++) {
        if (row->tag != LOAD_PROBE)
            continue;
        if (row->status == STATUS_UNAVAILABLE && !row->was_skipped)
            return FAIL(error, ERROR_UNAVAILABLE, "the load's kernels can't run: %s", row->reason);
        if (!result_has_rate(row) || *count == 2)
            continue;
        if (!overlap_load_ns(row, &launch_ns[*count], error))
            return false;
        launch_ns[(*count)++] /= PROBE_LAUNCH_COUNT;
    }
    return true;
}

static bool add_meetings_after_probes(struct run_context *run, struct stage *stage,
                                      size_t first_probe, struct error *error)
{
    const struct result_list *rows = &run->results.rows;
    double launch_ns[2] = {0};
    size_t load_count = 0;
    if (rows->count > first_probe &&
        !read_launch_times(rows, first_probe, launch_ns, &load_count, error))
        return false;
    for (size_t i = first_probe; load_count == 2 && i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        bool is_matched = row->tag == KERNEL_PROBE && overlap_match(rows, row).kernel == row;
        if (result_has_rate(row) && (row->tag == COPY_PROBE || is_matched) &&
            !add_meetings(run, stage, row->method,
                          sweep_shape(run->options, row->bytes, row->batch),
                          is_matched ? row->settings.kernel.group_count : 0,
                          row->p50_us * NS_PER_US, launch_ns, error))
            return false;
    }
    return true;
}

/* The copy that a load ends in runs partly alone, which matters if there were few others. */
static void warn_of_few_copies(struct result_list *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        struct result *row = &rows->items[i];
        if ((row->tag == BESIDE_COMPUTE || row->tag == BESIDE_MEMORY) && result_has_rate(row) &&
            row->copy_count < LEAST_COPIES_PER_LOAD * row->checked_count)
            result_warn(row, "the copy took most of the load's time and may have waited behind it, "
                             "so its loss is at least the one shown");
    }
}

static bool start_stage(struct run_context *run, size_t route, struct stage **stage,
                        struct error *error)
{
    if (!run->options->dry_run)
        plan_free(&run->plan);
    run->plan.set_count = (uint32_t)route;
    return plan_add_stage(&run->plan, "single", &run->routes.items[route], 1, stage, error);
}

/* Nothing is probed, so the loads get their shortest length. */
static bool plan_dry_run(struct run_context *run, const struct shapes *shapes, struct error *error)
{
    const double launch_ns[] = {LOAD_LAUNCH_NS, LOAD_LAUNCH_NS};
    for (size_t route = 0; route < run->routes.count; route++) {
        struct stage *stage;
        if (!start_stage(run, route, &stage, error) || !add_probes(run, stage, shapes, error))
            return false;
        for (size_t i = 0; i < shapes->count * METHOD_COUNT; i++)
            if (can_run(run, i % METHOD_COUNT) &&
                !add_meetings(run, stage, i % METHOD_COUNT, shapes->items[i / METHOD_COUNT], 0, 0,
                              launch_ns, error))
                return false;
    }
    return run_plan(run, error);
}

static bool run_part(struct run_context *run, struct progress_span *span, struct error *error)
{
    progress_follow(*span);
    span->part++;
    return run_plan(run, error);
}

static bool measure(struct run_context *run, void *shapes, struct error *error)
{
    if (run->options->dry_run)
        return plan_dry_run(run, shapes, error);
    struct progress_span span = {.start_ns = clock_now_ns(), .part_count = 2 * run->routes.count};
    for (size_t route = 0; route < run->routes.count && !runner_has_stopped(run->runner); route++) {
        struct stage *stage;
        size_t first_probe = run->results.rows.count;
        if (!start_stage(run, route, &stage, error) || !add_probes(run, stage, shapes, error) ||
            !run_part(run, &span, error) || !start_stage(run, route, &stage, error) ||
            !add_meetings_after_probes(run, stage, first_probe, error) ||
            !run_part(run, &span, error))
            return false;
    }
    if (!run->machine.simulated)
        warn_of_few_copies(&run->results.rows);
    return true;
}

static bool prepare(struct run_context *run, void *state, struct error *error)
{
    const struct options *options = run->options;
    const struct sweep *sweep = &run->sweep;
    struct shapes *shapes = state;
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
                options, has_size || batch == 1 ? sweep->sizes_bytes[size] : block_bytes, batch);
        }
    }
    if (!has_size && options->batches.count == 0)
        shapes->items[shapes->count++] =
            sweep_shape(options, block_bytes, run->machine.simulated ? 8 : 4096);
    return sweep_routes(options, &run->machine, &run->routes, error) &&
           study_check_routes(run, error);
}

static bool report(struct run_context *run, void *unused, json_t *document, FILE *table,
                   struct error *error)
{
    (void)unused;
    if (!overlap_report(&run->results.rows, document, table, error))
        return false;
    if (table) {
        table_print_notes(&run->results.rows, run->machine.simulated, table);
        fputs("Alone or beside a load, a copy is repeated in one place and checked at the end.\n",
              table);
    }
    return true;
}

enum exit_code run_overlap(const struct options *options, FILE *out)
{
    const struct study study = {.on_hardware = {64 * MIB, 64 * MIB, 5, 1},
                                .simulated = {128 * KIB, 128 * KIB, 2, 1},
                                .needs_kernels = true,
                                .prepare = prepare,
                                .measure = measure,
                                .report = report};
    return study_run(&study, options, &(struct shapes){0}, out);
}
