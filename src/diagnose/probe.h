/* What trial copies through a real queue say: the step that failed, its likely cause, the fix. */
#ifndef SDMABENCH_DIAGNOSE_PROBE_H
#define SDMABENCH_DIAGNOSE_PROBE_H

#include "diagnose/findings.h"
#include "measure/result.h"

/* For what stopped the probe before it had any buffer. */
void probe_judge_obstacle(const struct error *error, struct findings *findings);

void probe_judge_rows(const struct result_list *rows, struct findings *findings);

#endif
