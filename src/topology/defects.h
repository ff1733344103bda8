/*
 * Where a machine falls short of what such a board should have. A node that lacks something, or is
 * slow throughout, agrees with itself, so no comparison of its own rates would show this.
 */
#ifndef SDMABENCH_TOPOLOGY_DEFECTS_H
#define SDMABENCH_TOPOLOGY_DEFECTS_H

#include "topology/machine.h"

enum defect_kind {
    DEFECT_GPU_MISSING,       /* on the PCI bus, but not set up by the driver */
    DEFECT_PARTITION_MISSING, /* fewer than its mode makes */
    DEFECT_ENGINE_MISSING,    /* fewer than another GPU of its model and mode has */
    DEFECT_XGMI_MISSING,
    DEFECT_XGMI_SLOW, /* by the driver's own record */
    DEFECT_PCIE_SLOW, /* trained below what every hop can do */
    DEFECT_KIND_COUNT,
};

struct defect {
    enum defect_kind kind;
    const struct node *gpu;  /* visible; NULL if it is missing */
    const struct node *peer; /* of an xGMI link from `gpu` */
    char pci[PCI_TEXT_BYTES];
    char message[200];
};

typedef void defect_visitor(void *context, const struct defect *defect);

/* What a container hides, or a virtual machine has or lacks by design, is no defect. */
void defects_visit(const struct machine *machine, defect_visitor *visit, void *context);

/* Whether the GPU's way to host memory is PCIe, and not xGMI. */
bool gpu_reaches_host_by_pcie(const struct machine *machine, const struct node *gpu);

#endif
