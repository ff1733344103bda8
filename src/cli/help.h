#ifndef SDMABENCH_CLI_HELP_H
#define SDMABENCH_CLI_HELP_H

#include <stdio.h>

#include "cli/options.h"

#define SDMABENCH_SUMMARY "Copy-engine benchmark and diagnostics for AMD Instinct nodes"

extern const char *const FIRST_EXAMPLES[3];
extern const char *const EXIT_CODE_MEANINGS[EXIT_CANNOT_RUN + 1];

struct option_help {
    const char *heading; /* NULL unless it is the first of its group in this command */
    char names[80];      /* "-b, --minbytes SIZE" */
    char text[600];
};

struct option_help help_for_option(const struct option_row *row, enum command_id command);

/* Whether `command` takes row->choices[choice]. */
bool help_offers_choice(const struct option_row *row, enum command_id command, size_t choice);

/* How the kinds of value that the command takes are written. */
struct text help_notation(enum command_id command);

/* The help of the named command, or the list of commands if none was named. */
void help_print(const struct options *options, FILE *out);

#endif
