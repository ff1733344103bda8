/* bench with routes that run together, and copies that are not one plain block. */
#include "base/numbers.h"
#include "support/bench.h"
#include "topology/host.h"

#define THREE "kfdsim --gpus 3"
#define ONCE "--method sdma -b 16K -e 16K -n 1 -w 0"
#define TWO_ROUTES "--route gpu0:gpu1 --route gpu0:gpu2"

static json_t *totals_of(struct simulated_run run, const char *route)
{
    return select_all(array_at(run.document, "totals"), "{'route': '%s'}", route);
}

static size_t count_events(struct simulated_run run, const char *members)
{
    return json_array_size(select_all(run.events, "{%s}", members));
}

static void every_pattern_pushes_and_pulls(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t route_count;
        size_t total_count;
        bool has_peers;
    } PATTERNS[] = {
        {"host", 6, 0, false},      {"local", 3, 0, false},     {"pairs", 6, 0, true},
        {"bidir", 6, 3, true},      {"one-to-all", 6, 3, true}, {"all-to-one", 6, 3, true},
        {"all-to-all", 6, 1, true}, {"ring", 3, 1, true},
    };
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++) {
        for (int pull = 0; pull <= PATTERNS[i].has_peers; pull++) {
            struct simulated_run run = run_simulated(0, THREE, "--pattern %s %s " ONCE,
                                                     PATTERNS[i].name, pull ? "--pull" : "");
            assert_all_checked(run.rows);
            assert_int_equal(json_array_size(run.rows), PATTERNS[i].route_count);
            assert_int_equal(json_array_size(totals_of(run, "all")), PATTERNS[i].total_count);
            if (PATTERNS[i].has_peers)
                select_one(run.rows,
                           "{'route': 'gpu1:gpu2', 'path': 'linear SDMA packets on gpu%d'}",
                           1 + pull);
        }
    }
}

static void all_to_all_holds_56_queues_at_once(void **state)
{
    (void)state;
    /* The plan is held against the real host's memory, though simulated queues touch little. */
    skip_if(host_memory_available_bytes(&(bool){0}) < 12 * GIB,
            "less than 12 GiB of memory is available");
    struct simulated_run run = run_simulated(0, "kfdsim", "--pattern all-to-all " ONCE);
    assert_all_checked(run.rows);
    assert_int_equal(json_array_size(select_all(run.rows, "{'waves': 1, 'rule': 'recommended'}")),
                     56);
    select_one(totals_of(run, "all"), "{'routes': 56}");
    assert_int_equal(most_queues_at_once(run.events), 56 + 8); /* and each GPU's staging */
    assert_no_queue_left(run.events);
}

static void assert_runs_in_waves(struct simulated_run run, size_t route_count)
{
    assert_all_checked(run.rows);
    assert_int_equal(json_array_size(run.rows), route_count);
    long long wave_count = integer_at(json_array_get(run.rows, 0), "waves");
    print_message("%zu routes in %lld waves\n", route_count, wave_count);
    assert_true(wave_count > 1);
    for (long long wave = 1; wave <= wave_count; wave++) {
        size_t count = json_array_size(select_all(run.rows, "{'wave': %lld}", wave));
        if (count > 1)
            select_one(totals_of(run, "all"), "{'wave': %lld, 'routes': %zu}", wave, count);
    }
}

static void under_a_memory_limit_it_runs_in_labelled_waves(void **state)
{
    (void)state;
    struct simulated_run run =
        run_simulated(0, "kfdsim --host-memory 4G", "--pattern all-to-all " ONCE);
    assert_runs_in_waves(run, 56);
    assert_true(most_queues_at_once(run.events) * 177 * MIB < 4 * GIB);
    const char *table =
        run_expecting(0, "sdmabench --simulate mi300x --max-memory 4G --pattern all-to-all " ONCE)
            .out;
    assert_fits_80_columns(table);
    assert_contains(table, "wave 2 of ");
    assert_contains(table, "did not all run at once");
}

/* All 64 partitions take half a minute, so they run only with SDMABENCH_TEST_SEEDS=2 or more. */
static void with_more_peers_than_slots_too(void **state)
{
    (void)state;
    size_t count = seed_count(1) > 1 ? 64 : 18;
    struct simulated_run run =
        run_simulated(0, format_text("kfdsim --machine mi300x-cpx --gpus %zu", count),
                      "--pattern all-to-all --method sdma -b 4K -n 1 -w 0");
    assert_runs_in_waves(run, count * (count - 1));
    /* Each GPU starts with the next one, so that a wave does not meet in the same few. */
    select_one(run.rows, "{'route': 'gpu1:gpu2', 'wave': 1}");
    assert_true(integer_at(select_one(run.rows, "{'route': 'gpu1:gpu0'}"), "wave") > 1);
}

static void two_routes_on_one_engine_get_half_the_total(void **state)
{
    (void)state;
    const char *together = TWO_ROUTES " --together --method sdma -b 1M -n 5";
    /* All xGMI engines are equal there, so sharing is all that differs. */
    const char *simulator = THREE " --machine mi300a";
    struct simulated_run apart = run_simulated(0, simulator, "%s", together);
    struct simulated_run shared = run_simulated(0, simulator, "%s --engine 2", together);
    double ratio = number_at(select_one(totals_of(shared, "gpu0"), "{}"), "device_gbps") /
                   number_at(select_one(totals_of(apart, "gpu0"), "{}"), "device_gbps");
    print_message("one engine gives %.3f of two\n", ratio);
    assert_near(ratio, 0.5, 0.02);
}

static void a_striped_copy_uses_each_engine_and_queue(void **state)
{
    (void)state;
    const char *local = "--route gpu0:gpu0 --method sdma -b 2M -e 2M -n 3 -w 0";
    struct simulated_run one = run_simulated(0, THREE, "%s --engine 4", local);
    struct simulated_run two = run_simulated(0, THREE, "%s --engine 4,6", local);
    assert_near(number_at(select_one(two.rows, "{'engines': [4, 6]}"), "device_gbps") /
                    number_at(select_one(one.rows, "{}"), "device_gbps"),
                1.84, 0.03);
    struct simulated_run run =
        run_simulated(0, THREE,
                      "--route gpu0:gpu1 --method sdma,runtime,kernel --engine 4,6 "
                      "--queues 3 -b 1 -e 100000 -f 10 -n 1 -w 0");
    assert_all_checked(run.rows);
    assert_int_equal(count_events(run, "'event': 'create_queue', 'engine': 6"), 3);
}

static void batches_rows_and_broadcasts_use_their_own_packets(void **state)
{
    (void)state;
    const char *logged = THREE " --log-packets";
    struct simulated_run one = run_simulated(0, logged, "--route gpu0:gpu1 " ONCE);
    struct simulated_run run = run_simulated(0, logged, "--route gpu0:gpu1 --batch 50 " ONCE);
    assert_all_checked(run.rows);
    const char *doorbells = "'event': 'doorbell', 'gpu': 0, 'engine': 2";
    const char *packets = "'event': 'packet', 'gpu': 0, 'engine': 2";
    assert_true(count_events(one, doorbells) > 0);
    assert_int_equal(count_events(run, doorbells), count_events(one, doorbells));
    /* A small copy is made twice: with timestamps, and without. */
    assert_int_equal(count_events(run, packets), count_events(one, packets) + (size_t)2 * 49);

    run = run_simulated(0, logged, "--route gpu0:gpu1 --row-bytes 256 --pitch 1K " ONCE);
    assert_all_checked(run.rows);
    assert_int_equal(count_events(run, packets), count_events(one, packets));
    select_one(run.rows, "{'path': 'strided SDMA packets on gpu0', 'pitch_bytes': 1024}");

    run = run_simulated(0, logged, TWO_ROUTES " --broadcast " ONCE);
    assert_all_checked(run.rows);
    assert_int_equal(count_events(run, packets), count_events(one, packets));
    assert_int_equal(count_events(run, "'event': 'create_queue', 'gpu': 0, 'engine': 12"), 0);
    run =
        run_simulated(3, THREE " --fault corrupt:engine=2,peer=2", TWO_ROUTES " --broadcast " ONCE);
    assert_true(json_array_size(select_all(run.rows, "{'status': 'corrupt'}")) > 0);
}

static void every_method_copies_every_shape_and_memory_kind(void **state)
{
    (void)state;
    const char *const cases[] = {
        "--batch 1,7 -b 1000 -e 1000 --memory fine --route host1:gpu0",
        "--row-bytes 100 --pitch 260 -b 3000 -e 3000 --memory uncached --route gpu0:host1",
        "--batch 5 -b 4K --pull --together --route gpu1:gpu0 --queues 2",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_all_checked(
            run_simulated(0, "kfdsim --gpus 2",
                          "--method sdma,runtime,kernel -n 2 -w 0 --route gpu0:gpu1 %s", cases[i])
                .rows);
    const char *table = run_expecting(0, THREE " -- sdmabench --batch 1,1000 --route gpu0:gpu1 "
                                               "--method sdma -b 1K -e 4K -n 1")
                            .out;
    assert_fits_80_columns(table);
    assert_contains(table, "prepare us  post us  transfer us");
}

int main(int word_count, char **words)
{
    if (word_count > 1)
        cmocka_set_test_filter(words[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pattern_pushes_and_pulls),
        cmocka_unit_test(all_to_all_holds_56_queues_at_once),
        cmocka_unit_test(under_a_memory_limit_it_runs_in_labelled_waves),
        cmocka_unit_test(with_more_peers_than_slots_too),
        cmocka_unit_test(two_routes_on_one_engine_get_half_the_total),
        cmocka_unit_test(a_striped_copy_uses_each_engine_and_queue),
        cmocka_unit_test(batches_rows_and_broadcasts_use_their_own_packets),
        cmocka_unit_test(every_method_copies_every_shape_and_memory_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
