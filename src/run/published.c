#include "run/published.h"

#include <string.h>

#include "base/numbers.h"
#include "sdma/packet.h"

static const struct published_rate RATES[] = {
    {"MI300X", LINK_CLASS_XGMI, 48.4,
     "AMD Instinct Customer Acceptance Guide, TransferBench DMA peer copy"},
    {"MI300X", LINK_CLASS_HOST, 55, "Azure AI benchmarking guide, ND MI300X v5, host to device"},
    {"MI350X", LINK_CLASS_XGMI, 57.4, "TransferBench presets reference, p2p by a kernel"},
    {"MI350X", LINK_CLASS_HOST, 56, "ROCm's ABCE notes, host copies on engines 0 to 3"},
    {"MI355X", LINK_CLASS_XGMI, 61.4, "ROCm Validation Suite user guide, PBQT sample"},
    {"MI355X", LINK_CLASS_HOST, 57.7, "ROCm Validation Suite user guide, PEBB sample"},
};

const struct published_rate *published_rate_for(const struct resolved_route *route)
{
    /* Every figure is for a whole GPU; a partition has a share of the engines and links. */
    const struct node *gpu = route->executor;
    for (size_t i = 0; gpu && gpu->partition_count <= 1 && i < COUNT_OF(RATES); i++)
        if (RATES[i].link_class == route->link_class && strcmp(RATES[i].product, gpu->product) == 0)
            return &RATES[i];
    return NULL;
}

double published_gbps_at(double large_copy_gbps, uint64_t bytes, uint64_t chunk_bytes)
{
    uint64_t packet_count = divide_up(bytes, chunk_bytes ? chunk_bytes : DEFAULT_CHUNK_BYTES);
    return (double)bytes /
           ((double)bytes / large_copy_gbps + PUBLISHED_PACKET_NS * (double)packet_count);
}
