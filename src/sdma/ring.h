/*
 * The ring protocol of a user-mode SDMA queue on gfx9 and later, over plain memory.
 * All pointers are 64-bit byte counts that only grow; the offset is the count modulo the size.
 */
#ifndef SDMABENCH_SDMA_RING_H
#define SDMABENCH_SDMA_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_WORD_BYTES = 4
};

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

/* Room for one packet, which must be written before the next publish. NULL if the ring is full. */
uint32_t *ring_reserve_slowly(struct ring *ring, size_t word_count);

static inline uint32_t *ring_word_at(const struct ring *ring, uint64_t count_bytes)
{
    return (uint32_t *)((char *)ring->words + (count_bytes & (ring->size_bytes - 1)));
}

/* Whether a packet fits with no wrap and no look at the engine; ring_take() may then follow. */
static inline bool ring_has_room(const struct ring *ring, size_t word_count)
{
    return ring->written_bytes + word_count * RING_WORD_BYTES <= ring->free_until_bytes;
}

static inline uint32_t *ring_take(struct ring *ring, size_t word_count)
{
    /* The ring is larger than the first-level cache, so its lines are asked for ahead of use. */
    const uint64_t ahead_bytes = 1024;
    uint32_t *words = ring_word_at(ring, ring->written_bytes);
    __builtin_prefetch((const void *)((uintptr_t)words + ahead_bytes), 1); /* it never faults */
    ring->written_bytes += word_count * RING_WORD_BYTES;
    return words;
}

/* Hands the engine everything written so far, with one doorbell. */
void ring_publish(struct ring *ring);

/* Both pointers and the packet that the engine has reached. */
void ring_describe(const struct ring *ring, char *text, size_t text_bytes);

#endif
