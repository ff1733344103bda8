/* From the tests' rows to their figures, and from those and AMD's marks to faults. */
#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "commands/check/check.h"
#include "output/table_parts.h"
#include "result/winners.h"

static bool is_of(const struct result *row, enum acceptance_test test)
{
    return strcmp(row->pattern, ACCEPTANCE_TEST_NAMES[test]) == 0;
}

const struct pass_marks *acceptance_marks(const struct machine *machine)
{
    return machine->gpu_count > 0 ? part_of_gpu(machine->gpus[0])->marks : NULL;
}

const char *figure_name(enum test_figure figure)
{
    static const char *const NAMES[] = {[FIGURE_MEAN] = "mean",
                                        [FIGURE_TOTAL] = "total",
                                        [FIGURE_MEAN_OF_PAIRS] = "mean pair",
                                        [FIGURE_LOWEST_GPU] = "lowest GPU",
                                        [FIGURE_LOWEST_NEAR_PAIR] = "lowest pair"};
    return NAMES[figure];
}

static bool is_within_socket(const struct result *row)
{
    return row->resolved.source_gpu->numa_node == row->resolved.destination_gpu->numa_node;
}

/* The sum of the rates that count together with this row's: its GPU's, or its line's. */
static double sum_with(const struct result *like, const struct result_list *rows,
                       enum acceptance_test test, enum test_figure figure)
{
    double sum = 0;
    FOR_EACH_ROW (row, rows) {
        if (!is_of(row, test))
            continue;
        if (figure == FIGURE_LOWEST_GPU ? row->resolved.executor == like->resolved.executor
                                        : row->line == like->line)
            sum += result_judged_gbps(row).median;
    }
    return sum;
}

/* Sets the figure, and gives the slowest row that is part of it, or NULL if none is. */
static struct result *work_out_figure(const struct result_list *rows, enum acceptance_test test,
                                      struct test_outcome *outcome)
{
    enum test_figure figure = outcome->mark.figure;
    struct result *slowest = NULL;
    double sum = 0;
    double lowest = INFINITY;
    size_t count = 0;
    FOR_EACH_ROW (row, rows) {
        if (!is_of(row, test))
            continue;
        if (figure == FIGURE_LOWEST_NEAR_PAIR && !is_within_socket(row))
            continue;
        double gbps = result_judged_gbps(row).median;
        double group_gbps = figure == FIGURE_MEAN || figure == FIGURE_TOTAL
                                ? gbps
                                : sum_with(row, rows, test, figure);
        if (group_gbps < lowest ||
            (group_gbps == lowest && slowest && gbps < result_judged_gbps(slowest).median))
            slowest = row;
        lowest = fmin(lowest, group_gbps);
        sum += group_gbps;
        count++;
    }
    if (slowest)
        outcome->gbps = figure == FIGURE_TOTAL ? sum
                        : figure == FIGURE_MEAN || figure == FIGURE_MEAN_OF_PAIRS
                            ? sum / (double)count
                            : lowest;
    return slowest;
}

__attribute__((format(printf, 3, 4))) static void
set_status(struct test_outcome *outcome, enum status status, const char *format, ...)
{
    outcome->status = status;
    outcome->reason[0] = '\0';
    TEXT_APPEND_ARGUMENTS(outcome->reason, format);
    text_make_printable(outcome->reason);
}

/* Why the row's rate is not what TransferBench would measure; NULL if it is. */
static const char *flaw_of(const struct result *row)
{
    if (!result_has_rate(row))
        return row->reason;
    if (result_has_only_host_rate(row) && row->resolved.executor)
        return "the GPU's clock is unusable";
    if (row->wave_count > 1)
        return "its transfers did not fit in memory together";
    return strstr(row->warning, STREAMS_TAKE_TURNS)
               ? "its transfers took turns on the hardware queues; raise " HARDWARE_QUEUES_VARIABLE
               : NULL;
}

/* A row that went wrong outweighs one that could not run, and counts even if the run stopped. */
static void take_in_rows(const struct result_list *rows, enum acceptance_test test,
                         struct test_outcome *outcome)
{
    FOR_EACH_ROW (row, rows) {
        if (!is_of(row, test))
            continue;
        outcome->bytes = row->bytes;
        if (!flaw_of(row) || status_is_broken(outcome->status))
            continue;
        set_status(outcome, result_has_rate(row) ? STATUS_UNAVAILABLE : row->status, "%s",
                   flaw_of(row));
        outcome->has_ended |= status_is_broken(row->status);
    }
}

static void judge_test(struct checkup *checkup, enum acceptance_test test)
{
    const struct pass_marks *marks = acceptance_marks(checkup->machine);
    const struct result_list *rows = &checkup->acceptance.results.rows;
    struct test_outcome *outcome = &checkup->acceptance.outcomes[test];
    if (marks)
        outcome->mark = marks->tests[test];
    take_in_rows(rows, test, outcome);
    if (!outcome->has_ended || outcome->status != STATUS_OK)
        return;
    struct result *slowest = work_out_figure(rows, test, outcome);
    if (!marks || outcome->mark.gbps == 0)
        return;
    bool has_own_size = test == TEST_SMALL_OUT || test == TEST_SMALL_BACK;
    bool grows_with_gpus =
        outcome->mark.figure == FIGURE_TOTAL || outcome->mark.figure == FIGURE_LOWEST_GPU;
    if (!slowest) {
        set_status(outcome, STATUS_UNAVAILABLE, "AMD's mark is for two GPUs on one CPU socket");
    } else if (!has_own_size && outcome->bytes != PASS_MARK_BYTES) {
        set_status(outcome, STATUS_UNAVAILABLE,
                   "AMD's mark is for copies of %s, not %s; give -b 64M",
                   format_size(PASS_MARK_BYTES).text, format_size(outcome->bytes).text);
    } else if (grows_with_gpus && checkup->machine->gpu_count != marks->gpu_count) {
        set_status(outcome, STATUS_UNAVAILABLE,
                   "AMD's mark is for %" PRIu32 " GPUs together, and this run sees %zu",
                   marks->gpu_count, checkup->machine->gpu_count);
    } else if (outcome->gbps < outcome->mark.gbps) {
        /* Rounded down, so that a near miss never reads as the mark itself. */
        set_status(outcome, STATUS_SLOW, "%.2f GB/s (%s) is below AMD's pass mark of %g",
                   floor(outcome->gbps * 100) / 100, figure_name(outcome->mark.figure),
                   outcome->mark.gbps);
        /* compare then waits for this row to be tested again. */
        slowest->status = STATUS_SLOW;
        TEXT_FORMAT(slowest->reason, "the slowest transfer of its test, whose %s", outcome->reason);
        if (test < TEST_KERNEL_COPY)
            TEXT_APPEND(outcome->reason, "; %s gives %s GB/s", slowest->route,
                        format_amount(result_judged_gbps(slowest).median).text);
    }
}

/* These copies are not retested, so a fault names the route and no part. */
static void blame_broken_rows(struct checkup *checkup, const struct result_list *rows)
{
    FOR_EACH_ROW (row, rows) {
        if (!status_is_broken(row->status))
            continue;
        struct fault fault = path_fault(PART_ROUTE, &row->resolved, row->status);
        TEXT_FORMAT(fault.name, "route %s by %s", row->route, row->method_name);
        TEXT_FORMAT(fault.routes, "%s", row->route);
        TEXT_FORMAT(fault.message, "in test %s: %s", row->pattern, row->reason);
        checkup_add_fault(checkup, &fault);
    }
}

/* Tests that could not run for one reason share a fault. */
static void blame_tests(struct checkup *checkup, enum status status)
{
    const struct test_outcome *outcomes = checkup->acceptance.outcomes;
    for (size_t test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        size_t alike_count = 0;
        bool is_first = outcomes[test].has_ended && outcomes[test].status == status;
        for (size_t other = 0; other < ACCEPTANCE_TEST_COUNT && status != STATUS_SLOW; other++) {
            bool is_alike = outcomes[other].has_ended && outcomes[other].status == status &&
                            strcmp(outcomes[other].reason, outcomes[test].reason) == 0;
            is_first &= !is_alike || other >= test;
            alike_count += is_alike && other > test;
        }
        if (!is_first)
            continue;
        struct fault fault = {.part = PART_TEST, .status = status};
        TEXT_FORMAT(fault.name, "test %s", ACCEPTANCE_TEST_NAMES[test]);
        if (alike_count > 0)
            TEXT_APPEND(fault.name, " and %zu more", alike_count);
        TEXT_FORMAT(fault.message, "%s", outcomes[test].reason);
        checkup_add_fault(checkup, &fault);
    }
}

void acceptance_judge(struct checkup *checkup, bool has_other_users, bool allows_busy)
{
    struct acceptance *acceptance = &checkup->acceptance;
    for (enum acceptance_test test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
        struct test_outcome *outcome = &acceptance->outcomes[test];
        /* What another user does to a rate is no fault of the node's. */
        if (has_other_users && !allows_busy && outcome->has_ended && outcome->status == STATUS_OK)
            set_status(outcome, STATUS_BUSY, "someone else is using a GPU");
        judge_test(checkup, test);
        if (has_other_users && outcome->status == STATUS_SLOW)
            TEXT_APPEND(outcome->reason, "; another user may be the cause");
        checkup->was_cut_short |= !outcome->has_ended;
    }
    blame_broken_rows(checkup, &acceptance->results.rows);
    blame_broken_rows(checkup, &acceptance->results.incidents);
    blame_tests(checkup, STATUS_SLOW);
    blame_tests(checkup, STATUS_UNAVAILABLE);
    blame_tests(checkup, STATUS_BUSY);
}
