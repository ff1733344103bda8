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

bool check_plan_dry_run(struct run_context *run, const struct checkup *checkup, struct error *error)
{
    start_plan(run, false);
    schedule_add_stages(run, checkup, "proof", shape_of(run, true));
    uint32_t proof_set_count = run->plan.set_count;
    schedule_add_stages(run, checkup, "check", shape_of(run, false));
    if (!plan_fit(&run->plan, &run->budget, error))
        return false;
    /* One plan has one rotation, and the proof really has none. */
    for (size_t i = 0; i < run->plan.stage_count; i++)
        for (size_t j = 0;
             run->plan.stages[i].set < proof_set_count && j < run->plan.stages[i].route_count; j++)
            run->plan.stages[i].routes[j].buffer_bytes = shape_slot_bytes(shape_of(run, true));
    return true;
}

static bool run_pass(struct run_context *run, struct checkup *checkup, bool is_proof,
                     double seconds, struct error *error)
{
    start_plan(run, is_proof);
    schedule_add_stages(run, checkup, is_proof ? "proof" : "check", shape_of(run, is_proof));
    bool ran = run_plan(run, error);
    checkup_absorb_pass(checkup, &run->results, is_proof, seconds);
    return ran;
}

static bool wants_another_pass(const struct run_context *run, const struct checkup *checkup,
                               uint64_t elapsed_ns)
{
    const struct options *options = run->options;
    bool has_route = false;
    for (size_t i = 0; i < checkup->route_count; i++)
        has_route |= schedule_can_go_on(&checkup->routes[i]);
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

const struct result *retest(struct run_context *run, const struct resolved_route *route,
                            uint32_t engine, uint32_t copy_count)
{
    struct checkup *checkup = run->state;
    struct error error;
    if (runner_has_stopped(run->runner) || run->exit_code != EXIT_FINE)
        return NULL;
    start_plan(run, false);
    uint32_t *iteration_count = &run->plan.sampling.iteration_count;
    *iteration_count =
        (uint32_t)max_u64(max_u64(*iteration_count, copy_count), LEAST_RETEST_COPY_COUNT);
    schedule_add_stage(run, "retest", &(struct listed_route){route->route, 0}, &engine, 1,
                       shape_of(run, false));
    if (!run_plan(run, &error))
        run_fail(run, &error);
    checkup_note_evidence(checkup, &run->results, false);
    if (run->results.rows.count == 0)
        return NULL;
    struct result *row = run->results.rows.items;
    struct pairing *pairing = checkup_pairing(checkup, route, engine_of_row(row));
    pairing->was_retested = true;
    pairing->gbps = row->device_gbps.median;
    result_list_add(&checkup->retests, row);
    return row;
}

const struct pairing *retest_once(struct run_context *run, const struct resolved_route *route,
                                  uint32_t engine, uint32_t copy_count)
{
    const struct pairing *pairing = checkup_pairing(run->state, route, engine);
    if (!pairing->was_retested)
        retest(run, route, engine, copy_count);
    return pairing;
}

bool can_try_engines(const struct checkup *checkup, const struct resolved_route *route)
{
    const struct node *ends[] = {route->source_gpu, route->destination_gpu};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i] && checkup->is_unreachable[ends[i]->visible_index])
            return false;
    return machine_can_pin_engines(checkup->machine);
}
