/* bench's tables. */
#ifndef SDMABENCH_COMMANDS_BENCH_BENCH_H
#define SDMABENCH_COMMANDS_BENCH_BENCH_H

#include <stdio.h>

#include "result/winners.h"

/* Each route's sizes with the methods side by side, or a pattern's matrices; then the winners. */
void bench_print(const struct machine *machine, const struct results *results,
                 const struct winners *winners, bool as_matrices, FILE *out);

/* For each size, batch and method: sources down, destinations across, and then the totals. */
void bench_print_matrices(const struct results *results, FILE *out);

/* What was copied together in a total: "all", "from gpu0" or "gpu0 and gpu1", and its wave. */
struct text format_set(const struct result *total);

#endif
