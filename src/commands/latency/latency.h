#ifndef SDMABENCH_COMMANDS_LATENCY_LATENCY_H
#define SDMABENCH_COMMANDS_LATENCY_LATENCY_H

#include "commands/run_context.h"

/* ping_pong.c. If sdma-gpu is named, adds a stage for each pair of GPUs that the routes join. */
void ping_pong_add_stages(struct run_context *run);

static inline bool is_ping_pong(const struct result *row)
{
    return row->settings.ping_pong_role != PING_PONG_NONE;
}

/* phases.c. Adds to a row with a rate what its samples say beyond their median. */
void latency_describe(struct result *row);

/* report.c */
void latency_print(const struct run_context *run, FILE *out);

#endif
