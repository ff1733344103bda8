#include "api/api.h"

sdmabench_topology *topology;

int load_topology(void **state)
{
    (void)state;
    return sdmabench_topology_load(NULL, &topology) != SDMABENCH_OK;
}

int free_topology(void **state)
{
    (void)state;
    sdmabench_topology_free(topology);
    topology = NULL;
    return 0;
}

sdmabench_route *choose(int source, int destination, unsigned flags)
{
    sdmabench_route *route;
    assert_ok(sdmabench_route_choose(topology, source, destination, flags, &route));
    return route;
}

sdmabench_queue *open_small_queue(int source, int destination, unsigned flags, int64_t timeout_ns)
{
    sdmabench_route *route = choose(source, destination, flags);
    sdmabench_queue *queue;
    assert_ok(sdmabench_route_set(route, SDMABENCH_RING_BYTES, SMALL_RING_BYTES));
    assert_ok(sdmabench_route_set(route, SDMABENCH_CHUNK_BYTES, SMALL_CHUNK_BYTES));
    assert_ok(sdmabench_route_set(route, SDMABENCH_TIMEOUT_NS, timeout_ns));
    assert_ok(sdmabench_queue_open(route, &queue));
    sdmabench_route_free(route);
    return queue;
}

sdmabench_buffer *allocate(int place, uint64_t bytes, unsigned flags)
{
    sdmabench_buffer *buffer;
    assert_ok(sdmabench_buffer_allocate(topology, place, bytes, flags, &buffer));
    return buffer;
}
