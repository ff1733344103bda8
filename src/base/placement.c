#include "base/placement.h"

#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <sys/mman.h>

enum {
    NODE_LIMIT = 1024,
    BITS_PER_WORD = 8 * sizeof(unsigned long)
};

static _Thread_local struct {
    bool is_saved;
    int mode;
    unsigned long nodes[NODE_LIMIT / BITS_PER_WORD];
} earlier_policy;

struct node_mask {
    unsigned long words[NODE_LIMIT / BITS_PER_WORD];
};

/* Empty for a node out of range; with MPOL_PREFERRED that means the local node. */
static struct node_mask mask_of(int numa_node)
{
    struct node_mask mask = {0};
    if (numa_node >= 0 && numa_node < NODE_LIMIT)
        mask.words[(unsigned)numa_node / BITS_PER_WORD] = 1UL
                                                          << (unsigned)numa_node % BITS_PER_WORD;
    return mask;
}

bool placement_prefer(int numa_node)
{
    earlier_policy.is_saved =
        numa_node >= 0 &&
        get_mempolicy(&earlier_policy.mode, earlier_policy.nodes, NODE_LIMIT, NULL, 0) == 0 &&
        set_mempolicy(MPOL_PREFERRED, mask_of(numa_node).words, NODE_LIMIT) == 0;
    return earlier_policy.is_saved;
}

void placement_keep(void *address, size_t bytes, int numa_node)
{
    /* Balancing leaves alone any range that has a policy of its own. */
    if (mbind(address, bytes, MPOL_PREFERRED, mask_of(numa_node).words, NODE_LIMIT, 0) != 0)
        mbind(address, bytes, MPOL_PREFERRED, NULL, 0, 0);
    madvise(address, bytes, MADV_DONTFORK);
}

void placement_restore(void)
{
    if (earlier_policy.is_saved)
        set_mempolicy(earlier_policy.mode, earlier_policy.nodes, NODE_LIMIT);
    earlier_policy.is_saved = false;
}

int placement_node_of(void *address)
{
    int numa_node = -1;
    return get_mempolicy(&numa_node, NULL, 0, address, MPOL_F_NODE | MPOL_F_ADDR) == 0 ? numa_node
                                                                                       : -1;
}

void placement_run_near(int numa_node)
{
    static cpu_set_t original;
    if (CPU_COUNT(&original) == 0 && sched_getaffinity(0, sizeof original, &original) != 0)
        return;
    cpu_set_t near;
    CPU_ZERO(&near);
    if (numa_node >= 0 && numa_available() >= 0)
        for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &original) && numa_node_of_cpu((int)cpu) == numa_node)
                CPU_SET(cpu, &near);
    sched_setaffinity(0, sizeof near, CPU_COUNT(&near) > 0 ? &near : &original);
}
