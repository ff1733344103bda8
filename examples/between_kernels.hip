/*
 * A copy from gpu0 to gpu1 that runs after one kernel and before the next. The host queues all three
 * and then only waits for the end: the streams and the engine release each other through two flags.
 */
#include <hip/hip_runtime.h>
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
    if (call) { fprintf(stderr, "%s failed: %s\n", #call, sdmabench_error_message()); exit(1); }

enum { COUNT = 1000, BYTES = COUNT * sizeof(uint32_t) };
enum { PRODUCED, COPIED };

__global__ void produce(uint32_t *data)
{
    for (uint32_t i = 0; i < COUNT; i++)
        data[i] = i + 1;
    __threadfence_system(); /* the engine reads memory, not this kernel's cache */
}

__global__ void consume(const uint32_t *data, uint32_t *sum)
{
    for (uint32_t i = 0; i < COUNT; i++)
        *sum += data[i];
}

int main()
{
    uint32_t *source, *destination, *flags, *sum;
    hipStream_t producer, consumer;
    CHECK(hipSetDevice(1) || hipStreamCreate(&consumer));
    CHECK(hipExtMallocWithFlags((void **)&destination, BYTES, hipDeviceMallocUncached));
    CHECK(hipSetDevice(0) || hipStreamCreate(&producer) || hipMalloc(&source, BYTES));
    CHECK(hipDeviceEnablePeerAccess(1, 0));
    CHECK(hipHostMalloc(&flags, 8, hipHostMallocCoherent) || hipHostMalloc(&sum, 4));
    flags[PRODUCED] = flags[COPIED] = *sum = 0;

    sdmabench_topology *topology;
    sdmabench_route *route;
    sdmabench_queue *queue;
    sdmabench_buffer *to, *from, *words;
    CHECK(sdmabench_topology_load(NULL, &topology));
    CHECK(sdmabench_route_choose(topology, 0, 1, 0, &route) || sdmabench_queue_open(route, &queue));
    CHECK(sdmabench_buffer_register(topology, 0, destination, BYTES, &to));
    CHECK(sdmabench_buffer_register(topology, 0, source, BYTES, &from));
    CHECK(sdmabench_buffer_register(topology, 0, flags, 8, &words));

    /* Last step first, to show that only the flags give the order. */
    CHECK(hipSetDevice(1));
    CHECK(hipStreamWaitValue32(consumer, &flags[COPIED], 1, hipStreamWaitValueEq, 0xffffffff));
    consume<<<1, 1, 0, consumer>>>(destination, sum);

    CHECK(sdmabench_queue_await(queue, words, PRODUCED * sizeof *flags, 1));
    CHECK(sdmabench_queue_copy(queue, to, 0, from, 0, BYTES));
    CHECK(sdmabench_queue_signal(queue, words, COPIED * sizeof *flags, 1));
    CHECK(sdmabench_queue_submit(queue));

    CHECK(hipSetDevice(0));
    produce<<<1, 1, 0, producer>>>(source);
    CHECK(hipStreamWriteValue32(producer, &flags[PRODUCED], 1, 0));

    CHECK(hipStreamSynchronize(consumer) || sdmabench_queue_close(queue));
    printf("gpu1 summed the copy to %u\n", *sum);

    CHECK(sdmabench_buffer_free(to) || sdmabench_buffer_free(from) || sdmabench_buffer_free(words));
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
    return *sum != COUNT * (COUNT + 1) / 2;
}
