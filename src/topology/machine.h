/* One model of a machine, whether it came from sysfs, a capture or NVIDIA's driver. */
#ifndef SDMABENCH_TOPOLOGY_MACHINE_H
#define SDMABENCH_TOPOLOGY_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum {
    PCI_TEXT_BYTES = 20,
    MACHINE_MAX_NODES = 512,
    MACHINE_MAX_LINKS = 65536,
    MACHINE_MAX_ENGINES = 64, /* a GPU; one bit each in a link's mask */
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

/* What keeps a GPU from this process, in the order in which the filters apply. */
enum hider {
    HIDDEN_BY_NOTHING,
    HIDDEN_BY_CONTAINER,      /* the device cgroup: EPERM */
    HIDDEN_BY_MISSING_DEVICE, /* no render node */
    HIDDEN_BY_PERMISSION,     /* EACCES on the render node, which stops libhsakmt for every GPU */
    HIDDEN_BY_BROKEN_RECORD,  /* its properties file is missing or says nothing */
    HIDDEN_BY_ROCR_VARIABLE,
    HIDDEN_BY_HIP_VARIABLE,
};

/* KFD's link types that matter here. Others occur. */
enum {
    LINK_TYPE_HYPERTRANSPORT = 1,
    LINK_TYPE_PCIE = 2,
    LINK_TYPE_QPI = 5,
    LINK_TYPE_XGMI = 11
};
enum {
    LINK_FLAG_NO_64_BIT_ATOMICS = 1 << 3,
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
    bool is_indirect;   /* listed under p2p_links */
    bool is_undeclared; /* past the count in the node's properties, where libhsakmt stops */
    uint32_t index;     /* its folder's number */
};

struct node {
    uint32_t id; /* the sysfs number, which is not libhsakmt's */
    enum node_kind kind;
    int numa_node; /* a CPU's own, or a GPU's nearest; -1 is unknown */
    uint64_t memory_bytes;
    uint64_t hive_id;
    struct link *links;
    size_t link_count;
    uint32_t cpu_cores;
    const char *unusable_reason; /* a CPU node that can't hold buffers; static text, or NULL */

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
    uint32_t compute_queue_count; /* for all processes together; 0 is unknown */
    bool can_reset_engine;        /* a hung engine does not cost a GPU reset */
    bool has_large_bar;
    uint32_t firmware_version;
    uint32_t sdma_firmware_version;
    enum hider hidden_by;
    uint32_t pci_domain;
    uint32_t pci_location; /* bus << 8 | device << 3 | function */
    uint32_t partition;    /* its number in the package */
    bool is_virtual_function;
    bool has_socket;
    uint32_t socket;    /* its place on the board: xgmi_physical_id */
    bool has_small_bar; /* known to be small; has_large_bar is also false where unknown */
    /* Its number in ROCR_VISIBLE_DEVICES, then in HIP's variable; -1 once it is hidden. */
    int offered_index[2];
};

/* Why a visibility variable was not read to its end. */
enum list_stop {
    LIST_COMPLETE,
    LIST_STOPPED_BY_JUNK,
    LIST_STOPPED_BY_RANGE,
    LIST_STOPPED_BY_REPEAT,
    LIST_STOPPED_BY_UUID,  /* it matches no GPU, or several */
    LIST_STOPPED_BY_BLANK, /* ROCr then fails to start */
};

enum {
    FILTER_ROCR,
    FILTER_HIP,
    FILTER_COUNT,
};

/* What one visibility variable did. Its texts are printable. */
struct visibility_filter {
    const char *variable; /* static text; NULL if none is set */
    char value[48];       /* cut short with "..." */
    size_t offered_count;
    size_t kept_count;
    enum list_stop stop;
    char stop_entry[32];
};

/* A GPU to which more link records lead than libhsakmt can hold. */
struct link_overflow {
    uint32_t node;
    uint32_t record_count; /* 0 if there is no such GPU */
    size_t room;
};

struct machine_files;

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
    struct link_overflow link_overflow;
    struct visibility_filter filters[FILTER_COUNT];
    int kfd_errno;               /* from opening /dev/kfd; 0 if it opened or was not tried */
    struct machine_files *files; /* the capture that it came from; NULL for this machine */
};

/*
 * Reads this machine (`capture_dir` NULL) or a capture, and applies the visibility variables of the
 * environment. Opens no GPU. Fails with ERROR_UNAVAILABLE where there is no KFD topology.
 */
bool machine_load(const char *capture_dir, struct machine *machine, struct error *error);

/* Safe on a zeroed machine. Every pointer in it is from malloc(). */
void machine_free(struct machine *machine);

/*
 * Fails with ERROR_UNAVAILABLE, saying what is missing, unless libhsakmt can start and a GPU is
 * visible.
 */
bool machine_require_gpu(const struct machine *machine, struct error *error);

/*
 * The part of that which holds even for copies between host buffers, since UCX starts ROCr unasked:
 * fails if the link records would make libhsakmt corrupt its heap.
 */
bool machine_require_safe_links(const struct machine *machine, struct error *error);

/* GPUs that exist but are not visible. */
size_t machine_hidden_count(const struct machine *machine);

/* These return NULL if there is none. */
const struct node *machine_node(const struct machine *machine, uint32_t id);
const struct node *machine_cpu_node(const struct machine *machine, int numa_node);
const struct link *node_link_to(const struct node *from, uint32_t to_node);

/* "nodes/2/io_links/5/properties". */
struct text link_file(const struct node *from, const struct link *link);

/* "GPU-" and sixteen digits, as ROCm has it; empty if the GPU has no unique id. */
struct text gpu_uuid(const struct node *gpu);

/* "/dev/dri/renderD128". */
struct text render_path(const struct node *gpu);

static inline uint32_t node_engine_count(const struct node *gpu)
{
    return gpu->host_engine_count + gpu->xgmi_engine_count;
}

/* False under the simulator, where the kernel's settings and NUMA nodes are another machine's. */
static inline bool machine_has_own_host(const struct machine *machine)
{
    return machine->files || !machine->simulated;
}

/* False only if KFD is known to be older than 1.17. */
bool machine_can_pin_engines(const struct machine *machine);

/* visibility.c: which GPUs this process may use, numbered as HIP numbers them. libhsakmt applies no
 * variable. */

/* NULL is unset, which differs from empty. */
struct visibility {
    const char *rocr;
    const char *hip;
    const char *cuda;
};

struct visibility visibility_from_environment(void);

/* Numbers the GPUs that the process can reach and hides the others. May be called again. */
bool visibility_apply(struct machine *machine, struct visibility visibility, struct error *error);

#endif
