#include "commands/run_context.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "output/table.h"

#define REDRAW_INTERVAL_NS (100 * NS_PER_MS)
/* Before this, setting up weighs too much for an estimate. */
#define ESTIMATE_FROM_NS (2 * NS_PER_SECOND)

static struct {
    struct progress_span span;
    uint64_t plan_start_ns;
    double plan_fraction;
    uint64_t drawn_ns;
    int drawn_columns;
} line;

void progress_follow(struct progress_span span)
{
    line.span = span;
}

static double done_fraction(double of_plan, uint64_t elapsed_ns)
{
    const struct progress_span *span = &line.span;
    if (span->start_ns == 0)
        return of_plan;
    double of_parts =
        span->part_count ? ((double)span->part + of_plan) / (double)span->part_count : 0;
    double of_time = span->limit_ns ? (double)elapsed_ns / (double)span->limit_ns : 0;
    return fmin(1, fmax(of_parts, of_time));
}

static void append_time_left(char *text, size_t text_bytes, double seconds)
{
    const double minutes = round(seconds / 60);
    text_append(text, text_bytes, ", %s ", line.span.may_end_early ? "at most" : "about");
    if (seconds < 100)
        text_append(text, text_bytes, "%.0f s left", fmax(1, seconds));
    else if (minutes < 100)
        text_append(text, text_bytes, "%.0f min left", minutes);
    else
        text_append(text, text_bytes, "%.0f h %.0f min left", floor(minutes / 60),
                    fmod(minutes, 60));
}

void progress_show(const struct progress *progress)
{
    uint64_t now_ns = clock_now_ns();
    /* A plan whose first trials are skipped is first seen past its start. */
    if (line.plan_fraction == 0 || progress->done_fraction < line.plan_fraction)
        line.plan_start_ns = now_ns;
    line.plan_fraction = progress->done_fraction;
    if (now_ns - line.drawn_ns < REDRAW_INTERVAL_NS)
        return;
    line.drawn_ns = now_ns;
    int columns = terminal_line_columns(STDERR_FILENO);
    if (columns == 0)
        return;
    uint64_t elapsed_ns = now_ns - (line.span.start_ns ? line.span.start_ns : line.plan_start_ns);
    double fraction = done_fraction(progress->done_fraction, elapsed_ns);

    /* What a narrow terminal cuts off comes last. */
    char text[128];
    TEXT_FORMAT(text, "%3.0f%%", floor(100 * fraction));
    bool is_by_time_alone = line.span.limit_ns > 0 && line.span.part_count == 0;
    if (fraction > 0 && (is_by_time_alone || elapsed_ns >= ESTIMATE_FROM_NS))
        append_time_left(text, sizeof text, seconds_from_ns(elapsed_ns) * (1 / fraction - 1));
    TEXT_APPEND(text, ": %s", progress->row->route);
    if (progress->route_count > 1)
        TEXT_APPEND(text, " and %zu more", progress->route_count - 1);
    TEXT_APPEND(text, ", %s, %s", format_size(progress->row->bytes).text,
                progress->row->method_name);
    /* Padding and not an escape sequence, so that any terminal will do. */
    int padded_columns = line.drawn_columns < columns ? line.drawn_columns : columns;
    line.drawn_columns = fprintf(stderr, "\r%-*.*s", padded_columns, columns, text) - 1;
}

void progress_clear(void)
{
    if (line.drawn_columns <= 0)
        return;
    fprintf(stderr, "\r%*s\r", line.drawn_columns, "");
    line.drawn_columns = 0;
    line.drawn_ns = 0;
}
