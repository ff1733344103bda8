#include "run/round.h"

#include <string.h>

#include "base/array.h"
#include "base/stop.h"

/* From here on, the 2 to 4 us of timestamps are under 0.3% of the fastest copy over a link. */
#define LEAST_BYTES_THAT_HIDE_A_STAMP (64 * MIB)
#define LOCAL_SPEEDUP 32

/* No processor has more cache than this for one core. */
#define MOST_PRIMED_BYTES (32 * MIB)

/* A common start is set further ahead whenever a worker misses it, but no further than this. */
#define LEAST_START_LEAD_NS NS_PER_MS
#define MOST_START_LEAD_NS (64 * NS_PER_MS)

/* Each try may move the staging to another engine. */
enum {
    MOST_TRIES_TO_PREPARE = 4,
    PRIMING_COPY_COUNT = 3
};

/* The copies that a round has yet to make, in this order. */
struct copies_left {
    uint32_t untimed_count;
    uint32_t timed_count;
    uint32_t untimed_bare_count;
    uint32_t bare_count;
};

/* The groups of workers that a trial's active transfers need. */
struct busy_groups {
    struct worker_group *items[METHOD_COUNT];
    size_t count;
    bool need_common_start;
};

static struct busy_groups find_busy_groups(const struct trial_state *state)
{
    uint32_t methods = 0;
    for (size_t i = 0; i < state->stage->route_count; i++)
        methods |= (uint32_t)state->settings[i].is_active << state->rows[i].method;
    struct busy_groups groups = {0};
    FOR_EACH_METHOD (method)
        if (methods >> method & 1)
            groups.items[groups.count++] = &state->runner->groups[method];
    groups.need_common_start =
        groups.count > 1 || (groups.count == 1 && group_needs_common_start(groups.items[0]));
    return groups;
}

static void fail_route(struct trial_state *state, size_t route, const struct error *error)
{
    /* The destinations of one submission can only run together. */
    struct route_span span = stage_destinations_with(state->stage, route);
    for (size_t i = span.first; i < span.end; i++) {
        /* A graver failure takes over a row that has failed already, so it tells of that fault too.
         */
        struct error told = *error;
        if (status_is_broken(state->rows[i].status))
            error_set(&told, error->kind, "%s; then %s", state->rows[i].reason, error->message);
        if (i == route || error->kind != ERROR_CORRUPT)
            result_fail(&state->rows[i], &told);
        state->settings[i].is_active = false;
    }
}

/* Returns whether the route goes on, as though the report had no error. */
static bool absorb_error(struct trial_state *state, size_t route, struct worker_group *group)
{
    const struct transfer_report *report = &group->reports[route];
    struct result *row = &state->rows[route];
    bool is_wrong = report->error.kind == ERROR_CORRUPT;
    bool is_wrong_copy = is_wrong && report->culprit.step == STEP_COPY;
    /* A report has room for one error, and a later one has taken that of these copies. */
    if (report->wrong_count > 0 && !is_wrong_copy)
        result_fail(row, &(struct error){ERROR_CORRUPT, "the copy gave wrong data"});
    if (is_wrong && step_is_preparation(report->culprit.step) && !state->runner->settings.remote &&
        report->culprit.gpu != NO_GPU) {
        staging_note_incident(state, row, report);
        group->needs_new_buffers |= report->culprit.step != STEP_QUEUE;
        if (++row->incident_streak < MOST_TRIES_TO_PREPARE)
            return false;
    }
    if (row->status == STATUS_OK || !is_wrong_copy)
        row->culprit = report->culprit;
    if (is_wrong && report->wrong_count == 0) {
        row->wrong_count++;
        row->copy_count = max_u64(row->copy_count, ++row->checked_count);
    }
    if (is_wrong_copy && state->plan->sampling.counts_wrong_copies) {
        result_fail(row, &report->error);
        return true;
    }
    fail_route(state, route, &report->error);
    return false;
}

/* Fails the transfers of one group, and returns false. */
static bool fail_group(struct trial_state *state, const struct worker_group *group,
                       const struct error *error)
{
    state->runner->has_lost_gpu_worker |= group_is_per_gpu(group) && error->kind == ERROR_FAULT;
    /* A signal to the whole job ends the workers too, which is no fault of theirs. */
    bool is_shutdown = stop_signal() != 0 && error->kind == ERROR_FAULT;
    for (size_t i = 0; i < state->stage->route_count; i++) {
        if (state->rows[i].method != group->method)
            continue;
        if (state->settings[i].is_active && !is_shutdown)
            fail_route(state, i, error);
        state->settings[i].is_active = false;
    }
    return false;
}

static bool is_shared(struct holders holders)
{
    return holders.source != holders.starter || holders.destination != holders.starter;
}

/* Takes in the group's reports. False if a route has dropped out, or must be prepared again. */
static bool absorb_reports(struct trial_state *state, struct worker_group *group)
{
    bool all_sound = true;
    for (size_t i = 0; i < state->stage->route_count; i++) {
        const struct transfer_report *report = &group->reports[i];
        struct result *row = &state->rows[i];
        bool is_hang = report->error.kind == ERROR_HANG;
        bool has_row =
            state->trial->transfers[i].settings.is_active && row->method == group->method;
        if (is_hang && !has_row) {
            /* Its buffers were being made for another trial, so it has no row to say so. */
            struct error error = report->error;
            error_prefix(&error, "preparing %s", row->route);
            all_sound = fail_group(state, group, &error);
        }
        if (!has_row || (!state->settings[i].is_active && !is_hang && report->checked_count == 0))
            continue;
        row->copy_count += report->copy_count;
        row->checked_count += report->checked_count;
        row->wrong_count += report->wrong_count;
        row->miscopied_count += report->wrong_count;
        row->was_read_by_kernel |= report->was_read_by_kernel;
        if (report->copy_count > 0 && group_is_per_gpu(group) &&
            is_shared(group->routes[i].holders))
            TEXT_FORMAT(row->sharing, group->sharing == SHARING_IPC ? "ipc" : "dma-buf");
        if (report->path[0])
            memcpy(row->path, report->path, sizeof row->path);
        if (report->error.kind != ERROR_NONE)
            all_sound &= absorb_error(state, i, group);
    }
    return all_sound;
}

static void note_host_placement(struct trial_state *state, const struct worker_group *group)
{
    /* The simulated machine's NUMA nodes are not this host's. */
    for (size_t i = 0; i < state->stage->route_count && !state->plan->machine->simulated; i++) {
        struct result *row = &state->rows[i];

        if (row->method == group->method)
            result_note_host_node(row, group->reports[i].host_numa_node);
    }
}

/* Drops the routes that can't run, before any buffer is made for them. */
static void drop_impossible_routes(struct trial_state *state)
{
    for (size_t i = 0; i < state->stage->route_count; i++) {
        if (!state->settings[i].is_active)
            continue;
        enum method_id method = state->rows[i].method;
        const struct open_reply *opened = runner_probe(state->runner, method);
        if (opened->info.version[0])
            memcpy(state->rows[i].library_version, opened->info.version,
                   sizeof opened->info.version);
        struct error error;
        state->rows[i].was_skipped =
            opened->error.kind == ERROR_NONE &&
            !hangs_allow(&state->runner->hangs, method, &state->stage->routes[i].resolved,
                         &state->settings[i], &error);
        if (opened->error.kind != ERROR_NONE)
            fail_group(state, &state->runner->groups[method], &opened->error);
        else if (state->rows[i].was_skipped)
            fail_route(state, i, &error);
        else if (state->stage->routes[i].resolved.executor &&
                 opened->info.no_gpu_memory.kind != ERROR_NONE)
            fail_route(state, i, &opened->info.no_gpu_memory);
    }
}

/* Brings the buffers and lanes to what the routes still active need. */
static void get_ready(struct trial_state *state, struct worker_group *group)
{
    struct error error;
    if (!group_set_up(group, state->stage, state->plan->sampling.memory, state->runner->staging,
                      &error)) {
        fail_group(state, group, &error);
        return;
    }
    note_host_placement(state, group);
    absorb_reports(state, group);
    for (bool is_ready = false; !is_ready && !group->has_hung && !group->needs_new_buffers;)
        is_ready = group_set_lanes(group, state->trial, state->settings, &error)
                       ? absorb_reports(state, group)
                       : !fail_group(state, group, &error);
}

/* Sets up to `wanted_count` slots for each transfer, which are poisoned and lie one after another.
 */
static void take_slots(struct trial_state *state, uint64_t wanted_count)
{
    struct copy_request *request = state->request;
    const struct stage *stage = state->stage;
    for (size_t i = 0; i < stage->route_count; i++)
        wanted_count =
            min_u64(wanted_count, stage->routes[i].buffer_bytes /
                                      shape_slot_bytes(state->trial->transfers[i].shape));
    request->count = (uint32_t)wanted_count;
    for (size_t i = 0; i < stage->route_count; i++) {
        struct shape shape = state->trial->transfers[i].shape;
        struct worker_group *group = &state->runner->groups[state->rows[i].method];
        struct slot *next =
            i < group->transfer_count ? &group->routes[i].next_slot : &(struct slot){0};
        /* Wrapping early keeps a round's copies back to back, with no check between them. */
        if (!range_fits(next->offset_bytes, wanted_count * shape_slot_bytes(shape),
                        stage->routes[i].buffer_bytes))
            *next = (struct slot){.lap = next->lap + 1};
        request->slots[i] = (struct copy_slots){shape, *next};
        *next = slot_after(*next, shape, wanted_count);
    }
}

/* Returns whether every transfer made its copies. `was_late` tells of a missed common start. */
static bool copy_together(struct trial_state *state, const struct busy_groups *groups,
                          bool *was_late)
{
    struct error error;
    for (size_t i = 0; i < groups->count; i++)
        if (!group_serve(groups->items[i], state->request, &error))
            return fail_group(state, groups->items[i], &error);
    state->request->start_ns =
        groups->need_common_start ? clock_now_ns() + state->runner->start_lead_ns : 0;
    for (size_t i = 0; i < groups->count; i++)
        group_start_copy(groups->items[i], state->request);
    bool all_sound = true;
    for (size_t i = 0; i < groups->count; i++) {
        struct worker_group *group = groups->items[i];
        bool has_answered = group_finish_copy(group, state->request->count, state->samples, &error);
        for (size_t j = 0; has_answered && j < group->transfer_count; j++)
            *was_late |= group->reports[j].was_late;
        all_sound &= has_answered ? absorb_reports(state, group) : fail_group(state, group, &error);
    }
    return all_sound;
}

static void verify(struct trial_state *state, struct worker_group *group)
{
    struct error error;
    if (!group_verify(group, state->request, &error)) {
        fail_group(state, group, &error);
        return;
    }
    for (size_t i = 0; i < state->stage->route_count; i++)
        group->needs_new_buffers |= group->reports[i].error.kind != ERROR_NONE &&
                                    group->reports[i].culprit.step != STEP_COPY;
    absorb_reports(state, group);
}

/* Bare copies repeat the round's timed ones, which are the last of each row's samples. */
static void keep_samples(struct trial_state *state, struct copies_left *left)
{
    const struct copy_request *request = state->request;
    size_t route_count = state->stage->route_count;
    bool is_repeat = left->timed_count == 0;
    uint32_t *untimed_left = is_repeat ? &left->untimed_bare_count : &left->untimed_count;
    uint32_t untimed_count = (uint32_t)min_u64(*untimed_left, request->count);
    for (size_t i = 0; i < route_count; i++) {
        struct result *row = &state->rows[i];
        row->incident_streak = 0;
        if (!state->settings[i].is_active || row->status != STATUS_OK)
            continue;
        if (!ARRAY_RESERVE(row->samples, row->sample_count + request->count,
                           row->sample_capacity)) {
            fail_route(state, i,
                       &(struct error){ERROR_UNAVAILABLE, "out of memory for its samples"});
            continue;
        }
        for (uint32_t j = untimed_count; j < request->count; j++) {
            struct sample *sample = &state->samples[j * route_count + i];
            sample->round = state->round;
            if (!is_repeat) {
                row->samples[row->sample_count++] = *sample;
                continue;
            }
            struct sample *first =
                &row->samples[row->sample_count - left->bare_count + j - untimed_count];
            first->bare = (struct host_times){sample->start_ns, sample->built_ns, sample->posted_ns,
                                              sample->done_ns};
            first->load_ns = sample->load_ns; /* so that both losses are of the same copies */
        }
    }
    *untimed_left -= untimed_count;
    *(is_repeat ? &left->bare_count : &left->timed_count) -= request->count - untimed_count;
}

/* The check leaves a host buffer in the cache of the process that holds it, and not the copier's.
 */
static bool needs_priming(const struct trial_state *state)
{
    const struct planned_transfer *transfer = state->trial->transfers;
    return state->plan->sampling.keeps_host_buffers_cached && state->stage->route_count == 1 &&
           method_has(transfer->method, COPIES_BETWEEN_PROCESSES) &&
           !state->stage->routes->resolved.executor &&
           transfer->settings.ucx.operation != OPERATION_SEND && transfer->shape.block_count == 1 &&
           transfer->shape.block_bytes <= MOST_PRIMED_BYTES;
}

/* Makes and checks as many of the copies left as fit in the buffers. Only checked copies count. */
static void copy_some(struct trial_state *state, const struct busy_groups *groups,
                      struct copies_left *left)
{
    const struct sampling *sampling = &state->plan->sampling;
    struct runner *runner = state->runner;
    bool is_bare = left->timed_count == 0;
    *state->request =
        (struct copy_request){.watch_start = sampling->watch_start && !is_bare,
                              .is_bare = is_bare || sampling->is_prelaunched,
                              .is_prelaunched = sampling->is_prelaunched,
                              .priming_count = needs_priming(state) ? PRIMING_COPY_COUNT : 0,
                              .read_by_kernel = sampling->read_by_kernel,
                              .load = state->trial->load};
    /* A common start is set for each copy. A load is one sample of many copies. */
    bool has_load = state->trial->load.kind != LOAD_NONE;
    uint32_t wanted_count = is_bare ? left->untimed_bare_count + left->bare_count
                                    : left->untimed_count + left->timed_count;
    take_slots(state, min_u64(has_load ? MOST_COPIES_PER_REQUEST : wanted_count,
                              groups->need_common_start ? 1 : MOST_COPIES_PER_REQUEST));
    runner->start_lead_ns = max_u64(runner->start_lead_ns, LEAST_START_LEAD_NS);
    bool was_late = false;
    bool has_copied = copy_together(state, groups, &was_late);
    bool does_count = has_copied;
    if (has_load && has_copied)
        state->request->count =
            (uint32_t)min_u64(state->request->count, groups->items[0]->reports->copy_count);
    for (size_t i = 0; i < groups->count; i++) {
        /* Some slots are written and others not, so the other transfers start again. */
        groups->items[i]->needs_new_buffers |= !has_copied;
        if (has_copied && !state->trial->load.is_alone)
            verify(state, groups->items[i]);
        does_count &= !groups->items[i]->has_hung && !groups->items[i]->needs_new_buffers;
    }
    if (has_load)
        state->request->count = 1;
    if (was_late && runner->start_lead_ns < MOST_START_LEAD_NS)
        runner->start_lead_ns *= 4;
    else if (does_count)
        keep_samples(state, left);
}

/*
 * Timestamps and events take time of their own. So where that would show, each copy is made a
 * second time without them, and the host's clock times that one.
 */
static bool needs_bare_copies(const struct trial_state *state)
{
    const struct sampling *sampling = &state->plan->sampling;
    bool has_load = state->trial->load.kind != LOAD_NONE;
    bool needs = false;
    for (const struct result *row = state->rows; row < state->rows + state->stage->route_count;
         row++) {
        bool is_fast = row->resolved.link_class == LINK_CLASS_LOCAL && !has_load;
        needs |=
            method_has(row->method, PAYS_FOR_TIMESTAMPS) &&
            row->bytes * row->batch < LEAST_BYTES_THAT_HIDE_A_STAMP * (is_fast ? LOCAL_SPEEDUP : 1);
    }
    return needs && sampling->ranks_methods && !sampling->is_prelaunched &&
           !state->trial->load.is_alone;
}

static double count_of(struct copies_left left)
{
    return (double)left.untimed_count + left.timed_count + left.untimed_bare_count +
           left.bare_count;
}

static size_t active_count(const struct trial_state *state)
{
    size_t count = 0;
    for (size_t i = 0; i < state->stage->route_count; i++)
        count += state->settings[i].is_active;
    return count;
}

static void show_progress(const struct trial_state *state, double done_share)
{
    const struct runner *runner = state->runner;
    double done_work = runner->done_work + runner->round_work * done_share;
    if (runner->settings.show_progress)
        runner->settings.show_progress(&(struct progress){state->rows, state->stage->route_count,
                                                          done_work / runner->total_work});
}

void take_round(struct trial_state *state, uint32_t untimed_count, uint32_t timed_count)
{
    struct runner *runner = state->runner;
    size_t ready_count = 0;
    /* The copies that are ranked get the same warm-up by every method. */
    const struct copies_left all =
        needs_bare_copies(state)
            ? (struct copies_left){untimed_count > 0, timed_count, untimed_count, timed_count}
            : (struct copies_left){untimed_count, timed_count, 0, 0};
    struct copies_left left = all;
    while (left.timed_count + left.bare_count > 0 && active_count(state) > 0 &&
           !runner_has_stopped(runner)) {
        show_progress(state, 1 - count_of(left) / count_of(all));
        drop_impossible_routes(state);
        struct busy_groups groups = find_busy_groups(state);
        bool is_ready = active_count(state) == ready_count;
        for (size_t i = 0; i < groups.count; i++)
            is_ready &= !groups.items[i]->needs_new_buffers;
        if (is_ready && groups.count > 0)
            copy_some(state, &groups, &left);
        for (size_t i = 0;
             !is_ready && i < groups.count && (i == 0 || !groups.items[i - 1]->has_hung); i++)
            get_ready(state, groups.items[i]);
        ready_count = is_ready ? ready_count : active_count(state);
        for (size_t i = 0; i < groups.count; i++) {
            if (groups.items[i]->has_hung) {
                runner_absorb_hang(runner, groups.items[i]);
                ready_count = 0;
            }
        }
    }
}
