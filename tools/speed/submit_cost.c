/*
 * The submitting thread's CPU time for each 4 KiB copy from gpu0 to gpu1, in batches of 256: our
 * queue, ROCr and HIP, in turn in one process. Waiting for the copies is not counted.
 */
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "result/statistics.h"
#include "route/engine.h"
#include "sdma/queue.h"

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

static struct error error = {.message = "a call to HIP or ROCr failed"};
static struct machine machine;
static struct sdma_gpu gpus[2];
static struct sdma_buffer buffers[2];
static struct sdma_queue queue;
static char *hip_memory[2];
static void *stream;
static hsa_agent_t agents[2];
static hsa_signal_t done;

static void must(bool succeeded)
{
    if (!succeeded) {
        fprintf(stderr, "submit_cost: %s\n", error.message);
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

static void open_queue(void)
{
    struct resolved_route route;
    struct engine_choice choice;
    must(route_resolve(&machine, (struct route){{PLACE_GPU, 0}, {PLACE_GPU, 1}, false}, &route,
                       &error) &&
         engine_choose(&machine, &route, (struct engine_wish){0}, &choice, &error) &&
         sdma_open(true, &error));
    for (int gpu = 0; gpu < 2; gpu++)
        must(sdma_gpu_find(machine.gpus[gpu], &gpus[gpu], &error) &&
             sdma_buffer_allocate(SDMA_VRAM_COARSE, BATCH * COPY_BYTES, -1,
                                  (const struct sdma_gpu *[]){&gpus[gpu], &gpus[0]}, 2,
                                  &buffers[gpu], &error));
    struct sdma_queue_config config = {.has_engine = choice.has_engine,
                                       .engine = choice.engine,
                                       .wants_xgmi_engine = choice.wants_xgmi_queue,
                                       .timeout_ns = 30 * NS_PER_SECOND};
    must(sdma_queue_create(&gpus[0], config, &queue, &error));
}

static void submit_directly(void)
{
    for (uint64_t at = 0; at < BATCH * COPY_BYTES; at += COPY_BYTES)
        must(sdma_queue_copy(&queue, (struct sdma_span){&buffers[1], at},
                             (struct sdma_span){&buffers[0], at}, COPY_BYTES, &error));
    must(sdma_queue_fence(&queue, &error));
    sdma_queue_submit(&queue);
}

static void wait_directly(void)
{
    must(sdma_queue_wait(&queue, queue.last_fence, &error));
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
    } WAYS[] = {{"sdma_queue_copy", submit_directly, wait_directly},
                {"hsa_amd_memory_async_copy", submit_by_rocr, wait_by_rocr},
                {"hipMemcpyPeerAsync", submit_by_hip, wait_by_hip}};
    must(machine_load(NULL, &machine, &error));
    open_runtimes();
    open_queue();
    double costs_ns[COUNT_OF(WAYS)][WARMUP_COUNT + ROUND_COUNT];
    for (size_t round = 0; round < WARMUP_COUNT + ROUND_COUNT; round++) {
        for (size_t way = 0; way < COUNT_OF(WAYS); way++) {
            /* Each is timed on its second batch, with its own code and data in the caches. */
            for (int batch = 0; batch < 2; batch++) {
                double start_ns = thread_cpu_ns();
                WAYS[way].submit();
                costs_ns[way][round] = (thread_cpu_ns() - start_ns) / BATCH;
                WAYS[way].wait();
            }
        }
    }
    if (machine.simulated)
        puts("SIMULATED device: the CPU time is the real libraries', but a real doorbell costs "
             "more.");
    for (size_t way = 0; way < COUNT_OF(WAYS); way++) {
        struct summary cost = summarise(costs_ns[way] + WARMUP_COUNT, ROUND_COUNT);
        printf("%-26s %7.1f ns a copy +-%2.0f%%  %6.1f x ours\n", WAYS[way].name, cost.median,
               100 * cost.spread, cost.median / median_of(costs_ns[0] + WARMUP_COUNT, ROUND_COUNT));
    }
    must(sdma_queue_destroy(&queue, &error));
    return EXIT_SUCCESS;
}
