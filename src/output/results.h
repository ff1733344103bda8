/* Results as JSON, and as CSV made from that JSON. */
#ifndef SDMABENCH_OUTPUT_RESULTS_H
#define SDMABENCH_OUTPUT_RESULTS_H

#include "result/document.h"
#include "result/winners.h"

/* Adds "results", with an element for each row in order, and "totals". */
void document_add_results(json_t *document, const struct results *results);

void document_add_winners(json_t *document, const struct winners *winners);

/* A line for each of "results" and "totals". Fields that a command added become further columns. */
void document_print_csv(const json_t *document, FILE *out);

#endif
