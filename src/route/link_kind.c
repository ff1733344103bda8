#include "route/link_kind.h"

#include "base/numbers.h"
#include "base/units.h"
#include "topology/pci.h"

/* A lesser slot is a matter of design. A link that has trained below its slot's best is a defect.
 */
static void append_slot_limit(struct text *kind, const struct machine *machine,
                              const struct node *gpu)
{
    struct pcie_link link = pcie_link_read(machine, gpu);
    if (link.possible_lanes < link.capable_lanes ||
        link.possible_speed_gts < link.capable_speed_gts)
        TEXT_APPEND(kind->text, "%sin a slot of %g GT/s x%u", kind->text[0] ? ", " : "",
                    link.possible_speed_gts, link.possible_lanes);
}

static struct text describe_pcie_peers(const struct machine *machine, const struct node *a,
                                       const struct node *b)
{
    const struct pci_chain chains[] = {pci_chain(machine, a), pci_chain(machine, b)};
    size_t shared_count = pci_chains_share(&chains[0], &chains[1]);
    /* Every switch adds two bridges to the root port: its upstream port and a downstream one. */
    size_t own_count = max_u64(chains[0].count, chains[1].count) - 1 - shared_count;
    struct text kind =
        shared_count == 0
            ? text_of(a->numa_node == b->numa_node ? "through one CPU" : "between two CPUs")
        : own_count <= 1
            ? text_of("within one PCIe switch")
            : text_of("within one PCIe switch, over %s", format_count(own_count, "bridge").text);
    append_slot_limit(&kind, machine, a);
    append_slot_limit(&kind, machine, b);
    return kind;
}

struct text link_kind_of(const struct machine *machine, const struct resolved_route *route)
{
    const struct link *link = route->link;
    struct text kind = {""};
    if (machine->vendor != VENDOR_AMD || route->is_peer_unlisted)
        return kind;
    if (link && link->type == LINK_TYPE_XGMI && link->max_bandwidth_mbps > 0)
        return text_of("%g GB/s, weight %u", (double)link->max_bandwidth_mbps / 1000, link->weight);
    if (link && link->type == LINK_TYPE_XGMI)
        return text_of("weight %u", link->weight);
    if (route->link_class == LINK_CLASS_PCIE_PEER)
        return describe_pcie_peers(machine, route->source_gpu, route->destination_gpu);
    if (route->link_class == LINK_CLASS_HOST || route->link_class == LINK_CLASS_FAR_HOST)
        append_slot_limit(&kind, machine, route->executor);
    return kind;
}
