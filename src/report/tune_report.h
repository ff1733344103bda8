/* What tuning gained. */
#ifndef SDMABENCH_REPORT_TUNE_REPORT_H
#define SDMABENCH_REPORT_TUNE_REPORT_H

#include <jansson.h>

#include "measure/tune/tuner.h"
#include "report/table_parts.h"

/* Adds to the document, and prints unless `table` is NULL. */
void tune_report(const struct tuner *tuner, double seconds, json_t *document, FILE *table);

#endif
