#include "result/advice.h"

#include <math.h>

#include "base/memory.h"
#include "result/groups.h"
#include "result/winners.h"

/* A further range must save as much as this loss at one size, or it would follow the noise. */
#define LOSS_WORTH_A_RANGE 0.02

enum {
    MOST_SIZES = 64
};

/* One route's rows with rates, by rising size. */
struct series {
    const struct result *rows[MOST_SIZES][METHOD_COUNT];
    double losses[MOST_SIZES][METHOD_COUNT]; /* INFINITY where there is no row */
    size_t size_count;
};

/* The best ranges for the sizes from some size on. */
struct choice {
    double cost;
    enum method_id method; /* of the first range */
    size_t end;
};

static uint32_t methods_that_went_wrong(const struct results *results, const struct result *like)
{
    uint32_t methods = 0;
    FOR_EACH_ROW (row, &results->rows)
        if (status_is_broken(row->status) && rows_share_set(row, like))
            methods |= 1U << row->method;
    return methods;
}

/* Files from before there were ratios have only medians. */
static double standing_of(const struct result *row)
{
    return !row ? 0 : row->ratio.value > 0 ? row->ratio.value : row->gbps.median;
}

static bool gather(const struct row_group *group, uint32_t barred_methods, struct series *series)
{
    uint32_t methods = 0;
    uint64_t last_bytes = 0;
    FOR_EACH_MEMBER (row, group) {
        if (strstr(row->warning, STREAMS_TAKE_TURNS))
            return false;
        if (!result_has_rate(row) || row->method == METHOD_COUNT || row->bytes < last_bytes)
            continue;
        methods |= 1U << row->method;
        if (barred_methods >> row->method & 1)
            continue;
        if (series->size_count == 0 || row->bytes > last_bytes) {
            if (series->size_count == MOST_SIZES)
                break;
            series->size_count++;
        }
        last_bytes = row->bytes;
        series->rows[series->size_count - 1][row->method] = row;
    }
    for (size_t size = 0; size < series->size_count; size++) {
        double best = 0;
        FOR_EACH_METHOD (method)
            best = fmax(best, standing_of(series->rows[size][method]));
        FOR_EACH_METHOD (method) {
            double standing = standing_of(series->rows[size][method]);
            series->losses[size][method] = standing > 0 ? 1 - standing / best : INFINITY;
        }
    }
    return __builtin_popcount(methods) > 1;
}

/* A stop can come before a method's first turn at the last size, which then has no fair contest. */
static void drop_unfinished_size(const struct results *results, struct series *series)
{
    if (series->size_count < 2)
        return;
    const struct result *last = NULL;
    uint32_t awaited = 0;
    FOR_EACH_METHOD (method) {
        last = last ? last : series->rows[series->size_count - 1][method];
        awaited |= (uint32_t)(series->rows[series->size_count - 2][method] != NULL) << method;
    }
    FOR_EACH_ROW (row, &results->rows)
        if (last && rows_share_set(row, last) && row->wave == last->wave &&
            row->batch == last->batch && row->bytes == last->bytes)
            awaited &= ~(1U << row->method);
    series->size_count -= awaited != 0;
}

/* choices[N][S] may use N + 1 ranges for the sizes from S on. A cost is the sum of the losses. */
static void choose(const struct series *series, struct choice choices[][MOST_SIZES])
{
    for (size_t spare = 0; spare < MOST_ADVISED_RANGES; spare++) {
        for (size_t first = 0; first < series->size_count; first++) {
            struct choice *best = &choices[spare][first];
            best->cost = INFINITY;
            FOR_EACH_METHOD (method) {
                double own_cost = 0;
                for (size_t end = first + 1; end <= series->size_count; end++) {
                    own_cost += series->losses[end - 1][method];
                    double rest_cost = end == series->size_count ? 0
                                       : spare == 0
                                           ? INFINITY
                                           : LOSS_WORTH_A_RANGE + choices[spare - 1][end].cost;
                    if (own_cost + rest_cost < best->cost)
                        *best = (struct choice){own_cost + rest_cost, method, end};
                }
            }
        }
    }
}

static void add_ranges(const struct series *series, struct advice *advice)
{
    struct choice choices[MOST_ADVISED_RANGES][MOST_SIZES];
    choose(series, choices);
    size_t spare = MOST_ADVISED_RANGES - 1;
    for (size_t first = 0; first < series->size_count && isfinite(choices[spare][first].cost);) {
        struct choice choice = choices[spare][first];
        struct advised_range range = {.first = series->rows[first][choice.method]};
        for (; first < choice.end; first++) {
            range.max_bytes = series->rows[first][choice.method]->bytes;
            range.worst_loss = fmax(range.worst_loss, series->losses[first][choice.method]);
        }
        *APPEND(advice->items, advice->count, advice->capacity) = range;
        spare -= spare > 0;
    }
}

static bool are_advised_together(const struct result *a, const struct result *b)
{
    return rows_share_series(a, b) && !result_is_gpu_total(a);
}

void advice_find(const struct results *results, struct advice *advice)
{
    *advice = (struct advice){0};
    FOR_EACH_GROUP (group, winners_are_among(results), are_advised_together) {
        struct series series = {0};
        if (!gather(&group, methods_that_went_wrong(results, group.first), &series))
            continue;
        drop_unfinished_size(results, &series);
        add_ranges(&series, advice);
    }
}
