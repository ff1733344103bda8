/* All that one run of a command holds, and what its steps can ask for. */
#ifndef SDMABENCH_COMMANDS_RUN_CONTEXT_H
#define SDMABENCH_COMMANDS_RUN_CONTEXT_H

#include "commands/command.h"
#include "output/trace.h"
#include "run/budget.h"
#include "run/round.h"
#include "run/runner.h"

struct run_context {
    const struct command *command;
    const struct options *options;
    void *state; /* the command's own */
    FILE *out;   /* delivered whole at the end, to stdout or to the file of -o */

    struct machine machine;
    struct tuning *tuning;
    struct sweep sweep;
    struct route_list routes;
    struct plan plan;
    struct budget budget;
    struct runner_settings settings; /* prepare() may change them */
    struct runner *runner;
    char users[GPU_LIMIT][256]; /* who else is on each GPU of the routes; mostly empty */
    bool has_run;
    bool is_refused;    /* because of other users: its rows say so, and have no rates */
    bool has_no_output; /* another process reports */

    struct results results;
    json_t *document;
    struct trace trace;
    enum exit_code exit_code;
    struct error failure; /* the last thing that went wrong outside the rows */
};

/*
 * The machine of --topology, or else this one: from KFD, or from a worker where the GPUs are
 * NVIDIA's. Fails with ERROR_UNAVAILABLE, saying what is missing, where there is neither.
 */
bool load_machine(const struct options *options, struct machine *machine, struct error *error);

/* Sets run->tuning to the file of --tuning, if there is one. */
bool run_load_tuning(struct run_context *run, struct error *error);

/* That of --timeout, or else one that suits submissions of up to this size. */
uint64_t run_timeout_ns(const struct options *options, uint64_t largest_bytes);

/* The command's steps from `defaults` to `measure`. */
bool run_measure(struct run_context *run, struct error *error);

/* Fits run->plan, runs it unless this is a dry run, and adds to run->results. */
bool run_plan(struct run_context *run, struct error *error);

/* Ends the workers. One that does not end cleanly is a failure of the run. */
void run_end_workers(struct run_context *run);

/* Says what went wrong, and lets it count in the exit code. */
void run_fail(struct run_context *run, const struct error *error);

/* A heed_users() for commands that would blame an engine for what another user did to its rate. */
void run_refuse_busy_gpus(struct run_context *run);

/* ucx_advice.c. Adds to a row of the method ucx its share of the link, and any warnings. */
void ucx_advise(struct result *row, bool simulated);

static inline bool run_can_use(const struct run_context *run, enum method_id method)
{
    return run->sweep.has_method[method] && run->budget.can_run[method];
}

/* progress.c: one line on stderr that says how far a run is. It appears only on a terminal. */

/* Where the next plans lie in a run that has many. All zeros: a plan is the whole run. */
struct progress_span {
    uint64_t start_ns;
    uint64_t part; /* of part_count equal ones, each of which is a plan; 0 of 0 if unknown */
    uint64_t part_count;
    uint64_t limit_ns; /* from start_ns; 0 is none */
    bool may_end_early;
};

void progress_follow(struct progress_span span);
void progress_show(const struct progress *progress);

/* Call before anything else is written to the terminal. */
void progress_clear(void);

#endif
