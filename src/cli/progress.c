#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define REDRAW_INTERVAL_NS (100 * NS_PER_MS)
#define ESTIMATE_FROM_NS (3 * NS_PER_SECOND)

static struct {
    uint64_t start_ns;
    uint64_t drawn_ns;
    int drawn_columns;
} line;

void progress_show(const struct progress *progress)
{
    uint64_t now_ns = clock_now_ns();
    if (progress->done_fraction == 0)
        line.start_ns = now_ns;
    if (now_ns - line.drawn_ns < REDRAW_INTERVAL_NS || !isatty(STDERR_FILENO))
        return;
    line.drawn_ns = now_ns;
    const struct stage *stage = progress->stage;
    char text[80];
    TEXT_FORMAT(text, "%3.0f%%  %s", 100 * progress->done_fraction,
                route_name(stage->routes[0].resolved.route).text);
    if (stage->route_count > 1)
        TEXT_APPEND(text, " and %zu more", stage->route_count - 1);
    TEXT_APPEND(text, ", %s, %s", format_size(progress->trial->shape.block_bytes).text,
                METHOD_NAMES[progress->trial->method]);
    if (now_ns - line.start_ns >= ESTIMATE_FROM_NS && progress->done_fraction > 0)
        TEXT_APPEND(text, ", about %.0f s left",
                    seconds_from_ns(now_ns - line.start_ns) * (1 / progress->done_fraction - 1));
    /* Padding and not an escape sequence, so that any terminal will do. */
    line.drawn_columns = fprintf(stderr, "\r%-*s", line.drawn_columns, text) - 1;
}

void progress_clear(void)
{
    if (line.drawn_columns > 0)
        fprintf(stderr, "\r%*s\r", line.drawn_columns, "");
    line.drawn_columns = 0;
}
