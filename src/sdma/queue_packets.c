/* Adding checked packets to a queue, and waiting for them. */
#include <inttypes.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "sdma/queue_control.h"
#include "sdma/queue_inline.h"

void sdma_queue_declare_hung(struct sdma_queue *queue, struct error *error)
{
    char state[256];
    char fault[128];
    queue->has_hung = true;
    ring_describe(&queue->ring, state, sizeof state);
    bool has_faulted = sdma_describe_fault(fault, sizeof fault);
    error_set(error, ERROR_HANG, "%s did not finish within %g s: %s; fence %u of %u%s%s",
              queue->name, seconds_from_ns(queue->config.timeout_ns), state,
              queue_control(queue)->fence, queue->last_fence, has_faulted ? "; " : "",
              has_faulted ? fault : "");
    /* An engine that is still busy before an await gets longer, when the queue is destroyed. */
    sdma_queue_release_awaits(queue, SDMA_SHORTEST_RELEASE_NS);
    if (queue->forced_await_count > 0)
        TEXT_APPEND(error->message, "; it was waiting for a flag, which has now been set");
}

static bool refuse_hung(const struct sdma_queue *queue, struct error *error)
{
    return FAIL(error, ERROR_HANG, "%s has hung, and its queue can only be destroyed", queue->name);
}

__attribute__((noinline)) static uint32_t *wait_for_room(struct sdma_queue *queue,
                                                         size_t word_count, struct error *error)
{
    if (queue->has_hung) {
        refuse_hung(queue, error);
        return NULL;
    }
    uint32_t *words = ring_reserve_slowly(&queue->ring, word_count);
    if (words)
        return words;
    sdma_queue_submit(queue);
    struct spin spin = {.timeout_ns = queue->config.timeout_ns};
    for (bool in_time = true; in_time;) {
        in_time = spin_again(&spin);
        words = ring_reserve_slowly(&queue->ring, word_count);
        if (words)
            return words;
    }
    sdma_queue_declare_hung(queue, error);
    return NULL;
}

static inline uint32_t *reserve(struct sdma_queue *queue, size_t word_count, struct error *error)
{
    if (!queue->has_hung && ring_has_room(&queue->ring, word_count))
        return ring_take(&queue->ring, word_count);
    return wait_for_room(queue, word_count, error);
}

uint32_t *sdma_queue_reserve(struct sdma_queue *queue, size_t word_count, struct error *error)
{
    return reserve(queue, word_count, error);
}

static bool add_cache_control(struct sdma_queue *queue, bool is_before_copy, struct error *error)
{
    if (!(queue->gpu->format.traits & NEEDS_CACHE_CONTROL))
        return true;
    uint32_t *words = reserve(queue, CACHE_CONTROL_WORDS, error);
    if (words)
        packet_cache_control(words, is_before_copy);
    return words != NULL;
}

static inline bool begin_copy(struct sdma_queue *queue, struct error *error)
{
    if (queue->has_unfenced_copy)
        return true;
    queue->has_unfenced_copy = true;
    return add_cache_control(queue, true, error);
}

bool sdma_queue_check_span(const struct sdma_queue *queue, struct sdma_span span, uint64_t bytes,
                           const char *role, struct error *error)
{
    if (!span.buffer->is_mapped_on[queue->gpu->node])
        return FAIL(error, ERROR_INPUT, "the %s is not mapped on the GPU of %s", role, queue->name);
    return range_fits(span.offset_bytes, bytes, span.buffer->bytes) ||
           FAIL(error, ERROR_INPUT,
                "the %" PRIu64 "-byte range at offset %" PRIu64
                " would overrun the %s, which has %" PRIu64,
                bytes, span.offset_bytes, role, span.buffer->bytes);
}

static bool refuse_overlap(struct error *error)
{
    return FAIL(error, ERROR_INPUT, "the source and the destination overlap");
}

static inline bool copy_is_valid(const struct sdma_queue *queue, struct sdma_span destination,
                                 struct sdma_span source, uint64_t bytes)
{
    return ranges_are_valid(destination, source, bytes) &&
           source.buffer->is_mapped_on[queue->gpu->node] &&
           destination.buffer->is_mapped_on[queue->gpu->node];
}

bool sdma_queue_check_copy(const struct sdma_queue *queue, struct sdma_span destination,
                           struct sdma_span source, uint64_t bytes, struct error *error)
{
    if (copy_is_valid(queue, destination, source, bytes))
        return true;
    if (bytes == 0)
        return FAIL(error, ERROR_INPUT, "a copy of 0 bytes can't be encoded");
    return sdma_queue_check_span(queue, source, bytes, "source", error) &&
           sdma_queue_check_span(queue, destination, bytes, "destination", error) &&
           refuse_overlap(error);
}

bool sdma_queue_set_chunk(struct sdma_queue *queue, uint64_t chunk_bytes, struct error *error)
{
    if (chunk_bytes > queue->gpu->format.max_copy_bytes)
        return FAIL(error, ERROR_INPUT, "a packet on %s copies at most %s", queue->gpu->model.gfx,
                    format_size(queue->gpu->format.max_copy_bytes).text);
    queue->config.chunk_bytes = chunk_bytes ? chunk_bytes : DEFAULT_CHUNK_BYTES;
    return true;
}

__attribute__((noinline)) static bool copy_in_chunks(struct sdma_queue *queue,
                                                     struct sdma_span destination,
                                                     struct sdma_span source, uint64_t bytes,
                                                     struct error *error)
{
    if (!sdma_queue_check_copy(queue, destination, source, bytes, error) ||
        !begin_copy(queue, error))
        return false;
    uint64_t to = span_address(destination);
    uint64_t from = span_address(source);
    uint64_t chunk_bytes = queue->config.chunk_bytes;
    for (uint64_t done = 0; done < bytes; done += chunk_bytes) {
        uint32_t *words = reserve(queue, COPY_WORDS, error);
        if (!words)
            return false;
        packet_copy(words, to + done, from + done, min_u64(chunk_bytes, bytes - done));
    }
    return true;
}

/* Most copies of a batch are one packet with room waiting, and then need no call or stack frame. */
bool sdma_queue_copy(struct sdma_queue *queue, struct sdma_span destination,
                     struct sdma_span source, uint64_t bytes, struct error *error)
{
    return (!queue->has_hung && copy_is_valid(queue, destination, source, bytes) &&
            sdma_queue_try_copy(queue, span_address(destination), span_address(source), bytes)) ||
           copy_in_chunks(queue, destination, source, bytes, error);
}

static uint64_t extent_bytes(struct rectangle shape, uint64_t pitch_bytes)
{
    uint64_t bytes;
    return __builtin_mul_overflow(shape.row_count - 1, pitch_bytes, &bytes) ||
                   __builtin_add_overflow(bytes, shape.row_bytes, &bytes)
               ? UINT64_MAX
               : bytes;
}

/* Rows that interleave without touching count as overlapping. */
static bool check_rows(const struct sdma_queue *queue, struct sdma_span destination,
                       struct sdma_span source, struct rectangle shape, struct error *error)
{
    if (shape.row_bytes == 0 || shape.row_count == 0 ||
        min_u64(shape.destination_pitch_bytes, shape.source_pitch_bytes) < shape.row_bytes)
        return FAIL(error, ERROR_INPUT, "a strided copy needs rows no longer than their pitch");
    uint64_t to_bytes = extent_bytes(shape, shape.destination_pitch_bytes);
    uint64_t from_bytes = extent_bytes(shape, shape.source_pitch_bytes);
    uint64_t to = span_address(destination);
    uint64_t from = span_address(source);
    return sdma_queue_check_span(queue, source, from_bytes, "source", error) &&
           sdma_queue_check_span(queue, destination, to_bytes, "destination", error) &&
           ((to - from >= from_bytes && from - to >= to_bytes) || refuse_overlap(error));
}

static bool check_rectangle_packet(const struct sdma_queue *queue, struct sdma_span destination,
                                   struct sdma_span source, struct rectangle shape,
                                   struct error *error)
{
    if (!(queue->gpu->format.traits & HAS_RECTANGLE))
        return FAIL(error, ERROR_UNAVAILABLE, "the strided packet of %s is not supported",
                    queue->gpu->model.gfx);
    return packet_rectangle_check(span_address(destination), span_address(source), shape, error);
}

bool sdma_queue_copy_rectangle(struct sdma_queue *queue, struct sdma_span destination,
                               struct sdma_span source, struct rectangle shape, struct error *error)
{
    if (!check_rows(queue, destination, source, shape, error) ||
        !check_rectangle_packet(queue, destination, source, shape, error) ||
        !begin_copy(queue, error))
        return false;
    uint64_t rows_per_packet =
        min_u64(RECTANGLE_MAX_ROWS, max_u64(1, queue->config.chunk_bytes / shape.row_bytes));
    for (uint64_t row = 0; row < shape.row_count; row += rows_per_packet) {
        uint32_t *words = reserve(queue, RECTANGLE_WORDS, error);
        if (!words)
            return false;
        struct rectangle part = shape;
        part.row_count = min_u64(rows_per_packet, shape.row_count - row);
        packet_rectangle(words, span_address(destination) + row * shape.destination_pitch_bytes,
                         span_address(source) + row * shape.source_pitch_bytes, part);
    }
    return true;
}

bool sdma_queue_copy_rows(struct sdma_queue *queue, struct sdma_span destination,
                          struct sdma_span source, struct rectangle shape, struct error *error)
{
    struct error ignored;
    if (check_rectangle_packet(queue, destination, source, shape, &ignored))
        return sdma_queue_copy_rectangle(queue, destination, source, shape, error);
    bool is_added = check_rows(queue, destination, source, shape, error);
    for (uint64_t row = 0; is_added && row < shape.row_count; row++) {
        is_added = sdma_queue_copy(queue, destination, source, shape.row_bytes, error);
        destination.offset_bytes += shape.destination_pitch_bytes;
        source.offset_bytes += shape.source_pitch_bytes;
    }
    return is_added;
}

bool sdma_queue_fill(struct sdma_queue *queue, struct sdma_span destination, uint32_t pattern,
                     uint64_t bytes, struct error *error)
{
    uint64_t to = span_address(destination);
    if (!sdma_queue_check_span(queue, destination, bytes, "destination", error))
        return false;
    if (bytes == 0 || (to | bytes) % sizeof pattern != 0)
        return FAIL(error, ERROR_INPUT,
                    "a fill needs an address and a length that are multiples of 4, and some bytes");
    if (!begin_copy(queue, error))
        return false;
    for (uint64_t done = 0; done < bytes; done += FILL_CHUNK_BYTES) {
        uint32_t *words = reserve(queue, FILL_WORDS, error);
        if (!words)
            return false;
        packet_fill(words, to + done, pattern, min_u64(FILL_CHUNK_BYTES, bytes - done));
    }
    return true;
}

bool sdma_queue_broadcast(struct sdma_queue *queue, struct sdma_span destination,
                          struct sdma_span second_destination, struct sdma_span source,
                          uint64_t bytes, struct error *error)
{
    if (!(queue->gpu->format.traits & HAS_BROADCAST))
        return FAIL(error, ERROR_UNAVAILABLE, "%s has no broadcast packet", queue->gpu->model.gfx);
    if (!queue->config.allow_experimental)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "no test has compared our broadcast packet with AMD's own; --experimental "
                    "sends it anyway");
    if (!sdma_queue_check_copy(queue, destination, source, bytes, error) ||
        !sdma_queue_check_copy(queue, second_destination, source, bytes, error) ||
        !sdma_queue_check_copy(queue, second_destination, destination, bytes, error))
        return false;
    uint64_t to = span_address(destination);
    uint64_t also_to = span_address(second_destination);
    uint64_t chunk_bytes = min_u64(queue->config.chunk_bytes, BROADCAST_CHUNK_BYTES);
    if ((to | also_to | chunk_bytes) % BROADCAST_ALIGNMENT_BYTES != 0)
        return FAIL(error, ERROR_INPUT,
                    "a broadcast needs destinations and a chunk that are multiples of %d bytes",
                    BROADCAST_ALIGNMENT_BYTES);
    if (!begin_copy(queue, error))
        return false;
    for (uint64_t done = 0; done < bytes; done += chunk_bytes) {
        uint32_t *words = reserve(queue, BROADCAST_WORDS, error);
        if (!words)
            return false;
        packet_broadcast(words, to + done, also_to + done, span_address(source) + done,
                         min_u64(chunk_bytes, bytes - done));
    }
    return true;
}

/* A fence and not an atomic, which would need PCIe atomics; and not a write, which an engine may
 * overlap with the copy before it. */
bool sdma_queue_fence(struct sdma_queue *queue, struct error *error)
{
    if (queue->has_unfenced_copy && !add_cache_control(queue, false, error))
        return false;
    uint32_t *words = reserve(queue, FENCE_WORDS, error);
    if (words)
        sdma_queue_write_fence(queue, words);
    return words != NULL;
}

bool sdma_queue_stamp(struct sdma_queue *queue, uint32_t slot, struct error *error)
{
    if (slot >= SDMA_STAMP_COUNT)
        return FAIL(error, ERROR_INPUT, "a queue has timestamp slots 0 to %d",
                    SDMA_STAMP_COUNT - 1);
    uint32_t *words = reserve(queue, TIMESTAMP_WORDS, error);
    if (!words)
        return false;
    volatile uint64_t *ticks = &queue_control(queue)->stamps[slot].ticks;
    *ticks = 0;
    packet_timestamp(words, (uint64_t)ticks);
    return true;
}

uint64_t sdma_queue_stamp_ticks(const struct sdma_queue *queue, uint32_t slot)
{
    return slot < SDMA_STAMP_COUNT ? queue_control(queue)->stamps[slot].ticks : 0;
}

void sdma_queue_submit(struct sdma_queue *queue)
{
    if (queue->has_hung)
        return;
    ring_publish(&queue->ring);
    queue->submitted_fence = queue->last_fence;
    queue->submitted_await = queue->last_await;
    queue->fenced_bytes = queue->last_fence_end_bytes;
}

bool sdma_queue_has_reached(const struct sdma_queue *queue, uint32_t fence)
{
    /* By difference, so that the numbers may wrap. */
    bool reached = (int32_t)(queue_control(queue)->fence - fence) >= 0;
    atomic_thread_fence(memory_order_acquire); /* read the data only after the fence */
    return reached;
}

bool sdma_queue_wait(struct sdma_queue *queue, uint32_t fence, struct error *error)
{
    if (queue->has_hung)
        return refuse_hung(queue, error);
    sdma_queue_submit(queue);
    struct spin spin = {.timeout_ns = queue->config.timeout_ns};
    /* The last look comes after the deadline, in case this process was the one that stalled. */
    for (bool in_time = true; in_time;) {
        in_time = spin_again(&spin);
        if (sdma_queue_has_reached(queue, fence))
            return true;
    }
    sdma_queue_declare_hung(queue, error);
    return false;
}
