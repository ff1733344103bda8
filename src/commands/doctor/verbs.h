/* Asking libibverbs about the RDMA devices, in a worker, since a provider may crash or hang. */
#ifndef SDMABENCH_COMMANDS_DOCTOR_VERBS_H
#define SDMABENCH_COMMANDS_DOCTOR_VERBS_H

#include "topology/fabric.h"

/*
 * The fabric of a machine or of its capture, which holds until the next call. A simulated machine
 * has none: the NICs are its host's.
 */
const struct fabric *fabric_examine(const struct machine *machine);

#endif
