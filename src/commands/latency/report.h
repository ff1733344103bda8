/* Small copies: their time, its spread and phases, and how many a batch gets through. */
#ifndef SDMABENCH_COMMANDS_LATENCY_REPORT_H
#define SDMABENCH_COMMANDS_LATENCY_REPORT_H

#include <jansson.h>

#include "output/table_parts.h"

/* Adds to the document's rows, and prints unless `table` is NULL. */
bool latency_report(const struct result_list *rows, json_t *document, FILE *table,
                    struct error *error);

#endif
