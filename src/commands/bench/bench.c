#include <stdlib.h>

#include "commands/bench/report.h"
#include "commands/driver.h"

static bool is_pattern(const struct options *options)
{
    return options_has(options, "pattern") || options->together || options->broadcast;
}

static struct sweep_defaults defaults_for(const struct options *options, bool simulated)
{
    struct sweep_defaults defaults = simulated ? (struct sweep_defaults){4 * KIB, 4 * MIB, 4, 1}
                                               : (struct sweep_defaults){4 * KIB, 256 * MIB, 20, 2};
    uint64_t largest_batch = 1;
    for (size_t i = 0; i < options->batches.count; i++)
        largest_batch = max_u64(largest_batch, options->batches.items[i]);
    defaults.max_bytes = max_u64(defaults.min_bytes, defaults.max_bytes / largest_batch);
    /* A matrix for each size would be pages long. */
    if (is_pattern(options))
        defaults.min_bytes = defaults.max_bytes =
            max_u64(defaults.min_bytes, defaults.max_bytes / 4);
    return defaults;
}

/* Where UCX can't reach GPU memory, the default run still shows what it does between hosts. */
static bool add_host_route_for_ucx(struct run_context *run, struct error *error)
{
    const struct open_reply *ucx = runner_known(run->runner, METHOD_UCX);
    if (run->options->routes.count > 0 || is_pattern(run->options) || !ucx ||
        ucx->error.kind != ERROR_NONE || ucx->info.no_gpu_memory.kind == ERROR_NONE)
        return true;
    struct route route = {{PLACE_NEAR_HOST, 0}, {PLACE_NEAR_HOST, 0}, run->options->pull};
    return route_list_add(&run->routes, route, (uint32_t)run->routes.count, error);
}

static bool add_stage(struct run_context *run, const struct listed_route *routes,
                      size_t route_count, struct error *error)
{
    const struct options *options = run->options;
    const char *pattern = options_has(options, "pattern") ? PATTERN_NAMES[options->pattern]
                          : options->broadcast            ? "broadcast"
                          : options->together             ? "together"
                                                          : "single";
    struct stage *stage;
    if (!plan_add_stage(&run->plan, pattern, routes, route_count, &stage, error))
        return false;
    stage->is_broadcast = options->broadcast;
    if (stage->is_broadcast &&
        stage->routes[0].resolved.executor != stage->routes[1].resolved.executor)
        return FAIL(error, ERROR_INPUT, "one GPU must copy both routes of a broadcast");
    const struct sweep *sweep = &run->sweep;
    for (size_t size = 0; size < sweep->size_count; size++)
        for (size_t batch = 0; batch < sweep->batches.count; batch++)
            if (!sweep_add_trials(
                    sweep, &run->plan, stage,
                    sweep_shape(options, sweep->sizes_bytes[size], sweep->batches.items[batch]),
                    error))
                return false;
    return true;
}

static bool add_stages_from(struct run_context *run, size_t first, struct error *error)
{
    for (size_t count; first < run->routes.count; first += count) {
        count = route_list_set_size(&run->routes, first);
        if (!add_stage(run, &run->routes.items[first], count, error))
            return false;
    }
    return true;
}

static bool prepare(struct run_context *run, void *unused, struct error *error)
{
    (void)unused;
    return sweep_routes(run->options, &run->machine, &run->routes, error) &&
           add_stages_from(run, 0, error);
}

static bool measure(struct run_context *run, void *unused, struct error *error)
{
    (void)unused;
    size_t planned_count = run->routes.count;
    return add_host_route_for_ucx(run, error) && add_stages_from(run, planned_count, error) &&
           run_plan(run, error);
}

static bool report(struct run_context *run, void *unused, json_t *document, FILE *table,
                   struct error *error)
{
    (void)unused;
    struct winners winners;
    /* Routes that are copied together are ranked by their total. */
    bool by_totals = run->results.totals.count > 0;
    bool is_ranked =
        winners_find(by_totals ? &run->results.totals : &run->results.rows, &winners, error);
    document_add_winners(document, &winners);
    if (table)
        bench_table_print(&run->machine, &run->results, &winners, is_pattern(run->options), table);
    free(winners.items);
    return is_ranked;
}

enum exit_code run_bench(const struct options *options, FILE *out)
{
    const struct study study = {.on_hardware = defaults_for(options, false),
                                .simulated = defaults_for(options, true),
                                .prepare = prepare,
                                .measure = measure,
                                .report = report};
    return study_run(&study, options, NULL, out);
}
