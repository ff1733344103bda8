#include <stdlib.h>

#include "base/memory.h"
#include "commands/check/check.h"

static bool add_route(struct checkup *checkup, struct route route, bool was_asked_for,
                      struct error *error)
{
    struct resolved_route resolved;
    if (!route_resolve(checkup->machine, route, &resolved, error))
        return false;
    if (!resolved.executor)
        return FAIL(error, ERROR_INPUT, "'check' needs a GPU at one end of %s",
                    route_name(route).text);
    if (was_asked_for && checkup_find(checkup, &resolved))
        return FAIL(error, ERROR_INPUT, "--route %s is given twice", route_name(route).text);
    if (resolved.link_class == LINK_CLASS_NO_PATH && !was_asked_for)
        checkup->pathless_count++;
    else
        checkup->routes[checkup->route_count++].resolved = resolved;
    return true;
}

/* The visible partitions of the GPU's package: how many, and the GPU's place among them. */
static size_t count_partitions(const struct machine *machine, size_t gpu, size_t *place)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (i == gpu)
            *place = count;
        count += machine->gpus[i]->package == machine->gpus[gpu]->package;
    }
    return count;
}

/*
 * Partitions share their package's links, so 64 of them have 56 links and not 4032. One pair of
 * partitions stands for each link, and within a package each copies to the next.
 */
static bool stands_for_a_link(const struct machine *machine, size_t from, size_t to)
{
    const struct node *source = machine->gpus[from];
    const struct node *destination = machine->gpus[to];
    if (source->partition_count <= 1 && destination->partition_count <= 1)
        return true;
    size_t from_place = 0;
    size_t to_place = 0;
    size_t from_count = count_partitions(machine, from, &from_place);
    size_t to_count = count_partitions(machine, to, &to_place);
    if (source->package == destination->package)
        return to_place == (from_place + 1) % from_count;
    return from_place == destination->package % from_count &&
           to_place == source->package % to_count;
}

static bool add_every_link(struct checkup *checkup, bool pull, struct error *error)
{
    const struct place host = {PLACE_NEAR_HOST, 0};
    uint32_t count = (uint32_t)checkup->machine->gpu_count;
    for (uint32_t i = 0; i < 2 * count; i++) {
        struct place gpu = {PLACE_GPU, i % count};
        struct route route = {i < count ? host : gpu, i < count ? gpu : host, false};
        if (!add_route(checkup, route, false, error))
            return false;
    }
    for (uint32_t from = 0; from < count; from++)
        for (uint32_t to = 0; to < count; to++)
            if (from != to && stands_for_a_link(checkup->machine, from, to) &&
                !add_route(checkup, (struct route){{PLACE_GPU, from}, {PLACE_GPU, to}, pull}, false,
                           error))
                return false;
    return true;
}

bool schedule_choose_routes(struct checkup *checkup, const struct route_list *asked, bool pull,
                            struct error *error)
{
    size_t gpu_count = checkup->machine->gpu_count;
    checkup->routes =
        NEW_ARRAY(struct checked_route, asked->count ? asked->count : gpu_count * (gpu_count + 1));
    for (size_t i = 0; i < asked->count; i++) {
        struct route route = asked->items[i].route;
        route.pull = pull;
        if (!add_route(checkup, route, true, error))
            return false;
    }
    return asked->count > 0 || add_every_link(checkup, pull, error);
}

/* Bits for the packages and NUMA nodes in use. Numbers that fold together only cost time. */
struct claim {
    uint64_t packages;
    uint64_t numa_nodes;
};

static uint64_t numa_bit(int numa_node)
{
    return numa_node < 0 ? UINT64_MAX : UINT64_C(1) << numa_node % 64;
}

/* The topology does not show which GPUs share a PCIe switch, so all of a NUMA node's may. */
static struct claim claim_of(const struct resolved_route *route)
{
    bool crosses_host = route->link_class == LINK_CLASS_HOST ||
                        route->link_class == LINK_CLASS_FAR_HOST ||
                        route->link_class == LINK_CLASS_PCIE_PEER;
    const struct node *ends[] = {route->source_gpu, route->destination_gpu};
    const int numa_nodes[] = {route->source_numa_node, route->destination_numa_node};
    struct claim claim = {0};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (ends[i])
            claim.packages |= UINT64_C(1) << ends[i]->package % 64;
        if (crosses_host)
            claim.numa_nodes |= numa_bit(ends[i] ? ends[i]->numa_node : numa_nodes[i]);
    }
    return claim;
}

void schedule_sets(const struct checkup *checkup, bool (*is_wanted)(const struct checked_route *),
                   struct route_list *sets)
{
    bool *is_placed = NEW_ARRAY(bool, checkup->route_count);
    for (uint32_t set = 0;; set++) {
        struct claim taken = {0};
        for (size_t i = 0; i < checkup->route_count; i++) {
            const struct checked_route *route = &checkup->routes[i];
            struct claim claim = claim_of(&route->resolved);
            if (is_placed[i] || !is_wanted(route) || claim.packages & taken.packages ||
                claim.numa_nodes & taken.numa_nodes)
                continue;
            is_placed[i] = true;
            taken.packages |= claim.packages;
            taken.numa_nodes |= claim.numa_nodes;
            route_list_add(sets, route->resolved.route, set);
        }
        if (taken.packages == 0)
            break;
    }
    free(is_placed);
}
