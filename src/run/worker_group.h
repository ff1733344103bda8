/* One method's workers, here or on other nodes, and the buffers that they hold. */
#ifndef SDMABENCH_RUN_WORKER_GROUP_H
#define SDMABENCH_RUN_WORKER_GROUP_H

#include "base/clock.h"
#include "run/runner.h"
#include "run/worker_process.h"
#include "worker/protocol.h"

/* Starting a runtime, pinning memory or creating a queue can take long without being a hang. */
#define SETUP_ALLOWANCE_NS (30 * NS_PER_SECOND)

/* One route's buffers, which are kept while the next stage wants the same. */
struct held_route {
    struct transfer_spec spec; /* as its starter sees it */
    struct holders holders;
    struct transfer_report setup_report;
    struct slot next_slot;
};

/* hangs.c: the hangs of a run so far, and what may still be copied after them. */

/* By the GPU's visible index. */
struct hangs {
    uint64_t engines[GPU_LIMIT];
    bool has_unknown_engine[GPU_LIMIT]; /* the driver or a runtime had chosen it */
};

/* Records a transfer's hang. False if that rules nothing more out, so that it could come again. */
bool hangs_record(struct hangs *hangs, enum method_id method, const struct transfer_spec *spec,
                  const struct culprit *culprit);

/* Whether the copy, and the fills and read-backs for it, surely keep off every engine that hung. */
bool hangs_allow(const struct hangs *hangs, enum method_id method,
                 const struct resolved_route *route, const struct copy_settings *settings,
                 struct error *error);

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
    struct worker_process processes[PEER_LIMIT]; /* by GPU, where each has its own */
    enum sharing sharing;
    bool has_opened;
    bool has_hung;
    struct open_reply opened;

    struct held_route *routes;
    size_t transfer_count;
    uint64_t starters; /* a bit for each worker that starts copies; the others only hold buffers */
    bool needs_new_buffers;

    /* What the last call below found, for each transfer. */
    struct transfer_report *reports;
};

/* Whether each of the plan's GPUs has a worker of its own. */
static inline bool group_is_per_gpu(const struct worker_group *group)
{
    return group->settings->own_worker_gpus != 0 && method_has(group->method, SHARES_BUFFERS);
}

/* Whether more than one of its workers starts copies by this node's clock. */
static inline bool group_needs_common_start(const struct worker_group *group)
{
    return group_is_per_gpu(group) && !is_power_of_two(group->starters);
}

/* sharing.c. The way to try first, or after `failed`. SHARING_NONE if none is left. */
enum sharing sharing_choose(enum sharing failed);

/* sharing.c. Has each starter map the buffers that others hold. A failure of one is in its report.
 */
bool sharing_pass_buffers(struct worker_group *group, struct error *error);

void group_fill_open_request(const struct machine *machine, const struct runner_settings *settings,
                             struct open_request *request);

void group_start(struct worker_group *group);
/* Returns whether the method can run. */
bool group_probe(struct worker_group *group);
void group_dismiss(struct worker_group *group);
bool group_end(struct worker_group *group, struct error *error);

/* holders.c. Whether its workers have just the buffers that the stage needs, fit for use. */
bool group_holds(const struct worker_group *group, const struct stage *stage,
                 enum memory_kind memory);
/* holders.c. Whether the stage is the way back, so that setting up for it takes no more memory. */
bool group_can_swap_buffers(const struct worker_group *group, const struct stage *stage,
                            enum memory_kind memory);

/*
 * Each of these fails, with `error`, only if the whole request did; otherwise group->reports has
 * each transfer's outcome. A stage of NULL gives the buffers up.
 */
bool group_set_up(struct worker_group *group, const struct stage *stage, enum memory_kind memory,
                  const struct staging_engines *staging, struct error *error);
bool group_set_lanes(struct worker_group *group, const struct trial *trial,
                     const struct copy_settings *settings, struct error *error);
/* A copy takes three calls, so that several groups can make theirs at the same time. `samples` has
 * room for request->count for each transfer. */
bool group_serve(struct worker_group *group, const struct copy_request *request,
                 struct error *error);
void group_start_copy(struct worker_group *group, const struct copy_request *request);
bool group_finish_copy(struct worker_group *group, uint32_t count, struct sample *samples,
                       struct error *error);
bool group_verify(struct worker_group *group, const struct copy_request *request,
                  struct error *error);

#endif
