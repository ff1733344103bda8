/* The part of `latency` in which kernels on two GPUs answer each other. */
#ifndef SDMABENCH_CLI_PING_PONG_H
#define SDMABENCH_CLI_PING_PONG_H

#include "cli/job.h"

/* If sdma-gpu is named, appends a stage for each pair of GPUs that the job's routes join. */
bool ping_pong_add_stages(struct job *job, struct error *error);

#endif
