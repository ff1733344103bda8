/* The bare-metal suite, run by the real CTest on the simulator. */
#include "hardware/steps.h"
#include "support/bench.h"

#define ON(simulator, folder, options) \
    simulator " -- bash -c 'sdmabench-hardware prepare " folder " && " CTEST " --test-dir " folder \
              " -L hardware --output-on-failure " options "'"

static void assert_summary_has(const char *folder, const char *line)
{
    assert_contains(read_text(format_text("%s/report/summary.txt", folder)), line);
}

static void every_step_runs_and_leaves_one_folder(void **state)
{
    (void)state;
    run_expecting(
        0, ON("SDMABENCH_EXPECT_GPUS=2 SDMABENCH_EXPERIMENTAL=1 kfdsim --gpus 2", "all", "-j 4"));
    const char *summary = read_text("all/report/summary.txt");
    assert_contains(summary, "capture: passed\nopen: passed\ndoctor: passed\nfence: passed\n");
    /* Only a method may be unavailable, for want of its library. */
    run_expecting(1, "grep -v ': passed' all/report/summary.txt | "
                     "grep -vE '^SIMULATED|^(runtime|kernel|ucx|sdma-gpu|.*rocr): skipped'");
    assert_contains(summary, "SIMULATED");
    assert_contains(summary, "every_engine: passed\nlarge_packet: passed\nbroadcast: passed\n");
    assert_contains(summary, "signal64: passed\nfill: passed\natomic_add: passed\nawait: passed\n");
    assert_contains(read_text("all/report/timestamp_order.log"), "waits for the copy");
    assert_contains(read_text("all/report/queue_memory.log"), "SIMULATED");
    json_t *links = parse_json(read_text("all/report/links.json"));
    assert_string_equal(text_at(links, "verdict"), "pass");
    assert_non_null(json_object_get(json_object_get(links, "system"), "versions"));
    run_expecting(0, "sdmabench topo --topology all/report/capture");
}

/* The simulator is too slow to copy these sizes, but it can plan them. */
static void the_sizes_for_hardware_are_accepted_and_brief(void **state)
{
    (void)state;
    for (const struct suite_step *step = STEPS; step < STEPS + SUITE_STEP_COUNT; step++) {
        if (!step->on_hardware)
            continue;
        json_t *document = run_simulated(0, "kfdsim --machine mi355x", "%s %s --dry-run",
                                         step->arguments, step->on_hardware)
                               .document;
        assert_true(number_at(json_object_get(document, "plan"), "seconds") < 30);
    }
}

static void a_hang_stops_it_until_it_is_started_afresh(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 1 -- sdmabench-hardware prepare hung");
    /* A failed driver call ends with the same code as a hang, and sooner. */
    run_expecting(8, "kfdsim --gpus 1 --fault ioctl:name=CREATE_QUEUE --log events.log -- " CTEST
                     " --test-dir hung -L hardware -E 'doctor|open'");
    assert_summary_has("hung", "fence: failed with 4: creating a queue on gpu0");
    assert_summary_has("hung", "small_copy: skipped: hardware.fence hung");
    assert_contains(read_text("hung/report/every_engine.log"), "SKIP: hardware.fence hung");
    /* Trying the step again must not cost its evidence. */
    run_expecting(77, "kfdsim --gpus 1 -- sdmabench-hardware run fence hung");
    assert_contains(read_text("hung/report/fence.log"), "hsaKmtCreateQueueExt");
    assert_lacks(read_text("events.log"), "create_queue");
    run_expecting(0, ON("kfdsim --gpus 1", "hung", "-R \"capture|small_copy\""));
    assert_summary_has("hung", "small_copy: passed");
    assert_string_equal(read_text("hung/report.1/stopped-at"), "fence\n");
}

static void another_user_on_any_gpu_stops_every_queue(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"kfdsim", "gpu1 is in use by pid"},
        {"HIP_VISIBLE_DEVICES=0 kfdsim", "the hidden GPU at 0000:15:00.0 is in use by pid"},
        {"kfdsim --fault hide:gpu=1", "a GPU outside this job or container is in use by pid"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        run_expecting(8,
                      ON("SDMABENCH_EXPERIMENTAL=1 %s --gpus 2 --fault tenant:gpu=1 --log busy.log",
                         "busy", ""),
                      CASES[i][0]);
        assert_lacks(read_text("busy.log"), "create_queue");
        for (const struct suite_step *step = STEPS; step < STEPS + SUITE_STEP_COUNT; step++) {
            if (step->makes_no_queue)
                continue;
            assert_summary_has("busy",
                               format_text("\n%s: failed with 5: %s", step->name, CASES[i][1]));
            assert_contains(read_text(format_text("busy/report/%s.log", step->name)), CASES[i][1]);
        }
    }
}

static void a_skipped_step_says_why_without_ctest_too(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"kfdsim --gpus 1", "pull", "it needs two GPUs"},
        {"kfdsim --fault kfd:version=1.16", "queue_slots", "needs KFD 1.17"},
        {"HIP_VISIBLE_DEVICES= kfdsim", "fence", "no GPU is visible"},
        {"kfdsim --gpus 1 --fault ioctl:name=ACQUIRE_VM,count=9", "strided", "hsaKmtAcquire"}};
    run_expecting(0, "mkdir why");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *step = CASES[i][1];
        run_expecting(77, "%s -- sdmabench-hardware run %s why", CASES[i][0], step);
        assert_contains(run_expecting(0, "grep '^%s: skipped: ' why/report/summary.txt", step).out,
                        CASES[i][2]);
        assert_contains(read_text(format_text("why/report/%s.log", step)), CASES[i][2]);
    }
}

static void the_probes_fail_when_the_engine_misbehaves(void **state)
{
    (void)state;
    const char *step = "-- sdmabench-hardware run";
    run_expecting(0, "mkdir probes");
    assert_contains(
        run_expecting(3, "kfdsim --gpus 1 --fault drop:min_bytes=8k %s fence_order probes", step)
            .out,
        "wrong at offset");
    run_expecting(3, "kfdsim --gpus 1 --fault corrupt:after=100,count=1 %s ring_wrap probes", step);
    assert_contains(
        run_expecting(3, "kfdsim --gpus 1 --fault slow:factor=2 %s timestamp_order probes", step)
            .out,
        "on a link of 64");
    assert_contains(
        run_expecting(3, "kfdsim --gpus 1 --fault corrupt:engine=9 %s every_engine probes", step)
            .out,
        "gpu0 engine 9");
    assert_contains(run_expecting(77, "kfdsim --gpus 1 %s large_packet probes", step).out,
                    "only with SDMABENCH_EXPERIMENTAL");
    assert_contains(run_expecting(5, "kfdsim --gpus 1 --fault tenant %s fence probes", step).out,
                    "in use by");
    assert_contains(run_expecting(5,
                                  "SDMABENCH_ALLOW_BUSY=1 kfdsim --gpus 1 --fault slots:free=6 %s "
                                  "queue_slots probes",
                                  step)
                        .out,
                    "took 6 queues of the 8");
}

static void a_queue_that_will_not_go_stops_the_suite_and_keeps_its_buffers(void **state)
{
    (void)state;
    struct outcome outcome = run_expecting(
        4, "mkdir stuck; kfdsim --gpus 1 --fault drop:min_bytes=8k --log stuck.log "
           "--fault ioctl:name=DESTROY_QUEUE -- sdmabench-hardware run fence_order stuck");
    assert_contains(outcome.out, "wrong at offset");
    assert_string_equal(read_text("stuck/report/stopped-at"), "fence_order\n");
    /* Its ring and pointers, and the three buffers of the copies. */
    json_t *left = select_one(read_json_lines("stuck.log"), "{'event': 'exit', 'queues': 1}");
    assert_true(integer_at(left, "buffers") >= 5);
}

static void it_uses_the_gpu_that_ctest_gives_it(void **state)
{
    (void)state;
    write_text("third.json", "{\"version\": {\"major\": 1, \"minor\": 0}, "
                             "\"local\": [{\"gpus\": [{\"id\": \"1\", \"slots\": 1}]}]}");
    run_expecting(0, ON("HIP_VISIBLE_DEVICES=0,2 kfdsim --gpus 3 --log events.log", "given",
                        "-R small_copy --resource-spec-file $PWD/third.json"));
    json_t *queues = select_all(read_json_lines("events.log"), "{'event': 'create_queue'}");
    assert_true(json_array_size(queues) > 0);
    assert_int_equal(json_array_size(select_all(queues, "{'gpu': 2}")), json_array_size(queues));
}

static void without_a_gpu_it_skips_unless_some_are_expected(void **state)
{
    (void)state;
    const char *out = run_expecting(0, ON("HIP_VISIBLE_DEVICES= kfdsim --gpus 1", "none", "")).out;
    assert_contains(out, "Skipped");
    assert_lacks(out, "Passed");
    run_expecting(
        8, ON("SDMABENCH_EXPECT_GPUS=1 HIP_VISIBLE_DEVICES= kfdsim --gpus 1", "none", "-R fence"));
    assert_contains(
        run_expecting(8, ON("SDMABENCH_EXPECT_GPUS=2 kfdsim --gpus 1", "few", "-R capture")).out,
        "found 1 visible GPU,");
    run_expecting(0, "test -d few/report/capture");
    run_expecting(2, "mkdir theirs; echo 'add_test(a b)' >theirs/CTestTestfile.cmake; "
                     "sdmabench-hardware prepare theirs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_step_runs_and_leaves_one_folder),
        cmocka_unit_test(the_sizes_for_hardware_are_accepted_and_brief),
        cmocka_unit_test(a_hang_stops_it_until_it_is_started_afresh),
        cmocka_unit_test(another_user_on_any_gpu_stops_every_queue),
        cmocka_unit_test(a_skipped_step_says_why_without_ctest_too),
        cmocka_unit_test(the_probes_fail_when_the_engine_misbehaves),
        cmocka_unit_test(a_queue_that_will_not_go_stops_the_suite_and_keeps_its_buffers),
        cmocka_unit_test(it_uses_the_gpu_that_ctest_gives_it),
        cmocka_unit_test(without_a_gpu_it_skips_unless_some_are_expected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
