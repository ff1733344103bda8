/* What every command that copies does before and after its own plan. */
#ifndef SDMABENCH_CLI_JOB_H
#define SDMABENCH_CLI_JOB_H

#include "cli/run.h"
#include "cli/sweep.h"
#include "measure/budget.h"
#include "measure/runner.h"
#include "report/result_document.h"

struct job {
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
bool job_open(struct job *job, const struct options *options, struct sweep_defaults on_hardware,
              struct sweep_defaults simulated, struct error *error);

/* --timeout, or the default for the sweep's largest copy. */
uint64_t job_timeout_ns(const struct job *job);

/*
 * Starts the workers of the sweep's methods, unless this is a dry run. `needs_kernels` is for a
 * plan with a load, or one whose copies a kernel reads.
 */
bool job_start(struct job *job, bool needs_kernels, struct error *error);

/* Finds other users of the GPUs on the job's routes; true if there are any. Ends our own workers.
 */
bool job_find_other_users(struct job *job, bool is_busy[GPU_LIMIT], char *text, size_t text_bytes);
void job_warn_of_other_users(struct job *job);
/* Who is on one GPU, our own workers included; false if nobody is. */
bool job_describe_users(const struct job *job, size_t gpu, char *text, size_t text_bytes);

/* Fits job->plan, runs it unless this is a dry run, and adds to job->results. */
bool job_run_plan(struct job *job, struct error *error);

/* Prints job->plan, which has been through job_run_plan(). */
void job_print_dry_run(const struct job *job, FILE *out);

/* Ends the workers, and returns the document with the results. The caller releases it. */
json_t *job_finish(struct job *job);

/* For a format other than the table. */
void job_print_document(const struct job *job, const json_t *document, FILE *out);

enum exit_code exit_code_for_status(enum status status);

/* The code that the rows call for. Rows that failed are also named on stderr. */
enum exit_code job_exit_code(const struct job *job);

void job_close(struct job *job);

#endif
