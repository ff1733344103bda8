/* What the host passes to the kernels. Freestanding, and the same on every target. */
#ifndef SDMABENCH_GPU_KERNELS_ARGUMENTS_H
#define SDMABENCH_GPU_KERNELS_ARGUMENTS_H

#include <stdint.h>

enum {
    KERNEL_GROUP_THREADS = 256,
    KERNEL_ELEMENT_BYTES = 16
};

/* One of a list of blocks of equal size. */
struct block {
    _Alignas(16) uint64_t source_offset_bytes;
    uint64_t destination_offset_bytes;
};

#endif
