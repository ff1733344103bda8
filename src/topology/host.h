/* The settings and state around a machine's GPUs that bear on copies. Reads sysfs and /proc only.
 */
#ifndef SDMABENCH_TOPOLOGY_HOST_H
#define SDMABENCH_TOPOLOGY_HOST_H

#include "topology/pci.h"
#include "topology/users.h"

/* Texts are printable, and empty where unknown. */
struct gpu_state {
    struct pcie_link pcie;
    char iommu_domain[16];     /* "identity", "DMA" or "DMA-FQ" */
    char compute_partition[8]; /* "SPX" */
    char memory_partition[8];  /* "NPS1" */
    bool has_small_bar;
    struct gpu_users users;
};

/* Who may open a device node. */
struct device_group {
    char name[32]; /* for usermod */
    char id[16];   /* for a container, whose image may know the name by another number */
};

struct host_state {

    bool is_numa_balancing_on;
    bool is_gpu_recovery_off;
    struct device_group denied_group; /* of /dev/kfd, or else of the first denied render node */
    struct gpu_state *gpus;           /* gpus[N] is gpuN's */
    size_t gpu_count;
};

bool host_state_read(const struct machine *machine, struct host_state *host, struct error *error);
void host_state_free(struct host_state *host);

/* host_memory.c. What this process could still take: the least that the kernel and its cgroups (v1
 * or v2) allow. */
uint64_t host_memory_available_bytes(bool *is_cgroup_limit);

#endif
