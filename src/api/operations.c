/* The calls that add work on buffers to a queue. */
#include "api/queue.h"
#include "sdma/queue_inline.h"

static inline struct sdma_span to_span(const sdmabench_copy *copy)
{
    return (struct sdma_span){&copy->destination->view, copy->destination_offset_bytes};
}

static inline struct sdma_span from_span(const sdmabench_copy *copy)
{
    return (struct sdma_span){&copy->source->view, copy->source_offset_bytes};
}

/* A refused call leaves nothing to submit, so what it learnt from HIP could go stale unnoticed. */
static sdmabench_status conclude(sdmabench_queue *queue, bool is_added)
{
    if (!is_added && queue)
        queue->round++;
    return api_status(is_added);
}

/* A call that hangs may have published some of its packets; one that is refused has added none. */
static bool hold_if_named(sdmabench_queue *queue, bool is_added, struct hold *hold)
{
    if (is_added || queue->host.has_hung)
        hold_renew(hold, queue_count_fences(queue) + 1);
    return is_added;
}

struct ends {
    struct hold *destination;
    struct hold *source;
};

static bool take_ends(sdmabench_queue *queue, const sdmabench_copy *copy, struct ends *ends,
                      struct error *error)
{
    if (!copy->destination || !copy->source)
        return FAIL(error, ERROR_INPUT, "a copy's buffer is NULL");
    ends->source = hold_take_placed(queue, copy->source, error);
    ends->destination = ends->source ? hold_take_placed(queue, copy->destination, error) : NULL;
    return ends->destination != NULL;
}

static bool hold_ends_if_named(sdmabench_queue *queue, bool is_added, struct ends ends)
{
    hold_if_named(queue, is_added, ends.source);
    return hold_if_named(queue, is_added, ends.destination);
}

__attribute__((noinline)) static sdmabench_status copy_slowly(sdmabench_queue *queue,
                                                              const sdmabench_copy *copy)
{
    struct error *error = api_error();
    struct ends ends;
    return conclude(
        queue, queue_check_use(queue, SUBMITTED_BY_HOST) && take_ends(queue, copy, &ends, error) &&
                   hold_ends_if_named(queue,
                                      sdma_queue_copy(&queue->host, to_span(copy), from_span(copy),
                                                      copy->bytes, error),
                                      ends));
}

/* Most copies name buffers that the queue knows, and need no call, lock or thread-local error. */
sdmabench_status sdmabench_queue_copy(sdmabench_queue *queue, sdmabench_buffer *destination,
                                      uint64_t destination_offset_bytes, sdmabench_buffer *source,
                                      uint64_t source_offset_bytes, uint64_t bytes)
{
    if (!API_REQUIRE(queue && destination && source))
        return api_status(false);
    struct sdma_span to_place = {&destination->view, destination_offset_bytes};
    struct sdma_span from_place = {&source->view, source_offset_bytes};
    struct hold *to, *from;
    if (RARELY(!ranges_are_valid(to_place, from_place, bytes) || !queue_takes_packets(queue) ||
               !(to = hold_find(queue, destination)) || !to->is_placed ||
               !(from = hold_find(queue, source)) || !from->is_placed ||
               !sdma_queue_try_copy(&queue->host, span_address(to_place), span_address(from_place),
                                    bytes)))
        return copy_slowly(queue, &(sdmabench_copy){destination, destination_offset_bytes, source,
                                                    source_offset_bytes, bytes});
    uint64_t until_fence = atomic_load_explicit(&queue->last_fence, memory_order_relaxed) + 1;
    hold_renew(to, until_fence);
    hold_renew(from, until_fence);
    return SDMABENCH_OK;
}

/* Both passes over a list take it in runs of copies between the same two buffers. */
static inline bool has_ends(const sdmabench_copy *copy, sdmabench_copy first)
{
    return copy->destination == first.destination && copy->source == first.source;
}

static bool check_list(sdmabench_queue *queue, const sdmabench_copy *copies, size_t count,
                       struct error *error)
{
    const size_t ahead_bytes = 2048; /* most of a list's cost is reading it from memory */
    for (size_t i = 0; i < count;) {
        const sdmabench_copy first = copies[i];
        struct ends ends;
        if (!take_ends(queue, &first, &ends, error) ||
            !sdma_queue_check_copy(&queue->host, to_span(&first), from_span(&first), first.bytes,
                                   error))
            return FAIL_WITHIN(error, "copy %zu of the list", i);
        /* A bad copy ends the run, and is explained as the first of the next. */
        for (i++;
             i < count && has_ends(&copies[i], first) &&
             ranges_are_valid(
                 (struct sdma_span){&first.destination->view, copies[i].destination_offset_bytes},
                 (struct sdma_span){&first.source->view, copies[i].source_offset_bytes},
                 copies[i].bytes);
             i++)
            __builtin_prefetch((const void *)((uintptr_t)&copies[i] + ahead_bytes));
    }
    return true;
}

static bool add_list(sdmabench_queue *queue, const sdmabench_copy *copies, size_t count,
                     struct error *error)
{
    for (const sdmabench_copy *copy = copies; copy < copies + count;) {
        const sdmabench_copy first = *copy;
        struct ends ends;
        if (!take_ends(queue, &first, &ends, error))
            return false;
        hold_ends_if_named(queue, true, ends);
        uint64_t to = first.destination->view.address;
        uint64_t from = first.source->view.address;
        for (; copy < copies + count && has_ends(copy, first); copy++)
            if (RARELY(!sdma_queue_try_copy(&queue->host, to + copy->destination_offset_bytes,
                                            from + copy->source_offset_bytes, copy->bytes)) &&
                !sdma_queue_copy(&queue->host, to_span(copy), from_span(copy), copy->bytes, error))
                return false;
    }
    return true;
}

sdmabench_status sdmabench_queue_copy_list(sdmabench_queue *queue, const sdmabench_copy *copies,
                                           size_t count)
{
    struct error *error = api_error();
    return conclude(queue, API_REQUIRE(queue && (copies || count == 0)) &&
                               queue_check_use(queue, SUBMITTED_BY_HOST) &&
                               (count == 0 || (check_list(queue, copies, count, error) &&
                                               add_list(queue, copies, count, error))));
}

sdmabench_status sdmabench_queue_copy_strided(sdmabench_queue *queue,
                                              const sdmabench_copy *first_row, uint64_t row_count,
                                              uint64_t destination_pitch_bytes,
                                              uint64_t source_pitch_bytes)
{
    struct error *error = api_error();
    struct ends ends;
    if (!API_REQUIRE(queue && first_row) || !queue_check_use(queue, SUBMITTED_BY_HOST) ||
        !take_ends(queue, first_row, &ends, error))
        return conclude(queue, false);
    struct rectangle shape = {first_row->bytes, row_count, destination_pitch_bytes,
                              source_pitch_bytes};
    bool is_added =
        sdma_queue_copy_rows(&queue->host, to_span(first_row), from_span(first_row), shape, error);
    return conclude(queue, hold_ends_if_named(queue, is_added, ends));
}

sdmabench_status sdmabench_queue_fill(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                      uint64_t offset_bytes, uint64_t bytes, uint32_t pattern)
{
    struct error *error = api_error();
    if (!API_REQUIRE(queue && buffer) || !queue_check_use(queue, SUBMITTED_BY_HOST))
        return api_status(false);
    struct hold *hold = hold_take_placed(queue, buffer, error);
    struct sdma_span span = {&buffer->view, offset_bytes};
    return conclude(
        queue,
        hold &&
            hold_if_named(queue, sdma_queue_fill(&queue->host, span, pattern, bytes, error), hold));
}

enum word_operation {
    SIGNAL_32,
    SIGNAL_64,
    ADD,
    AWAIT,
};

static bool add_word_operation(sdmabench_queue *queue, enum word_operation operation,
                               sdmabench_buffer *buffer, uint64_t offset_bytes, uint64_t value)
{
    struct error *error = api_error();
    struct hold *hold =
        queue_check_use(queue, SUBMITTED_BY_HOST) ? hold_take(queue, buffer, error) : NULL;
    if (!hold || (operation == AWAIT && !await_guard_add(queue, error)))
        return false;
    struct sdma_span word = {&buffer->view, offset_bytes};
    size_t signal_bytes = operation == SIGNAL_64 ? sizeof(uint64_t) : sizeof(uint32_t);
    bool is_added = operation == ADD ? sdma_queue_add(&queue->host, word, value, error)
                    : operation == AWAIT
                        ? sdma_queue_await(&queue->host, word, (uint32_t)value, error)
                        : sdma_queue_signal(&queue->host, word, value, signal_bytes, error);
    return hold_if_named(queue, is_added, hold);
}

sdmabench_status sdmabench_queue_signal(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                        uint64_t offset_bytes, uint32_t value)
{
    return conclude(queue, API_REQUIRE(queue && buffer) &&
                               add_word_operation(queue, SIGNAL_32, buffer, offset_bytes, value));
}

sdmabench_status sdmabench_queue_signal64(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                          uint64_t offset_bytes, uint64_t value)
{
    return conclude(queue, API_REQUIRE(queue && buffer) &&
                               add_word_operation(queue, SIGNAL_64, buffer, offset_bytes, value));
}

sdmabench_status sdmabench_queue_add(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                     uint64_t offset_bytes, uint64_t amount)
{
    return conclude(queue, API_REQUIRE(queue && buffer) &&
                               add_word_operation(queue, ADD, buffer, offset_bytes, amount));
}

sdmabench_status sdmabench_queue_await(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                       uint64_t offset_bytes, uint32_t value)
{
    return conclude(queue, API_REQUIRE(queue && buffer) &&
                               add_word_operation(queue, AWAIT, buffer, offset_bytes, value));
}
