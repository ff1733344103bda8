/* Each run of a fleet against the fleet's better half, so that a fault which many share still
 * shows. */
#include "base/memory.h"
#include "commands/compare/comparison.h"

/*
 * A robust z-score of 3.5 (Iglewicz and Hoaglin, 1993). Of normal values, the upper quartile is
 * 0.67 standard deviations above the mean, and the upper half lies a median of 0.38 from it.
 */
#define OUTLIER_DEVIATIONS ((3.5 + 0.67) / 0.38)

struct cohort_rates {
    double *items;
    size_t count;
    size_t capacity;
    double reference_gbps;
    double deviation; /* as a fraction of that */
};

/* The fleet's rows of one identity, or of one kind. */
struct cohort {
    size_t run_count;
    size_t last_run; /* from 1 */
    struct cohort_rates rates[CLOCK_COUNT];
};

static void join_cohort(struct cohort *cohort, size_t run, const struct row_summary *row)
{
    cohort->run_count += cohort->last_run != run + 1;
    cohort->last_run = run + 1;
    for (enum clock_id clock = 0; clock < CLOCK_COUNT; clock++) {
        struct cohort_rates *rates = &cohort->rates[clock];
        if (row->rates[clock].gbps > 0)
            *APPEND(rates->items, rates->count, rates->capacity) = row->rates[clock].gbps;
    }
}

static void settle_rates(struct cohort_rates *rates)
{
    if (rates->count == 0)
        return;
    sort_values(rates->items, rates->count);
    rates->reference_gbps = rates->items[(3 * rates->count - 1) / 4];
    size_t half = rates->count / 2;
    for (size_t i = half; i < rates->count; i++)
        rates->items[i] = fabs(rates->items[i] / rates->reference_gbps - 1);
    rates->deviation = median_of(rates->items + half, rates->count - half);
    free(rates->items);
    rates->items = NULL;
}

static size_t least_cohort_count(const struct comparison *comparison)
{
    return comparison->run_count > 2 ? 3 : 2;
}

/* Virtual machines and mixed boards have PCI addresses of their own. */
static const struct cohort *cohort_of(const struct comparison *comparison,
                                      const struct cohort *cohorts, const struct row_summary *row)
{
    const struct cohort *own = &cohorts[row->cohort];
    size_t rate_count = max_u64(own->rates[BY_HOST].count, own->rates[BY_DEVICE].count);
    return rate_count >= least_cohort_count(comparison) ? own : &cohorts[row->kind];
}

static void compare_row(struct comparison *comparison, const struct cohort *cohort,
                        struct change change, double host_noise)
{
    const struct row_summary *row = change.row;
    if (!status_is_broken(row->status) && cohort->run_count < least_cohort_count(comparison)) {
        comparison_add_unmatched(comparison, change.run, row->identity, false);
        return;
    }
    comparison->matched_count++;
    if (row->rates[BY_HOST].gbps == 0 && row->rates[BY_DEVICE].gbps == 0) {
        bool works_elsewhere = cohort->rates[BY_HOST].count + cohort->rates[BY_DEVICE].count > 0;
        change.is_regression =
            status_is_broken(row->status) || (works_elsewhere && row->status == STATUS_UNAVAILABLE);
        if (change.is_regression || works_elsewhere)
            comparison_add_change(comparison, change);
        return;
    }
    for (change.clock = 0; change.clock < CLOCK_COUNT; change.clock++) {
        const struct cohort_rates *fleet = &cohort->rates[change.clock];
        struct rate rate = row->rates[change.clock];
        change.gbps = rate.gbps;
        change.reference_gbps = fleet->reference_gbps;
        /* The reference lies about two deviations above a typical healthy host. */
        double noise = fmax(fmax(rate.spread, OUTLIER_DEVIATIONS * fleet->deviation),
                            change.clock == BY_HOST ? host_noise : 0);
        change.is_regression =
            rate.gbps > 0 &&
            -change_fraction(&change) > fmax(comparison->tolerance + 2 * fleet->deviation, noise);
        if (change.is_regression) {
            comparison_add_change(comparison, change);
            return;
        }
    }
}

static void compare_run(struct comparison *comparison, const struct cohort *cohorts, size_t index)
{
    const struct run_summary *run = &comparison->runs[index];
    double *ratios = NEW_ARRAY(double, run->row_count);
    size_t ratio_count = 0;
    for (const struct row_summary *row = run->rows; row < run->rows + run->row_count; row++) {
        double reference_gbps = cohort_of(comparison, cohorts, row)->rates[BY_HOST].reference_gbps;
        /* A row that is its own reference says nothing about the noise. */
        if (row->rates[BY_HOST].gbps > 0 && row->rates[BY_HOST].gbps != reference_gbps)
            ratios[ratio_count++] = row->rates[BY_HOST].gbps / reference_gbps;
    }
    double host_noise = host_clock_noise(ratios, ratio_count, run->is_simulated);
    free(ratios);
    for (const struct row_summary *row = run->rows; row < run->rows + run->row_count; row++)
        compare_row(comparison, cohort_of(comparison, cohorts, row),
                    (struct change){.run = index, .row = row}, host_noise);
}

/* Lists what each run lacks of the identities that most of the fleet has. */
static void find_missing_rows(struct comparison *comparison, struct cohort *cohorts)
{
    uint32_t *common = NEW_ARRAY(uint32_t, json_array_size(comparison->names.texts));
    size_t common_count = 0;
    for (size_t run = 0; run < comparison->run_count; run++) {
        for (size_t i = 0; i < comparison->runs[run].row_count; i++) {
            uint32_t identity = comparison->runs[run].rows[i].identity;
            if (2 * cohorts[identity].run_count <= comparison->run_count ||
                cohorts[identity].last_run == SIZE_MAX)
                continue;
            cohorts[identity].last_run = SIZE_MAX;
            common[common_count++] = identity;
        }
    }
    for (size_t run = 0; run < comparison->run_count; run++) {
        for (size_t i = 0; i < comparison->runs[run].row_count; i++)
            cohorts[comparison->runs[run].rows[i].identity].last_run = run + 1;
        for (size_t i = 0; i < common_count; i++)
            if (cohorts[common[i]].last_run != run + 1)
                comparison_add_unmatched(comparison, run, common[i], true);
    }
    free(common);
}

void compare_fleet(struct comparison *comparison)
{
    size_t name_count = json_array_size(comparison->names.texts);
    struct cohort *cohorts = NEW_ARRAY(struct cohort, name_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        for (size_t i = 0; i < comparison->runs[run].row_count; i++) {
            const struct row_summary *row = &comparison->runs[run].rows[i];
            join_cohort(&cohorts[row->identity], run, &(struct row_summary){0}); /* only counted */
            join_cohort(&cohorts[row->cohort], run, row);
            join_cohort(&cohorts[row->kind], run, row);
        }
    }
    for (size_t i = 0; i < name_count * CLOCK_COUNT; i++)
        settle_rates(&cohorts[i / CLOCK_COUNT].rates[i % CLOCK_COUNT]);
    for (size_t run = 0; run < comparison->run_count; run++)
        compare_run(comparison, cohorts, run);
    find_missing_rows(comparison, cohorts);
    free(cohorts);
}
