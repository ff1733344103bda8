/* The sets of routes take turns: each searches for its share of the time, and then has finals. */
#include "commands/tune/tuner.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "commands/tune/evaluate.h"

/* Of a set's turn. The rest is for the finals. */
#define SDMA_SEARCH_END 0.45
#define KERNEL_SEARCH_END 0.6

void tuner_add_set(struct tuner *tuner, enum traffic traffic, const struct listed_route *routes,
                   size_t route_count)
{
    tuner->resolved.machine = tuner->plan->machine;
    struct stage *stage = plan_add_stage(&tuner->resolved, "", routes, route_count);
    struct search_set *set = APPEND(tuner->sets, tuner->set_count, tuner->set_capacity);
    *set = (struct search_set){tuner,  stage->set,    traffic,
                               routes, stage->routes, .route_count = route_count};
    for (size_t route = 0; route < route_count; route++) {
        struct planned_route *planned = &set->routes[route];
        set->member_counts[set_executor(set, route)]++;
        if (tuner_engine_method(tuner) == METHOD_SDMA_GPU)
            engine_suit_gpu_submitter(planned->resolved.executor, &planned->automatic,
                                      &(struct error){0});
    }
    set->member_counts[WHOLE_SET] = route_count;
}

static void begin_searches(struct search_set *set)
{
    const struct tuner *tuner = set->tuner;
    set->verdicts = NEW_ARRAY(struct verdict, tuner->shape_count);
    FOR_EACH_METHOD (method) {
        struct method_search *search = &set->searches[method];
        search->is_done = !tuner_can_run(tuner, method) ||
                          (method != tuner_engine_method(tuner) && method != METHOD_KERNEL);
        if (search->is_done)
            continue;
        search->best = NEW_ARRAY(struct candidate, tuner->shape_count);
        for (size_t shape = 0; shape < tuner->shape_count; shape++)
            search->best[shape] = candidate_make(set, method);
    }
}

static void end_searches(struct search_set *set)
{
    FOR_EACH_METHOD (method) {
        struct method_search *search = &set->searches[method];
        for (size_t shape = 0; search->best && shape < set->tuner->shape_count; shape++)
            free(search->best[shape].styles);
        free(search->best);
        search->best = NULL;
    }
}

/* A case that gave no rate gets the defaults. */
static struct tuned_settings settings_of(const struct search_set *set,
                                         const struct verdict *verdict, size_t route)
{
    const struct tuner *tuner = set->tuner;
    enum method_id engine_method = tuner_engine_method(tuner);
    enum method_id winner = verdict->gbps > 0 ? verdict->winner : 0;
    while (winner + 1 < METHOD_COUNT && !tuner_can_run(tuner, winner))
        winner++;
    struct copy_settings style =
        verdict->gbps > 0 ? verdict->styles[route] : (struct copy_settings){0};
    const struct engine_choice *automatic = &set->routes[route].automatic;
    struct tuned_settings settings = {.engine_count = style.engine_count,
                                      .queue_count = style.queue_count,
                                      .chunk_bytes = style.chunk_bytes,
                                      .kernel_group_count = style.kernel.group_count,
                                      .kernel_unroll = style.kernel.unroll};
    memcpy(settings.engines, style.engines, sizeof settings.engines);
    if (settings.engine_count == 0 && automatic->has_engine && tuner->has_method[engine_method] &&
        tuner_trusts_engine(tuner, &set->routes[route].resolved, automatic->engine))
        settings.engines[settings.engine_count++] = (uint8_t)automatic->engine;
    TEXT_FORMAT(settings.method, "%s",
                METHOD_NAMES[winner == engine_method ? METHOD_SDMA : winner]);
    TEXT_FORMAT(settings.kernel_access, "%s",
                style.kernel.access ? KERNEL_ACCESS_NAMES[style.kernel.access] : "");
    return settings;
}

/* Enters the sizes of the batch whose shapes start at `first`, if any of them gave a rate. */
static bool enter_in_table(const struct search_set *set, size_t first, struct error *error)
{
    const struct tuner *tuner = set->tuner;
    uint64_t sizes_bytes[TUNED_SIZE_LIMIT];
    bool has_any = false;
    for (size_t size = 0; size < tuner->size_count; size++) {
        sizes_bytes[size] = tuner->shapes[first + size].block_bytes;
        has_any |= set->verdicts[first + size].gbps > 0;
    }
    for (size_t route = 0; has_any && route < set->route_count; route++) {
        struct tuned_settings settings[TUNED_SIZE_LIMIT];
        for (size_t size = 0; size < tuner->size_count; size++)
            settings[size] = settings_of(set, &set->verdicts[first + size], route);
        if (!tuning_set(tuner->tuning, &set->routes[route].resolved, set->traffic,
                        method_submitter(tuner_engine_method(tuner)),
                        tuner->shapes[first].block_count, sizes_bytes, settings, tuner->size_count,
                        error))
            return false;
    }
    return true;
}

/* The largest shape matters most, and the first final is held however late it is. */
static bool hold_finals(struct search_set *set, struct error *error)
{
    const struct tuner *tuner = set->tuner;
    bool has_held_one = false;
    for (size_t shape = tuner->shape_count; shape-- > 0;) {
        if (!final_is_due(set, shape))
            continue;
        if (runner_has_stopped(tuner->runner) ||
            (has_held_one && clock_now_ns() >= tuner->deadline_ns))
            return true;
        if (!final_hold(set, shape, error))
            return false;
        has_held_one = true;
    }
    set->is_finished = !runner_has_stopped(tuner->runner);
    FOR_EACH_METHOD (method)
        set->is_finished &= set->searches[method].is_done;
    return true;
}

static bool take_turn(struct search_set *set, uint64_t share_ns, struct error *error)
{
    struct tuner *tuner = set->tuner;
    struct method_search *sdma = &set->searches[tuner_engine_method(tuner)];
    struct method_search *kernel = &set->searches[METHOD_KERNEL];
    if (!set->verdicts)
        begin_searches(set);
    tuner->plan->sampling.ranks_methods = !tuner->by_device_clock;
    uint64_t start_ns = clock_now_ns();
    set->search_deadline_ns = start_ns + (uint64_t)(SDMA_SEARCH_END * (double)share_ns);
    if (!sdma->is_done && !search_sdma(set, sdma, error))
        return false;
    set->search_deadline_ns = start_ns + (uint64_t)(KERNEL_SEARCH_END * (double)share_ns);
    if ((!kernel->is_done && !search_kernel(set, kernel, error)) || !hold_finals(set, error))
        return false;
    if (set->is_finished)
        end_searches(set);
    for (size_t first = 0; first < tuner->shape_count; first += tuner->size_count)
        if (!enter_in_table(set, first, error))
            return false;
    return true;
}

static size_t unfinished_route_count(const struct tuner *tuner)
{
    size_t count = 0;
    for (size_t i = 0; i < tuner->set_count; i++)
        count += tuner->sets[i].is_finished ? 0 : tuner->sets[i].route_count;
    return count;
}

bool tuner_can_go_on(const struct tuner *tuner)
{
    return unfinished_route_count(tuner) > 0 && clock_now_ns() < tuner->deadline_ns &&
           !runner_has_stopped(tuner->runner);
}

bool tuner_take_turns(struct tuner *tuner, uint64_t end_ns, struct error *error)
{
    size_t waiting_count = unfinished_route_count(tuner);
    for (struct search_set *set = tuner->sets; waiting_count > 0; set++) {
        if (set->is_finished)
            continue;
        /* However short the budget is, something is measured. */
        if (runner_has_stopped(tuner->runner) || (tuner->sets->verdicts && !tuner_can_go_on(tuner)))
            break;
        uint64_t left_ns = end_ns - min_u64(end_ns, clock_now_ns());
        /* Twice the even share, since early sets also find what later ones reuse. */
        if (!take_turn(set, min_u64(left_ns, left_ns / waiting_count * set->route_count * 2),
                       error))
            return false;
        waiting_count -= set->route_count;
    }
    return true;
}

void tuner_free(struct tuner *tuner)
{
    for (struct screened_route *next; tuner->screened; tuner->screened = next) {
        next = tuner->screened->next;
        free(tuner->screened);
    }
    for (struct known_shapes *next; tuner->kernel_shapes; tuner->kernel_shapes = next) {
        next = tuner->kernel_shapes->next;
        free(tuner->kernel_shapes);
    }
    for (size_t i = 0; i < tuner->set_count; i++) {
        struct search_set *set = &tuner->sets[i];
        end_searches(set);
        for (size_t shape = 0; set->verdicts && shape < tuner->shape_count; shape++) {
            free(set->verdicts[shape].styles);
            free(set->verdicts[shape].gains);
        }
        free(set->verdicts);
    }
    free(tuner->sets);
    plan_free(&tuner->resolved);
}
