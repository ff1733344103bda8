#include "result/fields.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "result/document.h"

enum field_kind {
    FIELD_TEXT,   /* left out when empty */
    FIELD_CHOICE, /* an enum, by name */
    FIELD_COUNT,
    FIELD_COUNT_IF_ANY,
    FIELD_NUMA_NODE, /* left out when negative */
    FIELD_FLAG,
    FIELD_AMOUNT,   /* a double, left out when 0 */
    FIELD_MEASURED, /* the same, and left out unless the row has a rate */
    FIELD_SPREAD,   /* of a struct summary */
    FIELD_DIRECTION,
    FIELD_ENGINES,
    FIELD_QUEUES,
};

struct field {
    const char *name;
    enum field_kind kind;
    size_t offset;
    size_t bytes;
    const char *const *choices;
    bool is_in_totals;
};

#define FIELD(name_, kind_, member, ...) \
    {.name = (name_), \
     .kind = FIELD_##kind_, \
     .offset = offsetof(struct result, member), \
     .bytes = sizeof((struct result *)0)->member, \
     __VA_ARGS__}
#define IN_TOTALS .is_in_totals = true

/* CSV has its columns in this order, so new fields go at the end. */
static const struct field FIELDS[] = {
    FIELD("route", TEXT, route, IN_TOTALS),
    FIELD("method", CHOICE, method, .choices = METHOD_NAMES, IN_TOTALS),
    FIELD("bytes", COUNT, bytes, IN_TOTALS),
    FIELD("batch", COUNT, batch, IN_TOTALS),
    FIELD("status", CHOICE, status, .choices = STATUS_NAMES),
    FIELD("reason", TEXT, reason),
    FIELD("engines", ENGINES, settings),
    FIELD("rule", TEXT, rule),
    FIELD("rule_reason", TEXT, rule_reason),
    FIELD("path", TEXT, path),
    FIELD("gbps", MEASURED, gbps.median, IN_TOTALS),
    FIELD("spread", SPREAD, gbps, IN_TOTALS),
    FIELD("gbps_low", MEASURED, gbps.low, IN_TOTALS),
    FIELD("gbps_high", MEASURED, gbps.high, IN_TOTALS),
    FIELD("device_gbps", MEASURED, device_gbps.median, IN_TOTALS),
    FIELD("device_spread", SPREAD, device_gbps, IN_TOTALS),
    FIELD("device_gbps_low", MEASURED, device_gbps.low, IN_TOTALS),
    FIELD("device_gbps_high", MEASURED, device_gbps.high, IN_TOTALS),
    FIELD("p50_us", MEASURED, p50_us),
    FIELD("p99_us", MEASURED, p99_us),
    FIELD("prepare_us", MEASURED, prepare_us),
    FIELD("post_us", MEASURED, post_us),
    FIELD("transfer_us", MEASURED, transfer_us),
    FIELD("copies", COUNT, copy_count),
    FIELD("checked", COUNT, checked_count),
    FIELD("wrong", COUNT, wrong_count),
    FIELD("source_pci", TEXT, source.pci),
    FIELD("destination_pci", TEXT, destination.pci),
    FIELD("source_numa_node", NUMA_NODE, source.numa_node),
    FIELD("destination_numa_node", NUMA_NODE, destination.numa_node),
    FIELD("link", TEXT, link),
    FIELD("link_gbps", AMOUNT, link_gbps),
    FIELD("pattern", TEXT, pattern, IN_TOTALS),
    FIELD("direction", DIRECTION, is_pull),
    FIELD("memory", CHOICE, memory, .choices = MEMORY_KIND_NAMES),
    FIELD("fits_in_cache", FLAG, fits_in_cache),
    FIELD("queues", QUEUES, settings),
    FIELD("chunk_bytes", COUNT_IF_ANY, settings.chunk_bytes),
    FIELD("row_bytes", COUNT_IF_ANY, row_bytes),
    FIELD("pitch_bytes", COUNT_IF_ANY, pitch_bytes),
    FIELD("source_shift_bytes", COUNT_IF_ANY, source_shift_bytes),
    FIELD("destination_shift_bytes", COUNT_IF_ANY, destination_shift_bytes),
    FIELD("set", COUNT, set, IN_TOTALS),
    FIELD("wave", COUNT, wave, IN_TOTALS),
    FIELD("waves", COUNT, wave_count, IN_TOTALS),
    FIELD("routes", COUNT_IF_ANY, route_count, IN_TOTALS),
    FIELD("warning", TEXT, warning),
    FIELD("operation", TEXT, operation),
    FIELD("in_flight", COUNT_IF_ANY, in_flight_count),
    FIELD("link_share", MEASURED, link_share),
    FIELD("link_routes", COUNT_IF_ANY, link_sharer_count),
    FIELD("source_host", TEXT, source.host),
    FIELD("destination_host", TEXT, destination.host),
    FIELD("source_nic", TEXT, source.nic),
    FIELD("destination_nic", TEXT, destination.nic),
};

const char *result_field_name(size_t index)
{
    return index < COUNT_OF(FIELDS) ? FIELDS[index].name : NULL;
}

static json_t *engines_json(const struct transfer_settings *settings)
{
    json_t *engines = json_array();
    for (size_t i = 0; i < settings->engine_count; i++)
        json_array_append_new(engines, json_integer(settings->engines[i]));
    return engines;
}

static json_t *field_json(const struct field *field, const struct result *result)
{
    const void *value = (const char *)result + field->offset;
    const struct summary *summary = value;
    switch (field->kind) {
    case FIELD_TEXT:
        return *(const char *)value ? json_printable(value) : NULL;
    case FIELD_CHOICE:
        return json_string(field->choices[*(const unsigned *)value]);
    case FIELD_COUNT:
    case FIELD_COUNT_IF_ANY:
        if (field->kind == FIELD_COUNT_IF_ANY && *(const uint64_t *)value == 0)
            return NULL;
        return json_integer((json_int_t) * (const uint64_t *)value);
    case FIELD_NUMA_NODE:
        return *(const int *)value >= 0 ? json_integer(*(const int *)value) : NULL;
    case FIELD_FLAG:
        return json_boolean(*(const bool *)value);
    case FIELD_AMOUNT:
    case FIELD_MEASURED:
        if (field->kind == FIELD_MEASURED && !result_has_rate(result))
            return NULL;
        return *(const double *)value > 0 ? json_real(*(const double *)value) : NULL;
    case FIELD_SPREAD:
        return result_has_rate(result) && summary->median > 0 ? json_real(summary_spread(*summary))
                                                              : NULL;
    case FIELD_DIRECTION:
        return json_string(result->is_pull ? "pull" : "push");
    case FIELD_ENGINES:
        return engines_json(&result->settings);
    case FIELD_QUEUES:
        return json_integer(result->settings.queue_count);
    }
    return NULL;
}

static json_t *fields_json(const struct result *result, bool is_total)
{
    json_t *object = json_object();
    for (const struct field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        json_t *value = !is_total || field->is_in_totals ? field_json(field, result) : NULL;
        if (value)
            json_object_set_new(object, field->name, value);
    }
    return object;
}

json_t *result_to_json(const struct result *result)
{
    return fields_json(result, false);
}

json_t *total_to_json(const struct result *total)
{
    return fields_json(total, true);
}
