/* Packets run one after another, as if each had its barrier bit set. */
#include "device/aql.h"

#include <string.h>

#include "base/numbers.h"
#include "driver/process.h"
#include "shader/dispatch.h"

enum {
    PACKET_BYTES = 64,
    TYPE_VENDOR = 0,
    TYPE_INVALID = 1,
    TYPE_DISPATCH = 2,
    TYPE_BARRIER_AND = 3,
    TYPE_BARRIER_OR = 5,
    VENDOR_PM4 = 1, /* ROCr sends only cache invalidations, and we have no caches */
    VENDOR_BARRIER_VALUE = 2,
    BARRIER_SIGNALS = 5,
    WORD_COMPLETION_SIGNAL = 14,
    BARRIER_COST_NS = 200,
    LAUNCH_COST_NS = 2500,
};

/* The start of amd_signal_t, in amd_hsa_signal.h. */
struct signal {
    int64_t kind;
    int64_t value;
    uint64_t mailbox_address;
    uint32_t event_id;
    uint32_t unused;
    uint64_t start_ticks, end_ticks;
};

static uint64_t packet_offset(const struct queue *queue)
{
    return queue->read * PACKET_BYTES % queue->ring_bytes;
}

static uint32_t *packet_header(const struct queue *queue)
{
    return (uint32_t *)(queue->ring->data + packet_offset(queue));
}

static struct signal *signal_at(struct queue *queue, unsigned word)
{
    uint64_t address = address_at(queue->packet + word);
    return address ? queue_access(queue, address, sizeof(struct signal), ACCESS_WRITE, "a signal")
                   : NULL;
}

static bool barrier_is_open(struct queue *queue, bool needs_all)
{
    unsigned named = 0, done = 0;
    for (unsigned i = 0; i < BARRIER_SIGNALS && !queue->stopped; i++) {
        const struct signal *signal = signal_at(queue, 2 + 2 * i);
        named += signal != NULL;
        done += signal && __atomic_load_n(&signal->value, __ATOMIC_ACQUIRE) == 0;
    }
    return needs_all ? done == named : done > 0;
}

static bool value_barrier_is_open(struct queue *queue)
{
    const struct signal *signal = signal_at(queue, 2);
    if (!signal)
        return true;
    int64_t wanted = (int64_t)address_at(queue->packet + 4);
    int64_t value =
        __atomic_load_n(&signal->value, __ATOMIC_ACQUIRE) & (int64_t)address_at(queue->packet + 6);
    const bool results[] = {value == wanted, value != wanted, value < wanted, value >= wanted};
    return results[queue->packet[8] % COUNT_OF(results)];
}

static bool can_start(struct queue *queue)
{
    uint32_t type = field(queue->packet[0], 0, 8), format = field(queue->packet[0], 16, 8);
    if (type == TYPE_DISPATCH) {
        queue->dispatch = dispatch_create(queue, queue->ring->address + packet_offset(queue));
        return queue->dispatch;
    }
    if (type == TYPE_BARRIER_AND || type == TYPE_BARRIER_OR)
        return barrier_is_open(queue, type == TYPE_BARRIER_AND);
    if (type == TYPE_VENDOR && format == VENDOR_BARRIER_VALUE)
        return value_barrier_is_open(queue);
    return (type == TYPE_VENDOR && format == VENDOR_PM4) ||
           queue_violation(queue, "unknown AQL packet header 0x%08x", queue->packet[0]);
}

static bool start_packet(struct queue *queue)
{
    if (queue->read >= queue->limit ||
        field(__atomic_load_n(packet_header(queue), __ATOMIC_ACQUIRE), 0, 8) == TYPE_INVALID)
        return false;
    memcpy(queue->packet, packet_header(queue), PACKET_BYTES);
    if (!can_start(queue) || queue->stopped)
        return false;
    queue->start_ticks = device_stamp_ticks(queue->gpu);
    queue->work = (struct work){.active = true,
                                .remaining_ns = queue->dispatch ? LAUNCH_COST_NS : BARRIER_COST_NS,
                                .from = queue->gpu,
                                .to = queue->gpu};
    return true;
}

static void complete(struct queue *queue, struct signal *signal)
{
    uint64_t mailbox_address = signal->mailbox_address;
    uint32_t event_id = signal->event_id;
    signal->start_ticks = queue->start_ticks;
    signal->end_ticks = device_stamp_ticks(queue->gpu);
    __atomic_fetch_sub(&signal->value, 1, __ATOMIC_ACQ_REL);
    if (mailbox_address)
        events_interrupt(event_id);
}

static void work_done(struct queue *queue)
{
    if (queue->dispatch && dispatch_run_slice(queue->dispatch))
        return;
    dispatch_destroy(queue->dispatch);
    queue->dispatch = NULL;
    struct signal *signal = queue->stopped ? NULL : signal_at(queue, WORD_COMPLETION_SIGNAL);
    if (queue->stopped)
        return;
    __atomic_store_n(packet_header(queue), TYPE_INVALID, __ATOMIC_RELEASE);
    queue_advance_read_pointer(queue, 1);
    if (signal)
        complete(queue, signal);
}

/* Several threads may ring out of order, so the write pointer says how far to go. */
static void doorbell_rung(struct queue *queue, uint64_t value)
{
    (void)value;
    queue->limit = queue_write_pointer(queue);
}

const struct queue_kind aql_queue_kind = {doorbell_rung, start_packet, work_done};
