/* What each side loses when a copy runs beside kernels. */
#ifndef SDMABENCH_COMMANDS_OVERLAP_REPORT_H
#define SDMABENCH_COMMANDS_OVERLAP_REPORT_H

#include <jansson.h>

#include "output/table_parts.h"

/* The rows are tagged with their enum overlap_role. Prints unless `table` is NULL. */
bool overlap_report(const struct result_list *rows, json_t *document, FILE *table,
                    struct error *error);

#endif
