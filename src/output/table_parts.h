/* What the tables of results have in common. They fit in 80 columns. */
#ifndef SDMABENCH_OUTPUT_TABLE_PARTS_H
#define SDMABENCH_OUTPUT_TABLE_PARTS_H

#include <stdio.h>

#include "output/table.h"
#include "result/groups.h"
#include "result/result.h"

#define RATE_LEGEND \
    "GB/s    the median rate by the host's clock; each byte counts once\n" \
    "+-      the spread of that rate over the middle half of the copies\n" \
    "device  the median rate by the GPU's clock, also in GB/s\n"

/* Four significant digits in at most six columns; "-" for 0. */
struct text format_amount(double amount);

/* The rate, or else the status. */
struct text format_rate_or_status(const struct result *row, double gbps);

/* "14", "2,4" or "unknown". */
struct text format_engines(const struct copy_settings *settings);

/* The names of the methods that have a bit. */
struct text format_methods(uint32_t methods, const char *separator);

/* Two cells of a table: the rate by the host's clock or else the status, and its spread. */
struct text format_rate_and_spread(const struct result *row);

/* The SIMULATED banner where it applies, the host and its GPUs. */
void table_print_heading(const struct machine *machine, FILE *out);

/* The route's ends and link. */
void table_print_route(const struct result *row, FILE *out);

/* How each method copied the route, from the rows of that route. */
void table_print_paths(const struct row_group *rows, FILE *out);

/* Each distinct reason and warning once, and how many copies were checked. */
void table_print_notes(const struct results *results, bool simulated, FILE *out);

/* What the rows of a total's set are: "all", "from gpu0" or "gpu0 and gpu1", and its wave. */
struct text format_set(const struct results *results, const struct result *total);

/* The fastest methods for each range of sizes. It has no text if there is no winner. */
struct table table_of_advice(const struct results *results);

/* Rows that have the same reason or warning, and the sentence that says so. */
bool rows_share_note(const struct result *a, const struct result *b);
struct text format_note(const struct row_group *rows);

#endif
