/*
 * A stand-in for NVIDIA's driver with one GPU, preloaded. The CPU makes each copy at once, and a
 * load's kernel only moves its stream's clock on. It says nothing about rates.
 */
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/data_pattern_formula.h"
#include "gpu/kernels/arguments.h"

enum {
    OUT_OF_MEMORY = 2,
    NOT_READY = 600,
    NOT_SUPPORTED = 801,
    LOAD_KERNEL_NS = 1000000
};

/* A stream's is when it falls idle, and an event's when it is reached. */
struct moment {
    uint64_t ns;
};

/* A declaration first, since no header has one. */
#define EXPORTED(name, ...) \
    __attribute__((visibility("default"))) int name(__VA_ARGS__); \
    int name(__VA_ARGS__)
#define ANSWERS(name, status) \
    EXPORTED(name, void) \
    { \
        return status; \
    }

ANSWERS(cuInit, 0)
ANSWERS(cuDevicePrimaryCtxRetain, 0)
ANSWERS(cuCtxSetCurrent, 0)
ANSWERS(cuCtxEnablePeerAccess, NOT_SUPPORTED)
ANSWERS(cuDeviceCanAccessPeer, NOT_SUPPORTED)
ANSWERS(cuMemcpy2DAsync_v2, NOT_SUPPORTED)
ANSWERS(cuGetErrorName, NOT_SUPPORTED)

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
__attribute__((visibility("default"))) int access(const char *path, int mode)
{
    return strcmp(path, "/dev/nvidiactl") == 0 ? 0 : faccessat(AT_FDCWD, path, mode, 0);
}

/* In place of libnuma's, so that a host with one NUMA node can seem to misplace its buffers. */
__attribute__((visibility("default"))) long get_mempolicy(int *mode, unsigned long *nodes,
                                                          unsigned long node_limit, void *address,
                                                          unsigned flags);
long get_mempolicy(int *mode, unsigned long *nodes, unsigned long node_limit, void *address,
                   unsigned flags)
{
    const char *node = getenv("FAKE_HOST_BUFFER_NODE");
    if (!node || flags != (MPOL_F_NODE | MPOL_F_ADDR))
        return syscall(SYS_get_mempolicy, mode, nodes, node_limit, address, flags);
    *mode = (int)strtol(node, NULL, 10);
    return 0;
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A runtime with too few hardware queues makes one stream wait for another. */
static struct moment *queue_of(struct moment *stream)
{
    static struct moment only_queue;
    return getenv("FAKE_CUDA_HAS_ONE_QUEUE") ? &only_queue : stream;
}

static uint64_t idle_from_ns(const struct moment *queue)
{
    uint64_t ns = now_ns();
    return queue->ns > ns ? queue->ns : ns;
}

EXPORTED(cuDriverGetVersion, int *version)
{
    *version = 12040;
    return 0;
}

EXPORTED(cuDeviceGetCount, int *count)
{
    *count = 1;
    return 0;
}

EXPORTED(cuDeviceGetName, char *text, int text_bytes)
{
    return snprintf(text, (size_t)text_bytes, "Test GPU") < 0;
}

EXPORTED(cuDeviceGetPCIBusId, char *text, int text_bytes)
{
    return snprintf(text, (size_t)text_bytes, "0000:FE:00.0") < 0;
}

EXPORTED(cuDeviceGetAttribute, int *value, int attribute)
{
    /* The multiprocessors, the L2's bytes and the major capability. */
    static const int VALUES[128] = {[16] = 6, [38] = 1 << 20, [75] = 9};
    *value = VALUES[attribute];
    return 0;
}

EXPORTED(cuDeviceTotalMem_v2, size_t *bytes)
{
    *bytes = (size_t)4 << 30;
    return 0;
}

static struct {
    const volatile uint32_t *address;
    uint32_t count;
} awaited;

EXPORTED(cuStreamWaitValue32_v2, void *stream, const uint32_t *address, uint32_t count)
{
    awaited.address = address;
    awaited.count = count;
    return !stream || fputs("a stream is held\n", stderr) < 0;
}

/* The real driver would wait for ever. */
static void abort_if_a_stream_is_held(void)
{
    if (awaited.address && *awaited.address < awaited.count)
        abort();
}

#define MEMORY_CALLS(allocate, release) \
    EXPORTED(allocate, void **memory, size_t bytes) \
    { \
        abort_if_a_stream_is_held(); \
        return posix_memalign(memory, 4096, bytes) ? OUT_OF_MEMORY : 0; \
    } \
    EXPORTED(release, void *memory) \
    { \
        abort_if_a_stream_is_held(); \
        free(memory); \
        return 0; \
    }

#define MOMENT_CALLS(create, destroy) \
    EXPORTED(create, struct moment **moment) \
    { \
        *moment = calloc(1, sizeof **moment); \
        return *moment ? 0 : OUT_OF_MEMORY; \
    } \
    EXPORTED(destroy, struct moment *moment) \
    { \
        free(moment); \
        return 0; \
    }

MEMORY_CALLS(cuMemAlloc_v2, cuMemFree_v2)
MEMORY_CALLS(cuMemHostAlloc, cuMemFreeHost)
MOMENT_CALLS(cuStreamCreate, cuStreamDestroy_v2)
MOMENT_CALLS(cuEventCreate, cuEventDestroy_v2)

EXPORTED(cuEventRecord, struct moment *event, struct moment *stream)
{
    event->ns = idle_from_ns(queue_of(stream));
    return 0;
}

EXPORTED(cuEventQuery, const struct moment *event)
{
    abort_if_a_stream_is_held();
    return now_ns() < event->ns ? NOT_READY : 0;
}

EXPORTED(cuStreamQuery, struct moment *stream)
{
    if (getenv("FAKE_CUDA_QUERIES_SLOWLY"))
        usleep(20000);
    return cuEventQuery(queue_of(stream));
}

EXPORTED(cuEventElapsedTime, float *ms, const struct moment *start, const struct moment *end)
{
    *ms = (float)(int64_t)(end->ns - start->ns) / 1e6F;
    return 0;
}

EXPORTED(cuMemcpyAsync, void *destination, const void *source, size_t bytes)
{
    memcpy(destination, source, bytes);
    return 0;
}

EXPORTED(cuModuleLoadData, const void **module, const void *image)
{
    *module = image;
    return 0;
}

/* A kernel's handle is its name. */
EXPORTED(cuModuleGetFunction, const char **function, const char *module, const char *name)
{
    *function = name;
    return strstr(module, name) ? 0 : NOT_SUPPORTED;
}

#define ARGUMENT(type, index) (*(type *)arguments[index])

static void copy_blocks(void **arguments, const struct block *list, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        memcpy(ARGUMENT(char *, 0) + list[i].destination_offset_bytes,
               ARGUMENT(char *, 1) + list[i].source_offset_bytes, ARGUMENT(uint64_t, 2));
}

static void fill_or_check(void **arguments, uint64_t *wrong_after)
{
    uint64_t *words = ARGUMENT(uint64_t *, 0);
    uint64_t counter = ARGUMENT(uint64_t, 2);
    for (uint64_t i = 0; i < 2 * ARGUMENT(uint64_t, 1); i++, counter += TEST_DATA_STEP) {
        uint64_t word = ARGUMENT(uint32_t, 3) ? POISON_WORD : TEST_DATA_WORD(counter);
        if (!wrong_after)
            words[i] = word;
        else if (words[i] != word)
            *wrong_after = i / 2 + 1;
    }
}

EXPORTED(cuLaunchKernel, const char *name, unsigned groups_x, unsigned groups_y, unsigned groups_z,
         unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
         struct moment *stream, void **arguments)
{
    if (!groups_x || !groups_y || !groups_z || !threads_x || !threads_y || !threads_z ||
        shared_bytes)
        return NOT_SUPPORTED;
    if (strstr(name, "_load"))
        queue_of(stream)->ns = idle_from_ns(queue_of(stream)) + LOAD_KERNEL_NS;
    else if (strstr(name, "_content"))
        fill_or_check(arguments, strstr(name, "check") ? ARGUMENT(uint64_t *, 5) : NULL);
    else if (strstr(name, "copy_"))
        copy_blocks(arguments, &(struct block){0}, 1);
    else if (strstr(name, "blocks_") && ARGUMENT(struct block *, 8))
        copy_blocks(arguments, ARGUMENT(struct block *, 8), ARGUMENT(uint64_t, 9));
    else
        return NOT_SUPPORTED;
    bool is_copy = strstr(name, "copy_") || strstr(name, "blocks_");
    for (unsigned i = 0; is_copy && ARGUMENT(struct signal_words *, 3) && i < groups_x * groups_y;
         i++)
        ARGUMENT(struct signal_words *, 3)->done[i] = ARGUMENT(uint32_t, 4);
    return 0;
}
