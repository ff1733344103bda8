/*
 * Writes a machine to a folder that machine_load() and kfdsim can replay; docs/topology.md.
 * A file named "simulated" exists only if the machine was. capture.json has:
 *
 *   schema             1
 *   sdmabench_version  text
 *   kfd_version        text, or null if unknown
 *   unreadable         {"path", "error"} for each such file. A relative path is in the topology,
 *                      where an empty file stands in for it. An absolute one is on the host.
 *   pci_bridges        for each GPU's PCI address, the bridges from it to the CPU
 *   job                plain, kubernetes, apptainer or slurm, for doctor's advice
 *   environment        the variables that affect copies, with their UUIDs replaced
 */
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
