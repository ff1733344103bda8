/* HIP's streams get hardware queues of their own, within what a GPU has. */
#include "support/bench.h"

#include "base/numbers.h"

enum {
    GPU_COUNT = 8,
    CP_QUEUE_COUNT = 24 /* of the simulated MI300X */
};

static json_t *limits_of(struct simulated_run run)
{
    return json_object_get(json_object_get(run.document, "system"), "hardware_queues");
}

static size_t most_compute_queues_at_once(const json_t *events, int gpu)
{
    return most_queues_at_once(select_all(events, "{'engine': 'shader', 'gpu': %d}", gpu));
}

static double total_gbps(struct simulated_run run, const char *method, int gpu)
{
    return number_at(select_one(array_at(run.document, "totals"),
                                "{'route': 'gpu%d', 'method': '%s'}", gpu, method),
                     "device_gbps");
}

/* With the default methods, which leave each the fewest queues, and with enough copies that the
 * model's rare slow ones don't move a median. */
static void in_one_to_all_the_runtime_and_the_kernel_keep_up_with_sdma(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(0, "kfdsim", "--pattern one-to-all -n 9");
    for (int gpu = 0; gpu < GPU_COUNT; gpu++) {
        assert_near(total_gbps(run, "runtime", gpu), total_gbps(run, "sdma", gpu), 0.1);
        assert_near(total_gbps(run, "kernel", gpu), total_gbps(run, "sdma", gpu), 0.1);
        assert_between((long long)most_compute_queues_at_once(run.events, gpu), 14, CP_QUEUE_COUNT);
    }
}

static void all_workers_together_stay_within_the_gpus_queues(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, "kfdsim --gpus 2",
        "--method runtime,kernel,sdma-gpu --route gpu0:gpu1 --queues 7 -b 64K -e 64K -n 1");
    assert_between((long long)most_compute_queues_at_once(run.events, 0), 18, CP_QUEUE_COUNT);
    assert_contains(text_at(select_one(run.rows, "{'method': 'kernel'}"), "warning"),
                    "7 streams take turns on 6 hardware queues");
}

static void the_users_own_limit_is_kept(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "GPU_MAX_HW_QUEUES=2 kfdsim --gpus 2",
                      "--method kernel --route gpu0:gpu1 --queues 7 -b 64K -e 64K -n 1");
    assert_between((long long)most_compute_queues_at_once(run.events, 0), 2, 4);
    assert_int_equal(integer_at(limits_of(run), "kernel"), 2);
}

static void a_method_that_cannot_run_is_given_no_queues(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "kfdsim --gpus 2", "--route gpu0:gpu1 -b 4K -e 4K -n 1");
    bool has_ucx = json_array_size(select_all(run.rows, "{'method': 'ucx', 'status': 'ok'}")) > 0;
    assert_int_equal(integer_at(limits_of(run), "runtime"), has_ucx ? 7 : 10);
}

static void no_method_wins_where_streams_took_turns(void **state)
{
    (void)state;
    /* In the last, the streams that take turns are not those of the total's first route. */
    const char *routes[] = {"--route gpu0:gpu1", "--route gpu0:gpu1 --queues 2",
                            "--together --route gpu1:gpu0 --route gpu0:gpu1 --route gpu0:host"};
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        struct simulated_run run =
            run_simulated(0, "GPU_MAX_HW_QUEUES=1 kfdsim --gpus 2",
                          "--method sdma,kernel %s -b 64K -e 64K -n 1", routes[i]);
        assert_int_equal(json_array_size(array_at(run.document, "winners")), i == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_one_to_all_the_runtime_and_the_kernel_keep_up_with_sdma),
        cmocka_unit_test(all_workers_together_stay_within_the_gpus_queues),
        cmocka_unit_test(the_users_own_limit_is_kept),
        cmocka_unit_test(a_method_that_cannot_run_is_given_no_queues),
        cmocka_unit_test(no_method_wins_where_streams_took_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
