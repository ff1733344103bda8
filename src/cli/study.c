#include "cli/study.h"

#include "base/text.h"
#include "report/table_parts.h"

bool study_check_routes(const struct job *job, struct error *error)
{
    for (size_t i = 0; i < job->routes.count; i++) {
        struct route route = job->routes.items[i].route;
        if (!route_has_gpu(route))
            return FAIL(error, ERROR_INPUT, "'%s' needs a GPU at one end of each route, unlike %s",
                        COMMANDS[job->options->command].name, route_name(route).text);
        if (!route_resolve(&job->machine, route, &(struct resolved_route){0}, error))
            return false;
    }
    return true;
}

bool study_add_every_route(struct job *job, struct error *error)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    struct route_list *list = &job->routes;
    bool pull = job->options->pull;
    uint32_t count = (uint32_t)job->machine.gpu_count;
    bool added =
        !pull || count > 1 || FAIL(error, ERROR_INPUT, "--pull needs a route between two GPUs");
    for (uint32_t i = 0; added && i < count; i++) {
        const struct place gpu = {PLACE_GPU, i};
        const struct route own[] = {{host, gpu, false}, {gpu, host, false}, {gpu, gpu, false}};
        for (size_t j = 0; added && j < COUNT_OF(own); j++)
            added = route_list_add(list, own[j], (uint32_t)list->count, error);
        for (struct place peer = {PLACE_GPU, 0}; added && peer.index < count; peer.index++)
            added = peer.index == i ||
                    route_list_add(list, (struct route){pull ? peer : gpu, pull ? gpu : peer, pull},
                                   (uint32_t)list->count, error);
    }
    return added;
}

uint64_t study_named_engines(const struct options *options)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < options->engines.numbers.count; i++)
        mask |= UINT64_C(1) << options->engines.numbers.items[i];
    return mask;
}

/* A row for each route, with nothing measured. */
static bool add_untried_rows(struct job *job, struct error *error)
{
    enum method_id method = 0;
    while (method + 1 < METHOD_COUNT && !job->sweep.has_method[method])
        method++;
    struct shape shape = sweep_shape(job->options, sweep_largest_bytes(&job->sweep), 1);
    plan_free(&job->plan);
    for (size_t i = 0; i < job->routes.count; i++) {
        struct stage *stage;
        struct trial *trial;
        struct result row;
        if (!plan_add_stage(&job->plan, "single", &job->routes.items[i], 1, &stage, error) ||
            !stage_add_trial(&job->plan, stage, method, shape, &(struct copy_style){0}, &trial,
                             error))
            return false;
        result_start(&job->plan, stage, trial, 0, &row);
        if (!result_list_add(&job->results.rows, &row, error))
            return false;
    }
    return true;
}

/* Takes the rates away if the GPUs have other users, since those would be blamed on engines. */
static bool check_idle(struct job *job, bool *is_idle, struct error *error)
{
    bool is_busy[GPU_LIMIT];
    char users[ERROR_MESSAGE_BYTES / 2];
    *is_idle = !job_find_other_users(job, is_busy, users, sizeof users);
    if (*is_idle)
        return true;
    struct error busy;
    error_set(&busy, ERROR_BUSY, "%s; --allow-busy measures all the same", users);
    if (job->results.rows.count == 0 && !add_untried_rows(job, error))
        return false;
    for (size_t i = 0; i < job->results.rows.count; i++)
        result_fail(&job->results.rows.items[i], &busy);
    result_list_free(&job->results.totals);
    return true;
}

static bool measure(const struct study *study, struct job *job, void *state, bool *is_idle,
                    struct error *error)
{
    const struct options *options = job->options;
    bool needs_idle = study->needs_idle_gpus && !options->allow_busy && !options->dry_run;
    if (!needs_idle)
        job_warn_of_other_users(job);
    else if (!check_idle(job, is_idle, error))
        return false;
    if (!*is_idle)
        return true;
    if (!job_start(job, study->needs_kernels, error) ||
        !(study->measure ? study->measure(job, state, error) : job_run_plan(job, error)))
        return false;
    /* A worker that hung may still be leaving, and would be taken for another user. */
    return !needs_idle || runner_has_stopped(job->runner) || check_idle(job, is_idle, error);
}

static enum exit_code report(const struct study *study, struct job *job, void *state, bool is_idle,
                             FILE *out)
{
    struct error error;
    FILE *table = job->options->format == FORMAT_TABLE ? out : NULL;
    json_t *document = job_finish(job);
    if (table)
        table_print_heading(&job->machine, table);
    if (is_idle && !study->report(job, state, document, table, &error))
        job->exit_code = worse_exit_code(job->exit_code, complain(&error));
    if (!table)
        job_print_document(job, document, out);
    else if (!is_idle)
        table_print_notes(&job->results.rows, job->machine.simulated, table);
    json_decref(document);
    return job_exit_code(job);
}

enum exit_code study_run(const struct study *study, const struct options *options, void *state,
                         FILE *out)
{
    struct job job;
    struct error error;
    enum exit_code code = EXIT_FINE;
    bool is_idle = true;
    if (!job_open(&job, options, study->on_hardware, study->simulated, &error) ||
        !study->prepare(&job, state, &error) || !measure(study, &job, state, &is_idle, &error))
        code = complain(&error);
    else if (options->dry_run)
        job_print_dry_run(&job, out);
    if (job.results.rows.count > 0 || (code == EXIT_FINE && !options->dry_run))
        code = worse_exit_code(code, report(study, &job, state, is_idle, out));
    job_close(&job);
    return code;
}
