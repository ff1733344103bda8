#ifndef SDMABENCH_REPORT_MATRIX_TABLE_H
#define SDMABENCH_REPORT_MATRIX_TABLE_H

#include <stdio.h>

#include "measure/result.h"

/* For each size, batch and method: sources down, destinations across, and then the totals. */
void matrix_table_print(const struct results *results, FILE *out);

#endif
