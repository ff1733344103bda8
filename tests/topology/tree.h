/* Invented topologies, written into the scratch folder, and loading them. */
#ifndef SDMABENCH_TESTS_TOPOLOGY_TREE_H
#define SDMABENCH_TESTS_TOPOLOGY_TREE_H

#include "route/engine.h"
#include "support/support.h"

enum {
    TREE_FIRST_GPU_NODE = 2, /* after two CPUs */
    TREE_FIRST_GPU_ID = 1000,
};

/* One hive of MI300X-like packages, the first half of them near CPU 0. */
struct tree {
    unsigned packages;
    unsigned partitions; /* in each package; 0 is 1 */
    unsigned xgmi_engines;
    uint64_t peer_mask; /* 0 gives each link tree_peer_engine() */
};

/* Replaces what is at `name`. */
void tree_write(const char *name, struct tree tree);

/* An 8-GPU hive with 2 + 14 engines and one engine a link. */
void tree_write_hive(const char *name);

/* Between physical GPUs: even, and not the same both ways. */
unsigned tree_peer_engine(unsigned from, unsigned to);

/* The folders of the link between two physical GPUs, and of a GPU. */
const char *tree_link(const char *name, unsigned from, unsigned to);
const char *tree_node(const char *name, unsigned gpu);

/* Sets a key in FOLDER/properties; a NULL value removes it. */
void tree_set(const char *folder, const char *key, const char *value);

/* Writes a file, making its folders. */
void tree_put(const char *path, const char *text);

/* Writes a physical GPU's xgmi_physical_id. */
void tree_set_socket(const char *name, unsigned gpu, const char *socket);

/* Denies the GPUs whose bits are set, as a container does. */
void tree_deny(const char *name, uint64_t gpu_mask);

/* The result lasts until the next call. NULL leaves a variable unset. */
struct machine *tree_load(const char *name);
struct machine *tree_load_with(const char *name, const char *rocr, const char *hip,
                               const char *cuda);
const char *tree_refusal(const char *name);

/* Skips the test if the captured machines are not there. */
const char *captured_tree(const char *name);

const char *all_warnings(const struct machine *machine);
struct resolved_route resolve(const struct machine *machine, const char *route);
struct engine_choice choose(const struct machine *machine, const char *route);

#endif
