#include "run/runner.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/stop.h"
#include "result/winners.h"
#include "run/round.h"

bool runner_create(const struct machine *machine, struct runner_settings settings,
                   struct runner **runner, struct error *error)
{
    if (machine->gpu_count > GPU_LIMIT)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "copies can use %d visible GPUs and there are %zu: set HIP_VISIBLE_DEVICES",
                    GPU_LIMIT, machine->gpu_count);
    struct runner *made = NEW_ARRAY(struct runner, 1);
    made->machine = machine;
    made->settings = settings;
    FOR_EACH_METHOD (method)
        made->groups[method] = (struct worker_group){.method = method,
                                                     .machine = machine,
                                                     .settings = &made->settings,
                                                     .hangs = &made->hangs};
    for (size_t i = 0; i < machine->gpu_count; i++)
        staging_choose_engines(made, machine->gpus[i]);
    *runner = made;
    return true;
}

void runner_absorb_hang(struct runner *runner, struct worker_group *group)
{
    bool is_placed = false;
    for (size_t i = 0; runner->settings.keep_going && i < group->transfer_count; i++)
        if (group->reports[i].error.kind == ERROR_HANG)
            is_placed |= hangs_record(&runner->hangs, group->method, &group->routes[i].spec,
                                      &group->reports[i].culprit);
    /* Going on is safe, and sure to end, only if each hang rules out an engine or a GPU. A worker
     * that fell silent names neither. */
    runner->has_stopped_for_hang |= !is_placed;
    for (size_t i = 0; i < runner->machine->gpu_count; i++)
        staging_choose_engines(runner, runner->machine->gpus[i]);

    group_end(group, &(struct error){0});
}

void runner_limit_queues(struct runner *runner, const uint32_t limits[METHOD_COUNT])
{
    memcpy(runner->settings.hardware_queue_limits, limits, METHOD_COUNT * sizeof *limits);
}

void runner_start(struct runner *runner, enum method_id method)
{
    group_start(&runner->groups[method]);
}

const struct open_reply *runner_probe(struct runner *runner, enum method_id method)
{
    group_probe(&runner->groups[method]);
    return &runner->groups[method].opened;
}

const struct open_reply *runner_known(const struct runner *runner, enum method_id method)
{
    return runner->groups[method].has_opened ? &runner->groups[method].opened : NULL;
}

const char *runner_stop_cause(const struct runner *runner)
{
    return stop_signal() != 0             ? "a signal"
           : runner->has_stopped_for_hang ? "a hang"
           : runner->has_lost_gpu_worker  ? "the loss of a worker"
                                          : NULL;
}

bool runner_has_stopped(const struct runner *runner)
{
    return runner_stop_cause(runner) != NULL;
}

bool runner_end_workers(struct runner *runner, struct error *error)
{
    bool is_clean = runner->release_error.kind == ERROR_NONE;
    *error = runner->release_error;
    runner->release_error = (struct error){0};
    FOR_EACH_METHOD (method)
        group_dismiss(&runner->groups[method]);
    FOR_EACH_METHOD (method)
        is_clean &= group_end(&runner->groups[method], error);
    return is_clean;
}

void runner_destroy(struct runner *runner)
{
    if (runner)
        runner_end_workers(runner, &(struct error){0});
    free(runner);
}

/* Routes that are copied together on one engine take turns, and each gets a part of its rate. */
static void warn_of_shared_engine(const struct trial_state *state, size_t route)
{
    const struct copy_settings *own = &state->trial->transfers[route].settings;
    struct route_span span = stage_destinations_with(state->stage, route);
    for (size_t other = 0; other < state->stage->route_count; other++) {
        const struct copy_settings *theirs = &state->trial->transfers[other].settings;
        if ((other >= span.first && other < span.end) || !theirs->is_active ||
            state->rows[other].resolved.executor != state->rows[route].resolved.executor)
            continue;
        for (size_t i = 0; i < own->engine_count; i++) {
            if (memchr(theirs->engines, own->engines[i], theirs->engine_count)) {
                result_warn(&state->rows[route], "it shares engine %u with another route",
                            own->engines[i]);
                return;
            }
        }
    }
}

/* `row` is the route's own, or a total that it is part of. */
static void warn_of_shared_hardware_queues(const struct trial_state *state, size_t route,
                                           struct result *row)
{
    uint32_t limit = state->runner->settings.hardware_queue_limits[state->rows[route].method];
    uint32_t stream_count = 0;
    for (size_t i = 0; i < state->stage->route_count; i++)
        if (state->settings[i].is_active && !state->stage->routes[i].is_further_destination &&
            state->rows[i].method == state->rows[route].method &&
            state->rows[i].resolved.executor == state->rows[route].resolved.executor)
            stream_count += settings_lane_count(&state->settings[i]);
    if (method_has(state->rows[route].method, COPIES_ON_STREAMS) && limit > 0 &&
        stream_count > limit)
        result_warn(row,
                    "%u " STREAMS_TAKE_TURNS
                    " on %u hardware queues: run fewer methods at once, or "
                    "raise " HARDWARE_QUEUES_VARIABLE,
                    stream_count, limit);
}

/* Only workers on one node share a clock. */
static void note_start_spread(const struct trial_state *state, struct result *rows, size_t count)
{
    bool has_workers_apart = false;
    for (size_t i = 0; i < count; i++)
        has_workers_apart |= rows[i].method != rows->method || rows[i].is_process_per_gpu;
    if (has_workers_apart && !state->runner->settings.remote)
        results_note_start_spread(rows, count);
}

/* Moves the run's rows to the results, but for those that a stop came before. */
static void deliver_rows(struct trial_state *state)
{
    struct results *results = state->results;
    size_t first = results->rows.count;
    size_t planned_count = 0;
    for (size_t i = 0; i < state->stage->route_count; i++) {
        struct result *row = &state->rows[i];
        planned_count += state->trial->transfers[i].settings.is_active;
        if (!state->trial->transfers[i].settings.is_active ||
            (row->status == STATUS_OK && row->sample_count == 0))
            continue;
        if (result_has_rate(row)) {
            warn_of_shared_engine(state, i);
            warn_of_shared_hardware_queues(state, i, row);
        }
        result_finish(row);
        result_list_add(&results->rows, row);
    }
    size_t count = results->rows.count - first;
    if (count > 0)
        note_start_spread(state, results->rows.items + first, count);
    if (count > 0 && state->runner->settings.show_rows)
        state->runner->settings.show_rows(state->runner->settings.context,
                                          results->rows.items + first, count);
    size_t whole = results->totals.count;
    if (count == planned_count)
        results_add_totals(results, results->rows.items + first, count);
    for (size_t i = 0; whole < results->totals.count && i < state->stage->route_count; i++)
        warn_of_shared_hardware_queues(state, i, &results->totals.items[whole]);
}

static void run_trials(struct trial_state first, size_t trial_count, struct results *results)
{
    size_t route_count = first.stage->route_count;
    struct trial_state *states = NEW_ARRAY(struct trial_state, trial_count);
    struct result *rows = NEW_ARRAY(struct result, trial_count * route_count);
    struct copy_settings *settings = NEW_ARRAY(struct copy_settings, trial_count * route_count);
    struct sample *samples = NEW_ARRAY(struct sample, MOST_COPIES_PER_REQUEST * route_count);
    struct copy_request *request = allocate_or_exit(1, copy_request_bytes(route_count));
    for (size_t i = 0; i < trial_count; i++) {
        const struct trial *trial = first.trial + i;
        states[i] = first;
        states[i].trial = trial;
        states[i].request = request;
        states[i].samples = samples;
        states[i].results = results;
        states[i].rows = rows + i * route_count;
        states[i].settings = settings + i * route_count;
        for (size_t route = 0; route < route_count; route++) {
            result_start(first.plan, first.stage, trial, route, &states[i].rows[route]);
            const struct transport *remote = first.runner->settings.remote;
            if (remote)
                remote->label(remote->context, route, &states[i].rows[route]);
            states[i].settings[route] = trial->transfers[route].settings;
            states[i].settings[route].is_active &= !trial->transfers[route].skip_reason;
        }
    }
    take_turns(states, trial_count);
    first.runner->groups_left--;
    for (size_t i = 0; i < trial_count; i++)
        deliver_rows(&states[i]);
    for (size_t i = 0; i < trial_count * route_count; i++)
        free(rows[i].samples);
    free(states);
    free(rows);
    free(settings);
    free(samples);
    free(request);
}

/* Every method gives up what it holds before any takes more, so that the plan's budget holds. */
static void release_other_buffers(struct runner *runner, const struct plan *plan,
                                  const struct stage *stage)
{
    for (struct worker_group *group = runner->groups; group < runner->groups + METHOD_COUNT;
         group++)
        if (group->transfer_count > 0 && !group_holds(group, stage, plan->sampling.memory) &&
            !group_can_swap_buffers(group, stage, plan->sampling.memory) &&
            !group_set_up(group, NULL, plan->sampling.memory, runner->staging,
                          &runner->release_error))
            runner->has_stopped_for_hang |= group->has_hung;
}

static void run_stage(struct runner *runner, const struct plan *plan, const struct stage *stage,
                      struct results *results)
{
    release_other_buffers(runner, plan, stage);
    for (size_t first = 0, end = 0; first < stage->trial_count && !runner_has_stopped(runner);
         first = end) {
        while (end < stage->trial_count && stage->trials[end].group == stage->trials[first].group)
            end++;
        struct trial_state state = {
            .runner = runner, .plan = plan, .stage = stage, .trial = &stage->trials[first]};
        run_trials(state, end - first, results);
    }
}

void runner_run(struct runner *runner, const struct plan *plan, struct results *results)
{
    runner->done_work = runner->total_work = 0;
    runner->extra_left_ns = plan->sampling.extra_ns;
    runner->groups_left = 0;
    for (const struct stage *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        for (size_t i = 0; i < stage->trial_count; i++) {
            runner->total_work += trial_work(stage, &stage->trials[i]);
            runner->groups_left += i == 0 || stage->trials[i].group != stage->trials[i - 1].group;
        }
    }
    for (size_t i = 0; i < plan->stage_count && !runner_has_stopped(runner); i++)
        run_stage(runner, plan, &plan->stages[i], results);
}
