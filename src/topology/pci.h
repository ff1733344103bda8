/* What the PCI bus says, whether or not a GPU driver is loaded. */
#ifndef SDMABENCH_TOPOLOGY_PCI_H
#define SDMABENCH_TOPOLOGY_PCI_H

#include "topology/files.h"
#include "topology/machine.h"

#define PCI_DEVICES_PATH "/sys/bus/pci/devices"

struct pci_gpus {
    size_t amd_count;
    size_t nvidia_count;
};

/* `files` is a machine's, or NULL for this one. */
struct pci_gpus pci_count_gpus(const struct machine_files *files);

/* Sets an ERROR_UNAVAILABLE that says whether it is the GPU or its driver that is missing. */
void pci_explain_no_gpu(const struct machine_files *files, struct error *error);

/* The name of a file of the GPU's PCI device. A package's partitions share one device. */
struct text pci_file(const struct node *gpu, const char *attribute);

enum {
    PCI_MAX_CHAIN = 12
};

/* The GPU's own device, then each bridge on the way to the CPU. */
struct pci_chain {
    char addresses[PCI_MAX_CHAIN][PCI_TEXT_BYTES];
    size_t count;
};

struct pci_chain pci_chain(const struct machine *machine, const struct node *gpu);
struct text pci_device_file(const char *address, const char *attribute);

/* Zero is unknown. */
struct pcie_link {
    double speed_gts; /* of the slowest hop to the CPU */
    double capable_speed_gts;
    uint32_t lanes; /* of the narrowest hop */
    uint32_t capable_lanes;
};

/* A GPU's own device describes only a link inside the card, so the bridges are read as well. */
struct pcie_link pcie_link_read(const struct machine *machine, const struct node *gpu);

#endif
