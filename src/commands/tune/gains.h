/* Putting a confirmed change into words. */
#ifndef SDMABENCH_COMMANDS_TUNE_GAINS_H
#define SDMABENCH_COMMANDS_TUNE_GAINS_H

#include "commands/tune/contest.h"

/* For the routes of GPU `judge`, or for WHOLE_SET. The two may be of different methods. */
bool gains_add(const struct arena *arena, size_t size, int judge, const struct contender *before,
               const struct contender *after, struct error *error);

#endif
