/* Queues made by the real libhsakmt. Runs under kfdsim, which faults on any broken rule. */
#include "support/support.h"

#include <inttypes.h>
#include <numaif.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/data_pattern.h"
#include "sdma/queue.h"

enum {
    BUFFER_BYTES = 1 << 16
};

static struct machine machine;
static struct sdma_gpu gpu;
static struct error error;

static struct sdma_queue_config on_engine(uint32_t engine)
{
    return (struct sdma_queue_config){.has_engine = true,
                                      .engine = engine,
                                      .ring_bytes = 4096,
                                      .timeout_ns = 30 * NS_PER_SECOND,
                                      .allow_experimental = true};
}

static int open_gpu(void **state)
{
    (void)state;
    return !(machine_load(NULL, &machine, &error) && machine.simulated &&
             sdma_open(false, &error) && sdma_gpu_find(machine.gpus[1], &gpu, &error));
}

static int close_gpu(void **state)
{
    (void)state;
    sdma_close();
    machine_free(&machine);
    return 0;
}

static struct sdma_buffer host_buffer(struct content content)
{
    struct sdma_buffer buffer;
    assert_true(sdma_buffer_allocate(SDMA_HOST_PINNED, BUFFER_BYTES, -1,
                                     &(const struct sdma_gpu *){&gpu}, 1, &buffer, &error));
    content_fill((void *)buffer.address, BUFFER_BYTES, content);
    return buffer;
}

/* Adds a seeded packet, and does to `model` what the engine should do to the destination. */
static bool add_something(struct sdma_queue *queue, uint64_t *random, struct sdma_span to,
                          struct sdma_span from, uint8_t *model)
{
    const uint8_t *data = (const uint8_t *)from.buffer->address + from.offset_bytes;
    uint64_t bytes = 1 + random_below(random, 700);
    struct rectangle shape = {1 + bytes % 60, 1 + bytes % 7, 64, 64};
    switch (random_below(random, 5)) {
    case 0:
        return sdma_queue_fence(queue, &error);
    case 1:
        return sdma_queue_stamp(queue, (uint32_t)bytes % SDMA_STAMP_COUNT, &error);
    case 2:
        for (uint64_t row = 0; row < shape.row_count; row++)
            memcpy(model + to.offset_bytes + row * 64, data + row * 64, shape.row_bytes);
        return sdma_queue_copy_rectangle(queue, to, from, shape, &error);
    case 3:
        memcpy(model + to.offset_bytes, data, bytes);
        memcpy(model + to.offset_bytes + 1024, data, bytes);
        return sdma_queue_broadcast(
            queue, to, (struct sdma_span){to.buffer, to.offset_bytes + 1024}, from, bytes, &error);
    default:
        to.offset_bytes += bytes % 31;
        memcpy(model + to.offset_bytes, data, bytes);
        return sdma_queue_copy(queue, to, from, bytes, &error);
    }
}

static void a_one_page_ring_survives_many_laps_of_mixed_packets(void **state)
{
    (void)state;
    static uint8_t model[BUFFER_BYTES];
    struct sdma_buffer source = host_buffer((struct content){.seed = 1});
    struct sdma_buffer destination = host_buffer(POISON);
    content_fill(model, BUFFER_BYTES, POISON);
    struct sdma_queue queue;
    assert_true(sdma_queue_create(&gpu, on_engine(5), &queue, &error));
    assert_true(sdma_queue_set_chunk(&queue, 256, &error));
    for (uint64_t seed = 0; seed < seed_count(20); seed++) {
        uint64_t random = seed;
        for (int i = 0; i < 1000; i++) {
            struct sdma_span to = {&destination, 32 * random_below(&random, 1900)};
            struct sdma_span from = {&source, 4 * random_below(&random, 15000)};
            assert_true(add_something(&queue, &random, to, from, model));
            if (random_below(&random, 200) == 0)
                sdma_queue_submit(&queue);
        }
        assert_true(sdma_queue_fence(&queue, &error));
        assert_true(sdma_queue_wait(&queue, queue.last_fence, &error));
        assert_memory_equal((void *)destination.address, model, BUFFER_BYTES);
    }
    assert_true(queue.ring.written_bytes > UINT64_C(100) * 4096);
    assert_true(sdma_queue_destroy(&queue, &error));
    sdma_buffer_free(&source);
    sdma_buffer_free(&destination);
}

static void destroying_finishes_what_was_submitted_and_drops_the_rest(void **state)
{
    (void)state;
    struct content data = {.seed = 2};
    struct sdma_buffer source = host_buffer(data);
    for (int submits = 0; submits < 2; submits++) {
        struct sdma_buffer destination = host_buffer(POISON);
        struct sdma_queue queue;
        assert_true(sdma_queue_create(&gpu, on_engine(2), &queue, &error));
        assert_true(sdma_queue_copy(&queue, (struct sdma_span){&destination, 0},
                                    (struct sdma_span){&source, 0}, BUFFER_BYTES, &error));
        if (submits)
            sdma_queue_submit(&queue);
        assert_true(sdma_queue_destroy(&queue, &error));
        assert_int_equal(content_find_mismatch((void *)destination.address, BUFFER_BYTES,
                                               submits ? data : POISON),
                         BUFFER_BYTES);
        sdma_buffer_free(&destination);
    }
    sdma_buffer_free(&source);
}

static void host_buffers_are_kept_from_numa_balancing_and_fork(void **state)
{
    (void)state;
    struct sdma_buffer buffer = host_buffer(POISON);
    int mode = MPOL_DEFAULT;
    if (get_mempolicy(&mode, NULL, 0, (void *)buffer.address, MPOL_F_ADDR) == 0)
        assert_int_not_equal(mode, MPOL_DEFAULT);
    assert_contains(run_expecting(0, "sed -n '/^%" PRIx64 "-/,/VmFlags/p' /proc/%d/smaps",
                                  buffer.address, getpid())
                        .out,
                    " dc ");
    sdma_buffer_free(&buffer);
}

static void an_engine_that_does_not_exist_never_reaches_the_driver(void **state)
{
    (void)state;
    const uint32_t engines[] = {16, 99, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        struct sdma_queue queue;
        assert_false(sdma_queue_create(&gpu, on_engine(engines[i]), &queue, &error));
        assert_int_equal(error.kind, ERROR_INPUT);
        assert_lacks(error.message, "hsaKmt");
    }
}

static void a_ninth_queue_names_the_full_engine(void **state)
{
    (void)state;
    static struct sdma_queue queues[9];
    for (size_t i = 0; i < 8; i++)
        assert_true(sdma_queue_create(&gpu, on_engine(3), &queues[i], &error));
    assert_false(sdma_queue_create(&gpu, on_engine(3), &queues[8], &error));
    assert_int_equal(error.kind, ERROR_BUSY);
    assert_contains(error.message, "gpu1 engine 3");
    for (size_t i = 0; i < 8; i++)
        assert_true(sdma_queue_destroy(&queues[i], &error));
}

static void an_uncompared_generation_needs_consent(void **state)
{
    (void)state;
    struct sdma_gpu other = gpu;
    other.format.traits &= ~(unsigned)PACKETS_ARE_COMPARED;
    struct sdma_queue_config config = on_engine(0);
    config.allow_experimental = false;
    struct sdma_queue queue;
    assert_false(sdma_queue_create(&other, config, &queue, &error));
    assert_contains(error.message, "--experimental");
}

static void destroying_and_a_ring_that_stays_full_release_an_await(void **state)
{
    (void)state;
    struct sdma_buffer flags = host_buffer(POISON);
    const volatile uint32_t *words = (const uint32_t *)flags.address;
    for (uint32_t fills_ring = 0; fills_ring < 2; fills_ring++) {
        struct sdma_queue queue;
        assert_true(sdma_queue_create(&gpu, on_engine(2), &queue, &error));
        assert_true(sdma_queue_await(&queue, (struct sdma_span){&flags, 0}, fills_ring, &error));
        assert_true(
            sdma_queue_signal(&queue, (struct sdma_span){&flags, 4}, fills_ring, 4, &error));
        sdma_queue_submit(&queue);
        if (fills_ring) {
            queue.config.timeout_ns = 200 * NS_PER_MS;
            for (int i = 0; sdma_queue_fence(&queue, &error); i++)
                assert_true(i < 4096);
            assert_contains(error.message, "at packet POLL_REGMEM for value 1");
            assert_int_equal(words[0], 1);
        }
        assert_true(sdma_queue_destroy(&queue, &error));
        assert_int_equal(words[1], fills_ring);
    }
    sdma_buffer_free(&flags);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_one_page_ring_survives_many_laps_of_mixed_packets),
        cmocka_unit_test(destroying_finishes_what_was_submitted_and_drops_the_rest),
        cmocka_unit_test(destroying_and_a_ring_that_stays_full_release_an_await),
        cmocka_unit_test(host_buffers_are_kept_from_numa_balancing_and_fork),
        cmocka_unit_test(an_engine_that_does_not_exist_never_reaches_the_driver),
        cmocka_unit_test(a_ninth_queue_names_the_full_engine),
        cmocka_unit_test(an_uncompared_generation_needs_consent),
    };
    return cmocka_run_group_tests(tests, open_gpu, close_gpu);
}
