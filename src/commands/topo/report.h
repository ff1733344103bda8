/* What `sdmabench topo` prints. */
#ifndef SDMABENCH_COMMANDS_TOPO_REPORT_H
#define SDMABENCH_COMMANDS_TOPO_REPORT_H

#include <stdio.h>

#include <jansson.h>

#include "route/survey.h"

enum {
    LABEL_COLUMNS = 10
}; /* "Versions: " */

/* "8 x MI300X (gfx942); 2 more hidden; KFD 1.17". */
void topo_describe_machine(const struct machine *machine, char *text, size_t text_bytes);

void topo_write_heading(FILE *out, const struct machine *machine);

/* The GPUs, and the hidden ones with the reason. */
void topo_write_gpus(FILE *out, const struct machine *machine);

/* Needs a survey of the whole machine. */
void topo_write_matrix(FILE *out, const struct machine *machine, const struct survey *survey);

/* Step by step: variable, node, link, mask, rule. */
void topo_write_explanation(FILE *out, const struct machine *machine,
                            const struct surveyed_route *entry);

/* Needs a survey of the whole machine. */
void topo_write_dot(FILE *out, const struct machine *machine, const struct survey *survey);

void topo_write_csv(FILE *out, const struct machine *machine, const struct survey *survey);

/* Adds "gpus", "hidden", "hosts", "routes" and "warnings". */
void topo_add_json(json_t *document, const struct machine *machine, const struct survey *survey);

/* grid.c: a survey summed up by GPU, or by package where there are many partitions. */

/* All the routes from one group to another. The sets have a bit for each member. */
struct grid_cell {
    unsigned link_classes;
    uint32_t link_kinds; /* by their place in the grid's list */
    unsigned rules;
    uint64_t engines;
};

struct grid_link_kind {
    enum link_class link_class;
    char text[120];
};

/* The groups of GPUs, and after them the host. */
struct grid {
    bool is_by_package;
    size_t host; /* also the number of GPU groups */
    const struct node *first_gpus[MACHINE_MAX_NODES];
    size_t gpu_counts[MACHINE_MAX_NODES];
    struct grid_cell *cells;
    struct grid_link_kind link_kinds[26]; /* one for each letter */
    size_t link_kind_count;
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
