/* The method sdma-gpu, as a user runs it. */
#include "support/bench.h"

#define SMALL "--method sdma-gpu -n 2 -w 1 "

static void it_runs_only_when_named(void **state)
{
    (void)state;
    json_t *rows = run_simulated(0, "kfdsim --gpus 2", "--route gpu0:gpu0 -e 4k -n 1").rows;
    assert_int_equal(json_array_size(select_all(rows, "{'method': 'sdma'}")), 1);
    assert_int_equal(json_array_size(select_all(rows, "{'method': 'sdma-gpu'}")), 0);
}

static void every_kind_of_route_and_shape_is_checked(void **state)
{
    (void)state;
    static const char *const SHAPES[] = {
        "-b 1 -e 256k -f 64 --chunk 48k --batch 1,7 --misalign 1,3",
        "--pattern all-to-all --pull --queues 2 -b 64k -e 64k",
        "--route gpu0:gpu1 --row-bytes 100 -b 10000 -e 10000",
    };
    for (size_t i = 0; i < sizeof SHAPES / sizeof *SHAPES; i++) {
        struct simulated_run run =
            run_simulated(0, "HIP_VISIBLE_DEVICES=2,0 kfdsim --gpus 3", SMALL "%s", SHAPES[i]);
        assert_all_checked(run.rows);
        assert_contains(text_at(json_array_get(run.rows, 0), "path"), "from a kernel");
        assert_int_equal(
            json_array_size(select_all(run.events, "{'event': 'create_queue', 'gpu': 1}")), 0);
    }
}

static void the_kernels_clock_finds_a_slow_engine(void **state)
{
    (void)state;
    json_t *rows = run_simulated(0, "kfdsim --gpus 2 --fault slow:gpu=0,peer=1,factor=0.25",
                                 SMALL "--route gpu0:gpu1 --route gpu1:gpu0 -b 2M -e 2M")
                       .rows;
    assert_near(number_at(select_one(rows, "{'route': 'gpu0:gpu1'}"), "device_gbps") /
                    number_at(select_one(rows, "{'route': 'gpu1:gpu0'}"), "device_gbps"),
                0.25, 0.3);
}

static void an_odd_engine_is_used_only_when_pinned(void **state)
{
    (void)state;
    const char *machine = "kfdsim --machine mi300x-vf --gpus 2";
    const char *arguments = SMALL "--route host:gpu0 -e 4k";
    json_t *row = json_array_get(run_simulated(0, machine, "%s", arguments).rows, 0);
    assert_int_equal(engine_of(row), 0);
    assert_contains(text_at(row, "rule_reason"), "odd engines are reported to hang");

    row = json_array_get(run_simulated(0, "kfdsim --gpus 1", "%s", arguments).rows, 0);
    assert_int_equal(engine_of(row), 0);
    assert_contains(text_at(row, "rule_reason"), "on similar parts");

    struct simulated_run pinned = run_simulated(0, machine, "%s --engine 1", arguments);
    assert_int_equal(engine_of(json_array_get(pinned.rows, 0)), 1);
    assert_contains(pinned.outcome.err, "odd engine");

    row = json_array_get(run_simulated(5, machine, "%s --engine driver", arguments).rows, 0);
    assert_contains(text_at(row, "reason"), "might pick an odd engine");
}

static void faults_are_reported_with_their_exit_codes(void **state)
{
    (void)state;
    static const struct {
        const char *simulator;
        int exit_code;
        const char *status;
        const char *reason;
    } CASES[] = {
        {"--fault hang:gpu=0,peer=1", 4, "hung", "write pointer 44; the kernel has ended"},
        {"--fault corrupt:gpu=0,peer=1", 3, "corrupt", "expected"},
        {"--machine mi210", 5, "unavailable", "gfx942 and gfx950"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        json_t *rows =
            run_simulated(CASES[i].exit_code, format_text("kfdsim --gpus 2 %s", CASES[i].simulator),
                          SMALL "--route gpu0:gpu1 -e 4k --timeout 2")
                .rows;
        assert_string_equal(text_at(json_array_get(rows, 0), "status"), CASES[i].status);
        assert_contains(text_at(json_array_get(rows, 0), "reason"), CASES[i].reason);
    }
}

static void a_ping_pong_waits_for_both_directions(void **state)
{
    (void)state;
    /* 49 GB/s one way and a fifth of that back, with 2 us for each packet. */
    const double round_trip_us = 2 * 2 + (1 + 5) * 262144 / 49e3;
    json_t *rows = run_simulated(0, "kfdsim --gpus 2 --fault slow:gpu=1,peer=0,factor=0.2",
                                 "latency --method sdma-gpu -n 5 --batch 1 -b 256k "
                                 "--route gpu0:gpu1 --route gpu1:gpu0 --route gpu0:host")
                       .rows;
    assert_all_checked(rows);
    json_t *games = select_all(rows, "{'pattern': 'ping-pong'}");
    assert_int_equal(json_array_size(games), 2);
    for (size_t i = 0; i < 2; i++)
        assert_near(number_at(json_array_get(games, i), "device_p50_us"), round_trip_us, 0.1);
    assert_near(
        number_at(select_one(rows, "{'pattern': 'single', 'route': 'gpu0:gpu1'}"), "device_p50_us"),
        2 + 262144 / 49e3, 0.1);
}

static void a_ping_pong_ends_when_one_side_fails(void **state)
{
    (void)state;
    const char *arguments = "latency " SMALL "--batch 1 --route gpu0:gpu1 --timeout 2";
    json_t *rows =
        run_simulated(4, "kfdsim --gpus 2 --fault hang:gpu=1,peer=0", "%s", arguments).rows;
    assert_contains(text_at(select_one(rows, "{'route': 'gpu1:gpu0'}"), "reason"), "has ended");
    rows = run_simulated(5, "kfdsim --gpus 2 --fault slots:gpu=1,engine=2", "%s", arguments).rows;
    assert_contains(
        text_at(select_one(rows, "{'pattern': 'ping-pong', 'route': 'gpu0:gpu1'}"), "reason"),
        "a working queue on each");
}

static void overlap_takes_it(void **state)
{
    (void)state;
    json_t *rows =
        run_simulated(0, "kfdsim --gpus 2", "overlap " SMALL "--route gpu0:gpu1 -b 64k -e 64k")
            .rows;
    assert_true(json_array_size(select_all(rows, "{'method': 'sdma-gpu', 'status': 'ok'}")) >= 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_runs_only_when_named),
        cmocka_unit_test(every_kind_of_route_and_shape_is_checked),
        cmocka_unit_test(the_kernels_clock_finds_a_slow_engine),
        cmocka_unit_test(an_odd_engine_is_used_only_when_pinned),
        cmocka_unit_test(faults_are_reported_with_their_exit_codes),
        cmocka_unit_test(a_ping_pong_waits_for_both_directions),
        cmocka_unit_test(a_ping_pong_ends_when_one_side_fails),
        cmocka_unit_test(overlap_takes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
