/* The usual reasons for a slow UCX row, each with the setting that fixes it. */
#ifndef SDMABENCH_RUN_UCX_WARNINGS_H
#define SDMABENCH_RUN_UCX_WARNINGS_H

#include "result/result.h"

/* For a row of the ucx method whose rates are worked out. */
void ucx_warn(struct result *row, bool simulated);

#endif
