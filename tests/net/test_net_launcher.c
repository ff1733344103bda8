/* net under Open MPI's mpirun, which listens on every address and so gets a namespace with only lo.
 */
#include "base/numbers.h"
#include "net/spy.h"
#include "support/bench.h"

/* The shell stays, or mpirun would be process 1 and hear of every orphan's end. */
#define ALONE "unshare -rnpf --kill-child --mount-proc sh -c 'ip link set lo up && \"$@\"; exit' - "
#define NET "sdmabench net --from host --to host --rotate 1M -o net.json"

static struct outcome under_mpirun(const char *arguments)
{
    require_network_namespace();
    require_program("mpirun");
    skip_if(run(ALONE "mpirun --version | grep 'Open MPI'").exit_code != 0,
            "mpirun is not Open MPI's, or can't run in a PID namespace");
    return run("rm -f net.json; TMPDIR=$PWD " ALONE
               "\"$(command -v mpirun)\" --allow-run-as-root --oversubscribe "
               "--bind-to none %s",
               arguments);
}

static void four_ranks_run_each_pattern(void **state)
{
    (void)state;
    static const struct {
        const char *options;
        size_t flow_count;
        const char *route;
    } CASES[] = {
        {"--operation put", 2, "rank1.host:rank3.host"},
        {"--pattern one-to-all --operation get", 3, "rank0.host:rank3.host"},
        {"--pattern one-to-all --operation send --queues 2", 3, "rank0.host:rank2.host"},
        {"--pattern all-to-one --in-flight 2", 3, "rank3.host:rank0.host"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome = under_mpirun(
            format_text("-n 4 " NET " -e 64K -f 16 --batch 3 -n 3 %s", CASES[i].options));
        if (outcome.exit_code != 0)
            fail_msg("%s", outcome.err);
        json_t *document = parse_json(read_text("net.json"));
        json_t *rows = array_at(document, "results");
        assert_all_checked(rows);
        assert_int_equal(json_array_size(rows), 2 * CASES[i].flow_count);
        assert_int_equal(json_array_size(array_at(document, "ranks")), 4);
        select_one(rows, "{'route': '%s', 'bytes': 65536, 'link': 'node'}", CASES[i].route);
        select_one(array_at(document, "totals"), "{'bytes': 4096, 'routes': %zu}",
                   CASES[i].flow_count);
    }
}

static void a_rank_that_never_joins_is_named(void **state)
{
    (void)state;
    struct outcome outcome = under_mpirun("-n 1 " NET " --wait 500ms : -n 1 sleep 100");
    assert_int_not_equal(outcome.exit_code, 0);
    assert_contains(outcome.err, "rank 1 did not arrive within 0.5 s");
}

/*
 * mpirun then pauses, signals the others, pauses and kills them. A rank's exit cuts a pause short,
 * so ranks 1 and 2 end a moment apart. Rank 0 must still write its file.
 */
static void a_killed_rank_is_named_and_the_rows_are_kept(void **state)
{
    (void)state;
    const char *net = NET " --pull -n 3 -b 4K -e 64K -f 16";
    struct outcome outcome = under_mpirun(format_text(
        "-n 2 env " WITH_SPY " SPY_SLOWS_DISK=1 %s : "
        "-n 1 sh -c 'trap \"\" TERM; %s; sleep 0.2' : -n 1 env " WITH_SPY " SPY_KILLS_AT=65536 %s",
        net, net, net));
    assert_int_not_equal(outcome.exit_code, 0);
    json_t *document = parse_json(read_text("net.json"));
    assert_contains(text_at(document, "failure"), "rank 3");
    assert_all_checked(select_all(array_at(document, "results"), "{'bytes': 4096}"));
}

static void a_missing_pmix_library_is_explained(void **state)
{
    (void)state;
    struct outcome outcome = run_expecting(
        5, "mkdir -p lib; : >lib/libpmix.so.2; LD_LIBRARY_PATH=$PWD/lib PMIX_NAMESPACE=job " NET);
    assert_contains(outcome.err, "can't load PMIx");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_ranks_run_each_pattern),
        cmocka_unit_test(a_rank_that_never_joins_is_named),
        cmocka_unit_test(a_killed_rank_is_named_and_the_rows_are_kept),
        cmocka_unit_test(a_missing_pmix_library_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
