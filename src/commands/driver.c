#include "commands/driver.h"

#include "base/text.h"
#include "output/table_parts.h"

bool study_check_routes(const struct run_context *run, struct error *error)
{
    for (size_t i = 0; i < run->routes.count; i++) {
        struct route route = run->routes.items[i].route;
        if (!route_has_gpu(route))
            return FAIL(error, ERROR_INPUT, "'%s' needs a GPU at one end of each route, unlike %s",
                        COMMANDS[run->options->command].name, route_name(route).text);
        if (!route_resolve(&run->machine, route, &(struct resolved_route){0}, error))
            return false;
    }
    return true;
}

bool study_add_every_route(struct run_context *run, struct error *error)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    struct route_list *list = &run->routes;
    bool pull = run->options->pull;
    uint32_t count = (uint32_t)run->machine.gpu_count;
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
static bool add_untried_rows(struct run_context *run, struct error *error)
{
    enum method_id method = 0;
    while (method + 1 < METHOD_COUNT && !run->sweep.has_method[method])
        method++;
    struct shape shape = sweep_shape(run->options, sweep_largest_bytes(&run->sweep), 1);
    plan_free(&run->plan);
    for (size_t i = 0; i < run->routes.count; i++) {
        struct stage *stage;
        struct trial *trial;
        struct result row;
        if (!plan_add_stage(&run->plan, "single", &run->routes.items[i], 1, &stage, error) ||
            !stage_add_trial(&run->plan, stage, method, shape, &(struct copy_style){0}, &trial,
                             error))
            return false;
        result_start(&run->plan, stage, trial, 0, &row);
        if (!result_list_add(&run->results.rows, &row, error))
            return false;
    }
    return true;
}

/* Takes the rates away if the GPUs have other users, since those would be blamed on engines. */
static bool check_idle(struct run_context *run, bool *is_idle, struct error *error)
{
    bool is_busy[GPU_LIMIT];
    char users[ERROR_MESSAGE_BYTES / 2];
    *is_idle = !run_find_other_users(run, is_busy, users, sizeof users);
    if (*is_idle)
        return true;
    struct error busy;
    error_set(&busy, ERROR_BUSY, "%s; --allow-busy measures all the same", users);
    if (run->results.rows.count == 0 && !add_untried_rows(run, error))
        return false;
    for (size_t i = 0; i < run->results.rows.count; i++)
        result_fail(&run->results.rows.items[i], &busy);
    result_list_free(&run->results.totals);
    return true;
}

static bool measure(const struct study *study, struct run_context *run, void *state, bool *is_idle,
                    struct error *error)
{
    const struct options *options = run->options;
    bool needs_idle = study->needs_idle_gpus && !options->allow_busy && !options->dry_run;
    if (!needs_idle)
        run_warn_of_other_users(run);
    else if (!check_idle(run, is_idle, error))
        return false;
    if (!*is_idle)
        return true;
    if (!run_start(run, study->needs_kernels, error) ||
        !(study->measure ? study->measure(run, state, error) : run_plan(run, error)))
        return false;
    /* A worker that hung may still be leaving, and would be taken for another user. */
    return !needs_idle || runner_has_stopped(run->runner) || check_idle(run, is_idle, error);
}

static enum exit_code report(const struct study *study, struct run_context *run, void *state,
                             bool is_idle, FILE *out)
{
    struct error error;
    FILE *table = run->options->format == FORMAT_TABLE ? out : NULL;
    json_t *document = run_finish(run);
    if (table)
        table_print_heading(&run->machine, table);
    if (is_idle && !study->report(run, state, document, table, &error))
        run->exit_code = worse_exit_code(run->exit_code, complain(&error));
    if (!table)
        run_print_document(run, document, out);
    else if (!is_idle)
        table_print_notes(&run->results.rows, run->machine.simulated, table);
    json_decref(document);
    return run_exit_code(run);
}

enum exit_code study_run(const struct study *study, const struct options *options, void *state,
                         FILE *out)
{
    struct run_context run;
    struct error error;
    enum exit_code code = EXIT_FINE;
    bool is_idle = true;
    if (!run_open(&run, options, study->on_hardware, study->simulated, &error) ||
        !study->prepare(&run, state, &error) || !measure(study, &run, state, &is_idle, &error))
        code = complain(&error);
    else if (options->dry_run)
        run_print_dry_run(&run, out);
    if (run.results.rows.count > 0 || (code == EXIT_FINE && !options->dry_run))
        code = worse_exit_code(code, report(study, &run, state, is_idle, out));
    run_close(&run);
    return code;
}
