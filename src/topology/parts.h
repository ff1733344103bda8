/* What sysfs does not say about a part. */
#ifndef SDMABENCH_TOPOLOGY_PARTS_H
#define SDMABENCH_TOPOLOGY_PARTS_H

#include "topology/machine.h"

/* Sets product, last_level_cache_bytes and is_virtual_function from the ids already in `gpu`. */
void part_describe(struct node *gpu);

#endif
