/* Two runs against each other, or each run of a fleet against the rest. */
#ifndef SDMABENCH_COMMANDS_COMPARE_COMPARISON_H
#define SDMABENCH_COMMANDS_COMPARE_COMPARISON_H

#include <jansson.h>
#include <stdio.h>

#include "result/result.h"

/* run_summary.c: a saved result, cut down to what `compare` needs, so that a fleet's files fit in
 * memory. */

/* Each distinct text once, by number. The rows of a fleet repeat the same few. */
struct names {
    json_t *numbers; /* an object */
    json_t *texts;   /* an array */
};

const char *name_text(const struct names *names, uint32_t number);
void names_free(struct names *names);

struct rate {
    double gbps; /* 0 if there is none */
    double spread;
};

/* Its texts are numbers in a struct names. */
struct row_summary {
    uint32_t identity; /* its physical ends and how it copied; no two rows of a run share one */
    uint32_t kind;     /* the same with the part and class of link in place of the ends */
    uint32_t route;
    uint32_t engines;
    enum status status;
    struct rate host;
    struct rate device;
};

struct run_summary {
    const char *path;
    char host[80];
    char command[24];
    bool is_simulated;
    bool is_complete;
    json_t *system; /* an object of texts: "versions.linux", "firmware.sdma", "environment.X" */
    struct row_summary *rows;
    size_t row_count;
    /* A missing GPU or link, or a node that can't be checked, has no row to be worse than another.
     * This stands for a check's first such fault, with its name as route and message as identity.
     */
    bool has_absence;
    struct row_summary absence;
};

/* Loads one run for each path. Free the runs even on failure; they must start zeroed. */
bool run_summaries_load(char *const *paths, size_t count, struct names *names,
                        struct run_summary *runs, struct error *error);
void run_summaries_free(struct run_summary *runs, size_t count);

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
