#include "launcher/host.h"

#include <errno.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "shared/health.h"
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

/* Where a capture has the bridges above a GPU, its folder lies below theirs, as in sysfs. */
static bool link_below_bridges(const struct topology *topology, const struct gpu *gpu)
{
    const json_t *bridges =
        json_object_get(json_object_get(topology->notes, "pci_bridges"), gpu->pci);
    struct text path = {"/devices/pci0000:00"};
    for (size_t i = json_array_size(bridges); i-- > 0;) {
        const char *bridge = json_string_value(json_array_get(bridges, i));
        if (bridge && strchr(bridge, ':') && !strchr(bridge, '/'))
            TEXT_APPEND(path.text, "/%s", bridge);
    }
    TEXT_APPEND(path.text, "/%s", gpu->pci);
    return json_array_size(bridges) == 0 || (tree_make_folder("/sys%s", path.text) &&
                                             (tree_link(text_of("../../..%s", path.text).text,
                                                        text_of(PCI_SYSFS "/%s", gpu->pci).text) ||
                                              errno == EEXIST));
}

/* A described Instinct card has a serial number, a slot and error counters. A capture brings its
 * own. */
static bool write_card(const struct topology *topology, const struct gpu *gpu)
{
    uint64_t unique_id = record_get(topology->nodes[gpu->node].properties, "unique_id");
    if (topology->capture[0] || gpu->gfx_version >= 100000 ||
        strcmp(strchr(gpu->pci, '.'), ".0") != 0)
        return true;
    bool written = tree_write(text_of("SIM%09u\n", (unsigned)(unique_id % 1000000000)).text,
                              PCI_SYSFS "/%s/serial_number", gpu->pci) &&
                   tree_write(text_of("%.*s\n", (int)strcspn(gpu->pci, "."), gpu->pci).text,
                              SLOTS_SYSFS "/%u/address", gpu->node);
    for (enum error_block block = 0; block < BLOCK_COUNT; block++)
        written = written && health_write_counts(gpu, block);
    return written;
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
        {"uevent", "DRIVER=amdgpu\n"},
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

/* The kernel's own module has no version. */
static bool write_driver_version(void)
{
    return sim->is_mainline || tree_write(sim->kfd_minor < KFD_MINOR_PINS_ENGINES    ? "6.8.5\n"
                                          : sim->kfd_minor == KFD_MINOR_PINS_ENGINES ? "6.10.5\n"
                                                                                     : "6.16.13\n",
                                          "/sys/module/amdgpu/version");
}

bool host_write(const struct topology *topology)
{
    bool written = tree_mark((struct mark){MARK_KFD, 0}, "/dev/kfd") &&
                   tree_make_folder(KFD_SYSFS "/proc") && tree_make_folder(PCI_SYSFS) &&
                   tree_write("", KERNEL_LOG_FILE) &&
                   tree_link("../../devices/virtual/kfd/kfd", "/sys/class/kfd/kfd") &&
                   write_driver_version() &&
                   tree_write("-1\n", "/sys/module/amdgpu/parameters/gpu_recovery") &&
                   tree_write("0\n", "/proc/sys/kernel/numa_balancing") &&
                   (!sim->host_limit_bytes || write_cgroup());
    for (int i = 0; i < sim->gpu_count && written; i++) {
        const struct gpu *gpu = &sim->gpus[i];
        /* A capture knows nothing of a GPU that was hidden from it. */
        written = gpu->hidden || (write_drm_nodes(gpu, i) && link_below_bridges(topology, gpu) &&
                                  write_pci_device(topology, gpu) && write_card(topology, gpu));
    }
    return written;
}
