/* What every JSON document starts with: its schema, its command, and where it was made. */
#ifndef SDMABENCH_RESULT_DOCUMENT_H
#define SDMABENCH_RESULT_DOCUMENT_H

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "topology/machine.h"

enum {
    DOCUMENT_SCHEMA = 1
};

/* The line that heads every table from a simulated machine. */
#define SIMULATED_BANNER "SIMULATED machine (kfdsim): no figure here says anything about hardware."

json_t *document_new(const char *command, const struct machine *machine);

/* Adds to system.versions, unless the version is empty. */
void document_set_version(json_t *document, const char *component, const char *version);

/* Adds "uuid", "serial" and "slot", each after `prefix`, as far as they are known. */
void document_identify_gpu(json_t *object, const char *prefix, const struct machine *machine,
                           const struct node *gpu);

/* A JSON string of any bytes: those that are not printable UTF-8 become '?'. */
json_t *json_printable(const char *text);

void document_print(const json_t *document, FILE *out);

/* Printable, and safe as part of a file name. */
const char *host_name(void);

#define FOR_EACH_IN(item, array) \
    for (size_t item##_index = 0; ((item) = json_array_get(array, item##_index)); item##_index++)

/* The array that an object has under `key`, which is made if need be. */
static inline json_t *array_under(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, json_array());
    return json_object_get(object, key);
}

/* A member of a saved object; "" or 0 if it is absent or of another type. */
static inline const char *saved_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double saved_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline bool saved_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(saved_text(object, key), text) == 0;
}

/* Any number, brought into the range of a count. */
static inline uint64_t saved_count(const json_t *number)
{
    return (uint64_t)fmin(fmax(json_number_value(number), 0), 0x1p60);
}

#endif
