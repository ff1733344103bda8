/* Sends one of each packet that only the library has, to match what rocr_copy sends. */
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

int main(void)
{
    sdmabench_topology *topology = NULL;
    sdmabench_route *route = NULL;
    sdmabench_queue *queue;
    sdmabench_buffer *host, *gpu;
    int failed =
        sdmabench_topology_load(NULL, &topology) ||
        sdmabench_route_choose(topology, SDMABENCH_HOST, 0, 0, &route) ||
        sdmabench_queue_open(route, &queue) ||
        sdmabench_buffer_allocate(topology, SDMABENCH_HOST, MIB, 0, &host) ||
        sdmabench_buffer_allocate(topology, 0, 2 * MIB, 0, &gpu) ||
        !memset(sdmabench_buffer_pointer(host), 0, 4) || sdmabench_queue_await(queue, host, 0, 0) ||
        sdmabench_queue_copy_strided(queue, &(sdmabench_copy){gpu, 0, host, 0, 32}, 3, 64, 40) ||
        sdmabench_queue_fill(queue, gpu, 0, 2 * MIB, 0x12345678) ||
        sdmabench_queue_signal64(queue, host, 8, 1) ||
        sdmabench_queue_add(queue, host, 8, UINT64_MAX) || sdmabench_queue_close(queue) ||
        sdmabench_buffer_free(host) || sdmabench_buffer_free(gpu);
    fputs(sdmabench_error_message(), stderr);
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
    return failed;
}
