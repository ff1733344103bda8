/* Pauses that are no hangs. */
#include "support/bench.h"

#include <string.h>

#include "base/clock.h"

/* Copies that take long on the host's clock too, so that a pause comes in the middle of one. */
#define SLOW_LINK "kfdsim --gpus 2 --fault slow:peer=1,factor=%g --log events.log --log-packets"
#define SLOW_COPIES "--route gpu0:gpu1 -b 16M -e 16M -n 4 -w 0 --timeout 2 --format json"

/*
 * Runs a command until `is_copying` succeeds, stops `victims` for some seconds, and returns the
 * rows. Both are shell text, which can use $all, $parent and $workers.
 */
static json_t *rows_after_pause(const char *command, const char *is_copying, const char *victims,
                                double seconds)
{
    write_text("script",
               format_text("rm -f events.log\n"
                           "timeout 100 %s & job=$!\n"
                           "below() { for child in $(cat /proc/$1/task/*/children); do\n"
                           "    grep -q \"$2\" /proc/$child/comm && echo $child; below $child $2\n"
                           "done; }\n"
                           "find_all() { parent=$(below $job sdmabench); "
                           "workers=$(below $job worker-); all=\"$parent $workers\"; }\n"
                           "until find_all; %s; do ((SECONDS < 60)) || exit 99; sleep 0.02; done\n"
                           "victims=$(echo %s)\n"
                           "kill -STOP $victims && sleep %g && kill -CONT $victims || exit 98\n"
                           "wait $job",
                           command, is_copying, victims, seconds));
    return array_at(parse_json(run_expecting(0, "bash script").out), "results");
}

static void pause_slow_copy(const char *method, const char *victims, double seconds)
{
    /* Each poll of a waiting kernel is interpreted, which is slow enough. */
    double factor = strcmp(method, "sdma-gpu") == 0 ? 0.1 : 0.001;
    const char *command =
        format_text(SLOW_LINK " -- sdmabench --method %s " SLOW_COPIES, factor, method);
    /* Only the link's engine is an xGMI one, and only the timed copies there are this large. */
    const char *is_copying =
        "grep -Eqs '\"engine\": ([2-9]|1[0-5]),.*\"copy\", \"words\": .1, 419430[0-9]' events.log";
    assert_all_checked(rows_after_pause(command, is_copying, victims, seconds));
}

static void a_suspended_job_goes_on(void **state)
{
    (void)state;
    pause_slow_copy("sdma", "$all", 2.5);
    pause_slow_copy("sdma-gpu", "$all", 2.5);
}

/* The parent gives a runtime's worker 3 s more than the timeout. */
static void so_does_one_that_outlasts_the_parents_patience(void **state)
{
    (void)state;
    pause_slow_copy("runtime", "$all", 5.5);
}

static void a_suspended_worker_is_waited_for(void **state)
{
    (void)state;
    pause_slow_copy("runtime", "$workers", 5.5);
}

static void a_suspended_parent_finds_its_answer_waiting(void **state)
{
    (void)state;
    pause_slow_copy("runtime", "$parent", 5.5);
}

/* Over TCP a send needs its receiver to run. */
static void ucx_waits_for_either_of_its_workers(void **state)
{
    (void)state;
    require_ucx();
    const char *command = "env UCX_TLS=tcp UCX_NET_DEVICES=lo sdmabench --route host:host "
                          "--operation send -b 32M -e 32M -n 40 --rotate 256M --timeout 1 "
                          "--format json";
    /* The sender has been asked to copy once the receiver has been asked to serve. */
    const char *is_copying = "set -- $workers; [[ $2 ]] && "
                             "(($(awk '/^RssAnon|^RssShmem/ { kib += $2 } END { print kib }' "
                             "/proc/$2/status) > 250000)) && sleep 0.2";
    assert_all_checked(rows_after_pause(command, is_copying, "$2", 2));
    assert_all_checked(rows_after_pause(command, is_copying, "$1", 4.5));
}

/* A real GPU runs on while its process is stopped, so the first kernel's deadline passes. */
static void a_ping_pong_survives_a_pause_between_its_two_launches(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run =
        run_simulated(0, "ROCM_PATH=" SLOW_ROCM " FIRST_GPU1_LAUNCH_PAUSE_MS=2500 kfdsim --gpus 2",
                      "latency --method sdma-gpu --route gpu0:gpu1 --batch 1 -n 3 --timeout 1");
    assert_true(run.outcome.seconds > 2.5);
    assert_all_checked(select_all(run.rows, "{'pattern': 'ping-pong'}"));
}

static void the_clock_of_deadlines_skips_a_pause_but_not_a_wait(void **state)
{
    (void)state;
    uint64_t start_ns = clock_awake_ns();
    clock_sleep_ns(NS_PER_SECOND / 2);
    assert_between((long long)(clock_awake_ns() - start_ns), 0, NS_PER_SECOND / 10);
    start_ns = clock_now_ns();
    for (struct spin spin = {.timeout_ns = NS_PER_SECOND / 4}; spin_again(&spin);)
        continue;
    assert_between((long long)(clock_now_ns() - start_ns), NS_PER_SECOND / 4, 5 * NS_PER_SECOND);
}

/* HIP's libhsakmt then takes all the addresses that ours would search for half a minute. */
static void reserved_address_space_is_left_to_hip(void **state)
{
    (void)state;
#ifdef SDMABENCH_SANITIZE
    skip_because("AddressSanitizer holds the addresses that HIP would reserve");
#endif
    assert_all_checked(run_simulated(0, "HSA_RESERVE_SVM=1 kfdsim --gpus 2",
                                     "--method sdma,sdma-gpu --route gpu0:gpu1 -b 4K -e 4K")
                           .rows);
    run_simulated(0, "HSA_RESERVE_SVM=1 kfdsim --gpus 2", "check");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_suspended_job_goes_on),
        cmocka_unit_test(so_does_one_that_outlasts_the_parents_patience),
        cmocka_unit_test(a_suspended_worker_is_waited_for),
        cmocka_unit_test(a_suspended_parent_finds_its_answer_waiting),
        cmocka_unit_test(ucx_waits_for_either_of_its_workers),
        cmocka_unit_test(a_ping_pong_survives_a_pause_between_its_two_launches),
        cmocka_unit_test(the_clock_of_deadlines_skips_a_pause_but_not_a_wait),
        cmocka_unit_test(reserved_address_space_is_left_to_hip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
