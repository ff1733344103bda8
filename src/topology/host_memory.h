#ifndef SDMABENCH_TOPOLOGY_HOST_MEMORY_H
#define SDMABENCH_TOPOLOGY_HOST_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

/* What this process could still take: the least that the kernel and its cgroups (v1 or v2) allow.
 */
uint64_t host_memory_available_bytes(bool *is_cgroup_limit);

#endif
