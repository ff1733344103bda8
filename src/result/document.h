/* What every JSON document starts with: its schema, its command, and where it was made. */
#ifndef SDMABENCH_RESULT_DOCUMENT_H
#define SDMABENCH_RESULT_DOCUMENT_H

#include <jansson.h>
#include <stdio.h>

#include "topology/machine.h"

enum {
    DOCUMENT_SCHEMA = 1
};

/* The line that heads every table from a simulated machine. */
#define SIMULATED_BANNER "SIMULATED machine (kfdsim): no figure here says anything about hardware."

/* Returns NULL if memory has run out. */
json_t *document_new(const char *command, const struct machine *machine);

/* Adds to system.versions. */
void document_set_version(json_t *document, const char *component, const char *version);

/* A JSON string of any bytes: those that are not printable UTF-8 become '?'. */
json_t *json_printable(const char *text);

void document_print(const json_t *document, FILE *out);

/* Printable, and safe as part of a file name. */
const char *host_name(void);

#endif
