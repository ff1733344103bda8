#include "topology/nics.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "topology/pci.h"

enum {
    PORT_LIMIT = 64
};

static struct text read_attribute(const struct machine_files *files, const char *folder,
                                  const char *attribute)
{
    return files_line(files, text_of("%s/%s", folder, attribute).text);
}

static void resolve_link(const struct machine_files *files, const char *name, char *path,
                         size_t path_bytes)
{
    char resolved[PATH_MAX];
    const char *start =
        realpath(files_path(files, name).text, resolved) ? strstr(resolved, "/devices/pci") : NULL;
    text_format(path, path_bytes, "%s", start ? start : "");
}

static struct nic start_nic(const struct machine_files *files, const char *folder,
                            const char *device)
{
    struct text numa_node = read_attribute(files, folder, "device/numa_node");
    struct nic nic = {.numa_node = numa_node.text[0] ? (int)strtol(numa_node.text, NULL, 10) : -1};
    TEXT_FORMAT(nic.name, "%s", device);
    TEXT_FORMAT(nic.device, "%s", device);
    resolve_link(files, text_of("%s/device", folder).text, nic.pci_path, sizeof nic.pci_path);
    return nic;
}

static double gbps_from_gigabits(double gigabits)
{
    return gigabits > 0 && gigabits < 1e6 ? gigabits / BITS_PER_BYTE : 0;
}

static void add_ports(const struct machine_files *files, const char *folder, const char *device,
                      struct nics *nics)
{
    char name[2 * FILE_NAME_BYTES];
    struct folder_numbers ports;
    TEXT_FORMAT(name, "%s/ports", folder);
    files_list_numbers(files, name, PORT_LIMIT, &ports);
    for (size_t i = 0; i < ports.count && nics->count < NIC_LIMIT; i++) {
        struct nic nic = start_nic(files, folder, device);
        nic.port = ports.numbers[i];
        TEXT_APPEND(nic.name, ":%u", nic.port);
        TEXT_FORMAT(name, "%s/ports/%u", folder, nic.port);
        /* "4: ACTIVE", and "400 Gb/sec (4X NDR)". */
        nic.is_live = strstr(read_attribute(files, name, "state").text, "ACTIVE") != NULL;
        nic.is_roce = strcmp(read_attribute(files, name, "link_layer").text, "Ethernet") == 0;
        nic.line_gbps = gbps_from_gigabits(strtod(read_attribute(files, name, "rate").text, NULL));
        nics->items[nics->count++] = nic;
    }
    free(ports.numbers);
}

static void add_interface(const struct machine_files *files, const char *folder, const char *device,
                          struct nics *nics)
{
    struct text state = read_attribute(files, folder, "operstate");
    struct nic nic = start_nic(files, folder, device);
    /* Loopback's state is always "unknown". A veth states a speed that limits nothing. */
    nic.is_live = strcmp(state.text, "up") == 0 || strcmp(state.text, "unknown") == 0;
    if (nic.pci_path[0])
        nic.line_gbps =
            gbps_from_gigabits(strtod(read_attribute(files, folder, "speed").text, NULL) / 1000);
    if (state.text[0] && nics->count < NIC_LIMIT)
        nics->items[nics->count++] = nic;
}

struct nic_class {
    const struct machine_files *files;
    const char *path;
    void (*add)(const struct machine_files *, const char *, const char *, struct nics *);
    struct nics *nics;
};

static void add_device(void *context, const char *entry)
{
    const struct nic_class *class = context;
    char device[NIC_NAME_BYTES - sizeof ":255"];
    if (!TEXT_FORMAT(device, "%s", entry))
        return;
    text_make_printable(device);
    class->add(class->files, text_of("%s/%s", class->path, entry).text, device, class->nics);
}

void nics_read(const struct machine_files *files, struct nics *nics)
{
    nics->count = 0;
    files_visit(files, RDMA_DEVICES_PATH, add_device,
                &(struct nic_class){files, RDMA_DEVICES_PATH, add_ports, nics});
    files_visit(files, INTERFACES_PATH, add_device,
                &(struct nic_class){files, INTERFACES_PATH, add_interface, nics});
}

static bool text_is(const char *text, size_t length, const char *name)
{
    return strlen(name) == length && strncmp(text, name, length) == 0;
}

/* From UCX 1.22 an entry may have one range, as in mlx5_[0-3]:1. */
static bool entry_is(const char *entry, size_t length, const char *name)
{
    const char *bracket = memchr(entry, '[', length);
    if (!bracket)
        return text_is(entry, length, name);
    size_t prefix_length = (size_t)(bracket - entry);
    if (strncmp(entry, name, prefix_length) != 0 || !isdigit((unsigned char)name[prefix_length]))
        return false;
    char *name_suffix;
    char *end;
    unsigned long number = strtoul(name + prefix_length, &name_suffix, 10);
    if (strtoul(bracket + 1, &end, 10) > number || *end != '-' ||
        strtoul(end + 1, &end, 10) < number || *end != ']')
        return false;
    return text_is(end + 1, (size_t)(entry + length - end - 1), name_suffix);
}

bool nic_is_allowed(const struct nic *nic, const char *list)
{
    bool denies = list[0] == '^';
    for (const char *entry = list + denies; *entry; entry += *entry == ',') {
        size_t length = strcspn(entry, ",");
        if (entry_is(entry, length, nic->name) || entry_is(entry, length, nic->device) ||
            entry_is(entry, length, "all"))
            return !denies;
        entry += length;
    }
    return denies;
}

/* The root complex and each bridge that the two have in common count for more than a NUMA node. */
static int nearness(const struct nic *nic, const struct node *gpu, const char *gpu_path)
{
    int common_count = 0;
    for (size_t i = 0; gpu_path[i] && gpu_path[i] == nic->pci_path[i]; i++)
        common_count += i > strlen("/devices/") && gpu_path[i] == '/';
    return 2 * common_count + (gpu && gpu->numa_node >= 0 && gpu->numa_node == nic->numa_node);
}

const struct nic *nic_nearest(const struct machine_files *files, const struct nics *nics,
                              const struct node *gpu, const char *allowed, uint32_t turn)
{
    char gpu_path[sizeof nics->items->pci_path] = "";
    if (gpu)
        resolve_link(files, pci_file(gpu, "").text, gpu_path, sizeof gpu_path);
    bool names_some = allowed && allowed[0] != '^' && strcmp(allowed, "all") != 0;
    const struct nic *best[NIC_LIMIT];
    size_t best_count = 0;
    for (const struct nic *nic = nics->items; nic < nics->items + nics->count; nic++) {
        if (!nic->is_live || (allowed && !nic_is_allowed(nic, allowed)) ||
            (!nic->port && (!names_some || (best_count > 0 && best[0]->port))))
            continue;
        int lead = best_count ? nearness(nic, gpu, gpu_path) - nearness(best[0], gpu, gpu_path) : 0;
        /* A node's slow management port is often as near as the fabric's. */
        double faster_gbps = best_count ? nic->line_gbps - best[0]->line_gbps : 0;
        if (lead > 0 || (lead == 0 && faster_gbps > 0))
            best_count = 0;
        if (lead > 0 || (lead == 0 && faster_gbps >= 0))
            best[best_count++] = nic;
    }
    return best_count ? best[turn % best_count] : NULL;
}
