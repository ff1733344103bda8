/* Writes a machine to a folder that machine_load() and kfdsim can replay; docs/topology.md. */
#ifndef SDMABENCH_TOPOLOGY_CAPTURE_H
#define SDMABENCH_TOPOLOGY_CAPTURE_H

#include "topology/machine.h"

/*
 * `dir` must be new or empty. It appears whole or not at all. `environment` is a NULL-ended list of
 * the names of the variables to record.
 */
bool capture_save(const struct machine *machine, const char *dir, const char *const *environment,
                  struct error *error);

#endif
