/* The common cases of a copy and a fence, for callers that count nanoseconds. */
#ifndef SDMABENCH_SDMA_QUEUE_INLINE_H
#define SDMABENCH_SDMA_QUEUE_INLINE_H

#include "sdma/queue_control.h"

static inline uint64_t span_address(struct sdma_span span)
{
    return span.buffer->address + span.offset_bytes;
}

/* A copy is valid if this holds and both buffers are mapped on the queue's GPU. */
static inline bool ranges_are_valid(struct sdma_span destination, struct sdma_span source,
                                    uint64_t bytes)
{
    /* With 0 bytes, `last` is the largest number, which no distance exceeds. */
    uint64_t last = bytes - 1;
    uint64_t to = span_address(destination);
    uint64_t from = span_address(source);
    return to - from > last && from - to > last &&
           range_fits(source.offset_bytes, bytes, source.buffer->bytes) &&
           range_fits(destination.offset_bytes, bytes, destination.buffer->bytes);
}

/* Fails, with the cause, unless the copy is valid. */
bool sdma_queue_check_copy(const struct sdma_queue *queue, struct sdma_span destination,
                           struct sdma_span source, uint64_t bytes, struct error *error);

/* For a valid copy, on a queue that has not hung. False unless it is one packet with room waiting.
 */
__attribute__((always_inline)) static inline bool
sdma_queue_try_copy(struct sdma_queue *queue, uint64_t to, uint64_t from, uint64_t bytes)
{
    if (bytes > queue->config.chunk_bytes || !ring_has_room(&queue->ring, COPY_WORDS))
        return false;
    if (__builtin_expect(!queue->has_unfenced_copy, 0)) {
        if (queue->gpu->format.traits & NEEDS_CACHE_CONTROL)
            return false;
        queue->has_unfenced_copy = true;
    }
    packet_copy(ring_take(&queue->ring, COPY_WORDS), to, from, bytes);
    return true;
}

static inline void sdma_queue_write_fence(struct sdma_queue *queue, uint32_t *words)
{
    packet_fence(words, &queue->gpu->format, (uint64_t)&queue_control(queue)->fence,
                 ++queue->last_fence);
    queue->last_fence_end_bytes = queue->ring.written_bytes;
    queue->has_unfenced_copy = false;
}

/* Adds a fence that is one packet with room waiting. Any other is for sdma_queue_fence(). */
static inline bool sdma_queue_try_fence(struct sdma_queue *queue)
{
    if (queue->has_hung || queue->gpu->format.traits & NEEDS_CACHE_CONTROL ||
        !ring_has_room(&queue->ring, FENCE_WORDS))
        return false;
    sdma_queue_write_fence(queue, ring_take(&queue->ring, FENCE_WORDS));
    return true;
}

#endif
