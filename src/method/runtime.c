/* The runtime's asynchronous copy. Whether it takes an engine or a kernel is its own choice, unless
 * the settings ask for an engine. */
#include "base/numbers.h"
#include "base/text.h"
#include "method/stream.h"

/* The batch call takes three arrays, which lie one after another in the lane's host list. */
enum {
    DESTINATIONS,
    SOURCES,
    SIZES,
    ARRAY_COUNT
};

static bool is_batch(const struct submission *submission)
{
    return submission->block_count > 1 || submission->settings->piece_count > 0;
}

/* Of each block. The pieces are whole lines of 256 bytes, so a small block has fewer than asked. */
static uint64_t count_pieces(const struct submission *submission)
{
    return min_u64(max_u64(submission->settings->piece_count, 1),
                   divide_up(submission->block_bytes, 256));
}

static uint64_t piece_start_bytes(const struct submission *submission, uint64_t piece)
{
    uint64_t line_count = divide_up(submission->block_bytes, 256);
    return min_u64(line_count * piece / count_pieces(submission) * 256, submission->block_bytes);
}

static size_t entry_count(const struct submission *submission)
{
    return (submission->further_count + 1) * submission->block_count * count_pieces(submission);
}

static uint64_t *list_array(const struct lane *lane, const struct submission *submission,
                            size_t array)
{
    return (uint64_t *)lane->host_list + array * entry_count(submission);
}

static bool arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    return stream_arm(lane, submission, ARRAY_COUNT * entry_count(submission) * sizeof(uint64_t),
                      error) &&
           (!submission->is_prelaunched || stream_prepare_signals(lane, true, error));
}

static bool build(struct lane *lane, const struct submission *submission, struct error *error)
{
    (void)error;
    if (!is_batch(submission))
        return true;
    uint64_t *destinations = list_array(lane, submission, DESTINATIONS);
    uint64_t *sources = list_array(lane, submission, SOURCES);
    uint64_t *sizes = list_array(lane, submission, SIZES);
    for (size_t end = 0; end <= submission->further_count; end++) {
        for (uint64_t piece = 0; piece < count_pieces(submission); piece++) {
            uint64_t start = piece_start_bytes(submission, piece);
            uint64_t bytes = piece_start_bytes(submission, piece + 1) - start;
            uint64_t to = submission_destination(submission, end)->address + start;
            for (size_t i = 0; i < submission->block_count; i++) {
                *destinations++ = to + submission->blocks[i].destination_offset_bytes;
                *sources++ =
                    submission->source->address + start + submission->blocks[i].source_offset_bytes;
                *sizes++ = bytes;
            }
        }
    }
    return true;
}

/* HIP heeds the wish only between buffers that it knows, and refuses it between two others. */
static bool asks_for_engine(const struct submission *submission, const struct buffer *destination)
{
    return submission->settings->asks_for_engine &&
           submission->source->spec.kind != MEMORY_PAGEABLE &&
           destination->spec.kind != MEMORY_PAGEABLE;
}

static bool queue_copy(struct lane *lane, const struct submission *submission,
                       const struct buffer *destination, struct error *error)
{
    uint64_t to = destination->address + submission->blocks->destination_offset_bytes;
    uint64_t from = submission->source->address + submission->blocks->source_offset_bytes;
    if (submission->row_count > 0)
        return gpu_copy_rows(&lane->stream, to, from, submission->block_bytes,
                             submission->row_count, submission->pitch_bytes, error);
    return (asks_for_engine(submission, destination) ? gpu_copy_by_engine : gpu_copy)(
        &lane->stream, to, from, submission->block_bytes, error);
}

static bool queue_copies(struct lane *lane, const struct submission *submission,
                         struct error *error)
{
    if (is_batch(submission))
        return gpu_copy_batch(&lane->stream, list_array(lane, submission, DESTINATIONS),
                              list_array(lane, submission, SOURCES),
                              list_array(lane, submission, SIZES), entry_count(submission), error);
    for (size_t i = 0; i <= submission->further_count; i++)
        if (!queue_copy(lane, submission, submission_destination(submission, i), error))
            return false;
    return true;
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    /* The runtimes' own waits on a value have no deadline. */
    if (submission->is_prelaunched && !gpu_launch_gate(&lane->stream, lane->signals, error))
        return false;
    return stream_finish_post(lane, queue_copies(lane, submission, error), error);
}

static void describe_path(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    bool is_hip = lane->stream.gpu->vendor == VENDOR_AMD;
    const char *call = is_batch(submission) && gpu_has_batch_call() ? "MemcpyBatchAsync"
                       : submission->row_count > 0                  ? "Memcpy2DAsync"
                                                                    : "MemcpyAsync";
    text_format(text, PATH_TEXT_BYTES, "%s%s%s (%s)", is_hip ? "hip" : "cu", call,
                is_batch(submission) && !gpu_has_batch_call() ? " for each block" : "",
                is_hip && asks_for_engine(submission, submission->destination)
                    ? "hipMemcpyDeviceToDeviceNoCU"
                    : "runtime's choice of engine or kernel");
}

const struct method RUNTIME_METHOD = {
    STREAM_METHOD_CALLS, .arm = arm, .build = build, .post = post, .describe_path = describe_path,
};
