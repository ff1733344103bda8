/* The RDMA ports and network interfaces of a machine, from sysfs. */
#ifndef SDMABENCH_TOPOLOGY_NICS_H
#define SDMABENCH_TOPOLOGY_NICS_H

#include "topology/files.h"
#include "topology/machine.h"

#define RDMA_DEVICES_PATH "/sys/class/infiniband"
#define INTERFACES_PATH "/sys/class/net"

enum {
    BITS_PER_BYTE = 8,
    NIC_LIMIT = 256,
    NIC_NAME_BYTES = 48
};

struct nic {
    char name[NIC_NAME_BYTES];   /* as UCX_NET_DEVICES has it: "mlx5_0:1" or "eth0" */
    char device[NIC_NAME_BYTES]; /* without the port */
    uint32_t port;               /* 0 unless it is an RDMA port */
    bool is_live;
    bool is_roce;
    int numa_node;      /* -1 is unknown */
    double line_gbps;   /* decimal GB/s; 0 is unknown, as for a virtual interface */
    char pci_path[256]; /* its place under /sys/devices; empty if it has none */
};

struct nics {
    struct nic items[NIC_LIMIT]; /* RDMA ports first, each kind by name */
    size_t count;
};

/* `files` is a capture's, or NULL for this machine. What can't be read is left out. */
void nics_read(const struct machine_files *files, struct nics *nics);

/* Whether an entry of a UCX_NET_DEVICES list, which may start with ^, allows the NIC. */
bool nic_is_allowed(const struct nic *nic, const char *list);

/*
 * The live RDMA port of `allowed` (NULL is all) that shares most of the GPU's way to the CPU, or
 * failing that its NUMA node. `turn` deals equally good ones round. `gpu` may be NULL. Interfaces
 * are taken only where there is no such port and `allowed` names some. NULL if there is none.
 */
const struct nic *nic_nearest(const struct machine_files *files, const struct nics *nics,
                              const struct node *gpu, const char *allowed, uint32_t turn);

#endif
