/* Reads --fault, and plants the faults that are states of the machine rather than events. */
#ifndef KFDSIM_LAUNCHER_FAULTS_H
#define KFDSIM_LAUNCHER_FAULTS_H

#include "launcher/topology.h"

bool fault_parse(const char *specification, struct fault *fault, struct error *error);

/* "1.17" gives 17. */
bool parse_kfd_version(const char *text, uint32_t *minor, struct error *error);

/* Refuses a fault that names a GPU or engine that the machine lacks. */
bool faults_check(struct error *error);

/* hide, deny, slots and tenant, on the finished tree. Sets errno on failure. */
bool faults_plant(const struct topology *topology);

#endif
