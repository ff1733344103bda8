#include "commands/bench/matrix.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "output/table_parts.h"
#include "output/wrap.h"

enum {
    PLACE_LIMIT = GPU_LIMIT + 64,
    COLUMNS_PER_BLOCK = 9,
    MOST_GPU_TOTALS = 16,
    MOST_ENGINES_NAMED = 8,
};

struct axis {
    struct place places[PLACE_LIMIT];
    size_t count;
};

struct matrix {
    struct axis sources;
    struct axis destinations;
    const struct result *cells[PLACE_LIMIT][PLACE_LIMIT];
    bool has_device_rates;
};

static bool is_same_kind(const struct result *a, const struct result *b)
{
    return a->method == b->method && a->bytes == b->bytes && a->batch == b->batch;
}

static int compare_places(struct place a, struct place b)
{
    if (a.kind != b.kind)
        return a.kind > b.kind ? -1 : 1; /* hosts first */
    return (a.index > b.index) - (a.index < b.index);
}

/* The place's position, once it has been put in order. */
static size_t axis_place(struct axis *axis, struct place place)
{
    size_t at = 0;
    while (at < axis->count && compare_places(axis->places[at], place) < 0)
        at++;
    if (axis->count < PLACE_LIMIT &&
        (at == axis->count || compare_places(axis->places[at], place) != 0)) {
        memmove(axis->places + at + 1, axis->places + at, (axis->count++ - at) * sizeof place);
        axis->places[at] = place;
    }
    return at < PLACE_LIMIT ? at : PLACE_LIMIT - 1;
}

static struct cell format_place(struct place place)
{
    struct cell cell = {"host"};
    if (place.kind != PLACE_NEAR_HOST)
        TEXT_FORMAT(cell.text, "%s%u", place.kind == PLACE_GPU ? "gpu" : "host", place.index);
    return cell;
}

/* The first pass finds the places, whose positions the second then uses. */
static void fill_matrix(struct matrix *matrix, const struct result *like, const struct result *end)
{
    memset(matrix, 0, sizeof *matrix);
    for (int pass = 0; pass < 2; pass++) {
        for (const struct result *row = like; row < end; row++) {
            if (!is_same_kind(row, like))
                continue;
            size_t source = axis_place(&matrix->sources, row->resolved.route.source);
            size_t destination = axis_place(&matrix->destinations, row->resolved.route.destination);
            if (pass == 1)
                matrix->cells[source][destination] = row;
            matrix->has_device_rates |= row->device_gbps.median > 0;
        }
    }
}

static void print_block(const struct matrix *matrix, size_t first, FILE *out)
{
    size_t end = min_u64(first + COLUMNS_PER_BLOCK, matrix->destinations.count);
    fprintf(out, "%-7s", "from/to");
    for (size_t column = first; column < end; column++)
        fprintf(out, " %7s", format_place(matrix->destinations.places[column]).text);
    for (size_t line = 0; line < matrix->sources.count; line++) {
        fprintf(out, "\n%-7s", format_place(matrix->sources.places[line]).text);
        for (size_t column = first; column < end; column++) {
            const struct result *row = matrix->cells[line][column];
            fprintf(out, " %7s",
                    row ? format_rate_or_status(row, result_judged_gbps(row).median).text : ".");
        }
    }
    fputc('\n', out);
}

static void print_total(const char *label, const struct result *total, double device_gbps,
                        FILE *out)
{
    fprintf(out, "%-31s %7" PRIu64 " %7s %7s\n", label, total->route_count,
            format_amount(total->gbps.median).text, format_amount(device_gbps).text);
}

/* A set's total is followed by those of the GPUs that copied in it. */
static void print_totals(const struct result_list *totals, const struct result *like, FILE *out)
{
    const struct result *end = totals->items + totals->count;
    bool has_heading = false;
    for (const struct result *total = totals->items; total < end; total++) {
        if (!is_same_kind(total, like) || total->resolved.executor)
            continue;
        if (!has_heading)
            fprintf(out, "\n%-31s %7s %7s %7s\n", "copied together", "routes", "GB/s", "device");
        has_heading = true;
        size_t gpu_count = 0;
        while (total + gpu_count + 1 < end && total[gpu_count + 1].resolved.executor)
            gpu_count++;
        print_total(format_set(total).text, total, gpu_count == 1 ? total[1].device_gbps.median : 0,
                    out);
        for (size_t i = 1; gpu_count > 1 && gpu_count <= MOST_GPU_TOTALS && i <= gpu_count; i++) {
            char label[48];
            TEXT_FORMAT(label, "  by %s", total[i].route);
            if (total[i].route_count > 1)
                print_total(label, &total[i], total[i].device_gbps.median, out);
        }
    }
}

/* The slowest and fastest routes, and the engines where there are few enough to name. */
static void print_extremes(const struct result *like, const struct result *end, FILE *out)
{
    const struct result *slowest = NULL;
    const struct result *fastest = NULL;
    char engines[1024] = "";
    size_t count = 0;
    for (const struct result *row = like; row < end; row++) {
        if (!is_same_kind(row, like) || !result_has_rate(row))
            continue;
        double gbps = result_judged_gbps(row).median;
        slowest = !slowest || gbps < result_judged_gbps(slowest).median ? row : slowest;
        fastest = !fastest || gbps > result_judged_gbps(fastest).median ? row : fastest;
        if (++count <= MOST_ENGINES_NAMED && row->rule[0])
            TEXT_APPEND(engines, "%s%s=%s", count > 1 ? " " : "", row->route,
                        format_engines(&row->settings).text);
    }
    if (count > 2)
        fprintf(out, "slowest  %s at %s; fastest %s at %s\n", slowest->route,
                format_amount(result_judged_gbps(slowest).median).text, fastest->route,
                format_amount(result_judged_gbps(fastest).median).text);
    if (engines[0] && count <= MOST_ENGINES_NAMED)
        print_wrapped(out, "engines", 9, engines);
    if (like->wave_count > 1)
        fprintf(out,
                "waves    These routes did not all run at once: memory or queue slots call for\n"
                "         %" PRIu64 " waves. --format json gives the wave of each route.\n",
                like->wave_count);
}

static bool is_first_that_ran(const struct result *row, const struct result *first)
{
    for (const struct result *earlier = row; earlier-- > first;)
        if (is_same_kind(earlier, row) && earlier->status != STATUS_UNAVAILABLE)
            return false;
    return row->status != STATUS_UNAVAILABLE;
}

void matrix_table_print(const struct results *results, FILE *out)
{
    static struct matrix matrix;
    const struct result *first = results->rows.items;
    const struct result *end = first + results->rows.count;
    for (const struct result *row = first; row < end; row++) {
        if (!is_first_that_ran(row, first))
            continue;
        const struct result *like = first;
        while (!is_same_kind(like, row))
            like++;
        fill_matrix(&matrix, like, end);
        fprintf(out, "\n%s, %s, %s", row->pattern, METHOD_NAMES[row->method],
                format_size(row->bytes).text);
        if (row->batch > 1)
            fprintf(out, " x %" PRIu64, row->batch);
        fprintf(out, "%s: GB/s by the %s clock\n", row->resolved.route.pull ? ", pull" : "",
                matrix.has_device_rates ? "GPU's" : "host's");
        for (size_t column = 0; column < matrix.destinations.count; column += COLUMNS_PER_BLOCK)
            print_block(&matrix, column, out);
        print_extremes(like, end, out);
        print_totals(&results->totals, row, out);
    }
}
