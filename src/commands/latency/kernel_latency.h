/* The latency of sdma-gpu as its kernels see it, with no launch in it. */
#ifndef SDMABENCH_COMMANDS_LATENCY_KERNEL_LATENCY_H
#define SDMABENCH_COMMANDS_LATENCY_KERNEL_LATENCY_H

#include <jansson.h>

#include "output/table_parts.h"

/* The rows before the ping-pongs, which come last. */
struct result_list rows_before_ping_pongs(const struct result_list *rows);

/* Adds to the document's results, and prints to `table` unless that is NULL. */
bool kernel_latency_report(const struct result_list *rows, json_t *document, FILE *table,
                           struct error *error);

#endif
