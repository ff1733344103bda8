/* Creating, proving and destroying queues. */
#include <errno.h>
#include <hsakmt/hsakmt.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/data_pattern.h"
#include "base/text.h"
#include "route/engine.h"
#include "sdma/queue_control.h"
#include "topology/users.h"

static bool check_config(const struct sdma_queue *queue, struct error *error)
{
    const struct sdma_queue_config *config = &queue->config;
    const struct sdma_gpu *gpu = queue->gpu;
    if (!(gpu->format.traits & PACKETS_ARE_COMPARED) && !config->allow_experimental)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "no test has compared our packets for %s with AMD's own; --experimental sends "
                    "them anyway",
                    gpu->model.gfx);
    /* The driver wants the ring to be exactly one whole mapping. */
    if (!is_power_of_two(config->ring_bytes) || config->ring_bytes > GIB ||
        config->ring_bytes < (uint64_t)sysconf(_SC_PAGESIZE))
        return FAIL(error, ERROR_INPUT, "a ring must be a power of two from a page to 1 GiB");
    if (config->has_engine && !sdma_can_pin_engines())
        return FAIL(error, ERROR_UNAVAILABLE, "choosing an engine needs KFD 1.17 or later");
    return !config->has_engine || engine_check(&gpu->model, config->engine, error);
}

static HSA_QUEUE_TYPE queue_type(const struct sdma_queue *queue)
{
    if (queue->config.has_engine)
        return HSA_QUEUE_SDMA_BY_ENG_ID;
    bool is_xgmi = queue->config.wants_xgmi_engine && queue->gpu->model.xgmi_engine_count > 0;
    return is_xgmi ? HSA_QUEUE_SDMA_XGMI : HSA_QUEUE_SDMA;
}

/*
 * The driver answers ETIME or EIO when its scheduler has hung, and ENOMEM for a full engine. But
 * libhsakmt frees memory before it returns, and where seccomp refuses the mbind() in that, errno is
 * lost. A hang then shows by its event, or by the seconds that the driver waited for it.
 */
static enum error_kind kind_of_queue_failure(HSAKMT_STATUS status, uint64_t start_ns)
{
    int cause = errno;
    bool is_cause_lost = cause == EPERM || cause == ENOSYS;
    char fault[128];
    bool has_hung = cause == ETIME || cause == EIO || sdma_describe_fault(fault, sizeof fault) ||
                    (is_cause_lost && clock_now_ns() - start_ns > 2 * NS_PER_SECOND);
    errno = is_cause_lost ? 0 : cause;
    if (has_hung)
        return ERROR_HANG;
    bool is_full = cause == ENOMEM || is_cause_lost || status == HSAKMT_STATUS_NO_MEMORY;
    return is_full ? ERROR_BUSY : ERROR_FAULT;
}

/* A process that is short of memory or descriptors gets the same errno as for a full engine. */
static void explain_no_room(const struct node *gpu, struct error *error)
{
    /* On a Radeon the driver keeps two slots of each engine for itself (kfd_device.c). */
    uint32_t reserved_count = gpu_is_instinct(gpu) ? 0 : 2;
    uint32_t taken_count = gpu_sdma_queue_count(gpu);
    if (taken_count > 0 && taken_count + reserved_count >= gpu->queues_per_engine) {
        TEXT_APPEND(error->message,
                    ": the engine is full (all processes share its %u queue slots), or the host "
                    "lacks memory for the queue's save area",
                    gpu->queues_per_engine);
        return;
    }
    error->kind = ERROR_UNAVAILABLE;
    TEXT_APPEND(error->message,
                ": the engine has room, so this process lacks memory or file descriptors; check "
                "`ulimit -v`, `ulimit -n` and the job's memory limit");
}

bool sdma_queue_create_in_driver(struct sdma_queue *queue, struct error *error)
{
    const uint32_t whole_time_percent = 100;
    HsaQueueResource resource = {0};
    uint64_t start_ns = clock_now_ns();
    errno = 0;
    HSAKMT_STATUS status = hsaKmtCreateQueueExt(
        queue->gpu->node, queue_type(queue), whole_time_percent, HSA_QUEUE_PRIORITY_MAXIMUM,
        queue->config.has_engine ? queue->config.engine : 0, (void *)queue->ring_buffer.address,
        queue->config.ring_bytes, NULL, &resource);
    if (status != HSAKMT_STATUS_SUCCESS) {
        enum error_kind kind = kind_of_queue_failure(status, start_ns);
        sdma_set_call_error(error, kind, "hsaKmtCreateQueueExt", status);
        if (kind == ERROR_BUSY)
            explain_no_room(&queue->gpu->model, error);
        return FAIL_WITHIN(error, "creating a queue on %s", queue->name);
    }
    queue->exists = true;
    queue->id = resource.QueueId;
    /* The members without _aql are the same pointers, typed 32 bits wide. */
    queue->ring = (struct ring){.words = (uint32_t *)queue->ring_buffer.address,
                                .size_bytes = queue->config.ring_bytes,
                                .read_pointer = resource.Queue_read_ptr_aql,
                                .write_pointer = resource.Queue_write_ptr_aql,
                                .doorbell = resource.Queue_DoorBell_aql};
    ring_start(&queue->ring);
    queue->fenced_bytes = queue->last_fence_end_bytes = queue->ring.published_bytes;
    return true;
}

bool sdma_queue_finish(struct sdma_queue *queue, struct error *error)
{
    return sdma_queue_fence(queue, error) && sdma_queue_wait(queue, queue->last_fence, error);
}

static bool prove_copy(struct sdma_queue *queue, struct error *error)
{
    struct queue_control *control = queue_control(queue);
    struct content data = {.seed = clock_now_ns()};
    uint8_t expected[sizeof control->proof_destination];
    content_fill(control->proof_source, PROOF_BYTES, data);
    content_fill(control->proof_destination, sizeof expected, POISON);
    content_fill(expected, sizeof expected, POISON);
    content_fill(expected + PROOF_GUARD_BYTES, PROOF_BYTES, data);

    struct sdma_span source = {&queue->control_buffer,
                               offsetof(struct queue_control, proof_source)};
    struct sdma_span destination = {&queue->control_buffer,
                                    offsetof(struct queue_control, proof_destination) +
                                        PROOF_GUARD_BYTES};
    if (!sdma_queue_copy(queue, destination, source, PROOF_BYTES, error) ||
        !sdma_queue_finish(queue, error))
        return false;
    for (int i = 0; i < (int)sizeof expected; i++)
        if (control->proof_destination[i] != expected[i])
            return FAIL(error, ERROR_CORRUPT,
                        "%s gave wrong data at offset %d: expected 0x%02x, found 0x%02x",
                        queue->name, i - PROOF_GUARD_BYTES, expected[i],
                        control->proof_destination[i]);
    return true;
}

static bool allocate_zeroed(const struct sdma_queue *queue, uint64_t bytes,
                            struct sdma_buffer *buffer, struct error *error)
{
    if (!sdma_buffer_allocate(SDMA_HOST_CONTROL, bytes, -1, &queue->gpu, 1, buffer, error))
        return false;
    memset((void *)buffer->address, 0, buffer->bytes);
    return true;
}

static bool create_and_prove(struct sdma_queue *queue, struct error *error)
{
    uint64_t chunk_bytes = queue->config.chunk_bytes;
    if (!check_config(queue, error) || !sdma_queue_set_chunk(queue, chunk_bytes, error) ||
        !allocate_zeroed(queue, queue->config.ring_bytes, &queue->ring_buffer, error) ||
        !allocate_zeroed(queue, sizeof(struct queue_control), &queue->control_buffer, error) ||
        !sdma_queue_create_in_driver(queue, error))
        return false;
    if (!sdma_queue_finish(queue, error))
        return FAIL_WITHIN(error, FIRST_FENCE_TEST);
    return queue->config.proves_by_fence_alone || prove_copy(queue, error) ||
           FAIL_WITHIN(error, "the queue's second test, a 4 KiB copy within host memory");
}

bool sdma_queue_create(const struct sdma_gpu *gpu, struct sdma_queue_config config,
                       struct sdma_queue *queue, struct error *error)
{
    *queue = (struct sdma_queue){.gpu = gpu, .config = config};
    if (config.ring_bytes == 0)
        queue->config.ring_bytes = DEFAULT_RING_BYTES;
    TEXT_FORMAT(queue->name, "gpu%d ", gpu->model.visible_index);
    if (config.has_engine)
        TEXT_APPEND(queue->name, "engine %u", config.engine);
    else
        TEXT_APPEND(queue->name, "(engine chosen by the driver)");
    if (create_and_prove(queue, error))
        return true;
    /* The first cause is the one to report, but the run must stop if the queue could not go. */
    struct error second;
    if (!sdma_queue_destroy(queue, &second)) {
        error->kind = ERROR_HANG;
        TEXT_APPEND(error->message, "; then %s", second.message);
    }
    return false;
}

/* Packets that were never submitted are dropped, unless the engine is already among them. */
static bool drain(struct sdma_queue *queue, struct error *error)
{
    bool is_idle = queue->ring.published_bytes == queue->fenced_bytes &&
                   sdma_queue_has_reached(queue, queue->submitted_fence);
    if (is_idle)
        return true;
    sdma_queue_submit(queue);
    sdma_queue_release_awaits(queue, queue->config.timeout_ns);
    return queue->has_hung || sdma_queue_finish(queue, error);
}

bool sdma_queue_destroy(struct sdma_queue *queue, struct error *error)
{
    if (queue->is_abandoned)
        return FAIL(error, ERROR_FAULT, "the queue on %s could not be destroyed", queue->name);
    /* After a drain that times out, destroying is still right: the driver resets the engine. */
    bool drained = !queue->exists || drain(queue, error);
    if (queue->exists) {
        uint64_t start_ns = clock_now_ns();
        errno = 0;
        HSAKMT_STATUS status = hsaKmtDestroyQueue(queue->id);
        /* The driver may have freed the queue although it failed, so this is never tried twice. */
        queue->exists = false;
        if (status != HSAKMT_STATUS_SUCCESS) {
            queue->is_abandoned = queue->has_hung = true;
            bool has_hung = kind_of_queue_failure(status, start_ns) == ERROR_HANG;
            sdma_set_call_error(error, has_hung ? ERROR_HANG : ERROR_FAULT, "hsaKmtDestroyQueue",
                                status);
            return FAIL_WITHIN(error, "destroying the queue on %s", queue->name);
        }
    }
    sdma_buffer_free(&queue->control_buffer);
    sdma_buffer_free(&queue->ring_buffer);
    return drained;
}
