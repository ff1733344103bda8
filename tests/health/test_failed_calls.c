/*
 * Each driver call and each allocation of a small check fails in turn. A sample of them is tried
 * unless SDMABENCH_TEST_SEEDS is as large as their number.
 */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "health/faults.h"

#define SMALL_CHECK QUICK_CHECK " --route gpu0:gpu1 --route host:gpu0 -b 4K -n 1 -w 0"

/* libhsakmt keeps its page of events to the end. */
enum {
    BUFFERS_KEPT_BY_LIBHSAKMT = 1
};

static unsigned mishap_count;

/* Notes what is wrong and goes on, so that one sweep shows every case. */
static void expect(bool holds, struct outcome outcome, const char *what)
{
    if (holds)
        return;
    mishap_count++;
    print_error("%s: `%s` exited %d\n%.600s\n", what, outcome.command, outcome.exit_code,
                outcome.err);
}

static size_t count_events(const json_t *events, const char *event, const char *more)
{
    return json_array_size(select_all(events, "{'event': '%s'%s}", event, more));
}

/* libhsakmt has a page of its own for each queue, and its events. Every other buffer is ours. */
static size_t count_own_buffers(const json_t *events, const char *event)
{
    return count_events(events, event, ", 'kind': 'vram'") +
           count_events(events, event, ", 'kind': 'userptr'") +
           count_events(events, event, ", 'kind': 'gtt'") -
           count_events(events, event, ", 'kind': 'gtt', 'bytes': 4096") -
           count_events(events, event, ", 'kind': 'gtt', 'bytes': 32768");
}

/* What a failure that no caller can mend may cost. */
struct allowance {
    bool page_of_libhsakmt; /* left to the driver, which takes it back at exit */
    bool queue;             /* likewise, with the memory that it may still use */
    bool worker;
};

static json_t *expect_clean_end(struct outcome outcome, struct allowance may_lose)
{
    json_t *events = read_json_lines("events.log");
    expect(outcome.exit_code <= 5 && outcome.exit_code != 1 && outcome.exit_code != 3, outcome,
           "a crash, or a verdict on the hardware");
    expect(may_lose.worker || !strstr(outcome.out, "died of signal"), outcome, "a worker crashed");
    expect(count_events(events, "violation", "") == 0, outcome, "a bad packet");
    expect(
        may_lose.queue ||
            (count_own_buffers(events, "alloc") == count_own_buffers(events, "free") &&
             count_events(events, "create_queue", "") == count_events(events, "destroy_queue", "")),
        outcome, "a leak");
    json_t *exits = select_all(events, "{'event': 'exit'}");
    for (size_t i = 0; !may_lose.queue && i < json_array_size(exits); i++)
        expect(integer_at(json_array_get(exits, i), "buffers") <=
                   BUFFERS_KEPT_BY_LIBHSAKMT + may_lose.page_of_libhsakmt,
               outcome, "a leak in libhsakmt");
    if (outcome.exit_code == 0) {
        json_t *document = parse_json(outcome.out);
        assert_all_checked(array_at(document, "results"));
        assert_int_equal(json_array_size(array_at(document, "results")), 2);
        assert_string_equal(text_at(document, "verdict"), "pass");
    } else {
        expect(strstr(outcome.err, "sdmabench: ") || strstr(outcome.err, "(SIMULATED): "), outcome,
               "no message");
    }
    return events;
}

static struct outcome run_with(const char *variables, const char *fault)
{
    return run("%s kfdsim --gpus 2 %s --log events.log -- sdmabench " SMALL_CHECK " --format json",
               variables, fault);
}

static bool has_struck(const json_t *events)
{
    return json_array_size(select_all(events, "{'event': 'fault'}")) > 0;
}

static void each_driver_call_may_fail(void **state)
{
    (void)state;
    const unsigned about_as_many = 130;
    unsigned step = (unsigned)divide_up(about_as_many, seed_count(12));
    unsigned number = 0;
    unsigned noticed_count = 0;
    for (mishap_count = 0;; number += step) {
        struct outcome outcome = run_with("", format_text("--fault ioctl:after=%u", number));
        if (!has_struck(expect_clean_end(outcome, (struct allowance){0})))
            break;
        noticed_count += outcome.exit_code != 0;
        expect(outcome.exit_code == 0 || strstr(outcome.out, "hsaKmt") ||
                   strstr(outcome.err, "/dev/kfd"),
               outcome, "the call is not named");
    }
    print_message("%u calls, in steps of %u; %u failures mattered\n", number, step, noticed_count);
    assert_true(noticed_count > number / step / 2);
    assert_int_equal(mishap_count, 0);
}

/* A queue that the driver will not destroy is left to it, and nothing is freed under the queue. */
static void each_release_may_fail(void **state)
{
    (void)state;
    static const char *const CALLS[] = {"DESTROY_QUEUE", "UNMAP_MEMORY_FROM_GPU",
                                        "FREE_MEMORY_OF_GPU", "DESTROY_EVENT"};
    mishap_count = 0;
    for (size_t call = 0; call < COUNT_OF(CALLS); call++) {
        for (unsigned number = 0; number < seed_count(2); number++) {
            struct outcome outcome =
                run_with("", format_text("--fault ioctl:name=%s,after=%u", CALLS[call], number));
            struct allowance may_lose = {.page_of_libhsakmt = true, .queue = call == 0};
            if (!has_struck(expect_clean_end(outcome, may_lose)))
                break;
            expect(call > 0 ||
                       (outcome.exit_code == 4 && strstr(outcome.out, "hsaKmtDestroyQueue")),
                   outcome, "a queue that stays is not reported");
        }
    }
    assert_int_equal(mishap_count, 0);
}

static const char *failing(const char *program, unsigned number)
{
    return format_text("LD_PRELOAD=" FAILING_MALLOC " FAIL_PROGRAM=%s FAIL_ALLOCATION=%u", program,
                       number);
}

static unsigned count_allocations(struct outcome outcome)
{
    assert_true(outcome.exit_code <= 1);
    unsigned count = (unsigned)strtoul(read_text("allocations"), NULL, 10);
    print_message("%u allocations\n", count);
    assert_true(count > 20);
    mishap_count = 0;
    return count;
}

/* libhsakmt is linked statically, so only the caller's name tells its allocations from ours. */
static bool has_failed_in(const char *functions)
{
    return run("addr2line -f -e $(cat failed-at) | grep -E '%s'", functions).exit_code == 0;
}

/* libhsakmt crashes after one failure while it reads the topology, before anything is held. */
static struct allowance allowance_for(struct outcome outcome)
{
    if (outcome.exit_code == 0)
        return (struct allowance){.page_of_libhsakmt =
                                      has_failed_in("fmm_map_to_gpu|to_mapped_array")};
    return (struct allowance){.worker = strstr(outcome.out, "died of signal") &&
                                        has_failed_in("^topology_")};
}

static void require_failing_malloc(void)
{
    skip_if(!FAILING_MALLOC[0], "AddressSanitizer's allocator can't be made to fail");
}

static void sweep_allocations_of(const char *program)
{
    require_failing_malloc();
    unsigned count = count_allocations(run_with(failing(program, 0), ""));
    unsigned step = (unsigned)divide_up(count, seed_count(15));
    for (unsigned number = 1; number <= count; number += step) {
        struct outcome outcome = run_with(failing(program, number), "");
        expect_clean_end(outcome, allowance_for(outcome));
    }
    assert_int_equal(mishap_count, 0);
}

static void each_allocation_of_the_parent_may_fail(void **state)
{
    (void)state;
    sweep_allocations_of("sdmabench");
}

static void each_allocation_of_the_worker_may_fail(void **state)
{
    (void)state;
    sweep_allocations_of("worker-sdma");
}

static void compare_gives_the_whole_answer_or_none(void **state)
{
    (void)state;
    require_failing_malloc();
    const char *command = "sdmabench compare a.json b.json a.json";
    run_expecting(0, "cp " TESTS_DIR "/health/check-schema-1.json a.json && "
                     "sed '0,/\"device_gbps\": [0-9.]*/s//\"device_gbps\": 20/' a.json >b.json");
    struct outcome whole = run("%s %s", failing("sdmabench", 0), command);
    unsigned count = count_allocations(whole);
    unsigned step = (unsigned)divide_up(count, seed_count(100));
    /* The first few read the first file, and a sample would pass over them. */
    for (unsigned number = 1; number <= count; number += number < 40 ? 1 : step) {
        struct outcome outcome = run("%s %s", failing("sdmabench", number), command);
        expect(strcmp(outcome.out, whole.out) == 0
                   ? outcome.exit_code == whole.exit_code
                   : outcome.exit_code <= 5 && !outcome.out[0] && strstr(outcome.err, "memory"),
               outcome, "another answer");
    }
    assert_int_equal(mishap_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_driver_call_may_fail),
        cmocka_unit_test(each_release_may_fail),
        cmocka_unit_test(each_allocation_of_the_worker_may_fail),
        cmocka_unit_test(compare_gives_the_whole_answer_or_none),
        cmocka_unit_test(each_allocation_of_the_parent_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
