/* The settings and state around a machine's GPUs that bear on copies. Reads sysfs and /proc only.
 */
#ifndef SDMABENCH_TOPOLOGY_HOST_H
#define SDMABENCH_TOPOLOGY_HOST_H

#include "topology/counters.h"
#include "topology/kernel_log.h"
#include "topology/pci.h"
#include "topology/users.h"

/* Texts are printable, and empty where unknown. */
struct gpu_state {
    struct pcie_link pcie;
    char iommu_domain[16];     /* "identity", "DMA" or "DMA-FQ" */
    char compute_partition[8]; /* "SPX" */
    char memory_partition[8];  /* "NPS1" */
    bool has_small_bar;
    uint64_t bar_end_address; /* of its VRAM; 0 is unknown */
    uint64_t address_bits;    /* that its own accesses can have; 0 is unknown */
    struct gpu_users users;
};

/* Who may open a device node. */
struct device_group {
    char name[32]; /* for usermod */
    char id[16];   /* for a container, whose image may know the name by another number */
};

/* What started this process, where that changes how it is given a GPU. */
enum job_kind {
    JOB_PLAIN,
    JOB_KUBERNETES,
    JOB_APPTAINER,
    JOB_SLURM,
    JOB_KIND_COUNT,
};
extern const char *const JOB_KIND_NAMES[JOB_KIND_COUNT + 1];

/* These read this machine where `files` is NULL. */
enum job_kind host_job_kind(const struct machine_files *files);
bool host_is_wsl(const struct machine_files *files);
bool host_is_virtual_machine(const struct machine *machine);

/* The first of the kernel's arguments that has `part` in it, or an empty text. */
struct text host_kernel_argument(const struct machine_files *files, const char *part);

/* The one that keeps amdgpu from loading. */
struct text host_driver_blocker(const struct machine_files *files);

struct host_state {

    bool is_numa_balancing_on;
    bool is_gpu_recovery_off;
    bool is_driver_loaded;
    bool is_driver_mainline; /* the kernel's own amdgpu, and not AMD's DKMS build */
    enum job_kind job;
    struct error_counters counters;
    struct kernel_log log;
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
