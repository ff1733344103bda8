/* The two grids of rates: engines against routes, and sources against destinations. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "output/html/figure.h"
#include "output/html/markup.h"
#include "result/groups.h"
#include "result/statistics.h"

enum {

    WIDEST_GRID = 1080,
    LEAST_CELL = 14,
    LEAST_CELL_WITH_TEXT = 28,
    LEGEND_HEIGHT = 62,
    MOST_ROUTES_DOWN = 24,
    CELLS_BETWEEN_GUIDES = 8,
};

/* From light to dark, so that the order survives any colour blindness, and a loss stands out. */
static const struct {
    double least_share;
    const char *colour;
    const char *name;
} SHADES[] = {{0.95, "#d9e9f5", "95% up"},
              {0.9, "#b0d0e8", "90–95%"},
              {0.75, "#78b0d8", "75–90%"},
              {0.5, "#2f74b0", "50–75%"},
              {0, "#0b3670", "under 50%"}};

struct heat_map {
    struct figure figure;
    const struct row_group *rows;
    bool is_of_engines;
    bool has_routes_across;
    bool by_host_clock;
    struct axis down;
    struct axis across;

    double left;
    double top;
    double cell_width;
    double cell_height;
};

/* False if the axes are full. */
static bool locate(struct heat_map *map, const struct result *row, size_t *line, size_t *column)
{
    struct route_ends ends = result_route_ends(row);
    const char *down = ends.source;
    const char *across = ends.destination;
    char engine[16];
    if (map->is_of_engines) {
        TEXT_FORMAT(engine, map->has_routes_across ? "engine %d" : "%d", row->settings.engines[0]);
        down = map->has_routes_across ? engine : row->route;
        across = map->has_routes_across ? row->route : engine;
    }
    *line = axis_place(&map->down, down);
    *column = axis_place(&map->across, across);
    return *line < AXIS_LIMIT && *column < AXIS_LIMIT;
}

static double gbps_of(const struct heat_map *map, const struct result *row)
{
    return map->by_host_clock ? row->gbps.median : row->device_gbps.median;
}

/*
 * One scale for all would show only that local copies are fast. An engine is compared with the
 * route's best. Routes are many, and one lucky one would darken all the others, so they are
 * compared with the upper quartile of their kind of link. `rates_gbps` has room for every row.
 */
static double yardstick_gbps(const struct heat_map *map, const struct result *row,
                             double *rates_gbps)
{
    size_t count = 0;
    FOR_EACH_MEMBER (other, map->rows)
        if (gbps_of(map, other) > 0 && (map->is_of_engines ? rows_share_route(row, other)
                                                           : strcmp(row->link, other->link) == 0))
            rates_gbps[count++] = gbps_of(map, other);
    sort_values(rates_gbps, count);
    return quantile(rates_gbps, count, map->is_of_engines ? 1 : 0.75);
}

static size_t longest_name(const struct axis *axis)
{
    size_t longest = 0;
    for (size_t i = 0; i < axis->count; i++)
        longest = max_u64(longest, strlen(axis->names[i]));
    return longest;
}

static bool has_upright_names(const struct heat_map *map)
{
    return 6.5 * (double)longest_name(&map->across) > map->cell_width;
}

static void lay_out(struct heat_map *map)
{
    map->figure.shows_fault = row_group_has_fault(map->rows);
    FOR_EACH_MEMBER (row, map->rows) {
        locate(map, row, &(size_t){0}, &(size_t){0});
        /* Rates by different clocks don't compare. */
        map->by_host_clock |= row->gbps.median > 0 && row->device_gbps.median == 0;
    }
    axis_sort(&map->down);
    axis_sort(&map->across);
    double columns = (double)map->across.count;
    map->left = FIGURE_MARGIN + 6 + 7 * (double)longest_name(&map->down);
    map->cell_width = fmin(64, floor((FIGURE_WIDTH - FIGURE_MARGIN - map->left) / columns));
    if (map->cell_width < LEAST_CELL_WITH_TEXT)
        map->cell_width = fmin(40, fmax(LEAST_CELL, floor(WIDEST_GRID / columns)));
    map->cell_height = fmin(22, map->cell_width);
    map->top = FIGURE_HEAD_HEIGHT + 18 +
               (has_upright_names(map) ? 5.6 * (double)longest_name(&map->across) - 8 : 0);
    map->figure.width = fmax(FIGURE_WIDTH, map->left + columns * map->cell_width + FIGURE_MARGIN);
    map->figure.height = map->top + (double)map->down.count * map->cell_height + LEGEND_HEIGHT;
}

static void draw_names(const struct heat_map *map, FILE *out)
{
    for (size_t i = 0; i < map->down.count; i++)
        draw_text(out, map->left - 6, map->top + ((double)i + 0.5) * map->cell_height + 3.5,
                  map->cell_height < 20 ? "end small" : "end", map->down.names[i]);
    for (size_t i = 0; i < map->across.count; i++) {
        double x = map->left + ((double)i + 0.5) * map->cell_width;
        if (has_upright_names(map))
            markup(out, "<text class='small' transform='translate(%.1f %.1f)rotate(-90)'>%s</text>",
                   x + 3, map->top - 5, map->across.names[i]);
        else
            draw_text(out, x, map->top - 6, "middle", map->across.names[i]);
    }
    if (!map->has_routes_across)
        draw_text(out, map->left - 6, map->top - 6, "quiet end small",
                  map->is_of_engines ? "engine →" : "from ↓");
}

/* In a large grid the eye can't follow a line from a cell to its names unaided. */
static void draw_guides(const struct heat_map *map, FILE *out)
{
    if (map->cell_width >= LEAST_CELL_WITH_TEXT)
        return;
    double right = map->left + (double)map->across.count * map->cell_width;
    double bottom = map->top + (double)map->down.count * map->cell_height;
    for (size_t i = 0; i < map->down.count; i += CELLS_BETWEEN_GUIDES) {
        double y = map->top + (double)i * map->cell_height - 0.5;
        draw_line(out, map->left, y, right, y, "guide");
    }
    for (size_t i = 0; i < map->across.count; i += CELLS_BETWEEN_GUIDES) {
        double x = map->left + (double)i * map->cell_width - 0.5;
        draw_line(out, x, map->top, x, bottom, "guide");
    }
}

static struct text cell_text(const struct heat_map *map, const struct result *row)
{
    struct text label = {""};
    double gbps = gbps_of(map, row);
    bool is_wide = map->cell_width >= 40;
    if (gbps <= 0 || (result_is_fault(row) && map->cell_width < LEAST_CELL_WITH_TEXT))
        TEXT_FORMAT(label.text, "%s", !result_is_fault(row) ? "–" : gbps > 0 ? "!" : "✕");
    else if (map->cell_width >= LEAST_CELL_WITH_TEXT && gbps < (is_wide ? 0.001 : 0.1))
        TEXT_FORMAT(label.text, "%s%s", is_wide ? "<.001" : "<.1", result_is_fault(row) ? "!" : "");
    else if (map->cell_width >= LEAST_CELL_WITH_TEXT)
        TEXT_FORMAT(label.text, "%.*f%s",
                    gbps < 1 && is_wide ? 3 : gbps < 9.95 || (gbps < 99.95 && is_wide), gbps,
                    result_is_fault(row) ? "!" : "");
    return label;
}

static void draw_cell(struct heat_map *map, const struct result *row, double yardstick, FILE *out)
{
    size_t line;
    size_t column;
    if (!locate(map, row, &line, &column))
        return;
    double x = map->left + (double)column * map->cell_width;
    double y = map->top + (double)line * map->cell_height;
    double gbps = gbps_of(map, row);
    double share = gbps > 0 ? gbps / yardstick : 1;
    size_t shade = 0;
    while (share < SHADES[shade].least_share)
        shade++;
    bool is_choice = row->is_choice.value != 0;
    struct text tip = row_tooltip(row);
    if (gbps > 0)
        TEXT_APPEND(tip.text, "\n%.0f%% of the %s", 100 * share,
                    map->is_of_engines ? "best engine" : "upper quartile");
    markup(out,
           "<rect class='cell' x='%.0f' y='%.0f' width='%.0f' height='%.0f' fill='%s'>"
           "<title>%s%s</title></rect>",
           x, y, map->cell_width - 1, map->cell_height - 1,
           result_is_fault(row) ? FAULT_COLOUR
           : gbps > 0           ? SHADES[shade].colour
                                : "#f6f6f6",
           tip.text, is_choice ? "\nThe chosen engine" : "");
    struct text text = cell_text(map, row);
    bool is_dark = result_is_fault(row) || SHADES[shade].least_share <= 0.5;
    if (text.text[0])
        draw_text(out, x + (map->cell_width - 1) / 2, y + map->cell_height / 2 + 3,
                  is_dark ? "middle small light" : "middle small", text.text);
    if (is_choice)
        markup(out, "<rect class='chosen' x='%.0f' y='%.0f' width='%.0f' height='%.0f'/>", x + 1,
               y + 1, map->cell_width - 3, map->cell_height - 3);
}

static void draw_legend(const struct heat_map *map, FILE *out)
{
    double y = map->figure.height - LEGEND_HEIGHT + 12;
    double x = FIGURE_MARGIN;
    for (size_t i = 0; i <= COUNT_OF(SHADES); i++) {
        bool is_shade = i < COUNT_OF(SHADES);
        const char *name = is_shade ? SHADES[i].name : "! slow, ✕ failed";
        markup(out, "<rect x='%.0f' y='%.0f' width='14' height='14' fill='%s'/>", x, y,
               is_shade ? SHADES[i].colour : FAULT_COLOUR);
        draw_text(out, x + 18, y + 11, "small", name);
        x += i + 1 < COUNT_OF(SHADES) ? 76 : 88;
    }
    struct text note = text_of(
        "GB/s by the %s clock. Darker is slower than %s", map->by_host_clock ? "host's" : "GPU's",
        map->is_of_engines ? "the route's best engine. A frame marks the chosen one."
                           : "the upper quartile of similar links.");
    draw_text(out, FIGURE_MARGIN, y + 35, "quiet small", note.text);
}

static void draw_map(struct gallery *gallery, struct heat_map *map)
{
    lay_out(map);
    FILE *out = figure_begin(gallery, &map->figure);
    if (!out)
        return;
    double *rates_gbps = NEW_ARRAY(double, row_group_count(map->rows));
    draw_names(map, out);
    draw_guides(map, out);
    const struct result *last = map->rows->first;
    double yardstick = 0;
    FOR_EACH_MEMBER (row, map->rows) {
        /* Sorting anew for each of a large matrix's cells would take seconds. */
        if (row == last || map->is_of_engines || strcmp(last->link, row->link) != 0)
            yardstick = yardstick_gbps(map, last = row, rates_gbps);
        draw_cell(map, row, yardstick, out);
    }
    draw_legend(map, out);
    figure_end(out, &map->figure);
    free(rates_gbps);
}

static bool is_same_size(const struct result *a, const struct result *b)
{
    return a->bytes == b->bytes && a->batch == b->batch;
}

static struct text executor_of(const struct result *row)
{
    struct route_ends ends = result_route_ends(row);
    return text_of("%s", row->is_pull ? ends.destination : ends.source);
}

static bool share_engine_map(const struct result *a, const struct result *b)
{
    return a->is_choice.is_set && b->is_choice.is_set && is_same_size(a, b) &&
           (rows_share_route(a, b) || strcmp(executor_of(a).text, executor_of(b).text) == 0);
}

/* Engines are numbered within the GPU that copies, so each has a map of its own. */
void draw_engine_maps(struct gallery *gallery, const struct saved_run *run)
{
    FOR_EACH_GROUP (rows, &run->results.rows, share_engine_map) {
        struct heat_map map = {
            .figure = {.run = run, .kind = "engines"}, .rows = &rows, .is_of_engines = true};
        FOR_EACH_MEMBER (row, &rows)
            axis_place(&map.down, row->route);
        map.has_routes_across = map.down.count > MOST_ROUTES_DOWN;
        map.down.count = 0;
        TEXT_FORMAT(map.figure.title.text, "Engines of %s, copying %s",
                    executor_of(rows.first).text, row_size(rows.first).text);
        draw_map(gallery, &map);
    }
}

static bool share_matrix(const struct result *a, const struct result *b)
{
    return is_same_size(a, b) && a->status != STATUS_UNAVAILABLE &&
           b->status != STATUS_UNAVAILABLE && strcmp(a->method_name, b->method_name) == 0 &&
           strcmp(a->pattern, b->pattern) == 0 && strcmp(a->pattern, "single") != 0;
}

/* A check's row may be from the pass that failed, at any size. Its acceptance tests, whose rows
 * have a line, have a table. */
static bool share_check(const struct result *a, const struct result *b)
{
    return a->line == 0 && b->line == 0;
}

void draw_pair_matrices(struct gallery *gallery, const struct saved_run *run)
{
    bool is_check = saved_is_from(run, "check");
    if (!is_check && !saved_is_from(run, "bench") && !saved_is_from(run, "net"))
        return;
    uint64_t largest_bytes = 0;
    FOR_EACH_ROW (row, &run->results.rows)
        largest_bytes = max_u64(largest_bytes, row->bytes);
    FOR_EACH_GROUP (rows, &run->results.rows, is_check ? share_check : share_matrix) {
        struct heat_map map = {
            .figure = {.run = run, .kind = "matrix", .title = {"Every checked route"}},
            .rows = &rows,
            .by_host_clock = !is_check};
        if (!is_check)
            TEXT_FORMAT(map.figure.title.text, "%s by %s, %s", rows.first->pattern,
                        rows.first->method_name, row_size(rows.first).text);
        if (is_check || rows.first->bytes == largest_bytes || row_group_has_fault(&rows))
            draw_map(gallery, &map);
    }
}
