/* Stand-ins for the numbers that identify a card: equal numbers get equal ones, and 0 stays 0. */
#ifndef SDMABENCH_TOPOLOGY_SERIALS_H
#define SDMABENCH_TOPOLOGY_SERIALS_H

#include "topology/machine.h"

/* Rewrites the unique_id and hive_id lines of a properties file. False if the result is cut. */
bool serials_replace_in_properties(const struct machine *machine, const char *text, char *result,
                                   size_t result_bytes);

/* Rewrites each "GPU-" and hexadecimal digits, in place, keeping its length and its matches. */
void serials_replace_in_uuids(const struct machine *machine, char *text);

#endif
