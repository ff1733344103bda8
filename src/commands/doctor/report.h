/* What `sdmabench doctor` prints. */
#ifndef SDMABENCH_COMMANDS_DOCTOR_REPORT_H
#define SDMABENCH_COMMANDS_DOCTOR_REPORT_H

#include <stdio.h>

#include "commands/doctor/findings.h"

void findings_write_table(FILE *out, const struct evidence *evidence,
                          const struct findings *findings);
void findings_write_json(FILE *out, const struct evidence *evidence,
                         const struct findings *findings);

#endif
