#include "topology/pci.h"

#include <dirent.h>
#include <string.h>

#include "base/text.h"

enum {
    PCI_VENDOR_AMD = 0x1002,
    PCI_VENDOR_NVIDIA = 0x10de,
    PCI_CLASS_DISPLAY = 0x03,
    PCI_CLASS_ACCELERATOR = 0x12, /* MI300 and later */
};

static uint64_t read_id(const struct machine_files *files, const char *address, const char *id)
{
    char name[FILE_NAME_BYTES];
    uint64_t value = 0;
    if (TEXT_FORMAT(name, PCI_DEVICES_PATH "/%s/%s", address, id))
        files_read_number(files, name, &value);
    return value;
}

struct pci_gpus pci_count_gpus(const struct machine_files *files)
{
    struct pci_gpus gpus = {0};
    DIR *folder = opendir(files_path(files, PCI_DEVICES_PATH).text);
    if (!folder)
        return gpus;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t base_class = read_id(files, entry->d_name, "class") >> 16;
        if (base_class != PCI_CLASS_DISPLAY && base_class != PCI_CLASS_ACCELERATOR)
            continue;
        uint64_t vendor = read_id(files, entry->d_name, "vendor");
        gpus.amd_count += vendor == PCI_VENDOR_AMD;
        gpus.nvidia_count += vendor == PCI_VENDOR_NVIDIA;
    }
    closedir(folder);
    return gpus;
}

void pci_explain_no_gpu(const struct machine_files *files, struct error *error)
{
    struct pci_gpus gpus = pci_count_gpus(files);
    if (gpus.amd_count > 0)
        error_set(error, ERROR_UNAVAILABLE,
                  "the PCI bus has %zu AMD GPU%s, but " KFD_TOPOLOGY_PATH
                  " lists none: the amdgpu driver is not loaded, or failed to start",
                  gpus.amd_count, gpus.amd_count == 1 ? "" : "s");
    else if (gpus.nvidia_count > 0)
        error_set(error, ERROR_UNAVAILABLE, "the PCI bus has %zu NVIDIA GPU%s and no AMD GPU",
                  gpus.nvidia_count, gpus.nvidia_count == 1 ? "" : "s");
    else
        error_set(error, ERROR_UNAVAILABLE,
                  "no GPU: the PCI bus has no AMD or NVIDIA GPU, and the amdgpu driver's "
                  "topology (" KFD_TOPOLOGY_PATH ") lists none");
}

struct pci_file pci_file(const struct node *gpu, const char *attribute)
{
    struct pci_file file;
    if (gpu->partition_count > 1)
        TEXT_FORMAT(file.text, PCI_DEVICES_PATH "/%.*s.0/%s", (int)strcspn(gpu->pci, "."), gpu->pci,
                    attribute);
    else
        TEXT_FORMAT(file.text, PCI_DEVICES_PATH "/%s/%s", gpu->pci, attribute);
    return file;
}
