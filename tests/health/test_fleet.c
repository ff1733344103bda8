/* From a fleet's files to the list of nodes to return. */
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "health/faults.h"

#define SAMPLE TESTS_DIR "/health/check-schema-1.json"

/* Writes the sample as FOLDER/HOST.json, after a jq filter. */
static void save_host(const char *folder, const char *host, const char *filter)
{
    run_expecting(0,
                  "mkdir -p %s; jq '.system.host = \"%s\" | .results[].spread = 0.01 | %s' " SAMPLE
                  " >%s/%s.json",
                  folder, host, filter, folder, host);
}

#define SCALE(rows, field, factor) "(.results[] | select(" rows ") | ." field ") *= " factor

static void the_first_lines_are_the_bad_nodes_and_their_causes(void **state)
{
    (void)state;
    static const char *const BAD[][3] = {
        {"node3", "--fault hang:gpu=0,engine=2", "FAIL: gpu0 engine 2 (0000:05:00.0) hung"},
        {"node5", "--fault ras:gpu=1",
         "FAIL: gpu1 (0000:15:00.0) failed: uncorrectable memory errors"},
        {"node0", "--fault corrupt:gpu=0,peer=1",
         "FAIL: link gpu0:gpu1 (0000:05:00.0, 0000:15:00.0) corrupt"},
        {"node4", "--gpus 1", "FAIL: GPU missing: 1 visible, and --expect-gpus asks for 2"},
        {"node2", "--fault slow:gpu=1,engine=1,factor=0.5",
         "FAIL: gpu1 engine 1 (0000:15:00.0) slow"},
        {"node1", "--fault slow:peer=host,factor=0.92 --firmware 24", "SLOWER: all host links -7."},
    };
    unsigned count = seed_count(9);
    run_expecting(0, "mkdir fleet; seq -f node%%g 0 %u >hosts", count);
    for (unsigned node = 0; node < count; node++) {
        const char *host = format_text("node%u", node);
        const char *fault = "";
        for (size_t i = 0; i < COUNT_OF(BAD); i++)
            fault = strcmp(BAD[i][0], host) == 0 ? BAD[i][1] : fault;
        run("kfdsim --gpus 2 --hostname %s --seed %u %s -- sdmabench " QUICK_CHECK
            " --expect-gpus 2 --timeout 1 -o fleet/%%h.json",
            host, node, fault);
    }
    const char *table = run_expecting(1, "sdmabench compare fleet/*.json --expect-hosts hosts").out;
    const char *line = strchr(table, '\n') + 1;
    for (size_t i = 0; i < COUNT_OF(BAD); i++, line = strchr(line, '\n') + 1)
        assert_contains(format_text("%.*s", (int)strcspn(line, "\n"), line),
                        format_text("%s: %s", BAD[i][0], BAD[i][2]));
    assert_ptr_equal(
        strstr(table, format_text("node%u: NO REPORT\n7 of %u nodes are bad.\n", count, count + 1)),
        line);
    assert_contains(table, "; 24 on node1");
    assert_contains(run_expecting(1, "sdmabench compare fleet --format csv").out,
                    "node5,fail,gpu,gpu1,failed,,");
    assert_contains(run_expecting(0, "sdmabench report fleet").out,
                    format_text("6 of %u nodes are bad", count));
}

static void a_fault_that_half_the_fleet_shares_shows(void **state)
{
    (void)state;
    require_program("jq");
    for (int host = 0; host < 8; host++)
        save_host("half", format_text("n%d", host),
                  host % 2 ? SCALE(".link == \"xgmi\"", "device_gbps", "0.9") : ".");
    assert_contains(run_expecting(1, "sdmabench compare half").out,
                    "n7: SLOWER: all xgmi links -10.0%\n4 of 8 nodes");
    /* The rest are compared all the same. */
    struct outcome outcome = run_expecting(
        2, "sed 's/^/3: /' " SAMPLE " >half/label.json; (echo 'srun: job 7 queued'; cat " SAMPLE
           ") >half/mixed.json; truncate -s 513M half/huge.json; sdmabench compare half");
    assert_contains(outcome.out, "4 of 8 nodes");
    assert_contains(outcome.out, "label.json: its lines start with a launcher's prefix ('3:')");
    assert_contains(outcome.out,
                    "mixed.json: a message is mixed into it at line 1 ('srun: job 7 queued')");
    assert_contains(outcome.out, "huge.json: it is larger than the limit of 512 MiB");
}

static void folders_are_paired_by_host(void **state)
{
    (void)state;
    require_program("jq");
    save_host("before", "a", ".");
    save_host("after", "a", SCALE(".link == \"host\"", "gbps", "0.7"));
    save_host("before", "b", SCALE("true", "device_gbps", "0.5"));
    save_host("after", "b", SCALE("true", "device_gbps", "0.5"));
    save_host("before", "c", ".");
    const char *table = run_expecting(1, "sdmabench compare before/ after/").out;
    assert_contains(
        table,
        "a: SLOWER: all host links -30.0% by the host's clock\nc: NOT REPEATED\n1 of 3 nodes");
    assert_contains(run_expecting(0, "sdmabench report before after").out, "1 of 3 nodes is bad");
    /* One slow run among three repeats is not the host's rate. */
    save_host("after/again", "a", ".");
    save_host("after/third", "a", ".");
    run_expecting(0, "sdmabench compare before after");
}

static void a_folder_that_cannot_be_read_is_listed(void **state)
{
    (void)state;
    require_program("jq");
    save_host("saved/a", "a", ".");
    save_host("saved/b", "b", ".");
    save_host("saved/c", "c", ".verdict = \"fail\"");
    const char *as_user =
        geteuid() == 0 ? "setpriv --bounding-set -dac_override,-dac_read_search" : "";
    run_expecting(0, "chmod 0 saved/c");
    struct outcome compared = run("%s sdmabench compare saved", as_user);
    struct outcome reported = run("%s sdmabench report saved/c", as_user);
    run_expecting(0, "chmod 700 saved/c");
    assert_int_equal(compared.exit_code, 2);
    assert_contains(compared.out, "0 of 2 nodes");
    assert_contains(compared.err, "saved/c: can't read the folder: Permission denied");
    assert_int_equal(reported.exit_code, 2);
    assert_contains(reported.err, "saved/c: can't read the folder: Permission denied");
}

static void a_passing_file_can_still_be_a_bad_node(void **state)
{
    (void)state;
    require_program("jq");
    const char *corrupt = ".verdict = \"fail\" | .results[4].status = \"corrupt\"";
    save_host("was", "narrow", corrupt);
    save_host("is", "narrow", "del(.results[4])");
    save_host("was", "mended", corrupt);
    save_host("is", "mended", ".warnings = [\"gpu1 has 57 uncorrectable memory errors\"]");
    save_host("was", "lost", ".");
    save_host("is", "lost", "del(.system.firmware[1]) | .results |= .[:1]");
    assert_contains(
        run_expecting(1, "sdmabench compare was is").out,
        "narrow: FAIL: gpu0:gpu1 by sdma corrupt\nlost: FAIL: GPU missing: it has 1, and had 2; "
        "not found: 0000:15:00.0\n"
        "mended: WARNING: gpu1 has 57 uncorrectable memory errors\n2 of 3 nodes are bad.");
    assert_contains(run_expecting(1, "sdmabench compare is").out, "most of the fleet has 2");
}

static void only_like_is_compared_with_like(void **state)
{
    (void)state;
    require_program("jq");
    for (int host = 0; host < 6; host++) {
        save_host("parts", format_text("n%d", host),
                  host % 2 ? ".system.firmware[].product = \"other\" | " SCALE("true",
                                                                               "device_gbps", "0.8")
                           : ".");
        save_host("kinds", format_text("n%d", host),
                  format_text("(.results[] | select(.source_pci).source_pci) += \"%d\" | "
                              ".results[4].link_kind = \"far\" | .results[4].device_gbps *= 0.7",
                              host));
    }
    run_expecting(0, "sdmabench compare parts && sdmabench compare kinds");
}

static void the_page_has_doctors_findings(void **state)
{
    (void)state;
    run_expecting(0, "kfdsim --gpus 1 -- sdmabench topo --save one && HSA_ENABLE_SDMA=0 sdmabench "
                     "doctor --topology one -o doctor.json");
    const char *page = run_expecting(0, "sdmabench report doctor.json " SAMPLE).out;
    assert_contains(page, "<b>sdma-disabled, warning</b>");
    assert_contains(page, "1 of 2 runs gave a warning");
}

static void the_alert_rules_fire_on_what_a_check_writes(void **state)
{
    (void)state;
    require_program("promtool");
    run_expecting(0, "cp " TESTS_DIR "/health/alerts-test.yml " TESTS_DIR
                     "/../examples/prometheus-alerts.yml . && promtool test rules alerts-test.yml");
    run_expecting(4, "kfdsim --gpus 1 --fault ras -- sdmabench " QUICK_CHECK
                     " -b 4K --all-engines --prometheus out.prom");
    run_expecting(
        0, "promtool check metrics <out.prom && for name in $(grep -o 'sdmabench_check_[a-z_]*' "
           "prometheus-alerts.yml); do grep -q \"^$name{\" out.prom || exit; done");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_lines_are_the_bad_nodes_and_their_causes),
        cmocka_unit_test(a_fault_that_half_the_fleet_shares_shows),
        cmocka_unit_test(folders_are_paired_by_host),
        cmocka_unit_test(a_folder_that_cannot_be_read_is_listed),
        cmocka_unit_test(a_passing_file_can_still_be_a_bad_node),
        cmocka_unit_test(only_like_is_compared_with_like),
        cmocka_unit_test(the_page_has_doctors_findings),
        cmocka_unit_test(the_alert_rules_fire_on_what_a_check_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
