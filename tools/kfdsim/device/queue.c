#include "device/queue.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"
#include "device/faults.h"
#include "driver/process.h"

#define JITTER 0.01
#define OUTLIER_ODDS 400 /* one in so many takes up to half as long again */

static void stop_gpu(const struct queue *guilty, const char *message)
{
    for (unsigned id = 0; id < process->device.queue_limit; id++) {
        struct queue *queue = process->device.queues[id];
        if (queue && queue->gpu == guilty->gpu) {
            queue->stopped = true;
            queue->work.active = false;
        }
    }
    sim->violations++;
    char place[32] = "compute";
    if (guilty->slot.engine != ENGINE_SHADER)
        TEXT_FORMAT(place, "engine %d", guilty->slot.engine);
    dprintf(2, "kfdsim: violation on GPU %d, %s queue %u: %s\n", guilty->gpu, place, guilty->id,
            message);
    log_event(process->pid, "violation",
              "\"gpu\": %d, \"engine\": %s, \"queue\": %u, \"message\": \"%s\"", guilty->gpu,
              engine_as_json(guilty->slot.engine).text, guilty->id, message);
}

bool queue_violation(struct queue *queue, const char *format, ...)
{
    char message[512] = "";
    va_list arguments;
    va_start(arguments, format);
    text_append_list(message, sizeof message, format, arguments);
    va_end(arguments);
    stop_gpu(queue, message);
    /* As after a GPU reset, the worst that a bad packet can cause. ROCr heeds no other. */
    struct abi_event_data report = {
        .hardware = {.memory_lost = 1, .gpu_id = sim->gpus[queue->gpu].gpu_id}};
    events_report(KFD_IOC_EVENT_HW_EXCEPTION, &report);
    return false;
}

bool queue_translate(struct queue *queue, uint64_t address, enum access access, const char *what,
                     struct span *span)
{
    struct abi_event_data report = {.memory = {.va = address - address % ABI_PAGE_BYTES,
                                               .gpu_id = sim->gpus[queue->gpu].gpu_id}};
    struct kfd_memory_exception_failure *failure = &report.memory.failure;
    if (!memory_translate(queue->gpu, address, span))
        failure->NotPresent = 1;
    else if (access == ACCESS_WRITE && !span->writable)
        failure->ReadOnly = 1;
    else if (access == ACCESS_EXECUTE && !span->executable)
        failure->NoExecute = 1;
    else
        return true;
    char message[256];
    TEXT_FORMAT(message, "%s %s 0x%" PRIx64 ", which is %s", what,
                access == ACCESS_WRITE ? "writes" : "reads", address,
                failure->NotPresent ? "not mapped on this GPU"
                : failure->ReadOnly ? "read-only"
                                    : "not executable");
    stop_gpu(queue, message);
    events_report(KFD_IOC_EVENT_MEMORY, &report);
    return false;
}

void *queue_access(struct queue *queue, uint64_t address, uint64_t bytes, enum access access,
                   const char *what)
{
    struct span span;
    if (!queue_translate(queue, address, access, what, &span))
        return NULL;
    if (bytes <= span.end - address)
        return span_data_at(&span, address);
    if (queue_translate(queue, span.end, access, what, &span))
        queue_violation(queue, "%s at 0x%" PRIx64 " lies across two buffers", what, address);
    return NULL;
}

static uint64_t *pointer_in(const struct buffer *page, uint64_t address)
{
    return (uint64_t *)(page->data + (address - page->address));
}

uint64_t queue_write_pointer(const struct queue *queue)
{
    return __atomic_load_n(pointer_in(queue->write_page, queue->write_pointer_address),
                           __ATOMIC_ACQUIRE);
}

void queue_advance_read_pointer(struct queue *queue, uint64_t amount)
{
    queue->read += amount;
    __atomic_store_n(pointer_in(queue->read_page, queue->read_pointer_address), queue->read,
                     __ATOMIC_RELEASE);
}

static double draw_jitter(uint64_t *random)
{
    double unit = (double)random_below(random, 1000001) / 1000000;
    return random_below(random, OUTLIER_ODDS) ? 1 + JITTER * (2 * unit - 1) : 1.1 + 0.4 * unit;
}

void queue_start_transfer(struct queue *queue, double duration_ns, uint64_t bytes, int peer,
                          enum direction direction)
{
    duration_ns *= draw_jitter(&queue->random) / (bytes > 0 ? fault_drift_factor(queue->gpu) : 1);
    queue->work = (struct work){
        .active = true,
        .remaining_ns = duration_ns,
        .engine_load = 1,
        .link_load = (double)bytes / duration_ns / sim->gpus[queue->gpu].link_gbps[peer][direction],
        .from = direction == DIRECTION_WRITE ? queue->gpu : peer,
        .to = direction == DIRECTION_WRITE ? peer : queue->gpu,
    };
}
