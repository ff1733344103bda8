/* The line, the table and the files that `check` writes. */
#include <string.h>

#include "health/faults.h"
#include "result/document.h"

#define CORRUPT "kfdsim --gpus 2 --fault corrupt:gpu=1,peer=0 -- sdmabench " QUICK_CHECK

static void it_ends_with_one_line_that_names_the_host_and_the_part(void **state)
{
    (void)state;
    const char *line = format_text("%s: FAIL (SIMULATED): link gpu1:gpu0 (0000:15:00.0, "
                                   "0000:05:00.0) corrupt; 7 of 8 routes ok on 2 GPUs",
                                   host_name());
    /* A prolog has no PATH. */
    struct outcome brief =
        run_expecting(3, "kfdsim --gpus 2 --fault corrupt:gpu=1,peer=0 -- env -u PATH " BUILD_DIR
                         "/bin/sdmabench " QUICK_CHECK " --brief");
    assert_string_equal(brief.out, format_text("%s\n", line));
    assert_string_equal(brief.err, "");
    const char *table = run_expecting(3, CORRUPT " --repeat 2").out;
    assert_contains(table, SIMULATED_BANNER);
    assert_contains(table, "first in pass 1, at offset");
    const char *last_line = strstr(table, line);
    assert_non_null(last_line);
    assert_string_equal(last_line + strlen(line), " after 2 passes\n");
    for (const char *at = table; at < last_line; at += strcspn(at, "\n") + 1)
        assert_true(strcspn(at, "\n") <= 80);
}

static void junit_prometheus_and_csv_tell_the_same_story(void **state)
{
    (void)state;
    struct outcome outcome =
        run_expecting(3, CORRUPT " -o %%h.csv --junit %%h.xml --prometheus %%h.prom");
    assert_string_equal(outcome.out, "");
    assert_contains(outcome.err, "FAIL");
    assert_int_equal(count_parts(read_text(format_text("%s.csv", host_name())), ",SIMULATED\n"), 8);

    const char *junit = read_text(format_text("%s.xml", host_name()));
    assert_contains(junit, "tests=\"9\" failures=\"2\" errors=\"0\" skipped=\"0\"");
    assert_int_equal(count_parts(junit, "<testcase classname=\"sdmabench.SIMULATED."), 9);
    assert_int_equal(count_parts(junit, "</testcase>"), 9);
    assert_contains(junit, "name=\"link gpu1:gpu0\">\n      <failure message=\"corrupt: ");

    const char *metrics = read_text(format_text("%s.prom", host_name()));
    assert_contains(metrics, "sdmabench_check_verdict{simulated=\"true\",verdict=\"fail\"} 1\n");
    assert_contains(metrics, "sdmabench_check_verdict{simulated=\"true\",verdict=\"pass\"} 0\n");
    assert_contains(metrics, "part=\"link\",name=\"link gpu1:gpu0\",problem=\"corrupt\"");
    assert_int_equal(count_parts(metrics, "\nsdmabench_check_route_ok{"), 8);
    assert_int_equal(count_parts(metrics, "\nsdmabench_check_route_bytes_per_second{"), 7);
}

/* Otherwise yesterday's pass would stay on the dashboard. */
static void a_node_that_cannot_be_checked_still_replaces_its_files(void **state)
{
    (void)state;
    write_text("old.prom", "stale");
    run_expecting(5, "HIP_VISIBLE_DEVICES='<&>' kfdsim --gpus 1 -- sdmabench check --prometheus "
                     "old.prom --junit new.xml --expect-gpus 1");
    assert_contains(read_text("old.prom"), "verdict=\"fail\"} 1");
    assert_contains(read_text("new.xml"), "failures=\"1\"");
    assert_contains(read_text("new.xml"), "&#60;&#38;&#62;");
}

/* The log, and then what scontrol was told. */
static const char *prolog_log(int exit_code, const char *simulator, const char *options)
{
    run_expecting(
        exit_code,
        "rm -f log; %s -- env -u PATH SDMABENCH=" BUILD_DIR
        "/bin/sdmabench SDMABENCH_SCONTROL=echo SLURMD_NODENAME=n1 SDMABENCH_EXPECT_GPUS=2 "
        "SDMABENCH_LOG=log ROCR_VISIBLE_DEVICES=1 /bin/bash " TESTS_DIR
        "/../examples/slurm-prolog --no-kernel-read -b 4K %s >told",
        simulator, options);
    return format_text("%s%s", read_text("log"), read_text("told"));
}

static void the_example_prolog_drains_only_for_what_is_wrong_with_the_node(void **state)
{
    (void)state;
    assert_contains(prolog_log(0, "kfdsim --gpus 2", ""), "8 of 8 routes ok");
    assert_contains(prolog_log(0, "kfdsim --gpus 2 --fault tenant:gpu=0", ""), "BUSY");
    assert_contains(
        prolog_log(1, "kfdsim --gpus 1", ""),
        "update NodeName=n1 State=DRAIN Reason=sdmabench: FAIL (SIMULATED): GPU missing");
    assert_contains(prolog_log(1, "kfdsim --gpus 2 --fault tenant:gpu=0 --fault drop:gpu=1", ""),
                    "corrupt");
    assert_contains(prolog_log(1, "SDMABENCH_LIMIT_SECONDS=1 kfdsim --gpus 2", "--duration 1h"),
                    "Reason=sdmabench: no verdict within 1 s");
    const char *mistaken = prolog_log(0, "kfdsim --gpus 2", "--baseline absent.json");
    assert_contains(mistaken, "SET-UP MISTAKE");
    assert_lacks(mistaken, "DRAIN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_ends_with_one_line_that_names_the_host_and_the_part),
        cmocka_unit_test(junit_prometheus_and_csv_tell_the_same_story),
        cmocka_unit_test(a_node_that_cannot_be_checked_still_replaces_its_files),
        cmocka_unit_test(the_example_prolog_drains_only_for_what_is_wrong_with_the_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
