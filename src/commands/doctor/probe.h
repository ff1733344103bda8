/* What trial copies through a real queue say: the step that failed, its likely cause, the fix. */
#ifndef SDMABENCH_COMMANDS_DOCTOR_PROBE_H
#define SDMABENCH_COMMANDS_DOCTOR_PROBE_H

#include "commands/doctor/findings.h"
#include "result/result.h"

/* For what stopped the probe before it had any buffer. */
void probe_judge_obstacle(const struct error *error, struct findings *findings);

void probe_judge_rows(const struct result_list *rows, struct findings *findings);

#endif
