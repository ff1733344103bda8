/* Lists, strides, fills, signals, additions and awaits, on queues that the host submits to. */
#include <string.h>
#include <time.h>

#include "api/api.h"
#include "base/clock.h"
#include "base/data_pattern.h"
#include "base/numbers.h"

enum {
    DATA_BYTES = 5 << 20, /* more than two fill packets */
    SMALL_BYTES = 65536,
};

static const sdmabench_status INVALID = SDMABENCH_INVALID;

/* All in host memory, so that the test can look at it. */
static sdmabench_queue *queue;
static sdmabench_buffer *from, *to, *words;
static uint8_t *sent, *received, *expected;
static volatile uint32_t *flags;

static int open_rig(void **state)
{
    (void)state;
    queue = open_small_queue(0, SDMABENCH_HOST, 0, PATIENT_NS);
    from = allocate(SDMABENCH_HOST, SMALL_BYTES, 0);
    to = allocate(SDMABENCH_HOST, DATA_BYTES, 0);
    words = allocate(SDMABENCH_HOST, 64, 0);
    sent = sdmabench_buffer_pointer(from);
    content_fill(sent, SMALL_BYTES, (struct content){.seed = 1});
    received = memset(sdmabench_buffer_pointer(to), 0, DATA_BYTES);
    flags = memset(sdmabench_buffer_pointer(words), 0, 64);
    expected = test_calloc(1, DATA_BYTES);
    return 0;
}

static int check_and_close_rig(void **state)
{
    (void)state;
    assert_ok(sdmabench_queue_close(queue));
    assert_int_equal(memcmp(received, expected, DATA_BYTES), 0);
    test_free(expected);
    return sdmabench_buffer_free(from) || sdmabench_buffer_free(to) || sdmabench_buffer_free(words);
}

static uint64_t fence(void)
{
    uint64_t number;
    assert_ok(sdmabench_queue_fence(queue, &number));
    return number;
}

static void copy_bytes_at(uint64_t offset_bytes)
{
    assert_ok(sdmabench_queue_copy(queue, to, offset_bytes, from, offset_bytes, 100));
    memcpy(expected + offset_bytes, sent + offset_bytes, 100);
}

static void close_with(sdmabench_status status, const char *cause)
{
    assert_refused(sdmabench_queue_close(queue), status, cause);
    queue = NULL;
}

static void a_list_is_copied_whole_or_not_at_all(void **state)
{
    (void)state;
    static sdmabench_copy list[600]; /* several laps of the ring */
    sdmabench_buffer *other = allocate(SDMABENCH_HOST, SMALL_BYTES, 0);
    content_fill(sdmabench_buffer_pointer(other), SMALL_BYTES, (struct content){.seed = 2});
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(list); i++)
        list[i] = (sdmabench_copy){to, i * 2000, i % 7 < 5 ? from : other,
                                   random_below(&random, 60000), 1 + random_below(&random, 2000)};
    list[599].source_offset_bytes = SMALL_BYTES;
    assert_refused(sdmabench_queue_copy_list(queue, list, 600), INVALID, "copy 599 of the list: ");
    list[599].source = NULL;
    assert_refused(sdmabench_queue_copy_list(queue, list, 600), INVALID, "buffer is NULL");
    assert_ok(sdmabench_queue_copy_list(queue, NULL, 0));
    assert_ok(sdmabench_queue_wait(queue, fence(), 0));
    assert_int_equal(memcmp(received, expected, DATA_BYTES), 0);

    assert_ok(sdmabench_queue_copy_list(queue, list, 599));
    for (size_t i = 0; i < 599; i++)
        memcpy(expected + list[i].destination_offset_bytes,
               (uint8_t *)sdmabench_buffer_pointer(list[i].source) + list[i].source_offset_bytes,
               list[i].bytes);
    assert_int_equal(sdmabench_buffer_free(other), SDMABENCH_BUSY);
    assert_ok(sdmabench_queue_wait(queue, fence(), 0));
    assert_ok(sdmabench_buffer_free(other));
}

static void strided_copies_take_any_shape(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (uint64_t i = 0; i < 40; i++) {
        /* Multiples of 4 fit the strided packet; the others become a copy for each row. */
        uint64_t unit = i % 2 ? 1 : 4;
        sdmabench_copy row = {to, i * SMALL_BYTES + unit * random_below(&random, 9), from,
                              unit * random_below(&random, 9), 1 + random_below(&random, 200)};
        uint64_t row_count = 1 + random_below(&random, 50);
        uint64_t to_pitch = round_up(row.bytes + random_below(&random, 500), unit);
        uint64_t from_pitch = round_up(row.bytes + random_below(&random, 500), unit);
        assert_ok(sdmabench_queue_copy_strided(queue, &row, row_count, to_pitch, from_pitch));
        for (uint64_t j = 0; j < row_count; j++)
            memcpy(expected + row.destination_offset_bytes + j * to_pitch,
                   sent + row.source_offset_bytes + j * from_pitch, row.bytes);
    }
    for (uint64_t pitch = 8; pitch <= 9; pitch++) {
        sdmabench_copy row = {to, DATA_BYTES - 16, from, 0, 8};
        assert_refused(sdmabench_queue_copy_strided(queue, &row, 3, pitch, 8), INVALID,
                       "overrun the destination");
        assert_refused(sdmabench_queue_copy_strided(queue, &row, 2, 8, pitch * SMALL_BYTES + pitch),
                       INVALID, "overrun the source");
        assert_refused(sdmabench_queue_copy_strided(queue, &row, (UINT64_C(1) << 61) + 1, pitch, 8),
                       INVALID, "overrun");
        assert_refused(sdmabench_queue_copy_strided(queue, &row, 0, pitch, 8), INVALID, "rows");
        assert_refused(sdmabench_queue_copy_strided(queue, &row, 2, pitch, 4), INVALID, "pitch");
        row = (sdmabench_copy){to, 0, to, 16, 8};
        assert_refused(sdmabench_queue_copy_strided(queue, &row, 3, pitch, 8), INVALID, "overlap");
    }
}

static void a_fill_covers_exactly_its_range(void **state)
{
    (void)state;
    const uint32_t pattern = 0x01020304;
    assert_ok(sdmabench_queue_fill(queue, to, 4, DATA_BYTES - 16, pattern));
    assert_ok(sdmabench_queue_fill(queue, to, DATA_BYTES - 8, 4, pattern));
    for (size_t at = 4; at < DATA_BYTES - 4; at += sizeof pattern)
        if (at != DATA_BYTES - 12)
            memcpy(expected + at, &pattern, sizeof pattern);
    assert_refused(sdmabench_queue_fill(queue, to, 2, 4, 1), INVALID, "multiples of 4");
    assert_refused(sdmabench_queue_fill(queue, to, 0, 6, 1), INVALID, "multiples of 4");
    assert_refused(sdmabench_queue_fill(queue, to, 0, 0, 1), INVALID, "some bytes");
    assert_refused(sdmabench_queue_fill(queue, to, 4, DATA_BYTES, 1), INVALID, "overrun");
}

static void wide_signals_and_additions_carry_all_64_bits(void **state)
{
    (void)state;
    assert_ok(sdmabench_queue_signal64(queue, words, 8, UINT64_C(0x1ffffffff)));
    assert_ok(sdmabench_queue_add(queue, words, 8, UINT64_C(0x500000003)));
    assert_refused(sdmabench_queue_signal64(queue, words, 4, 1), INVALID, "multiple of 8");
    assert_refused(sdmabench_queue_add(queue, words, 4, 1), INVALID, "multiple of 8");
    assert_refused(sdmabench_queue_add(queue, words, 64, 1), INVALID, "overrun");
    assert_ok(sdmabench_queue_wait(queue, fence(), 0));
    assert_int_equal(flags[2], 2);
    assert_int_equal(flags[3], 7);
}

static void a_signal_that_was_seen_releases_the_buffers_before_it(void **state)
{
    (void)state;
    copy_bytes_at(0);
    assert_ok(sdmabench_queue_signal(queue, words, 0, 1));
    assert_int_equal(sdmabench_buffer_free(from), SDMABENCH_BUSY);
    assert_ok(sdmabench_queue_submit(queue));
    for (uint64_t start_ns = clock_now_ns(); flags[0] != 1; clock_sleep_ns(NS_PER_MS))
        assert_true(clock_now_ns() - start_ns < PATIENT_NS);
    assert_ok(sdmabench_buffer_free(from));
    from = NULL;
    assert_int_equal(sdmabench_buffer_free(words), SDMABENCH_BUSY);
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

static void an_await_holds_a_copy_through_waits_that_time_out(void **state)
{
    (void)state;
    assert_ok(sdmabench_queue_await(queue, words, 4, 7));
    copy_bytes_at(0);
    uint64_t done = fence();
    flags[1] = 8;
    assert_int_equal(sdmabench_queue_try_wait(queue, done, 0, 0), SDMABENCH_BUSY);
    assert_int_equal(sdmabench_queue_try_wait(queue, done, NS_PER_MS, 0), SDMABENCH_BUSY);
    uint64_t start_ns = clock_now_ns(), start_cpu_ns = thread_cpu_ns();
    assert_int_equal(sdmabench_queue_try_wait(queue, done, 200 * NS_PER_MS, SDMABENCH_WAIT_SLEEP),
                     SDMABENCH_BUSY);
    assert_true(clock_now_ns() - start_ns >= 200 * NS_PER_MS);
    assert_true(thread_cpu_ns() - start_cpu_ns < 50 * NS_PER_MS);
    assert_int_not_equal(memcmp(received, sent, 100), 0);
    assert_refused(sdmabench_queue_try_wait(queue, done, 0, 2), INVALID, "flags 0x2");

    flags[1] = 7;
    assert_ok(sdmabench_queue_try_wait(queue, done, PATIENT_NS, SDMABENCH_WAIT_SLEEP));
    assert_memory_equal(received, sent, 100);
    /* An await that has been passed is never set again. */
    flags[1] = 9;
    assert_ok(sdmabench_queue_close(queue));
    queue = NULL;
    assert_int_equal(flags[1], 9);
}

static void a_flag_must_be_an_aligned_word_of_host_memory(void **state)
{
    (void)state;
    sdmabench_buffer *vram = allocate(0, 4, SDMABENCH_BUFFER_UNCACHED);
    assert_refused(sdmabench_queue_await(queue, vram, 0, 1), INVALID, "in host memory");
    assert_refused(sdmabench_queue_await(queue, words, 2, 1), INVALID, "multiple of 4");
    assert_refused(sdmabench_queue_await(queue, words, 64, 1), INVALID, "overrun");
    assert_ok(sdmabench_buffer_free(vram));
}

static void add_awaits(uint32_t count)
{
    for (uint32_t i = 1; i <= count; i++) {
        assert_ok(sdmabench_queue_await(queue, words, i % 2 * sizeof *flags, i));
        copy_bytes_at(i * UINT64_C(100));
    }
}

static void closing_releases_every_await(void **state)
{
    (void)state;
    add_awaits(5);
    close_with(SDMABENCH_HUNG, "closing set the flag");
    assert_int_equal(flags[1], 5);
}

static void a_missed_deadline_releases_the_await_at_once(void **state)
{
    (void)state;
    add_awaits(1);
    assert_refused(sdmabench_queue_wait(queue, fence(), 300 * NS_PER_MS), SDMABENCH_HUNG,
                   "waiting for a flag, which has now been set");
    assert_int_equal(flags[1], 1);
    close_with(SDMABENCH_HUNG, "only be closed");
}

static void a_deadline_before_the_engine_is_at_the_await_releases_it_too(void **state)
{
    (void)state;
    add_awaits(9);
    assert_int_equal(sdmabench_queue_wait(queue, fence(), 1), SDMABENCH_HUNG);
    uint32_t last_flag = flags[1];
    /* A retired queue is not drained, and the rig checks the last copy. */
    for (uint64_t start_ns = clock_now_ns();
         last_flag == 9 && memcmp(received, expected, 1000) != 0; clock_sleep_ns(NS_PER_MS))
        assert_true(clock_now_ns() - start_ns < PATIENT_NS);
    close_with(SDMABENCH_HUNG, "only be closed");
    assert_int_equal(last_flag, 9);
}

static void memory_off_the_route_gets_a_warning(void **state)
{
    (void)state;
    sdmabench_queue *local = open_small_queue(0, 0, 0, PATIENT_NS);
    sdmabench_buffer *own = allocate(0, 8, 0);
    sdmabench_buffer *peers = allocate(1, 8, 0);
    assert_ok(sdmabench_queue_copy(local, own, 4, own, 0, 4));
    assert_ok(sdmabench_queue_signal(local, peers, 0, 1));
    assert_ok(sdmabench_queue_copy(queue, own, 0, from, 0, 4));
    assert_null(sdmabench_queue_warning(local));
    assert_null(sdmabench_queue_warning(queue));
    assert_ok(sdmabench_queue_copy(local, peers, 4, own, 0, 4));
    assert_non_null(sdmabench_queue_warning(local));
    assert_contains(sdmabench_queue_warning(local),
                    "another GPU's, which is not on the route gpu0:gpu0");
    assert_ok(sdmabench_queue_close(local));
    assert_int_equal(sdmabench_buffer_free(own), SDMABENCH_BUSY); /* the other queue has it too */
    assert_ok(sdmabench_queue_wait(queue, fence(), 0));
    assert_ok(sdmabench_buffer_free(own));
    assert_ok(sdmabench_buffer_free(peers));
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, open_rig, check_and_close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RIG(a_list_is_copied_whole_or_not_at_all),
        WITH_RIG(strided_copies_take_any_shape),
        WITH_RIG(a_fill_covers_exactly_its_range),
        WITH_RIG(wide_signals_and_additions_carry_all_64_bits),
        WITH_RIG(a_signal_that_was_seen_releases_the_buffers_before_it),
        WITH_RIG(an_await_holds_a_copy_through_waits_that_time_out),
        WITH_RIG(a_flag_must_be_an_aligned_word_of_host_memory),
        WITH_RIG(closing_releases_every_await),
        WITH_RIG(a_missed_deadline_releases_the_await_at_once),
        WITH_RIG(a_deadline_before_the_engine_is_at_the_await_releases_it_too),
        WITH_RIG(memory_off_the_route_gets_a_warning),
    };
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
