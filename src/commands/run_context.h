/* What every command that copies does before and after its own plan. */
#ifndef SDMABENCH_COMMANDS_RUN_CONTEXT_H
#define SDMABENCH_COMMANDS_RUN_CONTEXT_H

#include "commands/run.h"
#include "commands/sweep.h"
#include "output/results.h"
#include "run/budget.h"
#include "run/runner.h"

struct run_context {
    const struct options *options;
    struct machine machine;
    struct tuning *tuning;
    struct sweep sweep;
    struct route_list routes;
    struct plan plan;
    struct budget budget;
    struct runner *runner;
    uint32_t hardware_queue_limits[METHOD_COUNT];
    struct results results;
    bool has_run;
    enum exit_code exit_code; /* from what went wrong outside the rows */
    struct error failure;     /* the last such thing */
};

/* Loads the machine and reads the sweep from the options. Close the job even if this fails. */
bool run_open(struct run_context *run, const struct options *options,
              struct sweep_defaults on_hardware, struct sweep_defaults simulated,
              struct error *error);

/* --timeout, or the default for the sweep's largest copy. */
uint64_t run_timeout_ns(const struct run_context *run);

/*
 * Starts the workers of the sweep's methods, unless this is a dry run. `needs_kernels` is for a
 * plan with a load, or one whose copies a kernel reads.
 */
bool run_start(struct run_context *run, bool needs_kernels, struct error *error);

/* Finds other users of the GPUs on the job's routes; true if there are any. Ends our own workers.
 */
bool run_find_other_users(struct run_context *run, bool is_busy[GPU_LIMIT], char *text,
                          size_t text_bytes);
void run_warn_of_other_users(struct run_context *run);
/* Who is on one GPU, our own workers included; false if nobody is. */
bool run_describe_users(const struct run_context *run, size_t gpu, char *text, size_t text_bytes);

/* Fits job->plan, runs it unless this is a dry run, and adds to job->results. */
bool run_plan(struct run_context *run, struct error *error);

/* Prints job->plan, which has been through job_run_plan(). */
void run_print_dry_run(const struct run_context *run, FILE *out);

/* Ends the workers, and returns the document with the results. The caller releases it. */
json_t *run_finish(struct run_context *run);

/* For a format other than the table. */
void run_print_document(const struct run_context *run, const json_t *document, FILE *out);

enum exit_code exit_code_for_status(enum status status);

/* The code that the rows call for. Rows that failed are also named on stderr. */
enum exit_code run_exit_code(const struct run_context *run);

void run_close(struct run_context *run);

#endif
