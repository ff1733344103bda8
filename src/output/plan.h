/* A plan as --dry-run shows it. */
#ifndef SDMABENCH_OUTPUT_PLAN_H
#define SDMABENCH_OUTPUT_PLAN_H

#include <jansson.h>
#include <stdio.h>

#include "run/budget.h"

/* The value of a document's "plan". */
json_t *plan_to_json(const struct plan *plan, const struct budget *budget);

void plan_print(const json_t *plan, FILE *out);

#endif
