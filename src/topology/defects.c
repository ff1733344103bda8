#include "topology/defects.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/units.h"
#include "topology/host.h"
#include "topology/parts.h"

/* What older drivers state for any sound link: 16 lanes at 25 Gb/s (amdgpu_xgmi.c). */
#define LEAST_SOUND_XGMI_MBPS 50000

struct search {
    const struct machine *machine;
    defect_visitor *visit;
    void *context;
    size_t unreadable_count;
    bool is_guest;
};

__attribute__((format(printf, 3, 4))) static void
report(const struct search *search, struct defect defect, const char *format, ...)
{
    TEXT_APPEND_ARGUMENTS(defect.message, format);
    if (defect.gpu)
        TEXT_FORMAT(defect.pci, "%s", defect.gpu->pci);
    search->visit(search->context, &defect);
}

/* KFD passes over a GPU that is too old for it. Cards since Navi 10 have ids from 0x7310 on. */
static bool should_be_listed(const struct machine *machine, const struct pci_gpu *device)
{
    bool is_wanted =
        device->is_accelerator || (device->device_id >= 0x7310 && device->device_id < 0x8000);
    for (const struct node *gpu = machine->nodes; gpu != machine->nodes + machine->node_count;
         gpu++) {
        if (gpu->kind != NODE_GPU)
            continue;
        if (strcmp(gpu->pci, device->address) == 0 ||
            strcmp(pci_file(gpu, "").text, pci_device_file(device->address, "").text) == 0)
            return false;
        is_wanted |= gpu->device_id == device->device_id;
    }
    return is_wanted && !device->other_owner[0];
}

/* A container denies a GPU's record, and with it the address. Then only the counts can be compared.
 */
static void find_missing_gpus(const struct search *search)
{
    struct pci_gpus bus = pci_count_gpus(search->machine->files);
    size_t bound_count = 0;
    for (size_t i = 0; i < bus.listed_count; i++)
        bound_count +=
            should_be_listed(search->machine, &bus.listed[i]) && !bus.listed[i].is_unbound;
    for (const struct pci_gpu *device = bus.listed; device < bus.listed + bus.listed_count;
         device++) {
        struct defect defect = {.kind = DEFECT_GPU_MISSING};
        TEXT_FORMAT(defect.pci, "%s", device->address);
        if (should_be_listed(search->machine, device) &&
            (device->is_unbound || search->unreadable_count == 0))
            report(search, defect, "%s is on the PCI bus, but %s", device->address,
                   device->is_unbound ? "no driver has taken it" : "the driver has not set it up");
    }
    if (search->unreadable_count > 0 && bound_count > search->unreadable_count)
        report(search, (struct defect){.kind = DEFECT_GPU_MISSING},
               "the PCI bus has %s outside this container, but the driver lists only %zu",
               format_count(bound_count, "GPU").text, search->unreadable_count);
}

static void find_missing_partitions(const struct search *search, const struct node *gpu)
{
    static const char *const MODES[] = {"SPX", "DPX", "TPX", "QPX", "CPX", NULL};
    const uint32_t counts[] = {1, 2, 3, 4, (uint32_t)max_u64(part_of_gpu(gpu)->die_count, 2), 0};
    struct text mode =
        files_line(search->machine->files, pci_file(gpu, "current_compute_partition").text);
    uint32_t wanted_count = counts[name_index(MODES, mode.text)];
    /* A virtual function may be given a single partition. */
    if (gpu->partition_count < wanted_count && search->unreadable_count == 0 &&
        !gpu->is_virtual_function)
        report(search, (struct defect){.kind = DEFECT_PARTITION_MISSING, .gpu = gpu},
               "the mode %s makes at least %u partitions, but the driver lists %u", mode.text,
               wanted_count, gpu->partition_count);
}

static void find_missing_engines(const struct search *search, const struct node *gpu)
{
    uint32_t most_count = 0;
    for (size_t i = 0; i < search->machine->gpu_count; i++) {
        const struct node *other = search->machine->gpus[i];
        if (other->device_id == gpu->device_id && other->partition_count == 1 &&
            gpu->partition_count == 1)
            most_count = (uint32_t)max_u64(most_count, node_engine_count(other));
    }
    if (node_engine_count(gpu) < most_count && gpu_is_instinct(gpu) && !gpu->is_virtual_function)
        report(search, (struct defect){.kind = DEFECT_ENGINE_MISSING, .gpu = gpu},
               "the driver lists %s, and %u for another GPU of its model",
               format_count(node_engine_count(gpu), "SDMA engine").text, most_count);
}

bool gpu_reaches_host_by_pcie(const struct machine *machine, const struct node *gpu)
{
    const struct node *cpu = machine_cpu_node(machine, gpu->numa_node);
    const struct link *link = cpu ? node_link_to(gpu, cpu->id) : NULL;
    return !link || link->type != LINK_TYPE_XGMI;
}

/* Other cards lower the speed and width of an idle link to save power. */
static void find_slow_pcie(const struct search *search, const struct node *gpu)
{
    struct pcie_link link = pcie_link_read(search->machine, gpu);
    bool is_low = (link.lanes > 0 && link.lanes < link.possible_lanes) ||
                  (link.speed_gts > 0 && link.speed_gts < link.possible_speed_gts);
    if (is_low && gpu_is_instinct(gpu) && gpu_reaches_host_by_pcie(search->machine, gpu))
        report(search, (struct defect){.kind = DEFECT_PCIE_SLOW, .gpu = gpu},
               "PCIe runs at %g GT/s x%u and can do %g GT/s x%u", link.speed_gts, link.lanes,
               link.possible_speed_gts, link.possible_lanes);
}

static bool joins_packages(const struct machine *machine, const struct node *gpu,
                           const struct link *link)
{
    const struct node *peer = machine_node(machine, link->to_node);
    return link->type == LINK_TYPE_XGMI && peer && peer->kind == NODE_GPU &&
           peer->package != gpu->package;
}

/* What a GPU's best xGMI link has. A link is judged by the best of either of its GPUs. */
struct best_link {
    bool exists;
    uint64_t bandwidth_mbps;
    uint32_t weight;
};

static struct best_link best_link_of(const struct machine *machine, const struct node *gpu)
{
    struct best_link best = {.weight = UINT32_MAX};
    for (const struct link *link = gpu->links; link != gpu->links + gpu->link_count; link++) {
        best.exists |= joins_packages(machine, gpu, link);
        if (joins_packages(machine, gpu, link) && link->max_bandwidth_mbps > 0) {
            best.bandwidth_mbps = max_u64(best.bandwidth_mbps, link->max_bandwidth_mbps);
            best.weight = (uint32_t)min_u64(best.weight, link->weight);
        }
    }
    return best;
}

static void find_slow_xgmi(const struct search *search, struct defect defect,
                           const struct link *link, struct best_link best)
{
    defect.kind = DEFECT_XGMI_SLOW;
    if (link->max_bandwidth_mbps == 0)
        return;
    if (part_has(defect.gpu, HAS_UNEQUAL_LINKS))
        best = (struct best_link){.weight = UINT32_MAX};
    if (gpu_is_instinct(defect.gpu))
        best.bandwidth_mbps = max_u64(best.bandwidth_mbps, LEAST_SOUND_XGMI_MBPS);
    if (link->max_bandwidth_mbps < best.bandwidth_mbps)
        report(search, defect,
               "the driver states %" PRIu64 " MB/s against %" PRIu64 " for a sound link",
               link->max_bandwidth_mbps, best.bandwidth_mbps);
    else if (link->weight > best.weight)
        report(search, defect, "the driver states weight %u against %u, so it has more hops",
               link->weight, best.weight);
}

/* Why the two should be joined by xGMI, or NULL. A guest may be given GPUs without their links. */
static const char *reason_for_xgmi(const struct search *search, const struct node *gpu,
                                   const struct node *peer, bool board_has_links)
{
    if (gpu->hive_id != 0 && gpu->hive_id == peer->hive_id)
        return "the two GPUs are in one hive";
    if (gpu->device_id != peer->device_id || gpu->package == peer->package)
        return NULL;
    if (board_has_links)
        return generation_has(gpu, IS_MI300_FAMILY) ? "such a board joins every GPU to every other"
                                                    : NULL;
    return part_has(gpu, IS_ON_XGMI_BOARD) && !search->is_guest
               ? "this part is only made for xGMI boards"
               : NULL;
}

static void find_bad_xgmi(const struct search *search)
{
    const struct machine *machine = search->machine;
    struct best_link bests[MACHINE_MAX_NODES];
    bool board_has_links = false;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        bests[i] = best_link_of(machine, machine->gpus[i]);
        board_has_links |= bests[i].exists;
    }
    for (size_t i = 0; i < machine->gpu_count; i++) {
        for (size_t j = 0; j < machine->gpu_count; j++) {
            struct defect defect = {
                .kind = DEFECT_XGMI_MISSING, .gpu = machine->gpus[i], .peer = machine->gpus[j]};
            const struct link *link = node_link_to(defect.gpu, defect.peer->id);
            bool is_usable =
                link && link->type == LINK_TYPE_XGMI && !(link->flags & LINK_FLAG_NO_PEER_DMA);
            const char *reason = reason_for_xgmi(search, defect.gpu, defect.peer, board_has_links);
            if (i != j && !is_usable && reason)
                report(search, defect, "the driver lists no usable xGMI link, though %s", reason);
            else if (is_usable && joins_packages(machine, defect.gpu, link))
                find_slow_xgmi(search, defect, link,
                               (struct best_link){
                                   true, max_u64(bests[i].bandwidth_mbps, bests[j].bandwidth_mbps),
                                   (uint32_t)min_u64(bests[i].weight, bests[j].weight)});
        }
    }
}

void defects_visit(const struct machine *machine, defect_visitor *visit, void *context)
{
    if (machine->vendor != VENDOR_AMD)
        return;
    struct search search = {machine, visit, context, .is_guest = host_is_virtual_machine(machine)};
    for (size_t i = 0; i < machine->node_count; i++)
        search.unreadable_count += machine->nodes[i].kind == NODE_UNREADABLE;
    find_missing_gpus(&search);
    bool is_seen[MACHINE_MAX_NODES] = {0}; /* by package */
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        if (is_seen[gpu->package])
            continue;
        is_seen[gpu->package] = true;
        search.is_guest |= gpu->is_virtual_function || pcie_link_read(machine, gpu).is_emulated;
        find_missing_partitions(&search, gpu);
        find_missing_engines(&search, gpu);
        find_slow_pcie(&search, gpu);
    }
    find_bad_xgmi(&search);
}
