/* Two runs against each other, or each run of a fleet against the rest. */
#ifndef SDMABENCH_COMMANDS_COMPARE_COMPARISON_H
#define SDMABENCH_COMMANDS_COMPARE_COMPARISON_H

#include <stdio.h>

#include "commands/compare/run_summary.h"

/* A row that stands out from what it is compared with. */
struct change {
    size_t run;
    const struct row_summary *row;
    const struct row_summary *before; /* NULL in a fleet */
    bool is_by_device;
    double gbps; /* both are 0 unless it is the rate that differs */
    double reference_gbps;
    bool is_regression;
};

struct unmatched {
    size_t run;
    uint32_t identity;
    bool is_missing; /* from this run, though most of the fleet has it; else only here */
};

struct comparison {
    const struct names *names;
    const struct run_summary *runs;
    size_t run_count; /* more than two are a fleet */
    double tolerance;
    size_t matched_count;
    struct change *changes; /* the worst first */
    size_t change_count;
    size_t change_capacity;
    struct unmatched *unmatched;
    size_t unmatched_count;
    size_t unmatched_capacity;
};

/* Fills in from matched_count on. Refuses to mix simulated with real runs. */
bool comparison_make(struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

/* As a fraction of the reference; 0 unless it is the rate that differs. */
static inline double change_fraction(const struct change *change)
{
    return change->reference_gbps > 0 ? change->gbps / change->reference_gbps - 1 : 0;
}

/* Adds "files", "changes", "hosts", "differences", "unmatched" and the counts to the document. */
void comparison_add_to_document(const struct comparison *comparison, json_t *document);

/* Prints a document that has been through comparison_add_to_document(). */
void comparison_print_table(const json_t *document, FILE *out);

#endif
