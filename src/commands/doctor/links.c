/* The links between the visible GPUs, and the engine masks on them. */
#include <inttypes.h>

#include "base/text.h"
#include "commands/doctor/findings.h"
#include "route/engine.h"
#include "topology/parts.h"

#define UPDATE_DRIVER "Update the amdgpu driver (ROCm 6.3 or Linux 6.12, or later). "
#define MEASURE_ENGINES "`sdmabench engines` measures which engine suits each route."

struct link_cases {
    struct cases mask_absent;
    struct cases mask_out_of_range;
    struct cases mask_one_way;
    struct cases pcie_mask_one_way;

    struct cases one_way;

    struct cases no_path;
    bool lacks_path_with_small_bar;
    bool lacks_path_by_address;
};

static void check_mask(const struct node *gpu, const struct link *link, const struct link *back,
                       const char *peer, struct link_cases *cases)
{
    int index = gpu->visible_index;
    bool has_mask_back = back && back->engine_mask != 0;
    if (link->engine_mask & ~engine_mask_all(gpu))
        cases_add(&cases->mask_out_of_range, "gpu%d:%s has mask 0x%" PRIx64 " for engines %s",
                  index, peer, link->engine_mask, engine_mask_text(engine_mask_all(gpu)).text);
    else if (link->engine_mask == 0 && has_mask_back)
        cases_add(link->is_indirect ? &cases->pcie_mask_one_way : &cases->mask_one_way, "gpu%d:%s",
                  index, peer);
    else if (link->engine_mask == 0 && !link->is_indirect)
        cases_add(&cases->mask_absent, "gpu%d:%s", index, peer);
}

static void check_host_mask(const struct machine *machine, const struct node *gpu,
                            struct link_cases *cases)
{
    const struct node *cpu = machine_cpu_node(machine, gpu->numa_node);
    const struct link *link = cpu ? node_link_to(gpu, cpu->id) : NULL;
    /* With a small BAR there is no link from the CPU, and the driver then sets no mask. */
    if (link && (link->engine_mask != 0 || !gpu->has_small_bar))
        check_mask(gpu, link, NULL, "host", cases);
}

static void check_pair(const struct evidence *evidence, size_t from, size_t to,
                       struct link_cases *cases)
{
    const struct node *gpu = evidence->machine->gpus[from];
    const struct node *peer = evidence->machine->gpus[to];
    const struct link *link = node_link_to(gpu, peer->id);
    const struct link *back = node_link_to(peer, gpu->id);
    bool share_hive = gpu->hive_id != 0 && gpu->hive_id == peer->hive_id;
    bool is_blocked = link && (link->flags & LINK_FLAG_NO_PEER_DMA);
    /* Integrated graphics is nobody's peer, and nothing that the user can set would make it one. */
    bool could_be_peers =
        !generation_has(gpu, IS_INTEGRATED) && !generation_has(peer, IS_INTEGRATED);
    if (could_be_peers && (is_blocked || (!share_hive && !link && !back))) {
        cases_add(&cases->no_path, "gpu%zu:gpu%zu", from, to);
        cases->lacks_path_with_small_bar |= evidence->host->gpus[to].has_small_bar;
        cases->lacks_path_by_address |= bar_is_out_of_reach(evidence, to, from);
    }
    if (!link && back)
        cases_add(&cases->one_way, "gpu%zu:gpu%zu has none, but gpu%zu:gpu%zu has", from, to, to,
                  from);
    if (link && !is_blocked && node_engine_count(gpu) > 0)
        check_mask(gpu, link, back, text_of("gpu%zu", to).text, cases);
}

/* The driver's conditions are in amdgpu_device_is_peer_accessible(). */
static const char *fix_for_no_path(const struct evidence *evidence, const struct link_cases *cases)
{
    if (cases->lacks_path_with_small_bar)
        return "Peer copies over PCIe need a large BAR. Enable Above 4G Decoding and Resizable BAR "
               "in the BIOS.";
    if (cases->lacks_path_by_address)
        return "See the finding bar-out-of-reach.";
    if (host_is_virtual_machine(evidence->machine))
        return "This is a virtual machine. Its hypervisor must allow copies between devices.";
    return evidence->host->is_driver_mainline
               ? "The BARs are large. The kernel also needs CONFIG_HSA_AMD_P2P, and a chipset that "
                 "forwards peer copies."
               : "The BARs are large, so the chipset may not forward peer copies. Put the cards "
                 "under one PCIe switch, and keep amdgpu.pcie_p2p on.";
}

static void report(const struct evidence *evidence, const struct link_cases *cases,
                   struct findings *findings)
{
    findings_add_cases(findings, SEVERITY_WARNING, "link-one-way", &cases->one_way,
                       "Some pairs have a link record in one direction only",
                       "Let the GPU that has the record copy, with --pull. Over PCIe, enable a "
                       "large BAR on both GPUs.");
    findings_add_cases(findings, SEVERITY_INFO, "no-peer-path", &cases->no_path,
                       "There is no peer path, and so no direct copy, on these routes",
                       fix_for_no_path(evidence, cases));
    findings_add_cases(findings, SEVERITY_WARNING, "mask-absent", &cases->mask_absent,
                       "The driver recommends no engine, so the fallback rule chooses, on",
                       UPDATE_DRIVER MEASURE_ENGINES);
    findings_add_cases(findings, SEVERITY_WARNING, "mask-out-of-range", &cases->mask_out_of_range,
                       "The driver recommends engines that do not exist; sdmabench passes over "
                       "them, but other software may not",
                       "Put all GPUs in one partition mode, and update the amdgpu driver.");
    findings_add_cases(findings, SEVERITY_WARNING, "mask-one-way", &cases->mask_one_way,
                       "The driver recommends an engine for the way back, but none for",
                       "Update the amdgpu driver. " MEASURE_ENGINES);
    findings_add_cases(
        findings, SEVERITY_INFO, "mask-one-way", &cases->pcie_mask_one_way,
        "As is usual between PCIe peers, the driver recommends an engine for the way "
        "back, but none for",
        "Nothing is wrong: these routes use the host-facing engines.");
}

void check_links(const struct evidence *evidence, struct findings *findings)
{
    const struct machine *machine = evidence->machine;
    struct cases contradictions = {0};
    for (size_t i = 0; i < machine->warning_count; i++)
        cases_add(&contradictions, "%s", machine->warnings[i]);
    findings_add_cases(
        findings, SEVERITY_WARNING, "topology-inconsistent", &contradictions,
        "The topology contradicts itself",
        "`sdmabench topo` lists every case. If this is a capture, take it again with "
        "`sdmabench topo --save DIR`; otherwise update the amdgpu driver.");
    if (machine->vendor != VENDOR_AMD)
        return;

    struct link_cases cases = {0};
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        if (node_engine_count(gpu) > 0)
            check_host_mask(machine, gpu, &cases);
        for (size_t j = 0; j < machine->gpu_count; j++)
            if (j != i)
                check_pair(evidence, i, j, &cases);
    }
    report(evidence, &cases, findings);
}
