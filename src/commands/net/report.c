#include "commands/net/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "output/table_parts.h"
#include "output/wrap.h"
#include "topology/nics.h"

static json_t *text_or_null(const char *text)
{
    return text[0] ? json_printable(text) : json_null();
}

void document_add_ranks(json_t *document, const struct team *team)
{
    json_t *ranks = json_array();
    for (uint32_t rank = 0; rank < team->station->scheme.rank_count; rank++) {
        const struct seat *seat = &team->members[rank].card.seat;
        json_array_append_new(
            ranks, json_pack("{si so so so so so so so}", "rank", (int)rank, "host",
                             json_printable(seat->host), "gpu", text_or_null(seat->gpu), "pci",
                             text_or_null(seat->gpu_pci), "nic", text_or_null(seat->nic),
                             "net_devices", text_or_null(seat->net_devices), "line_gbps",
                             seat->line_gbps > 0 ? json_real(seat->line_gbps) : json_null(), "ucx",
                             json_printable(seat->ucx_version)));
    }
    json_object_set_new(document, "ranks", ranks);
    document_set_version(document, "ucx", team->members[0].card.seat.ucx_version);
}

static void print_ranks(const struct team *team, FILE *out)
{
    fprintf(out, "\n%4s  %-20s %-18s %-14s %9s  %s\n", "rank", "host", "GPU", "NIC", "line Gb/s",
            "UCX");
    for (uint32_t rank = 0; rank < team->station->scheme.rank_count; rank++) {
        const struct seat *seat = &team->members[rank].card.seat;
        char gpu[48] = "-";
        char line[32] = "-";
        if (seat->gpu[0])
            TEXT_FORMAT(gpu, "%s %s", seat->gpu, seat->gpu_pci);
        if (seat->line_gbps > 0)
            TEXT_FORMAT(line, "%g", seat->line_gbps * BITS_PER_BYTE);
        fprintf(out, "%4u  %-20s %-18s %-14s %9s  %s\n", rank, seat->host, gpu,
                seat->nic[0] ? seat->nic : "any", line, seat->ucx_version);
    }
}

static void print_row(const struct result *row, FILE *out)
{
    char spread[16] = "";
    char share[16] = "-";
    if (result_has_rate(row)) {
        double percent = 100 * summary_spread(row->gbps);
        TEXT_FORMAT(spread, "%.0f%%", percent < 99 ? percent : 99);
    }
    if (result_has_rate(row) && row->link_share > 0 && row->route_count == 0)
        TEXT_FORMAT(share, "%.1f%%", 100 * row->link_share);
    fprintf(out, "%12s %7" PRIu64 " %9s %4s %9s %10s %10s\n", format_size(row->bytes).text,
            row->batch, format_rate_or_status(row, row->gbps.median).text, spread, share,
            format_amount(row->p50_us).text, format_amount(row->p99_us).text);
}

/* A path is shown above the first size that took it. */
static void print_rows(const struct result_list *rows, const char *route, FILE *out)
{
    const char *path = "unknown";
    fprintf(out, "%12s %7s %9s %4s %9s %10s %10s\n", "block", "batch", "GB/s", "+-", "of line",
            "median us", "p99 us");
    for (const struct result *row = rows->items; row < rows->items + rows->count; row++) {
        if (strcmp(row->route, route) != 0)
            continue;
        if (row->route_count == 0 && row->copy_count > 0 && strcmp(path, row->path) != 0)
            print_wrapped(out, "", 2, path = row->path);
        print_row(row, out);
    }
}

static bool is_first_of_route(const struct result_list *rows, const struct result *row)
{
    const struct result *first = rows->items;
    while (strcmp(first->route, row->route) != 0)
        first++;
    return first == row;
}

void net_table_print(const struct team *team, const struct results *results, FILE *out)
{
    const struct result_list *rows = &results->rows;
    const struct machine *machine = team->station->machine;
    table_print_heading(machine, out);
    fputs("GB/s is the median by the clock of the rank that posts, with bytes counted once;\n"
          "+- is the range between its quartiles; the line is the slower NIC's.\n",
          out);
    print_ranks(team, out);
    for (size_t i = 0; i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        if (!is_first_of_route(rows, row))
            continue;
        fprintf(out, "\n%s  %s -> %s", row->route, row->source.host, row->destination.host);
        if (row->link_sharer_count > 1)
            fprintf(out, ", one of %" PRIu64 " routes on a NIC", row->link_sharer_count);
        fputc('\n', out);
        print_rows(rows, row->route, out);
    }
    if (results->totals.count > 0) {
        fputs("\nall  every route together, over the time of the slowest\n", out);
        print_rows(&results->totals, "all", out);
    }
    table_print_notes(rows, machine->simulated, out);
}
