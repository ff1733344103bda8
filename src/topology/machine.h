/* One model of a machine, whether it came from sysfs, a capture or NVIDIA's driver. */
#ifndef SDMABENCH_TOPOLOGY_MACHINE_H
#define SDMABENCH_TOPOLOGY_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    PCI_TEXT_BYTES = 20
};

enum gpu_vendor {
    VENDOR_NONE,
    VENDOR_AMD,
    VENDOR_NVIDIA,
};

enum node_kind {
    NODE_CPU,
    NODE_GPU,
    NODE_UNREADABLE, /* a GPU whose files a container denies */
};

/* KFD's link types that matter here. Others occur. */
enum {
    LINK_TYPE_PCIE = 2,
    LINK_TYPE_XGMI = 11
};
enum {
    LINK_FLAG_NO_PEER_DMA = 1 << 4
};

struct link {
    uint32_t to_node;
    uint32_t type;
    uint32_t weight;
    uint32_t flags;
    uint64_t max_bandwidth_mbps; /* decimal MB/s, one way; 0 is unknown */
    bool has_engine_mask;
    uint64_t engine_mask;
    bool is_indirect; /* listed under p2p_links */
    uint32_t index;   /* its folder's number */
};

struct node {
    uint32_t id; /* the sysfs number, which is not libhsakmt's */
    enum node_kind kind;
    int numa_node; /* a CPU's own, or a GPU's nearest; -1 is unknown */
    uint64_t memory_bytes;
    uint64_t hive_id;
    struct link *links;
    size_t link_count;

    /* GPUs only. */
    int visible_index; /* N of gpuN, or -1 */
    char hidden_reason[160];
    char product[48];         /* "MI300X"; empty if unknown */
    char gfx[16];             /* "gfx942" */
    char pci[PCI_TEXT_BYTES]; /* "0000:05:00.0"; the function digit is the partition */
    uint32_t gpu_id;
    uint32_t device_id;
    uint32_t gfx_target_version;
    uint64_t unique_id;
    uint32_t render_minor;
    uint32_t package;         /* equal for the partitions of one card */
    uint32_t partition_count; /* in this package; 1 when unpartitioned */
    uint32_t compute_units;
    uint64_t last_level_cache_bytes; /* 0 is unknown */
    uint32_t host_engine_count;      /* engines 0 to this - 1 */
    uint32_t xgmi_engine_count;      /* the engines after those */
    uint32_t queues_per_engine;
    bool can_reset_engine; /* a hung engine does not cost a GPU reset */
    bool has_large_bar;
    uint32_t firmware_version;
    uint32_t sdma_firmware_version;
};

struct machine {
    enum gpu_vendor vendor;
    bool simulated;
    uint32_t kfd_major; /* the ioctl interface's version; 0.0 is unknown */
    uint32_t kfd_minor;
    struct node *nodes; /* by rising id, which may have gaps */
    size_t node_count;
    struct node **gpus; /* the visible ones: gpus[N] is gpuN */
    size_t gpu_count;
    char **warnings; /* where the topology contradicts itself; each names its file */
    size_t warning_count;
};

/*
 * Reads this machine (`capture_dir` NULL) or a capture, and applies the visibility variables of the
 * environment. Opens no GPU. Fails with ERROR_UNAVAILABLE where there is no KFD topology.
 */
bool machine_load(const char *capture_dir, struct machine *machine, struct error *error);

/* Safe on a zeroed machine. Every pointer in it is from malloc(). */
void machine_free(struct machine *machine);

/* These return NULL if there is none. */
const struct node *machine_node(const struct machine *machine, uint32_t id);
const struct node *machine_cpu_node(const struct machine *machine, int numa_node);
const struct link *node_link_to(const struct node *from, uint32_t to_node);

static inline uint32_t node_engine_count(const struct node *gpu)
{
    return gpu->host_engine_count + gpu->xgmi_engine_count;
}

/* False only if KFD is known to be older than 1.17. */
bool machine_can_pin_engines(const struct machine *machine);

#endif
