#include "launcher/topology.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "shared/tree.h"

const char *const list_folders[LIST_KIND_COUNT] = {"mem_banks", "io_links", "p2p_links"};

char *record_format(const char *format, ...)
{
    char *record;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&record, format, arguments);
    va_end(arguments);
    if (length < 0) {
        (void)fputs("kfdsim: out of memory\n", stderr);
        exit(5);
    }
    return record;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static const char *find_line(const char *record, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = record; line && *line; line = next_line(line))
        if (strncmp(line, key, length) == 0 && (line[length] == ' ' || line[length] == '\t'))
            return line;
    return NULL;
}

bool record_has(const char *record, const char *key)
{
    return find_line(record, key) != NULL;
}

uint64_t record_get(const char *record, const char *key)
{
    const char *line = find_line(record, key);
    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

static void replace_line(char **record, const char *key, const char *replacement)
{
    const char *line = find_line(*record, key);
    if (!line)
        return;
    char *edited =
        record_format("%.*s%s%s", (int)(line - *record), *record, replacement, next_line(line));
    free(*record);
    *record = edited;
}

void record_set(char **record, const char *key, uint64_t value)
{
    char line[128];
    TEXT_FORMAT(line, "%s %" PRIu64 "\n", key, value);
    replace_line(record, key, line);
}

const char *topology_link(const struct topology *topology, uint32_t from, uint32_t to)
{
    for (int kind = LIST_IO_LINKS; kind <= LIST_P2P_LINKS; kind++) {
        const struct record_list *list = &topology->nodes[from].lists[kind];
        for (unsigned i = 0; i < list->count; i++)
            if (list->records[i] && record_get(list->records[i], "node_to") == to)
                return list->records[i];
    }
    return NULL;
}

const char *topology_host_link(const struct topology *topology, uint32_t from)
{
    const struct record_list *list = &topology->nodes[from].lists[LIST_IO_LINKS];
    for (unsigned i = 0; i < list->count; i++) {
        uint64_t to = record_get(list->records[i], "node_to");
        if (list->records[i] && to < MAX_NODES && !topology->nodes[to].is_gpu)
            return list->records[i];
    }
    return NULL;
}

static void drop_links_to_absent_gpus(struct topology *topology, struct node *node, int kind)
{
    struct record_list *list = &node->lists[kind];
    unsigned kept = 0;
    for (unsigned i = 0; i < list->count; i++) {
        uint64_t to = record_get(list->records[i], "node_to");
        if (to < MAX_NODES && topology->nodes[to].is_gpu && !topology->nodes[to].present)
            free(list->records[i]);
        else
            list->records[kept++] = list->records[i];
    }
    list->count = kept;
    record_set(&node->properties, kind == LIST_IO_LINKS ? "io_links_count" : "p2p_links_count",
               kept);
}

bool topology_keep_gpus(struct topology *topology, unsigned count, struct error *error)
{
    unsigned seen = 0;
    for (struct node *node = topology->nodes; node < topology->nodes + MAX_NODES; node++)
        if (node->is_gpu && ++seen > count)
            node->present = false;
    if (seen < count)
        return FAIL(error, ERROR_INPUT, "--gpus %u: %s has only %u", count, topology->name, seen);
    for (struct node *node = topology->nodes; node < topology->nodes + MAX_NODES; node++)
        for (int kind = LIST_IO_LINKS; kind <= LIST_P2P_LINKS; kind++)
            drop_links_to_absent_gpus(topology, node, kind);
    return true;
}

void topology_drop_masks(struct topology *topology)
{
    for (struct node *node = topology->nodes; node < topology->nodes + MAX_NODES; node++)
        for (int kind = LIST_IO_LINKS; kind <= LIST_P2P_LINKS; kind++)
            for (unsigned i = 0; i < node->lists[kind].count; i++)
                replace_line(&node->lists[kind].records[i], MASK_KEY, "");
}

static uint32_t get_at_most(const struct node *node, const char *key, uint64_t highest)
{
    return (uint32_t)min_u64(record_get(node->properties, key), highest);
}

struct text topology_pci_address(const struct node *node)
{
    uint32_t location = get_at_most(node, "location_id", UINT16_MAX);
    return text_of("%04x:%02x:%02x.%x", get_at_most(node, "domain", UINT32_MAX), location >> 8,
                   location >> 3 & 31, location & 7);
}

static void describe_gpu(const struct node *node, struct gpu *gpu)
{
    const char *bank = node->lists[LIST_BANKS].records[0];

    gpu->gpu_id = node->gpu_id;
    gpu->hidden = !node->properties;
    gpu->gfx_version = get_at_most(node, "gfx_target_version", UINT32_MAX);
    gpu->device_id = get_at_most(node, "device_id", UINT16_MAX);
    gpu->render_minor = get_at_most(node, "drm_render_minor", UINT16_MAX);
    gpu->host_engines = get_at_most(node, "num_sdma_engines", MAX_ENGINES);
    gpu->slots_per_engine = get_at_most(node, "num_sdma_queues_per_engine", MAX_SLOTS);
    /* Drivers from before these keys had two engines of two queues. */
    if (!record_has(node->properties, "num_sdma_engines"))
        gpu->host_engines = 2;
    if (!record_has(node->properties, "num_sdma_queues_per_engine"))
        gpu->slots_per_engine = 2;
    gpu->xgmi_engines = get_at_most(node, "num_sdma_xgmi_engines", MAX_ENGINES - gpu->host_engines);
    gpu->compute_units =
        (uint32_t)max_u64(1, get_at_most(node, "simd_count", UINT16_MAX) /
                                 max_u64(1, record_get(node->properties, "simd_per_cu")));
    gpu->die_count = (uint32_t)max_u64(1, get_at_most(node, "num_xcc", 16));
    gpu->is_apu = gpu->device_id == DEVICE_MI300A;
    gpu->large_bar = record_get(bank, "heap_type") != 2;
    gpu->vram_bytes = min_u64(record_get(bank, "size_in_bytes"), INT64_MAX);
    gpu->vram_used_bytes = min_u64(gpu->vram_bytes / 64, 284 * MIB); /* the driver's own */
    TEXT_FORMAT(gpu->pci, "%s", topology_pci_address(node).text);
}

static bool can_map_peer(const struct topology *topology, uint32_t from, uint32_t to)
{
    enum {
        NO_PEER_DMA = 1 << 4
    };
    uint64_t hive = record_get(topology->nodes[from].properties, "hive_id");
    const char *link = topology_link(topology, from, to);
    if (link)
        return !(record_get(link, "flags") & NO_PEER_DMA);
    return from == to || (hive && hive == record_get(topology->nodes[to].properties, "hive_id"));
}

bool topology_describe_gpus(const struct topology *topology, struct error *error)
{
    for (uint32_t id = 0; id < MAX_NODES; id++) {
        const struct node *node = &topology->nodes[id];
        if (!node->present || !node->is_gpu)
            continue;
        if (sim->gpu_count == MAX_GPUS)
            return FAIL(error, ERROR_INPUT, "%s has more than %d GPUs; keep fewer with --gpus",
                        topology->name, MAX_GPUS);
        struct gpu *gpu = &sim->gpus[sim->gpu_count++];
        gpu->node = id;
        gpu->cpu_node = (uint32_t)record_get(topology_host_link(topology, id), "node_to");
        describe_gpu(node, gpu);
    }
    for (int from = 0; from < sim->gpu_count; from++)
        for (int to = 0; to < sim->gpu_count; to++)
            if (can_map_peer(topology, sim->gpus[from].node, sim->gpus[to].node))
                sim->gpus[from].peers |= gpu_bit(to);
    return true;
}

/* Partitions differ only in the function digit of their address. */
unsigned topology_partitions_of(const struct gpu *gpu)
{
    unsigned count = 0;
    for (int i = 0; i < sim->gpu_count; i++)
        count += strncmp(gpu->pci, sim->gpus[i].pci, strlen(gpu->pci) - 1) == 0;
    return count;
}

/* libhsakmt reads every cache that a node counts. Two are enough for ROCr and HIP. */
static bool write_caches(struct node *node, unsigned id)
{
    unsigned count = node->is_gpu && record_get(node->properties, "caches_count") ? 2 : 0;
    record_set(&node->properties, "caches_count", count);
    bool written = tree_make_folder(TOPOLOGY_SYSFS "/nodes/%u/caches", id);
    for (unsigned i = 0; i < count && written; i++) {
        char text[256];
        TEXT_FORMAT(text,
                    "processor_id_low %" PRIu64 "\nlevel %u\nsize %u\ncache_line_size 128\n"
                    "cache_lines_per_tag 0\nassociation 0\nlatency 0\ntype 9\nsibling_map 1\n",
                    record_get(node->properties, "simd_id_base"), i + 1, i ? 4096U : 32U);
        written = tree_write(text, TOPOLOGY_SYSFS "/nodes/%u/caches/%u/properties", id, i);
    }
    return written;
}

static bool write_node(struct node *node, unsigned id)
{
    bool written =
        write_caches(node, id) &&
        tree_write_number(node->gpu_id, TOPOLOGY_SYSFS "/nodes/%u/gpu_id", id) &&
        tree_write(node->name ? node->name : "\n", TOPOLOGY_SYSFS "/nodes/%u/name", id) &&
        (!node->properties ||
         tree_write(node->properties, TOPOLOGY_SYSFS "/nodes/%u/properties", id));
    for (int kind = 0; kind < LIST_KIND_COUNT && written; kind++) {
        const struct record_list *list = &node->lists[kind];
        written = tree_make_folder(TOPOLOGY_SYSFS "/nodes/%u/%s", id, list_folders[kind]);
        for (unsigned i = 0; i < list->count && written; i++)
            written = !list->records[i] ||
                      tree_write(list->records[i], TOPOLOGY_SYSFS "/nodes/%u/%s/%u/properties", id,
                                 list_folders[kind], i);
    }
    return written;
}

bool topology_write(struct topology *topology)
{
    char label[sizeof topology->name + 1];
    TEXT_FORMAT(label, "%s\n", topology->name);
    bool written =
        tree_write(label, TOPOLOGY_SYSFS "/simulated") &&
        tree_write(topology->generation ? topology->generation : "1\n",
                   TOPOLOGY_SYSFS "/generation_id") &&
        tree_write(topology->system_properties ? topology->system_properties
                                               : "platform_oem 0\nplatform_id 0\nplatform_rev 0\n",
                   TOPOLOGY_SYSFS "/system_properties");
    for (unsigned id = 0; id < MAX_NODES && written; id++)
        written = !topology->nodes[id].present || write_node(&topology->nodes[id], id);
    return written;
}
