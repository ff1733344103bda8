/* The formats are those of amdgpu_ras_sysfs_read(), the PCI core's aer.c and devkmsg_read(). */
#include "shared/health.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "shared/tree.h"

const char *const ERROR_BLOCK_NAMES[] = {"umc", "sdma", "xgmi_wafl", "aer", NULL};

bool health_write_counts(const struct gpu *gpu, enum error_block block)
{
    const uint32_t *counts = gpu->error_counts[block];
    if (block != BLOCK_AER)
        return tree_write(text_of("ue: %u\nce: %u\n", counts[0], counts[1]).text,
                          PCI_SYSFS "/%s/ras/%s_err_count", gpu->pci, ERROR_BLOCK_NAMES[block]);
    return tree_write(text_of("CmpltTO %u\nTOTAL_ERR_NONFATAL %u\n", counts[0], counts[0]).text,
                      PCI_SYSFS "/%s/aer_dev_nonfatal", gpu->pci) &&
           tree_write(text_of("BadTLP %u\nTOTAL_ERR_COR %u\n", counts[1], counts[1]).text,
                      PCI_SYSFS "/%s/aer_dev_correctable", gpu->pci);
}

void health_log(const struct gpu *gpu, const char *message)
{
    /* Above the lines that a capture brings. */
    const unsigned first_sequence = 1000000000;
    int log =
        open(text_of("%s" KERNEL_LOG_FILE, state_root()).text, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (log < 0)
        return;
    dprintf(log, "3,%u,0,-;amdgpu %s: amdgpu: %s\n", first_sequence + sim->kernel_log_lines++,
            gpu->pci, message);
    close(log);
}
