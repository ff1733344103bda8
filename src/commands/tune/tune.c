#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "commands/driver.h"
#include "commands/progress.h"
#include "commands/tune/report.h"
#include "output/file.h"

#define DEFAULT_BUDGET_NS (600 * NS_PER_SECOND)
#define DEFAULT_STEP_FACTOR 16

struct tune {
    struct tuner tuner;
    struct tuning *own_tuning; /* where no file was given to add to */
    enum traffic traffic;      /* of the routes from first_of_pattern on; those before run singly */
    size_t first_of_pattern;
    uint64_t start_ns;
    bool is_finished;
};

static uint64_t budget_ns(const struct options *options)
{
    return options->budget_ns ? options->budget_ns : DEFAULT_BUDGET_NS;
}

static bool list_routes(struct run_context *run, struct tune *tune, struct error *error)
{
    const struct options *options = run->options;
    if (options_has(options, "pattern"))
        traffic_from_name(PATTERN_NAMES[options->pattern], &tune->traffic);
    if (options->routes.count > 0 || options_has(options, "pattern"))
        return sweep_routes(options, &run->machine, &run->routes, error);
    if (!study_add_every_route(run, error))
        return false;
    tune->traffic = TRAFFIC_ALL_TO_ALL;
    tune->first_of_pattern = run->routes.count;
    if (!pattern_routes(PATTERN_ALL_TO_ALL, (uint32_t)run->machine.gpu_count, options->pull,
                        &run->routes, error))
        return false;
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

static bool prepare(struct run_context *run, void *state, struct error *error)
{
    const struct options *options = run->options;
    struct tune *tune = state;
    if (options->engines.by_driver)
        return FAIL(error, ERROR_INPUT, "'tune' takes engine numbers, not --engine driver");
    bool is_for_kernels = run->sweep.has_method[METHOD_SDMA_GPU];
    if (is_for_kernels && options->methods.count > 1)
        return FAIL(
            error, ERROR_INPUT,
            "sdma-gpu has entries of its own, so tune it alone; --tuning FILE adds them to a file");
    if (run->sweep.size_count > TUNED_SIZE_LIMIT)
        return FAIL(error, ERROR_INPUT, "'tune' takes at most %d sizes; raise -f",
                    TUNED_SIZE_LIMIT);
    if ((options->save_path && !output_file_check(options->save_path, error)) ||
        (!run->tuning && !tuning_create(&run->machine, &tune->own_tuning, error)))
        return false;
    run->plan.tuning = NULL;
    tune->tuner = (struct tuner){.plan = &run->plan,
                                 .budget = &run->budget,
                                 .results = &run->results,
                                 .tuning = run->tuning ? run->tuning : tune->own_tuning,
                                 .sizes_bytes = run->sweep.sizes_bytes,
                                 .size_count = run->sweep.size_count,
                                 .has_method = run->sweep.has_method,
                                 .named_engines = study_named_engines(options),
                                 .allows_host_engines = options->host_engines,
                                 .by_device_clock = options_has(options, "clock")
                                                        ? options->clock == CLOCK_OF_DEVICE
                                                        : run->machine.simulated || is_for_kernels,
                                 .deadline_ns = tune->start_ns + budget_ns(options)};
    return list_routes(run, tune, error) && study_check_routes(run, error) &&
           keep_routes_with_paths(run, tune, error);
}

static enum traffic traffic_at(const struct tune *tune, size_t route)
{
    return route < tune->first_of_pattern ? TRAFFIC_SINGLE : tune->traffic;
}

/* What is searched depends on what is found, so this plans the finals between the defaults. */
static bool plan_dry_run(struct run_context *run, const struct tune *tune, struct error *error)
{
    run->sweep.style = (struct copy_style){0};
    for (size_t first = 0, count; first < run->routes.count; first += count) {
        struct stage *stage;
        count = route_list_set_size(&run->routes, first);
        if (!plan_add_stage(&run->plan, TRAFFIC_NAMES[traffic_at(tune, first)],
                            &run->routes.items[first], count, &stage, error))
            return false;
        for (size_t size = 0; size < run->sweep.size_count; size++)
            if (!sweep_add_trials(&run->sweep, &run->plan, stage,
                                  sweep_shape(run->options, run->sweep.sizes_bytes[size], 1),
                                  error))
                return false;
    }
    tell(
        "this plan has the defaults only; the search adds trials, with up to 4 queues for a route, "
        "for at most %g s",
        seconds_from_ns(budget_ns(run->options)));
    return run_plan(run, error);
}

static bool measure(struct run_context *run, void *state, struct error *error)
{
    struct tune *tune = state;
    struct tuner *tuner = &tune->tuner;
    if (run->options->dry_run)
        return plan_dry_run(run, tune, error);
    tuner->runner = run->runner;
    progress_follow((struct progress_span){
        .start_ns = tune->start_ns, .limit_ns = budget_ns(run->options), .may_end_early = true});
    bool going = true;
    for (size_t first = 0, count;
         going && first < run->routes.count && !runner_has_stopped(run->runner); first += count) {
        count = route_list_set_size(&run->routes, first);
        uint64_t left_ns = tuner->deadline_ns - min_u64(tuner->deadline_ns, clock_now_ns());
        if (left_ns == 0 && first > 0) {
            tuner->outcome.unreached_set_count++;
            continue;
        }
        /* Twice the even share, since early sets also find what later ones reuse. */
        uint64_t share_ns = min_u64(left_ns, left_ns / (run->routes.count - first) * count * 2);
        going = tuner_tune_set(tuner, traffic_at(tune, first), &run->routes.items[first], count,
                               share_ns, error);
    }
    progress_clear();
    tune->is_finished = going && !runner_has_stopped(run->runner);
    return going;
}

static bool save(const struct run_context *run, const struct tune *tune, const char *text,
                 struct error *error)
{
    const char *path = run->options->save_path;
    if (!path)
        tell("nothing was saved; --save FILE writes the settings for --tuning");
    else if (!tune->is_finished)
        warn("%s was not written, since tuning did not finish", path);
    else if (tune->tuner.outcome.case_count == 0)
        warn("%s was not written, since nothing could be measured", path);
    else if (!output_file_write(path, text, strlen(text), error))
        return false;
    else
        tell("saved the settings in %s; --tuning applies them", path);
    return true;
}

static bool report(struct run_context *run, void *state, json_t *document, FILE *table,
                   struct error *error)
{
    struct tune *tune = state;
    char *text = tuning_to_text(tune->tuner.tuning);
    if (!text)
        return FAIL_NO_MEMORY(error);
    if (tune->tuner.outcome.untried_reason[0])
        warn("some settings could not be tried: %s", tune->tuner.outcome.untried_reason);
    tune_report(&tune->tuner, seconds_from_ns(clock_now_ns() - tune->start_ns), document, table);
    json_object_set_new(document, "tuning", json_loads(text, 0, NULL));
    if (table)
        table_print_notes(&run->results.rows, run->machine.simulated, table);
    bool is_saved = save(run, tune, text, error);
    free(text);
    return is_saved;
}

enum exit_code run_tune(const struct options *given, FILE *out)
{
    const struct study study = {.on_hardware = {16 * KIB, 64 * MIB, 8, 1},
                                .simulated = {16 * KIB, 256 * KIB, 8, 0},
                                .needs_idle_gpus = true,
                                .prepare = prepare,
                                .measure = measure,
                                .report = report};
    struct options options = *given;
    options.step_factor = options.step_factor ? options.step_factor : DEFAULT_STEP_FACTOR;
    struct tune tune = {.start_ns = clock_now_ns()};
    enum exit_code code = study_run(&study, &options, &tune, out);
    tuner_free(&tune.tuner);
    tuning_free(tune.own_tuning);
    return code;
}
