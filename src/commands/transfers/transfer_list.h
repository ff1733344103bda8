/* Any set of transfers: TransferBench's configuration files, and the plan and table made of them.
 */
#ifndef SDMABENCH_COMMANDS_TRANSFERS_TRANSFER_LIST_H
#define SDMABENCH_COMMANDS_TRANSFERS_TRANSFER_LIST_H

#include <stdio.h>

#include "commands/sweep.h"

enum {
    /* These count each destination of each transfer, once wildcards are expanded. */
    MOST_TRANSFERS_IN_LINE = 4096,
    MOST_TRANSFERS_IN_LIST = 16384,

    MOST_LIST_WARNINGS = 20,
    SHOWN_WORD_BYTES = 48
};

/* One destination of a transfer. */
struct listed_transfer {
    struct placed_route placed;
    struct resolved_route resolved;
    size_t destination_count; /* in the first of a transfer's entries; 0 in the others */
    enum method_id method;
    bool asks_for_engine;
    bool has_engine;
    uint8_t engine;       /* in the driver's numbering */
    uint32_t group_count; /* each of these three is 0 unless the executor takes it */
    uint32_t thread_count;
    uint32_t piece_count;
    uint64_t bytes; /* 0 is the command line's size */
    char executor_word[SHOWN_WORD_BYTES];
};

/* One line's transfers, which start together. */
struct transfer_set {
    uint32_t line;
    char label[200]; /* printable; from the ## lines before it */
    struct listed_transfer *items;
    size_t count;
    size_t capacity;
};

struct transfer_list {
    struct transfer_set *sets;
    size_t set_count;
    size_t set_capacity;
    char warnings[MOST_LIST_WARNINGS][200];
    size_t warning_count; /* may be more than are kept */
};

/*
 * transfer_parse.c. Opens nothing and prints nothing. Every error names its line. The list points
 * into the machine. Free it even on failure; its warnings then hold too.
 */
bool transfer_list_parse(const char *text, size_t bytes, const struct machine *machine,
                         struct transfer_list *list, struct error *error);
void transfer_list_free(struct transfer_list *list);

/* transfer_plan.c */

/* Why the method can't make the transfer that starts with this entry; NULL if it can. */
const char *transfer_obstacle(const struct listed_transfer *first, enum method_id method);

/*
 * Adds a stage for each set. For each size it has a trial as the list has it, and one by each of
 * `rerun_methods` that would differ. The sweep gives the sizes and settings that the list leaves
 * open.
 */
bool transfer_list_plan(const struct transfer_list *list, const struct sweep *sweep,
                        uint32_t rerun_methods, struct plan *plan, struct error *error);

struct run_context;

/*
 * transfer_run.c. The driver then starts the list's methods and `methods`, looks for other users on
 * the list's GPUs, and waits long enough for its largest transfer. Gives all those methods.
 */
uint32_t transfer_list_set_up_run(const struct transfer_list *list, uint32_t methods,
                                  struct run_context *run);

/* transfer_report.c. For a plan whose first stages are the list's. */
void transfer_list_print(const struct transfer_list *list, const struct results *results,
                         FILE *out);

#endif
