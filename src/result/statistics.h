#ifndef SDMABENCH_RESULT_STATISTICS_H
#define SDMABENCH_RESULT_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

void sort_values(double *values, size_t count);

/* Of sorted values, interpolating between them. 0 if there are none. */
double quantile(const double *sorted, size_t count, double fraction);

/* Sorts the values. */
double median_of(double *values, size_t count);

/* The median, and the quartiles that give its spread. Outliers move none of them. */
struct summary {
    double median;
    double low;
    double high;
    double spread; /* the distance between the quartiles, as a fraction of the median */
    double p99;
};

/* Sorts the values. */
struct summary summarise(double *values, size_t count);

/* Higher beyond the noise: the spreads are apart, and the medians by `least_gain` or more. */
static inline bool summary_beats(struct summary a, struct summary b, double least_gain)
{
    return a.low > b.high && a.median >= b.median * (1 + least_gain);
}

/* A histogram of times has the same bins in every run: eight to a doubling, from 1/8 us. The outer
 * two are open. */
enum {
    HISTOGRAM_BIN_COUNT = 8 * 28
};

double histogram_bin_start_us(size_t bin);
size_t histogram_bin_of(double us);

#endif
