/* Wrong data and hangs, wherever they strike. */
#include "support/bench.h"

#include <string.h>

#include "base/numbers.h"

#define ONE_COPY "--route gpu0:gpu1 -b 64K -e 64K -n 1 -w 0 "

static size_t count_copy_packets(void)
{
    json_t *events =
        run_simulated(0, "kfdsim --gpus 2 --log-packets", ONE_COPY "--method sdma").events;
    return json_array_size(select_all(events, "{'event': 'packet', 'name': 'copy'}"));
}

/* Whichever copy packet of a run goes wrong, the run says so, and blames that packet's engine. */
static void assert_each_packet_is_caught(const char *fault)
{
    const char *steps[] = {"the queue's second test", "the fill through", "the copy on",
                           "the read-back through"};
    unsigned seen_steps = 0;
    for (size_t packet = 0, count = count_copy_packets(); packet < count; packet++) {
        struct simulated_run run = run_simulated(
            3, format_text("kfdsim --gpus 2 --fault %s:after=%zu,count=1", fault, packet),
            ONE_COPY "--method sdma");
        /* Wrong data in preparing the copy is no fault of its route, which is measured all the
         * same. */
        json_t *incidents = json_object_get(run.document, "incidents");
        json_t *row =
            select_one(incidents ? incidents : run.rows, "{'status': 'corrupt', 'wrong': 1}");
        select_one(run.rows, "{'route': 'gpu0:gpu1', 'status': '%s'}",
                   incidents ? "ok" : "corrupt");
        json_t *hit = select_one(run.events, "{'event': 'fault'}");
        const char *reason = text_at(row, "reason");
        const char *engine =
            format_text("gpu%lld engine %lld ", integer_at(hit, "gpu"), integer_at(hit, "engine"));
        assert_contains(reason, engine);
        assert_contains(reason, "at offset ");
        assert_contains(run.outcome.err, "gpu0:gpu1");
        assert_null(json_object_get(row, "gbps"));
        assert_no_queue_left(run.events);
        for (size_t step = 0; step < COUNT_OF(steps); step++)
            seen_steps |= (unsigned)(strncmp(reason, steps[step], strlen(steps[step])) == 0)
                          << step;
    }
    assert_int_equal(seen_steps, 0xf);
}

static void corruption_is_caught_in_the_proof_the_fill_the_copy_and_the_read_back(void **state)
{
    (void)state;
    assert_each_packet_is_caught("corrupt");
}

static void so_is_a_dropped_copy(void **state)
{
    (void)state;
    assert_each_packet_is_caught("drop");
}

static void one_dropped_byte_among_many_copies_is_caught(void **state)
{
    (void)state;
    json_t *rows = run_simulated(3, "kfdsim --gpus 2 --fault drop:peer=1,after=150,count=1",
                                 "--route gpu0:gpu1 --method sdma -b 1 -e 1 -n 200")
                       .rows;
    assert_contains(text_at(select_one(rows, "{'wrong': 1}"), "reason"), "nothing was written");
}

static void a_corrupt_route_costs_only_its_own_rows(void **state)
{
    (void)state;
    json_t *rows = run_simulated(3, "kfdsim --gpus 3 --fault corrupt:gpu=0,peer=1,min_bytes=8192",
                                 "--route gpu0:gpu1 --route gpu0:gpu2 --method sdma -b 4K -e 16K")
                       .rows;
    select_one(rows, "{'status': 'corrupt', 'route': 'gpu0:gpu1', 'bytes': 16384}");
    assert_int_equal(json_array_size(select_all(rows, "{'status': 'ok'}")), 3);
}

static void the_runtime_and_the_kernel_are_checked_too(void **state)
{
    (void)state;
    run_simulated(3, "kfdsim --gpus 2 --fault drop:peer=1",
                  "--route gpu0:gpu1 -b 2M -e 2M -n 1 --method runtime");
    run_simulated(3, "kfdsim --gpus 2 --fault corrupt:engine=shader,peer=1",
                  ONE_COPY "--method kernel");
}

static void a_hang_stops_the_run_by_the_deadline_and_shows_the_packet(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(4, "kfdsim --gpus 3 --fault hang:gpu=0,peer=1,min_bytes=8192",
                      "--route gpu0:gpu1 --route gpu0:gpu2 --method sdma -b 4K -e 64K --timeout 1");
    assert_true(run.outcome.seconds >= 1 && run.outcome.seconds < 9);
    assert_int_equal(json_array_size(run.rows), 2);
    select_one(run.rows, "{'status': 'ok', 'bytes': 4096}");
    json_t *row = select_one(run.rows, "{'status': 'hung', 'bytes': 16384}");
    const char *parts[] = {format_text("gpu0 engine %lld", engine_of(row)), "read pointer ",
                           "write pointer ", "COPY_LINEAR 16384 bytes", "gpu0:gpu1"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(run.outcome.err, parts[i]);
    select_one(run.events, "{'event': 'fault'}");
    assert_no_queue_left(run.events);
    assert_true(json_is_false(json_object_get(run.document, "complete")));
}

static void an_engine_that_never_starts_is_caught_by_the_lone_fence(void **state)
{
    (void)state;
    json_t *rows = run_simulated(4, "kfdsim --gpus 2 --fault hang:gpu=0,engine=7",
                                 ONE_COPY "--method sdma --engine 7 --timeout 1")
                       .rows;
    assert_contains(text_at(select_one(rows, "{'status': 'hung'}"), "reason"), "at packet FENCE");
}

static void a_hang_inside_hip_ends_too(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(4, "kfdsim --gpus 2 --fault hang:gpu=0,peer=1",
                      "--route gpu0:gpu1 -b 2M -e 2M --method runtime --timeout 1");
    select_one(run.rows, "{'status': 'hung'}");
    assert_true(run.outcome.seconds < 12);
}

static void keep_going_goes_on_but_never_retries(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        4, "kfdsim --gpus 3 --fault hang:gpu=0,peer=1",
        "--route gpu0:gpu1 --route gpu0:gpu2 --method sdma -b 4K -e 16K --timeout 1 --keep-going");
    select_one(run.events, "{'event': 'fault'}");
    assert_all_checked(select_all(run.rows, "{'route': 'gpu0:gpu2'}"));
    assert_contains(run_expecting(2, "kfdsim --machine mi300x-vf -- sdmabench --keep-going").err,
                    "can't reset one engine");
}

static void a_container_that_refuses_numa_calls_changes_nothing(void **state)
{
    (void)state;
    const char *confined = BUILD_DIR "/tests/bench/without_numa_calls";
    skip_if(run("%s true", confined).exit_code != 0, "seccomp filters are refused here");
    assert_all_checked(run_simulated(0, format_text("%s kfdsim --gpus 2", confined),
                                     ONE_COPY "--route host:gpu0 --method sdma,runtime,kernel")
                           .rows);
    json_t *rows =
        run_simulated(5, format_text("%s kfdsim --gpus 2 --fault slots:engine=7,free=0", confined),
                      ONE_COPY "--method sdma --engine 7")
            .rows;
    assert_contains(text_at(select_one(rows, "{'status': 'busy'}"), "reason"), "is full");
}

static void a_hung_scheduler_stops_the_run(void **state)
{
    (void)state;
    const char *calls[] = {"CREATE_QUEUE,after=2", "DESTROY_QUEUE"};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct simulated_run run =
            run_simulated(4, format_text("kfdsim --gpus 3 --fault ioctl:name=%s", calls[i]),
                          ONE_COPY "--route gpu2:gpu2 --method sdma");
        assert_int_equal(
            json_array_size(select_all(run.events, "{'event': 'create_queue', 'gpu': 2}")), 0);
        assert_true(json_is_false(json_object_get(run.document, "complete")));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(corruption_is_caught_in_the_proof_the_fill_the_copy_and_the_read_back),
        cmocka_unit_test(so_is_a_dropped_copy),
        cmocka_unit_test(one_dropped_byte_among_many_copies_is_caught),
        cmocka_unit_test(a_corrupt_route_costs_only_its_own_rows),
        cmocka_unit_test(the_runtime_and_the_kernel_are_checked_too),
        cmocka_unit_test(a_hang_stops_the_run_by_the_deadline_and_shows_the_packet),
        cmocka_unit_test(an_engine_that_never_starts_is_caught_by_the_lone_fence),
        cmocka_unit_test(a_hang_inside_hip_ends_too),
        cmocka_unit_test(a_container_that_refuses_numa_calls_changes_nothing),
        cmocka_unit_test(a_hung_scheduler_stops_the_run),
        cmocka_unit_test(keep_going_goes_on_but_never_retries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
