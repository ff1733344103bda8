#include "commands/compare/comparison.h"

#include <math.h>

#include "base/memory.h"

enum {
    LEAST_FLEET_COUNT = 3
};

/* A robust z-score of 3.5 (Iglewicz and Hoaglin, 1993), in median absolute deviations. */
#define OUTLIER_DEVIATIONS (3.5 / 0.6745)

static void add_change(struct comparison *comparison, struct change change)
{
    *APPEND(comparison->changes, comparison->change_count, comparison->change_capacity) = change;
}

static void add_unmatched(struct comparison *comparison, size_t run, uint32_t identity,
                          bool is_missing)
{
    *APPEND(comparison->unmatched, comparison->unmatched_count, comparison->unmatched_capacity) =
        (struct unmatched){run, identity, is_missing};
}

static void compare_rows(struct comparison *comparison, const struct row_summary *before,
                         const struct row_summary *after)
{
    struct change change = {.run = 1,
                            .row = after,
                            .before = before,
                            .is_by_device = before->device.gbps > 0 && after->device.gbps > 0};
    struct rate was = change.is_by_device ? before->device : before->host;
    struct rate is = change.is_by_device ? after->device : after->host;
    comparison->matched_count++;
    if (was.gbps == 0 || is.gbps == 0) {
        /* Someone else's job is no regression of the node's. */
        change.is_regression = status_is_broken(after->status)
                                   ? !status_is_broken(before->status)
                                   : was.gbps > 0 && after->status == STATUS_UNAVAILABLE;
        if (before->status != after->status)
            add_change(comparison, change);
        return;
    }
    change.gbps = is.gbps;
    change.reference_gbps = was.gbps;
    change.is_regression = is.gbps < was.gbps;
    if (fabs(change_fraction(&change)) > fmax(comparison->tolerance, was.spread + is.spread))
        add_change(comparison, change);
}

static void compare_pair(struct comparison *comparison)
{
    const struct run_summary *before = &comparison->runs[0];
    const struct run_summary *after = &comparison->runs[1];
    const struct row_summary **waiting =
        NEW_ARRAY(const struct row_summary *, json_array_size(comparison->names->texts));
    for (size_t i = 0; i < before->row_count; i++)
        waiting[before->rows[i].identity] = &before->rows[i];
    for (size_t i = 0; i < after->row_count; i++) {
        uint32_t identity = after->rows[i].identity;
        if (waiting[identity])
            compare_rows(comparison, waiting[identity], &after->rows[i]);
        else
            add_unmatched(comparison, 1, identity, false);
        waiting[identity] = NULL;
    }
    for (size_t i = 0; i < before->row_count; i++)
        if (waiting[before->rows[i].identity])
            add_unmatched(comparison, 0, before->rows[i].identity, false);
    free(waiting);
}

/* The fleet's rows of one identity, or of one kind. */
struct cohort {
    size_t run_count;
    size_t last_run; /* from 1 */
    double *rates;
    size_t rate_count;
    size_t rate_capacity;
    double median_gbps;
    double deviation_gbps;
};

static struct rate judged_rate(const struct row_summary *row)
{
    return row->device.gbps > 0 ? row->device : row->host;
}

static void join_cohort(struct cohort *cohort, size_t run, double gbps)
{
    cohort->run_count += cohort->last_run != run + 1;
    cohort->last_run = run + 1;
    if (gbps != 0)
        *APPEND(cohort->rates, cohort->rate_count, cohort->rate_capacity) = gbps;
}

static void settle_cohort(struct cohort *cohort)
{
    cohort->median_gbps = median_of(cohort->rates, cohort->rate_count);
    for (size_t i = 0; i < cohort->rate_count; i++)
        cohort->rates[i] = fabs(cohort->rates[i] - cohort->median_gbps);
    cohort->deviation_gbps = median_of(cohort->rates, cohort->rate_count);
    cohort->last_run = 0;
}

static bool can_judge(const struct cohort *cohort)
{
    return cohort->run_count >= LEAST_FLEET_COUNT && cohort->rate_count >= LEAST_FLEET_COUNT;
}

static void compare_with_fleet(struct comparison *comparison, const struct cohort *cohorts,
                               size_t run, const struct row_summary *row)
{
    /* Virtual machines and mixed boards have PCI addresses of their own. */
    const struct cohort *cohort =
        &cohorts[can_judge(&cohorts[row->identity]) ? row->identity : row->kind];
    struct change change = {.run = run, .row = row, .is_by_device = row->device.gbps > 0};
    struct rate rate = judged_rate(row);
    if (!status_is_broken(row->status) && cohort->run_count < LEAST_FLEET_COUNT) {
        add_unmatched(comparison, run, row->identity, false);
        return;
    }
    comparison->matched_count++;
    if (rate.gbps == 0) {
        bool works_elsewhere = cohort->rate_count > 0;
        change.is_regression =
            status_is_broken(row->status) || (works_elsewhere && row->status == STATUS_UNAVAILABLE);
        if (change.is_regression || works_elsewhere)
            add_change(comparison, change);
        return;
    }
    change.gbps = rate.gbps;
    change.reference_gbps = cohort->median_gbps;
    change.is_regression = true;
    double noise =
        fmax(rate.spread, OUTLIER_DEVIATIONS * cohort->deviation_gbps / cohort->median_gbps);
    if (-change_fraction(&change) > fmax(comparison->tolerance, noise))
        add_change(comparison, change);
}

/* Lists what each run lacks of the identities that most of the fleet has. */
static void find_missing_rows(struct comparison *comparison, struct cohort *cohorts)
{
    uint32_t *common = NEW_ARRAY(uint32_t, json_array_size(comparison->names->texts));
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
                add_unmatched(comparison, run, common[i], true);
    }
    free(common);
}

static void compare_fleet(struct comparison *comparison)
{
    size_t name_count = json_array_size(comparison->names->texts);
    struct cohort *cohorts = NEW_ARRAY(struct cohort, name_count);
    for (size_t run = 0; run < comparison->run_count; run++) {
        for (size_t i = 0; i < comparison->runs[run].row_count; i++) {
            const struct row_summary *row = &comparison->runs[run].rows[i];
            join_cohort(&cohorts[row->identity], run, judged_rate(row).gbps);
            join_cohort(&cohorts[row->kind], run, judged_rate(row).gbps);
        }
    }
    for (size_t i = 0; i < name_count; i++)
        settle_cohort(&cohorts[i]);
    for (size_t run = 0; run < comparison->run_count; run++)
        for (size_t i = 0; i < comparison->runs[run].row_count; i++)
            compare_with_fleet(comparison, cohorts, run, &comparison->runs[run].rows[i]);
    find_missing_rows(comparison, cohorts);
    for (size_t i = 0; i < name_count; i++)
        free(cohorts[i].rates);
    free(cohorts);
}

/* Of two runs, the second is the worse only for what the first did not lack too. */
static void add_absences(struct comparison *comparison)
{
    const struct run_summary *runs = comparison->runs;
    bool is_pair = comparison->run_count < LEAST_FLEET_COUNT;
    for (size_t run = is_pair; run < comparison->run_count; run++) {
        bool is_old = is_pair && runs[0].has_absence &&
                      runs[0].absence.route == runs[1].absence.route &&
                      runs[0].row_count <= runs[1].row_count;
        struct change change = {.run = run, .row = &runs[run].absence, .is_regression = true};
        if (runs[run].has_absence && !is_old)
            add_change(comparison, change);
    }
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

bool comparison_make(struct comparison *comparison, struct error *error)
{
    const struct run_summary *first = comparison->runs;
    for (const struct run_summary *run = first; run < first + comparison->run_count; run++)
        if (run->is_simulated != first->is_simulated)
            return FAIL(error, ERROR_INPUT,
                        "%s is simulated and %s is from real hardware; they can't be compared",
                        (run->is_simulated ? run : first)->path,
                        (run->is_simulated ? first : run)->path);
    (comparison->run_count < LEAST_FLEET_COUNT ? compare_pair : compare_fleet)(comparison);
    add_absences(comparison);
    if (comparison->change_count > 1)
        qsort(comparison->changes, comparison->change_count, sizeof *comparison->changes,
              worst_first);
    return true;
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->changes);
    free(comparison->unmatched);
}
