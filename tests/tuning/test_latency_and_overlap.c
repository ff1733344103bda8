#include "commands/latency/latency.h"
#include "commands/overlap/overlap.h"
#include "support/bench.h"

#define ONE "kfdsim --gpus 1"

static void latency_rows_carry_histogram_phases_and_packet_rate(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, ONE, "latency --route host:gpu0 --method sdma,runtime,kernel -n 20 --batch 8");
    assert_all_checked(run.rows);
    json_t *singles = select_all(run.rows, "{'batch': 1}");
    assert_int_equal(json_array_size(singles), 3);
    for (size_t i = 0; i < json_array_size(singles); i++) {
        json_t *row = json_array_get(singles, i);
        long long count = 0;
        long long count_below_median = 0;
        size_t index;
        json_t *bin;
        json_array_foreach (array_at(row, "histogram"), index, bin) {
            count += integer_at(bin, "count");
            count_below_median =
                number_at(bin, "to_us") < number_at(row, "p50_us") ? count : count_below_median;
        }
        assert_int_equal(count, 20);
        assert_true(count_below_median <= 10);
        assert_true(number_at(row, "p99_us") >= number_at(row, "p50_us"));
    }
    /* The model's packet takes 2 us, and 4 KiB at 55 GB/s. */
    assert_near(number_at(select_one(singles, "{'method': 'sdma'}"), "copy_us"), 2.074, 0.02);
    assert_null(json_object_get(select_one(singles, "{'method': 'kernel'}"), "copy_us"));
    assert_near(number_at(select_one(run.rows, "{'method': 'sdma', 'batch': 8}"),
                          "device_packets_per_second"),
                1e6 / 2.074, 0.02);
    const char *table = run_expecting(0, ONE " -- sdmabench latency --route gpu0:host -n 4").out;
    assert_fits_80_columns(table);
    assert_contains(table, "doorbell to start");
    assert_contains(table, "Timestamps slow these copies");
    assert_contains(table, "batch 64");
}

static void phases_add_up_whether_or_not_the_start_was_seen(void **state)
{
    (void)state;
    struct sample samples[] = {
        {.built_ns = 300, .done_ns = 9000, .device_end_ns = 2000},
        {.built_ns = 300, .seen_started_ns = 2300, .done_ns = 6000, .device_end_ns = 1500},
    };
    struct result row = {.method = METHOD_SDMA,
                         .device_gbps.median = 1,
                         .bytes = 1,
                         .batch = 1,
                         .samples = samples,
                         .sample_count = 1};
    latency_describe(&row);
    assert_near(row.phases_us[PHASE_START].value, 6.7, 1e-9);
    assert_true(row.phases_us[PHASE_COMPLETION].value == 0);
    row.sample_count = 2;
    latency_describe(&row);
    const double seen_us[] = {0.3, 2, 1.5, 2.2};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        assert_near(row.phases_us[phase].value, seen_us[phase], 1e-9);
    assert_true(row.start_seen.value == 0.5);
}

static void overlap_reports_both_losses_and_the_matching_kernel(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(0, ONE " --fault slow:engine=0,factor=0.5",
                                             "overlap --route gpu0:host --method sdma,kernel");
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")),
                     json_array_size(run.rows));
    json_t *meetings = select_all(run.rows, "{'role': 'beside'}");
    /* Two shapes and two loads, by sdma, the kernel and the matching kernel. */
    assert_int_equal(json_array_size(meetings), 2 * 2 * 3);
    select_one(meetings, "{'method': 'sdma', 'batch': 8, 'load': 'memory'}");
    size_t index;
    json_t *row;
    json_array_foreach (meetings, index, row) {
        assert_true(integer_at(row, "checked") > 0);
        assert_near(1 - number_at(row, "load_loss"),
                    number_at(row, "load_alone_us") / number_at(row, "load_us"), 1e-4);
        assert_near(1 - number_at(row, "copy_loss"),
                    number_at(row, "gbps") / number_at(row, "alone_gbps"), 1e-3);
    }
    json_t *match = select_one(array_at(run.document, "kernel_matches"), "{'batch': 1}");
    long long needed = integer_at(match, "compute_units");
    assert_true(needed > 1);
    for (long long groups = needed - 1; groups <= needed; groups++) {
        row = select_one(run.rows, "{'role': 'probe', 'batch': 1, 'kernel_groups': %lld}", groups);
        assert_true((number_at(row, "device_gbps") >= 0.95 * number_at(match, "device_gbps")) ==
                    (groups == needed));
    }
    const char *table =
        run_expecting(0, ONE " -- sdmabench overlap --route gpu0:gpu0 -b 16K -n 1").out;
    assert_fits_80_columns(table);
    assert_contains(table, "of 304 compute units");
}

static void a_copy_beside_a_load_is_checked(void **state)
{
    (void)state;
    /* The proof of the queue is smaller, and the probe and the copy alone come first, each with
     * and without timestamps. */
    struct simulated_run run =
        run_simulated(3, ONE " --fault corrupt:engine=4,min_bytes=8192,after=6",
                      "overlap --route gpu0:host --engine 4 --method sdma -b 16K -n 1 -w 0");
    select_one(run.rows, "{'role': 'alone', 'status': 'ok'}");
    select_one(run.rows, "{'role': 'beside', 'load': 'compute', 'status': 'corrupt'}");
}

static void a_load_outlasts_many_copies(void **state)
{
    (void)state;
    const struct machine hardware = {0};
    assert_int_equal(overlap_launch_count(&hardware, 1e6, 5e6), 30);
    assert_int_equal(overlap_launch_count(&hardware, 1e6, 1e3), 10);
    assert_int_equal(overlap_launch_count(&hardware, 0, 1e9), 400);
}

static void a_few_compute_units_get_all_the_loads_that_fit(void **state)
{
    (void)state;
    const struct shape large = {.block_bytes = 64 << 20, .block_count = 1};
    const struct shape small = {.block_bytes = 64 << 10, .block_count = 1};
    const struct shape batch = {.block_bytes = 16 << 10, .block_count = 4096};
    assert_int_equal(overlap_kernel_unroll(large, 304), 8);
    assert_int_equal(overlap_kernel_unroll(small, 8), 2);
    assert_int_equal(overlap_kernel_unroll(small, 304), 1);
    assert_int_equal(overlap_kernel_unroll(batch, 1), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(latency_rows_carry_histogram_phases_and_packet_rate),
        cmocka_unit_test(phases_add_up_whether_or_not_the_start_was_seen),
        cmocka_unit_test(overlap_reports_both_losses_and_the_matching_kernel),
        cmocka_unit_test(a_copy_beside_a_load_is_checked),
        cmocka_unit_test(a_load_outlasts_many_copies),
        cmocka_unit_test(a_few_compute_units_get_all_the_loads_that_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
