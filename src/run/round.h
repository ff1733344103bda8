/* One trial's copies in one round, and the runner's state that it needs. Used by the runner only.
 */
#ifndef SDMABENCH_RUN_ROUND_H
#define SDMABENCH_RUN_ROUND_H

#include "run/worker_group.h"

struct runner {
    const struct machine *machine;
    struct runner_settings settings;
    struct worker_group groups[METHOD_COUNT];
    struct staging_engines staging[GPU_LIMIT];
    uint32_t incident_counts[GPU_LIMIT][MACHINE_MAX_ENGINES];
    struct hangs hangs;
    bool has_stopped_for_hang;
    bool has_lost_gpu_worker;   /* as in a job, the other processes can't go on without it */
    struct error release_error; /* from between stages, where no row can carry it */
    uint64_t start_lead_ns;     /* how far ahead a common start is set */
    uint64_t extra_left_ns;     /* of the plan's, for the groups of trials that are left */
    size_t groups_left;
    double done_work;
    double round_work;
    double total_work;
};

/* One trial as it runs. */
struct trial_state {
    struct runner *runner;
    const struct plan *plan;
    const struct stage *stage;
    const struct trial *trial;
    struct result *rows;            /* one for each of the stage's routes */
    struct copy_settings *settings; /* likewise; a route that fails becomes inactive */
    struct copy_request *request;   /* room for one, and for its samples */
    struct sample *samples;
    struct results *results;
    uint32_t round;
};

/* staging.c. Sets the engines that fill and read back the GPU's memory from now on. */
void staging_choose_engines(struct runner *runner, const struct node *gpu);

/* Records wrong data in a step that only prepares `row`, and moves the staging off that engine. */
void staging_note_incident(struct trial_state *state, const struct result *row,
                           const struct transfer_report *report);

/* Ends the group that has hung, and keeps the rest of the run off what it hung on, or stops it. */
void runner_absorb_hang(struct runner *runner, struct worker_group *group);

/* turns.c. Gives trials that are compared their rounds. */
void take_turns(struct trial_state *states, size_t state_count);

/* For the progress line: a fixed cost for each trial, and one for its bytes. */
double trial_work(const struct stage *stage, const struct trial *trial);

/* Whatever goes wrong ends up in the rows. */
void take_round(struct trial_state *state, uint32_t untimed_count, uint32_t timed_count);

#endif
