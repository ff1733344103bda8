/* GPUs and links that should be there and are not. */
#ifndef SDMABENCH_COMMANDS_CHECK_MISSING_H
#define SDMABENCH_COMMANDS_CHECK_MISSING_H

#include "commands/check/checkup.h"

/* These add a fault for each. */
bool find_missing_gpus(struct checkup *checkup, struct error *error);
bool find_missing_links(struct checkup *checkup, bool pull, struct error *error);

#endif
