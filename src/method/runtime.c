/* The runtime's asynchronous copy. Whether it takes an engine or a kernel is its own choice. */
#include "base/text.h"
#include "method/stream.h"

/* The batch call takes three arrays, which lie one after another in the lane's host list. */
enum {
    DESTINATIONS,
    SOURCES,
    SIZES,
    ARRAY_COUNT
};

static uint64_t *list_array(const struct lane *lane, const struct submission *submission,
                            size_t array)
{
    return (uint64_t *)lane->host_list + array * submission->block_count;
}

static bool arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    return stream_arm(lane, submission, ARRAY_COUNT * submission->block_count * sizeof(uint64_t),
                      error);
}

static bool build(struct lane *lane, const struct submission *submission, struct error *error)
{
    (void)error;
    for (size_t i = 0; submission->block_count > 1 && i < submission->block_count; i++) {
        const struct block *block = &submission->blocks[i];
        list_array(lane, submission, DESTINATIONS)[i] =
            submission->destination->address + block->destination_offset_bytes;
        list_array(lane, submission, SOURCES)[i] =
            submission->source->address + block->source_offset_bytes;
        list_array(lane, submission, SIZES)[i] = submission->block_bytes;
    }
    return true;
}

static bool queue_copies(struct lane *lane, const struct submission *submission,
                         struct error *error)
{
    uint64_t to = submission->destination->address + submission->blocks->destination_offset_bytes;
    uint64_t from = submission->source->address + submission->blocks->source_offset_bytes;
    if (submission->block_count > 1)
        return gpu_copy_batch(&lane->stream, list_array(lane, submission, DESTINATIONS),
                              list_array(lane, submission, SOURCES),
                              list_array(lane, submission, SIZES), submission->block_count, error);
    if (submission->row_count > 0)
        return gpu_copy_rows(&lane->stream, to, from, submission->block_bytes,
                             submission->row_count, submission->pitch_bytes, error);
    return gpu_copy(&lane->stream, to, from, submission->block_bytes, error);
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    return stream_finish_post(lane, queue_copies(lane, submission, error), error);
}

static void describe_path(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    bool is_batch = submission->block_count > 1;
    const char *call = is_batch && gpu_has_batch_call() ? "MemcpyBatchAsync"
                       : submission->row_count > 0      ? "Memcpy2DAsync"
                                                        : "MemcpyAsync";
    text_format(text, PATH_TEXT_BYTES, "%s%s%s (runtime's choice of engine or kernel)",
                lane->stream.gpu->vendor == VENDOR_AMD ? "hip" : "cu", call,
                is_batch && !gpu_has_batch_call() ? " for each block" : "");
}

const struct method RUNTIME_METHOD = {
    STREAM_METHOD_CALLS, .arm = arm, .build = build, .post = post, .describe_path = describe_path,
};
