/*
 * Which engine suits which xGMI link of an 8-GPU board depends on the sockets at its two ends. On
 * bare metal the driver puts that engine in the link's mask. On a virtual function it names the
 * whole pool, though the board is wired the same.
 */
#include "route/engine.h"
#include "topology/parts.h"

enum {
    SOCKET_COUNT = 8,
    WHOLE_XGMI_ENGINE_COUNT = 14,
    HALVED_XGMI_ENGINE_COUNT = 6, /* MI308X */
};

/* From the row to the column: kfd_set_recommended_sdma_engines() in the driver's kfd_topology.c. */
static const uint8_t ENGINES[SOCKET_COUNT][SOCKET_COUNT] = {
    {0, 14, 12, 2, 4, 8, 10, 6}, {14, 0, 2, 10, 8, 4, 6, 12}, {10, 2, 0, 12, 14, 6, 4, 8},
    {2, 12, 10, 0, 6, 14, 8, 4}, {4, 8, 14, 6, 0, 10, 12, 2}, {8, 4, 6, 14, 12, 0, 2, 10},
    {10, 6, 4, 8, 12, 2, 0, 14}, {6, 12, 8, 4, 2, 10, 14, 0},
};

static bool is_in_table(const struct node *gpu)
{
    return gpu->has_socket && gpu->socket < SOCKET_COUNT;
}

/* The driver, too, leaves out partitions and APUs. */
static bool is_whole_module(const struct node *gpu)
{
    return (generation_has(gpu, IS_MI300_FAMILY)) && gpu->partition_count == 1 &&
           !part_has(gpu, IS_APU);
}

uint64_t engine_mask_for_sockets(const struct node *executor, const struct node *peer)
{
    if (!is_whole_module(executor) || !is_in_table(executor) || !is_in_table(peer))
        return 0;
    uint32_t engine = ENGINES[executor->socket][peer->socket];
    if (executor->xgmi_engine_count == HALVED_XGMI_ENGINE_COUNT)
        engine /= 2;
    else if (executor->xgmi_engine_count != WHOLE_XGMI_ENGINE_COUNT)
        return 0;
    return engine < executor->host_engine_count ? 0 : UINT64_C(1) << engine;
}
