#include "output/html/figure.h"

#include "base/numbers.h"
#include "base/text.h"

enum {
    MOST_SHOWN = 8,
    MOST_SHOWN_WITH_FAULTS = 24,
    MOST_FOLDED = 256,
    BADGE_WIDTH = 92,
};

const char FIGURE_STYLE[] =
    "svg{font:12px system-ui,'Segoe UI',Helvetica,Arial,sans-serif}"
    "text{fill:#1b1f24;pointer-events:none}"
    ".head{font-size:15px;font-weight:600}.quiet{fill:#57606a}.small{font-size:10px}"
    ".bold{font-weight:600}.light{fill:#fff}.middle{text-anchor:middle}.end{text-anchor:end}"
    ".halo{paint-order:stroke;stroke:#fff;stroke-width:3px}"
    ".rule{stroke:#e4e7eb}.axis{stroke:#8c959f}.limit{stroke:#1b1f24;stroke-dasharray:6 4}"
    ".guide{stroke:#d0d7de}.crossover{stroke:#8c959f;stroke-dasharray:2 3}"
    ".hover{fill:#1b1f24;fill-opacity:0}.hover:hover{fill-opacity:.07}"
    ".cell:hover{stroke:#1b1f24;stroke-width:2}.link:hover{stroke-width:6}"
    ".chosen{fill:none;stroke:#000;stroke-width:2;pointer-events:none}";

static FILE *take_place(struct gallery *gallery, const struct figure *figure)
{
    size_t most_shown = figure->shows_fault ? MOST_SHOWN_WITH_FAULTS : MOST_SHOWN;
    if (figure->is_detail && !figure->shows_fault && gallery->shown_count > 0)
        most_shown = 0;
    if (gallery->shown_count < most_shown) {
        gallery->shown_count++;
        return gallery->shown.out;
    }
    if (!gallery->is_sheet && gallery->folded_count < MOST_FOLDED) {
        gallery->folded_count++;
        return gallery->folded.out;
    }
    gallery->left_out_count++;
    return NULL;
}

/* Text that would be wider than its room is narrowed a little, and beyond that cut. */
static void draw_heading(FILE *out, double y, const char *class, const char *text,
                         double character_width, double room_width)
{
    const double room_characters = room_width / character_width;
    const double most_narrowing = 1.3;
    int count = 0;
    const char *end = text;
    for (; *end && count < most_narrowing * room_characters; count++)
        end += max_u64(text_printable_bytes(end), 1);
    struct text kept = text_of("%.*s%s", (int)(end - text), text, *end ? "…" : "");
    markup(out, "<text x='%d' y='%.0f' class='%s'", FIGURE_MARGIN, y, class);
    if (count > room_characters)
        markup(out, " textLength='%.0f' lengthAdjust='spacingAndGlyphs'", room_width);
    markup(out, ">%s</text>\n", kept.text);
}

FILE *figure_begin(struct gallery *gallery, const struct figure *figure)
{
    size_t column = gallery->shown_count % SHEET_COLUMNS;
    size_t line = gallery->shown_count / SHEET_COLUMNS;
    FILE *out = take_place(gallery, figure);
    if (!out)
        return NULL;
    markup(out, "<svg class='%s' role='img' aria-label='%s' ", figure->kind, figure->title.text);
    if (gallery->is_sheet)
        markup(out, "x='%zu' y='%zu' ", column * FIGURE_WIDTH, line * SHEET_FIGURE_HEIGHT);
    markup(out, "width='%.0f' height='%.0f' viewBox='0 0 %.0f %.0f'>\n", figure->width,
           figure->height, figure->width, figure->height);
    double room_width = figure->width - 2 * FIGURE_MARGIN;
    draw_heading(out, 23, "head", figure->title.text, 9, room_width - BADGE_WIDTH - 8);

    /* A file that is passed on alone need not name the host. */

    const char *slash = strrchr(figure->run->path, '/');
    struct text origin = describe_gpus(figure->run);
    if (!gallery->is_sheet)
        TEXT_APPEND(origin.text, " · %s · %s", figure->run->host,
                    slash ? slash + 1 : figure->run->path);
    draw_heading(out, 40, "quiet", origin.text, 6.8, room_width);
    return out;
}

void figure_end(FILE *out, const struct figure *figure)
{
    /* Last, so that nothing covers it. */
    if (figure->run->is_simulated) {
        markup(out, "<rect x='%.0f' y='9' width='%d' height='20' rx='4' fill='#f0e442'/>",
               figure->width - FIGURE_MARGIN - BADGE_WIDTH, BADGE_WIDTH);
        draw_text(out, figure->width - FIGURE_MARGIN - BADGE_WIDTH / 2.0, 23, "bold middle",
                  "SIMULATED");
    }
    markup(out, "</svg>\n");
}

void draw_text(FILE *out, double x, double y, const char *class, const char *text)
{
    markup(out, "<text x='%.1f' y='%.1f' class='%s'>%s</text>\n", x, y, class, text);
}

void draw_line(FILE *out, double x1, double y1, double x2, double y2, const char *class)
{
    markup(out, "<path d='M%.1f %.1fL%.1f %.1f' class='%s'/>\n", x1, y1, x2, y2, class);
}

void draw_marker(FILE *out, enum method_id method, double x, double y)
{
    markup(out, "<path d='M%.1f %.1f%s' fill='%s'/>", x, y, METHODS[method].marker,
           METHODS[method].colour);
}
