/* bench's tables. */
#ifndef SDMABENCH_COMMANDS_BENCH_BENCH_H
#define SDMABENCH_COMMANDS_BENCH_BENCH_H

#include <stdio.h>

#include "result/result.h"

/* Each route's sizes with the methods side by side, or a pattern's matrices; then the winners. */
void bench_print(const struct machine *machine, const struct results *results, bool as_matrices,
                 FILE *out);

/* For each size, batch and method: sources down, destinations across, and then the totals. */
void bench_print_matrices(const struct results *results, FILE *out);

#endif
