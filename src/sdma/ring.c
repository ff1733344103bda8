#include "sdma/ring.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"
#include "sdma/packet.h"

void ring_start(struct ring *ring)
{
    ring->written_bytes = *ring->write_pointer;
    ring->published_bytes = ring->written_bytes;
    ring->free_until_bytes = ring->written_bytes;
}

static uint64_t bytes_to_ring_end(const struct ring *ring, uint64_t count_bytes)
{
    return ring->size_bytes - (count_bytes & (ring->size_bytes - 1));
}

uint32_t *ring_reserve_slowly(struct ring *ring, size_t word_count)
{
    /* A packet must not straddle the end, so the tail is filled with zero words, each a NOP. */
    uint64_t packet_bytes = word_count * RING_WORD_BYTES;
    uint64_t tail_bytes = bytes_to_ring_end(ring, ring->written_bytes);
    uint64_t padding_bytes = packet_bytes > tail_bytes ? tail_bytes : 0;
    uint64_t start_bytes = ring->written_bytes + padding_bytes;

    /* The engine compares offsets, so a ring filled to the last word would look empty. The read
     * pointer is capped because a value past what was published can only be wrong. */
    uint64_t read_bytes = min_u64(*ring->read_pointer, ring->published_bytes);
    uint64_t limit_bytes = read_bytes + ring->size_bytes - RING_WORD_BYTES;
    if (start_bytes + packet_bytes > limit_bytes)
        return NULL;
    atomic_thread_fence(memory_order_acquire); /* overwrite only after seeing that it was read */

    memset(ring_word_at(ring, ring->written_bytes), 0, padding_bytes);
    ring->written_bytes = start_bytes + packet_bytes;
    ring->free_until_bytes =
        min_u64(limit_bytes, start_bytes + bytes_to_ring_end(ring, start_bytes));
    return ring_word_at(ring, start_bytes);
}

/* A release fence is no instruction on x86, and would not drain write-combining buffers. */
static void order_stores_for_device(void)
{
#if defined(__x86_64__)
    __asm__ volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb st" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

void ring_publish(struct ring *ring)
{
    if (ring->published_bytes == ring->written_bytes)
        return;
    ring->published_bytes = ring->written_bytes;
    /* The scheduler reads the write pointer whenever it maps the queue, doorbell or not, so the
     * packets must be in memory before it moves. */
    order_stores_for_device();
    *ring->write_pointer = ring->published_bytes;
    /* If the queue is unmapped just after the doorbell, the pointer is all that remains of it. */
    order_stores_for_device();
    *ring->doorbell = ring->published_bytes;
}

void ring_describe(const struct ring *ring, char *text, size_t text_bytes)
{
    uint64_t read_bytes = *ring->read_pointer;
    text_format(text, text_bytes, "read pointer %" PRIu64 ", write pointer %" PRIu64, read_bytes,
                ring->published_bytes);
    if (read_bytes >= ring->published_bytes) {
        text_append(text, text_bytes, ", every packet fetched");
        return;
    }
    char packet[128];
    packet_describe(ring_word_at(ring, read_bytes),
                    bytes_to_ring_end(ring, read_bytes) / RING_WORD_BYTES, packet, sizeof packet);
    text_append(text, text_bytes, ", at packet %s", packet);
}
