/*
 * ROCr's asynchronous copy, which HIP's rests on. With --engine it is AMD's own packets and
 * timestamps on an engine of our choice, and so a second opinion on those of sdma. The memory and
 * its fills are HIP's. What ROCr does is from its amd_gpu_agent.cpp.
 */
#include <hsa/hsa_ext_amd.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "gpu/table.h"
#include "method/stream.h"
#include "topology/parts.h"

#define ROCR_CALLS(CALL) \
    CALL(hsa_init) \
    CALL(hsa_status_string) \
    CALL(hsa_system_get_info) \
    CALL(hsa_iterate_agents) \
    CALL(hsa_agent_get_info) \
    CALL(hsa_amd_signal_create) \
    CALL(hsa_signal_destroy) \
    CALL(hsa_signal_store_screlease) \
    CALL(hsa_signal_load_scacquire) \
    CALL(hsa_amd_memory_async_copy) \
    CALL(hsa_amd_memory_async_copy_on_engine) \
    CALL(hsa_amd_memory_copy_engine_status) \
    CALL(hsa_amd_profiling_async_copy_enable) \
    CALL(hsa_amd_profiling_get_async_copy_time)

#define PROOF_BYTES (4 * KIB)
#define DRAIN_NS (500 * NS_PER_MS)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    ROCR_CALLS(DECLARE)
} rocr;

static const struct method_config *config;
static struct machine machine; /* for its links, which the config lacks */
static hsa_agent_t host_agent;
static hsa_agent_t gpu_agents[GPU_LIMIT];
static uint64_t ticks_per_second;

struct rocr_lane {
    struct lane base; /* it has no stream */
    struct lane_spec spec;
    /* One for each block and destination, since each holds the times of one copy. */
    hsa_signal_t *signals;
    size_t signal_count;
    size_t signal_capacity;
    size_t posted_count;
    size_t done_count;
};

static bool check(hsa_status_t status, const char *action, struct error *error)
{
    const char *text = "an unknown error";
    if (status == HSA_STATUS_SUCCESS)
        return true;
    rocr.hsa_status_string(status, &text);
    return FAIL(error, ERROR_FAULT, "ROCr could not %s: %s", action, text);
}

static bool variable_is(const char *name, const char *value)
{
    const char *found = getenv(name);
    return found && strcmp(found, value) == 0;
}

/* By gpu_id, since ROCr also lists the GPUs that HIP hides. */
static hsa_status_t note_agent(hsa_agent_t agent, void *unused)
{
    (void)unused;
    hsa_device_type_t type;
    uint32_t gpu_id = 0;
    hsa_status_t status = rocr.hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    if (status != HSA_STATUS_SUCCESS || type != HSA_DEVICE_TYPE_GPU) {
        if (status == HSA_STATUS_SUCCESS && type == HSA_DEVICE_TYPE_CPU)
            host_agent = agent; /* any will do: ROCr asks only whether an end is a GPU */
        return status;
    }
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): AMD extends the enum so
    hsa_agent_info_t key = (hsa_agent_info_t)HSA_AMD_AGENT_INFO_DRIVER_UID;
    status = rocr.hsa_agent_get_info(agent, key, &gpu_id);
    for (uint32_t i = 0; i < config->gpu_count; i++)
        if (config->gpus[i].gpu_id == gpu_id)
            gpu_agents[i] = agent;
    return status;
}

static bool open_rocr(const struct method_config *given, struct method_info *info,
                      struct error *error)
{
#define RESOLVE(name) {#name, (void *)&rocr.name, false},
    const struct symbol symbols[] = {ROCR_CALLS(RESOLVE){0}};
    config = given;
    if (variable_is("HSA_REV_COPY_DIR", "1"))
        return FAIL(error, ERROR_UNAVAILABLE,
                    "HSA_REV_COPY_DIR=1 makes ROCr copy from the other end of each route; unset "
                    "it, and use --pull");
    /* HIP comes first, so that the name below finds the ROCr that HIP has loaded. */
    return stream_method_open(given, info, error) &&
           library_load((const char *[]){"libhsa-runtime64.so.1", NULL}, symbols, error) &&
           check(rocr.hsa_init(), "start", error) &&
           check(rocr.hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &ticks_per_second),
                 "tell its clock's rate", error) &&
           check(rocr.hsa_iterate_agents(note_agent, NULL), "list the GPUs", error) &&
           machine_load(NULL, &machine, error);
}

static void close_rocr(void)
{
    machine_free(&machine);
    stream_method_close();
}

static bool has_only_single_engine_masks(const struct node *gpu)
{
    for (const struct link *link = gpu->links; link != gpu->links + gpu->link_count; link++) {
        const struct node *peer = machine_node(&machine, link->to_node);
        if (peer && peer->kind == NODE_GPU && (link->engine_mask & (link->engine_mask - 1)) != 0)
            return false;
    }
    return true;
}

/* ROCr takes any engine's number, and in these cases then copies somewhere else without a word. */
static const char *why_engine_is_not_kept(const struct lane_spec *spec)
{
    const struct node *gpu = machine_node(&machine, config->gpus[spec->executor].id);
    bool is_between_gpus =
        spec->link_class != LINK_CLASS_HOST && spec->link_class != LINK_CLASS_LOCAL;
    bool is_xgmi = spec->link_class == LINK_CLASS_XGMI || spec->link_class == LINK_CLASS_PACKAGE;
    if (!gpu || !generation_has(gpu, IS_MI300_FAMILY) || gpu->host_engine_count != 2 ||
        gpu->xgmi_engine_count == 0)
        return "it does so only on gfx942 and gfx950 GPUs that have xGMI engines";
    if (variable_is("HSA_ENABLE_SDMA", "0"))
        return "HSA_ENABLE_SDMA=0 makes it copy with a kernel";
    if (is_between_gpus && variable_is("HSA_ENABLE_PEER_SDMA", "0"))
        return "HSA_ENABLE_PEER_SDMA=0 makes it copy with a kernel";
    if (spec->engine < gpu->host_engine_count)
        return is_xgmi ? "it refuses host-facing engines on xGMI routes" : NULL;
    if (variable_is("HSA_ENABLE_SDMA_RECOMMENDED_ENG", "0"))
        return "HSA_ENABLE_SDMA_RECOMMENDED_ENG=0 makes it take any xGMI engine";
    if (!has_only_single_engine_masks(gpu))
        return "it takes any xGMI engine unless the driver recommends one for each peer";
    return NULL;
}

static bool close_lane(struct lane *base, struct error *error)
{
    struct rocr_lane *lane = (struct rocr_lane *)base;
    for (size_t i = lane->done_count; i < lane->posted_count; i++)
        if (rocr.hsa_signal_load_scacquire(lane->signals[i]) > 0)
            return FAIL(error, ERROR_HANG, "a ROCr copy on gpu%d has not ended",
                        lane->spec.executor);
    for (size_t i = 0; i < lane->signal_count; i++)
        rocr.hsa_signal_destroy(lane->signals[i]);
    free(lane->signals);
    free(lane);
    return true;
}

static bool arm(struct lane *base, const struct submission *submission, struct error *error)
{
    struct rocr_lane *lane = (struct rocr_lane *)base;
    if (submission->row_count > 0)
        return FAIL(error, ERROR_UNAVAILABLE, "rocr has no strided copy");
    if (submission->settings->queue_count > 1)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "rocr takes no --queues: ROCr has one on each engine");
    if (!stream_prepare(base, submission, 0, error))
        return false;
    size_t copy_count = submission->block_count * (submission->further_count + 1);
    if (!ARRAY_RESERVE(lane->signals, copy_count, lane->signal_capacity))
        return FAIL_NO_MEMORY(error);
    /* They are polled, so they need none of the process's few interrupt events. */
    for (; lane->signal_count < copy_count; lane->signal_count++)
        if (!check(rocr.hsa_amd_signal_create(0, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY,
                                              &lane->signals[lane->signal_count]),
                   "make a signal", error))
            return false;
    for (size_t i = 0; i < copy_count; i++)
        rocr.hsa_signal_store_screlease(lane->signals[i], 1);
    lane->posted_count = lane->done_count = 0;
    return check(rocr.hsa_amd_profiling_async_copy_enable(!submission->is_bare), "time its copies",
                 error);
}

static hsa_agent_t agent_of(const struct buffer *buffer)
{
    return buffer->spec.gpu == NO_GPU ? host_agent : gpu_agents[buffer->spec.gpu];
}

/* What ROCr calls engines 0 and 1 are the driver's 1 and 0. */
static uint32_t engine_bit(const struct rocr_lane *lane)
{
    return 1U << (lane->spec.engine < 2 ? 1 - lane->spec.engine : lane->spec.engine);
}

static bool post_to(struct rocr_lane *lane, const struct submission *submission,
                    const struct buffer *destination, struct error *error)
{
    /* Between GPUs the source agent copies, wherever the memory is. So a pull swaps the two. */
    int source_gpu = submission->source->spec.gpu;
    bool is_pull = source_gpu != NO_GPU && source_gpu != lane->spec.executor;
    hsa_agent_t from_agent = agent_of(is_pull ? destination : submission->source);
    hsa_agent_t to_agent = agent_of(is_pull ? submission->source : destination);

    for (size_t i = 0; i < submission->block_count; i++, lane->posted_count++) {
        const struct block *block = &submission->blocks[i];
        void *to = (void *)(destination->address + block->destination_offset_bytes);
        const void *from = (void *)(submission->source->address + block->source_offset_bytes);
        hsa_signal_t signal = lane->signals[lane->posted_count];
        hsa_status_t status =
            lane->spec.has_engine
                ? rocr.hsa_amd_memory_async_copy_on_engine(
                      to, to_agent, from, from_agent, submission->block_bytes, 0, NULL, signal,
                      (hsa_amd_sdma_engine_id_t)engine_bit(lane), true)
                : rocr.hsa_amd_memory_async_copy(to, to_agent, from, from_agent,
                                                 submission->block_bytes, 0, NULL, signal);
        if (!check(status, "start a copy", error))
            return false;
    }
    return true;
}

static bool post(struct lane *base, const struct submission *submission, struct error *error)
{
    for (size_t i = 0; i <= submission->further_count; i++)
        if (!post_to((struct rocr_lane *)base, submission, submission_destination(submission, i),
                     error))
            return false;
    return true;
}

static bool poll_lane(struct lane *base, enum lane_state *state, struct error *error)
{
    (void)error;
    struct rocr_lane *lane = (struct rocr_lane *)base;
    while (lane->done_count < lane->posted_count &&
           rocr.hsa_signal_load_scacquire(lane->signals[lane->done_count]) <= 0)
        lane->done_count++;
    *state = lane->done_count == lane->posted_count ? LANE_DONE : LANE_WAITING;
    return true;
}

static void explain_hang(struct lane *base, struct error *error)
{
    error_set(error, ERROR_HANG, "a ROCr copy on gpu%d did not finish within %g s",
              ((struct rocr_lane *)base)->spec.executor, seconds_from_ns(config->timeout_ns));
}

/*
 * Where the engine has no free queue slot, ROCr copies with a kernel from then on, without a word.
 * Once an engine has been used, ROCr lists it as free only if it has a queue and that has drained.
 */
static bool prove_engine(struct rocr_lane *lane, struct error *error)
{
    const int gpu = lane->spec.executor;
    struct buffer source = {.spec = {NO_GPU, -1, gpu, MEMORY_COARSE, PROOF_BYTES}};
    struct buffer destination = {.spec = {gpu, -1, gpu, MEMORY_COARSE, PROOF_BYTES}};
    const struct submission proof = {.source = &source,
                                     .destination = &destination,
                                     .blocks = &(struct block){0},
                                     .block_count = 1,
                                     .block_bytes = PROOF_BYTES,
                                     .settings = &(struct copy_settings){0},
                                     .is_bare = true};
    bool has_copied =
        stream_allocate(&source, error) && stream_allocate(&destination, error) &&
        method_copy_and_wait(&ROCR_METHOD, &lane->base, &proof, config->timeout_ns, error);
    if (!has_copied && error->kind == ERROR_HANG)
        return false; /* the engine may still write, so nothing is freed */
    if (source.address)
        stream_release(&source);
    if (destination.address)
        stream_release(&destination);
    uint32_t free_engines = 0;
    for (struct spin spin = {.timeout_ns = DRAIN_NS};
         has_copied && !(free_engines & engine_bit(lane));) {
        if (!spin_again(&spin))
            return FAIL(error, ERROR_BUSY,
                        "ROCr got no queue on engine %u of gpu%d, and would copy with a kernel: "
                        "the engine's slots may all be taken",
                        lane->spec.engine, gpu);
        rocr.hsa_amd_memory_copy_engine_status(gpu_agents[gpu], host_agent, &free_engines);
    }
    return has_copied;
}

static bool open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    const char *obstacle = spec->has_engine ? why_engine_is_not_kept(spec) : NULL;
    if (obstacle)
        return FAIL(error, ERROR_UNAVAILABLE, "ROCr can't be held to engine %u: %s", spec->engine,
                    obstacle);
    struct rocr_lane *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->spec = *spec;
    if (spec->has_engine && !prove_engine(made, error)) {
        close_lane(&made->base, &(struct error){0});
        return false;
    }
    *lane = &made->base;
    return true;
}

static bool read_times(const struct lane *base, bool of_last,
                       hsa_amd_profiling_async_copy_time_t *ticks, struct error *error)
{
    const struct rocr_lane *lane = (const struct rocr_lane *)base;
    hsa_signal_t signal = lane->signals[of_last ? lane->posted_count - 1 : 0];
    return check(rocr.hsa_amd_profiling_get_async_copy_time(signal, ticks), "time a copy", error);
}

static bool device_times(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error)
{
    hsa_amd_profiling_async_copy_time_t zero;
    hsa_amd_profiling_async_copy_time_t first;
    hsa_amd_profiling_async_copy_time_t last;
    if (!read_times(origin, false, &zero, error) || !read_times(lane, false, &first, error) ||
        !read_times(lane, true, &last, error))
        return false;
    double ns_per_tick = (double)NS_PER_SECOND / (double)ticks_per_second;
    /* Routes on one engine wait in one queue, before their own first stamp. That wait counts. */
    *start_ns = fmin(0, (double)(int64_t)(first.start - zero.start) * ns_per_tick);
    *end_ns = (double)(int64_t)(last.end - zero.start) * ns_per_tick;
    return true;
}

static void describe_path(struct lane *base, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    const struct lane_spec *spec = &((struct rocr_lane *)base)->spec;
    text_format(text, PATH_TEXT_BYTES, "hsa_amd_memory_async_copy%s%s on gpu%d%s",
                spec->has_engine ? "_on_engine" : "",
                submission->block_count > 1 ? " for each block" : "", spec->executor,
                spec->has_engine ? "" : " (ROCr's choice of engine or kernel)");
}

const struct method ROCR_METHOD = {
    .open = open_rocr,
    .close = close_rocr,
    .allocate = stream_allocate,
    .release = stream_release,
    .open_lane = open_lane,
    .close_lane = close_lane,
    .arm = arm,

    .post = post,
    .poll = poll_lane,
    .explain_hang = explain_hang,
    .device_times = device_times,
    .describe_path = describe_path,
    .staging = {&RUNTIME_METHOD, &KERNEL_METHOD},
    .runs_on_runtime = true,
};
