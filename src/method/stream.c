#include "method/stream.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/placement.h"
#include "base/text.h"
#include "base/units.h"

/* Holding a stream takes the host's 4 us of launching out of the device's time, but adds 2 us to
 * the host's (on an H100). Smaller copies go as an application's. */
#define LEAST_HELD_BYTES (64 * MIB)

static const struct method_config *config;
static uint32_t timed_lane_counts[GPU_LIMIT];

bool stream_method_open(const struct method_config *given, struct method_info *info,
                        struct error *error)
{
    config = given;
    bool opened = gpu_open(config->vendor, error);
    TEXT_FORMAT(info->component, "%s", config->vendor == VENDOR_NVIDIA ? "cuda" : "hip");
    TEXT_FORMAT(info->version, "%s", gpu_runtime_version());
    return opened;
}

/* Neither runtime has a call to end it; each cleans up as the process exits. */
void stream_method_close(void)
{
    config = NULL;
}

static bool find_gpu(int index, struct gpu **gpu, struct error *error)
{
    if (index == NO_GPU)
        return FAIL(error, ERROR_UNAVAILABLE, "a %s copy needs a GPU at one end",
                    gpu_runtime_name());
    return method_check_sees_gpu(config, index, error) &&
           gpu_find(&config->gpus[index], gpu, error);
}

/* The state of a pageable buffer. That of any other is the GPU that allocated it. */
static char pageable_mark;

bool stream_allocate_pageable(struct buffer *buffer, struct error *error)
{
    void *memory =
        mmap(NULL, buffer->spec.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return FAIL(error, ERROR_UNAVAILABLE, "there is no room for %s of pageable host memory",
                    format_size_rounded(buffer->spec.bytes).text);
    placement_keep(memory, buffer->spec.bytes, buffer->spec.numa_node);
    buffer->address = (uint64_t)memory;
    buffer->state = &pageable_mark;
    return true;
}

bool stream_allocate(struct buffer *buffer, struct error *error)
{
    const struct buffer_spec *spec = &buffer->spec;
    if (spec->kind == MEMORY_PAGEABLE)
        return stream_allocate_pageable(buffer, error);
    struct gpu *executor;
    if (!find_gpu(spec->executor, &executor, error))
        return false;
    buffer->state = executor;
    if (spec->gpu == NO_GPU)
        return gpu_allocate_host_as(executor, spec->kind, spec->numa_node, spec->bytes,
                                    &buffer->address, error);
    struct gpu *owner;
    if (!find_gpu(spec->gpu, &owner, error))
        return false;
    buffer->state = owner;
    return gpu_enable_peer(executor, owner, error) &&
           gpu_allocate(owner, spec->kind, spec->bytes, &buffer->address, error);
}

void stream_release(struct buffer *buffer)
{
    if (buffer->state == &pageable_mark)
        munmap((void *)buffer->address, buffer->spec.bytes);
    else if (buffer->is_remote)
        gpu_drop_import(buffer->state, buffer->address);
    else
        (buffer->spec.gpu == NO_GPU ? gpu_free_host : gpu_free)(buffer->state, buffer->address);
}

_Static_assert(sizeof((struct buffer_handle *)0)->words == GPU_IPC_HANDLE_BYTES, "HIP fills them");

/* Where ROCr shares by dma-buf, it passes the descriptor over a socket of its own. */
bool stream_share(const struct buffer *buffer, struct buffer_handle *handle, struct error *error)
{
    return gpu_export(buffer->state, buffer->address, handle->words, error);
}

bool stream_attach(struct buffer *buffer, const struct buffer_handle *handle, struct error *error)
{
    struct gpu *executor;
    if (!find_gpu(buffer->spec.executor, &executor, error) ||
        !gpu_import(executor, handle->words, &buffer->address, error))
        return false;
    buffer->state = executor;
    return true;
}

bool stream_open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    struct gpu *gpu;
    struct gpu_stream stream;
    if (!find_gpu(spec->executor, &gpu, error) || !gpu_stream_open(gpu, &stream, error))
        return false;
    *lane = malloc(sizeof **lane);
    if (!*lane) {
        gpu_stream_close(&stream);
        return FAIL_NO_MEMORY(error);
    }
    **lane = (struct lane){
        .stream = stream, .link_class = spec->link_class, .is_timed = !spec->is_staging};
    timed_lane_counts[gpu->ordinal] += (*lane)->is_timed;
    return true;
}

uint32_t stream_concurrent_count(const struct lane *lane)
{
    return timed_lane_counts[lane->stream.gpu->ordinal];
}

static void free_list(struct lane *lane)
{
    gpu_free_host(lane->stream.gpu, lane->host_list);
    lane->host_list = lane->list_bytes = 0;
}

bool stream_close_lane(struct lane *lane, struct error *error)
{
    (void)error;
    timed_lane_counts[lane->stream.gpu->ordinal] -= lane->is_timed;
    free_list(lane);
    gpu_free_host(lane->stream.gpu, (uint64_t)lane->signals.words);
    gpu_stream_close(&lane->stream);
    free(lane);
    return true;
}

static bool check_ranges(const struct submission *submission, struct error *error)
{
    uint64_t extent_bytes = submission->block_bytes;
    if (submission->row_count > 0)
        extent_bytes += (submission->row_count - 1) * submission->pitch_bytes;
    for (size_t i = 0; i < submission->block_count; i++) {
        const struct block *block = &submission->blocks[i];
        if (!range_fits(block->source_offset_bytes, extent_bytes, submission->source->spec.bytes) ||
            !range_fits(block->destination_offset_bytes, extent_bytes,
                        submission->destination->spec.bytes))
            return FAIL(error, ERROR_INPUT, "a block lies outside its buffer");
    }
    return true;
}

bool stream_prepare(struct lane *lane, const struct submission *submission, uint64_t list_bytes,
                    struct error *error)
{
    struct gpu *gpu = lane->stream.gpu;
    if (submission->block_count == 1 && submission->settings->piece_count == 0)
        list_bytes = 0;
    if (submission->settings->is_broadcast)
        return FAIL(error, ERROR_UNAVAILABLE, "only sdma has a broadcast");
    if (list_bytes > lane->list_bytes) {
        free_list(lane);
        if (!gpu_allocate_host(gpu, gpu->model.numa_node, list_bytes, &lane->host_list, error))
            return false;
        lane->list_bytes = list_bytes;
    }
    return check_ranges(submission, error);
}

/* The runtime may make such a copy before its call returns, and would wait on a held stream. */
static bool may_block(const struct submission *submission)
{
    const struct buffer_spec *source = &submission->source->spec;
    bool blocks = source->kind == MEMORY_PAGEABLE || source->kind == MEMORY_MANAGED;
    for (size_t i = 0; i <= submission->further_count; i++) {
        const struct buffer_spec *end = &submission_destination(submission, i)->spec;
        blocks |= end->kind == MEMORY_PAGEABLE || end->kind == MEMORY_MANAGED ||
                  (end->gpu == NO_GPU && source->gpu == NO_GPU);
    }
    return blocks;
}

bool stream_arm(struct lane *lane, const struct submission *submission, uint64_t list_bytes,
                struct error *error)
{
    lane->is_marked = !submission->is_bare;
    lane->signalling_count = 0;
    if (!stream_prepare(lane, submission, list_bytes, error))
        return false;
    if (!lane->is_marked)
        return true;
    if (submission->block_bytes * max_u64(submission->block_count, submission->row_count) >=
            LEAST_HELD_BYTES &&
        !may_block(submission))
        gpu_stream_hold(&lane->stream);
    return gpu_stream_mark_start(&lane->stream, error) || stream_finish_post(lane, false, error);
}

bool stream_finish_post(struct lane *lane, bool is_queued, struct error *error)
{
    gpu_let_streams_go();
    return is_queued && (!lane->is_marked || gpu_stream_mark_end(&lane->stream, error));
}

bool stream_prepare_signals(struct lane *lane, bool waits, struct error *error)
{
    struct gpu *gpu = lane->stream.gpu;
    struct kernel_signals *signals = &lane->signals;
    if (!signals->words) {
        uint64_t address;
        if (!gpu_load_kernels(gpu, error) ||
            !gpu_allocate_host(gpu, gpu->model.numa_node, sizeof *signals->words, &address, error))
            return false;
        signals->words = (struct signal_words *)address;
        *signals->words = (struct signal_words){0};
    }
    signals->number++;
    signals->waits = waits;
    lane->look_count = 0;
    return true;
}

bool stream_is_waiting(struct lane *lane)
{
    return __atomic_load_n(&lane->signals.words->waiting, __ATOMIC_RELAXED) == lane->signals.number;
}

void stream_let_go(struct lane *lane)
{
    __atomic_store_n(&lane->signals.words->go, lane->signals.number, __ATOMIC_RELEASE);
}

static bool have_all_signalled(struct lane *lane)
{
    const uint32_t *done = lane->signals.words->done;
    while (lane->signalling_count > 0 && __atomic_load_n(&done[lane->signalling_count - 1],
                                                         __ATOMIC_ACQUIRE) == lane->signals.number)
        lane->signalling_count--;
    return lane->signalling_count == 0;
}

bool stream_poll(struct lane *lane, enum lane_state *state, struct error *error)
{
    /* A kernel that fails sets no word, so the runtime is asked too, long after a small copy's end.
     */
    const uint32_t looks_per_query = 1 << 14;
    bool ended = false;
    bool polled = true;
    if (lane->signalling_count > 0 &&
        (have_all_signalled(lane) || ++lane->look_count % looks_per_query != 0))
        ended = lane->signalling_count == 0;
    else
        polled = (lane->is_marked ? gpu_stream_has_ended : gpu_stream_is_idle)(&lane->stream,
                                                                               &ended, error);
    *state = ended ? LANE_DONE : LANE_WAITING;
    return polled;
}

void stream_explain_hang(struct lane *lane, struct error *error)
{
    error_set(error, ERROR_HANG, "a %s stream on gpu%d did not finish within %g s",
              gpu_runtime_name(), lane->stream.gpu->model.visible_index,
              seconds_from_ns(config->timeout_ns));
}

bool stream_device_times(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error)
{
    return gpu_stream_times(&lane->stream, &origin->stream, start_ns, end_ns, error);
}
