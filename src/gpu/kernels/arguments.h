/* What the host passes to the kernels. Freestanding, and the same on every target. */
#ifndef SDMABENCH_GPU_KERNELS_ARGUMENTS_H
#define SDMABENCH_GPU_KERNELS_ARGUMENTS_H

#include <stdint.h>

enum {
    KERNEL_GROUP_THREADS = 256,
    KERNEL_ELEMENT_BYTES = 16,
    DESTINATION_LIMIT = 8, /* of one transfer */
    SPREAD_UNROLL = 4,
    MOST_SIGNALLING_GROUPS = 512
};

/*
 * Coherent host memory through which a kernel and the host tell each other things, with no call to
 * the runtime. A word is set by storing the launch's number in it. Each part has a cache line of
 * its own.
 */
struct signal_words {
    _Alignas(128) uint32_t go;
    _Alignas(128) uint32_t waiting;
    _Alignas(128) uint32_t done[MOST_SIGNALLING_GROUPS]; /* one for each workgroup */
};

/* One of a list of blocks of equal size. */
struct block {
    _Alignas(16) uint64_t source_offset_bytes;
    uint64_t destination_offset_bytes;
};

/*
 * One block, read once and written to each destination. The addresses are multiples of 16, and the
 * size is one of 4.
 */
struct spread_arguments {
    uint64_t source; /* 0 makes it a fill, which writes poison */
    uint64_t bytes;
    /* 0, or where each thread that has read something leaves POISON_WORD plus the sum of its words.
     */
    uint64_t sums;
    uint64_t destinations[DESTINATION_LIMIT];
    uint32_t destination_count;
    uint32_t group_count;
};

#endif
