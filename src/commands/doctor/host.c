/* The way between the GPUs and host memory. Nothing here stops a copy. */
#include <inttypes.h>
#include <string.h>

#include "commands/doctor/findings.h"
#include "topology/defects.h"
#include "topology/parts.h"

static void check_pcie(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct cases degraded = {0};
    struct cases resting = {0};
    bool is_mistrained = false;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        struct pcie_link link = evidence->host->gpus[i].pcie;
        bool is_narrow = link.lanes > 0 && link.lanes < link.capable_lanes;
        bool is_slow = link.speed_gts > 0 && link.speed_gts < link.capable_speed_gts;
        if ((!is_narrow && !is_slow) || !gpu_reaches_host_by_pcie(machine, gpu) ||
            generation_has(gpu, IS_INTEGRATED))
            continue;
        /* Radeon and NVIDIA cards lower the speed of an idle link to save power. */
        bool may_rest = !gpu_is_instinct(gpu);
        is_mistrained |=
            link.lanes < link.possible_lanes || link.speed_gts < link.possible_speed_gts;
        cases_add(may_rest && !is_narrow ? &resting : &degraded,
                  "gpu%zu (%s) runs at %g GT/s x%" PRIu32 " and can do %g GT/s x%" PRIu32, i,
                  gpu->pci, link.speed_gts, link.lanes, link.capable_speed_gts, link.capable_lanes);
    }
    findings_add_cases(
        findings, SEVERITY_WARNING, "pcie-link-degraded", &degraded,
        "A PCIe link is trained below its capability, which caps host copies",
        is_mistrained
            ? "Compare LnkCap and LnkSta in `sudo lspci -vv` for the GPU and its bridges. Check "
              "the slot's generation and lanes in the BIOS, and reseat the card."
            : "The slot, or a bridge above it, can do no more. Move the card to a better slot, or "
              "check the slot's generation and lanes in the BIOS.");
    findings_add_cases(findings, SEVERITY_INFO, "pcie-link-degraded", &resting,
                       "A PCIe link is below its top speed, as an idle card's may be",
                       "Run doctor again during a copy; if the speed stays low, check the slot's "
                       "generation in the BIOS.");
}

bool bar_is_out_of_reach(const struct evidence *evidence, size_t gpu, size_t peer)
{
    const struct link *link =
        node_link_to(evidence->machine->gpus[peer], evidence->machine->gpus[gpu]->id);
    uint64_t bits = evidence->host->gpus[peer].address_bits;
    return gpu != peer && !(link && link->type == LINK_TYPE_XGMI) && bits > 0 && bits < 64 &&
           evidence->host->gpus[gpu].bar_end_address >> bits != 0;
}

/* An IOMMU that translates can give a far BAR a near address, and the driver then allows the copy.
 */
static void check_iommu(const struct evidence *evidence, struct findings *findings)
{
    struct ranges translated = NO_GPUS;
    struct cases far_bars = {0};
    for (size_t i = 0; i < evidence->machine->gpu_count; i++) {
        const struct gpu_state *states = evidence->host->gpus;
        if (strncmp(states[i].iommu_domain, "DMA", strlen("DMA")) == 0)
            ranges_add(&translated, i);
        size_t peer = 0;
        while (peer < evidence->machine->gpu_count && !bar_is_out_of_reach(evidence, i, peer))
            peer++;
        if (peer < evidence->machine->gpu_count)
            cases_add(&far_bars,
                      "gpu%zu's ends at 0x%" PRIx64 ", and gpu%zu has a %" PRIu64 "-bit DMA mask",
                      i, states[i].bar_end_address, peer, states[peer].address_bits);
    }
    if (translated.count > 0 && far_bars.count > 0)
        findings_add_cases(findings, SEVERITY_INFO, "iommu-translating", &far_bars,
                           "The IOMMU translates, which PCIe peer copies need here, because some "
                           "BARs lie too high for a peer to address",
                           "Keep the IOMMU as it is. Pass-through would end peer copies, unless "
                           "the BIOS first lowers its MMIO high base.");
    else if (translated.count > 0)
        findings_add(findings, SEVERITY_WARNING, "iommu-translating",
                     host_kernel_argument(evidence->machine->files, "iommu=pt").text[0]
                         ? "The kernel was already asked for pass-through, so something overrides "
                           "that. Look for memory encryption, or the BIOS's DMA protection, in "
                           "`sudo dmesg | grep -i iommu`."
                         : "Add iommu=pt to the kernel's command line and reboot.",
                     "The IOMMU translates every access of %s, which can slow host copies and "
                     "break PCIe peer copies.",
                     translated.text);
    else
        findings_add_cases(
            findings, SEVERITY_WARNING, "bar-out-of-reach", &far_bars,
            "PCIe peer copies can't run, because some BARs lie too high for a peer to address",
            "Lower the MMIO high base in the BIOS, so that the BARs lie within the DMA mask. Or "
            "boot with the IOMMU translating.");
}

static void check_bars(const struct evidence *evidence, struct findings *findings)
{
    struct ranges small_bar = NO_GPUS;
    for (size_t i = 0; i < evidence->machine->gpu_count; i++)
        if (evidence->host->gpus[i].has_small_bar &&
            !generation_has(evidence->machine->gpus[i], IS_INTEGRATED))
            ranges_add(&small_bar, i);
    if (small_bar.count > 0)
        findings_add(findings, SEVERITY_WARNING, "small-bar",
                     "Enable Above 4G Decoding and Resizable BAR in the BIOS.",
                     "The BAR of %s is small: the CPU and PCIe peers reach only part of the VRAM, "
                     "so PCIe peer copies and UCX's copies through the BAR can't run.",
                     small_bar.text);
}

static void check_numa(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    if (evidence->host->is_numa_balancing_on && machine->vendor == VENDOR_AMD)
        findings_add(findings, SEVERITY_WARNING, "numa-balancing",
                     "Run `sudo sysctl kernel.numa_balancing=0`, and keep it in /etc/sysctl.d.",
                     "Automatic NUMA balancing is on. Each time it moves a page that a GPU has "
                     "mapped, the driver stops that process's queues, so rates dip and vary.");
    struct cases unusable = {0};
    for (size_t n = 0; n < machine->node_count; n++) {
        const struct node *cpu = &machine->nodes[n];
        struct ranges near = NO_GPUS;
        for (size_t i = 0; cpu->unusable_reason && i < machine->gpu_count; i++)
            if (machine->gpus[i]->numa_node == cpu->numa_node)
                ranges_add(&near, i);
        if (near.count > 0)
            cases_add(&unusable, "host%d, nearest to %s (%s)", cpu->numa_node, near.text,
                      cpu->unusable_reason);
    }
    findings_add_cases(findings, SEVERITY_WARNING, "near-memory-unusable", &unusable,
                       "Host buffers go to a farther NUMA node, because these can't hold them",
                       "Give the job that node's memory (Docker: --cpuset-mems; Slurm: "
                       "--exclusive), or fit memory to that socket.");
}

void check_host(const struct evidence *evidence, struct findings *findings)
{
    check_pcie(evidence, findings);
    check_iommu(evidence, findings);
    check_bars(evidence, findings);
    check_numa(evidence, findings);
}
