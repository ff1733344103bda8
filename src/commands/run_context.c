#include "commands/run_context.h"

#include <string.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/progress.h"
#include "commands/tracing.h"
#include "output/plan.h"
#include "output/table_parts.h"
#include "run/compute_queues.h"
#include "topology/users.h"

#define BASE_TIMEOUT_NS (10 * NS_PER_SECOND)

enum {
    MOST_FAILURES_NAMED = 8
};

static bool needs_gpu(const struct options *options)
{
    bool needs = options->routes.count == 0;
    for (size_t i = 0; i < options->routes.count; i++)
        needs |= route_has_gpu(options->routes.items[i].route);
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

bool run_open(struct run_context *run, const struct options *options,
              struct sweep_defaults on_hardware, struct sweep_defaults simulated,
              struct error *error)
{
    *run = (struct run_context){.options = options};
    if (!sweep_check_options(options, error))
        return false;
    struct machine *machine = &run->machine;
    bool has_machine = load_machine(options, machine, error);
    if (needs_gpu(options) ? !has_machine || !machine_require_gpu(machine, error)
                           : !has_machine && error->kind != ERROR_UNAVAILABLE)
        return false;
    if (!machine_require_safe_links(machine, error))
        return false;
    /* check goes on with the GPUs that there are, and names the loss in its verdict. */
    if (machine->gpu_count < options->expected_gpu_count && options->command != COMMAND_CHECK)
        return FAIL(error, ERROR_UNAVAILABLE, "%zu GPUs are visible, and --expect-gpus asks for %u",
                    machine->gpu_count, (unsigned)options->expected_gpu_count);
    for (size_t i = 0; i < machine->warning_count; i++)
        warn("%s", machine->warnings[i]);
    if (!sweep_from_options(options, machine->simulated,
                            machine->simulated ? simulated : on_hardware, &run->sweep, error))
        return false;
    run->plan = (struct plan){.machine = machine, .sampling = run->sweep.sampling};
    budget_read(machine, options->max_memory_bytes, &run->budget);
    if (!load_tuning(options, machine, &run->tuning, error))
        return false;
    run->plan.tuning = run->tuning;
    return check_keep_going(run, error);
}

uint64_t run_timeout_ns(const struct run_context *run)
{
    const struct sweep *sweep = &run->sweep;
    if (run->options->timeout_ns)
        return run->options->timeout_ns;
    uint64_t largest_batch = 1;
    for (size_t i = 0; i < sweep->batches.count; i++)
        largest_batch = max_u64(largest_batch, sweep->batches.items[i]);
    uint64_t largest_bytes = sweep->sizes_bytes[sweep->size_count - 1] * largest_batch;
    return BASE_TIMEOUT_NS * (1 + min_u64(largest_bytes / GIB, 1024));
}

static bool method_has_route(const struct run_context *run, enum method_id method)
{
    return run->sweep.has_method[method] && (method == METHOD_UCX || needs_gpu(run->options));
}

bool run_start(struct run_context *run, bool needs_kernels, struct error *error)
{
    const struct options *options = run->options;
    struct runner_settings settings = {.timeout_ns = run_timeout_ns(run),
                                       .allow_experimental = options->experimental,
                                       .keep_going = options->keep_going,
                                       .verbose = options->verbose,
                                       .needs_kernels = needs_kernels,
                                       .show_progress = options->verbose ? NULL : progress_show,
                                       .show_rows = tracing_add};
    compute_queues_share(&run->machine, run->sweep.has_method, needs_kernels,
                         run->hardware_queue_limits);
    memcpy(settings.hardware_queue_limits, run->hardware_queue_limits,
           sizeof run->hardware_queue_limits);
    if (!runner_create(&run->machine, settings, &run->runner, error))
        return false;
    run->budget.can_run[METHOD_SDMA] = run->machine.vendor == VENDOR_AMD;
    if (options->dry_run)
        return true;
    stop_catch_signals();
    for (enum method_id method = 0; method < METHOD_COUNT; method++)
        if (method_has_route(run, method))
            runner_start(run->runner, method);
    for (enum method_id method = 0; method < METHOD_COUNT; method++) {
        if (!method_has_route(run, method))
            continue;
        const struct open_reply *opened = runner_probe(run->runner, method);
        run->budget.can_run[method] =
            opened->error.kind == ERROR_NONE &&
            (opened->info.no_gpu_memory.kind == ERROR_NONE || !needs_gpu(options));
    }
    return true;
}

static void end_workers(struct run_context *run)
{
    struct error error;
    if (run->runner && !runner_end_workers(run->runner, &error) && stop_signal() == 0) {
        run->failure = error;
        run->exit_code = worse_exit_code(run->exit_code, complain(&error));
    }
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

bool run_describe_users(const struct run_context *run, size_t gpu, char *text, size_t text_bytes)
{
    struct gpu_users users = {0};
    gpu_users_read(&run->machine, run->machine.gpus[gpu], NULL, 0, &users, &(struct error){0});
    gpu_users_describe(&users, text, text_bytes);
    gpu_users_free(&users);
    return text[0] != '\0';
}

/* In a container the driver's pids are not ours, so our own workers must be gone first. */
bool run_find_other_users(struct run_context *run, bool is_busy[GPU_LIMIT], char *text,
                          size_t text_bytes)
{
    end_workers(run);
    text[0] = '\0';
    uint64_t since_ns = clock_now_ns();
    for (size_t i = 0; i < run->machine.gpu_count && i < GPU_LIMIT; i++) {
        char who[256];
        if (is_on_a_route(run, i))
            gpu_users_await_exits(&run->machine, run->machine.gpus[i], since_ns);
        is_busy[i] = is_on_a_route(run, i) && run_describe_users(run, i, who, sizeof who);
        if (is_busy[i])
            text_append(text, text_bytes, "%sgpu%zu is in use by %s", text[0] ? "; " : "", i, who);
    }
    return text[0] != '\0';
}

void run_warn_of_other_users(struct run_context *run)
{
    bool is_busy[GPU_LIMIT];
    char users[ERROR_MESSAGE_BYTES];
    if (run_find_other_users(run, is_busy, users, sizeof users))
        warn("%s. Each new queue pauses them briefly, and they may lower the rates.", users);
}

static void warn_of_reported_hangs(const struct plan *plan)
{
    for (const struct stage *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        for (size_t i = 0; i < stage->trial_count * stage->route_count; i++) {
            const struct resolved_route *resolved = &stage->routes[i % stage->route_count].resolved;
            const struct trial_route *route =
                &stage->trials[i / stage->route_count].routes[i % stage->route_count];
            for (size_t j = 0; !route->skip_reason && j < route->settings.engine_count; j++) {
                uint32_t engine = route->settings.engines[j];
                const char *report = engine_warning(
                    resolved, engine, method_ringer(stage->trials[i / stage->route_count].method));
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
    bool ran = run->options->dry_run || runner_run(run->runner, &run->plan, &run->results, error);
    progress_clear();
    return ran;
}

void run_print_dry_run(const struct run_context *run, FILE *out)
{
    json_t *document = document_new(COMMANDS[run->options->command].name, &run->machine);
    json_object_set_new(document, "plan", plan_to_json(&run->plan, &run->budget));
    document_add_results(document, &(struct results){0});
    if (run->options->format == FORMAT_JSON) {
        document_print(document, out);
    } else {
        table_print_heading(&run->machine, out);
        plan_print(json_object_get(document, "plan"), out);
    }
    json_decref(document);
}

static void record_hardware_queues(const struct run_context *run, json_t *document)
{
    json_t *limits = json_object();
    for (enum method_id method = 0; method < METHOD_COUNT; method++)
        if (run->hardware_queue_limits[method] > 0)
            json_object_set_new(limits, METHOD_NAMES[method],
                                json_integer(run->hardware_queue_limits[method]));
    if (json_object_size(limits) > 0)
        json_object_set(json_object_get(document, "system"), "hardware_queues", limits);
    json_decref(limits);
}

json_t *run_finish(struct run_context *run)
{
    end_workers(run);
    json_t *document = document_new(COMMANDS[run->options->command].name, &run->machine);
    for (enum method_id method = 0; run->runner && method < METHOD_COUNT; method++) {
        const struct open_reply *opened = runner_known(run->runner, method);
        if (opened && opened->info.version[0])
            document_set_version(document, opened->info.component, opened->info.version);
    }
    record_hardware_queues(run, document);
    bool has_stopped = run->runner && runner_has_stopped(run->runner);
    json_object_set_new(document, "complete", json_boolean(!has_stopped));
    if (has_stopped)
        warn("stopped early by %s; the rows measured so far follow",
             stop_signal() ? "a signal" : "a hang");
    document_add_results(document, &run->results);
    return document;
}

void run_print_document(const struct run_context *run, const json_t *document, FILE *out)
{
    (run->options->format == FORMAT_CSV ? document_print_csv : document_print)(document, out);
}

enum exit_code exit_code_for_status(enum status status)
{
    static const enum exit_code CODES[STATUS_COUNT] = {
        [STATUS_SLOW] = EXIT_TOO_SLOW,      [STATUS_CORRUPT] = EXIT_WRONG_DATA,
        [STATUS_HUNG] = EXIT_HANG_OR_FAULT, [STATUS_FAILED] = EXIT_HANG_OR_FAULT,
        [STATUS_BUSY] = EXIT_CANNOT_RUN,    [STATUS_UNAVAILABLE] = EXIT_CANNOT_RUN,
    };
    return CODES[status];
}

static enum exit_code row_exit_code(const struct run_context *run, const struct result *row,
                                    bool any_ran)
{
    bool was_asked_for = row->was_skipped ? run->options->routes.count > 0 &&
                                                row->resolved.link_class == LINK_CLASS_NO_PATH
                                          : method_is_named(run->options, row->method);
    bool is_excused = row->status == STATUS_UNAVAILABLE && any_ran && !was_asked_for;
    return is_excused ? EXIT_FINE : exit_code_for_status(row->status);
}

enum exit_code run_exit_code(const struct run_context *run)
{
    const struct result *first = run->results.rows.items;
    const struct result *end = first + run->results.rows.count;
    bool any_ran = false;
    for (const struct result *row = first; row < end; row++)
        any_ran |= row->status != STATUS_UNAVAILABLE;
    enum exit_code code = run->exit_code;
    const struct result *named[MOST_FAILURES_NAMED];
    size_t named_count = 0;
    for (const struct result *row = first; row < end; row++) {
        enum exit_code row_code = row_exit_code(run, row, any_ran);
        code = worse_exit_code(code, row_code);
        bool is_new = row_code != EXIT_FINE && named_count < MOST_FAILURES_NAMED;
        for (size_t i = 0; is_new && i < named_count; i++)
            is_new = strcmp(named[i]->reason, row->reason) != 0;
        if (!is_new)
            continue;
        named[named_count++] = row;
        tell("%s by %s at %s: %s: %s", row->route, METHOD_NAMES[row->method],
             format_size(row->bytes).text, STATUS_NAMES[row->status], row->reason);
    }
    return code;
}

void run_close(struct run_context *run)
{
    runner_destroy(run->runner);
    results_free(&run->results);
    plan_free(&run->plan);
    route_list_free(&run->routes);
    tuning_free(run->tuning);
    machine_free(&run->machine);
}
