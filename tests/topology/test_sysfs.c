/* Reading topologies: sound, damaged, mailed, and real. */
#include "topology/tree.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "topology/host.h"

static void describes_a_gpu(void **state)
{
    (void)state;
    tree_write_hive("m");
    const struct machine *machine = tree_load("m");
    assert_string_equal(all_warnings(machine), "");
    assert_int_equal(machine->gpu_count, 8);
    const struct node *gpu = machine->gpus[5];
    assert_int_equal(gpu->id, 7);
    assert_int_equal(gpu->gpu_id, 1005);
    assert_string_equal(gpu->pci, "0000:2d:00.0");
    assert_string_equal(gpu->gfx, "gfx942");
    assert_string_equal(gpu->product, "MI300X");
    assert_int_equal(gpu->numa_node, 1);
    assert_int_equal(gpu->package, 5);
    assert_int_equal(gpu->compute_units, 304);
    assert_int_equal(gpu->last_level_cache_bytes, 256 * MIB);
    assert_int_equal(gpu->memory_bytes, 192 * GIB);
    assert_true(gpu->hive_id == UINT64_C(17000000000000000001));
    assert_true(gpu->can_reset_engine && gpu->has_large_bar);
    assert_int_equal(gpu->link_count, 9);
}

static void a_container_hides_nodes_but_keeps_their_numbers(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_deny("m", 0xfd);
    const struct machine *machine = tree_load("m");
    assert_string_equal(all_warnings(machine), "");
    assert_int_equal(machine->gpu_count, 1);
    assert_int_equal(machine->gpus[0]->id, 3);
    assert_int_equal(machine_hidden_count(machine), 7);
    assert_contains(machine_node(machine, 9)->hidden_reason, "EPERM on nodes/9/properties");

    tree_deny("m", 0);
    write_text("m/nodes/4/properties", "");
    assert_contains(all_warnings(tree_load("m")), "nodes/4/properties: No data");
    run_expecting(0, "rm m/capture.json");
    assert_int_equal(machine_node(tree_load("m"), 4)->hidden_by, HIDDEN_BY_CONTAINER);
}

static void packages_may_have_unequal_partitions(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 2, .partitions = 8, .peer_mask = 3});
    run_expecting(0, "rm -r m/nodes/10");
    const struct machine *machine = tree_load("m");
    assert_int_equal(machine->gpus[7]->partition_count, 8);
    assert_int_equal(machine->gpus[8]->partition_count, 7);
    assert_int_equal(machine->gpus[8]->package, 1);
    assert_int_equal(machine->gpus[8]->partition, 1);
    assert_string_equal(pci_file(machine->gpus[8], "class").text,
                        "/sys/bus/pci/devices/0000:0d:00.0/class");

    tree_deny("m", 0xf7);
    assert_int_equal(tree_load("m")->gpus[0]->partition_count, 8);
}

static void gpus_that_differ_only_in_domain_are_not_one_package(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 2, .xgmi_engines = 14});
    tree_set(tree_node("m", 1), "location_id", "1280");
    tree_set(tree_node("m", 1), "domain", "1");
    const struct machine *machine = tree_load("m");
    assert_string_equal(machine->gpus[1]->pci, "0001:05:00.0");
    assert_int_equal(machine->gpus[1]->package, 1);
    assert_string_equal(all_warnings(machine), "");
}

static void contradictions_are_named_and_the_rest_loads(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_set(tree_link("m", 0, 1), "node_from", "5");
    tree_set(tree_link("m", 0, 2), "node_to", "77");
    tree_set(tree_link("m", 0, 3), "node_to", "2");
    tree_set(tree_link("m", 0, 4), "recommended_sdma_engine_id_mask", "0x10");
    tree_set(tree_link("m", 0, 5), "weight", "15\nweight 30");
    tree_set(tree_node("m", 1), "io_links_count", "9");
    tree_set(tree_node("m", 2), "num_sdma_engines", "4294967295");
    tree_set(tree_node("m", 3), "hive_id", "18446744073709551616");
    run_expecting(0, "cp m/nodes/2/gpu_id m/nodes/6; rm m/nodes/7/properties");
    const struct machine *machine = tree_load("m");
    const char *warnings = all_warnings(machine);
    assert_contains(warnings, "nodes/2/io_links/1/properties: node_from is 5, not 2");
    assert_contains(warnings, "nodes/2/io_links/2/properties: node_to is 77");
    assert_contains(warnings, "nodes/2/io_links/3/properties: the node links to itself");
    assert_contains(warnings, "nodes/2/io_links/4/properties: recommended_sdma_engine_id_mask is");
    assert_contains(warnings, "nodes/2/io_links/5/properties: weight has two values");
    assert_contains(warnings, "nodes/3/properties: io_links_count is 9, but io_links holds 8");
    assert_contains(warnings, "nodes/4/properties: more than 64 SDMA engines");
    assert_contains(warnings, "nodes/5/properties: hive_id is not");
    assert_contains(warnings, "nodes/6/gpu_id: node 2 has the same id");
    assert_contains(warnings, "nodes/7/properties: No such file");
    assert_int_equal(machine->gpu_count, 7);
    assert_int_equal(choose(machine, "gpu0:gpu6").engine, tree_peer_engine(0, 7));
}

static void repeated_links_drop_no_other(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 3, .xgmi_engines = 14});
    run_expecting(0, "cd m/nodes/2/io_links; mv 2 12; for i in {2..11}; do cp -r 1 $i; done");
    tree_set("m/nodes/2/io_links/10", "recommended_sdma_engine_id_mask", "8");
    const struct machine *machine = tree_load("m");
    assert_int_equal(machine->warning_count, 10);
    assert_contains(all_warnings(machine), "io_links/10/properties: a second link to node 3");
    assert_int_equal(choose(machine, "gpu0:gpu1").engine, tree_peer_engine(0, 1));
    assert_int_equal(choose(machine, "gpu0:gpu2").rule, RULE_RECOMMENDED);
}

static void what_is_no_capture_is_refused_quickly(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"rm nodes/2/properties; mkfifo nodes/2/properties", "2/properties is not a regular file"},
        {"rm nodes/2/gpu_id; mkfifo nodes/2/gpu_id", "gpu_id is not a regular file"},
        {"rm generation_id; mkfifo generation_id", "generation_id is not a regular file"},
        {"mkfifo capture.json", "capture.json: not a regular file"},
        {"ln -sf /dev/zero nodes/2/properties", "not a regular file"},
        {"rm -r nodes/2/io_links; ln -s io_links nodes/2/io_links", "loop of symbolic links"},
        {"rm -r nodes; ln -s nodes nodes", "loop of symbolic links"},
        {"rm -r nodes/3; mkfifo nodes/3", "a file stands where a folder belongs"},
        {"truncate -s 10G nodes/2/properties", "larger than the limit of 16384 bytes"},
        {"mkdir nodes/{4..512}", "more entries than the limit of 512"},
        {"mkdir nodes/2/io_links/{2..4096}", "more entries than the limit of 4096"},
        {"rm -r nodes/*", "holds no node"},
        {"rm -r nodes; ln -s . again", "no nodes/ folder"},
        {"mkdir a b; cp -r nodes a; mv nodes b", "several captures"},
        {"echo '{\"schema\": 2}' >capture.json", "needs a newer sdmabench"},
        {"echo '{\"schema\": 1, \"kfd_version\": 1.17}' >capture.json", "kfd_version"},
        {"echo '{\"schema\": 1, \"unreadable\": [3]}' >capture.json", "needs a path"},
        {"echo '{\"schema\": 1, \"unreadable\": [{\"path\": \"x\", \"error\": \"eperm\"}]}' "
         ">capture.json",
         "an error such as EPERM"},
        {"echo '{\"schema\"' >capture.json", "capture.json: not JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        tree_write("m", (struct tree){.packages = 2, .xgmi_engines = 14});
        run_expecting(0, "cd m; %s", CASES[i][0]);
        uint64_t start_ns = clock_now_ns();
        assert_contains(tree_refusal("m"), CASES[i][1]);
        assert_true(clock_now_ns() - start_ns < 2 * NS_PER_SECOND);
    }
    assert_contains(tree_refusal("absent\033[2J"), "absent?[2J: No such file");
    assert_contains(tree_refusal("m/generation_id"), "unpack an archive");
}

static void too_many_links_in_all_are_refused(void **state)
{
    (void)state;
    tree_write("m", (struct tree){.packages = 1, .xgmi_engines = 14});
    run_expecting(0,
                  "cd m/nodes; mkdir 2/io_links/{1..4000}; for i in {3..20}; do ln -s 2 $i; done");
    assert_contains(tree_refusal("m"), "more links than the limit of 65536");
}

static void numa_nodes_without_cpus_shift_the_numbers(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_put("m/root/sys/devices/system/node/has_cpu", "0,2\n");
    /* The driver's links between CPUs go by NUMA number, so here to a GPU and to the CPU itself. */
    tree_put("m/nodes/0/io_links/8/properties", "type 1\nnode_from 0\nnode_to 2\nweight 32\n");
    tree_put("m/nodes/1/io_links/8/properties", "type 5\nnode_from 1\nnode_to 1\nweight 32\n");
    const struct machine *machine = tree_load("m");
    assert_int_equal(machine->gpus[7]->numa_node, 2);
    assert_string_equal(all_warnings(machine), "");
}

static size_t users_after_exits(const struct machine *machine, uint64_t since_ns)
{
    struct gpu_users users;
    gpu_users_await_exits(machine, machine->gpus[1], since_ns);
    assert_true(gpu_users_read(machine, machine->gpus[1], &users, &(struct error){0}));
    size_t count = users.count;
    gpu_users_free(&users);
    return count;
}

static void a_process_that_has_just_ended_is_no_user(void **state)
{
    (void)state;
    tree_write_hive("m");
    tree_put("m/root/proc/41/comm", "alive\n");
    tree_put("m/root/sys/class/kfd/kfd/proc/41/vram_1001", "4096\n");
    tree_put("m/root/sys/class/kfd/kfd/proc/42/vram_1001", "4096\n");
    const struct machine *machine = tree_load("m");
    const char *leave = "(sleep 0.2; rm -r m/root/sys/class/kfd/kfd/proc/42) &>/dev/null &";
    run_expecting(0, "%s", leave);
    assert_int_equal(users_after_exits(machine, clock_now_ns()), 1);

    /* One that still has a queue gets only a moment, which a late start draws out. */
    tree_put("m/root/sys/class/kfd/kfd/proc/42/queues/0/gpuid", "1001");
    tree_put("m/root/sys/class/kfd/kfd/proc/42/queues/0/type", "0");
    assert_int_equal(users_after_exits(machine, clock_now_ns()), 2);
    run_expecting(0, "%s", leave);
    assert_int_equal(users_after_exits(machine, clock_now_ns() + 10 * NS_PER_SECOND), 1);
}

static void lists_other_users_and_free_memory(void **state)
{
    (void)state;
    tree_write_hive("m");
    run_expecting(0,
                  "mkdir -p m/root/proc/41 m/root/sys/class/kfd/kfd/proc/{41,42,43}/queues/{0..3}"
                  "; printf 'a\\033b\\n' >m/root/proc/41/comm; cd m/root/sys/class/kfd/kfd/proc"
                  "; for q in 0 1 2; do printf 1001 >41/queues/$q/gpuid; done"
                  "; printf 1002 >41/queues/3/gpuid; printf 1 >41/queues/3/type"
                  "; printf 0 >41/queues/0/type; printf 1 >41/queues/1/type"
                  "; printf 4 >41/queues/2/type; echo 4096 >42/vram_1001; echo 0 >43/vram_1001");
    const struct machine *machine = tree_load("m");
    const struct node *gpu = machine->gpus[1];
    struct gpu_users users;
    struct error error;
    char text[200];
    assert_true(gpu_users_read(machine, gpu, &users, &error));
    gpu_users_describe(&users, text, sizeof text);
    assert_string_equal(text, "pid 41 (a?b): 2 SDMA queues, 1 compute queue, 0 B of VRAM; "
                              "pid 42: 0 SDMA queues, 0 compute queues, 4.0 KiB of VRAM");
    assert_int_equal(users.users[0].xgmi_queue_count, 1);
    gpu_users_free(&users);

    uint64_t free_bytes = 0;
    assert_false(gpu_free_vram(machine, gpu, &free_bytes));
    tree_put("m/root/sys/bus/pci/devices/0000:0d:00.0/mem_info_vram_total", "206158430208\n");
    tree_put("m/root/sys/bus/pci/devices/0000:0d:00.0/mem_info_vram_used", "2147483648\n");
    assert_true(gpu_free_vram(machine, gpu, &free_bytes));
    assert_int_equal(free_bytes, 190 * GIB);
}

static void says_whether_the_gpu_or_its_driver_is_missing(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        {"0x1002", "0x120000", "1 AMD GPU, but"},
        {"0x10de", "0x030200", "1 NVIDIA GPU and no AMD GPU"},
        {"0x1002", "0x040300", "no AMD or NVIDIA GPU"},
    };
    tree_write("m", (struct tree){0});
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        tree_put("m/root/sys/bus/pci/devices/0000:05:00.0/vendor", CASES[i][0]);
        tree_put("m/root/sys/bus/pci/devices/0000:05:00.0/class", CASES[i][1]);
        assert_false(machine_require_gpu(tree_load("m"), &error));
        assert_int_equal(error.kind, ERROR_UNAVAILABLE);
        assert_contains(error.message, CASES[i][2]);
    }
}

static void real_machines_load(void **state)
{
    (void)state;
    const struct machine *machine = tree_load(captured_tree("mi210-8gpu-2hives"));
    assert_string_equal(all_warnings(machine), "");
    assert_int_equal(machine->gpu_count, 8);
    assert_string_equal(machine->gpus[7]->gfx, "gfx90a");

    machine = tree_load(captured_tree("mi308x-cpx-32part-nomask"));
    assert_string_equal(all_warnings(machine), "");
    assert_int_equal(machine->gpu_count, 32);
    for (size_t i = 0; i < machine->gpu_count; i++) {
        assert_int_equal(machine->gpus[i]->package, i / 4);
        assert_int_equal(machine->gpus[i]->partition_count, 4);
    }

    machine = tree_load(captured_tree("vega10-2018-edited"));
    assert_int_equal(machine->gpu_count, 2);
    assert_contains(all_warnings(machine), "nodes/2/gpu_id: node 1 has the same id");

    machine = tree_load(captured_tree("rocprofiler-mixed-composite"));
    assert_int_equal(machine->gpu_count, 6);
    assert_int_equal(machine->gpus[5]->package, 5);
    assert_contains(all_warnings(machine), "nodes/4/io_links/1/properties: node_from is 3");
    assert_contains(all_warnings(machine), "nodes/6/properties: node 5 has the same PCI address");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(describes_a_gpu),
        cmocka_unit_test(a_container_hides_nodes_but_keeps_their_numbers),
        cmocka_unit_test(packages_may_have_unequal_partitions),
        cmocka_unit_test(gpus_that_differ_only_in_domain_are_not_one_package),
        cmocka_unit_test(contradictions_are_named_and_the_rest_loads),
        cmocka_unit_test(repeated_links_drop_no_other),
        cmocka_unit_test(what_is_no_capture_is_refused_quickly),
        cmocka_unit_test(too_many_links_in_all_are_refused),
        cmocka_unit_test(numa_nodes_without_cpus_shift_the_numbers),
        cmocka_unit_test(a_process_that_has_just_ended_is_no_user),
        cmocka_unit_test(lists_other_users_and_free_memory),
        cmocka_unit_test(says_whether_the_gpu_or_its_driver_is_missing),
        cmocka_unit_test(real_machines_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
