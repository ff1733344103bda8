/* What the simulated kernel tells of a GPU's troubles: its error counters and its log. */
#ifndef KFDSIM_SHARED_HEALTH_H
#define KFDSIM_SHARED_HEALTH_H

#include "shared/state.h"

extern const char *const ERROR_BLOCK_NAMES[BLOCK_COUNT + 1];

/* Writes the GPU's counts for one block to sysfs. Sets errno on failure. */
bool health_write_counts(const struct gpu *gpu, enum error_block block);

/* Adds a line of amdgpu's to /dev/kmsg. */
void health_log(const struct gpu *gpu, const char *message);

#endif
