/* What the commands conclude on a simulated machine that drifts by 15%, against planted truths. */
#include "support/bench.h"

#include <math.h>

/* A period is several times as long as one comparison. */
#define DRIFTING "kfdsim --gpus 2 --seed %u --fault drift:factor=0.85,period=%u "
/* Its xGMI engines are all equal. */
#define EQUAL_ENGINES "--machine mi300a "

static void engines_tells_a_slow_engine_from_drift(void **state)
{
    (void)state;
    const char *engines = "engines --route gpu0:gpu1 --engine 2,3,4,5,6,7,8 -b 1M";
    unsigned misled_count = 0;
    for (unsigned seed = 1; seed <= seed_count(4); seed++) {
        const char *machine = format_text(DRIFTING EQUAL_ENGINES, seed, 300);
        json_t *choice = json_array_get(
            array_at(run_simulated(0, machine, "%s", engines).document, "choices"), 0);
        assert_true(json_is_false(json_object_get(choice, "beyond_noise")));
        misled_count +=
            number_at(choice, "device_gbps") < 0.95 * number_at(choice, "best_device_gbps");

        machine = format_text("%s --fault slow:gpu=0,engine=%lld,factor=0.8", machine,
                              integer_at(choice, "engine"));
        choice = json_array_get(
            array_at(run_simulated(0, machine, "%s", engines).document, "choices"), 0);
        assert_true(json_is_true(json_object_get(choice, "beyond_noise")));
        /* A fifth of the rate, less the part of the time that is the packet's own. */
        assert_true(fabs(number_at(choice, "loss") - 0.19) < 0.02);
    }
    assert_true(misled_count > 0); /* or the drift has put the pairing to no test */
}

static void tune_claims_the_planted_gain_and_no_other(void **state)
{
    (void)state;
    const char *tune = "tune --method sdma --route gpu0:gpu1 --engine 2,3,4 -b 512K -e 512K";
    for (unsigned seed = 1; seed <= seed_count(4); seed++) {
        json_t *document =
            run_simulated(0, format_text(DRIFTING EQUAL_ENGINES, seed, 400), "%s", tune).document;
        assert_int_equal(json_array_size(array_at(document, "gains")), 0);

        const char *machine =
            format_text(DRIFTING "--fault slow:gpu=0,engine=2,factor=0.5", seed, 400);
        json_t *gain =
            select_one(array_at(run_simulated(0, machine, "%s", tune).document, "gains"), "{}");
        double truth = (2000 + 524288 / (49 * 0.5)) / (2000 + 524288 / (49 * 0.88)) - 1;
        assert_true(fabs(number_at(gain, "gain") - truth) < 0.03);
        assert_true(number_at(gain, "gain_low") < truth && truth < number_at(gain, "gain_high"));
    }
}

static long long rounds_of_a_final(const char *drift, const char *budget)
{
    const char *machine =
        format_text("kfdsim --gpus 2 --fault slow:gpu=0,engine=2,factor=0.3 %s", drift);
    json_t *rows =
        run_simulated(0, machine,
                      "tune --method sdma --route gpu0:gpu1 --engine 2,3 -b 512K -e 512K %s",
                      budget)
            .rows;
    return integer_at(select_one(rows, "{'role': 'default'}"), "rounds");
}

static void more_rounds_follow_only_while_the_answer_is_unclear(void **state)
{
    (void)state;
    /* The search's length depends on the host, so this must be unclear from any starting point. */
    const char *fast_drift = "--fault drift:factor=0.4,period=37";
    assert_int_equal(rounds_of_a_final("", "--budget 60"), 6);
    assert_true(rounds_of_a_final(fast_drift, "--budget 60") > 6);
}

static void save_runs(const char *folder, unsigned first_seed, const char *fault)
{
    run_expecting(0, "mkdir %s", folder);
    for (unsigned seed = first_seed; seed < first_seed + 3; seed++)
        run_expecting(0,
                      DRIFTING "%s -- sdmabench --method sdma --route gpu0:gpu1 --route gpu0:gpu0 "
                               "-b 1M -e 1M -n 8 -o %s/%u.json",
                      seed, 100000, fault, folder, seed);
}

/* Each run meets another part of a slow drift, which no run can see by itself. */
static void compare_needs_repeats_to_tell_drift_from_change(void **state)
{
    (void)state;
    save_runs("a", 1, "");
    save_runs("b", 4, "");
    save_runs("slow", 4, "--fault slow:peer=self,factor=0.5");
    assert_lacks(run_expecting(0, "sdmabench compare a b").out, "drift");
    run_expecting(0, "sdmabench compare b a");
    json_t *changes = array_at(
        parse_json(run_expecting(1, "sdmabench compare a slow --format json").out), "changes");
    select_one(changes, "{'route': 'gpu0:gpu0'}");
    assert_int_equal(json_array_size(changes), 1);
    const char *singles = run("for f in a/*; do for g in b/*; do sdmabench compare $f $g; "
                              "sdmabench compare $g $f; done; done")
                              .out;
    assert_int_equal(count_parts(singles, "only one run, so a difference may be ordinary drift"),
                     18);
    assert_contains(singles, "SLOWER");
}

/* The simulator's copies run on the CPU, so a busy spell slows all of one side's repeats alike. */
static void repeats_do_not_make_a_simulated_hosts_clock_count(void **state)
{
    (void)state;
    require_program("jq");
    run_expecting(0, "mkdir quiet busy && kfdsim --gpus 1 -- sdmabench --method sdma --route "
                     "gpu0:gpu0 -b 4K -e 4K -o one.json && for i in 1 2 3; do "
                     "jq '.results[] += {gbps: 10.0, round_spread: 0.01}' one.json >quiet/$i.json; "
                     "jq '.results[].gbps = 8' quiet/$i.json >busy/$i.json; done");
    run_expecting(0, "sdmabench compare quiet busy");
    run_expecting(1, "sed -i 's/\"simulated\": true/\"simulated\": false/' quiet/* busy/*; "
                     "sdmabench compare quiet busy");
}

/* With a kernel this slow, the host's clock times the model and not the simulator. */
static void bench_advises_the_planted_winner(void **state)
{
    (void)state;
    require_hip();
    const char *machine = "kfdsim --gpus 1 --fault drift:factor=0.85,period=400 --fault "
                          "slow:engine=shader,factor=0.001 "
                          "--fault slow:engine=shader,factor=0.005";
    const char *bench = "--method sdma,kernel --route gpu0:gpu0 -b 64K -e 64K";
    struct simulated_run run = run_simulated(0, machine, "%s --budget 1 -w 0", bench);
    select_one(array_at(run.document, "advice"),
               "{'route': 'gpu0:gpu0', 'method': 'sdma', 'worst_loss': 0.0}");
    json_t *loser = select_one(run.rows, "{'method': 'kernel'}");
    assert_true(number_at(loser, "ratio_low") <= number_at(loser, "ratio") &&
                number_at(loser, "ratio") < 1);
    assert_true(number_at(loser, "round_spread") >= 0);
    select_one(run.rows, "{'method': 'sdma', 'ratio': 1.0, 'rounds': %lld}",
               integer_at(loser, "rounds"));
    assert_contains(run_expecting(2, "%s -- sdmabench %s -n 4 --budget 1", machine, bench).err,
                    "-n fixes");
}

static void engines_calls_no_choice_as_fast_as_any_without_evidence(void **state)
{
    (void)state;
    const char *out = run_expecting(0, "kfdsim --gpus 2 --fault drift:factor=0.5,period=7 --fault "
                                       "slow:gpu=0,engine=2,factor=0.4 -- sdmabench engines "
                                       "--route gpu0:gpu1 --engine 2,3 -b 512K -n 2")
                          .out;
    assert_contains(out, " ?\n");
    assert_lacks(out, "as fast as any");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(engines_tells_a_slow_engine_from_drift),
        cmocka_unit_test(tune_claims_the_planted_gain_and_no_other),
        cmocka_unit_test(more_rounds_follow_only_while_the_answer_is_unclear),
        cmocka_unit_test(compare_needs_repeats_to_tell_drift_from_change),
        cmocka_unit_test(repeats_do_not_make_a_simulated_hosts_clock_count),
        cmocka_unit_test(bench_advises_the_planted_winner),
        cmocka_unit_test(engines_calls_no_choice_as_fast_as_any_without_evidence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
