/* What no single file says: each node's NUMA node, and each GPU's package and socket. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "topology/pci.h"
#include "topology/reader.h"

enum {
    MAX_NUMA_NODES = 1024,
    /* kfd_fill_gpu_xgmi_link_to_gpu() gives this weight between partitions of one package. */
    WEIGHT_WITHIN_PACKAGE = 13,
};

/* Parses the kernel's "0-3,8" and returns how many it lists. */
static size_t parse_numa_list(const char *text, bool listed[MAX_NUMA_NODES])
{
    size_t count = 0;
    for (char *end; *text >= '0' && *text <= '9'; text = end + (*end == ',')) {
        unsigned long first = strtoul(text, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long numa = first; numa <= last && numa < MAX_NUMA_NODES; numa++) {
            count += !listed[numa];
            listed[numa] = true;
        }
    }
    return count;
}

/* KFD leaves out NUMA nodes without CPUs, so its Nth CPU node is the Nth NUMA node with some. */
static void number_cpus(struct machine *machine)
{
    size_t cpu_count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        cpu_count += machine->nodes[i].kind == NODE_CPU;

    bool has_cpus[MAX_NUMA_NODES] = {0};
    bool is_known = machine_has_own_host(machine) &&
                    parse_numa_list(files_line(machine->files, NUMA_NODES_WITH_CPUS_PATH).text,
                                    has_cpus) == cpu_count;

    int numa = 0;
    for (size_t i = 0; i < machine->node_count; i++) {
        struct node *node = &machine->nodes[i];
        if (node->kind != NODE_CPU)
            continue;
        while (is_known && numa < MAX_NUMA_NODES && !has_cpus[numa])
            numa++;
        node->numa_node = is_known ? numa++ : (int)node->id;
    }
}

static void apply_cpuset(struct machine *machine)
{
    char status[FILE_MAX_BYTES + 1] = "";
    if (machine_has_own_host(machine))
        files_read(machine->files, PROCESS_STATUS_PATH, status, sizeof status);
    const char *list = strstr(status, CPUSET_MEMORY_KEY);
    if (!list)
        return;
    list += strlen(CPUSET_MEMORY_KEY);
    bool allowed[MAX_NUMA_NODES] = {0};
    if (parse_numa_list(list + strspn(list, " \t"), allowed) == 0)
        return;
    for (size_t i = 0; i < machine->node_count; i++) {
        struct node *node = &machine->nodes[i];
        if (node->kind == NODE_CPU && !node->unusable_reason && node->numa_node < MAX_NUMA_NODES &&
            !allowed[node->numa_node])
            node->unusable_reason = "this process's cpuset excludes its memory";
    }
}

static int nearest_numa_node(const struct machine *machine, const struct node *gpu)
{
    const struct link *nearest = NULL;
    int numa_node = -1;
    for (size_t i = 0; i < gpu->link_count; i++) {
        const struct link *link = &gpu->links[i];
        const struct node *peer = machine_node(machine, link->to_node);
        if (peer->kind == NODE_CPU && !link->is_indirect &&
            (!nearest || link->weight < nearest->weight)) {
            nearest = link;
            numa_node = peer->numa_node;
        }
    }
    uint64_t by_pci;
    if (!nearest && files_read_number(machine->files, pci_file(gpu, "numa_node").text, &by_pci) &&
        by_pci < MAX_NUMA_NODES && machine_cpu_node(machine, (int)by_pci))
        return (int)by_pci;
    return numa_node;
}

/* Partitions differ only in the function bits; whole GPUs that do so are linked otherwise. */
static bool share_package(const struct node *a, const struct node *b)
{
    if (a->pci_domain != b->pci_domain || a->pci_location >> 3 != b->pci_location >> 3 ||
        a->pci_location == b->pci_location || a->device_id != b->device_id)
        return false;
    const struct link *link = node_link_to(a, b->id);
    return !link || link->weight == WEIGHT_WITHIN_PACKAGE ||
           (a->unique_id != 0 && a->unique_id == b->unique_id);
}

/* A container may deny the other partitions, but the links to them remain. */
static uint32_t count_partitions(const struct machine *machine, const struct node *gpu)
{
    uint32_t count = 0;
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *other = &machine->nodes[i];
        const struct link *link =
            other->kind == NODE_UNREADABLE ? node_link_to(gpu, other->id) : NULL;
        count += (other->kind == NODE_GPU && other->package == gpu->package) ||
                 (link && link->type == LINK_TYPE_XGMI && link->weight == WEIGHT_WITHIN_PACKAGE);
    }
    return count;
}

static void compare_with_earlier(struct reader *reader, struct node *gpu, uint32_t *package_count)
{
    const struct node *same_id = NULL;
    const struct node *same_address = NULL;
    gpu->package = *package_count;
    for (const struct node *other = reader->machine->nodes; other < gpu; other++) {
        if (other->kind != NODE_GPU)
            continue;
        if (gpu->gpu_id != 0 && gpu->gpu_id == other->gpu_id)
            same_id = other;
        if (strcmp(gpu->pci, other->pci) == 0)
            same_address = other;
        if (share_package(gpu, other))
            gpu->package = other->package;
    }
    *package_count += gpu->package == *package_count;

    char name[FILE_NAME_BYTES];
    if (same_id && TEXT_FORMAT(name, "nodes/%" PRIu32 "/gpu_id", gpu->id))
        reader_warn(reader, name, "node %" PRIu32 " has the same id", same_id->id);
    if (same_address && TEXT_FORMAT(name, "nodes/%" PRIu32 "/properties", gpu->id))
        reader_warn(reader, name, "node %" PRIu32 " has the same PCI address, %s", same_address->id,
                    gpu->pci);
}

static void read_socket(const struct machine *machine, struct node *gpu)
{
    uint64_t socket = 0;
    gpu->has_socket =
        files_read_number(machine->files, pci_file(gpu, "xgmi_physical_id").text, &socket) &&
        socket <= UINT32_MAX;
    gpu->socket = (uint32_t)socket;
}

void relate_nodes(struct reader *reader)
{
    struct machine *machine = reader->machine;
    number_cpus(machine);
    apply_cpuset(machine);
    uint32_t package_count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].kind == NODE_GPU)
            compare_with_earlier(reader, &machine->nodes[i], &package_count);
    for (size_t i = 0; i < machine->node_count; i++) {
        struct node *gpu = &machine->nodes[i];
        if (gpu->kind != NODE_GPU)
            continue;
        gpu->partition_count = count_partitions(machine, gpu);
        gpu->partition = gpu->partition_count > 1 ? gpu->pci_location & 7 : 0;
        gpu->numa_node = nearest_numa_node(machine, gpu);
        read_socket(machine, gpu);
    }
}
