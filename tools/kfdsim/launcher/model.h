/* The rates behind device time. They exist to be found by tests, and predict nothing. */
#ifndef KFDSIM_LAUNCHER_MODEL_H
#define KFDSIM_LAUNCHER_MODEL_H

#include "launcher/topology.h"

/* Fills every GPU's rates, with the slow and tenant faults applied. */
void model_build(const struct topology *topology, bool vary_rates);

bool model_write(const struct topology *topology, const char *path, struct error *error);

#endif
