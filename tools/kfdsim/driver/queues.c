/* Creating, updating and destroying queues, by the checks of kfd_chardev.c and kfd_queue.c. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "device/aql.h"
#include "device/sdma.h"
#include "driver/process.h"
#include "shader/dispatch.h"

enum {
    MIN_RING_BYTES = 1024
};

static const char *const type_names[] = {"pm4", "sdma", "aql", "sdma_xgmi", "sdma_by_engine"};

/* The address must lie in the first page of a mapping of exactly this size. */
static const struct buffer *whole_mapping(int gpu, uint64_t address, uint64_t bytes)
{
    const struct buffer *buffer = buffer_overlapping(address, 1);
    bool whole = buffer && buffer->data && buffer->mapped_gpus & gpu_bit(gpu) &&
                 address - buffer->address < ABI_PAGE_BYTES &&
                 buffer->bytes == round_up(bytes, ABI_PAGE_BYTES);
    return whole ? buffer : NULL;
}

static int check_request(const struct abi_create_queue *request, int gpu)
{
    if ((request->percentage & 0xff) > KFD_MAX_QUEUE_PERCENTAGE ||
        request->priority > KFD_MAX_QUEUE_PRIORITY || !is_power_of_two(request->ring_bytes))
        return EINVAL;
    bool by_engine = request->type == ABI_QUEUE_SDMA_BY_ENGINE;
    if (request->type == KFD_IOC_QUEUE_TYPE_COMPUTE || request->type > ABI_QUEUE_SDMA_BY_ENGINE ||
        (by_engine && sim->kfd_minor < KFD_MINOR_PINS_ENGINES))
        return ABI_ENOTSUPP;
    if (gpu < 0 || (by_engine && request->engine >= (uint32_t)gpu_engine_count(&sim->gpus[gpu])))
        return EINVAL;
    if (request->type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL && !shader_can_run(&sim->gpus[gpu]))
        return ABI_ENOTSUPP;
    return process->gpus[gpu].render_file ? 0 : ESRCH;
}

static bool find_buffers(struct queue *queue, const struct abi_create_queue *request)
{
    queue->ring_bytes = max_u64(request->ring_bytes, MIN_RING_BYTES);
    queue->ring = whole_mapping(queue->gpu, request->ring_address, queue->ring_bytes);
    queue->read_page = whole_mapping(queue->gpu, request->read_pointer_address, ABI_PAGE_BYTES);
    queue->write_page = whole_mapping(queue->gpu, request->write_pointer_address, ABI_PAGE_BYTES);
    queue->read_pointer_address = request->read_pointer_address;
    queue->write_pointer_address = request->write_pointer_address;
    return queue->ring && queue->read_page && queue->write_page &&
           request->ring_address == queue->ring->address &&
           (request->read_pointer_address | request->write_pointer_address) % sizeof(uint64_t) == 0;
}

static bool take_slot(struct queue *queue, const struct abi_create_queue *request)
{
    const struct gpu *gpu = &sim->gpus[queue->gpu];
    int first = 0, count = (int)gpu->host_engines;
    if (request->type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL) {
        queue->slot.engine = ENGINE_SHADER;
        return true;
    }
    if (request->type == ABI_QUEUE_SDMA_BY_ENGINE) {
        first = (int)request->engine;
        count = 1;
    } else if (request->type == KFD_IOC_QUEUE_TYPE_SDMA_XGMI) {
        first = (int)gpu->host_engines;
        count = (int)gpu->xgmi_engines;
    }
    return account_take_slot(process->account, queue->gpu, first, count, &queue->slot);
}

static void release_queue(struct queue *queue)
{
    if (queue->slot.engine != ENGINE_SHADER)
        account_return_slot(process->account, queue->gpu, queue->slot);
    dispatch_destroy(queue->dispatch);
    free(queue);
}

int kfd_create_queue(void *arguments)
{
    struct abi_create_queue *request = arguments;
    int gpu = gpu_from_id(request->gpu_id), cause = check_request(request, gpu);
    if (cause)
        return cause;
    struct queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return ENOMEM;
    queue->gpu = gpu;
    cause = !find_buffers(queue, request) ? EINVAL : take_slot(queue, request) ? 0 : ENOMEM;
    if (cause) {
        free(queue);
        return cause;
    }
    queue->kind = queue->slot.engine == ENGINE_SHADER ? &aql_queue_kind : &sdma_queue_kind;
    if (!device_add_queue(queue)) {
        release_queue(queue);
        return ENOMEM;
    }
    account_list_queue(process->account, queue->id, gpu, queue->slot.engine, queue->ring_bytes);
    log_event(
        process->pid, "create_queue",
        "\"gpu\": %d, \"engine\": %s, \"queue\": %u, \"type\": \"%s\", \"ring_bytes\": %" PRIu64,
        gpu, engine_as_json(queue->slot.engine).text, queue->id, type_names[request->type],
        queue->ring_bytes);
    request->queue_id = queue->id;
    request->doorbell_offset = ABI_MMAP_DOORBELL << ABI_MMAP_TYPE_SHIFT |
                               (uint64_t)request->gpu_id << ABI_MMAP_GPU_SHIFT |
                               queue->id * sizeof(uint64_t);
    return 0;
}

static struct queue *queue_from_id(uint32_t id)
{
    return id < MAX_QUEUES ? process->device.queues[id] : NULL;
}

/* Work that is still in the ring is lost, as on hardware. */
int kfd_destroy_queue(void *arguments)
{
    struct queue *queue =
        queue_from_id(((struct kfd_ioctl_destroy_queue_args *)arguments)->queue_id);
    if (!queue)
        return EINVAL;
    device_remove_queue(queue);
    account_unlist_queue(process->account, queue->id);
    log_event(process->pid, "destroy_queue", "\"gpu\": %d, \"engine\": %s, \"queue\": %u",
              queue->gpu, engine_as_json(queue->slot.engine).text, queue->id);
    release_queue(queue);
    return 0;
}

/*
 * The checks are those of kfd_ioctl_update_queue() and pqm_update_queue_properties(). By
 * QUEUE_IS_ACTIVE, no ring or a percentage of 0 takes the queue off the hardware until the next
 * update. A priority changes nothing here.
 */
int kfd_update_queue(void *arguments)
{
    const struct kfd_ioctl_update_queue_args *request = arguments;
    uint32_t percentage = request->queue_percentage & 0xff;
    if (percentage > KFD_MAX_QUEUE_PERCENTAGE || request->queue_priority > KFD_MAX_QUEUE_PRIORITY ||
        (request->ring_size != 0 && !is_power_of_two(request->ring_size)))
        return EINVAL;
    struct queue *queue = queue_from_id(request->queue_id);
    uint64_t address = request->ring_base_address;
    uint64_t ring_bytes = max_u64(request->ring_size, MIN_RING_BYTES);
    if (!queue || (address && !whole_mapping(queue->gpu, address, ring_bytes)))
        return EFAULT;
    bool pauses = !address || percentage == 0;
    /* Neither moving a ring nor preempting a running kernel is modelled. */
    if ((address && (address != queue->ring->address || ring_bytes != queue->ring_bytes)) ||
        (pauses && queue->slot.engine == ENGINE_SHADER && queue->work.active && !queue->stopped))
        return ABI_ENOTSUPP;
    queue->is_paused = pauses;
    device_wake();
    return 0;
}

/* A compute-unit mask is accepted and changes nothing. */
int kfd_set_cu_mask(void *arguments)
{
    return queue_from_id(((struct kfd_ioctl_set_cu_mask_args *)arguments)->queue_id) ? 0 : EFAULT;
}
