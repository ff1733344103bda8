/*
 * The libraries read their variables once, so each value is measured by new workers, which inherit
 * this process's environment. A value holds for a user's whole job: it must gain somewhere, lose
 * nowhere, and then do both again on fresh samples.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "commands/tune/evaluate.h"
#include "commands/tune/variables.h"

/* More than within one worker, since two processes differ by more than two turns do. */
#define LEAST_GAIN 0.05
#define LEAST_LOSS 0.03
#define LEAST_LEAD 0.01 /* of a value over a smaller one */

/* The rounds that have a rate. */
struct rates {
    double gbps[MOST_ROUNDS];
    size_t count;
    double median_gbps;
};

/* One method on one set of routes at one shape. */
struct probe {
    struct search_set *set;
    size_t shape;
    enum method_id method;
    struct rates before;
    struct rates after;
};

struct experiment {
    struct tuner *tuner;
    const struct variable *variable;
    struct probe *probes;
    size_t probe_count;
    size_t probe_capacity;
    bool was_cut_short;
};

static bool is_between_gpus(const struct resolved_route *route)
{
    return route->source_gpu && route->destination_gpu &&
           route->source_gpu != route->destination_gpu;
}

static bool is_first_of_its_kind(const struct search_set *set)
{
    const struct resolved_route *route = &set->routes->resolved;
    for (const struct search_set *earlier = set->tuner->sets; earlier < set; earlier++) {
        const struct resolved_route *other = &earlier->routes->resolved;
        if (earlier->traffic == set->traffic && other->link_class == route->link_class &&
            !other->source_gpu == !route->source_gpu)
            return false;
    }
    return true;
}

static void list_probes(struct experiment *experiment)
{
    struct tuner *tuner = experiment->tuner;
    const struct variable *variable = experiment->variable;
    for (struct search_set *set = tuner->sets; set < tuner->sets + tuner->set_count; set++) {
        if (!is_first_of_its_kind(set) ||
            (variable->is_for_peers_only && !is_between_gpus(&set->routes->resolved)))
            continue;
        FOR_EACH_METHOD (method)
            for (size_t shape = 0; variable->methods >> method & 1 &&
                                   tuner_can_run(tuner, method) && shape < tuner->shape_count;
                 shape++)
                *APPEND(experiment->probes, experiment->probe_count, experiment->probe_capacity) =
                    (struct probe){set, shape, .method = method};
    }
}

/* A threshold is put just under the smallest size, and then at each size. */
static size_t list_values(const struct experiment *experiment,
                          uint64_t values[TUNED_SIZE_LIMIT + 1])
{
    const struct tuner *tuner = experiment->tuner;
    const struct variable *variable = experiment->variable;
    size_t count = 0;
    values[0] = 0;
    for (size_t i = 0; variable->unit_bytes && i <= tuner->size_count; i++) {
        uint64_t bytes = i == 0 ? tuner->shapes->block_bytes - 1
                                : round_up(tuner->shapes[i - 1].block_bytes, variable->unit_bytes);
        values[count] =
            min_u64(bytes, variable->most_bytes) / variable->unit_bytes + variable->is_exclusive;
        count += count == 0 || values[count] != values[count - 1];
    }
    return max_u64(count, 1);
}

static bool has_time(struct experiment *experiment)
{
    const struct tuner *tuner = experiment->tuner;
    experiment->was_cut_short |=
        clock_now_ns() >= tuner->deadline_ns || runner_has_stopped(tuner->runner);
    return !experiment->was_cut_short;
}

static bool set_value(const struct variable *variable, uint64_t value, struct error *error)
{
    return setenv(variable->name, text_of("%" PRIu64, value).text, true) == 0 ||
           FAIL_NO_MEMORY(error);
}

/* Sets each probe's `after`; or its `before`, if there is no value. */
static bool measure(struct experiment *experiment, const uint64_t *value, bool is_thorough,
                    struct error *error)
{
    struct tuner *tuner = experiment->tuner;
    const char *name = experiment->variable->name;
    struct result_list *rows = &tuner->results->rows;
    size_t first_row = rows->count;
    if (!has_time(experiment))
        return true;
    bool going = runner_end_workers(tuner->runner, error) &&
                 (!value || set_value(experiment->variable, *value, error));
    for (size_t i = 0; going && i < experiment->probe_count && has_time(experiment); i++) {
        struct probe *probe = &experiment->probes[i];
        struct candidate candidate = candidate_make(probe->set, probe->method);
        candidate.is_thorough = is_thorough;
        going = evaluate(probe->set, probe->shape, &(struct candidate *){&candidate}, 1, error);
        struct rates *rates = value ? &probe->after : &probe->before;
        *rates = (struct rates){.median_gbps = candidate.gbps[WHOLE_SET]};
        for (size_t round = 0; rates->median_gbps > 0 && round < MOST_ROUNDS; round++)
            if (candidate.rounds[WHOLE_SET].gbps[round] > 0)
                rates->gbps[rates->count++] = candidate.rounds[WHOLE_SET].gbps[round];
        free(candidate.styles);
    }
    unsetenv(name);
    /* Only rows that went wrong were kept. */
    for (size_t i = first_row; value && i < rows->count; i++)
        result_warn(&rows->items[i], "it ran with %s=%" PRIu64, name, *value);
    return going;
}

static struct ratio ratio_of(const struct probe *probe)
{
    const double miss_chance = 0.05;
    if (probe->before.count == 0)
        return (struct ratio){.value = 1};
    return ratio_of_repeats((struct repeats){probe->after.gbps, probe->after.count},
                            (struct repeats){probe->before.gbps, probe->before.count}, 0,
                            miss_chance);
}

/* The probe that gains most; NULL if none gains, or if any loses or fails. */
static const struct probe *largest_gain(const struct experiment *experiment)
{
    const struct probe *largest = NULL;
    for (size_t i = 0; i < experiment->probe_count; i++) {
        const struct probe *probe = &experiment->probes[i];
        struct ratio ratio = ratio_of(probe);
        if (ratio.value == 0 || ratio_loses(ratio, LEAST_LOSS))
            return NULL;
        if (ratio_gains(ratio, LEAST_GAIN) && ratio.value > (largest ? ratio_of(largest).value : 1))
            largest = probe;
    }
    return largest;
}

static double mean_ratio(const struct experiment *experiment)
{
    double sum = 0;
    for (size_t i = 0; i < experiment->probe_count; i++)
        sum += log(ratio_of(&experiment->probes[i]).value);
    return exp(sum / (double)experiment->probe_count);
}

static bool try_values(struct experiment *experiment, struct variable_finding *finding,
                       struct error *error)
{
    uint64_t values[TUNED_SIZE_LIMIT + 1];
    size_t value_count = list_values(experiment, values);
    const uint64_t *best = NULL;
    double best_ratio = 0;
    if (!measure(experiment, NULL, false, error))
        return false;
    for (const uint64_t *value = values; value < values + value_count; value++) {
        if (!measure(experiment, value, false, error))
            return false;
        if (largest_gain(experiment) && mean_ratio(experiment) > best_ratio * (1 + LEAST_LEAD)) {
            best = value;
            best_ratio = mean_ratio(experiment);
        }
    }
    if (best &&
        (!measure(experiment, NULL, true, error) || !measure(experiment, best, true, error)))
        return false;
    if (experiment->was_cut_short)
        return true;
    const struct probe *probe = best ? largest_gain(experiment) : NULL;
    finding->outcome = VARIABLE_NO_GAIN;
    if (!probe)
        return true;
    *finding = (struct variable_finding){VARIABLE_GAINS,
                                         *best,
                                         probe->set,
                                         experiment->tuner->shapes[probe->shape],
                                         probe->method,
                                         probe->before.median_gbps,
                                         probe->before.median_gbps * ratio_of(probe).value};
    return set_value(experiment->variable, *best, error);
}

bool variables_search(struct tuner *tuner, struct variable_finding *findings, struct error *error)
{
    bool going = true;
    for (size_t i = 0; going && i < VARIABLE_COUNT; i++) {
        struct experiment experiment = {tuner, .variable = &VARIABLES[i]};
        list_probes(&experiment);
        if (experiment.probe_count == 0)
            findings[i].outcome = VARIABLE_NOT_APPLICABLE;
        else if (getenv(VARIABLES[i].name)) /* perhaps to keep off an engine that is broken */
            findings[i].outcome = VARIABLE_ALREADY_SET;
        else
            going = try_values(&experiment, &findings[i], error);
        free(experiment.probes);
    }
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (findings[i].outcome == VARIABLE_GAINS)
            unsetenv(VARIABLES[i].name);
    /* After a stop nothing more is run, and the driver ends the workers. */
    return going && (runner_has_stopped(tuner->runner) || runner_end_workers(tuner->runner, error));
}
