#include "commands/latency/latency.h"

enum {
    /* A batch is wanted for its median, and takes far longer to check. */
    SAMPLES_PER_BATCH_SAMPLE = 40,
    LEAST_BATCH_SAMPLES = 5,
};

static void add_batch(struct run_context *run, struct stage *stage, uint64_t bytes, uint64_t batch)
{
    size_t first = stage->trial_count;
    uint64_t count = run->plan.sampling.iteration_count;
    sweep_add_trials(&run->sweep, &run->plan, stage, sweep_shape(&run->sweep, bytes, batch));
    for (size_t i = first; batch > 1 && i < stage->trial_count; i++)
        stage->trials[i].iteration_count = (uint32_t)min_u64(
            count, max_u64(count / SAMPLES_PER_BATCH_SAMPLE, LEAST_BATCH_SAMPLES));
}

static bool prepare(struct run_context *run, struct error *error)
{
    const struct sweep *sweep = &run->sweep;
    const struct number_list usual = {{4, 16, 64, 256, 1024},
                                      run->machine.simulated    ? 3
                                      : run->options->prelaunch ? 4
                                                                : 5};
    const struct number_list *batches = run->options->batches.count ? &sweep->batches : &usual;
    run->plan.sampling.watch_start = !run->options->prelaunch;
    run->plan.sampling.ranks_methods = true;
    if (!sweep_routes(run->options, &run->machine, &run->routes, error))
        return false;
    for (size_t route = 0; route < run->routes.count; route++) {
        struct stage *stage = plan_add_stage(&run->plan, "single", &run->routes.items[route], 1);
        for (size_t size = 0; size < sweep->size_count; size++) {
            uint64_t bytes = sweep->sizes_bytes[size];
            add_batch(run, stage, bytes, 1);
            for (size_t i = 0; i < batches->count; i++) {
                bool is_too_large = batches == &usual && bytes * batches->items[i] > 64 * MIB;
                if (batches->items[i] > 1 && !is_too_large)
                    add_batch(run, stage, bytes, batches->items[i]);
            }
        }
    }
    ping_pong_add_stages(run);
    return true;
}

static struct sweep_defaults defaults(const struct options *options, bool simulated)
{
    (void)options;
    return (struct sweep_defaults){4 * KIB, 4 * KIB, simulated ? 40 : 2000,
                                   .warmup_count = simulated ? 1 : 20};
}

static void conclude(struct run_context *run)
{
    FOR_EACH_ROW (row, &run->results.rows)
        if (result_has_rate(row))
            latency_describe(row);
}

const struct command LATENCY_COMMAND = {
    .name = "latency",
    .formats = RESULT_FORMATS,
    .summary = "Time small copies by phase, and packets a second by batch size",
    .example = "sdmabench latency --route gpu0:gpu1 -b 1K",
    .details =
        "By default it copies 4K, 2000 times, on host:gpu0, gpu0:host, gpu0:gpu0 and gpu0:gpu1, "
        "and then batches of 4 to 1024 blocks. On a simulated machine the defaults are smaller.",
    .option_groups = COPYING | COMPARING,
    .defaults = defaults,
    .prepare = prepare,
    .conclude = conclude,
    .print = latency_print,
};
