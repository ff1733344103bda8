#include "commands/driver.h"
#include "commands/latency/kernel_latency.h"
#include "commands/latency/ping_pong.h"
#include "commands/latency/report.h"

enum {
    /* A batch is wanted for its median, and takes far longer to check. */
    SAMPLES_PER_BATCH_SAMPLE = 40,
    LEAST_BATCH_SAMPLES = 5,
};

static bool add_batch(struct run_context *run, struct stage *stage, uint64_t bytes, uint64_t batch,
                      struct error *error)
{
    size_t first = stage->trial_count;
    uint64_t count = run->plan.sampling.iteration_count;
    if (!sweep_add_trials(&run->sweep, &run->plan, stage, sweep_shape(run->options, bytes, batch),
                          error))
        return false;
    for (size_t i = first; batch > 1 && i < stage->trial_count; i++)
        stage->trials[i].iteration_count = (uint32_t)min_u64(
            count, max_u64(count / SAMPLES_PER_BATCH_SAMPLE, LEAST_BATCH_SAMPLES));
    return true;
}

static bool prepare(struct run_context *run, void *unused, struct error *error)
{
    (void)unused;
    const struct sweep *sweep = &run->sweep;
    const struct number_list usual = {{4, 16, 64, 256, 1024}, run->machine.simulated ? 3 : 5};
    const struct number_list *batches = run->options->batches.count ? &sweep->batches : &usual;
    run->plan.sampling.watch_start = true;
    if (!sweep_routes(run->options, &run->machine, &run->routes, error))
        return false;
    for (size_t route = 0; route < run->routes.count; route++) {
        struct stage *stage;
        if (!plan_add_stage(&run->plan, "single", &run->routes.items[route], 1, &stage, error))
            return false;
        for (size_t size = 0; size < sweep->size_count; size++) {
            uint64_t bytes = sweep->sizes_bytes[size];
            if (!add_batch(run, stage, bytes, 1, error))
                return false;
            for (size_t i = 0; i < batches->count; i++) {
                bool is_too_large = batches == &usual && bytes * batches->items[i] > 64 * MIB;
                if (batches->items[i] > 1 && !is_too_large &&
                    !add_batch(run, stage, bytes, batches->items[i], error))
                    return false;
            }
        }
    }
    return ping_pong_add_stages(run, error);
}

static bool report(struct run_context *run, void *unused, json_t *document, FILE *table,
                   struct error *error)
{
    (void)unused;
    struct result_list one_way = rows_before_ping_pongs(&run->results.rows);
    if (!latency_report(&one_way, document, table, error) ||
        !kernel_latency_report(&run->results.rows, document, table, error))
        return false;
    if (table)
        table_print_notes(&run->results.rows, run->machine.simulated, table);
    return true;
}

enum exit_code run_latency(const struct options *options, FILE *out)
{
    const struct study study = {.on_hardware = {4 * KIB, 4 * KIB, 2000, 20},
                                .simulated = {4 * KIB, 4 * KIB, 40, 1},
                                .prepare = prepare,
                                .report = report};
    return study_run(&study, options, NULL, out);
}
