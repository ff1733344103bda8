#ifndef SDMABENCH_REPORT_BENCH_TABLE_H
#define SDMABENCH_REPORT_BENCH_TABLE_H

#include <stdio.h>

#include "measure/winners.h"

/* Each route's sizes with the methods side by side, or a pattern's matrices; then the winners. */
void bench_table_print(const struct machine *machine, const struct results *results,
                       const struct winners *winners, bool as_matrices, FILE *out);

#endif
