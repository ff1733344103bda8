/* Checking data, and finding out whom to blame when it is wrong. */
#include <inttypes.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/text.h"
#include "worker/worker.h"

/* From this size, a method that has the runtime anyway fills and checks GPU memory with kernels,
 * which run at the memory's rate and not the host link's. */
#define LEAST_KERNEL_BYTES (16 * MIB)

/* What a first and a second read-back find where nothing arrived. Neither is data or poison. */
enum {
    FIRST_BLANK = 0,
    SECOND_BLANK = 1
};

/* Goes through a region in rising order, reading it back a window at a time. */
struct reader {
    struct worker *worker;
    struct region whole;
    struct region window;
    const uint8_t *memory;
    bool has_large_blocks; /* reading ahead from a guard would then fetch what a kernel checks */
};

struct mismatch {
    bool found;
    uint64_t offset_bytes; /* in the buffer */
    uint8_t expected;
    uint8_t actual;
};

static bool fits_kernels(struct region region, struct content content)
{
    return (region.offset_bytes | region.bytes | content.position) % KERNEL_ELEMENT_BYTES == 0;
}

static bool prefers_kernels(const struct worker *worker, struct region region,
                            struct content content)
{
    return region.bytes >= LEAST_KERNEL_BYTES && worker->method->staging[0]->runs_on_runtime &&
           fits_kernels(region, content) && kernel_check_is_possible(worker, region.buffer);
}

static struct region part_of(struct region region, uint64_t offset_bytes, uint64_t bytes)
{
    return (struct region){region.transfer, region.buffer, offset_bytes, bytes};
}

static uint64_t end_of(struct region region)
{
    return region.offset_bytes + region.bytes;
}

static struct text staging_name(const struct worker *worker, int gpu, int way)
{
    struct lane_spec spec = staging_lane_spec(worker, gpu, way);
    struct text name;
    if (spec.has_engine)
        TEXT_FORMAT(name.text, "gpu%d engine %u", gpu, spec.engine);
    else if (worker->method->staging[way]->runs_on_runtime)
        TEXT_FORMAT(name.text, "%s on gpu%d", way == 0 ? "the runtime's copy" : "a kernel", gpu);
    else
        TEXT_FORMAT(name.text, "%s queue on gpu%d", way == 0 ? "a driver-chosen" : "another", gpu);
    return name;
}

static bool report_wrong_data(struct worker *worker, struct transfer *transfer, enum step step,
                              const struct lane_spec *lane, struct mismatch mismatch)
{
    struct transfer_report *report = transfer->report;
    TEXT_APPEND(report->error.message, ": expected 0x%02x, found 0x%02x", mismatch.expected,
                mismatch.actual);
    report->culprit.offset_bytes = mismatch.offset_bytes;
    report->culprit.wrong_bits = mismatch.expected ^ mismatch.actual;
    return worker_blame(worker, transfer, step, lane);
}

/* Reads a wrong byte again by other means. Fails, blaming the read-back, if it is then right. */
static bool confirm(struct reader *reader, struct mismatch *mismatch)
{
    struct worker *worker = reader->worker;
    int gpu = reader->whole.buffer->spec.gpu;
    if (gpu == NO_GPU)
        return true;
    struct transfer *transfer = reader->whole.transfer;
    struct error *error = &transfer->report->error;
    uint64_t page_start = mismatch->offset_bytes / GUARD_BYTES * GUARD_BYTES;
    struct region page = part_of(reader->whole, page_start, GUARD_BYTES);
    reader->window.bytes = 0;
    /* The other means may be the faulty one, and deliver nothing. Then the first is tried again. */
    uint8_t found = SECOND_BLANK;
    for (int way = STAGING_WAY_COUNT - 1; way >= 0 && found == SECOND_BLANK; way--) {
        const uint8_t *memory;
        if (staging_read(worker, way, SECOND_BLANK, &page, &memory))
            found = memory[mismatch->offset_bytes - page_start];
        else if (error->kind == ERROR_HANG || error->kind == ERROR_CORRUPT)
            return false;
        *error = (struct error){0};
    }
    if (found == mismatch->actual || (found != mismatch->expected && found != SECOND_BLANK))
        return true;
    error_set(error, ERROR_CORRUPT,
              "the read-back through %s gave wrong data at offset %" PRIu64
              " of the buffer, which a second reading does not show",
              staging_name(worker, gpu, 0).text, mismatch->offset_bytes);
    struct lane_spec lane = staging_lane_spec(worker, gpu, 0);
    return report_wrong_data(worker, transfer, STEP_READ_BACK, &lane, *mismatch);
}

/* Fails only if the check itself can't be made. A mismatch found earlier is left as it is. */
static bool compare(struct reader *reader, uint64_t offset_bytes, uint64_t bytes,
                    struct content content, struct mismatch *mismatch)
{
    struct region region = part_of(reader->whole, offset_bytes, bytes);
    bool is_right = mismatch->found;
    if (!is_right && prefers_kernels(reader->worker, region, content) &&
        !kernel_check(reader->worker, region, content, &is_right, &(uint64_t){0}))
        return false;
    /* What a kernel finds wrong is read back too, for the first wrong byte and its value. */
    for (uint64_t at = offset_bytes; !is_right && at < end_of(region);) {
        if (at < reader->window.offset_bytes || at >= end_of(reader->window)) {
            uint64_t end = end_of(reader->has_large_blocks ? region : reader->whole);
            reader->window = part_of(region, at, end - at);
            if (!staging_read(reader->worker, 0, FIRST_BLANK, &reader->window, &reader->memory))
                return false;
        }
        const uint8_t *memory = reader->memory + (at - reader->window.offset_bytes);
        uint64_t length = min_u64(end_of(region), end_of(reader->window)) - at;
        struct content here = content_after(content, at - offset_bytes);
        size_t right_bytes = content_find_mismatch(memory, length, here);
        if (right_bytes < length) {
            *mismatch = (struct mismatch){true, at + right_bytes, content_byte(here, right_bytes),
                                          memory[right_bytes]};
            return confirm(reader, mismatch);
        }
        at += length;
    }
    return true;
}

bool verify_fill(struct worker *worker, struct region region, struct content content)
{
    int gpu = region.buffer->spec.gpu;
    bool by_kernel = prefers_kernels(worker, region, content);
    if (!(by_kernel ? kernel_fill : staging_write)(worker, region, content))
        return false;
    if (gpu == NO_GPU)
        return true;
    struct reader reader = {.worker = worker, .whole = region};
    struct mismatch mismatch = {0};
    if (!compare(&reader, region.offset_bytes, region.bytes, content, &mismatch))
        return false;
    if (!mismatch.found)
        return true;
    error_set(&region.transfer->report->error, ERROR_CORRUPT,
              "the fill through %s left wrong data at offset %" PRIu64 " of the buffer",
              by_kernel ? "a kernel" : staging_name(worker, gpu, 0).text, mismatch.offset_bytes);
    struct lane_spec lane = staging_lane_spec(worker, gpu, 0);
    return report_wrong_data(worker, region.transfer, STEP_FILL, &lane, mismatch);
}

/* A wrong byte, placed for the user. */
struct finding {
    struct mismatch mismatch;
    size_t block;
    bool is_outside;      /* in poison that the copy should have left alone */
    int64_t offset_bytes; /* from the start of that block */
};

static bool check_slot(struct reader *reader, struct shape shape, struct slot slot,
                       struct finding *finding)
{
    const struct transfer *transfer = reader->whole.transfer;
    struct mismatch *mismatch = &finding->mismatch;
    uint64_t row_count = max_u64(1, shape_row_count(shape));
    uint64_t row_bytes = shape.block_bytes / row_count;
    uint64_t at = slot.offset_bytes;
    if (transfer->spec.destination.kind == MEMORY_NONE) {
        bool is_right = true;
        bool is_checked =
            checksum_check(reader->worker, reader->whole.transfer, shape.block_bytes, &is_right);
        mismatch->found = !is_right;
        return is_checked;
    }
    for (size_t i = 0; i < shape.block_count && !mismatch->found; i++) {
        const struct block *block = &transfer->blocks[i];
        finding->block = i;
        for (uint64_t row = 0; row < row_count && !mismatch->found; row++) {
            uint64_t start = block->destination_offset_bytes + row * shape.pitch_bytes;
            struct content data =
                transfer_payload(transfer, block->source_offset_bytes + row * shape.pitch_bytes);
            if (!compare(reader, at, start - at, transfer_background(transfer, at), mismatch))
                return false;
            finding->is_outside = mismatch->found;
            if (!compare(reader, start, row_bytes, data, mismatch))
                return false;
            at = start + row_bytes;
        }
    }
    if (!mismatch->found) {
        finding->is_outside = true;
        if (!compare(reader, at, slot.offset_bytes + shape_slot_bytes(shape) - at,
                     transfer_background(transfer, at), mismatch))
            return false;
    }
    finding->offset_bytes = (int64_t)(mismatch->offset_bytes -
                                      transfer->blocks[finding->block].destination_offset_bytes);
    return true;
}

static void blame_copy(struct worker *worker, struct transfer *transfer, struct shape shape,
                       struct finding finding)
{
    const struct copy_settings *settings = &transfer->settings;
    struct lane_spec lane = {.executor = transfer->spec.source.executor,
                             .has_engine = settings->engine_count == 1,
                             .engine = settings->engines[0]};
    struct error *error = &transfer->report->error;
    if (transfer->spec.destination.kind == MEMORY_NONE) {
        error_set(error, ERROR_CORRUPT, "the read gave a wrong checksum");
        worker_blame(worker, transfer, STEP_COPY, &lane);
        return;
    }
    error_set(error, ERROR_CORRUPT,
              transfer->spec.source.kind == MEMORY_NONE ? "the fill" : "the copy");
    for (size_t i = 0; i < settings->engine_count; i++) {
        if (i == 0)
            TEXT_APPEND(error->message, " on gpu%d engine ", lane.executor);
        TEXT_APPEND(error->message, "%s%u", i ? "," : "", settings->engines[i]);
    }
    TEXT_APPEND(error->message, " %s at offset %" PRId64,
                finding.is_outside ? "wrote outside its destination," : "gave wrong data",
                finding.offset_bytes);
    if (shape.block_count > 1)
        TEXT_APPEND(error->message, " of block %zu", finding.block);
    finding.mismatch.offset_bytes = (uint64_t)finding.offset_bytes;
    report_wrong_data(worker, transfer, STEP_COPY, &lane, finding.mismatch);
    if (!finding.is_outside && finding.mismatch.actual == POISON_BYTE)
        TEXT_APPEND(error->message, " (the poison: nothing was written there)");
}

/* A shader reads through caches that an engine does not, so it can see stale data that the
 * read-back misses. */
static bool read_by_kernel(struct worker *worker, struct region whole, struct shape shape)
{
    struct transfer *transfer = whole.transfer;
    struct region region =
        part_of(whole, transfer->blocks->destination_offset_bytes, shape.block_bytes);
    struct content data = {.seed = transfer->seed,
                           .position = transfer->blocks->source_offset_bytes};
    if (shape.row_bytes || !fits_kernels(region, data) ||
        !kernel_check_is_possible(worker, region.buffer))
        return true;
    bool is_right;
    uint64_t wrong_offset_bytes;
    if (!kernel_check(worker, region, data, &is_right, &wrong_offset_bytes))
        return false;
    transfer->report->was_read_by_kernel = true;
    if (is_right)
        return true;
    transfer->report->culprit.offset_bytes = wrong_offset_bytes - region.offset_bytes;
    error_set(&transfer->report->error, ERROR_CORRUPT,
              "a kernel on gpu%d reads wrong data near offset %" PRIu64
              " of the copy, where an engine reads it right: a coherence fault",
              region.buffer->spec.gpu, transfer->report->culprit.offset_bytes);
    return worker_blame(worker, transfer, STEP_KERNEL_READ,
                        &(struct lane_spec){.executor = region.buffer->spec.gpu});
}

static void verify_transfer(struct worker *worker, struct transfer *transfer,
                            const struct copy_request *request)
{
    const struct copy_slots *slots = &request->slots[transfer - worker->transfers];
    struct shape shape = slots->shape;
    struct transfer_report *report = transfer->report;
    if (!ARRAY_RESERVE(transfer->blocks, shape.block_count, transfer->block_capacity)) {
        (void)FAIL_NO_MEMORY(&report->error);
        return;
    }
    struct region whole = {transfer, &transfer->destination, slots->first.offset_bytes,
                           request->count * shape_slot_bytes(shape)};
    struct reader reader = {.worker = worker,
                            .whole = whole,
                            .has_large_blocks =
                                !shape.row_bytes && shape.block_bytes >= LEAST_KERNEL_BYTES};
    struct finding first = {0};
    bool sound = true;
    for (uint32_t i = 0; sound && i < request->count; i++) {
        struct slot slot = slot_after(slots->first, shape, i);
        struct finding finding = {0};
        layout_blocks(shape, slot, transfer->blocks);
        sound = check_slot(&reader, shape, slot, &finding) &&
                (finding.mismatch.found || !request->read_by_kernel ||
                 read_by_kernel(worker, whole, shape));
        report->checked_count += sound;
        report->wrong_count += sound && finding.mismatch.found;
        if (sound && !first.mismatch.found)
            first = finding;
    }
    if (worker->has_hung)
        return;
    /* The slots are poisoned again whatever was found, so that later copies start clean. A failure
     * of that outranks a wrong copy, which still shows in wrong_count. */
    struct transfer_report found = *report;
    report->error = (struct error){0};
    bool is_clean = verify_fill(worker, whole, transfer_background(transfer, whole.offset_bytes));
    if (!sound && !worker->has_hung)
        *report = found;
    else if (is_clean && first.mismatch.found)
        blame_copy(worker, transfer, shape, first);
}

void verify_copies(struct worker *worker, const struct copy_request *request)
{
    for (size_t i = 0; i < worker->transfer_count && !worker->has_hung; i++)
        if (transfer_is_active(&worker->transfers[i]) &&
            worker->transfers[i].spec.holds_destination)
            verify_transfer(worker, &worker->transfers[i], request);
}
