/* The search changes one setting at a time, and keeps a change that clearly helps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "commands/tune/evaluate.h"

#define LEAST_GAIN_OF_A_VARIATION 0.02
/* Another queue takes one of an engine's eight slots and 177 MiB, and has to earn them. */
#define LEAST_GAIN_OF_MORE_QUEUES 0.08
/* On an MI300X, fanning out is level with one ring near 1 MiB (ROCm/rocm-systems, abce). */
#define SMALLEST_STRIPE_BYTES MIB

/* A change to one route's style. `apply` gives false where it would make no difference. */
struct variation {
    bool (*apply)(const struct search_set *set, size_t size, size_t route, uint64_t value,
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
                            size_t size, uint32_t engine)
{
    bool is_usable = screened && tuner_trusts_engine(set->tuner, &screened->route, engine);
    return is_usable ? screened->gbps[size][engine] : 0;
}

/* Runs the route alone on each engine, from its default on. A queue serves all sizes in a row. */
static bool screen_route(struct search_set *set, size_t route, struct error *error)
{
    struct tuner *tuner = set->tuner;
    const struct planned_route *planned = &set->routes[route];
    struct screened_route *screened = NEW_ARRAY(struct screened_route, 1);
    screened->next = tuner->screened;
    screened->route = planned->resolved;
    tuner->screened = screened;
    struct search_set alone = {tuner, TRAFFIC_SINGLE, &set->listed[route], planned,
                               .route_count = 1};
    alone.member_counts[set_executor(set, route)] = alone.member_counts[WHOLE_SET] = 1;
    uint32_t engine_count = node_engine_count(planned->resolved.executor);
    for (uint32_t i = 0; i < engine_count; i++) {
        uint32_t engine = (planned->automatic.engine + i) % engine_count;
        struct copy_settings style = on_engine(engine);
        struct candidate candidate = {
            .method = tuner_engine_method(tuner), .role = ROLE_SEARCH, .styles = &style};
        for (size_t size = tuner->size_count;
             size-- > 0 && may_try(tuner, planned, engine) && set_has_time(set);) {
            if (!evaluate(&alone, size, &(struct candidate *){&candidate}, 1, error))
                return false;
            screened->gbps[size][engine] = candidate.scores[WHOLE_SET].median;
        }
    }
    return true;
}

static void assign_engines(const struct search_set *set, size_t size, int gpu,
                           struct copy_settings *styles)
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
            double gbps = screened_gbps(set, screened, size, engine);
            assignment.times[at][engine] = gbps > 0 ? 1 / gbps : INFINITY;
            has_engine |= gbps > 0;
        }
        assignment.engines[at] = (uint8_t)set->routes[route].automatic.engine;
        members[at] = route;
        assignment.route_count += has_engine;
    }
    assignment_improve(&assignment);
    for (size_t i = 0; i < assignment.route_count; i++)
        if (assignment.engines[i] != set->routes[members[i]].automatic.engine)
            styles[members[i]] = on_engine(assignment.engines[i]);
}

/* A stripe's share is fixed, so only the route's fastest engines are worth adding. */
static bool stripe_over(const struct search_set *set, size_t size, size_t route, uint64_t count,
                        struct copy_settings *style)
{
    const struct screened_route *screened = find_screened(set, route);
    if (set->member_counts[set_executor(set, route)] > 1 ||
        set->tuner->sizes_bytes[size] < count * SMALLEST_STRIPE_BYTES)
        return false;
    struct copy_settings striped = on_engine(0);
    uint64_t taken = 0;
    striped.engine_count = (uint8_t)count;
    for (size_t stripe = 0; stripe < count; stripe++) {
        double best_gbps = 0;
        for (uint32_t engine = 0; engine < MACHINE_MAX_ENGINES; engine++) {
            if (!(taken >> engine & 1) && screened_gbps(set, screened, size, engine) > best_gbps) {
                best_gbps = screened_gbps(set, screened, size, engine);
                striped.engines[stripe] = (uint8_t)engine;
            }
        }
        if (best_gbps == 0)
            return false;
        taken |= UINT64_C(1) << striped.engines[stripe];
    }
    *style = striped;
    return true;
}

/* AMD-DMA-Latte reports that one engine for all peers wins while the copies are small. */
static bool share_one_engine(const struct search_set *set, size_t size, size_t route,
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
            double gbps = screened_gbps(set, screened, size, engine);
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

static bool set_queues(const struct search_set *set, size_t size, size_t route, uint64_t count,
                       struct copy_settings *style)
{
    if (set->member_counts[set_executor(set, route)] > 1 || style->engine_count > 2 ||
        set->tuner->sizes_bytes[size] < count * SMALLEST_STRIPE_BYTES)
        return false;
    style->queue_count = (uint32_t)count;
    return true;
}

static bool set_chunk(const struct search_set *set, size_t size, size_t route, uint64_t chunk_bytes,
                      struct copy_settings *style)
{
    (void)route;
    const uint64_t default_chunk_bytes = 4 * MIB;
    if (set->tuner->sizes_bytes[size] <= min_u64(chunk_bytes, default_chunk_bytes))
        return false;
    style->chunk_bytes = chunk_bytes;
    return true;
}

/* `sixteenths` is of the compute units; 0 gives each workgroup the least work that it can have. */
static bool set_groups(const struct search_set *set, size_t size, size_t route, uint64_t sixteenths,
                       struct copy_settings *style)
{
    const uint64_t least_group_bytes = 4 * KIB;
    uint64_t count =
        divide_up(set->routes[route].resolved.executor->compute_units * sixteenths, 16);
    if (max_u64(count, 1) * least_group_bytes >= set->tuner->sizes_bytes[size])
        return false;
    style->kernel.group_count = (uint32_t)(count ? count : UNLIMITED_GROUPS);
    return true;
}

static bool set_unroll(const struct search_set *set, size_t size, size_t route, uint64_t unroll,
                       struct copy_settings *style)
{
    (void)set, (void)size, (void)route;
    style->kernel.unroll = (uint32_t)unroll;
    return true;
}

static bool set_access(const struct search_set *set, size_t size, size_t route, uint64_t access,
                       struct copy_settings *style)
{
    (void)set, (void)size, (void)route;
    style->kernel.access = (enum kernel_access)access;
    return true;
}

/* Each GPU's engines are its own affair, whereas all run one kernel. */
static void adopt_if_better(const struct search_set *set, const struct candidate *tried,
                            double least_gain, struct candidate *best)
{
    bool is_better[WHOLE_SET + 1];
    for (size_t gpu = 0; gpu <= WHOLE_SET; gpu++)
        is_better[gpu] = summary_beats(tried->scores[gpu], best->scores[gpu], least_gain);
    for (size_t route = 0; route < set->route_count; route++) {
        int judge = method_has(best->method, OWNS_QUEUES) ? set_executor(set, route) : WHOLE_SET;
        if (is_better[judge]) {
            best->styles[route] = tried->styles[route];
            best->scores[judge] = tried->scores[judge];
        }
    }
}

static bool try_variations(struct search_set *set, const struct variation *variations, size_t count,
                           struct candidate *best, struct error *error)
{
    size_t size_count = set->tuner->size_count;
    bool has_score[TUNED_SIZE_LIMIT] = {0};
    struct candidate tried = candidate_make(set, best->method);
    bool going = true;
    for (size_t step = 0; going && step < count * size_count; step++) {
        const struct variation *variation = &variations[step / size_count];
        size_t size = size_count - 1 - step % size_count;
        memcpy(tried.styles, best[size].styles, set->route_count * sizeof *tried.styles);
        bool differs = false;
        for (size_t route = 0; route < set->route_count; route++)
            differs |= variation->apply(set, size, route, variation->value, &tried.styles[route]);
        if (!differs || !set_has_time(set))
            continue;
        going = (has_score[size] ||
                 evaluate(set, size, &(struct candidate *){&best[size]}, 1, error)) &&
                evaluate(set, size, &(struct candidate *){&tried}, 1, error);
        has_score[size] = true;
        bool adds_queues = variation->apply == stripe_over || variation->apply == set_queues;
        adopt_if_better(set, &tried,
                        adds_queues ? LEAST_GAIN_OF_MORE_QUEUES : LEAST_GAIN_OF_A_VARIATION,
                        &best[size]);
    }
    free(tried.styles);
    return going;
}

bool search_sdma(struct search_set *set, struct candidate *best, struct error *error)
{
    static const struct variation VARIATIONS[] = {
        {share_one_engine, 0}, {stripe_over, 2},     {stripe_over, 4},       {set_queues, 2},
        {set_chunk, 16 * MIB}, {set_chunk, 1 * MIB}, {set_chunk, 256 * KIB},
    };
    for (size_t route = 0; route < set->route_count; route++)
        if (set->routes[route].automatic.has_engine && !find_screened(set, route) &&
            set_has_time(set) && !screen_route(set, route, error))
            return false;
    for (size_t size = 0; size < set->tuner->size_count; size++)
        for (int gpu = 0; gpu < GPU_LIMIT; gpu++)
            if (set->member_counts[gpu] > 0)
                assign_engines(set, size, gpu, best[size].styles);
    return try_variations(set, VARIATIONS, COUNT_OF(VARIATIONS), best, error);
}

/* A shape suits a kind of link, so it is searched for once and then confirmed on each route. */
bool search_kernel(struct search_set *set, struct candidate *best, struct error *error)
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
    const struct resolved_route *route = &set->routes->resolved;
    struct known_shapes kind = {.next = tuner->shapes,
                                .traffic = set->traffic,
                                .link_class = route->link_class,
                                .reads_remotely = route->executor != route->source_gpu};
    for (const struct known_shapes *known = tuner->shapes; known; known = known->next) {
        if (known->traffic != kind.traffic || known->link_class != kind.link_class ||
            known->reads_remotely != kind.reads_remotely)
            continue;
        for (size_t size = 0; size < tuner->size_count; size++)
            for (size_t i = 0; i < set->route_count; i++)
                best[size].styles[i].kernel = known->shapes[size];
        return true;
    }
    if (!try_variations(set, VARIATIONS, COUNT_OF(VARIATIONS), best, error))
        return false;
    if (!set_has_time(set))
        return true;
    for (size_t size = 0; size < tuner->size_count; size++)
        kind.shapes[size] = best[size].styles->kernel;
    tuner->shapes = NEW_ARRAY(struct known_shapes, 1);
    *tuner->shapes = kind;
    return true;
}
