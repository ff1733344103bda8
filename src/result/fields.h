/* A row's saved fields, listed once for JSON and CSV, for writing and for reading. */
#ifndef SDMABENCH_RESULT_FIELDS_H
#define SDMABENCH_RESULT_FIELDS_H

#include <jansson.h>

#include "result/result.h"

/* A field that does not apply, such as the rate of a corrupt copy, is left out. */
json_t *result_to_json(const struct result *row);
json_t *result_list_to_json(const struct result_list *rows);
json_t *engines_to_json(const struct copy_settings *settings);

/*
 * Sets what the object has, and passes over a member of the wrong type. Fails, with ERROR_INPUT,
 * only for an unknown status, or for a size or rate that is not a number from 0 up.
 */
bool result_from_json(const json_t *object, struct result *row, struct error *error);

/* The fields in order, and then NULL. Every CSV file has a column for the common ones. */
const char *result_common_field(size_t index, bool only_common);

/*
 * Two rows measure the same thing if they agree in both of these, whichever job or release made
 * them. The first is the physical route, and the second how it was copied.
 */
struct text result_ends(const struct result *row);
struct text result_manner(const struct result *row);

#endif
