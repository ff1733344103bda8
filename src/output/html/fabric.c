/* The fabric: GPUs on a circle, their links as chords, and a spoke from each to the host. */
#include <math.h>

#include "base/text.h"
#include "output/html/figure.h"
#include "output/table_parts.h"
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
    json_t *routes; /* by pair_key() */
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

static struct label pair_key(size_t a, size_t b)
{
    struct label key;
    TEXT_FORMAT(key.text, "%zu %zu", a < b ? a : b, a < b ? b : a);
    return key;
}

static size_t group_at(const struct fabric *fabric, const char *place)
{
    int gpu = gpu_number(place);
    return gpu >= 0 && (size_t)gpu < fabric->gpu_count ? fabric->group_of[gpu] : HOST;
}

static const json_t *routes_between(const struct fabric *fabric, size_t a, size_t b)
{
    return json_object_get(fabric->routes, pair_key(a, b).text);
}

static void append_route(struct tooltip *tip, const json_t *route)
{
    TEXT_APPEND(tip->text, "%s%s (%s)", tip->text[0] ? "\n" : "", saved_text(route, "route"),
                saved_text(route, "link"));
    if (row_engine(route) >= 0)
        TEXT_APPEND(tip->text, ", engine %d (%s)", row_engine(route), saved_text(route, "rule"));
    if (row_has_rate(route))
        TEXT_APPEND(tip->text, ", %s GB/s", format_amount(row_judged_gbps(route)).text);
    if (saved_text(route, "reason")[0] && saved_text(route, "status")[0])
        TEXT_APPEND(tip->text, ", %s", saved_text(route, "status"));
}

/* Faults come first. */
static void append_routes(struct tooltip *tip, const json_t *routes)
{
    size_t named_count = 0;
    const json_t *route;
    for (int wants_fault = 1; wants_fault >= 0; wants_fault--)
        FOR_EACH_IN (route, routes)
            if (row_is_fault(route) == wants_fault && named_count++ < MOST_ROUTES_IN_TOOLTIP)
                append_route(tip, route);
    if (named_count > MOST_ROUTES_IN_TOOLTIP)
        TEXT_APPEND(tip->text, "\nand %zu more", named_count - MOST_ROUTES_IN_TOOLTIP);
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

enum stroke {
    STROKE_XGMI,
    STROKE_PCIE,
    STROKE_FAULT,
    STROKE_COUNT
};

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

static void draw_routes(FILE *out, struct point from, struct point to, const json_t *routes)
{
    enum stroke stroke = STROKE_PCIE;
    const json_t *route;
    FOR_EACH_IN (route, routes)
        if (saved_is(route, "link", "xgmi") || saved_is(route, "link", "package"))
            stroke = STROKE_XGMI;
    struct tooltip tip = {""};
    append_routes(&tip, routes);
    if (routes)
        draw_link(out, from, to, rows_have_fault(routes) ? STROKE_FAULT : stroke, tip.text);
}

static void draw_host(FILE *out, const struct fabric *fabric, size_t group)
{
    const json_t *routes = routes_between(fabric, group, HOST);
    if (!routes)
        return;
    const json_t *route = json_array_get(routes, 0);
    const json_t *nodes[] = {
        json_object_get(json_array_get(fabric->gpus, fabric->first_gpus[group]), "numa_node"),
        json_object_get(route, "source_numa_node"),
        json_object_get(route, "destination_numa_node")};
    struct label name = {"host"};
    for (size_t i = 0; i < COUNT_OF(nodes); i++)
        if (json_is_number(nodes[i]))
            TEXT_FORMAT(name.text, "host%.0f", json_number_value(nodes[i]));
    struct point end = point_of(fabric, group, SPOKE_RADIUS + 8);
    draw_routes(out, point_of(fabric, group, RING_RADIUS), end, routes);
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
    struct label name;
    TEXT_FORMAT(name.text, "gpu%zu", first);
    if (last != first)
        TEXT_APPEND(name.text, "–%zu", last);
    const json_t *gpu = json_array_get(fabric->gpus, first);
    const json_t *routes = routes_between(fabric, group, group);
    struct tooltip tip;
    TEXT_FORMAT(tip.text, "%s %s", saved_text(gpu, "pci"), saved_text(gpu, "product"));
    append_routes(&tip, routes);
    struct point at = point_of(fabric, group, RING_RADIUS);
    double width = last != first ? 72 : 48;
    markup(out,
           "<rect class='cell' x='%.1f' y='%.1f' width='%.0f' height='24' rx='5' fill='%s'>"
           "<title>%s</title></rect>",
           at.x - width / 2, at.y - 12, width, rows_have_fault(routes) ? FAULT_COLOUR : "#0b3670",
           tip.text);
    draw_text(out, at.x, at.y + 4, "middle light", name.text);
}

static void draw_chords(FILE *out, const struct fabric *fabric, bool of_faults)
{
    for (size_t a = 0; a < fabric->group_count; a++)
        for (size_t b = a + 1; b < fabric->group_count; b++)
            if (rows_have_fault(routes_between(fabric, a, b)) == of_faults)
                draw_routes(out, point_of(fabric, a, RING_RADIUS), point_of(fabric, b, RING_RADIUS),
                            routes_between(fabric, a, b));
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
    const json_t *document = run->document;
    bool is_topo = saved_is(document, "command", "topo");
    struct fabric fabric = {
        .gpus = is_topo ? json_object_get(document, "gpus")
                        : json_object_get(json_object_get(document, "system"), "firmware"),
        .routes = json_object()};
    fabric.gpu_count = min_u64(json_array_size(fabric.gpus), MACHINE_MAX_NODES);
    form_groups(&fabric);
    struct figure figure = {
        .run = run, .kind = "fabric", .width = FIGURE_WIDTH, .height = height_of(&fabric)};
    TEXT_FORMAT(figure.title.text, is_topo ? "Links" : "Links that '%.20s' used",
                saved_text(document, "command"));
    bool has_peers = false;
    json_t *route;
    FOR_EACH_IN (route, json_object_get(document, is_topo ? "routes" : "results")) {
        size_t from = group_at(&fabric, row_ends(route).source);
        size_t to = group_at(&fabric, row_ends(route).destination);
        if (saved_is(route, "link", "none") || saved_is(route, "status", "unavailable"))
            continue;
        group_add(fabric.routes, pair_key(from, to).text, route);
        has_peers |= from != to && from != HOST && to != HOST;
        figure.shows_fault |= row_is_fault(route);
    }
    /* Other commands on the same node would only repeat the picture. */
    bool is_worth_it = is_topo || saved_is(document, "command", "check") ||
                       (has_peers && (gallery->shown_count == 0 || figure.shows_fault));
    FILE *out = is_worth_it && fabric.gpu_count > 0 ? figure_begin(gallery, &figure) : NULL;
    if (out) {
        draw_all(out, &fabric);
        figure_end(out, &figure);
    }
    json_decref(fabric.routes);
}
