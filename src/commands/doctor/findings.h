/* Why copies can't run or are slow on a machine, and the fix. Reads no file and prints nothing. */
#ifndef SDMABENCH_COMMANDS_DOCTOR_FINDINGS_H
#define SDMABENCH_COMMANDS_DOCTOR_FINDINGS_H

#include <stdio.h>

#include "result/result.h"
#include "topology/fabric.h"
#include "topology/host.h"

enum severity {
    SEVERITY_ERROR, /* copies can't run */
    SEVERITY_WARNING,
    SEVERITY_INFO,
};

const char *severity_name(enum severity severity);

/* Its texts are printable. */
struct finding {
    const char *id;
    enum severity severity;
    char message[900];
    char fix[600];
};

enum {
    MAX_FINDINGS = 128 /* a check sums up what it finds on many GPUs in one finding */
};

struct findings {
    struct finding items[MAX_FINDINGS]; /* the gravest first */
    size_t count;
};

/* What a worker said of the library that it runs on. */
struct library_state {
    enum {
        LIBRARY_NOT_ASKED,
        LIBRARY_MISSING,
        LIBRARY_PRESENT,
    } presence;
    char version[64];
    char problem[400]; /* why it is missing, or can't use the GPUs; empty if it can */
};

struct evidence {
    const struct machine *machine; /* has no nodes where no driver was found */
    const struct host_state *host;
    const struct fabric *fabric; /* NULL if the machine has none of its own */
    struct pci_gpus pci;
    const char *(*variable)(const char *name); /* the environment; NULL is unset */
    struct library_state runtime;              /* HIP, or the CUDA driver */
    struct library_state ucx;
    struct error load_error; /* why the machine has no nodes */
};

void findings_collect(const struct evidence *evidence, struct findings *findings);

void findings_add(struct findings *findings, enum severity severity, const char *id,
                  const char *fix, const char *format, ...) __attribute__((format(printf, 5, 6)));

size_t findings_count(const struct findings *findings, enum severity severity);

/* probe.c. The first is for what stopped the probe before it had any buffer. */
void probe_judge_obstacle(const struct error *error, struct findings *findings);
void probe_judge_rows(const struct result_list *rows, struct findings *findings);

/* report.c */
void findings_write_table(FILE *out, const struct evidence *evidence,
                          const struct findings *findings);
void findings_write_json(FILE *out, const struct evidence *evidence,
                         const struct findings *findings);

/* doctor.c. The findings that need no worker, as JSON and for a person. */
bool doctor_write_findings(const struct machine *machine, FILE *json, FILE *table,
                           struct error *error);

/* verbs.c: asking libibverbs about the RDMA devices, in a worker, since a provider may crash or
 * hang. */

/*
 * The fabric of a machine or of its capture, which holds until the next call. A simulated machine
 * has none: the NICs are its host's.
 */
const struct fabric *fabric_examine(const struct machine *machine);

/* The groups of checks, and what they share. For the files of this folder only. */
void check_access(const struct evidence *evidence, struct findings *findings);
void check_board(const struct evidence *evidence, struct findings *findings);
void check_links(const struct evidence *evidence, struct findings *findings);
void check_engines(const struct evidence *evidence, struct findings *findings);
void check_host(const struct evidence *evidence, struct findings *findings);
void check_fabric(const struct evidence *evidence, struct findings *findings);
void check_software(const struct evidence *evidence, struct findings *findings);
void check_ucx_transports(const struct evidence *evidence, struct findings *findings);

/* Whether the VRAM of gpuN lies at an address that gpu`peer` can't send, over PCIe. */
bool bar_is_out_of_reach(const struct evidence *evidence, size_t gpu, size_t peer);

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

/* An empty list of GPUs, by their visible numbers. */
#define NO_GPUS ((struct ranges){"gpu", .separator = ", "})

#endif
