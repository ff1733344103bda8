/* Bandwidth against size: a line for each method, the link's limit, and who wins where. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "output/html/figure.h"
#include "output/html/markup.h"
#include "output/table_parts.h"
#include "result/winners.h"

enum {
    PLOT_LEFT = 56,
    PLOT_RIGHT = FIGURE_WIDTH - FIGURE_MARGIN,
    PLOT_TOP = 84,
    PLOT_BOTTOM = 302,
    PLOT_INSET = 24,
    STRIP_TOP = 328,
    STRIP_HEIGHT = 20,
    SIZE_LABEL_WIDTH = 54,
    MOST_CHARTS_BESIDE_TOTAL = 4,
};

/* One route's rows, or one set's totals, by rising size. */
struct chart {
    struct result_list rows;
    struct scale x;   /* of log2(bytes) */
    struct scale y;   /* of GB/s, or of its log10 */
    double tick_gbps; /* 0 if the axis is logarithmic */
    FILE *out;
};

static int by_size_and_method(const void *left, const void *right)
{
    const struct result *a = left;
    const struct result *b = right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes) - (a->bytes < b->bytes)
                                : (int)a->method - (int)b->method;
}

static double x_of(const struct chart *chart, uint64_t bytes)
{
    return scale_at(chart->x, log2((double)bytes));
}

static double y_of(const struct chart *chart, double gbps)
{
    return scale_at(chart->y, chart->tick_gbps > 0 ? gbps : log10(fmax(gbps, 1e-9)));
}

static double top_gbps(const struct chart *chart)
{
    return chart->tick_gbps > 0 ? chart->y.high : pow(10, chart->y.high);
}

static void choose_scales(struct chart *chart)
{
    const double widest_linear_range = 30; /* beyond it the small sizes would lie flat on zero */
    double most_gbps = 1e-6;
    double least_gbps = INFINITY;
    FOR_EACH_ROW (row, &chart->rows) {
        if (result_has_rate(row) && row->gbps.low > 0) {
            most_gbps = fmax(most_gbps, row->gbps.high);
            least_gbps = fmin(least_gbps, row->gbps.low);
        }
    }
    bool is_logarithmic = most_gbps > widest_linear_range * least_gbps;
    /* A limit far above the lines would flatten them, so it is then only named. */
    double link_gbps = chart->rows.items->link_gbps;
    most_gbps = 1.04 * (link_gbps < 4 * most_gbps ? fmax(most_gbps, link_gbps) : most_gbps);
    double decade = pow(10, floor(log10(most_gbps)));
    double digits = most_gbps / decade;
    chart->tick_gbps = decade * (digits > 7 ? 2 : digits > 3.5 ? 1 : digits > 1.4 ? 0.5 : 0.2);
    chart->y = (struct scale){0, most_gbps, PLOT_BOTTOM, PLOT_TOP};
    if (is_logarithmic) {
        chart->tick_gbps = 0;
        chart->y.low = floor(log10(least_gbps));
        chart->y.high = log10(1.2 * most_gbps);
    }
    chart->x = (struct scale){log2((double)chart->rows.items[0].bytes),
                              log2((double)chart->rows.items[chart->rows.count - 1].bytes),
                              PLOT_LEFT + PLOT_INSET, PLOT_RIGHT - PLOT_INSET};
}

static void draw_axes(const struct chart *chart)
{
    FILE *out = chart->out;
    struct text label;
    for (int tick = 0; tick < 10; tick++) {
        double gbps = chart->tick_gbps > 0 ? tick * chart->tick_gbps : pow(10, chart->y.low + tick);
        double y = y_of(chart, gbps);
        if (gbps > top_gbps(chart))
            break;
        draw_line(out, PLOT_LEFT, y, PLOT_RIGHT, y, tick ? "rule" : "axis");
        TEXT_FORMAT(label.text, "%g", gbps);
        draw_text(out, PLOT_LEFT - 6, y + 4, "quiet end", label.text);
    }
    draw_text(out, PLOT_LEFT - 6, PLOT_TOP - 16, "quiet end", "GB/s");
    double free_from_x = 0;
    FOR_EACH_ROW (row, &chart->rows) {
        double x = x_of(chart, row->bytes);
        if (x < free_from_x)
            continue;
        draw_line(out, x, PLOT_BOTTOM, x, PLOT_BOTTOM + 4, "axis");
        draw_text(out, x, PLOT_BOTTOM + 17, "quiet middle", format_size(row->bytes).text);
        free_from_x = x + SIZE_LABEL_WIDTH;
    }
    double link_gbps = chart->rows.items->link_gbps;
    if (link_gbps <= 0)
        return;
    bool is_on_scale = link_gbps <= top_gbps(chart);
    double y = y_of(chart, link_gbps);
    if (is_on_scale)
        draw_line(out, PLOT_LEFT, y, PLOT_RIGHT, y, "limit");
    TEXT_FORMAT(label.text, "link: %.3g GB/s raw%s", link_gbps,
                is_on_scale ? "" : ", off the scale");
    draw_text(out, PLOT_LEFT + 6, is_on_scale ? y + 14 : PLOT_TOP - 1,
              is_on_scale ? "halo" : "quiet small halo", label.text);
}

/* Returns whether the method has a row. A failed size breaks the line, and gets a cross. */
static bool draw_method(const struct chart *chart, enum method_id method)
{
    FILE *out = chart->out;
    const char *colour = METHODS[method].colour;
    const struct result *last = NULL;
    FOR_EACH_ROW (row, &chart->rows) {
        if (row->method != method)
            continue;
        double x = x_of(chart, row->bytes);
        double y = y_of(chart, row->gbps.median);
        if (!result_has_rate(row)) {
            markup(out,
                   "<path class='fault' d='M%.1f %d l10 10m0-10l-10 10' stroke='%s' "
                   "stroke-width='3'/>",
                   x - 5, PLOT_BOTTOM - 14 - 12 * (int)method, colour);
        } else {
            markup(out, "<path d='M%.1f %.1fV%.1f' stroke='%s' stroke-width='5' opacity='.3'/>", x,
                   y_of(chart, row->gbps.low), y_of(chart, row->gbps.high), colour);
            if (last && result_has_rate(last))
                markup(out, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='2'/>",
                       x_of(chart, last->bytes), y_of(chart, last->gbps.median), x, y, colour);
            draw_marker(out, method, x, y);
        }
        last = row;
    }
    return last != NULL;
}

/* Halfway from a size to the next larger one, or the plot's edge. */
static double edge_after(const struct chart *chart, uint64_t bytes)
{
    FOR_EACH_ROW (row, &chart->rows)
        if (row->bytes > bytes)
            return (x_of(chart, bytes) + x_of(chart, row->bytes)) / 2;
    return PLOT_RIGHT;
}

static double edge_before(const struct chart *chart, const struct result *row)
{
    while (row > chart->rows.items && row[-1].bytes == row->bytes)
        row--;
    return row > chart->rows.items ? edge_after(chart, row[-1].bytes) : PLOT_LEFT;
}

static void draw_winner(const struct chart *chart, const struct winner *winner)
{
    FILE *out = chart->out;
    double left = edge_before(chart, winner->first);
    double width = edge_after(chart, winner->max_bytes) - left;
    struct text names = format_methods(winner->methods, " = ");
    enum method_id only = (enum method_id)__builtin_ctz(winner->methods);
    bool is_tie = !is_power_of_two(winner->methods);
    markup(out,
           "<rect class='winner' x='%.1f' y='%d' width='%.1f' height='%d' fill='%s' "
           "fill-opacity='.25'><title>Fastest from %s to %s: %s</title></rect>",
           left + 1, STRIP_TOP, fmax(width - 2, 1), STRIP_HEIGHT,
           is_tie ? "#8c959f" : METHODS[only].colour, format_size(winner->first->bytes).text,
           format_size(winner->max_bytes).text, names.text);
    if (6.5 * (double)strlen(names.text) < width || (is_tie && width > 20))
        draw_text(out, left + width / 2, STRIP_TOP + 14, "middle",
                  6.5 * (double)strlen(names.text) < width ? names.text : "tie");
    else if (!is_tie)
        draw_marker(out, only, left + width / 2, STRIP_TOP + STRIP_HEIGHT / 2.0);
    if (left > PLOT_LEFT)
        draw_line(out, left, PLOT_TOP, left, PLOT_BOTTOM, "crossover");
}

static void draw_winners(const struct chart *chart)
{
    struct winners winners;
    winners_find(&chart->rows, &winners);
    if (winners.count > 0)
        draw_text(chart->out, PLOT_LEFT - 2, STRIP_TOP + 14, "quiet end", "fastest");
    for (size_t i = 0; i < winners.count; i++)
        draw_winner(chart, &winners.items[i]);
    free(winners.items);
}

static void append_value(const struct result *row, struct text *tip)
{
    TEXT_APPEND(tip->text, "\n%s: ", row->method_name);
    if (!result_has_rate(row)) {
        TEXT_APPEND(tip->text, "%s: %.200s", STATUS_NAMES[row->status], row->reason);
        return;
    }
    TEXT_APPEND(tip->text, "%s GB/s (%s to %s)", format_amount(row->gbps.median).text,
                format_amount(row->gbps.low).text, format_amount(row->gbps.high).text);
    if (row->device_gbps.median > 0)
        TEXT_APPEND(tip->text, "; %s by the GPU's clock",
                    format_amount(row->device_gbps.median).text);
    if (row->settings.engine_count > 0)
        TEXT_APPEND(tip->text, "; engine %s", format_engines(&row->settings).text);
    if (row->fits_in_cache)
        TEXT_APPEND(tip->text, "; fits in cache");
}

/* The whole column above a size shows every method's value there. */
static void draw_hover_columns(const struct chart *chart)
{
    const struct result *end = chart->rows.items + chart->rows.count;
    for (const struct result *row = chart->rows.items; row < end;) {
        const struct result *first = row;
        struct text tip = text_of("%s", row_size(row).text);
        for (; row < end && row->bytes == first->bytes; row++)
            append_value(row, &tip);
        double left = edge_before(chart, first);
        markup(chart->out,
               "<rect class='hover' x='%.1f' y='%d' width='%.1f' height='%d'><title>%s</title>"
               "</rect>\n",
               left, PLOT_TOP, edge_after(chart, first->bytes) - left, PLOT_BOTTOM - PLOT_TOP,
               tip.text);
    }
}

static struct text title_of(const struct saved_run *run, const struct result *row)
{
    struct text title;
    struct route_ends ends = result_route_ends(row);
    if (row->route_count > 0)
        TEXT_FORMAT(title.text, "%s, %s: %s in total", row->pattern,
                    format_set(&run->results, row).text,
                    format_count(row->route_count, "route").text);
    else /* A route beside others does not have the rate that it has alone. */
        TEXT_FORMAT(title.text, "%s → %s%s%s", ends.source, ends.destination,
                    strcmp(row->link, "xgmi") == 0 ? " over xGMI" : "",
                    run->results.totals.count > 0 ? ", beside other routes" : "");
    if (row->batch > 1)
        TEXT_APPEND(title.text, ", batches of %" PRIu64, row->batch);
    return title;
}

static void draw_chart(struct gallery *gallery, const struct saved_run *run, struct chart *chart,
                       bool is_detail)
{
    struct figure figure = {.run = run,
                            .kind = "bandwidth",
                            .title = title_of(run, chart->rows.items),
                            .width = FIGURE_WIDTH,
                            .height = SHEET_FIGURE_HEIGHT,
                            .is_detail = is_detail};
    FOR_EACH_ROW (row, &chart->rows)
        figure.shows_fault |= !result_has_rate(row);
    chart->out = figure_begin(gallery, &figure);
    if (!chart->out)
        return;
    choose_scales(chart);
    draw_axes(chart);
    draw_winners(chart);
    double legend_x = PLOT_LEFT + PLOT_INSET;
    FOR_EACH_METHOD (method) {
        if (!draw_method(chart, method))
            continue;
        draw_marker(chart->out, method, legend_x, PLOT_TOP - 20);
        draw_text(chart->out, legend_x + 10, PLOT_TOP - 16, "", METHOD_NAMES[method]);
        legend_x += 36 + 7 * (double)strlen(METHOD_NAMES[method]);
    }
    if (figure.shows_fault)
        draw_text(chart->out, legend_x, PLOT_TOP - 16, "bold", "✕ failed");
    draw_hover_columns(chart);
    draw_text(
        chart->out, PLOT_LEFT, SHEET_FIGURE_HEIGHT - 13, "quiet small",
        text_of("Medians and quartiles by the host's clock%s. A tie (=) is a gap within the noise.",
                chart->tick_gbps > 0 ? "" : "; logarithmic axis")
            .text);
    figure_end(chart->out, &figure);
}

/* Notes that the route has a chart, and returns whether that is wanted. */
static bool offer_route(struct gallery *gallery, const struct result *row)
{
    bool is_wanted = gallery->wanted_count == 0;
    for (size_t i = 0; i < gallery->wanted_count; i++)
        if (strcmp(row->route, gallery->wanted[i].name.text) == 0)
            is_wanted = gallery->wanted[i].is_drawn = true;
    return is_wanted;
}

/* A pattern's routes at one size are left to its matrix, and one GPU's total to the table. */
static bool is_worth_a_chart(const struct result_list *rows)
{
    const struct result *first = rows->items;
    if (rows->count == 0 || result_is_gpu_total(first))
        return false;
    return first->route_count > 0 || first->bytes != first[rows->count - 1].bytes ||
           strcmp(first->pattern, "single") == 0;
}

static void gather_rows(const struct row_group *series, struct result_list *rows)
{
    FOR_EACH_MEMBER (saved, series) {
        struct result row = *saved;
        row.bytes = max_u64(row.bytes, 1);
        row.gbps.low = row.gbps.low > 0 ? row.gbps.low : row.gbps.median;
        row.gbps.high = fmax(row.gbps.high, row.gbps.median);
        if (row.method != METHOD_COUNT && (row.gbps.median > 0 || status_is_broken(row.status)))
            result_list_add(rows, &row);
    }
    if (rows->count > 0)
        qsort(rows->items, rows->count, sizeof *rows->items, by_size_and_method);
}

static void draw_charts(struct gallery *gallery, const struct saved_run *run,
                        const struct result_list *rows, bool is_detail)
{
    FOR_EACH_GROUP (series, rows, rows_share_series) {
        struct chart chart = {0};
        gather_rows(&series, &chart.rows);
        if (is_worth_a_chart(&chart.rows) && offer_route(gallery, series.first))
            draw_chart(gallery, run, &chart, is_detail);
        result_list_free(&chart.rows);
    }
}

void draw_bandwidth(struct gallery *gallery, const struct saved_run *run)
{
    if (!saved_is_from(run, "bench") && !saved_is_from(run, "net"))
        return;
    size_t series_count = 0;
    FOR_EACH_GROUP (series, &run->results.rows, rows_share_series)
        series_count++;
    draw_charts(gallery, run, &run->results.totals, false);
    draw_charts(gallery, run, &run->results.rows,
                run->results.totals.count > 0 && gallery->wanted_count == 0 &&
                    series_count > MOST_CHARTS_BESIDE_TOTAL);
}
