#include <inttypes.h>

#include "sdma/queue_control.h"

bool sdma_queue_signal(struct sdma_queue *queue, struct sdma_span word, uint32_t value,
                       struct error *error)
{
    uint64_t address = word.buffer->address + word.offset_bytes;
    if (!word.buffer->is_mapped_on[queue->gpu->node])
        return FAIL(error, ERROR_INPUT, "the signal is not mapped on the GPU of %s", queue->name);
    if (!range_fits(word.offset_bytes, sizeof value, word.buffer->bytes))
        return FAIL(error, ERROR_INPUT,
                    "a signal at offset %" PRIu64 " overruns its buffer, which has %" PRIu64,
                    word.offset_bytes, word.buffer->bytes);
    if (address % sizeof value != 0)
        return FAIL(error, ERROR_INPUT, "a signal's address must be a multiple of 4");
    /* The queue's own fence is what writes the caches back. */
    if (queue->gpu->format.needs_cache_control && queue->has_unfenced_copy &&
        !sdma_queue_fence(queue, error))
        return false;
    uint32_t *words = sdma_queue_reserve(queue, FENCE_WORDS, error);
    if (words)
        packet_fence(words, &queue->gpu->format, address, value);
    return words != NULL;
}
