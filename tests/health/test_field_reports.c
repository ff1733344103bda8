/*
 * Faults that users of other tools have met, played through whole commands. These have their tests
 * beside the code that they concern:
 *
 * Queues wired to the wrong GPU (ROCm/mori pull request 623), in bench/test_bench_visibility.c:
 *     physical_gpus_5_and_2_use_their_own_link_however_they_are_chosen
 * More links than peers (ROCm/rocm-systems pull request 9588), in topology/test_link_limits.c:
 *     an_overflow_is_refused_before_the_driver_is_used
 * NUMA nodes without memory (ROCm/TransferBench pull request 296), in route/test_engine_rules.c:
 *     host_passes_over_a_numa_node_that_cannot_hold_buffers
 * Copies of 256 MiB to 4 GiB (ROCm/rocm-systems pull request 9927), in sdma/test_packets.c:
 *     packets_cover_every_awkward_size_exactly
 * Writing past the end of the ring (ROCm/mori pull request 502), in sdma/test_queue.c:
 *     a_one_page_ring_survives_many_laps_of_mixed_packets
 */
#include "health/faults.h"

/* Reported in https://github.com/ROCm/mori/pull/693 */
static void a_recommended_engine_that_hangs_on_mi308x_is_warned_of_and_named(void **state)
{
    (void)state;
    const char *machine = "kfdsim --machine mi308x --gpus 3 --fault hang:gpu=2,engine=5";
    json_t *topo = parse_json(run_expecting(0, "%s -- sdmabench topo --format json", machine).out);
    json_t *odd = select_one(array_at(topo, "routes"), "{'route': 'gpu2:gpu0', 'engine': 5}");
    struct simulated_run run =
        run_simulated(4, machine, QUICK_CHECK " --route %s --timeout 1", text_at(odd, "route"));
    assert_contains(run.outcome.err, "the even engine below is not affected");
    assert_contains(text_at(only_fault(run, "gpu2 engine 5", "hung"), "message"), "gpu2:gpu0");
    assert_true(run.outcome.seconds < 60);
    run_simulated(0, machine, QUICK_CHECK " --route gpu2:gpu0 --engine 4");
}

/* Reported in https://github.com/ROCm/rocm-xio/pull/163 */
static void the_mask_is_used_without_a_physical_id(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench topo --save bare && "
                     "find bare -name xgmi_physical_id -delete");
    struct simulated_run run =
        run_simulated(0, "kfdsim --machine bare", QUICK_CHECK " --route gpu0:gpu1");
    assert_int_equal(engine_of(select_one(run.rows, "{'rule': 'recommended'}")), 2);
}

/* Reported in https://github.com/ROCm/rocm-systems/pull/6785 */
static void the_two_host_directions_keep_their_rates_when_run_together(void **state)
{
    (void)state;
    const char *both =
        "bench --method sdma --route host:gpu0 --route gpu0:host --together -b 1M -e 1M";
    struct simulated_run apart = run_simulated(0, "kfdsim --gpus 1", "%s", both);
    assert_int_not_equal(engine_of(json_array_get(apart.rows, 0)),
                         engine_of(json_array_get(apart.rows, 1)));
    assert_null(json_object_get(json_array_get(apart.rows, 0), "warning"));
    struct simulated_run sharing = run_simulated(0, "kfdsim --gpus 1", "%s --engine 0", both);
    assert_contains(text_at(json_array_get(sharing.rows, 0), "warning"), "shares engine 0");
}

/* Reported in https://github.com/ROCm/mori/pull/662 and /513 */
static void a_full_engine_is_named_and_never_swapped_for_another(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(5, "kfdsim --gpus 2 --fault slots:gpu=0,engine=2,free=1",
                      "bench --method sdma --route gpu0:gpu1 --queues 2 -b 64K -e 64K");
    assert_contains(text_at(select_one(run.rows, "{'status': 'busy'}"), "reason"), "gpu0 engine 2");
    select_one(run.events, "{'event': 'create_queue', 'engine': 2}");
    assert_int_equal(
        json_array_size(select_all(run.events, "{'event': 'create_queue', 'engine': 3}")), 0);
    assert_no_queue_left(run.events);
}

/* Reported in https://github.com/checkpoint-restore/criu/pull/2874 */
static void a_container_with_one_gpu_of_three_checks_that_one(void **state)
{
    (void)state;
    const char *container = "kfdsim --gpus 3 --fault hide:gpu=0 --fault hide:gpu=1";
    json_t *topo =
        parse_json(run_expecting(0, "%s -- sdmabench topo --format json", container).out);
    select_one(array_at(topo, "gpus"), "{'name': 'gpu0', 'node': 4}");
    assert_int_equal(json_array_size(array_at(topo, "hidden")), 2);
    struct simulated_run run = run_simulated(0, container, QUICK_CHECK " -b 64K");
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")), 3);
}

/* Reported in https://github.com/ROCm/amdsmi/issues/100 */
static void partitions_are_checked_by_package_though_one_is_absent(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, "kfdsim --machine mi300x-cpx --gpus 11 --fault hide:gpu=3", QUICK_CHECK " -b 4K -n 1");
    assert_all_checked(run.rows);
    /* Two host routes, a local one and one to the next partition for each, and the link between the
     * packages. */
    assert_int_equal(json_array_size(run.rows), 10 * 4 + 2);
}

/* Reported in https://github.com/ROCm/legacy-rocm-build/issues/2253 */
static void cards_with_no_peer_path_get_no_figure_and_no_fault(void **state)
{
    (void)state;
    const char *cards = "kfdsim --machine radeon";
    const char *table = run_expecting(0, "%s -- sdmabench " QUICK_CHECK " -b 64K", cards).out;
    assert_contains(table, "2 routes with no peer path");
    assert_contains(table, "6 of 6 routes ok");
    json_t *row = select_one(run_simulated(5, cards, QUICK_CHECK " --route gpu0:gpu1").rows, "{}");
    assert_contains(text_at(row, "reason"), "no peer path");
    assert_null(json_object_get(row, "gbps"));
}

/* Reported in https://github.com/ROCm/iris/pull/426 */
static void a_copy_of_no_bytes_is_refused_and_no_split_leaves_an_empty_piece(void **state)
{
    (void)state;
    assert_contains(run_expecting(2, "kfdsim --gpus 1 -- sdmabench check -b 0").err,
                    "at least 1 byte");
    struct simulated_run run = run_simulated(
        0, "kfdsim --gpus 1",
        "bench --method sdma --route gpu0:gpu0 -b 8K -e 8K --chunk 4K --queues 3 -n 1");
    assert_all_checked(run.rows);
}

/* Reported in https://github.com/NVIDIA/nvbandwidth/issues/48 */
static void a_local_copy_says_how_bytes_count_and_that_it_fits_in_cache(void **state)
{
    (void)state;
    const char *table = run_expecting(0, "kfdsim --gpus 1 -- sdmabench --method sdma "
                                         "--route gpu0:gpu0 -b 64K -e 64K")
                            .out;
    assert_contains(table, "each byte counts once");
    assert_contains(table, "cache");
}

/* Reported in https://github.com/ROCm/rccl/issues/1210 */
static void forty_eight_on_a_link_of_sixty_four_is_healthy(void **state)
{
    (void)state;
    const char *table = run_expecting(0, "kfdsim --gpus 2 -- sdmabench " QUICK_CHECK
                                         " --route gpu0:gpu1 -b 4M -n 3")
                            .out;
    assert_contains(table, "raw");
    assert_contains(table, " 64.00 ");
    assert_contains(table, "which is 48.4");
    assert_contains(table, "PASS");
}

/* Reported in https://github.com/NVIDIA/nvbandwidth/issues/19 and /34 */
static void wrong_data_costs_one_figure_and_the_rest_is_finished(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(3, "kfdsim --gpus 2 --fault drop:gpu=0,peer=1,min_bytes=1M", QUICK_CHECK);
    json_t *row = select_one(run.rows, "{'status': 'corrupt', 'route': 'gpu0:gpu1'}");
    assert_contains(text_at(row, "reason"), "at offset 0: expected 0x");
    assert_null(json_object_get(row, "gbps"));
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recommended_engine_that_hangs_on_mi308x_is_warned_of_and_named),
        cmocka_unit_test(the_mask_is_used_without_a_physical_id),
        cmocka_unit_test(the_two_host_directions_keep_their_rates_when_run_together),
        cmocka_unit_test(a_full_engine_is_named_and_never_swapped_for_another),
        cmocka_unit_test(a_container_with_one_gpu_of_three_checks_that_one),
        cmocka_unit_test(partitions_are_checked_by_package_though_one_is_absent),
        cmocka_unit_test(cards_with_no_peer_path_get_no_figure_and_no_fault),
        cmocka_unit_test(a_copy_of_no_bytes_is_refused_and_no_split_leaves_an_empty_piece),
        cmocka_unit_test(a_local_copy_says_how_bytes_count_and_that_it_fits_in_cache),
        cmocka_unit_test(forty_eight_on_a_link_of_sixty_four_is_healthy),
        cmocka_unit_test(wrong_data_costs_one_figure_and_the_rest_is_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
