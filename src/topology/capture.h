/* Writes a machine to a folder that machine_load() and kfdsim can replay; docs/topology.md. */
#ifndef SDMABENCH_TOPOLOGY_CAPTURE_H
#define SDMABENCH_TOPOLOGY_CAPTURE_H

#include <jansson.h>

#include "topology/fabric.h"

/*
 * `dir` must be new or empty. It appears whole or not at all. `environment` has the variables
 * to record; a capture of a capture keeps its own.
 */
bool capture_save(const struct machine *machine, const struct fabric *fabric, const char *dir,
                  json_t *environment, struct error *error);

/* serials.c. Stand-ins for the numbers that identify a card: equal numbers get equal ones, and 0
 * stays 0. */

/* Rewrites the unique_id and hive_id lines of a properties file. False if the result is cut. */
bool serials_replace_in_properties(const struct machine *machine, const char *text, char *result,
                                   size_t result_bytes);

/* Rewrites each "GPU-" and hexadecimal digits, in place, keeping its length and its matches. */
void serials_replace_in_uuids(const struct machine *machine, char *text);

#endif
