/* The rest of the simulated host: device nodes, PCI devices, the module and the memory limit. */
#ifndef KFDSIM_LAUNCHER_HOST_H
#define KFDSIM_LAUNCHER_HOST_H

#include "launcher/topology.h"

/* Sets errno on failure. */
bool host_write(const struct topology *topology);

#endif
