/* Reads nodes/N. The keys are those of node_show() and mem_show() in the driver's kfd_topology.c.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "topology/parts.h"
#include "topology/reader.h"

enum {
    MAX_MEMORY_BANKS = 64,
    HEAP_VISIBLE_VRAM = 1,
    HEAP_HIDDEN_VRAM = 2,
    CAPABILITY2_SDMA_QUEUE_RESET = 1 << 0,
};

enum node_key {
    CPU_CORES,
    SIMDS,
    SIMDS_PER_CU,
    GFX_VERSION,
    DEVICE_ID,
    LOCATION,
    DOMAIN,
    RENDER_MINOR,
    HIVE,
    UNIQUE_ID,
    HOST_ENGINES,
    XGMI_ENGINES,
    QUEUES_PER_ENGINE,
    COMPUTE_QUEUES,
    CAPABILITY2,
    FIRMWARE,
    SDMA_FIRMWARE,
    DIRECT_LINKS,
    INDIRECT_LINKS,
    NODE_KEY_COUNT,
};

static const struct property NODE_KEYS[NODE_KEY_COUNT] = {
    [CPU_CORES] = {.key = "cpu_cores_count"},
    [SIMDS] = {.key = "simd_count"},
    [SIMDS_PER_CU] = {.key = "simd_per_cu"},
    [GFX_VERSION] = {.key = "gfx_target_version"},
    [DEVICE_ID] = {.key = "device_id"},
    [LOCATION] = {.key = "location_id"},
    [DOMAIN] = {.key = "domain"},
    [RENDER_MINOR] = {.key = "drm_render_minor"},
    [HIVE] = {.key = "hive_id", .is_wide = true},
    [UNIQUE_ID] = {.key = "unique_id", .is_wide = true},
    [HOST_ENGINES] = {.key = "num_sdma_engines"},
    [XGMI_ENGINES] = {.key = "num_sdma_xgmi_engines"},
    [QUEUES_PER_ENGINE] = {.key = "num_sdma_queues_per_engine"},
    [COMPUTE_QUEUES] = {.key = "num_cp_queues"},
    [CAPABILITY2] = {.key = "capability2"},
    [FIRMWARE] = {.key = "fw_version"},
    [SDMA_FIRMWARE] = {.key = "sdma_fw_version"},
    [DIRECT_LINKS] = {.key = "io_links_count"},
    [INDIRECT_LINKS] = {.key = "p2p_links_count"},
};

static bool read_memory(struct reader *reader, struct node *node, struct error *error)
{
    char name[FILE_NAME_BYTES];
    struct folder_numbers banks;
    TEXT_FORMAT(name, "nodes/%" PRIu32 "/mem_banks", node->id);
    bool is_fine = reader_list(reader, name, MAX_MEMORY_BANKS, &banks, error);
    bool knows_size = false;
    for (size_t i = 0; is_fine && i < banks.count; i++) {
        struct property bank[] = {{.key = "heap_type"}, {.key = "size_in_bytes", .is_wide = true}};
        int cause;
        TEXT_FORMAT(name, "nodes/%" PRIu32 "/mem_banks/%" PRIu32 "/properties", node->id,
                    banks.numbers[i]);
        is_fine = reader_properties(reader, name, bank, COUNT_OF(bank), &cause, error);
        knows_size |= property_is_given(&bank[1]);
        node->memory_bytes += min_u64(bank[1].value, INT64_MAX - node->memory_bytes);
        node->has_large_bar |= bank[0].value == HEAP_VISIBLE_VRAM;
        node->has_small_bar |= bank[0].value == HEAP_HIDDEN_VRAM;
    }
    free(banks.numbers);
    node->has_large_bar &= !node->has_small_bar;
    if (node->kind == NODE_CPU && knows_size && node->memory_bytes == 0)
        node->unusable_reason = "it has no memory";
    return is_fine;
}

static void describe_gpu(struct reader *reader, const char *name, const struct property *keys,
                         struct node *gpu)
{
    gpu->device_id = (uint32_t)keys[DEVICE_ID].value;
    gpu->gfx_target_version = (uint32_t)keys[GFX_VERSION].value;
    gpu->unique_id = keys[UNIQUE_ID].value;
    gpu->render_minor = (uint32_t)keys[RENDER_MINOR].value;
    gpu->compute_units = (uint32_t)(keys[SIMDS].value / max_u64(keys[SIMDS_PER_CU].value, 1));
    gpu->queues_per_engine = (uint32_t)keys[QUEUES_PER_ENGINE].value;
    gpu->compute_queue_count = (uint32_t)keys[COMPUTE_QUEUES].value;
    gpu->can_reset_engine = keys[CAPABILITY2].value & CAPABILITY2_SDMA_QUEUE_RESET;
    gpu->firmware_version = (uint32_t)keys[FIRMWARE].value;
    gpu->sdma_firmware_version = (uint32_t)keys[SDMA_FIRMWARE].value;
    gpu->pci_domain = (uint32_t)keys[DOMAIN].value;
    gpu->pci_location = (uint32_t)keys[LOCATION].value & 0xffff;
    TEXT_FORMAT(gpu->pci, "%04x:%02x:%02x.%x", gpu->pci_domain, gpu->pci_location >> 8,
                gpu->pci_location >> 3 & 0x1f, gpu->pci_location & 7);

    uint32_t version = gpu->gfx_target_version;
    if (version != 0)
        TEXT_FORMAT(gpu->gfx, "gfx%u%x%x", version / 10000, version / 100 % 100, version % 100);

    if (keys[HOST_ENGINES].value + keys[XGMI_ENGINES].value > MACHINE_MAX_ENGINES) {
        reader_warn(reader, name, "more than %d SDMA engines are claimed; none is counted",
                    MACHINE_MAX_ENGINES);
    } else {
        gpu->host_engine_count = (uint32_t)keys[HOST_ENGINES].value;
        gpu->xgmi_engine_count = (uint32_t)keys[XGMI_ENGINES].value;
    }
    part_describe(gpu);
}

static bool read_gpu_id(struct reader *reader, struct node *gpu, struct error *error)
{
    const struct machine_files *files = reader->machine->files;
    char name[FILE_NAME_BYTES];
    char line[FILE_MAX_BYTES + 1];
    uint64_t gpu_id;
    TEXT_FORMAT(name, "nodes/%" PRIu32 "/gpu_id", gpu->id);
    if (files_read_number(files, name, &gpu_id) && gpu_id <= UINT32_MAX) {
        gpu->gpu_id = (uint32_t)gpu_id;
        return true;
    }
    /* Trimmed captures leave this file out, and only a run needs it. */
    int cause = files_read(files, name, line, sizeof line);
    if (cause == 0)
        reader_warn(reader, name, "not a number of 32 bits");
    return reader_accept(reader, name, cause, error);
}

static void mark_unreadable(struct reader *reader, const char *name, int cause, struct node *node)
{
    node->kind = NODE_UNREADABLE;
    node->hidden_by = HIDDEN_BY_CONTAINER;
    /* A capture of ours records what was denied, so in one of those an empty file is damage. */
    bool is_plain_copy = reader->machine->files && !reader->machine->files->record;
    if (cause == EPERM) {
        TEXT_FORMAT(node->hidden_reason, "the container's device cgroup denies it (EPERM on %s)",
                    name);
    } else if (cause == ENODATA && is_plain_copy) {
        TEXT_FORMAT(node->hidden_reason,
                    "%s is empty, as cp leaves a GPU that the container denies", name);
    } else {
        const char *fault = cause ? strerror(cause) : "it has no simd_count or cpu_cores_count";
        node->hidden_by = HIDDEN_BY_BROKEN_RECORD;
        TEXT_FORMAT(node->hidden_reason, "%s can't be used: %s", name, fault);
        reader_warn(reader, name, "%s; the node is left out", fault);
    }
}

/* libhsakmt keeps a GPU only if its render node opens (topology_sysfs_check_node_supported). */
static void hide_unreachable(const struct machine *machine, struct node *gpu)
{
    struct text path = render_path(gpu);
    int cause = files_device_errno(machine->files, path.text);
    if (cause == ENOENT) {
        gpu->hidden_by = HIDDEN_BY_MISSING_DEVICE;
        TEXT_FORMAT(gpu->hidden_reason, "%s is missing", path.text);
    } else if (cause == EPERM) {
        gpu->hidden_by = HIDDEN_BY_CONTAINER;
        TEXT_FORMAT(gpu->hidden_reason, "the container's device cgroup denies it (EPERM on %s)",
                    path.text);
    } else if (cause != 0) {
        gpu->hidden_by = HIDDEN_BY_PERMISSION;
        TEXT_FORMAT(gpu->hidden_reason, "%s can't be opened: %s (%s)", path.text, strerror(cause),
                    errno_name(cause));
    }
}

static bool read_node(struct reader *reader, struct node *node, struct error *error)
{
    char name[FILE_NAME_BYTES];
    struct property keys[NODE_KEY_COUNT];
    int cause;
    memcpy(keys, NODE_KEYS, sizeof keys);
    TEXT_FORMAT(name, "nodes/%" PRIu32 "/properties", node->id);
    if (!reader_properties(reader, name, keys, NODE_KEY_COUNT, &cause, error))
        return false;
    if (!property_is_given(&keys[SIMDS]) && keys[CPU_CORES].value == 0) {
        mark_unreadable(reader, name, cause, node);
        return true;
    }
    node->kind = keys[SIMDS].value > 0 ? NODE_GPU : NODE_CPU;
    node->cpu_cores = (uint32_t)keys[CPU_CORES].value;
    node->hive_id = keys[HIVE].value;
    if (node->kind == NODE_GPU) {
        describe_gpu(reader, name, keys, node);
        hide_unreachable(reader->machine, node);
        if (!read_gpu_id(reader, node, error))
            return false;
    }
    return read_memory(reader, node, error) && read_links(reader, node, &keys[DIRECT_LINKS], error);
}

bool read_nodes(struct reader *reader, struct error *error)
{
    struct machine *machine = reader->machine;
    struct folder_numbers ids;
    if (!reader_list(reader, "nodes", MACHINE_MAX_NODES, &ids, error))
        return false;
    machine->nodes = calloc(ids.count + 1, sizeof *machine->nodes);
    for (size_t i = 0; machine->nodes && i < ids.count; i++)
        machine->nodes[machine->node_count++] = (struct node){
            .id = ids.numbers[i], .numa_node = -1, .visible_index = -1, .offered_index = {-1, -1}};
    free(ids.numbers);
    if (!machine->nodes)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < machine->node_count; i++)
        if (!read_node(reader, &machine->nodes[i], error))
            return false;
    check_link_limits(reader);
    for (size_t i = 0; i < machine->node_count; i++)
        settle_links(reader, &machine->nodes[i]);
    return true;
}
