#include "route/route.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "route/address.h"
#include "topology/files.h"
#include "topology/pci.h"

enum {
    MAX_PLACE_INDEX = 99999
};

static bool parse_index(const char *text, enum place_kind kind, struct place *place)
{
    uint64_t index;
    struct error ignored;
    if (!parse_count(text, 0, MAX_PLACE_INDEX, &index, &ignored))
        return false;
    *place = (struct place){kind, (uint32_t)index};
    return true;
}

static bool parse_place(const char *text, struct place *place)
{
    const char *rest = address_parse(text, place);
    if (rest)
        return !*rest;
    *place = (struct place){.kind = PLACE_NEAR_HOST};
    if (strncmp(text, "gpu", strlen("gpu")) == 0)
        return parse_index(text + strlen("gpu"), PLACE_GPU, place);
    if (strncmp(text, "host", strlen("host")) == 0)
        return !text[strlen("host")] || parse_index(text + strlen("host"), PLACE_NUMA_HOST, place);
    return false;
}

bool route_parse(const char *text, struct route *route, struct error *error)
{
    char copy[64];
    bool is_whole = TEXT_FORMAT(copy, "%s", text);
    struct route parsed = {0};
    /* An address has colons of its own. */
    const char *after_address = address_parse(copy, &parsed.source);
    char *colon = strchr(after_address ? copy + (after_address - copy) : copy, ':');
    if (colon)
        *colon = '\0';
    if (is_whole && colon && parse_place(copy, &parsed.source) &&
        parse_place(colon + 1, &parsed.destination)) {
        *route = parsed;
        return true;
    }
    error_set(error, ERROR_INPUT,
              "'%.64s' is not a route: give SRC:DST, each gpuN, host or hostN, as in gpu0:gpu1; "
              "topo also takes a PCI address, as in gpu0:0000:65:00.0",
              text);
    text_make_printable(error->message);
    return false;
}

static void append_place(struct text *name, struct place place)
{
    if (place.kind == PLACE_PCI) {
        TEXT_APPEND(name->text, "%s", address_text(place).text);
        return;
    }
    TEXT_APPEND(name->text, "%s",
                place.kind == PLACE_GPU    ? "gpu"
                : place.kind == PLACE_NONE ? "none"
                                           : "host");
    if (place.kind == PLACE_GPU || place.kind == PLACE_NUMA_HOST)
        TEXT_APPEND(name->text, "%" PRIu32, place.index);
}

struct text route_name(struct route route)
{
    struct text name = {""};
    append_place(&name, route.source);
    TEXT_APPEND(name.text, ":");
    append_place(&name, route.destination);
    return name;
}

const char *link_class_name(enum link_class link_class)
{
    static const char *const NAMES[] = {
        [LINK_CLASS_LOCAL] = "local",       [LINK_CLASS_HOST] = "host",
        [LINK_CLASS_FAR_HOST] = "far-host", [LINK_CLASS_PACKAGE] = "package",
        [LINK_CLASS_XGMI] = "xgmi",         [LINK_CLASS_PCIE_PEER] = "pcie-peer",
        [LINK_CLASS_NO_PATH] = "none",      [LINK_CLASS_HOST_ONLY] = "host-only",
    };
    return NAMES[link_class];
}

static void explain_hidden(const struct machine *machine, uint32_t index, struct error *error)
{
    error_set(error, ERROR_INPUT, "gpu%" PRIu32 " is hidden: %zu of %s %s visible", index,
              machine->gpu_count,
              format_count(machine->gpu_count + machine_hidden_count(machine), "GPU").text,
              machine->gpu_count == 1 ? "is" : "are");
    unsigned named = 0;
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->kind == NODE_CPU || node->visible_index >= 0 || (named >> node->hidden_by & 1))
            continue;
        named |= 1U << node->hidden_by;
        TEXT_APPEND(error->message, "; for node %" PRIu32 ", %s", node->id, node->hidden_reason);
        if (node->hidden_by == HIDDEN_BY_PERMISSION)
            error->kind = ERROR_UNAVAILABLE;
    }
}

static bool find_gpu(const struct machine *machine, struct place place, const struct node **gpu,
                     struct error *error)
{
    if (place.kind == PLACE_PCI)
        return address_find(machine, address_text(place).text, gpu, error);
    if (place.kind != PLACE_GPU)
        return true;
    if (place.index < machine->gpu_count) {
        *gpu = machine->gpus[place.index];
        return true;
    }
    size_t total_count = machine->gpu_count + machine_hidden_count(machine);
    if (place.index < total_count)
        explain_hidden(machine, place.index, error);
    else if (total_count == 0)
        pci_explain_no_gpu(machine->files, error);
    else
        error_set(error, ERROR_UNAVAILABLE,
                  "there is no gpu%" PRIu32 ": the machine has %zu GPU%s, %zu visible", place.index,
                  total_count, plural(total_count), machine->gpu_count);
    return false;
}

/* The GPU's own NUMA node, or failing that the nearest one that can hold buffers. */
static int usable_near_host(const struct machine *machine, const struct node *gpu)
{
    const struct node *own = machine_cpu_node(machine, gpu->numa_node);
    if (!own || !own->unusable_reason)
        return gpu->numa_node;
    int best = -1;
    uint64_t best_weight = UINT64_MAX;
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *cpu = &machine->nodes[i];
        if (cpu->kind != NODE_CPU || cpu->unusable_reason)
            continue;
        const struct link *link = node_link_to(gpu, cpu->id);
        uint64_t weight = link ? link->weight : UINT32_MAX;
        if (weight < best_weight) {
            best = cpu->numa_node;
            best_weight = weight;
        }
    }
    return best;
}

/* A NUMA node without CPUs, such as CXL memory, is not among KFD's nodes but can hold buffers. */
static bool host_has_numa_node(const struct machine *machine, uint32_t numa_node)
{
    return machine_has_own_host(machine) &&
           files_exist(machine->files,
                       text_of("/sys/devices/system/node/node%" PRIu32, numa_node).text);
}

static bool find_host(const struct machine *machine, struct place place, const struct node *gpu,
                      int *numa_node, struct error *error)
{
    *numa_node = place.kind == PLACE_NEAR_HOST && gpu ? usable_near_host(machine, gpu) : -1;
    if (place.kind != PLACE_NUMA_HOST)
        return true;
    const struct node *cpu = machine_cpu_node(machine, (int)place.index);
    if (!cpu && !host_has_numa_node(machine, place.index))
        return FAIL(error, ERROR_INPUT,
                    "there is no host%" PRIu32 ": the machine has no NUMA node %" PRIu32,
                    place.index, place.index);
    if (cpu && cpu->unusable_reason)
        return FAIL(error, ERROR_UNAVAILABLE, "host%" PRIu32 " can't hold buffers: %s", place.index,
                    cpu->unusable_reason);
    *numa_node = (int)place.index;
    return true;
}

static enum link_class classify_peer(const struct node *executor, const struct node *peer,
                                     const struct link *link)
{
    bool share_hive = executor->hive_id != 0 && executor->hive_id == peer->hive_id;
    if (link ? link->flags & LINK_FLAG_NO_PEER_DMA : !share_hive)
        return LINK_CLASS_NO_PATH;
    if (peer->kind == NODE_GPU && executor->partition_count > 1 &&
        executor->package == peer->package)
        return LINK_CLASS_PACKAGE;
    return !link || link->type == LINK_TYPE_XGMI ? LINK_CLASS_XGMI : LINK_CLASS_PCIE_PEER;
}

static void find_link(const struct machine *machine, struct resolved_route *route)
{
    const struct node *source = route->source_gpu;
    const struct node *destination = route->destination_gpu;
    if (!route->executor) {
        route->link_class = LINK_CLASS_HOST_ONLY;
    } else if (source == destination) {
        route->link_class = LINK_CLASS_LOCAL;
    } else if (source && destination) {
        const struct node *peer = route->executor == source ? destination : source;
        route->link = node_link_to(route->executor, peer->id);
        route->link_class = classify_peer(route->executor, peer, route->link);
        /* The stand-in's record tells the kind of link, but its mask may be another peer's. */
        if (route->is_peer_unlisted && route->link_class != LINK_CLASS_NO_PATH)
            route->link = NULL;
    } else {
        int numa_node = source ? route->destination_numa_node : route->source_numa_node;
        const struct node *cpu = machine_cpu_node(machine, numa_node);
        route->link = cpu ? node_link_to(route->executor, cpu->id) : NULL;
        bool is_far = numa_node >= 0 && route->executor->numa_node >= 0 &&
                      numa_node != route->executor->numa_node;
        route->link_class = is_far ? LINK_CLASS_FAR_HOST : LINK_CLASS_HOST;
    }
}

static bool is_visible(const struct node *gpu)
{
    return gpu && gpu->visible_index >= 0;
}

static bool choose_executor(const struct machine *machine, struct resolved_route *route,
                            struct error *error)
{
    bool is_pulled =
        !is_visible(route->source_gpu) || (route->route.pull && is_visible(route->destination_gpu));
    const struct node *executor = is_pulled ? route->destination_gpu : route->source_gpu;
    const struct node **peer = is_pulled ? &route->source_gpu : &route->destination_gpu;
    struct place near = is_pulled ? route->route.destination : route->route.source;
    struct place far = is_pulled ? route->route.source : route->route.destination;
    route->executor = executor;
    if (is_visible(executor)) {
        route->is_peer_unlisted = far.kind == PLACE_PCI && !*peer;
        return !route->is_peer_unlisted ||
               address_find_unlisted(machine, executor, far, peer, &route->unlisted_socket, error);
    }
    if (near.kind != PLACE_PCI && far.kind != PLACE_PCI)
        return true;
    const struct node *hidden = far.kind == PLACE_PCI ? *peer : executor;
    return FAIL(error, ERROR_INPUT, "one end must be a visible GPU, to do the copying; for %s, %s",
                address_text(far.kind == PLACE_PCI ? far : near).text,
                hidden ? hidden->hidden_reason : "the driver shows this process no GPU");
}

bool route_resolve(const struct machine *machine, struct route route,
                   struct resolved_route *resolved, struct error *error)
{
    struct resolved_route found = {.route = route};
    if (!find_gpu(machine, route.source, &found.source_gpu, error) ||
        !find_gpu(machine, route.destination, &found.destination_gpu, error) ||
        !choose_executor(machine, &found, error) ||
        !find_host(machine, route.source, found.destination_gpu, &found.source_numa_node, error) ||
        !find_host(machine, route.destination, found.source_gpu, &found.destination_numa_node,
                   error))
        return false;
    find_link(machine, &found);
    *resolved = found;
    return true;
}

bool route_resolve_on(const struct machine *machine, struct route route, struct place executor,
                      struct resolved_route *resolved, struct resolved_route *leg,
                      struct error *error)
{
    struct route ends = {route.source.kind == PLACE_NONE ? executor : route.source,
                         route.destination.kind == PLACE_NONE ? executor : route.destination,
                         false};
    struct resolved_route in;
    struct resolved_route out;
    if (!route_resolve(machine, ends, resolved, error) ||
        !route_resolve(machine, (struct route){ends.source, executor, true}, &in, error) ||
        !route_resolve(machine, (struct route){executor, ends.destination, false}, &out, error))
        return false;
    *leg = executor.kind != PLACE_GPU ? *resolved
           : in.link_class == LINK_CLASS_NO_PATH || out.link_class == LINK_CLASS_LOCAL ||
                   (!out.destination_gpu && in.source_gpu && in.source_gpu != in.executor)
               ? in
               : out;
    resolved->executor = leg->executor;
    resolved->link = leg->link;
    resolved->link_class = leg->link_class;
    resolved->route = route;
    resolved->route.pull = resolved->source_gpu && resolved->source_gpu != leg->executor &&
                           resolved->destination_gpu == leg->executor;
    return true;
}
