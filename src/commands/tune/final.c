/* A final on fresh samples, between each method's defaults and what the search found. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#include "commands/tune/evaluate.h"

/* By the host's clock, two runs differ by a few percent however many rounds each takes. */
static double least_gain(const struct search_set *set)
{
    return set->tuner->by_device_clock ? 0.01 : 0.03;
}

/* For each method: its defaults, and what the search found. */
struct field {
    struct candidate defaults[METHOD_COUNT];
    struct candidate found[METHOD_COUNT];
};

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
static void judge_settings(const struct search_set *set, size_t shape,
                           const struct candidate *defaults, struct candidate *found)
{
    bool by_gpu = method_has(found->method, OWNS_QUEUES);
    for (int judge = by_gpu ? 0 : WHOLE_SET; judge < WHOLE_SET + !by_gpu; judge++) {
        if (!has_change(set, found, judge) ||
            !candidate_beats(found, defaults, (size_t)judge, least_gain(set)))
            revert(set, found, judge);
        else
            gains_add(set, shape, judge, defaults, found);
    }
    if (!has_change(set, found, WHOLE_SET)) {
        found->gbps[WHOLE_SET] = defaults->gbps[WHOLE_SET];
        found->rounds = defaults->rounds;
    }
}

/* The default is the first method that works. */
static void judge_methods(const struct search_set *set, size_t shape, struct field *field)
{
    const struct candidate *usual = NULL;
    const struct candidate *best = NULL;
    FOR_EACH_METHOD (method) {
        const struct candidate *found = &field->found[method];
        if (!usual && found->gbps[WHOLE_SET] > 0)
            best = usual = found;
        else if (usual && candidate_beats(found, usual, WHOLE_SET, least_gain(set)) &&
                 candidate_ratio(found, best, WHOLE_SET).value > 1)
            best = found;
    }
    struct verdict *verdict = &set->verdicts[shape];
    verdict->winner = best ? best->method : METHOD_COUNT;
    verdict->gbps = best ? best->gbps[WHOLE_SET] : 0;
    if (best == usual)
        return;
    /* The kernel's new shape, which is the last gain, is told with the change of method. */
    if (best->method == METHOD_KERNEL && has_change(set, best, WHOLE_SET))
        verdict->gain_count--;
    gains_add(set, shape, WHOLE_SET, usual, best);
}

static bool run_finalists(struct search_set *set, size_t shape, struct field *field,
                          struct error *error)
{
    const struct tuner *tuner = set->tuner;
    struct candidate *finalists[2 * METHOD_COUNT];
    size_t count = 0;
    FOR_EACH_METHOD (method) {
        struct candidate *found = &field->found[method];
        field->defaults[method].role = ROLE_DEFAULT;
        found->role = ROLE_CANDIDATE;
        if (tuner->has_method[method])
            finalists[count++] = &field->defaults[method];
        if (has_change(set, found, WHOLE_SET))
            finalists[count++] = found;
    }
    return evaluate(set, shape, finalists, count, error);
}

/* Replaces the case's verdict. */
static void give_verdict(struct search_set *set, size_t shape, struct field *field)
{
    struct verdict *verdict = &set->verdicts[shape];
    verdict->gain_count = 0;
    FOR_EACH_METHOD (method)
        judge_settings(set, shape, &field->defaults[method], &field->found[method]);
    judge_methods(set, shape, field);
    for (size_t i = 0; i < verdict->gain_count; i++)
        verdict->gains[i].is_for_slower_method =
            verdict->gains[i].method == METHOD_KERNEL && verdict->winner != METHOD_KERNEL;
    if (!verdict->styles)
        verdict->styles = NEW_ARRAY(struct copy_settings, set->route_count);
    for (size_t route = 0; route < set->route_count; route++) {
        verdict->styles[route] = field->found[tuner_engine_method(set->tuner)].styles[route];
        verdict->styles[route].kernel = field->found[METHOD_KERNEL].styles[route].kernel;
    }
}

/* The rows of a case's earlier final give way to the new ones, but for those that show a fault. */
static void drop_earlier_rows(const struct search_set *set, struct shape shape,
                              struct result_list *list)
{
    size_t kept_count = 0;
    FOR_EACH_ROW (row, list) {
        if (row->set == set->number && row->bytes == shape.block_bytes &&
            row->batch == shape.block_count && !status_is_broken(row->status))
            free(row->samples);
        else
            list->items[kept_count++] = *row;
    }
    list->count = kept_count;
}

bool final_is_due(const struct search_set *set, size_t shape)
{
    bool is_due = !set->verdicts[shape].styles;
    FOR_EACH_METHOD (method)
        is_due |= set->searches[method].best && set->searches[method].best[shape].is_new;
    return is_due;
}

bool final_hold(struct search_set *set, size_t shape, struct error *error)
{
    struct tuner *tuner = set->tuner;
    struct field *field = NEW_ARRAY(struct field, 1);
    FOR_EACH_METHOD (method) {
        struct candidate *best = set->searches[method].best;
        field->defaults[method] = candidate_make(set, method);
        field->found[method] = candidate_make(set, method);
        if (!best)
            continue;
        memcpy(field->found[method].styles, best[shape].styles,
               set->route_count * sizeof *best->styles);
        best[shape].is_new = false;
    }
    if (set->verdicts[shape].styles) {
        drop_earlier_rows(set, tuner->shapes[shape], &tuner->results->rows);
        drop_earlier_rows(set, tuner->shapes[shape], &tuner->results->totals);
    }
    bool going = run_finalists(set, shape, field, error);
    /* More queues may fit alone, and not beside the other methods' buffers. */
    if (!going && error->kind == ERROR_UNAVAILABLE) {
        revert(set, &field->found[tuner_engine_method(tuner)], WHOLE_SET);
        going = run_finalists(set, shape, field, error);
    }
    if (going && !runner_has_stopped(tuner->runner))
        give_verdict(set, shape, field);
    FOR_EACH_METHOD (method) {
        free(field->defaults[method].styles);
        free(field->found[method].styles);
    }
    free(field);
    return going;
}
