#include "output/table_parts.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "output/table.h"
#include "result/document.h"

enum {
    MOST_NOTES = 40
};

struct text format_amount(double amount)
{
    struct text cell = {"-"};
    int decimals = amount >= 1000 ? 0 : amount >= 100 ? 1 : amount >= 1 ? 2 : amount >= 0.1 ? 3 : 4;
    if (amount > 0)
        TEXT_FORMAT(cell.text, amount < 0.0001 ? "%.*e" : "%.*f", amount < 0.0001 ? 0 : decimals,
                    amount);
    return cell;
}

struct text format_rate_or_status(const struct result *row, double gbps)
{
    struct text cell = format_amount(gbps);
    if (!result_has_rate(row))
        TEXT_FORMAT(cell.text, "%s",
                    row->status == STATUS_UNAVAILABLE ? "n/a" : STATUS_NAMES[row->status]);
    return cell;
}

struct text format_engines(const struct copy_settings *settings)
{
    struct text cell = {""};
    for (size_t i = 0; i < settings->engine_count; i++)
        TEXT_APPEND(cell.text, "%s%u", i ? "," : "", settings->engines[i]);
    return settings->engine_count ? cell : (struct text){"unknown"};
}

struct text format_methods(uint32_t methods, const char *separator)
{
    struct text cell = {""};
    FOR_EACH_METHOD (method)
        if (methods >> method & 1)
            TEXT_APPEND(cell.text, "%s%s", cell.text[0] ? separator : "", METHOD_NAMES[method]);
    return cell;
}

struct text format_rate_and_spread(const struct result *row)
{
    struct text cell = format_rate_or_status(row, row->gbps.median);
    TEXT_APPEND(cell.text, "\t");
    if (result_has_rate(row))
        TEXT_APPEND(cell.text, "%.0f%%", fmin(99, 100 * row->gbps.spread));
    return cell;
}

void table_print_heading(const struct machine *machine, FILE *out)
{
    if (machine->simulated)
        fputs(SIMULATED_BANNER "\n", out);
    fprintf(out, "sdmabench " SDMABENCH_VERSION " on %s: %s", host_name(),
            format_count(machine->gpu_count, "visible GPU").text);
    if (machine->gpu_count > 0) {
        const struct node *gpu = machine->gpus[0];
        fprintf(out, "; gpu0 is %s", gpu->product[0] ? gpu->product : "an unknown model");
        if (gpu->gfx[0])
            fprintf(out, " (%s)", gpu->gfx);
    }
    fputc('\n', out);
}

static struct text format_end(const struct route_end *end)
{
    struct text cell = {"host"};
    if (end->pci[0])
        TEXT_FORMAT(cell.text, "%s", end->pci);
    else if (end->numa_node >= 0)
        TEXT_FORMAT(cell.text, "NUMA node %d", end->numa_node);
    return cell;
}

void table_print_route(const struct result *row, FILE *out)
{
    fprintf(out, "\n%s  %s -> %s, %s", row->route, format_end(&row->source).text,
            format_end(&row->destination).text,
            strcmp(row->link, "none") == 0    ? "no link"
            : strcmp(row->link, "local") == 0 ? "local copy"
                                              : text_of("%s link", row->link).text);
    if (row->link_gbps > 0)
        fprintf(out, ", %g GB/s raw", row->link_gbps);
    fputs(row->resolved.route.pull ? ", pull\n" : "\n", out);
}

static void describe_engines(const struct result *row, char *text, size_t text_bytes)
{
    text_format(text, text_bytes, "engine%s %s", row->settings.engine_count > 1 ? "s" : "",
                format_engines(&row->settings).text);
    if (row->settings.queue_count > 1)
        text_append(text, text_bytes, " with %u queues%s", row->settings.queue_count,
                    row->settings.engine_count > 1 ? " each" : "");
    text_append(text, text_bytes, ", %s%s%s", row->rule, row->rule_reason[0] ? ": " : "",
                row->rule_reason);
}

/* A tuning file may name other engines at each size. A path is that of the largest copy. */
void table_print_paths(const struct row_group *rows, FILE *out)
{
    FOR_EACH_METHOD (method) {
        char text[1024] = "";
        char earlier[320] = "";
        FOR_EACH_MEMBER (row, rows) {
            char engines[sizeof earlier];
            if (row->method != method || row->status == STATUS_UNAVAILABLE)
                continue;
            if (!row->rule[0]) {
                TEXT_FORMAT(text, "%s", row->copy_count > 0 ? row->path : "");
                continue;
            }
            describe_engines(row, engines, sizeof engines);
            if (!earlier[0])
                TEXT_FORMAT(text, "%s", engines);
            else if (strcmp(earlier, engines) != 0)
                TEXT_APPEND(text, "; from %s %s", format_size(row->bytes * row->batch).text,
                            engines);
            TEXT_FORMAT(earlier, "%s", engines);
        }
        if (text[0])
            print_wrapped(out, text_of("  %s", METHOD_NAMES[method]).text, 11, text);
    }
}

bool rows_share_note(const struct result *a, const struct result *b)
{
    return (a->status != STATUS_OK || a->warning[0]) && a->method == b->method &&
           a->status == b->status && strcmp(a->reason, b->reason) == 0 &&
           strcmp(a->warning, b->warning) == 0;
}

struct text format_note(const struct row_group *rows)
{
    const struct result *row = rows->first;
    size_t count = row_group_count(rows);
    bool is_one_route = true;
    FOR_EACH_MEMBER (other, rows)
        is_one_route &= rows_share_route(row, other);
    struct text note =
        text_of("%s on %s%s", row->method_name, row->route, is_one_route ? "" : " and others");
    if (row->status != STATUS_UNAVAILABLE || count == 1)
        TEXT_APPEND(note.text, count == 1 ? " at %s" : " from %s", format_size(row->bytes).text);
    TEXT_APPEND(note.text, ": %s%s%s", row->reason, row->reason[0] && row->warning[0] ? "; " : "",
                row->warning);
    return note;
}

static void print_workers_apart(const struct result_list *rows, FILE *out)
{
    struct optional widest_us = {0};
    const char *sharing = "";
    FOR_EACH_ROW (row, rows) {
        if (row->start_spread_us.is_set && row->start_spread_us.value >= widest_us.value)
            widest_us = row->start_spread_us;
        sharing = row->sharing[0] ? row->sharing : sharing;
    }
    if (sharing[0])
        fprintf(out, "Each GPU had its own process, which mapped its peers' memory by %s.\n",
                strcmp(sharing, "ipc") == 0 ? "IPC handle" : sharing);
    if (widest_us.value > 0)
        fprintf(out, "Processes started their copies up to %s us apart (the largest median).\n",
                format_amount(widest_us.value).text);
}

void table_print_notes(const struct results *results, bool simulated, FILE *out)
{
    const struct result_list *rows = &results->rows;
    size_t note_count = 0;
    fputc('\n', out);
    FOR_EACH_GROUP (noted, rows, rows_share_note)
        if (++note_count <= MOST_NOTES)
            print_wrapped(out,
                          noted.first->status == STATUS_OK ? "warning"
                                                           : STATUS_NAMES[noted.first->status],
                          13, format_note(&noted).text);
    if (note_count > MOST_NOTES)
        fprintf(out, "%s; --format json has them all.\n",
                format_count(note_count - MOST_NOTES, "more note").text);
    print_workers_apart(rows, out);
    struct result sum = {0};
    FOR_EACH_ROW (incident, &results->incidents) {
        print_wrapped(out, STATUS_NAMES[incident->status], 13,
                      text_of("%s: %s", incident->route, incident->reason).text);
        sum.copy_count += incident->copy_count;
        sum.checked_count += incident->checked_count;
        sum.wrong_count += incident->wrong_count;
    }
    FOR_EACH_ROW (row, rows) {
        sum.copy_count += row->copy_count;
        sum.checked_count += row->checked_count;
        sum.wrong_count += row->wrong_count;
        sum.fits_in_cache |= row->fits_in_cache && result_has_rate(row);
    }
    fprintf(out, "%s made, %" PRIu64 " checked byte for byte, %" PRIu64 " wrong.\n",
            format_count(sum.copy_count, "copy").text, sum.checked_count, sum.wrong_count);
    if (sum.fits_in_cache)
        fputs(simulated
                  ? "The buffers fit in the last-level cache.\n"
                  : "The buffers fit in the last-level cache, which may have served copies.\n",
              out);
}
