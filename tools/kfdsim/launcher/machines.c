/*
 * The described machines. They are invented, with values seen in public captures and samples.
 * Links and masks follow kfd_crat.c and kfd_topology.c of the Linux amdkfd driver.
 */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "launcher/topology.h"
#include "launcher/usage.h"

struct part {
    uint32_t device_id, gfx_version, simds, arrays, units_per_array, dies, lds_kib, clock_mhz;
    uint32_t engines, slots, firmware, sdma_firmware, capability;
    uint32_t host_mbps, xgmi_mbps;
    uint64_t vram_bytes;
    bool resets_engines, small_bar;
};

/* clang-format off */
static const struct part mi300x = {0x74a1, 90402, 1216, 32, 10, 8, 64, 2100,
    16, 8, 192, 25, 2893521536, 64000, 64000, 206141652992, true, false};
static const struct part mi300x_vf = {0x74b5, 90402, 1216, 32, 10, 8, 64, 2100,
    16, 8, 177, 24, 2893521536, 64000, 64000, 205822885888, false, false};
static const struct part mi355x = {0x75a3, 90500, 1024, 32, 9, 8, 160, 2400,
    16, 8, 36, 12, 2889327232, 64000, 76000, 309220868096, true, false};
static const struct part mi308x = {DEVICE_MI308X, 90402, 320, 16, 10, 4, 64, 1420,
    8, 8, 177, 24, 2893521536, 64000, 64000, 206141652992, true, false};
static const struct part mi300a = {DEVICE_MI300A, 90402, 912, 24, 10, 6, 64, 2100,
    12, 8, 177, 24, 2893521536, 819200, 64000, 101153112064, true, false};
static const struct part mi210 = {0x740f, 90010, 416, 8, 14, 1, 64, 1700,
    5, 8, 92, 9, 746037888, 32000, 50000, 68702699520, false, false};
static const struct part rx7900 = {0x744c, 110000, 192, 12, 8, 1, 64, 2371,
    2, 6, 2590, 21, 671326848, 32000, 0, 25753026560, false, true};
/* clang-format on */

struct description {
    const char *name;
    const struct part *part;
    unsigned cpus, packages, partitions, hive_packages, kfd_minor;
    bool virtual_function;
};

static const struct description descriptions[] = {
    {"mi300x", &mi300x, 2, 8, 1, 8, 17, false},      {"mi355x", &mi355x, 2, 8, 1, 8, 18, false},
    {"mi300x-vf", &mi300x_vf, 2, 8, 1, 8, 17, true}, {"mi300x-cpx", &mi300x, 2, 8, 8, 8, 17, false},
    {"mi308x", &mi308x, 2, 8, 1, 8, 17, false},      {"mi300a", &mi300a, 4, 4, 1, 4, 17, false},
    {"mi210", &mi210, 2, 8, 1, 4, 17, false},        {"radeon", &rx7900, 1, 2, 1, 0, 17, false},
};

/* The engine that the driver recommends from one physical socket (row) to another. */
static const uint8_t socket_engines[BOARD_SOCKETS][BOARD_SOCKETS] = {
    {0, 14, 12, 2, 4, 8, 10, 6}, {14, 0, 2, 10, 8, 4, 6, 12}, {10, 2, 0, 12, 14, 6, 4, 8},
    {2, 12, 10, 0, 6, 14, 8, 4}, {4, 8, 14, 6, 0, 10, 12, 2}, {8, 4, 6, 14, 12, 0, 2, 10},
    {10, 6, 4, 8, 12, 2, 0, 14}, {6, 12, 8, 4, 2, 10, 14, 0},
};

/* Packages in node order. No package sits in the socket of its own number. */
static const uint8_t package_sockets[8] = {3, 0, 1, 2, 7, 4, 5, 6};
static const uint8_t package_buses[8] = {0x05, 0x15, 0x65, 0x75, 0x85, 0x95, 0xe5, 0xf5};

enum {
    HOST_MASK = 3,
    FLAG_ENABLED = 1,
    FLAG_NON_COHERENT = 2,
};

struct link {
    unsigned type, weight, min_mbps, max_mbps, mask, flags;
};

static void add_link(struct topology *topology, enum list_kind kind, unsigned from, unsigned to,
                     struct link link)
{
    struct record_list *list = &topology->nodes[from].lists[kind];
    list->records[list->count++] = record_format(
        "type %u\nversion_major 0\nversion_minor 0\nnode_from %u\nnode_to %u\nweight %u\n"
        "min_latency 0\nmax_latency 0\nmin_bandwidth %u\nmax_bandwidth %u\n"
        "recommended_transfer_size 0\n" MASK_KEY " %u\nflags %u\n",
        link.type, from, to, link.weight, link.min_mbps, link.max_mbps, link.mask, link.flags);
}

static unsigned xgmi_engines(const struct description *machine)
{
    return machine->part->engines / machine->partitions - 2;
}

unsigned machine_wired_engine(unsigned from_socket, unsigned to_socket, unsigned xgmi_engine_count)
{
    return socket_engines[from_socket][to_socket] / (xgmi_engine_count == 6 ? 2U : 1U);
}

static unsigned peer_mask(const struct description *machine, unsigned from, unsigned to)
{
    unsigned count = xgmi_engines(machine);
    unsigned pool = count ? ((1U << count) - 1) << 2 : HOST_MASK;
    if (machine->virtual_function || machine->partitions > 1 || machine->hive_packages != 8)
        return pool;
    unsigned engine = machine_wired_engine(package_sockets[from], package_sockets[to], count);
    return engine < 2 ? pool : 1U << engine;
}

static unsigned near_cpu(const struct description *machine, unsigned package)
{
    return package * machine->cpus / machine->packages;
}

static void link_to_cpus(const struct description *machine, struct topology *topology, unsigned gpu)
{
    const struct part *part = machine->part;
    bool apu = part->device_id == DEVICE_MI300A;
    unsigned node = machine->cpus + gpu;
    for (unsigned cpu = 0; cpu < machine->cpus; cpu++) {
        bool near = cpu == near_cpu(machine, gpu / machine->partitions);
        struct link link = {apu ? LINK_XGMI : LINK_PCIE, apu ? 45 : 52, 0, 0, 0, FLAG_ENABLED};
        if (near) {
            link.weight = apu ? 13 : 20;
            link.min_mbps = apu ? part->host_mbps : 0;
            link.max_mbps = part->host_mbps;
            /* The mask is set only on links that have a reverse, which needs a large BAR. */
            link.mask = part->small_bar ? 0 : HOST_MASK;
        }
        add_link(topology, near ? LIST_IO_LINKS : LIST_P2P_LINKS, node, cpu, link);
        link.flags |= apu ? 0 : FLAG_NON_COHERENT;
        if (!part->small_bar)
            add_link(topology, near ? LIST_IO_LINKS : LIST_P2P_LINKS, cpu, node, link);
    }
}

static void link_to_peer(const struct description *machine, struct topology *topology,
                         unsigned from, unsigned to)
{
    unsigned source = from / machine->partitions, target = to / machine->partitions;
    unsigned mbps = machine->part->xgmi_mbps, weight = 15;
    if (source / machine->hive_packages != target / machine->hive_packages) {
        add_link(topology, LIST_P2P_LINKS, machine->cpus + from, machine->cpus + to,
                 (struct link){LINK_PCIE, 72, 0, 0, from < to ? 0 : HOST_MASK,
                               FLAG_ENABLED | FLAG_NON_COHERENT});
        return;
    }
    if (machine->partitions > 1) {
        mbps = source == target ? 819200 : 0;
        weight = source == target ? 13 : 41;
    }
    add_link(topology, LIST_IO_LINKS, machine->cpus + from, machine->cpus + to,
             (struct link){LINK_XGMI, weight, mbps, mbps, peer_mask(machine, source, target),
                           FLAG_ENABLED});
}

static uint64_t made_up_id(uint64_t seed)
{
    return random_next(&seed);
}

static uint64_t hive_id(const struct description *machine, unsigned package)
{
    return machine->hive_packages ? made_up_id(100 + package / machine->hive_packages) : 0;
}

static void add_bank(struct node *node, unsigned heap_type, uint64_t bytes)
{
    node->lists[LIST_BANKS].records[node->lists[LIST_BANKS].count++] = record_format(
        "heap_type %u\nsize_in_bytes %" PRIu64 "\nflags 0\nwidth %u\nmem_clk_max %u\n", heap_type,
        bytes, heap_type ? 8192U : 64U, heap_type ? 1300U : 4800U);
}

static void describe_cpu(const struct description *machine, struct node *node, unsigned cpu)
{
    node->present = true;
    add_bank(node, 0, 1024 * GIB);
    node->properties = record_format(
        "cpu_cores_count 96\nsimd_count 0\nmem_banks_count 1\ncaches_count 0\nio_links_count %u\n"
        "p2p_links_count %u\ncpu_core_id_base %u\nsimd_id_base 0\nmax_waves_per_simd 0\n"
        "lds_size_in_kb 0\ngds_size_in_kb 0\nnum_gws 0\nwave_front_size 0\narray_count 0\n"
        "simd_arrays_per_engine 0\ncu_per_simd_array 0\nsimd_per_cu 0\nmax_slots_scratch_cu 0\n"
        "gfx_target_version 0\nvendor_id 0\ndevice_id 0\nlocation_id 0\ndomain 0\n"
        "drm_render_minor 0\nhive_id %" PRIu64 "\nnum_sdma_engines 0\nnum_sdma_xgmi_engines 0\n"
        "num_sdma_queues_per_engine 0\nnum_cp_queues 0\nmax_engine_clk_ccompute 2400\n",
        node->lists[LIST_IO_LINKS].count, node->lists[LIST_P2P_LINKS].count, cpu * 128,
        machine->part->device_id == DEVICE_MI300A ? hive_id(machine, 0) : 0);
}

static void describe_gpu(const struct description *machine, struct node *node, unsigned gpu)
{
    const struct part *part = machine->part;
    unsigned share = machine->partitions, package = gpu / share, partition = gpu % share;
    bool apu = part->device_id == DEVICE_MI300A, wave32 = part->gfx_version >= 100000;
    node->present = node->is_gpu = true;
    node->gpu_id = 1 + (42582 + gpu * 50177) % 65521;
    node->has_socket = machine->hive_packages && partition == 0; /* the others have no PCI device */
    node->socket = node->has_socket ? package_sockets[package] % machine->hive_packages : 0;
    node->name = record_format("ip discovery\n");
    add_bank(node, part->small_bar ? 2 : 1, part->vram_bytes / share);
    node->properties = record_format(
        "cpu_cores_count 0\nsimd_count %u\nmem_banks_count 1\ncaches_count 2\nio_links_count %u\n"
        "p2p_links_count %u\ncpu_core_id_base 0\nsimd_id_base %u\nmax_waves_per_simd %u\n"
        "lds_size_in_kb %u\ngds_size_in_kb 0\nnum_gws 64\nwave_front_size %u\narray_count %u\n"
        "simd_arrays_per_engine %u\ncu_per_simd_array %u\nsimd_per_cu %u\n"
        "max_slots_scratch_cu 32\ngfx_target_version %u\nvendor_id 4098\ndevice_id %u\n"
        "location_id %u\ndomain %u\ndrm_render_minor %u\nhive_id %" PRIu64 "\n"
        "num_sdma_engines 2\nnum_sdma_xgmi_engines %u\nnum_sdma_queues_per_engine %u\n"
        "num_cp_queues 24\nmax_engine_clk_fcompute %u\nlocal_mem_size 0\nfw_version %u\n"
        "capability %u\ncapability2 %d\ndebug_prop 1511\nsdma_fw_version %u\n"
        "unique_id %" PRIu64 "\nnum_xcc %u\nmax_engine_clk_ccompute 2400\n",
        part->simds / share, node->lists[LIST_IO_LINKS].count, node->lists[LIST_P2P_LINKS].count,
        2147487744U + 40 * gpu, wave32 ? 16U : 8U, part->lds_kib, wave32 ? 32U : 64U,
        part->arrays / share, wave32 ? 2U : 1U, part->units_per_array, wave32 ? 2U : 4U,
        part->gfx_version, part->device_id,
        apu ? 512 : (unsigned)package_buses[package] << 8 | partition, apu ? package : 0,
        128 + package * (part->dies > 1 ? 8 : 1) + partition, hive_id(machine, package),
        xgmi_engines(machine), part->slots, part->clock_mhz, part->firmware, part->capability,
        part->resets_engines, part->sdma_firmware, made_up_id(package), part->dies / share);
}

static void describe(const struct description *machine, struct topology *topology)
{
    unsigned gpus = machine->packages * machine->partitions;
    TEXT_FORMAT(topology->name, "%s", machine->name);
    topology->kfd_minor = machine->kfd_minor;
    for (unsigned from = 0; from < machine->cpus; from++)
        for (unsigned to = 0; to < machine->cpus; to++)
            if (from != to)
                add_link(topology, LIST_IO_LINKS, from, to, (struct link){1, 32, 0, 0, 0, 0});
    for (unsigned from = 0; from < gpus; from++) {
        link_to_cpus(machine, topology, from);
        for (unsigned to = 0; to < gpus && machine->hive_packages; to++)
            if (from != to)
                link_to_peer(machine, topology, from, to);
        describe_gpu(machine, &topology->nodes[machine->cpus + from], from);
    }
    for (unsigned cpu = 0; cpu < machine->cpus; cpu++)
        describe_cpu(machine, &topology->nodes[cpu], cpu);
}

bool machine_describe(const char *name, struct topology *topology)
{
    for (size_t i = 0; i < COUNT_OF(descriptions); i++) {
        if (strcmp(name, descriptions[i].name) == 0) {
            describe(&descriptions[i], topology);
            return true;
        }
    }
    return false;
}

void machine_names(char *text, size_t text_bytes)
{
    text[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(descriptions); i++)
        text_append(text, text_bytes, "%s%s", i ? ", " : "", descriptions[i].name);
}
