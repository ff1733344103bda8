/*
 * SDMA packets as little-endian words. Pure: nothing here knows of a device.
 *
 * AMD publishes no specification. The layouts are those that ROCr writes (sdma_registers.h and
 * amd_blit_sdma.cpp in ROCm/rocm-systems), and the tests compare our words with ROCr's.
 * Bits 7:0 of a header are the operation and 15:8 the sub-operation.
 */
#ifndef SDMABENCH_SDMA_PACKET_H
#define SDMABENCH_SDMA_PACKET_H

#include <stddef.h>

#include "base/error.h"
#include "base/numbers.h"
#include "topology/parts.h"

enum {
    HEADER_NOP = 0x0,
    HEADER_COPY = 0x1,
    HEADER_COPY_RECTANGLE = 0x401,
    HEADER_BROADCAST = 0x08000001,
    HEADER_FENCE = 0x5,
    HEADER_ATOMIC_ADD = 0x5e00000a, /* of 64 bits */
    HEADER_TIMESTAMP = 0x20d,
    HEADER_CACHE_CONTROL = 0x111,
};

#define HEADER_FILL 0x8000000bU       /* with a pattern of 32 bits */
#define HEADER_POLL_EQUAL 0xb0000008U /* memory, not a register */

enum {
    COPY_WORDS = 7,
    BROADCAST_WORDS = 9,
    RECTANGLE_WORDS = 13,
    FENCE_WORDS = 4,
    FILL_WORDS = 5,
    POLL_WORDS = 6,
    ATOMIC_WORDS = 8,
    TIMESTAMP_WORDS = 3,
    CACHE_CONTROL_WORDS = 5,
};

enum {
    TIMESTAMP_ALIGNMENT_BYTES = 32,
    BROADCAST_ALIGNMENT_BYTES = 32
};

/* Fits every generation's count field, and keeps later chunks aligned. */
#define DEFAULT_CHUNK_BYTES (4 * MIB)
/* The largest power of two under ROCr's limit for a broadcast or a fill, 0x3fffe0. */
#define BROADCAST_CHUNK_BYTES (2 * MIB)
#define FILL_CHUNK_BYTES (2 * MIB)

/* Refuses, with ERROR_UNAVAILABLE, a target whose packets differ from those here. */
bool packet_format_for(uint32_t gfx_target_version, struct generation *format, struct error *error);

static inline void packet_put_address(uint32_t *words, uint64_t address)
{
    words[0] = (uint32_t)address;
    words[1] = (uint32_t)(address >> 32);
}

/* The count field holds bytes - 1, so `bytes` must be from 1 to the format's max_copy_bytes. */
static inline void packet_copy(uint32_t *words, uint64_t destination, uint64_t source,
                               uint64_t bytes)
{
    words[0] = HEADER_COPY;
    words[1] = (uint32_t)(bytes - 1);
    words[2] = 0;
    packet_put_address(&words[3], source);
    packet_put_address(&words[5], destination);
}

void packet_broadcast(uint32_t *words, uint64_t destination, uint64_t second_destination,
                      uint64_t source, uint64_t bytes);

/* A pitch is the distance from the start of one row to the start of the next. */
struct rectangle {
    uint64_t row_bytes;
    uint64_t row_count;
    uint64_t destination_pitch_bytes;
    uint64_t source_pitch_bytes;
};

enum {
    RECTANGLE_MAX_ROWS = 1 << 14
};

/* Whether packets can express rows of this shape at these addresses, however many rows there are.
 */
bool packet_rectangle_check(uint64_t destination, uint64_t source, struct rectangle shape,
                            struct error *error);

/* For a checked shape of at most RECTANGLE_MAX_ROWS rows. */
void packet_rectangle(uint32_t *words, uint64_t destination, uint64_t source,
                      struct rectangle shape);

void packet_fence(uint32_t *words, const struct generation *format, uint64_t address,
                  uint32_t value);

/* `address` and `bytes` are multiples of 4, and `bytes` is from 4 to FILL_CHUNK_BYTES. */
void packet_fill(uint32_t *words, uint64_t address, uint32_t pattern, uint64_t bytes);

/* The engine goes no further until the 32 bits at `address` equal `value`, however long that is. */
void packet_poll(uint32_t *words, uint64_t address, uint32_t value);

void packet_atomic_add(uint32_t *words, uint64_t address, uint64_t amount);

/* The engine writes its 64-bit clock to `address`. */
void packet_timestamp(uint32_t *words, uint64_t address);

/* Writes the GPU's caches back; before a copy it invalidates them too. */
void packet_cache_control(uint32_t *words, bool is_before_copy);

/* Describes the packet at `words` and returns its length in words: 0 if unknown or cut short. */
size_t packet_describe(const uint32_t *words, size_t word_count, char *text, size_t text_bytes);

#endif
