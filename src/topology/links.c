/* Reads a node's io_links and p2p_links into one list, with one link a peer, by rising peer. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "topology/reader.h"

enum {
    MAX_LINKS_A_FOLDER = 4096
};

enum link_key {
    TYPE,
    FROM,
    TO,
    WEIGHT,
    FLAGS,
    BANDWIDTH,
    MASK,
};

static const char *const FOLDERS[] = {"io_links", "p2p_links"};

struct text link_file(const struct node *from, const struct link *link)
{
    return text_of("nodes/%" PRIu32 "/%s/%" PRIu32 "/properties", from->id,
                   FOLDERS[link->is_indirect], link->index);
}

/* libhsakmt, too, refuses a record that says it is from another node. */
static bool is_sound(struct reader *reader, const char *name, const struct node *node,
                     const struct property *keys)
{
    if (property_is_given(&keys[FROM]) && keys[FROM].value != node->id)
        reader_warn(reader, name, "node_from is %" PRIu64 ", not %" PRIu32 "; the link is ignored",
                    keys[FROM].value, node->id);
    else if (!property_is_given(&keys[TO]))
        reader_warn(reader, name, "node_to is missing; the link is ignored");
    else if (!machine_node(reader->machine, (uint32_t)keys[TO].value))
        reader_warn(reader, name, "node_to is %" PRIu64 ", which is absent; the link is ignored",
                    keys[TO].value);
    else
        return true;
    return false;
}

/*
 * The driver links each CPU to the number of every online NUMA node, but makes no node for those
 * without CPUs (kfd_fill_iolink_info_for_cpu). Such a link then names a GPU, itself, or nothing.
 */
static bool is_stray_cpu_link(const struct machine *machine, const struct node *node,
                              const struct link *link)
{
    const struct node *target = machine_node(machine, link->to_node);
    return node->kind == NODE_CPU &&
           (link->type == LINK_TYPE_HYPERTRANSPORT || link->type == LINK_TYPE_QPI) &&
           (!target || target == node || target->kind != NODE_CPU);
}

static bool read_link(struct reader *reader, struct node *node, struct link link,
                      struct error *error)
{
    struct property keys[] = {
        [TYPE] = {.key = "type"},
        [FROM] = {.key = "node_from"},
        [TO] = {.key = "node_to"},
        [WEIGHT] = {.key = "weight"},
        [FLAGS] = {.key = "flags"},
        [BANDWIDTH] = {.key = "max_bandwidth"},
        [MASK] = {.key = "recommended_sdma_engine_id_mask", .is_wide = true},
    };
    struct text file = link_file(node, &link);
    int cause;
    if (!reader_properties(reader, file.text, keys, COUNT_OF(keys), &cause, error))
        return false;
    /* In a container, a CPU's links to the GPUs that are denied can't be read. */
    bool is_denied = cause == EPERM || (cause == ENODATA && node->kind == NODE_CPU);
    if (cause != 0 && !is_denied)
        reader_warn(reader, file.text, "%s; the link is ignored",
                    cause == ENODATA ? "empty" : strerror(cause));
    link.to_node = (uint32_t)keys[TO].value;
    link.type = (uint32_t)keys[TYPE].value;
    if (cause != 0 || is_stray_cpu_link(reader->machine, node, &link) ||
        !is_sound(reader, file.text, node, keys))
        return true;
    link.weight = (uint32_t)keys[WEIGHT].value;
    link.flags = (uint32_t)keys[FLAGS].value;
    link.max_bandwidth_mbps = keys[BANDWIDTH].value;
    link.has_engine_mask = property_is_given(&keys[MASK]);
    link.engine_mask = keys[MASK].value;
    node->links[node->link_count++] = link;
    return true;
}

static bool read_listed(struct reader *reader, struct node *node, bool is_indirect,
                        uint64_t declared_count, const struct folder_numbers *indices,
                        struct error *error)
{
    reader->link_count += indices->count;
    if (reader->link_count > MACHINE_MAX_LINKS)
        return FAIL(error, ERROR_INPUT, "%s has more links than the limit of %d",
                    files_path(reader->machine->files, "nodes").text, MACHINE_MAX_LINKS);
    struct link *grown =
        realloc(node->links, (node->link_count + indices->count + 1) * sizeof *grown);
    if (!grown)
        return FAIL_NO_MEMORY(error);
    node->links = grown;
    for (size_t i = 0; i < indices->count; i++) {
        struct link link = {.is_indirect = is_indirect,
                            .is_undeclared = indices->numbers[i] >= declared_count,
                            .index = indices->numbers[i]};
        if (!read_link(reader, node, link, error))
            return false;
    }
    return true;
}

/* By peer; of several links to one peer, the direct and the nearer come first. */
static int compare_links(const void *left, const void *right)
{
    const struct link *a = left;
    const struct link *b = right;
    const uint32_t ranks[][2] = {{a->to_node, b->to_node},
                                 {a->is_indirect, b->is_indirect},
                                 {a->weight, b->weight},
                                 {a->index, b->index}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        if (ranks[i][0] != ranks[i][1])
            return ranks[i][0] < ranks[i][1] ? -1 : 1;
    return 0;
}

void settle_links(struct reader *reader, struct node *node)
{
    if (node->link_count > 1)
        qsort(node->links, node->link_count, sizeof *node->links, compare_links);
    size_t kept_count = 0;
    for (size_t i = 0; i < node->link_count; i++) {
        const struct link *link = &node->links[i];
        if (is_stray_cpu_link(reader->machine, node, link))
            continue;
        if (link->to_node == node->id)
            reader_warn(reader, link_file(node, link).text,
                        "the node links to itself; the link is ignored");
        else if (kept_count > 0 && node->links[kept_count - 1].to_node == link->to_node)
            reader_warn(reader, link_file(node, link).text,
                        "a second link to node %" PRIu32 "; %s is used", link->to_node,
                        link_file(node, &node->links[kept_count - 1]).text);
        else
            node->links[kept_count++] = *link;
    }
    node->link_count = kept_count;
}

bool read_links(struct reader *reader, struct node *node, const struct property declared[2],
                struct error *error)
{
    for (size_t folder = 0; folder < COUNT_OF(FOLDERS); folder++) {
        char name[FILE_NAME_BYTES];
        struct folder_numbers indices;
        TEXT_FORMAT(name, "nodes/%" PRIu32 "/%s", node->id, FOLDERS[folder]);
        bool is_fine =
            reader_list(reader, name, MAX_LINKS_A_FOLDER, &indices, error) &&
            read_listed(reader, node, folder == 1, declared[folder].value, &indices, error);
        free(indices.numbers);
        if (!is_fine)
            return false;
        TEXT_FORMAT(name, "nodes/%" PRIu32 "/properties", node->id);
        if (property_is_given(&declared[folder]) && declared[folder].value != indices.count)
            reader_warn(reader, name, "%s is %" PRIu64 ", but %s holds %zu", declared[folder].key,
                        declared[folder].value, FOLDERS[folder], indices.count);
    }
    return true;
}
