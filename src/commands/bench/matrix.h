#ifndef SDMABENCH_COMMANDS_BENCH_MATRIX_H
#define SDMABENCH_COMMANDS_BENCH_MATRIX_H

#include <stdio.h>

#include "result/result.h"

/* For each size, batch and method: sources down, destinations across, and then the totals. */
void matrix_table_print(const struct results *results, FILE *out);

#endif
