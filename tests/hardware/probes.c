/* What the product takes for granted and no public document promises, tried on gpu0. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/data_pattern.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "route/engine.h"
#include "run/budget.h"
#include "sdma/queue.h"
#include "steps.h"
#include "topology/users.h"

static struct sdma_queue_config config_for(const struct probe *probe, uint32_t engine)
{
    return (struct sdma_queue_config){.has_engine = sdma_can_pin_engines(),
                                      .engine = engine,
                                      .timeout_ns = 10 * NS_PER_SECOND,
                                      .allow_experimental = probe->allow_experimental};
}

/* Keeps the cause of an earlier failure, but a queue that can't go must stop the suite. */
static bool destroy_after(bool went_well, struct sdma_queue *queue, struct error *error)
{
    struct error second;
    if (sdma_queue_destroy(queue, went_well ? error : &second))
        return went_well;
    if (!went_well) {
        error->kind = ERROR_HANG;
        TEXT_APPEND(error->message, "; then %s", second.message);
    }
    return false;
}

static bool finish(struct sdma_queue *queue, struct error *error)
{
    return sdma_queue_fence(queue, error) && sdma_queue_wait(queue, queue->last_fence, error);
}

bool probe_open(const struct probe *probe, struct error *error)
{
    for (size_t i = 0; i < probe->machine->gpu_count; i++) {
        struct sdma_gpu gpu;
        if (!sdma_gpu_find(probe->machine->gpus[i], &gpu, error))
            return false;
        printf("gpu%zu: %s %s, sysfs node %u, libhsakmt node %u, %u + %u engines\n", i,
               gpu.model.pci, gpu.model.gfx, gpu.model.id, gpu.node, gpu.model.host_engine_count,
               gpu.model.xgmi_engine_count);
    }
    printf("the driver %s create queues by engine id\n", sdma_can_pin_engines() ? "can" : "can't");
    return machine_can_pin_engines(probe->machine) == sdma_can_pin_engines() ||
           FAIL(error, DISPROVED, "the topology reader and libhsakmt differ on KFD's version");
}

bool probe_fence(const struct probe *probe, struct error *error)
{
    struct sdma_queue_config config = config_for(probe, 0);
    config.proves_by_fence_alone = true;
    struct sdma_queue queue;
    if (!sdma_queue_create(&probe->gpu, config, &queue, error))
        return false;
    printf("%s completed a lone fence\n", queue.name);
    return sdma_queue_destroy(&queue, error);
}

bool probe_timestamp_rate(const struct probe *probe, struct error *error)
{
    const double tolerance = 0.01;
    double stated_ns = probe->gpu.ns_per_tick;
    double measured_ns = 0;
    /* The two clocks are not read at one instant, so an interruption can spoil a try. */
    for (int tries = 0; tries < 5 && !(fabs(measured_ns / stated_ns - 1) <= tolerance); tries++) {
        uint64_t ticks[2];
        uint64_t host_ns[2];
        if (!sdma_gpu_read_clocks(&probe->gpu, &ticks[0], &host_ns[0], error))
            return false;
        clock_sleep_ns(200 * NS_PER_MS);
        if (!sdma_gpu_read_clocks(&probe->gpu, &ticks[1], &host_ns[1], error))
            return false;
        measured_ns = (double)(host_ns[1] - host_ns[0]) / (double)(ticks[1] - ticks[0]);
    }
    printf("a tick is %.4f ns by libdrm, and %.4f ns by the host's clock\n", stated_ns,
           measured_ns);
    return fabs(measured_ns / stated_ns - 1) <= tolerance ||
           FAIL(error, DISPROVED, "they differ by more than 1%%, so every device_gbps is wrong");
}

/* A queue on engine 0, two host buffers and one of VRAM. */
struct rig {
    struct sdma_queue queue;
    struct sdma_buffer outgoing;
    struct sdma_buffer vram;
    struct sdma_buffer incoming;
};

static bool copy(struct rig *rig, const struct sdma_buffer *to, const struct sdma_buffer *from,
                 uint64_t offset_bytes, uint64_t bytes, struct error *error)
{
    return sdma_queue_copy(&rig->queue, (struct sdma_span){to, offset_bytes},
                           (struct sdma_span){from, offset_bytes}, bytes, error);
}

static bool with_rig(const struct probe *probe, uint64_t ring_bytes,
                     bool (*body)(const struct probe *, struct rig *, struct error *),
                     struct error *error)
{
    uint64_t bytes = probe->machine->simulated ? MIB : 64 * MIB;
    const struct sdma_gpu *gpu = &probe->gpu;
    int numa_node = gpu->model.numa_node;
    struct sdma_queue_config config = config_for(probe, 0);
    config.ring_bytes = ring_bytes;
    struct rig rig = {0};
    bool went_well =
        sdma_buffer_allocate(SDMA_HOST_PINNED, bytes, numa_node, &gpu, 1, &rig.outgoing, error) &&
        sdma_buffer_allocate(SDMA_HOST_PINNED, bytes, numa_node, &gpu, 1, &rig.incoming, error) &&
        sdma_buffer_allocate(SDMA_VRAM_COARSE, bytes, -1, &gpu, 1, &rig.vram, error) &&
        sdma_queue_create(gpu, config, &rig.queue, error) && body(probe, &rig, error);
    went_well = destroy_after(went_well, &rig.queue, error);
    if (rig.queue.is_abandoned)
        return false; /* the engine may still be using the buffers */
    sdma_buffer_free(&rig.outgoing);
    sdma_buffer_free(&rig.incoming);
    sdma_buffer_free(&rig.vram);
    return went_well;
}

static bool try_timestamps(const struct probe *probe, struct rig *rig, struct error *error)
{
    enum {
        START,
        AFTER_COPY,
        AFTER_FENCE,
        STAMP_COUNT
    };
    struct sdma_queue *queue = &rig->queue;
    uint64_t before_ticks;
    uint64_t after_ticks;
    if (!sdma_gpu_read_clocks(&probe->gpu, &before_ticks, &(uint64_t){0}, error) ||
        !sdma_queue_stamp(queue, START, error) ||
        !copy(rig, &rig->incoming, &rig->vram, 0, rig->vram.bytes, error) ||
        !sdma_queue_stamp(queue, AFTER_COPY, error) || !sdma_queue_fence(queue, error) ||
        !sdma_queue_stamp(queue, AFTER_FENCE, error) || !finish(queue, error) ||
        !sdma_gpu_read_clocks(&probe->gpu, &after_ticks, &(uint64_t){0}, error))
        return false;
    double us[STAMP_COUNT];
    for (uint32_t i = 0; i < STAMP_COUNT; i++)
        us[i] = (double)(int64_t)(sdma_queue_stamp_ticks(queue, i) - before_ticks) *
                probe->gpu.ns_per_tick / NS_PER_US;
    double whole_us = (double)(after_ticks - before_ticks) * probe->gpu.ns_per_tick / NS_PER_US;
    printf("%s: stamps at %.1f us (start), %.1f (after the copy) and %.1f (after a fence), of %.1f "
           "by the driver's counter\n",
           format_size(rig->vram.bytes).text, us[START], us[AFTER_COPY], us[AFTER_FENCE], whole_us);
    if (us[START] < 0 || us[AFTER_FENCE] <= us[START] || us[AFTER_FENCE] > whole_us)
        return FAIL(error, DISPROVED, "the stamps do not come from the driver's counter");
    /* Either answer will do, since the product puts a fence before its last stamp. */
    const double nearly_all = 0.99;
    double span_us = us[AFTER_FENCE] - us[START];
    printf("a timestamp with no fence before it %s for the copy\n",
           us[AFTER_COPY] - us[START] >= nearly_all * span_us ? "waits" : "does not wait");
    struct resolved_route route;
    if (!route_resolve(probe->machine, (struct route){{PLACE_GPU, 0}, {PLACE_NEAR_HOST, 0}, false},
                       &route, error))
        return false;
    double raw_gbps = route.link ? (double)route.link->max_bandwidth_mbps / 1000 : 0;
    double gbps = rate_gbps(rig->vram.bytes, span_us * NS_PER_US);
    return raw_gbps == 0 || gbps <= raw_gbps ||
           FAIL(error, DISPROVED,
                "the stamps give %.1f GB/s on a link of %g, so not even a fence makes them wait",
                gbps, raw_gbps);
}

bool probe_timestamp_order(const struct probe *probe, struct error *error)
{
    return with_rig(probe, 0, try_timestamps, error);
}

static struct content load_outgoing(struct rig *rig, uint64_t seed)
{
    struct content data = {.seed = seed};
    content_fill((void *)rig->outgoing.address, rig->outgoing.bytes, data);
    content_fill((void *)rig->incoming.address, rig->incoming.bytes, POISON);
    return data;
}

static bool check_incoming(const struct rig *rig, struct content data, uint64_t offset_bytes,
                           uint64_t bytes, struct error *error)
{
    size_t right_bytes = content_find_mismatch((void *)(rig->incoming.address + offset_bytes),
                                               bytes, content_after(data, offset_bytes));
    return right_bytes == bytes ||
           FAIL(error, ERROR_CORRUPT, "%s: the data is wrong at offset %" PRIu64 " after the fence",
                rig->queue.name, offset_bytes + right_bytes);
}

/* The end is read first, the moment that the fence is seen, since it is written last. */
static bool try_fences(const struct probe *probe, struct rig *rig, struct error *error)
{
    const unsigned round_count = probe->machine->simulated ? 4 : 50;
    const uint64_t tail_bytes = 4 * KIB;
    uint64_t bytes = rig->vram.bytes;
    for (unsigned round = 0; round < round_count; round++) {
        struct content data = load_outgoing(rig, clock_now_ns());
        if (!copy(rig, &rig->vram, &rig->outgoing, 0, bytes, error) ||
            !sdma_queue_fence(&rig->queue, error) ||
            !copy(rig, &rig->incoming, &rig->vram, 0, bytes, error) ||
            !finish(&rig->queue, error) ||
            !check_incoming(rig, data, bytes - tail_bytes, tail_bytes, error) ||
            !check_incoming(rig, data, 0, bytes, error))
            return false;
    }
    printf("in %u round trips with no HDP flush, the data was there when the fence was\n",
           round_count);
    return true;
}

bool probe_fence_order(const struct probe *probe, struct error *error)
{
    return with_rig(probe, 0, try_fences, error);
}

static bool try_laps(const struct probe *probe, struct rig *rig, struct error *error)
{
    (void)probe;
    const uint64_t piece_bytes = 256;
    const uint64_t piece_count = 2048;
    struct content data = load_outgoing(rig, clock_now_ns());
    /* The fences make the packets unequal, so that laps end in different places. */
    for (uint64_t i = 0; i < piece_count; i++)
        if (!copy(rig, &rig->incoming, &rig->outgoing, i * piece_bytes, piece_bytes, error) ||
            (i % 3 == 0 && !sdma_queue_fence(&rig->queue, error)))
            return false;
    if (!finish(&rig->queue, error) ||
        !check_incoming(rig, data, 0, piece_count * piece_bytes, error))
        return false;
    printf("%" PRIu64 " copies went through a ring of one page, paced by its read pointer\n",
           piece_count);
    return true;
}

bool probe_ring_wrap(const struct probe *probe, struct error *error)
{
    return with_rig(probe, (uint64_t)sysconf(_SC_PAGESIZE), try_laps, error);
}

static bool check_word(const char *what, uint64_t found, uint64_t expected, struct error *error)
{
    return found == expected ||
           FAIL(error, DISPROVED, "%s is %#" PRIx64 ", and should be %#" PRIx64, what, found,
                expected);
}

/* The first three words of `incoming`. The middle one is the target, and the others guard it. */
static volatile uint64_t *load_words(struct rig *rig, uint64_t value)
{
    volatile uint64_t *words = (uint64_t *)rig->incoming.address;
    words[0] = words[1] = words[2] = value;
    return words;
}

static bool check_words(const char *what, const volatile uint64_t *words, uint64_t before,
                        uint64_t after, struct error *error)
{
    return check_word(what, words[1], after, error) &&
           check_word("the word before it", words[0], before, error) &&
           check_word("the word after it", words[2], before, error);
}

static bool try_signal64(const struct probe *probe, struct rig *rig, struct error *error)
{
    (void)probe;
    const uint64_t before = 0x1111111122222222;
    const uint64_t after = 0x3333333344444444;
    volatile uint64_t *words = load_words(rig, before);
    struct sdma_span target = {&rig->incoming, sizeof *words};
    if (!sdma_queue_signal(&rig->queue, target, after, sizeof after, error) ||
        !finish(&rig->queue, error) || !check_words("the signal", words, before, after, error))
        return false;
    printf("two fences stored the halves of a 64-bit signal\n");
    return true;
}

bool probe_signal64(const struct probe *probe, struct error *error)
{
    return with_rig(probe, 0, try_signal64, error);
}

/* AMD's programs differ on what the count field holds, so both ends of the range are checked. */
static bool try_fill(const struct probe *probe, struct rig *rig, struct error *error)
{
    (void)probe;
    const uint32_t pattern = 0x01020304;
    const uint64_t guard_bytes = 260;
    uint64_t bytes = rig->vram.bytes;
    uint64_t end_bytes = bytes - guard_bytes;
    struct content data = load_outgoing(rig, clock_now_ns());
    if (!copy(rig, &rig->vram, &rig->outgoing, 0, bytes, error) ||
        !sdma_queue_fence(&rig->queue, error) ||
        !sdma_queue_fill(&rig->queue, (struct sdma_span){&rig->vram, guard_bytes}, pattern,
                         end_bytes - guard_bytes, error) ||
        !sdma_queue_fence(&rig->queue, error) ||
        !copy(rig, &rig->incoming, &rig->vram, 0, bytes, error) || !finish(&rig->queue, error) ||
        !check_incoming(rig, data, 0, guard_bytes, error) ||
        !check_incoming(rig, data, end_bytes, guard_bytes, error))
        return false;
    for (uint64_t at = guard_bytes; at < end_bytes; at += sizeof pattern)
        if (!check_word("the fill", *(uint32_t *)(rig->incoming.address + at), pattern, error))
            return FAIL_WITHIN(error, "at offset %" PRIu64, at);
    printf("a fill of %" PRIu64 " bytes covered exactly its range\n", end_bytes - guard_bytes);
    return true;
}

bool probe_fill(const struct probe *probe, struct error *error)
{
    return with_rig(probe, 0, try_fill, error);
}

/* In VRAM first, since that crosses no link. The sum carries into the high half. */
static bool try_additions(const struct probe *probe, struct rig *rig, struct error *error)
{
    const uint64_t before = 0x1ffffffff;
    const uint64_t amount = 0x500000003;
    struct sdma_queue *queue = &rig->queue;
    volatile uint64_t *words = load_words(rig, before);
    if (!copy(rig, &rig->vram, &rig->incoming, 0, 3 * sizeof *words, error) ||
        !sdma_queue_add(queue, (struct sdma_span){&rig->vram, sizeof *words}, amount, error) ||
        !sdma_queue_fence(queue, error) ||
        !copy(rig, &rig->incoming, &rig->vram, 0, 3 * sizeof *words, error) ||
        !finish(queue, error) ||
        !check_words("the counter in VRAM", words, before, before + amount, error))
        return false;
    printf("an addition in VRAM gave the right sum\n");
    if (!probe->gpu.has_host_atomics) {
        printf("the link to the host has no atomics, so none was sent over it\n");
        return true;
    }
    load_words(rig, before);
    if (!sdma_queue_add(queue, (struct sdma_span){&rig->incoming, sizeof *words}, amount, error) ||
        !finish(queue, error) ||
        !check_words("the counter in host memory", words, before, before + amount, error))
        return false;
    printf("an addition in host memory gave the right sum\n");
    return true;
}

bool probe_atomic_add(const struct probe *probe, struct error *error)
{
    struct probe with_atomics = *probe;
    sdma_gpu_note_atomics(probe->machine, probe->machine->gpus[0], &with_atomics.gpu);
    return with_rig(&with_atomics, 0, try_additions, error);
}

/* The first await finds its flag set. The second is held for far more than 4,095 retries. */
static bool try_awaits(const struct probe *probe, struct rig *rig, struct error *error)
{
    (void)probe;
    struct sdma_queue *queue = &rig->queue;
    struct sdma_span span = {&rig->incoming, 0};
    volatile uint32_t *flag = (uint32_t *)rig->incoming.address;
    *flag = 2;
    if (!sdma_queue_await(queue, span, 2, error) || !finish(queue, error))
        return false;
    printf("an await passed a flag that was already set\n");
    if (!sdma_queue_await(queue, span, 1, error) || !sdma_queue_fence(queue, error))
        return false;
    sdma_queue_submit(queue);
    clock_sleep_ns(100 * NS_PER_MS);
    bool was_held = !sdma_queue_has_reached(queue, queue->last_fence);
    *flag = 1;
    if (!sdma_queue_wait(queue, queue->last_fence, error))
        return false;
    if (!was_held)
        return FAIL(error, DISPROVED, "the engine went past an await before its flag was set");
    printf("an await held the engine for 100 ms, until the CPU set its flag\n");
    return true;
}

bool probe_await(const struct probe *probe, struct error *error)
{
    return with_rig(probe, 0, try_awaits, error);
}

struct memory_in_use {
    double mapped_mib;
    double resident_mib;
    double vram_mib;
};

static struct memory_in_use read_memory(const struct probe *probe)
{
    char line[128];
    file_read("/proc/self/statm", line, sizeof line, NULL);
    char *rest;
    double page_mib = (double)sysconf(_SC_PAGESIZE) / MIB;
    double mapped_mib = strtod(line, &rest) * page_mib;
    uint64_t free_bytes = 0;
    gpu_free_vram(probe->machine, probe->machine->gpus[0], &free_bytes);
    return (struct memory_in_use){mapped_mib, strtod(rest, NULL) * page_mib,
                                  -(double)free_bytes / MIB};
}

/* The first queue also pays for what the process needs once, so the second is the one weighed. */
bool probe_queue_memory(const struct probe *probe, struct error *error)
{
    struct sdma_queue queues[2] = {0};
    if (!sdma_queue_create(&probe->gpu, config_for(probe, 0), &queues[0], error))
        return false;
    struct memory_in_use before = read_memory(probe);
    bool went_well = sdma_queue_create(&probe->gpu, config_for(probe, 0), &queues[1], error);
    struct memory_in_use after = read_memory(probe);
    if (!destroy_after(destroy_after(went_well, &queues[1], error), &queues[0], error))
        return false;
    double planned_mib = (double)queue_host_bytes(&probe->gpu.model) / MIB;
    double resident_mib = after.resident_mib - before.resident_mib;
    double vram_mib = after.vram_mib - before.vram_mib;
    printf(
        "a queue maps %.0f MiB and takes %.0f of host memory and %.0f of VRAM; plans allow %.0f\n",
        after.mapped_mib - before.mapped_mib, resident_mib, vram_mib, planned_mib);
    const double slack_mib = 16;
    return resident_mib + vram_mib <= planned_mib + slack_mib ||
           FAIL(error, DISPROVED, "plans allow too little, so a large one may run out of memory");
}

bool probe_queue_slots(const struct probe *probe, struct error *error)
{
    uint32_t slot_count = probe->gpu.model.queues_per_engine;
    struct sdma_queue *queues = calloc(slot_count + 1, sizeof *queues);
    bool went_well = queues || FAIL_NO_MEMORY(error);
    uint32_t made_count = 0;
    while (went_well && made_count < slot_count) {
        went_well =
            sdma_queue_create(&probe->gpu, config_for(probe, 0), &queues[made_count], error);
        made_count += went_well;
    }
    printf("engine 0 took %u queues of the %u that the topology states\n", made_count, slot_count);
    /* A driver that moved queues to other engines would make every engine number untrue. */
    struct error refusal;
    if (went_well &&
        sdma_queue_create(&probe->gpu, config_for(probe, 0), &queues[made_count], &refusal)) {
        made_count++;
        went_well = FAIL(error, DISPROVED,
                         "a full engine took one more queue, so the driver may not put queues on "
                         "the engine that is asked for");
    } else if (went_well && refusal.kind != ERROR_BUSY) {
        *error = refusal;
        went_well = false;
    }
    while (made_count > 0)
        went_well = destroy_after(went_well, &queues[--made_count], error);
    free(queues);
    return went_well;
}

/* `check` tells a busy GPU from a slow one by the driver's list of each process's queues. */
bool probe_queue_listing(const struct probe *probe, struct error *error)
{
    struct sdma_queue queue;
    struct gpu_users users = {0};
    if (!sdma_queue_create(&probe->gpu, config_for(probe, 0), &queue, error))
        return false;
    bool went_well = gpu_users_read(probe->machine, probe->machine->gpus[0], &users, error);
    uint32_t listed_count = 0;
    for (size_t i = 0; i < users.count; i++)
        listed_count += users.users[i].sdma_queue_count;
    gpu_users_free(&users);
    printf("with one SDMA queue of ours on gpu0, the driver lists %u\n", listed_count);
    return destroy_after(went_well, &queue, error) &&
           (listed_count > 0 ||
            FAIL(error, DISPROVED, "other users can't be seen, so a busy GPU will seem slow"));
}

bool probe_every_engine(const struct probe *probe, struct error *error)
{
    for (uint32_t engine = 0; engine < node_engine_count(&probe->gpu.model); engine++) {
        const char *report = engine_hang_report(&probe->gpu.model, engine, SUBMITTED_BY_HOST);
        struct sdma_queue queue;
        if (!report && (!sdma_queue_create(&probe->gpu, config_for(probe, engine), &queue, error) ||
                        !sdma_queue_destroy(&queue, error)))
            return false;
        printf("engine %u: %s\n", engine, report ? report : "a fence and a 4 KiB copy completed");
    }
    return true;
}
