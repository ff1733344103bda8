/* The search changes one setting at a time, and keeps a change that clearly helps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "commands/tune/evaluate.h"

#define LEAST_GAIN_OF_A_VARIATION 0.02
/* Another queue takes one of an engine's eight slots and 177 MiB, and has to earn them. */
#define LEAST_GAIN_OF_MORE_QUEUES 0.08
/* A batch is spread over one more engine at a time, and the last steps gain little each. */
#define LEAST_GAIN_OF_A_BATCH_STRIPE 0.015
/* On an MI300X, fanning out is level with one ring near 1 MiB (ROCm/rocm-systems, abce). */
#define SMALLEST_STRIPE_BYTES MIB

/* A change to one route's style. `apply` gives false where it would make no difference. */
struct variation {
    bool (*apply)(const struct search_set *set, size_t shape, size_t route, uint64_t value,
                  struct copy_settings *style);
    uint64_t value;
};

static struct copy_settings on_engine(uint32_t engine)
{
    return (struct copy_settings){.is_tuned = true,
                                  .allows_host_engines = true,
                                  .engine_count = 1,
                                  .engines = {(uint8_t)engine}};
}

static bool may_try(const struct tuner *tuner, const struct planned_route *route, uint32_t engine)
{
    bool is_wanted = (!tuner->named_engines || tuner->named_engines >> engine & 1) &&
                     (tuner->allows_host_engines || !engine_needs_opt_in(&route->resolved, engine));
    return (is_wanted || engine == route->automatic.engine) &&
           tuner_trusts_engine(tuner, &route->resolved, engine);
}

static struct screened_route *find_screened(const struct search_set *set, size_t route)
{
    const struct resolved_route *wanted = &set->routes[route].resolved;
    struct screened_route *screened = set->tuner->screened;
    while (screened && !routes_are_same(&screened->route, wanted))
        screened = screened->next;
    return screened;
}

static double screened_gbps(const struct search_set *set, const struct screened_route *screened,
                            size_t shape, uint32_t engine)
{
    bool is_usable = screened && tuner_trusts_engine(set->tuner, &screened->route, engine);
    return is_usable ? screened->gbps[shape][engine] : 0;
}

/* Runs the route alone on each engine, from its default on. A queue serves all sizes in a row. */
static bool is_screened(const struct search_set *set, size_t route)
{
    const struct planned_route *planned = &set->routes[route];
    const struct screened_route *screened = find_screened(set, route);
    return !planned->automatic.has_engine ||
           (screened && screened->step == node_engine_count(planned->resolved.executor) *
                                              set->tuner->shape_count);
}

/* Runs the route alone on each engine, from its default on. A queue serves all shapes in a row. */
static bool screen_route(struct search_set *set, size_t route, struct error *error)
{
    struct tuner *tuner = set->tuner;
    const struct planned_route *planned = &set->routes[route];
    struct screened_route *screened = find_screened(set, route);
    if (!screened) {
        screened = NEW_ARRAY(struct screened_route, 1);
        screened->next = tuner->screened;
        screened->route = planned->resolved;
        tuner->screened = screened;
    }
    struct search_set alone = {
        tuner,           set->number, TRAFFIC_SINGLE, &set->listed[route], &set->routes[route],
        .route_count = 1};
    alone.member_counts[set_executor(set, route)] = alone.member_counts[WHOLE_SET] = 1;
    uint32_t engine_count = node_engine_count(planned->resolved.executor);
    for (; screened->step < engine_count * tuner->shape_count; screened->step++) {
        uint32_t engine =
            (planned->automatic.engine + (uint32_t)(screened->step / tuner->shape_count)) %
            engine_count;
        size_t shape = tuner->shape_count - 1 - screened->step % tuner->shape_count;
        struct copy_settings style = on_engine(engine);
        struct candidate candidate = {
            .method = tuner_engine_method(tuner), .role = ROLE_SEARCH, .styles = &style};
        if (!may_try(tuner, planned, engine))
            continue;
        if (!set_has_time(set))
            break;
        if (!evaluate(&alone, shape, &(struct candidate *){&candidate}, 1, error))
            return false;
        screened->gbps[shape][engine] = candidate.gbps[WHOLE_SET];
    }
    return true;
}

static void assign_engines(const struct search_set *set, size_t shape, int gpu,
                           struct candidate *best)
{
    static struct assignment assignment;
    size_t members[ASSIGNED_ROUTE_LIMIT] = {0};
    assignment.route_count = 0;
    assignment.engine_count = node_engine_count(set->tuner->plan->machine->gpus[gpu]);
    for (size_t route = 0; route < set->route_count; route++) {
        size_t at = assignment.route_count;
        if (set_executor(set, route) != gpu || at == ASSIGNED_ROUTE_LIMIT)
            continue;
        const struct screened_route *screened = find_screened(set, route);
        bool has_engine = false;
        for (uint32_t engine = 0; engine < assignment.engine_count; engine++) {
            double gbps = screened_gbps(set, screened, shape, engine);
            assignment.times[at][engine] = gbps > 0 ? 1 / gbps : INFINITY;
            has_engine |= gbps > 0;
        }
        assignment.engines[at] = (uint8_t)set->routes[route].automatic.engine;
        members[at] = route;
        assignment.route_count += has_engine;
    }
    assignment_improve(&assignment);
    for (size_t i = 0; i < assignment.route_count; i++) {
        struct copy_settings *style = &best->styles[members[i]];
        uint32_t usual = set->routes[members[i]].automatic.engine;
        best->is_new |= assignment.engines[i] != (style->engine_count ? style->engines[0] : usual);
        *style = assignment.engines[i] == usual ? (struct copy_settings){0}
                                                : on_engine(assignment.engines[i]);
    }
}

/* One copy is cut into large parts. A batch is dealt out in whole blocks, however small. */
static bool can_split(const struct search_set *set, size_t shape, size_t route, uint64_t count)
{
    struct shape whole = set->tuner->shapes[shape];
    if (whole.block_count > 1)
        return whole.block_count >= count;
    return set->member_counts[set_executor(set, route)] == 1 && (count == 2 || count == 4) &&
           whole.block_bytes >= count * SMALLEST_STRIPE_BYTES;
}

/* MACHINE_MAX_ENGINES if the route can use none but those that are taken. */
static uint32_t fastest_free_engine(const struct search_set *set, size_t shape, size_t route,
                                    uint64_t taken)
{
    const struct screened_route *screened = find_screened(set, route);
    uint32_t best = MACHINE_MAX_ENGINES;
    double best_gbps = 0;
    for (uint32_t engine = 0; engine < node_engine_count(set->routes[route].resolved.executor);
         engine++) {
        double gbps = taken >> engine & 1 ? 0 : screened_gbps(set, screened, shape, engine);
        best = gbps > best_gbps ? engine : best;
        best_gbps = fmax(best_gbps, gbps);
    }
    return best;
}

/*
 * A stripe's share is fixed, so only the fastest engines are worth adding: a GPU's routes take
 * turns to pick theirs. Once twice as many stripes have not helped, more are not tried.
 */
static bool stripe_over(const struct search_set *set, size_t shape, size_t route, uint64_t count,
                        struct copy_settings *style)
{
    if (!can_split(set, shape, route, count) || count > 2 * max_u64(style->engine_count, 2))
        return false;
    struct copy_settings striped = on_engine(0);
    uint64_t taken = 0;
    striped.engine_count = (uint8_t)count;
    for (size_t pick = 0; pick < count * set->route_count; pick++) {
        size_t picker = pick % set->route_count;
        if (set_executor(set, picker) != set_executor(set, route))
            continue;
        uint32_t engine = fastest_free_engine(set, shape, picker, taken);
        if (engine == MACHINE_MAX_ENGINES)
            return false;
        taken |= UINT64_C(1) << engine;
        if (picker == route)
            striped.engines[pick / set->route_count] = (uint8_t)engine;
    }
    *style = striped;
    return true;
}

/* AMD-DMA-Latte reports that one engine for all peers wins while the copies are small. */
static bool share_one_engine(const struct search_set *set, size_t shape, size_t route,
                             uint64_t unused, struct copy_settings *style)
{
    (void)unused;
    const struct node *gpu = set->routes[route].resolved.executor;
    size_t member_count = set->member_counts[gpu->visible_index];
    if (member_count < 2 || member_count >= gpu->queues_per_engine)
        return false;
    double times[MACHINE_MAX_ENGINES] = {0};
    for (size_t other = 0; other < set->route_count; other++) {
        if (set_executor(set, other) != gpu->visible_index)
            continue;
        const struct screened_route *screened = find_screened(set, other);
        for (uint32_t engine = 0; engine < node_engine_count(gpu); engine++) {
            double gbps = screened_gbps(set, screened, shape, engine);
            times[engine] += gbps > 0 ? 1 / gbps : INFINITY;
        }
    }
    uint32_t best = 0;
    for (uint32_t engine = 1; engine < node_engine_count(gpu); engine++)
        best = times[engine] < times[best] ? engine : best;
    if (isfinite(times[best]))
        *style = on_engine(best);
    return isfinite(times[best]);
}

static bool set_queues(const struct search_set *set, size_t shape, size_t route, uint64_t count,
                       struct copy_settings *style)
{
    if (set->member_counts[set_executor(set, route)] > 1 || style->engine_count > 2 ||
        !can_split(set, shape, route, count))
        return false;
    style->queue_count = (uint32_t)count;
    return true;
}

static bool set_chunk(const struct search_set *set, size_t shape, size_t route,
                      uint64_t chunk_bytes, struct copy_settings *style)
{
    (void)route;
    const uint64_t default_chunk_bytes = 4 * MIB;
    if (set->tuner->shapes[shape].block_bytes <= min_u64(chunk_bytes, default_chunk_bytes))
        return false;
    style->chunk_bytes = chunk_bytes;
    return true;
}

/* `sixteenths` is of the compute units; 0 gives each workgroup the least work that it can have. */
static bool set_groups(const struct search_set *set, size_t shape, size_t route,
                       uint64_t sixteenths, struct copy_settings *style)
{
    const uint64_t least_group_bytes = 4 * KIB;
    uint64_t count =
        divide_up(set->routes[route].resolved.executor->compute_units * sixteenths, 16);
    if (max_u64(count, 1) * least_group_bytes >= shape_bytes(set->tuner->shapes[shape]))
        return false;
    style->kernel.group_count = (uint32_t)(count ? count : UNLIMITED_GROUPS);
    return true;
}

static bool set_unroll(const struct search_set *set, size_t shape, size_t route, uint64_t unroll,
                       struct copy_settings *style)
{
    (void)set, (void)shape, (void)route;
    style->kernel.unroll = (uint32_t)unroll;
    return true;
}

static bool set_access(const struct search_set *set, size_t shape, size_t route, uint64_t access,
                       struct copy_settings *style)
{
    (void)set, (void)shape, (void)route;
    style->kernel.access = (enum kernel_access)access;
    return true;
}

/* Each GPU's engines are its own affair, whereas all run one kernel. */
static void adopt_if_better(const struct search_set *set, const struct candidate *tried,
                            double least_gain, struct candidate *best)
{
    bool is_better[WHOLE_SET + 1];
    for (size_t gpu = 0; gpu <= WHOLE_SET; gpu++)
        is_better[gpu] = candidate_beats(tried, best, gpu, least_gain);
    for (size_t route = 0; route < set->route_count; route++) {
        int judge = method_has(best->method, OWNS_QUEUES) ? set_executor(set, route) : WHOLE_SET;
        if (is_better[judge]) {
            best->styles[route] = tried->styles[route];
            best->gbps[judge] = tried->gbps[judge];
            best->is_new = true;
        }
    }
}

/* Taking turns makes an sdma candidate's queues again and again, so it must first do well alone. */
static bool is_worth_pairing(struct search_set *set, size_t shape, struct candidate *tried,
                             const struct candidate *best, bool *is_worth, struct error *error)
{
    *is_worth = !method_has(tried->method, OWNS_QUEUES) || !best->rounds;
    if (*is_worth)
        return true;
    if (!evaluate(set, shape, &tried, 1, error))
        return false;
    for (size_t gpu = 0; gpu < WHOLE_SET; gpu++)
        *is_worth |= tried->gbps[gpu] > 1.01 * best->gbps[gpu];
    return true;
}

static double least_gain_of(const struct variation *variation, struct shape shape)
{
    if (variation->apply == stripe_over && shape.block_count > 1)
        return LEAST_GAIN_OF_A_BATCH_STRIPE;
    bool adds_queues = variation->apply == stripe_over || variation->apply == set_queues;
    return adds_queues ? LEAST_GAIN_OF_MORE_QUEUES : LEAST_GAIN_OF_A_VARIATION;
}

static bool try_variations(struct search_set *set, const struct variation *variations, size_t count,
                           struct method_search *search, struct error *error)
{
    size_t shape_count = set->tuner->shape_count;

    struct candidate tried = candidate_make(set, search->best->method);
    bool going = true;
    for (; going && search->step < count * shape_count; search->step++) {
        const struct variation *variation = &variations[search->step / shape_count];
        size_t shape = shape_count - 1 - search->step % shape_count;
        struct candidate *best = &search->best[shape];
        memcpy(tried.styles, best->styles, set->route_count * sizeof *tried.styles);
        bool differs = false;
        for (size_t route = 0; route < set->route_count; route++)
            differs |= variation->apply(set, shape, route, variation->value, &tried.styles[route]);
        if (!differs)
            continue;
        if (!set_has_time(set))
            break;
        bool is_worth;
        going = is_worth_pairing(set, shape, &tried, best, &is_worth, error) &&
                (!is_worth || evaluate(set, shape, (struct candidate *[]){best, &tried}, 2, error));
        if (going && is_worth)
            adopt_if_better(set, &tried, least_gain_of(variation, set->tuner->shapes[shape]), best);
    }
    search->is_done = search->step == count * shape_count;
    free(tried.styles);
    return going;
}

bool search_sdma(struct search_set *set, struct method_search *search, struct error *error)
{
    static const struct variation VARIATIONS[] = {
        {share_one_engine, 0}, {stripe_over, 2},      {stripe_over, 3},     {stripe_over, 4},
        {stripe_over, 5},      {stripe_over, 6},      {stripe_over, 7},     {stripe_over, 8},
        {stripe_over, 9},      {stripe_over, 10},     {stripe_over, 11},    {stripe_over, 12},
        {stripe_over, 13},     {stripe_over, 14},     {stripe_over, 15},    {stripe_over, 16},
        {set_queues, 2},       {set_chunk, 16 * MIB}, {set_chunk, 1 * MIB}, {set_chunk, 256 * KIB},
    };
    bool are_all_screened = true;
    for (size_t route = 0; are_all_screened && route < set->route_count; route++) {
        if (!is_screened(set, route) && !screen_route(set, route, error))
            return false;
        are_all_screened = is_screened(set, route);
    }
    for (size_t shape = 0; search->step == 0 && shape < set->tuner->shape_count; shape++)
        for (int gpu = 0; gpu < GPU_LIMIT; gpu++)
            if (set->member_counts[gpu] > 0)
                assign_engines(set, shape, gpu, &search->best[shape]);
    return !are_all_screened ||
           try_variations(set, VARIATIONS, COUNT_OF(VARIATIONS), search, error);
}

/* A shape suits a kind of link, so it is searched for once and then confirmed on each route. */
bool search_kernel(struct search_set *set, struct method_search *search, struct error *error)
{
    static const struct variation VARIATIONS[] = {
        {set_groups, 0},
        {set_groups, 128},
        {set_groups, 32},
        {set_groups, 16},
        {set_groups, 4},
        {set_groups, 1},
        {set_unroll, 1},
        {set_unroll, 2},
        {set_unroll, 4},
        {set_unroll, 8},
        {set_access, ACCESS_CACHED},
        {set_access, ACCESS_STREAMING},
    };
    struct tuner *tuner = set->tuner;
    struct candidate *best = search->best;
    const struct resolved_route *route = &set->routes->resolved;
    struct known_shapes kind = {.next = tuner->kernel_shapes,
                                .traffic = set->traffic,
                                .link_class = route->link_class,
                                .reads_remotely = route->executor != route->source_gpu};
    for (const struct known_shapes *known = tuner->kernel_shapes; known; known = known->next) {
        if (known->traffic != kind.traffic || known->link_class != kind.link_class ||
            known->reads_remotely != kind.reads_remotely)
            continue;
        for (size_t shape = 0; shape < tuner->shape_count; shape++) {
            best[shape].is_new |= memcmp(&best[shape].styles->kernel, &known->shapes[shape],
                                         sizeof *known->shapes) != 0;
            for (size_t i = 0; i < set->route_count; i++)
                best[shape].styles[i].kernel = known->shapes[shape];
        }
        search->is_done = true;
        return true;
    }
    if (!try_variations(set, VARIATIONS, COUNT_OF(VARIATIONS), search, error))
        return false;
    if (!search->is_done)
        return true;
    for (size_t shape = 0; shape < tuner->shape_count; shape++)
        kind.shapes[shape] = best[shape].styles->kernel;
    tuner->kernel_shapes = NEW_ARRAY(struct known_shapes, 1);
    *tuner->kernel_shapes = kind;
    return true;
}
