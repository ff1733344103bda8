/* Runs plans through worker processes. The process that calls this never opens a GPU. */
#ifndef SDMABENCH_RUN_RUNNER_H
#define SDMABENCH_RUN_RUNNER_H

#include "run/plan.h"

/* Workers on other nodes, which stand in for a method's own. Each is known by its rank. */
struct transport {
    void *context;
    uint32_t worker_count;
    void (*send)(void *context, uint32_t worker, enum message_type type,
                 const struct message_part *parts, size_t part_count);
    /* The reply has a sound report for each transfer and then `tail_bytes`, until the next wait. */
    bool (*await)(void *context, uint32_t worker, size_t tail_bytes, const void **reply,
                  struct error *error);
    /* Puts in a new row what only they know of the route. */
    void (*label)(void *context, size_t route, struct result *row);
};

struct progress {
    const struct result *row; /* the trial's first */
    size_t route_count;
    double done_fraction; /* of the plan in hand */
};

struct runner_settings {
    uint64_t timeout_ns;
    bool allow_experimental;
    bool keep_going;                              /* after a hang */
    bool verbose;                                 /* pass the workers' output on to stderr */
    bool needs_kernels;                           /* for a load, or for sampling.read_by_kernel */
    uint32_t hardware_queue_limits[METHOD_COUNT]; /* from compute_queues_share() */
    uint64_t own_worker_gpus; /* a bit for each GPU that has workers to itself, by visible index */
    void (*show_progress)(const struct progress *progress); /* may be NULL */
    /* Each trial's rows, while they still have their samples. May be NULL. */
    void (*show_rows)(void *context, const struct result *rows, size_t count);
    void *context;
    const struct transport *remote; /* NULL starts workers here */
};

struct runner;

bool runner_create(const struct machine *machine, struct runner_settings settings,
                   struct runner **runner, struct error *error);

/* Replaces the settings' hardware_queue_limits, for the workers that start from now on. */
void runner_limit_queues(struct runner *runner, const uint32_t limits[METHOD_COUNT]);

/* Starts a method's workers without waiting for them, so that several can start side by side. */
void runner_start(struct runner *runner, enum method_id method);

/* Whether the method can run here, and its version. Starts its workers if need be. */
const struct open_reply *runner_probe(struct runner *runner, enum method_id method);

/* What runner_probe() found, or NULL if the method has not been started. */
const struct open_reply *runner_known(const struct runner *runner, enum method_id method);

/*
 * Runs a plan that has been through plan_fit(), and adds its rows to `results`. What goes wrong
 * with a copy is in its row.
 */
void runner_run(struct runner *runner, const struct plan *plan, struct results *results);

/* What has stopped the run, such as "a hang"; NULL while it goes on. */
const char *runner_stop_cause(const struct runner *runner);

/* Whether nothing more is run. */
bool runner_has_stopped(const struct runner *runner);

/* Ends the workers; a later plan starts new ones. Fails if one of them did not end cleanly. */
bool runner_end_workers(struct runner *runner, struct error *error);

/* Safe on NULL. */
void runner_destroy(struct runner *runner);

/* compute_queues.c. Gives each method's workers their limit on each GPU: the user's, if there is
 * one. It is 0 for a method that does not run or has no HIP, and where the limit is left to HIP. */
void compute_queues_share(const struct machine *machine, const bool has_method[METHOD_COUNT],
                          bool needs_kernels, uint32_t limits[METHOD_COUNT]);

/* The model of a machine with NVIDIA GPUs, which the worker of a method that runs on the runtime
 * asks the driver for. */
bool machine_load_nvidia(enum method_id asked, struct machine *machine, struct error *error);

#endif
