/* A KFD topology as the text of its files, on its way from a description or capture to sysfs. */
#ifndef KFDSIM_LAUNCHER_TOPOLOGY_H
#define KFDSIM_LAUNCHER_TOPOLOGY_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"
#include "shared/state.h"

#define TOPOLOGY_SYSFS KFD_SYSFS "/topology"
#define MASK_KEY "recommended_sdma_engine_id_mask"

enum {
    MAX_NODES = 128,
    BOARD_SOCKETS = 8,
    LINK_PCIE = 2,
    LINK_XGMI = 11,
    DEVICE_MI300A = 0x74a0,
    DEVICE_MI308X = 0x74a2,
};

enum list_kind {
    LIST_BANKS,
    LIST_IO_LINKS,
    LIST_P2P_LINKS,
    LIST_KIND_COUNT,
};

extern const char *const list_folders[LIST_KIND_COUNT];

/* A record is the "key value" lines of a properties file, or NULL for a file that is absent. */
struct record_list {
    unsigned count;
    char *records[MAX_NODES];
};

struct node {
    bool present;
    bool is_gpu;
    uint32_t gpu_id;
    bool has_socket;
    unsigned socket; /* its xgmi_physical_id */
    char *name;
    char *properties;
    struct record_list lists[LIST_KIND_COUNT];
};

struct topology {
    char name[256];
    uint32_t kfd_minor;
    char *system_properties;
    char *generation;
    char capture[PATH_MAX]; /* empty for a described machine */
    json_t *notes;          /* the capture's capture.json, or NULL */
    struct node nodes[MAX_NODES];
};

/* The launcher can do nothing without its few megabytes, so this exits if memory runs out. */
char *record_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool record_has(const char *record, const char *key);
/* 0 if the key is absent. */
uint64_t record_get(const char *record, const char *key);
void record_set(char **record, const char *key, uint64_t value);

/* The record of the link from one node to another, or NULL. */
const char *topology_link(const struct topology *topology, uint32_t from, uint32_t to);
/* The GPU's link to its own CPU node, or NULL. */
const char *topology_host_link(const struct topology *topology, uint32_t from);

/* Drops the GPUs after the first `count`, and the links to them. */
bool topology_keep_gpus(struct topology *topology, unsigned count, struct error *error);
void topology_drop_masks(struct topology *topology);

/* Fills the shared state's GPUs. */
bool topology_describe_gpus(const struct topology *topology, struct error *error);

struct text topology_pci_address(const struct node *node);

/* How many GPUs share this one's package, itself included. */
unsigned topology_partitions_of(const struct gpu *gpu);

bool topology_write(struct topology *topology);

/* machines.c. False if there is no machine of that name. */
bool machine_describe(const char *name, struct topology *topology);
/* The best engine from one socket of an 8-GPU board to another, on a GPU with 6 or 14 for xGMI. */
unsigned machine_wired_engine(unsigned from_socket, unsigned to_socket, unsigned xgmi_engine_count);

/* capture.c */
bool capture_load(const char *folder, struct topology *topology, struct error *error);
/* Once the GPUs are described: reads their sockets, where the capture has them. */
void capture_load_sockets(struct topology *topology);
/* Lays the capture's host files and unreadable files over the tree. */
bool capture_replay(const struct topology *topology, struct error *error);

#endif
