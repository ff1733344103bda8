#include "commands/check/checkup.h"

#include <math.h>

static void add_rate(struct tally *tally, double gbps, double seconds)
{
    if (tally->rate_count++ == 0) {
        tally->lowest_gbps = gbps;
        tally->first_seconds = seconds;
    }
    tally->lowest_gbps = fmin(tally->lowest_gbps, gbps);
    tally->highest_gbps = fmax(tally->highest_gbps, gbps);
    tally->last_seconds = seconds;
    double from_mean_seconds = seconds - tally->mean_seconds;
    tally->mean_seconds += from_mean_seconds / (double)tally->rate_count;
    tally->mean_gbps += (gbps - tally->mean_gbps) / (double)tally->rate_count;
    tally->seconds_squares += from_mean_seconds * (seconds - tally->mean_seconds);
    tally->products += from_mean_seconds * (gbps - tally->mean_gbps);
}

void tally_add(struct tally *tally, const struct result *row, bool is_proof, double seconds)
{
    /* A proof's copies are of another size, so they would skew the rate of failures. */
    if (is_proof && row->wrong_count == 0)
        return;
    tally->pass_count += !is_proof;
    if (row->wrong_count > 0 && tally->wrong_count == 0) {
        tally->first_wrong_pass = tally->pass_count + is_proof;
        tally->first_wrong = row->culprit;
    }
    tally->copy_count += row->copy_count;
    tally->checked_count += row->checked_count;
    tally->wrong_count += row->wrong_count;
    if (row->device_gbps.median > 0)
        add_rate(tally, row->device_gbps.median, seconds);
}

double tally_drift(const struct tally *tally)
{
    if (tally->seconds_squares <= 0 || tally->mean_gbps <= 0)
        return 0;
    return tally->products / tally->seconds_squares * (tally->last_seconds - tally->first_seconds) /
           tally->mean_gbps;
}

/* The end of Wilson's score interval on the side of `z`'s sign. */
static double wilson_bound(double failures, double attempts, double z)
{
    double margin = z * sqrt(failures * (attempts - failures) / attempts + z * z / 4);
    return (failures + z * z / 2 + margin) / (attempts + z * z);
}

/* With the continuity correction, without which the interval is too narrow for rare failures. */
struct interval failure_interval(uint64_t failure_count, uint64_t attempt_count)
{
    const double z = 1.959964;
    double failures = (double)failure_count;
    double attempts = (double)attempt_count;
    return (struct interval){
        failure_count == 0 ? 0 : wilson_bound(failures - 0.5, attempts, -z),
        failure_count >= attempt_count ? 1 : wilson_bound(failures + 0.5, attempts, z)};
}
