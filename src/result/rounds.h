/* Rows that took turns are compared round by round, so that the machine's drift cancels. */
#ifndef SDMABENCH_RESULT_ROUNDS_H
#define SDMABENCH_RESULT_ROUNDS_H

#include "result/result.h"

/* Each round's median; 0 for a round that has no sample. */
struct round_rates {
    double gbps[MOST_ROUNDS];
};

/* `gbps` has a rate for each of the samples, in their order. It is overwritten. */
struct round_rates rates_by_round(const struct sample *samples, double *gbps, size_t count);

struct round_rates result_round_rates(const struct result *row, bool by_host);

static inline struct ratio round_rates_ratio(const struct round_rates *rates,
                                             const struct round_rates *references)
{
    return ratio_of_pairs(rates->gbps, references->gbps, MOST_ROUNDS);
}

struct ratio result_ratio(const struct result *row, const struct result *reference, bool by_host);

/* Sets the row's round_count and its spreads between rounds. */
void result_note_rounds(struct result *row);

/* Of rows that took turns, the fastest that has a rate; NULL if none has. */
const struct result *fastest_of(const struct result *const *rows, size_t count, bool by_host);

/* Gives each row that has a rival its ratio to the fastest method for its route and size. */
void results_rank(struct result_list *rows);

#endif
