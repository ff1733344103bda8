/* The links between the visible GPUs, and the engine masks on them. */
#include <inttypes.h>

#include "base/numbers.h"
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
    struct cases missing;
    struct cases one_way;
    struct cases slow;
    struct cases no_path;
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

static bool is_between_packages(const struct machine *machine, const struct node *gpu,
                                const struct link *link)
{
    const struct node *peer = machine_node(machine, link->to_node);
    return link->type == LINK_TYPE_XGMI && peer && peer->kind == NODE_GPU &&
           peer->package != gpu->package;
}

/* A link is judged by the best that either of its GPUs has. */
struct best_link {
    uint64_t bandwidth_mbps;
    uint32_t weight;
};

static struct best_link best_link_of(const struct machine *machine, const struct node *gpu)
{
    struct best_link best = {.weight = UINT32_MAX};
    for (size_t i = 0; i < gpu->link_count; i++) {
        const struct link *link = &gpu->links[i];
        if (is_between_packages(machine, gpu, link) && link->max_bandwidth_mbps > 0) {
            best.bandwidth_mbps = max_u64(best.bandwidth_mbps, link->max_bandwidth_mbps);
            best.weight = (uint32_t)min_u64(best.weight, link->weight);
        }
    }
    return best;
}

static void check_speed(const struct node *gpu, const struct link *link, const char *peer,
                        struct best_link best, struct link_cases *cases)
{
    if (part_has(gpu, HAS_UNEQUAL_LINKS) || link->max_bandwidth_mbps == 0)
        return;
    if (link->max_bandwidth_mbps < best.bandwidth_mbps)
        cases_add(&cases->slow, "gpu%d:%s has %" PRIu64 " MB/s against %" PRIu64,
                  gpu->visible_index, peer, link->max_bandwidth_mbps, best.bandwidth_mbps);
    else if (link->weight > best.weight)
        cases_add(&cases->slow, "gpu%d:%s has weight %" PRIu32 " against %" PRIu32 " (more hops)",
                  gpu->visible_index, peer, link->weight, best.weight);
}

/* A card whose xGMI links all fail to train is left out of the hive of its starters. */
static bool dropped_out_of_hive(const struct node *gpu, const struct node *peer)
{
    return gpu->hive_id == 0 && peer->hive_id != 0 && gpu->device_id == peer->device_id;
}

static void check_pair(const struct machine *machine, const struct node *gpu,
                       const struct node *peer, struct best_link best, struct link_cases *cases)
{
    const struct link *link = node_link_to(gpu, peer->id);
    const struct link *back = node_link_to(peer, gpu->id);
    struct text name = text_of("gpu%d", peer->visible_index);
    bool share_hive = gpu->hive_id != 0 && gpu->hive_id == peer->hive_id;
    bool is_xgmi = link && link->type == LINK_TYPE_XGMI;
    bool is_blocked = link && (link->flags & LINK_FLAG_NO_PEER_DMA);

    if ((share_hive || dropped_out_of_hive(gpu, peer)) && !is_xgmi)
        cases_add(&cases->missing, "gpu%d:%s%s", gpu->visible_index, name.text,
                  share_hive ? "" : " (the first is in no hive)");
    else if (is_blocked || (!link && !back))
        cases_add(&cases->no_path, "gpu%d:%s", gpu->visible_index, name.text);
    if (!link && back)
        cases_add(&cases->one_way, "gpu%d:%s has none, but %s:gpu%d has", gpu->visible_index,
                  name.text, name.text, gpu->visible_index);
    if (link && !is_blocked && node_engine_count(gpu) > 0)
        check_mask(gpu, link, back, name.text, cases);
    if (link && is_between_packages(machine, gpu, link))
        check_speed(gpu, link, name.text, best, cases);
}

static void report(const struct link_cases *cases, struct findings *findings)
{
    findings_add_cases(
        findings, SEVERITY_WARNING, "xgmi-link-missing", &cases->missing,
        "GPUs that should be joined by xGMI have no such link record",
        "Check `amd-smi xgmi` and `sudo dmesg | grep -i xgmi`. Power-cycle the node; "
        "if the link stays away, have the board or bridge serviced.");
    findings_add_cases(findings, SEVERITY_WARNING, "xgmi-link-slow", &cases->slow,
                       "Some xGMI links are slower than their GPUs' others",
                       "Compare lanes and bit rates in `amd-smi xgmi`, and measure the pair with "
                       "`sdmabench bench --route`. Power-cycle the node to retrain the link.");
    findings_add_cases(findings, SEVERITY_WARNING, "link-one-way", &cases->one_way,
                       "Some pairs have a link record in one direction only",
                       "Let the GPU that has the record copy, with --pull. Over PCIe, enable a "
                       "large BAR on both GPUs.");
    findings_add_cases(findings, SEVERITY_INFO, "no-peer-path", &cases->no_path,
                       "There is no peer path, and so no direct copy, on these routes",
                       "Peer copies over PCIe need a large BAR on both GPUs, a chipset that "
                       "forwards them, and a driver built with CONFIG_HSA_AMD_P2P.");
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

    struct best_link own_bests[MACHINE_MAX_NODES];
    for (size_t i = 0; i < machine->gpu_count; i++)
        own_bests[i] = best_link_of(machine, machine->gpus[i]);
    struct link_cases cases = {0};
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const struct node *gpu = machine->gpus[i];
        if (node_engine_count(gpu) > 0)
            check_host_mask(machine, gpu, &cases);
        for (size_t j = 0; j < machine->gpu_count; j++) {
            struct best_link best = {
                max_u64(own_bests[i].bandwidth_mbps, own_bests[j].bandwidth_mbps),
                (uint32_t)min_u64(own_bests[i].weight, own_bests[j].weight)};
            if (j != i)
                check_pair(machine, gpu, machine->gpus[j], best, &cases);
        }
    }
    report(&cases, findings);
}
