/* --prelaunch: copies that are queued ahead and wait on a flag. */
#include "support/bench.h"

#include <string.h>

#define PRELAUNCH "--prelaunch -b 16K -e 16K -n 2 -w 0 "

static void sdma_polls_a_flag_ahead_of_each_copy(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(0, "kfdsim --gpus 2 --log-packets",
                                             PRELAUNCH "--method sdma --route gpu0:gpu1");
    assert_all_checked(run.rows);
    assert_null(json_object_get(select_one(run.rows, "{'prelaunch': true}"), "device_gbps"));
    json_t *packets = select_all(run.events, "{'event': 'packet', 'engine': 2}");
    const char *names = "";
    for (size_t i = 0; i < json_array_size(packets); i++)
        if (strcmp(text_at(json_array_get(packets, i), "name"), "fence") != 0)
            names = format_text("%s %s", names, text_at(json_array_get(packets, i), "name"));
    assert_string_equal(names, " copy poll copy poll copy"); /* the first is the queue's test */
}

static void each_method_copies_right_alone_and_in_company(void **state)
{
    (void)state;
    require_hip();
    json_t *rows =
        run_simulated(0, "kfdsim --gpus 1",
                      PRELAUNCH
                      "--together --route host:gpu0 --route gpu0:gpu0 --batch 1,3 --queues 2")
            .rows;
    assert_all_checked(rows);
    assert_int_equal(json_array_size(select_all(rows, "{'prelaunch': true}")), 12);
}

static void lost_copies_and_hangs_are_still_found(void **state)
{
    (void)state;
    const char *copy = PRELAUNCH "--method sdma --route gpu0:gpu1 --timeout 300ms";
    run_simulated(3, "kfdsim --gpus 2 --fault drop:peer=1,after=1", "%s", copy);
    assert_no_queue_left(
        run_simulated(4, "kfdsim --gpus 2 --fault hang:peer=1", "%s", copy).events);
}

static void it_works_with_a_process_for_each_gpu_and_in_latency(void **state)
{
    (void)state;
    assert_all_checked(run_simulated(0, "kfdsim --gpus 2",
                                     PRELAUNCH "--method sdma --pattern bidir --process-per-gpu")
                           .rows);
    assert_all_checked(
        run_simulated(0, "kfdsim --gpus 2", "latency " PRELAUNCH "--method sdma --route gpu0:gpu1")
            .rows);
}

/* The copies take a second, so the signal comes in the middle of the request. `set -m` gives the
 * job a group of its own, without which the kernel might discard the signal. */
static void ctrl_z_waits_until_no_engine_is_polling(void **state)
{
    (void)state;
    write_text(
        "script",
        "set -m; kfdsim --gpus 2 --log polls.log --log-packets --fault slow:peer=1,factor=0.001 "
        "--fault slow:peer=1,factor=0.02 -- sdmabench --prelaunch --method sdma "
        "--route gpu0:gpu1 -b 256K -e 256K -n 4 -w 0 --rotate 2M &\n"
        "polls() { grep -s '\"poll\"' polls.log; }\n"
        "until polls >/dev/null; do ((SECONDS < 60)) || exit 99; sleep 0.02; done\n"
        "worker=$(polls | sed 's/.*\"pid\": \\([0-9]*\\).*/\\1/;q'); kill -TSTP $worker\n"
        "until grep -q stopped /proc/$worker/status; do ((SECONDS < 60)) || exit 98; "
        "sleep 0.02; done\n"
        "echo polls: $(polls | wc -l); kill -CONT $worker; wait $!\n");
    assert_contains(run_expecting(0, "bash script").out, "polls: 4");
}

/* A copy that waited for room in a ring that is held back would never get it. */
static void what_cannot_be_held_back_is_refused(void **state)
{
    (void)state;
    const char *bench = "kfdsim --gpus 2 -- sdmabench --prelaunch --route gpu0:gpu1";
    assert_contains(run_expecting(2, "%s --method ucx", bench).err, "but not with ucx");
    assert_contains(run_expecting(2, "%s --batch 257", bench).err, "at most 256");
    assert_contains(run_expecting(5, "%s --method sdma --chunk 16 -b 1M -e 1M", bench).err,
                    "raise --chunk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sdma_polls_a_flag_ahead_of_each_copy),
        cmocka_unit_test(each_method_copies_right_alone_and_in_company),
        cmocka_unit_test(lost_copies_and_hangs_are_still_found),
        cmocka_unit_test(it_works_with_a_process_for_each_gpu_and_in_latency),
        cmocka_unit_test(ctrl_z_waits_until_no_engine_is_polling),
        cmocka_unit_test(what_cannot_be_held_back_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
