/* One route's choice of engine, step by step. */
#include <inttypes.h>

#include "base/text.h"
#include "commands/topo/report.h"
#include "output/table.h"
#include "route/address.h"
#include "route/link_kind.h"

enum {
    STEP_COLUMNS = 12
};

__attribute__((format(printf, 3, 4))) static void write_step(FILE *out, const char *step,
                                                             const char *format, ...)
{
    char label[16];
    char text[600] = "";
    TEXT_FORMAT(label, "  %s", step);
    TEXT_APPEND_ARGUMENTS(text, format);
    print_wrapped(out, label, STEP_COLUMNS, text);
}

static void explain_variables(FILE *out, const struct machine *machine, const struct node *gpus[2])
{
    bool is_any_set = false;
    for (size_t stage = FILTER_COUNT; stage-- > 0;) {
        const struct visibility_filter *filter = &machine->filters[stage];
        char picks[120] = "";
        if (!filter->variable)
            continue;
        for (size_t i = 0; i < 2; i++)
            if (gpus[i] && gpus[i]->visible_index >= 0)
                TEXT_APPEND(picks, "%sgpu%d is number %d", picks[0] ? " and " : "",
                            gpus[i]->visible_index, gpus[i]->offered_index[stage]);
        write_step(out, "variable", "%s=%s: %s of the %zu that it selects from", filter->variable,
                   filter->value, picks, filter->offered_count);
        is_any_set = true;
    }
    if (!is_any_set)
        write_step(out, "variable", "%s",
                   machine->vendor == VENDOR_AMD
                       ? "none is set, so the GPUs within reach are numbered in node order"
                       : "the CUDA driver numbers the GPUs");
}

static void explain_hidden_peer(FILE *out, const struct resolved_route *route,
                                const struct node *peer)
{
    struct text address = address_text(route_far_place(route));
    if (route->is_peer_unlisted)
        write_step(out, "node",
                   "no readable record has %s, so it is taken for one of the GPUs that the "
                   "container denies",
                   address.text);
    else
        write_step(out, "node", "%s is node %" PRIu32 "; %s", address.text, peer->id,
                   peer->hidden_reason);
    write_step(out, "peer", "gpu%d reaches only the memory that a hidden GPU's process shares",
               route->executor->visible_index);
}

static void explain_nodes(FILE *out, const struct resolved_route *route, const struct node *gpus[2])
{
    for (size_t i = 0; i < 2; i++)
        if (gpus[i] && gpus[i]->visible_index < 0)
            explain_hidden_peer(out, route, gpus[i]);
        else if (gpus[i])
            write_step(out, "node", "gpu%d is node %" PRIu32 " at %s%s", gpus[i]->visible_index,
                       gpus[i]->id, gpus[i]->pci, gpus[i] == route->executor ? ", and copies" : "");
    if (route->source_gpu && route->destination_gpu)
        return;
    int numa_node = route->source_gpu ? route->destination_numa_node : route->source_numa_node;
    if (numa_node < 0)
        write_step(out, "node", "the GPU's nearest NUMA node is unknown, so any will do");
    else
        write_step(out, "node", "the host end is NUMA node %d, %s", numa_node,
                   route->link_class == LINK_CLASS_HOST ? "the GPU's nearest" : "a far one");
}

static void explain_link(FILE *out, const struct machine *machine,
                         const struct resolved_route *route)
{
    const struct link *link = route->link;
    if (!link || machine->vendor != VENDOR_AMD) {
        write_step(out, "link", "%s; no record%s", link_class_name(route->link_class),
                   route->link_class == LINK_CLASS_LOCAL ? " is needed within a GPU" : "");
        return;
    }
    char rate[48] = "";
    if (link->max_bandwidth_mbps > 0)
        TEXT_FORMAT(rate, ", %g GB/s raw", (double)link->max_bandwidth_mbps / 1000);
    write_step(out, "link",
               "%s; %s leads to node %" PRIu32 ": type %" PRIu32 ", weight %" PRIu32
               ", flags 0x%" PRIx32 "%s",
               link_class_name(route->link_class), link_file(route->executor, link).text,
               link->to_node, link->type, link->weight, link->flags, rate);
}

static void explain_mask(FILE *out, const struct resolved_route *route)
{
    const struct node *gpu = route->executor;
    char mask[260] = "none";
    if (route->link && route->link->has_engine_mask)
        TEXT_FORMAT(mask, "0x%" PRIx64 " (engines: %s)", route->link->engine_mask,
                    engine_mask_text(route->link->engine_mask).text);
    write_step(out, "mask", "%s; gpu%d has %" PRIu32 " host-facing and %" PRIu32 " xGMI engines",
               mask, gpu->visible_index, gpu->host_engine_count, gpu->xgmi_engine_count);
}

void topo_write_explanation(FILE *out, const struct machine *machine,
                            const struct surveyed_route *entry)
{
    const struct resolved_route *route = &entry->route;
    const struct engine_choice *choice = &entry->choice;
    const struct node *gpus[2] = {route->source_gpu, route->destination_gpu == route->source_gpu
                                                         ? NULL
                                                         : route->destination_gpu};
    fprintf(out, "\n%s\n", route_name(route->route).text);
    explain_variables(out, machine, gpus);
    explain_nodes(out, route, gpus);
    explain_link(out, machine, route);
    if (route->link_class == LINK_CLASS_PCIE_PEER && link_kind_of(machine, route).text[0])
        write_step(out, "path", "%s", link_kind_of(machine, route).text);
    explain_mask(out, route);
    write_step(out, "rule", "%s: %s", engine_rule_name(choice->rule), choice->reason);
    if (!choice->has_engine) {
        write_step(out, "engine", "%s", choice->rule == RULE_NONE ? "none" : "unknown");
        return;
    }
    write_step(out, "engine", "%" PRIu32, choice->engine);
    const char *hangs = engine_warning(route, choice->engine, SUBMITTED_BY_HOST);
    if (hangs)
        write_step(out, "warning", "%s (--engine %" PRIu32 ")", hangs, choice->engine ^ 1);
}
