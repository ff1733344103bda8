#include "report/matrix_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/table_parts.h"

enum {
    PLACE_LIMIT = GPU_LIMIT + 64,
    COLUMNS_PER_BLOCK = 9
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

static void print_totals(const struct result_list *totals, const struct result *like, FILE *out)
{
    for (const struct result *total = totals->items; total < totals->items + totals->count;
         total++) {
        if (!is_same_kind(total, like) || (total->resolved.executor && total->route_count == 1))
            continue;
        char label[64];
        if (total->resolved.executor)
            TEXT_FORMAT(label, "  copied by %s", total->route);
        else if (total->wave_count > 1)
            TEXT_FORMAT(label, "total of wave %" PRIu64 " of %" PRIu64, total->wave,
                        total->wave_count);
        else
            TEXT_FORMAT(label, "total of set %" PRIu64, total->set);
        fprintf(out, "%-26s %4" PRIu64 " routes at once %7s GB/s", label, total->route_count,
                format_amount(total->gbps.median).text);
        if (total->device_gbps.median > 0)
            fprintf(out, ", device %s", format_amount(total->device_gbps.median).text);
        fputc('\n', out);
    }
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
        print_totals(&results->totals, row, out);
    }
}
