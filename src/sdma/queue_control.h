/* The memory that a queue shares with its engine, besides the ring. */
#ifndef SDMABENCH_SDMA_QUEUE_CONTROL_H
#define SDMABENCH_SDMA_QUEUE_CONTROL_H

#include <stdalign.h>

#include "sdma/queue.h"

enum {
    PROOF_BYTES = 4096,
    PROOF_GUARD_BYTES = 256
};

struct queue_control {
    alignas(64) volatile uint32_t fence;
    alignas(64) struct {
        alignas(TIMESTAMP_ALIGNMENT_BYTES) volatile uint64_t ticks;
    } stamps[SDMA_STAMP_COUNT];
    alignas(PROOF_GUARD_BYTES) uint8_t proof_source[PROOF_BYTES];
    uint8_t proof_destination[PROOF_GUARD_BYTES + PROOF_BYTES + PROOF_GUARD_BYTES];
};

static inline struct queue_control *queue_control(const struct sdma_queue *queue)
{
    return (struct queue_control *)queue->control_buffer.address;
}

/* For a queue that kernels write to. */
bool sdma_queue_create_in_driver(struct sdma_queue *queue, struct error *error);

#endif
