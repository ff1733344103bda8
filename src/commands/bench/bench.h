/* The parts of bench. */
#ifndef SDMABENCH_COMMANDS_BENCH_BENCH_H
#define SDMABENCH_COMMANDS_BENCH_BENCH_H

#include <stdio.h>

#include "commands/command.h"
#include "commands/transfers/transfer_list.h"

/* Each route's sizes with the methods side by side, or a pattern's matrices; then the winners. */
void bench_print(const struct machine *machine, const struct results *results, bool as_matrices,
                 FILE *out);

/* For each size, batch and method: sources down, destinations across, and then the totals. */
void bench_print_matrices(const struct results *results, FILE *out);

/* transfer_file.c: the steps check_options and prepare, where there is --transfers. */
bool bench_check_transfer_options(const struct options *options, struct error *error);
bool bench_plan_transfers(struct run_context *run, struct transfer_list *list, struct error *error);

#endif
