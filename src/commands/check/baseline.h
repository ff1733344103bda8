/* An earlier check's saved result, as the standard for this one. */
#ifndef SDMABENCH_COMMANDS_CHECK_BASELINE_H
#define SDMABENCH_COMMANDS_CHECK_BASELINE_H

#include "commands/check/checkup.h"

/* Refuses a file that is not a check's, or that holds no healthy route. */
bool baseline_load(const char *path, json_t **baseline, struct error *error);

/* Refuses a baseline that can't be set beside a check like `planned`, one of its rows. */
bool baseline_check_fits(const struct checkup *checkup, const struct result *planned,
                         struct error *error);

/* The baseline's row for the same physical route, or NULL. Safe on a NULL baseline. */
const json_t *baseline_row(const json_t *baseline, const struct resolved_route *route);

/* 0 unless the baseline has the route, and it was healthy then. */
double baseline_gbps(const json_t *baseline, const struct result *row);

/* An array with an object for each of its GPUs, which has "pci". */
const json_t *baseline_gpus(const json_t *baseline);

#endif
