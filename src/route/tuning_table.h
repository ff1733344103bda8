/* What the tuning file's reader, writer and lookup share. */
#ifndef SDMABENCH_ROUTE_TUNING_TABLE_H
#define SDMABENCH_ROUTE_TUNING_TABLE_H

#include <jansson.h>

#include "route/tuning.h"

#define TUNING_FORMAT "sdmabench-tuning"

/* An end is a position in the file's list of GPUs, or one of these. */
enum {
    END_NEAR_HOST = -1,
    END_HOST_0 = -2, /* NUMA node N is this less N */
};

struct tuning_key {
    int source;
    int destination;
    bool pull;
    enum traffic traffic;
    enum submitter submitter;
    uint32_t block_count;
};

struct tuning_entry {
    struct tuning_key key;
    uint64_t min_bytes; /* of a block */
    uint64_t max_bytes;
    struct tuned_settings settings;
};

struct tuning {
    const struct machine *machine;
    json_t *head; /* the file without its entries */
    /* For each GPU of the file: its name there, and what it is here, or NULL if it can't be seen.
     */
    const char *names[MACHINE_MAX_NODES];
    const struct node *nodes[MACHINE_MAX_NODES];
    size_t gpu_count;
    struct tuning_entry *entries; /* by key, then size */
    size_t entry_count;
    size_t entry_capacity;
    char warning[ERROR_MESSAGE_BYTES];
};

void tuning_sort(struct tuning *tuning);
int tuning_compare_keys(const struct tuning_key *a, const struct tuning_key *b);

/* Fills in the head, names and nodes from the machine. */
bool tuning_describe_machine(struct tuning *tuning, struct error *error);

/* Fills in the names and nodes from the head, and refuses a machine that differs. */
bool tuning_match_machine(struct tuning *tuning, struct error *error);

#endif
