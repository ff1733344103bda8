/*
 * Host and xGMI rates follow AMD's published figures: its acceptance guide and validation suite
 * samples, and the engine notes in ROCm/rocm-systems, projects/common/abce. Nobody has published
 * the local SDMA rate or the loss on an xGMI engine other than the best; those are invented.
 */
#include "launcher/model.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

#define ENGINE_CEILING_GBPS 100.0
#define LOCAL_GBPS_PER_COMPUTE_UNIT 5.8
#define OTHER_XGMI_ENGINE_SHARE 0.88
#define HOST_ENGINE_ON_XGMI_SHARE 0.6
#define PCIE_PEER_SHARE 0.8
#define TENANT_SHARE 0.5

static bool is_gfx950(const struct gpu *gpu)
{
    return gpu->gfx_version == 90500;
}

static double raw_gbps(const char *link, double when_unknown)
{
    uint64_t mbps = record_get(link, "max_bandwidth");
    return mbps ? (double)mbps / 1000 : when_unknown;
}

static double link_gbps(const struct topology *topology, int index, int peer, int direction)
{
    const struct gpu *gpu = &sim->gpus[index];
    double host_gbps = raw_gbps(topology_host_link(topology, gpu->node), 32) / 64 *
                       (direction == DIRECTION_WRITE ? 56
                        : is_gfx950(gpu)             ? 57.7
                                                     : 55);
    if (peer == PLACE_HOST)
        return host_gbps;
    if (peer == index)
        return fmax(LOCAL_GBPS_PER_COMPUTE_UNIT * gpu->compute_units, ENGINE_CEILING_GBPS);
    const char *link = topology_link(topology, gpu->node, sim->gpus[peer].node);
    if (link && record_get(link, "type") != LINK_XGMI)
        return PCIE_PEER_SHARE * host_gbps;
    if (is_gfx950(gpu))
        return raw_gbps(link, 76) / 76 * 61.4;
    return raw_gbps(link, 64) / 64 * 49;
}

static double host_share(const struct gpu *gpu, int engine, int direction)
{
    bool to_host = direction == DIRECTION_WRITE;
    if (is_gfx950(gpu) && engine >= 4)
        return engine < 8 ? (to_host ? 13 / 56.0 : 51 / 57.7) : (to_host ? 10 / 56.0 : 40 / 57.7);
    if (gpu->device_id == DEVICE_MI308X)
        return to_host && engine == 1 ? 48 / 56.0 : 1;
    return to_host && engine >= 8 ? 20 / 56.0 : 1;
}

static bool is_on_board(const struct node *node)
{
    return node->has_socket && node->socket < BOARD_SOCKETS;
}

/*
 * The engines that reach an xGMI peer at full speed; 0 if all xGMI engines do. That is a matter of
 * the board's wiring, whatever the mask says. The mask serves only where the wiring is unknown.
 */
static uint64_t best_engines(const struct topology *topology, const struct gpu *gpu,
                             const struct gpu *peer, const char *link)
{
    const struct node *from = &topology->nodes[gpu->node], *to = &topology->nodes[peer->node];
    if (!is_on_board(from) || !is_on_board(to) || gpu->is_apu || topology_partitions_of(gpu) > 1 ||
        (gpu->xgmi_engines != 6 && gpu->xgmi_engines != 14))
        return record_get(link, MASK_KEY) & ((UINT64_C(1) << gpu_engine_count(gpu)) - 1);
    unsigned engine = machine_wired_engine(from->socket, to->socket, gpu->xgmi_engines);
    return engine < gpu->host_engines ? 0 : UINT64_C(1) << engine;
}

static double peer_share(const struct topology *topology, const struct gpu *gpu,
                         const struct gpu *peer, int engine)
{
    const char *link = topology_link(topology, gpu->node, peer->node);
    if ((link && record_get(link, "type") != LINK_XGMI) || gpu->xgmi_engines == 0)
        return 1;
    if (engine < (int)gpu->host_engines)
        return HOST_ENGINE_ON_XGMI_SHARE;
    uint64_t best = best_engines(topology, gpu, peer, link) >> gpu->host_engines;
    return !best || best >> (engine - (int)gpu->host_engines) & 1 ? 1 : OTHER_XGMI_ENGINE_SHARE;
}

/* From 0.5 to 1, and the same whatever --gpus keeps. */
static double drawn_share(int gpu, int engine, int peer, int direction)
{
    uint64_t seed = sim->seed;
    seed = random_next(&seed) ^ (uint64_t)(gpu << 24 | engine << 16 | peer << 8 | direction);
    return 0.5 + (double)random_below(&seed, 501) / 1000;
}

/* With `engine` ANY, only the faults that name no engine count: those of the link itself. */
static double fault_factor(int gpu, int engine, int peer)
{
    double factor = 1;
    for (int i = 0; i < sim->fault_count; i++) {
        const struct fault *fault = &sim->faults[i];
        if (fault->kind == FAULT_SLOW && fault_matches_route(fault, gpu, engine, peer))
            factor *= fault->factor;
        else if (fault->kind == FAULT_TENANT && key_matches(fault->gpu, gpu))
            factor *= TENANT_SHARE;
    }
    return factor;
}

static void build_route(const struct topology *topology, int index, int peer, int direction,
                        bool vary_rates)
{
    struct gpu *gpu = &sim->gpus[index];
    double healthy_gbps = link_gbps(topology, index, peer, direction);
    double *capacity_gbps = &gpu->link_gbps[peer][direction];
    *capacity_gbps = healthy_gbps * fault_factor(index, ANY, peer);
    gpu->engine_gbps[ENGINE_SHADER][peer][direction] =
        healthy_gbps * fault_factor(index, ENGINE_SHADER, peer);
    for (int engine = 0; engine < gpu_engine_count(gpu); engine++) {
        double share = vary_rates           ? drawn_share(index, engine, peer, direction)
                       : peer == PLACE_HOST ? host_share(gpu, engine, direction)
                       : peer == index      ? 1
                                            : peer_share(topology, gpu, &sim->gpus[peer], engine);
        double gbps =
            fmin(healthy_gbps, ENGINE_CEILING_GBPS) * share * fault_factor(index, engine, peer);
        gpu->engine_gbps[engine][peer][direction] = gbps;
        *capacity_gbps = fmax(*capacity_gbps, gbps);
    }
}

void model_build(const struct topology *topology, bool vary_rates)
{
    for (int gpu = 0; gpu < sim->gpu_count; gpu++)
        for (int peer = 0; peer < PLACE_COUNT; peer++)
            for (int direction = 0; direction < DIRECTION_COUNT; direction++)
                if (peer < sim->gpu_count || peer == PLACE_HOST)
                    build_route(topology, gpu, peer, direction, vary_rates);
}

static void add_rates(json_t *rates, int index, int peer)
{
    const struct gpu *gpu = &sim->gpus[index];
    for (int engine = 0; engine < gpu_engine_count(gpu); engine++)
        for (int direction = 0; direction < (peer == index ? 1 : DIRECTION_COUNT); direction++)
            json_array_append_new(
                rates, json_pack("{si si so ss sf sf}", "gpu", index, "engine", engine, "peer",
                                 json_loads(peer_as_json(index, peer).text, JSON_DECODE_ANY, NULL),
                                 "direction", direction == DIRECTION_WRITE ? "write" : "read",
                                 "gbps", gpu->engine_gbps[engine][peer][direction], "link_gbps",
                                 gpu->link_gbps[peer][direction]));
}

bool model_write(const struct topology *topology, const char *path, struct error *error)
{
    json_t *gpus = json_array(), *rates = json_array();
    for (int index = 0; index < sim->gpu_count; index++) {
        const struct gpu *gpu = &sim->gpus[index];
        json_array_append_new(
            gpus, json_pack("{si si ss}", "gpu", index, "node", (int)gpu->node, "pci", gpu->pci));
        add_rates(rates, index, PLACE_HOST);
        for (int peer = 0; peer < sim->gpu_count; peer++)
            if (gpu->peers & gpu_bit(peer))
                add_rates(rates, index, peer);
    }
    json_t *model =
        json_pack("{si ss sI si so so}", "schema", 1, "machine", topology->name, "seed",
                  (json_int_t)sim->seed, "packet_ns", PACKET_COST_NS, "gpus", gpus, "rates", rates);
    bool written = json_dump_file(model, path, JSON_REAL_PRECISION(8)) == 0;
    json_decref(model);
    return written || FAIL(error, ERROR_INPUT, "can't write %s: %s", path, strerror(errno));
}
