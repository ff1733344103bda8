/*
 * What a command wants measured. A stage is a set of routes whose buffers exist together. A trial
 * is a list of transfers that start together: one for each of the stage's routes, with a method, a
 * shape and settings of its own. Each active transfer gives a row.
 */
#ifndef SDMABENCH_RUN_PLAN_H
#define SDMABENCH_RUN_PLAN_H

#include "method/methods.h"
#include "result/result.h"
#include "route/tuning.h"
#include "run/pattern.h"
#include "worker/protocol.h"

/* Which workers of a group have a route's two buffers, and which of them starts its copies. */
struct holders {
    uint32_t source;
    uint32_t destination;
    uint32_t starter;
};

/* A route for which a list of transfers has named more than its two ends. */
struct placed_route {
    struct route route;
    struct place executor; /* a GPU, or the NUMA node of CPU threads */
    enum memory_kind source_memory;
    enum memory_kind destination_memory;
    uint32_t line;              /* of the list, from 1 */
    uint32_t number;            /* in that line, from 1 */
    uint32_t destination_count; /* of that transfer */
};

struct planned_route {
    struct resolved_route resolved; /* between ranks, it has no GPU or link of this machine */
    struct engine_choice automatic;
    struct placed_route placed; /* all zero unless plan_place_route() made it */
    /* Of the route before it, with which it shares the source, the method and one submission. */
    bool is_further_destination;
    struct buffer_spec source; /* where the buffers lie*/
    struct buffer_spec destination;
    uint64_t buffer_bytes; /* of each, for its slots; plan_fit() sets it */
    struct holders ranks;  /* of a route between ranks */
};

struct planned_transfer {
    enum method_id method;
    struct shape shape;
    struct copy_settings settings;
    enum engine_rule rule;
    char moved_reason[200];  /* empty unless an engine was passed over for a kernel's queue */
    const char *skip_reason; /* static text; it then gets an `unavailable` row and is not run */
};

struct trial {
    struct load load;
    uint32_t group; /* consecutive trials of one group take turns, so drift hits them alike */
    enum role role; /* passed on to the rows, like the next */
    bool is_rerun;  /* of a list of transfers, by another method than the list names */
    uint32_t iteration_count;           /* 0 is the plan's; the first of a group sets its rounds */
    struct planned_transfer *transfers; /* one for each of the stage's routes */
};

struct stage {
    const char *pattern; /* static text */
    uint32_t set;
    uint32_t wave; /* from 1, of wave_count, where a set did not fit at once */
    uint32_t wave_count;

    struct planned_route *routes;
    size_t route_count;
    struct trial *trials;
    size_t trial_count;
    size_t trial_capacity;
    uint64_t min_slot_bytes; /* lets plans with different sizes keep one set of buffers */
};

struct sampling {
    uint32_t iteration_count;
    uint32_t warmup_count;
    uint32_t round_count;
    uint64_t extra_ns; /* for the whole plan: more rounds, where those leave a comparison unclear */
    enum memory_kind memory;
    uint64_t rotation_bytes; /* for each GPU; 0 is twice its last-level cache */
    bool ranks_methods;      /* by the host's clock, so none may pay for being timed by the GPU's */
    bool has_process_per_gpu;
    bool is_prelaunched;
    bool keeps_host_buffers_cached;
    bool watch_start;
    bool read_by_kernel;
    bool counts_wrong_copies; /* go on after a wrong copy, to see how often it happens */
};

struct plan {
    const struct machine *machine;
    const struct tuning *tuning; /* fills in what a style leaves open; may be NULL */
    struct sampling sampling;
    struct stage *stages;
    size_t stage_count;
    size_t stage_capacity;
    uint32_t set_count;
    struct error error; /* the first route or engine that was refused; plan_fit() fails with it */
};

static inline uint32_t trial_iteration_count(const struct plan *plan, const struct trial *trial)
{
    return trial->iteration_count ? trial->iteration_count : plan->sampling.iteration_count;
}

/* The pointers that these give hold until the next stage, or trial, is added. Routes of NULL are
 * left for the caller to fill in. A new trial's transfers are all alike. */
struct stage *plan_add_stage(struct plan *plan, const char *pattern,
                             const struct listed_route *routes, size_t route_count);
struct trial *stage_add_trial(struct plan *plan, struct stage *stage, enum method_id method,
                              struct shape shape, const struct copy_settings *style);

/* Fills in a route of a stage that was added without any. */
void plan_place_route(struct plan *plan, const struct placed_route *placed,
                      struct planned_route *planned);

/* The routes that are the destinations of one submission: from `first` to before `end`. */
struct route_span {
    size_t first;
    size_t end;
};

struct route_span stage_destinations_with(const struct stage *stage, size_t route);

/* Sets how one transfer is copied, given its method and shape. */
void trial_style_transfer(struct plan *plan, const struct stage *stage, struct trial *trial,
                          size_t route, const struct copy_settings *given);

/* AMD's runtime refuses a host-facing engine for an xGMI peer on a GPU that has xGMI engines. */
bool engine_needs_opt_in(const struct resolved_route *route, uint32_t engine);

/* A bit for each GPU that holds a buffer of the plan's or copies one, by visible index. */
bool plan_gpus(const struct plan *plan, uint64_t *gpus, struct error *error);

/* A bit for each method that copies the route in some trial. */
uint32_t stage_methods(const struct stage *stage, size_t route);

static inline bool transfer_will_run(const struct planned_transfer *transfer)
{
    return transfer->settings.is_active && !transfer->skip_reason;
}

/* The way between the culprit's GPU and the host that its step took. */
static inline struct route route_of_preparation(const struct culprit *culprit)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    const struct place gpu = {PLACE_GPU, (uint32_t)culprit->gpu};
    return culprit->step == STEP_FILL ? (struct route){host, gpu, false}
                                      : (struct route){gpu, host, false};
}

/* rows.c. A row that says what is to be copied, with nothing measured yet. */
void result_start(const struct plan *plan, const struct stage *stage, const struct trial *trial,
                  size_t route, struct result *result);

void plan_free(struct plan *plan);

#endif
