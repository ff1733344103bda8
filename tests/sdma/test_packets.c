#include "support/support.h"

#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "sdma/device_queue.h"
#include "sdma/paper_queue.h"
#include "sdma/queue_control.h"

static uint64_t address_at(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

static bool copy(struct paper_queue *paper, uint64_t to_offset, uint64_t from_offset,
                 uint64_t bytes, struct error *error)
{
    return sdma_queue_copy(&paper->queue, (struct sdma_span){&paper->destination, to_offset},
                           (struct sdma_span){&paper->source, from_offset}, bytes, error);
}

static void assert_encodes(uint64_t bytes, uint64_t chunk_bytes, uint64_t offset)
{
    struct paper_queue *paper = paper_queue(GFX942);
    struct error error;
    assert_true(sdma_queue_set_chunk(&paper->queue, chunk_bytes, &error));
    assert_true(copy(paper, offset, offset / 3, bytes, &error));
    uint64_t covered_bytes = 0;
    for (uint64_t at = 0; at < paper->queue.ring.written_bytes / 4; at += 7) {
        const uint32_t *words = paper->words + at;
        assert_int_equal(words[0], 1);
        assert_true(words[1] < chunk_bytes && words[1] < 1U << 30);
        assert_int_equal(words[2], 0);
        assert_int_equal(address_at(words + 3), paper->source.address + offset / 3 + covered_bytes);
        assert_int_equal(address_at(words + 5),
                         paper->destination.address + offset + covered_bytes);
        covered_bytes += (uint64_t)words[1] + 1;
    }
    assert_int_equal(covered_bytes, bytes);
    assert_int_equal(paper->queue.ring.written_bytes, 28 * divide_up(bytes, chunk_bytes));
    assert_int_equal(paper->doorbell, 0);
}

static void packets_cover_every_awkward_size_exactly(void **state)
{
    (void)state;
    const uint64_t sizes[] = {1,         3,   4097,    4 * MIB - 1, 4 * MIB,     4 * MIB + 1,
                              256 * MIB, GIB, GIB + 1, 4 * GIB,     4 * GIB + 1, 9 * GIB + 7};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_encodes(sizes[i], 4 * MIB, 0);
        assert_encodes(sizes[i], GIB, 5 * GIB + 1);
    }
}

static void packets_cover_seeded_sizes_around_seeded_chunks(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        uint64_t random = seed;
        uint64_t chunk_bytes = 2 + random_below(&random, (GIB >> random_below(&random, 28)) - 1);
        uint64_t bytes =
            chunk_bytes * (1 + random_below(&random, 8)) + random_below(&random, 3) - 1;
        assert_encodes(bytes, chunk_bytes, random_below(&random, 7 * GIB));
    }
}

static void assert_refused(struct paper_queue *paper, bool accepted, const struct error *error,
                           const char *cause)
{
    assert_false(accepted);
    assert_contains(error->message, cause);
    assert_int_equal(paper->queue.ring.written_bytes, 0);
}

static void a_bad_copy_writes_no_packet(void **state)
{
    (void)state;
    struct paper_queue *paper = paper_queue(GFX1100); /* which starts copies with a packet more */
    struct error error;
    assert_refused(paper, copy(paper, 0, 0, 0, &error), &error, "0 bytes");
    assert_refused(paper, copy(paper, 16 * GIB - 1, 0, 2, &error), &error, "the destination");
    assert_refused(paper, copy(paper, 0, 16 * GIB, 1, &error), &error, "the source");
    assert_refused(paper, copy(paper, UINT64_MAX, 0, 2, &error), &error, "overrun");
    assert_refused(paper, copy(paper, 2, 2, UINT64_MAX, &error), &error, "overrun");
    assert_refused(paper, sdma_queue_set_chunk(&paper->queue, GIB + 1, &error), &error, "1 GiB");
    assert_refused(paper, sdma_queue_stamp(&paper->queue, SDMA_STAMP_COUNT, &error), &error,
                   "slots");
    struct sdma_span start = {&paper->source, 0};
    struct sdma_span near = {&paper->source, 99};
    assert_refused(paper, sdma_queue_copy(&paper->queue, near, start, 100, &error), &error,
                   "overlap");
    assert_refused(paper, sdma_queue_copy(&paper->queue, start, near, 100, &error), &error,
                   "overlap");
    paper->queue.has_unfenced_copy = true; /* as within a batch, where copies take a short path */
    paper->queue.ring.free_until_bytes = 1024;
    assert_refused(paper, copy(paper, 0, 0, 0, &error), &error, "0 bytes");
    assert_refused(paper, copy(paper, 16 * GIB - 1, 0, 2, &error), &error, "the destination");
    paper->destination.is_mapped_on[0] = false;
    assert_refused(paper, copy(paper, 0, 0, 1, &error), &error, "not mapped");
}

static void a_bad_rectangle_or_broadcast_writes_no_packet(void **state)
{
    (void)state;
    static const struct {
        struct rectangle shape;
        const char *cause;
    } CASES[] = {
        {{0, 1, 4, 4}, "rows"},
        {{8, 2, 4, 4}, "pitch"},
        {{5, 2, 6, 6}, "multiples of 4"},
        {{16385, 2, 32768, 32768}, "up to 16384"},
        {{16, 2, 16 * MIB, 16 * MIB}, "a pitch of up to"},
        {{16, 16385, MIB, MIB}, "overrun"},
        {{16, UINT64_C(1) << 60, 16, 16}, "overrun"},
    };
    struct paper_queue *paper = paper_queue(GFX942);
    struct sdma_span to = {&paper->destination, 0};
    struct sdma_span from = {&paper->source, 0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_refused(paper,
                       sdma_queue_copy_rectangle(&paper->queue, to, from, CASES[i].shape, &error),
                       &error, CASES[i].cause);
    struct sdma_span also_to = {&paper->destination, GIB + 8};
    assert_refused(paper, sdma_queue_broadcast(&paper->queue, to, also_to, from, 64, &error),
                   &error, "--experimental");
    paper->queue.config.allow_experimental = true;
    assert_refused(paper, sdma_queue_broadcast(&paper->queue, to, also_to, from, 64, &error),
                   &error, "multiples of 32");
}

/* These words are read from ROCr's source, not seen from it: hence --experimental on gfx11. */
static void from_gfx10_on_copies_lie_between_cache_controls(void **state)
{
    (void)state;
    struct paper_queue *paper = paper_queue(GFX1100);
    struct error error;
    assert_true(copy(paper, 0, 0, 1, &error) && copy(paper, 1, 1, 1, &error));
    assert_true(sdma_queue_fence(&paper->queue, &error));
    const uint32_t before[] = {0x111, 0, 0xc3c00000, 0, 0, HEADER_COPY};
    const uint32_t after[] = {0x111, 0, 0x80400000, 0, 0, 0x30005};
    assert_memory_equal(paper->words, before, sizeof before);
    assert_memory_equal(paper->words + 19, after, sizeof after);
}

static void unknown_generations_are_refused(void **state)
{
    (void)state;
    const uint32_t refused[] = {0, 80003, 90000, 90006, 90012, 90403, 90600, 120500, 130000};
    struct generation format;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(packet_format_for(refused[i], &format, &error));
    assert_false(packet_format_for(120500, &format, &error));
    assert_contains(error.message, "gfx1250");
    assert_true(packet_format_for(120001, &format, &error));
    assert_false(format.traits & PACKETS_ARE_COMPARED);
}

static void a_full_ring_times_out_and_is_never_touched_again(void **state)
{
    (void)state;
    struct paper_queue *paper = paper_queue(GFX942);
    struct error error;
    assert_true(sdma_queue_set_chunk(&paper->queue, 64, &error));
    assert_false(copy(paper, 0, 0, GIB, &error));
    assert_int_equal(error.kind, ERROR_HANG);
    assert_contains(error.message, "gpu0 engine 2");
    assert_contains(error.message, "read pointer 0, write pointer 262136");
    assert_contains(error.message, "COPY_LINEAR 64 bytes from 0x7f00fffff000 to 0x7e0000000000");

    paper->read_pointer = paper->write_pointer;
    assert_false(sdma_queue_fence(&paper->queue, &error));
    assert_int_equal(paper->queue.ring.written_bytes, 262136);
}

/* After this a process dies of any system call but read, write and _exit. */
static void submit_without_system_calls(struct paper_queue *paper, int verdict_pipe)
{
    struct error error;
    bool is_right = prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0;
    for (int batch = 0; is_right && batch < 200; batch++) {
        uint64_t doorbell = paper->doorbell;
        for (uint64_t i = 0; i < 256; i++)
            is_right &= copy(paper, i * 4096, i * 4096, 4096, &error);
        is_right &= sdma_queue_stamp(&paper->queue, 0, &error) &&
                    sdma_queue_fence(&paper->queue, &error) && paper->doorbell == doorbell;
        sdma_queue_submit(&paper->queue);
        is_right &= paper->doorbell == paper->queue.ring.written_bytes;
        paper->read_pointer = paper->doorbell;
    }
    syscall(SYS_exit, write(verdict_pipe, &is_right, 1) != 1);
}

static void a_batch_takes_one_doorbell_and_no_system_call_allocation_or_lock(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    struct paper_queue *paper = paper_queue(GFX942);
    skip_if(prctl(PR_GET_SECCOMP) != 0, "a container's seccomp filter rules out the strict mode");
    pid_t child = fork();
    if (child == 0)
        submit_without_system_calls(paper, ends[1]);
    close(ends[1]);
    bool is_right = false;
    assert_int_equal(read(ends[0], &is_right, 1), 1);
    assert_true(is_right);
    assert_int_equal(waitpid(child, NULL, 0), child);

    const char *imports = run_expecting(0, "nm -u $(find " BUILD_DIR "/src/sdma -name ring.c.o -o "
                                           "-name queue_packets.c.o)")
                              .out;
    assert_contains(imports, "ring_publish");
    assert_lacks(imports, "alloc\n");
    assert_lacks(imports, "pthread_");
}

static volatile uint32_t late_flag;

static void *come_late_to_an_await(void *argument)
{
    volatile struct sdmabench_device_await_record *record = argument;
    clock_sleep_ns(20 * NS_PER_MS);
    record->flag_low = (uint32_t)(uintptr_t)&late_flag;
    record->flag_high = (uint32_t)((uintptr_t)&late_flag >> 32);
    record->value = 5;
    record->entered = record->published;
    for (int naps = 0; naps < 2000 && late_flag != 5; naps++)
        clock_sleep_ns(NS_PER_MS);
    record->passed = record->published;
    return NULL;
}

/* The simulator's read pointer never runs ahead, but nothing promises that of an engine's. */
static void a_kernels_await_is_released_although_every_packet_was_fetched(void **state)
{
    (void)state;
    struct device_queue queue = {.queue = paper_queue(90402)->queue};
    volatile struct sdmabench_device_await_record *record = &queue_control(&queue.queue)->await;
    pthread_t engine;
    queue.queue.config.timeout_ns = 60 * NS_PER_SECOND;
    record->published = 26;
    assert_int_equal(pthread_create(&engine, NULL, come_late_to_an_await, (void *)record), 0);
    device_queue_release_awaits(&queue);
    pthread_join(engine, NULL);
    assert_int_equal(late_flag, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_cover_every_awkward_size_exactly),
        cmocka_unit_test(packets_cover_seeded_sizes_around_seeded_chunks),
        cmocka_unit_test(a_bad_copy_writes_no_packet),
        cmocka_unit_test(a_bad_rectangle_or_broadcast_writes_no_packet),
        cmocka_unit_test(from_gfx10_on_copies_lie_between_cache_controls),
        cmocka_unit_test(a_batch_takes_one_doorbell_and_no_system_call_allocation_or_lock),
        cmocka_unit_test(unknown_generations_are_refused),
        cmocka_unit_test(a_full_ring_times_out_and_is_never_touched_again),
        cmocka_unit_test(a_kernels_await_is_released_although_every_packet_was_fetched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
