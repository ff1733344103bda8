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

static json_t *expect_clean_end(struct outcome outcome, bool may_leave_some)
{
    json_t *events = read_json_lines("events.log");
    expect(outcome.exit_code <= 5 && outcome.exit_code != 1 && outcome.exit_code != 3, outcome,
           "a crash, or a verdict on the hardware");
    expect(!strstr(outcome.out, "died of signal") && !strstr(outcome.err, "died of signal"),
           outcome, "a worker crashed");
    expect(json_array_size(select_all(events, "{'event': 'violation'}")) == 0, outcome,
           "a bad packet");
    json_t *exits = select_all(events, "{'event': 'exit'}");
    for (size_t i = 0; !may_leave_some && i < json_array_size(exits); i++)
        expect(integer_at(json_array_get(exits, i), "queues") == 0 &&
                   integer_at(json_array_get(exits, i), "buffers") <= BUFFERS_KEPT_BY_LIBHSAKMT,
               outcome, "a leak");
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
        if (!has_struck(expect_clean_end(outcome, false)))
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

/* What the driver will not take back is left to it at exit, and nothing is freed under a queue. */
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
            if (!has_struck(expect_clean_end(outcome, true)))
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

static void sweep_allocations_of(const char *program)
{
    if (!FAILING_MALLOC[0])
        skip();
    unsigned count = count_allocations(run_with(failing(program, 0), ""));
    for (unsigned number = 1; number <= count; number += (unsigned)divide_up(count, seed_count(15)))
        expect_clean_end(run_with(failing(program, number), ""), false);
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
    if (!FAILING_MALLOC[0])
        skip();
    const char *command = "sdmabench compare a.json b.json a.json";
    run_expecting(0, "cp " TESTS_DIR "/health/check-schema-1.json a.json && "
                     "sed '0,/\"device_gbps\": [0-9.]*/s//\"device_gbps\": 20/' a.json >b.json");
    struct outcome whole = run("%s %s", failing("sdmabench", 0), command);
    unsigned count = count_allocations(whole);
    for (unsigned number = count; number > 0;
         number -= (unsigned)min_u64(number, divide_up(count, seed_count(100)))) {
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
