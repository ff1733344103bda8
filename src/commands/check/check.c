#include "commands/check/check.h"

#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/file.h"

/* Healthy links of one board differ by up to 3% in AMD's samples, and host links by 6%. */
#define DEFAULT_SIBLING_TOLERANCE_PERCENT 10

static bool read_criteria(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    struct checkup *checkup = run->state;
    *checkup = (struct checkup){.machine = &run->machine,
                                .is_soak = options->repeat_count || options->duration_ns,
                                .covers_node = options->routes.count == 0,
                                .acceptance.is_wanted = OPTION_GIVEN(options, profile),
                                .risen_counters = json_array(),
                                .warnings = json_array(),
                                .start_ns = clock_now_ns()};
    struct criteria *criteria = &checkup->criteria;
    *criteria =
        (struct criteria){.sibling_tolerance = (OPTION_GIVEN(options, sibling_tolerance_percent)
                                                    ? options->sibling_tolerance_percent
                                                    : DEFAULT_SIBLING_TOLERANCE_PERCENT) /
                                               100,
                          .baseline_tolerance = tolerance_of(options),
                          .baseline_path = options->baseline_path,
                          .expected_gpu_count = options->expected_gpu_count};
    if (OPTION_GIVEN(options, tolerance_percent) && !options->baseline_path)
        return FAIL(error, ERROR_INPUT,
                    "--tolerance needs --baseline; --sibling-tolerance needs none");
    if (options->min_bytes && options->max_bytes && options->min_bytes != options->max_bytes)
        return FAIL(error, ERROR_INPUT, "'check' copies one size; give it with -b");
    if (checkup->acceptance.is_wanted && options->routes.count > 0)
        return FAIL(error, ERROR_INPUT,
                    "--profile can't be combined with --route: its tests name their own routes");
    if (checkup->acceptance.is_wanted && (options->min_bytes | options->max_bytes) % 4 != 0)
        return FAIL(error, ERROR_INPUT, "--profile needs a size that is a multiple of 4 bytes");
    if (options->brief && options->format != FORMAT_TABLE && !options->output_path)
        return FAIL(error, ERROR_INPUT, "--brief prints the verdict's line alone, not %s",
                    FORMAT_NAMES[options->format]);
    char path[PATH_MAX];
    return (!options->floors || criteria_parse_floors(options->floors, criteria, error)) &&
           (!options->save_path || ticket_check(options, error)) &&
           (!options->baseline_path ||
            (output_path_expand(options->baseline_path, path, sizeof path, error) &&
             baseline_load(path, &criteria->baseline, error)));
}

static struct sweep_defaults defaults(const struct options *options, bool simulated)
{
    (void)options;
    uint64_t bytes = simulated ? MIB : 32 * MIB;
    return (struct sweep_defaults){bytes, bytes, 7, 1, .methods = 1 << METHOD_SDMA};
}

/* The plan comes first, so that bad input is refused before any worker has started. */
static bool prepare(struct run_context *run, struct error *error)
{
    struct checkup *checkup = run->state;
    const struct options *options = run->options;
    if (run->machine.vendor != VENDOR_AMD)
        return FAIL(error, ERROR_UNAVAILABLE, "'check' drives SDMA engines, which need an AMD GPU");
    run->settings.needs_kernels = !options->no_kernel_read;
    if (!schedule_choose_routes(run, checkup, error) || !check_plan_dry_run(run, checkup, error))
        return false;
    for (size_t i = 0; i < checkup->route_count; i++)
        route_list_add(&run->routes, checkup->routes[i].resolved.route, 0);
    if (checkup->acceptance.is_wanted)
        acceptance_prepare(run, &checkup->acceptance);
    return !options->baseline_path || baseline_check_fits(checkup, error);
}

/* What another user does to a rate is no fault of the node's. Wrong data and hangs still are. */
static void mark_busy(struct checkup *checkup, const struct fault *fault)
{
    size_t kept_count = 0;
    for (const struct fault *known = checkup->faults;
         known != checkup->faults + checkup->fault_count; known++)
        if (known->status != STATUS_SLOW || (known->gpu != fault->gpu && known->peer != fault->gpu))
            checkup->faults[kept_count++] = *known;
    checkup->fault_count = kept_count;
    kept_count = 0;
    for (const struct bad_link *link = checkup->bad_links;
         link != checkup->bad_links + checkup->bad_link_count; link++)
        if (link->status != STATUS_SLOW || !route_touches(&link->resolved, fault->gpu))
            checkup->bad_links[kept_count++] = *link;
    checkup->bad_link_count = kept_count;
    for (size_t i = 0; i < checkup->route_count; i++) {
        struct checked_route *route = &checkup->routes[i];
        if (!route_touches(&route->resolved, fault->gpu) ||
            (route->has_row && !result_has_rate(&route->row)))
            continue;
        route->has_row = true;
        route->is_busy = true;
        route->row.status = STATUS_BUSY;
        TEXT_FORMAT(route->row.reason, "%s is %s", fault->name, fault->message);
    }
}

static void blame_users(struct run_context *run)
{
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++) {
        if (!run->users[gpu][0])
            continue;
        struct fault fault = gpu_fault(run->machine.gpus[gpu], STATUS_BUSY);
        TEXT_FORMAT(fault.message, "in use by %s", run->users[gpu]);
        mark_busy(run->state, &fault);
        checkup_add_fault(run->state, &fault);
    }
}

static bool measure(struct run_context *run, struct error *error)
{
    struct checkup *checkup = run->state;
    if (run->options->dry_run) {
        if (checkup->is_soak)
            tell("the plan is for the proof and one pass; a soak repeats the pass");
        return true;
    }
    TEXT_FORMAT(checkup->no_kernels_reason, "%s",
                runner_known(run->runner, METHOD_SDMA)->info.no_kernels.message);
    text_make_printable(checkup->no_kernels_reason);
    board_start(checkup);
    bool has_run = check_measure(run, checkup, error);
    judge_routes(checkup);
    if (!has_run)
        return false;
    corruption_examine(run);
    slowness_examine(run);
    corruption_examine(run);
    if (checkup->acceptance.is_wanted)
        acceptance_measure(run, &checkup->acceptance);
    return true;
}

/* The tests' rows follow those of the routes. */
static void conclude_acceptance(struct run_context *run, struct checkup *checkup)
{
    struct results *results = &checkup->acceptance.results;
    acceptance_judge(checkup, run_has_other_users(run), run->options->allow_busy);
    FOR_EACH_ROW (row, &results->rows)
        result_list_add(&run->results.rows, row);
    FOR_EACH_ROW (incident, &results->incidents)
        results_add_incident(&run->results.incidents, incident);
}

static void tell_of_user(struct checkup *checkup, const struct node *gpu, const char *users)
{
    checkup_warn(checkup, "gpu%d was in use by %s", gpu->visible_index, users);
    for (struct fault *fault = checkup->faults; fault != checkup->faults + checkup->fault_count;
         fault++)
        if (fault->status == STATUS_SLOW && (fault->gpu == gpu || fault->peer == gpu))
            TEXT_APPEND(fault->message, "; another user of gpu%d may be the cause",
                        gpu->visible_index);
}

static void conclude(struct run_context *run)
{
    struct checkup *checkup = run->state;
    checkup->seconds = seconds_from_ns(clock_now_ns() - checkup->start_ns);
    checkup->was_cut_short = run->runner && runner_has_stopped(run->runner);

    board_find_missing_gpus(checkup);
    corruption_blame(checkup);
    blame_parts(checkup);
    board_conclude(checkup, run->options->pull);
    for (size_t gpu = 0; run->options->allow_busy && gpu < GPU_LIMIT; gpu++)
        if (run->users[gpu][0])
            tell_of_user(checkup, run->machine.gpus[gpu], run->users[gpu]);
    results_free(&run->results);
    run->results.incidents = checkup->incidents;
    checkup->incidents = (struct result_list){0};
    for (struct checked_route *route = checkup->routes;
         route != checkup->routes + checkup->route_count; route++) {
        checkup_complete_row(checkup, route);
        checkup->was_cut_short |= !route->has_row;
        if (route->has_row)
            result_list_add(&run->results.rows, &route->row);
    }
    if (checkup->acceptance.is_wanted)
        conclude_acceptance(run, checkup);
    /* A node that can't be checked must still say so in its line and its files. */
    struct fault node = {.part = PART_NODE,
                         .status =
                             run->exit_code == EXIT_CANNOT_RUN ? STATUS_UNAVAILABLE : STATUS_FAILED,
                         .name = "node"};
    TEXT_FORMAT(node.message, "%s", run->failure.message);
    if (run->exit_code != EXIT_FINE)
        checkup_add_fault(checkup, &node);
    for (size_t i = 0; i < checkup->fault_count; i++)
        run->exit_code =
            worse_exit_code(run->exit_code, exit_code_for_status(checkup->faults[i].status));
    checkup_add_to_document(checkup, run->document);
}

static void print(const struct run_context *run, FILE *out)
{
    checkup_print_table(run->state, out);
}

static bool write_file(const char *path, void (*print_file)(const struct checkup *, FILE *),
                       const struct checkup *checkup, struct error *error)
{
    struct output_buffer buffer;
    output_buffer_open(&buffer);
    print_file(checkup, buffer.out);
    output_buffer_close(&buffer);
    bool written = output_file_write(path, buffer.data, buffer.bytes, error);
    free(buffer.data);
    return written;
}

static bool announce(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    if (options->junit_path &&
        !write_file(options->junit_path, checkup_print_junit, run->state, error))
        run_fail(run, error);
    if (options->prometheus_path &&
        !write_file(options->prometheus_path, checkup_print_prometheus, run->state, error))
        run_fail(run, error);
    if (options->save_path && !ticket_save(run, error))
        run_fail(run, error);
    if (options->format == FORMAT_TABLE)
        fprintf(run->out, "%s\n", checkup_line(run->state).text);
    if (options->format != FORMAT_TABLE || options->output_path)
        fprintf(stderr, "%s\n", checkup_line(run->state).text);
    return true;
}

static void free_state(struct run_context *run)
{
    checkup_free(run->state);
}

const struct command CHECK_COMMAND = {
    .name = "check",
    .formats = RESULT_FORMATS,
    .summary = "Pass or fail this node, naming the engine, link or GPU at fault",
    .example = "sdmabench check --expect-gpus 8 --baseline good.json -o %h.json",
    .details = "Each route is compared with a floor, the routes of its kind, and a "
               "baseline if one is given. By default it makes one pass over every route "
               "with copies of 32M, on the engine that topo shows. On a simulated machine the "
               "defaults are smaller.",
    .option_groups = COPYING,
    .state_bytes = sizeof(struct checkup),
    .check_options = read_criteria,
    .defaults = defaults,
    .prepare = prepare,
    .heed_users = blame_users,
    .measure = measure,
    .conclude = conclude,
    .print = print,
    .finish = announce,
    .close = free_state,
    .gives_verdict = true,
};
