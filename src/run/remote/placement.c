/* Choosing a rank's GPU and NIC. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "run/remote/rank.h"
#include "topology/nics.h"

static bool choose_gpu(struct rank *self, struct placement_wishes wishes, struct error *error)
{
    const struct machine *machine = self->machine;
    struct rank_placement *placement = &self->hello.placement;
    bool needs_gpu = self->net_plan.is_from_gpu || self->net_plan.is_to_gpu;
    struct error hidden;
    if (machine->gpu_count == 0 && machine_hidden_count(machine) > 0 && !wishes.names_memory &&
        !machine_require_gpu(machine, &hidden))
        TEXT_FORMAT(placement->no_gpu_reason, "%s", hidden.message);
    if (machine->gpu_count == 0 && wishes.gpu == NO_GPU)
        return !needs_gpu || FAIL(error, ERROR_UNAVAILABLE,
                                  "it sees no GPU; see 'sdmabench doctor', or give every rank "
                                  "--from host --to host");
    uint32_t index = wishes.gpu == NO_GPU ? wishes.local_rank % (uint32_t)machine->gpu_count
                                          : (uint32_t)wishes.gpu;
    struct resolved_route local;
    if (!route_resolve(machine, (struct route){{PLACE_GPU, index}, {PLACE_GPU, index}, false},
                       &local, error))
        return false;
    self->gpu = (int)index;
    TEXT_FORMAT(placement->gpu, "gpu%u", index);
    TEXT_FORMAT(placement->gpu_pci, "%s", local.executor->pci);
    placement->numa_node = local.executor->numa_node;
    placement->gpu_cache_bytes = local.executor->last_level_cache_bytes;
    return true;
}

static void allow_device(struct rank_placement *placement, const char *name)
{
    TEXT_APPEND(placement->net_devices, "%s%s", placement->net_devices[0] ? "," : "", name);
}

static void add_rail(struct rank_placement *placement, const struct nic *nic)
{
    TEXT_APPEND(placement->nic, "%s%s", placement->nic[0] ? "," : "", nic->name);
    allow_device(placement, nic->name);
    placement->rail_count++;
    placement->line_gbps += nic->line_gbps;
    if (placement->numa_node < 0)
        placement->numa_node = nic->numa_node;
}

/*
 * RC queue pairs are wired up over another transport, which is TCP where the NIC or UCX_TLS has no
 * UD. So a rank on RDMA ports keeps the interfaces of `allowed`, a UCX_NET_DEVICES list.
 */
static void keep_interfaces(struct rank_placement *placement, const struct nics *nics,
                            const char *allowed)
{
    for (const struct nic *nic = nics->items; nic < nics->items + nics->count; nic++)
        if (!nic->port && nic->is_live && nic_is_allowed(nic, allowed))
            allow_device(placement, nic->name);
}

static const char *interfaces_for_wire_up(struct placement_wishes wishes)
{
    const char *allowed = getenv("UCX_NET_DEVICES");
    return allowed ? allowed : wishes.interface[0] ? wishes.interface : "all";
}

static bool find_named_nics(const struct nics *nics, const char *names, bool is_named[NIC_LIMIT],
                            struct error *error)
{
    char list[sizeof((struct rank_placement){0}).nic];
    if (!TEXT_FORMAT(list, "%s", names))
        return FAIL(error, ERROR_INPUT, "the list of --nic is too long");
    char *rest = list;
    for (const char *name; (name = strsep(&rest, ","));) {
        size_t i = 0;
        while (i < nics->count &&
               !(nics->items[i].is_live && nic_is_allowed(&nics->items[i], name)))
            i++;
        if (i == nics->count)
            return FAIL(error, ERROR_UNAVAILABLE, "it has no live port or interface '%s'", name);
        is_named[i] = true;
    }
    return true;
}

/* An interface that is named beside an RDMA port is for wire-up, and is no rail. */
static bool take_named_nics(struct rank_placement *placement, const struct nics *nics,
                            struct placement_wishes wishes, struct error *error)
{
    bool is_named[NIC_LIMIT] = {0};
    if (!find_named_nics(nics, wishes.nics, is_named, error))
        return false;
    bool has_port = false;
    bool has_interface = false;
    for (size_t i = 0; i < nics->count; i++) { /* ports come first */
        const struct nic *nic = &nics->items[i];
        if (!is_named[i])
            continue;
        *(nic->port ? &has_port : &has_interface) = true;
        if (nic->port || !has_port)
            add_rail(placement, nic);
        else
            allow_device(placement, nic->name);
    }
    if (!has_interface)
        keep_interfaces(placement, nics, interfaces_for_wire_up(wishes));
    return true;
}

static bool choose_nic(struct rank *self, struct placement_wishes wishes, struct error *error)
{
    static struct nics nics;
    struct rank_placement *placement = &self->hello.placement;
    nics_read(NULL, &nics);
    if (wishes.nics)
        return take_named_nics(placement, &nics, wishes, error);
    const char *allowed = getenv("UCX_NET_DEVICES");
    const struct node *gpu = self->gpu == NO_GPU ? NULL : self->machine->gpus[self->gpu];
    /* Not the GPU's number, which is 0 for every rank that a scheduler shows only its own. */
    uint32_t turn = wishes.gpu == NO_GPU ? wishes.local_rank : (uint32_t)wishes.gpu;
    const struct nic *nic = nic_nearest(NULL, &nics, gpu, allowed, turn);
    if (!nic && allowed && strcmp(allowed, "all") != 0 && allowed[0] != '^')
        return FAIL(error, ERROR_UNAVAILABLE,
                    "UCX_NET_DEVICES=%.200s names no live port; see 'sdmabench doctor'", allowed);
    if (!nic && wishes.interface[0])
        nic = nic_nearest(NULL, &nics, gpu, wishes.interface, 0);
    if (!nic) {
        TEXT_FORMAT(placement->nic, "%s", wishes.interface);
        allow_device(placement, wishes.interface);
        return true;
    }
    add_rail(placement, nic);
    if (nic->port)
        keep_interfaces(placement, &nics, interfaces_for_wire_up(wishes));
    return true;
}

bool placement_choose(struct rank *self, struct placement_wishes wishes, struct error *error)
{
    struct rank_placement *placement = &self->hello.placement;
    long cpu_cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    *placement = (struct rank_placement){
        .numa_node = -1, .cpu_cache_bytes = cpu_cache_bytes > 0 ? (uint64_t)cpu_cache_bytes : 0};
    gethostname(placement->host, sizeof placement->host - 1);
    TEXT_FORMAT(placement->boot_id, "%s", files_line(NULL, "/proc/sys/kernel/random/boot_id").text);
    self->gpu = NO_GPU;
    if (!choose_gpu(self, wishes, error) || !choose_nic(self, wishes, error))
        return false;
    if (wishes.line_gbps > 0)
        placement->line_gbps = wishes.line_gbps;
    return true;
}

bool placements_share_node(const struct rank_placement *a, const struct rank_placement *b)
{
    return strcmp(a->host, b->host) == 0 && strcmp(a->boot_id, b->boot_id) == 0;
}
