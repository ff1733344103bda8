/* The commands on one NVIDIA GPU, which has no sdma method. fake_cuda.c stands in for its driver.
 */
#include <unistd.h>

#include "support/bench.h"

#define ON_NVIDIA \
    "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=" BUILD_DIR \
    "/tests/tuning/libcuda.so.1 sdmabench "
#define BOTH "--method runtime,kernel "

static json_t *document_of(const char *arguments)
{
    return parse_json(run_expecting(0, ON_NVIDIA "%s --format json", arguments).out);
}

static void latency_leaves_out_what_only_sdma_has(void **state)
{
    (void)state;
    const char *table = run_expecting(0, ON_NVIDIA "latency --route gpu0:host -n 20 --batch 8").out;
    assert_contains(table, "batch 8");
    assert_contains(table, "SDMA queues need an AMD GPU");
    assert_lacks(table, "doorbell");
}

static void overlap_matches_the_runtime_and_repeats_the_copy_alone_too(void **state)
{
    (void)state;
    json_t *document = document_of("overlap --route gpu0:gpu0 -b 256K -n 1 -w 0 " BOTH);
    select_one(array_at(document, "kernel_matches"),
               "{'method': 'runtime', 'gpu_compute_units': 6}");
    json_t *rows = array_at(document, "results");
    json_t *probe =
        select_one(rows, "{'role': 'probe', 'kernel_groups': 6, 'fits_in_cache': false}");
    assert_contains(text_at(probe, "path"), "6 groups, unroll 8");
    select_one(rows, "{'method': 'runtime', 'role': 'alone', 'copies': 12, 'checked': 12}");
    json_t *beside = select_one(rows, "{'method': 'runtime', 'role': 'beside', 'load': 'memory'}");
    assert_true(number_at(beside, "load_alone_us") > 0);
    assert_near(number_at(beside, "prepare_us") + number_at(beside, "post_us") +
                    number_at(beside, "transfer_us"),
                number_at(beside, "p50_us"), 1e-3);
}

static void only_large_copies_are_held_and_every_hold_ends(void **state)
{
    (void)state;
    const char *once = ON_NVIDIA "-n 1 -w 0 --rotate 1 --verbose --route gpu0:gpu0";
    assert_lacks(run_expecting(0, "%s " BOTH "-b 1M -e 1M", once).err, "is held");
    assert_contains(run_expecting(0, "%s " BOTH "-b 64M -e 64M", once).err, "is held");
    /* The second route's list is allocated while the first one's stream is held. */
    assert_contains(
        run_expecting(0, "%s --route gpu0:host --together --method kernel --batch 2 -b 32M -e 32M",
                      once)
            .err,
        "is held");
}

static void a_small_kernel_is_timed_without_asking_the_runtime(void **state)
{
    (void)state;
    struct outcome outcome =
        run_expecting(0, "FAKE_CUDA_QUERIES_SLOWLY=1 " ON_NVIDIA BOTH
                         "--route gpu0:gpu0 -b 16K -e 16K -n 3 -w 0 --format json");
    json_t *rows = array_at(parse_json(outcome.out), "results");
    assert_true(number_at(select_one(rows, "{'method': 'kernel'}"), "p50_us") < 20000);
    assert_true(number_at(select_one(rows, "{'method': 'runtime'}"), "p50_us") >= 20000);
}

static void a_small_copy_is_given_no_idle_workgroups(void **state)
{
    (void)state;
    json_t *rows = array_at(document_of("overlap --route gpu0:gpu0 -b 8K -n 1 " BOTH), "results");
    select_one(rows, "{'role': 'probe', 'kernel_groups': 2}");
    assert_int_equal(json_array_size(select_all(rows, "{'kernel_groups': 3}")), 0);
}

static void a_copy_that_waits_behind_the_load_is_flagged(void **state)
{
    (void)state;
    struct outcome outcome =
        run_expecting(0, "FAKE_CUDA_HAS_ONE_QUEUE=1 " ON_NVIDIA
                         "overlap --route gpu0:gpu0 -b 4K -n 1 --method runtime");
    assert_contains(outcome.out, "the copy took most");
}

static void tune_saves_methods_without_engines(void **state)
{
    (void)state;
    json_t *document = document_of("tune -e 16K -n 2 --save nvidia.json " BOTH);
    assert_int_equal(integer_at(json_object_get(document, "search"), "cases"), 3);
    json_t *entries = array_at(parse_json(read_text("nvidia.json")), "entries");
    assert_int_equal(json_array_size(select_all(entries, "{'engines': []}")), 3);
    assert_all_checked(
        array_at(document_of("--route host:gpu0 -e 4K --tuning nvidia.json " BOTH), "results"));
    assert_contains(run_expecting(2, "sdmabench --simulate mi300x topo --tuning nvidia.json").err,
                    "it is for NVIDIA GPUs");
}

static json_t *rows_with_host_buffers_on(int numa_node)
{
    const char *out = run_expecting(0,
                                    "FAKE_HOST_BUFFER_NODE=%d " ON_NVIDIA "--method runtime "
                                    "--route host0:gpu0 --route gpu0:host0 -b 4K -e 4K -n 1 "
                                    "--rotate 1M --format json",
                                    numa_node)
                          .out;
    json_t *rows = array_at(parse_json(out), "results");
    assert_int_equal(json_array_size(rows), 2);
    assert_all_checked(rows);
    return rows;
}

/* This is here because placement is not judged on kfdsim, whose NUMA nodes are not the host's. */
static void a_misplaced_host_buffer_is_warned_of(void **state)
{
    (void)state;
    json_t *placed = rows_with_host_buffers_on(0);
    json_t *misplaced = rows_with_host_buffers_on(5);
    for (size_t i = 0; i < 2; i++) {
        const char *warning =
            json_string_value(json_object_get(json_array_get(placed, i), "warning"));
        assert_lacks(warning ? warning : "", "NUMA");
        assert_contains(text_at(json_array_get(misplaced, i), "warning"),
                        "the host buffer is on NUMA node 5, not 0");
    }
}

static void engines_says_why_it_cannot_run(void **state)
{
    (void)state;
    assert_contains(run_expecting(5, ON_NVIDIA "engines").err, "only AMD GPUs");
}

int main(void)
{
    /* A real AMD GPU would be found first. */
    if (access("/dev/kfd", F_OK) == 0)
        return skip_program("this machine has a GPU driver");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(latency_leaves_out_what_only_sdma_has),
        cmocka_unit_test(overlap_matches_the_runtime_and_repeats_the_copy_alone_too),
        cmocka_unit_test(only_large_copies_are_held_and_every_hold_ends),
        cmocka_unit_test(a_small_kernel_is_timed_without_asking_the_runtime),
        cmocka_unit_test(a_small_copy_is_given_no_idle_workgroups),
        cmocka_unit_test(a_copy_that_waits_behind_the_load_is_flagged),
        cmocka_unit_test(tune_saves_methods_without_engines),
        cmocka_unit_test(a_misplaced_host_buffer_is_warned_of),
        cmocka_unit_test(engines_says_why_it_cannot_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
