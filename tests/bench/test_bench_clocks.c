/* What the two clocks time, and when the GPU's is not believed. */
#include "support/bench.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#define ABSENT "did not advance"
#define TOO_FAST "more time than the host waited"
#define STOPPED_CLOCK "kfdsim --gpus 2 --fault clock:gpu=0"
/* The host waits far longer for the simulator than the model says, most of all for a kernel. */
#define RACING_CLOCK STOPPED_CLOCK ",factor=100000"
#define SLOW_CLOCK STOPPED_CLOCK ",factor=0.5"
#define BOTH_WAYS "--route gpu0:gpu1 --route gpu1:gpu0 -b 64K -e 64K"

static void assert_row_drops_clock(const json_t *row, const char *why)
{
    assert_contains(text_at(row, "warning"), why);
    assert_true(json_number_value(json_object_get(row, "device_gbps")) == 0);
}

static void assert_clock_dropped(const json_t *rows, const char *why)
{
    assert_all_checked(rows);
    for (size_t i = 0; i < json_array_size(rows); i++)
        assert_row_drops_clock(json_array_get(rows, i), why);
}

static void assert_clock_used(const json_t *rows)
{
    assert_all_checked(rows);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        assert_true(number_at(json_array_get(rows, i), "device_gbps") > 0);
        assert_null(json_object_get(json_array_get(rows, i), "warning"));
    }
}

static void every_method_drops_a_wrong_clock_and_keeps_a_right_one(void **state)
{
    (void)state;
    const char *faults[][2] = {{STOPPED_CLOCK, ABSENT}, {RACING_CLOCK, TOO_FAST}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        json_t *rows =
            run_simulated(0, faults[i][0], "--method sdma,runtime,kernel,sdma-gpu " BOTH_WAYS).rows;
        assert_clock_dropped(select_all(rows, "{'route': 'gpu0:gpu1'}"), faults[i][1]);
        assert_clock_used(select_all(rows, "{'route': 'gpu1:gpu0'}"));
    }
}

/* With copies this slow, the host's wait is close to the model's time. */
static void the_check_is_tight(void **state)
{
    (void)state;
    const char *slow = "kfdsim --gpus 2 --fault slow:peer=1,factor=0.001";
    const char *arguments = "--method sdma --route gpu0:gpu1 -b 4M -e 4M";
    assert_clock_used(run_simulated(0, slow, "%s", arguments).rows);
    assert_clock_dropped(
        run_simulated(0, format_text("%s --fault clock:factor=2", slow), "%s", arguments).rows,
        TOO_FAST);
}

/* A clock that runs slow passes the check against the host's, so only the link's rate betrays it.
 */
static void a_rate_above_the_links_is_a_wrong_clock(void **state)
{
    (void)state;
    const char *faults[] = {"clock:gpu=0,factor=0.5", "slow:gpu=0,peer=1,factor=2"};
    const char *arguments = "--method sdma --route gpu0:gpu1 --route gpu1:gpu0 -b 4M -e 4M -n 2";
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *simulator = format_text("kfdsim --gpus 2 --fault %s", faults[i]);
        json_t *rows = run_simulated(0, simulator, "%s", arguments).rows;
        assert_all_checked(rows);
        json_t *row = select_one(rows, "{'route': 'gpu0:gpu1'}");
        const char *warning = "gave a rate above";
        assert_row_drops_clock(row, warning);
        assert_clock_used(select_all(rows, "{'route': 'gpu1:gpu0'}"));
        assert_contains(run_expecting(0, "%s -- sdmabench %s", simulator, arguments).out, warning);
    }
}

static void a_total_has_no_device_rate_either(void **state)
{
    (void)state;
    json_t *totals = array_at(run_simulated(0, "kfdsim --gpus 3 --fault no-clock-rate:gpu=0",
                                            "--method sdma --pattern one-to-all -b 64K")
                                  .document,
                              "totals");
    assert_true(json_number_value(
                    json_object_get(select_one(totals, "{'route': 'gpu0'}"), "device_gbps")) == 0);
    assert_true(number_at(select_one(totals, "{'route': 'gpu1'}"), "device_gbps") > 0);
}

static void latency_gives_no_phases_and_no_kernel_times(void **state)
{
    (void)state;
    const char *arguments = "latency --method sdma,sdma-gpu --route gpu0:gpu1 --batch 1 -n 5";
    const char *simulators[] = {"kfdsim --gpus 2 --fault no-clock-rate", RACING_CLOCK};
    for (size_t i = 0; i < COUNT_OF(simulators); i++) {
        json_t *rows = select_all(run_simulated(0, simulators[i], "%s", arguments).rows,
                                  "{'route': 'gpu0:gpu1'}");
        assert_clock_dropped(rows, i ? TOO_FAST : ABSENT);
        assert_null(json_object_get(select_one(rows, "{'method': 'sdma'}"), "copy_us"));
        for (size_t j = 0; j < json_array_size(rows); j++)
            assert_null(json_object_get(json_array_get(rows, j), "device_p50_us"));
    }
    const char *table = run_expecting(0, "%s -- sdmabench %s", simulators[0], arguments).out;
    assert_lacks(table, "sdma's phases");
    assert_contains(table, "GPU's clock");
}

static void overlap_gives_no_loss_for_its_load(void **state)
{
    (void)state;
    json_t *rows =
        run_simulated(0, RACING_CLOCK, "overlap --method sdma --route gpu0:gpu1 -b 64K -e 64K")
            .rows;
    const char *loads[] = {"compute", "memory"};
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        json_t *row =
            select_one(rows, "{'role': 'beside', 'load': '%s', 'status': 'ok'}", loads[i]);
        /* A copy is repeated until the load ends, so their number depends on the host's scheduling.
         */
        assert_true(integer_at(row, "checked") >= 6);
        assert_true(integer_at(row, "copies") >= 6);
        assert_true(number_at(row, "gbps") > 0);
        assert_row_drops_clock(row, TOO_FAST);
        assert_null(json_object_get(row, "load_loss"));
    }
}

static void engines_and_tune_go_by_the_hosts_clock(void **state)
{
    (void)state;
    assert_clock_dropped(run_simulated(0, RACING_CLOCK, "engines --route gpu0:gpu1").rows,
                         TOO_FAST);
    struct simulated_run tune =
        run_simulated(0, STOPPED_CLOCK, "tune --method sdma --route gpu0:gpu1 -b 64K -e 64K");
    assert_clock_dropped(tune.rows, ABSENT);
    assert_contains(tune.outcome.out, "\"clock\": \"host\"");
}

static void check_judges_no_rate_by_a_wrong_clock(void **state)
{
    (void)state;
    /* At 0.75 only the host routes exceed their link's rate, and the others are as wrong. */
    const char *faults[] = {"clock:gpu=0,factor=0.5", "clock:gpu=0,factor=0.75",
                            "clock:gpu=0,factor=100000", "no-clock-rate:gpu=0"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        struct simulated_run run = run_simulated(
            5, format_text("kfdsim --gpus 3 --fault %s", faults[i]), "check --no-kernel-read");
        assert_string_equal(text_at(run.document, "verdict"), "unavailable");
        json_t *fault = select_one(array_at(run.document, "faults"), "{}");
        assert_string_equal(text_at(fault, "part"), "node");
        assert_contains(text_at(fault, "message"), "not judged");
        assert_int_equal(json_array_size(array_at(fault, "routes")), 5);
        assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")), 10);
        assert_true(number_at(select_one(run.rows, "{'route': 'gpu1:gpu2'}"), "sibling_gbps") < 49);
    }
}

static void a_wrong_clock_hides_no_other_fault(void **state)
{
    (void)state;
    const char *check = "check --no-kernel-read";
    json_t *document =
        run_simulated(1, SLOW_CLOCK " --fault slow:gpu=1,peer=0,factor=0.5", "%s", check).document;
    assert_string_equal(
        text_at(select_one(array_at(document, "faults"), "{'problem': 'slow'}"), "name"),
        "link gpu1:gpu0");
    run_simulated(3, SLOW_CLOCK " --fault corrupt:gpu=0,peer=1", "%s", check);
    document = run_simulated(5, SLOW_CLOCK " --fault tenant:gpu=1", "%s", check).document;
    assert_string_equal(text_at(document, "verdict"), "unavailable");
}

static void a_soak_goes_on_without_a_clock_and_tallies_no_rate(void **state)
{
    (void)state;
    json_t *row = select_one(
        run_simulated(5, STOPPED_CLOCK, "check --no-kernel-read --route gpu0:gpu1 --repeat 3").rows,
        "{}");
    assert_true(number_at(row, "checked") >= 3 * 7);
    assert_true(json_number_value(json_object_get(row, "lowest_gbps")) == 0);
}

static const char *table_of(const char *simulator, const char *arguments)
{
    return run_expecting(0, "%s -- sdmabench %s", simulator, arguments).out;
}

static void a_matrix_has_one_clock(void **state)
{
    (void)state;
    /* By its own clock gpu1 now gives 44 GB/s, and by the host's a fiftieth of that at most. */
    const char *table =
        table_of(STOPPED_CLOCK " --fault slow:gpu=1,factor=0.02 --fault clock:gpu=1,factor=0.02",
                 "--pattern pairs --method sdma -b 1M -e 1M");
    assert_contains(table, "GB/s by the host's clock");
    assert_true(strtod(strstr(table, "\ngpu1 ") + strlen("\ngpu1 "), NULL) < 2);
}

static void an_engine_map_has_one_clock(void **state)
{
    (void)state;
    const char *table = table_of(RACING_CLOCK " --fault slow:gpu=0,engine=2,factor=0.001",
                                 "engines --route gpu0:gpu1 --engine 2,3");
    assert_contains(table, "GB/s by the host's clock");
    assert_lacks(table, "sdmabench tune");
    /* gpu0's slower engines stay below the link's rate, by a clock that is no less wrong. */
    const char *both = "engines --route gpu0:host --route gpu1:host --engine 0,8";
    table = table_of(SLOW_CLOCK, both);
    assert_contains(table, "GB/s by the GPU's clock");
    assert_contains(table, "*?    .    .    .    .    .    .    .    ?     ?\n");
    json_t *choices = array_at(run_simulated(0, SLOW_CLOCK, "%s", both).document, "choices");
    assert_string_equal(text_at(select_one(choices, "{}"), "route"), "gpu1:host");
}

static void contention_has_one_clock(void **state)
{
    (void)state;
    const char *arguments = "engines --contention --route gpu0:gpu1 --route gpu1:gpu0";
    assert_contains(table_of(STOPPED_CLOCK, arguments), "0 of 0 pairs");
    const char *no_clock = "kfdsim --gpus 2 --fault no-clock-rate";
    assert_contains(table_of(no_clock, arguments), "by the host's clock, copying");
    json_t *document = run_simulated(0, no_clock, "%s", arguments).document;
    assert_int_equal(json_array_size(array_at(document, "contention")), 0);
}

/* The first letters of the packets on the route's engine, from the first timed copy on. */
static const char *packets_of(const char *arguments)
{
    struct simulated_run run = run_simulated(
        0, "kfdsim --gpus 2 --log-packets", "%s --route gpu0:gpu1 --engine 4 -n 1 -w 0", arguments);
    json_t *packets = select_all(run.events, "{'event': 'packet', 'gpu': 0, 'engine': 4}");
    const char *letters = "";
    for (size_t i = 0; i < json_array_size(packets); i++)
        letters = format_text("%s%c", letters, *text_at(json_array_get(packets, i), "name"));
    return letters + strcspn(letters, "t");
}

static void sdma_is_ranked_by_a_copy_with_nothing_but_its_fence(void **state)
{
    (void)state;
    assert_string_equal(packets_of("bench --method sdma -b 4K -e 4K"), "tcftfcf");
    assert_string_equal(packets_of("latency --method sdma --batch 1"), "tcftfcf");
    assert_string_equal(packets_of("engines"), "tcftf");
}

static void the_hosts_clock_stops_at_the_first_fence(void **state)
{
    (void)state;
    const char *simulator = "kfdsim --gpus 2 --fault slow-stamp";
    const double stamp_us = 50000;
    json_t *rows = run_simulated(0, simulator, "--method sdma --route gpu0:gpu1 -b 4K -e 4K").rows;
    assert_true(number_at(select_one(rows, "{}"), "p50_us") < stamp_us);
    /* engines makes no bare copies, so it waits for the first timestamp, but not for the second. */
    rows = run_simulated(0, simulator, "engines --route gpu0:gpu1 --engine 4 -b 4K -e 4K").rows;
    assert_between((long long)(number_at(select_one(rows, "{}"), "p50_us") / stamp_us), 1, 1);
}

static void no_method_pays_for_an_event(void **state)
{
    (void)state;
    require_hip();
    json_t *rows =
        run_simulated(0, "ROCM_PATH=" SLOW_ROCM " EVENT_PAUSE_MS=100 kfdsim --gpus 1",
                      "--method runtime,kernel,sdma-gpu --route gpu0:gpu0 -b 4K -e 4K -n 3 -w 0")
            .rows;
    assert_int_equal(json_array_size(rows), 3);
    for (size_t i = 0; i < 3; i++) {
        assert_true(number_at(json_array_get(rows, i), "p50_us") < 100000);
        assert_true(number_at(json_array_get(rows, i), "device_gbps") > 0);
    }
}

static void overlap_and_tune_pay_for_no_timestamp(void **state)
{
    (void)state;
    const char *commands[] = {"overlap -n 1", "tune --clock host --engine 4 -n 1"};
    const double stamp_us = 50000;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        json_t *rows =
            run_simulated(0, "kfdsim --gpus 2 --fault slow-stamp",
                          "%s --method sdma --route gpu0:gpu1 -b 4K -e 4K -w 0", commands[i])
                .rows;
        assert_true(json_array_size(rows) > 0);
        for (size_t j = 0; j < json_array_size(rows); j++)
            assert_true(number_at(json_array_get(rows, j), "p50_us") < stamp_us);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sdma_is_ranked_by_a_copy_with_nothing_but_its_fence),
        cmocka_unit_test(the_hosts_clock_stops_at_the_first_fence),
        cmocka_unit_test(no_method_pays_for_an_event),
        cmocka_unit_test(every_method_drops_a_wrong_clock_and_keeps_a_right_one),
        cmocka_unit_test(the_check_is_tight),
        cmocka_unit_test(a_rate_above_the_links_is_a_wrong_clock),
        cmocka_unit_test(a_total_has_no_device_rate_either),
        cmocka_unit_test(latency_gives_no_phases_and_no_kernel_times),
        cmocka_unit_test(overlap_gives_no_loss_for_its_load),
        cmocka_unit_test(engines_and_tune_go_by_the_hosts_clock),
        cmocka_unit_test(check_judges_no_rate_by_a_wrong_clock),
        cmocka_unit_test(a_wrong_clock_hides_no_other_fault),
        cmocka_unit_test(a_soak_goes_on_without_a_clock_and_tallies_no_rate),
        cmocka_unit_test(a_matrix_has_one_clock),
        cmocka_unit_test(an_engine_map_has_one_clock),
        cmocka_unit_test(contention_has_one_clock),
        cmocka_unit_test(overlap_and_tune_pay_for_no_timestamp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
