#include "topology/pci.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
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

bool pci_is_amd_gpu(const struct machine_files *files, const char *address)
{
    uint64_t class = read_number(files, address, "class") >> 16;
    return read_number(files, address, "vendor") == PCI_VENDOR_AMD &&
           (class == PCI_CLASS_DISPLAY || class == PCI_CLASS_ACCELERATOR);
}

static struct pci_gpu read_gpu(const struct machine_files *files, const char *address)
{
    struct pci_gpu gpu = {.device_id = (uint32_t)read_number(files, address, "device")};
    TEXT_FORMAT(gpu.address, "%s", address);
    text_make_printable(gpu.address);
    /* The kernel names the driver first, if there is one (dev_uevent in drivers/base/core.c). */
    struct text event = files_line(files, pci_device_file(address, "uevent").text);
    struct text driver = files_line(files, pci_device_file(address, "driver_override").text);
    if (strncmp(event.text, "DRIVER=", strlen("DRIVER=")) == 0)
        driver = text_of("%s", event.text + strlen("DRIVER="));
    else
        gpu.is_unbound = event.text[0];
    if (driver.text[0] && strcmp(driver.text, "amdgpu") != 0 && strcmp(driver.text, "(null)") != 0)
        TEXT_FORMAT(gpu.other_owner, "%s", driver.text);
    else if (files_exist(files, pci_device_file(address, "physfn").text))
        TEXT_FORMAT(gpu.other_owner, "a virtual machine");
    return gpu;
}

struct bus_scan {
    const struct machine_files *files;
    struct pci_gpus gpus;
};

static void scan_device(void *context, const char *address)
{
    struct bus_scan *scan = context;
    struct pci_gpus *gpus = &scan->gpus;
    uint64_t base_class = read_number(scan->files, address, "class") >> 16;
    if (base_class != PCI_CLASS_DISPLAY && base_class != PCI_CLASS_ACCELERATOR)
        return;
    uint64_t vendor = read_number(scan->files, address, "vendor");
    gpus->nvidia_count += vendor == PCI_VENDOR_NVIDIA;
    if (vendor != PCI_VENDOR_AMD || gpus->listed_count == COUNT_OF(gpus->listed))
        return;
    struct pci_gpu *gpu = &gpus->listed[gpus->listed_count++];
    *gpu = read_gpu(scan->files, address);
    gpu->is_accelerator = base_class == PCI_CLASS_ACCELERATOR;
    gpus->amd_count += !gpu->other_owner[0];
}

struct pci_gpus pci_count_gpus(const struct machine_files *files)
{
    struct bus_scan scan = {.files = files};
    files_visit(files, PCI_DEVICES_PATH, scan_device, &scan);
    return scan.gpus;
}

void pci_explain_no_gpu(const struct machine_files *files, struct error *error)
{
    struct pci_gpus gpus = pci_count_gpus(files);
    if (gpus.amd_count > 0)
        error_set(error, ERROR_UNAVAILABLE,
                  "the PCI bus has %zu AMD GPU%s, but " KFD_TOPOLOGY_PATH
                  " lists none: the amdgpu driver is not loaded, or failed to start",
                  gpus.amd_count, plural(gpus.amd_count));
    else if (gpus.listed_count > 0)
        error_set(error, ERROR_UNAVAILABLE,
                  "the AMD GPU at %s belongs to %s, so the amdgpu driver can't use it",
                  gpus.listed->address, gpus.listed->other_owner);
    else if (gpus.nvidia_count > 0)
        error_set(error, ERROR_UNAVAILABLE, "the PCI bus has %zu NVIDIA GPU%s and no AMD GPU",
                  gpus.nvidia_count, plural(gpus.nvidia_count));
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
    if (readlink(text_of(PCI_DEVICES_PATH "/%s", chain.addresses[0]).text, target,
                 sizeof target - 1) < 0)
        return chain;
    for (char *slash = strrchr(target, '/'); slash;) {
        *slash = '\0';
        slash = strrchr(target, '/');
        if (slash && !add_bridge(&chain, slash + 1))
            break;
    }
    return chain;
}

size_t pci_chains_share(const struct pci_chain *a, const struct pci_chain *b)
{
    size_t count = 0;
    while (count + 1 < min_u64(a->count, b->count) &&
           strcmp(a->addresses[a->count - 1 - count], b->addresses[b->count - 1 - count]) == 0)
        count++;
    return count;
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
        link.is_emulated |= vendor == PCI_VENDOR_QEMU;
        if (vendor == PCI_VENDOR_QEMU)
            continue;
        lower_to_speed(machine, address, "max_link_speed", &link.possible_speed_gts);
        lower_to_lanes(machine, address, "max_link_width", &link.possible_lanes);
        lower_to_speed(machine, address, "current_link_speed", &link.speed_gts);
        lower_to_lanes(machine, address, "current_link_width", &link.lanes);
        if (i == 0 || vendor == PCI_VENDOR_AMD) {
            lower_to_speed(machine, address, "max_link_speed", &link.capable_speed_gts);
            lower_to_lanes(machine, address, "max_link_width", &link.capable_lanes);
        }
    }
    return link;
}

struct slot_scan {
    const struct machine_files *files;
    struct pci_chain chain;
    size_t nearest_hop;
    struct pci_slot slot;
};

/* A slot's address is that of the device in it, less the function. A card may start with a bridge.
 */
static void scan_slot(void *context, const char *name)
{
    struct slot_scan *scan = context;
    struct text file = text_of(PCI_SLOTS_PATH "/%s/address", name);
    struct text address = text_of("%s.", files_line(scan->files, file.text).text);
    for (size_t hop = 0; hop < scan->nearest_hop; hop++) {
        if (strncmp(scan->chain.addresses[hop], address.text, strlen(address.text)) != 0)
            continue;
        scan->nearest_hop = hop;
        TEXT_FORMAT(scan->slot.name, "%s", name);
        TEXT_FORMAT(scan->slot.file, "%s", file.text);
        text_make_printable(scan->slot.name);
    }
}

struct pci_slot pci_slot_of(const struct machine *machine, const struct node *gpu)
{
    struct slot_scan scan = {.files = machine->files, .chain = pci_chain(machine, gpu)};
    scan.nearest_hop = scan.chain.count;
    files_visit(machine->files, PCI_SLOTS_PATH, scan_slot, &scan);
    return scan.slot;
}
