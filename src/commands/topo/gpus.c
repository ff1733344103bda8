/* The list of GPUs, and of those that are hidden. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "commands/topo/report.h"
#include "output/table.h"
#include "result/document.h"

static bool is_same_model(const struct node *a, const struct node *b)
{
    return strcmp(a->product, b->product) == 0 && strcmp(a->gfx, b->gfx) == 0 &&
           (a->partition_count > 1) == (b->partition_count > 1);
}

static void append_model(const struct machine *machine, size_t first, char *text, size_t text_bytes)
{
    const struct node *gpu = machine->gpus[first];
    size_t count = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (i < first && is_same_model(gpu, machine->gpus[i]))
            return;
        count += is_same_model(gpu, machine->gpus[i]);
    }
    const char *name = gpu->product[0] ? gpu->product : gpu->gfx[0] ? gpu->gfx : "AMD GPU";
    text_append(text, text_bytes, "%s%zu x %s%s", first > 0 ? ", " : "", count, name,
                gpu->partition_count > 1 ? " partition" : "");
    if (gpu->product[0] && gpu->gfx[0])
        text_append(text, text_bytes, " (%s)", gpu->gfx);
}

void topo_describe_machine(const struct machine *machine, char *text, size_t text_bytes)
{
    text_format(text, text_bytes, "%s", machine->gpu_count == 0 ? "no visible GPU" : "");
    for (size_t i = 0; i < machine->gpu_count; i++)
        append_model(machine, i, text, text_bytes);
    if (machine_hidden_count(machine) > 0)
        text_append(text, text_bytes, "; %zu hidden", machine_hidden_count(machine));
    if (machine->kfd_major != 0)
        text_append(text, text_bytes, "; KFD %" PRIu32 ".%" PRIu32, machine->kfd_major,
                    machine->kfd_minor);
    if (machine->files)
        text_append(text, text_bytes, "; from a capture");
}

/* Hives are numbered in node order: their ids are 20 digits long. */
static size_t hive_number(const struct machine *machine, uint64_t hive_id)
{
    uint64_t seen[MACHINE_MAX_NODES];
    size_t count = 0;
    for (size_t i = 0; i < machine->node_count && machine->nodes[i].hive_id != hive_id; i++) {
        size_t place = 0;
        while (place < count && seen[place] != machine->nodes[i].hive_id)
            place++;
        if (place == count && machine->nodes[i].hive_id != 0)
            seen[count++] = machine->nodes[i].hive_id;
    }
    return count;
}

/* How many GPUs from `first` on are one package's partitions, in order, and so share a row. */
static size_t run_length(const struct machine *machine, size_t first, bool is_grouped)
{
    const struct node *gpu = machine->gpus[first];
    size_t count = 1;
    for (; is_grouped && first + count < machine->gpu_count; count++) {
        const struct node *next = machine->gpus[first + count];
        if (next->package != gpu->package || next->id != gpu->id + count ||
            next->partition != gpu->partition + count || next->numa_node != gpu->numa_node ||
            next->host_engine_count != gpu->host_engine_count ||
            next->xgmi_engine_count != gpu->xgmi_engine_count)
            break;
    }
    return count;
}

static void add_range(struct table *table, uint32_t first, uint32_t last)
{
    table_add(table, first == last ? "%" PRIu32 "\t" : "%" PRIu32 "-", first);
    if (first != last)
        table_add(table, "%" PRIu32 "\t", last);
}

static void add_line(struct table *table, const struct machine *machine, size_t first, size_t count)
{
    const struct node *gpu = machine->gpus[first];
    const struct node *last = machine->gpus[first + count - 1];
    table_add(table, "\ngpu");
    add_range(table, (uint32_t)first, (uint32_t)last->visible_index);
    add_range(table, gpu->id, last->id);
    table_add(table, "%s", gpu->pci);
    if (count > 1)
        table_add(table, "-%" PRIu32, last->partition);
    table_add(table, "\t%s\t%" PRIu32 "\t",
              gpu->product[0] ? gpu->product
              : gpu->gfx[0]   ? gpu->gfx
                              : "?",
              gpu->package);
    if (gpu->partition_count > 1)
        add_range(table, gpu->partition, last->partition);
    else
        table_add(table, "-\t");
    table_add(table, gpu->numa_node >= 0 ? "%d" : "?", gpu->numa_node);
    if (machine->vendor != VENDOR_AMD)
        return;
    table_add(table, gpu->hive_id != 0 ? "\t%zu" : "\t-", hive_number(machine, gpu->hive_id));
    table_add(table, node_engine_count(gpu) > 0 ? "\t%" PRIu32 "+%" PRIu32 : "\t-",
              gpu->host_engine_count, gpu->xgmi_engine_count);
    table_add(table, gpu->firmware_version != 0 ? "\t%" PRIu32 "/%" PRIu32 : "\t-",
              gpu->firmware_version, gpu->sdma_firmware_version);
}

static void write_visible(FILE *out, const struct machine *machine)
{
    struct table table = {.layout = "llllllllll"};
    table_add(&table, "\nGPU\tnode\tPCI\tproduct\tpkg\tpart\tNUMA%s",
              machine->vendor == VENDOR_AMD ? "\thive\tengines\tfirmware" : "");
    for (size_t first = 0, count; first < machine->gpu_count; first += count) {
        count = run_length(machine, first, topo_groups_by_package(machine));
        add_line(&table, machine, first, count);
    }
    table_print(&table, out);
    if (machine->vendor == VENDOR_AMD)
        fprintf(out, "pkg, part: package, partition. engines: host-facing + xGMI. "
                     "firmware: MEC/SDMA.\n");
}

/* One line for all the GPUs that one filter hides, unless the reason names each one's own file. */
static void write_hidden_by(FILE *out, const struct machine *machine, enum hider hider)
{
    bool is_shared = hider == HIDDEN_BY_CONTAINER || hider >= HIDDEN_BY_ROCR_VARIABLE;
    const struct node *first = NULL;
    struct ranges ids = {.separator = ", "};
    for (const struct node *node = machine->nodes; node < machine->nodes + machine->node_count;
         node++) {
        if (node->hidden_by != hider)
            continue;
        ranges_add(&ids, node->id);
        first = first ? first : node;
        if (!is_shared)
            print_wrapped(out, "Hidden:", LABEL_COLUMNS,
                          text_of("node %u: %s", node->id, node->hidden_reason).text);
    }
    if (first && is_shared)
        print_wrapped(out, "Hidden:", LABEL_COLUMNS,
                      text_of("%snode %u: %s",
                              ids.count > 1 ? text_of("nodes %s, each like ", ids.text).text : "",
                              first->id, first->hidden_reason)
                          .text);
}

void topo_write_heading(FILE *out, const struct machine *machine)
{
    char text[600];
    topo_describe_machine(machine, text, sizeof text);
    if (machine->simulated)
        fprintf(out, "%s\n", SIMULATED_BANNER);
    print_wrapped(out, "Machine:", LABEL_COLUMNS, text);
}

void topo_write_gpus(FILE *out, const struct machine *machine)
{
    char text[200];
    if (machine->gpu_count > 0)
        write_visible(out, machine);
    if (machine_hidden_count(machine) > 0)
        fputc('\n', out);
    for (enum hider hider = HIDDEN_BY_CONTAINER; hider <= HIDDEN_BY_HIP_VARIABLE; hider++)
        write_hidden_by(out, machine, hider);
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *cpu = &machine->nodes[i];
        if (cpu->unusable_reason &&
            TEXT_FORMAT(text, "host%d: %s", cpu->numa_node, cpu->unusable_reason))
            print_wrapped(out, "Skipped:", LABEL_COLUMNS, text);
    }
}
