/* Picks the engine for gpu0 to gpu1, and times a copy on it. Needs no HIP. */
#include <sdmabench/sdmabench.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(sdmabench_status status)
{
    if (status != SDMABENCH_OK) {
        fprintf(stderr, "copy: %s\n", sdmabench_error_message());
        exit(1);
    }
}

int main(void)
{
    const uint64_t bytes = 1 << 20;
    sdmabench_topology *topology;
    sdmabench_route *route;
    check(sdmabench_topology_load(NULL, &topology));
    check(sdmabench_route_choose(topology, 0, 1, 0, &route));
    printf("engine %d (%s): %s\n", (int)sdmabench_route_get(route, SDMABENCH_ENGINE),
           sdmabench_route_rule(route), sdmabench_route_reason(route));

    /* The data goes from the host to gpu0, to gpu1, and back to the host. */
    const int places[] = {SDMABENCH_HOST, 0, 1, SDMABENCH_HOST};
    sdmabench_buffer *buffers[4];
    for (int i = 0; i < 4; i++)
        check(sdmabench_buffer_allocate(topology, places[i], bytes, 0, &buffers[i]));
    unsigned char *sent = (unsigned char *)sdmabench_buffer_pointer(buffers[0]);
    for (uint64_t i = 0; i < bytes; i++)
        sent[i] = (unsigned char)(i % 251);

    sdmabench_queue *queue;
    uint64_t fence;
    int64_t elapsed_ns;
    check(sdmabench_queue_open(route, &queue));
    for (unsigned i = 0; i < 3; i++) {
        check(sdmabench_queue_timestamp(queue, i));
        check(sdmabench_queue_copy(queue, buffers[i + 1], 0, buffers[i], 0, bytes));
        check(sdmabench_queue_fence(queue, &fence)); /* the next copy reads what this one wrote */
    }
    check(sdmabench_queue_wait(queue, fence, 0));
    check(sdmabench_queue_elapsed_ns(queue, 1, 2, &elapsed_ns));
    int is_wrong = memcmp(sent, sdmabench_buffer_pointer(buffers[3]), bytes) != 0;
    printf("gpu0 to gpu1 took %lld ns; the data is %s\n", (long long)elapsed_ns,
           is_wrong ? "WRONG" : "right");

    check(sdmabench_queue_close(queue));
    for (int i = 0; i < 4; i++)
        check(sdmabench_buffer_free(buffers[i]));
    sdmabench_route_free(route);
    sdmabench_topology_free(topology);
    return is_wrong;
}
