/*
 * Prometheus's text format, for node_exporter's textfile collector. The scraper adds the host, and
 * the collector refuses samples with timestamps, so the time is a metric of its own.
 */
#include <string.h>
#include <time.h>

#include "commands/check/check.h"
#include "output/table_parts.h"

#define PREFIX "sdmabench_check_"
#define BYTES_PER_GIGABYTE 1e9

static void print_label(const char *name, const char *value, FILE *out)
{
    fprintf(out, ",%s=\"", name);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            fputc('\\', out);
        fputc(*value, out);
    }
    fputc('"', out);
}

static void start_metric(const char *name, const char *help, FILE *out)
{
    fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s gauge\n", name, help, name);
}

static void start_sample(const struct checkup *checkup, const char *name, FILE *out)
{
    fprintf(out, PREFIX "%s{simulated=\"%s\"", name,
            checkup->machine->simulated ? "true" : "false");
}

static void end_sample(double value, FILE *out)
{
    fprintf(out, "} %.12g\n", value);
}

static void print_scalar(const struct checkup *checkup, const char *name, const char *help,
                         double value, FILE *out)
{
    start_metric(name, help, out);
    start_sample(checkup, name, out);
    end_sample(value, out);
}

enum route_metric {
    ROUTE_OK,
    ROUTE_RATE,
    ROUTE_FLOOR,
    ROUTE_CHECKED,
    ROUTE_WRONG,
    ROUTE_METRIC_COUNT
};

static const char *const ROUTE_METRICS[ROUTE_METRIC_COUNT][2] = {
    {"route_ok", "1 if the route passed."},
    {"route_bytes_per_second", "The route's rate, bytes counted once."},
    {"route_floor_bytes_per_second", "The least rate that passes."},
    {"route_checked_copies", "Copies that were checked."},
    {"route_wrong_copies", "Copies that gave wrong data."},
};

static void print_route(const struct checkup *checkup, const struct checked_route *route,
                        enum route_metric metric, FILE *out)
{
    const struct result *row = &route->row;
    const double values[ROUTE_METRIC_COUNT] = {
        row->status == STATUS_OK,
        result_has_rate(row) ? result_judged_gbps(row).median * BYTES_PER_GIGABYTE : 0,
        route->floor_gbps * BYTES_PER_GIGABYTE, (double)row->checked_count,
        (double)row->wrong_count};
    /* A route that could not be tried has neither passed nor failed. */
    bool is_judged = result_has_rate(row) || row->status == STATUS_HUNG ||
                     (status_is_broken(row->status) && row->copy_count > 0);
    if (!route->has_row || (metric == ROUTE_OK && !is_judged) ||
        ((metric == ROUTE_RATE || metric == ROUTE_FLOOR) && values[metric] == 0))
        return;
    start_sample(checkup, ROUTE_METRICS[metric][0], out);
    print_label("route", row->route, out);
    print_label("source", row->source.pci[0] ? row->source.pci : "host", out);
    print_label("destination", row->destination.pci[0] ? row->destination.pci : "host", out);
    print_label("link", row->link, out);
    print_label("engine", format_engines(&row->settings).text, out);
    end_sample(values[metric], out);
}

static void print_acceptance(const struct checkup *checkup, FILE *out)
{
    static const char *const METRICS[][2] = {
        {"test_bytes_per_second", "The figure of an acceptance test."},
        {"test_mark_bytes_per_second", "AMD's pass mark for it."}};
    for (size_t metric = 0; metric < COUNT_OF(METRICS); metric++) {
        start_metric(METRICS[metric][0], METRICS[metric][1], out);
        for (size_t test = 0; test < ACCEPTANCE_TEST_COUNT; test++) {
            const struct test_outcome *outcome = &checkup->acceptance.outcomes[test];
            double gbps = metric == 0 ? outcome->gbps : outcome->mark.gbps;
            if (gbps == 0)
                continue;
            start_sample(checkup, METRICS[metric][0], out);
            print_label("test", ACCEPTANCE_TEST_NAMES[test], out);
            end_sample(gbps * BYTES_PER_GIGABYTE, out);
        }
    }
}

void checkup_print_prometheus(const struct checkup *checkup, FILE *out)
{
    static const char *const VERDICTS[] = {"pass", "fail", "busy", "unavailable", "incomplete"};
    start_metric("verdict", "1 for the verdict of the last check.", out);
    for (size_t i = 0; i < COUNT_OF(VERDICTS); i++) {
        start_sample(checkup, "verdict", out);
        print_label("verdict", VERDICTS[i], out);
        end_sample(strcmp(VERDICTS[i], checkup_verdict(checkup)) == 0, out);
    }
    print_scalar(checkup, "timestamp_seconds", "When it ended.", (double)time(NULL), out);
    print_scalar(checkup, "duration_seconds", "How long it took.", checkup->seconds, out);
    print_scalar(checkup, "gpus", "Visible GPUs.", (double)checkup->machine->gpu_count, out);
    print_scalar(checkup, "warnings", "Warnings about the node, such as old uncorrectable errors.",
                 (double)json_array_size(checkup->warnings), out);
    start_metric("fault", "1 for each part at fault.", out);
    for (size_t i = 0; i < checkup->fault_count; i++) {
        const struct fault *fault = &checkup->faults[i];
        start_sample(checkup, "fault", out);
        print_label("part", PART_NAMES[fault->part], out);
        print_label("name", fault->name, out);
        print_label("problem", fault_problem(fault), out);
        print_label("pci", fault_pci(fault), out);
        end_sample(1, out);
    }
    start_metric("new_errors", "By how much an error counter rose during the check.", out);
    const json_t *counter;
    FOR_EACH_IN (counter, checkup->risen_counters) {
        start_sample(checkup, "new_errors", out);
        print_label("pci", saved_text(counter, "pci"), out);
        print_label("counter", saved_text(counter, "counter"), out);
        end_sample(saved_number(counter, "after") - saved_number(counter, "before"), out);
    }
    for (enum route_metric metric = 0; metric < ROUTE_METRIC_COUNT; metric++) {
        start_metric(ROUTE_METRICS[metric][0], ROUTE_METRICS[metric][1], out);
        for (size_t i = 0; i < checkup->route_count; i++)
            print_route(checkup, &checkup->routes[i], metric, out);
    }
    if (checkup->acceptance.is_wanted)
        print_acceptance(checkup, out);
}
