#include "commands/engines/engines.h"

#include <unistd.h>

#include "output/table_parts.h"

enum {
    ROUND_COUNT = 4 /* the fewest that give a useful interval */
};

static bool check_can_pin(const struct run_context *run, struct error *error)
{
    const struct machine *machine = &run->machine;
    if (machine->vendor != VENDOR_AMD)
        return FAIL(error, ERROR_UNAVAILABLE, "only AMD GPUs have SDMA engines to choose from");
    return machine_can_pin_engines(machine) ||
           FAIL(error, ERROR_UNAVAILABLE,
                "KFD %u.%u can't put a queue on a given engine: that needs KFD 1.17",
                machine->kfd_major, machine->kfd_minor);
}

static const char *reason_to_skip(const struct options *options, const struct resolved_route *route,
                                  uint32_t engine, bool is_choice)
{
    if (!options->host_engines && !is_choice && engine_needs_opt_in(route, engine))
        return "a host-facing engine on an xGMI route needs --host-engines";
    if (OPTION_GIVEN(options, engines))
        return NULL;
    enum submitter submitter = method_submitter(engines_method(options));
    const char *warning = engine_warning(route, engine, submitter);
    struct engine_choice used = {.rule = RULE_TUNED, .has_engine = true, .engine = engine};
    if (submitter == SUBMITTED_BY_GPU)
        engine_suit_gpu_submitter(route->executor, &used, &(struct error){0});
    return warning || used.engine == engine
               ? warning
               : "on similar parts, odd engines are reported to hang when a kernel rings the "
                 "doorbell; --engine tries them";
}

void engines_add_trial(struct run_context *run, struct stage *stage, uint32_t engine,
                       struct shape shape)
{
    const struct options *options = run->options;
    const struct resolved_route *route = &stage->routes->resolved;
    struct copy_settings style = {.chunk_bytes = options->chunk_bytes};
    struct trial *trial =
        stage_add_trial(&run->plan, stage, engines_method(options), shape, &style);
    struct planned_transfer chosen = *trial->transfers;
    if (chosen.skip_reason)
        return;

    bool is_choice = chosen.settings.engine_count > 0 && chosen.settings.engines[0] == engine;
    style.engines[style.engine_count++] = (uint8_t)engine;
    style.allows_host_engines = true;
    trial_style_transfer(&run->plan, stage, trial, 0, &style);

    trial->transfers->rule = is_choice ? chosen.rule : RULE_PINNED;
    trial->transfers->skip_reason = reason_to_skip(options, route, engine, is_choice);
    /* An engine that nobody asked for and that the route may not use gets no row. */
    trial->transfers->settings.is_active = OPTION_GIVEN(options, engines) ||
                                           options->host_engines || is_choice ||
                                           !engine_needs_opt_in(route, engine);
}

/* All shapes follow each other on an engine, so that it costs one queue, and only one is held. */
static void add_map_stage(struct run_context *run, const struct listed_route *route)
{
    struct stage *stage = plan_add_stage(&run->plan, "single", route, 1);
    uint64_t engines = number_list_mask(&run->options->engines.numbers);
    if (stage->routes->resolved.link_class == LINK_CLASS_NO_PATH)
        engines = 1;
    else if (!engines)
        engines = engine_mask_all(stage->routes->resolved.executor);
    for (uint32_t engine = 0; engine < MACHINE_MAX_ENGINES; engine++)
        for (size_t i = 0; engines >> engine & 1 && i < sweep_shape_count(&run->sweep); i++)
            engines_add_trial(run, stage, engine, sweep_shape_at(&run->sweep, i));
}

/* What one GPU sends and receives, which is where its engines and links are shared. */
static void add_routes_around_gpu0(struct run_context *run)
{
    const uint32_t most_peers = 7;
    const struct machine *machine = &run->machine;
    const struct place gpu = {PLACE_GPU, 0};
    const struct place host = {PLACE_NEAR_HOST, 0};
    bool pull = run->options->pull;
    struct route routes[16] = {{host, gpu, false}, {gpu, host, false}};
    size_t count = 2;
    for (const struct node *cpu = machine->nodes;
         count == 2 && cpu < machine->nodes + machine->node_count; cpu++)
        if (cpu->kind == NODE_CPU && !cpu->unusable_reason && cpu->numa_node >= 0 &&
            cpu->numa_node != machine->gpus[0]->numa_node)
            routes[count++] =
                (struct route){gpu, {PLACE_NUMA_HOST, (uint32_t)cpu->numa_node}, false};
    routes[count++] = (struct route){gpu, gpu, false};
    for (uint32_t peer = 1; peer < machine->gpu_count && peer <= most_peers; peer++)
        routes[count++] = (struct route){gpu, {PLACE_GPU, peer}, pull};
    if (machine->gpu_count > 1)
        routes[count++] = (struct route){{PLACE_GPU, 1}, gpu, pull};
    for (size_t i = 0; i < count; i++)
        route_list_add(&run->routes, routes[i], (uint32_t)i);
}

/* A stage of its own, so that two queues are held however many routes there are. */
static void add_pair_stage(struct run_context *run, size_t first, size_t second)
{
    const struct listed_route pair[] = {run->routes.items[first], run->routes.items[second]};
    struct shape shape = sweep_shape_at(&run->sweep, 0);
    struct stage *stage = plan_add_stage(&run->plan, "contention", pair, 2);
    for (enum pair_trial part = 0; part < PAIR_TRIAL_COUNT; part++) {
        struct trial *trial = stage_add_trial(&run->plan, stage, engines_method(run->options),
                                              shape, &run->sweep.style);
        trial->group = 0;
        for (size_t i = 0; i < 2; i++) {
            struct planned_transfer *route = &trial->transfers[i];
            route->settings.is_active = part != (i ? PAIR_FIRST_ALONE : PAIR_SECOND_ALONE);
            if (!route->skip_reason && route->settings.engine_count > 0)
                route->skip_reason = reason_to_skip(run->options, &stage->routes[i].resolved,
                                                    route->settings.engines[0], true);
        }
    }
}

static bool plan_contention(struct run_context *run, struct error *error)
{
    if (run->routes.count < 2 || run->routes.count > PAIRED_ROUTE_LIMIT)
        return FAIL(error, ERROR_INPUT, "--contention takes 2 to %d routes, not %zu",
                    PAIRED_ROUTE_LIMIT, run->routes.count);
    if (sweep_shape_count(&run->sweep) > 1)
        return FAIL(error, ERROR_INPUT, "--contention takes one size and one batch");
    for (size_t first = 0; first < run->routes.count; first++)
        for (size_t second = first + 1; second < run->routes.count; second++)
            add_pair_stage(run, first, second);
    return true;
}

static bool prepare(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    enum traffic traffic = TRAFFIC_SINGLE;
    if (OPTION_GIVEN(options, pattern))
        traffic_from_name(PATTERN_NAMES[options->pattern], &traffic);
    if (traffic != TRAFFIC_SINGLE)
        return FAIL(error, ERROR_INPUT, "the patterns of 'engines' are host, local and pairs");
    if (options->engines.by_driver)
        return FAIL(error, ERROR_INPUT, "'engines' takes engine numbers, not --engine driver");
    if (number_list_mask(&options->methods) & ~(UINT64_C(1) << engines_method(options)))
        return FAIL(error, ERROR_INPUT, "'engines' takes one method, either sdma or sdma-gpu");
    run->plan.sampling.round_count = ROUND_COUNT;
    bool has_routes = options->routes.count > 0 || OPTION_GIVEN(options, pattern);
    if (!check_can_pin(run, error))
        return false;
    if (!has_routes && options->contention)
        add_routes_around_gpu0(run);
    else if (has_routes ? !sweep_routes(options, &run->machine, &run->routes, error)
                        : !sweep_every_route(&run->machine, options->pull, &run->routes, error))
        return false;
    if (options->contention)
        return plan_contention(run, error);
    for (size_t i = 0; i < run->routes.count; i++)
        add_map_stage(run, &run->routes.items[i]);
    return true;
}

static struct sweep_defaults defaults(const struct options *options, bool simulated)
{
    uint64_t bytes = sweep_block_within(options, simulated ? 512 * KIB : 64 * MIB);
    return (struct sweep_defaults){bytes, bytes, simulated ? 5 : 8, !simulated,
                                   .methods = 1U << engines_method(options)};
}

static bool measure(struct run_context *run, struct error *error)
{
    return run_plan(run, error) && (run->options->contention || map_confirm_losses(run, error));
}

static void conclude(struct run_context *run)
{
    result_list_drop_wrong_clocks(&run->results.rows);
    /* Such a row says nothing of its own engine. The incidents have the wrong data. */
    FOR_EACH_ROW (row, &run->results.rows) {
        if (row->status == STATUS_CORRUPT && row->miscopied_count == 0 &&
            (row->culprit.step == STEP_FILL || row->culprit.step == STEP_READ_BACK)) {
            row->status = STATUS_UNAVAILABLE;
            row->copy_count = row->checked_count = row->wrong_count = 0;
        }
    }
    (run->options->contention ? contention_conclude : map_conclude)(run);
}

static void print(const struct run_context *run, FILE *out)
{
    (run->options->contention ? contention_print : map_print)(run, out);
    table_print_notes(&run->results, run->machine.simulated, out);
}

const struct command ENGINES_COMMAND = {
    .name = "engines",
    .formats = RESULT_FORMATS,
    .summary = "Measure every SDMA engine on every route",
    .example = "sdmabench engines --route gpu0:host --route gpu0:gpu1",
    .details =
        "It marks the engine that sdmabench chooses, and says how much slower that is than the "
        "fastest. By default it copies 64M (with --batch, in all), 8 times, on every route of "
        "every GPU. On "
        "a simulated machine the defaults are smaller.",
    .option_groups = COPYING | SEARCHING,
    .defaults = defaults,
    .prepare = prepare,
    .heed_users = run_refuse_busy_gpus,
    .measure = measure,
    .conclude = conclude,
    .print = print,
};
