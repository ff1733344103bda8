#include "launcher/host.h"

#include "base/numbers.h"
#include "base/text.h"
#include "shared/tree.h"

/* libdrm tells GPUs apart by the card that sysfs lists beside each render node. */
static bool write_drm_nodes(const struct gpu *gpu, int card)
{
    unsigned minor = gpu->render_minor;
    return tree_mark((struct mark){MARK_RENDER, minor}, "/dev/dri/renderD%u", minor) &&
           tree_write("", "/dev/dri/card%d", card) &&
           tree_make_folder("/sys/dev/char/226:%u/device/drm/card%d", minor, card) &&
           tree_make_folder("/sys/dev/char/226:%u/device/drm/renderD%u", minor, minor);
}

static const char *partition_mode(const struct topology *topology, const struct gpu *gpu)
{
    const char *properties = topology->nodes[gpu->node].properties;
    if (gpu->gfx_version >= 90400 && record_get(properties, "num_xcc") == 1)
        return "CPX\n";
    return topology_partitions_of(gpu) == 1   ? "SPX\n"
           : topology_partitions_of(gpu) == 2 ? "DPX\n"
                                              : "QPX\n";
}

static bool write_pci_device(const struct topology *topology, const struct gpu *gpu)
{
    const char *link = topology_host_link(topology, gpu->node);
    const char *speed =
        record_get(link, "max_bandwidth") >= 64000 ? "32.0 GT/s PCIe\n" : "16.0 GT/s PCIe\n";
    bool partitionable = gpu->gfx_version >= 90400 && gpu->gfx_version < 100000;
    char device[16];
    TEXT_FORMAT(device, "0x%04x\n", gpu->device_id);
    const char *const texts[][2] = {
        {"vendor", "0x1002\n"},
        {"device", device},
        {"class", partitionable               ? "0x120000\n"
                  : gpu->gfx_version < 100000 ? "0x038000\n"
                                              : "0x030000\n"},
        {"current_link_speed", speed},
        {"max_link_speed", speed},
        {"current_link_width", "16\n"},
        {"max_link_width", "16\n"},
        {"gpu_busy_percent", "0\n"},
        {"iommu_group/type", "identity\n"},
        {"current_compute_partition", partitionable ? partition_mode(topology, gpu) : NULL},
        {"current_memory_partition", partitionable ? "NPS1\n" : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i][1] && !tree_write(texts[i][1], PCI_SYSFS "/%s/%s", gpu->pci, texts[i][0]))
            return false;
    const struct node *node = &topology->nodes[gpu->node];
    if (node->has_socket &&
        !tree_write_number(node->socket, PCI_SYSFS "/%s/xgmi_physical_id", gpu->pci))
        return false;
    return tree_write_number(record_get(link, "node_to"), PCI_SYSFS "/%s/numa_node", gpu->pci) &&
           tree_write_number(gpu->vram_bytes, PCI_SYSFS "/%s/mem_info_vram_total", gpu->pci) &&
           tree_write_number(gpu->vram_used_bytes, PCI_SYSFS "/%s/mem_info_vram_used", gpu->pci) &&
           tree_write_number(gpu->large_bar ? gpu->vram_bytes : 256 * MIB,
                             PCI_SYSFS "/%s/mem_info_vis_vram_total", gpu->pci);
}

/* --host-memory looks like a container's limit, so that a program can plan for it. */
static bool write_cgroup(void)
{
    return tree_write("0::/\n", "/proc/self/cgroup") &&
           tree_write_number(sim->host_limit_bytes, CGROUP_SYSFS "/memory.max") &&
           tree_write_number(0, CGROUP_SYSFS "/memory.current");
}

bool host_write(const struct topology *topology)
{
    bool written = tree_mark((struct mark){MARK_KFD, 0}, "/dev/kfd") &&
                   tree_make_folder(KFD_SYSFS "/proc") && tree_make_folder(PCI_SYSFS) &&
                   tree_link("../../devices/virtual/kfd/kfd", "/sys/class/kfd/kfd") &&
                   tree_write(sim->kfd_minor < KFD_MINOR_PINS_ENGINES    ? "6.8.5\n"
                              : sim->kfd_minor == KFD_MINOR_PINS_ENGINES ? "6.10.5\n"
                                                                         : "6.16.13\n",
                              "/sys/module/amdgpu/version") &&
                   tree_write("-1\n", "/sys/module/amdgpu/parameters/gpu_recovery") &&
                   tree_write("0\n", "/proc/sys/kernel/numa_balancing") &&
                   (!sim->host_limit_bytes || write_cgroup());
    for (int i = 0; i < sim->gpu_count && written; i++) {
        const struct gpu *gpu = &sim->gpus[i];
        /* A capture knows nothing of a GPU that was hidden from it. */
        written = gpu->hidden || (write_drm_nodes(gpu, i) && write_pci_device(topology, gpu));
    }
    return written;
}
