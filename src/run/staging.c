/* Which engines fill and read back each GPU's memory, and what happens when one of them fails at
 * it. */
#include "run/round.h"

/* Enough to get past two bad engines. Later ones may be slow to reach the host. */
enum {
    STAGING_CANDIDATE_COUNT = 4
};

/* Host-facing engines come first. Never one that hung, nor a doubtful one while there is choice. */
static uint64_t find_candidates(const struct runner *runner, const struct node *gpu)
{
    uint64_t usable = engine_mask_all(gpu) & ~runner->hangs.engines[gpu->visible_index];
    uint64_t safe = 0;
    for (uint32_t engine = 0;
         engine < node_engine_count(gpu) && __builtin_popcountll(safe) < STAGING_CANDIDATE_COUNT;
         engine++)
        if (!engine_hang_report(gpu, engine, SUBMITTED_BY_HOST))
            safe |= UINT64_C(1) << engine & usable & ~engine_mask_reserved(gpu);
    return safe ? safe : usable;
}

static uint8_t least_failed(uint64_t engines, const uint32_t *incident_counts)
{
    int best = __builtin_ctzll(engines);
    for (; engines; engines &= engines - 1)
        if (incident_counts[__builtin_ctzll(engines)] < incident_counts[best])
            best = __builtin_ctzll(engines);
    return (uint8_t)best;
}

void staging_choose_engines(struct runner *runner, const struct node *gpu)
{
    struct staging_engines chosen = {.by_driver = node_engine_count(gpu) == 0 ||
                                                  !machine_can_pin_engines(runner->machine)};
    uint64_t candidates = find_candidates(runner, gpu);
    const uint32_t *incident_counts = runner->incident_counts[gpu->visible_index];
    for (size_t way = 0; candidates && way < STAGING_WAY_COUNT; way++) {
        chosen.engines[way] = least_failed(candidates, incident_counts);
        if (!is_power_of_two(candidates))
            candidates &= ~(UINT64_C(1) << chosen.engines[way]);
    }
    /* The same engine again is a better second opinion than one that is known to be worse. */
    if (incident_counts[chosen.engines[1]] > incident_counts[chosen.engines[0]])
        chosen.engines[1] = chosen.engines[0];
    struct staging_engines *staging = &runner->staging[gpu->visible_index];
    bool has_moved = memcmp(staging->engines, chosen.engines, sizeof chosen.engines) != 0;
    *staging = chosen;
    FOR_EACH_METHOD (method)
        runner->groups[method].needs_new_buffers |=
            has_moved && method_has(method, USES_NO_RUNTIME);
}

void staging_note_incident(struct trial_state *state, const struct result *row,
                           const struct transfer_report *report)
{
    struct runner *runner = state->runner;
    const struct culprit *culprit = &report->culprit;
    struct listed_route route = {route_of_preparation(culprit), 0};
    struct copy_settings style = {.by_driver = !culprit->has_engine,
                                  .engine_count = culprit->has_engine,
                                  .engines = {(uint8_t)culprit->engine}};
    struct plan plan = {.machine = runner->machine, .sampling = state->plan->sampling};
    struct stage *stage = plan_add_stage(&plan, "staging", &route, 1);
    struct trial *trial =
        stage_add_trial(&plan, stage, row->method,
                        (struct shape){.block_bytes = row->bytes, .block_count = 1}, &style);
    struct result incident;
    result_start(&plan, stage, trial, 0, &incident);
    plan_free(&plan);
    result_fail(&incident, &report->error);
    TEXT_APPEND(incident.reason, ", while preparing %s", row->route);
    incident.culprit = *culprit;
    incident.copy_count = incident.checked_count = incident.wrong_count = 1;
    results_add_incident(&state->results->incidents, &incident);

    runner->incident_counts[culprit->gpu][culprit->engine] += culprit->has_engine;
    staging_choose_engines(runner, runner->machine->gpus[culprit->gpu]);
}
