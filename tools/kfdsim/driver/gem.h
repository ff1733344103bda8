/* Buffers that a process maps through a render node, as ROCr does for hipMemMap. */
#ifndef KFDSIM_DRIVER_GEM_H
#define KFDSIM_DRIVER_GEM_H

#include "driver/memory.h"

struct gem {
    struct gem_object *objects;
    struct gem_mapping *mappings;
    uint32_t last_handle;
};

/* Returns 0 or an errno, which is EINVAL for a call that is not simulated. */
int gem_ioctl(int gpu, unsigned number, void *arguments);

bool gem_is_mapped_within(int gpu, uint64_t address, uint64_t bytes);
bool gem_translate(int gpu, uint64_t address, struct span *span);

/* The descriptor behind an mmap of a render node, or -1. */
int gem_file_for_mmap(uint64_t offset, uint64_t bytes);

#endif
