/* Bad usage, and machines where it can't run. */
#include "support/bench.h"

#include <unistd.h>

#include "base/numbers.h"

static void bad_usage_exits_2_and_names_the_cause(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"-b 0", "at least 1 byte"},
        {"-e 0K", "at least 1 byte"},
        {"--chunk 0", "at least 1 byte"},
        {"--chunk 2G", "1 GiB"},
        {"-b 1.5M", "not a size"},
        {"-b 8K -e 4K", "more than -e"},
        {"-f 1", "from 2"},
        {"-n 0", "from 1"},
        {"-n 3 -n 4", "twice"},
        {"-n", "needs a value"},
        {"--timeout -1", "not a time"},
        {"--engine -1", "'-1'"},
        {"--engine 2,,4", "''"},
        {"--engine 2,2", "twice"},
        {"--engine 2 --method kernel", "applies to the method sdma"},
        {"--method dma", "not one of sdma"},
        {"--route gpu0", "gpu0"},
        {"--route gpu0:cpu1", "cpu1"},
        {"--route host:host --method sdma", "only the method ucx"},
        {"--route gpu0:gpu1 --pattern ring", "not both"},
        {"--route host:gpu0 --pull", "between two GPUs"},
        {"--pull=yes", "takes no value"},
        {"--methods sdma", "did you mean '--method'"},
        {"-engine 2", "did you mean '--engine'"},
        {"bnech", "did you mean 'bench'"},
        {"bench extra", "no argument 'extra'"},
        {"--format yaml", "not one of table"},
        {"-o no/such/folder.json", "can't write no/such/folder.json"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome = run_expecting(2, "kfdsim --gpus 2 -- sdmabench %s", CASES[i][0]);
        assert_contains(outcome.err, CASES[i][1]);
        assert_string_equal(outcome.out, "");
    }
    assert_contains(run_expecting(2, "sdmabench --simulate mi999").err, "mi999");
}

static void a_refused_run_leaves_an_earlier_result_alone(void **state)
{
    (void)state;
    write_text("kept.json", "earlier");
    run_expecting(2, "kfdsim -- sdmabench --engine 40 -o kept.json");
    assert_string_equal(run_expecting(0, "cat kept.json*").out, "earlier");
}

static void a_plan_that_does_not_fit_is_refused_before_it_allocates(void **state)
{
    (void)state;
    assert_contains(
        run_expecting(5, "kfdsim -- sdmabench --method sdma --route gpu0:gpu1 -b 900G").err,
        "does not fit");
}

static void without_a_gpu_it_exits_5_and_never_simulates(void **state)
{
    (void)state;
    skip_if(access("/dev/kfd", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0,
            "this machine has a GPU driver");
    struct outcome outcome = run_expecting(5, "sdmabench");
    assert_contains(outcome.err, "GPU");
    assert_string_equal(outcome.out, "");
    run_expecting(77, "sdmabench --ctest");
    require_ucx();
    assert_all_checked(array_at(
        parse_json(
            run_expecting(0, "sdmabench --route host:host --rotate 1M -e 64K --format json").out),
        "results"));
}

static void a_worker_refuses_a_device_that_is_not_what_the_topology_says(void **state)
{
    (void)state;
    /* The workers of this copy of the program leave the simulator behind. */
    skip_if(access("/dev/kfd", F_OK) == 0, "this machine has a GPU driver");
    run_expecting(0, "mkdir -p bin libexec/sdmabench && cp " BUILD_DIR "/bin/sdmabench bin");
    write_text("libexec/sdmabench/worker-sdma",
               "#!/bin/sh\nLD_PRELOAD= exec " BUILD_DIR "/libexec/sdmabench/worker-sdma\n");
    write_text("libexec/sdmabench/worker-kernel", "#!/bin/sh\necho last words; kill -SEGV $$\n");
    run_expecting(0, "chmod +x libexec/sdmabench/*");
    const char *copy = "kfdsim -- bin/sdmabench -e 4K --method";
    assert_contains(run_expecting(5, "%s sdma", copy).err, "/dev/kfd");
    assert_contains(run_expecting(5, "%s ucx", copy).err, "this build has no ucx method");
    const char *crash = run_expecting(4, "%s kernel", copy).err;
    assert_contains(crash, "died of signal 11");
    assert_contains(crash, "last words");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_usage_exits_2_and_names_the_cause),
        cmocka_unit_test(a_refused_run_leaves_an_earlier_result_alone),
        cmocka_unit_test(a_plan_that_does_not_fit_is_refused_before_it_allocates),
        cmocka_unit_test(without_a_gpu_it_exits_5_and_never_simulates),
        cmocka_unit_test(a_worker_refuses_a_device_that_is_not_what_the_topology_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
