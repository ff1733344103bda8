/* Direct copies on every simulated machine and on real captures, on the engines that topo names. */
#include "topology/tree.h"

#include <string.h>

#include "base/numbers.h"

#define SMALL_BENCH "sdmabench bench --method sdma -b 64K -e 64K -n 1 -w 0 --format json"

static json_t *check_bench(const char *launcher, const char *options)
{
    json_t *routes = array_at(
        parse_json(run_expecting(0, "%s sdmabench topo --format json", launcher).out), "routes");
    json_t *rows = array_at(
        parse_json(run_expecting(0, "%s " SMALL_BENCH " %s", launcher, options).out), "results");
    assert_true(json_array_size(rows) >= 4);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *route = select_one(routes, "{'route': '%s'}", text_at(row, "route"));
        if (strcmp(text_at(route, "rule"), "none") == 0) {
            assert_contains(text_at(row, "reason"), "no peer path");
            assert_false(json_is_number(json_object_get(row, "gbps")));
            continue;
        }
        assert_string_equal(text_at(row, "status"), "ok");
        if (strcmp(text_at(route, "rule"), "driver") != 0)
            assert_true(json_equal(json_array_get(array_at(row, "engines"), 0),
                                   json_object_get(route, "engine")));
    }
    return rows;
}

static void sdma_runs_on_every_simulated_machine(void **state)
{
    (void)state;
    static const char *const MACHINES[] = {"mi300x", "mi355x", "mi300x-vf", "mi300x-cpx",
                                           "mi308x", "mi300a", "mi210"};
    for (size_t i = 0; i < COUNT_OF(MACHINES); i++)
        check_bench(format_text("kfdsim --machine %s --", MACHINES[i]), "");
}

/* Fails unless each peer route gets the one engine that the simulator made the fastest. */
static void assert_best_engines(const char *machine, const char *rule)
{
    json_t *routes = array_at(
        parse_json(run_expecting(
                       0, "kfdsim --machine %s --model model.json -- sdmabench topo --format json",
                       machine)
                       .out),
        "routes");
    json_t *best = select_all(array_at(parse_json(read_text("model.json")), "rates"),
                              "{'direction': 'write', 'gbps': 49.0}");
    assert_int_equal(json_array_size(best), 8 * 7);
    for (size_t i = 0; i < json_array_size(best); i++) {
        const json_t *rate = json_array_get(best, i);
        select_one(routes, "{'route': 'gpu%lld:gpu%lld', 'engine': %lld, 'rule': '%s'}",
                   integer_at(rate, "gpu"), integer_at(rate, "peer"), integer_at(rate, "engine"),
                   rule);
    }
}

static void the_best_engine_is_found_whatever_the_mask_and_in_a_capture_too(void **state)
{
    (void)state;
    assert_best_engines("mi300x", "recommended");
    assert_best_engines("mi300x-vf", "pool");
    run_expecting(0, "kfdsim --machine mi300x-vf -- sdmabench topo --save guest");
    assert_best_engines("guest", "pool");
    assert_contains(choose(tree_load("guest"), "gpu0:gpu1").reason, "from socket 3 to socket 0");
    run_expecting(0, "sed -i 's/id_mask 65532/id_mask 3/' guest/nodes/*/io_links/*/properties");
    assert_best_engines("guest", "fallback");
    /* As an older sdmabench saved it. */
    run_expecting(0, "rm guest/root/sys/bus/pci/devices/*/xgmi_physical_id");
    check_bench("kfdsim --machine guest --", "");
}

static void without_a_peer_path_the_rest_is_still_measured(void **state)
{
    (void)state;
    json_t *rows = check_bench("kfdsim --machine radeon --", "--experimental");
    select_one(rows, "{'route': 'gpu0:gpu1', 'status': 'unavailable'}");
}

static void a_container_and_a_variable_together_reach_the_right_gpus(void **state)
{
    (void)state;
    check_bench("HIP_VISIBLE_DEVICES=4,1 kfdsim --fault hide:gpu=0 --log log --", "");
    json_t *queues = select_all(read_json_lines("log"), "{'event': 'create_queue'}");
    size_t on_ours = json_array_size(select_all(queues, "{'gpu': 5}")) +
                     json_array_size(select_all(queues, "{'gpu': 2}"));
    assert_true(on_ours > 0);
    assert_int_equal(on_ours, json_array_size(queues));
}

static void sdma_runs_on_the_captured_machines(void **state)
{
    (void)state;
    /* Without masks the simulator takes the driver for an old one, unless it is told otherwise. */
    for (int minor = 16; minor <= 17; minor++)
        check_bench(format_text("kfdsim --machine %s --fault kfd:version=1.%d --",
                                captured_tree("mi308x-cpx-32part-nomask"), minor),
                    "--route host:gpu31 --route gpu17:host --route gpu0:gpu1 --route gpu30:gpu5");
    check_bench(format_text("kfdsim --machine %s --", captured_tree("mi210-8gpu-2hives")),
                "--route host:gpu7 --route gpu0:gpu3 --route gpu0:gpu4 --route gpu4:gpu0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sdma_runs_on_every_simulated_machine),
        cmocka_unit_test(the_best_engine_is_found_whatever_the_mask_and_in_a_capture_too),
        cmocka_unit_test(without_a_peer_path_the_rest_is_still_measured),
        cmocka_unit_test(a_container_and_a_variable_together_reach_the_right_gpus),
        cmocka_unit_test(sdma_runs_on_the_captured_machines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
