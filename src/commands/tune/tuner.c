/* Search, then a final on fresh samples between each default and what the search found. */
#include "commands/tune/tuner.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "commands/tune/evaluate.h"

#define LEAST_GAIN 0.01
/* Of a set's time. The rest is for the finals. */
#define SDMA_SEARCH_END 0.45
#define KERNEL_SEARCH_END 0.6

/* For each method and size: its defaults, and what the search found. */
struct field {
    struct candidate defaults[METHOD_COUNT];
    struct candidate found[METHOD_COUNT][TUNED_SIZE_LIMIT];
    enum method_id winners[TUNED_SIZE_LIMIT];
};

static bool can_run(const struct tuner *tuner, enum method_id method)
{
    return tuner->has_method[method] && tuner->budget->can_run[method];
}

static bool is_default_style(const struct copy_settings *style)
{
    return !style->engine_count && !style->queue_count && !style->chunk_bytes &&
           !style->kernel.group_count && !style->kernel.unroll && !style->kernel.access;
}

static bool is_judged_by(const struct search_set *set, size_t route, int judge)
{
    return judge == WHOLE_SET || set_executor(set, route) == judge;
}

static bool has_change(const struct search_set *set, const struct candidate *candidate, int judge)
{
    for (size_t route = 0; route < set->route_count; route++)
        if (is_judged_by(set, route, judge) && !is_default_style(&candidate->styles[route]))
            return true;
    return false;
}

static void revert(const struct search_set *set, struct candidate *candidate, int judge)
{
    for (size_t route = 0; route < set->route_count; route++)
        if (is_judged_by(set, route, judge))
            candidate->styles[route] = (struct copy_settings){0};
}

/* Takes back the changes that did not beat the defaults. */
static void judge_settings(const struct search_set *set, size_t size,
                           const struct candidate *defaults, struct candidate *found)
{
    bool by_gpu = method_has(found->method, OWNS_QUEUES);
    for (int judge = by_gpu ? 0 : WHOLE_SET; judge < WHOLE_SET + !by_gpu; judge++) {
        if (!has_change(set, found, judge) ||
            !summary_beats(found->scores[judge], defaults->scores[judge], LEAST_GAIN))
            revert(set, found, judge);
        else
            gains_add(set, size, judge, defaults, found);
    }
    if (!has_change(set, found, WHOLE_SET))
        found->scores[WHOLE_SET] = defaults->scores[WHOLE_SET];
}

/* The default is the first method that works. */
static void judge_methods(const struct search_set *set, size_t size, struct field *field)
{
    const struct candidate *usual = NULL;
    const struct candidate *best = NULL;
    FOR_EACH_METHOD (method) {
        const struct candidate *found = &field->found[method][size];
        struct summary score = found->scores[WHOLE_SET];
        if (!usual && score.median > 0)
            best = usual = found;
        else if (usual && score.median > best->scores[WHOLE_SET].median &&
                 summary_beats(score, usual->scores[WHOLE_SET], LEAST_GAIN))
            best = found;
    }
    field->winners[size] = best ? best->method : METHOD_COUNT;
    if (best == usual)
        return;
    /* The kernel's new shape, which is the last gain, is told with the change of method. */
    if (best->method == METHOD_KERNEL && has_change(set, best, WHOLE_SET))
        set->tuner->outcome.gain_count--;
    gains_add(set, size, WHOLE_SET, usual, best);
}

static bool run_finalists(struct search_set *set, size_t size, struct field *field,
                          struct error *error)
{
    const struct tuner *tuner = set->tuner;
    struct candidate *finalists[2 * METHOD_COUNT];
    size_t count = 0;
    FOR_EACH_METHOD (method) {
        struct candidate *found = &field->found[method][size];
        field->defaults[method].role = ROLE_DEFAULT;
        found->role = ROLE_CANDIDATE;
        if (tuner->has_method[method])
            finalists[count++] = &field->defaults[method];
        if (has_change(set, found, WHOLE_SET))
            finalists[count++] = found;
    }
    return evaluate(set, size, finalists, count, error);
}

static bool hold_final(struct search_set *set, size_t size, struct field *field,
                       struct error *error)
{
    struct tuner *tuner = set->tuner;
    size_t gain_count = tuner->outcome.gain_count;
    bool going = run_finalists(set, size, field, error);
    /* More queues may fit alone, and not beside the other methods' buffers. */
    if (!going && error->kind == ERROR_UNAVAILABLE) {
        revert(set, &field->found[tuner_engine_method(tuner)][size], WHOLE_SET);
        going = run_finalists(set, size, field, error);
    }
    if (!going || runner_has_stopped(tuner->runner))
        return going;
    FOR_EACH_METHOD (method)
        judge_settings(set, size, &field->defaults[method], &field->found[method][size]);
    judge_methods(set, size, field);
    tuner->outcome.case_count += field->winners[size] != METHOD_COUNT;
    bool has_changed = false;
    for (size_t i = gain_count; i < tuner->outcome.gain_count; i++) {
        struct gain *gain = &tuner->outcome.gains[i];
        gain->is_for_slower_method =
            gain->method == METHOD_KERNEL && field->winners[size] != METHOD_KERNEL;
        has_changed |= !gain->is_for_slower_method;
    }
    tuner->outcome.changed_count += has_changed;
    return true;
}

static struct tuned_settings settings_of(const struct search_set *set, const struct field *field,
                                         size_t size, size_t route, enum method_id winner)
{
    enum method_id engine_method = tuner_engine_method(set->tuner);
    const struct copy_settings *sdma = &field->found[engine_method][size].styles[route];
    const struct kernel_shape *kernel = &field->found[METHOD_KERNEL][size].styles[route].kernel;
    const struct engine_choice *automatic = &set->routes[route].automatic;
    struct tuned_settings settings = {.engine_count = sdma->engine_count,
                                      .queue_count = sdma->queue_count,
                                      .chunk_bytes = sdma->chunk_bytes,
                                      .kernel_group_count = kernel->group_count,
                                      .kernel_unroll = kernel->unroll};
    memcpy(settings.engines, sdma->engines, sizeof settings.engines);
    if (settings.engine_count == 0 && automatic->has_engine &&
        set->tuner->has_method[engine_method] &&
        tuner_trusts_engine(set->tuner, &set->routes[route].resolved, automatic->engine))
        settings.engines[settings.engine_count++] = (uint8_t)automatic->engine;
    TEXT_FORMAT(settings.method, "%s",
                METHOD_NAMES[winner == engine_method ? METHOD_SDMA : winner]);
    TEXT_FORMAT(settings.kernel_access, "%s",
                kernel->access ? KERNEL_ACCESS_NAMES[kernel->access] : "");
    return settings;
}

/* A size that had no final gets the defaults. */
static bool enter_in_table(const struct search_set *set, struct field *field, struct error *error)
{
    const struct tuner *tuner = set->tuner;
    enum method_id usual = 0;
    while (usual + 1 < METHOD_COUNT && !can_run(tuner, usual))
        usual++;
    bool has_any = false;
    for (size_t size = 0; size < tuner->size_count; size++) {
        has_any |= field->winners[size] != METHOD_COUNT;
        if (field->winners[size] != METHOD_COUNT)
            continue;
        field->winners[size] = usual;
        FOR_EACH_METHOD (method)
            revert(set, &field->found[method][size], WHOLE_SET);
    }
    for (size_t route = 0; has_any && route < set->route_count; route++) {
        struct tuned_settings settings[TUNED_SIZE_LIMIT];
        for (size_t size = 0; size < tuner->size_count; size++)
            settings[size] = settings_of(set, field, size, route, field->winners[size]);
        if (!tuning_set(tuner->tuning, &set->routes[route].resolved, set->traffic,
                        method_submitter(tuner_engine_method(tuner)), tuner->sizes_bytes, settings,
                        tuner->size_count, error))
            return false;
    }
    return true;
}

static bool tune_in(struct search_set *set, struct field *field, uint64_t share_ns,
                    struct error *error)
{
    struct tuner *tuner = set->tuner;
    FOR_EACH_METHOD (method) {
        field->defaults[method] = candidate_make(set, method);
        for (size_t size = 0; size < tuner->size_count; size++) {
            field->winners[size] = METHOD_COUNT;
            field->found[method][size] = candidate_make(set, method);
        }
    }
    uint64_t start_ns = clock_now_ns();
    set->search_deadline_ns = start_ns + (uint64_t)(SDMA_SEARCH_END * (double)share_ns);
    enum method_id engine_method = tuner_engine_method(tuner);
    if (can_run(tuner, engine_method) && !search_sdma(set, field->found[engine_method], error))
        return false;
    set->search_deadline_ns = start_ns + (uint64_t)(KERNEL_SEARCH_END * (double)share_ns);
    if (can_run(tuner, METHOD_KERNEL) && !search_kernel(set, field->found[METHOD_KERNEL], error))
        return false;
    /* The largest size matters most, and has its final however late it is. */
    for (size_t size = tuner->size_count; size-- > 0 && !runner_has_stopped(tuner->runner);) {
        if (size + 1 < tuner->size_count && clock_now_ns() > tuner->deadline_ns)
            set->was_cut_short = true;
        else if (!hold_final(set, size, field, error))
            return false;
    }
    tuner->outcome.cut_set_count += set->was_cut_short;
    return enter_in_table(set, field, error);
}

bool tuner_tune_set(struct tuner *tuner, enum traffic traffic, const struct listed_route *routes,
                    size_t route_count, uint64_t share_ns, struct error *error)
{
    struct plan resolved = {.machine = tuner->plan->machine};
    struct stage *stage = plan_add_stage(&resolved, "", routes, route_count);
    struct field *field = NEW_ARRAY(struct field, 1);
    struct search_set set = {tuner, traffic, routes, stage->routes, .route_count = route_count};
    for (size_t route = 0; route < route_count; route++) {
        struct planned_route *planned = &stage->routes[route];
        set.member_counts[set_executor(&set, route)]++;
        if (tuner_engine_method(tuner) == METHOD_SDMA_GPU)
            engine_suit_gpu_submitter(planned->resolved.executor, &planned->automatic,
                                      &(struct error){0});
    }
    set.member_counts[WHOLE_SET] = route_count;
    bool going = tune_in(&set, field, share_ns, error);
    tuner->set_count++;
    FOR_EACH_METHOD (method) {
        free(field->defaults[method].styles);
        for (size_t size = 0; size < tuner->size_count; size++)
            free(field->found[method][size].styles);
    }
    free(field);
    plan_free(&resolved);
    return going;
}

void tuner_free(struct tuner *tuner)
{
    for (struct screened_route *next; tuner->screened; tuner->screened = next) {
        next = tuner->screened->next;
        free(tuner->screened);
    }
    for (struct known_shapes *next; tuner->shapes; tuner->shapes = next) {
        next = tuner->shapes->next;
        free(tuner->shapes);
    }
    free(tuner->outcome.gains);
}
