#include "topology/tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "topology/machine.h"

static const char *in_scratch(const char *path)
{
    return path[0] == '/' ? path : format_text("%s/%s", scratch_dir(), path);
}

void tree_put(const char *path, const char *text)
{
    char folder[512];
    TEXT_FORMAT(folder, "%s", in_scratch(path));
    for (char *slash = folder + strlen(scratch_dir()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
    write_text(path, text);
}

unsigned tree_peer_engine(unsigned from, unsigned to)
{
    return 2 * ((to + 8 - from) % 8);
}

const char *tree_node(const char *name, unsigned gpu)
{
    return format_text("%s/nodes/%u", name, TREE_FIRST_GPU_NODE + gpu);
}

const char *tree_link(const char *name, unsigned from, unsigned to)
{
    return format_text("%s/io_links/%u", tree_node(name, from), to + (to < from));
}

static void write_link(const char *folder, unsigned from_node, unsigned to_node, unsigned weight,
                       uint64_t mask)
{
    bool is_pcie = from_node < TREE_FIRST_GPU_NODE || to_node < TREE_FIRST_GPU_NODE;
    tree_put(format_text("%s/properties", folder),
             format_text("type %u\nversion_major 0\nnode_from %u\nnode_to %u\nweight %u\n"
                         "max_bandwidth %u\nrecommended_sdma_engine_id_mask %" PRIu64 "\nflags 1\n",
                         is_pcie ? 2 : 11, from_node, to_node, weight,
                         weight == 13   ? 819200
                         : weight <= 20 ? 64000
                                        : 0,
                         mask));
}

static void write_gpu(const char *name, struct tree tree, unsigned gpu)
{
    unsigned package = gpu / tree.partitions;
    unsigned node = TREE_FIRST_GPU_NODE + gpu;
    unsigned cpu = 2 * package / tree.packages;
    const char *folder = tree_node(name, gpu);
    tree_put(format_text("%s/gpu_id", folder), format_text("%u\n", TREE_FIRST_GPU_ID + gpu));
    tree_put(format_text("%s/properties", folder),
             format_text("cpu_cores_count 0\nsimd_count 1216\nsimd_per_cu 4\n"
                         "gfx_target_version 90402\ndevice_id 29857\nlocation_id %u\ndomain 0\n"
                         "drm_render_minor %u\nhive_id 17000000000000000001\nnum_sdma_engines 2\n"
                         "num_sdma_xgmi_engines %u\nnum_sdma_queues_per_engine 8\nfw_version 177\n"
                         "capability2 1\nsdma_fw_version 24\nunique_id %" PRIu64 "\n",
                         (0x05 + 8 * package) << 8 | gpu % tree.partitions, 128 + gpu,
                         tree.xgmi_engines,
                         UINT64_C(0xab00cdef01234567) + ((uint64_t)package << 48)));
    tree_put(format_text("%s/mem_banks/0/properties", folder),
             "heap_type 1\nsize_in_bytes 206158430208\n");
    write_link(format_text("%s/io_links/0", folder), node, cpu, 20, 3);
    write_link(format_text("%s/p2p_links/0", folder), node, !cpu, 52, 0);
    write_link(format_text("%s/nodes/%u/io_links/%u", name, cpu, gpu), cpu, node, 20, 3);
    for (unsigned peer = 0; peer < tree.packages * tree.partitions; peer++) {
        unsigned weight = tree.partitions == 1 ? 15 : peer / tree.partitions == package ? 13 : 41;
        if (peer != gpu)
            write_link(tree_link(name, gpu, peer), node, TREE_FIRST_GPU_NODE + peer, weight,
                       tree.peer_mask ? tree.peer_mask
                                      : UINT64_C(1) << tree_peer_engine(gpu, peer));
    }
}

void tree_write(const char *name, struct tree tree)
{
    run_expecting(0, "rm -rf %s", name);
    tree.partitions += tree.partitions == 0;
    tree_put(format_text("%s/generation_id", name), "9\n");
    for (unsigned cpu = 0; cpu < TREE_FIRST_GPU_NODE; cpu++) {
        tree_put(format_text("%s/nodes/%u/properties", name, cpu),
                 "cpu_cores_count 56\nsimd_count 0\nhive_id 0\n");
        tree_put(format_text("%s/nodes/%u/mem_banks/0/properties", name, cpu),
                 "heap_type 0\nsize_in_bytes 1099511627776\n");
    }
    for (unsigned gpu = 0; gpu < tree.packages * tree.partitions; gpu++)
        write_gpu(name, tree, gpu);
}

void tree_write_hive(const char *name)
{
    tree_write(name, (struct tree){.packages = 8, .xgmi_engines = 14});
}

void tree_set(const char *folder, const char *key, const char *value)
{
    const char *path = format_text("%s/properties", folder);
    char text[4096] = "";
    for (const char *line = read_text(path); *line; line += strcspn(line, "\n") + 1)
        if (strncmp(line, key, strlen(key)) != 0 || line[strlen(key)] != ' ')
            TEXT_APPEND(text, "%.*s\n", (int)strcspn(line, "\n"), line);
    if (value)
        TEXT_APPEND(text, "%s %s\n", key, value);
    write_text(path, text);
}

void tree_set_socket(const char *name, unsigned gpu, const char *socket)
{
    const struct node *node = machine_node(tree_load(name), TREE_FIRST_GPU_NODE + gpu);
    tree_put(format_text("%s/root/sys/bus/pci/devices/%s/xgmi_physical_id", name, node->pci),
             socket);
}

void tree_deny(const char *name, uint64_t gpu_mask)
{
    char list[8192] = "";
    for (unsigned gpu = 0; gpu < 64; gpu++)
        if (gpu_mask >> gpu & 1)
            TEXT_APPEND(list, "%s{\"path\":\"nodes/%u/properties\",\"error\":\"EPERM\"}",
                        list[0] ? "," : "", TREE_FIRST_GPU_NODE + gpu);
    tree_put(format_text("%s/capture.json", name),
             format_text("{\"schema\":1,\"kfd_version\":\"1.17\",\"unreadable\":[%s]}", list));
}

static struct machine loaded;

struct machine *tree_load_with(const char *name, const char *rocr, const char *hip,
                               const char *cuda)
{
    struct error error;
    machine_free(&loaded);
    if (!machine_load(in_scratch(name), &loaded, &error) ||
        !visibility_apply(&loaded, (struct visibility){rocr, hip, cuda}, &error))
        fail_msg("%s", error.message);
    return &loaded;
}

struct machine *tree_load(const char *name)
{
    return tree_load_with(name, NULL, NULL, NULL);
}

const char *tree_refusal(const char *name)
{
    struct error error = {0};
    machine_free(&loaded);
    assert_false(machine_load(in_scratch(name), &loaded, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    return format_text("%s", error.message);
}

const char *captured_tree(const char *name)
{
    require_captures();
    const char *path = format_text(CAPTURES_DIR "/%s", name);
    skip_if(access(path, F_OK) != 0, format_text("the captured topologies lack %s", name));
    return path;
}

const char *all_warnings(const struct machine *machine)
{
    const char *text = "";
    for (size_t i = 0; i < machine->warning_count; i++)
        text = format_text("%s%s\n", text, machine->warnings[i]);
    return text;
}

struct resolved_route resolve(const struct machine *machine, const char *route)
{
    struct route parsed;
    struct resolved_route resolved = {0};
    struct error error;
    if (!route_parse(route, &parsed, &error) || !route_resolve(machine, parsed, &resolved, &error))
        fail_msg("%s", error.message);
    return resolved;
}

struct engine_choice choose(const struct machine *machine, const char *route)
{
    struct resolved_route resolved = resolve(machine, route);
    struct engine_choice choice = {0};
    struct error error;
    assert_true(engine_choose(machine, &resolved, (struct engine_wish){0}, &choice, &error));
    return choice;
}
