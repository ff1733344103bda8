/* What all the charts share: their place on the page, their frame and their colours. */
#ifndef SDMABENCH_OUTPUT_HTML_FIGURE_H
#define SDMABENCH_OUTPUT_HTML_FIGURE_H

#include "output/file.h"
#include "output/html/markup.h"
#include "result/saved.h"

enum {
    FIGURE_WIDTH = 580, /* two fit side by side */
    FIGURE_MARGIN = 14,
    FIGURE_HEAD_HEIGHT = 52,
};

/* Style rules for inside an <svg>. */
extern const char FIGURE_STYLE[];

#define FAULT_COLOUR "#b2182b"

struct wanted_route {
    struct text name;
    bool is_drawn;
};

/* The figures under one heading. The first few, and those that show a fault, are not folded. */
struct gallery {
    struct output_buffer shown;
    struct output_buffer folded;
    size_t shown_count;
    size_t folded_count;
    size_t left_out_count;

    bool is_sheet;               /* one SVG file, where each figure has a place of its own */
    struct wanted_route *wanted; /* for bandwidth; none is all */
    size_t wanted_count;
};

struct figure {
    const struct saved_run *run;
    const char *kind; /* its class */
    struct text title;
    double width;
    double height;
    bool shows_fault;
    bool is_detail; /* folded even where there is room, unless it shows a fault */
};

/* Returns where to draw, from FIGURE_HEAD_HEIGHT down, or NULL if the gallery is full. */
FILE *figure_begin(struct gallery *gallery, const struct figure *figure);
void figure_end(FILE *out, const struct figure *figure);

enum {
    SHEET_COLUMNS = 2,
    SHEET_FIGURE_HEIGHT = 380
};

/* `class` is any of those of FIGURE_STYLE. */
void draw_text(FILE *out, double x, double y, const char *class, const char *text);
void draw_line(FILE *out, double x1, double y1, double x2, double y2, const char *class);

/* Each method has a shape of its own, so that colour is never the only sign. */
void draw_marker(FILE *out, enum method_id method, double x, double y);

/* Maps values from `low` to `high` onto pixels from `start` to `end`. */
struct scale {
    double low;
    double high;
    double start;
    double end;
};

static inline double scale_at(struct scale scale, double value)
{
    double share = scale.high > scale.low ? (value - scale.low) / (scale.high - scale.low) : 0.5;
    return scale.start + (scale.end - scale.start) * (share < 0 ? 0 : share < 1 ? share : 1);
}

/* Each adds a run's figures of its kind, if it has any. */
void draw_bandwidth(struct gallery *gallery, const struct saved_run *run);
void draw_engine_maps(struct gallery *gallery, const struct saved_run *run);
void draw_pair_matrices(struct gallery *gallery, const struct saved_run *run);
void draw_fabric(struct gallery *gallery, const struct saved_run *run);
void draw_latencies(struct gallery *gallery, const struct saved_run *run);

/* One line for all the runs, and then what each found, the worst first. */
void write_verdict(FILE *out, const struct saved_run *runs, size_t run_count,
                   const json_t *comparison);

/* comparison.c. The table of nodes and the changes, from a document of the command `compare`. */
void write_comparison(FILE *out, const json_t *comparison);
size_t count_bad_nodes(const json_t *comparison);

/* Once for each machine, however many of the runs were made on it. */
void write_machines(FILE *out, const struct saved_run *runs, size_t run_count);

struct column {
    const char *heading;
    const char *key;
    enum {
        COLUMN_TEXT,
        COLUMN_SIZE,
        COLUMN_AMOUNT,
        COLUMN_PERCENT
    } kind;
};

/* A table of the saved objects that have `needed`, and not as false. An empty column ends the list.
 */
void write_objects(FILE *out, const char *caption, const json_t *objects, const char *needed,
                   const struct column *columns);

/* labels.c: the words that the page has for saved rows and GPUs. */

/* "4 KiB", or "16 x 4 KiB" for a batch. */
struct text row_size(const struct result *row);

/* What was copied, how, and what came of it, on a few lines. */
struct text row_tooltip(const struct result *row);

/* A package's partitions differ only in the function of their PCI address. */
bool share_package(const json_t *gpu, const json_t *other);

/* "8 x MI300X". */
struct text describe_gpus(const struct saved_run *run);

#endif
