/* One route's record over the passes of a soak. Its size does not grow with their number. */
#ifndef SDMABENCH_COMMANDS_CHECK_TALLY_H
#define SDMABENCH_COMMANDS_CHECK_TALLY_H

#include "result/result.h"

struct tally {
    uint64_t copy_count;
    uint64_t checked_count;
    uint64_t wrong_count;
    uint64_t pass_count;
    uint64_t first_wrong_pass; /* from 1; 0 if there was none */
    struct culprit first_wrong;

    /* Of each pass's rate against its time, kept by Welford's method. */
    uint64_t rate_count;
    double lowest_gbps;
    double highest_gbps;
    double first_seconds;
    double last_seconds;
    double mean_gbps;
    double mean_seconds;
    double seconds_squares;
    double products;
};

void tally_add(struct tally *tally, const struct result *row, double seconds);

/* How much the fitted line changes from the first pass to the last, as a fraction of the mean. */
double tally_drift(const struct tally *tally);

struct interval {
    double low;
    double high;
};

/* A 95% confidence interval for the chance of a failure. */
struct interval failure_interval(uint64_t failure_count, uint64_t attempt_count);

#endif
