/* What tuning gained. */
#ifndef SDMABENCH_COMMANDS_TUNE_REPORT_H
#define SDMABENCH_COMMANDS_TUNE_REPORT_H

#include <jansson.h>

#include "commands/tune/tuner.h"
#include "output/table_parts.h"

/* Adds to the document, and prints unless `table` is NULL. */
void tune_report(const struct tuner *tuner, double seconds, json_t *document, FILE *table);

#endif
