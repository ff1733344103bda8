/* A row's saved fields, listed once for JSON and CSV, for writing and for reading. */
#ifndef SDMABENCH_RESULT_FIELDS_H
#define SDMABENCH_RESULT_FIELDS_H

#include <jansson.h>

#include "result/result.h"

/* A field that does not apply, such as the rate of a corrupt copy, is left out. */
json_t *result_to_json(const struct result *result);
json_t *total_to_json(const struct result *total);

/* The fields in their order, ending with NULL. */
const char *result_field_name(size_t index);

#endif
