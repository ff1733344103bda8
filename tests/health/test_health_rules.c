/* The arithmetic and the rules of `check`, where the simulator can't plant the case. */
#include "commands/check/check.h"
#include "support/support.h"

/* Worked from the closed form of the score interval with continuity correction. */
static void intervals_match_worked_examples(void **state)
{
    (void)state;
    assert_near(failure_interval(81, 263).low, 0.2535, 0.001);
    assert_near(failure_interval(81, 263).high, 0.3682, 0.001);
    assert_near(failure_interval(1, 29).low, 0.0018, 0.02);
    assert_near(failure_interval(1, 29).high, 0.1963, 0.001);
    assert_true(failure_interval(0, 20).low == 0);
    assert_near(failure_interval(0, 20).high, 0.2005, 0.001);
    assert_true(failure_interval(20, 20).high == 1);
}

static struct result measured(uint8_t engine, double gbps)
{
    return (struct result){.device_gbps = {.median = gbps, .low = gbps, .high = gbps},
                           .settings = {.engine_count = 1, .engines = {engine}}};
}

static void drift_is_the_change_over_the_whole_soak(void **state)
{
    (void)state;
    struct tally tally = {0};
    for (int pass = 0; pass <= 100; pass++) {
        struct result row = measured(2, 52.5 - 0.05 * pass);
        tally_add(&tally, &row, false, 1000 + 7 * pass);
    }
    assert_near(-tally_drift(&tally), 0.1, 1e-9);
    assert_near(tally.lowest_gbps, 47.5, 1e-9);
}

static struct result soaked(double middle_pass_gbps)
{
    struct node gpu = {0};
    struct checked_route route = {.resolved = {.executor = &gpu, .link_class = LINK_CLASS_HOST}};
    struct checkup checkup = {.machine = &(struct machine){0}, .routes = &route, .route_count = 1};
    checkup.criteria.has_own_floor[route.resolved.link_class] = true;
    checkup.criteria.own_floor_gbps[route.resolved.link_class] = 40;
    for (int pass = 0; pass < 3; pass++) {
        struct result row = measured(2, pass == 1 ? middle_pass_gbps : 50);
        row.resolved = route.resolved;
        checkup_absorb_pass(&checkup, &(struct results){.rows = {&row, 1, 1}}, false, pass);
    }
    judge_routes(&checkup);
    assert_int_equal(route.row.status, STATUS_OK);
    checkup.routes = NULL;
    checkup_free(&checkup);
    return route.row;
}

static void a_soak_warns_of_a_slow_pass_that_later_ones_hide(void **state)
{
    (void)state;
    struct result dipped = soaked(30);
    assert_contains(dipped.warning, "slowest pass, 30.00 GB/s is 25.0% below the floor");
    assert_int_equal(soaked(45).warning[0], 0);
}

static void a_rate_above_the_links_by_both_clocks_is_kept(void **state)
{
    (void)state;
    struct sample sample = {.done_ns = 10, .device_end_ns = 8};
    struct result row = {.method = METHOD_SDMA,
                         .bytes = 1000,
                         .batch = 1,
                         .link_gbps = 64,
                         .samples = &sample,
                         .sample_count = 1};
    result_finish(&row);
    assert_near(row.device_gbps.median, 125, 1e-9);
    assert_contains(row.warning, "the rate is above the link's 64 GB/s");
}

static void a_kernel_that_reads_wrong_data_blames_its_gpu(void **state)
{
    (void)state;
    struct node nodes[] = {{.visible_index = 0}, {.visible_index = 1}};
    struct node *gpus[] = {&nodes[0], &nodes[1]};
    struct checked_route route = {
        .has_row = true,
        .row = {.status = STATUS_CORRUPT, .culprit = {.step = STEP_KERNEL_READ, .gpu = 1}}};
    struct checkup checkup = {.machine = &(struct machine){.gpus = gpus, .gpu_count = 2},
                              .routes = &route,
                              .route_count = 1};
    blame_parts(&checkup);
    assert_int_equal(checkup.fault_count, 1);
    assert_string_equal(checkup.faults->name, "gpu1");
    checkup.routes = NULL;
    checkup_free(&checkup);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_match_worked_examples),
        cmocka_unit_test(drift_is_the_change_over_the_whole_soak),

        cmocka_unit_test(a_soak_warns_of_a_slow_pass_that_later_ones_hide),
        cmocka_unit_test(a_rate_above_the_links_by_both_clocks_is_kept),
        cmocka_unit_test(a_kernel_that_reads_wrong_data_blames_its_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
