/*
 * Where copies lie in their buffers. Pure, so that the process that copies and the one that checks
 * reach the same answer.
 *
 * Each submission has a slot of its own in the destination: a guard, its blocks, another guard.
 * Whatever the blocks leave of the slot must still be poison afterwards.
 */
#ifndef SDMABENCH_WORKER_LAYOUT_H
#define SDMABENCH_WORKER_LAYOUT_H

#include <stdint.h>

#include "gpu/kernels/arguments.h"

/* A page, so that copies are page-aligned unless asked otherwise. */
enum {
    GUARD_BYTES = 4096
};

/* The source moves by a page on each lap through the destination, so no slot is sent the data that
 * it held on a recent lap. */
enum {
    SOURCE_POSITION_COUNT = 61,
    SOURCE_EXTRA_BYTES = SOURCE_POSITION_COUNT * GUARD_BYTES
};

struct shape {
    uint64_t block_bytes;
    uint32_t block_count; /* more than one are scattered */
    uint64_t row_bytes;   /* 0 unless the one block is strided; it then divides block_bytes */
    uint64_t pitch_bytes;
    uint32_t source_shift_bytes; /* both under 256 */
    uint32_t destination_shift_bytes;
};

struct slot {
    uint64_t offset_bytes;
    uint64_t lap;
};

static inline uint64_t shape_bytes(struct shape shape)
{
    return shape.block_bytes * shape.block_count;
}

static inline uint64_t shape_row_count(struct shape shape)
{
    return shape.row_bytes ? shape.block_bytes / shape.row_bytes : 0;
}

uint64_t shape_slot_bytes(struct shape shape);

/* The slot that comes `count` slots after `first`. */
struct slot slot_after(struct slot first, struct shape shape, uint64_t count);

/* Writes shape.block_count blocks, by rising destination. */
void layout_blocks(struct shape shape, struct slot slot, struct block *blocks);

/* Puts them in the order of submission. */
void layout_shuffle(struct shape shape, struct slot slot, struct block *blocks);

#endif
