#include "run/round.h"

#include <string.h>

#include "base/array.h"
#include "base/stop.h"

/* From here on, the 2 us of a timestamp packet are under 0.3% of the fastest copy. */
#define LEAST_BYTES_THAT_HIDE_A_STAMP (64 * MIB)

/* The copies that a turn has yet to make, in this order. */
struct copies_left {
    uint32_t untimed_count;
    uint32_t timed_count;
    uint32_t bare_count;
};

static void fail_route(struct trial_state *state, size_t route, const struct error *error)
{
    /* The two routes of a broadcast can only run together. */
    for (size_t i = 0; i < state->stage->route_count; i++) {
        if (i != route && !state->stage->is_broadcast)
            continue;
        if (i == route || error->kind != ERROR_CORRUPT)
            result_fail(&state->rows[i], error);
        state->settings[i].is_active = false;
    }
}

static void fail_all(struct trial_state *state, const struct error *error)
{
    /* A signal to the whole job ends the workers too, which is no fault of theirs. */
    bool is_shutdown = stop_signal() != 0 && error->kind == ERROR_FAULT;
    for (size_t i = 0; i < state->stage->route_count; i++) {
        if (state->settings[i].is_active && !is_shutdown)
            fail_route(state, i, error);
        state->settings[i].is_active = false;
    }
}

/* Takes in the group's reports, and returns whether every route that was active still is. */
static bool absorb_reports(struct trial_state *state)
{
    bool all_sound = true;
    for (size_t i = 0; i < state->stage->route_count; i++) {
        const struct transfer_report *report = &state->group->reports[i];
        struct result *row = &state->rows[i];
        bool is_hang = report->error.kind == ERROR_HANG;
        if (is_hang && !state->trial->routes[i].settings.is_active) {
            /* Its buffers were being made for another trial, so it has no row to say so. */
            struct error error = report->error;
            error_prefix(&error, "preparing %s", row->route);
            fail_all(state, &error);
            all_sound = false;
        }
        if (!state->trial->routes[i].settings.is_active ||
            (!state->settings[i].is_active && !is_hang && report->checked_count == 0))
            continue;
        row->copy_count += report->copy_count;
        row->checked_count += report->checked_count;
        row->wrong_count += report->wrong_count;
        row->was_read_by_kernel |= report->was_read_by_kernel;
        if (report->path[0])
            memcpy(row->path, report->path, sizeof row->path);
        if (report->error.kind == ERROR_NONE)
            continue;
        if (row->status == STATUS_OK || is_hang)
            row->culprit = report->culprit;
        bool is_wrong_copy =
            report->error.kind == ERROR_CORRUPT && report->culprit.step == STEP_COPY;
        if (is_wrong_copy && state->plan->sampling.counts_wrong_copies) {
            result_fail(row, &report->error);
            continue;
        }
        fail_route(state, i, &report->error);
        all_sound = false;
    }
    return all_sound;
}

static void note_host_placement(struct trial_state *state)
{
    for (size_t i = 0; i < state->stage->route_count && !state->plan->machine->simulated; i++) {
        struct result *row = &state->rows[i];
        struct route_end *end = row->destination.pci[0] ? &row->source : &row->destination;
        int found = state->group->reports[i].host_numa_node;
        if (found < 0 || end->pci[0] || end->numa_node == found)
            continue;
        if (end->numa_node >= 0)
            result_warn(row, "the host buffer is on NUMA node %d, not %d", found, end->numa_node);
        end->numa_node = found;
    }
}

/* Drops the routes that can't run, before any buffer is made for them. */
static void drop_impossible_routes(struct trial_state *state)
{
    const struct open_reply *opened = runner_probe(state->runner, state->trial->method);
    if (opened->error.kind != ERROR_NONE)
        fail_all(state, &opened->error);
    for (size_t i = 0; i < state->stage->route_count; i++) {
        if (!state->settings[i].is_active)
            continue;
        if (opened->info.version[0])
            memcpy(state->rows[i].library_version, opened->info.version,
                   sizeof opened->info.version);
        struct error error;
        if (!hangs_allow(&state->runner->hangs, state->trial->method,
                         &state->stage->routes[i].resolved, &state->settings[i], &error))
            fail_route(state, i, &error);
        else if (state->stage->routes[i].resolved.executor &&
                 opened->info.no_gpu_memory.kind != ERROR_NONE)
            fail_route(state, i, &opened->info.no_gpu_memory);
    }
}

/* Brings the buffers and lanes to what the routes still active need. */
static bool get_ready(struct trial_state *state, struct error *error)
{
    struct worker_group *group = state->group;
    if (!group_set_up(group, state->stage, state->plan->sampling.memory, state->runner->staging,
                      error))
        return false;
    note_host_placement(state);
    absorb_reports(state);
    do {
        if (group->has_hung)
            return true;
        if (!group_set_lanes(group, state->settings, error))
            return false;
    } while (!absorb_reports(state));
    return true;
}

static bool keep_samples(struct trial_state *state, const struct sample *samples, uint32_t first,
                         uint32_t count, struct error *error)
{
    size_t route_count = state->stage->route_count;
    for (size_t i = 0; i < route_count; i++) {
        struct result *row = &state->rows[i];
        if (!state->trial->routes[i].settings.is_active || row->status != STATUS_OK)
            continue;
        if (!ARRAY_RESERVE(row->samples, row->sample_count + count, row->sample_capacity))
            return FAIL_NO_MEMORY(error);
        for (uint32_t j = first; j < count; j++)
            row->samples[row->sample_count++] = samples[j * route_count + i];
    }
    return true;
}

/* The bare copies repeat the turn's timed ones, which are the last of each row's samples. */
static void keep_bare_times(struct trial_state *state, const struct sample *samples, uint32_t count,
                            uint32_t left_count)
{
    size_t route_count = state->stage->route_count;
    for (size_t i = 0; i < route_count; i++) {
        struct result *row = &state->rows[i];
        if (!state->trial->routes[i].settings.is_active || row->status != STATUS_OK)
            continue;
        for (uint32_t j = 0; j < count; j++) {
            const struct sample *bare = &samples[j * route_count + i];
            struct sample *kept = &row->samples[row->sample_count - left_count + j];
            kept->bare.built_ns = bare->built_ns;
            kept->bare.posted_ns = bare->posted_ns;
            kept->bare.done_ns = bare->done_ns;
        }
    }
}

/* Makes and checks as many of the copies left as fit in the buffers. Only checked copies count. */
static bool copy_some(struct trial_state *state, struct copies_left *left, struct sample *samples,
                      struct error *error)
{
    const struct sampling *sampling = &state->plan->sampling;
    struct worker_group *group = state->group;
    bool is_bare = left->timed_count == 0;
    struct copy_request request = {.shape = state->trial->shape,
                                   .watch_start = sampling->watch_start && !is_bare,
                                   .is_bare = is_bare,
                                   .read_by_kernel = sampling->read_by_kernel,
                                   .load = state->trial->load};
    uint32_t wanted_count = is_bare ? left->bare_count : left->untimed_count + left->timed_count;
    group_take_slots(group, (uint32_t)min_u64(wanted_count, MOST_COPIES_PER_REQUEST), &request);
    if (!group_copy(group, &request, samples, error))
        return false;
    if (!absorb_reports(state)) {
        /* Some slots are written and others not, so the other routes start again. */
        group->needs_new_buffers = true;
        return true;
    }
    if (!request.load.is_alone) {
        if (!group_verify(group, &request, error))
            return false;
        for (size_t i = 0; i < state->stage->route_count; i++)
            group->needs_new_buffers |= group->reports[i].error.kind != ERROR_NONE &&
                                        group->reports[i].culprit.step != STEP_COPY;
        absorb_reports(state);
    }
    if (group->has_hung)
        return true; /* any routes that go on make these copies again */
    if (is_bare) {
        keep_bare_times(state, samples, request.count, left->bare_count);
        left->bare_count -= request.count;
        return true;
    }
    uint32_t untimed_count = (uint32_t)min_u64(left->untimed_count, request.count);
    left->untimed_count -= untimed_count;
    left->timed_count -= request.count - untimed_count;
    return keep_samples(state, samples, untimed_count, request.count, error);
}

/*
 * The other methods mark their start before the host's clock runs, but sdma's first timestamp must
 * be in the ring right before the copy. So where that would show, each copy is made a second time
 * with nothing but its fence, and the host's clock times that one.
 */
static bool needs_bare_copies(const struct trial_state *state)
{
    return state->plan->sampling.ranks_methods && state->trial->method == METHOD_SDMA &&
           shape_bytes(state->trial->shape) < LEAST_BYTES_THAT_HIDE_A_STAMP;
}

static double count_of(struct copies_left left)
{
    return (double)left.untimed_count + left.timed_count + left.bare_count;
}

static size_t active_count(const struct trial_state *state)
{
    size_t count = 0;
    for (size_t i = 0; i < state->stage->route_count; i++)
        count += state->settings[i].is_active;
    return count;
}

static void show_progress(const struct trial_state *state, double done_share_of_turn)
{
    const struct runner *runner = state->runner;
    double done_work = runner->done_work + runner->round_work * done_share_of_turn;
    if (runner->settings.show_progress)
        runner->settings.show_progress(
            &(struct progress){state->stage, state->trial, done_work / runner->total_work});
}

void take_round(struct trial_state *state, uint32_t untimed_count, uint32_t timed_count,
                struct sample *samples)
{
    struct runner *runner = state->runner;
    size_t ready_count = 0;
    const struct copies_left all = {untimed_count, timed_count,
                                    needs_bare_copies(state) ? timed_count : 0};
    struct copies_left left = all;
    while (left.timed_count + left.bare_count > 0 && active_count(state) > 0 &&
           !runner_has_stopped(runner)) {
        show_progress(state, 1 - count_of(left) / count_of(all));
        drop_impossible_routes(state);
        struct error error;
        bool is_ready = active_count(state) == ready_count && !state->group->needs_new_buffers;
        if (active_count(state) == 0)
            break;
        if (!(is_ready ? copy_some(state, &left, samples, &error) : get_ready(state, &error)))
            fail_all(state, &error);
        if (!is_ready)
            ready_count = active_count(state);
        if (state->group->has_hung) {
            runner_absorb_hang(runner, state->group);
            ready_count = 0;
        }
    }
}
