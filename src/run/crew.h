/* One method's workers, and the buffers that they hold. For the runner, and for net's stand-in. */
#ifndef SDMABENCH_RUN_CREW_H
#define SDMABENCH_RUN_CREW_H

#include "run/child.h"
#include "run/hangs.h"
#include "run/runner.h"

/* Starting a runtime, pinning memory or creating a queue can take long without being a hang. */
#define SETUP_ALLOWANCE_NS (30 * NS_PER_SECOND)

enum {
    ACTIVE_SIDE,
    PASSIVE_SIDE,
    SIDE_LIMIT
};

struct crew {
    enum method_id method;
    const struct machine *machine;
    const struct runner_settings *settings;
    const struct hangs *hangs;
    enum {
        CREW_IDLE,
        CREW_STARTING,
        CREW_READY,
        CREW_OUT, /* unavailable or dead, as opened.error says */
    } state;
    struct child children[SIDE_LIMIT];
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

void crew_fill_open_request(const struct machine *machine, const struct runner_settings *settings,
                            struct open_request *request);
/* Adds one worker's report on a transfer to the others'. */
void crew_merge_report(struct transfer_report *merged, const struct transfer_report *report);

void crew_start(struct crew *crew);
/* Returns whether the method can run. */
bool crew_probe(struct crew *crew);
void crew_dismiss(struct crew *crew);
bool crew_end(struct crew *crew, struct error *error);

/* Whether its workers have just the buffers that the stage needs, fit for use. */
bool crew_holds(const struct crew *crew, const struct stage *stage, enum memory_kind memory);
/* Whether the stage is the way back, so that setting up for it takes no more memory. */
bool crew_can_swap_buffers(const struct crew *crew, const struct stage *stage,
                           enum memory_kind memory);

/*
 * Each of these fails, with `error`, only if the whole request did; otherwise crew->reports has
 * each transfer's outcome. A stage of NULL gives the buffers up.
 */
bool crew_set_up(struct crew *crew, const struct stage *stage, enum memory_kind memory,
                 const struct staging_engines *staging, struct error *error);
bool crew_set_lanes(struct crew *crew, const struct transfer_settings *settings,
                    struct error *error);
/* `samples` has room for request->count for each transfer. */
bool crew_copy(struct crew *crew, const struct copy_request *request, struct sample *samples,
               struct error *error);
bool crew_verify(struct crew *crew, const struct copy_request *request, struct error *error);

/* Sets the request's slots: up to `wanted_count` that are poisoned and lie one after another. */
void crew_take_slots(struct crew *crew, uint32_t wanted_count, struct copy_request *request);

#endif
