/* One trial whose transfers differ in method, size and settings. It runs inside the simulator. */
#include "support/support.h"

#include "base/clock.h"
#include "run/budget.h"
#include "run/round.h"

/* Far longer than a copy and its check take, so a worker that did not wait would show. */
#define START_LEAD_NS (400 * NS_PER_MS)

enum {
    ITERATION_COUNT = 5
};

static const struct {
    struct route route;
    enum method_id method;
    uint64_t bytes;
    struct copy_settings settings;
} TRANSFERS[] = {
    {{{PLACE_GPU, 0}, {PLACE_GPU, 1}, false},
     METHOD_SDMA,
     MIB,
     {.engine_count = 1, .engines = {5}}},
    {{{PLACE_GPU, 1}, {PLACE_GPU, 0}, false}, METHOD_RUNTIME, 256 * KIB, {0}},
    {{{PLACE_GPU, 1}, {PLACE_GPU, 1}, false}, METHOD_SDMA, 64 * KIB, {.queue_count = 2}},
};

static void check_starts(void *unused, const struct result *rows, size_t count)
{
    (void)unused;
    assert_int_equal(count, COUNT_OF(TRANSFERS));
    assert_int_equal(rows[0].sample_count, ITERATION_COUNT);
    assert_int_equal(rows[1].sample_count, ITERATION_COUNT);
    for (size_t i = 1; i < ITERATION_COUNT; i++) {
        const struct sample *by_sdma = &rows[0].samples[i];
        const struct sample *by_runtime = &rows[1].samples[i];
        assert_true(by_sdma->start_ns - by_sdma[-1].start_ns >= START_LEAD_NS);
        assert_true(by_runtime->start_ns - by_runtime[-1].start_ns >= START_LEAD_NS);
        assert_true(by_sdma->start_ns - by_runtime->start_ns + START_LEAD_NS / 2 < START_LEAD_NS);
    }
}

static void plan_trial(struct plan *plan)
{
    struct error error;
    struct listed_route routes[COUNT_OF(TRANSFERS)] = {0};
    for (size_t i = 0; i < COUNT_OF(TRANSFERS); i++)
        routes[i].route = TRANSFERS[i].route;

    struct shape shape = {.block_bytes = 1, .block_count = 1};
    struct stage *stage = plan_add_stage(plan, "together", routes, COUNT_OF(routes));
    struct trial *trial =
        stage_add_trial(plan, stage, METHOD_SDMA, shape, &(struct copy_settings){0});
    for (size_t i = 0; i < COUNT_OF(TRANSFERS); i++) {
        trial->transfers[i].method = TRANSFERS[i].method;
        trial->transfers[i].shape.block_bytes = TRANSFERS[i].bytes;
        trial_style_transfer(plan, stage, trial, i, &TRANSFERS[i].settings);
    }
    struct budget budget;
    budget_read(plan->machine, 0, &budget);
    assert_true(plan_fit(plan, &budget, &error));
}

static void each_transfer_is_its_own_and_all_start_together(void **state)
{
    (void)state;
    require_hip();
    struct error error;
    struct machine machine;
    assert_true(machine_load(NULL, &machine, &error));
    struct plan plan = {
        .machine = &machine,
        .sampling = {.iteration_count = ITERATION_COUNT, .round_count = 1, .rotation_bytes = 1}};
    plan_trial(&plan);

    struct runner_settings settings = {.timeout_ns = 20 * NS_PER_SECOND, .show_rows = check_starts};
    struct runner *runner;
    struct results results = {0};
    assert_true(runner_create(&machine, settings, &runner, &error));
    runner->start_lead_ns = START_LEAD_NS;
    runner_run(runner, &plan, &results);
    assert_true(runner_end_workers(runner, &error));

    assert_int_equal(results.rows.count, COUNT_OF(TRANSFERS));
    for (size_t i = 0; i < COUNT_OF(TRANSFERS); i++) {
        const struct result *row = &results.rows.items[i];
        assert_string_equal(row->reason, "");
        assert_int_equal(row->method, TRANSFERS[i].method);
        assert_int_equal(row->bytes, TRANSFERS[i].bytes);
        assert_true(row->checked_count >= ITERATION_COUNT && row->gbps.median > 0);
    }
    assert_int_equal(results.rows.items[0].settings.engines[0], 5);
    assert_int_equal(results.rows.items[2].settings.queue_count, 2);
    assert_string_equal(results.totals.items[0].method_name, "mixed");

    runner_destroy(runner);
    results_free(&results);
    plan_free(&plan);
    machine_free(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_transfer_is_its_own_and_all_start_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
