#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "commands/check/baseline.h"
#include "commands/check/blame.h"
#include "commands/check/judge.h"
#include "commands/check/missing.h"
#include "commands/check/passes.h"
#include "commands/check/report.h"
#include "commands/check/schedule.h"
#include "output/file.h"

/* Healthy links of one board differ by up to 3% in AMD's samples, and host links by 6%. */
#define DEFAULT_SIBLING_TOLERANCE_PERCENT 10

static const struct sweep_defaults ON_HARDWARE = {32 * MIB, 32 * MIB, 7, 1};
static const struct sweep_defaults SIMULATED = {MIB, MIB, 7, 1};

static bool read_criteria(const struct options *options, struct criteria *criteria,
                          struct error *error)
{
    *criteria = (struct criteria){.sibling_tolerance = (options_has(options, "sibling-tolerance")
                                                            ? options->sibling_tolerance_percent
                                                            : DEFAULT_SIBLING_TOLERANCE_PERCENT) /
                                                       100,
                                  .baseline_tolerance = tolerance_of(options),
                                  .baseline_path = options->baseline_path,
                                  .expected_gpu_count = options->expected_gpu_count};
    if (options_has(options, "tolerance") && !options->baseline_path)
        return FAIL(error, ERROR_INPUT,
                    "--tolerance needs --baseline; --sibling-tolerance needs none");
    if (options->min_bytes && options->max_bytes && options->min_bytes != options->max_bytes)
        return FAIL(error, ERROR_INPUT, "'check' copies one size; give it with -b");
    if (options->brief && options->format != FORMAT_TABLE && !options->output_path)
        return FAIL(error, ERROR_INPUT, "--brief prints the verdict's line alone, not %s",
                    FORMAT_NAMES[options->format]);
    char path[PATH_MAX];
    return (!options->floors || criteria_parse_floors(options->floors, criteria, error)) &&
           (!options->junit_path || output_file_check(options->junit_path, error)) &&
           (!options->prometheus_path || output_file_check(options->prometheus_path, error)) &&
           (!options->baseline_path ||
            (output_path_expand(options->baseline_path, path, sizeof path, error) &&
             baseline_load(path, &criteria->baseline, error)));
}

/* A row for the route that says what would be copied, taken from the plan in hand. */
static void start_row(const struct run_context *run, const struct checked_route *route,
                      struct result *row)
{
    const struct plan *plan = &run->plan;
    for (const struct stage *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++)
        for (size_t i = 0; i < stage->route_count; i++)
            if (strcmp(route_name(stage->routes[i].resolved.route).text,
                       route_name(route->resolved.route).text) == 0)
                result_start(plan, stage, stage->trials, i, row);
}

/* The plan comes first, so that bad input is refused before any worker has started. */
static bool prepare(struct run_context *run, struct checkup *checkup, struct error *error)
{
    const struct options *options = run->options;
    if (run->machine.vendor != VENDOR_AMD)
        return FAIL(error, ERROR_UNAVAILABLE, "'check' drives SDMA engines, which need an AMD GPU");
    for (enum method_id method = 0; method < METHOD_COUNT; method++)
        run->sweep.has_method[method] = method == METHOD_SDMA;
    if (!schedule_choose_routes(checkup, &options->routes, options->pull, error) ||
        !check_plan_dry_run(run, checkup, error))
        return false;
    for (size_t i = 0; i < checkup->route_count; i++) {
        start_row(run, &checkup->routes[i], &checkup->routes[i].row);
        if (!route_list_add(&run->routes, checkup->routes[i].resolved.route, 0, error))
            return false;
    }
    return (!checkup->criteria.baseline ||
            baseline_check_fits(checkup, &checkup->routes[0].row, error)) &&
           (options->routes.count > 0 || find_missing_links(checkup, options->pull, error));
}

/* What another user does to a rate is no fault of the node's. Wrong data and hangs still are. */
static void mark_busy(struct checkup *checkup, const struct fault *fault)
{
    for (size_t i = 0; i < checkup->route_count; i++) {
        struct checked_route *route = &checkup->routes[i];
        if (!route_touches(&route->resolved, fault->gpu) ||
            (route->has_row && !result_has_rate(&route->row)))
            continue;
        route->has_row = true;
        route->blamed = PART_GPU;
        route->row.status = STATUS_BUSY;
        TEXT_FORMAT(route->row.reason, "%s is %s", fault->name, fault->message);
    }
}

static bool look_for_other_users(struct run_context *run, struct checkup *checkup,
                                 struct error *error)
{
    bool is_busy[GPU_LIMIT] = {0};
    char text[ERROR_MESSAGE_BYTES];
    if (!run_find_other_users(run, is_busy, text, sizeof text))
        return true;
    if (run->options->allow_busy) {
        if (!run->has_run)
            warn("%s. They may lower the rates.", text);
        return true;
    }
    for (size_t i = 0; i < run->machine.gpu_count && i < GPU_LIMIT; i++) {
        if (!is_busy[i])
            continue;
        struct fault fault = {.part = PART_GPU, .status = STATUS_BUSY, .gpu = run->machine.gpus[i]};
        run_describe_users(run, i, text, sizeof text);
        TEXT_FORMAT(fault.name, "gpu%zu", i);
        TEXT_FORMAT(fault.message, "in use by %s", text[0] ? text : "another process");
        mark_busy(checkup, &fault);
        if (!checkup_add_fault(checkup, &fault, error))
            return false;
    }
    return true;
}

static bool examine(struct run_context *run, struct checkup *checkup, struct error *error)
{
    if (!look_for_other_users(run, checkup, error) ||
        !run_start(run, !run->options->no_kernel_read, error))
        return false;
    TEXT_FORMAT(checkup->no_kernels_reason, "%s",
                runner_known(run->runner, METHOD_SDMA)->info.no_kernels.message);
    text_make_printable(checkup->no_kernels_reason);
    return check_measure(run, checkup, error) && judge_routes(checkup, error) &&
           check_retest(run, checkup, error) && look_for_other_users(run, checkup, error);
}

static enum status status_for(enum exit_code code)
{
    return code == EXIT_CANNOT_RUN ? STATUS_UNAVAILABLE : STATUS_FAILED;
}

/* A node that can't be checked must still say so in its line and its files. */
static bool add_node_fault(struct checkup *checkup, enum exit_code code, const char *message,
                           struct error *error)
{
    struct fault fault = {.part = PART_NODE, .status = status_for(code), .name = "node"};
    TEXT_FORMAT(fault.message, "%s", message);
    return checkup_add_fault(checkup, &fault, error);
}

static bool gather_rows(struct run_context *run, struct checkup *checkup, struct error *error)
{
    results_free(&run->results);
    for (size_t i = 0; i < checkup->route_count; i++) {
        struct checked_route *route = &checkup->routes[i];
        if (route->tally.copy_count > 0) {
            route->row.copy_count = route->tally.copy_count;
            route->row.checked_count = route->tally.checked_count;
            route->row.wrong_count = route->tally.wrong_count;
        }
        checkup->was_cut_short |= !route->has_row;
        if (route->has_row && !result_list_add(&run->results.rows, &route->row, error))
            return false;
    }
    return true;
}

static enum exit_code write_file(const char *path, void (*print)(const struct checkup *, FILE *),
                                 const struct checkup *checkup)
{
    struct error error;
    struct output_buffer buffer;
    if (!output_buffer_open(&buffer, &error))
        return complain(&error);
    print(checkup, buffer.out);
    bool written = output_buffer_close(&buffer, &error) &&
                   output_file_write(path, buffer.data, buffer.bytes, &error);
    free(buffer.data);
    return written ? EXIT_FINE : complain(&error);
}

static enum exit_code report(struct run_context *run, struct checkup *checkup, FILE *out)
{
    const struct options *options = run->options;
    struct error error;
    bool is_whole = gather_rows(run, checkup, &error);
    json_t *document = run_finish(run);
    checkup->was_cut_short |= run->runner && runner_has_stopped(run->runner);
    is_whole = is_whole && find_missing_gpus(checkup, &error) && blame_parts(checkup, &error) &&
               (run->exit_code == EXIT_FINE ||
                add_node_fault(checkup, run->exit_code, run->failure.message, &error));
    if (!is_whole) {
        json_decref(document);
        return complain(&error);
    }
    enum exit_code code = EXIT_FINE;
    for (size_t i = 0; i < checkup->fault_count; i++)
        code = worse_exit_code(code, exit_code_for_status(checkup->faults[i].status));
    checkup_add_to_document(checkup, document);
    if (options->format != FORMAT_TABLE)
        run_print_document(run, document, out);
    else if (!options->brief || options->output_path)
        checkup_print_table(checkup, out);
    json_decref(document);
    if (options->junit_path)
        code = worse_exit_code(code, write_file(options->junit_path, checkup_print_junit, checkup));
    if (options->prometheus_path)
        code = worse_exit_code(
            code, write_file(options->prometheus_path, checkup_print_prometheus, checkup));
    if (options->format == FORMAT_TABLE)
        fprintf(out, "%s\n", checkup_line(checkup).text);
    if (options->format != FORMAT_TABLE || options->output_path)
        fprintf(stderr, "%s\n", checkup_line(checkup).text);
    return code;
}

enum exit_code run_check(const struct options *options, FILE *out)
{
    uint64_t start_ns = clock_now_ns();
    struct run_context run = {.options = options};
    struct checkup checkup = {.machine = &run.machine,
                              .is_soak = options->repeat_count || options->duration_ns};
    struct error error;
    enum exit_code code = EXIT_FINE;
    bool went_well = read_criteria(options, &checkup.criteria, &error) &&
                     run_open(&run, options, ON_HARDWARE, SIMULATED, &error) &&
                     prepare(&run, &checkup, &error) &&
                     (options->dry_run || examine(&run, &checkup, &error));
    if (!went_well) {
        run.failure = error;
        code = run.exit_code = complain(&error);
    }
    checkup.seconds = seconds_from_ns(clock_now_ns() - start_ns);
    if (went_well && options->dry_run) {
        run_print_dry_run(&run, out);
        if (checkup.is_soak)
            tell("the plan is for the proof and one pass; a soak repeats the pass");
    } else if (code != EXIT_BAD_INPUT && !options->dry_run) {
        code = worse_exit_code(code, report(&run, &checkup, out));
    }
    checkup_free(&checkup);
    run_close(&run);
    return code;
}
