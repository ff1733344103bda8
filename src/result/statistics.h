#ifndef SDMABENCH_RESULT_STATISTICS_H
#define SDMABENCH_RESULT_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

void sort_values(double *values, size_t count);

/* Of sorted values, interpolating between them. 0 if there are none. */
double quantile(const double *sorted, size_t count, double fraction);

enum {
    MOST_ROUNDS = 64
};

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

/* How many times one rate is another, with a confidence interval. All 0 if there is none. */
struct ratio {
    double value;
    double low;  /* 0 if there were too few measurements to tell */
    double high; /* likewise */
};

/*
 * Of rates that were measured in turn, so that each pair shares the machine's drift. A pair with a
 * rate of 0 is left out. The interval holds the truth 95 times in 100.
 */
struct ratio ratio_of_pairs(const double *rates, const double *references, size_t count);

struct repeats {
    const double *rates;
    size_t count;
};

/*
 * Of rates that were measured apart. `likely_deviation` is what is known beforehand of their
 * relative standard deviation, and guards against a few that agree by luck. The interval misses the
 * truth with `miss_chance`.
 */
struct ratio ratio_of_repeats(struct repeats rates, struct repeats references,
                              double likely_deviation, double miss_chance);

/* Surely above 1, and most likely by `least_gain` or more. */
static inline bool ratio_gains(struct ratio ratio, double least_gain)
{
    return ratio.low > 1 && ratio.value >= 1 + least_gain;
}

static inline bool ratio_loses(struct ratio ratio, double least_loss)
{
    return ratio.high > 0 && ratio.high < 1 && ratio.value <= 1 - least_loss;
}

/* Whether more measurements would change no decision: it is known to 1%, or to an eighth of its
 * distance from 1. */
bool ratio_is_clear(struct ratio ratio);

/* A histogram of times has the same bins in every run: eight to a doubling, from 1/8 us. The outer
 * two are open. */
enum {
    HISTOGRAM_BIN_COUNT = 8 * 28
};

double histogram_bin_start_us(size_t bin);
size_t histogram_bin_of(double us);

#endif
