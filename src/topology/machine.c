#include "topology/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "topology/pci.h"
#include "topology/reader.h"

enum {
    READ_ATTEMPTS = 5
};

static void forget_nodes(struct machine *machine)
{
    for (size_t i = 0; i < machine->node_count; i++)
        free(machine->nodes[i].links);
    for (size_t i = 0; i < machine->warning_count; i++)
        free(machine->warnings[i]);
    free(machine->nodes);
    free(machine->warnings);
    machine->nodes = NULL;
    machine->warnings = NULL;
    machine->node_count = machine->warning_count = 0;
}

void machine_free(struct machine *machine)
{
    forget_nodes(machine);
    free(machine->gpus);
    files_close(machine->files);
    *machine = (struct machine){0};
}

/* The driver counts its changes, such as a new partition mode, in generation_id. */
static bool read_steady_topology(struct machine *machine, struct error *error)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        struct reader reader = {.machine = machine};
        char before[FILE_MAX_BYTES + 1];
        char after[FILE_MAX_BYTES + 1];
        int cause = files_read(machine->files, "generation_id", before, sizeof before);
        if (!reader_accept(&reader, "generation_id", cause, error) || !read_nodes(&reader, error))
            return false;
        files_read(machine->files, "generation_id", after, sizeof after);
        if (strcmp(before, after) == 0) {
            relate_nodes(&reader);
            return true;
        }
        forget_nodes(machine);
    }
    return FAIL(error, ERROR_UNAVAILABLE,
                "KFD's topology keeps changing; is the partition mode being switched?");
}

static bool load(const char *capture_dir, struct machine *machine, struct error *error)
{
    if (capture_dir && !files_open_capture(capture_dir, &machine->files, error))
        return false;
    machine->vendor = VENDOR_AMD;
    machine->simulated = files_exist(machine->files, "simulated");
    if (!read_steady_topology(machine, error))
        return false;
    if (machine->node_count == 0 && machine->files && !machine->files->record)
        return FAIL(error, ERROR_INPUT, "%s holds no node",
                    files_path(machine->files, "nodes").text);
    if (machine->node_count == 0) {
        pci_explain_no_gpu(machine->files, error);
        return false;
    }
    return read_kfd_version(machine, error) &&
           visibility_apply(machine, visibility_from_environment(), error);
}

bool machine_load(const char *capture_dir, struct machine *machine, struct error *error)
{
    *machine = (struct machine){0};
    if (load(capture_dir, machine, error))
        return true;
    text_make_printable(error->message);
    machine_free(machine);
    return false;
}

bool machine_require_gpu(const struct machine *machine, struct error *error)
{
    const struct node *last_hidden = NULL;
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->hidden_by == HIDDEN_BY_PERMISSION)
            return FAIL(error, ERROR_UNAVAILABLE,
                        "%s, and ROCm then starts on no GPU; `sdmabench doctor` has the fix",
                        node->hidden_reason);
        if (node->hidden_by > (last_hidden ? last_hidden->hidden_by : HIDDEN_BY_NOTHING))
            last_hidden = node;
    }
    if (machine->gpu_count == 0 && !last_hidden) {
        pci_explain_no_gpu(machine->files, error);
        return false;
    }
    if (!machine_require_safe_links(machine, error))
        return false;
    if (machine->kfd_errno != 0)
        return FAIL(error, ERROR_UNAVAILABLE,
                    KFD_DEVICE_PATH " can't be opened: %s; `sdmabench doctor` has the fix",
                    strerror(machine->kfd_errno));
    if (machine->gpu_count == 0)
        return FAIL(error, ERROR_UNAVAILABLE, "no GPU is visible; for node %" PRIu32 ", %s",
                    last_hidden->id, last_hidden->hidden_reason);
    return true;
}

size_t machine_hidden_count(const struct machine *machine)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        count += machine->nodes[i].kind != NODE_CPU && machine->nodes[i].visible_index < 0;
    return count;
}

const struct node *machine_node(const struct machine *machine, uint32_t id)
{
    if (id < machine->node_count && machine->nodes[id].id == id)
        return &machine->nodes[id];
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].id == id)
            return &machine->nodes[i];
    return NULL;
}

const struct node *machine_cpu_node(const struct machine *machine, int numa_node)
{
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].kind == NODE_CPU && machine->nodes[i].numa_node == numa_node)
            return &machine->nodes[i];
    return NULL;
}

const struct link *node_link_to(const struct node *from, uint32_t to_node)
{
    for (size_t i = 0; i < from->link_count; i++)
        if (from->links[i].to_node == to_node)
            return &from->links[i];
    return NULL;
}

struct text gpu_uuid(const struct node *gpu)
{
    return gpu->unique_id ? text_of("GPU-%016" PRIx64, gpu->unique_id) : (struct text){""};
}

struct text render_path(const struct node *gpu)
{
    return text_of("/dev/dri/renderD%" PRIu32, gpu->render_minor);
}

bool machine_can_pin_engines(const struct machine *machine)
{
    return machine->kfd_major != 1 || machine->kfd_minor >= 17;
}
