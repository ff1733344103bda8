/* The environment variables that steer the copies of stock HIP, ROCr and UCX. */
#ifndef SDMABENCH_COMMANDS_TUNE_VARIABLES_H
#define SDMABENCH_COMMANDS_TUNE_VARIABLES_H

#include "commands/tune/tuner.h"

enum {
    VARIABLE_COUNT = 8
};

struct variable {
    const char *name;
    const char *meaning;
    uint32_t methods; /* a bit for each that it steers */
    bool is_for_peers_only;
    /* A variable without a unit is tried at 0. One with a unit divides copies by their size. */
    uint64_t unit_bytes;
    uint64_t most_bytes; /* beyond this the way for small copies is too slow to try */
    bool is_exclusive;   /* a copy of exactly that size counts as large */
};

extern const struct variable VARIABLES[VARIABLE_COUNT];

enum variable_outcome {
    VARIABLE_NOT_REACHED,
    VARIABLE_NOT_APPLICABLE, /* it steers none of the methods that run, or none of the routes */
    VARIABLE_ALREADY_SET,
    VARIABLE_NO_GAIN,
    VARIABLE_GAINS,
};

struct variable_finding {
    enum variable_outcome outcome;
    /* If it gains: with which value, and where most. */
    uint64_t value;
    const struct search_set *set;
    struct shape shape;
    enum method_id method;
    double default_gbps;
    double tuned_gbps;
};

/* variable_search.c. Fills in a finding for each variable, and leaves the environment as it was. */
bool variables_search(struct tuner *tuner, struct variable_finding *findings, struct error *error);

/* variable_report.c. */
size_t variables_count(const struct variable_finding *findings, enum variable_outcome outcome);
json_t *variables_json(const struct variable_finding *findings);
void variables_print(const struct variable_finding *findings, FILE *out);
void variables_write_script(const struct tuner *tuner, const struct variable_finding *findings,
                            FILE *out);

#endif
