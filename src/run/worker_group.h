/* One method's workers, and the buffers that they hold. For the runner, and for net's stand-in. */
#ifndef SDMABENCH_RUN_WORKER_GROUP_H
#define SDMABENCH_RUN_WORKER_GROUP_H

#include "run/hangs.h"
#include "run/runner.h"
#include "run/worker_process.h"

/* Starting a runtime, pinning memory or creating a queue can take long without being a hang. */
#define SETUP_ALLOWANCE_NS (30 * NS_PER_SECOND)

enum {
    ACTIVE_SIDE,
    PASSIVE_SIDE,
    SIDE_LIMIT
};

struct worker_group {
    enum method_id method;
    const struct machine *machine;
    const struct runner_settings *settings;
    const struct hangs *hangs;
    enum {
        GROUP_IDLE,
        GROUP_STARTING,
        GROUP_READY,
        GROUP_OUT, /* unavailable or dead, as opened.error says */
    } state;
    struct worker_process processes[SIDE_LIMIT];
    bool has_opened;
    bool has_hung;
    struct open_reply opened;

    /* The buffers that the workers hold, which are kept while the next stage wants the same. */
    struct transfer_spec *specs;
    struct transfer_report *setup_reports;
    size_t transfer_count;
    bool needs_new_buffers;
    uint64_t buffer_bytes;
    struct slot next_slot;

    /* What the last call below found, for each transfer. */
    struct transfer_report *reports;
};

void group_fill_open_request(const struct machine *machine, const struct runner_settings *settings,
                             struct open_request *request);
/* Adds one worker's report on a transfer to the others'. */
void group_merge_report(struct transfer_report *merged, const struct transfer_report *report);

void group_start(struct worker_group *group);
/* Returns whether the method can run. */
bool group_probe(struct worker_group *group);
void group_dismiss(struct worker_group *group);
bool group_end(struct worker_group *group, struct error *error);

/* Whether its workers have just the buffers that the stage needs, fit for use. */
bool group_holds(const struct worker_group *group, const struct stage *stage,
                 enum memory_kind memory);
/* Whether the stage is the way back, so that setting up for it takes no more memory. */
bool group_can_swap_buffers(const struct worker_group *group, const struct stage *stage,
                            enum memory_kind memory);

/*
 * Each of these fails, with `error`, only if the whole request did; otherwise group->reports has
 * each transfer's outcome. A stage of NULL gives the buffers up.
 */
bool group_set_up(struct worker_group *group, const struct stage *stage, enum memory_kind memory,
                  const struct staging_engines *staging, struct error *error);
bool group_set_lanes(struct worker_group *group, const struct transfer_settings *settings,
                     struct error *error);
/* `samples` has room for request->count for each transfer. */
bool group_copy(struct worker_group *group, const struct copy_request *request,
                struct sample *samples, struct error *error);
bool group_verify(struct worker_group *group, const struct copy_request *request,
                  struct error *error);

/* Sets the request's slots: up to `wanted_count` that are poisoned and lie one after another. */
void group_take_slots(struct worker_group *group, uint32_t wanted_count,
                      struct copy_request *request);

#endif
