#include "result/result.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "result/rounds.h"

const char *const STATUS_NAMES[] = {"ok",     "slow", "corrupt",     "hung",
                                    "failed", "busy", "unavailable", NULL};

struct route_ends result_route_ends(const struct result *result)
{
    struct route_ends ends;
    int length = (int)strcspn(result->route, ":");
    TEXT_FORMAT(ends.source, "%.*s", length, result->route);
    TEXT_FORMAT(ends.destination, "%s", result->route + length + (result->route[length] != '\0'));
    return ends;
}

struct summary result_summarise(const struct result *result, sample_value *value)
{
    double *values = NEW_ARRAY(double, result->sample_count);
    for (size_t i = 0; i < result->sample_count; i++)
        values[i] = value(&result->samples[i]);
    struct summary summary = summarise(values, result->sample_count);
    free(values);
    return summary;
}

enum status status_for_error(enum error_kind kind)
{
    static const enum status STATUS_BY_KIND[] = {
        [ERROR_NONE] = STATUS_FAILED,     [ERROR_INPUT] = STATUS_UNAVAILABLE,
        [ERROR_BUSY] = STATUS_BUSY,       [ERROR_UNAVAILABLE] = STATUS_UNAVAILABLE,
        [ERROR_CORRUPT] = STATUS_CORRUPT, [ERROR_HANG] = STATUS_HUNG,
        [ERROR_FAULT] = STATUS_FAILED,
    };
    return STATUS_BY_KIND[kind];
}

void result_fail(struct result *result, const struct error *error)
{
    bool is_graver = error->kind == ERROR_HANG ||
                     (error->kind == ERROR_FAULT && result->status == STATUS_CORRUPT);
    if (result->status != STATUS_OK && !is_graver)
        return;
    result->status = status_for_error(error->kind);
    TEXT_FORMAT(result->reason, "%s", error->message);
    text_make_printable(result->reason);
}

void result_warn(struct result *result, const char *format, ...)
{
    char text[sizeof result->warning] = "";
    TEXT_APPEND_ARGUMENTS(text, format);
    if (!strstr(result->warning, text))
        TEXT_APPEND(result->warning, "%s%s", result->warning[0] ? "; " : "", text);
}

void result_note_host_node(struct result *result, int found_node)
{
    bool is_read = strcmp(result->destination_memory, ALL_MEMORY_NAMES[MEMORY_NONE]) == 0;
    struct route_end *end =
        result->destination.pci[0] || is_read ? &result->source : &result->destination;
    if (found_node < 0 || end->pci[0] || end->numa_node == found_node)
        return;
    if (end->numa_node >= 0)
        result_warn(result, "the host buffer is on NUMA node %d, not %d", found_node,
                    end->numa_node);
    end->numa_node = found_node;
}

static double host_ns(const struct sample *sample)
{
    return sample_as_ranked(*sample).done_ns;
}

static double host_pace(const struct sample *sample)
{
    return rate_gbps(1, host_ns(sample));
}

static double device_pace(const struct sample *sample)
{
    return rate_gbps(1, sample->device_end_ns - sample->device_start_ns);
}

static double prepare_ns(const struct sample *sample)
{
    return sample_as_ranked(*sample).built_ns;
}

static double post_ns(const struct sample *sample)
{
    return sample_as_ranked(*sample).posted_ns - prepare_ns(sample);
}

static double transfer_ns(const struct sample *sample)
{
    return host_ns(sample) - sample_as_ranked(*sample).posted_ns;
}

/* A pace is the rate of a copy of one byte. */
static struct summary rate_at(struct summary pace, uint64_t bytes)
{
    double scale = (double)bytes;
    return (struct summary){scale * pace.median, scale * pace.low, scale * pace.high, pace.spread,
                            scale * pace.p99};
}

static void summarise_samples(struct result *result, uint64_t bytes)
{
    result->gbps = rate_at(result_summarise(result, host_pace), bytes);
    result->device_gbps = rate_at(result_summarise(result, device_pace), bytes);
    result->prepare_us = result_summarise(result, prepare_ns).median / NS_PER_US;
    result->post_us = result_summarise(result, post_ns).median / NS_PER_US;
    result->transfer_us = result_summarise(result, transfer_ns).median / NS_PER_US;
    struct summary whole = result_summarise(result, host_ns);
    result->p50_us = whole.median / NS_PER_US;
    result->p99_us = whole.p99 / NS_PER_US;
    result_note_rounds(result);
}

/* What is wrong with the GPU's clock, or NULL. One bad sample discredits all of the row's. */
static const char *clock_fault(const struct result *result)
{
    size_t absent_count = 0;
    size_t too_fast_count = 0;
    for (size_t i = 0; i < result->sample_count; i++) {
        absent_count += result->samples[i].device_clock == DEVICE_CLOCK_ABSENT;
        too_fast_count += result->samples[i].device_clock == DEVICE_CLOCK_TOO_FAST;
    }
    if (too_fast_count > absent_count)
        return "measured more time than the host waited";
    if (absent_count > 0)
        return "did not advance, or the driver does not give its rate";
    /* If the host's clock agrees, the cause is a cache or the link's stated rate. */
    if (result->device_gbps.median > result->link_gbps && result->gbps.median <= result->link_gbps)
        return "gave a rate above the link's";
    return NULL;
}

static void drop_device_times(struct result *result, const char *fault)
{
    result_warn(result, "the GPU's clock %s, so only the host's clock is used", fault);
    result->device_gbps = (struct summary){0};
    result->device_round_spread = (struct optional){0};
    for (size_t i = 0; i < result->sample_count; i++) {
        struct sample *sample = &result->samples[i];
        sample->device_start_ns = sample->device_end_ns = sample->load_ns = 0;
    }
}

void result_finish(struct result *result)
{
    if (!result_has_rate(result))
        return;
    summarise_samples(result, result->bytes * result->batch);
    const char *fault = clock_fault(result);
    if (fault && !method_has(result->method, LACKS_DEVICE_CLOCK))
        drop_device_times(result, fault);
    if (result->link_gbps > 0 && result->gbps.median > result->link_gbps)
        result_warn(result, "the rate is above the link's %g GB/s: a cache or a wrong clock",
                    result->link_gbps);
}

void result_list_drop_wrong_clocks(struct result_list *list)
{
    bool is_wrong[MACHINE_MAX_NODES] = {0};
    FOR_EACH_ROW (row, list)
        if (result_has_only_host_rate(row))
            is_wrong[row->resolved.executor->visible_index] = true;
    FOR_EACH_ROW (row, list)
        if (row->device_gbps.median > 0 && is_wrong[row->resolved.executor->visible_index])
            drop_device_times(row, "was wrong in other copies");
}

void results_note_start_spread(struct result *rows, size_t count)
{
    size_t sample_count = 0;
    for (size_t i = 0; i < count; i++)
        sample_count = max_u64(sample_count, result_has_rate(&rows[i]) ? rows[i].sample_count : 0);
    double *spreads_ns = NEW_ARRAY(double, sample_count);
    for (size_t sample = 0; sample < sample_count; sample++) {
        uint64_t first_ns = UINT64_MAX;
        uint64_t last_ns = 0;
        for (const struct result *row = rows; row < rows + count; row++) {
            if (!result_has_rate(row) || row->sample_count < sample_count)
                continue;
            first_ns = min_u64(first_ns, sample_as_ranked(row->samples[sample]).start_ns);
            last_ns = max_u64(last_ns, sample_as_ranked(row->samples[sample]).start_ns);
        }
        spreads_ns[sample] = (double)(last_ns - first_ns);
    }
    struct optional spread_us = some(summarise(spreads_ns, sample_count).median / NS_PER_US);
    for (size_t i = 0; i < count; i++)
        if (result_has_rate(&rows[i]))
            rows[i].start_spread_us = spread_us;
    free(spreads_ns);
}

/* Bytes over the whole span, never a sum of rates. `executor` NULL takes every row. */
static void add_total(struct results *results, const struct result *rows, size_t count,
                      const struct node *executor)
{
    struct result total = rows[0];
    total.samples = NEW_ARRAY(struct sample, total.sample_count);
    total.copy_count = total.checked_count = 0;
    total.warning[0] = '\0';
    uint64_t member_count = 0;
    uint64_t bytes = 0;
    /* The stamps of different GPUs don't compare, and nor do those of different workers. */
    bool has_device_clock = executor != NULL;
    for (const struct result *row = rows; row < rows + count; row++) {
        if (executor && row->resolved.executor != executor)
            continue;
        for (size_t i = 0; i < total.sample_count; i++) {
            const struct sample part = sample_as_ranked(row->samples[i]);
            struct sample *whole = &total.samples[i];
            if (member_count == 0)
                *whole = part;
            uint64_t start_ns = min_u64(whole->start_ns, part.start_ns);
            whole->done_ns = fmax((double)(whole->start_ns - start_ns) + whole->done_ns,
                                  (double)(part.start_ns - start_ns) + part.done_ns);
            whole->start_ns = start_ns;
            has_device_clock &= part.device_end_ns > part.device_start_ns;
            whole->device_start_ns = fmin(whole->device_start_ns, part.device_start_ns);
            whole->device_end_ns = fmax(whole->device_end_ns, part.device_end_ns);
        }
        member_count++;
        bytes += row->bytes * row->batch;
        has_device_clock &= row->method == rows->method;
        if (row->method != rows->method)
            TEXT_FORMAT(total.method_name, "mixed");
        if (row->bytes != rows->bytes || row->batch != rows->batch)
            total.bytes = total.batch = 0;
        total.copy_count += row->copy_count;
        total.checked_count += row->checked_count;
    }
    for (size_t i = 0; !has_device_clock && i < total.sample_count; i++)
        total.samples[i].device_end_ns = total.samples[i].device_start_ns;
    total.route_count = member_count;
    total.resolved.executor = executor;
    if (executor)
        TEXT_FORMAT(total.route, "gpu%d", executor->visible_index);
    else
        TEXT_FORMAT(total.route, "all");
    summarise_samples(&total, bytes);
    result_list_add(&results->totals, &total);
}

void results_add_totals(struct results *results, const struct result *rows, size_t count)
{
    /* A total that left out a failed route would mislead. */
    for (size_t i = 0; i < count; i++)
        if (!result_has_rate(&rows[i]) || rows[i].sample_count != rows[0].sample_count)
            return;
    if (count < 2)
        return;
    add_total(results, rows, count, NULL);
    bool has_total[MACHINE_MAX_NODES] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct node *executor = rows[i].resolved.executor;
        if (!executor || has_total[executor->visible_index])
            continue;
        has_total[executor->visible_index] = true;
        add_total(results, rows, count, executor);
    }
}

void results_add_incident(struct result_list *incidents, struct result *incident)
{
    FOR_EACH_ROW (known, incidents) {
        if (strcmp(known->route, incident->route) != 0 || known->method != incident->method ||
            known->settings.engine_count != incident->settings.engine_count ||
            known->settings.engines[0] != incident->settings.engines[0])
            continue;
        known->copy_count += incident->copy_count;
        known->checked_count += incident->checked_count;
        known->wrong_count += incident->wrong_count;
        return;
    }
    result_list_add(incidents, incident);
}

void result_list_add(struct result_list *list, struct result *result)
{
    *APPEND(list->items, list->count, list->capacity) = *result;
    result->samples = NULL;
}

void result_list_free(struct result_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].samples);
    free(list->items);
    *list = (struct result_list){0};
}

void results_free(struct results *results)
{
    result_list_free(&results->rows);
    result_list_free(&results->totals);
    result_list_free(&results->incidents);
}
