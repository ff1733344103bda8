/* Checking a read by the sum that it left behind, as submission_is_read() describes it. */
#include <string.h>

#include "worker/worker.h"

static uint64_t sum_of_data(struct content data, uint64_t bytes)
{
    uint64_t counter = data.seed + data.position / sizeof(uint64_t) * TEST_DATA_STEP;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < bytes / sizeof(uint64_t); i++, counter += TEST_DATA_STEP)
        sum += TEST_DATA_WORD(counter);
    return sum + (bytes % sizeof(uint64_t) ? (uint32_t)TEST_DATA_WORD(counter) : 0);
}

static bool add_up_parts(struct worker *worker, int way, struct region left, uint64_t *sum)
{
    for (*sum = 0; left.bytes > 0;) {
        struct region window = left;
        const uint8_t *memory;
        if (!staging_read(worker, way, 0, &window, &memory))
            return false;
        for (uint64_t at = 0; at < window.bytes; at += sizeof(uint64_t)) {
            uint64_t part;
            memcpy(&part, memory + at, sizeof part);
            *sum += part - POISON_WORD;
        }
        left.offset_bytes += window.bytes;
        left.bytes -= window.bytes;
    }
    return true;
}

bool checksum_check(struct worker *worker, struct transfer *transfer, uint64_t bytes,
                    bool *is_right)
{
    const struct block *block = transfer->blocks;
    struct region parts = {transfer, &transfer->destination, block->destination_offset_bytes,
                           round_up(bytes, GUARD_BYTES)};
    uint64_t expected = sum_of_data(transfer_payload(transfer, block->source_offset_bytes), bytes);
    uint64_t found;
    if (!add_up_parts(worker, 0, parts, &found))
        return false;
    *is_right = found == expected;
    int gpu = parts.buffer->spec.gpu;
    if (*is_right || gpu == NO_GPU)
        return true;
    /* The read is blamed only if the sum is wrong by other means too. */
    if (!add_up_parts(worker, STAGING_WAY_COUNT - 1, parts, &found))
        return false;
    if (found != expected)
        return true;
    error_set(&transfer->report->error, ERROR_CORRUPT,
              "the read-back of a checksum from gpu%d gave wrong data, which a second reading does "
              "not show",
              gpu);
    struct lane_spec lane = staging_lane_spec(worker, gpu, 0);
    return worker_blame(worker, transfer, STEP_READ_BACK, &lane);
}
