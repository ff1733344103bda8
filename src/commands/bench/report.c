#include <inttypes.h>

#include "base/units.h"
#include "commands/bench/bench.h"
#include "output/table.h"
#include "output/table_parts.h"

static void add_rates(struct table *table, const struct result *row)
{
    table_add(table, "\t%s\t%s", row ? format_rate_and_spread(row).text : "\t",
              row && result_has_rate(row) ? format_amount(row->device_gbps.median).text : "");
}

static void print_side_by_side(const struct row_group *route, FILE *out)
{
    uint32_t methods = 0;
    FOR_EACH_MEMBER (row, route)
        methods |= (uint32_t)(row->status != STATUS_UNAVAILABLE) << row->method;
    if (methods == 0) {
        print_wrapped(out, "  n/a", 11, route->first->reason);
        return;
    }
    struct table table = {.layout = "r|rrr"};
    table_add(&table, "\t" SPAN "%s\nsize", format_methods(methods, "\t\t\t" SPAN).text);
    for (int i = 0; i < __builtin_popcount(methods); i++)
        table_add(&table, "\tGB/s\t+-\tdevice");
    for (const struct result *row = route->first;
         row < route->end && rows_share_set(row, route->first);) {
        const struct result *by_method[METHOD_COUNT] = {0};
        const struct result *first = row;
        for (; row < route->end && rows_share_set(row, first) && row->bytes == first->bytes; row++)
            by_method[row->method] = row;
        table_add(&table, "\n%s", format_size(first->bytes).text);
        FOR_EACH_METHOD (method)
            if (methods >> method & 1)
                add_rates(&table, by_method[method]);
    }
    table_print(&table, out);
}

static void print_route(const struct row_group *route, FILE *out)
{
    bool has_batches = false;
    FOR_EACH_MEMBER (row, route)
        has_batches |= row->batch > 1;
    table_print_route(route->first, out);
    table_print_paths(route, out);
    if (!has_batches) {
        print_side_by_side(route, out);
        return;
    }
    struct table table = {.layout = "rrlrrrrrr"};
    table_add(&table, "block\tbatch\tmethod\tGB/s\t+-\tdevice\tprepare us\tpost us\ttransfer us");
    FOR_EACH_MEMBER (row, route) {
        if (row->status == STATUS_UNAVAILABLE)
            continue;
        table_add(&table, "\n%s\t%" PRIu64 "\t%s", format_size(row->bytes).text, row->batch,
                  row->method_name);
        add_rates(&table, row);
        table_add(&table, "\t%s\t%s\t%s", format_amount(row->prepare_us).text,
                  format_amount(row->post_us).text, format_amount(row->transfer_us).text);
    }
    table_print(&table, out);
}

void bench_print(const struct machine *machine, const struct results *results, bool as_matrices,
                 FILE *out)
{
    /* Each matrix names its own clock. */
    fputs(as_matrices ? "Rates are medians. Each byte counts once.\n" : RATE_LEGEND, out);
    const struct result *first = results->rows.items;
    if (results->rows.count > 0 && first->row_bytes)
        fprintf(out, "Copies are strided: rows of %s, %s apart.\n",
                format_size(first->row_bytes).text, format_size(first->pitch_bytes).text);
    if (results->rows.count > 0 && first->memory != MEMORY_COARSE)
        fprintf(out, "GPU memory is of the kind '%s'.\n", MEMORY_KIND_NAMES[first->memory]);
    if (results->rows.count > 0 && first->is_prelaunched)
        fputs("Copies are queued ahead, and timed from the store that releases them.\n", out);
    if (as_matrices)
        bench_print_matrices(results, out);
    else
        FOR_EACH_GROUP (route, &results->rows, rows_share_set)
            print_route(&route, out);
    table_print_notes(results, machine->simulated, out);
    struct table advice = table_of_advice(results);
    if (advice.text)
        fprintf(out, "\nAdvice, by the host's clock%s:\n",
                machine->simulated ? " (SIMULATED: this ranks the simulator's own speed)" : "");
    table_print(&advice, out);
}
