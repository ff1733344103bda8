/* Ratios of rates and their confidence intervals. They are worked out on logarithms. */
#include <math.h>

#include "result/statistics.h"

/* Of the pairs at each end. A round that another job disturbed is then ignored. */
#define TRIMMED_SHARE 0.2

/* How many measurements a likely deviation counts for. */
enum {
    PRIOR_WEIGHT = 4
};

/* The chance that Student's t is within plus or minus `t` (Abramowitz and Stegun, 26.7.3 and 4). */
static double t_coverage(double t, size_t degrees)
{
    double angle = atan(t / sqrt((double)degrees));
    bool is_odd = degrees % 2 == 1;
    double term = is_odd ? cos(angle) : 1;
    double sum = 0;
    for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

static double t_bound(double miss_chance, size_t degrees)
{
    const size_t most_degrees = 200; /* more change next to nothing */
    double low = 0.1;
    double high = 1e9;
    while (high > 1.0001 * low) {
        double middle = sqrt(low * high);
        bool is_enough =
            t_coverage(middle, degrees < most_degrees ? degrees : most_degrees) >= 1 - miss_chance;
        *(is_enough ? &high : &low) = middle;
    }
    return high;
}

static struct ratio ratio_around(double mean, double margin)
{
    const double widest_margin = 20;
    margin = fmin(margin, widest_margin);
    return (struct ratio){exp(mean), exp(mean - margin), exp(mean + margin)};
}

/* The trimmed mean, with Tukey and McLaughlin's interval. */
struct ratio ratio_of_pairs(const double *rates, const double *references, size_t count)
{
    double logs[MOST_ROUNDS];
    size_t pair_count = 0;
    for (size_t i = 0; i < count && pair_count < MOST_ROUNDS; i++)
        if (rates[i] > 0 && references[i] > 0)
            logs[pair_count++] = log(rates[i] / references[i]);
    if (pair_count < 2)
        return (struct ratio){.value = pair_count ? exp(logs[0]) : 0};
    sort_values(logs, pair_count);
    size_t first = (size_t)(TRIMMED_SHARE * (double)pair_count);
    size_t last = pair_count - 1 - first;
    double kept_count = (double)(last - first + 1);
    double kept_sum = 0;
    for (size_t i = first; i <= last; i++)
        kept_sum += logs[i];
    double clamped_mean =
        (kept_sum + (double)first * (logs[first] + logs[last])) / (double)pair_count;
    double squares = 0;
    for (size_t i = 0; i < pair_count; i++)
        squares += pow(fmin(fmax(logs[i], logs[first]), logs[last]) - clamped_mean, 2);
    return ratio_around(kept_sum / kept_count, t_bound(0.05, last - first) *
                                                   sqrt(squares / kept_count / (kept_count - 1)));
}

/* Adds the squares of their distances from the mean to `squares`. */
static double mean_log(struct repeats repeats, double *squares)
{
    double mean = 0;
    for (size_t i = 0; i < repeats.count; i++)
        mean += log(repeats.rates[i]) / (double)repeats.count;
    for (size_t i = 0; i < repeats.count; i++)
        *squares += pow(log(repeats.rates[i]) - mean, 2);
    return mean;
}

struct ratio ratio_of_repeats(struct repeats rates, struct repeats references,
                              double likely_deviation, double miss_chance)
{
    if (rates.count == 0 || references.count == 0)
        return (struct ratio){0};
    double squares = 0;
    double mean = mean_log(rates, &squares) - mean_log(references, &squares);
    size_t own_degrees = rates.count + references.count - 2;
    size_t degrees = own_degrees + PRIOR_WEIGHT;
    if (own_degrees == 0)
        return (struct ratio){.value = exp(mean)};
    /* What is known beforehand may only widen the interval. */
    double variance =
        fmax(squares / (double)own_degrees,
             (squares + PRIOR_WEIGHT * likely_deviation * likely_deviation) / (double)degrees);
    return ratio_around(
        mean, t_bound(miss_chance, degrees) *
                  sqrt(variance / (double)rates.count + variance / (double)references.count));
}

bool ratio_is_clear(struct ratio ratio)
{
    return ratio.low > 0 && log(ratio.value / ratio.low) <= fmax(0.01, fabs(log(ratio.value)) / 8);
}
