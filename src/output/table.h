/* Text in columns, for a terminal of 80 columns or for HTML. */
#ifndef SDMABENCH_OUTPUT_TABLE_H
#define SDMABENCH_OUTPUT_TABLE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/*
 * A table is gathered as lines of cells with tabs between them. Its columns then get the widths
 * that they need. A line without a tab is a note, and is printed as it is.
 *
 * The layout has a letter for each column: l for left, r for right, and w for a last column that is
 * wrapped. The letters after a | repeat. A table that is too wide is printed in parts, each with
 * the columns before the | and as many whole repeats as fit.
 */
struct table {
    const char *layout;
    bool is_never_folded; /* on a page, however long it is */
    char *text;
    size_t bytes;
    size_t capacity_bytes;
};

/* Starts a cell that may run on over the empty ones after it. */
#define SPAN "\v"

void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These free the table. In HTML the first line is the heading, and one with no others is left out.
 */
void table_print(struct table *table, FILE *out);
void table_write_html(struct table *table, const char *caption, FILE *out);

/* Prints `label`, then `text` from column `indent`, folded at spaces to fit 80 columns. */
void print_wrapped(FILE *out, const char *label, int indent, const char *text);

/* terminal.c: what a terminal may be sent. A pipe or a file gets plain lines only. */

/* Only a terminal that is not dumb, and never under NO_COLOR (no-color.org). */
bool terminal_takes_colour(int descriptor);

/* The width of a line that can be redrawn in place: 0 off a terminal, and in a background job. */
int terminal_line_columns(int descriptor);

/* A heading line with the keys of `columns`, and a line for each object in `rows`. */
void csv_print(json_t *columns, const json_t *rows, FILE *out);

/* A line for each of a document's "results" and "totals". */
void csv_print_results(const json_t *document, FILE *out);

#endif
