/*
 * What a command wants measured. A stage is a set of routes whose buffers exist together. A trial
 * copies over some or all of them at once, in one way, and gives a row for each.
 */
#ifndef SDMABENCH_RUN_PLAN_H
#define SDMABENCH_RUN_PLAN_H

#include "method/methods.h"
#include "route/tuning.h"
#include "run/pattern.h"
#include "worker/protocol.h"

struct planned_route {
    struct resolved_route resolved;
    struct engine_choice automatic;
};

struct trial_route {
    struct transfer_settings settings;
    enum engine_rule rule;
    char moved_reason[200];  /* empty unless an engine was passed over for sdma-gpu */
    const char *skip_reason; /* static text; it then gets an `unavailable` row and is not run */
};

/* What a trial is for, in the commands that have trials of several kinds. */
enum role {
    ROLE_NONE,
    /* overlap first probes, to size its loads and its copy kernel. */
    ROLE_COPY_PROBE,
    ROLE_KERNEL_PROBE, /* the copy kernel with a given number of workgroups */
    ROLE_LOAD_PROBE,
    ROLE_COPY_ALONE,
    ROLE_BESIDE_LOAD,
    ROLE_LOAD_ALONE,
    /* tune */
    ROLE_SEARCH, /* its rows are kept only if they went wrong */
    ROLE_DEFAULT,
    ROLE_CANDIDATE,
};

struct trial {
    enum method_id method;
    struct shape shape;
    struct load load;
    uint32_t group; /* consecutive trials of one group take turns, so drift hits them alike */
    enum role role; /* passed on to the rows */
    uint32_t iteration_count;   /* 0 is the plan's; a group goes by its first trial */
    struct trial_route *routes; /* one for each of the stage's */
};

struct stage {
    const char *pattern; /* static text */
    uint32_t set;
    uint32_t wave; /* from 1, of wave_count, where a set did not fit at once */
    uint32_t wave_count;
    bool is_broadcast; /* of two routes with one source */
    struct planned_route *routes;
    size_t route_count;
    struct trial *trials;
    size_t trial_count;
    size_t trial_capacity;
    uint64_t min_slot_bytes; /* lets plans with different sizes keep one set of buffers */
    uint64_t buffer_bytes;   /* each destination's; plan_fit() sets it */
};

struct sampling {
    uint32_t iteration_count;
    uint32_t warmup_count;
    uint32_t round_count;
    enum memory_kind memory;
    uint64_t rotation_bytes; /* for each GPU; 0 is twice its last-level cache */
    bool ranks_methods;      /* by the host's clock, so none may pay for being timed by the GPU's */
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
};

/* How a trial copies. All zero is the method's own choice throughout. */
struct copy_style {
    bool by_driver;
    bool is_tuned; /* the engines come from a tuning file and not from the user */
    uint8_t engine_count;
    uint8_t engines[STRIPE_ENGINE_LIMIT];
    bool allows_host_engines; /* on xGMI routes */
    uint32_t queue_count;
    uint64_t chunk_bytes;
    struct kernel_shape kernel;
    bool has_ucx_operation; /* otherwise each route gets the one that suits it */
    struct ucx_style ucx;
};

static inline uint32_t trial_iteration_count(const struct plan *plan, const struct trial *trial)
{
    return trial->iteration_count ? trial->iteration_count : plan->sampling.iteration_count;
}

/* The pointers that these give hold until the next stage, or trial, is added. */
bool plan_add_stage(struct plan *plan, const char *pattern, const struct listed_route *routes,
                    size_t route_count, struct stage **stage, struct error *error);
bool stage_add_trial(const struct plan *plan, struct stage *stage, enum method_id method,
                     struct shape shape, const struct copy_style *style, struct trial **trial,
                     struct error *error);

/* Sets how one route of a trial is copied. */
bool trial_style_route(const struct plan *plan, const struct stage *stage, struct trial *trial,
                       size_t route, const struct copy_style *given, struct error *error);

/* Moves the route off engines that are reported to hang when a kernel rings, or skips it. */
void trial_route_suit_gpu_submitter(const struct node *executor, struct trial_route *route);

/* AMD's runtime refuses a host-facing engine for an xGMI peer on a GPU that has xGMI engines. */
bool engine_needs_opt_in(const struct resolved_route *route, uint32_t engine);

bool stage_uses_method(const struct stage *stage, enum method_id method);

void stage_free(struct stage *stage);
void plan_free(struct plan *plan);

#endif
