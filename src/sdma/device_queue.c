/*
 * Where things live follows AMD's own device-side queues (the SdmaQueue constructor in anvil.cpp of
 * ROCm/mori and of rocSHMEM):
 *
 * - The ring is uncached, executable VRAM. A kernel's stores then need no cache write-back, and
 *   neither they nor the engine's fetches cross PCIe.
 * - The cursors are uncached VRAM too, where atomics from all the dies of a GPU meet.
 * - The read and write pointers stay in libhsakmt's uncached host page, which it maps on the GPU,
 *   and the doorbell is in its GPU mapping of the doorbell pages (queues.c, map_doorbell_dgpu).
 *
 * Unlike AMD's, this ring is not visible to the CPU. That needs no large BAR, and leaves no doubt
 * whether a store through the BAR has arrived before the engine's fetch.
 */
#include "sdma/device_queue.h"

#include <hsakmt/hsakmt.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "sdma/queue_control.h"
#include "topology/parts.h"

static bool check_generation(const struct sdma_gpu *gpu, struct error *error)
{
    return generation_has(&gpu->model, IS_MI300_FAMILY) ||
           FAIL(error, ERROR_UNAVAILABLE,
                "kernels can submit copies on gfx942 and gfx950, and gpu%d is %s",
                gpu->model.visible_index, gpu->model.gfx);
}

/* New VRAM holds anything. A zeroed ring is all NOPs, should the engine ever look ahead. */
static bool clear_vram(struct device_queue *queue, struct sdma_queue *helper, struct error *error)
{
    struct sdma_span zeros = {&queue->queue.control_buffer, 0};
    const struct sdma_buffer *targets[] = {&queue->cursors, &queue->queue.ring_buffer};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        for (uint64_t done = 0; done < targets[i]->bytes; done += zeros.buffer->bytes)
            if (!sdma_queue_copy(helper, (struct sdma_span){targets[i], done}, zeros,
                                 min_u64(zeros.buffer->bytes, targets[i]->bytes - done), error))
                return false;
    return sdma_queue_finish(helper, error);
}

static bool prepare_memory(struct device_queue *queue, struct sdma_queue *helper,
                           struct error *error)
{
    const uint64_t control_bytes = 64 * KIB; /* also the source of zeros */
    _Static_assert(sizeof(struct queue_control) <= 64 * KIB, "raise control_bytes");
    struct sdma_queue *own = &queue->queue;
    if (!sdma_buffer_allocate(SDMA_VRAM_RING, own->config.ring_bytes, -1, &own->gpu, 1,
                              &own->ring_buffer, error) ||
        !sdma_buffer_allocate(SDMA_VRAM_UNCACHED, sizeof(struct sdmabench_device_cursors), -1,
                              &own->gpu, 1, &queue->cursors, error) ||
        !sdma_buffer_allocate(SDMA_HOST_CONTROL, control_bytes, -1, &own->gpu, 1,
                              &own->control_buffer, error))
        return false;
    memset((void *)own->control_buffer.address, 0, own->control_buffer.bytes);
    return sdma_queue_set_chunk(helper, 0, error) && clear_vram(queue, helper, error);
}

/* libhsakmt silently falls back to a doorbell that only the CPU can reach. */
static bool check_reach(const struct sdma_queue *queue, const volatile void *address,
                        const char *what, struct error *error)
{
    HsaPointerInfo info = {0};
    if (hsaKmtQueryPointerInfo((const void *)address, &info) == HSAKMT_STATUS_SUCCESS)
        for (uint32_t i = 0; i < info.NMappedNodes; i++)
            if (info.MappedNodes[i] == queue->gpu->node)
                return true;
    return FAIL(error, ERROR_UNAVAILABLE, "the driver has not mapped the %s of %s on its GPU", what,
                queue->name);
}

/* The host adds no timestamp to this queue, so their slots are free. */
static volatile uint32_t *hang_flag(const struct device_queue *queue)
{
    return (volatile uint32_t *)&queue_control(&queue->queue)->stamps[0].ticks;
}

static bool start(struct device_queue *queue, struct error *error)
{
    static _Atomic uint64_t last_key;
    struct sdma_queue *own = &queue->queue;
    const struct ring *ring = &own->ring;
    if (!sdma_queue_create_in_driver(own, error) ||
        !check_reach(own, ring->doorbell, "doorbell", error) ||
        !check_reach(own, ring->write_pointer, "write pointer", error) ||
        !check_reach(own, ring->read_pointer, "read pointer", error))
        return false;
    if (ring->written_bytes != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "the new queue on %s does not start at 0", own->name);
    queue->exported = (sdmabench_device_queue){
        .ring = own->ring_buffer.address,
        .ring_bytes = ring->size_bytes,
        .read_pointer = (uint64_t)ring->read_pointer,
        .write_pointer = (uint64_t)ring->write_pointer,
        .doorbell = (uint64_t)ring->doorbell,
        .cursors = queue->cursors.address,
        .hang_flag = (uint64_t)hang_flag(queue),
        .chunk_bytes = own->config.chunk_bytes,
        .timeout_ns = own->config.timeout_ns,
        .key = ++last_key,
    };
    return true;
}

bool device_queue_create(const struct sdma_gpu *gpu, struct sdma_queue_config config,
                         struct device_queue *queue, struct error *error)
{
    *queue = (struct device_queue){0};
    struct sdma_queue helper;
    if (!check_generation(gpu, error) || !sdma_queue_create(gpu, config, &helper, error))
        return false;
    queue->queue = (struct sdma_queue){.gpu = gpu, .config = helper.config};
    TEXT_FORMAT(queue->queue.name, "%s", helper.name);
    bool is_prepared = prepare_memory(queue, &helper, error);
    struct error ignored; /* the first cause is the one to report */
    /* The helper goes first, so that one free slot on the engine is enough. */
    if (!sdma_queue_destroy(&helper, is_prepared ? error : &ignored))
        return false;
    if (is_prepared && start(queue, error))
        return true;
    device_queue_destroy(queue, &ignored);
    return false;
}

void device_queue_declare_hung(struct device_queue *queue, struct error *error)
{
    struct sdma_queue *own = &queue->queue;
    own->has_hung = true;
    error_set(error, ERROR_HANG,
              "%s, rung by a kernel, did not finish within %g s: read pointer %" PRIu64
              ", write pointer %" PRIu64,
              own->name, seconds_from_ns(own->config.timeout_ns), *own->ring.read_pointer,
              *own->ring.write_pointer);
    if (*own->ring.read_pointer == *own->ring.write_pointer)
        TEXT_APPEND(error->message, ", every packet fetched");
    if (own->forced_await_count > 0)
        TEXT_APPEND(error->message, "; it was waiting for a flag, which has now been set");
}

/* The read pointer would not do: an engine may fetch an await long before it runs it. */
static void release_for(struct sdma_queue *queue, uint64_t timeout_ns)
{
    const volatile struct sdmabench_device_await_record *record = &queue_control(queue)->await;
    struct spin spin = {.timeout_ns = timeout_ns};
    while (record->passed != record->published && spin_again(&spin))
        sdma_queue_release_await(queue);
}

void device_queue_release_awaits(struct device_queue *queue)
{
    release_for(&queue->queue, max_u64(queue->queue.config.timeout_ns, SDMA_SHORTEST_RELEASE_NS));
}

void device_queue_release_if_timed_out(struct device_queue *queue)
{
    if (*hang_flag(queue))
        release_for(&queue->queue, 10 * NS_PER_MS);
}

/* The read pointer is all that AMD's code waits for too (rocm-xio, quietAll). Whether it implies
 * finished data is not documented, so buffers are held until the queue is destroyed as well. */
bool device_queue_drain(struct device_queue *queue, struct error *error)
{
    const struct sdma_queue *own = &queue->queue;
    struct spin spin = {.timeout_ns = own->config.timeout_ns};
    for (bool in_time = true; in_time && !own->has_hung && !*hang_flag(queue);) {
        in_time = spin_again(&spin);
        if (*own->ring.read_pointer == *own->ring.write_pointer)
            return true;
    }
    device_queue_declare_hung(queue, error);
    return false;
}

bool device_queue_destroy(struct device_queue *queue, struct error *error)
{
    if (!sdma_queue_destroy(&queue->queue, error))
        return false;
    sdma_buffer_free(&queue->cursors);
    return true;
}

bool device_queue_export_buffer(const struct device_queue *queue, const struct sdma_buffer *buffer,
                                sdmabench_device_buffer *exported, struct error *error)
{
    if (!buffer->is_mapped_on[queue->queue.gpu->node])
        return FAIL(error, ERROR_INPUT, "the buffer is not mapped on the GPU of %s",
                    queue->queue.name);
    *exported = (sdmabench_device_buffer){buffer->address, buffer->bytes, queue->exported.key};
    return true;
}

bool device_queue_export_words(const struct device_queue *queue, const struct sdma_buffer *buffer,
                               unsigned uses, sdmabench_device_words *exported, struct error *error)
{
    const struct sdma_queue *own = &queue->queue;
    sdmabench_device_words words = {.host_address = buffer->host_address,
                                    .await_record = (uint64_t)&queue_control(own)->await,
                                    .uses = uses};
    if (uses == 0 || uses & ~(SDMABENCH_FOR_ADD | SDMABENCH_FOR_AWAIT))
        return FAIL(error, ERROR_INPUT,
                    "the uses must be SDMABENCH_FOR_ADD, SDMABENCH_FOR_AWAIT or both, not %#x",
                    uses);
    if (!device_queue_export_buffer(queue, buffer, &words.buffer, error) ||
        (uses & SDMABENCH_FOR_ADD && !sdma_queue_check_counters(own, buffer, error)) ||
        (uses & SDMABENCH_FOR_AWAIT && !sdma_queue_check_flags(own, buffer, error)))
        return false;
    *exported = words;
    return true;
}
