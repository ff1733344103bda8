/* Which NIC a GPU gets. */
#include "net/ports.h"
#include "topology/nics.h"
#include "topology/tree.h"

#define DEVICES "/sys/devices/"

static const struct machine *machine;
static struct nics nics;

static void place(const char *link, const char *path, int numa_node)
{
    tree_put(format_text("node/root" DEVICES "%s/numa_node", path), format_text("%d", numa_node));
    run_expecting(
        0, "l=node/root%s; rm -rf $l; mkdir -p ${l%%/*}; ln -s $PWD/node/root" DEVICES "%s $l",
        link, path);
}

static const char *add_port(const char *device, const char *path, int numa_node)
{
    place(format_text(RDMA_DEVICES_PATH "/%s/device", device), path, numa_node);
    return port_write("node/root", device);
}

static void start_node(void)
{
    tree_write_hive("node");
    machine = tree_load("node");
    place(format_text("/sys/bus/pci/devices/%s", machine->gpus[0]->pci),
          "pci0000:00/0000:00:01.1/0000:01:00.0/0000:02:00.0/gpu", 0);
    tree_put("node/root" INTERFACES_PATH "/lo/operstate", "unknown");
}

static const char *nearest(unsigned gpu, const char *allowed, uint32_t turn)
{
    nics_read(machine->files, &nics);
    const struct nic *nic = nic_nearest(machine->files, &nics, machine->gpus[gpu], allowed, turn);
    return nic ? nic->name : "none";
}

static void a_gpu_takes_the_live_port_on_its_own_switch(void **state)
{
    (void)state;
    start_node();
    add_port("mlx5_0", "pci0000:80/0000:80:01.1/nic", 1);
    add_port("mlx5_1", "pci0000:00/0000:00:01.2/nic", 0);
    const char *own =
        add_port("mlx5_2", "pci0000:00/0000:00:01.1/0000:01:00.0/0000:02:01.0/nic", 0);
    assert_string_equal(nearest(0, NULL, 0), "mlx5_2:1");
    assert_near(nics.items[2].line_gbps, 50, 0);
    assert_string_equal(nearest(0, "^mlx5_2", 0), "mlx5_1:1");
    assert_string_equal(nearest(0, "lo,mlx5_0:1", 0), "mlx5_0:1");
    assert_string_equal(nearest(7, NULL, 0), "mlx5_0:1"); /* by its NUMA node alone */
    tree_put(format_text("%s/state", own), "1: DOWN");
    assert_string_equal(nearest(0, NULL, 0), "mlx5_1:1");
}

static void equal_ports_are_dealt_round_and_a_slow_one_is_passed_over(void **state)
{
    (void)state;
    start_node();
    tree_put(format_text("%s/rate", add_port("mlx5_0", "pci0000:40/a", 0)), "25 Gb/sec (1X EDR)");
    add_port("mlx5_2", "pci0000:40/b", 0);
    add_port("mlx5_10", "pci0000:40/c", 0);
    assert_string_equal(nearest(0, NULL, 0), "mlx5_2:1");
    assert_string_equal(nearest(0, NULL, 1), "mlx5_10:1");
    assert_string_equal(nearest(0, NULL, 2), "mlx5_2:1");
}

static void a_range_names_the_ports_within_it(void **state)
{
    (void)state;
    const struct nic nic = {.name = "mlx5_10:1", .device = "mlx5_10"};
    assert_true(nic_is_allowed(&nic, "eth0,mlx5_[2-10]:1,lo"));
    assert_true(nic_is_allowed(&nic, "mlx5_[10-11]"));
    assert_true(nic_is_allowed(&nic, "^mlx5_[0-9]:1"));
    for (const char *const *list =
             (const char *const[]){"mlx5_[0-9]:1", "mlx5_[11-12]:1", "mlx5_[2-10]:2",
                                   "mlx4_[2-10]:1", "mlx5_[2-10", "mlx5_[2,10]:1", "mlx5_[",
                                   "^mlx5_[2-10]:1", NULL};
         *list; list++)
        assert_false(nic_is_allowed(&nic, *list));
}

static void an_interface_is_taken_only_by_name_and_only_a_real_one_has_a_rate(void **state)
{
    (void)state;
    start_node();
    tree_put("node/root" INTERFACES_PATH "/eth0/operstate", "up");
    tree_put("node/root" INTERFACES_PATH "/eth0/speed", "100000");
    assert_string_equal(nearest(0, NULL, 0), "none");
    assert_string_equal(nearest(0, "eth0", 0), "eth0");
    assert_true(nics.items[0].line_gbps == 0);
    place(INTERFACES_PATH "/eth0/device", "pci0000:40/a", 0);
    assert_string_equal(nearest(0, "eth0", 0), "eth0");
    assert_near(nics.items[0].line_gbps, 12.5, 0);
    assert_string_equal(nearest(0, "eth", 0), "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_takes_the_live_port_on_its_own_switch),
        cmocka_unit_test(equal_ports_are_dealt_round_and_a_slow_one_is_passed_over),
        cmocka_unit_test(a_range_names_the_ports_within_it),
        cmocka_unit_test(an_interface_is_taken_only_by_name_and_only_a_real_one_has_a_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
