/* Small copies: their time, its spread and phases, and how many a batch gets through. */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/latency/latency.h"
#include "output/table.h"
#include "output/table_parts.h"

enum {
    HISTOGRAM_LINES = 10,
    BAR_COLUMNS = 10
};

/* The rows of single copies, of one route and size, by the methods that can run. */
struct singles {
    const struct result *rows[METHOD_COUNT];
    size_t count;
};

static bool share_size(const struct result *a, const struct result *b)
{
    return a->set == b->set && a->bytes == b->bytes && !is_ping_pong(a);
}

static bool share_single_copy(const struct result *a, const struct result *b)
{
    return share_size(a, b) && a->batch == 1 && b->batch == 1;
}

static void add_heading(struct table *table, const struct singles *singles, const char *label)
{
    table_add(table, "\n%s", label);
    for (size_t i = 0; i < singles->count; i++)
        table_add(table, "\t%s", singles->rows[i]->method_name);
}

static void add_bar(struct table *table, const struct result *row, size_t first, size_t end)
{
    uint64_t count = 0;
    for (size_t bin = first; bin < end; bin++)
        count += row->histogram[bin];
    if (count == 0 || 200 * count < row->sample_count)
        table_add(table, "\t%s", count ? "<1%" : "");
    else
        table_add(table, "\t%.*s %3" PRIu64 "%%", (int)(count * BAR_COLUMNS / row->sample_count),
                  "##########", (200 * count / row->sample_count + 1) / 2);
}

/* The histograms share one scale, up to the highest p99; the last line has all that is slower. */
static void print_times(const struct singles *singles, FILE *out)
{
    struct table table = {.layout = "r|r"};
    add_heading(&table, singles,
                text_of("%s, time in us", format_size(singles->rows[0]->bytes).text).text);
    size_t lowest = HISTOGRAM_BIN_COUNT;
    size_t highest = 0;
    for (int is_tail = 0; is_tail < 2; is_tail++) {
        table_add(&table, is_tail ? "\np99" : "\np50");
        for (size_t i = 0; i < singles->count; i++) {
            const struct result *row = singles->rows[i];
            table_add(&table, "\t%s",
                      format_rate_or_status(row, is_tail ? row->p99_us : row->p50_us).text);
            highest = max_u64(highest, histogram_bin_of(row->p99_us));
            for (size_t bin = 0; bin < lowest; bin++)
                lowest = row->histogram[bin] ? bin : lowest;
        }
    }
    for (size_t first = lowest, end; first <= highest; first = end) {
        end = first + divide_up(highest + 1 - lowest, HISTOGRAM_LINES);
        end = end > highest ? HISTOGRAM_BIN_COUNT : end;
        table_add(&table, "\nfrom %s", format_amount(histogram_bin_start_us(first)).text);
        for (size_t i = 0; i < singles->count; i++)
            add_bar(&table, singles->rows[i], first, end);
    }
    table_print(&table, out);
}

static void print_phases(const struct result *row, FILE *out)
{
    struct table table = {.layout = "r|r"};
    table_add(&table, "\n%s's phases\tbuild\tdoorbell to start\tcopy\tcompletion\np50 us",
              row->method_name);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        table_add(&table, "\t%.2f", row->phases_us[phase].value);
    table_print(&table, out);
    fputs("Timestamps slow these copies, so the phases can add up to more than p50.\n", out);
    if (row->start_seen.value == 0)
        fputs("No copy was seen while it ran, so 'doorbell to start' includes 'completion'.\n",
              out);
    else if (row->start_seen.value < 0.5)
        fprintf(out, "The phases are from the %.2g%% of copies that were seen while they ran.\n",
                100 * row->start_seen.value);
}

static void print_size(const struct row_group *rows, FILE *out)
{
    struct singles singles = {0};
    FOR_EACH_MEMBER (row, rows)
        if (row->batch == 1 && row->status != STATUS_UNAVAILABLE)
            singles.rows[singles.count++] = row;
    if (singles.count == 0)
        return;
    print_times(&singles, out);
    if (singles.rows[0]->start_seen.is_set)
        print_phases(singles.rows[0], out);

    struct table table = {.layout = "r|r"};
    add_heading(&table, &singles, "million copies/s");
    uint64_t batch = 0;
    FOR_EACH_MEMBER (row, rows) {
        if (row->batch != batch)
            table_add(&table, "\nbatch %" PRIu64, row->batch);
        batch = row->batch;
        for (size_t i = 0; i < singles.count; i++)
            if (singles.rows[i]->method == row->method)
                table_add(&table, "\t%s",
                          format_rate_or_status(row, row->packets_per_second / 1e6).text);
    }
    table_print(&table, out);
}

static void print_kernel_times(const struct result_list *rows, FILE *out)
{
    struct table table = {.layout = "llrrrr"};
    FOR_EACH_ROW (row, rows) {
        if (row->method != METHOD_SDMA_GPU || row->batch != 1 || row->status == STATUS_UNAVAILABLE)
            continue;
        if (!table.text)
            table_add(&table, "\nsdma-gpu, timed inside its kernel, without the "
                              "launch\n\t\tsize\tengine\tp50 us\tp99 us");
        table_add(&table, "\n%s\t%s\t%s\t%s\t%s\t%s", row->route,
                  is_ping_pong(row) ? "ping-pong round trip" : "put until its signal",
                  format_size(row->bytes).text, format_engines(&row->settings).text,
                  format_rate_or_status(row, row->device_p50_us).text,
                  format_rate_or_status(row, row->device_p99_us).text);
    }
    table_print(&table, out);
}

void latency_print(const struct run_context *run, FILE *out)
{
    const struct result_list *rows = &run->results.rows;
    fputs("Times are by the host's clock, from building a copy until it is seen to end.\n"
          "p50 is the median. A 'from' line has the share of copies that took from that\n"
          "time up to the next line's.\n",
          out);
    FOR_EACH_GROUP (size, rows, share_size) {
        if (size.first == rows->items || !rows_share_set(size.first - 1, size.first)) {
            table_print_route(size.first, out);
            table_print_paths(&(struct row_group){size.first, size.end, share_single_copy}, out);
        }
        print_size(&size, out);
    }
    print_kernel_times(rows, out);
    table_print_notes(&run->results, run->machine.simulated, out);
}
