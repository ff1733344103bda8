/* Who else is on a GPU, and how much of its memory is left. Reads sysfs only. */
#ifndef SDMABENCH_TOPOLOGY_USERS_H
#define SDMABENCH_TOPOLOGY_USERS_H

#include <sys/types.h>

#include "topology/machine.h"

struct gpu_user {
    pid_t pid;     /* as the host numbers it, also when read inside a container */
    char name[20]; /* printable; empty if unknown */
    uint32_t sdma_queue_count;
    uint32_t xgmi_queue_count; /* those of the SDMA queues that are on xGMI engines */
    uint32_t compute_queue_count;
    uint64_t vram_bytes;
};

struct gpu_users {
    struct gpu_user *users; /* by rising pid */
    size_t count;
};

/*
 * Lists the processes that hold queues or VRAM on `gpu`. In a container
 * with its own pid namespace one's own workers can't be told by pid, so ask while there are none.
 * Here and below, a NULL `gpu` is every GPU of the node, those that a container denies included.
 */
bool gpu_users_read(const struct machine *machine, const struct node *gpu, struct gpu_users *users,
                    struct error *error);
void gpu_users_free(struct gpu_users *users);

/*
 * The driver goes on listing a process for a while after it has ended: kfd_process_wq_release()
 * runs on a work queue, and waits for an RCU grace period. This waits, for a few seconds from
 * `since_ns` at most, until each user of `gpu` is known to be alive. Call it before taking one
 * for another tenant.
 */
void gpu_users_await_exits(const struct machine *machine, const struct node *gpu,
                           uint64_t since_ns);

/* "pid 4242 (python3): 2 SDMA and 4 compute queues, 1.5 GiB; pid ...", the first few. */
void gpu_users_describe(const struct gpu_users *users, char *text, size_t text_bytes);

/* The SDMA queues that all processes together have on a GPU of this machine. */
uint32_t gpu_sdma_queue_count(const struct node *gpu);

/* False if the driver does not say. */
bool gpu_free_vram(const struct machine *machine, const struct node *gpu, uint64_t *free_bytes);

#endif
