/* Reading the JSON that a measuring command saved earlier. */
#ifndef SDMABENCH_RESULT_SAVED_H
#define SDMABENCH_RESULT_SAVED_H

#include <jansson.h>

#include "base/error.h"

/*
 * Fails with ERROR_INPUT, naming the file, if it is cut short, is not sdmabench's, has a newer
 * schema or holds no results. A document that loads has "command", "simulated", "system.host" and
 * "results"; each row has "route", "method", "bytes" and a known "status", and its rates are
 * numbers that are not negative. The caller releases it.
 */
bool saved_load(const char *path, json_t **document, struct error *error);

/* The same, but topo's document, which has no "results", loads too. */
bool saved_load_results_or_topo(const char *path, json_t **document, struct error *error);

/* A member of an object; "" or 0 if it is absent or of another type. */
static inline const char *saved_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double saved_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline bool saved_is_simulated(const json_t *document)
{
    return json_is_true(json_object_get(document, "simulated"));
}

static inline const char *saved_host(const json_t *document)
{
    return saved_text(json_object_get(document, "system"), "host");
}

#endif
