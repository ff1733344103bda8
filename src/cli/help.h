#ifndef SDMABENCH_CLI_HELP_H
#define SDMABENCH_CLI_HELP_H

#include <stdio.h>

#include "cli/options.h"

extern const char *const EXIT_CODE_MEANINGS[EXIT_CANNOT_RUN + 1];

struct option_help {
    char names[80]; /* "-b, --minbytes SIZE" */
    char text[600];
};

struct option_help help_for_option(const struct option_row *row, enum command_id command);

/* Whether `command` takes row->choices[choice]. */
bool help_offers_choice(const struct option_row *row, enum command_id command, size_t choice);

/* The help of the named command; if none was named, the list of commands comes first. */
void help_print(const struct options *options, FILE *out);

#endif
