#ifndef SDMABENCH_PACKAGING_MANUAL_H
#define SDMABENCH_PACKAGING_MANUAL_H

#include <stdio.h>

#include "commands/command.h"

void man_print_overview(FILE *out);
void man_print_command(enum command_id id, FILE *out);
void man_print_kfdsim(FILE *out);

/* One script that completes both sdmabench and kfdsim. */
void completion_print(FILE *out);

#endif
