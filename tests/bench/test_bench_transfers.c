/* bench --transfers, from a file to checked rows. */
#include "support/bench.h"

#include "base/numbers.h"

/* HIP takes half a second to start for each GPU in each worker, so most cases have one. */
#define ONE_GPU "kfdsim --gpus 1"
#define TWO_GPUS "kfdsim --gpus 2"
#define BRIEFLY "bench --transfers list.cfg -b 64K -n 1 -w 0 "

static struct simulated_run run_list(int exit_code, const char *simulator, const char *text,
                                     const char *more)
{
    write_text("list.cfg", text);
    return run_simulated(exit_code, simulator, BRIEFLY "%s", more);
}

/* The six kinds of test that AMD's acceptance guide has marks for. */
static void the_tests_of_the_acceptance_guide_run(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run = run_list(0, TWO_GPUS,
                                        "## by a kernel\n"
                                        "1 4 G0 G0 G1\n"
                                        "1 1 G0 D0 G1\n"
                                        "-2 G0 G0 G1 4 1M G1 G1 G0 8 2M\n"
                                        "1 32 N G0 G0\n"
                                        "1 4 C0 C0 N\n"
                                        "1 16 G0 G0 G0G1\n",
                                        "");
    assert_all_checked(run.rows);
    static const char *const ROWS[] = {
        "'line': 2, 'route': 'gpu0:gpu1', 'method': 'kernel', 'kernel_groups': 4, 'bytes': 65536",
        "'set': 1, 'method': 'runtime', 'path': 'hipMemcpyAsync (hipMemcpyDeviceToDeviceNoCU)'",
        "'set': 2, 'transfer': 1, 'route': 'gpu0:gpu1', 'kernel_groups': 4, 'bytes': 1048576",
        "'set': 2, 'transfer': 2, 'route': 'gpu1:gpu0', 'kernel_groups': 8, 'bytes': 2097152",
        "'set': 3, 'route': 'none:gpu0', 'method': 'kernel', 'source_memory': 'none'",
        "'set': 4, 'route': 'host0:none', 'executor': 'host0', 'path': 'loads on 4 CPU threads'",
        "'set': 5, 'transfer': 1, 'route': 'gpu0:gpu0'",
        "'set': 5, 'transfer': 1, 'route': 'gpu0:gpu1'"};
    assert_int_equal(json_array_size(run.rows), COUNT_OF(ROWS));
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        select_one(run.rows, "{%s}", ROWS[i]);
    select_one(array_at(run.document, "sets"), "{'set': 0, 'line': 2, 'label': 'by a kernel'}");
    select_one(array_at(run.document, "totals"), "{'set': 2, 'route': 'all', 'routes': 2}");
    write_text("saved.json", run.outcome.out);
    run_expecting(
        0, "sdmabench compare saved.json saved.json && sdmabench report saved.json -o saved.html");
}

static void compare_matches_only_the_same_transfer(void **state)
{
    (void)state;
    static const char *const OTHERS[] = {"1 1 C0 H1 C1\n", "1 1 C0 H0 C1G1\n"};
    write_text("before.json", run_list(0, TWO_GPUS, "1 1 C0 H0 C1\n", "").outcome.out);
    assert_contains(run_expecting(0, "sdmabench compare before.json before.json").out,
                    "1 row compared");
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        write_text("after.json", run_list(0, TWO_GPUS, OTHERS[i], "").outcome.out);
        assert_contains(run("sdmabench compare before.json after.json").out, "0 rows compared");
    }
}

static void one_line_mixes_executors_memory_and_odd_sizes(void **state)
{
    (void)state;
    require_hip();
    json_t *rows =
        run_list(0, ONE_GPU,
                 "-6 G0 D0.0 C1G0 1 4100 F0 H0 U0C0G0 1 8196 G0 S0 C0 1 4K C0 B0 G0F0 5 10004 "
                 "H0 D0 G0H1 1 12 D1 G0 N 3 40012\n"
                 "-6 N C0 C0H1 3 70004 M0 G0 B0P0 2 20012 N G0 C1G0 1 4 G0 C1 G0 2 100 "
                 "C0 H0 C1 1 4K H1 C1 N 3 1004\n",
                 "")
            .rows;
    assert_all_checked(rows);
    assert_int_equal(json_array_size(rows), 20);
    assert_int_equal(engine_of(select_one(rows, "{'method': 'rocr', 'route': 'gpu0:host1'}")), 1);
    select_one(rows,
               "{'method': 'sdma', 'source_memory': 'fine', 'destination_memory': 'uncached'}");
    select_one(rows, "{'method': 'sdma', 'route': 'host0:host1', 'executor': 'gpu0'}");
    select_one(rows, "{'method': 'runtime', 'destination_memory': 'fine', 'pieces': 5}");
}

/* Within a GPU, HIP copies with a kernel unless it is asked for an engine. */
static void d_asks_the_runtime_for_an_engine(void **state)
{
    (void)state;
    require_hip();
    const char *faulty = ONE_GPU " --fault drop:peer=self";
    select_one(run_list(3, faulty, "1 1 G0 D0 G0", "").rows, "{'status': 'corrupt'}");
    assert_all_checked(
        run_simulated(0, faulty, "--method runtime --route gpu0:gpu0 -b 64K -e 64K -n 1").rows);
}

static void wrong_fills_reads_and_further_destinations_are_caught(void **state)
{
    (void)state;
    require_hip();
    json_t *rows =
        run_list(3, ONE_GPU " --fault corrupt:engine=shader", "1 2 N G0 G0\n1 2 G0 G0 N\n", "")
            .rows;
    assert_contains(text_at(select_one(rows, "{'line': 1, 'status': 'corrupt'}"), "reason"),
                    "the fill gave wrong data");
    assert_contains(text_at(select_one(rows, "{'line': 2, 'status': 'corrupt'}"), "reason"),
                    "wrong checksum");

    rows = run_list(3, ONE_GPU " --fault drop:engine=shader", "2 2 N G0 G0 G0 G0 N", "").rows;
    assert_int_equal(json_array_size(select_all(rows, "{'status': 'corrupt'}")), 2);

    rows = run_list(3, TWO_GPUS " --fault drop:gpu=0,peer=1", "1 1 G0 H0 G0C0G1", "").rows;
    assert_string_equal(text_at(select_one(rows, "{'status': 'corrupt'}"), "route"), "gpu0:gpu1");
}

static void method_reruns_what_it_can(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run =
        run_list(0, ONE_GPU, "2 3 G0 G0 G0 G0 H0.4 C0\n2 3 N G0 G0 C0 G0 G0\n1 1 G0 H0 C0\n",
                 "--method sdma");
    json_t *reruns = select_all(run.rows, "{'rerun': true, 'method': 'sdma'}");
    assert_int_equal(json_array_size(run.rows), 9);
    assert_int_equal(json_array_size(reruns), 4);
    assert_int_equal(json_array_size(select_all(reruns, "{'status': 'ok'}")), 3);
    assert_int_equal(engine_of(select_one(reruns, "{'route': 'gpu0:host0'}")), 4);
    select_one(reruns,
               "{'route': 'none:gpu0', 'status': 'unavailable', 'reason': 'it needs a source'}");
    json_t *totals = select_all(array_at(run.document, "totals"), "{'route': 'all'}");
    select_one(totals, "{'line': 1, 'method': 'mixed'}");
    select_one(totals, "{'line': 1, 'method': 'sdma', 'rerun': true}");
    select_one(totals, "{'line': 2}");
}

static void the_table_follows_the_file_as_it_was_saved(void **state)
{
    (void)state;
    write_text("list.cfg",
               "## Both %s ways\r\n2 1 G0 H0 G1 G1 H1 G0\r\nG0 H0 G1\r\n-1 C0 C0 C1 2 8K\r\n");
    struct outcome outcome =
        run_expecting(0, "iconv -t UTF-16 list.cfg | " TWO_GPUS
                         " -- sdmabench bench --transfers - -b 4K -e 16K -n 1");
    assert_fits_80_columns(outcome.out);
    assert_contains(outcome.out, "line 2: Both %s ways");
    assert_int_equal(count_parts(outcome.out, "together"), 2);
    assert_int_equal(count_parts(outcome.out, "cpu x2"), 1);
    assert_contains(outcome.err, "standard input: line 3: 'G0 H0 G1' looks like a transfer");
}

static void waves_keep_a_transfer_whole(void **state)
{
    (void)state;
    struct simulated_run run =
        run_list(0, "kfdsim --gpus 3", "1 1 G0 H[0,0,0,0,0,0,0,0,0].2 G1G2", "--dry-run");
    json_t *stages = array_at(json_object_get(run.document, "plan"), "stages");
    assert_int_equal(json_array_size(stages), 2);
    select_one(stages, "{'wave': 2, 'routes': ['gpu0:gpu1', 'gpu0:gpu2']}");
    assert_int_equal(most_queues_at_once(run.events), 0);
}

static void an_executor_at_neither_end_is_given_up_after_a_hang(void **state)
{
    (void)state;
    json_t *rows =
        run_list(4, TWO_GPUS " --fault hang:gpu=1,min_bytes=16384", "1 1 C0 H1 C1\n1 1 C1 H1 C0\n",
                 "--engine driver --keep-going --timeout 0.3")
            .rows;
    select_one(rows, "{'line': 1, 'status': 'hung'}");
    assert_contains(text_at(select_one(rows, "{'line': 2, 'status': 'unavailable'}"), "reason"),
                    "after a hang on gpu1");
}

static void the_method_cpu_takes_routes_too(void **state)
{
    (void)state;
    static const char *const SHAPES[] = {"--batch 1,7 --misalign 1,3",
                                         "--row-bytes 100 --queues 2"};
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        assert_all_checked(run_simulated(0, TWO_GPUS,
                                         "--method cpu --route host0:host1 -b 1000 -e 1000 -n 1 %s",
                                         SHAPES[i])
                               .rows);
}

static void bad_input_is_refused_before_any_copy(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"1 1 G0 I0.1 G1", "", "list.cfg: line 1: 'I0.1': NICs"},
        {"\n1 1 G0 H0.0 G1", "", "list.cfg: line 2: 'H0.0': engine 0 faces the host"},
        {"1 1 G0 H0 G1", "-b 6", "multiple of 4"},
        {"1 1 G0 H0 G1", "--pattern ring", "can't be combined with --pattern"},
        {"1 1 G0 H0 G1", "-o list.cfg", "would replace the file of --transfers"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        write_text("list.cfg", CASES[i][0]);
        assert_contains(
            run_expecting(2, TWO_GPUS " -- sdmabench bench --transfers list.cfg %s", CASES[i][1])
                .err,
            CASES[i][2]);
    }
    assert_contains(run_expecting(2, TWO_GPUS " -- sdmabench bench --transfers /dev/zero").err,
                    "limit of 4 MiB");
}

static void the_page_gives_no_more_advice_than_the_run(void **state)
{
    (void)state;
    write_text("list.cfg", "2 1 G0 H0 C0 C0 H0 G0");
    run_expecting(0, TWO_GPUS " -- sdmabench --transfers list.cfg -b 4K --method cpu -o list.json");
    assert_lacks(run_expecting(0, "sdmabench report list.json -o list.html && cat list.html").out,
                 "Advice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tests_of_the_acceptance_guide_run),
        cmocka_unit_test(compare_matches_only_the_same_transfer),
        cmocka_unit_test(one_line_mixes_executors_memory_and_odd_sizes),
        cmocka_unit_test(d_asks_the_runtime_for_an_engine),
        cmocka_unit_test(wrong_fills_reads_and_further_destinations_are_caught),
        cmocka_unit_test(method_reruns_what_it_can),
        cmocka_unit_test(the_table_follows_the_file_as_it_was_saved),
        cmocka_unit_test(waves_keep_a_transfer_whole),
        cmocka_unit_test(an_executor_at_neither_end_is_given_up_after_a_hang),
        cmocka_unit_test(the_method_cpu_takes_routes_too),
        cmocka_unit_test(bad_input_is_refused_before_any_copy),
        cmocka_unit_test(the_page_gives_no_more_advice_than_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
