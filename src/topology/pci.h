/* What the PCI bus says, whether or not a GPU driver is loaded. */
#ifndef SDMABENCH_TOPOLOGY_PCI_H
#define SDMABENCH_TOPOLOGY_PCI_H

#include "topology/files.h"
#include "topology/machine.h"

#define PCI_DEVICES_PATH "/sys/bus/pci/devices"

#define PCI_SLOTS_PATH "/sys/bus/pci/slots"

struct pci_gpu {
    char address[PCI_TEXT_BYTES];
    uint32_t device_id;
    bool is_accelerator;
    bool is_unbound; /* known to have no driver */
    /* Meant for another driver than amdgpu, or for a virtual machine. Then this says which. */
    char other_owner[32];
};

struct pci_gpus {
    size_t amd_count; /* those that amdgpu should have set up */
    size_t nvidia_count;
    struct pci_gpu listed[128]; /* AMD's, whoever owns them */
    size_t listed_count;
};

/* `files` is a machine's, or NULL for this one. */
struct pci_gpus pci_count_gpus(const struct machine_files *files);

bool pci_is_amd_gpu(const struct machine_files *files, const char *address);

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

/* How many bridges the two have in common on their ways to a CPU. */
size_t pci_chains_share(const struct pci_chain *a, const struct pci_chain *b);

struct pci_chain pci_chain(const struct machine *machine, const struct node *gpu);
struct text pci_device_file(const char *address, const char *attribute);

/* Zero is unknown. */
struct pcie_link {
    double speed_gts; /* of the slowest hop to the CPU */
    double capable_speed_gts;
    uint32_t lanes; /* of the narrowest hop */
    uint32_t capable_lanes;
    /* The most that every hop can do, which is less than the card can in a lesser slot. */
    double possible_speed_gts;
    uint32_t possible_lanes;
    bool is_emulated; /* a hypervisor's port is on the way */
};

/* A GPU's own device describes only a link inside the card, so the bridges are read as well. */
struct pcie_link pcie_link_read(const struct machine *machine, const struct node *gpu);

/* The name of the card's slot, or an empty text, and the file that says so. */
struct pci_slot {
    char name[32];
    char file[FILE_NAME_BYTES];
};
struct pci_slot pci_slot_of(const struct machine *machine, const struct node *gpu);

#endif
