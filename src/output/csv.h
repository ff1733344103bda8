#ifndef SDMABENCH_OUTPUT_CSV_H
#define SDMABENCH_OUTPUT_CSV_H

#include <jansson.h>
#include <stdio.h>

/* A heading line with the keys of `columns`, and a line for each object in `rows`. */
void csv_print(json_t *columns, const json_t *rows, FILE *out);

/* A line for each of a document's "results" and "totals". */
void csv_print_results(const json_t *document, FILE *out);

#endif
