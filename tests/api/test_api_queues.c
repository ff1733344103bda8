/* Queues that the host submits to, with no HIP. Copies between gpu2 and gpu1 hang. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/api.h"
#include "base/data_pattern.h"
#include "base/numbers.h"

enum {
    DATA_BYTES = 65536,
    HOPS = 4
};

/* Returns NULL, or what went wrong: cmocka's assertions are for the main thread. */
static void *relay_random_ranges(void *queue)
{
    const int places[HOPS] = {SDMABENCH_HOST, 0, 1, SDMABENCH_HOST};
    sdmabench_buffer *buffers[HOPS];
    uint8_t expected[DATA_BYTES];
    int status = 0;
    for (int i = 0; i < HOPS; i++)
        if (sdmabench_buffer_allocate(topology, places[i], DATA_BYTES, 0, &buffers[i]))
            return "allocating failed";
    uint8_t *sent = sdmabench_buffer_pointer(buffers[0]);
    uint8_t *received = sdmabench_buffer_pointer(buffers[HOPS - 1]);
    for (uint64_t seed = 0; seed < seed_count(20) && !status; seed++) {
        uint64_t random = seed;
        uint64_t bytes = 1 + random_below(&random, DATA_BYTES);
        uint64_t offsets[HOPS];
        uint64_t fence = 0;
        for (int i = 0; i < HOPS; i++)
            offsets[i] = random_below(&random, DATA_BYTES - bytes + 1);
        content_fill(sent, DATA_BYTES, (struct content){.seed = random ^ (uint64_t)queue});
        memcpy(expected, received, DATA_BYTES);
        memcpy(expected + offsets[HOPS - 1], sent + offsets[0], bytes);
        for (int i = 1; i < HOPS && !status; i++)
            status = sdmabench_queue_copy(queue, buffers[i], offsets[i], buffers[i - 1],
                                          offsets[i - 1], bytes) ||
                     sdmabench_queue_fence(queue, &fence);
        status = status || sdmabench_queue_wait(queue, fence, UINT64_MAX) ||
                 memcmp(expected, received, DATA_BYTES) != 0;
    }
    for (int i = 0; i < HOPS; i++)
        status |= (int)sdmabench_buffer_free(buffers[i]);
    return status ? "a call failed, or the data is wrong" : NULL;
}

static void threads_copy_over_many_laps_of_their_own_rings(void **state)
{
    (void)state;
    sdmabench_queue *queues[3];
    pthread_t threads[COUNT_OF(queues)];
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        queues[i] = open_small_queue((int)i % 2, 1 - (int)i % 2, 0, PATIENT_NS);
        assert_int_equal(pthread_create(&threads[i], NULL, relay_random_ranges, queues[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        void *problem;
        pthread_join(threads[i], &problem);
        assert_string_equal(problem ? problem : "", "");
        assert_ok(sdmabench_queue_close(queues[i]));
    }
}

static void fences_signals_and_timestamps_complete_in_order(void **state)
{
    (void)state;
    sdmabench_queue *queue = open_small_queue(0, SDMABENCH_HOST, 0, PATIENT_NS);
    sdmabench_buffer *host = allocate(SDMABENCH_HOST, 8, 0);
    sdmabench_buffer *gpu = allocate(0, 8, SDMABENCH_BUFFER_UNCACHED);
    uint32_t *words = memset(sdmabench_buffer_pointer(host), 0, 8);
    uint64_t fence;
    int64_t elapsed_ns = 0;
    assert_ok(sdmabench_queue_timestamp(queue, 0));
    assert_ok(sdmabench_queue_signal(queue, gpu, 4, 77));
    assert_ok(sdmabench_queue_copy(queue, host, 0, gpu, 4, 4));
    assert_ok(sdmabench_queue_signal(queue, host, 4, 78));
    assert_ok(sdmabench_queue_timestamp(queue, 63));
    assert_ok(sdmabench_queue_fence(queue, &fence));

    assert_int_equal(sdmabench_queue_poll(queue, fence), SDMABENCH_BUSY);
    assert_refused(sdmabench_queue_elapsed_ns(queue, 0, 63, &elapsed_ns), SDMABENCH_BUSY, "slot 0");
    assert_refused(sdmabench_buffer_free(gpu), SDMABENCH_BUSY, "wait for a fence");
    assert_ok(sdmabench_queue_submit(queue));
    for (int i = 0; i < 60000 && sdmabench_queue_poll(queue, fence) == SDMABENCH_BUSY; i++)
        usleep(1000);
    assert_int_equal(words[0], 77);
    assert_int_equal(words[1], 78);
    assert_ok(sdmabench_queue_elapsed_ns(queue, 0, 63, &elapsed_ns));
    assert_near((double)elapsed_ns, 2000, 0.55); /* the simulator's cost of one copy packet */
    assert_ok(sdmabench_buffer_free(gpu));

    /* Closing finishes what was never submitted. */
    assert_ok(sdmabench_queue_signal(queue, host, 0, 79));
    assert_int_equal(sdmabench_buffer_free(host), SDMABENCH_BUSY);
    assert_ok(sdmabench_queue_close(queue));
    assert_int_equal(words[0], 79);
    assert_ok(sdmabench_buffer_free(host));
}

/* The simulator would fail the whole program if one of these reached an engine. */
static void bad_ranges_add_no_packet(void **state)
{
    (void)state;
    sdmabench_queue *queue = open_small_queue(0, 1, 0, PATIENT_NS);
    sdmabench_buffer *a = allocate(0, 100, 0);
    sdmabench_buffer *b = allocate(1, 100, 0);
    const sdmabench_status invalid = SDMABENCH_INVALID;
    assert_refused(sdmabench_queue_copy(queue, a, 0, b, 0, 0), invalid, "0 bytes");
    assert_refused(sdmabench_queue_copy(queue, a, 1, b, 0, 100), invalid,
                   "overrun the destination");
    assert_refused(sdmabench_queue_copy(queue, a, 0, b, UINT64_MAX, 2), invalid,
                   "overrun the source");
    assert_refused(sdmabench_queue_copy(queue, a, 9, a, 0, 10), invalid, "overlap");
    assert_refused(sdmabench_queue_copy(queue, a, 0, NULL, 0, 1), invalid, "NULL");
    assert_refused(sdmabench_queue_signal(queue, a, 2, 1), invalid, "multiple of 4");
    assert_refused(sdmabench_queue_signal(queue, a, 100, 1), invalid,
                   "overrun the signal's buffer");
    assert_refused(sdmabench_queue_timestamp(queue, 64), invalid, "0 to 63");
    assert_refused(sdmabench_queue_elapsed_ns(queue, 1, 1, &(int64_t){0}), invalid, "no timestamp");
    assert_refused(sdmabench_queue_wait(queue, 1, 0), invalid, "no fence 1");
    assert_refused(sdmabench_queue_export(queue, &(sdmabench_device_queue){0}), invalid,
                   "lacks SDMABENCH_ROUTE_RUNG_BY_GPU");
    assert_ok(sdmabench_buffer_free(a));
    assert_ok(sdmabench_buffer_free(b));
    assert_refused(sdmabench_buffer_allocate(topology, 0, 0, 0, &a), invalid, "size");
    assert_refused(sdmabench_buffer_allocate(topology, 0, UINT64_C(1) << 44, 0, &a),
                   SDMABENCH_UNAVAILABLE, "VRAM");
    assert_refused(sdmabench_buffer_register(topology, 0, &queue, 8, &a), invalid,
                   "HIP has not started");
    assert_ok(sdmabench_queue_close(queue));
}

static void a_full_engine_is_busy(void **state)
{
    (void)state;
    sdmabench_queue *queues[8];
    sdmabench_queue *extra;
    sdmabench_route *route = choose(0, 1, 0);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        assert_ok(sdmabench_queue_open(route, &queues[i]));
    assert_refused(sdmabench_queue_open(route, &extra), SDMABENCH_BUSY, "the engine is full");
    assert_null(extra);
    /* One free slot is enough for a queue that kernels submit to. */
    assert_ok(sdmabench_queue_close(queues[0]));
    queues[0] = open_small_queue(0, 1, SDMABENCH_ROUTE_RUNG_BY_GPU, PATIENT_NS);
    assert_refused(sdmabench_queue_submit(queues[0]), SDMABENCH_INVALID, "only kernels");
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        assert_ok(sdmabench_queue_close(queues[i]));
    sdmabench_route_free(route);
}

static void a_hang_retires_the_queue_and_keeps_its_buffers(void **state)
{
    (void)state;
    sdmabench_queue *queue = open_small_queue(2, 1, 0, PATIENT_NS);
    sdmabench_buffer *from = allocate(2, 64, 0);
    sdmabench_buffer *to = allocate(1, 64, 0);
    uint64_t fence;
    assert_ok(sdmabench_queue_copy(queue, to, 0, from, 0, 64));
    assert_ok(sdmabench_queue_fence(queue, &fence));
    assert_refused(sdmabench_queue_wait(queue, fence, 50000000), SDMABENCH_HUNG, "within 0.05 s");
    assert_refused(sdmabench_queue_copy(queue, to, 0, from, 0, 64), SDMABENCH_HUNG,
                   "only be closed");
    assert_int_equal(sdmabench_buffer_free(to), SDMABENCH_BUSY);
    assert_int_equal(sdmabench_queue_close(queue), SDMABENCH_HUNG);
    assert_ok(sdmabench_buffer_free(to));
    assert_ok(sdmabench_buffer_free(from));
}

static void a_forked_child_is_refused(void **state)
{
    (void)state;
    sdmabench_queue *queue = open_small_queue(0, 1, 0, PATIENT_NS);
    int status = -1;
    pid_t child = fork();
    if (child == 0)
        _exit(sdmabench_queue_timestamp(queue, 0) != SDMABENCH_INVALID ||
              !strstr(sdmabench_error_message(), "fork()"));
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    assert_ok(sdmabench_queue_close(queue));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_copy_over_many_laps_of_their_own_rings),
        cmocka_unit_test(fences_signals_and_timestamps_complete_in_order),
        cmocka_unit_test(bad_ranges_add_no_packet),
        cmocka_unit_test(a_full_engine_is_busy),
        cmocka_unit_test(a_hang_retires_the_queue_and_keeps_its_buffers),
        cmocka_unit_test(a_forked_child_is_refused),
    };
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
