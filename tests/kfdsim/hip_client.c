/* Uses the real HIP under kfdsim. The prototypes are ours, since HIP's headers may be absent. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "kfdsim/arithmetic.h"
#include "kfdsim/kmt.h"

int hipGetDeviceCount(int *count);
int hipDeviceGetPCIBusId(char *text, int text_bytes, int device);
int hipSetDevice(int device);
int hipDeviceEnablePeerAccess(int peer, unsigned flags);
int hipMalloc(void **pointer, size_t bytes);
int hipHostMalloc(void **pointer, size_t bytes, unsigned flags);
int hipMemset(void *target, int value, size_t bytes);
int hipMemcpy(void *to, const void *from, size_t bytes, int kind);
int hipMemcpyAsync(void *to, const void *from, size_t bytes, int kind, void *stream);
int hipStreamCreate(void **stream);
int hipDeviceSynchronize(void);
int hipEventCreate(void **event);
int hipEventRecord(void *event, void *stream);
int hipEventSynchronize(void *event);
int hipEventElapsedTime(float *ms, void *start, void *end);
int hipModuleLoad(void **module, const char *path);
int hipModuleGetFunction(void **function, void *module, const char *name);
int hipModuleLaunchKernel(void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                          unsigned lanes_x, unsigned lanes_y, unsigned lanes_z, unsigned lds_bytes,
                          void *stream, void **parameters, void **extra);

enum {
    BY_ADDRESS = 4, /* hipMemcpyDefault */
    GROUP_LANES = 128,
};

static void *pinned(size_t bytes)
{
    void *memory = NULL;
    CALL(hipHostMalloc(&memory, bytes, 0));
    return memset(memory, 0, bytes);
}

static void *on_gpu(int gpu, size_t bytes)
{
    void *memory = NULL;
    CALL(hipSetDevice(gpu));
    CALL(hipMalloc(&memory, bytes));
    CALL(hipSetDevice(0));
    return memory;
}

static void launch(const char *code_path, const char *name, unsigned groups, void *in, void *out)
{
    static void *module;
    void *function;
    if (!module)
        CALL(hipModuleLoad(&module, code_path));
    CALL(hipModuleGetFunction(&function, module, name));
    CALL(hipModuleLaunchKernel(function, groups, 1, 1, GROUP_LANES, 1, 1, 0, NULL,
                               (void *[]){&in, &out}, NULL));
    CALL(hipDeviceSynchronize());
}

static void devices(char **arguments)
{
    (void)arguments;
    char address[32];
    int count = 0;
    hipGetDeviceCount(&count);
    printf("%d", count);
    for (int i = 0; i < count; i++) {
        CALL(hipDeviceGetPCIBusId(address, sizeof address, i));
        printf(" %s", address);
    }
}

/* Pageable memory, two GPUs and pinned memory in turn, on both sides of HIP's size thresholds. */
static void copies(char **arguments)
{
    (void)arguments;
    static const size_t sizes[] = {1, 4099, 300 * KIB, 3 * MIB + 5};
    static uint8_t pageable[4 * MIB];
    uint8_t *first = on_gpu(0, 4 * MIB), *second = on_gpu(1, 4 * MIB), *host = pinned(4 * MIB);
    uint8_t *local = on_gpu(0, 4 * MIB);
    CALL(hipDeviceEnablePeerAccess(1, 0));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        fill_pattern(pageable, sizes[i], i);
        CALL(hipMemset(second, 0x5a, sizes[i] + 1));
        CALL(hipMemcpy(first, pageable, sizes[i], BY_ADDRESS));
        CALL(hipMemcpy(local, first, sizes[i], BY_ADDRESS));
        CALL(hipMemcpy(second, local, sizes[i], BY_ADDRESS));
        CALL(hipDeviceSynchronize());
        CALL(hipMemcpy(host, second, sizes[i] + 1, BY_ADDRESS));
        REQUIRE(count_wrong_bytes(host, sizes[i], i) == 0 && host[sizes[i]] == 0x5a);
    }
}

/* BYTES: prints the nanoseconds between events around four peer copies, five times. */
static void events(char **arguments)
{
    size_t bytes = number(arguments[0]);
    void *from = on_gpu(0, bytes), *to = on_gpu(1, bytes), *stream, *start, *end;
    CALL(hipDeviceEnablePeerAccess(1, 0));
    CALL(hipStreamCreate(&stream) || hipEventCreate(&start) || hipEventCreate(&end));
    for (unsigned round = 0; round < 5; round++) {
        float ms;
        CALL(hipEventRecord(start, stream));
        for (unsigned i = 0; i < 4; i++) {
            CALL(hipMemcpyAsync(to, from, bytes, BY_ADDRESS, stream));
            clock_sleep_ns(round % 2 * NS_PER_MS);
        }
        CALL(hipEventRecord(end, stream) || hipEventSynchronize(end));
        CALL(hipEventElapsedTime(&ms, start, end));
        printf("%.0f\n", ms * 1e6);
    }
}

static void compare_arithmetic(const uint64_t *in, const uint64_t *out, size_t count)
{
    for (size_t id = 0; id < count; id++) {
        uint64_t expected[ARITHMETIC_RESULTS];
        arithmetic(in[id], in[id + 1], (const uint8_t *)in, expected);
        for (size_t i = 0; i < ARITHMETIC_RESULTS; i++, out++) {
            if (*out != expected[i])
                printf("result %zu of %" PRIx64 " and %" PRIx64 " is %" PRIx64 ", not %" PRIx64
                       "\n",
                       i, in[id], in[id + 1], *out, expected[i]);
            REQUIRE(*out == expected[i]);
        }
    }
}

static void check_atomics(const char *code_path, uint64_t *in)
{
    uint64_t *out = pinned(4096), expected[5] = {0};
    int32_t least = 0;
    launch(code_path, "atomics", 2, in, out);
    for (unsigned i = 0; i < 2 * GROUP_LANES; i++) {
        least = LEAST(least, (int32_t)in[i]);
        expected[0] += in[i];
        expected[1] = max_u64(expected[1], in[i]);
        expected[2] = (uint32_t)least;
        expected[3] ^= in[i];
        expected[4] += 3;
    }
    REQUIRE(memcmp(out, expected, sizeof expected) == 0);
}

/* 16 workgroups of two waves: each die gets its share, and no two waves have one place. */
static void check_hardware_registers(const char *code_path)
{
    const size_t wave_count = 32, wave_words = 3 * (size_t)64;
    uint32_t die_count = strstr(code_path, "gfx90a") ? 1 : 8;
    uint32_t *out = pinned(wave_count * wave_words * sizeof *out);
    launch(code_path, "whereabouts", 16, out, out);
    for (size_t wave = 0; wave < wave_count; wave++) {
        const uint32_t *own = out + wave * wave_words;
        REQUIRE(own[0] == wave / 2 % die_count && own[2] == (own[1] >> 4 & 3));
        for (const uint32_t *other = out; other < own; other += wave_words)
            REQUIRE(other[0] != own[0] || other[1] != own[1]);
    }
}

static void check_indexing(const char *code_path)
{
    uint32_t *out = pinned(4096);
    launch(code_path, "indexing", 4, out, out);
    for (size_t id = 0; id < 4 * (size_t)GROUP_LANES; id++) {
        size_t replaced = 10 + id / GROUP_LANES;
        REQUIRE(out[2 * id] == replaced && out[2 * id + 1] == 10 + 11 + 12 + 13 - replaced + id);
    }
}

/* CODE SEED */
static void instructions(char **arguments)
{
    const size_t count = 512;
    static const uint64_t edges[] = {0, 1, UINT64_MAX, INT64_MAX, 0x80000000, UINT32_MAX, 0, 0};
    uint64_t seed = number(arguments[1]), *in = pinned((count + 1) * sizeof *in);
    uint64_t *out = pinned(count * ARITHMETIC_RESULTS * sizeof *out);
    for (size_t i = 0; i <= count; i++)
        in[i] = i % 5 < 2 ? edges[random_below(&seed, COUNT_OF(edges))] : random_next(&seed);
    launch(arguments[0], "vector_arithmetic", count / GROUP_LANES, in, out);
    compare_arithmetic(in, out, count);
    memset(out, 0, count * ARITHMETIC_RESULTS * sizeof *out);
    launch(arguments[0], "scalar_arithmetic", (unsigned)count, in, out);
    compare_arithmetic(in, out, count);
    check_atomics(arguments[0], in);
    check_hardware_registers(arguments[0]);
    check_indexing(arguments[0]);
    out[0] = 40;
    launch(arguments[0], "relay", 20, in, out);
    REQUIRE(out[0] == 0);
}

/* CODE KERNEL BYTES: from the host to VRAM, twice. Prints the wrong bytes and the host's time. */
static void kernel(char **arguments)
{
    size_t bytes = number(arguments[2]);
    void *from = pinned(bytes), *to = on_gpu(0, bytes);
    for (uint64_t round = 0; round < 2; round++) {
        fill_pattern(from, bytes, round);
        memset(to, 0, bytes);
        uint64_t start_ns = clock_now_ns();
        launch(arguments[0], arguments[1], (unsigned)(bytes / 16 / GROUP_LANES), from, to);
        uint64_t elapsed_ns = clock_now_ns() - start_ns;
        printf("[%zu, %" PRIu64 "]\n", count_wrong_bytes(to, bytes, round), elapsed_ns);
    }
}

/* CODE: a kernel rings the doorbell of a queue from our own libhsakmt, and waits for the copy. */
static void doorbell(char **arguments)
{
    struct ring ring;
    uint64_t *in = pinned(4096), *out = pinned(4096);
    void *from = pinned(MIB), *to = on_gpu(0, MIB);
    kmt_open();
    REQUIRE(ring_create(&ring, 0, 4));
    fill_pattern(from, MIB, 2);
    put_copy(&ring, to, from, MIB);
    PUT(&ring, 5, LOW_HIGH(ring.marks), 1);
    in[0] = (uintptr_t)ring.resource.Queue_write_ptr_aql;
    in[1] = (uintptr_t)ring.resource.Queue_DoorBell_aql;
    in[2] = ring.written_bytes;
    in[3] = (uintptr_t)ring.marks;
    launch(arguments[0], "ring_and_wait", 1, in, out);
    REQUIRE(!out[0] || count_wrong_bytes(to, MIB, 2) == 0);
    printf("[%" PRIu64 ", %" PRIu64 "]\n", out[0], out[1] * 10);
    ring_destroy(&ring);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {
        {"devices", devices},           {"copies", copies}, {"events", events},
        {"instructions", instructions}, {"kernel", kernel}, {"doorbell", doorbell}};
    (void)count;
    return client_main(arguments, scenarios, COUNT_OF(scenarios));
}
