/*
 * Layouts are those of sdma_registers.h in ROCm/ROCR-Runtime. The ring rules are the ones that
 * ROCr and kfdtest both keep; hardware may forgive more.
 */
#include "device/sdma.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "device/faults.h"
#include "driver/process.h"

enum {
    WORD_BYTES = 4,
    OP_NOP = 0,
    OP_WRITE = 2,
    FIRST_GFX10 = 100000,
};

static const uint32_t *ring_words(const struct queue *queue)
{
    return (const uint32_t *)(queue->ring->data + queue->read % queue->ring_bytes);
}

static bool is_gfx10_or_later(const struct queue *queue)
{
    return sim->gpus[queue->gpu].gfx_version >= FIRST_GFX10;
}

/* What the packet's second and third words point at, which must be aligned to its size. */
static void *operand(struct queue *queue, uint64_t bytes, enum access access, const char *name)
{
    uint64_t address = address_at(queue->packet + 1);
    if (address % bytes == 0)
        return queue_access(queue, address, bytes, access, name);
    queue_violation(queue, "%s at 0x%" PRIx64 " is not aligned to %" PRIu64 " bytes", name, address,
                    bytes);
    return NULL;
}

static bool run_nothing(struct queue *queue, const char *name)
{
    (void)queue, (void)name;
    return true;
}

static bool run_fence(struct queue *queue, const char *name)
{
    if (is_gfx10_or_later(queue) ? field(queue->packet[0], 16, 3) != 3 : queue->packet[0] >> 16)
        return queue_violation(queue, "fence header 0x%08x is for another GPU generation",
                               queue->packet[0]);
    uint32_t *target = operand(queue, sizeof *target, ACCESS_WRITE, name);
    if (!target || (!queue->has_copied && fault_hangs_fence(queue)))
        return false;
    __atomic_store_n(target, queue->packet[3], __ATOMIC_RELEASE);
    return true;
}

static bool run_timestamp(struct queue *queue, const char *name)
{
    const uint64_t slow_stamp_ns = 50 * NS_PER_MS;
    for (const struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++)
        if (fault->kind == FAULT_SLOW_STAMP && key_matches(fault->gpu, queue->gpu))
            clock_sleep_ns(slow_stamp_ns);
    uint64_t *target = operand(queue, sizeof *target, ACCESS_WRITE, name);
    if (target)
        __atomic_store_n(target, device_stamp_ticks(queue->gpu), __ATOMIC_RELEASE);
    return target;
}

static bool run_atomic(struct queue *queue, const char *name)
{
    uint64_t *target = operand(queue, sizeof *target, ACCESS_WRITE, name);
    if (target)
        __atomic_fetch_add(target, address_at(queue->packet + 3), __ATOMIC_ACQ_REL);
    return target;
}

static bool run_trap(struct queue *queue, const char *name)
{
    (void)name;
    events_interrupt(field(queue->packet[1], 0, 28));
    return true;
}

static bool run_poll(struct queue *queue, const char *name)
{
    const uint32_t *source = operand(queue, sizeof *source, ACCESS_READ, name);
    if (!source)
        return false;
    uint32_t value = __atomic_load_n(source, __ATOMIC_ACQUIRE) & queue->packet[4];
    uint32_t wanted = queue->packet[3], test = field(queue->packet[0], 28, 3);
    const bool results[] = {
        true,
        value<wanted, value <= wanted, value == wanted, value != wanted, value >= wanted, value>
            wanted};
    if (test >= COUNT_OF(results))
        return queue_violation(queue, "poll has the reserved test %u", test);
    queue->is_polling = !results[test];
    return results[test];
}

static bool run_hdp_flush(struct queue *queue, const char *name)
{
    static const uint32_t words[] = {8, 0, 0x80000000, 0, 0, 0};
    return memcmp(queue->packet, words, sizeof words) == 0 ||
           queue_violation(queue, "%s is malformed, or polls a register", name);
}

static bool run_write(struct queue *queue, const char *name)
{
    uint64_t address = address_at(queue->packet + 1);
    uint64_t bytes = (queue->packet[3] + UINT64_C(1)) * WORD_BYTES;
    void *target = operand(queue, WORD_BYTES, ACCESS_WRITE, name)
                       ? queue_access(queue, address, bytes, ACCESS_WRITE, name)
                       : NULL;
    if (target)
        memmove(target, ring_words(queue) + 4, bytes);
    return target;
}

static bool run_cache_control(struct queue *queue, const char *name)
{
    return is_gfx10_or_later(queue) || queue_violation(queue, "%s needs gfx10 or later", name);
}

struct packet_type {
    const char *name;
    uint32_t header;
    uint32_t variable_bits; /* of the header; any other must be as in `header` */
    uint32_t words;
    bool (*run)(struct queue *queue, const char *name);
};

static const struct packet_type packet_types[] = {
    {"copy", SDMA_COPY_LINEAR, 0, 7, sdma_start_copy},
    {"fence", 0x00000005, 0x00570000, 4, run_fence},
    {"timestamp", 0x0000020d, 0, 3, run_timestamp},
    {"nop", OP_NOP, 0x3fff0000, 1, run_nothing},
    {"broadcast", SDMA_COPY_BROADCAST, 0, 9, sdma_start_copy},
    {"rect", SDMA_COPY_RECT, 0xe0000000, 13, sdma_start_copy},
    {"fill", SDMA_FILL, 0x80000000, 5, sdma_start_copy},
    {"write", OP_WRITE, 0, 5, run_write},
    {"trap", 0x00000006, 0, 2, run_trap},
    {"poll", 0x80000008, 0x70000000, 6, run_poll},
    {"hdp_flush", 0x00000008, 0, 6, run_hdp_flush},
    {"atomic", 0x5e00000a, 0, 8, run_atomic},
    {"gcr", 0x00000111, 0, 5, run_cache_control},
};

static const struct packet_type *type_of(uint32_t header)
{
    for (size_t i = 0; i < COUNT_OF(packet_types); i++)
        if ((header & ~packet_types[i].variable_bits) == packet_types[i].header)
            return &packet_types[i];
    return NULL;
}

static uint64_t packet_bytes(const struct packet_type *type, const uint32_t *words)
{
    uint64_t extra = type->header == OP_NOP     ? field(words[0], 16, 14)
                     : type->header == OP_WRITE ? words[3]
                                                : 0;
    return (type->words + extra) * WORD_BYTES;
}

static void log_packet(const struct queue *queue, const char *name, uint64_t bytes)
{
    char words[MAX_PACKET_WORDS * 12 + 1] = "";
    for (uint64_t i = 0; i < min_u64(bytes / WORD_BYTES, MAX_PACKET_WORDS); i++)
        TEXT_APPEND(words, "%s%u", i ? ", " : "", queue->packet[i]);
    log_event(process->pid, "packet",
              "\"gpu\": %d, \"engine\": %d, \"queue\": %u, \"name\": \"%s\", \"words\": [%s]",
              queue->gpu, queue->slot.engine, queue->id, name, words);
}

static bool start_packet(struct queue *queue)
{
    if (queue->read == queue->limit) {
        queue->has_copied = false;
        return false;
    }
    uint64_t to_end_bytes = queue->ring_bytes - queue->read % queue->ring_bytes;
    memcpy(queue->packet, ring_words(queue), min_u64(to_end_bytes, sizeof queue->packet));
    const struct packet_type *type = type_of(queue->packet[0]);
    if (!type)
        return queue_violation(queue, "unknown packet header 0x%08x at byte %" PRIu64,
                               queue->packet[0], queue->read);
    uint64_t bytes = packet_bytes(type, queue->packet);
    if (bytes > to_end_bytes)
        return queue_violation(queue, "%s at byte %" PRIu64 " straddles the end of the ring",
                               type->name, queue->read);
    if (bytes > queue->limit - queue->read)
        return queue_violation(queue, "the write pointer stops inside %s at byte %" PRIu64,
                               type->name, queue->read);
    if (sim->log_packets && !queue->is_polling)
        log_packet(queue, type->name, bytes);
    if (!type->run(queue, type->name))
        return false;
    if (!queue->work.active)
        queue_advance_read_pointer(queue, bytes);
    return true;
}

static void work_done(struct queue *queue)
{
    const struct packet_type *type = type_of(queue->packet[0]);
    if (!type)
        return;
    sdma_finish_copy(queue, type->name);
    if (!queue->stopped)
        queue_advance_read_pointer(queue, packet_bytes(type, queue->packet));
}

static void doorbell_rung(struct queue *queue, uint64_t value)
{
    uint64_t write_pointer = queue_write_pointer(queue);
    const char *problem = value % WORD_BYTES      ? "is not a whole number of words"
                          : value < queue->limit  ? "went backwards"
                          : value > write_pointer ? "was rung before the write pointer was stored"
                          : value - queue->read >= queue->ring_bytes ? "overfills the ring"
                                                                     : NULL;
    if (problem)
        queue_violation(queue,
                        "doorbell %" PRIu64 " %s (write pointer %" PRIu64 ", read pointer %" PRIu64
                        ", ring of %" PRIu64 " bytes)",
                        value, problem, write_pointer, queue->read, queue->ring_bytes);
    else
        queue->limit = value;
}

const struct queue_kind sdma_queue_kind = {doorbell_rung, start_packet, work_done};
