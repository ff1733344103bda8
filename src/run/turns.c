/* Trials that are compared take turns, round by round, until the answer is clear or time is up. */
#include "base/memory.h"
#include "result/rounds.h"
#include "run/round.h"

double trial_work(const struct stage *stage, const struct trial *trial)
{
    uint64_t bytes = 4 * MIB;
    for (size_t i = 0; i < stage->route_count; i++)
        bytes += shape_bytes(trial->transfers[i].shape);
    return (double)bytes;
}

/*
 * A trial's copies are dealt evenly over the first `round_count` rounds, and later ones are as
 * long. Another trial goes first in each round, so that none always follows the same change of
 * pace.
 */
static void take_one_round(struct trial_state *states, size_t state_count, uint32_t round,
                           uint32_t round_count)
{
    struct runner *runner = states->runner;
    uint32_t warmup_count = states->plan->sampling.warmup_count;
    for (size_t turn = 0; turn < state_count; turn++) {
        struct trial_state *state = &states[(round + turn) % state_count];
        uint64_t total = trial_iteration_count(state->plan, state->trial);
        state->round = round;
        runner->round_work =
            round < round_count ? trial_work(state->stage, state->trial) / round_count : 0;
        /* A worker that has just woken is cold, so each later round has a warm-up of one. */
        take_round(state, round == 0 ? warmup_count : warmup_count > 0,
                   (uint32_t)(total * (round + 1) / round_count - total * round / round_count));
        runner->done_work += runner->round_work;
    }
}

static bool is_answer_clear(const struct trial_state *states, size_t state_count)
{
    bool by_host = states->plan->sampling.ranks_methods;
    const struct result **rows = NEW_ARRAY(const struct result *, state_count);
    bool is_clear = true;
    for (size_t route = 0; is_clear && route < states->stage->route_count; route++) {
        for (size_t i = 0; i < state_count; i++)
            rows[i] = &states[i].rows[route];
        const struct result *fastest = fastest_of(rows, state_count, by_host);
        for (size_t i = 0; fastest && i < state_count; i++) {
            struct ratio ratio = result_ratio(rows[i], fastest, by_host);
            is_clear &= ratio.value == 0 || ratio_is_clear(ratio);
        }
    }
    free((void *)rows);
    return is_clear;
}

/* A group may take twice its even share of the time that is left, since many need none. */
static void take_extra_rounds(struct trial_state *states, size_t state_count, uint32_t round_count,
                              uint64_t round_ns)
{
    struct runner *runner = states->runner;
    uint64_t start_ns = clock_now_ns();
    uint64_t share_ns = min_u64(runner->extra_left_ns,
                                2 * (runner->extra_left_ns / max_u64(runner->groups_left, 1)));
    uint64_t spent_ns = 0;
    for (uint32_t round = round_count;
         round < MOST_ROUNDS && spent_ns + round_ns <= share_ns && !runner_has_stopped(runner) &&
         !is_answer_clear(states, state_count);
         round++) {
        take_one_round(states, state_count, round, round_count);
        spent_ns = clock_now_ns() - start_ns;
    }
    runner->extra_left_ns -= min_u64(spent_ns, runner->extra_left_ns);
}

/* A trial with no rival makes its copies at one go, and each part of them stands for a round. */
static void run_alone(struct trial_state *state, uint32_t total, uint32_t round_count)
{
    take_one_round(state, 1, 0, 1);
    for (struct result *row = state->rows; row < state->rows + state->stage->route_count; row++)
        for (size_t i = 0; i < row->sample_count; i++)
            row->samples[i].round = (uint32_t)(i * round_count / total);
}

void take_turns(struct trial_state *states, size_t state_count)
{
    uint32_t total = trial_iteration_count(states->plan, states->trial);
    uint32_t round_count = (uint32_t)max_u64(1, min_u64(states->plan->sampling.round_count, total));
    if (state_count == 1) {
        run_alone(states, total, round_count);
        return;
    }
    uint64_t round_ns = 0;
    for (uint32_t round = 0; round < round_count; round++) {
        uint64_t start_ns = clock_now_ns();
        take_one_round(states, state_count, round, round_count);
        round_ns = clock_now_ns() - start_ns;
    }
    /* The waves of one set are added up sample by sample, so all must have as many. */
    if (states->stage->wave_count == 1)
        take_extra_rounds(states, state_count, round_count, round_ns);
}
