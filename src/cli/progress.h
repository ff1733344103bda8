/* One line on stderr that says how far a run is. It appears only on a terminal. */
#ifndef SDMABENCH_CLI_PROGRESS_H
#define SDMABENCH_CLI_PROGRESS_H

#include "measure/runner.h"

void progress_show(const struct progress *progress);
void progress_clear(void);

#endif
