/* A saved result, cut down to what `compare` needs, so that a fleet's files fit in memory. */
#ifndef SDMABENCH_COMMANDS_COMPARE_RUN_SUMMARY_H
#define SDMABENCH_COMMANDS_COMPARE_RUN_SUMMARY_H

#include <jansson.h>

#include "result/result.h"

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

#endif
