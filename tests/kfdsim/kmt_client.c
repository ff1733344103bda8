/* Uses, and misuses, the real libhsakmt under kfdsim. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "kfdsim/kmt.h"

#define IS(text, word) (strcmp(text, word) == 0)

/* GPU ENGINE FROM TO BYTES COUNT: prints a letter for each copy: ok, corrupt, dropped or hung. */
static void copy(char **arguments)
{
    struct ring ring;
    int gpu = place_named(arguments[0]);
    uint64_t bytes = number(arguments[4]);
    REQUIRE(ring_create(&ring, gpu, (int)number(arguments[1])));
    void *from = allocate(place_named(arguments[2]), bytes, gpu);
    void *to = allocate(place_named(arguments[3]), bytes, gpu);
    bool done = true;
    for (uint64_t i = 0; i < number(arguments[5]) && done; i++) {
        fill_pattern(from, bytes, i);
        memset(to, 0, bytes);
        put_copy(&ring, to, from, bytes);
        ring_submit(&ring);
        done = ring_wait(&ring, 700);
        size_t wrong = count_wrong_bytes(to, bytes, i);
        putchar(!done ? 'h' : wrong == 0 ? 'o' : wrong == bytes ? 'd' : 'c');
    }
    ring_destroy(&ring);
    release(from, bytes);
    release(to, bytes);
}

/* GPU ENGINE: a lone fence, then host to VRAM and back. Works without a large BAR. */
static void round_trip(char **arguments)
{
    struct ring ring;
    int gpu = place_named(arguments[0]);
    const uint64_t bytes = 70001;
    REQUIRE(ring_create(&ring, gpu, (int)number(arguments[1])));
    ring_submit(&ring);
    if (!ring_wait(&ring, 700)) {
        puts("the lone fence hung");
        return;
    }
    uint8_t *host = allocate(HOST, 2 * bytes, gpu), *vram = allocate(gpu, bytes, gpu);
    fill_pattern(host, bytes, 1);
    put_copy(&ring, vram, host, bytes);
    put_copy(&ring, host + bytes, vram, bytes);
    ring_finish(&ring);
    REQUIRE(count_wrong_bytes(host + bytes, bytes, 1) == 0);
}

static void check_rect(struct ring *ring, uint8_t *from, uint8_t *to)
{
    /* 3 x 5 x 2 elements of 4 bytes, from (1, 2, 1) at pitches 16, 128 to (2, 0, 0) at 8, 64. */
    memset(to, 0, 4096);
    PUT(ring, 0x40000401, LOW_HIGH(from), 1 | 2 << 16, 1 | 15 << 13, 127, LOW_HIGH(to), 2, 7 << 13,
        63, 2 | 4 << 16, 1);
    ring_finish(ring);
    for (size_t i = 0; i < 4096; i++) {
        size_t x = i % 32, y = i / 32 % 8, z = i / 256;
        bool inside = x >= 8 && x < 20 && y < 5 && z < 2;
        REQUIRE(to[i] == (inside ? from[x - 4 + (y + 2) * 64 + (z + 1) * 512] : 0));
    }
}

static void packets(char **arguments)
{
    (void)arguments;
    struct ring ring;
    REQUIRE(ring_create(&ring, 0, 0));
    uint8_t *from = allocate(HOST, 4096, 0), *to = allocate(0, 4096, 0),
            *peer = allocate(1, 4096, 0);
    fill_pattern(from, 4096, 3);
    PUT(&ring, 0x08000001, 4095, 0, LOW_HIGH(from), LOW_HIGH(to), LOW_HIGH(peer));
    ring_finish(&ring);
    REQUIRE(count_wrong_bytes(to, 4096, 3) == 0 && count_wrong_bytes(peer, 4096, 3) == 0);
    check_rect(&ring, from, to);

    volatile uint32_t *words = allocate(HOST, 4096, 0);
    PUT(&ring, 2 << 16, 0xdead, 0xbeef);
    PUT(&ring, 0xb0000008, LOW_HIGH(words + 9), 7, 0xffffffff, 0x0fff0004);
    PUT(&ring, 0x8000000b, LOW_HIGH(words), 0x01020304, 15);
    PUT(&ring, 2, LOW_HIGH(words + 4), 1, 50, 60);
    PUT(&ring, 0x5e00000a, LOW_HIGH(words + 4), 5, 1, 0, 0, 0);
    ring_submit(&ring);
    REQUIRE(!ring_wait(&ring, 20) && words[0] == 0);
    words[9] = 7;
    REQUIRE(ring_wait(&ring, 20000));
    REQUIRE(words[3] == 0x01020304 && words[4] == 55 && words[5] == 61 && words[6] == 0);
}

static void write_bad_packet(struct ring *ring, const char *rule, uint8_t *memory)
{
    if (IS(rule, "unknown"))
        PUT(ring, 0x77);
    else if (IS(rule, "unmapped"))
        put_copy(ring, allocate(1, 4096, 1), memory, 64);
    else if (IS(rule, "overrun"))
        put_copy(ring, memory + 4090, memory, 64);
    else if (IS(rule, "empty"))
        put_copy(ring, memory, memory, 0);
    else if (IS(rule, "reserved"))
        PUT(ring, 1, 63, 1 << 16, LOW_HIGH(memory), LOW_HIGH(memory + 64));
    else if (IS(rule, "unaligned"))
        PUT(ring, 0x20d, LOW_HIGH(memory + 4));
    else if (IS(rule, "generation"))
        PUT(ring, ring->fence_header ^ 0x30000, LOW_HIGH(memory), 1);
    else if (IS(rule, "broadcast"))
        PUT(ring, 0x08000001, 63, 0, LOW_HIGH(memory), LOW_HIGH(memory + 64),
            LOW_HIGH(memory + 132));
    else if (IS(rule, "rect"))
        PUT(ring, 0x401, LOW_HIGH(memory), 0, 6 << 13, 0, LOW_HIGH(memory + 64), 0, 7 << 13, 0, 0,
            0);
    else if (IS(rule, "truncated"))
        PUT(ring, 1, 63, 0);
    else if (IS(rule, "full"))
        ring->written_bytes = RING_BYTES;
    else if (IS(rule, "odd"))
        ring->written_bytes = 6;
}

static void break_rule(struct ring *ring, const char *rule)
{
    uint8_t *memory = allocate(HOST, 4096, 0);
    if (IS(rule, "no-write-pointer")) {
        *ring->resource.Queue_DoorBell_aql = 16;
        return;
    }
    if (IS(rule, "backwards")) {
        ring_finish(ring);
        ring->written_bytes = 4;
    } else if (IS(rule, "straddle")) {
        ring->written_bytes = RING_BYTES - 24;
        ring_finish(ring);
        ring->words[RING_BYTES / 4 - 2] = 5;
        ring->written_bytes += 16;
    }
    write_bad_packet(ring, rule, memory);
    ring_doorbell(ring);
}

/* RULE: prints the event that came, and whether this GPU's other queue and another GPU's ran on. */
static void violate(char **arguments)
{
    struct ring ring, sibling, elsewhere;
    HsaEvent *memory, *hardware;
    CALL(hsaKmtCreateEvent(&(HsaEventDescriptor){.EventType = HSA_EVENTTYPE_MEMORY}, true, false,
                           &memory));
    CALL(hsaKmtCreateEvent(&(HsaEventDescriptor){.EventType = HSA_EVENTTYPE_HW_EXCEPTION}, true,
                           false, &hardware));
    REQUIRE(ring_create(&ring, 0, 0) && ring_create(&sibling, 0, 1) &&
            ring_create(&elsewhere, 1, 0));
    break_rule(&ring, arguments[0]);
    CALL(hsaKmtWaitOnMultipleEvents((HsaEvent *[]){memory, hardware}, 2, false, 20000));
    puts(hsaKmtWaitOnEvent(memory, 0) == 0 ? "memory event" : "hardware event");
    ring_submit(&sibling);
    ring_finish(&elsewhere);
    REQUIRE(!ring_wait(&sibling, 1));
    CALL(hsaKmtDestroyEvent(memory) || hsaKmtDestroyEvent(hardware));
    ring_destroy(&ring);
}

static bool can_create(void *ring, uint64_t bytes, uint32_t engine)
{
    HsaQueueResource resource = {0};
    return hsaKmtCreateQueueExt(node_of(0), HSA_QUEUE_SDMA_BY_ENG_ID, 100,
                                HSA_QUEUE_PRIORITY_NORMAL, engine, ring, bytes, NULL,
                                &resource) == 0;
}

static void refusals(char **arguments)
{
    (void)arguments;
    static _Alignas(4096) uint8_t plain[4096];
    uint8_t *pool = allocate(HOST, 8192, 0), *ring = allocate(HOST, 4096, 0);
    REQUIRE(!can_create(pool, 4096, 0) && !can_create(pool + 4096, 4096, 0));
    REQUIRE(!can_create(plain, 4096, 0) && !can_create(allocate(HOST, 4096, 1), 4096, 0));
    REQUIRE(!can_create(allocate(HOST, 12288, 0), 12288, 0));
    REQUIRE(!can_create(ring, 4096, 16) && !can_create(ring, 4096, UINT32_MAX));
    REQUIRE(can_create(ring, 4096, 15));
    REQUIRE(hsaKmtUnmapMemoryToGPU(ring) != 0);
    REQUIRE(hsaKmtFreeMemory(pool, 8192) != 0);
    REQUIRE(hsaKmtRuntimeEnable(NULL, false) != 0);
    void *memory;
    REQUIRE(hsaKmtAllocMemory(node_of(0), 200 * GIB, (HsaMemFlags){.ui32.NonPaged = 1}, &memory) !=
            0);
}

static bool can_update(struct ring *ring, uint32_t percentage, void *words, uint64_t bytes)
{
    return hsaKmtUpdateQueue(ring->resource.QueueId, percentage, HSA_QUEUE_PRIORITY_NORMAL, words,
                             bytes, NULL) == 0;
}

static void updates(char **arguments)
{
    (void)arguments;
    struct ring ring;
    REQUIRE(ring_create(&ring, 0, 0));
    for (int has_ring = 0; has_ring < 2; has_ring++) {
        REQUIRE(has_ring ? can_update(&ring, 0, ring.words, RING_BYTES)
                         : can_update(&ring, 100, NULL, 0));
        ring_submit(&ring);
        REQUIRE(!ring_wait(&ring, 50));
        REQUIRE(can_update(&ring, 100, ring.words, RING_BYTES));
        REQUIRE(ring_wait(&ring, 20000));
    }
    REQUIRE(!can_update(&ring, 101, ring.words, RING_BYTES));
    REQUIRE(!can_update(&ring, 0, ring.words, RING_BYTES - 4));
    REQUIRE(!can_update(&ring, 0, allocate(HOST, RING_BYTES, 1), RING_BYTES));
    REQUIRE(!can_update(&ring, 0, allocate(HOST, RING_BYTES, 0), RING_BYTES));
    ring_finish(&ring);
}

/* GPU ENGINE COUNT [COMMAND]: prints how many queues it got, then runs COMMAND and is killed. */
static void hold(char **arguments)
{
    struct ring ring;
    uint64_t count = 0;
    while (count < number(arguments[2]) &&
           ring_create(&ring, place_named(arguments[0]), (int)number(arguments[1])))
        count++;
    printf("%" PRIu64 "\n", count);
    if (arguments[3]) {
        allocate(place_named(arguments[0]), MIB, place_named(arguments[0]));
        CALL(system(arguments[3])); // NOLINT(bugprone-command-processor): the test's own command
        (void)raise(SIGKILL);
    }
}

static void spin_for_ms(uint64_t duration_ms)
{
    /* clock() is CPU time, and is no sign of waiting to the simulator. */
    for (clock_t end = clock() + (clock_t)duration_ms * CLOCKS_PER_SEC / 1000; clock() < end;)
        continue;
}

/*
 * together|apart BYTES ROUNDS {ENGINE FROM TO}...: copies by GPU 0. For each round, prints the
 * whole span and then each copy's, in nanoseconds.
 */
static void time_copies(char **arguments)
{
    struct ring rings[8];
    void *from[8], *to[8];
    uint64_t bytes = number(arguments[1]);
    size_t count = 0;
    for (char **route = arguments + 3; *route && count < COUNT_OF(rings); route += 3, count++) {
        REQUIRE(ring_create(&rings[count], 0, (int)number(route[0])));
        from[count] = allocate(place_named(route[1]), bytes, 0);
        to[count] = allocate(place_named(route[2]), bytes, 0);
    }
    for (uint64_t round = 0; round < number(arguments[2]); round++) {
        uint64_t first = UINT64_MAX, last = 0;
        for (size_t i = 0; i < count; i++) {
            PUT(&rings[i], 0x20d, LOW_HIGH(rings[i].marks + 4));
            put_copy(&rings[i], to[i], from[i], bytes);
            PUT(&rings[i], 0x20d, LOW_HIGH(rings[i].marks + 8));
            ring_submit(&rings[i]);
            if (IS(arguments[0], "apart"))
                REQUIRE(ring_wait(&rings[i], 20000));
            else if (round == 1) /* long enough for the device to have finished this copy */
                spin_for_ms(1);
        }
        for (size_t i = 0; i < count; i++) {
            REQUIRE(ring_wait(&rings[i], 20000));
            first = min_u64(first, rings[i].marks[4]);
            last = max_u64(last, rings[i].marks[8]);
        }
        printf("[%" PRIu64, (last - first) * 10);
        for (size_t i = 0; i < count; i++)
            printf(", %" PRIu64, (rings[i].marks[8] - rings[i].marks[4]) * 10);
        puts("]");
    }
}

static void clocks(char **arguments)
{
    (void)arguments;
    HsaClockCounters before, after;
    struct ring ring;
    REQUIRE(ring_create(&ring, 1, 0));
    CALL(hsaKmtGetClockCounters(node_of(1), &before));
    PUT(&ring, 0x20d, LOW_HIGH(ring.marks + 4));
    ring_finish(&ring);
    clock_sleep_ns(20 * NS_PER_MS);
    CALL(hsaKmtGetClockCounters(node_of(1), &after));
    uint64_t elapsed_ns = after.CPUClockCounter - before.CPUClockCounter;
    REQUIRE(elapsed_ns >= 19 * NS_PER_MS);
    REQUIRE((after.GPUClockCounter - before.GPUClockCounter) * 10 == elapsed_ns);
    REQUIRE(before.GPUClockCounter <= ring.marks[4] && ring.marks[4] < after.GPUClockCounter);
}

static void identify(char **arguments)
{
    (void)arguments;
    struct stat status;
    HsaVersionInfo version;
    HsaSystemProperties system;
    int descriptor = open("/dev/kfd", O_RDWR);
    REQUIRE(descriptor >= 0 && fstat(descriptor, &status) == 0);
    CALL(hsaKmtGetVersion(&version));
    CALL(hsaKmtAcquireSystemProperties(&system));
    printf("1.%u, %u GPUs, %s\n", version.KernelInterfaceMinorVersion, system.NumNodes - node_of(0),
           S_ISCHR(status.st_mode) ? "a device" : "no device");
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {{"copy", copy},         {"round-trip", round_trip},
                                                {"packets", packets},   {"violate", violate},
                                                {"refusals", refusals}, {"hold", hold},
                                                {"time", time_copies},  {"clocks", clocks},
                                                {"identify", identify}, {"updates", updates}};
    (void)count;
    kmt_open();
    return client_main(arguments, scenarios, COUNT_OF(scenarios));
}
