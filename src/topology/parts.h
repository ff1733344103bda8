/* What differs between AMD's GPU generations and parts. No other file tests for one. */
#ifndef SDMABENCH_TOPOLOGY_PARTS_H
#define SDMABENCH_TOPOLOGY_PARTS_H

#include "base/text.h"
#include "topology/machine.h"

enum generation_trait {
    IS_INSTINCT = 1 << 0,
    IS_MI300_FAMILY = 1 << 1, /* gfx942 and gfx950, whose boards join every GPU to every other */
    /* Its packets. */
    PACKETS_ARE_COMPARED =
        1 << 2, /* a test has compared its copy, fence and timestamp with ROCr's */
    HAS_BROADCAST = 1 << 3,
    HAS_RECTANGLE = 1 << 4,       /* with the fields where gfx9 has them */
    NEEDS_CACHE_CONTROL = 1 << 5, /* around copies, and an uncached fence */
    /* ROCr lets its first engine copy only from the host (GpuAgent::DmaCopyOnEngine); KFD does not.
     */
    RESERVES_ENGINE_0 = 1 << 6,
    IS_INTEGRATED = 1 << 7, /* a CPU's own graphics */
};

struct generation {
    uint32_t first_version; /* of gfx_target_version */
    uint32_t last_version;
    unsigned traits;
    uint64_t max_copy_bytes; /* in one packet; 0 if we don't know its packets */
    uint64_t cache_mib;      /* the largest last-level cache of any of its parts; 0 is unknown */
    uint64_t queue_bytes_per_compute_unit; /* 0 is gfx942's */
    uint32_t first_hip_version;            /* 605 is 6.5; 0 if ROCm 6.0 knows it */
};

enum part_trait {
    IS_APU = 1 << 0,
    IS_ON_XGMI_BOARD = 1 << 5,  /* and never a PCIe card, which may have no such link */
    HAS_UNEQUAL_LINKS = 1 << 1, /* by design: one, two or four, or through another die */
    /* Copies on odd engines are reported never to finish. */
    HANGS_ON_ODD_ENGINES = 1 << 2,
    HANGS_WHEN_KERNEL_SUBMITS = 1 << 3,
    HANGS_WHEN_KERNEL_SUBMITS_IF_VIRTUAL = 1 << 4,
};

/* A rate that others have published. We have reproduced none of them. */
struct published_rate {
    double gbps; /* one way, for a large copy: a measured rate or a pass mark; 0 is none */
    const char *source;
};

/* The TransferBench tests of AMD's acceptance guide: a2a, p2p, and then those of example.cfg. */
enum acceptance_test {
    TEST_ALL_TO_ALL,
    TEST_ONE_WAY,
    TEST_BOTH_WAYS,
    TEST_KERNEL_COPY,
    TEST_ENGINE_COPY,
    TEST_SMALL_OUT,
    TEST_SMALL_BACK,
    TEST_FILL,
    TEST_HOST_READ,
    TEST_BROADCAST,
    ACCEPTANCE_TEST_COUNT,
};

/* What is made of the rates of a test's transfers. A pair's rate is the sum of its directions. */
enum test_figure {
    FIGURE_MEAN,
    FIGURE_TOTAL,
    FIGURE_MEAN_OF_PAIRS,
    FIGURE_LOWEST_GPU,       /* of the sums of what each GPU sends */
    FIGURE_LOWEST_NEAR_PAIR, /* among pairs on one CPU socket */
};

struct pass_mark {
    double gbps; /* 0 if there is none */
    enum test_figure figure;
};

#define PASS_MARK_SOURCE "AMD Instinct Customer Acceptance Guide"
#define PASS_MARK_BYTES (UINT64_C(64) << 20)

struct pass_marks {
    const char *page;   /* of the guide */
    uint32_t gpu_count; /* of the node that the page describes */
    struct pass_mark tests[ACCEPTANCE_TEST_COUNT];
};

struct gpu_part {
    uint32_t device_id;
    uint32_t virtual_device_id;
    const char *product;
    unsigned traits;
    struct published_rate xgmi;
    struct published_rate host;
    uint32_t die_count;             /* its partitions in the mode CPX; 0 is unknown */
    const struct pass_marks *marks; /* may be NULL */
};

/* Each gives a row of zeros for what the table lacks. */
const struct generation *generation_of(uint32_t gfx_target_version);
const struct gpu_part *part_of_gpu(const struct node *gpu);

/* "MI100, MI250X" and so on. */
struct text parts_with_marks(void);

static inline bool generation_has(const struct node *gpu, enum generation_trait trait)
{
    return generation_of(gpu->gfx_target_version)->traits & trait;
}

static inline bool part_has(const struct node *gpu, enum part_trait trait)
{
    return part_of_gpu(gpu)->traits & trait;
}

/* Also of a part, or a whole generation, that came after the table: Radeons have no xGMI engines.
 */
static inline bool gpu_is_instinct(const struct node *gpu)
{
    return generation_has(gpu, IS_INSTINCT) || gpu->xgmi_engine_count > 0;
}

/* The host memory that a queue made by engine id is taken to cost. */
uint64_t queue_host_bytes(const struct node *gpu);

/* Sets product, last_level_cache_bytes and is_virtual_function from the ids already in `gpu`. */
void part_describe(struct node *gpu);

#endif
