#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/bench/bench.h"
#include "output/table.h"
#include "output/table_parts.h"

enum {

    MOST_GPU_TOTALS = 16,
    MOST_ENGINES_NAMED = 8,
};

struct matrix {
    struct axis sources;
    struct axis destinations;
    const struct result *cells[AXIS_LIMIT + 1][AXIS_LIMIT + 1];
    bool by_host; /* since some route has no rate by the GPU's clock */
    bool has_run; /* on any route */
};

static bool is_same_kind(const struct result *a, const struct result *b)
{
    return a->method == b->method && a->bytes == b->bytes && a->batch == b->batch;
}

/* The first pass finds the places, whose positions the second then uses. */
static void fill_matrix(struct matrix *matrix, const struct row_group *rows)
{
    memset(matrix, 0, sizeof *matrix);
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH_MEMBER (row, rows) {
            size_t source = axis_place(&matrix->sources, result_route_ends(row).source);
            size_t destination =
                axis_place(&matrix->destinations, result_route_ends(row).destination);
            if (pass == 1)
                matrix->cells[source][destination] = row;
            matrix->by_host |= result_has_only_host_rate(row);
            matrix->has_run |= row->status != STATUS_UNAVAILABLE;
        }
        axis_sort(&matrix->sources);
        axis_sort(&matrix->destinations);
    }
}

static double gbps_of(const struct matrix *matrix, const struct result *row)
{
    return result_gbps_by(row, matrix->by_host).median;
}

static void print_matrix(const struct matrix *matrix, FILE *out)
{
    struct table table = {.layout = "l|r"};
    table_add(&table, "from/to");
    for (size_t column = 0; column < matrix->destinations.count; column++)
        table_add(&table, "\t%s", matrix->destinations.names[column]);
    for (size_t line = 0; line < matrix->sources.count; line++) {
        table_add(&table, "\n%s", matrix->sources.names[line]);
        for (size_t column = 0; column < matrix->destinations.count; column++) {
            const struct result *row = matrix->cells[line][column];
            table_add(&table, "\t%s",
                      row ? format_rate_or_status(row, gbps_of(matrix, row)).text : ".");
        }
    }
    table_print(&table, out);
}

/* A set's total is followed by those of the GPUs that copied in it. */
static void print_totals(const struct results *results, const struct result *like, FILE *out)
{
    const struct result_list *totals = &results->totals;
    struct table table = {.layout = "lrrr"};
    FOR_EACH_ROW (total, totals) {
        if (!is_same_kind(total, like) || result_is_gpu_total(total))
            continue;
        size_t gpu_count = 0;
        while (total + gpu_count + 1 < totals->items + totals->count &&
               result_is_gpu_total(&total[gpu_count + 1]))
            gpu_count++;
        table_add(&table, "%s\n%s\t%" PRIu64 "\t%s\t%s",
                  table.text ? ""
                             : "\ncopied together\troutes\tGB/s, host's clock\tGB/s, GPU's clock",
                  format_set(results, total).text, total->route_count,
                  format_amount(total->gbps.median).text,
                  format_amount(gpu_count == 1 ? total[1].device_gbps.median : 0).text);
        for (size_t i = 1; gpu_count > 1 && gpu_count <= MOST_GPU_TOTALS && i <= gpu_count; i++)
            if (total[i].route_count > 1)
                table_add(&table, "\n  by %s\t%" PRIu64 "\t%s\t%s", total[i].route,
                          total[i].route_count, format_amount(total[i].gbps.median).text,
                          format_amount(total[i].device_gbps.median).text);
    }
    table_print(&table, out);
}

/* The mean, the slowest and fastest routes, and the engines where there are few enough to name. */
static void print_extremes(const struct matrix *matrix, const struct row_group *rows, FILE *out)
{
    const struct result *slowest = NULL;
    const struct result *fastest = NULL;
    char engines[1024] = "";
    size_t count = 0;
    double sum_gbps = 0;
    FOR_EACH_MEMBER (row, rows) {
        if (!result_has_rate(row))
            continue;
        double gbps = gbps_of(matrix, row);
        sum_gbps += gbps;
        slowest = !slowest || gbps < gbps_of(matrix, slowest) ? row : slowest;
        fastest = !fastest || gbps > gbps_of(matrix, fastest) ? row : fastest;
        if (++count <= MOST_ENGINES_NAMED && row->rule[0])
            TEXT_APPEND(engines, "%s%s=%s", count > 1 ? " " : "", row->route,
                        format_engines(&row->settings).text);
    }
    if (count > 1)
        fprintf(out, "mean     %s over %zu routes\n", format_amount(sum_gbps / (double)count).text,
                count);
    if (count > 2)
        fprintf(out, "slowest  %s at %s; fastest %s at %s\n", slowest->route,
                format_amount(gbps_of(matrix, slowest)).text, fastest->route,
                format_amount(gbps_of(matrix, fastest)).text);
    if (engines[0] && count <= MOST_ENGINES_NAMED)
        print_wrapped(out, "engines", 9, engines);
    if (rows->first->wave_count > 1)
        fprintf(out,
                "waves    These routes did not all run at once: memory or queue slots call for\n"
                "         %" PRIu64 " waves. --format json gives the wave of each route.\n",
                rows->first->wave_count);
}

void bench_print_matrices(const struct results *results, FILE *out)
{
    static struct matrix matrix;
    FOR_EACH_GROUP (rows, &results->rows, is_same_kind) {
        const struct result *row = rows.first;
        fill_matrix(&matrix, &rows);
        if (!matrix.has_run)
            continue;
        fprintf(out, "\n%s, %s, %s", row->pattern, METHOD_NAMES[row->method],
                format_size(row->bytes).text);
        if (row->batch > 1)
            fprintf(out, " x %" PRIu64, row->batch);
        fprintf(out, "%s: GB/s by the %s clock\n", row->resolved.route.pull ? ", pull" : "",
                matrix.by_host ? "host's" : "GPU's");
        print_matrix(&matrix, out);
        print_extremes(&matrix, &rows, out);
        print_totals(results, row, out);
    }
}
