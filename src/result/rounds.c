#include "result/rounds.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "result/groups.h"

struct round_rates rates_by_round(const struct sample *samples, double *gbps, size_t count)
{
    struct round_rates rates = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && samples[end].round == samples[first].round)
            end++;
        rates.gbps[samples[first].round] = median_of(gbps + first, end - first);
    }
    return rates;
}

struct round_rates result_round_rates(const struct result *row, bool by_host)
{
    size_t count = result_has_rate(row) ? row->sample_count : 0;
    double *gbps = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++) {
        struct sample sample = sample_as_ranked(row->samples[i]);
        gbps[i] =
            rate_gbps(max_u64(row->bytes * row->batch, 1),
                      by_host ? sample.done_ns : sample.device_end_ns - sample.device_start_ns);
    }
    struct round_rates rates = rates_by_round(row->samples, gbps, count);
    free(gbps);
    return rates;
}

struct ratio result_ratio(const struct result *row, const struct result *reference, bool by_host)
{
    struct round_rates rates = result_round_rates(row, by_host);
    struct round_rates references = result_round_rates(reference, by_host);
    return round_rates_ratio(&rates, &references);
}

static struct optional spread_between_rounds(const struct result *row, bool by_host)
{
    struct round_rates rates = result_round_rates(row, by_host);
    struct summary summary = summarise(rates.gbps, row->round_count);
    return row->round_count > 1 && summary.median > 0 ? some(summary.spread) : (struct optional){0};
}

void result_note_rounds(struct result *row)
{
    row->round_count = row->sample_count > 0 ? row->samples[row->sample_count - 1].round + 1 : 0;
    row->round_spread = spread_between_rounds(row, true);
    row->device_round_spread = spread_between_rounds(row, false);
}

const struct result *fastest_of(const struct result *const *rows, size_t count, bool by_host)
{
    const struct result *fastest = NULL;
    for (size_t i = 0; i < count; i++)
        if (result_has_rate(rows[i]) && rows[i]->sample_count > 0 &&
            (!fastest || result_ratio(rows[i], fastest, by_host).value > 1))
            fastest = rows[i];
    return fastest;
}

static bool are_rivals(const struct result *a, const struct result *b)
{
    return a->bytes == b->bytes && rows_share_series(a, b) && result_has_rate(a) &&
           result_has_rate(b) && !result_is_gpu_total(a);
}

void results_rank(struct result_list *rows)
{
    FOR_EACH_GROUP (cell, rows, are_rivals) {
        const struct result *rivals[METHOD_COUNT];
        size_t count = 0;
        FOR_EACH_MEMBER (row, &cell)
            if (count < METHOD_COUNT)
                rivals[count++] = row;
        const struct result *fastest = count > 1 ? fastest_of(rivals, count, true) : NULL;
        FOR_EACH_MEMBER (row, &cell)
            if (fastest)
                row->ratio =
                    row == fastest ? (struct ratio){1, 1, 1} : result_ratio(row, fastest, true);
    }
}
