/* What `sdmabench doctor` prints. */
#ifndef SDMABENCH_REPORT_FINDINGS_REPORT_H
#define SDMABENCH_REPORT_FINDINGS_REPORT_H

#include <stdio.h>

#include "diagnose/findings.h"

void findings_write_table(FILE *out, const struct evidence *evidence,
                          const struct findings *findings);
void findings_write_json(FILE *out, const struct evidence *evidence,
                         const struct findings *findings);

#endif
