/* Each finding, provoked by editing a healthy machine's capture. */
#include "topology/tree.h"

#include <string.h>

#include "base/numbers.h"
#include "commands/doctor/findings.h"

#define GPU1_PCI "root/sys/bus/pci/devices/0000:0d:00.0"

/* Shell functions for the edits. Nodes 2 to 5 are gpu0 to gpu3; io_links/1 leads to the next. */
static const char EDITS[] =
    "put() { mkdir -p \"${1%/*}\"; echo \"$2\" >\"$1\"; }\n"
    "key() { sed -i \"/^$2 /d\" nodes/$1/properties; [ -z \"$3\" ] || echo $2 $3 "
    ">>nodes/$1/properties; }\n"
    "mask() { key $1 recommended_sdma_engine_id_mask $2; }\n"
    "record() { echo \"{\\\"schema\\\": 1, $1}\" >capture.json; }\n"
    "fails() { record \"\\\"unreadable\\\": [{\\\"path\\\": \\\"$1\\\", \\\"error\\\": "
    "\\\"$2\\\"}]\"; }\n"
    "pcie() { d=root/sys/bus/pci/devices/$1; put $d/current_link_speed \"$2 GT/s PCIe\";"
    " put $d/current_link_width $3; put $d/max_link_speed '32.0 GT/s PCIe';"
    " put $d/max_link_width 16; }\n"
    "hold() { put root/proc/77/comm vllm; for q in $(seq $3); do"
    " d=root/sys/class/kfd/kfd/proc/77/queues/$q; put $d/gpuid $1; put $d/type $2; done; }\n";

struct provocation {
    const char *id;
    const char *severity;
    const char *says; /* in the message or the fix */
    const char *edit;
    const char *environment;
};

static const struct provocation PROVOCATIONS[] = {
    {"no-driver", "error", "no AMD or NVIDIA GPU", "rm -r nodes/[2-5]", ""},
    {"no-driver", "error", "modprobe amdgpu",
     "rm -r nodes/[2-5]; put " GPU1_PCI "/vendor 0x1002; put " GPU1_PCI "/class 0x120000", ""},
    {"kfd-missing", "error", "--device /dev/kfd", "fails /dev/kfd ENOENT", ""},
    {"kfd-denied", "error", "usermod -aG render", "fails /dev/kfd EACCES", ""},
    {"kfd-denied", "error", "device cgroup", "fails /dev/kfd EPERM", ""},
    {"kfd-unresponsive", "error", "timed out", "fails /dev/kfd ETIMEDOUT", ""},
    {"render-node-denied", "error", "--group-add render", "fails /dev/dri/renderD129 EACCES", ""},
    {"render-node-missing", "warning", "renderD129 (node 3)", "fails /dev/dri/renderD129 ENOENT",
     ""},
    {"too-many-link-records", "error", "6 lead to node 2",
     "for n in 3 4 5; do cp -r nodes/$n/io_links/{1,4}; key $n io_links_count 5; done", ""},
    {"gpus-hidden", "info", "cgroup (EPERM) hides 1 of 4 GPUs: node 4",
     "fails nodes/4/properties EPERM", ""},
    {"gpus-hidden", "info", "CUDA_VISIBLE_DEVICES=3,1 hides 2", "", "CUDA_VISIBLE_DEVICES=3,1"},
    {"no-visible-gpu", "error", "HIP_VISIBLE_DEVICES=", "", "HIP_VISIBLE_DEVICES="},
    {"visibility-cut-short", "warning", "the entry ' 1'", "", "HIP_VISIBLE_DEVICES='0, 1'"},
    {"visibility-cut-short", "warning", "'9' is out of range", "", "ROCR_VISIBLE_DEVICES=0,9,1"},
    {"visibility-cut-short", "warning", "names a GPU again", "", "ROCR_VISIBLE_DEVICES=0,0,1"},
    {"visibility-applied-twice", "warning", "within the 2 that ROCR_VISIBLE_DEVICES=1,2 leaves", "",
     "ROCR_VISIBLE_DEVICES=1,2 HIP_VISIBLE_DEVICES=1,2"},
    {"visibility-applied-twice", "warning", "Unset CUDA_VISIBLE_DEVICES", "",
     "ROCR_VISIBLE_DEVICES=1,0 CUDA_VISIBLE_DEVICES=1,0"},
    {"visibility-applied-twice", "warning", "that the container leaves",
     "fails nodes/2/properties EPERM", "HIP_VISIBLE_DEVICES=1,2,3"},
    {"visibility-overridden", "info", "no effect", "",
     "HIP_VISIBLE_DEVICES=0 CUDA_VISIBLE_DEVICES=1"},
    {"topology-inconsistent", "warning", "nodes/2/properties", "key 2 io_links_count 9", ""},
    {"kfd-too-old", "warning", "KFD 1.16", "record '\"kfd_version\": \"1.16\"'", ""},
    {"mask-absent", "warning", "gpu0:gpu1; gpu1:gpu0", "mask 2/io_links/1; mask 3/io_links/1", ""},
    {"mask-absent", "warning", "gpu0:host", "mask 2/io_links/0 0", ""},
    {"mask-out-of-range", "warning", "gpu0:gpu1 has mask 0x10000", "mask 2/io_links/1 65536", ""},
    {"mask-one-way", "warning", "gpu0:gpu1", "mask 2/io_links/1 0", ""},
    {"xgmi-link-missing", "warning", "are in one hive); gpu1:gpu0", "rm -r nodes/[23]/io_links/1",
     ""},
    {"xgmi-link-missing", "warning", "joins every GPU to every other",
     "key 2 hive_id 0; rm -r nodes/2/io_links/[1-3]", ""},
    {"uncorrectable-errors", "warning", "gpu1 has 3 uncorrectable xGMI",
     "put " GPU1_PCI "/ras/aca_xgmi_wafl $'ue: 3\\nce: 0\\nde: 0'", ""},
    {"corrected-errors", "info",
     "a bridge above gpu1 has 7 correctable PCIe errors at 0000:0b:00.0",
     "put root/sys/bus/pci/devices/0000:0b:00.0/aer_dev_correctable 'TOTAL_ERR_COR 7'; record "
     "'\"pci_bridges\": {\"0000:0d:00.0\": [\"0000:0b:00.0\"]}'",
     ""},
    {"kernel-log", "warning", "latest first: amdgpu 0000:05:00.0: amdgpu: GPU reset begin!.",
     "put root/dev/kmsg $'6,1,0,-;amdgpu 0000:05:00.0: Direct firmware load failed with error "
     "-2\\n3,2,0,-;amdgpu 0000:05:00.0: amdgpu: GPU reset "
     "begin!'",
     ""},
    {"integrated-gpu", "warning", "ROCR_VISIBLE_DEVICES=0,2,3", "key 3 gfx_target_version 100306",
     ""},
    {"ipc-unavailable", "warning", "IPC_MODE_LEGACY=0",
     "put root/sys/module/amdgpu/parameters/gpu_recovery -1", ""},
    {"bar-out-of-reach", "warning", "44-bit DMA mask",
     "rm -r nodes/2/io_links/1; put root/sys/bus/pci/devices/0000:05:00.0/dma_mask_bits 44; "
     "put " GPU1_PCI "/resource '0x380000000000 0x3807ffffffff 0x0'",
     ""},
    {"kfd-denied", "error", "supplementalGroups", "fails /dev/kfd EACCES",
     "KUBERNETES_SERVICE_HOST=pod"},
    {"no-driver", "error", "This is WSL", "rm -r nodes/[2-5]; put root/dev/dxg ''", ""},
    {"link-one-way", "warning", "gpu0:gpu1 has none", "rm -r nodes/2/io_links/1", ""},
    {"xgmi-link-slow", "warning", "gpu0:gpu2 (the driver states 32000 MB/s against 64000",
     "key 2/io_links/2 max_bandwidth 32000", ""},
    {"xgmi-link-slow", "warning", "weight 30", "key 2/io_links/2 weight 30", ""},
    {"no-peer-path", "info", "gpu0:gpu1", "key 2/io_links/1 flags 17", ""},
    {"pcie-link-degraded", "warning", "gpu1 (0000:0d:00.0) runs at 16 GT/s x16",
     "pcie 0000:0d:00.0 16.0 16", ""},
    {"pcie-link-degraded", "warning", "32 GT/s x8 and can do 32 GT/s x16",
     "pcie 0000:0d:00.0 32.0 16; pcie 0000:0b:00.0 32.0 8;"
     "record '\"pci_bridges\": {\"0000:0d:00.0\": [\"0000:0b:00.0\"]}'",
     ""},
    {"pcie-link-degraded", "info", "idle",
     "key 3 device_id 29772; key 3 gfx_target_version 110000; key 3 num_sdma_xgmi_engines 0;"
     "pcie 0000:0d:00.0 2.5 16",
     ""},
    /* An Instinct part that the table lacks. */
    {"pcie-link-degraded", "warning", "runs at 2.5 GT/s",
     "key 3 device_id 29951; pcie 0000:0d:00.0 2.5 16", ""},
    {"iommu-translating", "warning", "iommu=pt", "put " GPU1_PCI "/iommu_group/type DMA-FQ", ""},
    {"numa-balancing", "warning", "sysctl", "put root/proc/sys/kernel/numa_balancing 1", ""},
    {"near-memory-unusable", "warning", "host1, nearest to gpu2-gpu3",
     "key 1/mem_banks/0 size_in_bytes 0", ""},
    {"small-bar", "warning", "BAR of gpu1, gpu3",
     "key 5/mem_banks/0 heap_type 2; put " GPU1_PCI "/mem_info_vis_vram_total 268435456;"
     "put " GPU1_PCI "/mem_info_vram_total 206158430208",
     ""},
    {"engines-full", "warning", "gpu1 has 16 of 16 host-facing", "hold 1001 1 16", ""},
    {"engines-full", "error", "pid 77 (vllm)", "hold 1001 1 16", "HIP_VISIBLE_DEVICES=1"},
    {"engines-full", "warning", "8 of 112 xGMI", "hold 1001 4 8", ""},
    {"gpu-in-use", "info", "gpu1 by pid 77 (vllm)", "hold 1001 0 9", ""},
    {"no-xgmi-engines", "info", "leaves gpu0-gpu1 no xGMI engines",
     "key 3 location_id 1281; for n in 2 3; do key $n num_sdma_xgmi_engines 0;"
     "key $n/io_links/1 weight 13; done",
     ""},
    {"engine-hangs-reported", "warning", "gpu2: on MI308X", "key 4 device_id 29858", ""},
    {"sdma-unsupported", "warning", "of gpu1,", "key 3 gfx_target_version 120500", ""},
    {"sdma-experimental", "info", "--experimental", "key 3 gfx_target_version 110000", ""},
    {"engine-reset-available", "info", "without resetting the GPU", "", ""},
    {"engine-reset-unavailable", "info", "of gpu3 alone", "key 5 capability2", ""},
    {"gpu-recovery-off", "warning", "gpu_recovery",
     "put root/sys/module/amdgpu/parameters/gpu_recovery 0", ""},
    {"sdma-disabled", "warning", "HSA_ENABLE_SDMA=0", "", "HSA_ENABLE_SDMA=0"},
    {"sdma-disabled", "warning", "HSA_ENABLE_PEER_SDMA=0", "", "HSA_ENABLE_PEER_SDMA=0"},
    {"setting-ignored", "warning", "=off?[1m has no effect", "", "HSA_ENABLE_SDMA=$'off\\e[1m'"},
    {"fine-grain-pcie", "warning", "fine-grained", "", "HSA_FORCE_FINE_GRAIN_PCIE=1"},
    {"copy-setting", "warning", "ROC_P2P_SDMA_SIZE=0", "", "ROC_P2P_SDMA_SIZE=0"},
    {"gfx-overridden", "warning", "another model", "", "HSA_OVERRIDE_GFX_VERSION=11.0.0"},
    {"ucx-tls-drops-gpu", "warning", "for host memory", "", "UCX_TLS=sm,self,tcp"},
    {"ucx-tls-drops-gpu", "warning", "drops rocm_copy", "", "UCX_TLS=^rocm"},
    {"ucx-tls-drops-gpu", "warning", "drops rocm_ipc", "", "UCX_TLS=tcp,rocm_copy"},
    {"ucx-tls-no-wire-up", "warning", "wire-up", "", "UCX_TLS=rocm,self,cma"},
    {"ucx-tls-no-wire-up", "warning", "wire-up", "", "UCX_TLS=^sm,tcp,ib"},
    {"captured-environment", "info", "UCX_TLS=?x",
     "record '\"environment\": {\"UCX_TLS\": \"\\u001bx\"}'", ""},
};

static struct outcome doctor_after(const char *edit, const char *environment)
{
    tree_write("m", (struct tree){.packages = 4, .xgmi_engines = 14});
    return run("%s(cd m; %s\n); %s sdmabench doctor --topology m --format json", EDITS,
               edit[0] ? edit : ":", environment);
}

static void each_fault_gets_its_finding_and_a_fix(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(PROVOCATIONS); i++) {
        const struct provocation *provocation = &PROVOCATIONS[i];
        struct outcome outcome = doctor_after(provocation->edit, provocation->environment);
        json_t *finding =
            select_one(array_at(parse_json(outcome.out), "findings"),
                       "{'id': '%s', 'severity': '%s'}", provocation->id, provocation->severity);
        assert_true(strlen(text_at(finding, "fix")) > 10);
        assert_contains(format_text("%s %s", text_at(finding, "message"), text_at(finding, "fix")),
                        provocation->says);
        assert_int_equal(outcome.exit_code, strcmp(provocation->severity, "error") == 0 ? 5 : 0);
    }
}

static void what_is_healthy_gets_no_warning(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"", ""},
        {"pcie 0000:0d:00.0 32.0 16; pcie 0000:05:00.0 Unknown 255", "UCX_TLS=all"},
        {"put " GPU1_PCI "/iommu_group/type identity", "UCX_TLS=sm,self,rocm HSA_ENABLE_SDMA=1"},
        {"put root/proc/sys/kernel/numa_balancing 2", "UCX_TLS=rc_x,rocm"},
        {"key 3 device_id 29877; pcie 0000:0d:00.0 2.5 1", ""}, /* a virtual function */
        {"pcie 0000:0d:00.0 32.0 16; pcie 0000:0b:00.0 16.0 16;"
         "put root/sys/bus/pci/devices/0000:0b:00.0/vendor 0x1b36;"
         "record '\"pci_bridges\": {\"0000:0d:00.0\": [\"0000:0b:00.0\"]}'",
         ""},
        {"hold 1001 1 2", "UCX_TLS=^ib,tcp"},
        {"fails nodes/4/properties EPERM", "ROCR_VISIBLE_DEVICES=0,1 CUDA_VISIBLE_DEVICES=0,1"},
        {"", "ROCR_VISIBLE_DEVICES=3,2 HIP_VISIBLE_DEVICES=1"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct outcome outcome = doctor_after(CASES[i][0], CASES[i][1]);
        assert_int_equal(outcome.exit_code, 0);
        assert_lacks(outcome.out, "\"warning\"");
    }
}

static const char *no_variable(const char *name)
{
    (void)name;
    return NULL;
}

static const char *ids_given(struct machine *machine, struct library_state runtime,
                             struct library_state ucx)
{
    static struct findings findings;
    struct host_state host;
    struct error error;
    assert_true(host_state_read(machine, &host, &error));
    findings_collect(&(struct evidence){.machine = machine,
                                        .host = &host,
                                        .variable = no_variable,
                                        .runtime = runtime,
                                        .ucx = ucx},
                     &findings);
    host_state_free(&host);
    const char *ids = "";
    for (size_t i = 0; i < findings.count; i++)
        ids = format_text("%s%s ", ids, findings.items[i].id);
    return ids;
}

static void libraries_are_judged_by_what_their_workers_say(void **state)
{
    (void)state;
    const struct library_state fine = {LIBRARY_PRESENT, "7.0.2", ""};
    const struct library_state old = {LIBRARY_PRESENT, "6.4.1", ""};
    const struct library_state limited = {LIBRARY_PRESENT, "1.22.0", "no GPU memory"};
    const struct library_state missing = {LIBRARY_MISSING, "", "not found"};
    tree_write("m", (struct tree){.packages = 2, .xgmi_engines = 14});
    tree_set(tree_node("m", 1), "gfx_target_version", "90500");
    struct machine *machine = tree_load("m");
    assert_string_equal(ids_given(machine, fine, fine), "gpus-differ engine-reset-available ");
    assert_contains(ids_given(machine, old, fine), "hip-too-old");
    assert_lacks(ids_given(machine, (struct library_state){LIBRARY_PRESENT, "6.5.0", ""}, fine),
                 "hip-too-old");
    assert_contains(ids_given(machine, missing, fine), "hip-unavailable");
    assert_contains(ids_given(machine, fine, limited), "ucx-without-rocm");
    assert_contains(ids_given(machine, fine, missing), "ucx-unavailable");
    assert_lacks(
        ids_given(machine, missing, (struct library_state){LIBRARY_PRESENT, "1.22.0", "not found"}),
        "ucx");
    machine->vendor = VENDOR_NVIDIA;
    assert_string_equal(ids_given(machine, old, limited), "sdma-unavailable ucx-without-cuda ");
}

static void real_machines_get_the_findings_that_they_should(void **state)
{
    (void)state;
    const char *command = "sdmabench doctor --format json --topology";
    struct outcome outcome = run_expecting(0, "%s %s", command, captured_tree("mi210-8gpu-2hives"));
    assert_lacks(outcome.out, "\"warning\"");
    select_one(array_at(parse_json(outcome.out), "findings"), "{'id': 'mask-one-way'}");

    outcome = run_expecting(0, "%s %s", command, captured_tree("mi308x-cpx-32part-nomask"));
    json_t *findings = array_at(parse_json(outcome.out), "findings");
    assert_int_equal(json_array_size(select_all(findings, "{'severity': 'warning'}")), 2);
    select_one(findings, "{'id': 'mask-absent'}");
    select_one(findings, "{'id': 'engine-hangs-reported'}");
    select_one(findings, "{'id': 'no-xgmi-engines'}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_gets_its_finding_and_a_fix),
        cmocka_unit_test(what_is_healthy_gets_no_warning),
        cmocka_unit_test(libraries_are_judged_by_what_their_workers_say),
        cmocka_unit_test(real_machines_get_the_findings_that_they_should),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
