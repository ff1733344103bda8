#include "base/numbers.h"
#include "support/bench.h"

#define TWO "kfdsim --gpus 2"
#define SLOW_CHOICE TWO " --fault slow:gpu=0,engine=2,peer=1,factor=0.5"
#define TUNE_PEER "tune --route gpu0:gpu1 --method sdma --engine 2,4,5"

static size_t queues_on(const json_t *events, int engine)
{
    return json_array_size(
        select_all(events, "{'event': 'create_queue', 'gpu': 0, 'engine': %d}", engine));
}

static void the_map_marks_the_choice_and_what_it_loses(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(0, SLOW_CHOICE, "engines --route gpu0:gpu1");
    json_t *choice = select_one(run.rows, "{'is_choice': true}");
    assert_int_equal(engine_of(choice), 2);
    assert_string_equal(text_at(choice, "rule"), "recommended");
    json_t *verdict = select_one(array_at(run.document, "choices"), "{'beyond_noise': true}");
    assert_near(number_at(verdict, "loss"), 0.395, 0.05);
    assert_int_equal(integer_at(verdict, "best_engine"),
                     engine_of(select_one(run.rows, "{'is_best': true}")));
    assert_int_equal(json_array_size(run.rows), 14);
    assert_int_equal(queues_on(run.events, 1), 0);
    assert_int_equal(most_queues_at_once(run.events), 3); /* one timed, and each GPU's staging */

    const char *table = run_expecting(0, SLOW_CHOICE " -- sdmabench engines -b 128K").out;
    assert_fits_80_columns(table);
    assert_contains(table, "gpu0:gpu1   .   . *18  26  26");
    assert_contains(table, "as fast as any on 7 of 8 routes");
    assert_lacks(table, "\033");
}

static void risky_engines_are_opt_in(void **state)
{
    (void)state;
    const char *map = "engines --route gpu0:gpu1 -b 4K -n 1";
    struct simulated_run run = run_simulated(0, TWO, "%s --host-engines", map);
    assert_int_equal(json_array_size(run.rows), 16);
    assert_all_checked(run.rows);

    const char *mi308x = "kfdsim --machine mi308x --gpus 2";
    run = run_simulated(0, mi308x, "%s", map);
    assert_contains(text_at(select_one(run.rows, "{'engines': [3]}"), "reason"),
                    "reported to hang");
    assert_int_equal(queues_on(run.events, 3), 0);
    run = run_simulated(0, mi308x, "%s --engine 3", map);
    assert_all_checked(run.rows);
    run = run_simulated(0, mi308x, "tune --method sdma -b 4K -e 4K -n 2");
    for (int engine = 1; engine < 8; engine += 2)
        assert_int_equal(queues_on(run.events, engine), 0);
}

static void gfx90a_keeps_engine_0_for_copies_from_the_host(void **state)
{
    (void)state;
    const char *mi210 = "kfdsim --machine mi210 --gpus 6";
    const char *const commands[] = {"bench --method sdma", "engines", "tune --method sdma"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct simulated_run run = run_simulated(
            0, mi210, "%s --route gpu0:host --route gpu0:gpu0 --route gpu0:gpu5 -b 4K -e 4K -n 1",
            commands[i]);
        assert_int_equal(queues_on(run.events, 0), 0);
        assert_true(queues_on(run.events, 1) > 0);
    }
    select_one(run_simulated(0, mi210, "engines --route host:gpu0 -b 4K -n 1").rows,
               "{'engines': [0], 'is_choice': true, 'status': 'ok'}");
    const char *pinned = "--route gpu0:host --engine 0 --method sdma -e 4K -n 1";
    assert_contains(run_simulated(0, mi210, "%s", pinned).outcome.err, "RAS");
}

static void a_full_engine_is_named_and_the_rest_are_measured(void **state)
{
    (void)state;
    const char *full = TWO " --fault slots:gpu=0,engine=4,free=0";
    /* Whoever holds the slots is another user. */
    struct simulated_run run =
        run_simulated(5, full, "engines --route gpu0:gpu1 --engine 2,4,6 --allow-busy");
    assert_contains(text_at(select_one(run.rows, "{'status': 'busy'}"), "reason"), "engine 4");
    assert_int_equal(json_array_size(select_all(run.rows, "{'status': 'ok'}")), 2);
    assert_contains(run_simulated(0, full, TUNE_PEER " --allow-busy").outcome.err, "engine 4");
}

static void another_user_makes_the_rows_busy(void **state)
{
    (void)state;
    const char *shared = TWO " --fault tenant:gpu=1";
    const char *const commands[] = {"engines --route gpu0:gpu1 --engine 2",
                                    TUNE_PEER " --save busy.json"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct simulated_run run = run_simulated(5, shared, "%s", commands[i]);
        assert_contains(text_at(select_one(run.rows, "{'status': 'busy'}"), "reason"), "gpu1");
        assert_int_equal(json_array_size(select_all(run.events, "{'event': 'create_queue'}")), 0);
        run_expecting(1, "test -e busy.json");
        assert_all_checked(run_simulated(0, shared, "%s --allow-busy", commands[i]).rows);
    }
}

static void contention_tells_an_engine_from_a_link(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, TWO, "engines --contention --route gpu0:host --route gpu0:gpu0 --route host:gpu0");
    json_t *pairs = array_at(run.document, "contention");
    assert_int_equal(json_array_size(pairs), 3);
    select_one(pairs, "{'slowed': true}");
    select_one(pairs, "{'routes': ['gpu0:host', 'gpu0:gpu0'], 'slowed': true, "
                      "'shares_engine': true, 'shares_link': false}");
    /* The sample gives these two their own engines. */
    run = run_simulated(
        0, "kfdsim --gpus 3",
        "engines --contention --route gpu0:host --route gpu0:host1 --tuning " TESTS_DIR
        "/tuning/tuning-v1.json");
    select_one(array_at(run.document, "contention"),
               "{'slowed': true, 'shares_engine': false, 'shares_link': true}");
    const char *table = run_expecting(0, TWO " -- sdmabench engines --contention -b 64K").out;
    assert_fits_80_columns(table);
    assert_contains(table, "they share an engine and a link");
}

static void tune_says_what_it_gained_and_bench_gets_it(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(0, SLOW_CHOICE, TUNE_PEER " --save found.json");
    json_t *gain = select_one(array_at(run.document, "gains"), "{'bytes': 262144}");
    assert_near(number_at(gain, "gain"), 0.57, 0.05);
    run = run_simulated(0, SLOW_CHOICE,
                        "--route gpu0:gpu1 --method sdma -b 256K -e 256K -n 5 --tuning found.json");
    assert_near(number_at(select_one(run.rows, "{'rule': 'tuned'}"), "device_gbps"),
                number_at(gain, "tuned_gbps"), 0.02);
    const char *table = run_expecting(0, SLOW_CHOICE " -- sdmabench " TUNE_PEER).out;
    assert_fits_80_columns(table);
    assert_contains(table, "sdma engine 2 -> ");
    assert_contains(table, "beat the default in 2 of 2 cases");
}

/* One engine can't fill HBM, but a small copy is over before a second would help. */
static void the_answer_changes_with_size(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, TWO, "tune --route gpu0:gpu0 --method sdma --engine 0,2 -b 8K -e 2M -f 256 -n 4");
    json_t *entries = array_at(json_object_get(run.document, "tuning"), "entries");
    select_one(entries, "{'min_bytes': 0, 'max_bytes': 131072, 'engines': [0]}");
    json_t *large = select_one(entries, "{'min_bytes': 131073, 'max_bytes': null}");
    assert_int_equal(json_array_size(array_at(large, "engines")), 2);
}

/* Two queues take 356 MiB. A third fits in 620 MiB, but not beside a second method's worker. */
static void settings_that_do_not_fit_in_memory_are_passed_over(void **state)
{
    (void)state;
    const char *const limits[] = {"500M --method sdma", "620M --method sdma,runtime"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct simulated_run run = run_simulated(
            0, TWO, "tune --route gpu0:gpu0 --engine 0,2 -b 2M -e 2M -n 1 --max-memory %s",
            limits[i]);
        assert_contains(run.outcome.err, "some settings could not be tried");
        json_t *entries = array_at(json_object_get(run.document, "tuning"), "entries");
        assert_int_equal(json_array_size(array_at(select_one(entries, "{'queues': 1}"), "engines")),
                         1);
    }
    assert_contains(run_expecting(5, TWO " -- sdmabench " TUNE_PEER " --max-memory 100M").err,
                    "does not fit");
}

/* As on a GPU that has no sdma method. */
static void tune_finds_a_kernel_shape_and_a_method(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, "kfdsim --gpus 1", "tune --route gpu0:gpu0 --method runtime,kernel -b 32K -e 32K -n 3");
    json_t *entries = array_at(json_object_get(run.document, "tuning"), "entries");
    select_one(entries, "{'method': 'kernel', 'engines': [], 'kernel_unroll': 1}");
    select_one(array_at(run.document, "gains"), "{'change': 'runtime -> kernel unroll=1'}");
}

/* The odd engine is the fastest here, and a kernel may not ring its doorbell. */
static void copies_that_a_kernel_submits_get_their_own_entries(void **state)
{
    (void)state;
    const char *simulator = SLOW_CHOICE " --fault slow:gpu=0,engine=4,peer=1,factor=0.8";
    const char *copy = "--route gpu0:gpu1 -b 256K -e 256K -n 3";
    run_simulated(0, simulator, "tune %s --method sdma --engine 4,5 --save both.json", copy);
    struct simulated_run run = run_simulated(
        0, simulator, "tune %s --method sdma-gpu --engine 4,5 --tuning both.json --save both.json",
        copy);
    assert_int_equal(queues_on(run.events, 5), 0);
    json_t *entries = array_at(parse_json(read_text("both.json")), "entries");
    select_one(entries, "{'submitter': 'host', 'method': 'sdma', 'engines': [5]}");
    select_one(entries, "{'submitter': 'gpu', 'method': 'sdma', 'engines': [4]}");
    run = run_simulated(0, simulator, "%s --method sdma,sdma-gpu --tuning both.json", copy);
    select_one(run.rows, "{'method': 'sdma', 'rule': 'tuned', 'engines': [5]}");
    select_one(run.rows, "{'method': 'sdma-gpu', 'rule': 'tuned', 'engines': [4]}");
}

static void a_bad_engine_is_reported_and_never_chosen(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(3, TWO " --fault corrupt:gpu=0,engine=2,peer=1,min_bytes=100000", TUNE_PEER);
    select_one(run.rows, "{'status': 'corrupt', 'engines': [2]}");
    json_t *entries = array_at(json_object_get(run.document, "tuning"), "entries");
    assert_true(json_array_size(entries) > 0);
    for (size_t i = 0; i < json_array_size(entries); i++)
        assert_int_not_equal(engine_of(json_array_get(entries, i)), 2);

    write_text("kept.json", "earlier");
    run = run_simulated(4, TWO " --fault hang:gpu=0,engine=4,peer=1",
                        TUNE_PEER " --timeout 2 --save kept.json");
    assert_int_equal(queues_on(run.events, 5), 0);
    assert_string_equal(read_text("kept.json"), "earlier");
}

static void tune_stops_when_its_budget_is_spent(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "kfdsim", "tune --method sdma --budget 1ms --save short.json");
    json_t *search = json_object_get(run.document, "search");
    assert_int_equal(integer_at(search, "cases"), 1);
    assert_int_equal(integer_at(search, "not_begun"), 80);
    assert_int_equal(integer_at(search, "cases_not_reached"), 81 * 2 - 1);
    run_expecting(0, "sdmabench --simulate mi300x topo --tuning short.json");
}

/* The whole search takes many times the budget, and a first turn searches for under half of it. */
static void tune_uses_its_budget_before_it_gives_up(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, TWO, "tune --route gpu0:host --method sdma -b 1K -e 1K --batch 500 -n 2 --budget 0.7");
    json_t *search = json_object_get(run.document, "search");
    assert_int_equal(integer_at(search, "cut_short"), 1);
    assert_true(number_at(search, "seconds") >= 0.7);
    select_one(run.rows, "{'role': 'default', 'batch': 500}");
}

static void the_map_takes_batches_and_a_kernel_as_submitter(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        0, SLOW_CHOICE, "engines --route gpu0:gpu1 --method sdma-gpu -b 32K --batch 1,4 -n 4");
    json_t *choices = array_at(run.document, "choices");
    assert_int_equal(json_array_size(choices), 2);
    select_one(choices, "{'batch': 4, 'engine': 2, 'beyond_noise': true}");
    assert_int_equal(
        json_array_size(select_all(run.rows, "{'method': 'sdma-gpu', 'status': 'ok', 'batch': 4}")),
        7);
    for (int engine = 1; engine < 16; engine += 2)
        assert_int_equal(queues_on(run.events, engine), 0);
}

/* Small blocks are limited by the cost of a packet, so each route gains from two engines. */
static void routes_that_run_together_share_out_engines_for_a_batch(void **state)
{
    (void)state;
    const char *table =
        run_expecting(0, "kfdsim --gpus 3 -- sdmabench tune --pattern one-to-all --method sdma "
                         "--engine 2,4,6,8 -e 1K --batch 8,1 -n 2 --save together.json")
            .out;
    assert_fits_80_columns(table);
    assert_contains(table, "for gpu0:all, gpu1:all, gpu2:all in the pattern one-to-all\n"
                           "block size  batch 1  batch 8\n     1 KiB     sdma     sdma\n");
    json_t *entries = select_all(array_at(parse_json(read_text("together.json")), "entries"),
                                 "{'source': '0000:05:00.0', 'batch': 8}");
    assert_int_equal(json_array_size(entries), 2);
    uint64_t taken = 0;
    for (size_t i = 0; i < 2; i++) {
        json_t *engines = array_at(json_array_get(entries, i), "engines");
        assert_int_equal(json_array_size(engines), 2);
        for (size_t j = 0; j < 2; j++)
            taken |= UINT64_C(1) << json_integer_value(json_array_get(engines, j));
    }
    assert_int_equal(__builtin_popcountll(taken), 4);
}

static void a_dry_run_touches_no_gpu(void **state)
{
    (void)state;
    const char *const commands[] = {"engines", "engines --contention", "tune --save dry.json",
                                    "latency", "overlap"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct simulated_run run = run_simulated(0, "kfdsim", "%s --dry-run", commands[i]);
        json_t *plan = json_object_get(run.document, "plan");
        assert_true(integer_at(plan, "host_bytes") >
                    integer_at(plan, "queues") * 177 * 1024 * 1024);
        assert_true(integer_at(plan, "queues") > 0 && number_at(plan, "seconds") > 0);
        assert_int_equal(json_array_size(select_all(run.events, "{'event': 'map'}")), 0);
    }
    run_expecting(1, "test -e dry.json");
}

static void bad_usage_names_its_cause(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"engines --pattern ring", "host, local and pairs"},
        {"engines --engine driver", "takes engine numbers"},
        {"engines --engine 16", "no SDMA engine 16"},
        {"engines --contention --route gpu0:gpu1", "takes 2 to 64 routes"},
        {"engines --method kernel", "sdma-gpu"},
        {"engines --method sdma,sdma-gpu", "takes one method"},
        {"engines --contention --batch 1,2", "one size and one batch"},
        {"tune -b 1 -e 2K -f 2 --batch 1,2,3,4,5,6", "12 sizes times 6 batches"},
        {"tune --method sdma --save-env env.sh", "must include runtime or ucx"},
        {"tune --save same --save-env same", "name the same file"},
        {"tune --engine 16", "no SDMA engine 16"},
        {"tune --method sdma,sdma-gpu", "tune it alone"},
        {"tune --chunk 1M", "does not apply"},
        {"tune --save nowhere/file.json", "nowhere"},
        {"tune --route host:host", "needs a GPU at one end"},
        {"overlap --route host:host", "needs a GPU at one end"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(run_expecting(2, TWO " -- sdmabench %s", CASES[i][0]).err, CASES[i][1]);
    assert_contains(run_expecting(5, TWO " --fault kfd:version=1.16 -- sdmabench engines").err,
                    "needs KFD 1.17");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_marks_the_choice_and_what_it_loses),
        cmocka_unit_test(risky_engines_are_opt_in),
        cmocka_unit_test(gfx90a_keeps_engine_0_for_copies_from_the_host),
        cmocka_unit_test(a_full_engine_is_named_and_the_rest_are_measured),
        cmocka_unit_test(another_user_makes_the_rows_busy),
        cmocka_unit_test(contention_tells_an_engine_from_a_link),
        cmocka_unit_test(tune_says_what_it_gained_and_bench_gets_it),
        cmocka_unit_test(the_answer_changes_with_size),
        cmocka_unit_test(settings_that_do_not_fit_in_memory_are_passed_over),
        cmocka_unit_test(tune_finds_a_kernel_shape_and_a_method),
        cmocka_unit_test(copies_that_a_kernel_submits_get_their_own_entries),
        cmocka_unit_test(a_bad_engine_is_reported_and_never_chosen),
        cmocka_unit_test(tune_stops_when_its_budget_is_spent),
        cmocka_unit_test(tune_uses_its_budget_before_it_gives_up),
        cmocka_unit_test(the_map_takes_batches_and_a_kernel_as_submitter),
        cmocka_unit_test(routes_that_run_together_share_out_engines_for_a_batch),
        cmocka_unit_test(a_dry_run_touches_no_gpu),
        cmocka_unit_test(bad_usage_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
