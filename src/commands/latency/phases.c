/* What the samples of a small copy say beyond their median. */
#include <math.h>

#include "base/clock.h"
#include "commands/latency/latency.h"

static double device_us(const struct sample *sample)
{
    return (sample->device_end_ns - sample->device_start_ns) / NS_PER_US;
}

static double build_us(const struct sample *sample)
{
    return sample->built_ns / NS_PER_US;
}

static double started_us(const struct sample *sample)
{
    return sample->seen_started_ns > 0 ? sample->seen_started_ns / NS_PER_US
                                       : sample->done_ns / NS_PER_US - device_us(sample);
}

static double start_us(const struct sample *sample)
{
    return fmax(0, started_us(sample) - build_us(sample));
}

static double completion_us(const struct sample *sample)
{
    return fmax(0, sample->done_ns / NS_PER_US - started_us(sample) - device_us(sample));
}

/*
 * Takes only the samples whose start was seen, and moves them to the front. If there are none,
 * completion can't be told from the start, and is counted in it.
 */
static void find_phases(struct result *row)
{
    static sample_value *const PHASES[PHASE_COUNT] = {build_us, start_us, device_us, completion_us};
    struct result seen = {.samples = row->samples};
    for (size_t i = 0; i < row->sample_count; i++) {
        struct sample sample = row->samples[i];
        if (sample.seen_started_ns > 0) {
            row->samples[i] = row->samples[seen.sample_count];
            row->samples[seen.sample_count++] = sample;
        }
    }
    row->start_seen = some((double)seen.sample_count / (double)row->sample_count);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        row->phases_us[phase] =
            some(result_summarise(seen.sample_count > 0 ? &seen : row, PHASES[phase]).median);
}

void latency_describe(struct result *row)
{
    if (row->method == METHOD_SDMA_GPU && row->batch == 1) {
        struct summary us = result_summarise(row, device_us);
        row->device_p50_us = us.median;
        row->device_p99_us = us.p99;
    }
    if (is_ping_pong(row))
        return;
    row->packets_per_second = 1e9 * row->gbps.median / (double)row->bytes;
    row->device_packets_per_second = 1e9 * row->device_gbps.median / (double)row->bytes;
    for (size_t i = 0; i < row->sample_count; i++)
        row->histogram[histogram_bin_of(sample_as_ranked(row->samples[i]).done_ns / NS_PER_US)]++;
    if (row->method == METHOD_SDMA && row->batch == 1 && row->device_gbps.median > 0)
        find_phases(row);
}
