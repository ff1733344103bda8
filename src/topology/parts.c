#include "topology/parts.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

/*
 * libhsakmt gives each by-engine queue a compute queue's save area in host memory, which grows with
 * the compute units: 177 MiB for an MI300X's 304, and 173 MiB for an MI355X's 256 with their larger
 * LDS (handle_concrete_asic in its queues.c).
 */
#define GFX942_QUEUE_BYTES (177 * MIB / 304)
#define GFX950_QUEUE_BYTES (173 * MIB / 256)

enum {
    /* gfx950 runs the same SDMA driver as gfx942, and ROCr has one packet builder for all gfx9. */
    CDNA = IS_INSTINCT | PACKETS_ARE_COMPARED | HAS_BROADCAST | HAS_RECTANGLE,
    RDNA = NEEDS_CACHE_CONTROL | HAS_BROADCAST | HAS_RECTANGLE,
    RDNA4 = NEEDS_CACHE_CONTROL | HAS_BROADCAST,
};

/*
 * The first row that fits counts. Before gfx908 submissions need padding, and gfx12.5 has new
 * fields in every packet. Caches are from ROCm's table of GPU hardware specifications. Too large is
 * the safe side: copies rotate through more than this.
 */
static const struct generation GENERATIONS[] = {
    {90002, 90002, IS_INTEGRATED, 0, .cache_mib = 0},
    {90006, 90006, 0, 0, .cache_mib = 4},
    {90008, 90008, IS_INSTINCT | HAS_RECTANGLE, 4 * MIB, .cache_mib = 8},
    {90010, 90010, CDNA | RESERVES_ENGINE_0, GIB, .cache_mib = 8},
    {90009, 90012, IS_INTEGRATED, 0, .cache_mib = 0},
    {90400, 90402, CDNA | IS_MI300_FAMILY, GIB, .cache_mib = 256},
    {90500, 90500, CDNA | IS_MI300_FAMILY, GIB, 256, GFX950_QUEUE_BYTES, .first_hip_version = 605},
    {90400, 99999, IS_INSTINCT | IS_MI300_FAMILY, 0, .cache_mib = 256},
    {100000, 100299, RDNA, 4 * MIB, .cache_mib = 0},
    {100300, 100300, RDNA, GIB, .cache_mib = 128},
    {100302, 100302, RDNA, GIB, .cache_mib = 32},
    {100303, 100303, RDNA | IS_INTEGRATED, GIB, .cache_mib = 0},
    {100305, 100307, RDNA | IS_INTEGRATED, GIB, .cache_mib = 0},
    {110000, 110000, RDNA, GIB, .cache_mib = 96},
    {110001, 110001, RDNA, GIB, .cache_mib = 64},
    {110002, 110002, RDNA, GIB, .cache_mib = 32},
    {110003, 110003, RDNA | IS_INTEGRATED, GIB, .cache_mib = 0},
    {110501, 110501, RDNA | IS_INTEGRATED, GIB, 32, .first_hip_version = 601},
    {110500, 110599, RDNA | IS_INTEGRATED, GIB, .cache_mib = 0},
    {100300, 119999, RDNA, GIB, .cache_mib = 0},
    {120000, 120000, RDNA4, GIB, 32, .first_hip_version = 602},
    {120001, 120001, RDNA4, GIB, 64, .first_hip_version = 602},
    {120000, 120099, RDNA4, GIB, .cache_mib = 0},
    {120500, 120599, IS_INSTINCT, 0, .cache_mib = 0},
};

/*
 * As in ROCm/system-acceptance-docs, docs/gpus, at 23e7312. The guide does not say which of p2p's
 * four means is meant. In its MI300X sample only that between GPUs meets both marks, and that mean
 * is of single directions. The other parts' marks for both ways are nearly twice those for one way,
 * so we take them as sums, which the MI210's page states.
 */
#define MI300X_ENGINE_COPY_GBPS 48.4
#define MI300X_TESTS \
    {[TEST_ALL_TO_ALL] = {.gbps = 32.9}, \
     [TEST_ONE_WAY] = {.gbps = 33.9}, \
     [TEST_BOTH_WAYS] = {.gbps = 43.9}, \
     [TEST_KERNEL_COPY] = {.gbps = 47.1}, \
     [TEST_ENGINE_COPY] = {.gbps = MI300X_ENGINE_COPY_GBPS}, \
     [TEST_SMALL_OUT] = {.gbps = 31.9}, \
     [TEST_SMALL_BACK] = {.gbps = 38.9}, \
     [TEST_FILL] = {.gbps = 1264}, \
     [TEST_BROADCAST] = {.gbps = 48.6}}

static const struct pass_marks MI100_MARKS = {
    "MI100", 4, {{270, FIGURE_TOTAL}, {30, FIGURE_MEAN}, {57, FIGURE_MEAN_OF_PAIRS}}};
static const struct pass_marks MI210_MARKS = {
    "MI210",
    4,
    {{80, FIGURE_LOWEST_GPU}, {35, FIGURE_LOWEST_NEAR_PAIR}, {65, FIGURE_LOWEST_NEAR_PAIR}}};
static const struct pass_marks MI250_MARKS = {
    "MI250", 8, {{800, FIGURE_TOTAL}, {30, FIGURE_MEAN}, {55, FIGURE_MEAN_OF_PAIRS}}};
static const struct pass_marks MI300A_MARKS = {
    "MI300A", 4, {{700, FIGURE_TOTAL}, {80, FIGURE_MEAN}, {155, FIGURE_MEAN_OF_PAIRS}}};
static const struct pass_marks MI300X_MARKS = {"MI300X", 8, MI300X_TESTS};
static const struct pass_marks MI325X_MARKS = {"MI325X", 8, MI300X_TESTS};

#define MI300X_RATES \
    .xgmi = {MI300X_ENGINE_COPY_GBPS, "a pass mark and not a typical rate: " PASS_MARK_SOURCE \
                                      ", TransferBench DMA peer copy"}, \
    .host = {55, "Azure AI benchmarking guide, ND MI300X v5, host to device"}, \
    .marks = &MI300X_MARKS

/* PCI device ids as in libdrm's amdgpu.ids. route/hangs.c has the sources of the hangs. */
static const struct gpu_part PARTS[] = {
    {0x738c, 0, .product = "MI100", .marks = &MI100_MARKS},
    {0x7408, 0, "MI250X", .traits = IS_ON_XGMI_BOARD | HAS_UNEQUAL_LINKS, .marks = &MI250_MARKS},
    {0x740c, 0, "MI250", .traits = IS_ON_XGMI_BOARD | HAS_UNEQUAL_LINKS, .marks = &MI250_MARKS},
    {0x740f, 0x7410, .product = "MI210", .marks = &MI210_MARKS},
    {0x74a0, 0, "MI300A", .traits = IS_ON_XGMI_BOARD | IS_APU, .die_count = 6,
     .marks = &MI300A_MARKS},
    {0x74a1, 0x74b5, "MI300X", IS_ON_XGMI_BOARD | HANGS_WHEN_KERNEL_SUBMITS_IF_VIRTUAL,
     MI300X_RATES, .die_count = 8},
    {0x74a9, 0x74bd, "MI300X", IS_ON_XGMI_BOARD | HANGS_WHEN_KERNEL_SUBMITS_IF_VIRTUAL,
     MI300X_RATES, .die_count = 8},
    {0x74a2, 0x74b6, "MI308X",
     .traits = IS_ON_XGMI_BOARD | HANGS_ON_ODD_ENGINES | HANGS_WHEN_KERNEL_SUBMITS, .die_count = 4},
    {0x74a8, 0x74bc, "MI308X",
     .traits = IS_ON_XGMI_BOARD | HANGS_ON_ODD_ENGINES | HANGS_WHEN_KERNEL_SUBMITS, .die_count = 4},
    {0x74a5, 0x74b9, "MI325X", IS_ON_XGMI_BOARD, .die_count = 8, .marks = &MI325X_MARKS},
    {0x75a0, 0x75b0, "MI350X", IS_ON_XGMI_BOARD | HANGS_WHEN_KERNEL_SUBMITS,
     .xgmi = {57.4, "TransferBench presets reference, p2p by a kernel"},
     .host = {56, "ROCm's ABCE notes, host copies on engines 0 to 3"}, .die_count = 8},
    {0x75a3, 0x75b3, "MI355X", IS_ON_XGMI_BOARD | HANGS_WHEN_KERNEL_SUBMITS,
     .xgmi = {61.4, "ROCm Validation Suite user guide, PBQT sample"},
     .host = {57.7, "ROCm Validation Suite user guide, PEBB sample"}, .die_count = 8},
    {0x744c, 0, .product = "RX 7900"},
    {0x7448, 0, .product = "W7900"},
    {0x7550, 0, .product = "RX 9070"},
};

const struct generation *generation_of(uint32_t gfx_target_version)
{
    static const struct generation UNKNOWN;
    for (const struct generation *row = GENERATIONS; row < GENERATIONS + COUNT_OF(GENERATIONS);
         row++)
        if (gfx_target_version >= row->first_version && gfx_target_version <= row->last_version)
            return row;
    return &UNKNOWN;
}

const struct gpu_part *part_of_gpu(const struct node *gpu)
{
    static const struct gpu_part UNKNOWN = {.product = ""};
    for (const struct gpu_part *row = PARTS; gpu->device_id != 0 && row < PARTS + COUNT_OF(PARTS);
         row++)
        if (gpu->device_id == row->device_id || gpu->device_id == row->virtual_device_id)
            return row;
    return &UNKNOWN;
}

struct text parts_with_marks(void)
{
    struct text names = {""};
    for (const struct gpu_part *row = PARTS; row < PARTS + COUNT_OF(PARTS); row++)
        if (row->marks && (row == PARTS || strcmp(row->product, row[-1].product) != 0))
            TEXT_APPEND(names.text, "%s%s", names.text[0] ? ", " : "", row->product);
    return names;
}

uint64_t queue_host_bytes(const struct node *gpu)
{
    const uint64_t ring_bytes = MIB;
    uint64_t unit_bytes = generation_of(gpu->gfx_target_version)->queue_bytes_per_compute_unit;
    return gpu->compute_units * (unit_bytes ? unit_bytes : GFX942_QUEUE_BYTES) + ring_bytes;
}

void part_describe(struct node *gpu)
{
    const struct gpu_part *part = part_of_gpu(gpu);
    gpu->is_virtual_function = gpu->device_id != 0 && gpu->device_id == part->virtual_device_id;
    TEXT_FORMAT(gpu->product, "%s%s", part->product, gpu->is_virtual_function ? " VF" : "");
    gpu->last_level_cache_bytes = generation_of(gpu->gfx_target_version)->cache_mib * MIB;
}
