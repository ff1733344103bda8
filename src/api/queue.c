#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "api/handles.h"
#include "sdma/device_queue.h"
#include "sdma/foreign.h"

_Static_assert(SDMABENCH_TIMESTAMP_SLOTS <= SDMA_STAMP_COUNT, "the queue has too few slots");

#define NEVER UINT64_MAX

struct sdmabench_queue {
    struct sdma_gpu gpu;
    enum submitter submitter;
    union {
        struct sdma_queue host;
        struct device_queue device;
    };
    struct buffer_refs refs;
    uint64_t last_fence;
    uint32_t fence_origin; /* the engine's number for the fence before our first */
    uint64_t
        stamp_fences[SDMABENCH_TIMESTAMP_SLOTS]; /* each is whole after that fence; 0: unused */
};

static bool create(const sdmabench_route *route, sdmabench_queue *queue, struct error *error)
{
    const struct machine *machine = &route->topology->machine;
    struct sdma_queue_config config = route->config;
    config.has_engine = route->choice.has_engine;
    config.engine = route->choice.engine;
    config.wants_xgmi_engine = route->choice.wants_xgmi_queue;
    queue->submitter = route->submitter;
    if (!connection_find_gpu(machine, route->resolved.executor, &queue->gpu, error))
        return false;
    /* The driver refuses ROCr's RUNTIME_ENABLE once the process has a queue. */
    if (!route->is_without_hip && rocr_state() == ROCR_LOADED)
        return FAIL(error, ERROR_INPUT,
                    "HIP is loaded but has not started, and would find no GPU once a queue exists: "
                    "call hipInit first, or set SDMABENCH_WITHOUT_HIP");
    if (!(queue->gpu.format.traits & PACKETS_ARE_COMPARED) && !config.allow_experimental)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "no test has compared our packets for %s with AMD's own; "
                    "SDMABENCH_ALLOW_EXPERIMENTAL sends them anyway",
                    queue->gpu.model.gfx);
    if (queue->submitter == SUBMITTED_BY_GPU)
        return device_queue_create(&queue->gpu, config, &queue->device, error);
    if (!sdma_queue_create(&queue->gpu, config, &queue->host, error))
        return false;
    queue->fence_origin = queue->host.last_fence;
    return true;
}

sdmabench_status sdmabench_queue_open(const sdmabench_route *route, sdmabench_queue **queue)
{
    if (queue)
        *queue = NULL;
    if (!API_REQUIRE(route && queue))
        return api_status(false);
    sdmabench_queue *made = calloc(1, sizeof *made);
    if (!made)
        return api_status(FAIL_NO_MEMORY(api_error()));
    if (create(route, made, api_error()))
        *queue = made;
    else
        free(made);
    return api_status(*queue != NULL);
}

static bool check_use(const sdmabench_queue *queue, enum submitter submitter)
{
    struct error *error = api_error();
    if (!connection_check_process(error))
        return false;
    if (queue->submitter != submitter)
        return FAIL(error, ERROR_INPUT, "the queue's route %s SDMABENCH_ROUTE_RUNG_BY_GPU, so %s",
                    submitter == SUBMITTED_BY_GPU ? "lacks" : "has",
                    submitter == SUBMITTED_BY_GPU ? "kernels can't submit"
                                                  : "only kernels can submit");
    return submitter == SUBMITTED_BY_GPU || !queue->host.has_hung ||
           FAIL(error, ERROR_HANG, "%s has hung, and its queue can only be closed",
                queue->host.name);
}

/* The layer below adds fences of its own, and counts in 32 bits. */
static uint64_t count_fences(sdmabench_queue *queue)
{
    queue->last_fence += queue->host.last_fence - queue->fence_origin - (uint32_t)queue->last_fence;
    return queue->last_fence;
}

static uint32_t engine_fence(const sdmabench_queue *queue, uint64_t fence)
{
    return queue->fence_origin + (uint32_t)fence;
}

static bool has_reached(sdmabench_queue *queue, uint64_t fence)
{
    /* No ring holds this many, and the engine's numbers compare only up to twice as far apart. */
    const uint64_t most_in_flight = UINT64_C(1) << 30;
    uint64_t last = count_fences(queue);
    return fence <= last && (last - fence > most_in_flight ||
                             sdma_queue_has_reached(&queue->host, engine_fence(queue, fence)));
}

sdmabench_status sdmabench_queue_close(sdmabench_queue *queue)
{
    struct error *error = api_error();
    if (!queue)
        return SDMABENCH_OK;
    if (!connection_check_process(error))
        return api_status(false);
    bool is_device = queue->submitter == SUBMITTED_BY_GPU;
    bool is_drained =
        is_device ? device_queue_drain(&queue->device, error)
                  : check_use(queue, SUBMITTED_BY_HOST) && sdma_queue_finish(&queue->host, error);
    bool is_destroyed = is_device ? device_queue_destroy(&queue->device, error)
                                  : sdma_queue_destroy(&queue->host, error);
    if (is_destroyed)
        buffer_refs_release(&queue->refs, NEVER);
    free(queue->refs.items);
    free(queue);
    return api_status(is_drained && is_destroyed);
}

/* A call that hangs may have published some of its packets; one that is refused has added none. */
static sdmabench_status hold_if_named(sdmabench_queue *queue, bool is_added,
                                      sdmabench_buffer *buffer)
{
    if (is_added || queue->host.has_hung)
        buffer_refs_add(&queue->refs, buffer, count_fences(queue) + 1);
    return api_status(is_added);
}

sdmabench_status sdmabench_queue_copy(sdmabench_queue *queue, sdmabench_buffer *destination,
                                      uint64_t destination_offset_bytes, sdmabench_buffer *source,
                                      uint64_t source_offset_bytes, uint64_t bytes)
{
    struct error *error = api_error();
    if (!API_REQUIRE(queue && destination && source) || !check_use(queue, SUBMITTED_BY_HOST) ||
        !buffer_refs_admit(&queue->refs, source, &queue->gpu, error) ||
        !buffer_refs_admit(&queue->refs, destination, &queue->gpu, error))
        return api_status(false);
    bool is_added = sdma_queue_copy(
        &queue->host, (struct sdma_span){&destination->view, destination_offset_bytes},
        (struct sdma_span){&source->view, source_offset_bytes}, bytes, error);
    hold_if_named(queue, is_added, source);
    return hold_if_named(queue, is_added, destination);
}

sdmabench_status sdmabench_queue_signal(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                        uint64_t offset_bytes, uint32_t value)
{
    struct error *error = api_error();
    if (!API_REQUIRE(queue && buffer) || !check_use(queue, SUBMITTED_BY_HOST) ||
        !buffer_refs_admit(&queue->refs, buffer, &queue->gpu, error))
        return api_status(false);
    struct sdma_span word = {&buffer->view, offset_bytes};
    return hold_if_named(queue, sdma_queue_signal(&queue->host, word, value, error), buffer);
}

sdmabench_status sdmabench_queue_fence(sdmabench_queue *queue, uint64_t *fence)
{
    if (!API_REQUIRE(queue && fence) || !check_use(queue, SUBMITTED_BY_HOST) ||
        !sdma_queue_fence(&queue->host, api_error()))
        return api_status(false);
    *fence = count_fences(queue);
    return SDMABENCH_OK;
}

static bool check_slot(unsigned slot)
{
    return slot < SDMABENCH_TIMESTAMP_SLOTS ||
           FAIL(api_error(), ERROR_INPUT, "a queue has timestamp slots 0 to %d",
                SDMABENCH_TIMESTAMP_SLOTS - 1);
}

sdmabench_status sdmabench_queue_timestamp(sdmabench_queue *queue, unsigned slot)
{
    struct error *error = api_error();
    /* That a timestamp waits for the copies before it is only implied; a fence does. */
    if (!API_REQUIRE(queue) || !check_use(queue, SUBMITTED_BY_HOST) || !check_slot(slot) ||
        (queue->host.has_unfenced_copy && !sdma_queue_fence(&queue->host, error)) ||
        !sdma_queue_stamp(&queue->host, slot, error))
        return api_status(false);
    queue->stamp_fences[slot] = count_fences(queue) + 1;
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_submit(sdmabench_queue *queue)
{
    if (!API_REQUIRE(queue) || !check_use(queue, SUBMITTED_BY_HOST))
        return api_status(false);
    sdma_queue_submit(&queue->host);
    queue->refs.round++;
    return SDMABENCH_OK;
}

static bool check_fence(sdmabench_queue *queue, uint64_t fence)
{
    return check_use(queue, SUBMITTED_BY_HOST) &&
           ((fence != 0 && fence <= count_fences(queue)) ||
            FAIL(api_error(), ERROR_INPUT, "the queue has no fence %" PRIu64, fence));
}

sdmabench_status sdmabench_queue_poll(sdmabench_queue *queue, uint64_t fence)
{
    if (!API_REQUIRE(queue) || !check_fence(queue, fence))
        return api_status(false);
    if (!has_reached(queue, fence))
        return api_status(FAIL(api_error(), ERROR_BUSY, "the fence is not complete"));
    buffer_refs_release(&queue->refs, fence);
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_wait(sdmabench_queue *queue, uint64_t fence, uint64_t timeout_ns)
{
    if (!API_REQUIRE(queue) || !check_fence(queue, fence))
        return api_status(false);
    sdmabench_queue_submit(queue);
    uint64_t usual_ns = queue->host.config.timeout_ns;
    if (timeout_ns != 0)
        queue->host.config.timeout_ns = min_u64(timeout_ns, INT64_MAX);
    bool is_complete = has_reached(queue, fence) ||
                       sdma_queue_wait(&queue->host, engine_fence(queue, fence), api_error());
    queue->host.config.timeout_ns = usual_ns;
    if (is_complete)
        buffer_refs_release(&queue->refs, fence);
    return api_status(is_complete);
}

static bool check_stamp(sdmabench_queue *queue, unsigned slot)
{
    if (!check_slot(slot))
        return false;
    if (queue->stamp_fences[slot] == 0)
        return FAIL(api_error(), ERROR_INPUT, "no timestamp was put in slot %u", slot);
    return has_reached(queue, queue->stamp_fences[slot]) ||
           FAIL(api_error(), ERROR_BUSY, "no fence after the timestamp in slot %u is complete",
                slot);
}

sdmabench_status sdmabench_queue_elapsed_ns(sdmabench_queue *queue, unsigned from_slot,
                                            unsigned to_slot, int64_t *elapsed_ns)
{
    if (!API_REQUIRE(queue && elapsed_ns) || !check_use(queue, SUBMITTED_BY_HOST) ||
        !check_stamp(queue, from_slot) || !check_stamp(queue, to_slot))
        return api_status(false);
    if (queue->gpu.ns_per_tick == 0)
        return api_status(
            FAIL(api_error(), ERROR_UNAVAILABLE, "the driver does not give the clock's rate"));
    int64_t ticks = (int64_t)(sdma_queue_stamp_ticks(&queue->host, to_slot) -
                              sdma_queue_stamp_ticks(&queue->host, from_slot));
    *elapsed_ns = llround((double)ticks * queue->gpu.ns_per_tick);
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_export(sdmabench_queue *queue,
                                        struct sdmabench_device_queue *exported)
{
    if (!API_REQUIRE(queue && exported) || !check_use(queue, SUBMITTED_BY_GPU))
        return api_status(false);
    *exported = queue->device.exported;
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_queue_export_buffer(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                               struct sdmabench_device_buffer *exported)
{
    struct error *error = api_error();
    if (!API_REQUIRE(queue && buffer && exported) || !check_use(queue, SUBMITTED_BY_GPU))
        return api_status(false);
    queue->refs.round++;
    if (!buffer_refs_admit(&queue->refs, buffer, &queue->gpu, error) ||
        !device_queue_export_buffer(&queue->device, &buffer->view, exported, error))
        return api_status(false);
    buffer_refs_add(&queue->refs, buffer, NEVER);
    return SDMABENCH_OK;
}
