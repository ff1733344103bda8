/* A check's outcome for a person: a line for each kind of route, and the detail of what failed. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/check/check.h"
#include "output/table.h"
#include "output/table_parts.h"

enum {
    LABEL_COLUMNS = 13,
    MOST_FAULTS_SHOWN = 24
};

static struct text kind_of(const struct checked_route *route)
{
    const struct resolved_route *resolved = &route->resolved;
    return text_of("%s%s",
                   !resolved->source_gpu        ? "from "
                   : !resolved->destination_gpu ? "to "
                                                : "",
                   link_class_name(resolved->link_class));
}

static bool is_same_kind(const struct checked_route *a, const struct checked_route *b)
{
    return strcmp(kind_of(a).text, kind_of(b).text) == 0 &&
           a->resolved.executor->device_id == b->resolved.executor->device_id;
}

static void add_kind(struct table *table, const struct checkup *checkup,
                     const struct checked_route *first)
{
    size_t count = 0;
    size_t ok_count = 0;
    const struct checked_route *slowest = NULL;
    double highest_gbps = 0;
    for (const struct checked_route *route = first; route < checkup->routes + checkup->route_count;
         route++) {
        if (!is_same_kind(first, route))
            continue;
        count++;
        ok_count += checked_route_is(route, STATUS_OK);
        if (!route->has_row || !result_has_rate(&route->row))
            continue;
        double gbps = result_judged_gbps(&route->row).median;
        highest_gbps = fmax(highest_gbps, gbps);
        if (!slowest || gbps < result_judged_gbps(&slowest->row).median)
            slowest = route;
    }
    table_add(table, "%s\t%zu\t%zu\t%s\t%s\t%s\t%s\t%s\n", kind_of(first).text, count, ok_count,
              format_amount(slowest ? result_judged_gbps(&slowest->row).median : 0).text,
              format_amount(highest_gbps).text,
              format_amount(slowest ? slowest->floor_gbps : 0).text,
              format_amount(slowest ? slowest->row.link_gbps : 0).text,
              slowest ? slowest->row.route : "-");
}

static void print_kinds(const struct checkup *checkup, FILE *out)
{
    struct table table = {.layout = "lrrrrrrl"};
    table_add(&table, "\nGB/s\troutes\tok\tlowest\thighest\tfloor\traw\tslowest\n");
    for (size_t i = 0; i < checkup->route_count; i++) {
        bool is_first = true;
        for (size_t j = 0; is_first && j < i; j++)
            is_first = !is_same_kind(&checkup->routes[j], &checkup->routes[i]);
        if (is_first)
            add_kind(&table, checkup, &checkup->routes[i]);
    }
    table_print(&table, out);
    fputc('\n', out);
}

static void print_floors(const struct checkup *checkup, FILE *out)
{
    const struct node *shown[LINK_CLASS_LIMIT] = {0};
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *route = &checkup->routes[i];
        const struct node **last = &shown[route->resolved.link_class];
        if (!route->has_row || !result_has_rate(&route->row) ||
            (route->resolved.link_class == LINK_CLASS_LOCAL && route->floor_gbps == 0) ||
            (*last && (*last)->device_id == route->resolved.executor->device_id))
            continue;
        *last = route->resolved.executor;
        struct floor floor = floor_for(&checkup->criteria, &route->row);
        print_wrapped(out, floor.gbps > 0 ? "floor" : "no floor", LABEL_COLUMNS,
                      text_of("%s: %s", route->row.link, floor.source).text);
    }
}

static void print_soak(const struct checkup *checkup, FILE *out)
{
    struct table table = {.layout = "lrrrrrr"};
    table_add(&table, "route\tengine\twrong\tof\t95%% interval\tlowest\tdrift");
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct result *row = &checkup->routes[i].row;
        if (checkup->routes[i].tally.checked_count == 0)
            continue;
        table_add(&table, "\n%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%.3g%% to %.3g%%\t%s", row->route,
                  format_engines(&row->settings).text, row->wrong_count, row->checked_count,
                  100 * row->failure_rate_low.value, 100 * row->failure_rate_high.value,
                  format_amount(row->lowest_gbps).text);
        table_add(&table, row->drift.is_set ? "\t%+.1f%%" : "\t-", 100 * row->drift.value);
        if (row->wrong_count > 0)
            table_add(&table, "\n  first in pass %" PRIu64 ", at offset %.0f, bits 0x%02x",
                      row->first_wrong_pass, row->first_wrong_offset_bytes.value,
                      (unsigned)row->first_wrong_bits.value);
    }
    table_print(&table, out);
    fputc('\n', out);
}

static void print_coverage(const struct checkup *checkup, FILE *out)
{
    uint64_t checked_count = 0;
    uint64_t bytes = 0;
    size_t kernel_count = 0;

    size_t unmeasured_count = 0;

    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *route = &checkup->routes[i];
        checked_count += route->tally.checked_count;
        bytes = max_u64(bytes, route->row.bytes);
        kernel_count += route->was_read_by_kernel;
        unmeasured_count += !route->has_row;
    }
    char text[2 * ERROR_MESSAGE_BYTES];
    TEXT_FORMAT(text, "%s of %s, byte for byte. ", format_count(checked_count, "copy").text,
                format_size(bytes).text);
    if (kernel_count > 0)
        TEXT_APPEND(text, "A kernel also read what was written on %s.",
                    format_count(kernel_count, "route").text);
    else
        TEXT_APPEND(text, "Skipped the cache-coherence test%s%s.",
                    checkup->no_kernels_reason[0] ? ": " : "", checkup->no_kernels_reason);
    if (checked_count > 0)
        print_wrapped(out, "checked", LABEL_COLUMNS, text);
    if (checkup->criteria.baseline_path) {
        TEXT_FORMAT(text, "%s, within %g%%", checkup->criteria.baseline_path,
                    100 * checkup->criteria.baseline_tolerance);

        text_make_printable(text);
        print_wrapped(out, "baseline", LABEL_COLUMNS, text);
    }
    json_t *gaps = coverage_gaps(checkup);
    const json_t *gap;
    FOR_EACH_IN (gap, gaps)
        print_wrapped(out, gap_index ? "" : "not covered", LABEL_COLUMNS, json_string_value(gap));
    json_decref(gaps);
    if (checkup->pathless_count > 0)
        fprintf(out, "%-*s%s with no peer path\n", LABEL_COLUMNS, "left out",
                format_count(checkup->pathless_count, "route").text);
    if (unmeasured_count > 0)
        fprintf(out, "%-*s%s, since the check stopped early\n", LABEL_COLUMNS, "not reached",
                format_count(unmeasured_count, "route").text);
}

static void print_faults(const struct checkup *checkup, FILE *out)
{
    char text[sizeof checkup->faults->message + 128];
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct result *row = &checkup->routes[i].row;
        TEXT_FORMAT(text, "%s: %s", checked_route_name(&checkup->routes[i]).text, row->warning);
        if (row->warning[0])
            print_wrapped(out, "warning", LABEL_COLUMNS, text);
    }
    const json_t *line;
    FOR_EACH_IN (line, checkup->warnings)
        print_wrapped(out, "warning", LABEL_COLUMNS, json_string_value(line));
    for (size_t i = 0; i < checkup->fault_count && i < MOST_FAULTS_SHOWN; i++) {
        const struct fault *fault = &checkup->faults[i];
        TEXT_FORMAT(text, "%s: %s", fault->name, fault->message);
        print_wrapped(out, fault_problem(fault), LABEL_COLUMNS, text);
        json_t *lines = board_log_lines(checkup, fault);
        FOR_EACH_IN (line, lines)
            print_wrapped(out, "  kernel", LABEL_COLUMNS, json_string_value(line));
        json_decref(lines);
    }
    if (checkup->fault_count > MOST_FAULTS_SHOWN)
        fprintf(out, "%s; --format json has them all.\n",
                format_count(checkup->fault_count - MOST_FAULTS_SHOWN, "more fault").text);
}

void checkup_print_table(const struct checkup *checkup, FILE *out)
{
    if (checkup->route_count > 0)
        print_kinds(checkup, out);
    if (checkup->is_soak && checkup->pass_count > 0)
        print_soak(checkup, out);
    if (checkup->acceptance.is_wanted)
        acceptance_print_table(checkup, LABEL_COLUMNS, out);
    print_floors(checkup, out);
    print_coverage(checkup, out);
    print_faults(checkup, out);
    fputc('\n', out);
}
