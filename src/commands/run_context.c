#include "commands/run_context.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "base/units.h"
#include "topology/pci.h"
#include "topology/users.h"

#define BASE_TIMEOUT_NS (10 * NS_PER_SECOND)

bool load_machine(const struct options *options, struct machine *machine, struct error *error)
{
    struct machine kfd = {0};
    bool has_kfd = machine_load(options->topology_dir, &kfd, error);
    bool is_settled = has_kfd ? kfd.simulated || kfd.gpu_count + machine_hidden_count(&kfd) > 0
                              : error->kind != ERROR_UNAVAILABLE;
    /* Some sandboxes give a GPU's device node but no PCI bus. */
    bool has_nvidia =
        !options->topology_dir && !is_settled &&
        (access("/dev/nvidiactl", F_OK) == 0 || pci_count_gpus(NULL).nvidia_count > 0);
    if (!has_nvidia) {
        *machine = kfd;
        return has_kfd;
    }
    machine_free(&kfd);
    return machine_load_nvidia(METHOD_RUNTIME, machine, error);
}

bool run_load_tuning(struct run_context *run, struct error *error)
{
    const char *path = run->options->tuning_path;
    if (path && !tuning_load(path, &run->machine, &run->tuning, error))
        return false;
    if (path && tuning_warning(run->tuning))
        warn("tuning file %s: %s", path, tuning_warning(run->tuning));
    return true;
}

void run_fail(struct run_context *run, const struct error *error)
{
    run->failure = *error;
    run->exit_code = worse_exit_code(run->exit_code, complain(error));
}

static bool needs_gpu(const struct run_context *run)
{
    const struct route_list *routes = &run->options->routes;
    bool needs = routes->count == 0 && !run->command->runs_without_gpu;
    for (size_t i = 0; i < routes->count; i++)
        needs |= route_has_gpu(routes->items[i].route);
    return needs;
}

static bool check_keep_going(const struct run_context *run, struct error *error)
{
    for (size_t i = 0; run->options->keep_going && i < run->machine.gpu_count; i++)
        if (!run->machine.gpus[i]->can_reset_engine)
            return FAIL(error, ERROR_INPUT,
                        "--keep-going is refused: the driver can't reset one engine of gpu%zu "
                        "alone, so a hang ends in a reset of the whole GPU",
                        i);
    return true;
}

static void trace_rows(void *context, const struct result *rows, size_t count)
{
    struct run_context *run = context;
    trace_add(&run->trace, &run->machine, rows, count);
}

uint64_t run_timeout_ns(const struct options *options, uint64_t largest_bytes)
{
    return options->timeout_ns ? options->timeout_ns
                               : BASE_TIMEOUT_NS * (1 + min_u64(largest_bytes / GIB, 1024));
}

static void choose_settings(struct run_context *run)
{
    const struct options *options = run->options;
    uint64_t largest_bytes =
        sweep_largest_bytes(&run->sweep) * number_list_largest(&run->sweep.batches);
    run->settings =
        (struct runner_settings){.timeout_ns = run_timeout_ns(options, largest_bytes),
                                 .allow_experimental = options->experimental,
                                 .keep_going = options->keep_going,
                                 .verbose = options->verbose,
                                 .show_progress = options->verbose ? NULL : progress_show,
                                 .show_rows = options->trace_path ? trace_rows : NULL,
                                 .context = run};
}

static bool open_machine(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    struct machine *machine = &run->machine;
    bool has_machine = load_machine(options, machine, error);
    if (needs_gpu(run) ? !has_machine || !machine_require_gpu(machine, error)
                       : !has_machine && error->kind != ERROR_UNAVAILABLE)
        return false;
    if (!machine_require_safe_links(machine, error))
        return false;
    if (machine->gpu_count < options->expected_gpu_count && !run->command->gives_verdict)
        return FAIL(error, ERROR_UNAVAILABLE, "found %s, but --expect-gpus asks for %u",
                    format_count(machine->gpu_count, "visible GPU").text,
                    (unsigned)options->expected_gpu_count);
    for (size_t i = 0; i < machine->warning_count; i++)
        warn("%s", machine->warnings[i]);
    if (!sweep_from_options(options, machine->simulated,
                            run->command->defaults(options, machine->simulated), &run->sweep,
                            error) ||
        !run_load_tuning(run, error))
        return false;
    run->plan =
        (struct plan){.machine = machine, .tuning = run->tuning, .sampling = run->sweep.sampling};
    budget_read(machine, options->max_memory_bytes, &run->budget);
    choose_settings(run);
    return check_keep_going(run, error);
}

/* They start side by side. A method that can't run needs no room in the budget. */
static void start_methods(struct run_context *run, const bool starts[METHOD_COUNT])
{
    FOR_EACH_METHOD (method)
        if (starts[method])
            runner_start(run->runner, method);
    FOR_EACH_METHOD (method) {
        const struct open_reply *opened = starts[method] ? runner_probe(run->runner, method) : NULL;
        if (opened)
            run->budget.can_run[method] =
                opened->error.kind == ERROR_NONE &&
                (opened->info.no_gpu_memory.kind == ERROR_NONE || !needs_gpu(run));
    }
}

/* The methods that share the hardware queues start last, to get those that the others can't use. */
static bool start_workers(struct run_context *run, struct error *error)
{
    uint32_t *limits = run->settings.hardware_queue_limits;
    compute_queues_share(&run->machine, run->sweep.has_method, run->settings.needs_kernels, limits);
    if (!runner_create(&run->machine, run->settings, &run->runner, error))
        return false;
    if (run->options->dry_run)
        return true;
    stop_catch_signals();
    bool is_first[METHOD_COUNT];
    bool is_last[METHOD_COUNT];
    FOR_EACH_METHOD (method) {
        bool has_route = run->sweep.has_method[method] &&
                         (needs_gpu(run) || method_has(method, COPIES_BETWEEN_PROCESSES));
        is_last[method] = has_route && method_has(method, COPIES_ON_STREAMS) && limits[method] > 0;
        is_first[method] = has_route && !is_last[method];
    }
    start_methods(run, is_first);
    bool takes_queues[METHOD_COUNT];
    FOR_EACH_METHOD (method)
        takes_queues[method] = run_can_use(run, method);
    compute_queues_share(&run->machine, takes_queues, run->settings.needs_kernels, limits);
    runner_limit_queues(run->runner, limits);
    start_methods(run, is_last);
    return true;
}

void run_end_workers(struct run_context *run)
{
    struct error error;
    if (run->runner && !runner_end_workers(run->runner, &error) && stop_signal() == 0)
        run_fail(run, &error);
}

static bool is_on_a_route(const struct run_context *run, size_t gpu)
{
    for (size_t i = 0; i < run->routes.count; i++) {
        struct route route = run->routes.items[i].route;
        if ((route.source.kind == PLACE_GPU && route.source.index == gpu) ||
            (route.destination.kind == PLACE_GPU && route.destination.index == gpu))
            return true;
    }
    return false;
}

static struct error describe_users(const struct run_context *run)
{
    struct error busy = {ERROR_BUSY, ""};
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        if (run->users[gpu][0])
            text_append(busy.message, sizeof busy.message - 64, "%sgpu%zu is in use by %s",
                        busy.message[0] ? "; " : "", gpu, run->users[gpu]);
    return busy;
}

void run_refuse_busy_gpus(struct run_context *run)
{
    struct error busy = describe_users(run);
    TEXT_APPEND(busy.message, "; pass --allow-busy to measure anyway");
    run->is_refused = true;
    result_list_free(&run->results.totals);
    /* Each route needs a row to say so. */
    bool has_rows = run->results.rows.count > 0;
    enum method_id method = 0;
    while (method + 1 < METHOD_COUNT && !run->sweep.has_method[method])
        method++;
    plan_free(&run->plan);
    for (size_t i = 0; !has_rows && i < run->routes.count; i++) {
        struct stage *stage = plan_add_stage(&run->plan, "single", &run->routes.items[i], 1);
        struct trial *trial =
            stage_add_trial(&run->plan, stage, method,
                            sweep_shape(&run->sweep, sweep_largest_bytes(&run->sweep), 1),
                            &(struct copy_settings){0});
        struct result row;
        result_start(&run->plan, stage, trial, 0, &row);
        result_list_add(&run->results.rows, &row);
    }
    FOR_EACH_ROW (row, &run->results.rows)
        result_fail(row, &busy);
}

static bool heeds_users(const struct run_context *run)
{
    return run->command->heed_users && !run->options->allow_busy && !run->options->dry_run;
}

/* In a container the driver's pids are not ours, so our own workers must be gone first. */
static void look_for_other_users(struct run_context *run)
{
    run_end_workers(run);
    uint64_t since_ns = clock_now_ns();
    bool has_news = false;
    for (size_t gpu = 0; gpu < run->machine.gpu_count && gpu < GPU_LIMIT; gpu++) {
        struct gpu_users users = {0};
        if (!is_on_a_route(run, gpu))
            continue;
        gpu_users_await_exits(&run->machine, run->machine.gpus[gpu], since_ns);
        gpu_users_read(&run->machine, run->machine.gpus[gpu], &users, &(struct error){0});
        has_news |= users.count > 0 && !run->users[gpu][0];
        if (users.count > 0)
            gpu_users_describe(&users, run->users[gpu], sizeof run->users[gpu]);
        gpu_users_free(&users);
    }
    struct error busy = describe_users(run);
    if (busy.message[0] && heeds_users(run))
        run->command->heed_users(run);
    else if (has_news)
        warn("%s. That work may lower the rates, and each queue that we create pauses it briefly.",
             busy.message);
}

static bool give_gpus_own_workers(struct run_context *run, struct error *error)
{
    if (run->machine.vendor != VENDOR_AMD)
        return FAIL(error, ERROR_UNAVAILABLE, "--process-per-gpu needs AMD GPUs");
    if (!plan_gpus(&run->plan, &run->settings.own_worker_gpus, error))
        return false;
    run->budget.workers_per_method = (uint32_t)__builtin_popcountll(run->settings.own_worker_gpus);
    return true;
}

bool run_measure(struct run_context *run, struct error *error)
{
    const struct command *command = run->command;
    if (!sweep_check_options(run->options, error) || !open_machine(run, error) ||
        !command->prepare(run, error) || !error_is_none(&run->plan.error, error) ||
        (run->options->process_per_gpu && !give_gpus_own_workers(run, error)))
        return false;
    look_for_other_users(run);
    if (run->is_refused)
        return true;
    if (!start_workers(run, error) || !(command->measure ? command->measure : run_plan)(run, error))
        return false;
    /* A worker that hung may still be leaving, and would be taken for another user. */
    if (command->heed_users && !run->options->dry_run && !runner_has_stopped(run->runner))
        look_for_other_users(run);
    return true;
}

static void warn_of_reported_hangs(const struct plan *plan)
{
    for (const struct stage *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        for (size_t i = 0; i < stage->trial_count * stage->route_count; i++) {
            const struct resolved_route *resolved = &stage->routes[i % stage->route_count].resolved;
            const struct planned_transfer *route =
                &stage->trials[i / stage->route_count].transfers[i % stage->route_count];
            for (size_t j = 0; !route->skip_reason && j < route->settings.engine_count; j++) {
                uint32_t engine = route->settings.engines[j];
                const char *report =
                    engine_warning(resolved, engine, method_submitter(route->method));
                if (!report)
                    continue;
                warn("using engine %u of gpu%d, and perhaps others like it: %s", engine,
                     resolved->executor->visible_index, report);
                return;
            }
        }
    }
}

bool run_plan(struct run_context *run, struct error *error)
{
    if (!plan_fit(&run->plan, &run->budget, error))
        return false;
    if (!run->has_run)
        warn_of_reported_hangs(&run->plan);
    run->has_run = true;
    if (!run->options->dry_run)
        runner_run(run->runner, &run->plan, &run->results);
    progress_clear();
    return true;
}
