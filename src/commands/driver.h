/* The course that bench, engines, latency, overlap and tune all take. */
#ifndef SDMABENCH_COMMANDS_DRIVER_H
#define SDMABENCH_COMMANDS_DRIVER_H

#include "commands/run_context.h"

struct study {
    struct sweep_defaults on_hardware;
    struct sweep_defaults simulated;
    /* Other users of the GPUs make its rows busy, where otherwise they get a warning. */
    bool needs_idle_gpus;
    bool needs_kernels;

    /* Lists job->routes, and refuses bad input. No worker has started yet. */
    bool (*prepare)(struct run_context *run, void *state, struct error *error);
    /* NULL runs the plan that prepare() made. */
    bool (*measure)(struct run_context *run, void *state, struct error *error);
    /* Adds to the document, and prints to `table` unless that is NULL. */
    bool (*report)(struct run_context *run, void *state, json_t *document, FILE *table,
                   struct error *error);
};

enum exit_code study_run(const struct study *study, const struct options *options, void *state,
                         FILE *out);

/* Fails unless each of the job's routes exists and has a GPU at one end. */
bool study_check_routes(const struct run_context *run, struct error *error);

/* For each GPU: from the host, to it, within the GPU, and what it copies with each peer. */
bool study_add_every_route(struct run_context *run, struct error *error);

/* A bit for each engine of --engine. */
uint64_t study_named_engines(const struct options *options);

#endif
