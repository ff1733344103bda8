/*
 * The ring protocol of a user-mode SDMA queue on gfx9 and later, over plain memory.
 * All pointers are 64-bit byte counts that only grow; the offset is the count modulo the size.
 */
#ifndef SDMABENCH_SDMA_RING_H
#define SDMABENCH_SDMA_RING_H

#include <stddef.h>
#include <stdint.h>

struct ring {
    uint32_t *words;
    uint64_t size_bytes; /* a power of two */
    const volatile uint64_t *read_pointer;
    volatile uint64_t *write_pointer;
    volatile uint64_t *doorbell; /* write-only */

    uint64_t written_bytes;   /* the end of the last packet, published or not */
    uint64_t published_bytes; /* what the engine has been told */
    uint64_t
        free_until_bytes; /* packets may go up to here with no wrap and no look at the engine */
};

/* Call once the first five members are set. */
void ring_start(struct ring *ring);

uint32_t *ring_reserve_slowly(struct ring *ring, size_t word_count);

/* Room for one packet, which must be written before the next publish. NULL if the ring is full. */
static inline uint32_t *ring_reserve(struct ring *ring, size_t word_count)
{
    uint64_t start_bytes = ring->written_bytes;
    uint64_t end_bytes = start_bytes + word_count * sizeof(uint32_t);
    if (end_bytes > ring->free_until_bytes)
        return ring_reserve_slowly(ring, word_count);
    ring->written_bytes = end_bytes;
    return ring->words + (start_bytes & (ring->size_bytes - 1)) / sizeof(uint32_t);
}

/* Hands the engine everything written so far, with one doorbell. */
void ring_publish(struct ring *ring);

/* Both pointers and the packet that the engine has reached. */
void ring_describe(const struct ring *ring, char *text, size_t text_bytes);

#endif
