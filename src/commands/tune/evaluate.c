#include "commands/tune/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

enum {
    CONFIRMING_SAMPLE_FACTOR = 4,
    /* The fewest that give a useful interval. Each turn of an sdma candidate makes its queues anew.
     */
    LEAST_ROUND_COUNT = 4,
    /* Its turns are then as long as bench's. In longer ones a small copy gets faster. */
    FINAL_ROUND_COUNT = 6,
};

/* The most time for more rounds, where a comparison is not clear. */
#define SEARCH_EXTRA_NS (20 * NS_PER_MS)
#define FINAL_EXTRA_NS (500 * NS_PER_MS)

bool set_has_time(const struct search_set *set)
{
    return clock_now_ns() < set->search_deadline_ns && !runner_has_stopped(set->tuner->runner);
}

struct candidate candidate_make(const struct search_set *set, enum method_id method)
{
    return (struct candidate){.method = method,
                              .role = ROLE_SEARCH,
                              .styles = NEW_ARRAY(struct copy_settings, set->route_count)};
}

bool tuner_trusts_engine(const struct tuner *tuner, const struct resolved_route *route,
                         uint32_t engine)
{
    const struct node *gpu = route->executor;
    enum submitter submitter = method_submitter(tuner_engine_method(tuner));
    /* A kernel's queue is moved off some engines, whatever a tuning file says. */
    struct engine_choice used = {.rule = RULE_TUNED, .has_engine = true, .engine = engine};
    if (submitter == SUBMITTED_BY_GPU)
        engine_suit_gpu_submitter(gpu, &used, &(struct error){0});
    return used.engine == engine && !(tuner->failed_engines[gpu->visible_index] >> engine & 1) &&
           (tuner->named_engines >> engine & 1 || !engine_warning(route, engine, submitter));
}

static void add_trial(const struct search_set *set, struct stage *stage, size_t shape,
                      const struct candidate *candidate, bool has_rival)
{
    const struct tuner *tuner = set->tuner;
    struct trial *trial = stage_add_trial(tuner->plan, stage, candidate->method,
                                          tuner->shapes[shape], &(struct copy_settings){0});
    trial->group = 0;
    trial->role = candidate->role;
    if (candidate->role != ROLE_SEARCH || candidate->is_thorough)
        trial->iteration_count = CONFIRMING_SAMPLE_FACTOR * tuner->plan->sampling.iteration_count;
    else if (has_rival)
        trial->iteration_count =
            (uint32_t)max_u64(tuner->plan->sampling.iteration_count, LEAST_ROUND_COUNT);
    for (size_t i = 0; i < set->route_count; i++) {
        struct planned_transfer *route = &trial->transfers[i];
        trial_style_transfer(tuner->plan, stage, trial, i, &candidate->styles[i]);
        for (size_t j = 0; j < route->settings.engine_count; j++)
            if (!tuner_trusts_engine(tuner, &set->routes[i].resolved, route->settings.engines[j]))
                route->skip_reason = "its engine has failed here or is reported to hang";
    }
}

/* The rows of one evaluation. */
struct measurement {
    const struct search_set *set;
    const struct result *first;
    const struct result *end;
    uint32_t trial;
    size_t sample_count;
};

static bool counts_in(const struct measurement *measurement, const struct result *row)
{
    return row->trial == measurement->trial && result_has_rate(row) &&
           row->sample_count == measurement->sample_count;
}

/* Waves run one after another, so their spans add up. Different GPUs' stamps are never compared. */
static void find_spans(const struct measurement *measurement, size_t index,
                       double spans_ns[WHOLE_SET + 1])
{
    bool by_device = measurement->set->tuner->by_device_clock;
    for (const struct result *row = measurement->first; row < measurement->end;) {
        double starts_ns[GPU_LIMIT] = {0};
        double ends_ns[GPU_LIMIT] = {0};
        for (uint64_t wave = row->wave; row < measurement->end && row->wave == wave; row++) {
            if (!counts_in(measurement, row))
                continue;
            const struct sample *sample = &row->samples[index];
            int gpu = row->resolved.executor->visible_index;
            starts_ns[gpu] = fmin(starts_ns[gpu], by_device ? sample->device_start_ns : 0);
            ends_ns[gpu] = fmax(ends_ns[gpu], by_device ? sample->device_end_ns
                                                        : sample_as_ranked(*sample).done_ns);
        }
        double longest_ns = 0;
        for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++) {
            spans_ns[gpu] += ends_ns[gpu] - starts_ns[gpu];
            longest_ns = fmax(longest_ns, ends_ns[gpu] - starts_ns[gpu]);
        }
        spans_ns[WHOLE_SET] += longest_ns;
    }
}

static void score(const struct measurement *measurement, uint64_t bytes,
                  struct candidate *candidate)
{
    struct round_rates *rounds = measurement->set->tuner->round_rates[measurement->trial];
    const struct sample *samples = NULL;
    size_t row_counts[WHOLE_SET + 1] = {0};
    for (const struct result *row = measurement->first; row < measurement->end; row++) {
        row_counts[row->resolved.executor->visible_index] += counts_in(measurement, row);
        row_counts[WHOLE_SET] += counts_in(measurement, row);
        samples = counts_in(measurement, row) ? row->samples : samples;
    }
    double *rates = NEW_ARRAY(double, (WHOLE_SET + 1) * measurement->sample_count);
    for (size_t i = 0; i < measurement->sample_count; i++) {
        double spans_ns[WHOLE_SET + 1] = {0};
        find_spans(measurement, i, spans_ns);
        for (size_t gpu = 0; gpu <= WHOLE_SET; gpu++)
            if (row_counts[gpu] == measurement->set->member_counts[gpu])
                rates[gpu * measurement->sample_count + i] =
                    rate_gbps(bytes * row_counts[gpu], spans_ns[gpu]);
    }
    for (size_t gpu = 0; gpu <= WHOLE_SET; gpu++) {
        double *own = rates + gpu * measurement->sample_count;
        rounds[gpu] =
            rates_by_round(samples, own, row_counts[gpu] > 0 ? measurement->sample_count : 0);
        candidate->gbps[gpu] = median_of(own, measurement->sample_count);
    }
    candidate->rounds = rounds;
    free(rates);
}

static void note_trouble(struct tuner *tuner, const struct result *row)
{
    if (row->status == STATUS_BUSY)
        TEXT_FORMAT(tuner->untried_reason, "%s", row->reason);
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
static bool pass_over(struct tuner *tuner, struct candidate *candidate, const struct error *error)
{
    if (error->kind != ERROR_UNAVAILABLE)
        return false;
    TEXT_FORMAT(tuner->untried_reason, "%s", error->message);
    memset(candidate->gbps, 0, sizeof candidate->gbps);
    return candidate->role == ROLE_SEARCH;
}

bool evaluate(struct search_set *set, size_t shape, struct candidate *const *candidates,
              size_t count, struct error *error)
{
    struct tuner *tuner = set->tuner;
    struct plan *plan = tuner->plan;
    plan_free(plan);
    plan->set_count = set->number;
    plan->sampling.round_count = tuner->samples_until_clear && candidates[0]->role != ROLE_SEARCH
                                     ? FINAL_ROUND_COUNT
                                     : LEAST_ROUND_COUNT;
    uint64_t left_ns = tuner->deadline_ns - min_u64(tuner->deadline_ns, clock_now_ns());
    plan->sampling.extra_ns =
        !tuner->samples_until_clear
            ? 0
            : min_u64(left_ns / 16,
                      candidates[0]->role == ROLE_SEARCH ? SEARCH_EXTRA_NS : FINAL_EXTRA_NS);
    struct stage *stage =
        plan_add_stage(plan, TRAFFIC_NAMES[set->traffic], set->listed, set->route_count);
    for (size_t i = 0; i < tuner->shape_count; i++)
        stage->min_slot_bytes = max_u64(stage->min_slot_bytes, shape_slot_bytes(tuner->shapes[i]));
    for (size_t i = 0; i < count; i++)
        add_trial(set, stage, shape, candidates[i], count > 1);
    if (!plan_fit(plan, tuner->budget, error))
        return pass_over(tuner, candidates[count - 1], error);
    struct result_list *rows = &tuner->results->rows;
    size_t first_row = rows->count;
    size_t first_total = tuner->results->totals.count;
    runner_run(tuner->runner, plan, tuner->results);
    size_t sample_count = trial_iteration_count(plan, plan->stages->trials);
    for (size_t i = first_row; i < rows->count; i++) {
        tuner->by_device_clock &=
            !result_has_rate(&rows->items[i]) || rows->items[i].device_gbps.median > 0;
        sample_count = max_u64(sample_count, rows->items[i].sample_count);
    }
    for (uint32_t i = 0; i < count; i++) {
        struct measurement measurement = {set, NULL, NULL, i, sample_count};
        if (rows->count > first_row) {
            measurement.first = rows->items + first_row;
            measurement.end = rows->items + rows->count;
        }
        score(&measurement, shape_bytes(tuner->shapes[shape]), candidates[i]);
    }
    for (size_t i = first_row; i < rows->count; i++)
        note_trouble(tuner, &rows->items[i]);
    sift_rows(rows, first_row);
    sift_rows(&tuner->results->totals, first_total);
    return true;
}
