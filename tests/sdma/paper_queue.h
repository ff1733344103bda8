/* A queue on plain memory, with no driver and no engine, for looking at the packets written. */
#ifndef SDMABENCH_TESTS_SDMA_PAPER_QUEUE_H
#define SDMABENCH_TESTS_SDMA_PAPER_QUEUE_H

#include "sdma/queue.h"

enum {
    PAPER_RING_WORDS = 1 << 16,
    GFX942 = 90402,
    GFX1100 = 110000
};

struct paper_queue {
    struct sdma_queue queue;
    struct sdma_gpu gpu;
    struct sdma_buffer source; /* 16 GiB each, at addresses that nothing touches */
    struct sdma_buffer destination;
    uint32_t words[PAPER_RING_WORDS];
    uint64_t read_pointer;
    uint64_t write_pointer;
    uint64_t doorbell;
};

/* Always the same one, made anew. */
struct paper_queue *paper_queue(uint32_t gfx_target_version);

#endif
