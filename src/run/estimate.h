#ifndef SDMABENCH_RUN_ESTIMATE_H
#define SDMABENCH_RUN_ESTIMATE_H

#include "run/budget.h"

/* About what one of a load's launches takes on hardware. */
#define LOAD_LAUNCH_NS 1e6

/* How long the stage's transfers, fills and read-backs would take at published rates. */
double stage_estimate_seconds(const struct plan *plan, const struct stage *stage,
                              const struct budget *budget);

#endif
