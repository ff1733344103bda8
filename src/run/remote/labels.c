/* What a row says of the two ranks of its flow. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "run/remote/seat.h"
#include "run/remote/team.h"

static const struct seat *seat_of(const struct team *team, uint32_t rank)
{
    return &team->members[rank].card.seat;
}

static struct route_end end_at(const struct seat *seat, bool is_gpu)
{
    struct route_end end = {.numa_node = is_gpu ? -1 : seat->numa_node};
    TEXT_FORMAT(end.pci, "%s", is_gpu ? seat->gpu_pci : "");
    TEXT_FORMAT(end.host, "%s", seat->host);
    TEXT_FORMAT(end.nic, "%s", seat->nic);
    return end;
}

static bool share_nic(const struct seat *a, const struct seat *b)
{
    return seats_share_node(a, b) && strcmp(a->nic, b->nic) == 0;
}

/* A NIC sends and receives at once, so only flows in the same direction share it. */
static uint64_t count_sharers(const struct team *team, struct flow flow)
{
    const struct scheme *scheme = &team->station->scheme;
    uint64_t sending_count = 0;
    uint64_t receiving_count = 0;
    for (size_t i = 0; i < scheme_flow_count(scheme); i++) {
        const struct seat *source = seat_of(team, scheme_flow(scheme, i).source);
        const struct seat *destination = seat_of(team, scheme_flow(scheme, i).destination);
        if (seats_share_node(source, destination))
            continue;
        sending_count += share_nic(source, seat_of(team, flow.source));
        receiving_count += share_nic(destination, seat_of(team, flow.destination));
    }
    return max_u64(sending_count, receiving_count);
}

static bool fits_in_cache(const struct scheme *scheme, const struct seat *destination)
{
    uint64_t buffer_count = scheme->pattern == PATTERN_ALL_TO_ONE ? scheme_flow_count(scheme) : 1;
    return buffer_count * scheme_buffer_bytes(scheme) <=
           (scheme->is_to_gpu ? destination->gpu_cache_bytes : destination->cpu_cache_bytes);
}

bool team_pairs_within_nodes(const struct team *team)
{
    const struct scheme *scheme = &team->station->scheme;
    bool has_local_pair = false;
    bool has_other_node = false;
    for (size_t i = 0; scheme->pattern == PATTERN_PAIRS && i < scheme_flow_count(scheme); i++) {
        const struct seat *source = seat_of(team, scheme_flow(scheme, i).source);
        const struct seat *destination = seat_of(team, scheme_flow(scheme, i).destination);
        has_local_pair |= seats_share_node(source, destination);
        has_other_node |= !seats_share_node(source, seat_of(team, 0)) ||
                          !seats_share_node(destination, seat_of(team, 0));
    }
    return has_local_pair && has_other_node;
}

void team_label(void *context, size_t route, struct result *row)
{
    const struct team *team = context;
    const struct scheme *scheme = &team->station->scheme;
    struct flow flow = scheme_flow(scheme, route);
    const struct seat *source = seat_of(team, flow.source);
    const struct seat *destination = seat_of(team, flow.destination);
    TEXT_FORMAT(row->route, "rank%u.%s:rank%u.%s", flow.source,
                scheme->is_from_gpu ? source->gpu : "host", flow.destination,
                scheme->is_to_gpu ? destination->gpu : "host");
    TEXT_FORMAT(row->library_version, "%s", seat_of(team, flow.starter)->ucx_version);
    row->source = end_at(source, scheme->is_from_gpu);
    row->destination = end_at(destination, scheme->is_to_gpu);
    row->fits_in_cache = fits_in_cache(scheme, destination);
    const struct seat *blind = source->no_gpu_reason[0] ? source : destination;
    if (blind->no_gpu_reason[0])
        result_warn(row, "this is host memory, not GPU memory: on %s, %s", blind->host,
                    blind->no_gpu_reason);
    bool is_local = seats_share_node(source, destination);
    TEXT_FORMAT(row->link, "%s", is_local ? "node" : NETWORK_LINK_NAME);
    if (is_local)
        return;
    /* Where only one end's rate is known, it is still a bound. */
    row->link_gbps = source->line_gbps > 0 && destination->line_gbps > 0
                         ? fmin(source->line_gbps, destination->line_gbps)
                         : fmax(source->line_gbps, destination->line_gbps);
    row->link_sharer_count = count_sharers(team, flow);
}
