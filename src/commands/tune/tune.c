#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "commands/run_context.h"
#include "commands/tune/variables.h"
#include "output/file.h"
#include "output/table_parts.h"

#define DEFAULT_BUDGET_NS (600 * NS_PER_SECOND)

struct tune {
    struct tuner tuner;
    struct variable_finding findings[VARIABLE_COUNT];

    enum traffic traffic; /* of the routes from first_of_pattern on; those before run singly */
    size_t first_of_pattern;
    uint64_t start_ns;
    double seconds;
    bool is_finished;
    char *file_text;
};

static uint64_t budget_ns(const struct options *options)
{
    return options->budget_ns ? options->budget_ns : DEFAULT_BUDGET_NS;
}

static bool list_routes(struct run_context *run, struct tune *tune, struct error *error)
{
    const struct options *options = run->options;
    if (OPTION_GIVEN(options, pattern))
        traffic_from_name(PATTERN_NAMES[options->pattern], &tune->traffic);
    if (options->routes.count > 0 || OPTION_GIVEN(options, pattern))
        return sweep_routes(options, &run->machine, &run->routes, error);
    if (!sweep_every_route(&run->machine, options->pull, &run->routes, error))
        return false;
    tune->traffic = TRAFFIC_ALL_TO_ALL;
    tune->first_of_pattern = run->routes.count;
    pattern_routes(PATTERN_ALL_TO_ALL, (uint32_t)run->machine.gpu_count, options->pull,
                   &run->routes);
    for (size_t i = tune->first_of_pattern; i < run->routes.count; i++)
        run->routes.items[i].set = (uint32_t)tune->first_of_pattern;
    return true;
}

static bool check_route(const struct run_context *run, const struct tune *tune,
                        const struct resolved_route *route, struct error *error)
{
    if (!tuning_knows_route(tune->tuner.tuning, route))
        return FAIL(error, ERROR_INPUT, "%s does not list the GPUs of %s, so it can't be added to",
                    run->options->tuning_path, route_name(route->route).text);
    const struct number_list *engines = &run->options->engines.numbers;
    for (size_t i = 0; i < engines->count; i++)
        if (!engine_choose(&run->machine, route,
                           (struct engine_wish){WISH_PINNED, (uint32_t)engines->items[i]},
                           &(struct engine_choice){0}, error))
            return false;
    return true;
}

/* GPUs that can't reach each other have nothing to tune. */
static bool keep_routes_with_paths(struct run_context *run, struct tune *tune, struct error *error)
{
    size_t kept_count = 0;
    size_t single_count = 0;
    for (size_t i = 0; i < run->routes.count; i++) {
        struct resolved_route route;
        if (!route_resolve(&run->machine, run->routes.items[i].route, &route, error) ||
            !check_route(run, tune, &route, error))
            return false;
        if (route.link_class == LINK_CLASS_NO_PATH && run->options->routes.count > 0)
            return FAIL(error, ERROR_UNAVAILABLE, "%s: no peer path", route_name(route.route).text);
        if (route.link_class == LINK_CLASS_NO_PATH)
            continue;
        run->routes.items[kept_count++] = run->routes.items[i];
        single_count += i < tune->first_of_pattern;
    }
    run->routes.count = kept_count;
    tune->first_of_pattern = single_count;
    return kept_count > 0 || FAIL(error, ERROR_UNAVAILABLE, "no two GPUs have a peer path");
}

static int compare_shapes(const void *left, const void *right)
{
    const struct shape *a = left;
    const struct shape *b = right;
    if (a->block_count != b->block_count)
        return a->block_count < b->block_count ? -1 : 1;
    return (a->block_bytes > b->block_bytes) - (a->block_bytes < b->block_bytes);
}

static bool list_shapes(const struct sweep *sweep, struct tuner *tuner, struct error *error)
{
    if (sweep->size_count > TUNED_SIZE_LIMIT)
        return FAIL(error, ERROR_INPUT, "'tune' takes at most %d sizes; raise -f",
                    TUNED_SIZE_LIMIT);
    if (sweep_shape_count(sweep) > TUNED_SHAPE_LIMIT)
        return FAIL(error, ERROR_INPUT,
                    "%zu sizes times %zu batches is more than the %d that 'tune' takes; raise -f "
                    "or shorten --batch",
                    sweep->size_count, sweep->batches.count, TUNED_SHAPE_LIMIT);
    tuner->size_count = sweep->size_count;
    tuner->shape_count = sweep_shape_count(sweep);
    for (size_t i = 0; i < tuner->shape_count; i++)
        tuner->shapes[i] = sweep_shape_at(sweep, i);
    qsort(tuner->shapes, tuner->shape_count, sizeof *tuner->shapes, compare_shapes);
    return true;
}

static bool check_can_save_variables(const struct run_context *run, struct error *error)
{
    if (!run->sweep.has_method[METHOD_RUNTIME] && !run->sweep.has_method[METHOD_UCX])
        return FAIL(error, ERROR_INPUT,
                    "--save-env measures HIP and UCX, so --method must include runtime or ucx");
    return run->machine.vendor == VENDOR_AMD ||
           FAIL(error, ERROR_UNAVAILABLE,
                "the variables of --save-env steer only copies on AMD GPUs");
}

static bool prepare(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    struct tune *tune = run->state;
    tune->start_ns = clock_now_ns();
    if (options->engines.by_driver)
        return FAIL(error, ERROR_INPUT, "'tune' takes engine numbers, not --engine driver");
    bool is_for_kernels = run->sweep.has_method[METHOD_SDMA_GPU];
    if (is_for_kernels && options->methods.count > 1)
        return FAIL(
            error, ERROR_INPUT,
            "sdma-gpu has entries of its own, so tune it alone; --tuning FILE adds them to a file");
    FOR_EACH_METHOD (method)
        if (run->sweep.has_method[method] && !is_for_kernels &&
            !tuning_can_name_method(METHOD_NAMES[method]))
            return FAIL(error, ERROR_INPUT,
                        "'tune' can't tune %s, since a tuning file has no word for it",
                        METHOD_NAMES[method]);

    if ((options->save_path && !output_file_check(options->save_path, error)) ||
        (options->save_env_path && !check_can_save_variables(run, error)) ||
        (!run->tuning && !tuning_create(&run->machine, &run->tuning, error)))
        return false;
    run->plan.tuning = NULL;
    tune->tuner = (struct tuner){
        .plan = &run->plan,
        .budget = &run->budget,
        .results = &run->results,
        .tuning = run->tuning,

        .has_method = run->sweep.has_method,
        .named_engines = number_list_mask(&options->engines.numbers),
        .allows_host_engines = options->host_engines,
        .by_device_clock = OPTION_GIVEN(options, clock) ? options->clock == CLOCK_OF_DEVICE
                                                        : run->machine.simulated || is_for_kernels,
        .samples_until_clear = !run->machine.simulated || options->budget_ns,
        .deadline_ns = tune->start_ns + budget_ns(options)};
    return list_shapes(&run->sweep, &tune->tuner, error) && list_routes(run, tune, error) &&
           sweep_check_gpu_routes("tune", &run->machine, &run->routes, error) &&
           keep_routes_with_paths(run, tune, error);
}

/* What is searched depends on what is found, so this plans the finals between the defaults. */
static bool plan_dry_run(struct run_context *run, const struct tune *tune, struct error *error)
{
    run->sweep.style = (struct copy_settings){0};
    size_t single_count = tune->first_of_pattern;
    sweep_add_stages(&run->sweep, &run->plan, "single", run->routes.items, single_count);
    sweep_add_stages(&run->sweep, &run->plan, TRAFFIC_NAMES[tune->traffic],
                     run->routes.items + single_count, run->routes.count - single_count);
    tell("this plan has the defaults only; the search adds trials, with up to %d queues for a "
         "route, "
         "for at most %g s",
         number_list_largest(&run->sweep.batches) > 1 ? STRIPE_ENGINE_LIMIT : 4,
         seconds_from_ns(budget_ns(run->options)));
    return run_plan(run, error);
}

static bool measure(struct run_context *run, struct error *error)
{
    struct tune *tune = run->state;
    struct tuner *tuner = &tune->tuner;
    if (run->options->dry_run)
        return plan_dry_run(run, tune, error);
    tuner->runner = run->runner;
    progress_follow((struct progress_span){
        .start_ns = tune->start_ns, .limit_ns = budget_ns(run->options), .may_end_early = true});
    for (size_t first = 0, count; first < run->routes.count; first += count) {
        count = route_set_size(run->routes.items + first, run->routes.count - first);
        tuner_add_set(tuner, first < tune->first_of_pattern ? TRAFFIC_SINGLE : tune->traffic,
                      &run->routes.items[first], count);
    }
    /* The variables get half of the budget, and the sets then have whatever is left. */
    bool has_variables = run->options->save_env_path != NULL;
    uint64_t kept_ns = has_variables ? budget_ns(run->options) / 2 : 0;
    bool going = tuner_take_turns(tuner, tuner->deadline_ns - kept_ns, error) &&
                 (!has_variables || variables_search(tuner, tune->findings, error));
    while (going && tuner_can_go_on(tuner))
        going = tuner_take_turns(tuner, tuner->deadline_ns, error);
    progress_clear();
    tune->is_finished = going && !runner_has_stopped(run->runner);
    return going;
}

/* `lack` says why there is nothing to write, or is NULL. */
static bool save_file(const struct tune *tune, const char *path, const char *lack, const char *text,
                      size_t bytes, const char *use, struct error *error)
{
    if (!tune->is_finished || lack)
        warn("%s was not written, since %s", path,
             tune->is_finished ? lack : "tuning did not finish");
    else if (!output_file_write(path, text, bytes, error))
        return false;
    else
        tell("saved the settings in %s; %s", path, use);
    return true;
}

static bool save_variables(const struct tune *tune, const char *path, struct error *error)
{
    size_t gain_count = variables_count(tune->findings, VARIABLE_GAINS);
    bool has_measured = gain_count + variables_count(tune->findings, VARIABLE_NO_GAIN) > 0;
    struct output_buffer script = {0};
    output_buffer_open(&script);
    variables_write_script(&tune->tuner, tune->findings, script.out);
    output_buffer_close(&script);
    bool is_saved = save_file(tune, path, has_measured ? NULL : "no variable could be measured",
                              script.data, script.bytes,
                              gain_count ? "source it in the shell that starts a job"
                                         : "no variable gained, so it exports none",
                              error);
    free(script.data);
    return is_saved;
}

static bool save(struct run_context *run, struct error *error)
{
    const struct tune *tune = run->state;
    const struct options *options = run->options;
    if (!options->save_path && !options->save_env_path)
        tell("nothing was saved; --save FILE writes the settings for --tuning");
    const char *lack = tuner_has_measured(&tune->tuner) ? NULL : "nothing could be measured";
    return (!options->save_path ||
            save_file(tune, options->save_path, lack, tune->file_text, strlen(tune->file_text),
                      "--tuning applies them", error)) &&
           (!options->save_env_path || save_variables(tune, options->save_env_path, error));
}

static struct sweep_defaults defaults(const struct options *options, bool simulated)
{
    uint64_t max_bytes = min_u64(simulated ? 256 * KIB : 64 * MIB,
                                 sweep_block_within(options, simulated ? 4 * MIB : GIB));
    /* A command whose two sizes are equal would take a lone -b or -e as the only size. */
    return (struct sweep_defaults){min_u64(16 * KIB, max_bytes), max_bytes + 1, 8, !simulated,
                                   .step_factor = 16};
}

static void conclude(struct run_context *run)
{
    struct tune *tune = run->state;
    tune->seconds = seconds_from_ns(clock_now_ns() - tune->start_ns);
    tune->file_text = tuning_to_text(run->tuning);
    if (!tune->file_text)
        exit_for_lack_of_memory();
    if (run->options->save_env_path && tune->is_finished &&
        variables_count(tune->findings, VARIABLE_NOT_REACHED) > 0)
        warn("time ran out before every variable was measured; raise --budget");
    if (tune->tuner.untried_reason[0])
        warn("some settings could not be tried: %s", tune->tuner.untried_reason);
    tuner_add_to_document(&tune->tuner, tune->seconds, run->document);
    if (run->options->save_env_path)
        json_object_set_new(run->document, "variables", variables_json(tune->findings));
    json_object_set_new(run->document, "tuning", json_loads(tune->file_text, 0, NULL));
}

static void print(const struct run_context *run, FILE *out)
{
    const struct tune *tune = run->state;
    tuner_print(&tune->tuner, tune->seconds, out);
    if (run->options->save_env_path)
        variables_print(tune->findings, out);
    table_print_notes(&run->results, run->machine.simulated, out);
}

static void free_state(struct run_context *run)
{
    struct tune *tune = run->state;
    tuner_free(&tune->tuner);
    free(tune->file_text);
}

const struct command TUNE_COMMAND = {
    .name = "tune",
    .formats = RESULT_FORMATS,
    .summary = "Find the best engines and settings, and save them for --tuning",
    .example = "sdmabench tune --budget 5m --save tuning.json",
    .details = "A setting replaces the default only if it wins by more than the noise. By "
               "default it tunes every route alone, and all-to-all, at sizes from 16K to "
               "64M; with --batch, up to 1G in a submission. On a simulated machine the defaults "
               "are smaller.",
    .option_groups = COPYING | SEARCHING,
    .state_bytes = sizeof(struct tune),
    .defaults = defaults,
    .prepare = prepare,
    .heed_users = run_refuse_busy_gpus,
    .measure = measure,
    .conclude = conclude,
    .print = print,
    .finish = save,
    .close = free_state,
};
