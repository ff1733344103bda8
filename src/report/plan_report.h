/* A plan as --dry-run shows it. */
#ifndef SDMABENCH_REPORT_PLAN_REPORT_H
#define SDMABENCH_REPORT_PLAN_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "measure/budget.h"

/* The value of a document's "plan". */
json_t *plan_to_json(const struct plan *plan, const struct budget *budget);

void plan_print(const json_t *plan, FILE *out);

#endif
