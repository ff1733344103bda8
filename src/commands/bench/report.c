#include "commands/bench/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/bench/matrix.h"
#include "output/table_parts.h"
#include "output/wrap.h"

/* The rows of one route, which lie together. */
struct section {
    const struct result *first;
    const struct result *end;
};

static void print_rates(const struct result *row, FILE *out)
{
    char spread[16] = "";
    if (row && result_has_rate(row)) {
        double percent = 100 * summary_spread(row->gbps);
        TEXT_FORMAT(spread, "%.0f%%", percent < 99 ? percent : 99);
    }
    fprintf(out, " %7s%4s %6s", row ? format_rate_or_status(row, row->gbps.median).text : "",
            spread, row && result_has_rate(row) ? format_amount(row->device_gbps.median).text : "");
}

static void print_side_by_side(struct section section, FILE *out)
{
    bool has_column[METHOD_COUNT] = {0};
    bool has_any = false;
    for (const struct result *row = section.first; row < section.end; row++) {
        has_column[row->method] |= row->status != STATUS_UNAVAILABLE;
        has_any |= has_column[row->method];
    }
    if (!has_any) {
        print_wrapped(out, "  n/a", 11, section.first->reason);
        return;
    }
    fprintf(out, "%12s", "");
    for (enum method_id method = 0; method < METHOD_COUNT; method++)
        if (has_column[method])
            fprintf(out, " %18s", METHOD_NAMES[method]);
    fprintf(out, "\n%12s", "size");
    for (enum method_id method = 0; method < METHOD_COUNT; method++)
        if (has_column[method])
            fprintf(out, " %7s%4s %6s", "GB/s", "+-", "device");
    for (const struct result *row = section.first; row < section.end;) {
        const struct result *by_method[METHOD_COUNT] = {0};
        uint64_t bytes = row->bytes;
        for (; row < section.end && row->bytes == bytes; row++)
            by_method[row->method] = row;
        fprintf(out, "\n%12s", format_size(bytes).text);
        for (enum method_id method = 0; method < METHOD_COUNT; method++)
            if (has_column[method])
                print_rates(by_method[method], out);
    }
    fputc('\n', out);
}

static void print_batches(struct section section, FILE *out)
{
    fprintf(out, "%10s %7s %-8s %7s%4s %6s %10s %8s %12s\n", "block", "batch", "method", "GB/s",
            "+-", "device", "prepare us", "post us", "transfer us");
    for (const struct result *row = section.first; row < section.end; row++) {
        if (row->status == STATUS_UNAVAILABLE)
            continue;
        fprintf(out, "%10s %7" PRIu64 " %-8s", format_size(row->bytes).text, row->batch,
                METHOD_NAMES[row->method]);
        print_rates(row, out);
        fprintf(out, " %10s %8s %12s\n", format_amount(row->prepare_us).text,
                format_amount(row->post_us).text, format_amount(row->transfer_us).text);
    }
}

static void print_sections(const struct result_list *rows, FILE *out)
{
    const struct result *last = rows->items + rows->count;
    for (struct section section = {rows->items, rows->items}; section.first < last;
         section.first = section.end) {
        bool has_batches = false;
        for (; section.end < last && section.end->set == section.first->set; section.end++)
            has_batches |= section.end->batch > 1;
        table_print_route(section.first, out);
        table_print_paths(section.first, section.end, out);
        (has_batches ? print_batches : print_side_by_side)(section, out);
    }
}

static bool are_all_alike(const struct winners *winners)
{
    const struct winner *first = winners->items;
    for (const struct winner *other = first; other < first + winners->count; other++)
        if (other->methods != first->methods || other->max_bytes != first->max_bytes ||
            other->first->bytes != first->first->bytes ||
            other->first->batch != first->first->batch)
            return false;
    return true;
}

static void print_winners(const struct winners *winners, bool simulated, FILE *out)
{
    if (winners->count > 0)
        fprintf(out, "\nFastest by the host's clock%s:\n",
                simulated ? " (SIMULATED: this ranks the simulator's own speed)" : "");
    const size_t most_alike_listed = 4;
    bool in_one_line = winners->count > most_alike_listed && are_all_alike(winners);
    for (const struct winner *winner = winners->items;
         winner < winners->items + (in_one_line ? 1 : winners->count); winner++) {
        const struct result *row = winner->first;
        char series[64];
        char sizes[80];
        TEXT_FORMAT(series, "%s",
                    in_one_line            ? "everywhere"
                    : row->route_count > 0 ? format_set(row).text
                                           : row->route);
        if (row->batch > 1)
            TEXT_APPEND(series, " x %" PRIu64, row->batch);
        TEXT_FORMAT(sizes, "%s", format_size(row->bytes).text);
        if (winner->max_bytes != row->bytes)
            TEXT_APPEND(sizes, " to %s", format_size(winner->max_bytes).text);
        fprintf(out, "  %-18s %-20s", series, sizes);
        const char *separator = is_power_of_two(winner->methods) ? " " : " tie: ";
        for (enum method_id method = 0; method < METHOD_COUNT; method++) {
            if (winner->methods >> method & 1) {
                fprintf(out, "%s%s", separator, METHOD_NAMES[method]);
                separator = ", ";
            }
        }
        fputc('\n', out);
    }
}

void bench_table_print(const struct machine *machine, const struct results *results,
                       const struct winners *winners, bool as_matrices, FILE *out)
{
    fputs("GB/s is the median by the host's clock, with bytes counted once; +- is the range\n"
          "between its quartiles; device is the median by the GPU's clock.\n",
          out);
    const struct result *first = results->rows.items;
    if (results->rows.count > 0 && first->row_bytes)
        fprintf(out, "Copies are strided: rows of %s, %s apart.\n",
                format_size(first->row_bytes).text, format_size(first->pitch_bytes).text);
    if (results->rows.count > 0 && first->memory != MEMORY_COARSE)
        fprintf(out, "GPU memory is of the kind '%s'.\n", MEMORY_KIND_NAMES[first->memory]);
    if (as_matrices)
        matrix_table_print(results, out);
    else
        print_sections(&results->rows, out);
    table_print_notes(&results->rows, machine->simulated, out);
    print_winners(winners, machine->simulated, out);
}
