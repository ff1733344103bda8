#include "result/statistics.h"

#include <math.h>
#include <stdlib.h>

#define BINS_PER_DOUBLING 8

#define FIRST_BIN_US 0.125

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

void sort_values(double *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare_values);
}

double quantile(const double *sorted, size_t count, double fraction)
{
    if (count == 0)
        return 0;
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    if (below + 1 >= count)
        return sorted[count - 1];
    return sorted[below] + (position - (double)below) * (sorted[below + 1] - sorted[below]);
}

struct summary summarise(double *values, size_t count)
{
    sort_values(values, count);
    struct summary summary = {.median = quantile(values, count, 0.5),
                              .low = quantile(values, count, 0.25),
                              .high = quantile(values, count, 0.75),
                              .p99 = quantile(values, count, 0.99)};
    summary.spread = summary.median > 0 ? (summary.high - summary.low) / summary.median : 0;
    return summary;
}

double median_of(double *values, size_t count)
{
    return summarise(values, count).median;
}

double histogram_bin_start_us(size_t bin)
{
    return FIRST_BIN_US * exp2((double)bin / BINS_PER_DOUBLING);
}

size_t histogram_bin_of(double us)
{
    double bin = BINS_PER_DOUBLING * log2(fmax(us, FIRST_BIN_US) / FIRST_BIN_US);
    return (size_t)fmin(bin, HISTOGRAM_BIN_COUNT - 1);
}
