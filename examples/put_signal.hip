/* A kernel on gpu0 sends a message with a put and a signal; a kernel on gpu1 waits for it. */
#include <hip/hip_runtime.h>
#include <sdmabench/device.h>
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
    if (call) { fprintf(stderr, "%s failed: %s\n", #call, sdmabench_error_message()); exit(1); }

__global__ void send(sdmabench_device_queue queue, sdmabench_device_buffer inbox,
                     sdmabench_device_buffer outbox, uint32_t *message)
{
    *message = 42;
    __threadfence_system(); /* the engine reads memory, not this kernel's cache */
    /* The message goes to the inbox's second word, and then a 1 to its first. */
    sdmabench_device_put_signal(queue, inbox, 4, outbox, 0, sizeof *message, inbox, 0, 1);
}

__global__ void receive(const uint32_t *inbox, uint32_t *received)
{
    *received = sdmabench_device_wait(inbox, 1, 10000000000) == SDMABENCH_DEVICE_OK ? inbox[1] : 0;
}

int main()
{
    uint32_t *inbox, *outbox, *received;
    CHECK(hipSetDevice(0) || hipDeviceEnablePeerAccess(1, 0) || hipMalloc(&outbox, 4));
    CHECK(hipSetDevice(1) || hipExtMallocWithFlags((void **)&inbox, 8, hipDeviceMallocUncached));
    CHECK(hipMemset(inbox, 0, 8) || hipHostMalloc(&received, 4) || hipDeviceSynchronize());

    sdmabench_topology *topology;
    sdmabench_route *route;
    sdmabench_queue *queue;
    sdmabench_buffer *to, *from;
    sdmabench_device_queue device_queue;
    sdmabench_device_buffer device_to, device_from;
    CHECK(sdmabench_topology_load(NULL, &topology));
    CHECK(sdmabench_route_choose(topology, 0, 1, SDMABENCH_ROUTE_RUNG_BY_GPU, &route));
    CHECK(sdmabench_queue_open(route, &queue) || sdmabench_queue_export(queue, &device_queue));
    CHECK(sdmabench_buffer_register(topology, 0, inbox, 8, &to));
    CHECK(sdmabench_buffer_register(topology, 0, outbox, 4, &from));
    CHECK(sdmabench_queue_export_buffer(queue, to, &device_to));
    CHECK(sdmabench_queue_export_buffer(queue, from, &device_from));

    receive<<<1, 1>>>(inbox, received);
    CHECK(hipSetDevice(0));
    send<<<1, 1>>>(device_queue, device_to, device_from, outbox);
    CHECK(hipDeviceSynchronize() || hipSetDevice(1) || hipDeviceSynchronize());
    printf("gpu1 received %u\n", *received);

    CHECK(sdmabench_queue_close(queue) || sdmabench_buffer_free(to) || sdmabench_buffer_free(from));
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
    return *received != 42;
}
