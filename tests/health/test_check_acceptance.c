/* check --profile acceptance: its judgement of given rates, and its runs on the simulator. */
#include "commands/check/check.h"
#include "health/faults.h"

#define ACCEPTANCE QUICK_CHECK " --profile acceptance -b 64K -n 3"

enum {
    MI210 = 0x740f,
    MI300A = 0x74a0,
    MI325X = 0x74a5,
    MI355X = 0x75a3,
};

/* Two GPUs on each socket. The judgement reads nothing else of a machine. */
static struct node gpus[4];
static struct machine machine;
static struct checkup checkup;

static void start_with(uint32_t device_id, size_t gpu_count)
{
    static struct node *pointers[COUNT_OF(gpus)];
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        gpus[i] =
            (struct node){.device_id = device_id, .visible_index = (int)i, .numa_node = (int)i / 2};
        pointers[i] = &gpus[i];
    }
    machine = (struct machine){.gpus = pointers, .gpu_count = gpu_count};
    checkup_free(&checkup);
    checkup = (struct checkup){.machine = &machine, .acceptance.is_wanted = true};
}

static struct result *add_rate(enum acceptance_test test, uint64_t line, size_t from, size_t to,
                               double gbps)
{
    struct result_list *rows = &checkup.acceptance.results.rows;
    struct result row = {.bytes = 64 * MIB,
                         .line = line,
                         .device_gbps.median = gbps,
                         .resolved = {.source_gpu = &gpus[from],
                                      .destination_gpu = &gpus[to],
                                      .executor = &gpus[from]}};
    TEXT_FORMAT(row.pattern, "%s", ACCEPTANCE_TEST_NAMES[test]);
    TEXT_FORMAT(row.route, "gpu%zu:gpu%zu", from, to);
    result_list_add(rows, &row);
    checkup.acceptance.outcomes[test].has_ended = true;
    return &rows->items[rows->count - 1];
}

static const char *judged(enum acceptance_test test)
{
    acceptance_judge(&checkup, false, false);
    return test_outcome_word(&checkup.acceptance.outcomes[test]);
}

static void each_mark_passes_at_its_value_and_fails_just_below(void **state)
{
    (void)state;
    static const double MARKS[ACCEPTANCE_TEST_COUNT] = {32.9, 33.9, 43.9, 47.1, 48.4,
                                                        31.9, 38.9, 1264, 0,    48.6};
    for (enum acceptance_test test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        start_with(MI325X, 4);
        add_rate(test, 1, 0, 1, MARKS[test] > 0 ? MARKS[test] : 1);
        assert_string_equal(judged(test), MARKS[test] > 0 ? "pass" : "no mark");
        assert_int_equal(checkup.fault_count, 0);
        if (MARKS[test] == 0)
            continue;
        start_with(MI325X, 4);
        add_rate(test, 1, 0, 1, MARKS[test] - 0.001);
        assert_string_equal(judged(test), "slow");
        assert_string_equal(checkup_verdict(&checkup), "fail");
        assert_contains(checkup.faults->message,
                        format_text("%.2f GB/s (mean) is below AMD's pass mark of %g",
                                    MARKS[test] - 0.01, MARKS[test]));
    }
}

static double figure_for(uint32_t device_id, enum acceptance_test test)
{
    static const struct {
        size_t from, to;
        double gbps;
    } RATES[] = {{0, 1, 40}, {1, 0, 30}, {0, 2, 10}, {2, 0, 20}, {2, 3, 50}, {3, 2, 60}};
    start_with(device_id, 4);
    for (size_t i = 0; i < COUNT_OF(RATES); i++)
        add_rate(test,
                 1 + (test == TEST_ALL_TO_ALL  ? 0
                      : test == TEST_BOTH_WAYS ? i / 2
                                               : i),
                 RATES[i].from, RATES[i].to, RATES[i].gbps);
    judged(test);
    return checkup.acceptance.outcomes[test].gbps;
}

static void each_part_gets_the_figure_that_its_page_names(void **state)
{
    (void)state;
    assert_true(figure_for(MI325X, TEST_BOTH_WAYS) == 35);
    assert_true(figure_for(MI300A, TEST_ALL_TO_ALL) == 210);
    assert_true(figure_for(MI300A, TEST_BOTH_WAYS) == 70);
    assert_true(figure_for(MI210, TEST_ALL_TO_ALL) == 30);
    assert_true(figure_for(MI210, TEST_ONE_WAY) == 30);
    assert_true(figure_for(MI210, TEST_BOTH_WAYS) == 70);
    assert_true(figure_for(MI355X, TEST_ONE_WAY) == 35);
    assert_int_equal(checkup.fault_count, 0);
    assert_contains(acceptance_gap(&checkup).text, "AMD has none");
}

static void a_rate_that_the_mark_is_not_for_neither_passes_nor_fails(void **state)
{
    (void)state;
    const struct result unlike[] = {
        {.bytes = MIB, .device_gbps.median = 99},
        {.bytes = 64 * MIB, .device_gbps.median = 99, .wave_count = 2},
        {.bytes = 64 * MIB, .gbps.median = 99},
        {.bytes = 64 * MIB, .device_gbps.median = 99, .warning = "7 streams take turns"}};
    for (size_t i = 0; i < COUNT_OF(unlike); i++) {
        start_with(MI325X, 4);
        struct result *row = add_rate(TEST_ALL_TO_ALL, 1, 0, 1, 0);
        struct resolved_route resolved = row->resolved;
        *row = unlike[i];
        row->resolved = resolved;
        TEXT_FORMAT(row->pattern, "a2a");
        assert_string_equal(judged(TEST_ALL_TO_ALL), "unavailable");
        assert_string_equal(checkup_verdict(&checkup), "unavailable");
    }
    start_with(MI300A, 2);
    add_rate(TEST_ALL_TO_ALL, 1, 0, 1, 90);
    assert_string_equal(judged(TEST_ALL_TO_ALL), "unavailable");
    start_with(MI325X, 4);
    add_rate(TEST_ALL_TO_ALL, 1, 0, 1, 1);
    acceptance_judge(&checkup, true, false);
    assert_string_equal(checkup_verdict(&checkup), "busy");
}

static const char *result_of(struct simulated_run run, enum acceptance_test test)
{
    return text_at(json_array_get(array_at(run.document, "acceptance"), test), "result");
}

/* Only kernels are slowed, so no route's own check can be what fails. */
static void a_missed_mark_reaches_every_output(void **state)
{
    (void)state;
    require_hip();
    const char *miss = "is below AMD's pass mark of 38.9";
    struct outcome outcome = run_expecting(
        1, "kfdsim --gpus 2 --fault slow:gpu=1,engine=shader,peer=0,factor=0.5 -- "
           "sdmabench " ACCEPTANCE " --save ticket --junit out.xml --prometheus out.prom");
    assert_contains(outcome.out, "FAIL (SIMULATED): test example-3-back slow: 2");
    assert_contains(outcome.out, miss);
    assert_contains(outcome.out, "8 of 8 routes ok on 2 GPUs; our own tests meet 1 of AMD's 9");
    json_t *document = parse_json(read_text("ticket/check.json"));
    assert_contains(text_at(document, "acceptance_source"), "not AMD's own tool");
    assert_contains(text_at(json_array_get(array_at(document, "faults"), 0), "message"), miss);
    assert_int_equal(json_array_size(array_at(document, "results")), 8 + 14);
    assert_contains(read_text("out.xml"), "name=\"example-3-back\">\n      <failure");
    assert_contains(read_text("out.xml"), "name=\"a2a\">\n      <error");
    assert_contains(read_text("out.prom"), "name=\"test example-3-back\",problem=\"slow\"");
    assert_contains(read_text("out.prom"), "test=\"example-3-back\"} 38900000000\n");
    assert_contains(run("sdmabench report ticket/check.json").out, "pass mark of 38.9");

    /* It serves as a baseline, but a check without the profile does not clear its fault. */
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench " QUICK_CHECK
                     " -b 64K --tolerance 20 --baseline ticket/check.json -o plain.json");
    assert_contains(
        run_expecting(1, "sdmabench compare ticket/check.json plain.json --tolerance 99").out,
        "test example-3-back slow");
}

static void wrong_data_and_hangs_outweigh_the_marks(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run wrong = run_simulated(
        3, "kfdsim --gpus 2 --fault corrupt:gpu=1,engine=shader,peer=0,min_bytes=2M", ACCEPTANCE);
    assert_string_equal(result_of(wrong, TEST_SMALL_BACK), "corrupt");
    assert_contains(text_at(wrong.document, "summary"),
                    "FAIL (SIMULATED): route gpu1:gpu0 by kernel");
    struct simulated_run hung = run_simulated(
        4, "kfdsim --gpus 2 --fault hang:gpu=1,engine=shader,peer=0", ACCEPTANCE " --timeout 1");
    assert_string_equal(result_of(hung, TEST_ALL_TO_ALL), "hung");
    assert_string_equal(result_of(hung, TEST_BROADCAST), "not reached");
    assert_string_equal(text_at(hung.document, "verdict"), "fail");
}

static void a_part_without_marks_gets_its_figures(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run = run_simulated(0, "kfdsim --machine mi308x --gpus 2", ACCEPTANCE);
    assert_contains(text_at(run.document, "summary"), "pass marks (AMD has none for MI308X)");
    for (enum acceptance_test test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        assert_string_equal(result_of(run, test), "no mark");
        assert_true(number_at(json_array_get(array_at(run.document, "acceptance"), test), "gbps") >
                    0);
    }
}

static void a_test_that_cannot_run_is_no_pass(void **state)
{
    (void)state;
    /* This HIP does not know the MI355X. */
    static const char *const CASES[][2] = {
        {"kfdsim --machine mi355x --gpus 2", "HIP"},
        {"kfdsim --machine mi355x --gpus 1", "it needs two GPUs"},
        {"kfdsim --machine mi300x-cpx --gpus 2", "partitioned"},
        {"kfdsim --machine mi355x --gpus 2 --fault tenant:gpu=1", "someone else"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct simulated_run run = run_simulated(5, CASES[i][0], ACCEPTANCE);
        assert_contains(text_at(json_array_get(array_at(run.document, "acceptance"), 0), "reason"),
                        CASES[i][1]);
        assert_string_not_equal(text_at(run.document, "verdict"), "pass");
    }
    assert_contains(run_expecting(2, "sdmabench " ACCEPTANCE " --route gpu0:gpu1").err, "--route");
    assert_contains(run_expecting(2, "sdmabench check --profile acceptance -b 4097").err,
                    "multiple of 4");
    assert_contains(run_expecting(5, "kfdsim --machine radeon -- sdmabench " ACCEPTANCE).out,
                    "two of its GPUs have no peer path");
}

static size_t count_stages(const char *options)
{
    json_t *document = run_simulated(0, "kfdsim --gpus 3", "%s --dry-run", options).document;
    return json_array_size(array_at(json_object_get(document, "plan"), "stages"));
}

/* a2a, each pair one way and both ways, and the six examples. */
static void the_plan_has_every_pair(void **state)
{
    (void)state;
    assert_int_equal(count_stages(ACCEPTANCE) - count_stages(QUICK_CHECK), 1 + 6 + 3 + 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mark_passes_at_its_value_and_fails_just_below),
        cmocka_unit_test(each_part_gets_the_figure_that_its_page_names),
        cmocka_unit_test(a_rate_that_the_mark_is_not_for_neither_passes_nor_fails),
        cmocka_unit_test(a_missed_mark_reaches_every_output),
        cmocka_unit_test(wrong_data_and_hangs_outweigh_the_marks),
        cmocka_unit_test(a_part_without_marks_gets_its_figures),
        cmocka_unit_test(a_test_that_cannot_run_is_no_pass),
        cmocka_unit_test(the_plan_has_every_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
