#ifndef SDMABENCH_COMMANDS_BENCH_REPORT_H
#define SDMABENCH_COMMANDS_BENCH_REPORT_H

#include <stdio.h>

#include "result/winners.h"

/* Each route's sizes with the methods side by side, or a pattern's matrices; then the winners. */
void bench_table_print(const struct machine *machine, const struct results *results,
                       const struct winners *winners, bool as_matrices, FILE *out);

#endif
