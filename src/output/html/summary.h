/* The parts of the page that are words and tables. */
#ifndef SDMABENCH_OUTPUT_HTML_SUMMARY_H
#define SDMABENCH_OUTPUT_HTML_SUMMARY_H

#include "output/html/figure.h"

/* One line for all the runs, and then what each found, the worst first. */
void write_verdict(FILE *out, const struct saved_run *runs, size_t run_count);

/* Once for each machine, however many of the runs were made on it. */
void write_machines(FILE *out, const struct saved_run *runs, size_t run_count);

enum column_kind {
    COLUMN_TEXT, /* a string, a number, or an array of them */
    COLUMN_SIZE,
    COLUMN_AMOUNT,
    COLUMN_PERCENT,
};

struct column {
    const char *heading;
    const char *key;
    enum column_kind kind;
};

/* `columns` ends with an empty one. Writes nothing if there are no rows. */
void write_table(FILE *out, const char *caption, const json_t *rows, const struct column *columns);

#endif
