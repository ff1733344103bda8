/* The memory that a queue shares with its engine, besides the ring, and calls within this folder.
 */
#ifndef SDMABENCH_SDMA_QUEUE_CONTROL_H
#define SDMABENCH_SDMA_QUEUE_CONTROL_H

#include <sdmabench/device.h>
#include <stdalign.h>

#include "sdma/queue.h"

enum {
    PROOF_BYTES = 4096,
    PROOF_GUARD_BYTES = 256
};

struct queue_control {
    alignas(64) volatile uint32_t fence;
    alignas(64) volatile struct sdmabench_device_await_record await;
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

/* `role` names the span in the message. */
bool sdma_queue_check_span(const struct sdma_queue *queue, struct sdma_span span, uint64_t bytes,
                           const char *role, struct error *error);

/* Submits and waits if the ring is full. NULL if the queue has hung. */
uint32_t *sdma_queue_reserve(struct sdma_queue *queue, size_t word_count, struct error *error);

/* For a queue that kernels write to. */
bool sdma_queue_check_counters(const struct sdma_queue *queue, const struct sdma_buffer *buffer,
                               struct error *error);
bool sdma_queue_check_flags(const struct sdma_queue *queue, const struct sdma_buffer *buffer,
                            struct error *error);
/* If the engine is at an await, sets its flag. */
void sdma_queue_release_await(struct sdma_queue *queue);
bool sdma_queue_create_in_driver(struct sdma_queue *queue, struct error *error);

#endif
