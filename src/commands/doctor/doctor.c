#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "commands/doctor/probe.h"
#include "commands/doctor/report.h"
#include "commands/doctor/verbs.h"
#include "commands/run_context.h"

#define LIBRARY_TIMEOUT_NS (10 * NS_PER_SECOND)

static bool check_options(const struct options *options, struct error *error)
{
    static const char *const PROBE_OPTIONS[] = {"route",        "pull",         "engine", "timeout",
                                                "host-engines", "experimental", "tuning"};
    for (size_t i = 0; i < COUNT_OF(PROBE_OPTIONS); i++)
        if (!options->probe && options_has(options, PROBE_OPTIONS[i]))
            return FAIL(error, ERROR_INPUT, "doctor's --%s needs --probe", PROBE_OPTIONS[i]);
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
    if (options->routes.count == 0 && options->engines.numbers.count > 0 && !options->pull)
        return route_list_add(&run->routes, local, 0, error);
    return sweep_routes(options, &run->machine, &run->routes, error);
}

static bool run_probe(struct run_context *run, const struct options *options, struct error *error)
{
    const struct sweep_defaults one_copy = {64 * KIB, 64 * KIB, 1, 0};
    if (!run_open(run, options, one_copy, one_copy, error) || !list_probe_routes(run, error))
        return false;
    for (size_t i = 0; i < run->routes.count; i++) {
        struct stage *stage;
        struct trial *trial;
        if (!plan_add_stage(&run->plan, "single", &run->routes.items[i], 1, &stage, error) ||
            !stage_add_trial(&run->plan, stage, METHOD_SDMA,
                             sweep_shape(options, one_copy.min_bytes, 1), &run->sweep.style, &trial,
                             error))
            return false;
    }
    run->plan.sampling.round_count = 1;
    run_warn_of_other_users(run);
    if (!run_start(run, false, error))
        return false;
    *error = runner_probe(run->runner, METHOD_SDMA)->error;
    return error->kind == ERROR_NONE && run_plan(run, error);
}

/* Fails only for bad input; all else is a finding. A hang and wrong data keep their exit codes. */
static bool probe(const struct options *given, struct findings *findings, enum exit_code *code,
                  struct error *error)
{
    struct options options = *given;
    options.methods = (struct number_list){{METHOD_SDMA}, 1};
    options.rotation_bytes = 1;
    struct run_context run;
    bool has_run = run_probe(&run, &options, error);
    if (has_run)
        probe_judge_rows(&run.results.rows, findings);
    else if (error->kind != ERROR_INPUT)
        probe_judge_obstacle(error, findings);
    for (size_t i = 0; i < run.results.rows.count; i++) {
        enum status status = run.results.rows.items[i].status;
        if (status == STATUS_HUNG || status == STATUS_CORRUPT)
            *code = worse_exit_code(*code,
                                    status == STATUS_HUNG ? EXIT_HANG_OR_FAULT : EXIT_WRONG_DATA);
    }
    run_close(&run);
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
    return error->kind == ERROR_UNAVAILABLE && !options->topology_dir;
}

enum exit_code run_doctor(const struct options *options, FILE *out)
{
    static struct findings findings;
    struct machine machine = {0};
    struct host_state host = {0};
    struct evidence evidence = {.machine = &machine, .host = &host, .variable = variable};
    struct error error;
    enum exit_code code = EXIT_FINE;
    /* The other users are read before any worker of ours could be taken for one. */
    bool is_done =
        check_options(options, &error) && load(options, &machine, &evidence.load_error, &error) &&
        host_state_read(&machine, &host, &error) && ask_libraries(options, &evidence, &error);
    if (is_done) {
        if (machine.gpu_count == 0)
            evidence.pci = pci_count_gpus(machine.files);
        evidence.fabric = fabric_examine(&machine);
        findings_collect(&evidence, &findings);
        is_done = !options->probe || probe(options, &findings, &code, &error);
    }
    if (!is_done)
        code = complain(&error);
    else if (findings_count(&findings, SEVERITY_ERROR) > 0)
        code = worse_exit_code(code, EXIT_CANNOT_RUN);
    if (is_done)
        (options->format == FORMAT_JSON ? findings_write_json
                                        : findings_write_table)(out, &evidence, &findings);
    host_state_free(&host);
    machine_free(&machine);
    return code;
}
