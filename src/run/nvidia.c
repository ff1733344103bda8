/* The machine model where the GPUs are NVIDIA's: there is no KFD, so a worker asks their driver. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/worker_group.h"
#include "topology/pci.h"

enum {
    NUMA_NODE_LIMIT = 64
};

static size_t add_cpu_nodes(struct node *nodes)
{
    size_t count = 0;
    for (int numa_node = 0; numa_node < NUMA_NODE_LIMIT; numa_node++) {
        if (numa_node > 0 &&
            access(text_of("/sys/devices/system/node/node%d", numa_node).text, F_OK) != 0)
            continue;
        nodes[count] = (struct node){
            .id = (uint32_t)count, .kind = NODE_CPU, .numa_node = numa_node, .visible_index = -1};
        count++;
    }
    return count;
}

/* Without NUMA the kernel says -1, which means the only node. */
static const struct node *nearest_cpu(const struct machine *machine, const char *pci)
{
    struct text numa_node = files_line(NULL, pci_device_file(pci, "numa_node").text);
    const struct node *cpu = machine_cpu_node(machine, (int)strtol(numa_node.text, NULL, 10));
    return cpu ? cpu : machine->nodes;
}

static void build_machine(const struct device_list *list, struct machine *machine)
{
    *machine = (struct machine){.vendor = VENDOR_NVIDIA,
                                .nodes = NEW_ARRAY(struct node, NUMA_NODE_LIMIT + list->count),
                                .gpus = allocate_or_exit(list->count, sizeof(struct node *))};
    machine->node_count = add_cpu_nodes(machine->nodes);
    uint32_t first_gpu_id = (uint32_t)machine->node_count;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct node *cpu = nearest_cpu(machine, list->gpus[i].pci);
        struct node *gpu = &machine->nodes[machine->node_count++];
        *gpu = list->gpus[i];
        gpu->id = first_gpu_id + i;
        gpu->kind = NODE_GPU;
        gpu->numa_node = cpu->numa_node;
        gpu->visible_index = (int)i;
        gpu->package = i;
        gpu->partition_count = 1;
        text_make_printable(gpu->product);
        machine->gpus[machine->gpu_count++] = gpu;
        gpu->links = NEW_ARRAY(struct link, list->count + 1);
        gpu->links[gpu->link_count++] = (struct link){.to_node = cpu->id, .type = LINK_TYPE_PCIE};
        for (uint32_t peer = 0; peer < list->count; peer++)
            if (list->reaches[i][peer])
                gpu->links[gpu->link_count++] = (struct link){.to_node = first_gpu_id + peer};
    }
}

bool machine_load_nvidia(enum method_id asked, struct machine *machine, struct error *error)
{
    const struct runner_settings settings = {.timeout_ns = 30 * NS_PER_SECOND};
    struct worker_group group = {.method = asked,
                                 .machine = &(struct machine){.vendor = VENDOR_NVIDIA},
                                 .settings = &settings};
    struct worker_process *process = group.processes;
    *machine = (struct machine){0};
    if (!group_probe(&group)) {
        *error = group.opened.error;
        return false;
    }
    process_send(process, REQUEST_DEVICES, NULL, 0);
    bool loaded = process_await(process, NULL, settings.timeout_ns, error);
    if (loaded)
        build_machine(process->reply.body, machine);
    group_end(&group, &(struct error){0});

    return loaded;
}
