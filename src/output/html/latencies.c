/* The times of single copies: a histogram for each method, over one logarithmic axis. */
#include <math.h>

#include "base/text.h"
#include "output/html/figure.h"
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

static double log_us(const json_t *object, const char *key)
{
    return log10(fmin(fmax(saved_number(object, key), LEAST_US), MOST_US));
}

static struct scale scale_for(const json_t *rows)
{
    struct scale scale = {log10(MOST_US), log10(LEAST_US), PLOT_LEFT, PLOT_RIGHT};
    const json_t *row;
    const json_t *bin;
    FOR_EACH_IN (row, rows) {
        FOR_EACH_IN (bin, json_object_get(row, "histogram")) {
            scale.low = fmin(scale.low, log_us(bin, "from_us") - 0.2);
            scale.high = fmax(scale.high, log_us(bin, "to_us") + 0.2);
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
            struct label label;
            TEXT_FORMAT(label.text, us < 1000 ? "%g µs" : "%g ms", us < 1000 ? us : us / 1000);
            double x = scale_at(scale, log10(us));
            draw_line(out, x, FIGURE_HEAD_HEIGHT + 16, x, bottom + 4, "rule");
            draw_text(out, x, bottom + 17, "quiet middle", label.text);
        }
    }
    draw_text(out, FIGURE_MARGIN, bottom + 38, "quiet small",
              "One copy by the host's clock. The solid line is the median, the dashed one the 99th "
              "percentile.");
}

static void draw_lane(FILE *out, struct scale scale, const json_t *row, double bottom)
{
    double most_count = 1;
    const json_t *bin;
    FOR_EACH_IN (bin, json_object_get(row, "histogram"))
        most_count = fmax(most_count, saved_number(bin, "count"));
    FOR_EACH_IN (bin, json_object_get(row, "histogram")) {
        double left = scale_at(scale, log_us(bin, "from_us"));
        double width = fmax(1, scale_at(scale, log_us(bin, "to_us")) - left - 0.5);
        /* A single outlier must still show. */
        double height = fmax(2, BAR_HEIGHT * (saved_number(bin, "count") / most_count));
        markup(out,
               "<rect class='cell' x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'>"
               "<title>%s: %.0f from %s to %s µs</title></rect>\n",
               left, bottom - height, width, height, METHOD_COLOURS[row_method(row)],
               saved_text(row, "method"), saved_number(bin, "count"),
               format_amount(saved_number(bin, "from_us")).text,
               format_amount(saved_number(bin, "to_us")).text);
    }
    draw_line(out, PLOT_LEFT, bottom, PLOT_RIGHT, bottom, "axis");
    draw_text(out, PLOT_LEFT - 10, bottom - 14, "end", saved_text(row, "method"));
    double median_x = scale_at(scale, log_us(row, "p50_us"));
    double tail_x = scale_at(scale, log_us(row, "p99_us"));
    markup(out, "<path d='M%.1f %.1fv%d' stroke='#1b1f24'/>", median_x, bottom, -BAR_HEIGHT - 4);
    draw_line(out, tail_x, bottom, tail_x, bottom - BAR_HEIGHT, "limit");
    struct label label;
    TEXT_FORMAT(label.text, "median %s µs; 99%% within %s",
                format_amount(saved_number(row, "p50_us")).text,
                format_amount(saved_number(row, "p99_us")).text);
    draw_text(out, fmin(median_x - 14, PLOT_RIGHT - 180), bottom - BAR_HEIGHT - 8, "small halo",
              label.text);
}

void draw_latencies(struct gallery *gallery, const struct saved_run *run)
{
    json_t *groups = json_object();
    json_t *row;
    FOR_EACH_IN (row, json_object_get(run->document, "results")) {
        struct label title;
        TEXT_FORMAT(title.text, "%s → %s, %s", row_ends(row).source, row_ends(row).destination,
                    row_size(row).text);
        if (json_array_size(json_object_get(row, "histogram")) > 0 &&
            saved_number(row, "batch") <= 1 && row_method(row) != METHOD_COUNT)
            group_add(groups, title.text, row);
    }
    const char *title;
    json_t *group;
    json_object_foreach (groups, title, group) {
        double bottom = FIGURE_HEAD_HEIGHT + LANE_HEIGHT * (double)json_array_size(group);
        struct figure figure = {
            .run = run, .kind = "latency", .width = FIGURE_WIDTH, .height = bottom + AXIS_HEIGHT};
        TEXT_FORMAT(figure.title.text, "%s", title);
        FILE *out = figure_begin(gallery, &figure);
        if (!out)
            continue;
        struct scale scale = scale_for(group);
        draw_axis(out, scale, bottom);
        FOR_EACH_IN (row, group)
            draw_lane(out, scale, row, FIGURE_HEAD_HEIGHT + LANE_HEIGHT * (double)(row_index + 1));
        figure_end(out, &figure);
    }
    json_decref(groups);
}
