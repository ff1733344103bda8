#include "commands/topo/report.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_UNGROUPED_GPUS = 12
};

bool topo_groups_by_package(const struct machine *machine)
{
    for (size_t i = 0; machine->gpu_count > MAX_UNGROUPED_GPUS && i < machine->gpu_count; i++)
        if (machine->gpus[i]->partition_count > 1)
            return true;
    return false;
}

static size_t join_group(struct grid *grid, const struct node *gpu)
{
    size_t group = grid->is_by_package ? 0 : grid->host;
    while (group < grid->host && grid->first_gpus[group]->package != gpu->package)
        group++;
    if (group == grid->host)
        grid->first_gpus[grid->host++] = gpu;
    grid->gpu_counts[group]++;
    return group;
}

void grid_make(const struct machine *machine, const struct survey *survey, struct grid *grid)
{
    *grid = (struct grid){.is_by_package = topo_groups_by_package(machine)};
    size_t groups[MACHINE_MAX_NODES] = {0};
    for (size_t i = 0; i < machine->gpu_count; i++)
        groups[i] = join_group(grid, machine->gpus[i]);
    grid->cells = NEW_ARRAY(struct grid_cell, (grid->host + 1) * (grid->host + 1));
    for (size_t i = 0; i < survey->count; i++) {
        const struct resolved_route *route = &survey->routes[i].route;
        const struct engine_choice *choice = &survey->routes[i].choice;
        size_t from = route->source_gpu ? groups[route->source_gpu->visible_index] : grid->host;
        size_t to =
            route->destination_gpu ? groups[route->destination_gpu->visible_index] : grid->host;
        /* A package's own cell shows the copies between its partitions. */
        if (route->link_class == LINK_CLASS_LOCAL && grid->gpu_counts[from] > 1)
            continue;
        struct grid_cell *cell = grid_cell(grid, from, to);
        cell->link_classes |= 1U << route->link_class;
        cell->rules |= 1U << choice->rule;
        cell->engines |= choice->has_engine ? UINT64_C(1) << choice->engine : 0;
    }
}

struct text grid_name(const struct grid *grid, size_t group)
{
    struct text name = {"host"};
    if (group < grid->host && grid->is_by_package)
        TEXT_FORMAT(name.text, "pkg%" PRIu32, grid->first_gpus[group]->package);
    else if (group < grid->host)
        TEXT_FORMAT(name.text, "gpu%d", grid->first_gpus[group]->visible_index);
    return name;
}
