/* Which part `check` names where another is easily taken for it, and that no fault is lost. */
#include "base/numbers.h"
#include "health/faults.h"

#define TWO "kfdsim --gpus 2"
#define ONE_LINK QUICK_CHECK " --route gpu0:gpu1"

static void only_all_engines_reaches_an_engine_that_no_route_uses(void **state)
{
    (void)state;
    const char *machine = TWO " --fault corrupt:gpu=1,engine=3";
    struct simulated_run run = run_simulated(0, machine, QUICK_CHECK " -b 64K");
    assert_contains(text_at(run.document, "summary"),
                    "not covered: 26 of 32 engines, a published floor");
    only_fault(run_simulated(3, machine, QUICK_CHECK " -b 64K --all-engines"), "gpu1 engine 3",
               "corrupt");
    run = run_simulated(0, "kfdsim --machine mi308x --gpus 1", QUICK_CHECK " -b 4K --all-engines");
    assert_int_equal(
        json_array_size(select_all(run.events, "{'event': 'create_queue', 'engine': 3}")), 0);
    assert_contains(text_at(run.document, "summary"), "3 of 8 engines");
}

static void a_lesser_engine_is_no_fault(void **state)
{
    (void)state;
    run_simulated(0, TWO, QUICK_CHECK " --engine driver");
    struct simulated_run run = run_simulated(0, TWO, ONE_LINK " --engine 4 --floor xgmi=43");
    assert_contains(text_at(select_one(run.rows, "{}"), "warning"), "the link is sound");
    run_simulated(0, TWO, QUICK_CHECK " --route gpu0:host --engine 8");
}

static void each_part_is_tried_without_the_other(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"slow:gpu=0,engine=2,factor=0.5 --fault slow:gpu=0,engine=3,factor=0.5", "gpu0 engine 2",
         "slow"},
        {"slow:gpu=0,engine=2,peer=1,factor=0.88", "gpu0 engine 2", "slow"},
        {"corrupt:gpu=0,peer=1,after=2,count=12", "route gpu0:gpu1 on engine 2", "corrupt"},
        {"corrupt:gpu=1,peer=host,min_bytes=8k,count=1", "route host:gpu1 on engine 0", "corrupt"},
        {"corrupt:gpu=1,engine=0", "gpu1 engine 0", "corrupt"},
        {"corrupt:gpu=1,peer=host", "gpu1", "corrupt"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        only_fault(run_simulated(CASES[i][2][0] == 's' ? 1 : 3,
                                 format_text(TWO " --fault %s", CASES[i][0]),
                                 ONE_LINK " --route gpu1:gpu0"),
                   CASES[i][1], CASES[i][2]);
}

static void a_bad_staging_engine_spoils_no_other_engines_row(void **state)
{
    (void)state;
    const char *machine = TWO " --fault corrupt:gpu=0,engine=0";
    struct simulated_run run = run_simulated(3, machine, "engines --route gpu0:gpu1 -b 4K");
    assert_all_checked(run.rows);
    assert_int_equal(engine_of(select_one(array_at(run.document, "incidents"),
                                          "{'route': 'host:gpu0', 'wrong': 1}")),
                     0);
    assert_lacks(
        run_expecting(
            3, TWO " --fault corrupt:gpu=0,engine=3 -- sdmabench engines --route gpu0:gpu1 -b 4K")
            .out,
        " 0 wrong");
}

static void a_runtimes_wrong_data_names_no_engine_of_ours(void **state)
{
    (void)state;
    require_hip();
    struct simulated_run run =
        run_simulated(3, "kfdsim --gpus 1 --fault corrupt:peer=host",
                      "bench --method runtime --route gpu0:gpu0 -b 1M -e 1M -n 1");
    assert_contains(run.outcome.err, "the runtime's copy");
    assert_lacks(run.outcome.err, "engine 0");
}

static void overlap_checks_every_timed_copy(void **state)
{
    (void)state;
    require_hip();
    /* The probe's 1 + 2 + 2 copies pass, and then only the first of a sample is dropped. */
    struct simulated_run run = run_simulated(3, TWO " --fault drop:gpu=0,peer=1,after=8,count=1",
                                             "overlap --method sdma --route gpu0:gpu1 -b 4K");
    select_one(run.rows, "{'status': 'corrupt', 'wrong': 1}");
}

static void a_later_hang_does_not_erase_wrong_data(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        4, TWO " --fault corrupt:gpu=0,peer=1,count=1 --fault hang:gpu=0,peer=1,after=20",
        ONE_LINK " -b 4K --repeat 9 --timeout 1 --junit out.xml --prometheus out.prom");
    select_one(array_at(run.document, "faults"), "{'problem': 'corrupt'}");
    json_t *hang = select_one(array_at(run.document, "faults"), "{'problem': 'hung'}");
    assert_contains(json_string_value(json_array_get(array_at(hang, "kernel_log"), 0)),
                    "0000:05:00.0");
    assert_contains(read_text("out.xml"), ">corrupt: the copy");
    assert_contains(read_text("out.xml"), "\namdgpu 0000:05:00.0");
    run_expecting(0, "grep 'route_wrong_copies{.*} 1$' out.prom");
}

static void a_low_limit_is_not_another_user(void **state)
{
    (void)state;
    /* Each limit is reached in another call, and some let the first routes through. */
    for (unsigned file_count = 14; file_count <= 20; file_count++) {
        struct outcome outcome = run_expecting(5,
                                               TWO " -- prlimit --nofile=%u sdmabench " QUICK_CHECK
                                                   " --brief --junit out.xml --prometheus out.prom",
                                               file_count);
        assert_contains(outcome.out, "UNAVAILABLE");
        assert_contains(outcome.out, "`ulimit -n`");
        assert_contains(read_text("out.xml"), "<error message=\"unavailable: ");
        assert_lacks(read_text("out.xml"), "name=\"gpu0\"");
        run_expecting(1, "grep 'route_ok{.*} 0$' out.prom");
    }
    select_one(array_at(run_simulated(0, TWO " --fault slots:gpu=1,engine=9",
                                      ONE_LINK " -b 4K --allow-busy")
                            .document,
                        "other_users"),
               "{'gpu': 'gpu1'}");
}

static void counters_that_rise_are_reported(void **state)
{
    (void)state;
    struct simulated_run run = run_simulated(
        4, TWO " --fault ras:gpu=0,block=xgmi_wafl --fault ras:gpu=1,block=aer,type=ce,count=3",
        ONE_LINK " -b 4K");
    json_t *fault = only_fault(run, "gpu0", "failed");
    assert_contains(text_at(fault, "message"), "uncorrectable xGMI errors");
    assert_contains(text_at(fault, "serial"), "SIM");
    assert_string_equal(text_at(fault, "slot"), "2");
    select_one(array_at(run.document, "counters"),
               "{'gpu': 'gpu1', 'uncorrectable': false, 'after': 3}");
}

/* The edits are made in a capture of the machine, where $pci is the folder of the second GPU. */
static void a_node_is_compared_with_what_such_a_board_has(void **state)
{
    (void)state;
#define ANOTHER_GPU "cp -r $pci ${pci%/*}/0000:f5:00.0; "
    static const char *const CASES[][4] = {
        {"", ANOTHER_GPU, "GPU 0000:f5:00.0", "gpu-not-started"},
        {"", ANOTHER_GPU "echo DRIVER=vfio-pci >${pci%/*}/0000:f5:00.0/uevent", "", ""},
        {"--fault hide:gpu=1", "", "", ""},
        {"", "echo DPX >$pci/current_compute_partition", "partitions of gpu1", "partition-missing"},
        {"", "echo 8 >$pci/current_link_width", "link host:gpu1", "pcie-link-degraded"},
        {"", "sed -i 's/^type 11/type 2/; s/^hive_id.*/hive_id 0/' $(find nodes -name properties)",
         "link gpu0:gpu1", "xgmi-link-missing"},
        {"",
         "sed -i 's/^type 11/type 2/; s/^hive_id.*/hive_id 0/; s/^device_id [1-9].*/device_id "
         "30120/' $(find nodes -name properties); rm -r root/sys/bus/pci/devices/*/device",
         "", ""},
        {"", "sed -i 's/^num_sdma_xgmi_engines 14/num_sdma_xgmi_engines 13/' nodes/3/properties",
         "engines of gpu1", "engines-missing"},
        {"--machine mi300x-vf",
         "sed -i 's/^type 11/type 2/; s/^hive_id.*/hive_id 0/' $(find nodes -name properties)", "",
         ""},
        {"", "sed -i 's/^max_bandwidth.*/max_bandwidth 32000/' $(grep -rlx 'type 11' nodes)",
         "link gpu0:gpu1", "xgmi-link-slow"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        run_expecting(0,
                      "rm -rf m ticket; " TWO " %s -- sdmabench topo --save m && cd m && "
                      "pci=root/sys/bus/pci/devices/0000:15:00.0 && { :; %s\n}",
                      CASES[i][0], CASES[i][1]);
        struct outcome outcome = run("kfdsim --machine m -- sdmabench " QUICK_CHECK
                                     " -b 4K -n 1 --sibling-tolerance 50 --save ticket");
        assert_int_equal(outcome.exit_code == 0, !CASES[i][2][0]);
        assert_contains(text_at(parse_json(read_text("ticket/check.json")), "summary"),
                        CASES[i][2]);
        assert_contains(read_text("ticket/doctor.txt"), CASES[i][3]);
        assert_contains(run_expecting(CASES[i][2][0] != '\0',
                                      "sdmabench doctor --strict --topology ticket/capture")
                            .out,
                        CASES[i][3]);
    }
}

static void links_across_switches_are_not_siblings_of_those_within_one(void **state)
{
    (void)state;
    run_expecting(
        0, "kfdsim --machine mi210 --gpus 3 -- sdmabench topo --save switched && cd switched && "
           "sed -i 's/^type 11/type 2/; s/^hive_id.*/hive_id 0/' $(find nodes -name properties) && "
           "echo '{\"schema\": 1, \"pci_bridges\": {\"0000:05:00.0\": [\"0000:02:01.0\", "
           "\"0000:01:00.0\"], \"0000:15:00.0\": [\"0000:02:02.0\", \"0000:01:00.0\"]}}' "
           ">capture.json");
    const char *machine =
        "kfdsim --machine switched --fault slow:peer=2,factor=0.7 --fault slow:gpu=2,factor=0.7 "
        "--fault slow:gpu=2,peer=self,factor=2.04 --fault slow:gpu=2,peer=host,factor=1.43";
    run_simulated(0, machine, QUICK_CHECK);
    assert_contains(run_expecting(0, "kfdsim --machine switched -- sdmabench topo").out,
                    "Pa within one PCIe switch");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_all_engines_reaches_an_engine_that_no_route_uses),
        cmocka_unit_test(a_lesser_engine_is_no_fault),
        cmocka_unit_test(each_part_is_tried_without_the_other),
        cmocka_unit_test(a_bad_staging_engine_spoils_no_other_engines_row),
        cmocka_unit_test(a_runtimes_wrong_data_names_no_engine_of_ours),
        cmocka_unit_test(overlap_checks_every_timed_copy),
        cmocka_unit_test(a_later_hang_does_not_erase_wrong_data),
        cmocka_unit_test(a_low_limit_is_not_another_user),
        cmocka_unit_test(counters_that_rise_are_reported),
        cmocka_unit_test(a_node_is_compared_with_what_such_a_board_has),
        cmocka_unit_test(links_across_switches_are_not_siblings_of_those_within_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
