/*
 * The files are those of amdgpu_ras.c and amdgpu_aca.c, and of the PCI core's aer.c. xgmi_error is
 * left alone: reading it clears it, and on MI300 it can't be read.
 */
#include "topology/counters.h"

#include <string.h>

#include "base/array.h"
#include "base/numbers.h"
#include "topology/pci.h"

struct reading {
    const struct machine *machine;
    const struct node *gpu;
    const char *address;
    struct error_counters *counters;
    bool is_of_bridge;
};

/* A line of a file that holds a count. */
struct count_line {
    const char *key;
    bool is_uncorrectable;
    const char *adjective;
};

const struct error_counter *error_counter_in(const struct error_counters *counters,
                                             const struct error_counter *counter)
{
    for (size_t i = 0; i < counters->count; i++)
        if (strcmp(counters->items[i].file, counter->file) == 0 &&
            strcmp(counters->items[i].what, counter->what) == 0)
            return &counters->items[i];
    return NULL;
}

static void add_counter(const struct reading *reading, const char *attribute,
                        struct count_line line, const char *noun)
{
    struct error_counters *counters = reading->counters;
    struct error_counter counter = {.gpu = reading->gpu,
                                    .is_of_bridge = reading->is_of_bridge,
                                    .is_uncorrectable = line.is_uncorrectable,
                                    .is_of_host_link =
                                        strncmp(attribute, "ras/", strlen("ras/")) != 0};
    TEXT_FORMAT(counter.file, "%s", pci_device_file(reading->address, attribute).text);
    TEXT_FORMAT(counter.address, "%s", reading->address);
    TEXT_FORMAT(counter.what, "%s %s", line.adjective, noun);
    text_make_printable(counter.what);
    char text[FILE_MAX_BYTES + 1];
    if (error_counter_in(counters, &counter) ||
        files_read(reading->machine->files, counter.file, text, sizeof text) != 0)
        return;
    const char *start = strstr(text, line.key);
    char *end = NULL;
    if (start)
        counter.count = strtoull(start + strlen(line.key), &end, 10);
    /* During a reset the driver answers with a sentence. */
    if (start && end != start + strlen(line.key) &&
        ARRAY_MAKE_ROOM(counters->items, counters->count, counters->capacity))
        counters->items[counters->count++] = counter;
}

/* A block has the file BLOCK_err_count, or aca_BLOCK where the firmware collects the errors. */
static void read_ras_block(void *reading, const char *entry)
{
    static const struct count_line LINES[] = {
        {"ue:", true, "uncorrectable"}, {"de:", true, "deferred"}, {"ce:", false, "correctable"}};
    static const char *const BLOCKS[] = {"umc", "sdma", "xgmi_wafl", NULL};
    static const char *const NAMES[] = {"memory", "SDMA", "xGMI", NULL};
    const char *suffix = strstr(entry, "_err_count");
    if (!suffix && strncmp(entry, "aca_", strlen("aca_")) != 0)
        return;
    struct text block = suffix ? text_of("%.*s", (int)(suffix - entry), entry)
                               : text_of("%s", entry + strlen("aca_"));
    const char *name = NAMES[name_index(BLOCKS, block.text)];
    for (size_t i = 0; i < COUNT_OF(LINES); i++)
        add_counter(reading, text_of("ras/%s", entry).text, LINES[i],
                    text_of("%s errors", name ? name : block.text).text);
}

static void read_gpu(const struct machine *machine, const struct node *gpu,
                     struct error_counters *counters)
{
    static const struct {
        const char *file;
        struct count_line line;
    } AER[] = {{"aer_dev_fatal", {"TOTAL_ERR_FATAL", true, "fatal"}},
               {"aer_dev_nonfatal", {"TOTAL_ERR_NONFATAL", true, "uncorrectable"}},
               {"aer_dev_correctable", {"TOTAL_ERR_COR", false, "correctable"}}};
    struct pci_chain chain = pci_chain(machine, gpu);
    struct reading reading = {machine, gpu, chain.addresses[0], counters, false};
    files_visit(machine->files, pci_file(gpu, "ras").text, read_ras_block, &reading);
    add_counter(&reading, "pcie_replay_count", (struct count_line){"", false, "replayed"},
                "PCIe packets");
    for (size_t hop = 0; hop < chain.count; hop++) {
        reading.address = chain.addresses[hop];
        reading.is_of_bridge = hop > 0;
        for (size_t i = 0; i < COUNT_OF(AER); i++)
            add_counter(&reading, AER[i].file, AER[i].line, "PCIe errors");
    }
}

void error_counters_read(const struct machine *machine, bool only_visible,
                         struct error_counters *counters)
{
    *counters = (struct error_counters){0};
    bool is_read[MACHINE_MAX_NODES] = {0}; /* by package */
    for (const struct node *gpu = machine->nodes; gpu != machine->nodes + machine->node_count;
         gpu++) {
        if (gpu->kind != NODE_GPU || (only_visible && gpu->visible_index < 0) ||
            is_read[gpu->package])
            continue;
        is_read[gpu->package] = true;
        read_gpu(machine, gpu, counters);
    }
}
