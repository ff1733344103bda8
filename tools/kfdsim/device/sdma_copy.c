/* Linear, broadcast and rectangular copies, and fills. The bytes move when the work ends. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "device/faults.h"
#include "device/sdma.h"

enum {
    BROADCAST_MAX_BYTES = 0x3fffe0,
    BROADCAST_ALIGNMENT = 32,
    FIRST_GFX12 = 120000,
};

struct window {
    uint64_t address, row_pitch_bytes, slice_pitch_bytes;
};

/* Every kind of packet comes down to this. */
struct transfer {
    struct window source, targets[2];
    unsigned target_count;
    uint64_t row_bytes, rows, slices;
    bool is_fill;
    uint32_t pattern;
};

static unsigned count_bits(const struct gpu *gpu)
{
    uint32_t version = gpu->gfx_version;
    bool wide = version == 90010 || (version >= 90400 && version < 100000) || version >= 100300;
    return wide ? 30 : 22;
}

static bool decode_count(struct queue *queue, uint32_t word, unsigned bits, const char *name,
                         struct transfer *transfer)
{
    transfer->row_bytes = word + UINT64_C(1);
    return word >> bits == 0 ||
           queue_violation(queue, "%s count 0x%08x does not fit its %u bits (a length of 0?)", name,
                           word, bits);
}

static bool decode_linear(struct queue *queue, const char *name, struct transfer *transfer)
{
    const uint32_t *words = queue->packet;
    transfer->source.address = address_at(words + 3);
    transfer->targets[0].address = address_at(words + 5);
    if (words[2])
        return queue_violation(queue, "%s has swap or reserved bits set: 0x%08x", name, words[2]);
    if (!decode_count(queue, words[1], count_bits(&sim->gpus[queue->gpu]), name, transfer))
        return false;
    if (words[0] != SDMA_COPY_BROADCAST)
        return true;
    transfer->targets[transfer->target_count++].address = address_at(words + 7);
    if (count_bits(&sim->gpus[queue->gpu]) < 30 && sim->gpus[queue->gpu].gfx_version < 100000)
        return queue_violation(queue, "this GPU has no broadcast copy");
    if (transfer->row_bytes > BROADCAST_MAX_BYTES)
        return queue_violation(queue, "broadcast of %" PRIu64 " bytes is over the limit of %d",
                               transfer->row_bytes, BROADCAST_MAX_BYTES);
    return (words[5] ^ words[7]) % BROADCAST_ALIGNMENT == 0 ||
           queue_violation(queue, "broadcast destinations differ in their low five bits");
}

/* A dword fill ignores the count's two low bits, so ROCr's bytes - 4 and kfdtest's - 1 agree. */
static bool decode_fill(struct queue *queue, const char *name, struct transfer *transfer)
{
    const uint32_t *words = queue->packet;
    bool of_words = words[0] >> 31;
    transfer->is_fill = true;
    transfer->pattern = of_words ? words[3] : (words[3] & 0xff) * 0x01010101U;
    transfer->targets[0].address = address_at(words + 1);
    if (of_words && words[1] % sizeof(uint32_t))
        return queue_violation(queue, "a dword fill is not aligned to 4 bytes");
    return decode_count(queue, words[4] | (of_words ? 3 : 0), 22, name, transfer);
}

/* gfx12 widens every field of a rectangular copy. */
struct rect_layout {
    unsigned xy_bits, z_bits, pitch_shift, slice_bits;
};

static uint32_t spare_xy_bits(uint32_t word, const struct rect_layout *layout)
{
    return word & ~(((1U << layout->xy_bits) - 1) * 0x10001U);
}

static bool decode_window(const uint32_t *words, const struct rect_layout *layout,
                          uint64_t element_bytes, struct window *window)
{
    window->row_pitch_bytes = ((words[3] >> layout->pitch_shift) + UINT64_C(1)) * element_bytes;
    window->slice_pitch_bytes = (words[4] + UINT64_C(1)) * element_bytes;
    window->address = address_at(words) + field(words[2], 0, 16) * element_bytes +
                      field(words[2], 16, 16) * window->row_pitch_bytes +
                      field(words[3], 0, layout->z_bits) * window->slice_pitch_bytes;
    return !spare_xy_bits(words[2], layout) && field(words[4], 0, layout->slice_bits) == words[4] &&
           field(words[3], layout->z_bits, layout->pitch_shift - layout->z_bits) == 0;
}

static bool is_aligned(const uint32_t *words, const struct window *window,
                       const struct transfer *transfer)
{
    uint64_t slice_bytes = transfer->slices > 1 ? window->slice_pitch_bytes : 0;
    return (words[0] | window->row_pitch_bytes | slice_bytes) % sizeof(uint32_t) == 0;
}

static bool decode_rect(struct queue *queue, struct transfer *transfer)
{
    static const struct rect_layout layouts[] = {{14, 11, 13, 28}, {16, 14, 16, 32}};
    const struct rect_layout *layout = &layouts[sim->gpus[queue->gpu].gfx_version >= FIRST_GFX12];
    const uint32_t *words = queue->packet;
    uint64_t element_bytes = UINT64_C(1) << (words[0] >> 29);
    transfer->row_bytes = (field(words[11], 0, 16) + UINT64_C(1)) * element_bytes;
    transfer->rows = field(words[11], 16, 16) + UINT64_C(1);
    transfer->slices = words[12] + UINT64_C(1);
    if (element_bytes > 16 || spare_xy_bits(words[11], layout) || words[12] >> layout->z_bits ||
        !decode_window(words + 1, layout, element_bytes, &transfer->source) ||
        !decode_window(words + 6, layout, element_bytes, &transfer->targets[0]))
        return queue_violation(queue, "rect has reserved bits set");
    return (is_aligned(words + 1, &transfer->source, transfer) &&
            is_aligned(words + 6, &transfer->targets[0], transfer)) ||
           queue_violation(queue, "rect has a base or pitch that is not aligned to 4 bytes");
}

static bool decode(struct queue *queue, const char *name, struct transfer *transfer)
{
    *transfer = (struct transfer){.target_count = 1, .rows = 1, .slices = 1};
    switch (queue->packet[0] & 0xffff) {
    case SDMA_FILL:
        return decode_fill(queue, name, transfer);
    case SDMA_COPY_RECT:
        return decode_rect(queue, transfer);
    default:
        return decode_linear(queue, name, transfer);
    }
}

bool sdma_start_copy(struct queue *queue, const char *name)
{
    struct transfer transfer;
    struct span source = {.place = queue->gpu}, target;
    if (!decode(queue, name, &transfer) ||
        (!transfer.is_fill &&
         !queue_translate(queue, transfer.source.address, ACCESS_READ, name, &source)))
        return false;
    uint64_t bytes = transfer.row_bytes * transfer.rows * transfer.slices, judged = 0;
    double slowest_gbps = INFINITY;
    queue->fault = NULL;
    queue->has_copied = true;
    fault_counts_errors(queue);
    for (unsigned i = 0; i < transfer.target_count; i++) {
        if (!queue_translate(queue, transfer.targets[i].address, ACCESS_WRITE, name, &target))
            return false;
        bool pulls = target.place == queue->gpu && source.place != queue->gpu;
        enum direction direction = pulls ? DIRECTION_READ : DIRECTION_WRITE;
        int peer = pulls ? source.place : target.place;
        if (!queue->fault && !transfer.is_fill)
            queue->fault = fault_hits_transfer(queue, peer, bytes, &judged);
        double gbps = sim->gpus[queue->gpu].engine_gbps[queue->slot.engine][peer][direction];
        if (gbps < slowest_gbps)
            queue_start_transfer(queue, PACKET_COST_NS + (double)bytes / gbps, bytes, peer,
                                 direction);
        slowest_gbps = fmin(slowest_gbps, gbps);
    }
    queue->work.active = !queue->stopped;
    return queue->work.active;
}

static uint64_t row_address(const struct window *window, const struct transfer *transfer,
                            uint64_t row)
{
    return window->address + row / transfer->rows * window->slice_pitch_bytes +
           row % transfer->rows * window->row_pitch_bytes;
}

/* Pieces start on a page or at the fill's own aligned start, so the pattern keeps its phase. */
static void fill(uint8_t *target, uint32_t pattern, uint64_t bytes)
{
    for (uint64_t i = 0; i < bytes; i++)
        target[i] = (uint8_t)(pattern >> i % 4 * 8);
}

static bool move_row(struct queue *queue, const struct transfer *transfer, uint64_t from,
                     uint64_t to, const char *name)
{
    bool dropped = queue->fault && queue->fault->kind == FAULT_DROP;
    for (uint64_t left_bytes = transfer->row_bytes; left_bytes;) {
        struct span source = {.end = UINT64_MAX}, target;
        if ((!transfer->is_fill && !queue_translate(queue, from, ACCESS_READ, name, &source)) ||
            !queue_translate(queue, to, ACCESS_WRITE, name, &target))
            return false;
        uint64_t bytes = min_u64(left_bytes, min_u64(source.end - from, target.end - to));
        if (transfer->is_fill)
            fill(span_data_at(&target, to), transfer->pattern, bytes);
        else if (!dropped)
            memmove(span_data_at(&target, to), span_data_at(&source, from), bytes);
        from += bytes;
        to += bytes;
        left_bytes -= bytes;
    }
    return true;
}

static void flip_one_bit(struct queue *queue, const struct transfer *transfer, const char *name)
{
    uint64_t row = random_below(&queue->random, max_u64(transfer->rows * transfer->slices, 1));
    uint64_t address = row_address(&transfer->targets[0], transfer, row) +
                       random_below(&queue->random, max_u64(transfer->row_bytes, 1));
    uint8_t *byte = queue_access(queue, address, 1, ACCESS_WRITE, name);
    if (byte)
        *byte ^= (uint8_t)(1 << random_below(&queue->random, 8));
}

void sdma_finish_copy(struct queue *queue, const char *name)
{
    struct transfer transfer;
    if (!decode(queue, name, &transfer))
        return;
    for (unsigned i = 0; i < transfer.target_count; i++)
        for (uint64_t row = 0; row < transfer.rows * transfer.slices; row++)
            if (!move_row(queue, &transfer, row_address(&transfer.source, &transfer, row),
                          row_address(&transfer.targets[i], &transfer, row), name))
                return;
    if (queue->fault && queue->fault->kind == FAULT_CORRUPT)
        flip_one_bit(queue, &transfer, name);
}
