/* The fabric: GPUs on a circle, their links as chords, and a spoke from each to the host. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "output/html/figure.h"
#include "output/html/markup.h"
#include "output/table_parts.h"
#include "result/document.h"
#include "topology/machine.h"

enum {
    RING_HEIGHT = 540,
    LINE_HEIGHT = 160, /* one or two groups lie on a line */
    LEGEND_HEIGHT = 36,
    RING_RADIUS = 142,
    SPOKE_RADIUS = 206,
    MOST_SINGLE_GPUS = 16,
    MOST_ROUTES_IN_TOOLTIP = 8,
    HOST = MACHINE_MAX_NODES, /* as a group's number */
};

/* A group is one GPU, or where there are many, the partitions of a package. */
struct fabric {
    const json_t *gpus;
    size_t gpu_count;
    size_t group_of[MACHINE_MAX_NODES];
    size_t first_gpus[MACHINE_MAX_NODES];
    size_t group_count;
    const struct result_list *rows;
    uint32_t *pairs; /* for each row, the pair_key() of the groups that it joins */
};

static void form_groups(struct fabric *fabric)
{
    for (size_t gpu = 0; gpu < fabric->gpu_count; gpu++) {
        size_t group = fabric->gpu_count > MOST_SINGLE_GPUS ? 0 : gpu;
        while (group < fabric->group_count &&
               !share_package(json_array_get(fabric->gpus, fabric->first_gpus[group]),
                              json_array_get(fabric->gpus, gpu)))
            group++;
        if (group == fabric->group_count)
            fabric->first_gpus[fabric->group_count++] = gpu;
        fabric->group_of[gpu] = group;
    }
}

/* Never 0, which is for a row that joins nothing. */
static uint32_t pair_key(size_t a, size_t b)
{
    return (uint32_t)(1 + min_u64(a, b) * (HOST + 1) + max_u64(a, b));
}

static size_t group_at(const struct fabric *fabric, const char *place)
{
    uint64_t gpu;
    bool is_gpu = strncmp(place, "gpu", 3) == 0 &&
                  parse_count(place + 3, 0, MACHINE_MAX_NODES, &gpu, &(struct error){0});
    return is_gpu && gpu < fabric->gpu_count ? fabric->group_of[gpu] : HOST;
}

static void append_route(struct text *tip, const struct result *route)
{
    TEXT_APPEND(tip->text, "%s%s (%s)", tip->text[0] ? "\n" : "", route->route, route->link);
    if (route->settings.engine_count > 0)
        TEXT_APPEND(tip->text, ", engine %s (%s)", format_engines(&route->settings).text,
                    route->rule);
    if (route->gbps.median > 0)
        TEXT_APPEND(tip->text, ", %s GB/s", format_amount(result_judged_gbps(route).median).text);
    if (route->status != STATUS_OK)
        TEXT_APPEND(tip->text, ", %s", STATUS_NAMES[route->status]);
}

enum stroke {
    STROKE_XGMI,
    STROKE_PCIE,
    STROKE_FAULT,
    STROKE_COUNT
};

/* The routes between two groups. */
struct bundle {
    const struct result *first; /* NULL if there is none */
    enum stroke stroke;
    struct text tip; /* faults come first */
};

static struct bundle bundle_between(const struct fabric *fabric, size_t a, size_t b)
{
    struct bundle bundle = {.stroke = STROKE_PCIE};
    size_t count = 0;
    for (int wants_fault = 1; wants_fault >= 0; wants_fault--) {
        FOR_EACH_ROW (route, fabric->rows) {
            if (fabric->pairs[route - fabric->rows->items] != pair_key(a, b) ||
                result_is_fault(route) != wants_fault)
                continue;
            bool is_xgmi = strcmp(route->link, "xgmi") == 0 || strcmp(route->link, "package") == 0;
            if (bundle.stroke == STROKE_PCIE)
                bundle.stroke = wants_fault ? STROKE_FAULT : is_xgmi ? STROKE_XGMI : STROKE_PCIE;
            bundle.first = bundle.first ? bundle.first : route;
            if (count++ < MOST_ROUTES_IN_TOOLTIP)
                append_route(&bundle.tip, route);
        }
    }
    if (count > MOST_ROUTES_IN_TOOLTIP)
        TEXT_APPEND(bundle.tip.text, "\nand %zu more", count - MOST_ROUTES_IN_TOOLTIP);
    return bundle;
}

struct point {
    double x;
    double y;
};

static double height_of(const struct fabric *fabric)
{
    return fabric->group_count > 2 ? RING_HEIGHT : LINE_HEIGHT;
}

/* Anticlockwise from the top, so that the lower numbers are on the left. */
static struct point point_of(const struct fabric *fabric, size_t group, double radius)
{
    double angle = 2 * M_PI * ((double)group + 0.5) / fmax(2, (double)fabric->group_count);
    double centre_y = (FIGURE_HEAD_HEIGHT + height_of(fabric) - LEGEND_HEIGHT) / 2;
    return (struct point){FIGURE_WIDTH / 2.0 - 1.15 * radius * sin(angle),
                          centre_y - radius * cos(angle)};
}

static void draw_link(FILE *out, struct point from, struct point to, enum stroke stroke,
                      const char *tooltip)
{
    static const char *const COLOURS[] = {"#56a0d3", "#8c959f", FAULT_COLOUR};
    markup(out,
           "<path class='link' d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%d' "
           "stroke-dasharray='%s'><title>%s</title></path>\n",
           from.x, from.y, to.x, to.y, COLOURS[stroke], stroke == STROKE_FAULT ? 5 : 2,
           stroke == STROKE_PCIE ? "6 3" : "none", tooltip);
}

static void draw_host(FILE *out, const struct fabric *fabric, size_t group)
{
    struct bundle bundle = bundle_between(fabric, group, HOST);
    if (!bundle.first)
        return;
    const json_t *near =
        json_object_get(json_array_get(fabric->gpus, fabric->first_gpus[group]), "numa_node");
    int node = bundle.first->destination.numa_node >= 0 ? bundle.first->destination.numa_node
                                                        : bundle.first->source.numa_node;
    struct text name = {"host"};
    if (node >= 0 || json_is_number(near))
        TEXT_APPEND(name.text, "%.0f", node >= 0 ? node : json_number_value(near));
    struct point end = point_of(fabric, group, SPOKE_RADIUS + 8);
    draw_link(out, point_of(fabric, group, RING_RADIUS), end, bundle.stroke, bundle.tip.text);
    markup(out, "<rect x='%.1f' y='%.1f' width='44' height='18' rx='9' fill='#eaeef2'/>",
           end.x - 22, end.y - 9);
    draw_text(out, end.x, end.y + 4, "middle small", name.text);
}

static void draw_group(FILE *out, const struct fabric *fabric, size_t group)
{
    size_t first = fabric->first_gpus[group];
    size_t last = first;
    for (size_t gpu = first; gpu < fabric->gpu_count; gpu++)
        last = fabric->group_of[gpu] == group ? gpu : last;
    struct text name = text_of("gpu%zu", first);
    if (last != first)
        TEXT_APPEND(name.text, "–%zu", last);
    const json_t *gpu = json_array_get(fabric->gpus, first);
    struct bundle own = bundle_between(fabric, group, group);
    struct point at = point_of(fabric, group, RING_RADIUS);
    double width = last != first ? 72 : 48;
    markup(out,
           "<rect class='cell' x='%.1f' y='%.1f' width='%.0f' height='24' rx='5' fill='%s'>"
           "<title>%s %s%s%s</title></rect>",
           at.x - width / 2, at.y - 12, width,
           own.stroke == STROKE_FAULT ? FAULT_COLOUR : "#0b3670", saved_text(gpu, "pci"),
           saved_text(gpu, "product"), own.first ? "\n" : "", own.tip.text);
    draw_text(out, at.x, at.y + 4, "middle light", name.text);
}

static void draw_chords(FILE *out, const struct fabric *fabric, bool of_faults)
{
    for (size_t a = 0; a < fabric->group_count; a++) {
        for (size_t b = a + 1; b < fabric->group_count; b++) {
            struct bundle bundle = bundle_between(fabric, a, b);
            if (bundle.first && (bundle.stroke == STROKE_FAULT) == of_faults)
                draw_link(out, point_of(fabric, a, RING_RADIUS), point_of(fabric, b, RING_RADIUS),
                          bundle.stroke, bundle.tip.text);
        }
    }
}

static void draw_all(FILE *out, const struct fabric *fabric)
{
    draw_chords(out, fabric, false);
    draw_chords(out, fabric, true);
    for (size_t group = 0; group < fabric->group_count; group++)
        draw_host(out, fabric, group);
    for (size_t group = 0; group < fabric->group_count; group++)
        draw_group(out, fabric, group);
    static const char *const NAMES[] = {"xGMI", "PCIe or other", "slow or failed"};
    for (enum stroke stroke = 0; stroke < STROKE_COUNT; stroke++) {
        struct point at = {FIGURE_MARGIN + 140.0 * stroke, height_of(fabric) - 20};
        draw_link(out, at, (struct point){at.x + 24, at.y}, stroke, NAMES[stroke]);
        draw_text(out, at.x + 30, at.y + 4, "small", NAMES[stroke]);
    }
}

void draw_fabric(struct gallery *gallery, const struct saved_run *run)
{
    bool is_topo = saved_is_from(run, "topo");
    struct fabric fabric = {.gpus = is_topo ? json_object_get(run->document, "gpus")
                                            : saved_system(run, "firmware"),
                            .rows = &run->results.rows,
                            .pairs = NEW_ARRAY(uint32_t, run->results.rows.count)};
    fabric.gpu_count = min_u64(json_array_size(fabric.gpus), MACHINE_MAX_NODES);
    form_groups(&fabric);
    struct figure figure = {
        .run = run, .kind = "fabric", .width = FIGURE_WIDTH, .height = height_of(&fabric)};
    TEXT_FORMAT(figure.title.text, is_topo ? "Links" : "Links that '%.20s' used", run->command);
    bool has_peers = false;
    FOR_EACH_ROW (route, fabric.rows) {
        size_t from = group_at(&fabric, result_route_ends(route).source);
        size_t to = group_at(&fabric, result_route_ends(route).destination);
        if (strcmp(route->link, "none") == 0 || route->status == STATUS_UNAVAILABLE)
            continue;
        fabric.pairs[route - fabric.rows->items] = pair_key(from, to);
        has_peers |= from != to && from != HOST && to != HOST;
        figure.shows_fault |= result_is_fault(route);
    }
    /* Other commands on the same node would only repeat the picture. */
    bool is_worth_it = is_topo || saved_is_from(run, "check") ||
                       (has_peers && (gallery->shown_count == 0 || figure.shows_fault));
    FILE *out = is_worth_it && fabric.gpu_count > 0 ? figure_begin(gallery, &figure) : NULL;
    if (out) {
        draw_all(out, &fabric);
        figure_end(out, &figure);
    }
    free(fabric.pairs);
}
