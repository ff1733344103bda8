#include "commands/sweep.h"

#include "base/units.h"
#include "output/table_parts.h"

enum {
    DEFAULT_STEP_FACTOR = 4,
    ROUND_COUNT = 4
};

/* What every method must be able to do, since the options ask for it. */
static unsigned needed_traits(const struct options *options)
{
    return (options->process_per_gpu ? SHARES_BUFFERS : 0U) |
           (options->prelaunch ? PRELAUNCHES : 0U) | (options->broadcast ? OWNS_QUEUES : 0U);
}

static bool check_mode(const struct options *options, bool is_given, const char *name,
                       unsigned trait, struct error *error)
{
    uint32_t able = methods_with(trait);
    uint32_t unable = (uint32_t)number_list_mask(&options->methods) & ~able;
    if (is_given && unable)
        return FAIL(error, ERROR_INPUT, "--%s works with %s, but not with %s", name,
                    format_methods(able, ", ").text, format_methods(unable, " or ").text);
    for (size_t i = 0; is_given && i < options->routes.count; i++)
        if (!route_has_gpu(options->routes.items[i].route))
            return FAIL(error, ERROR_INPUT, "--%s needs a GPU on each route, unlike %s", name,
                        route_name(options->routes.items[i].route).text);
    return true;
}

static bool check_no_repeats(const char *name, const struct number_list *list, struct error *error)
{
    for (struct number_list earlier = *list; earlier.count > 0;) {
        earlier.count--;
        if (number_list_has(&earlier, list->items[earlier.count]))
            return FAIL(error, ERROR_INPUT, "--%s has the same value twice", name);
    }
    return true;
}

static bool check_shape(const struct options *options, struct error *error)
{
    if (options->pitch_bytes && !options->row_bytes)
        return FAIL(error, ERROR_INPUT, "--pitch needs --row-bytes");
    if (options->pitch_bytes && options->pitch_bytes < options->row_bytes)
        return FAIL(error, ERROR_INPUT, "--pitch is less than --row-bytes");
    if (options->row_bytes && (options->batches.count > 0 || options->broadcast))
        return FAIL(error, ERROR_INPUT,
                    "--row-bytes can't be combined with --batch or --broadcast");
    if (options->prelaunch &&
        (options->row_bytes || number_list_largest(&options->batches) > MOST_PRELAUNCHED_BLOCKS))
        return FAIL(
            error, ERROR_INPUT,
            "--prelaunch takes no --row-bytes, and a --batch of at most %d: a runtime can't "
            "hold more copies back",
            MOST_PRELAUNCHED_BLOCKS);
    if (options->misalignment_bytes.count > 2)
        return FAIL(error, ERROR_INPUT, "--misalign takes one or two values");
    if (options->min_bytes && options->max_bytes && options->min_bytes > options->max_bytes)
        return FAIL(error, ERROR_INPUT, "-b %s is more than -e %s",
                    format_size(options->min_bytes).text, format_size(options->max_bytes).text);
    if (options->kernel_unroll && !is_power_of_two(options->kernel_unroll))
        return FAIL(error, ERROR_INPUT, "--kernel-unroll must be 1, 2, 4 or 8");
    return true;
}

static bool check_routes(const struct options *options, struct error *error)
{
    const struct route_list *routes = &options->routes;
    if (routes->count > 0 && OPTION_GIVEN(options, pattern))
        return FAIL(error, ERROR_INPUT, "give --route or --pattern, not both");
    if (options->together && routes->count < 2)
        return FAIL(error, ERROR_INPUT, "--together needs at least two --route options");
    if (options->broadcast &&
        (routes->count != 2 || options->pull ||
         routes->items[0].route.source.kind != routes->items[1].route.source.kind ||
         routes->items[0].route.source.index != routes->items[1].route.source.index))
        return FAIL(error, ERROR_INPUT,
                    "--broadcast needs two --route options that push from one source");
    if (options->tuning_path && (options->together || options->broadcast))
        return FAIL(error, ERROR_INPUT,
                    "a tuning file has entries for single routes and for --pattern, but none for "
                    "--together or --broadcast");
    uint64_t methods = options->methods.count ? number_list_mask(&options->methods) : UINT64_MAX;
    uint32_t without_gpu = methods_with(NEEDS_NO_GPU);
    for (size_t i = 0; i < routes->count; i++) {
        struct route route = routes->items[i].route;

        if (!route_has_gpu(route) && (!(methods & without_gpu) || options->broadcast))
            return FAIL(error, ERROR_INPUT, "only the method %s copies %s",
                        format_methods(without_gpu, " or ").text, route_name(route).text);
    }
    return true;
}

bool sweep_check_options(const struct options *options, struct error *error)
{
    if (options->engines.numbers.count > STRIPE_ENGINE_LIMIT)
        return FAIL(error, ERROR_INPUT, "--engine takes at most %d engines", STRIPE_ENGINE_LIMIT);
    return check_no_repeats("engine", &options->engines.numbers, error) &&
           check_no_repeats("method", &options->methods, error) &&
           check_no_repeats("batch", &options->batches, error) && check_shape(options, error) &&
           check_mode(options, options->process_per_gpu, "process-per-gpu", SHARES_BUFFERS,
                      error) &&
           check_mode(options, options->prelaunch, "prelaunch", PRELAUNCHES, error) &&
           check_routes(options, error);
}

static bool list_sizes(const struct options *options, struct sweep_defaults defaults,
                       struct sweep *sweep, struct error *error)
{
    uint64_t min_bytes = options->min_bytes;
    uint64_t max_bytes = options->max_bytes;
    /* A command with one size takes a lone -b or -e as that size. */
    if (defaults.min_bytes == defaults.max_bytes && (min_bytes || max_bytes))
        defaults.min_bytes = defaults.max_bytes = max_u64(min_bytes, max_bytes);
    if (!min_bytes)
        min_bytes =
            round_up(max_bytes ? min_u64(defaults.min_bytes, max_bytes) : defaults.min_bytes,
                     max_u64(options->row_bytes, 1));
    max_bytes = max_u64(max_bytes ? max_bytes : defaults.max_bytes, min_bytes);
    if (options->row_bytes && min_bytes % options->row_bytes != 0)
        return FAIL(error, ERROR_INPUT, "%s is not a whole number of rows of %s",
                    format_size(min_bytes).text, format_size(options->row_bytes).text);
    uint64_t factor = options->step_factor   ? options->step_factor
                      : defaults.step_factor ? defaults.step_factor
                                             : DEFAULT_STEP_FACTOR;
    for (uint64_t bytes = min_bytes; sweep->size_count < SIZE_LIMIT; bytes *= factor) {
        sweep->sizes_bytes[sweep->size_count++] = bytes;
        if (bytes > max_bytes / factor)
            break;
    }
    return true;
}

bool sweep_from_options(const struct options *options, bool simulated,
                        struct sweep_defaults defaults, struct sweep *sweep, struct error *error)
{
    const uint64_t no_rotation_bytes = 1;
    *sweep = (struct sweep){
        .batches = options->batches.count ? options->batches : (struct number_list){{1}, 1},
        .shape = {.row_bytes = options->row_bytes,
                  .pitch_bytes =
                      options->pitch_bytes ? options->pitch_bytes : 2 * options->row_bytes,
                  .source_shift_bytes = (uint32_t)options->misalignment_bytes.items[0],
                  .destination_shift_bytes = (uint32_t)options->misalignment_bytes.items[1]},
        .style = {.is_broadcast = options->broadcast,
                  .by_driver = options->engines.by_driver,
                  .engine_count = (uint8_t)options->engines.numbers.count,
                  .allows_host_engines = options->host_engines,
                  .queue_count = (uint32_t)options->queue_count,
                  .chunk_bytes = options->chunk_bytes,
                  .has_ucx_operation = OPTION_GIVEN(options, operation),
                  .ucx = {options->pull ? OPERATION_GET : options->operation,
                          (uint32_t)options->in_flight_count},
                  .kernel = {(uint32_t)options->kernel_group_count,
                             (uint32_t)options->kernel_unroll, options->kernel_access}},
        .sampling = {
            .iteration_count = options->iteration_count ? (uint32_t)options->iteration_count
                                                        : defaults.iteration_count,
            .warmup_count = OPTION_GIVEN(options, warmup_count) ? (uint32_t)options->warmup_count
                                                                : defaults.warmup_count,
            .round_count = simulated ? 2 : ROUND_COUNT,

            .memory = options->memory,
            .has_process_per_gpu = options->process_per_gpu,
            .is_prelaunched = options->prelaunch,
            .keeps_host_buffers_cached = options->rotation_bytes == no_rotation_bytes,
            .rotation_bytes = options->rotation_bytes || !simulated ? options->rotation_bytes
                                                                    : no_rotation_bytes}};
    for (size_t i = 0; i < options->engines.numbers.count; i++)
        sweep->style.engines[i] = (uint8_t)options->engines.numbers.items[i];
    uint64_t named = defaults.methods ? defaults.methods : number_list_mask(&options->methods);
    FOR_EACH_METHOD (method) {
        bool is_usual = method_has(method, RUNS_BY_DEFAULT) &&
                        (METHODS[method].traits & needed_traits(options)) == needed_traits(options);
        sweep->has_method[method] = named ? named >> method & 1 : is_usual;
        sweep->is_named[method] =
            sweep->has_method[method] &&
            (named || (OPTION_GIVEN(options, engines) && method_has(method, TAKES_ENGINES)));
    }
    return list_sizes(options, defaults, sweep, error);
}

struct shape sweep_shape(const struct sweep *sweep, uint64_t bytes, uint64_t batch)
{
    struct shape shape = sweep->shape;
    shape.block_bytes = bytes;
    shape.block_count = (uint32_t)batch;
    return shape;
}

void sweep_add_trials(const struct sweep *sweep, struct plan *plan, struct stage *stage,
                      struct shape shape)
{
    uint32_t group = (uint32_t)stage->trial_count;
    FOR_EACH_METHOD (method) {
        if (!sweep->has_method[method])
            continue;
        struct trial *trial = stage_add_trial(plan, stage, method, shape, &sweep->style);
        trial->group = group;
        for (size_t i = 0; !method_has(method, NEEDS_NO_GPU) && i < stage->route_count; i++)
            trial->transfers[i].settings.is_active = stage->routes[i].resolved.executor != NULL;
    }
}

void sweep_add_stages(const struct sweep *sweep, struct plan *plan, const char *pattern,
                      const struct listed_route *routes, size_t route_count)
{
    for (size_t first = 0, count; first < route_count; first += count) {
        count = route_set_size(routes + first, route_count - first);
        struct stage *stage = plan_add_stage(plan, pattern, routes + first, count);
        for (size_t i = 1; i < count; i++)
            stage->routes[i].is_further_destination = sweep->style.is_broadcast;
        for (size_t size = 0; size < sweep->size_count; size++)
            for (size_t batch = 0; batch < sweep->batches.count; batch++)
                sweep_add_trials(
                    sweep, plan, stage,
                    sweep_shape(sweep, sweep->sizes_bytes[size], sweep->batches.items[batch]));
    }
}

static void add_default_routes(const struct machine *machine, bool pull, struct route_list *routes)
{
    const struct route to_peer = {{PLACE_GPU, 0}, {PLACE_GPU, 1}, pull};
    pattern_routes(PATTERN_HOST, 1, false, routes);
    pattern_routes(PATTERN_LOCAL, 1, false, routes);
    if (machine->gpu_count > 1)
        route_list_add(routes, to_peer, (uint32_t)routes->count);
}

static bool add_pattern(const struct options *options, const struct machine *machine,
                        struct route_list *routes, struct error *error)
{
    if (!pattern_needs_peers(options->pattern) || machine->gpu_count > 1) {
        pattern_routes(options->pattern, (uint32_t)machine->gpu_count, options->pull, routes);
        return true;
    }
    /* Asking for the peer gives the reason that there is none. */
    route_resolve(machine, (struct route){{PLACE_GPU, 0}, {PLACE_GPU, 1}, false},
                  &(struct resolved_route){0}, error);
    return FAIL_WITHIN(error, "the pattern %s needs two GPUs", PATTERN_NAMES[options->pattern]);
}

static bool check_pull_applies(const struct options *options, const struct route_list *routes,
                               struct error *error)
{
    bool applies = !options->pull || OPTION_GIVEN(options, operation) ||
                   number_list_mask(&options->methods) & methods_with(COPIES_BETWEEN_PROCESSES);
    for (size_t i = 0; i < routes->count; i++) {
        struct route route = routes->items[i].route;
        applies |= !route_has_gpu(route) ||
                   (route.source.kind == PLACE_GPU && route.destination.kind == PLACE_GPU &&
                    route.source.index != route.destination.index);
    }
    return applies || FAIL(error, ERROR_INPUT, "--pull needs a route between two GPUs");
}

bool sweep_routes(const struct options *options, const struct machine *machine,
                  struct route_list *routes, struct error *error)
{
    for (size_t i = 0; i < options->routes.count; i++) {
        struct route route = options->routes.items[i].route;
        route.pull = options->pull;
        route_list_add(routes, route, options->together || options->broadcast ? 0 : (uint32_t)i);
    }
    if (!OPTION_GIVEN(options, pattern) && options->routes.count == 0)
        add_default_routes(machine, options->pull, routes);
    return (!OPTION_GIVEN(options, pattern) || add_pattern(options, machine, routes, error)) &&
           check_pull_applies(options, routes, error);
}

bool sweep_every_route(const struct machine *machine, bool pull, struct route_list *routes,
                       struct error *error)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    uint32_t count = (uint32_t)machine->gpu_count;
    if (pull && count < 2)
        return FAIL(error, ERROR_INPUT, "--pull needs a route between two GPUs");
    for (uint32_t i = 0; i < count; i++) {
        const struct place gpu = {PLACE_GPU, i};
        const struct route own[] = {{host, gpu, false}, {gpu, host, false}, {gpu, gpu, false}};
        for (size_t j = 0; j < COUNT_OF(own); j++)
            route_list_add(routes, own[j], (uint32_t)routes->count);
        for (struct place peer = {PLACE_GPU, 0}; peer.index < count; peer.index++)
            if (peer.index != i)
                route_list_add(routes, (struct route){pull ? peer : gpu, pull ? gpu : peer, pull},
                               (uint32_t)routes->count);
    }
    return true;
}

bool sweep_check_gpu_routes(const char *command, const struct machine *machine,
                            const struct route_list *routes, struct error *error)
{
    for (size_t i = 0; i < routes->count; i++) {
        struct route route = routes->items[i].route;
        if (!route_has_gpu(route))
            return FAIL(error, ERROR_INPUT, "'%s' needs a GPU at one end of each route, unlike %s",
                        command, route_name(route).text);
        if (!route_resolve(machine, route, &(struct resolved_route){0}, error))
            return false;
    }
    return true;
}
