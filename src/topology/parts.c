#include "topology/parts.h"

#include "base/numbers.h"
#include "base/text.h"

/* PCI device ids as in libdrm's amdgpu.ids; a virtual function has its own. */
static const struct {
    uint32_t device_id;
    uint32_t virtual_device_id;
    const char *product;
} PARTS[] = {
    {0x738c, 0, "MI100"},       {0x7408, 0, "MI250X"},      {0x740c, 0, "MI250"},
    {0x740f, 0x7410, "MI210"},  {0x74a0, 0, "MI300A"},      {0x74a1, 0x74b5, "MI300X"},
    {0x74a2, 0x74b6, "MI308X"}, {0x74a5, 0x74b9, "MI325X"}, {0x74a8, 0x74bc, "MI308X"},
    {0x74a9, 0x74bd, "MI300X"}, {0x75a0, 0x75b0, "MI350X"}, {0x75a3, 0x75b3, "MI355X"},
    {0x744c, 0, "RX 7900"},     {0x7448, 0, "W7900"},       {0x7550, 0, "RX 9070"},
};

/*
 * The largest last-level cache of any part with this target, from ROCm's table of GPU hardware
 * specifications. Too large is the safe side: copies rotate through more than this.
 */
static const struct {
    uint32_t gfx_target_version;
    uint64_t cache_mib;
} CACHES[] = {
    {90006, 4},    {90008, 8},   {90010, 8},   {90402, 256}, {90500, 256},
    {100300, 128}, {100302, 32}, {110000, 96}, {110001, 64}, {110002, 32},
    {110501, 32},  {120000, 32}, {120001, 64},
};

void part_describe(struct node *gpu)
{
    for (size_t i = 0; i < COUNT_OF(PARTS) && gpu->device_id != 0; i++) {
        if (gpu->device_id == PARTS[i].device_id || gpu->device_id == PARTS[i].virtual_device_id) {
            gpu->is_virtual_function = gpu->device_id == PARTS[i].virtual_device_id;
            TEXT_FORMAT(gpu->product, "%s%s", PARTS[i].product,
                        gpu->is_virtual_function ? " VF" : "");
        }
    }
    for (size_t i = 0; i < COUNT_OF(CACHES); i++)
        if (gpu->gfx_target_version == CACHES[i].gfx_target_version)
            gpu->last_level_cache_bytes = CACHES[i].cache_mib * MIB;
}
