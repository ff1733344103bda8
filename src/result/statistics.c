#include "result/statistics.h"

#include <stdlib.h>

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
    return (struct summary){quantile(values, count, 0.5), quantile(values, count, 0.25),
                            quantile(values, count, 0.75)};
}

double median_of(double *values, size_t count)
{
    return summarise(values, count).median;
}
