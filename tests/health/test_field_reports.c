/* Faults that users of other tools have met, played through whole commands. */
#include "health/faults.h"

/* ROCm/mori pull request 693. */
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

/* ROCm/rocm-xio pull request 163. */
static void the_mask_is_used_without_a_physical_id(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench topo --save bare && "
                     "find bare -name xgmi_physical_id -delete");
    struct simulated_run run =
        run_simulated(0, "kfdsim --machine bare", QUICK_CHECK " --route gpu0:gpu1");
    assert_int_equal(engine_of(select_one(run.rows, "{'rule': 'recommended'}")), 2);
}

/* ROCm/rocm-systems pull request 6785. */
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

/* ROCm/mori pull requests 662 and 513. */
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

/* ROCm/rccl issue 1210. */
static void forty_eight_on_a_link_of_sixty_four_is_healthy(void **state)
{
    (void)state;
    const char *table = run_expecting(0, "kfdsim --gpus 2 -- sdmabench " QUICK_CHECK
                                         " --route gpu0:gpu1 -b 4M -n 3")
                            .out;
    assert_contains(table, "raw");
    assert_contains(table, " 64.00 ");
    assert_contains(table, "the achievable 48.4");
    assert_contains(table, "PASS");
}

/* NVIDIA/nvbandwidth issues 19 and 34. */
static void wrong_data_costs_one_figure_and_the_rest_is_finished(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(3, "kfdsim --gpus 2 --fault drop:gpu=0,peer=1,min_bytes=1M", QUICK_CHECK);
    json_t *row = select_one(run.rows, "{'status': 'corrupt', 'route': 'gpu0:gpu1'}");
    assert_contains(text_at(row, "reason"), "at offset 0: expected 0x");
    assert_null(json_object_get(row, "gbps"));
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recommended_engine_that_hangs_on_mi308x_is_warned_of_and_named),
        cmocka_unit_test(the_mask_is_used_without_a_physical_id),
        cmocka_unit_test(the_two_host_directions_keep_their_rates_when_run_together),
        cmocka_unit_test(a_full_engine_is_named_and_never_swapped_for_another),
        cmocka_unit_test(forty_eight_on_a_link_of_sixty_four_is_healthy),
        cmocka_unit_test(wrong_data_costs_one_figure_and_the_rest_is_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
