/* The table for a list of transfers: a block for each line, with its trials one after another. */
#include <inttypes.h>

#include "base/units.h"
#include "commands/transfers/transfer_list.h"
#include "output/table_parts.h"

/* The usual kinds are left unsaid. */
static struct text format_end(const char *place, const char *memory)
{
    size_t kind = name_index(ALL_MEMORY_NAMES, memory);
    bool is_usual = kind == MEMORY_COARSE || kind == MEMORY_PINNED || kind == MEMORY_NONE;
    return text_of("%s%s%s", place, is_usual ? "" : " ", is_usual ? "" : memory);
}

/* The method, and its engines or width. */
static struct text format_manner(const struct result *row)
{
    const struct copy_settings *settings = &row->settings;
    uint32_t width = settings->kernel.group_count + settings->thread_count + settings->piece_count;
    struct text cell = text_of("%s", row->method_name);
    if (settings->engine_count > 0)
        TEXT_APPEND(cell.text, " e%s", format_engines(settings).text);
    else if (width > 0)
        TEXT_APPEND(cell.text, " x%" PRIu32, width);
    return cell;
}

static bool is_same_trial(const struct result *a, const struct result *b)
{
    return a->set == b->set && a->wave == b->wave && a->trial == b->trial;
}

static void add_row(struct table *table, const struct result *row)
{
    struct route_ends ends = result_route_ends(row);
    table_add(table, "\n%" PRIu64 "\t%s\t%s\t%s\t%s\t%s\t%s\t%s", row->transfer,
              format_end(ends.source, row->source_memory).text,
              format_end(ends.destination, row->destination_memory).text, row->executor,
              format_manner(row).text, format_size(row->bytes).text,
              format_rate_and_spread(row).text,
              result_has_rate(row) ? format_amount(row->device_gbps.median).text : "");
}

/* Totals lie in the order of their trials, so `next` only moves on. */
static void add_total(struct table *table, const struct result *row,
                      const struct result_list *totals, size_t *next)
{
    for (; *next < totals->count && is_same_trial(&totals->items[*next], row); ++*next)
        if (!result_is_gpu_total(&totals->items[*next]))
            table_add(table, "\n\ttogether\t\t\t\t\t%s",
                      format_rate_and_spread(&totals->items[*next]).text);
}

void transfer_list_print(const struct transfer_list *list, const struct results *results, FILE *out)
{
    fputs(RATE_LEGEND "method  eN after it is engine N; xN is N workgroups, threads or pieces\n",
          out);
    const struct result *rows = results->rows.items;
    size_t next_total = 0;
    for (size_t first = 0, i = 0; first < results->rows.count; first = i) {
        const struct transfer_set *set = &list->sets[rows[first].set];
        struct text heading = text_of("line %" PRIu32 "%s", set->line, set->label[0] ? ":" : "");
        fputc('\n', out);
        if (set->label[0])
            print_wrapped(out, heading.text, (int)strlen(heading.text) + 1, set->label);
        else
            fprintf(out, "%s\n", heading.text);
        struct table table = {.layout = "rllllrrrr"};
        table_add(&table, "\tfrom\tto\tby\tmethod\tsize\tGB/s\t+-\tdevice");
        for (; i < results->rows.count && rows[i].set == rows[first].set; i++) {
            const struct result *row = &rows[i];
            bool starts_trial = i == first || !is_same_trial(row - 1, row);
            if (row->wave_count > 1 && (i == first || row[-1].wave != row->wave))
                table_add(&table,
                          "\nwave %" PRIu64 " of %" PRIu64
                          ", since memory or queue slots are too few for all at once:",
                          row->wave, row->wave_count);
            if (starts_trial && row->is_rerun)
                table_add(&table, "\nagain by %s:", row->method_name);
            else if (starts_trial && i > first && row[-1].is_rerun)
                table_add(&table, "\nas the file has it:");
            add_row(&table, row);
            if (i + 1 == results->rows.count || !is_same_trial(row, row + 1))
                add_total(&table, row, &results->totals, &next_total);
        }
        table_print(&table, out);
    }
}
