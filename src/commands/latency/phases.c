#include "commands/latency/phases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define BINS_PER_DOUBLING 8
#define FIRST_BIN_US 0.125

static double phase_ns(const struct sample *sample, enum phase phase)
{
    double copy_ns = sample->device_end_ns - sample->device_start_ns;
    double started_ns =
        sample->seen_started_ns > 0 ? sample->seen_started_ns : sample->done_ns - copy_ns;
    const double spans_ns[PHASE_COUNT] = {
        [PHASE_BUILD] = sample->built_ns,
        [PHASE_START] = started_ns - sample->built_ns,
        [PHASE_COPY] = copy_ns,
        [PHASE_COMPLETION] = sample->done_ns - started_ns - copy_ns,
    };
    return fmax(0, spans_ns[phase]);
}

bool latency_phases(const struct result *row, struct phases *phases, struct error *error)
{
    double *values = calloc(row->sample_count + 1, sizeof *values);
    if (!values)
        return FAIL_NO_MEMORY(error);
    size_t seen_count = 0;
    for (size_t i = 0; i < row->sample_count; i++)
        seen_count += row->samples[i].seen_started_ns > 0;
    phases->seen_fraction = (double)seen_count / (double)row->sample_count;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        size_t count = 0;
        for (size_t i = 0; i < row->sample_count; i++)
            if (seen_count == 0 || row->samples[i].seen_started_ns > 0)
                values[count++] = phase_ns(&row->samples[i], phase) / NS_PER_US;
        phases->median_us[phase] = median_of(values, count);
    }
    free(values);
    return true;
}

double latency_bin_start_us(size_t bin)
{
    return FIRST_BIN_US * exp2((double)bin / BINS_PER_DOUBLING);
}

size_t latency_bin_of(double us)
{
    double bin = BINS_PER_DOUBLING * log2(fmax(us, FIRST_BIN_US) / FIRST_BIN_US);
    return (size_t)fmin(bin, LATENCY_BIN_COUNT - 1);
}

void latency_count_bins(const struct result *row, uint32_t counts[LATENCY_BIN_COUNT])
{
    memset(counts, 0, LATENCY_BIN_COUNT * sizeof *counts);
    for (size_t i = 0; i < row->sample_count; i++)
        counts[latency_bin_of(sample_as_ranked(row->samples[i]).done_ns / NS_PER_US)]++;
}
