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
};

/* Sorts the values. */
struct summary summarise(double *values, size_t count);

/* The distance between the quartiles, as a fraction of the median. */
static inline double summary_spread(struct summary summary)
{
    return summary.median > 0 ? (summary.high - summary.low) / summary.median : 0;
}

/* Higher beyond the noise: the spreads are apart, and the medians by `least_gain` or more. */
static inline bool summary_beats(struct summary a, struct summary b, double least_gain)
{
    return a.low > b.high && a.median >= b.median * (1 + least_gain);
}

#endif
