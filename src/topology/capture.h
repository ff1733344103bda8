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

#endif
