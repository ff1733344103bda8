#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "commands/net/net.h"
#include "output/table.h"
#include "output/table_parts.h"
#include "result/document.h"
#include "topology/nics.h"

static json_t *text_or_null(const char *text)
{
    return text[0] ? json_printable(text) : json_null();
}

void net_add_ranks(const struct coordinator *coordinator, json_t *document)
{
    json_t *ranks = json_array();
    for (uint32_t rank = 0; rank < coordinator->self->net_plan.rank_count; rank++) {
        const struct rank_placement *placement = &coordinator->members[rank].hello.placement;
        json_array_append_new(
            ranks,
            json_pack("{si so so so so so so so}", "rank", (int)rank, "host",
                      json_printable(placement->host), "gpu", text_or_null(placement->gpu), "pci",
                      text_or_null(placement->gpu_pci), "nic", text_or_null(placement->nic),
                      "net_devices", text_or_null(placement->net_devices), "line_gbps",
                      placement->line_gbps > 0 ? json_real(placement->line_gbps) : json_null(),
                      "ucx", json_printable(placement->ucx_version)));
    }
    json_object_set_new(document, "ranks", ranks);
    document_set_version(document, "ucx", coordinator->members[0].hello.placement.ucx_version);
}

static void print_ranks(const struct coordinator *coordinator, FILE *out)
{
    struct table table = {.layout = "rlllrl"};
    table_add(&table, "\nrank\thost\tGPU\tNIC\tline Gb/s\tUCX");
    for (uint32_t rank = 0; rank < coordinator->self->net_plan.rank_count; rank++) {
        const struct rank_placement *placement = &coordinator->members[rank].hello.placement;
        table_add(&table, "\n%u\t%s\t%s %s\t%s", rank, placement->host,
                  placement->gpu[0] ? placement->gpu : "-", placement->gpu_pci,
                  placement->nic[0] ? placement->nic : "any");
        table_add(&table, placement->line_gbps > 0 ? "\t%g" : "\t-",
                  placement->line_gbps * BITS_PER_BYTE);
        table_add(&table, "\t%s", placement->ucx_version);
    }
    table_print(&table, out);
}

/* A path is shown above the first size that took it. */
static void print_rows(const struct row_group *rows, FILE *out)
{
    struct table table = {.layout = "rrrrrrr"};
    const char *path = "unknown";
    table_add(&table, "block\tbatch\tGB/s\t+-\tof line\tmedian us\tp99 us");
    FOR_EACH_MEMBER (row, rows) {
        bool is_total = row->route_count > 0;
        if (!is_total && row->copy_count > 0 && strcmp(path, row->path) != 0)
            table_add(&table, "\n  %s", path = row->path);
        table_add(&table, "\n%s\t%" PRIu64 "\t%s", format_size(row->bytes).text, row->batch,
                  format_rate_and_spread(row).text);
        table_add(&table,
                  result_has_rate(row) && row->link_share > 0 && !is_total ? "\t%.1f%%" : "\t-",
                  100 * row->link_share);
        table_add(&table, "\t%s\t%s", format_amount(row->p50_us).text,
                  format_amount(row->p99_us).text);
    }
    table_print(&table, out);
}

void net_print(const struct coordinator *coordinator, const struct results *results, FILE *out)
{
    const struct result_list *rows = &results->rows;
    const struct machine *machine = coordinator->self->machine;

    fputs("GB/s is the median rate, timed by the rank that starts the copy. Each byte\n"
          "counts once. +- is the spread over the middle half of the copies. The line rate\n"
          "is that of the slower NIC.\n",
          out);
    print_ranks(coordinator, out);
    FOR_EACH_GROUP (route, rows, rows_share_route) {
        const struct result *row = route.first;
        fprintf(out, "\n%s  %s -> %s", row->route, row->source.host, row->destination.host);
        if (row->link_sharer_count > 1)
            fprintf(out, ", one of %" PRIu64 " routes on a NIC", row->link_sharer_count);
        fputc('\n', out);
        print_rows(&route, out);
    }
    FOR_EACH_GROUP (all, &results->totals, rows_share_route) {
        fputs("\nall  every route together, over the time of the slowest\n", out);
        print_rows(&all, out);
    }
    table_print_notes(results, machine->simulated, out);
}
