#ifndef SDMABENCH_CLI_HELP_H
#define SDMABENCH_CLI_HELP_H

#include <stdio.h>

#include "cli/options.h"

/* The help of the named command; if none was named, the list of commands comes first. */
void help_print(const struct options *options, FILE *out);

#endif
