/*
 * libhsakmt, which ROCr contains too, assumes at most one link record from a node to each other.
 * Some drivers list several (ROCm/rocm-systems pull request 9588). With N nodes that it can open:
 *
 * - It reads a node's first N - 1 records, and drops the rest (topology_take_snapshot).
 * - It lists each GPU, and every record from a GPU to it, in an array of N entries. Only an
 *   assertion guards that array (hsakmt_fmm_init_process_apertures), so more corrupt the heap.
 *
 * ROCm 6.3 and the sources of 2026 do the same. Visibility variables make no difference.
 */
#include <inttypes.h>

#include "base/text.h"
#include "topology/reader.h"

static bool is_opened(const struct node *node)
{
    return node->hidden_by == HIDDEN_BY_NOTHING;
}

static void tally_records(struct reader *reader, const struct node *gpu, size_t room,
                          uint32_t inbound_counts[MACHINE_MAX_NODES])
{
    const struct machine *machine = reader->machine;
    bool is_reached[MACHINE_MAX_NODES] = {0};
    size_t count = 0;
    for (const struct link *link = gpu->links; link < gpu->links + gpu->link_count; link++) {
        const struct node *peer = machine_node(machine, link->to_node);
        if (link->is_undeclared || !is_opened(peer))
            continue;
        size_t position = (size_t)(peer - machine->nodes);
        if (++count <= room)
            inbound_counts[position]++;
        else if (!is_reached[position] && peer != gpu)
            reader_warn(reader, link_file(gpu, link).text,
                        "ROCm reads only this node's first %zu link records, so HIP and UCX don't "
                        "see its link to node %" PRIu32 "; update the amdgpu driver",
                        room, peer->id);
        is_reached[position] = true;
    }
}

void check_link_limits(struct reader *reader)
{
    struct machine *machine = reader->machine;
    size_t opened_count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        opened_count += is_opened(&machine->nodes[i]);
    uint32_t inbound_counts[MACHINE_MAX_NODES] = {0};
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].kind == NODE_GPU && is_opened(&machine->nodes[i]))
            tally_records(reader, &machine->nodes[i], opened_count - 1, inbound_counts);

    struct link_overflow worst = {0};
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].kind == NODE_GPU && inbound_counts[i] > worst.record_count)
            worst =
                (struct link_overflow){machine->nodes[i].id, inbound_counts[i], opened_count - 1};
    machine->link_overflow = worst.record_count > worst.room ? worst : (struct link_overflow){0};
}

bool machine_require_safe_links(const struct machine *machine, struct error *error)
{
    const struct link_overflow *overflow = &machine->link_overflow;
    return overflow->record_count == 0 ||
           FAIL(error, ERROR_UNAVAILABLE,
                "the driver lists several link records for one pair of GPUs: at least %" PRIu32
                " lead to node %" PRIu32 ", and ROCm's libhsakmt has room for %zu. It would "
                "corrupt its memory and crash, so ROCm is not started; update the amdgpu driver",
                overflow->record_count, overflow->node, overflow->room);
}
