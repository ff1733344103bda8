/* Our own packets on queues of our own. Needs no HIP. */
#include <stdlib.h>

#include "base/text.h"
#include "method/method.h"
#include "sdma/queue.h"
#include "sdma/sharing.h"

enum {
    START_STAMP,
    END_STAMP
};

/* Nothing leaves the ring while it is held back, so all of a prelaunched copy must fit in it. */
enum {
    MOST_PRELAUNCHED_PACKETS = 16384
};

/*
 * Slots are scarce and a queue is costly, so staging shares the queue of a timed lane on the same
 * engine. The two never have work in it at once.
 */
struct shared_queue {
    struct shared_queue *next;
    struct sdma_queue queue;
    bool has_user[2];        /* by is_staging */
    struct sdma_buffer flag; /* that prelaunched copies wait on; made when first needed */
    uint32_t flag_value;
};

struct lane {
    struct shared_queue *shared;
    bool is_staging;
    uint32_t copy_fence; /* the one right behind the copies */
    uint32_t wait_fence; /* the one right before a prelaunched copy's wait */
};

static struct {
    const struct method_config *config;
    struct sdma_gpu gpus[GPU_LIMIT];
    bool is_found[GPU_LIMIT];
    struct shared_queue *queues;
} state;

static bool open_sdma(const struct method_config *config, struct method_info *info,
                      struct error *error)
{
    if (config->vendor != VENDOR_AMD)
        return FAIL(error, ERROR_UNAVAILABLE, "SDMA queues need an AMD GPU");
    state.config = config;
    /* HIP must come first: it can't start once the process has a queue. */
    if (config->needs_kernels)
        gpu_open(VENDOR_AMD, &info->no_kernels);
    return sdma_open(config->needs_kernels && info->no_kernels.kind == ERROR_NONE, error);
}

static const struct sdma_gpu *find_gpu(int index, struct error *error)
{
    if (index == NO_GPU) {
        error_set(error, ERROR_UNAVAILABLE, "an SDMA copy needs a GPU at one end");
        return NULL;
    }
    if (!method_check_sees_gpu(state.config, index, error))
        return NULL;
    if (!state.is_found[index])
        state.is_found[index] =
            sdma_gpu_find(&state.config->gpus[index], &state.gpus[index], error);
    return state.is_found[index] ? &state.gpus[index] : NULL;
}

static bool allocate(struct buffer *buffer, struct error *error)
{
    static const enum sdma_memory VRAM_KINDS[] = {[MEMORY_COARSE] = SDMA_VRAM_COARSE,
                                                  [MEMORY_FINE] = SDMA_VRAM_FINE,
                                                  [MEMORY_UNCACHED] = SDMA_VRAM_UNCACHED};
    const struct buffer_spec *spec = &buffer->spec;
    bool is_host = spec->gpu == NO_GPU;
    const struct sdma_gpu *gpus[] = {find_gpu(is_host ? spec->executor : spec->gpu, error),
                                     find_gpu(spec->executor, error)};
    if (!gpus[0] || !gpus[1])
        return false;
    struct sdma_buffer *memory = malloc(sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(error);
    if (!sdma_buffer_allocate(is_host ? SDMA_HOST_PINNED : VRAM_KINDS[spec->kind], spec->bytes,
                              spec->numa_node, gpus, COUNT_OF(gpus), memory, error)) {
        free(memory);
        return false;
    }
    buffer->address = memory->address;
    buffer->state = memory;
    return true;
}

static void release(struct buffer *buffer)
{
    (buffer->is_remote ? sdma_buffer_drop_import : sdma_buffer_free)(buffer->state);
    free(buffer->state);
}

static bool share(const struct buffer *buffer, struct buffer_handle *handle, struct error *error)
{
    return state.config->sharing == SHARING_IPC
               ? sdma_buffer_export_ipc(buffer->state, handle->words, error)
               : sdma_buffer_export_dmabuf(buffer->state, &handle->descriptor, error);
}

static bool attach(struct buffer *buffer, const struct buffer_handle *handle, struct error *error)
{
    const struct sdma_gpu *gpu = find_gpu(buffer->spec.executor, error);
    if (!gpu)
        return false;
    struct sdma_buffer *memory = malloc(sizeof *memory);
    if (!memory)
        return FAIL_NO_MEMORY(error);
    if (!(state.config->sharing == SHARING_IPC
              ? sdma_buffer_import_ipc(handle->words, gpu, memory, error)
              : sdma_buffer_import_dmabuf(handle->descriptor, gpu, memory, error))) {
        free(memory);
        return false;
    }
    buffer->address = memory->address;
    buffer->state = memory;
    return true;
}

static struct shared_queue *queue_to_share(const struct sdma_gpu *gpu, const struct lane_spec *spec)
{
    for (struct shared_queue *shared = state.queues; shared; shared = shared->next) {
        const struct sdma_queue *queue = &shared->queue;
        if (queue->gpu == gpu && spec->has_engine && queue->config.has_engine &&
            queue->config.engine == spec->engine && !shared->has_user[spec->is_staging])
            return shared;
    }
    return NULL;
}

static struct shared_queue *create_queue(const struct sdma_gpu *gpu, const struct lane_spec *spec,
                                         struct error *error)
{
    struct shared_queue *shared = calloc(1, sizeof *shared);
    if (!shared) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    struct sdma_queue_config config = {
        .has_engine = spec->has_engine,
        .engine = spec->engine,
        .wants_xgmi_engine = spec->wants_xgmi_engine,
        .timeout_ns = state.config->timeout_ns,
        .allow_experimental = state.config->allow_experimental || state.config->simulated,
    };
    if (!sdma_queue_create(gpu, config, &shared->queue, error)) {
        free(shared);
        return NULL;
    }
    shared->next = state.queues;
    state.queues = shared;
    return shared;
}

static bool open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    const struct sdma_gpu *gpu = find_gpu(spec->executor, error);
    if (!gpu)
        return false;
    struct lane *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    *made = (struct lane){.shared = queue_to_share(gpu, spec), .is_staging = spec->is_staging};
    if (!made->shared && !(made->shared = create_queue(gpu, spec, error))) {
        free(made);
        return false;
    }
    made->shared->has_user[spec->is_staging] = true;
    *lane = made;
    return true;
}

static bool close_lane(struct lane *lane, struct error *error)
{
    struct shared_queue *shared = lane->shared;
    shared->has_user[lane->is_staging] = false;
    free(lane);
    if (shared->has_user[false] || shared->has_user[true])
        return true;
    if (!sdma_queue_destroy(&shared->queue, error))
        return false;
    struct shared_queue **link = &state.queues;
    while (*link != shared)
        link = &(*link)->next;
    *link = shared->next;
    sdma_buffer_free(&shared->flag);
    free(shared);
    return true;
}

static bool arm(struct lane *lane, const struct submission *submission, struct error *error)
{
    struct shared_queue *shared = lane->shared;
    if (!sdma_queue_set_chunk(&shared->queue, submission->settings->chunk_bytes, error))
        return false;
    if (!submission->is_prelaunched)
        return true;
    if (submission->block_count *
            divide_up(submission->block_bytes, shared->queue.config.chunk_bytes) >
        MOST_PRELAUNCHED_PACKETS)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "a prelaunched copy can have at most %d packets: raise --chunk",
                    MOST_PRELAUNCHED_PACKETS);
    return shared->flag.address != 0 ||
           sdma_buffer_allocate(SDMA_HOST_CONTROL, sizeof shared->flag_value, -1,
                                &shared->queue.gpu, 1, &shared->flag, error);
}

static bool add_wait(struct lane *lane, struct error *error)
{
    struct shared_queue *shared = lane->shared;
    if (!sdma_queue_fence(&shared->queue, error))
        return false;
    lane->wait_fence = shared->queue.last_fence;
    return sdma_queue_await(&shared->queue, (struct sdma_span){&shared->flag, 0},
                            ++shared->flag_value, error);
}

static bool is_waiting(struct lane *lane)
{
    return sdma_queue_has_reached(&lane->shared->queue, lane->wait_fence);
}

static void let_go(struct lane *lane)
{
    __atomic_store_n((uint32_t *)lane->shared->flag.host_address, lane->shared->flag_value,
                     __ATOMIC_RELEASE);
}

static bool add_copies_to(struct sdma_queue *queue, const struct submission *submission,
                          const struct buffer *destination, struct error *error)
{
    uint64_t bytes = submission->block_bytes;
    for (size_t i = 0; i < submission->block_count; i++) {
        const struct block *block = &submission->blocks[i];
        struct sdma_span from = {submission->source->state, block->source_offset_bytes};
        struct sdma_span to = {destination->state, block->destination_offset_bytes};
        bool added;
        if (submission->settings->is_broadcast)
            added = sdma_queue_broadcast(
                queue, to,
                (struct sdma_span){submission->further_destinations[0]->state, to.offset_bytes},
                from, bytes, error);
        else if (submission->row_count > 0)
            added = sdma_queue_copy_rectangle(queue, to, from,
                                              (struct rectangle){bytes, submission->row_count,
                                                                 submission->pitch_bytes,
                                                                 submission->pitch_bytes},
                                              error);
        else
            added = sdma_queue_copy(queue, to, from, bytes, error);
        if (!added)
            return false;
    }
    return true;
}

static bool add_copies(struct sdma_queue *queue, const struct submission *submission,
                       struct error *error)
{
    size_t last = submission->settings->is_broadcast ? 0 : submission->further_count;
    for (size_t i = 0; i <= last; i++)
        if (!add_copies_to(queue, submission, submission_destination(submission, i), error))
            return false;
    return true;
}

/*
 * A packet costs the engine about 2 us, so a whole submission has one pair of stamps. AMD's code
 * relies on a fence waiting for the data; that a timestamp does is only implied, hence the fence
 * before it. The host's clock stops at that fence; the last says that the stamp has been written.
 */
static bool build(struct lane *lane, const struct submission *submission, struct error *error)
{
    struct sdma_queue *queue = &lane->shared->queue;
    bool is_bare = submission->is_bare;
    if ((submission->is_prelaunched && !add_wait(lane, error)) ||
        (!is_bare && !sdma_queue_stamp(queue, START_STAMP, error)) ||
        !add_copies(queue, submission, error) || !sdma_queue_fence(queue, error))
        return false;
    lane->copy_fence = queue->last_fence;
    return is_bare || (sdma_queue_stamp(queue, END_STAMP, error) && sdma_queue_fence(queue, error));
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    (void)submission, (void)error;
    sdma_queue_submit(&lane->shared->queue);
    return true;
}

static bool poll_lane(struct lane *lane, enum lane_state *lane_state, struct error *error)
{
    (void)error;
    const struct sdma_queue *queue = &lane->shared->queue;
    if (sdma_queue_has_reached(queue, lane->copy_fence))
        *lane_state = LANE_DONE;
    else
        *lane_state = sdma_queue_stamp_ticks(queue, START_STAMP) ? LANE_STARTED : LANE_WAITING;
    return true;
}

static void explain_hang(struct lane *lane, struct error *error)
{
    sdma_queue_declare_hung(&lane->shared->queue, error);
}

static bool device_times(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error)
{
    struct sdma_queue *queue = &lane->shared->queue;
    if (!sdma_queue_wait(queue, queue->last_fence, error))
        return false;
    uint64_t origin_ticks = sdma_queue_stamp_ticks(&origin->shared->queue, START_STAMP);
    int64_t start_ticks = (int64_t)(sdma_queue_stamp_ticks(queue, START_STAMP) - origin_ticks);
    int64_t end_ticks = (int64_t)(sdma_queue_stamp_ticks(queue, END_STAMP) - origin_ticks);
    *start_ns = (double)start_ticks * queue->gpu->ns_per_tick;
    *end_ns = (double)end_ticks * queue->gpu->ns_per_tick;
    return true;
}

static void describe_path(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    const char *packets = submission->settings->is_broadcast ? "broadcast"
                          : submission->row_count > 0        ? "strided"
                                                             : "linear";
    const struct sdma_queue *queue = &lane->shared->queue;
    text_format(text, PATH_TEXT_BYTES, "%s SDMA packets on gpu%d", packets,
                queue->gpu->model.visible_index);
}

const struct method SDMA_METHOD = {
    .open = open_sdma,
    .close = sdma_close,
    .allocate = allocate,
    .release = release,
    .share = share,
    .attach = attach,
    .open_lane = open_lane,
    .close_lane = close_lane,
    .arm = arm,
    .build = build,
    .post = post,
    .poll = poll_lane,
    .explain_hang = explain_hang,
    .is_waiting = is_waiting,
    .let_go = let_go,
    .device_times = device_times,
    .describe_path = describe_path,
    .staging = {&SDMA_METHOD, &SDMA_METHOD},
    .survives_hang = true,
};
