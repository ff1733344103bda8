/* The part of `latency` in which kernels on two GPUs answer each other. */
#ifndef SDMABENCH_COMMANDS_LATENCY_PING_PONG_H
#define SDMABENCH_COMMANDS_LATENCY_PING_PONG_H

#include "commands/run_context.h"

/* If sdma-gpu is named, appends a stage for each pair of GPUs that the job's routes join. */
bool ping_pong_add_stages(struct run_context *run, struct error *error);

#endif
