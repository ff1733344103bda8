/* The topo command, as a user runs it. */
#include "topology/tree.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "commands/topo/report.h"

static void assert_fits_a_terminal(const char *text, size_t most_lines)
{
    size_t line_count = 0;
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1, line_count++)
        if (strcspn(line, "\n") > 80)
            fail_msg("wider than 80 columns: %.120s", line);
    assert_true(line_count <= most_lines);
}

static void json_has_every_route_and_every_hidden_gpu(void **state)
{
    (void)state;
    tree_write_hive("m");
    json_t *document = parse_json(
        run_expecting(0, "HIP_VISIBLE_DEVICES=5,2 sdmabench topo --topology m --format json").out);
    assert_string_equal(text_at(document, "command"), "topo");
    select_one(array_at(document, "gpus"),
               "{'name': 'gpu0', 'node': 7, 'pci': '0000:2d:00.0', 'gfx': 'gfx942'}");
    assert_int_equal(json_array_size(select_all(array_at(document, "hidden"),
                                                "{'reason': 'HIP_VISIBLE_DEVICES=5,2 hides it'}")),
                     6);
    json_t *routes = array_at(document, "routes");
    assert_int_equal(json_array_size(routes), 8);
    select_one(routes, "{'route': 'gpu0:gpu1', 'rule': 'recommended', 'engine': %u}",
               tree_peer_engine(5, 2));
    select_one(routes, "{'route': 'host:gpu1', 'rule': 'pool', 'engine': 1}");
    select_one(routes, "{'route': 'gpu1:gpu1', 'rule': 'fallback', 'engine': 0}");
    assert_contains(run_expecting(0, "sdmabench topo --topology m --format csv").out,
                    "\ngpu0:gpu1,recommended,2,xgmi,0000:05:00.0,0000:0d:00.0,false,");
}

static void the_table_shows_link_engine_and_rule(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    tree_set(tree_link("m", 0, 1), "flags", "17");
    tree_set(tree_link("m", 1, 0), "node_from", "9");
    tree_deny("m", 0x8);
    struct outcome outcome = run_expecting(0, "sdmabench topo --topology m");
    assert_contains(outcome.out,
                    "gpu2  4     0000:15:00.0  MI300X   2    -     1     0     2+14     177/24\n");
    assert_contains(outcome.out, "gpu0  L0*   -     X4    H0+\n");
    assert_contains(outcome.out, "- no peer path");
    assert_contains(outcome.out, "Hidden:   node 5: the container");
    assert_contains(outcome.err, "nodes/3/io_links/1/properties: node_from is 9");
}

static void a_route_is_explained_step_by_step(void **state)
{
    (void)state;
    tree_write_hive("m");
    const char *command =
        "ROCR_VISIBLE_DEVICES=7,5,2 HIP_VISIBLE_DEVICES=1,2 sdmabench topo --topology m";
    const char *text = run_expecting(0, "%s --route gpu0:gpu1", command).out;
    static const char *const STEPS[] = {"HIP_VISIBLE_DEVICES=1,2: gpu0 is number 1",
                                        "ROCR_VISIBLE_DEVICES=7,5,2: gpu0 is number 5",
                                        "gpu0 is node 7 at 0000:2d:00.0, and copies",
                                        "nodes/7/io_links/3/properties",
                                        "mask      0x400",
                                        "rule      recommended",
                                        "engine    10\n"};
    assert_fits_a_terminal(text, 24);
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        assert_contains(text, STEPS[i]);
        text = strstr(text, STEPS[i]);
    }
    assert_contains(run_expecting(0, "%s --route gpu0:gpu1 --pull", command).out, "engine    6\n");
    assert_contains(run_expecting(0, "%s --route gpu0:gpu1 --engine 3", command).out, "pinned");
    assert_contains(run_expecting(2, "%s --route gpu0:gpu1 --engine 16", command).err, "0-15");
    assert_contains(run_expecting(2, "%s --route gpu0:gpu2", command).err, "HIP_VISIBLE_DEVICES");
    assert_contains(run_expecting(2, "%s --route host:host", command).err, "no engine");
    run_expecting(2, "%s --route gpu0:gpu1 --format dot", command);
}

static void a_hidden_peer_is_explained_by_its_address(void **state)
{
    (void)state;
    tree_write_hive("m");
    const char *command = "ROCR_VISIBLE_DEVICES=5 sdmabench topo --topology m --route";
    const char *engine = format_text("engine    %u\n", tree_peer_engine(5, 2));
    static const char *const ROUTES[] = {"gpu0:0000:15:00.0", "0000:15:00.0:gpu0",
                                         "0000:2D:00.0:0000:15:00.0 --pull"};
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
        const char *text = run_expecting(0, "%s %s", command, ROUTES[i]).out;
        assert_fits_a_terminal(text, 24);
        assert_contains(text, "0000:15:00.0 is node 4; ROCR_VISIBLE_DEVICES=5 hides it");
        assert_contains(text, "gpu0 is node 7 at 0000:2d:00.0, and copies");
        assert_contains(text, engine);
    }
    assert_contains(run_expecting(2, "%s 0000:15:00.0:0000:05:00.0", command).err, "visible GPU");
    assert_contains(run_expecting(2, "%s gpu0:0000:16:00.0", command).err, "no GPU is at");
    assert_contains(run_expecting(2, "%s gpu0:0000:15:00.8", command).err, "not a route");
    assert_contains(run_expecting(2, "sdmabench --route gpu0:0000:15:00.0").err, "only topo");
}

static void a_peer_that_the_container_denies_keeps_its_engine(void **state)
{
    (void)state;
    const char *container = "kfdsim --fault hide:gpu=1 --fault hide:gpu=2 --fault hide:gpu=3 --";
    json_t *whole = parse_json(run_expecting(0, "kfdsim -- sdmabench topo --format json").out);
    for (size_t peer = 1; peer <= 3; peer++) {
        const char *pci = text_at(json_array_get(array_at(whole, "gpus"), peer), "pci");
        json_t *seen = select_one(array_at(whole, "routes"), "{'route': 'gpu0:gpu%zu'}", peer);
        const char *text =
            run_expecting(0, "%s sdmabench topo --route gpu0:%s", container, pci).out;
        assert_contains(text, "fallback: the container hides the peer's record");
        assert_contains(text, format_text("engine    %lld\n", integer_at(seen, "engine")));
    }
    assert_contains(run_expecting(2, "%s sdmabench topo --route gpu0:0000:fe:00.0", container).err,
                    "no GPU is at");
    /* A capture knows neither the addresses nor the sockets of such GPUs. */
    tree_write_hive("m");
    tree_deny("m", 0x6);
    const char *csv =
        run_expecting(0, "sdmabench topo --topology m --route gpu0:0000:15:00.0 --format csv").out;
    assert_contains(csv, ",xgmi,0000:05:00.0,0000:15:00.0,");
    assert_contains(csv, "one of the xGMI engines (2-15) is used");
}

static void sixty_four_partitions_fit_a_screen(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 8, .partitions = 8, .peer_mask = 3});
    const char *text = run_expecting(0, "sdmabench topo --topology m").out;
    assert_fits_a_terminal(text, 30);
    assert_contains(text, "gpu56-63");
    assert_contains(text, "pkg7");
    assert_fits_a_terminal(
        run_expecting(0, "HIP_VISIBLE_DEVICES=$(seq -s, 63 -2 0) sdmabench topo --topology m").out,
        64);
    json_t *document =
        parse_json(run_expecting(0, "sdmabench topo --topology m --format json").out);
    assert_int_equal(json_array_size(array_at(document, "routes")), 64 * 66);

    tree_write("m", (struct tree){.packages = 24, .xgmi_engines = 14, .peer_mask = 0xfffc});
    assert_fits_a_terminal(run_expecting(0, "sdmabench topo --topology m").out, 120);
}

static void dot_draws_each_link_once_and_takes_no_outside_text(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    tree_set(tree_link("m", 2, 1), "flags", "17");
    tree_put("m/nodes/2/name", "\"]; evil\n");
    const char *text =
        run_expecting(
            0, "HIP_VISIBLE_DEVICES='0,1,2,\"];evil' sdmabench topo --topology m --format dot")
            .out;
    assert_contains(text, "gpu0 -- gpu1 [style=bold, taillabel=\"2\", headlabel=\"14\"];");
    assert_contains(text, "gpu1 -- gpu2 [style=bold, dir=forward, taillabel=\"2\"];");
    assert_contains(text, "gpu2 -- host1 ");
    assert_lacks(text, "gpu1 -- gpu0");
    assert_lacks(text, "evil");
}

static void no_visible_gpu_still_says_why(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 2, .xgmi_engines = 14});
    const char *command = "HIP_VISIBLE_DEVICES=$'\\e[2J\\xff' sdmabench topo --topology m";
    assert_contains(run_expecting(0, "%s", command).out, "HIP_VISIBLE_DEVICES=?[2J? hides it");
    json_t *document = parse_json(run_expecting(0, "%s --format json", command).out);
    assert_int_equal(json_array_size(array_at(document, "hidden")), 2);
}

static void nvidia_gpus_have_links_but_no_engines(void **state)
{
    (void)state;
    tree_write_hive("m");
    struct machine *machine = tree_load("m");
    machine->vendor = VENDOR_NVIDIA;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        struct node *gpu = machine->gpus[i];
        gpu->host_engine_count = gpu->xgmi_engine_count = 0;
        TEXT_FORMAT(gpu->product, "NVIDIA GH200 144G HBM3e");
        for (size_t link = 0; link < gpu->link_count; link++)
            gpu->links[link] = (struct link){.to_node = gpu->links[link].to_node};
    }
    char text[4096] = "";
    struct survey survey;
    struct error error;
    FILE *out = fmemopen(text, sizeof text, "w");
    assert_true(survey_machine(machine, false, &survey, &error));
    topo_write_gpus(out, machine);
    topo_write_matrix(out, machine, &survey);
    fclose(out);
    survey_free(&survey);
    assert_fits_a_terminal(text, 30);
    assert_contains(text, "gpu0  L?    P?  ");
    assert_contains(text, "NVLink");
    assert_lacks(text, "firmware");
}

static void it_opens_no_gpu(void **state)
{
    (void)state;
    assert_contains(run_expecting(0, "kfdsim --log log -- sdmabench topo").out, "SIMULATED");
    json_t *events = read_json_lines("log");
    assert_int_equal(json_array_size(select_all(events, "{'event': 'map'}")), 0);
    assert_int_equal(json_array_size(select_all(events, "{'event': 'create_queue'}")), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_has_every_route_and_every_hidden_gpu),
        cmocka_unit_test(the_table_shows_link_engine_and_rule),
        cmocka_unit_test(a_route_is_explained_step_by_step),
        cmocka_unit_test(a_hidden_peer_is_explained_by_its_address),
        cmocka_unit_test(a_peer_that_the_container_denies_keeps_its_engine),
        cmocka_unit_test(sixty_four_partitions_fit_a_screen),
        cmocka_unit_test(dot_draws_each_link_once_and_takes_no_outside_text),
        cmocka_unit_test(no_visible_gpu_still_says_why),
        cmocka_unit_test(nvidia_gpus_have_links_but_no_engines),
        cmocka_unit_test(it_opens_no_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
