#include "commands/latency/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/latency/phases.h"

enum {
    HISTOGRAM_LINES = 10,
    BAR_COLUMNS = 10
};

/* The rows of one route and size. */
struct section {
    const struct result *first;
    const struct result *end;
    const struct result *singles[METHOD_COUNT]; /* of one copy; NULL if the method can't run */
};

static bool has_phases(const struct result *row)
{
    return row && row->method == METHOD_SDMA && row->batch == 1 && row->device_gbps.median > 0;
}

static double packets_per_second(const struct result *row, double gbps)
{
    return 1e9 * gbps / (double)row->bytes;
}

static json_t *histogram_json(const struct result *row)
{
    uint32_t counts[LATENCY_BIN_COUNT];
    latency_count_bins(row, counts);
    json_t *bins = json_array();
    for (size_t bin = 0; bin < LATENCY_BIN_COUNT; bin++)
        if (counts[bin] > 0)
            json_array_append_new(
                bins, json_pack("{sf sf si}", "from_us", bin ? latency_bin_start_us(bin) : 0,
                                "to_us", latency_bin_start_us(bin + 1), "count", counts[bin]));
    return bins;
}

static bool add_to_row(const struct result *row, json_t *object, struct error *error)
{
    static const char *const KEYS[PHASE_COUNT] = {"build_us", "doorbell_to_start_us", "copy_us",
                                                  "completion_us"};
    json_object_set_new(object, "packets_per_second",
                        json_real(packets_per_second(row, row->gbps.median)));
    if (row->device_gbps.median > 0)
        json_object_set_new(object, "device_packets_per_second",
                            json_real(packets_per_second(row, row->device_gbps.median)));
    json_object_set_new(object, "histogram", histogram_json(row));
    if (!has_phases(row))
        return true;
    struct phases phases;
    if (!latency_phases(row, &phases, error))
        return false;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        json_object_set_new(object, KEYS[phase], json_real(phases.median_us[phase]));
    json_object_set_new(object, "start_seen", json_real(phases.seen_fraction));
    return true;
}

static void print_method_heading(const struct section *section, const char *label, FILE *out)
{
    fprintf(out, "\n%-15s", label);
    for (enum method_id method = 0; method < METHOD_COUNT; method++)
        if (section->singles[method])
            fprintf(out, " %15s", METHOD_NAMES[method]);
    fputc('\n', out);
}

static void print_percentiles(const struct section *section, FILE *out)
{
    char label[48];
    TEXT_FORMAT(label, "%s, us", format_size(section->first->bytes).text);
    print_method_heading(section, label, out);
    for (int is_tail = 0; is_tail < 2; is_tail++) {
        fprintf(out, "%15s", is_tail ? "p99" : "p50");
        for (enum method_id method = 0; method < METHOD_COUNT; method++) {
            const struct result *row = section->singles[method];
            if (row)
                fprintf(out, " %15s",
                        format_rate_or_status(row, is_tail ? row->p99_us : row->p50_us).text);
        }
        fputc('\n', out);
    }
}

static void print_bar(const struct result *row, const uint32_t *counts, size_t first, size_t end,
                      FILE *out)
{
    uint64_t count = 0;
    for (size_t bin = first; bin < end; bin++)
        count += counts[bin];
    char bar[32] = "";
    if (count > 0)
        TEXT_FORMAT(bar, "%.*s %3" PRIu64 "%%", (int)(count * BAR_COLUMNS / row->sample_count),
                    "##########", (200 * count / row->sample_count + 1) / 2);
    if (count > 0 && 200 * count < row->sample_count)
        TEXT_FORMAT(bar, "<1%%");
    fprintf(out, " %15s", bar);
}

/* One scale for all methods, up to the highest p99; the last line has all that is slower. */
static void print_histograms(const struct section *section, FILE *out)
{
    uint32_t counts[METHOD_COUNT][LATENCY_BIN_COUNT] = {0};
    size_t lowest = LATENCY_BIN_COUNT;
    size_t highest = 0;
    for (enum method_id method = 0; method < METHOD_COUNT; method++) {
        const struct result *row = section->singles[method];
        if (!row || !result_has_rate(row))
            continue;
        latency_count_bins(row, counts[method]);
        highest = max_u64(highest, latency_bin_of(row->p99_us));
        for (size_t bin = 0; bin < lowest; bin++)
            lowest = counts[method][bin] ? bin : lowest;
    }
    for (size_t first = lowest, end; first <= highest; first = end) {
        end = first + divide_up(highest + 1 - lowest, HISTOGRAM_LINES);
        end = end > highest ? LATENCY_BIN_COUNT : end;
        char label[32];
        TEXT_FORMAT(label, "from %s", format_amount(latency_bin_start_us(first)).text);
        fprintf(out, "%15s", label);
        for (enum method_id method = 0; method < METHOD_COUNT; method++)
            if (section->singles[method])
                print_bar(section->singles[method], counts[method], first, end, out);
        fputc('\n', out);
    }
}

static bool print_phases(const struct result *row, FILE *out, struct error *error)
{
    struct phases phases;
    if (!latency_phases(row, &phases, error))
        return false;
    const double *us = phases.median_us;
    fprintf(out, "\n%-15s %15s %17s %13s %15s\n", "sdma's phases", "build", "doorbell to start",
            "copy", "completion");
    fprintf(out, "%15s %15.2f %17.2f %13.2f %15.2f\n", "p50 us", us[PHASE_BUILD], us[PHASE_START],
            us[PHASE_COPY], us[PHASE_COMPLETION]);
    if (phases.seen_fraction == 0)
        fputs("The start was never seen before the end, so completion is counted in the start.\n",
              out);
    else if (phases.seen_fraction < 0.5)
        fprintf(out, "These are from the %.2g%% of copies whose start was seen before the end.\n",
                100 * phases.seen_fraction);
    return true;
}

static void print_packet_rates(const struct section *section, FILE *out)
{
    print_method_heading(section, "M copies/s", out);
    for (const struct result *row = section->first; row < section->end;) {
        const struct result *by_method[METHOD_COUNT] = {0};
        uint64_t batch = row->batch;
        for (; row < section->end && row->batch == batch; row++)
            by_method[row->method] = row;
        char label[32];
        TEXT_FORMAT(label, "batch %" PRIu64, batch);
        fprintf(out, "%15s", label);
        for (enum method_id method = 0; method < METHOD_COUNT; method++) {
            const struct result *cell = by_method[method];
            if (section->singles[method])
                fprintf(out, " %15s",
                        cell ? format_rate_or_status(
                                   cell, packets_per_second(cell, cell->gbps.median) / 1e6)
                                   .text
                             : "");
        }
        fputc('\n', out);
    }
}

static bool print_sections(const struct result_list *rows, FILE *out, struct error *error)
{
    const struct result *last = rows->items + rows->count;
    fputs("Times are by the host's clock, from building a copy until it is seen to end.\n", out);
    for (const struct result *next = rows->items; next < last;) {
        struct section section = {.first = next};
        bool has_any = false;
        for (;
             next < last && next->set == section.first->set && next->bytes == section.first->bytes;
             next++) {
            if (next->batch == 1 && next->status != STATUS_UNAVAILABLE) {
                section.singles[next->method] = next;
                has_any = true;
            }
        }
        section.end = next;
        if (section.first == rows->items || section.first[-1].set != section.first->set) {
            table_print_route(section.first, out);
            const struct result *batched = section.first;
            while (batched < section.end && batched->batch == 1)
                batched++;
            table_print_paths(section.first, batched, out);
        }
        if (!has_any)
            continue;
        print_percentiles(&section, out);
        print_histograms(&section, out);
        if (has_phases(section.singles[METHOD_SDMA]) &&
            !print_phases(section.singles[METHOD_SDMA], out, error))
            return false;
        print_packet_rates(&section, out);
    }
    return true;
}

bool latency_report(const struct result_list *rows, json_t *document, FILE *table,
                    struct error *error)
{
    for (size_t i = 0; i < rows->count; i++)
        if (result_has_rate(&rows->items[i]) &&
            !add_to_row(&rows->items[i], json_array_get(json_object_get(document, "results"), i),
                        error))
            return false;
    return !table || print_sections(rows, table, error);
}
