/* The times of single copies: a histogram for each method, over one logarithmic axis. */
#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "output/html/figure.h"
#include "output/html/markup.h"
#include "output/table_parts.h"

#define LEAST_US 0.1
#define MOST_US 1e9

enum {
    PLOT_LEFT = 78,
    PLOT_RIGHT = FIGURE_WIDTH - 2 * FIGURE_MARGIN,
    LANE_HEIGHT = 66,
    BAR_HEIGHT = 42,
    AXIS_HEIGHT = 50,
};

static double log_us(double us)
{
    return log10(fmin(fmax(us, LEAST_US), MOST_US));
}

static struct scale scale_for(const struct row_group *rows)
{
    struct scale scale = {log10(MOST_US), log10(LEAST_US), PLOT_LEFT, PLOT_RIGHT};
    FOR_EACH_MEMBER (row, rows) {
        for (size_t bin = 0; bin < HISTOGRAM_BIN_COUNT; bin++) {
            if (row->histogram[bin] == 0)
                continue;
            scale.low = fmin(scale.low, log_us(histogram_bin_start_us(bin)) - 0.2);
            scale.high = fmax(scale.high, log_us(histogram_bin_start_us(bin + 1)) + 0.2);
        }
    }
    return scale;
}

static void draw_axis(FILE *out, struct scale scale, double bottom)
{
    static const double DIGITS[] = {1, 2, 5};
    size_t digit_count = scale.high - scale.low > 2.5 ? 1 : COUNT_OF(DIGITS);
    for (int decade = (int)floor(scale.low); decade <= scale.high; decade++) {
        for (size_t i = 0; i < digit_count; i++) {
            double us = DIGITS[i] * pow(10, decade);
            if (log10(us) < scale.low || log10(us) > scale.high)
                continue;
            struct text label = text_of(us < 1000 ? "%g µs" : "%g ms", us < 1000 ? us : us / 1000);
            double x = scale_at(scale, log10(us));
            draw_line(out, x, FIGURE_HEAD_HEIGHT + 16, x, bottom + 4, "rule");
            draw_text(out, x, bottom + 17, "quiet middle", label.text);
        }
    }
    draw_text(out, FIGURE_MARGIN, bottom + 38, "quiet small",
              "One copy by the host's clock. The solid line is the median, the dashed one the 99th "
              "percentile.");
}

static void draw_lane(FILE *out, struct scale scale, const struct result *row, double bottom)
{
    double most_count = 1;
    for (size_t bin = 0; bin < HISTOGRAM_BIN_COUNT; bin++)
        most_count = fmax(most_count, row->histogram[bin]);
    for (size_t bin = 0; bin < HISTOGRAM_BIN_COUNT; bin++) {
        double count = row->histogram[bin];
        if (count == 0)
            continue;
        double from_us = histogram_bin_start_us(bin);
        double to_us = histogram_bin_start_us(bin + 1);
        double left = scale_at(scale, log_us(from_us));
        double width = fmax(1, scale_at(scale, log_us(to_us)) - left - 0.5);
        /* A single outlier must still show. */
        double height = fmax(2, BAR_HEIGHT * (count / most_count));
        markup(out,
               "<rect class='cell' x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'>"
               "<title>%s: %.0f from %s to %s µs</title></rect>\n",
               left, bottom - height, width, height, METHODS[row->method].colour, row->method_name,
               count, format_amount(from_us).text, format_amount(to_us).text);
    }
    draw_line(out, PLOT_LEFT, bottom, PLOT_RIGHT, bottom, "axis");
    draw_text(out, PLOT_LEFT - 10, bottom - 14, "end", row->method_name);
    double median_x = scale_at(scale, log_us(row->p50_us));
    double tail_x = scale_at(scale, log_us(row->p99_us));
    markup(out, "<path d='M%.1f %.1fv%d' stroke='#1b1f24'/>", median_x, bottom, -BAR_HEIGHT - 4);
    draw_line(out, tail_x, bottom, tail_x, bottom - BAR_HEIGHT, "limit");
    struct text label = text_of("median %s µs; 99%% within %s", format_amount(row->p50_us).text,
                                format_amount(row->p99_us).text);
    draw_text(out, fmin(median_x - 14, PLOT_RIGHT - 180), bottom - BAR_HEIGHT - 8, "small halo",
              label.text);
}

static bool has_lane(const struct result *row)
{
    static const uint32_t EMPTY[HISTOGRAM_BIN_COUNT];
    return row->batch <= 1 && row->method != METHOD_COUNT &&
           memcmp(row->histogram, EMPTY, sizeof EMPTY) != 0;
}

static bool share_figure(const struct result *a, const struct result *b)
{
    return has_lane(a) && has_lane(b) && a->bytes == b->bytes && rows_share_route(a, b);
}

void draw_latencies(struct gallery *gallery, const struct saved_run *run)
{
    FOR_EACH_GROUP (rows, &run->results.rows, share_figure) {
        double bottom = FIGURE_HEAD_HEIGHT + LANE_HEIGHT * (double)row_group_count(&rows);
        struct figure figure = {
            .run = run, .kind = "latency", .width = FIGURE_WIDTH, .height = bottom + AXIS_HEIGHT};
        struct route_ends ends = result_route_ends(rows.first);
        TEXT_FORMAT(figure.title.text, "%s → %s, %s", ends.source, ends.destination,
                    row_size(rows.first).text);
        FILE *out = figure_begin(gallery, &figure);
        if (!out)
            continue;
        struct scale scale = scale_for(&rows);
        draw_axis(out, scale, bottom);
        bottom = FIGURE_HEAD_HEIGHT;
        FOR_EACH_MEMBER (row, &rows)
            draw_lane(out, scale, row, bottom += LANE_HEIGHT);
        figure_end(out, &figure);
    }
}
