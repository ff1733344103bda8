/* The method rocr, with the real ROCr. The simulator's faults show where its copies ran. */
#include "support/bench.h"

#include "base/numbers.h"
#include "hardware/steps.h"

#define TWO_GPUS "kfdsim --gpus 2"
#define ONE_SIZE "-b 1M -e 1M -n 2 -w 0"

static void it_runs_only_when_named(void **state)
{
    (void)state;
    require_hip();
    json_t *rows = run_simulated(0, TWO_GPUS, "--route gpu0:gpu1 " ONE_SIZE).rows;
    assert_int_equal(json_array_size(select_all(rows, "{'method': 'rocr'}")), 0);
    rows = run_simulated(0, TWO_GPUS, "--method rocr --batch 1,5 --misalign 1,3 " ONE_SIZE).rows;
    assert_int_equal(json_array_size(rows), 8);
    assert_all_checked(rows);
    assert_contains(text_at(json_array_get(rows, 0), "path"), "ROCr's choice");
}

/* Only the engine that the row names is slowed, so its rate falls only if that engine copied. */
static void it_copies_on_the_engine_that_the_driver_numbers(void **state)
{
    (void)state;
    require_hip();
    static const struct {
        const char *variables;
        const char *route;
        int executor;
        int engine;
    } CASES[] = {{"", "host:gpu0", 0, 0},
                 {"", "host:gpu0", 0, 1},
                 {"", "gpu1:host", 1, 0},
                 {"", "gpu0:gpu0", 0, 1},
                 {"", "gpu0:gpu1", 0, 5},
                 {"", "gpu0:gpu1 --pull", 1, 15},
                 {"HIP_VISIBLE_DEVICES=1", "gpu0:host", 1, 3}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *simulator =
            format_text("%s " TWO_GPUS " --fault slow:gpu=%d,engine=%d,factor=0.1",
                        CASES[i].variables, CASES[i].executor, CASES[i].engine);
        json_t *rows =
            run_simulated(0, simulator, "--method sdma,rocr --route %s --engine %d " ONE_SIZE,
                          CASES[i].route, CASES[i].engine)
                .rows;
        assert_all_checked(rows);
        const json_t *row = select_one(rows, "{'method': 'rocr'}");
        assert_int_equal(engine_of(row), CASES[i].engine);
        assert_true(number_at(row, "device_gbps") < 12);
        assert_true(judge_agreement(rows, &(struct error){0}));
    }
}

static void it_refuses_an_engine_that_rocr_would_not_keep(void **state)
{
    (void)state;
    require_hip();
    static const char *const CASES[][3] = {
        {"HSA_ENABLE_SDMA=0", "--route host:gpu0 --engine 1", "HSA_ENABLE_SDMA=0"},
        {"HSA_ENABLE_PEER_SDMA=0", "--route gpu0:gpu1 --engine 4", "HSA_ENABLE_PEER_SDMA=0"},
        {"HSA_ENABLE_SDMA_RECOMMENDED_ENG=0", "--route gpu0:gpu1 --engine 4", "any xGMI engine"},
        {"HSA_REV_COPY_DIR=1", "--route gpu0:gpu1", "use --pull"},
        {"", "--route gpu0:gpu1 --engine 0 --host-engines", "host-facing engines on xGMI"},
        {"", "--route gpu0:gpu1 --engine 4 --queues 2", "ROCr has one on each engine"},
        {"", "--route gpu0:gpu1 --row-bytes 256", "no strided copy"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *rows = run_simulated(5, format_text("%s " TWO_GPUS, CASES[i][0]),
                                     "--method rocr %s " ONE_SIZE, CASES[i][1])
                           .rows;
        assert_contains(text_at(select_one(rows, "{'status': 'unavailable'}"), "reason"),
                        CASES[i][2]);
    }
    assert_contains(run_expecting(2, TWO_GPUS " -- sdmabench tune --method sdma,rocr").err,
                    "can't tune rocr");
}

/* ROCr itself would copy with a kernel instead. */
static void a_full_engine_is_busy(void **state)
{
    (void)state;
    require_hip();
    static const char *const CASES[][2] = {
        {"4", "gpu0:gpu1"}, {"0", "gpu0:gpu0"}, {"1", "host:gpu0"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *rows =
            run_simulated(5, format_text(TWO_GPUS " --fault slots:gpu=0,engine=%s", CASES[i][0]),
                          "--method rocr --engine %s --route %s " ONE_SIZE, CASES[i][0],
                          CASES[i][1])
                .rows;
        assert_contains(text_at(select_one(rows, "{'status': 'busy'}"), "reason"),
                        "would copy with a kernel");
    }
}

static void waiting_for_a_shared_engine_counts(void **state)
{
    (void)state;
    require_hip();
    json_t *rows =
        run_simulated(
            0, "kfdsim --gpus 3",
            "--method rocr --engine 4 --route gpu0:gpu1 --route gpu0:gpu2 --together " ONE_SIZE)
            .rows;
    assert_true(number_at(select_one(rows, "{'route': 'gpu0:gpu2'}"), "device_gbps") <
                0.6 * number_at(select_one(rows, "{'route': 'gpu0:gpu1'}"), "device_gbps"));
}

static void wrong_data_and_hangs_are_caught(void **state)
{
    (void)state;
    require_hip();
    const char *arguments = "--method rocr --route gpu0:gpu1 --engine 4 --timeout 1 " ONE_SIZE;
    select_one(run_simulated(3, TWO_GPUS " --fault drop:peer=1,engine=4", "%s", arguments).rows,
               "{'status': 'corrupt'}");
    select_one(run_simulated(4, TWO_GPUS " --fault hang:peer=1,engine=4", "%s", arguments).rows,
               "{'status': 'hung'}");
}

static void the_bare_metal_step_fails_unless_the_two_agree(void **state)
{
    (void)state;
    require_hip();
    struct error error;
    assert_false(judge_agreement(
        parse_json("[{\"route\": \"host:gpu0\", \"method\": \"sdma\", \"device_gbps\": 56},"
                   " {\"route\": \"host:gpu0\", \"method\": \"rocr\", \"device_gbps\": 50}]"),
        &error));
    assert_contains(error.message, "sdma gives 56.0 GB/s and rocr 50.0");
    run_expecting(0, "kfdsim --gpus 1 -- sdmabench-hardware run same_as_rocr .");
    run_expecting(3,
                  "kfdsim --gpus 1 --fault clock:gpu=0 -- sdmabench-hardware run same_as_rocr .");
    assert_contains(read_text("report/summary.txt"), "has no rate by the GPU's clock");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_runs_only_when_named),
        cmocka_unit_test(it_copies_on_the_engine_that_the_driver_numbers),
        cmocka_unit_test(it_refuses_an_engine_that_rocr_would_not_keep),
        cmocka_unit_test(a_full_engine_is_busy),
        cmocka_unit_test(waiting_for_a_shared_engine_counts),
        cmocka_unit_test(wrong_data_and_hangs_are_caught),
        cmocka_unit_test(the_bare_metal_step_fails_unless_the_two_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
