/* What `check` measures, what it holds a node against, and what it refuses. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "health/faults.h"

#define THREE "kfdsim --gpus 3"
#define ONE_LINK QUICK_CHECK " --route gpu0:gpu1"

static void a_kernel_reads_what_the_engines_wrote(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run = run_simulated(0, "kfdsim --gpus 2", "check -b 64K");
    assert_true(json_array_size(select_all(run.events, "{'engine': 'shader'}")) > 0);
    assert_int_equal(json_array_size(run.rows), 8);
    assert_int_equal(json_array_size(select_all(run.rows, "{'read_by_kernel': true}")), 6);
    select_one(run.rows, "{'route': 'gpu0:host', 'read_by_kernel': false}");
}

static void the_plan_for_eight_gpus_is_short_and_shares_nothing(void **state)
{
    (void)state;
    /* These are the sizes that real hardware gets. */
    struct simulated_run run = run_simulated(0, "kfdsim", "check --dry-run -b 32M --rotate 128M");
    json_t *plan = json_object_get(run.document, "plan");
    assert_true(number_at(plan, "seconds") > 32 * MIB * 72 * 8 / 64e9);
    assert_true(number_at(plan, "seconds") < 5);
    json_t *stages = array_at(plan, "stages");
    size_t route_count = 0;
    for (size_t i = 0; i < json_array_size(stages); i++) {
        json_t *routes = array_at(json_array_get(stages, i), "routes");
        unsigned gpus = 0;
        for (size_t j = 0; j < json_array_size(routes); j++, route_count++) {
            unsigned own = 0;
            for (const char *at = json_string_value(json_array_get(routes, j));
                 (at = strstr(at, "gpu")); at++) {
                own |= 1U << (at[3] - '0');
            }
            assert_false(gpus & own);
            gpus |= own;
        }
    }
    assert_int_equal(route_count, 2 * 80); /* the proof and the pass */
    assert_true(json_array_size(stages) < route_count / 3);
    assert_int_equal(json_array_size(select_all(run.events, "{'event': 'create_queue'}")), 0);
}

static void a_floor_catches_what_siblings_cannot(void **state)
{
    (void)state;
    const char *slowed = "kfdsim --gpus 2 --fault slow:factor=0.7";
    struct simulated_run run = run_simulated(1, slowed, ONE_LINK);
    assert_contains(text_at(only_fault(run, "link gpu0:gpu1", "slow"), "message"), "the floor");
    assert_contains(
        text_at(select_one(array_at(run.document, "floors"), "{'link': 'xgmi'}"), "source"),
        "Acceptance Guide");
    run_simulated(0, slowed, ONE_LINK " --floor xgmi=0");
    run_simulated(1, "kfdsim --gpus 2", ONE_LINK " --floor host=1,xgmi=47");
    assert_contains(run_expecting(0, "kfdsim --machine mi300a --gpus 2 -- sdmabench " ONE_LINK).out,
                    "a published floor for xgmi");
    run_simulated(1, "kfdsim --machine mi300a --gpus 2 --fault slow:factor=0.3", ONE_LINK);
    /* A failed check that has become the baseline still holds the rate from before it. */
    run_expecting(0, "kfdsim --gpus 2 -- sdmabench " ONE_LINK " --route gpu1:gpu0 -o rolling.json");
    for (int i = 0; i < 2; i++)
        run_expecting(1,
                      "kfdsim --gpus 2 --fault slow:gpu=0,peer=1,factor=0.93 -- sdmabench " ONE_LINK
                      " --route gpu1:gpu0 --baseline rolling.json -o rolling.json");
}

static void a_missing_gpu_fails_and_is_never_a_skip(void **state)
{
    (void)state;
    run_expecting(0, THREE " -- sdmabench " QUICK_CHECK " -b 64K -o good.json");
    const char *lost = THREE " --fault hide:gpu=1";
    struct simulated_run run = run_simulated(5, lost, QUICK_CHECK " -b 64K --baseline good.json");
    assert_contains(text_at(only_fault(run, "GPU", "missing"), "message"), "0000:15:00.0");
    assert_string_equal(text_at(run.document, "verdict"), "fail");
    /* The GPU that is now gpu1 is held against its own rates. */
    assert_true(number_at(select_one(run.rows, "{'route': 'gpu0:gpu1'}"), "baseline_gbps") > 0);
    only_fault(run_simulated(5, lost, ONE_LINK " --expect-gpus 3 --ctest"), "GPU", "missing");
    run_expecting(5, "%s -- sdmabench bench --expect-gpus 3 --ctest", lost);

    const char *none = "HIP_VISIBLE_DEVICES= " THREE " -- sdmabench check --brief";
    assert_contains(run_expecting(5, "%s", none).out, ": UNAVAILABLE (SIMULATED): node");
    run_expecting(77, "%s --ctest", none);
    assert_contains(run_expecting(5, "%s --ctest --expect-gpus 3", none).out, ": FAIL");
}

static void a_missing_link_fails(void **state)
{
    (void)state;
    run_expecting(0, THREE " -- sdmabench topo --save cut >/dev/null && "
                           "sed -i 's/^flags 1$/flags 17/' $(grep -rlx 'node_to 4' cut | "
                           "grep nodes/2/io_links)");
    only_fault(run_simulated(5, "kfdsim --machine cut", QUICK_CHECK " -b 64K"), "link gpu0:gpu2",
               "missing");
}

static void a_busy_gpu_is_left_alone_and_is_not_slow(void **state)
{
    (void)state;
    const char *shared = THREE " --fault tenant:gpu=1";
    struct simulated_run run = run_simulated(5, shared, QUICK_CHECK);
    assert_string_equal(text_at(run.document, "verdict"), "busy");
    assert_contains(text_at(only_fault(run, "gpu1", "busy"), "message"), "pid");
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'busy'}")), 7);
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")), 8);
    assert_int_equal(json_array_size(select_all(run.events, "{'event': 'create_queue', 'gpu': 1}")),
                     0);
    run = run_simulated(1, shared, QUICK_CHECK " --route gpu1:gpu0 --allow-busy");
    assert_contains(run.outcome.err, "gpu1 is in use");
}

static void someone_who_comes_during_the_check_makes_it_busy(void **state)
{
    (void)state;
    write_text("both", "sdmabench " QUICK_CHECK " --route host:gpu0 -b 4K --duration 3 --brief &\n"
                       "first=$!; until grep -q create_queue events.log; do sleep 0.02; done\n"
                       "sdmabench bench --method sdma --route host:gpu0 -b 4K -e 4K -n 1000000 "
                       ">/dev/null & second=$!\n"
                       "wait $first; code=$?; kill $second; wait; exit $code\n");
    assert_contains(
        run_expecting(5, "kfdsim --gpus 1 --log events.log -- timeout 100 bash both").out, "BUSY");
}

static void an_old_driver_leaves_engine_and_link_undecided(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        3, "kfdsim --gpus 2 --fault kfd:version=1.16 --fault corrupt:gpu=0,peer=1", ONE_LINK);
    assert_string_equal(text_at(only_fault(run, "route gpu0:gpu1", "corrupt"), "part"), "route");
}

static void one_wrong_copy_fails_the_node_though_it_never_recurs(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(3, "kfdsim --gpus 2 --fault corrupt:gpu=0,peer=1,after=5,count=1", ONE_LINK);
    assert_contains(text_at(only_fault(run, "route gpu0:gpu1 on engine 2", "corrupt"), "message"),
                    "too rare");
}

static void a_hang_in_a_retest_outranks_the_slowness(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        4, "kfdsim --gpus 2 --fault slow:gpu=0,peer=1,factor=0.5 --fault hang:gpu=0,engine=3",
        ONE_LINK " --timeout 2");
    select_one(array_at(run.document, "faults"), "{'name': 'gpu0 engine 3', 'problem': 'hung'}");
    select_one(array_at(run.document, "faults"), "{'part': 'route', 'problem': 'slow'}");
}

static long peak_kib_of_soak(unsigned pass_count)
{
    write_text("soak", format_text("sdmabench " ONE_LINK " --route gpu1:gpu0 -b 4K -n 64 --rotate "
                                   "1M --repeat %u --brief &\n"
                                   "while cat /proc/$!/status; do sleep 0.01; done 2>/dev/null | "
                                   "awk '/^VmHWM/ { peak = $2 } END { print peak > \"peak\" }'\n",
                                   pass_count));
    assert_contains(
        run_expecting(0, "ASAN_OPTIONS=quarantine_size_mb=0 kfdsim --gpus 2 -- bash soak").out,
        format_text("PASS (SIMULATED): 2 of 2 routes ok on 2 GPUs after %u", pass_count));
    return strtol(read_text("peak"), NULL, 10);
}

static void a_soaks_memory_stays_flat(void **state)
{
    (void)state;
    /* Keeping the rows and their samples would add about 15 KiB a pass. */
    long short_kib = peak_kib_of_soak(15);
    assert_true(short_kib > 0);
    assert_true(peak_kib_of_soak(100) < short_kib + 700);
}

static void bad_input_is_refused_before_any_queue(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"--baseline absent.json", "absent.json: can't read it"},
        {"--baseline real.json", "is from real hardware"},
        {"--baseline bench.json", "is from 'bench'"},
        {"--baseline other.json", "matched by PCI address"},
        {"--baseline sample.json -b 2M", "set -b"},
        {"--tolerance 5", "needs --baseline"},
        {"--floor nvlink=3", "not CLASS=GBPS"},
        {"--floor xgmi=fast", "--floor"},
        {"-b 1M -e 4M", "one size"},
        {"--route host:host", "needs a GPU"},
        {"--route gpu0:gpu1 --route gpu0:gpu1", "given twice"},
        {"--junit no/such/folder.xml", "can't write"},
        {"--brief --format json", "--brief"},
        {"--junit same --prometheus ./same", "name the same file"},
        {"--dry-run --junit a.xml", "--dry-run makes no copies"},
        {"--save .", "already exists"},
    };
    run_expecting(0,
                  "cp " TESTS_DIR "/health/check-schema-1.json sample.json\n"
                  "sed 's/\"simulated\": true/\"simulated\": false/' sample.json >real.json\n"
                  "sed 's/\"command\": \"check\"/\"command\": \"bench\"/' sample.json >bench.json\n"
                  "sed 's/\"0000:/\"0007:/' sample.json >other.json");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome =
            run_expecting(2, "kfdsim --gpus 2 --log events.log -- sdmabench check %s", CASES[i][0]);
        assert_contains(outcome.err, CASES[i][1]);
        assert_string_equal(outcome.out, "");
        assert_lacks(read_text("events.log"), "create_queue");
    }
    run_simulated(0, "kfdsim --gpus 2", QUICK_CHECK " --baseline sample.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_reads_what_the_engines_wrote),
        cmocka_unit_test(the_plan_for_eight_gpus_is_short_and_shares_nothing),
        cmocka_unit_test(a_floor_catches_what_siblings_cannot),
        cmocka_unit_test(a_missing_gpu_fails_and_is_never_a_skip),
        cmocka_unit_test(a_missing_link_fails),
        cmocka_unit_test(a_busy_gpu_is_left_alone_and_is_not_slow),
        cmocka_unit_test(someone_who_comes_during_the_check_makes_it_busy),
        cmocka_unit_test(an_old_driver_leaves_engine_and_link_undecided),
        cmocka_unit_test(one_wrong_copy_fails_the_node_though_it_never_recurs),
        cmocka_unit_test(a_hang_in_a_retest_outranks_the_slowness),
        cmocka_unit_test(a_soaks_memory_stays_flat),
        cmocka_unit_test(bad_input_is_refused_before_any_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
