/* The fabric as a Graphviz graph. */
#include <stdlib.h>

#include "commands/topo/report.h"

/* Labels are printable already; within quotes only these two mean anything to Graphviz. */
static void write_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void write_group(FILE *out, const struct grid *grid, size_t group)
{
    const struct node *gpu = grid->first_gpus[group];
    struct text name = grid_name(grid, group);
    fprintf(out, "  %s [label=\"%s\\n", name.text, name.text);
    write_escaped(out, gpu->product[0] ? gpu->product : gpu->gfx);
    fprintf(out, "\\n");
    write_escaped(out, gpu->pci);
    if (grid->is_by_package)
        fprintf(out, "\\n%zu partitions", grid->gpu_counts[group]);
    fprintf(out, "\"];\n");
}

static bool has_path(const struct grid_cell *cell)
{
    return (cell->link_classes & ~(1U << LINK_CLASS_NO_PATH)) != 0;
}

/* Each end of an edge carries the engines of the copies that start there. */
static void write_edge(FILE *out, const struct grid *grid, size_t from, size_t to,
                       const char *to_name)
{
    const struct grid_cell *ways[] = {grid_cell(grid, from, to), grid_cell(grid, to, from)};
    if (!has_path(ways[0]) && !has_path(ways[1]))
        return;
    bool is_xgmi = (ways[0]->link_classes | ways[1]->link_classes) &
                   (1U << LINK_CLASS_XGMI | 1U << LINK_CLASS_PACKAGE);
    fprintf(out, "  %s -- %s [style=%s", grid_name(grid, from).text, to_name,
            is_xgmi            ? "bold"
            : to == grid->host ? "solid"
                               : "dashed");
    if (has_path(ways[0]) != has_path(ways[1]))
        fprintf(out, ", dir=%s", has_path(ways[0]) ? "forward" : "back");
    for (size_t i = 0; i < 2; i++)
        if (ways[i]->engines)
            fprintf(out, ", %s=\"%s\"", i == 0 ? "taillabel" : "headlabel",
                    engine_mask_text(ways[i]->engines).text);
    fprintf(out, "];\n");
}

static void write_others(FILE *out, const struct machine *machine)
{
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->kind == NODE_CPU && node->numa_node >= 0)
            fprintf(out, "  host%d [shape=ellipse];\n", node->numa_node);
    }
    if (machine_hidden_count(machine) > 0)
        fprintf(out, "  hidden [style=dotted, label=\"%zu hidden\"];\n",
                machine_hidden_count(machine));
}

void topo_write_dot(FILE *out, const struct machine *machine, const struct survey *survey)
{
    struct grid grid;
    grid_make(machine, survey, &grid);
    char title[600];
    topo_describe_machine(machine, title, sizeof title);
    fprintf(out, "graph fabric {\n  layout=circo;\n  mindist=2.2;\n  label=\"%s",
            machine->simulated ? "SIMULATED " : "");
    write_escaped(out, title);
    fprintf(out,
            "\\nbold: xGMI; dashed: PCIe peers; numbers: the SDMA engine of copies from that "
            "end\";\n  node [shape=box];\n  edge [color=gray60, labeldistance=6, labelangle=0];\n");
    write_others(out, machine);
    for (size_t group = 0; group < grid.host; group++)
        write_group(out, &grid, group);
    for (size_t from = 0; from < grid.host; from++) {
        char host[24] = "host";
        if (grid.first_gpus[from]->numa_node >= 0)
            snprintf(host, sizeof host, "host%d", grid.first_gpus[from]->numa_node);
        write_edge(out, &grid, from, grid.host, host);
        for (size_t to = from + 1; to < grid.host; to++)
            write_edge(out, &grid, from, to, grid_name(&grid, to).text);
    }
    fprintf(out, "}\n");
    free(grid.cells);
}
