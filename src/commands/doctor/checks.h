/* The groups of checks, and what they share. For the files of this folder only. */
#ifndef SDMABENCH_COMMANDS_DOCTOR_CHECKS_H
#define SDMABENCH_COMMANDS_DOCTOR_CHECKS_H

#include "commands/doctor/findings.h"

void check_access(const struct evidence *evidence, struct findings *findings);
void check_links(const struct evidence *evidence, struct findings *findings);
void check_engines(const struct evidence *evidence, struct findings *findings);
void check_host(const struct evidence *evidence, struct findings *findings);
void check_fabric(const struct evidence *evidence, struct findings *findings);
void check_software(const struct evidence *evidence, struct findings *findings);
void check_ucx_transports(const struct evidence *evidence, struct findings *findings);

/* The cases of one kind of finding: all are counted, and the first few are named. */
struct cases {
    size_t count;
    char named[560];
    size_t named_count;
};

void cases_add(struct cases *cases, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds "WHAT: first; second; and 5 more", unless there are no cases. */
void findings_add_cases(struct findings *findings, enum severity severity, const char *id,
                        const struct cases *cases, const char *what, const char *fix);

/* GPUs by their visible numbers, added in rising order: "gpu0-gpu3, gpu6". */
struct gpu_names {
    size_t count;
    char text[200];
    size_t last_index;
    size_t range_end_offset; /* where the text of the last range's end begins */
};

void gpu_names_add(struct gpu_names *names, size_t index);

#endif
