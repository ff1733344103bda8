/*
 * The device header as gfx942 machine code under the real HIP, on a 4 KiB ring. The simulator fails
 * the program on any broken ring rule. On gpu1, the first copy that a kernel submits hangs.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "api/hip/hip_runtime.h"
#include "api/producers.h"
#include "base/clock.h"
#include "base/data_pattern.h"
#include "base/numbers.h"
#include "gpu/kernels/submit_arguments.h"

enum {
    CALL_LIMIT = 2048,
    SLOT_BYTES = 2560, /* up to three chunks */
    DATA_BYTES = CALL_LIMIT * SLOT_BYTES,
    WAVE_LANES = 64,
    UNSET = 99
};
enum {
    DESTINATION,
    SOURCE,
    SIGNALS,
    CALLS,
    BUFFER_COUNT
};

/* All in host memory, so that the test can look at it. */
static struct {
    sdmabench_queue *queue;
    sdmabench_buffer *buffers[BUFFER_COUNT];
    struct production work;
    struct call *calls;
    uint8_t *destination;
    uint8_t *source;
    uint32_t *signals;
} rig;

static void open_rig(int gpu, uint64_t seed)
{
    sdmabench_device_buffer exported[BUFFER_COUNT];
    assert_int_equal(hipSetDevice(gpu), 0);
    rig.queue = open_small_queue(gpu, SDMABENCH_HOST, SDMABENCH_ROUTE_RUNG_BY_GPU, PATIENT_NS);
    for (int i = 0; i < BUFFER_COUNT; i++) {
        uint64_t bytes = i <= SOURCE ? DATA_BYTES : CALL_LIMIT * sizeof(struct call);
        rig.buffers[i] = allocate(SDMABENCH_HOST, bytes, 0);
        memset(sdmabench_buffer_pointer(rig.buffers[i]), 0, bytes);
        assert_ok(sdmabench_queue_export_buffer(rig.queue, rig.buffers[i], &exported[i]));
    }
    rig.work = (struct production){.destination = exported[DESTINATION],
                                   .source = exported[SOURCE],
                                   .signals = exported[SIGNALS],
                                   .calls = exported[CALLS].address};
    assert_ok(sdmabench_queue_export(rig.queue, &rig.work.queue));
    assert_ok(sdmabench_queue_export_words(rig.queue, rig.buffers[SIGNALS], SDMABENCH_FOR_ADD,
                                           &rig.work.words));
    rig.destination = sdmabench_buffer_pointer(rig.buffers[DESTINATION]);
    rig.source = sdmabench_buffer_pointer(rig.buffers[SOURCE]);
    rig.signals = sdmabench_buffer_pointer(rig.buffers[SIGNALS]);
    rig.calls = sdmabench_buffer_pointer(rig.buffers[CALLS]);
    content_fill(rig.source, DATA_BYTES, (struct content){.seed = seed});
}

static void allow_awaits(void)
{
    assert_ok(sdmabench_queue_export_words(
        rig.queue, rig.buffers[SIGNALS], SDMABENCH_FOR_ADD | SDMABENCH_FOR_AWAIT, &rig.work.words));
}

static void close_queue(sdmabench_status expected)
{
    assert_int_equal(sdmabench_buffer_free(rig.buffers[SOURCE]), SDMABENCH_BUSY);
    assert_int_equal(sdmabench_queue_close(rig.queue), expected);
}

static void free_buffers(void)
{
    for (int i = 0; i < BUFFER_COUNT; i++)
        assert_ok(sdmabench_buffer_free(rig.buffers[i]));
}

static uint64_t write_pointer(void)
{
    return *(const volatile uint64_t *)rig.work.queue.write_pointer;
}

static void start_kernel(const char *path, const char *name, unsigned group_count, void *argument)
{
    void *module;
    void *function;
    assert_int_equal(hipModuleLoad(&module, path), 0);
    assert_int_equal(hipModuleGetFunction(&function, module, name), 0);
    assert_int_equal(hipModuleLaunchKernel(function, group_count, 1, 1, KERNEL_GROUP_THREADS, 1, 1,
                                           0, NULL, (void *[]){argument}, NULL),
                     0);
}

static void launch(const char *path, const char *name, unsigned group_count, void *argument)
{
    start_kernel(path, name, group_count, argument);
    assert_int_equal(hipDeviceSynchronize(), 0);
}

static void produce(size_t call_count, unsigned group_count, bool every_lane)
{
    for (size_t i = 0; i < call_count; i++)
        rig.calls[i].status = UNSET;
    rig.work.call_count = call_count;
    rig.work.idle_lane_mask = every_lane ? 0 : WAVE_LANES - 1;
    rig.work.producer_count = group_count * KERNEL_GROUP_THREADS / (every_lane ? 1 : WAVE_LANES);
    launch(PRODUCERS, "produce", group_count, &rig.work);
}

static void check_random_calls(uint64_t seed, unsigned group_count, bool every_lane)
{
    const size_t call_count = 1024;
    uint8_t *expected = test_calloc(1, DATA_BYTES);
    open_rig(0, seed);
    for (size_t i = 0; i < call_count; i++) {
        struct call *call = &rig.calls[i];
        *call = (struct call){.kind = random_below(&seed, CALL_WAIT),
                              .bytes = 1 + random_below(&seed, SLOT_BYTES),
                              .signal_bytes = i * sizeof(uint32_t),
                              .value = (uint32_t)random_next(&seed)};
        call->to_bytes = i * SLOT_BYTES + random_below(&seed, SLOT_BYTES - call->bytes + 1);
        call->from_bytes = random_below(&seed, DATA_BYTES - call->bytes + 1);
        if (call->kind != CALL_SIGNAL)
            memcpy(expected + call->to_bytes, rig.source + call->from_bytes, call->bytes);
    }
    produce(call_count, group_count, every_lane);
    assert_true(write_pointer() > 8 * (uint64_t)SMALL_RING_BYTES);
    close_queue(SDMABENCH_OK);
    for (size_t i = 0; i < call_count; i++) {
        assert_int_equal(rig.calls[i].status, SDMABENCH_DEVICE_OK);
        assert_int_equal(rig.signals[i], rig.calls[i].kind == CALL_PUT ? 0 : rig.calls[i].value);
    }
    assert_int_equal(memcmp(rig.destination, expected, DATA_BYTES), 0);
    free_buffers();
    test_free(expected);
}

static void waves_and_lanes_share_a_small_ring(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < seed_count(2); seed++)
        check_random_calls(seed, 3 - (unsigned)seed % 3, seed % 2);
}

static void the_shipped_kernel_interleaves_its_waves_over_many_laps(void **state)
{
    (void)state;
    const uint64_t block_bytes = 1500;
    open_rig(0, 1);
    struct submit_outcome *outcome = (struct submit_outcome *)rig.calls;
    struct submit_arguments arguments = {.queue = rig.work.queue,
                                         .destination = rig.work.destination,
                                         .source = rig.work.source,
                                         .signal = rig.work.signals,
                                         .pitch_bytes = SLOT_BYTES,
                                         .block_count = CALL_LIMIT,
                                         .block_bytes = block_bytes,
                                         .outcome = (uint64_t)outcome,
                                         .value = 1};
    size_t earlier_count = json_array_size(read_json_lines(SIMULATOR_LOG));
    launch(BUILD_DIR "/kernels/submit/gfx942.bin", "submit_blocks", 1, &arguments);
    assert_int_equal(outcome->status, SDMABENCH_DEVICE_OK);
    assert_true(write_pointer() > 28 * (uint64_t)SMALL_RING_BYTES);
    for (size_t i = 0; i < CALL_LIMIT; i++)
        memset(rig.source + i * SLOT_BYTES + block_bytes, 0, SLOT_BYTES - block_bytes);
    assert_int_equal(memcmp(rig.destination, rig.source, DATA_BYTES), 0);

    /* Each block is two packets, and block i is that of wave i % 4. */
    json_t *events = read_json_lines(SIMULATOR_LOG);
    size_t packet_count = 0;
    size_t switch_count = 0;
    for (size_t i = earlier_count, last_wave = 0; i < json_array_size(events); i++) {
        const json_t *words = json_object_get(json_array_get(events, i), "words");
        uint32_t offset_bytes = (uint32_t)json_integer_value(json_array_get(words, 5)) -
                                (uint32_t)rig.work.destination.address;
        if (json_array_size(words) != 7 || offset_bytes >= DATA_BYTES)
            continue;
        packet_count++;
        switch_count += offset_bytes / SLOT_BYTES % 4 != last_wave;
        last_wave = offset_bytes / SLOT_BYTES % 4;
    }
    assert_int_equal(packet_count, 2 * CALL_LIMIT);
    assert_true(switch_count > CALL_LIMIT / 8);
    close_queue(SDMABENCH_OK);
    free_buffers();
}

static void a_kernel_refuses_what_the_host_refuses(void **state)
{
    (void)state;
    static const struct call BAD[] = {
        {.kind = CALL_PUT, .bytes = 0},
        {.kind = CALL_PUT, .to_bytes = 1, .bytes = DATA_BYTES},
        {.kind = CALL_PUT, .from_bytes = DATA_BYTES, .bytes = 1},
        {.kind = CALL_PUT, .to_bytes = UINT64_MAX, .bytes = 2},
        {.kind = CALL_PUT, .from_bytes = 2, .bytes = UINT64_MAX},
        {.kind = CALL_SIGNAL, .signal_bytes = 2},
        {.kind = CALL_SIGNAL, .signal_bytes = CALL_LIMIT * sizeof(struct call)},
        {.kind = CALL_PUT_SIGNAL, .bytes = 1, .signal_bytes = UINT64_MAX - 3},
        {.kind = CALL_PUT_SIGNAL, .bytes = 0},
        {.kind = CALL_ADD, .signal_bytes = 4},
        {.kind = CALL_PUT_ADD, .bytes = 1, .signal_bytes = CALL_LIMIT * sizeof(struct call)},
        {.kind = CALL_AWAIT, .signal_bytes = 2},
    };
    open_rig(0, 1);
    allow_awaits();
    memcpy(rig.calls, BAD, sizeof BAD);
    produce(COUNT_OF(BAD), 1, true);
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_int_equal(rig.calls[i].status, SDMABENCH_DEVICE_INVALID);

    /* Ranges that overlap, either way round; then a buffer that was checked for another queue. */
    rig.work.destination = rig.work.source;
    rig.calls[0] = (struct call){.kind = CALL_PUT, .to_bytes = 9, .bytes = 10};
    rig.calls[1] = (struct call){.kind = CALL_PUT, .from_bytes = 9, .bytes = 10};
    rig.calls[2] = (struct call){.kind = CALL_SIGNAL};
    sdmabench_queue *other = open_small_queue(0, 1, SDMABENCH_ROUTE_RUNG_BY_GPU, PATIENT_NS);
    assert_ok(sdmabench_queue_export_buffer(other, rig.buffers[SIGNALS], &rig.work.signals));
    /* And words that were checked for the other use. */
    rig.calls[3] = (struct call){.kind = CALL_AWAIT};
    assert_ok(sdmabench_queue_export_words(rig.queue, rig.buffers[SIGNALS], SDMABENCH_FOR_ADD,
                                           &rig.work.words));
    produce(4, 1, true);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(rig.calls[i].status, SDMABENCH_DEVICE_INVALID);
    assert_int_equal(write_pointer(), 0);
    assert_ok(sdmabench_queue_close(other));
    close_queue(SDMABENCH_OK);
    free_buffers();
}

static void a_wait_compares_by_difference_and_has_a_deadline(void **state)
{
    (void)state;
    open_rig(0, 1);
    rig.signals[0] = 2;
    rig.calls[0] = (struct call){.kind = CALL_WAIT, .value = UINT32_MAX};
    rig.calls[1] = (struct call){.kind = CALL_WAIT, .value = 2};
    rig.calls[2] = (struct call){.kind = CALL_WAIT, .value = 3, .bytes = 1000000};
    produce(3, 1, false);
    assert_int_equal(rig.calls[0].status, SDMABENCH_DEVICE_OK);
    assert_int_equal(rig.calls[1].status, SDMABENCH_DEVICE_OK);
    assert_int_equal(rig.calls[2].status, SDMABENCH_DEVICE_HUNG);
    close_queue(SDMABENCH_OK);
    free_buffers();
}

/* The words after the address, of the last packet of that name. */
static const char *last_words_of(const char *name)
{
    json_t *packets = select_all(read_json_lines(SIMULATOR_LOG), "{'name': '%s'}", name);
    json_t *words = array_at(json_array_get(packets, json_array_size(packets) - 1), "words");
    const char *text = format_text("%llx _ _", json_integer_value(json_array_get(words, 0)));
    for (size_t i = 3; i < json_array_size(words); i++)
        text = format_text("%s %llx", text, json_integer_value(json_array_get(words, i)));
    return text;
}

static void waves_add_to_one_counter_and_wait_for_the_sum(void **state)
{
    (void)state;
    const size_t count = 200;
    const uint64_t amount = UINT64_C(0x1c0000000);
    open_rig(0, 1);
    for (size_t i = 0; i < count; i++)
        rig.calls[i] = (struct call){.kind = i % 2 ? CALL_ADD : CALL_PUT_ADD,
                                     .to_bytes = i * 5,
                                     .from_bytes = i * 5,
                                     .bytes = 10,
                                     .value = amount};
    rig.calls[count] =
        (struct call){.kind = CALL_WAIT_64, .value = count * amount, .bytes = PATIENT_NS};
    rig.calls[count + 1] =
        (struct call){.kind = CALL_WAIT_64, .value = count * amount + (UINT64_C(1) << 32)};
    produce(count + 2, 1, false);
    assert_int_equal(rig.calls[count].status, SDMABENCH_DEVICE_OK);
    assert_int_equal(rig.calls[count + 1].status, SDMABENCH_DEVICE_HUNG);
    assert_memory_equal(rig.signals, &(uint64_t){count * amount}, sizeof amount);
    assert_memory_equal(rig.destination, rig.source, count * 5);
    close_queue(SDMABENCH_OK);
    free_buffers();
}

static void a_kernels_await_is_released_by_its_flag_or_by_closing(void **state)
{
    (void)state;
    static const struct call CALLS_IN_ORDER[] = {
        {.kind = CALL_AWAIT, .signal_bytes = 8, .value = 5},
        {.kind = CALL_PUT_SIGNAL, .bytes = 100, .value = 1},
        {.kind = CALL_AWAIT, .signal_bytes = 8, .value = 6},
        {.kind = CALL_AWAIT, .signal_bytes = 12, .value = 0},
        {.kind = CALL_ADD, .signal_bytes = 16, .value = UINT64_MAX},
    };
    open_rig(0, 1);
    allow_awaits();
    rig.signals[3] = 1;
    memcpy(rig.calls, CALLS_IN_ORDER, sizeof CALLS_IN_ORDER);
    rig.work.call_count = COUNT_OF(CALLS_IN_ORDER);
    rig.work.producer_count = 1;
    rig.work.idle_lane_mask = UINT32_MAX;
    launch(PRODUCERS, "produce", 1, &rig.work);
    clock_sleep_ns(50 * NS_PER_MS);
    volatile uint32_t *signals = rig.signals;
    assert_int_equal(signals[0], 0);
    const volatile struct sdmabench_device_await_record *record =
        (void *)rig.work.words.await_record;
    assert_int_equal(record->published, (write_pointer() - 32) / 4); /* before the addition */
    signals[2] = 5;
    for (uint64_t start_ns = clock_now_ns(); signals[0] != 1; clock_sleep_ns(NS_PER_MS))
        assert_true(clock_now_ns() - start_ns < PATIENT_NS);
    assert_memory_equal(rig.destination, rig.source, 100);
    assert_int_equal(signals[4], 0);
    close_queue(SDMABENCH_HUNG);
    assert_contains(sdmabench_error_message(), "closing set the flag");
    assert_int_equal(signals[4], UINT32_MAX);
    /* As ROCr writes them, which the test words_against_rocr shows. */
    assert_string_equal(last_words_of("poll"), "b0000008 _ _ 0 ffffffff fff0004");
    assert_string_equal(last_words_of("atomic"), "5e00000a _ _ ffffffff ffffffff 0 0 0");
    free_buffers();
}

static void a_producers_timeout_releases_the_await_that_filled_the_ring(void **state)
{
    (void)state;
    const size_t count = SMALL_RING_BYTES / 16;
    open_rig(0, 1);
    allow_awaits();
    rig.calls[0] = (struct call){.kind = CALL_AWAIT, .signal_bytes = 8, .value = 5};
    for (size_t i = 1; i < count; i++)
        rig.calls[i] = (struct call){.kind = CALL_ADD, .signal_bytes = 16};
    rig.work.queue.timeout_ns = NS_PER_US;
    rig.work.call_count = count;
    rig.work.producer_count = 1;
    rig.work.idle_lane_mask = UINT32_MAX;
    launch(PRODUCERS, "produce", 1, &rig.work);
    assert_int_equal(rig.calls[count - 1].status, SDMABENCH_DEVICE_HUNG);
    const volatile uint32_t *flag = &rig.signals[2];
    for (int naps = 0; naps < 10000 && *flag != 5; naps++)
        clock_sleep_ns(NS_PER_MS);
    uint32_t before_closing = *flag;
    close_queue(SDMABENCH_HUNG);
    assert_contains(sdmabench_error_message(), "waiting for a flag");
    free_buffers();
    assert_int_equal(before_closing, 5);
}

static bool has_returned(size_t call)
{
    return *(const volatile uint32_t *)&rig.calls[call].status != UNSET;
}

/* Starts a wait of 1 s for a signal that never comes. False if it was over before we looked. */
static bool catch_kernel_waiting(void)
{
    /* Another wave makes a call that returns at once, which shows that the kernel has started. */
    rig.calls[0] =
        (struct call){.kind = CALL_WAIT, .value = 1, .bytes = NS_PER_SECOND, .status = UNSET};
    rig.calls[1] = (struct call){.kind = CALL_WAIT, .status = UNSET};
    rig.work.call_count = 2;
    rig.work.idle_lane_mask = WAVE_LANES - 1;
    rig.work.producer_count = KERNEL_GROUP_THREADS / WAVE_LANES;
    start_kernel(PRODUCERS, "produce", 1, &rig.work);
    for (uint64_t start_ns = clock_now_ns(); !has_returned(1); clock_sleep_ns(NS_PER_MS))
        assert_true(clock_now_ns() - start_ns < PATIENT_NS);
    /* The simulated clock follows the host's only once the kernel has polled for a while. */
    clock_sleep_ns(100 * NS_PER_MS);
    return !has_returned(0);
}

/*
 * The process stops itself, and the 2 s count from when it is seen stopped. A pause on another
 * process's timer can, on a loaded machine, start before the wait or after its end.
 */
static void a_wait_is_not_charged_for_a_suspension(void **state)
{
    (void)state;
    open_rig(0, 1);
    produce(0, 1, false); /* HIP's first launch is slow enough to pass for the rest of the wait */
    run_expecting(0, "(while state=$(grep State: /proc/$PPID/status); do "
                     "[[ $state != *stopped* ]] || { sleep 2; kill -CONT $PPID; exit; }; "
                     "sleep 0.05; done) &");
    uint64_t start_ns = clock_now_ns();
    for (int miss_count = 0; !catch_kernel_waiting(); miss_count++) {
        assert_true(miss_count < 5);
        assert_int_equal(hipDeviceSynchronize(), 0);
        start_ns = clock_now_ns();
    }
    uint64_t stopped_ns = clock_now_ns();
    assert_int_equal(raise(SIGSTOP), 0);
    uint64_t paused_ns = clock_now_ns() - stopped_ns;
    assert_int_equal(hipDeviceSynchronize(), 0);
    assert_int_equal(rig.calls[0].status, SDMABENCH_DEVICE_HUNG);
    assert_true(paused_ns >= 2 * NS_PER_SECOND);
    assert_true(seconds_from_ns(clock_now_ns() - start_ns) > 2.7);
    close_queue(SDMABENCH_OK);
    free_buffers();
}

/* The route's own timeout also covers opening the queue, which a loaded machine makes slow. */
static void shorten_kernel_timeout(void)
{
    rig.work.queue.timeout_ns = 20000000;
}

static void a_hung_engine_fills_the_ring_and_ends_every_producer(void **state)
{
    (void)state;
    const size_t call_count = 400;
    const size_t fitting_count = (SMALL_RING_BYTES - 4) / 28;
    size_t accepted_count = 0;
    open_rig(1, 1);
    shorten_kernel_timeout();
    for (size_t i = 0; i < call_count; i++)
        rig.calls[i] = (struct call){.kind = CALL_PUT, .to_bytes = i, .bytes = 1};
    produce(call_count, 2, false);
    for (size_t i = 0; i < call_count; i++) {
        accepted_count += rig.calls[i].status == SDMABENCH_DEVICE_OK;
        assert_true(rig.calls[i].status == SDMABENCH_DEVICE_OK ||
                    rig.calls[i].status == SDMABENCH_DEVICE_HUNG);
    }
    assert_int_equal(accepted_count, fitting_count);
    assert_int_equal(write_pointer(), fitting_count * 28);
    close_queue(SDMABENCH_HUNG);
    assert_contains(sdmabench_error_message(), "read pointer 0, write pointer 4088");
    free_buffers();
}

static void the_write_pointer_never_passes_an_unwritten_reservation(void **state)
{
    (void)state;
    open_rig(0, 1);
    shorten_kernel_timeout();
    /* As if a producer had claimed 28 bytes and then stalled: the engine writes the cursor. */
    sdmabench_device_buffer signals = rig.work.signals;
    rig.work.signals.address = rig.work.queue.cursors;
    rig.calls[0] = (struct call){.kind = CALL_SIGNAL, .value = 16 + 28};
    rig.calls[4] = (struct call){.kind = CALL_WAIT, .value = 16 + 28, .bytes = PATIENT_NS};
    for (int i = 1; i < 4; i++)
        rig.calls[i] = (struct call){.kind = CALL_WAIT};
    produce(5, 1, false);
    assert_int_equal(rig.calls[4].status, SDMABENCH_DEVICE_OK);

    rig.work.signals = signals;
    for (int i = 0; i < 8; i++)
        rig.calls[i] = (struct call){.kind = CALL_SIGNAL, .value = 1};
    produce(8, 1, false);
    for (int i = 0; i < 8; i++)
        assert_int_equal(rig.calls[i].status, SDMABENCH_DEVICE_HUNG);
    assert_int_equal(write_pointer(), 16);
    close_queue(SDMABENCH_HUNG);
    free_buffers();
}

/* The simulator completes every access at once, so this is read from the instructions. */
static const char *steps_of_a_signal(const char *options)
{
    write_text("signal.c",
               "#include <sdmabench/device.h>\n"
               "__attribute__((amdgpu_kernel)) void kernel(sdmabench_device_queue queue,\n"
               "    sdmabench_device_buffer word)\n"
               "{ sdmabench_device_signal(queue, word, 0, 1); }\n");
    return run_expecting(0,
                         KERNEL_CLANG " --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -S "
                                      "%s -ffreestanding -I" TESTS_DIR "/../include signal.c && "
                                      "awk '/s_waitcnt vmcnt.0. lgkmcnt.0./ { printf \"wait \" } "
                                      "/(global|flat)_(load|store)/ { printf \"%%s%%s \", $1, "
                                      "/sc0 sc1/ ? \"\" : \"-cached\" }' signal.s",
                         options)
        .out;
}

static void each_step_of_publishing_waits_for_the_one_before(void **state)
{
    (void)state;
    const char *steps = steps_of_a_signal("");
    assert_contains(steps, "wait global_store_dwordx2 wait global_store_dwordx2 "
                           "wait global_store_dwordx2 ");
    assert_lacks(steps, "-cached");
    /* As for a compiler without the scoped atomics. */
    assert_string_equal(steps_of_a_signal("-w '-D__has_builtin(name)=0'"), steps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernels_await_is_released_by_its_flag_or_by_closing),
        cmocka_unit_test(a_producers_timeout_releases_the_await_that_filled_the_ring),
        cmocka_unit_test(the_shipped_kernel_interleaves_its_waves_over_many_laps),
        cmocka_unit_test(waves_and_lanes_share_a_small_ring),
        cmocka_unit_test(a_kernel_refuses_what_the_host_refuses),
        cmocka_unit_test(a_wait_compares_by_difference_and_has_a_deadline),
        cmocka_unit_test(waves_add_to_one_counter_and_wait_for_the_sum),
        cmocka_unit_test(a_wait_is_not_charged_for_a_suspension),
        cmocka_unit_test(a_hung_engine_fills_the_ring_and_ends_every_producer),
        cmocka_unit_test(the_write_pointer_never_passes_an_unwritten_reservation),
        cmocka_unit_test(each_step_of_publishing_waits_for_the_one_before),
    };
    return cmocka_run_group_tests(tests, load_topology, free_topology);
}
