/* What a row says of the two ranks of its flow. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "run/remote/coordinator.h"

static const struct rank_placement *placement_of(const struct coordinator *coordinator,
                                                 uint32_t rank)
{
    return &coordinator->members[rank].hello.placement;
}

static struct route_end end_at(const struct rank_placement *placement, bool is_gpu)
{
    struct route_end end = {.numa_node = is_gpu ? -1 : placement->numa_node};
    TEXT_FORMAT(end.pci, "%s", is_gpu ? placement->gpu_pci : "");
    TEXT_FORMAT(end.host, "%s", placement->host);
    TEXT_FORMAT(end.nic, "%s", placement->nic);
    return end;
}

static bool share_nic(const struct rank_placement *a, const struct rank_placement *b)
{
    return placements_share_node(a, b) && strcmp(a->nic, b->nic) == 0;
}

/* A NIC sends and receives at once, so only flows in the same direction share it. */
static uint64_t count_sharers(const struct coordinator *coordinator, struct holders flow)
{
    const struct net_plan *net_plan = &coordinator->self->net_plan;
    uint64_t sending_count = 0;
    uint64_t receiving_count = 0;
    for (size_t i = 0; i < net_plan_flow_count(net_plan); i++) {
        const struct rank_placement *source =
            placement_of(coordinator, net_plan_flow(net_plan, i).source);
        const struct rank_placement *destination =
            placement_of(coordinator, net_plan_flow(net_plan, i).destination);
        if (placements_share_node(source, destination))
            continue;
        sending_count += share_nic(source, placement_of(coordinator, flow.source));
        receiving_count += share_nic(destination, placement_of(coordinator, flow.destination));
    }
    return max_u64(sending_count, receiving_count);
}

static bool fits_in_cache(const struct net_plan *net_plan, const struct rank_placement *destination)
{
    uint64_t buffer_count =
        net_plan->pattern == PATTERN_ALL_TO_ONE ? net_plan_flow_count(net_plan) : 1;
    return buffer_count * net_plan_buffer_bytes(net_plan) <=
           (net_plan->is_to_gpu ? destination->gpu_cache_bytes : destination->cpu_cache_bytes);
}

bool coordinator_pairs_within_nodes(const struct coordinator *coordinator)
{
    const struct net_plan *net_plan = &coordinator->self->net_plan;
    bool has_local_pair = false;
    bool has_other_node = false;
    for (size_t i = 0; net_plan->pattern == PATTERN_PAIRS && i < net_plan_flow_count(net_plan);
         i++) {
        const struct rank_placement *source =
            placement_of(coordinator, net_plan_flow(net_plan, i).source);
        const struct rank_placement *destination =
            placement_of(coordinator, net_plan_flow(net_plan, i).destination);
        has_local_pair |= placements_share_node(source, destination);
        has_other_node |= !placements_share_node(source, placement_of(coordinator, 0)) ||
                          !placements_share_node(destination, placement_of(coordinator, 0));
    }
    return has_local_pair && has_other_node;
}

void coordinator_label(void *context, size_t route, struct result *row)
{
    const struct coordinator *coordinator = context;
    const struct net_plan *net_plan = &coordinator->self->net_plan;
    struct holders flow = net_plan_flow(net_plan, route);
    const struct rank_placement *source = placement_of(coordinator, flow.source);
    const struct rank_placement *destination = placement_of(coordinator, flow.destination);
    TEXT_FORMAT(row->route, "rank%u.%s:rank%u.%s", flow.source,
                net_plan->is_from_gpu ? source->gpu : "host", flow.destination,
                net_plan->is_to_gpu ? destination->gpu : "host");
    TEXT_FORMAT(row->library_version, "%s", placement_of(coordinator, flow.starter)->ucx_version);
    row->source = end_at(source, net_plan->is_from_gpu);
    row->destination = end_at(destination, net_plan->is_to_gpu);
    row->fits_in_cache = fits_in_cache(net_plan, destination);
    const struct rank_placement *blind = source->no_gpu_reason[0] ? source : destination;
    if (blind->no_gpu_reason[0])
        result_warn(row, "this is host memory, not GPU memory: on %s, %s", blind->host,
                    blind->no_gpu_reason);
    bool is_local = placements_share_node(source, destination);
    TEXT_FORMAT(row->link, "%s", is_local ? "node" : NETWORK_LINK_NAME);
    if (is_local)
        return;
    /* Where only one end's rate is known, it is still a bound. */
    row->link_gbps = source->line_gbps > 0 && destination->line_gbps > 0
                         ? fmin(source->line_gbps, destination->line_gbps)
                         : fmax(source->line_gbps, destination->line_gbps);
    row->link_sharer_count = count_sharers(coordinator, flow);
}
