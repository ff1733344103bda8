/* The copies that `check` makes: the proof, the passes, and the retests of what failed. */
#ifndef SDMABENCH_COMMANDS_CHECK_PASSES_H
#define SDMABENCH_COMMANDS_CHECK_PASSES_H

#include "commands/check/checkup.h"
#include "commands/run_context.h"

/* Sets job->plan to the proof and one pass, fitted. */
bool check_plan_dry_run(struct run_context *run, const struct checkup *checkup,
                        struct error *error);

/* Proves each route with small copies, and then makes as many passes as the options ask for. */
bool check_measure(struct run_context *run, struct checkup *checkup, struct error *error);

/* Measures each slow or corrupt route again, alone and on another engine too, and lays blame. */
bool check_retest(struct run_context *run, struct checkup *checkup, struct error *error);

#endif
