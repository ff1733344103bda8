#include <stdlib.h>

#include "cli/job.h"
#include "report/bench_table.h"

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
static bool add_host_route_for_ucx(struct job *job, struct error *error)
{
    const struct open_reply *ucx = runner_known(job->runner, METHOD_UCX);
    if (job->options->routes.count > 0 || is_pattern(job->options) || !ucx ||
        ucx->error.kind != ERROR_NONE || ucx->info.no_gpu_memory.kind == ERROR_NONE)
        return true;
    struct route route = {{PLACE_NEAR_HOST, 0}, {PLACE_NEAR_HOST, 0}, job->options->pull};
    return route_list_add(&job->routes, route, (uint32_t)job->routes.count, error);
}

static bool add_trials(struct job *job, struct stage *stage, struct shape shape,
                       struct error *error)
{
    uint32_t group = (uint32_t)stage->trial_count;
    for (enum method_id method = 0; method < METHOD_COUNT; method++) {
        struct trial *trial;
        if (!job->sweep.has_method[method])
            continue;
        if (!stage_add_trial(&job->plan, stage, method, shape, &job->sweep.style, &trial, error))
            return false;
        trial->group = group;
        for (size_t i = 0; method != METHOD_UCX && i < stage->route_count; i++)
            trial->routes[i].settings.is_active = stage->routes[i].resolved.executor != NULL;
    }
    return true;
}

static bool add_stage(struct job *job, const struct listed_route *routes, size_t route_count,
                      struct error *error)
{
    const struct options *options = job->options;
    const char *pattern = options_has(options, "pattern") ? PATTERN_NAMES[options->pattern]
                          : options->broadcast            ? "broadcast"
                          : options->together             ? "together"
                                                          : "single";
    struct stage *stage;
    if (!plan_add_stage(&job->plan, pattern, routes, route_count, &stage, error))
        return false;
    stage->is_broadcast = options->broadcast;
    if (stage->is_broadcast &&
        stage->routes[0].resolved.executor != stage->routes[1].resolved.executor)
        return FAIL(error, ERROR_INPUT, "one GPU must copy both routes of a broadcast");
    const struct sweep *sweep = &job->sweep;
    for (size_t size = 0; size < sweep->size_count; size++)
        for (size_t batch = 0; batch < sweep->batches.count; batch++)
            if (!add_trials(
                    job, stage,
                    sweep_shape(options, sweep->sizes_bytes[size], sweep->batches.items[batch]),
                    error))
                return false;
    return true;
}

static bool add_stages_from(struct job *job, size_t first, struct error *error)
{
    for (size_t count; first < job->routes.count; first += count) {
        count = route_list_set_size(&job->routes, first);
        if (!add_stage(job, &job->routes.items[first], count, error))
            return false;
    }
    return true;
}

/* The plan comes first, so that bad input is refused before any worker has started. */
static bool measure(struct job *job, struct error *error)
{
    if (!sweep_routes(job->options, &job->machine, &job->routes, error) ||
        !add_stages_from(job, 0, error))
        return false;
    job_warn_of_other_users(job);
    size_t planned_count = job->routes.count;
    return job_start(job, false, error) && add_host_route_for_ucx(job, error) &&
           add_stages_from(job, planned_count, error) && job_run_plan(job, error);
}

static enum exit_code report(struct job *job, FILE *out)
{
    struct winners winners;
    struct error error;
    json_t *document = job_finish(job);
    /* Routes that are copied together are ranked by their total. */
    bool by_totals = job->results.totals.count > 0;
    if (!winners_find(by_totals ? &job->results.totals : &job->results.rows, &winners, &error))
        job->exit_code = worse_exit_code(job->exit_code, complain(&error));
    document_add_winners(document, &winners);
    if (job->options->format == FORMAT_TABLE)
        bench_table_print(&job->machine, &job->results, &winners, is_pattern(job->options), out);
    else
        job_print_document(job, document, out);
    json_decref(document);
    free(winners.items);
    return job_exit_code(job);
}

enum exit_code run_bench(const struct options *options, FILE *out)
{
    struct job job;
    struct error error;
    enum exit_code code = EXIT_FINE;
    if (!job_open(&job, options, defaults_for(options, false), defaults_for(options, true),
                  &error) ||
        !measure(&job, &error))
        code = complain(&error);
    else if (options->dry_run)
        job_print_dry_run(&job, out);
    if (job.results.rows.count > 0 || (code == EXIT_FINE && !options->dry_run))
        code = worse_exit_code(code, report(&job, out));
    job_close(&job);
    return code;
}
