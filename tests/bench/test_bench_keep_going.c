/* --keep-going ends, and keeps off whatever has hung. */
#include "support/bench.h"

#include <string.h>

#include "base/numbers.h"

#define SMALL "-b 4K -e 4K"

/* Also checks that no engine hung twice, or got a queue after it hung. */
static struct simulated_run keep_going(const char *simulator, const char *arguments)
{
    struct simulated_run run = run_simulated(4, format_text("timeout 40 kfdsim %s", simulator),
                                             "%s --timeout 1 --keep-going", arguments);
    bool has_hung[8][16] = {0};
    for (size_t i = 0; i < json_array_size(run.events); i++) {
        const json_t *event = json_array_get(run.events, i);
        bool is_hang = strcmp(text_at(event, "event"), "fault") == 0;
        if ((!is_hang && strcmp(text_at(event, "event"), "create_queue") != 0) ||
            !json_is_integer(json_object_get(event, "engine")))
            continue;
        bool *engine = &has_hung[integer_at(event, "gpu")][integer_at(event, "engine")];
        assert_false(*engine);
        *engine = is_hang;
    }
    return run;
}

static size_t hang_count(struct simulated_run run)
{
    return json_array_size(select_all(run.events, "{'event': 'fault'}"));
}

static void every_command_gives_up_on_a_gpu_after_two_hangs(void **state)
{
    (void)state;
    const char *commands[] = {
        ("--method sdma --together --route gpu0:gpu1 --route gpu1:gpu0 " SMALL),
        "--method sdma --pattern all-to-all -b 4K -e 1M",
        "check",
        "engines --contention",
        "engines",
        "latency --method sdma",
        "overlap --method sdma",
        "tune --method sdma",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_between(
            (long long)hang_count(keep_going("--gpus 2 --fault hang:gpu=0,peer=host", commands[i])),
            1, 2);
}

static void the_other_gpus_are_still_measured(void **state)
{
    (void)state;
    json_t *rows = keep_going("--gpus 3 --fault hang:gpu=0,peer=host",
                              "--method sdma --pattern all-to-all " SMALL)
                       .rows;
    assert_all_checked(select_all(rows, "{'route': 'gpu1:gpu2'}"));
    assert_contains(text_at(select_one(rows, "{'route': 'gpu2:gpu0'}"), "reason"),
                    "gpu0 was given up after 2 hangs");
}

static void so_are_a_routes_other_engines(void **state)
{
    (void)state;
    json_t *rows = keep_going("--gpus 2 --fault hang:gpu=0,engine=4",
                              "engines --route gpu0:gpu1 --engine 4,6 " SMALL)
                       .rows;
    assert_all_checked(select_all(rows, "{'engines': [6]}"));
}

static void stripes_that_hang_together_are_two_hangs(void **state)
{
    (void)state;
    struct simulated_run run =
        keep_going("--gpus 3 --fault hang:gpu=0,peer=1",
                   "--method sdma --route gpu0:gpu1 --route gpu0:gpu2 --engine 4,6 -b 64K -e 64K");
    assert_contains(text_at(select_one(run.rows, "{'route': 'gpu0:gpu2'}"), "reason"), "2 hangs");
}

static void no_runtime_is_left_to_choose_the_engine_that_hung(void **state)
{
    (void)state;
    struct simulated_run run = keep_going(
        "--gpus 2 --fault hang:gpu=0,peer=1",
        "--method sdma,runtime,sdma-gpu --route gpu0:gpu1 --route gpu1:gpu1 -b 2M -e 2M");
    assert_int_equal(hang_count(run), 1);
    assert_all_checked(select_all(run.rows, "{'route': 'gpu1:gpu1'}"));
}

static void a_hang_on_an_unknown_engine_rules_out_its_gpu(void **state)
{
    (void)state;
    const char *styles[] = {"--method runtime", "--method sdma --engine driver"};
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        struct simulated_run run = keep_going(
            "--gpus 3 --fault hang:gpu=0,peer=1",
            format_text("%s --route gpu0:gpu1 --route gpu0:gpu2 --route gpu1:gpu2 -b 2M -e 2M",
                        styles[i]));
        assert_contains(text_at(select_one(run.rows, "{'route': 'gpu0:gpu2'}"), "reason"),
                        "not known which engine");
        assert_all_checked(select_all(run.rows, "{'route': 'gpu1:gpu2'}"));
    }
}

/* The first trial of a pair copies one route alone, but fills the buffers of both. */
static void a_hang_on_a_route_that_is_not_being_copied_is_not_lost(void **state)
{
    (void)state;
    json_t *rows = run_simulated(4, "timeout 40 kfdsim --gpus 2 --fault hang:gpu=1,peer=host",
                                 "engines --contention --route gpu0:gpu0 --route gpu1:gpu1 "
                                 "--timeout 1 " SMALL)
                       .rows;
    assert_contains(text_at(select_one(rows, "{'status': 'hung'}"), "reason"), "gpu1 engine 0");
}

static void every_stripe_that_hung_is_named(void **state)
{
    (void)state;
    json_t *rows =
        keep_going("--gpus 2 --fault hang:gpu=0,peer=1",
                   "--method sdma --route gpu0:gpu1 --engine 2,3,4,5,6,7,8,9 -b 64K -e 64K")
            .rows;
    for (int engine = 2; engine <= 9; engine++)
        assert_contains(text_at(select_one(rows, "{}"), "reason"),
                        format_text("engine %d ", engine));
}

static void a_later_hang_does_not_replace_an_earlier_one(void **state)
{
    (void)state;
    json_t *rows =
        keep_going("--gpus 3 --fault hang:gpu=0", "--method sdma --pattern all-to-all " SMALL).rows;
    const char *reason = text_at(select_one(rows, "{'status': 'hung'}"), "reason");
    assert_contains(reason, "gpu0 engine 0 ");
    assert_contains(reason, "gpu0 engine 1 ");
}

static void overlap_goes_on_to_the_next_route(void **state)
{
    (void)state;
    json_t *rows = keep_going("--gpus 2 --fault hang:gpu=0,engine=1",
                              "overlap --method sdma --route host:gpu0 --route gpu1:host " SMALL)
                       .rows;
    select_one(rows, "{'route': 'host:gpu0', 'status': 'hung'}");
    select_one(rows, "{'route': 'gpu1:host', 'role': 'beside', 'load': 'memory', 'status': 'ok'}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_gives_up_on_a_gpu_after_two_hangs),
        cmocka_unit_test(the_other_gpus_are_still_measured),
        cmocka_unit_test(so_are_a_routes_other_engines),
        cmocka_unit_test(stripes_that_hang_together_are_two_hangs),
        cmocka_unit_test(no_runtime_is_left_to_choose_the_engine_that_hung),
        cmocka_unit_test(a_hang_on_an_unknown_engine_rules_out_its_gpu),
        cmocka_unit_test(a_hang_on_a_route_that_is_not_being_copied_is_not_lost),
        cmocka_unit_test(every_stripe_that_hung_is_named),
        cmocka_unit_test(a_later_hang_does_not_replace_an_earlier_one),
        cmocka_unit_test(overlap_goes_on_to_the_next_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
