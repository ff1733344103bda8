/* What each side loses when a copy runs beside kernels. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/overlap/overlap.h"
#include "output/table.h"
#include "output/table_parts.h"

/* The load's own row comes just before the one beside it. Each loss is of that side's speed. */
static void find_losses(const struct result *alone, struct result *beside)
{
    const struct result *load = beside - 1;

    if (!result_has_rate(alone) || !result_has_rate(beside) || load->role != ROLE_LOAD_ALONE ||
        !result_has_rate(load))
        return;
    double alone_ns = overlap_load_ns(load);
    double beside_ns = overlap_load_ns(beside);
    if (alone_ns > 0 && beside_ns > 0) {
        beside->alone_gbps = alone->gbps.median;
        beside->copy_loss = some(1 - beside->gbps.median / alone->gbps.median);
        beside->load_alone_us = alone_ns / NS_PER_US;
        beside->load_us = beside_ns / NS_PER_US;
        beside->load_loss = some(1 - alone_ns / beside_ns);
    }
}

static json_t *match_json(struct kernel_match match)
{
    const struct result *engine = match.engine;
    const struct result *kernel = match.kernel;
    return json_pack("{ss sI sI ss sf si so so}", "route", engine->route, "bytes",
                     (json_int_t)engine->bytes, "batch", (json_int_t)engine->batch, "method",
                     METHOD_NAMES[engine->method], "device_gbps", result_judged_gbps(engine).median,
                     "gpu_compute_units", engine->resolved.executor->compute_units, "compute_units",
                     kernel ? json_integer(kernel->settings.kernel.group_count) : json_null(),
                     "kernel_device_gbps",
                     kernel ? json_real(result_judged_gbps(kernel).median) : json_null());
}

/* The first of a case's kernel probes, if the case has an engine to match. */
static bool starts_match(const struct result_list *rows, const struct result *row)
{
    return row->role == ROLE_KERNEL_PROBE &&
           (row == rows->items || row[-1].role != ROLE_KERNEL_PROBE) &&
           overlap_match(rows, row).engine;
}

void overlap_conclude(struct run_context *run)
{
    struct result_list *rows = &run->results.rows;
    const struct result *alone = NULL;
    json_t *matches = json_array();
    json_object_set_new(run->document, "kernel_matches", matches);
    FOR_EACH_ROW (row, rows) {
        if (!row->load[0])
            TEXT_FORMAT(row->load, "none");
        /* An unroll that only follows from the workgroups would set the row apart in `compare`. */
        if (!run->options->kernel_unroll)
            row->settings.kernel.unroll = 0;
        if (starts_match(rows, row))
            json_array_append_new(matches, match_json(overlap_match(rows, row)));
        alone = row->role == ROLE_COPY_ALONE ? row : alone;
        if (alone && row->role == ROLE_BESIDE_LOAD)
            find_losses(alone, row);
    }
    /* A load alone copies nothing, so it has a row only if it went wrong. */
    size_t kept_count = 0;
    FOR_EACH_ROW (row, rows) {
        if ((row->role == ROLE_LOAD_ALONE || row->role == ROLE_LOAD_PROBE) && result_has_rate(row))
            free(row->samples);
        else
            rows->items[kept_count++] = *row;
    }
    rows->count = kept_count;
}

static void print_losses(const struct row_group *rows, FILE *out)
{
    struct table table = {.layout = "lr|lrrr"};
    table_add(&table, "\n%s", format_size(rows->first->bytes).text);
    if (rows->first->batch > 1)
        table_add(&table, " x %" PRIu64, rows->first->batch);
    table_add(&table, "\talone\t|\t" SPAN "beside compute-bound load\t\t\t|\t" SPAN
                      "beside memory-bound load\n"
                      "\tGB/s\t|\tGB/s\tcopy loss\tload loss\t|\tGB/s\tcopy loss\tload loss");
    FOR_EACH_MEMBER (row, rows) {
        uint32_t group_count = row->settings.kernel.group_count;
        if (row->role != ROLE_COPY_ALONE && row->role != ROLE_BESIDE_LOAD)
            continue;
        table_add(&table, "%s%s", row->role == ROLE_COPY_ALONE ? "\n" : "\t|",
                  row->role == ROLE_COPY_ALONE ? row->method_name : "");
        if (row->role == ROLE_COPY_ALONE && group_count > 0 &&
            group_count <= row->resolved.executor->compute_units)
            table_add(&table, ", %u CU", group_count);
        table_add(&table, "\t%s", format_rate_or_status(row, row->gbps.median).text);
        if (row->copy_loss.is_set) /* Adding 0 turns -0 into 0. */
            table_add(&table, "\t%.0f%%\t%.0f%%", round(100 * row->copy_loss.value) + 0.0,
                      round(100 * row->load_loss.value) + 0.0);
        else if (row->role == ROLE_BESIDE_LOAD)
            table_add(&table, "\t-\t-");
    }
    table_print(&table, out);
}

static void print_match(const struct result_list *rows, const struct result *first, FILE *out)
{
    struct kernel_match match = overlap_match(rows, first);
    const struct result *best = first;
    for (const struct result *row = first;
         row < rows->items + rows->count && row->role == ROLE_KERNEL_PROBE; row++)
        best = result_judged_gbps(row).median > result_judged_gbps(best).median ? row : best;
    best = match.kernel ? match.kernel : best;
    char text[256];
    TEXT_FORMAT(text, "The copy kernel %s %s (%s GB/s by the GPU's clock)%s %u of %u compute units",
                match.kernel ? "matches" : "falls short of", METHOD_NAMES[match.engine->method],
                format_amount(result_judged_gbps(match.engine).median).text,
                match.kernel ? " with" : "; its best is with", best->settings.kernel.group_count,
                best->resolved.executor->compute_units);
    TEXT_APPEND(text, ", at %s GB/s.", format_amount(result_judged_gbps(best).median).text);
    print_wrapped(out, "", 0, text);
}

void overlap_print(const struct run_context *run, FILE *out)
{
    const struct result_list *rows = &run->results.rows;
    fputs("GB/s is by the host's clock. The load is a kernel that runs beside the copy.\n"
          "Copy loss is how much the load slows the copy. Load loss is the reverse.\n",
          out);
    FOR_EACH_GROUP (one_case, rows, overlap_is_same_case) {
        if (one_case.first == rows->items || !rows_share_set(one_case.first - 1, one_case.first))
            table_print_route(one_case.first, out);
        print_losses(&one_case, out);
        FOR_EACH_MEMBER (row, &one_case)
            if (starts_match(rows, row))
                print_match(rows, row, out);
    }
    table_print_notes(&run->results, run->machine.simulated, out);
    fputs("Alone or beside a load, a copy is repeated in one place and checked at the end.\n", out);
}
