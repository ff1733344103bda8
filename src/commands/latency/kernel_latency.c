#include "commands/latency/kernel_latency.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"

static bool is_ping_pong(const struct result *row)
{
    return row->settings.ping_pong_role != PING_PONG_NONE;
}

struct result_list rows_before_ping_pongs(const struct result_list *rows)
{
    struct result_list before = *rows;
    while (before.count > 0 && is_ping_pong(&before.items[before.count - 1]))
        before.count--;
    return before;
}

static bool find_percentiles(const struct result *row, double *p50_us, double *p99_us,
                             struct error *error)
{
    double *values = calloc(row->sample_count + 1, sizeof *values);
    if (!values)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < row->sample_count; i++)
        values[i] = (row->samples[i].device_end_ns - row->samples[i].device_start_ns) / NS_PER_US;
    *p50_us = median_of(values, row->sample_count);
    *p99_us = quantile(values, row->sample_count, 0.99);
    free(values);
    return true;
}

bool kernel_latency_report(const struct result_list *rows, json_t *document, FILE *table,
                           struct error *error)
{
    bool has_heading = false;
    for (size_t i = 0; i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        double p50_us = 0;
        double p99_us = 0;
        if (row->method != METHOD_SDMA_GPU || row->batch != 1 || row->status == STATUS_UNAVAILABLE)
            continue;
        if (result_has_rate(row) && !find_percentiles(row, &p50_us, &p99_us, error))
            return false;
        if (p50_us > 0) {
            json_t *object = json_array_get(json_object_get(document, "results"), i);
            json_object_set_new(object, "device_p50_us", json_real(p50_us));
            json_object_set_new(object, "device_p99_us", json_real(p99_us));
        }
        if (!table)
            continue;
        if (!has_heading)
            fprintf(
                table,
                "\nsdma-gpu by its kernel's clock, with no launch in it\n%-37s %10s %7s %8s %8s\n",
                "", "size", "engine", "p50 us", "p99 us");
        has_heading = true;
        fprintf(table, "%-15s %-21s %10s %7s %8s %8s\n", row->route,
                is_ping_pong(row) ? "ping-pong round trip" : "put until its signal",
                format_size(row->bytes).text, format_engines(&row->settings).text,
                format_rate_or_status(row, p50_us).text, format_rate_or_status(row, p99_us).text);
    }
    return true;
}
