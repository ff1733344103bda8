#include "base/clock.h"
#include "commands/check/check.h"
#include "commands/run_context.h"

/* Small enough to stay in a shader's caches, where a stale line would show. */
#define PROOF_BYTES (64 * KIB)

enum {
    /* The second lands where a kernel has just read the first. */
    PROOF_COPY_COUNT = 2,
    LEAST_RETEST_COPY_COUNT = 16,
    /* The copies that a route makes back to back before they are checked. */
    SLOT_COUNT = 4,
};

static struct shape shape_of(const struct run_context *run, bool is_proof)
{
    uint64_t bytes = run->sweep.sizes_bytes[0];
    return sweep_shape(&run->sweep, is_proof ? min_u64(bytes, PROOF_BYTES) : bytes, 1);
}

static void start_plan(struct run_context *run, bool is_proof)
{
    plan_free(&run->plan);
    results_free(&run->results);
    struct sampling *sampling = &run->plan.sampling;
    *sampling = run->sweep.sampling;
    sampling->counts_wrong_copies = true;
    /* The simulator's kernels are too slow to read more than the proof. */
    sampling->read_by_kernel = is_proof || !run->machine.simulated;
    /* A link is far slower than any cache, so there is no need to rotate past one. */
    if (sampling->rotation_bytes == 0)
        sampling->rotation_bytes = SLOT_COUNT * shape_of(run, false).block_bytes;
    if (is_proof) {
        sampling->iteration_count = PROOF_COPY_COUNT;
        sampling->warmup_count = 0;
        sampling->rotation_bytes = 1;
    }
}

static void add_stages(struct run_context *run, const struct checkup *checkup,
                       bool (*is_wanted)(const struct checked_route *), bool is_proof)
{
    struct route_list sets = {0};
    struct sweep sweep = run->sweep;
    sweep.sizes_bytes[0] = shape_of(run, is_proof).block_bytes;
    schedule_sets(checkup, is_wanted, &sets);
    sweep_add_stages(&sweep, &run->plan, is_proof ? "proof" : "check", sets.items, sets.count);
    route_list_free(&sets);
}

/* A route that gave wrong data goes on, to find how often it does. */
static bool can_go_on(const struct checked_route *route)
{
    return !route->has_row || route->row.status == STATUS_OK || route->row.status == STATUS_CORRUPT;
}

static bool awaits_staging(const struct checked_route *route)
{
    return route->awaits_staging && can_go_on(route);
}

bool check_plan_dry_run(struct run_context *run, const struct checkup *checkup, struct error *error)
{
    start_plan(run, false);
    add_stages(run, checkup, can_go_on, true);
    uint32_t proof_set_count = run->plan.set_count;
    add_stages(run, checkup, can_go_on, false);
    if (!plan_fit(&run->plan, &run->budget, error))
        return false;
    /* One plan has one rotation, and the proof really has none. */
    for (size_t i = 0; i < run->plan.stage_count; i++)
        for (size_t j = 0;
             run->plan.stages[i].set < proof_set_count && j < run->plan.stages[i].route_count; j++)
            run->plan.stages[i].routes[j].buffer_bytes = shape_slot_bytes(shape_of(run, true));
    return true;
}

/* Moves a GPU's fills and read-backs off the first engine that fails at them. Returns if it did. */
static bool absorb_rows(struct run_context *run, struct checkup *checkup, bool is_proof,
                        double seconds)
{
    bool has_moved = false;
    result_list_drop_wrong_clocks(&run->results.rows);
    for (size_t i = 0; i < run->results.rows.count; i++) {
        const struct result *row = &run->results.rows.items[i];
        if (result_is_staging_fault(row) && row->culprit.has_engine &&
            checkup->staging[row->culprit.gpu].count == 0) {
            runner_avoid_engine(run->runner, run->machine.gpus[row->culprit.gpu],
                                row->culprit.engine);
            has_moved = true;
        }
        checkup_absorb(checkup, row, is_proof, seconds);
    }
    return has_moved;
}

static bool run_pass(struct run_context *run, struct checkup *checkup, bool is_proof,
                     double seconds, struct error *error)
{
    for (bool is_first = true, has_moved = true; has_moved; is_first = false) {
        start_plan(run, is_proof);
        add_stages(run, checkup, is_first ? can_go_on : awaits_staging, is_proof);
        bool ran = run_plan(run, error);
        has_moved = absorb_rows(run, checkup, is_proof, seconds);
        if (!ran)
            return false;
    }
    return true;
}

static bool wants_another_pass(const struct run_context *run, const struct checkup *checkup,
                               uint64_t elapsed_ns)
{
    const struct options *options = run->options;
    bool has_route = false;
    for (size_t i = 0; i < checkup->route_count; i++)
        has_route |= can_go_on(&checkup->routes[i]);
    if (!has_route || runner_has_stopped(run->runner))
        return false;
    if (options->duration_ns && checkup->pass_count > 0 && elapsed_ns >= options->duration_ns)
        return false;
    return options->repeat_count ? checkup->pass_count < options->repeat_count
                                 : options->duration_ns || checkup->pass_count == 0;
}

bool check_measure(struct run_context *run, struct checkup *checkup, struct error *error)
{
    uint64_t start_ns = clock_now_ns();
    if (!run_pass(run, checkup, true, 0, error))
        return false;
    for (; wants_another_pass(run, checkup, clock_now_ns() - start_ns); checkup->pass_count++) {
        if (checkup->is_soak)
            progress_follow((struct progress_span){.start_ns = start_ns,
                                                   .part = checkup->pass_count,
                                                   .part_count = run->options->repeat_count,
                                                   .limit_ns = run->options->duration_ns});
        if (!run_pass(run, checkup, false, seconds_from_ns(clock_now_ns() - start_ns), error))
            return false;
    }
    progress_follow((struct progress_span){0});
    return true;
}

static void add_retest(struct run_context *run, const struct checkup *checkup,
                       const struct checked_route *route)
{
    struct copy_settings style = run->sweep.style;
    struct stage *stage =
        plan_add_stage(&run->plan, "retest", &(struct listed_route){route->resolved.route, 0}, 1);
    stage_add_trial(&run->plan, stage, METHOD_SDMA, shape_of(run, false), &style);
    uint32_t engine = 0;
    if (!blame_other_engine(checkup, route, &engine))
        return;
    style.engine_count = 1;
    style.engines[0] = (uint8_t)engine;
    stage_add_trial(&run->plan, stage, METHOD_SDMA, shape_of(run, false), &style);
}

static bool retest_route(struct run_context *run, struct checkup *checkup,
                         struct checked_route *route, struct error *error)
{
    const struct checked_route *control =
        route->row.status == STATUS_SLOW ? blame_control(checkup, route) : NULL;
    start_plan(run, false);
    run->plan.sampling.iteration_count =
        (uint32_t)max_u64(run->plan.sampling.iteration_count, LEAST_RETEST_COPY_COUNT);
    add_retest(run, checkup, route);
    if (control)
        add_retest(run, checkup, control);
    if (!run_plan(run, error))
        return false;
    struct result_list *rows = &run->results.rows;
    result_list_drop_wrong_clocks(rows);
    struct retest found[2] = {0}; /* by set: the route's, and the control's */
    FOR_EACH_ROW (row, rows)
        *(row->trial == 0 ? &found[row->set].own : &found[row->set].other) = row;
    blame_route(&checkup->criteria, route, found[0], found[1]);
    for (size_t i = 0; i < rows->count; i++)
        result_list_add(&checkup->retests, &rows->items[i]);
    return true;
}

bool check_retest(struct run_context *run, struct checkup *checkup, struct error *error)
{
    for (size_t i = 0; i < checkup->route_count && !runner_has_stopped(run->runner); i++)
        if (blame_needs_retest(&checkup->routes[i]) &&
            !retest_route(run, checkup, &checkup->routes[i], error))
            return false;
    return true;
}
