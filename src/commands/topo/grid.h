/* A survey summed up by GPU, or by package where there are many partitions. */
#ifndef SDMABENCH_COMMANDS_TOPO_GRID_H
#define SDMABENCH_COMMANDS_TOPO_GRID_H

#include "route/survey.h"

/* All the routes from one group to another. The sets have a bit for each member. */
struct grid_cell {
    unsigned link_classes;
    unsigned rules;
    uint64_t engines;
};

/* The groups of GPUs, and after them the host. */
struct grid {
    bool is_by_package;
    size_t host; /* also the number of GPU groups */
    const struct node *first_gpus[MACHINE_MAX_NODES];
    size_t gpu_counts[MACHINE_MAX_NODES];
    struct grid_cell *cells;
};

/* Whether a line for each GPU would be too much to read. */
bool topo_groups_by_package(const struct machine *machine);

/* The caller frees the cells. */
void grid_make(const struct machine *machine, const struct survey *survey, struct grid *grid);

static inline struct grid_cell *grid_cell(const struct grid *grid, size_t from, size_t to)
{
    return &grid->cells[from * (grid->host + 1) + to];
}

/* "gpu3", "pkg1" or "host". */
struct text grid_name(const struct grid *grid, size_t group);

#endif
