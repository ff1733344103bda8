#include "topology/pci.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum {
    PCI_VENDOR_AMD = 0x1002,
    PCI_VENDOR_NVIDIA = 0x10de,
    PCI_VENDOR_QEMU = 0x1b36,
    PCI_CLASS_DISPLAY = 0x03,
    PCI_CLASS_ACCELERATOR = 0x12, /* MI300 and later */
    PCIE_MAX_LANES = 32,
};

struct text pci_device_file(const char *address, const char *attribute)
{
    return text_of(PCI_DEVICES_PATH "/%.32s/%s", address, attribute);
}

static uint64_t read_number(const struct machine_files *files, const char *address,
                            const char *attribute)
{
    uint64_t value = 0;
    files_read_number(files, pci_device_file(address, attribute).text, &value);
    return value;
}

struct pci_gpus pci_count_gpus(const struct machine_files *files)
{
    struct pci_gpus gpus = {0};
    DIR *folder = opendir(files_path(files, PCI_DEVICES_PATH).text);
    if (!folder)
        return gpus;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t base_class = read_number(files, entry->d_name, "class") >> 16;
        if (base_class != PCI_CLASS_DISPLAY && base_class != PCI_CLASS_ACCELERATOR)
            continue;
        uint64_t vendor = read_number(files, entry->d_name, "vendor");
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

static void own_address(const struct node *gpu, char address[PCI_TEXT_BYTES])
{
    if (gpu->partition_count > 1)
        text_format(address, PCI_TEXT_BYTES, "%.*s.0", (int)strcspn(gpu->pci, "."), gpu->pci);
    else
        text_format(address, PCI_TEXT_BYTES, "%s", gpu->pci);
}

struct text pci_file(const struct node *gpu, const char *attribute)
{
    char address[PCI_TEXT_BYTES];
    own_address(gpu, address);
    return pci_device_file(address, attribute);
}

static bool add_bridge(struct pci_chain *chain, const char *address)
{
    bool is_address = address && strchr(address, ':') && strlen(address) < PCI_TEXT_BYTES &&
                      strspn(address, "0123456789abcdef:.") == strlen(address);
    if (!is_address || chain->count >= PCI_MAX_CHAIN)
        return false;
    text_format(chain->addresses[chain->count++], PCI_TEXT_BYTES, "%s", address);
    return true;
}

struct pci_chain pci_chain(const struct machine *machine, const struct node *gpu)
{
    struct pci_chain chain = {.count = 1};
    own_address(gpu, chain.addresses[0]);
    if (machine->files) {
        const json_t *bridges = json_object_get(
            json_object_get(machine->files->record, "pci_bridges"), chain.addresses[0]);
        for (size_t i = 0; i < json_array_size(bridges); i++)
            add_bridge(&chain, json_string_value(json_array_get(bridges, i)));
        return chain;
    }
    /* The link's target ends in .../pci0000:00/BRIDGE/BRIDGE/DEVICE. */
    char target[PATH_MAX] = "";
    if (machine->simulated || readlink(text_of(PCI_DEVICES_PATH "/%s", chain.addresses[0]).text,
                                       target, sizeof target - 1) < 0)
        return chain;
    for (char *slash = strrchr(target, '/'); slash;) {
        *slash = '\0';
        slash = strrchr(target, '/');
        if (slash && !add_bridge(&chain, slash + 1))
            break;
    }
    return chain;
}

static void lower_to_speed(const struct machine *machine, const char *address,
                           const char *attribute, double *speed_gts)
{
    /* "32.0 GT/s PCIe", or "Unknown" */
    double read_gts =
        strtod(files_line(machine->files, pci_device_file(address, attribute).text).text, NULL);
    if (read_gts > 0 && read_gts < 1000 && (*speed_gts == 0 || read_gts < *speed_gts))
        *speed_gts = read_gts;
}

static void lower_to_lanes(const struct machine *machine, const char *address,
                           const char *attribute, uint32_t *lanes)
{
    uint64_t read_lanes = read_number(machine->files, address, attribute);
    if (read_lanes > 0 && read_lanes <= PCIE_MAX_LANES && (*lanes == 0 || read_lanes < *lanes))
        *lanes = (uint32_t)read_lanes;
}

struct pcie_link pcie_link_read(const struct machine *machine, const struct node *gpu)
{
    struct pcie_link link = {0};
    struct pci_chain chain = pci_chain(machine, gpu);
    /* A virtual function has no link of its own, and QEMU's ports make their speeds up. */
    for (size_t i = 0; i < chain.count && !gpu->is_virtual_function; i++) {
        const char *address = chain.addresses[i];
        uint64_t vendor = read_number(machine->files, address, "vendor");
        if (vendor == PCI_VENDOR_QEMU)
            continue;
        lower_to_speed(machine, address, "current_link_speed", &link.speed_gts);
        lower_to_lanes(machine, address, "current_link_width", &link.lanes);
        if (i == 0 || vendor == PCI_VENDOR_AMD) {
            lower_to_speed(machine, address, "max_link_speed", &link.capable_speed_gts);
            lower_to_lanes(machine, address, "max_link_width", &link.capable_lanes);
        }
    }
    return link;
}
