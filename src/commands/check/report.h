/* A check's outcome, for people and for machines. */
#ifndef SDMABENCH_COMMANDS_CHECK_REPORT_H
#define SDMABENCH_COMMANDS_CHECK_REPORT_H

#include <stdio.h>

#include "commands/check/checkup.h"

/* "pass", "fail", "busy", "unavailable" or "incomplete". */
const char *checkup_verdict(const struct checkup *checkup);

/* The fault's status, or "missing". */
const char *fault_problem(const struct fault *fault);

struct verdict_line {
    char text[512];
};

/* The host, the verdict and the first few faults. */
struct verdict_line checkup_line(const struct checkup *checkup);

/* Adds to a document whose "results" has a row for each route that has one, in order. */
void checkup_add_to_document(const struct checkup *checkup, json_t *document);

void checkup_print_table(const struct checkup *checkup, FILE *out);
void checkup_print_junit(const struct checkup *checkup, FILE *out);
void checkup_print_prometheus(const struct checkup *checkup, FILE *out);

#endif
