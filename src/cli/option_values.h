#ifndef SDMABENCH_CLI_OPTION_VALUES_H
#define SDMABENCH_CLI_OPTION_VALUES_H

#include "cli/options.h"

/* Parses `text` as the row's kind of value into the row's field. */
bool option_store(const struct option_row *row, const char *text, struct options *options,
                  struct error *error);

#endif
