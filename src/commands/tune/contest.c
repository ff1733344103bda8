#include "commands/tune/contest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

enum {
    CONFIRMING_SAMPLE_FACTOR = 4,
    /* Each turn of an sdma contender creates its queues anew. */
    CONFIRMING_ROUND_COUNT = 2,
};

bool arena_has_time(struct arena *arena)
{
    bool has_time = clock_now_ns() < arena->search_deadline_ns;
    arena->was_cut_short |= !has_time;
    return has_time && !runner_has_stopped(arena->tuner->runner);
}

bool contender_make(const struct arena *arena, enum method_id method, struct contender *contender,
                    struct error *error)
{
    *contender =
        (struct contender){.method = method,
                           .role = ROLE_SEARCH,
                           .styles = calloc(arena->route_count + 1, sizeof *contender->styles)};
    return contender->styles || FAIL_NO_MEMORY(error);
}

bool tuner_trusts_engine(const struct tuner *tuner, const struct resolved_route *route,
                         uint32_t engine)
{
    const struct node *gpu = route->executor;
    enum doorbell_ringer ringer = method_ringer(tuner_engine_method(tuner));
    /* A kernel's queue is moved off some engines, whatever a tuning file says. */
    struct engine_choice used = {.rule = RULE_TUNED, .has_engine = true, .engine = engine};
    if (ringer == RUNG_BY_GPU)
        engine_suit_gpu_ringer(gpu, &used, &(struct error){0});
    return used.engine == engine && !(tuner->failed_engines[gpu->visible_index] >> engine & 1) &&
           (tuner->named_engines >> engine & 1 || !engine_warning(route, engine, ringer));
}

static struct shape shape_of(const struct tuner *tuner, size_t size)
{
    return (struct shape){.block_bytes = tuner->sizes_bytes[size], .block_count = 1};
}

static bool add_trial(const struct arena *arena, struct stage *stage, size_t size,
                      const struct contender *contender, struct error *error)
{
    const struct tuner *tuner = arena->tuner;
    struct trial *trial;
    if (!stage_add_trial(tuner->plan, stage, contender->method, shape_of(tuner, size),
                         &(struct copy_style){0}, &trial, error))
        return false;
    trial->group = 0;
    trial->role = contender->role;
    if (contender->role != ROLE_SEARCH)
        trial->iteration_count = CONFIRMING_SAMPLE_FACTOR * tuner->plan->sampling.iteration_count;
    for (size_t i = 0; i < arena->route_count; i++) {
        struct trial_route *route = &trial->routes[i];
        if (!trial_style_route(tuner->plan, stage, trial, i, &contender->styles[i], error))
            return false;
        for (size_t j = 0; j < route->settings.engine_count; j++)
            if (!tuner_trusts_engine(tuner, &arena->routes[i].resolved, route->settings.engines[j]))
                route->skip_reason = "its engine has failed here or is reported to hang";
    }
    return true;
}

/* The rows of one contest. */
struct heat {
    const struct arena *arena;
    const struct result *first;
    const struct result *end;
    uint32_t trial;
    size_t sample_count;
};

static bool counts_in(const struct heat *heat, const struct result *row)
{
    return row->trial == heat->trial && result_has_rate(row) &&
           row->sample_count == heat->sample_count;
}

/* Waves run one after another, so their spans add up. Different GPUs' stamps are never compared. */
static void find_spans(const struct heat *heat, size_t index, double spans_ns[WHOLE_SET + 1])
{
    bool by_device = heat->arena->tuner->by_device_clock;
    for (const struct result *row = heat->first; row < heat->end;) {
        double starts_ns[GPU_LIMIT] = {0};
        double ends_ns[GPU_LIMIT] = {0};
        for (uint64_t wave = row->wave; row < heat->end && row->wave == wave; row++) {
            if (!counts_in(heat, row))
                continue;
            const struct sample *sample = &row->samples[index];
            int gpu = row->resolved.executor->visible_index;
            starts_ns[gpu] = fmin(starts_ns[gpu], by_device ? sample->device_start_ns : 0);
            ends_ns[gpu] = fmax(ends_ns[gpu], by_device ? sample->device_end_ns : sample->done_ns);
        }
        double longest_ns = 0;
        for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++) {
            spans_ns[gpu] += ends_ns[gpu] - starts_ns[gpu];
            longest_ns = fmax(longest_ns, ends_ns[gpu] - starts_ns[gpu]);
        }
        spans_ns[WHOLE_SET] += longest_ns;
    }
}

static bool score(const struct heat *heat, uint64_t bytes, struct contender *contender,
                  struct error *error)
{
    size_t row_counts[WHOLE_SET + 1] = {0};
    for (const struct result *row = heat->first; row < heat->end; row++) {
        row_counts[row->resolved.executor->visible_index] += counts_in(heat, row);
        row_counts[WHOLE_SET] += counts_in(heat, row);
    }
    double *rates = calloc((WHOLE_SET + 1) * heat->sample_count + 1, sizeof *rates);
    if (!rates)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < heat->sample_count; i++) {
        double spans_ns[WHOLE_SET + 1] = {0};
        find_spans(heat, i, spans_ns);
        for (size_t gpu = 0; gpu <= WHOLE_SET; gpu++)
            if (row_counts[gpu] == heat->arena->member_counts[gpu])
                rates[gpu * heat->sample_count + i] =
                    rate_gbps(bytes * row_counts[gpu], spans_ns[gpu]);
    }
    for (size_t gpu = 0; gpu <= WHOLE_SET; gpu++)
        contender->scores[gpu] = summarise(rates + gpu * heat->sample_count, heat->sample_count);
    free(rates);
    return true;
}

static void note_trouble(struct tuner *tuner, const struct result *row)
{
    if (row->status == STATUS_BUSY)
        TEXT_FORMAT(tuner->outcome.untried_reason, "%s", row->reason);
    for (size_t i = 0; status_is_broken(row->status) && i < row->settings.engine_count; i++)
        tuner->failed_engines[row->resolved.executor->visible_index] |= UINT64_C(1)
                                                                        << row->settings.engines[i];
}

/* Of a search, only what went wrong is kept: its best rates were picked for being high. */
static void sift_rows(struct result_list *list, size_t first)
{
    size_t kept_count = first;
    for (size_t i = first; i < list->count; i++) {
        struct result *row = &list->items[i];

        bool was_tried = row->role == ROLE_DEFAULT || row->status != STATUS_BUSY;
        if ((row->role != ROLE_SEARCH && was_tried) || status_is_broken(row->status))
            list->items[kept_count++] = *row;
        else
            free(row->samples);
    }
    list->count = kept_count;
}

/* A setting whose queues don't fit in memory loses the search, and does not end it. */
static bool pass_over(struct tuner *tuner, struct contender *contender, const struct error *error)
{
    if (error->kind != ERROR_UNAVAILABLE)
        return false;
    TEXT_FORMAT(tuner->outcome.untried_reason, "%s", error->message);
    memset(contender->scores, 0, sizeof contender->scores);
    return contender->role == ROLE_SEARCH;
}

bool contest_run(struct arena *arena, size_t size, struct contender *const *contenders,
                 size_t count, struct error *error)
{
    struct tuner *tuner = arena->tuner;
    struct plan *plan = tuner->plan;
    struct stage *stage;
    plan_free(plan);
    plan->set_count = tuner->set_count;
    plan->sampling.round_count = CONFIRMING_ROUND_COUNT;
    if (!plan_add_stage(plan, TRAFFIC_NAMES[arena->traffic], arena->listed, arena->route_count,
                        &stage, error))
        return false;
    stage->min_slot_bytes = shape_slot_bytes(shape_of(tuner, tuner->size_count - 1));
    for (size_t i = 0; i < count; i++)
        if (!add_trial(arena, stage, size, contenders[i], error))
            return false;
    if (!plan_fit(plan, tuner->budget, error))
        return pass_over(tuner, contenders[0], error);
    struct result_list *rows = &tuner->results->rows;
    size_t first_row = rows->count;
    size_t first_total = tuner->results->totals.count;
    bool going = runner_run(tuner->runner, plan, tuner->results, error);
    for (size_t i = first_row; i < rows->count; i++)
        tuner->by_device_clock &=
            !result_has_rate(&rows->items[i]) || rows->items[i].device_gbps.median > 0;
    for (uint32_t i = 0; going && i < count; i++) {
        struct heat heat = {arena, NULL, NULL, i,
                            trial_iteration_count(plan, plan->stages->trials)};
        if (rows->count > first_row) {
            heat.first = rows->items + first_row;
            heat.end = rows->items + rows->count;
        }
        going = score(&heat, tuner->sizes_bytes[size], contenders[i], error);
    }
    for (size_t i = first_row; i < rows->count; i++)
        note_trouble(tuner, &rows->items[i]);
    sift_rows(rows, first_row);
    sift_rows(&tuner->results->totals, first_total);
    return going;
}
