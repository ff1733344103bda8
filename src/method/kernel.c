/* Our own copy kernel, launched through the runtime. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "gpu/launch.h"
#include "method/stream.h"

/* Each workgroup that signals pays for a fence, so a wider kernel is sooner known to have ended by
 * asking the runtime. */
enum {
    MOST_GROUPS_WORTH_SIGNALLING = 64
};

static void choose_shape(const struct lane *lane, struct kernel_copy *copy)
{
    const struct gpu *gpu = lane->stream.gpu;
    uint32_t compute_units = (uint32_t)max_u64(1, gpu->model.compute_units);
    bool is_local = lane->link_class == LINK_CLASS_LOCAL;
    if (gpu->vendor == VENDOR_NVIDIA) {
        copy->unroll = is_local && copy->block_count == 1 ? 1 : 4;
        copy->max_group_count = is_local ? UINT32_MAX : compute_units;
        return;
    }
    /* TransferBench's published sweeps fill a link with 2 to 8 compute units, and need them all for
     * HBM. So copies that run together over links divide them, and none waits for another's groups.
     * A copy is not read again soon, so it should not displace what the caches hold. */
    const uint32_t link_filling_count = 8;
    uint64_t share = compute_units / max_u64(1, stream_concurrent_count(lane));
    copy->unroll = 4;
    copy->is_streaming = true;
    copy->max_group_count =
        is_local ? 8 * compute_units : (uint32_t)max_u64(share, link_filling_count);
}

/* Whether it takes the kernel that has any number of destinations, and at most one source. */
static bool is_spread(const struct submission *submission)
{
    return submission->further_count > 0 || submission_is_fill(submission) ||
           submission_is_read(submission);
}

static struct kernel_copy describe_copy(const struct lane *lane,
                                        const struct submission *submission)
{
    struct kernel_copy copy = {.destination = submission->destination->address,
                               .source = submission->source->address,
                               .block_bytes = submission->block_bytes};
    if (submission->block_count > 1) {
        copy.block_count = submission->block_count;
        copy.list = lane->host_list;
    } else {
        copy.destination += submission->blocks->destination_offset_bytes;
        copy.source += submission->blocks->source_offset_bytes;
        copy.block_count = max_u64(1, submission->row_count);
        copy.pitch_bytes = submission->pitch_bytes;
    }
    choose_shape(lane, &copy);
    const struct kernel_shape *wanted = &submission->settings->kernel;
    if (wanted->group_count)
        copy.max_group_count = wanted->group_count;
    /* A group that had to wait for a compute unit would not be running when it is let go. */
    if (submission->is_prelaunched)
        copy.max_group_count = (uint32_t)min_u64(
            min_u64(copy.max_group_count, MOST_SIGNALLING_GROUPS),
            max_u64(1, lane->stream.gpu->model.compute_units / stream_concurrent_count(lane)));
    if (wanted->unroll)
        copy.unroll = wanted->unroll;
    if (wanted->access != ACCESS_AUTOMATIC)
        copy.is_streaming = wanted->access == ACCESS_STREAMING;
    if (is_spread(submission)) {
        copy.unroll = SPREAD_UNROLL;
        copy.is_streaming = true;
    }
    return copy;
}

static struct spread_arguments describe_spread(const struct submission *submission,
                                               const struct kernel_copy *copy)
{
    struct spread_arguments work = {.source = submission_is_fill(submission) ? 0 : copy->source,
                                    .bytes = copy->block_bytes,
                                    .sums = submission_is_read(submission) ? copy->destination : 0,
                                    .group_count = (uint32_t)gpu_copy_group_count(copy)};
    for (size_t i = 0; !work.sums && i <= submission->further_count; i++)
        work.destinations[work.destination_count++] =
            submission_destination(submission, i)->address +
            submission->blocks->destination_offset_bytes;
    return work;
}

static bool arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    if (!gpu_load_kernels(lane->stream.gpu, error) ||
        !stream_arm(lane, submission, submission->block_count * sizeof(struct block), error))
        return false;
    struct kernel_copy copy = describe_copy(lane, submission);
    uint64_t group_count = gpu_copy_group_count(&copy);
    if (!submission->is_bare || !lane->is_timed || is_spread(submission) ||
        (!submission->is_prelaunched && group_count > MOST_GROUPS_WORTH_SIGNALLING))
        return true;
    lane->signalling_count = (uint32_t)group_count;
    return stream_prepare_signals(lane, submission->is_prelaunched, error);
}

static bool build(struct lane *lane, const struct submission *submission, struct error *error)
{
    (void)error;
    if (submission->block_count > 1)
        memcpy((void *)lane->host_list, submission->blocks,
               submission->block_count * sizeof(struct block));
    return true;
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    struct kernel_copy copy = describe_copy(lane, submission);
    if (lane->signalling_count > 0)
        copy.signals = lane->signals;
    bool is_queued =
        is_spread(submission)
            ? gpu_launch_spread(&lane->stream, describe_spread(submission, &copy), error)
            : gpu_launch_copy(&lane->stream, &copy, error);
    return stream_finish_post(lane, is_queued, error);
}

static void describe_path(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    struct kernel_copy copy = describe_copy(lane, submission);
    text_format(text, PATH_TEXT_BYTES, "%s kernel on gpu%d: %s, unroll %u, %s",
                submission_is_fill(submission)   ? "fill"
                : submission_is_read(submission) ? "read"
                                                 : "copy",
                lane->stream.gpu->model.visible_index,
                format_count(gpu_copy_group_count(&copy), "group").text, copy.unroll,
                KERNEL_ACCESS_NAMES[copy.is_streaming ? ACCESS_STREAMING : ACCESS_CACHED]);
}

const struct method KERNEL_METHOD = {
    STREAM_METHOD_CALLS, .arm = arm, .build = build, .post = post, .describe_path = describe_path,
};
