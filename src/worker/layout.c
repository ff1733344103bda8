#include "worker/layout.h"

#include "base/numbers.h"

enum {
    CELL_ALIGNMENT_BYTES = 256
};

/* Scattered blocks fill half of a row of cells: one from each pair. */
enum {
    CELLS_PER_BLOCK = 2
};

static uint64_t cell_bytes(struct shape shape)
{
    return round_up(shape.block_bytes, CELL_ALIGNMENT_BYTES);
}

uint64_t shape_slot_bytes(struct shape shape)
{
    uint64_t extent_bytes = shape.block_bytes;
    if (shape.block_count > 1)
        extent_bytes = cell_bytes(shape) * CELLS_PER_BLOCK * shape.block_count;
    else if (shape.row_bytes)
        extent_bytes = shape_row_count(shape) * shape.pitch_bytes;
    return GUARD_BYTES + round_up(extent_bytes, GUARD_BYTES) + GUARD_BYTES;
}

struct slot slot_after(struct slot first, struct shape shape, uint64_t count)
{
    return (struct slot){first.offset_bytes + count * shape_slot_bytes(shape), first.lap};
}

static uint64_t seed_of(struct slot slot)
{
    return slot.offset_bytes ^ slot.lap << 44;
}

void layout_blocks(struct shape shape, struct slot slot, struct block *blocks)
{
    uint64_t start_bytes = slot.offset_bytes + GUARD_BYTES;
    struct block first = {start_bytes + slot.lap % SOURCE_POSITION_COUNT * GUARD_BYTES +
                              shape.source_shift_bytes,
                          start_bytes + shape.destination_shift_bytes};
    if (shape.block_count == 1) {
        blocks[0] = first;
        return;
    }
    uint64_t random_state = seed_of(slot);
    for (uint64_t i = 0; i < shape.block_count; i++) {
        uint64_t source_cell = CELLS_PER_BLOCK * i + random_below(&random_state, CELLS_PER_BLOCK);
        uint64_t target_cell = CELLS_PER_BLOCK * i + random_below(&random_state, CELLS_PER_BLOCK);
        blocks[i].destination_offset_bytes =
            first.destination_offset_bytes + target_cell * cell_bytes(shape);
        /* Fisher-Yates, inside out, on the sources alone. */
        uint64_t other = random_below(&random_state, i + 1);
        if (other != i)
            blocks[i].source_offset_bytes = blocks[other].source_offset_bytes;
        blocks[other].source_offset_bytes =
            first.source_offset_bytes + source_cell * cell_bytes(shape);
    }
}

void layout_shuffle(struct shape shape, struct slot slot, struct block *blocks)
{
    uint64_t random_state = ~seed_of(slot);
    for (uint64_t i = 1; i < shape.block_count; i++) {
        uint64_t other = random_below(&random_state, i + 1);
        struct block moved = blocks[other];
        blocks[other] = blocks[i];
        blocks[i] = moved;
    }
}
