/* A host's runs after a change against its runs before. Several on one side are repeats. */
#include "base/memory.h"
#include "commands/compare/comparison.h"

/* That chance alone makes a healthy host's comparison show a change in any of its rows. */
#define FALSE_ALARM_CHANCE 0.01

/* Of normal values, this many standard deviations lie between the quartiles. */
#define DEVIATIONS_IN_A_SPREAD 1.35

/* Well over the 15% by which a healthy host has been seen to drift. */
#define GAP_BEYOND_DRIFT 0.25

enum {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

/* One row of one run. */
struct entry {
    size_t run;
    const struct row_summary *row;
    size_t place; /* of its identity among this host's, in the order first seen */
};

/* What one side's repeats say of one identity. */
struct side {
    const struct entry *shown; /* one that went wrong, else one with a rate; NULL if it has none */
    struct rate rates[CLOCK_COUNT];
    struct repeats repeats[CLOCK_COUNT]; /* each run's rate, from the lowest */
};

/* How far a host's rates move by chance. */
struct noise {
    double by_host;     /* for a row that was run once on a side */
    bool is_simulated;  /* then `by_host` holds for repeats too, which a busy spell slows alike */
    double miss_chance; /* of each repeated row's interval */
};

static int by_place(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;
    if (left->place != right->place)
        return left->place < right->place ? -1 : 1;
    return (left->run > right->run) - (left->run < right->run);
}

static int claim_to_be_shown(const struct row_summary *row)
{
    return status_is_broken(row->status)
               ? 2
               : row->rates[BY_HOST].gbps > 0 || row->rates[BY_DEVICE].gbps > 0;
}

/* Takes room for the repeats from `*room`. */
static struct side merge_repeats(const struct comparison *comparison, const struct entry *first,
                                 const struct entry *end, bool is_before, double **room)
{
    struct side side = {0};
    for (enum clock_id clock = 0; clock < CLOCK_COUNT; clock++) {
        double *rates = *room;
        size_t count = 0;
        struct rate sum = {0};
        for (const struct entry *entry = first; entry < end; entry++) {
            if (comparison->runs[entry->run].is_before != is_before)
                continue;
            if (!side.shown || claim_to_be_shown(entry->row) > claim_to_be_shown(side.shown->row))
                side.shown = entry;
            struct rate rate = entry->row->rates[clock];
            if (rate.gbps > 0)
                rates[count++] = rate.gbps;
            sum.spread += rate.spread;
            sum.round_spread += rate.round_spread;
        }
        *room += count;
        struct summary repeats = summarise(rates, count);
        if (count == 0 || status_is_broken(side.shown->row->status))
            continue;
        side.repeats[clock] = (struct repeats){rates, count};
        side.rates[clock] =
            (struct rate){repeats.median, fmax(sum.spread / (double)count, repeats.spread),
                          sum.round_spread / (double)count};
    }
    return side;
}

static bool is_repeated(const struct side sides[SIDE_COUNT], enum clock_id clock)
{
    return sides[BEFORE].repeats[clock].count > 1 && sides[AFTER].repeats[clock].count > 1;
}

/* Of the lower side's best run below the higher side's worst. */
static double gap_between(struct repeats lower, struct repeats higher)
{
    return 1 - lower.rates[lower.count - 1] / higher.rates[0];
}

/* A spread that would hide any loss hides any gain too. */
static bool exceeds(const struct change *change, double spread)
{
    return fabs(change_fraction(change)) > spread && (change->is_regression || spread < 1);
}

/* Only repeats show how far the host drifts between runs. Without them, the spreads must do. */
static bool is_beyond_noise(const struct side sides[SIDE_COUNT], const struct change *change,
                            struct noise noise)
{
    struct rate was = sides[BEFORE].rates[change->clock];
    struct rate is = sides[AFTER].rates[change->clock];
    double clock_noise = change->clock == BY_HOST ? noise.by_host : 0;
    if (is_repeated(sides, change->clock)) {
        if (noise.is_simulated && !exceeds(change, clock_noise))
            return false;
        struct repeats before = sides[BEFORE].repeats[change->clock];
        struct repeats after = sides[AFTER].repeats[change->clock];
        /* A fault that varies from run to run widens the interval enough to hide in it. */
        double gap =
            change->is_regression ? gap_between(after, before) : gap_between(before, after);
        if (gap > fmax(GAP_BEYOND_DRIFT, clock_noise))
            return true;
        struct ratio ratio = ratio_of_repeats(
            after, before, (was.round_spread + is.round_spread) / 2 / DEVIATIONS_IN_A_SPREAD,
            noise.miss_chance);
        return change->is_regression ? ratio_loses(ratio, 0) : ratio_gains(ratio, 0);
    }
    return exceeds(change, fmax(was.spread + is.spread, clock_noise));
}

static void compare_sides(struct comparison *comparison, const struct side sides[SIDE_COUNT],
                          struct noise noise)
{
    const struct row_summary *before = sides[BEFORE].shown->row;
    const struct row_summary *after = sides[AFTER].shown->row;
    struct change found = {0};
    bool has_rates = false;
    comparison->matched_count++;
    for (enum clock_id clock = 0; clock < CLOCK_COUNT && !found.is_regression; clock++) {
        struct rate was = sides[BEFORE].rates[clock];
        struct rate is = sides[AFTER].rates[clock];
        if (was.gbps == 0 || is.gbps == 0)
            continue;
        struct change change = {sides[AFTER].shown->run, after, before, clock, is.gbps, was.gbps,
                                is.gbps < was.gbps};
        if (fabs(change_fraction(&change)) > comparison->tolerance &&
            (change.is_regression || !found.row) && is_beyond_noise(sides, &change, noise))
            found = change;
        has_rates = true;
    }
    comparison->unrepeated_count +=
        has_rates && !is_repeated(sides, BY_HOST) && !is_repeated(sides, BY_DEVICE);
    if (!has_rates && before->status != after->status) {
        /* Someone else's job is no regression of the node's. */
        bool had_rate = before->status == STATUS_OK || before->status == STATUS_SLOW;
        found =
            (struct change){sides[AFTER].shown->run, after, before,
                            .is_regression = status_is_broken(after->status)
                                                 ? !status_is_broken(before->status)
                                                 : had_rate && after->status == STATUS_UNAVAILABLE};
    }
    if (found.row)
        comparison_add_change(comparison, found);
}

/* What must be tested again is the rows that went wrong, or all of them if the fault has no row. */
static void mark_untested_rows(struct comparison *comparison, const struct entry *entries,
                               size_t count, struct side (*sides)[SIDE_COUNT])
{
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        struct run_summary *run = &comparison->runs[entry->run];
        const struct entry *after = sides[entry->place][AFTER].shown;
        if (!run->is_before || run->has_untested_rows ||
            (after && claim_to_be_shown(after->row) > 0))
            continue;
        bool has_bad_row = false;
        for (size_t i = 0; i < run->row_count && !has_bad_row; i++)
            has_bad_row = run->rows[i].status != STATUS_OK;
        run->has_untested_rows = entry->row->status != STATUS_OK || !has_bad_row;
    }
}

static void compare_entries(struct comparison *comparison, const struct entry *entries,
                            size_t count, size_t identity_count)
{
    struct side(*sides)[SIDE_COUNT] = allocate_or_exit(identity_count, sizeof *sides);
    double *ratios = NEW_ARRAY(double, identity_count);
    double *repeats = NEW_ARRAY(double, CLOCK_COUNT *count);
    double *room = repeats;
    size_t ratio_count = 0;
    for (const struct entry *first = entries, *end = entries; first < entries + count;
         first = end) {
        while (end < entries + count && end->place == first->place)
            end++;
        struct side *own = sides[first->place];
        own[BEFORE] = merge_repeats(comparison, first, end, true, &room);
        own[AFTER] = merge_repeats(comparison, first, end, false, &room);
        if (own[BEFORE].rates[BY_HOST].gbps > 0 && own[AFTER].rates[BY_HOST].gbps > 0)
            ratios[ratio_count++] =
                own[AFTER].rates[BY_HOST].gbps / own[BEFORE].rates[BY_HOST].gbps;
    }
    mark_untested_rows(comparison, entries, count, sides);
    bool is_simulated = comparison->runs[entries->run].is_simulated;
    struct noise noise = {host_clock_noise(ratios, ratio_count, is_simulated), is_simulated,
                          FALSE_ALARM_CHANCE / (double)identity_count};
    for (size_t i = 0; i < identity_count; i++) {
        const struct entry *only =
            sides[i][AFTER].shown ? sides[i][AFTER].shown : sides[i][BEFORE].shown;
        if (sides[i][BEFORE].shown && sides[i][AFTER].shown)
            compare_sides(comparison, sides[i], noise);
        else if (only)
            comparison_add_unmatched(comparison, only->run, only->row->identity, false);
    }
    free(repeats);
    free(ratios);
    free(sides);
}

/* `places` has a zero for each name, and is left so. */
static void compare_host(struct comparison *comparison, const json_t *run_numbers, size_t *places)
{
    struct entry *entries = NULL;
    size_t count = 0;
    size_t capacity = 0;
    size_t identity_count = 0;
    const json_t *number;
    FOR_EACH_IN (number, run_numbers) {
        size_t index = (size_t)json_integer_value(number);
        const struct run_summary *run = &comparison->runs[index];
        for (const struct row_summary *row = run->rows; row < run->rows + run->row_count; row++) {
            if (places[row->identity] == 0)
                places[row->identity] = ++identity_count;
            *APPEND(entries, count, capacity) =
                (struct entry){index, row, places[row->identity] - 1};
        }
    }
    for (size_t i = 0; i < count; i++)
        places[entries[i].row->identity] = 0;
    if (count > 0) {
        qsort(entries, count, sizeof *entries, by_place);
        compare_entries(comparison, entries, count, identity_count);
    }
    free(entries);
}

/* A later run speaks for the host only if it is of the same command, and could test the node. */
static void mark_superseded_runs(struct comparison *comparison)
{
    json_t *retested = json_object();
    for (struct run_summary *run = comparison->runs + comparison->run_count;
         run-- > comparison->runs;) {
        struct text key = text_of("%s %s", run->command, run->host);
        run->is_superseded = run->is_before &&
                             (!run->has_untested_rows || strcmp(run->verdict, "fail") != 0) &&
                             json_object_get(retested, key.text);
        if (!run->is_before &&
            (strcmp(run->verdict, "pass") == 0 || strcmp(run->verdict, "fail") == 0))
            json_object_set_new(retested, key.text, json_true());
    }
    json_decref(retested);
}

void compare_before_and_after(struct comparison *comparison)
{
    json_t *by_host = json_object();
    for (size_t i = 0; i < comparison->run_count; i++)
        json_array_append_new(
            array_under(by_host, comparison->mode == COMPARE_PAIR ? "" : comparison->runs[i].host),
            json_integer((json_int_t)i));
    size_t *places = NEW_ARRAY(size_t, json_array_size(comparison->names.texts));
    const char *host;
    json_t *run_numbers;
    json_object_foreach (by_host, host, run_numbers)
        compare_host(comparison, run_numbers, places);
    free(places);
    json_decref(by_host);
    if (comparison->run_count > 0)
        mark_superseded_runs(comparison);
}
