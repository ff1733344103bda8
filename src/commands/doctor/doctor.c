#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/doctor/findings.h"
#include "commands/run_context.h"

#define LIBRARY_TIMEOUT_NS (10 * NS_PER_SECOND)

static bool check_options(const struct options *options, struct error *error)
{
    if (options->probe && options->topology_dir)
        return FAIL(error, ERROR_INPUT,
                    "--probe needs a machine, not a capture; --simulate DIR makes one of it");
    for (size_t i = 0; i < options->routes.count; i++)
        if (!route_has_gpu(options->routes.items[i].route))
            return FAIL(error, ERROR_INPUT, "--probe needs a GPU at one end of each route");
    return true;
}

static const char *variable(const char *name)
{
    return getenv(name);
}

static struct library_state library_state_of(const struct open_reply *opened)
{
    bool has_started = opened->error.kind == ERROR_NONE;
    struct library_state state = {.presence = has_started ? LIBRARY_PRESENT : LIBRARY_MISSING};
    TEXT_FORMAT(state.version, "%s", opened->info.version);
    TEXT_FORMAT(state.problem, "%s",
                has_started ? opened->info.no_gpu_memory.message : opened->error.message);
    return state;
}

static bool ask_libraries(const struct options *options, struct evidence *evidence,
                          struct error *error)
{
    struct error obstacle;
    if (evidence->machine->files || !machine_require_gpu(evidence->machine, &obstacle))
        return true;
    struct runner_settings settings = {.timeout_ns = LIBRARY_TIMEOUT_NS,
                                       .verbose = options->verbose};
    struct runner *runner;
    if (!runner_create(evidence->machine, settings, &runner, error))
        return false;
    runner_start(runner, METHOD_UCX);
    evidence->runtime = library_state_of(runner_probe(runner, METHOD_RUNTIME));
    evidence->ucx = library_state_of(runner_probe(runner, METHOD_UCX));
    runner_destroy(runner);
    return true;
}

/* Any engine can copy within its GPU, whereas not every one may serve each default route. */
static bool list_probe_routes(struct run_context *run, struct error *error)
{
    const struct route local = {{PLACE_GPU, 0}, {PLACE_GPU, 0}, false};
    const struct options *options = run->options;
    if (options->routes.count > 0 || options->engines.numbers.count == 0 || options->pull)
        return sweep_routes(options, &run->machine, &run->routes, error);
    route_list_add(&run->routes, local, 0);
    return true;
}

static struct sweep_defaults one_copy(const struct options *options, bool simulated)
{
    (void)options, (void)simulated;
    return (struct sweep_defaults){64 * KIB, 64 * KIB, 1, 0, .methods = 1 << METHOD_SDMA};
}

static bool prepare_probe(struct run_context *run, struct error *error)
{
    if (!list_probe_routes(run, error))
        return false;
    sweep_add_stages(&run->sweep, &run->plan, "single", run->routes.items, run->routes.count);
    run->plan.sampling.round_count = 1;
    run->plan.sampling.rotation_bytes = 1;
    return true;
}

static bool measure_probe(struct run_context *run, struct error *error)
{
    return error_is_none(&runner_probe(run->runner, METHOD_SDMA)->error, error) &&
           run_plan(run, error);
}

/* Fails only for bad input; all else is a finding. A hang and wrong data keep their exit codes. */
static bool probe(struct run_context *run, struct findings *findings, struct error *error)
{
    bool has_run = run_measure(run, error);
    bool is_told = false;
    FOR_EACH_ROW (row, &run->results.rows)
        is_told |= row->status == STATUS_CORRUPT;
    if (!is_told && run->results.incidents.count > 0)
        result_list_add(&run->results.rows, run->results.incidents.items);
    if (has_run)
        probe_judge_rows(&run->results.rows, findings);
    else if (error->kind != ERROR_INPUT)
        probe_judge_obstacle(error, findings);
    FOR_EACH_ROW (row, &run->results.rows)
        if (row->status == STATUS_HUNG || row->status == STATUS_CORRUPT)
            run->exit_code = worse_exit_code(run->exit_code, exit_code_for_status(row->status));
    return has_run || error->kind != ERROR_INPUT;
}

/* A machine without a driver is one of doctor's answers, so it is not a failure here. */
static bool load(const struct options *options, struct machine *machine, struct error *absence,
                 struct error *error)
{
    if (load_machine(options, machine, absence)) {
        *absence = (struct error){0};
        return true;
    }
    *error = *absence;
    return error->kind == ERROR_UNAVAILABLE &&
           (!options->topology_dir ||
            files_open_capture(options->topology_dir, &machine->files, error));
}

static void collect(struct evidence *evidence, struct findings *findings)
{
    if (evidence->machine->gpu_count == 0)
        evidence->pci = pci_count_gpus(evidence->machine->files);
    evidence->fabric = fabric_examine(evidence->machine);
    findings_collect(evidence, findings);
}

bool doctor_write_findings(const struct machine *machine, FILE *json, FILE *table,
                           struct error *error)
{
    static struct findings findings;
    struct host_state host;
    struct evidence evidence = {.machine = machine, .host = &host, .variable = variable};
    if (!host_state_read(machine, &host, error))
        return false;
    collect(&evidence, &findings);
    findings_write_json(json, &evidence, &findings);
    findings_write_table(table, &evidence, &findings);
    host_state_free(&host);
    return true;
}

static bool diagnose(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    static struct findings findings;
    struct machine machine = {0};
    struct host_state host = {0};
    struct evidence evidence = {.machine = &machine, .host = &host, .variable = variable};

    /* The other users are read before any worker of ours could be taken for one. */
    bool is_done =
        check_options(options, error) && load(options, &machine, &evidence.load_error, error) &&
        host_state_read(&machine, &host, error) && ask_libraries(options, &evidence, error);
    if (is_done) {
        collect(&evidence, &findings);
        if (machine.gpu_count < options->expected_gpu_count)
            findings_add(
                &findings, SEVERITY_ERROR, "too-few-gpus",
                "The other findings may say why. If not, look for the GPUs in `lspci -d 1002:`.",
                "Found %s, but --expect-gpus asks for %u.",
                format_count(machine.gpu_count, "visible GPU").text,
                (unsigned)options->expected_gpu_count);
        is_done = !options->probe || probe(run, &findings, error);
    }
    if (is_done && findings_count(&findings, SEVERITY_ERROR) > 0)
        run->exit_code = worse_exit_code(run->exit_code, EXIT_CANNOT_RUN);
    else if (is_done && options->strict && findings_count(&findings, SEVERITY_WARNING) > 0)
        run->exit_code = worse_exit_code(run->exit_code, EXIT_TOO_SLOW);
    if (is_done)
        (options->format == FORMAT_JSON ? findings_write_json
                                        : findings_write_table)(run->out, &evidence, &findings);
    host_state_free(&host);
    machine_free(&machine);
    return is_done;
}

/* It reports findings and not rows, so it takes its probe through run_measure() itself. */
const struct command DOCTOR_COMMAND = {
    .name = "doctor",
    .formats = FORMAT_BIT(TABLE) | FORMAT_BIT(JSON),
    .summary = "Say why copies can't run or are slow here, and the fix",
    .example = "sdmabench doctor --probe --route gpu0:gpu1",
    .details = "It exits 0 if copies can run and 5 if not. Only --probe creates an SDMA "
               "queue, and the options for routes, engines and hangs need it.",
    .option_groups = INSPECTING,
    .run = diagnose,
    .defaults = one_copy,
    .prepare = prepare_probe,
    .measure = measure_probe,
};
