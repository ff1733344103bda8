/* Reading the JSON that a command saved earlier. */
#ifndef SDMABENCH_RESULT_SAVED_H
#define SDMABENCH_RESULT_SAVED_H

#include <jansson.h>

#include "result/document.h"
#include "result/result.h"

struct saved_run {
    const char *path;
    json_t *document; /* for what is not a row */
    const char *command;
    const char *host;
    bool is_simulated;
    struct results results; /* of topo, a row for each route, with nothing measured */
};

/* Fails with ERROR_INPUT, naming the file, if it is too large, cut short, not sdmabench's or of a
 * newer schema. */
bool saved_load(const char *path, struct saved_run *run, struct error *error);

/* Safe on a zeroed run. */
void saved_free(struct saved_run *run);

static inline bool saved_is_from(const struct saved_run *run, const char *command)
{
    return strcmp(run->command, command) == 0;
}

static inline bool saved_has_measurements(const struct saved_run *run)
{
    return !saved_is_from(run, "topo") && !saved_is_from(run, "doctor") &&
           !saved_is_from(run, "compare");
}

/* A member of the document's "system": "versions", "environment", or "firmware" for its GPUs. */
static inline json_t *saved_system(const struct saved_run *run, const char *key)
{
    return json_object_get(json_object_get(run->document, "system"), key);
}

#endif
