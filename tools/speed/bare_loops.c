/*
 * What a 4 KiB copy costs with nothing of sdmabench's around it: the runtime's copy call and a poll
 * of the stream, or the copy kernel and a poll of its flag. Prints the median of each, in us, on
 * NVIDIA GPU 0. The copies move through their buffers as sdmabench's do.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "gpu/launch.h"
#include "gpu/table.h"
#include "result/statistics.h"

enum {
    COPY_BYTES = 4096,
    SLOT_BYTES = 3 * COPY_BYTES,
    COPY_COUNT = 2000
};

struct bench {
    struct gpu_stream stream;
    struct signal_words *words;
    uint32_t launch_count;
};

static bool copy_by_runtime(struct bench *bench, uint64_t to, uint64_t from, struct error *error)
{
    int status = gpu_calls.copy(to, from, COPY_BYTES, bench->stream.handle);
    while (status == 0 && (status = gpu_calls.stream_query(bench->stream.handle)) == GPU_NOT_READY)
        status = 0;
    return gpu_check(status, "copy", error);
}

static bool copy_by_kernel(struct bench *bench, uint64_t to, uint64_t from, struct error *error)
{
    struct kernel_copy copy = {to,
                               from,
                               COPY_BYTES,
                               .block_count = 1,
                               .max_group_count = 1,
                               .unroll = 1,
                               .signals = {bench->words, ++bench->launch_count, 0}};
    if (!gpu_launch_copy(&bench->stream, &copy, error))
        return false;
    struct spin spin = {.timeout_ns = NS_PER_SECOND};
    while (__atomic_load_n(bench->words->done, __ATOMIC_ACQUIRE) != bench->launch_count)
        if (!spin_again(&spin))
            return FAIL(error, ERROR_HANG, "the kernel did not finish");
    return true;
}

static bool time_route(struct bench *bench, const char *route, uint64_t to, uint64_t from,
                       struct error *error)
{
    static double times_us[COPY_COUNT];
    for (int by_kernel = 0; by_kernel < 2; by_kernel++) {
        for (uint64_t i = 0; i < COPY_COUNT; i++) {
            uint64_t offset_bytes =
                ((uint64_t)by_kernel * COPY_COUNT + i) * SLOT_BYTES + COPY_BYTES;
            uint64_t start_ns = clock_now_ns();
            if (!(by_kernel ? copy_by_kernel : copy_by_runtime)(bench, to + offset_bytes,
                                                                from + offset_bytes, error))
                return false;
            times_us[i] = (double)(clock_now_ns() - start_ns) / NS_PER_US;
        }
        printf("%s %s %.3f\n", route, by_kernel ? "kernel" : "runtime",
               median_of(times_us, COPY_COUNT));
    }
    return true;
}

static bool measure(struct error *error)
{
    static struct node nodes[GPU_LIMIT];
    static bool reaches[GPU_LIMIT][GPU_LIMIT];
    struct bench bench = {0};
    struct gpu *gpu;
    uint32_t count;
    uint64_t host, device, words;
    if (!gpu_open(VENDOR_NVIDIA, error) || !gpu_list(nodes, reaches, &count, error) ||
        !gpu_find(nodes, &gpu, error))
        return false;
    /* Each end of each route has a part of its own, so that no source is in a cache. */
    const uint64_t part_bytes = (uint64_t)2 * COPY_COUNT * SLOT_BYTES;
    if (!gpu_stream_open(gpu, &bench.stream, error) ||
        !gpu_allocate_host(gpu, -1, 2 * part_bytes, &host, error) ||
        !gpu_allocate_host(gpu, -1, sizeof *bench.words, &words, error) ||
        !gpu_allocate(gpu, MEMORY_COARSE, 4 * part_bytes, &device, error))
        return false;
    bench.words = (struct signal_words *)words;
    *bench.words = (struct signal_words){0};
    return time_route(&bench, "host:gpu0", device, host, error) &&
           time_route(&bench, "gpu0:host", host + part_bytes, device + part_bytes, error) &&
           time_route(&bench, "gpu0:gpu0", device + 2 * part_bytes, device + 3 * part_bytes, error);
}

int main(void)
{
    struct error error;
    if (measure(&error))
        return 0;
    fprintf(stderr, "bare_loops: %s\n", error.message);
    return 1;
}
