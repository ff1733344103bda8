/* What the samples of a small copy say beyond their median. */
#ifndef SDMABENCH_COMMANDS_LATENCY_PHASES_H
#define SDMABENCH_COMMANDS_LATENCY_PHASES_H

#include "result/result.h"

enum phase {
    PHASE_BUILD,
    PHASE_START, /* from the doorbell until the host sees the first timestamp */
    PHASE_COPY,  /* between the timestamps */
    PHASE_COMPLETION,
    PHASE_COUNT,
};

struct phases {
    double median_us[PHASE_COUNT];
    double seen_fraction; /* of the samples, in which the host saw the start before the end */
};

/*
 * For a row of the sdma method. Takes only the samples whose start was seen; if there are none,
 * completion can't be told from the start, and is counted in it.
 */
bool latency_phases(const struct result *row, struct phases *phases, struct error *error);

/* Bins are the same in every run: eight to a doubling, from 1/8 us. The outer two are open. */
enum {
    LATENCY_BIN_COUNT = 8 * 28
};

double latency_bin_start_us(size_t bin);
size_t latency_bin_of(double us);
void latency_count_bins(const struct result *row, uint32_t counts[LATENCY_BIN_COUNT]);

#endif
