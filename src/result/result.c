#include "result/result.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "run/budget.h"
#include "run/ucx_warnings.h"

const char *const STATUS_NAMES[] = {"ok",     "slow", "corrupt",     "hung",
                                    "failed", "busy", "unavailable", NULL};

static struct route_end route_end_of(const struct node *gpu, int numa_node)
{
    struct route_end end = {.numa_node = gpu ? -1 : numa_node};
    TEXT_FORMAT(end.pci, "%s", gpu ? gpu->pci : "");
    return end;
}

void result_start(const struct plan *plan, const struct stage *stage, const struct trial *trial,
                  size_t route, struct result *result)
{
    const struct planned_route *planned = &stage->routes[route];
    const struct resolved_route *resolved = &planned->resolved;
    const struct trial_route *styled = &trial->routes[route];
    bool gpu_pulls = resolved->executor && resolved->executor != resolved->source_gpu;
    *result = (struct result){
        .method = trial->method,
        .bytes = trial->shape.block_bytes,
        .batch = trial->shape.block_count,
        .row_bytes = trial->shape.row_bytes,
        .pitch_bytes = trial->shape.pitch_bytes,
        .source_shift_bytes = trial->shape.source_shift_bytes,
        .destination_shift_bytes = trial->shape.destination_shift_bytes,
        .source = route_end_of(resolved->source_gpu, resolved->source_numa_node),
        .destination = route_end_of(resolved->destination_gpu, resolved->destination_numa_node),
        .link_gbps = resolved->link ? (double)resolved->link->max_bandwidth_mbps / 1000 : 0,
        .is_pull = trial->method == METHOD_UCX ? styled->settings.ucx.operation == OPERATION_GET
                                               : gpu_pulls,
        .memory = plan->sampling.memory,
        .set = stage->set,
        .wave = stage->wave,
        .wave_count = stage->wave_count,
        .settings = styled->settings,
        .path = "unknown",
        .fits_in_cache = trial_fits_in_cache(stage, trial, route),
        .resolved = *resolved,
        .role = trial->role,
        .trial = (uint32_t)(trial - stage->trials),
        .was_skipped = styled->skip_reason != NULL,
    };
    TEXT_FORMAT(result->route, "%s", route_name(resolved->route).text);
    TEXT_FORMAT(result->method_name, "%s", METHOD_NAMES[trial->method]);
    if (trial->method != METHOD_KERNEL)
        result->settings.kernel = (struct kernel_shape){0};
    if (trial->load.kind == LOAD_COMPUTE || trial->load.kind == LOAD_MEMORY)
        TEXT_FORMAT(result->load, trial->load.kind == LOAD_COMPUTE ? "compute" : "memory");
    TEXT_FORMAT(result->link, "%s", link_class_name(resolved->link_class));
    TEXT_FORMAT(result->pattern, "%s", stage->pattern);
    if (method_has(trial->method, OWNS_QUEUES) && plan->machine->vendor == VENDOR_AMD) {
        TEXT_FORMAT(result->rule, "%s", engine_rule_name(styled->rule));
        if (styled->moved_reason[0])
            TEXT_FORMAT(result->rule_reason, "%s", styled->moved_reason);
        else if (styled->rule == planned->automatic.rule)
            TEXT_FORMAT(result->rule_reason, "%s", planned->automatic.reason);
    }
    if (trial->method == METHOD_UCX) {
        TEXT_FORMAT(result->operation, "%s", OPERATION_NAMES[styled->settings.ucx.operation]);
    } else {
        result->settings.ucx.in_flight_count = 0;
    }
    if (styled->skip_reason) {
        result->status = STATUS_UNAVAILABLE;
        TEXT_FORMAT(result->reason, "%s", styled->skip_reason);
    }
}

struct route_ends result_route_ends(const struct result *result)
{
    struct route_ends ends;
    int length = (int)strcspn(result->route, ":");
    TEXT_FORMAT(ends.source, "%.*s", length, result->route);
    TEXT_FORMAT(ends.destination, "%s", result->route + length + (result->route[length] != '\0'));
    return ends;
}

bool result_summarise(const struct result *result, sample_value *value, struct summary *summary,
                      struct error *error)
{
    double *values = calloc(result->sample_count + 1, sizeof *values);
    if (!values)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < result->sample_count; i++)
        values[i] = value(&result->samples[i]);
    *summary = summarise(values, result->sample_count);
    free(values);
    return true;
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
    if (result->status != STATUS_OK && error->kind != ERROR_HANG)
        return;
    result->status = status_for_error(error->kind);
    TEXT_FORMAT(result->reason, "%s", error->message);
    text_make_printable(result->reason);
}

void result_warn(struct result *result, const char *format, ...)
{
    char text[sizeof result->warning] = "";
    va_list arguments;
    va_start(arguments, format);
    text_append_list(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!strstr(result->warning, text))
        TEXT_APPEND(result->warning, "%s%s", result->warning[0] ? "; " : "", text);
}

enum quantity {
    HOST_RATE,
    DEVICE_RATE,
    HOST_US,
    PREPARE_US,
    POST_US,
    TRANSFER_US
};

static double quantity_of(const struct sample *sample, enum quantity quantity, uint64_t bytes)
{
    switch (quantity) {
    case HOST_RATE:
        return rate_gbps(bytes, sample->done_ns);
    case DEVICE_RATE:
        return rate_gbps(bytes, sample->device_end_ns - sample->device_start_ns);
    case HOST_US:
        return sample->done_ns / NS_PER_US;
    case PREPARE_US:
        return sample->built_ns / NS_PER_US;
    case POST_US:
        return (sample->posted_ns - sample->built_ns) / NS_PER_US;
    default:
        return (sample->done_ns - sample->posted_ns) / NS_PER_US;
    }
}

/* Leaves the quantity's values sorted in `values`. */
static struct summary summarise_quantity(const struct result *result, enum quantity quantity,
                                         uint64_t bytes, double *values)
{
    for (size_t i = 0; i < result->sample_count; i++) {
        struct sample sample = sample_as_ranked(result->samples[i]);
        values[i] = quantity_of(&sample, quantity, bytes);
    }
    return summarise(values, result->sample_count);
}

static bool summarise_samples(struct result *result, uint64_t bytes, struct error *error)
{
    double *values = calloc(result->sample_count + 1, sizeof *values);
    if (!values)
        return FAIL_NO_MEMORY(error);
    result->gbps = summarise_quantity(result, HOST_RATE, bytes, values);
    result->device_gbps = summarise_quantity(result, DEVICE_RATE, bytes, values);
    result->prepare_us = summarise_quantity(result, PREPARE_US, bytes, values).median;
    result->post_us = summarise_quantity(result, POST_US, bytes, values).median;
    result->transfer_us = summarise_quantity(result, TRANSFER_US, bytes, values).median;
    result->p50_us = summarise_quantity(result, HOST_US, bytes, values).median;
    result->p99_us = quantile(values, result->sample_count, 0.99);
    free(values);
    return true;
}

/* A clock that was wrong once is believed for none of the row's samples. */
static void drop_implausible_device_times(struct result *result)
{
    size_t absent_count = 0;
    size_t too_fast_count = 0;
    for (size_t i = 0; i < result->sample_count; i++) {
        absent_count += result->samples[i].device_clock == DEVICE_CLOCK_ABSENT;
        too_fast_count += result->samples[i].device_clock == DEVICE_CLOCK_TOO_FAST;
    }
    if (absent_count + too_fast_count == 0)
        return;
    result_warn(result, "the GPU's clock %s, so only the host's clock is used",
                too_fast_count > absent_count
                    ? "measured more time than the host waited"
                    : "did not advance, or the driver does not give its rate");
    for (size_t i = 0; i < result->sample_count; i++) {
        struct sample *sample = &result->samples[i];
        sample->device_start_ns = sample->device_end_ns = sample->load_ns = 0;
    }
}

bool result_finish(struct result *result, bool simulated, struct error *error)
{
    if (result_has_rate(result) && result->method != METHOD_UCX) /* which has no device clock */
        drop_implausible_device_times(result);
    if (result_has_rate(result) && !summarise_samples(result, result->bytes * result->batch, error))
        return false;
    if (result->method == METHOD_UCX && result->link_gbps > 0)
        result->link_share = result->gbps.median / result->link_gbps;
    if (result->method == METHOD_UCX)
        ucx_warn(result, simulated);
    if (result->link_gbps > 0 && result_judged_gbps(result).median > result->link_gbps)
        result_warn(result, "the rate is above the link's %g GB/s: a cache or a wrong clock",
                    result->link_gbps);
    return true;
}

/* Bytes over the whole span, never a sum of rates. `executor` NULL takes every row. */
static bool add_total(struct results *results, const struct result *rows, size_t count,
                      const struct node *executor, struct error *error)
{
    struct result total = rows[0];
    total.samples = calloc(rows[0].sample_count + 1, sizeof *total.samples);
    if (!total.samples)
        return FAIL_NO_MEMORY(error);
    total.copy_count = total.checked_count = 0;
    uint64_t member_count = 0;
    bool has_device_clock = executor != NULL; /* the stamps of different GPUs don't compare */
    for (const struct result *row = rows; row < rows + count; row++) {
        if (executor && row->resolved.executor != executor)
            continue;
        for (size_t i = 0; i < total.sample_count; i++) {
            const struct sample part = sample_as_ranked(row->samples[i]);
            struct sample *whole = &total.samples[i];
            if (member_count == 0)
                *whole = part;
            whole->done_ns = fmax(whole->done_ns, part.done_ns);
            has_device_clock &= part.device_end_ns > part.device_start_ns;
            whole->device_start_ns = fmin(whole->device_start_ns, part.device_start_ns);
            whole->device_end_ns = fmax(whole->device_end_ns, part.device_end_ns);
        }
        member_count++;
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
    bool added = summarise_samples(&total, total.bytes * total.batch * member_count, error) &&
                 result_list_add(&results->totals, &total, error);
    free(total.samples);
    return added;
}

bool results_add_totals(struct results *results, const struct result *rows, size_t count,
                        struct error *error)
{
    /* A total that left out a failed route would mislead. */
    for (size_t i = 0; i < count; i++)
        if (!result_has_rate(&rows[i]) || rows[i].sample_count != rows[0].sample_count)
            return true;
    if (count < 2 || !add_total(results, rows, count, NULL, error))
        return count < 2;
    bool has_total[GPU_LIMIT] = {0};
    for (size_t i = 0; i < count; i++) {
        const struct node *executor = rows[i].resolved.executor;
        if (!executor || has_total[executor->visible_index])
            continue;
        has_total[executor->visible_index] = true;
        if (!add_total(results, rows, count, executor, error))
            return false;
    }
    return true;
}

bool result_list_add(struct result_list *list, struct result *result, struct error *error)
{
    if (!ARRAY_MAKE_ROOM(list->items, list->count, list->capacity))
        return FAIL_NO_MEMORY(error);
    list->items[list->count++] = *result;
    result->samples = NULL;
    return true;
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
}
