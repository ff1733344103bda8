/* doctor's RDMA findings, each provoked by a machine's files. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "commands/doctor/findings.h"
#include "net/ports.h"
#include "topology/tree.h"

#define LINK_LOCAL "fe80:0000:0000:0000:0e42:a1ff:fe12:3456"
#define IPV4 "0000:0000:0000:0000:0000:ffff:0a01:0203"
#define CONFIG "node/root/boot/config-6.8.0"
#define HEALTHY "UCX_ROCM_COPY_DMABUF=yes"

static const char *port;

/* A RoCE node on which dma-buf works. */
static void write_node(void)
{
    tree_write_hive("node");
    port = port_write("node/root", "bnxt_re0");
    port_add_gid(port, 0, LINK_LOCAL, "IB/RoCE v1");
    port_add_gid(port, 1, LINK_LOCAL, "RoCE v2");
    port_add_gid(port, 2, IPV4, "IB/RoCE v1");
    port_add_gid(port, 3, IPV4, "RoCE v2");
    tree_put("node/root/sys/class/net/eth0/operstate", "up");
    tree_put("node/root/proc/sys/kernel/osrelease", "6.8.0");
    tree_put(CONFIG, "CONFIG_PCI_P2PDMA=y\nCONFIG_X86=y\nCONFIG_DMABUF_MOVE_NOTIFY=y\n");
    tree_put("node/verbs", "verbs 1\nbnxt_re0 rc \n");
}

static json_t *fabric_findings(const char *command)
{
    static const char *const STARTS[] = {"verbs-", "ucx-net-", "ucx-rc-", "roce-", "gpu-rdma-"};
    json_t *all = array_at(parse_json(run("%s --format json", command).out), "findings");
    json_t *found = parse_json("[]");
    for (size_t i = 0; i < json_array_size(all); i++)
        for (size_t j = 0; j < sizeof STARTS / sizeof *STARTS; j++)
            if (strstr(text_at(json_array_get(all, i), "id"), STARTS[j]))
                json_array_append(found, json_array_get(all, i));
    return found;
}

/* The one finding, or none for an id of NULL. A capture of the node must give the same. */
static void expect(const char *variables, const char *id, const char *message, const char *fix)
{
    const char *doctor = format_text("env -u UCX_NET_DEVICES %s sdmabench doctor", variables);
    json_t *found = fabric_findings(format_text("%s --topology node", doctor));
    assert_int_equal(json_array_size(found), id != NULL);
    if (id) {
        assert_contains(text_at(select_one(found, "{'id': '%s'}", id), "message"), message);
        assert_contains(text_at(json_array_get(found, 0), "fix"), fix);
    }
    run_expecting(0, "rm -rf copy; sdmabench topo --topology node --save copy");
    assert_true(json_equal(found, fabric_findings(format_text("%s --topology copy", doctor))));
}

static void a_healthy_fabric_has_no_finding_and_its_capture_no_address(void **state)
{
    (void)state;
    write_node();
    expect(HEALTHY " UCX_IB_GID_INDEX=3 UCX_NET_DEVICES=bnxt_re0:1,eth0", NULL, NULL, NULL);
    expect(HEALTHY, NULL, NULL, NULL);
    run_expecting(1, "grep -rE 'a1ff|0a01' copy");
}

static void a_faulty_provider_is_named(void **state)
{
    (void)state;
    write_node();
    tree_put("node/verbs", "verbs 1\nbnxt_re0 wrong-abi the kernel ABI of 6\n");
    expect(HEALTHY, "verbs-abi-mismatch", "bnxt_re0:1 (the kernel ABI of 6)", "provider");
    tree_put("node/verbs", "verbs 1\nbnxt_re0 no-rc Operation not supported\n");
    expect(HEALTHY, "verbs-no-rc", "bnxt_re0:1", "vendor's provider");
    tree_put("node/verbs", "verbs 1\n* unusable the verbs worker died\n");
    expect(HEALTHY, "verbs-unusable", "worker died", "ulimit -l");
    tree_put("node/verbs", "verbs 1\n");
    expect(HEALTHY, "verbs-no-provider", "bnxt_re0:1", "/dev/infiniband");
}

static void net_devices_must_name_a_live_port(void **state)
{
    (void)state;
    write_node();
    tree_put(format_text("%s/state", port_write("node/root", "bnxt_re1")), "1: DOWN");
    expect("UCX_NET_DEVICES=mlx5_0:1", "ucx-net-devices-dead", "mlx5_0:1", "among bnxt_re0:1.");
    expect("UCX_NET_DEVICES=bnxt_re1:1", "ucx-net-devices-dead", "no live port", "bnxt_re0:1");
    expect("UCX_NET_DEVICES=eth0", "ucx-net-devices-tcp", "uses TCP", "bnxt_re0:1");
}

static void rc_needs_a_transport_to_wire_it_up(void **state)
{
    (void)state;
    write_node();
    tree_put("node/root/sys/class/net/lo/operstate", "unknown");
    expect(HEALTHY " UCX_TLS=rc_verbs,sm,self", "ucx-rc-no-wire-up", "neither UD nor TCP", "tcp");
    expect(HEALTHY " UCX_TLS=rc_verbs,tcp,self UCX_NET_DEVICES=bnxt_re0:1,lo", "ucx-rc-no-wire-up",
           "leaves TCP no interface", "UCX_NET_DEVICES");
    expect(HEALTHY " UCX_TLS=rc_verbs,tcp,self UCX_NET_DEVICES=bnxt_re0:1,eth0", NULL, NULL, NULL);
    expect(HEALTHY " UCX_TLS=rc_verbs,ud:aux UCX_NET_DEVICES=bnxt_re0:1", NULL, NULL, NULL);
    expect(HEALTHY " UCX_TLS=rc,self UCX_NET_DEVICES=bnxt_re0:1", NULL, NULL, NULL);
    expect(HEALTHY " UCX_TLS=^rc_verbs", NULL, NULL, NULL);
}

static void a_gid_that_cannot_be_routed_is_found(void **state)
{
    (void)state;
    write_node();
    expect(HEALTHY " UCX_IB_GID_INDEX=1", "roce-gid-wrong", "1 is link-local", "GID_INDEX=3");
    expect(HEALTHY " UCX_IB_GID_INDEX=2", "roce-gid-wrong", "2 is RoCE v1", "GID_INDEX=3");
    expect(HEALTHY " UCX_IB_GID_INDEX=7", "roce-gid-wrong", "7 is empty", "GID_INDEX=3");
    port_add_gid(port, 3, "0000:0000:0000:0000:0000:ffff:a9fe:0203", "RoCE v2");
    expect(HEALTHY, "roce-gid-link-local", "bnxt_re0:1", "IP address");
    port_add_gid(port, 5, IPV4, "RoCE v2");
    expect(HEALTHY, "roce-gid-wrong", "3 is link-local", "GID_INDEX=5");
}

static void gpu_memory_needs_dmabuf_or_peer_memory(void **state)
{
    (void)state;
    write_node();
    expect("", "gpu-rdma-dmabuf-off", "by default", "UCX_ROCM_COPY_DMABUF=yes");
    expect("UCX_ROCM_COPY_DMABUF=no", "gpu-rdma-dmabuf-off", "off", "UCX_ROCM_COPY_DMABUF=yes");
    expect("UCX_ROCM_COPY_DMABUF=try", NULL, NULL, NULL);
    expect(HEALTHY " UCX_IB_GPU_DIRECT_RDMA=no", "gpu-rdma-disabled", "turns that off", "Unset");
    tree_put(CONFIG, "# CONFIG_PCI_P2PDMA is not set\nCONFIG_DMABUF_MOVE_NOTIFY=y\n");
    expect(HEALTHY, "gpu-rdma-unavailable", "CONFIG_PCI_P2PDMA", "Boot a kernel");
    run_expecting(0, "rm -r node/root/boot");
    expect(HEALTHY, "gpu-rdma-unavailable", "no kernel configuration", "mount the host's /boot");
    tree_put("node/root/proc/kallsyms", "0 T dma_buf_move_notify\n0 T pci_p2pdma_add_resource\n");
    tree_put("node/root/lib/modules/6.8.0/build/.config",
             "CONFIG_PCI_P2PDMA=y\nCONFIG_DMABUF_MOVE_NOTIFY=y\n");
    expect(HEALTHY, "gpu-rdma-unavailable", "no kernel configuration", "mount the host's /boot");
    tree_put("node/root/proc/kallsyms", "0 t ib_register_peer_memory_client [ib_uverbs]\n");
    expect("", NULL, NULL, NULL);
}

static const char *only_dmabuf_set(const char *name)
{
    return strcmp(name, "UCX_ROCM_COPY_DMABUF") == 0 ? "yes" : NULL;
}

static void a_later_ucx_finds_dmabuf_without_boot(void **state)
{
    (void)state;
    write_node();
    run_expecting(0, "rm -r node/root/boot");
    tree_put("node/root/proc/kallsyms", "0 T dma_buf_move_notify\n0 T pci_p2pdma_add_resource\n");
    const struct machine *machine = tree_load("node");
    struct evidence evidence = {.machine = machine,
                                .fabric = fabric_examine(machine),
                                .variable = only_dmabuf_set,
                                .ucx.version = "1.23.0"};
    static struct findings findings;
    check_fabric(&evidence, &findings);
    assert_int_equal(findings_count(&findings, SEVERITY_WARNING), 0);
    TEXT_FORMAT(evidence.ucx.version, "1.9.0");
    check_fabric(&evidence, &findings);
    assert_int_equal(findings_count(&findings, SEVERITY_WARNING), 1);
    assert_lacks(findings.items[0].fix, "UCX_ROCM_COPY_DMABUF"); /* which came with 1.15 */
}

/* Runs doctor with live/sys/class and live/dev in place of this machine's. */
static json_t *live_findings(const char *variables)
{
    skip_if(access(BUILD_DIR "/libexec/sdmabench/worker-verbs", X_OK) != 0,
            "this build has no libibverbs");
    skip_if(run("unshare -rnm mount --bind live/sys/class /sys/class").exit_code != 0,
            "a user namespace can't mount over /sys here");
    return fabric_findings(
        format_text("mkdir -p live/dev; unshare -rnm sh -c 'mount --bind live/sys/class /sys/class "
                    "&& mount --bind live/dev /dev && exec env -u UCX_NET_DEVICES \"$@\"' - %s "
                    "sdmabench doctor",
                    variables));
}

static void the_real_libibverbs_is_asked_about_the_abi(void **state)
{
    (void)state;
    run_expecting(0, "rm -rf live");
    port_write("live", "bnxt_re0");
    tree_put("live/sys/class/infiniband/bnxt_re0/node_type", "1: CA\n");
    tree_put("live/sys/class/infiniband_verbs/abi_version", "6\n");
    tree_put("live/sys/class/infiniband_verbs/uverbs0/ibdev", "bnxt_re0\n");
    tree_put("live/sys/class/infiniband_verbs/uverbs0/abi_version", "60\n");
    tree_put("live/sys/class/infiniband_verbs/uverbs0/dev", "231:192\n");
    tree_put("live/sys/class/infiniband/bnxt_re0/device/modalias",
             "pci:v000014E4d00001750sv000014E4sd00000000bc02sc00i00\n");
    tree_put("live/dev/infiniband/uverbs0", "");
    assert_contains(
        text_at(select_one(live_findings(""), "{'id': 'verbs-abi-mismatch'}"), "message"),
        "kernel ABI of 60");
}

static void each_device_is_asked_for_an_rc_queue_pair(void **state)
{
    (void)state;
    run_expecting(0, "rm -rf live");
    port_write("live", "good_0");
    port_write("live", "ud_only_0");
    json_t *found = live_findings("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" BUILD_DIR
                                  "/tests/net/libfake_verbs.so");
    assert_int_equal(json_array_size(found), 1);
    const char *message = text_at(select_one(found, "{'id': 'verbs-no-rc'}"), "message");
    assert_contains(message, "ud_only_0:1");
    assert_lacks(message, "good_0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_fabric_has_no_finding_and_its_capture_no_address),
        cmocka_unit_test(a_faulty_provider_is_named),
        cmocka_unit_test(net_devices_must_name_a_live_port),
        cmocka_unit_test(rc_needs_a_transport_to_wire_it_up),
        cmocka_unit_test(a_gid_that_cannot_be_routed_is_found),
        cmocka_unit_test(gpu_memory_needs_dmabuf_or_peer_memory),
        cmocka_unit_test(a_later_ucx_finds_dmabuf_without_boot),
        cmocka_unit_test(the_real_libibverbs_is_asked_about_the_abi),
        cmocka_unit_test(each_device_is_asked_for_an_rc_queue_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
