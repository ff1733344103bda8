/*
 * The submitting thread's CPU time for each 4 KiB copy from gpu0 to gpu1: the library's public
 * calls, ROCr and HIP, in turn in one process. Each round times 256 copies, and not their wait.
 */
#include <hsa/hsa_ext_amd.h>
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "result/statistics.h"
#include "topology/machine.h"

int hipSetDevice(int device);
int hipDeviceEnablePeerAccess(int peer, unsigned flags);
int hipMalloc(void **memory, size_t bytes);
int hipStreamCreate(void **stream);
int hipStreamSynchronize(void *stream);
int hipMemcpyPeerAsync(void *destination, int destination_device, const void *source,
                       int source_device, size_t bytes, void *stream);

enum {
    BATCH = 256,
    ROUND_COUNT = 101,
    WARMUP_COUNT = 2
};
#define COPY_BYTES (4 * KIB)

static sdmabench_queue *queue;
static uint64_t fence;
/* Each has the ends of a copy. */
static sdmabench_copy allocated, imported, trusted;
static sdmabench_copy list[BATCH];
static char *hip_memory[2];
static void *stream;
static hsa_agent_t agents[2];
static hsa_signal_t done;

static void must(bool succeeded)
{
    if (!succeeded) {
        const char *cause = sdmabench_error_message();
        fprintf(stderr, "submit_cost: %s\n", cause[0] ? cause : "a call to HIP or ROCr failed");
        exit(EXIT_FAILURE);
    }
}

static void open_runtimes(void)
{
    must(hsa_init() == HSA_STATUS_SUCCESS && hsa_signal_create(0, 0, NULL, &done) == 0);
    for (int gpu = 1; gpu >= 0; gpu--) {
        hsa_amd_pointer_info_t info = {.size = sizeof info};
        must(hipSetDevice(gpu) == 0 && hipDeviceEnablePeerAccess(1 - gpu, 0) == 0 &&
             hipMalloc((void **)&hip_memory[gpu], BATCH * COPY_BYTES) == 0 &&
             hsa_amd_pointer_info(hip_memory[gpu], &info, NULL, NULL, NULL) == 0);
        agents[gpu] = info.agentOwner;
    }
    must(hipStreamCreate(&stream) == 0);
}

/* ROCr treats an imported dma-buf as it does an IPC handle, and this needs no second process. */
static void *import(void *memory)
{
    int descriptor;
    uint64_t offset_bytes;
    size_t bytes;
    char *mapped = NULL;
    must(hsa_amd_portable_export_dmabuf(memory, BATCH * COPY_BYTES, &descriptor, &offset_bytes) ==
             0 &&
         hsa_amd_interop_map_buffer(1, &agents[0], descriptor, 0, &bytes, (void **)&mapped, NULL,
                                    NULL) == 0);
    return mapped + offset_bytes;
}

static void open_queue(void)
{
    sdmabench_topology *topology;
    sdmabench_route *route;
    must(!sdmabench_topology_load(NULL, &topology) &&
         !sdmabench_route_choose(topology, 0, 1, 0, &route) &&
         !sdmabench_queue_open(route, &queue));
    sdmabench_copy *kinds[] = {&allocated, &imported, &trusted};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        void *target = kinds[i] == &allocated ? hip_memory[1] : import(hip_memory[1]);
        must(!sdmabench_buffer_register(topology, 0, hip_memory[0], BATCH * COPY_BYTES,
                                        &kinds[i]->source) &&
             !sdmabench_buffer_register(topology, 0, target, BATCH * COPY_BYTES,
                                        &kinds[i]->destination));
    }
    must(!sdmabench_buffer_trust(trusted.destination));
    for (uint64_t i = 0; i < BATCH; i++)
        list[i] = (sdmabench_copy){allocated.destination, i * COPY_BYTES, allocated.source,
                                   i * COPY_BYTES, COPY_BYTES};
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
}

static void fence_and_submit(void)
{
    must(!sdmabench_queue_fence(queue, &fence) && !sdmabench_queue_submit(queue));
}

static void submit_each(const sdmabench_copy *ends)
{
    for (uint64_t at = 0; at < BATCH * COPY_BYTES; at += COPY_BYTES) {
        must(!sdmabench_queue_copy(queue, ends->destination, at, ends->source, at, COPY_BYTES));
        fence_and_submit();
    }
}

static void submit_each_allocated(void)
{
    submit_each(&allocated);
}

static void submit_each_imported(void)
{
    submit_each(&imported);
}

static void submit_each_trusted(void)
{
    submit_each(&trusted);
}

static void submit_batch(void)
{
    for (uint64_t at = 0; at < BATCH * COPY_BYTES; at += COPY_BYTES)
        must(!sdmabench_queue_copy(queue, allocated.destination, at, allocated.source, at,
                                   COPY_BYTES));
    fence_and_submit();
}

static void submit_list(void)
{
    must(!sdmabench_queue_copy_list(queue, list, BATCH));
    fence_and_submit();
}

static void wait_by_library(void)
{
    must(!sdmabench_queue_wait(queue, fence, 30 * NS_PER_SECOND));
}

static void submit_by_rocr(void)
{
    hsa_signal_store_relaxed(done, BATCH);
    for (uint64_t at = 0; at < BATCH * COPY_BYTES; at += COPY_BYTES)
        must(hsa_amd_memory_async_copy(hip_memory[1] + at, agents[1], hip_memory[0] + at, agents[0],
                                       COPY_BYTES, 0, NULL, done) == HSA_STATUS_SUCCESS);
}

static void wait_by_rocr(void)
{
    must(hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, 30 * NS_PER_SECOND,
                                   HSA_WAIT_STATE_ACTIVE) == 0);
}

static void submit_by_hip(void)
{
    for (uint64_t at = 0; at < BATCH * COPY_BYTES; at += COPY_BYTES)
        must(hipMemcpyPeerAsync(hip_memory[1] + at, 1, hip_memory[0] + at, 0, COPY_BYTES, stream) ==
             0);
}

static void wait_by_hip(void)
{
    must(hipStreamSynchronize(stream) == 0);
}

static double thread_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

int main(void)
{
    static const struct {
        const char *name;
        void (*submit)(void);
        void (*wait)(void);
    } WAYS[] = {{"hsa_amd_memory_async_copy", submit_by_rocr, wait_by_rocr},
                {"hipMemcpyPeerAsync", submit_by_hip, wait_by_hip},
                {"copy, fence and submit", submit_each_allocated, wait_by_library},
                {"  to imported memory", submit_each_imported, wait_by_library},
                {"  to imported, trusted", submit_each_trusted, wait_by_library},
                {"copies in a batch", submit_batch, wait_by_library},
                {"copies in a list", submit_list, wait_by_library}};
    struct machine machine;
    must(machine_load(NULL, &machine, &(struct error){0}));
    open_runtimes();
    open_queue();
    double costs_ns[COUNT_OF(WAYS)][WARMUP_COUNT + ROUND_COUNT];
    for (size_t round = 0; round < WARMUP_COUNT + ROUND_COUNT; round++) {
        for (size_t way = 0; way < COUNT_OF(WAYS); way++) {
            /* Each is timed on its second batch, with its own code and data in the caches. */
            for (int batch = 0; batch < 2; batch++) {
                thread_cpu_ns(); /* the first reading after a wait is the slowest */
                double before_ns = thread_cpu_ns();
                double start_ns = thread_cpu_ns();
                WAYS[way].submit();
                /* Reading this clock is a system call, which costs as much as dozens of copies. */
                double clock_cost_ns = start_ns - before_ns;
                costs_ns[way][round] = (thread_cpu_ns() - start_ns - clock_cost_ns) / BATCH;
                WAYS[way].wait();
            }
        }
    }
    if (machine.simulated)
        puts("SIMULATED device: the CPU time is the real libraries', but a real doorbell costs "
             "more.");
    for (size_t way = 0; way < COUNT_OF(WAYS); way++) {
        struct summary cost = summarise(costs_ns[way] + WARMUP_COUNT, ROUND_COUNT);
        printf("%-26s %7.1f ns a copy +-%2.0f%%  ROCr takes %5.2f times as long\n", WAYS[way].name,
               cost.median, 100 * cost.spread,
               median_of(costs_ns[0] + WARMUP_COUNT, ROUND_COUNT) / cost.median);
    }
    must(!sdmabench_queue_close(queue));
    machine_free(&machine);
    return EXIT_SUCCESS;
}
