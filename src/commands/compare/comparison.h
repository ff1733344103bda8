/* Runs before against runs after, or each run of a fleet against the rest. */
#ifndef SDMABENCH_COMMANDS_COMPARE_COMPARISON_H
#define SDMABENCH_COMMANDS_COMPARE_COMPARISON_H

#include "commands/options.h"
#include "result/saved.h"

/* run_summary.c: a saved result, cut down to what `compare` needs, so that a fleet's files fit in
 * memory. */

/* Each distinct text once, by number. The rows of a fleet repeat the same few. */
struct names {
    json_t *numbers; /* an object */
    json_t *texts;   /* an array */
};

const char *name_text(const struct names *names, uint32_t number);

enum clock_id {
    BY_DEVICE,
    BY_HOST,
    CLOCK_COUNT,
};

struct rate {
    double gbps;         /* 0 if there is none */
    double spread;       /* of its samples */
    double round_spread; /* of its rounds; where a file has none, half of `spread` */
};

/* Its texts are numbers in a struct names. */
struct row_summary {
    uint32_t identity; /* its physical ends and how it copied; no two rows of a run share one */
    uint32_t kind;     /* the same with the part and class of link in place of the ends */
    uint32_t cohort;   /* its identity and the part */
    uint32_t route;
    uint32_t link;
    uint32_t method;
    uint32_t engines;
    enum status status;
    struct rate rates[CLOCK_COUNT];
};

struct run_summary {
    char *path;
    bool is_from_folder;
    bool is_before;
    char *flaw;       /* why the file can't be used, or NULL */
    bool is_left_out; /* found in a folder, and not a measurement */
    char host[80];
    char command[24];
    char verdict[16]; /* a check's own; for other commands, what their rows amount to */
    bool is_simulated;
    bool is_complete;
    json_t *system; /* an object of texts: "versions.linux", "firmware.sdma", "environment.X" */
    json_t *faults; /* as a check lists them */
    json_t *warnings;
    json_t *cards; /* an object with the PCI address of each; NULL unless it is a check that could
                      see them all */
    struct row_summary *rows;
    size_t row_count;
    /* A fault may have no row that is worse than another. This then stands for it, with its name as
     * route and its message as identity. */
    struct row_summary fault_row;
    bool lacks_a_part;  /* that fault is a missing GPU or link, or a node that can't be checked */
    bool is_superseded; /* its host has been tested again, in all that went wrong */
    bool has_untested_rows;
};

/* A row that stands out from what it is compared with. */
struct change {
    size_t run;
    const struct row_summary *row;
    const struct row_summary *before; /* NULL in a fleet */
    enum clock_id clock;
    double gbps; /* both are 0 unless it is the rate that differs */
    double reference_gbps;
    bool is_regression;
};

struct unmatched {
    size_t run;
    uint32_t identity;
    bool is_missing; /* from this run, though most of the fleet has it; else only here */
};

enum comparison_mode {
    COMPARE_PAIR,    /* two files, whatever their hosts */
    COMPARE_BY_HOST, /* two folders */
    COMPARE_FLEET,
};

struct comparison {
    enum comparison_mode mode;
    double tolerance;
    struct names names;
    struct run_summary *runs;
    size_t run_count;
    size_t run_capacity;
    json_t *expected_hosts; /* an array of names */
    json_t *bad_files;

    size_t matched_count;
    size_t unrepeated_count; /* of those, the ones with a single run on a side */
    struct change *changes;  /* the worst first */
    size_t change_count;
    size_t change_capacity;
    struct unmatched *unmatched;
    size_t unmatched_count;
    size_t unmatched_capacity;
};

/* inputs.c. Lists a run for each file that the operands name or hold. Free it even on failure. */
bool comparison_start(const struct options *options, struct comparison *comparison,
                      struct error *error);
void comparison_free(struct comparison *comparison);

void run_summarise(const struct saved_run *saved, struct names *names, struct run_summary *run);
void run_add_missing_gpus(struct run_summary *run, struct names *names, const char *message);
void run_summary_free(struct run_summary *run);

/* Reads every run's file. Those that can't be used go from `runs` to `bad_files`. */
void comparison_load(struct comparison *comparison);

/* comparison.c. Fills in from matched_count on. */
void comparison_make(struct comparison *comparison);

/* before_after.c and fleet.c, and what they share. */
void compare_before_and_after(struct comparison *comparison);
void compare_fleet(struct comparison *comparison);
void comparison_add_change(struct comparison *comparison, struct change change);
void comparison_add_unmatched(struct comparison *comparison, size_t run, uint32_t identity,
                              bool is_missing);

/* How far rates by the host's clock may move by chance, given the ratios of all of a run's rows to
 * their references. Sorts them. */
double host_clock_noise(double *ratios, size_t count, bool is_simulated);

/* As a fraction of the reference; 0 unless it is the rate that differs. */
static inline double change_fraction(const struct change *change)
{
    return change->reference_gbps > 0 ? change->gbps / change->reference_gbps - 1 : 0;
}

/* nodes.c. An entry for each host, the worst first. Marks each of `changes` with its group. */
json_t *comparison_nodes(const struct comparison *comparison, json_t *changes);

/* document.c. A whole document of the command `compare`. */
json_t *comparison_document(const struct comparison *comparison);

/* table.c. These print such a document. */
void comparison_print_table(const json_t *document, FILE *out);
void comparison_print_csv(const json_t *document, FILE *out);

#endif
