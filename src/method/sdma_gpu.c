/* SDMA copies that a kernel submits and waits for, on HIP's memory. The host only launches it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "gpu/kernels/submit_arguments.h"
#include "gpu/launch.h"
#include "method/stream.h"
#include "sdma/device_queue.h"
#include "sdma/foreign.h"

enum submit_kernel {
    SUBMIT_ONE,
    SUBMIT_BLOCKS,
    SUBMIT_PING_PONG,
    SUBMIT_KERNEL_COUNT
};

static const char *const KERNEL_NAMES[] = {"submit_one", "submit_blocks", "ping_pong"};

struct submitting_lane {
    struct lane *lane; /* a stream's, which the caller is never given */
    struct sdma_gpu gpu;
    struct device_queue queue;
    uint64_t signal; /* uncached GPU memory, where AMD's device code keeps its signals too */
    struct submit_outcome *outcome;
    struct submit_arguments arguments;
    void *kernel;
};

static struct {
    const struct method_config *config;
    void *kernels[GPU_LIMIT][SUBMIT_KERNEL_COUNT];
    uint32_t last_value;
    struct submitting_lane *players[PING_PONG_ROLE_COUNT]; /* armed, and not yet launched */
    uint64_t paired_ns;
    bool may_relaunch; /* the host paused between the launches of a ping-pong's two sides */
} state;

static struct submitting_lane *submitter_of(struct lane *lane)
{
    return (struct submitting_lane *)lane;
}

static bool open_method(const struct method_config *config, struct method_info *info,
                        struct error *error)
{
    if (config->vendor != VENDOR_AMD)
        return FAIL(error, ERROR_UNAVAILABLE, "SDMA queues need an AMD GPU");
    state.config = config;
    /* HIP must come first: it can't start once the process has a queue. */
    const bool leave_events_to_hip = true;
    return stream_method_open(config, info, error) && sdma_open(leave_events_to_hip, error);
}

static bool close_lane(struct lane *lane, struct error *error)
{
    struct submitting_lane *submitter = submitter_of(lane);
    struct gpu *gpu = submitter->lane->stream.gpu;
    memset(state.players, 0, sizeof state.players);
    if (!device_queue_destroy(&submitter->queue, error))
        return false;
    gpu_free(gpu, submitter->signal);
    gpu_free_host(gpu, (uint64_t)submitter->outcome);
    stream_close_lane(submitter->lane, error);
    free(submitter);
    return true;
}

static bool allocate_words(struct submitting_lane *submitter, struct error *error)
{
    struct gpu_stream *stream = &submitter->lane->stream;
    uint64_t outcome = 0;
    if (!gpu_allocate_host(stream->gpu, stream->gpu->model.numa_node, sizeof *submitter->outcome,
                           &outcome, error))
        return false;
    submitter->outcome = (struct submit_outcome *)outcome;
    *submitter->outcome = (struct submit_outcome){0};
    return gpu_allocate(stream->gpu, MEMORY_UNCACHED, sizeof(uint32_t), &submitter->signal,
                        error) &&
           gpu_copy(stream, submitter->signal, outcome, sizeof(uint32_t), error) &&
           gpu_stream_finish(stream, state.config->timeout_ns, error);
}

static bool open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    struct submitting_lane *submitter = calloc(1, sizeof *submitter);
    if (!submitter)
        return FAIL_NO_MEMORY(error);
    if (!stream_open_lane(spec, &submitter->lane, error)) {
        free(submitter);
        return false;
    }
    struct sdma_queue_config config = {.has_engine = spec->has_engine,
                                       .engine = spec->engine,
                                       .wants_xgmi_engine = spec->wants_xgmi_engine,
                                       .timeout_ns = state.config->timeout_ns};
    if (sdma_gpu_find(&state.config->gpus[spec->executor], &submitter->gpu, error) &&
        device_queue_create(&submitter->gpu, config, &submitter->queue, error) &&
        gpu_load_image(submitter->lane->stream.gpu, SUBMIT_IMAGES, KERNEL_NAMES,
                       SUBMIT_KERNEL_COUNT, state.kernels[spec->executor], error) &&
        allocate_words(submitter, error)) {
        *lane = (struct lane *)submitter;
        return true;
    }
    /* Freeing HIP's memory waits for its streams, so after a hang that is left to the exit. */
    if (error->kind == ERROR_HANG)
        free(submitter);
    else
        close_lane((struct lane *)submitter, &(struct error){0});
    return false;
}

/* By the checks that the library makes of a caller's pointer. */
static bool export_range(const struct submitting_lane *submitter, uint64_t address, uint64_t bytes,
                         sdmabench_device_buffer *exported, struct error *error)
{
    const struct sdma_gpu *gpu = &submitter->gpu;
    struct sdma_buffer buffer;
    return sdma_buffer_adopt(address, bytes, &gpu, 1, &buffer, error) &&
           device_queue_export_buffer(&submitter->queue, &buffer, exported, error);
}

static bool arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    struct submitting_lane *submitter = submitter_of(lane);
    const struct buffer *source = submission->source;
    const struct buffer *destination = submission->destination;
    struct submit_arguments *arguments = &submitter->arguments;
    state.players[submission->settings->ping_pong_role] = NULL;
    if (!sdma_queue_set_chunk(&submitter->queue.queue, submission->settings->chunk_bytes, error))
        return false;
    *submitter->outcome = (struct submit_outcome){0};
    state.last_value += 2;
    *arguments = (struct submit_arguments){
        .queue = submitter->queue.exported,
        .destination_offset_bytes = submission->blocks->destination_offset_bytes,
        .source_offset_bytes = submission->blocks->source_offset_bytes,
        .pitch_bytes = submission->pitch_bytes,
        .block_count = max_u64(submission->block_count, submission->row_count),
        .block_bytes = submission->block_bytes,
        .outcome = (uint64_t)submitter->outcome,
        .value = state.last_value,
        .is_server = submission->settings->ping_pong_role == PING_PONG_SERVER};
    arguments->queue.chunk_bytes = submitter->queue.queue.config.chunk_bytes;
    if (!export_range(submitter, source->address, source->spec.bytes, &arguments->source, error) ||
        !export_range(submitter, destination->address, destination->spec.bytes,
                      &arguments->destination, error) ||
        !export_range(submitter, submitter->signal, sizeof(uint32_t), &arguments->signal, error) ||
        !stream_prepare(submitter->lane, submission, submission->block_count * sizeof(struct block),
                        error))
        return false;
    state.players[submission->settings->ping_pong_role] = submitter;
    state.may_relaunch = false;
    return true;
}

/* Both sides are checked by each, so that neither kernel is launched to wait alone. */
static bool pair_players(struct error *error)
{
    struct submitting_lane *server = state.players[PING_PONG_SERVER];
    struct submitting_lane *returner = state.players[PING_PONG_RETURNER];
    if (!server || !returner || server->gpu.node == returner->gpu.node)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "a ping-pong needs a working queue on each of two GPUs");
    state.paired_ns = clock_now_ns();
    server->arguments.value = returner->arguments.value = state.last_value;
    return export_range(server, returner->signal, sizeof(uint32_t), &server->arguments.peer_signal,
                        error) &&
           export_range(returner, server->signal, sizeof(uint32_t),
                        &returner->arguments.peer_signal, error);
}

static bool build(struct lane *lane, const struct submission *submission, struct error *error)
{
    struct submitting_lane *submitter = submitter_of(lane);
    if (submission->settings->ping_pong_role != PING_PONG_NONE)
        return pair_players(error);
    if (submission->block_count > 1) {
        submitter->arguments.list = submitter->lane->host_list;
        memcpy((void *)submitter->arguments.list, submission->blocks,
               submission->block_count * sizeof(struct block));
    }
    return true;
}

static bool launch(struct submitting_lane *submitter, struct error *error)
{
    return gpu_launch(&submitter->lane->stream, submitter->kernel, 1, 1,
                      (void *[]){&submitter->arguments}, error);
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    struct submitting_lane *submitter = submitter_of(lane);
    bool is_ping_pong = submission->settings->ping_pong_role != PING_PONG_NONE;
    enum submit_kernel kernel = is_ping_pong                           ? SUBMIT_PING_PONG
                                : submitter->arguments.block_count > 1 ? SUBMIT_BLOCKS
                                                                       : SUBMIT_ONE;
    submitter->kernel = state.kernels[submitter->gpu.model.visible_index][kernel];
    state.players[submission->settings->ping_pong_role] = NULL;
    if (!launch(submitter, error))
        return false;
    if (is_ping_pong)
        state.may_relaunch = clock_now_ns() - state.paired_ns > state.config->timeout_ns / 2;
    return true;
}

/* The kernel's own deadline comes a moment after the host's. */
static void explain_hang(struct lane *lane, struct error *error)
{
    struct submitting_lane *submitter = submitter_of(lane);
    const uint64_t patience_ns = 5 * NS_PER_SECOND;
    bool has_ended = gpu_stream_finish(&submitter->lane->stream, patience_ns, error);
    device_queue_declare_hung(&submitter->queue, error);
    TEXT_APPEND(error->message, "; the kernel %s", has_ended ? "has ended" : "is still running");
}

static bool explain_status(struct lane *lane, struct error *error)
{
    const struct submitting_lane *submitter = submitter_of(lane);
    if (submitter->outcome->status != SDMABENCH_DEVICE_HUNG)
        return FAIL(error, ERROR_FAULT, "the kernel on gpu%d refused a copy, with status %" PRIu32,
                    submitter->gpu.model.visible_index, submitter->outcome->status);
    explain_hang(lane, error);
    return false;
}

/* A kernel's deadline runs on while the host is suspended, so one side of a ping-pong can give up
 * before the other has been launched. */
static bool relaunch(struct submitting_lane *submitter, struct error *error)
{
    state.may_relaunch = false;
    *submitter->outcome = (struct submit_outcome){0};
    return launch(submitter, error);
}

/* The kernel says itself when it has seen the signal, so the host's time has no event in it. */
static bool poll_lane(struct lane *lane, enum lane_state *lane_state, struct error *error)
{
    struct submitting_lane *submitter = submitter_of(lane);
    const volatile struct submit_outcome *outcome = submitter->outcome;
    *lane_state = outcome->is_done ? LANE_DONE : LANE_WAITING;
    if (outcome->status == SDMABENCH_DEVICE_OK)
        return true;
    if (state.may_relaunch &&
        gpu_stream_finish(&submitter->lane->stream, state.config->timeout_ns, error) &&
        outcome->was_alone)
        return relaunch(submitter, error);
    return explain_status(lane, error);
}

/* By the kernel's clock, from just before its first put until it has seen the signal. */
static bool device_times(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error)
{
    const struct submitting_lane *submitter = submitter_of(lane);
    if (!gpu_stream_finish(&submitter->lane->stream, state.config->timeout_ns, error))
        return false;
    if (submitter->outcome->status != SDMABENCH_DEVICE_OK)
        return explain_status(lane, error);
    uint64_t origin_ticks = submitter_of(origin)->outcome->start_ticks;
    double ns_per_tick = submitter->gpu.ns_per_tick;
    *start_ns = (double)(int64_t)(submitter->outcome->start_ticks - origin_ticks) * ns_per_tick;
    *end_ns = (double)(int64_t)(submitter->outcome->end_ticks - origin_ticks) * ns_per_tick;
    return true;
}

static void describe_path(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    text_format(text, PATH_TEXT_BYTES, "linear SDMA packets%s from a kernel on gpu%d",
                submission->row_count > 0 ? ", one for each row," : "",
                submitter_of(lane)->gpu.model.visible_index);
}

const struct method SDMA_GPU_METHOD = {
    .open = open_method,
    .close = stream_method_close,
    .allocate = stream_allocate,
    .release = stream_release,
    .share = stream_share,
    .attach = stream_attach,
    .open_lane = open_lane,
    .close_lane = close_lane,
    .arm = arm,
    .build = build,
    .post = post,
    .poll = poll_lane,
    .explain_hang = explain_hang,
    .device_times = device_times,
    .describe_path = describe_path,
    .staging = {&RUNTIME_METHOD, &KERNEL_METHOD},
    .runs_on_runtime = true,
};
