/* What `sdmabench topo` prints. */
#ifndef SDMABENCH_COMMANDS_TOPO_REPORT_H
#define SDMABENCH_COMMANDS_TOPO_REPORT_H

#include <stdio.h>

#include <jansson.h>

#include "route/survey.h"

enum {
    LABEL_COLUMNS = 10
}; /* "Versions: " */

/* "8 x MI300X (gfx942); 2 more hidden; KFD 1.17". */
void topo_describe_machine(const struct machine *machine, char *text, size_t text_bytes);

void topo_write_heading(FILE *out, const struct machine *machine);

/* The GPUs, and the hidden ones with the reason. */
void topo_write_gpus(FILE *out, const struct machine *machine);

/* Needs a survey of the whole machine. */
void topo_write_matrix(FILE *out, const struct machine *machine, const struct survey *survey);

/* Step by step: variable, node, link, mask, rule. */
void topo_write_explanation(FILE *out, const struct machine *machine,
                            const struct surveyed_route *entry);

/* Needs a survey of the whole machine. */
void topo_write_dot(FILE *out, const struct machine *machine, const struct survey *survey);

void topo_write_csv(FILE *out, const struct survey *survey, bool simulated);

/* Like document_new(), but with the versions of the machine that a capture came from. */
json_t *topo_document_new(const char *command, const struct machine *machine);

/* Adds "gpus", "hidden", "hosts", "routes" and "warnings". */
void topo_add_json(json_t *document, const struct machine *machine, const struct survey *survey);

#endif
