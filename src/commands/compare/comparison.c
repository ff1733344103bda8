#include "commands/compare/comparison.h"

#include "base/memory.h"

void comparison_add_change(struct comparison *comparison, struct change change)
{
    *APPEND(comparison->changes, comparison->change_count, comparison->change_capacity) = change;
}

void comparison_add_unmatched(struct comparison *comparison, size_t run, uint32_t identity,
                              bool is_missing)
{
    *APPEND(comparison->unmatched, comparison->unmatched_count, comparison->unmatched_capacity) =
        (struct unmatched){run, identity, is_missing};
}

/*
 * Chance moves each row by another amount, whereas a fault moves some rows alike and leaves the
 * rest. So the noise shows in the usual gap between neighbouring ratios. Under the simulator the
 * host's clock mostly measures what else its CPUs were doing, which also moves all rows together.
 */
double host_clock_noise(double *ratios, size_t count, bool is_simulated)
{
    const size_t least_count = 4;
    if (count < least_count)
        return is_simulated ? 1 : 0;
    sort_values(ratios, count);
    for (size_t i = 0; i + 1 < count; i++)
        ratios[i] = log(ratios[i + 1] / ratios[i]);
    double deviation = median_of(ratios, count - 1) * (double)(count - 1) / 2;
    return is_simulated ? 50 * deviation : fmin(3.5 * deviation, 0.25);
}

static bool has_failed(const struct run_summary *run)
{
    return !run->is_superseded &&
           (strcmp(run->verdict, "fail") == 0 || strcmp(run->verdict, "unavailable") == 0);
}

/* A run's own failure counts, even where it is no worse than what it is compared with. */
static void add_own_faults(struct comparison *comparison)
{
    bool *has_regression = NEW_ARRAY(bool, comparison->run_count);
    for (size_t i = 0; i < comparison->change_count; i++)
        has_regression[comparison->changes[i].run] |= comparison->changes[i].is_regression;
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct run_summary *run = &comparison->runs[i];
        if (has_failed(run) && (run->lacks_a_part || !has_regression[i]))
            comparison_add_change(
                comparison,
                (struct change){.run = i, .row = &run->fault_row, .is_regression = true});
    }
    free(has_regression);
}

/* Runs that should have equally many cards share a key: one host's before and after, or a fleet's
 * of one part. */
static const char *key_for_cards(const struct comparison *comparison, const struct run_summary *run)
{
    return comparison->mode == COMPARE_FLEET ? saved_text(run->system, "product") : run->host;
}

/* A node that lost a card passes its own check, unless that was told how many to expect. */
static void find_lost_cards(struct comparison *comparison)
{
    json_t *by_key = json_object();
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct run_summary *run = &comparison->runs[i];
        if (!run->cards || (comparison->mode != COMPARE_FLEET && !run->is_before))
            continue;
        json_array_append(array_under(by_key, key_for_cards(comparison, run)), run->cards);
    }
    json_t *usual = json_object();
    const char *key;
    json_t *all;
    json_object_foreach (by_key, key, all) {
        json_t *most = NULL;
        size_t count = 0;
        json_t *cards;
        FOR_EACH_IN (cards, all) {
            if (json_object_size(cards) > json_object_size(most)) {
                most = cards;
                count = 0;
            }
            count += json_object_size(cards) == json_object_size(most);
        }
        if (most && 2 * count >= json_array_size(all))
            json_object_set_nocheck(usual, key, most);
    }
    for (struct run_summary *run = comparison->runs;
         run != comparison->runs + comparison->run_count; run++) {
        json_t *wanted = json_object_get(usual, key_for_cards(comparison, run));
        if (!run->cards || run->is_before || run->lacks_a_part ||
            json_object_size(run->cards) >= json_object_size(wanted))
            continue;
        struct text message =
            text_of("it has %zu, and %s %zu; not found:", json_object_size(run->cards),
                    comparison->mode == COMPARE_FLEET ? "most of the fleet has" : "had",
                    json_object_size(wanted));
        json_t *unused;
        json_object_foreach (wanted, key, unused)
            if (!json_object_get(run->cards, key))
                TEXT_APPEND(message.text, " %s", key);
        run_add_missing_gpus(run, &comparison->names, message.text);
    }
    json_decref(usual);
    json_decref(by_key);
}

/* A row that no longer works has lost everything. */
static double gain_of(const struct change *change)
{
    return change->is_regression && change->gbps == 0 ? -1 : change_fraction(change);
}

static int worst_first(const void *a, const void *b)
{
    const struct change *left = a;
    const struct change *right = b;
    if (gain_of(left) != gain_of(right))
        return gain_of(left) < gain_of(right) ? -1 : 1;
    if (left->run != right->run)
        return left->run < right->run ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

void comparison_make(struct comparison *comparison)
{
    if (comparison->run_count > 1)
        (comparison->mode == COMPARE_FLEET ? compare_fleet : compare_before_and_after)(comparison);
    find_lost_cards(comparison);
    add_own_faults(comparison);
    if (comparison->change_count > 1)
        qsort(comparison->changes, comparison->change_count, sizeof *comparison->changes,
              worst_first);
}
