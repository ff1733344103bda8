/* Several link records for one pair of GPUs, under the real libhsakmt. */
#include "support/bench.h"

#include "base/numbers.h"

#define ONE_COPY "-b 4K -e 4K -n 1 -w 0"
#define OVERFLOW "6 lead to node 2, and ROCm's libhsakmt has room for 5"

/*
 * Six nodes, of which 2 to 5 are GPUs. Each of `nodes` gets one more record for its first peer,
 * ahead of its other peers'.
 */
static void repeat_records(const char *nodes)
{
    run_expecting(0,
                  "rm -rf m; kfdsim --gpus 4 -- sdmabench topo --save m && for n in %s; do ("
                  "cd m/nodes/$n/io_links; count=$(ls | wc -l);"
                  "for ((i = count; i > 1; i--)); do mv $((i - 1)) $i; done; cp -r 2 1;"
                  "sed -i \"s/^io_links_count.*/io_links_count $((count + 1))/\" ../properties"
                  "); done",
                  nodes);
}

static void an_overflow_is_refused_before_the_driver_is_used(void **state)
{
    (void)state;
    static const char *const COMMANDS[] = {"sdmabench --method sdma",
                                           "HIP_VISIBLE_DEVICES=3 sdmabench --method runtime",
                                           "sdmabench --method ucx --route host:host",
                                           "sdmabench engines",
                                           "sdmabench latency",
                                           "sdmabench overlap",
                                           "sdmabench tune",
                                           "sdmabench check",
                                           "sdmabench doctor --probe",
                                           "sdmabench net --listen 127.0.0.1:29517 --wait 1",
                                           "SDMABENCH_EXPECT_GPUS=4 sdmabench-hardware run open ."};
    repeat_records("3 4 5");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        assert_contains(
            run_expecting(
                5,
                "kfdsim --machine m --log log -- env %s 2>&1 | xargs -d '\\n' | tr -s ' ';"
                "exit ${PIPESTATUS[0]}",
                COMMANDS[i])
                .out,
            OVERFLOW);
        assert_lacks(read_text("log"), "alloc");
    }
    assert_contains(run_expecting(1, "kfdsim --machine m -- " LIBRARY_CLIENT).out, OVERFLOW);
    assert_contains(run_expecting(0, "kfdsim --machine m -- sdmabench topo").err, OVERFLOW);
    run_expecting(0, "kfdsim --machine m -- sdmabench-hardware run capture . && ls report/capture");
}

static void records_that_fit_are_no_obstacle(void **state)
{
    (void)state;
    repeat_records("3 4");
    assert_all_checked(run_simulated(0, "kfdsim --machine m", "--method sdma " ONE_COPY).rows);
    /* libhsakmt counts no record from or to a GPU that it can't open. */
    repeat_records("3 4 5");
    assert_all_checked(
        run_simulated(0, "kfdsim --machine m --fault hide:gpu=0", "--method sdma " ONE_COPY).rows);
}

static void a_link_that_libhsakmt_drops_is_named_and_still_measured(void **state)
{
    (void)state;
    repeat_records("2 2");
    struct simulated_run run =
        run_simulated(0, "kfdsim --machine m", "--method sdma --route gpu0:gpu3 " ONE_COPY);
    assert_all_checked(run.rows);
    assert_contains(run.outcome.err,
                    "nodes/2/io_links/5/properties: ROCm reads only this node's "
                    "first 5 link records, so HIP and UCX don't see its link to node 5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_is_refused_before_the_driver_is_used),
        cmocka_unit_test(records_that_fit_are_no_obstacle),
        cmocka_unit_test(a_link_that_libhsakmt_drops_is_named_and_still_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
