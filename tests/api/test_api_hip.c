/* The library in a process with the real HIP. The tests run in order, as a program would. */
#include <string.h>

#include "api/api.h"
#include "api/hip/hip_runtime.h"
#include "base/data_pattern.h"

enum {
    DATA_BYTES = 100000
};

static void *on_gpu(int gpu)
{
    void *memory = NULL;
    assert_int_equal(hipSetDevice(gpu) || hipMalloc(&memory, DATA_BYTES) || hipSetDevice(0), 0);
    return memory;
}

static void no_queue_is_opened_before_hip_starts(void **state)
{
    (void)state;
    sdmabench_queue *queue;
    sdmabench_route *route = choose(0, 1, 0);
    assert_refused(sdmabench_queue_open(route, &queue), SDMABENCH_INVALID, "call hipInit first");
    sdmabench_route_free(route);
    /* The driver is open by now, and that must not have cost HIP its events or its GPUs. */
    assert_int_equal(hipInit(0), 0);
    for (int ordinal = 0; ordinal < 2; ordinal++) {
        char pci[32];
        int gpu = -1;
        assert_int_equal(hipDeviceGetPCIBusId(pci, sizeof pci, ordinal), 0);
        assert_ok(sdmabench_topology_find_gpu(topology, pci, &gpu));
        assert_int_equal(gpu, ordinal);
    }
}

static void a_peers_memory_needs_peer_access(void **state)
{
    (void)state;
    uint8_t *remote = on_gpu(1);
    sdmabench_buffer *buffer;
    sdmabench_buffer *local = allocate(0, 4, 0);
    sdmabench_queue *queue = open_small_queue(0, 1, 0, PATIENT_NS);
    assert_refused(sdmabench_buffer_register(topology, 0, remote, 4, &buffer), SDMABENCH_INVALID,
                   "on gpu0, which would copy it: call hipDeviceEnablePeerAccess");
    assert_ok(sdmabench_buffer_register(topology, 1, remote, 4, &buffer));
    assert_refused(sdmabench_queue_copy(queue, buffer, 0, local, 0, 4), SDMABENCH_INVALID,
                   "hipDeviceEnablePeerAccess");
    assert_int_equal(hipDeviceEnablePeerAccess(1, 0), 0);
    assert_refused(sdmabench_queue_copy(queue, buffer, 0, local, 0, 4), SDMABENCH_INVALID,
                   "register it again");
    assert_ok(sdmabench_buffer_free(buffer));
    assert_ok(sdmabench_buffer_free(local));
    assert_ok(sdmabench_queue_close(queue));
}

static void copies_move_hips_memory_until_hip_frees_it(void **state)
{
    (void)state;
    static uint8_t sent[DATA_BYTES];
    static uint8_t received[DATA_BYTES];
    const uint64_t bytes = DATA_BYTES - 3;
    uint8_t *memory[] = {on_gpu(0), on_gpu(1), NULL};
    sdmabench_buffer *buffers[3];
    uint64_t fence;
    content_fill(sent, DATA_BYTES, (struct content){.seed = 1});
    assert_int_equal(hipHostMalloc((void **)&memory[2], DATA_BYTES, 0), 0);
    assert_int_equal(hipMemcpy(memory[0], sent, DATA_BYTES, hipMemcpyDefault), 0);
    for (int i = 0; i < 3; i++)
        assert_ok(sdmabench_buffer_register(topology, 0, memory[i] + 3, bytes, &buffers[i]));

    sdmabench_queue *queue = open_small_queue(0, 1, 0, PATIENT_NS);
    assert_ok(sdmabench_queue_copy(queue, buffers[1], 0, buffers[0], 0, bytes));
    assert_ok(sdmabench_queue_copy(queue, buffers[2], 0, buffers[0], 0, bytes));
    assert_ok(sdmabench_queue_fence(queue, &fence));
    assert_ok(sdmabench_queue_wait(queue, fence, 0));
    assert_int_equal(hipMemcpy(received, memory[1], DATA_BYTES, hipMemcpyDefault), 0);
    assert_memory_equal(received + 3, sent + 3, bytes);
    assert_memory_equal(memory[2] + 3, sent + 3, bytes);

    assert_int_equal(hipFree(memory[1]), 0);
    assert_refused(sdmabench_queue_copy(queue, buffers[1], 0, buffers[0], 0, bytes),
                   SDMABENCH_INVALID, "HIP has freed it");
    assert_ok(sdmabench_queue_close(queue));
    for (int i = 0; i < 3; i++)
        assert_ok(sdmabench_buffer_free(buffers[i]));
}

static void other_pointers_are_refused(void **state)
{
    (void)state;
    sdmabench_buffer *buffer;
    assert_refused(sdmabench_buffer_register(topology, 0, &buffer, 8, &buffer), SDMABENCH_INVALID,
                   "not memory from hipMalloc");
    assert_refused(
        sdmabench_buffer_register(topology, 0, on_gpu(0), 2 * (uint64_t)DATA_BYTES, &buffer),
        SDMABENCH_INVALID, "overrun HIP's allocation");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_queue_is_opened_before_hip_starts),
        cmocka_unit_test(a_peers_memory_needs_peer_access),
        cmocka_unit_test(copies_move_hips_memory_until_hip_frees_it),
        cmocka_unit_test(other_pointers_are_refused),
    };
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
