#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "commands/topo/report.h"
#include "route/link_kind.h"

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

/* Gives the kind's bit, or 0 if the list is full. */
static uint32_t note_link_kind(struct grid *grid, const struct machine *machine,
                               const struct resolved_route *route)
{
    struct grid_link_kind kind = {.link_class = route->link_class};
    TEXT_FORMAT(kind.text, "%s", link_kind_of(machine, route).text);
    size_t place = 0;
    while (place < grid->link_kind_count &&
           (grid->link_kinds[place].link_class != kind.link_class ||
            strcmp(grid->link_kinds[place].text, kind.text) != 0))
        place++;
    if (place == COUNT_OF(grid->link_kinds))
        return 0;
    grid->link_kinds[place] = kind;
    grid->link_kind_count += place == grid->link_kind_count;
    return 1U << place;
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
        cell->link_kinds |= route->link ? note_link_kind(grid, machine, route) : 0;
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
