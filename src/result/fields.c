#include "result/fields.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "result/document.h"

enum field_kind {
    FIELD_TEXT,
    FIELD_CHOICE,    /* an enum or a bool, by name */
    FIELD_COUNT,     /* an unsigned integer of any width */
    FIELD_NUMA_NODE, /* an int, left out when negative */
    FIELD_FLAG,
    FIELD_REAL,
    FIELD_SPREAD, /* of a struct summary */
    FIELD_OPTIONAL_FLAG,
    FIELD_OPTIONAL_COUNT,
    FIELD_OPTIONAL_REAL,
    FIELD_ENGINES, /* of the settings */
    FIELD_HISTOGRAM,
};

enum field_trait {
    ALWAYS = 1 << 0,   /* any other field is left out when it is 0, empty or unset */
    MEASURED = 1 << 1, /* left out unless the row has a rate */
    IN_TOTALS = 1 << 2,
    STRICT = 1 << 3,   /* comparisons rest on it, so a file with a bad value is refused */
    IDENTITY = 1 << 4, /* another value makes it another measurement */
    AS_WORD = 1 << 5,  /* an identity shows its value without its name */
    EXTRA = 1 << 6,    /* CSV has its column only if a row has it */
    RATE = MEASURED | IN_TOTALS | STRICT,
};

struct field {
    const char *name;
    enum field_kind kind;
    size_t offset;
    size_t bytes;
    unsigned traits;
    const char *const *choices;
    const char *usual; /* a value that an identity leaves unsaid */
};

#define FIELD(name, kind, member, ...) \
    {(name), FIELD_##kind, offsetof(struct result, member), sizeof((struct result *)0)->member, \
     .traits = __VA_ARGS__}

static const char *const DIRECTION_NAMES[] = {"push", "pull", NULL};
/* In the order of enum role. Files tell fewer roles apart than the commands do. */
static const char *const ROLE_NAMES[] = {"",        "probe",     "probe",  "probe",
                                         "alone",   "beside",    "beside", "search",
                                         "default", "candidate", NULL};

/* CSV has its columns in this order, so a new field goes at the end, as an EXTRA. */
static const struct field FIELDS[] = {
    FIELD("route", TEXT, route, IN_TOTALS),
    FIELD("method", TEXT, method_name, IN_TOTALS),
    FIELD("bytes", COUNT, bytes, ALWAYS | IN_TOTALS | STRICT),
    FIELD("batch", COUNT, batch, ALWAYS | IN_TOTALS | STRICT | IDENTITY, .usual = "1"),
    FIELD("status", CHOICE, status, ALWAYS | STRICT, .choices = STATUS_NAMES),
    FIELD("reason", TEXT, reason, 0),
    FIELD("engines", ENGINES, settings, 0),
    FIELD("rule", TEXT, rule, 0),
    FIELD("rule_reason", TEXT, rule_reason, 0),
    FIELD("path", TEXT, path, 0),
    FIELD("gbps", REAL, gbps.median, RATE),
    FIELD("spread", SPREAD, gbps, RATE),
    FIELD("gbps_low", REAL, gbps.low, RATE),
    FIELD("gbps_high", REAL, gbps.high, RATE),
    FIELD("device_gbps", REAL, device_gbps.median, RATE),
    FIELD("device_spread", SPREAD, device_gbps, RATE),
    FIELD("device_gbps_low", REAL, device_gbps.low, RATE),
    FIELD("device_gbps_high", REAL, device_gbps.high, RATE),
    FIELD("p50_us", REAL, p50_us, MEASURED),
    FIELD("p99_us", REAL, p99_us, MEASURED),
    FIELD("prepare_us", REAL, prepare_us, MEASURED),
    FIELD("post_us", REAL, post_us, MEASURED),
    FIELD("transfer_us", REAL, transfer_us, MEASURED),
    FIELD("copies", COUNT, copy_count, ALWAYS),
    FIELD("checked", COUNT, checked_count, ALWAYS),
    FIELD("wrong", COUNT, wrong_count, ALWAYS),
    FIELD("source_pci", TEXT, source.pci, 0),
    FIELD("destination_pci", TEXT, destination.pci, 0),
    FIELD("source_numa_node", NUMA_NODE, source.numa_node, 0),
    FIELD("destination_numa_node", NUMA_NODE, destination.numa_node, 0),
    FIELD("link", TEXT, link, 0),
    FIELD("link_gbps", REAL, link_gbps, 0),
    FIELD("pattern", TEXT, pattern, IN_TOTALS | IDENTITY | AS_WORD, .usual = "single"),
    FIELD("direction", CHOICE, is_pull, ALWAYS, .choices = DIRECTION_NAMES),
    FIELD("memory", CHOICE, memory, ALWAYS | IDENTITY | AS_WORD, .choices = MEMORY_KIND_NAMES),
    FIELD("fits_in_cache", FLAG, fits_in_cache, ALWAYS),
    FIELD("queues", COUNT, settings.queue_count, ALWAYS | IDENTITY, .usual = "1"),
    FIELD("chunk_bytes", COUNT, settings.chunk_bytes, IDENTITY),
    FIELD("row_bytes", COUNT, row_bytes, IDENTITY),
    FIELD("pitch_bytes", COUNT, pitch_bytes, IDENTITY),
    FIELD("source_shift_bytes", COUNT, source_shift_bytes, IDENTITY),
    FIELD("destination_shift_bytes", COUNT, destination_shift_bytes, IDENTITY),
    FIELD("set", COUNT, set, ALWAYS | IN_TOTALS),
    FIELD("wave", COUNT, wave, ALWAYS | IN_TOTALS),
    FIELD("waves", COUNT, wave_count, ALWAYS | IN_TOTALS),
    FIELD("routes", COUNT, route_count, IN_TOTALS),
    FIELD("warning", TEXT, warning, IN_TOTALS),
    FIELD("operation", TEXT, operation, IDENTITY, .usual = "put"),
    FIELD("in_flight", COUNT, settings.ucx.in_flight_count, IDENTITY),
    FIELD("link_share", REAL, link_share, MEASURED),
    FIELD("link_routes", COUNT, link_sharer_count, 0),
    FIELD("source_host", TEXT, source.host, 0),
    FIELD("destination_host", TEXT, destination.host, 0),
    FIELD("source_nic", TEXT, source.nic, 0),
    FIELD("destination_nic", TEXT, destination.nic, 0),

    FIELD("is_choice", OPTIONAL_FLAG, is_choice, EXTRA),
    FIELD("is_best", OPTIONAL_FLAG, is_best, EXTRA),
    FIELD("beside", TEXT, beside, EXTRA),
    FIELD("loss", OPTIONAL_REAL, loss, EXTRA),
    FIELD("packets_per_second", REAL, packets_per_second, EXTRA),
    FIELD("device_packets_per_second", REAL, device_packets_per_second, EXTRA),
    FIELD("histogram", HISTOGRAM, histogram, EXTRA),
    FIELD("build_us", OPTIONAL_REAL, phases_us[PHASE_BUILD], EXTRA),
    FIELD("doorbell_to_start_us", OPTIONAL_REAL, phases_us[PHASE_START], EXTRA),
    FIELD("copy_us", OPTIONAL_REAL, phases_us[PHASE_COPY], EXTRA),
    FIELD("completion_us", OPTIONAL_REAL, phases_us[PHASE_COMPLETION], EXTRA),
    FIELD("start_seen", OPTIONAL_REAL, start_seen, EXTRA),
    FIELD("device_p50_us", REAL, device_p50_us, EXTRA),
    FIELD("device_p99_us", REAL, device_p99_us, EXTRA),
    FIELD("role", CHOICE, role, EXTRA | IN_TOTALS, .choices = ROLE_NAMES),
    FIELD("load", TEXT, load, EXTRA | IDENTITY | AS_WORD),
    FIELD("kernel_groups", COUNT, settings.kernel.group_count, EXTRA | IDENTITY),
    FIELD("kernel_unroll", COUNT, settings.kernel.unroll, EXTRA | IDENTITY),
    FIELD("kernel_access", CHOICE, settings.kernel.access, EXTRA | IDENTITY,
          .choices = KERNEL_ACCESS_NAMES),
    FIELD("alone_gbps", REAL, alone_gbps, EXTRA),
    FIELD("copy_loss", OPTIONAL_REAL, copy_loss, EXTRA),
    FIELD("load_alone_us", REAL, load_alone_us, EXTRA),
    FIELD("load_us", REAL, load_us, EXTRA),
    FIELD("load_loss", OPTIONAL_REAL, load_loss, EXTRA),
    FIELD("read_by_kernel", OPTIONAL_FLAG, read_by_kernel, EXTRA),
    FIELD("floor_gbps", REAL, floor_gbps, EXTRA),
    FIELD("sibling_gbps", REAL, sibling_gbps, EXTRA),
    FIELD("baseline_gbps", REAL, baseline_gbps, EXTRA),
    FIELD("first_wrong_pass", COUNT, first_wrong_pass, EXTRA),
    FIELD("first_wrong_offset", OPTIONAL_COUNT, first_wrong_offset_bytes, EXTRA),
    FIELD("first_wrong_bits", OPTIONAL_COUNT, first_wrong_bits, EXTRA),
    FIELD("failure_rate_low", OPTIONAL_REAL, failure_rate_low, EXTRA),
    FIELD("failure_rate_high", OPTIONAL_REAL, failure_rate_high, EXTRA),
    FIELD("lowest_gbps", REAL, lowest_gbps, EXTRA),
    FIELD("highest_gbps", REAL, highest_gbps, EXTRA),
    FIELD("drift", OPTIONAL_REAL, drift, EXTRA),
    FIELD("link_kind", TEXT, link_kind, EXTRA),
    FIELD("line", COUNT, line, EXTRA | IN_TOTALS | IDENTITY),
    FIELD("transfer", COUNT, transfer, EXTRA | IDENTITY),
    FIELD("destinations", COUNT, destination_count, EXTRA | IDENTITY, .usual = "1"),
    FIELD("executor", TEXT, executor, EXTRA | IDENTITY),
    FIELD("source_memory", TEXT, source_memory, EXTRA | IDENTITY, .usual = "coarse"),
    FIELD("destination_memory", TEXT, destination_memory, EXTRA | IDENTITY, .usual = "coarse"),
    FIELD("threads", COUNT, settings.thread_count, EXTRA | IDENTITY),
    FIELD("pieces", COUNT, settings.piece_count, EXTRA | IDENTITY),
    FIELD("rerun", FLAG, is_rerun, EXTRA | IN_TOTALS | IDENTITY),
    FIELD("process_per_gpu", FLAG, is_process_per_gpu, EXTRA | IN_TOTALS | IDENTITY),
    FIELD("sharing", TEXT, sharing, EXTRA),
    FIELD("start_spread_us", OPTIONAL_REAL, start_spread_us, EXTRA | IN_TOTALS),
    FIELD("prelaunch", FLAG, is_prelaunched, EXTRA | IN_TOTALS | IDENTITY),
    FIELD("rounds", COUNT, round_count, EXTRA | MEASURED | IN_TOTALS),
    FIELD("round_spread", OPTIONAL_REAL, round_spread, EXTRA | MEASURED | IN_TOTALS),
    FIELD("device_round_spread", OPTIONAL_REAL, device_round_spread, EXTRA | MEASURED | IN_TOTALS),
    FIELD("ratio", REAL, ratio.value, EXTRA | MEASURED | IN_TOTALS),
    FIELD("ratio_low", REAL, ratio.low, EXTRA | MEASURED | IN_TOTALS),
    FIELD("ratio_high", REAL, ratio.high, EXTRA | MEASURED | IN_TOTALS),
};

#define FOR_EACH_FIELD(field) \
    for (const struct field *(field) = FIELDS; (field) < FIELDS + COUNT_OF(FIELDS); (field)++)

const char *result_common_field(size_t index, bool only_common)
{
    bool has_ended = index == COUNT_OF(FIELDS) || (only_common && FIELDS[index].traits & EXTRA);
    return has_ended ? NULL : FIELDS[index].name;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a narrow integer is a wide one's start");

static uint64_t count_in(const struct field *field, const void *member)
{
    uint64_t count = 0;
    memcpy(&count, member, min_u64(field->bytes, sizeof count));
    return count;
}

static json_t *histogram_json(const uint32_t *counts)
{
    json_t *bins = NULL;
    for (size_t bin = 0; bin < HISTOGRAM_BIN_COUNT; bin++) {
        if (counts[bin] == 0)
            continue;
        bins = bins ? bins : json_array();
        json_array_append_new(
            bins, json_pack("{sf sf si}", "from_us", bin ? histogram_bin_start_us(bin) : 0, "to_us",
                            histogram_bin_start_us(bin + 1), "count", counts[bin]));
    }
    return bins;
}

json_t *engines_to_json(const struct copy_settings *settings)
{
    json_t *engines = json_array();
    for (size_t i = 0; i < settings->engine_count; i++)
        json_array_append_new(engines, json_integer(settings->engines[i]));
    return engines;
}

/* NULL if the field is left out. */
static json_t *write_field(const struct field *field, const void *member)
{
    const struct summary *summary = member;
    const struct optional *optional = member;
    uint64_t count = count_in(field, member);
    bool has_count = count > 0 || field->traits & ALWAYS;
    switch (field->kind) {
    case FIELD_TEXT:
        return *(const char *)member ? json_printable(member) : NULL;
    case FIELD_CHOICE:
        return has_count ? json_string(field->choices[count]) : NULL;
    case FIELD_COUNT:
        return has_count ? json_integer((json_int_t)count) : NULL;
    case FIELD_NUMA_NODE:
        return *(const int *)member >= 0 ? json_integer(*(const int *)member) : NULL;
    case FIELD_FLAG:
        return has_count ? json_boolean(count) : NULL;
    case FIELD_REAL:
        return *(const double *)member > 0 ? json_real(*(const double *)member) : NULL;
    case FIELD_SPREAD:
        return summary->median > 0 ? json_real(summary->spread) : NULL;
    case FIELD_OPTIONAL_FLAG:
        return optional->is_set ? json_boolean(optional->value != 0) : NULL;
    case FIELD_OPTIONAL_COUNT:
        return optional->is_set ? json_integer((json_int_t)optional->value) : NULL;
    case FIELD_OPTIONAL_REAL:
        return optional->is_set ? json_real(optional->value) : NULL;
    case FIELD_ENGINES:
        return engines_to_json(member);
    case FIELD_HISTOGRAM:
        return histogram_json(member);
    }
    return NULL;
}

json_t *result_to_json(const struct result *row)
{
    json_t *object = json_object();
    FOR_EACH_FIELD (field) {
        bool applies = (row->route_count == 0 || field->traits & IN_TOTALS) &&
                       (result_has_rate(row) || !(field->traits & MEASURED));
        json_t *value = applies ? write_field(field, (const char *)row + field->offset) : NULL;
        if (value)
            json_object_set_new(object, field->name, value);
    }
    return object;
}

json_t *result_list_to_json(const struct result_list *rows)
{
    json_t *array = json_array();
    FOR_EACH_ROW (row, rows)
        json_array_append_new(array, result_to_json(row));
    return array;
}

static void read_list(const struct field *field, const json_t *list, void *member)
{
    struct copy_settings *settings = member;
    const json_t *item;
    FOR_EACH_IN (item, list) {
        /* A bin's end is rounded, so look a little below it. */
        size_t bin = histogram_bin_of(0.97 * saved_number(item, "to_us"));
        if (field->kind == FIELD_HISTOGRAM)
            ((uint32_t *)member)[bin] += (uint32_t)saved_count(json_object_get(item, "count"));
        else if (settings->engine_count < STRIPE_ENGINE_LIMIT && json_is_number(item))
            settings->engines[settings->engine_count++] = (uint8_t)saved_count(item);
    }
}

/* Returns whether the value was of the field's kind. */
static bool read_field(const struct field *field, const json_t *value, void *member)
{
    const char *text = json_is_string(value) ? json_string_value(value) : "";
    double number = json_is_true(value) ? 1 : json_number_value(value);
    uint64_t count = saved_count(value);
    switch (field->kind) {
    case FIELD_TEXT:
        text_format(member, field->bytes, "%s", text);
        text_make_printable(member);
        break;
    case FIELD_CHOICE:
        count = name_index(field->choices, text);
        if (!field->choices[count])
            return false;
        memcpy(member, &count, field->bytes);
        return true;
    case FIELD_COUNT:
    case FIELD_NUMA_NODE:
        memcpy(member, &count, field->bytes);
        break;
    case FIELD_FLAG:
        *(bool *)member = json_is_true(value);
        break;
    case FIELD_REAL:
        *(double *)member = fmax(number, 0);
        break;
    case FIELD_SPREAD:
        ((struct summary *)member)->spread = number;
        break;
    case FIELD_OPTIONAL_FLAG:
    case FIELD_OPTIONAL_COUNT:
    case FIELD_OPTIONAL_REAL:
        *(struct optional *)member = some(number);
        break;
    case FIELD_ENGINES:
    case FIELD_HISTOGRAM:
        read_list(field, value, member);
    }
    return json_is_number(value) && number >= 0;
}

bool result_from_json(const json_t *object, struct result *row, struct error *error)
{
    *row = (struct result){.source.numa_node = -1, .destination.numa_node = -1};
    FOR_EACH_FIELD (field) {
        const json_t *value = json_object_get(object, field->name);
        if (!value || json_is_null(value) ||
            read_field(field, value, (char *)row + field->offset) || !(field->traits & STRICT))
            continue;
        if (field->choices)
            return FAIL(error, ERROR_INPUT, "the %s '%.40s' is unknown", field->name,
                        saved_text(object, field->name));
        return FAIL(error, ERROR_INPUT, "\"%s\" is not a number from 0 up", field->name);
    }
    row->method = (enum method_id)name_index(METHOD_NAMES, row->method_name);
    if (!result_has_rate(row))
        row->gbps = row->device_gbps = (struct summary){0};
    return true;
}

/* The nearest NUMA node has another number beside each GPU, so only a far one is named. */
static void append_end(struct text *identity, const struct result *row, const struct route_end *end)
{
    TEXT_APPEND(identity->text, "%s", end->pci[0] ? end->pci : "host");
    if (!end->pci[0] && strcmp(row->link, link_class_name(LINK_CLASS_FAR_HOST)) == 0)
        TEXT_APPEND(identity->text, "%d", end->numa_node);
}

struct text result_ends(const struct result *row)
{
    struct text identity = {""};
    append_end(&identity, row, &row->source);
    TEXT_APPEND(identity.text, " > ");
    append_end(&identity, row, &row->destination);
    return identity;
}

static void append_fields(struct text *identity, const struct result *row, unsigned traits)
{
    FOR_EACH_FIELD (field) {
        const char *member = (const char *)row + field->offset;
        uint64_t count = count_in(field, member);
        if ((field->traits & (IDENTITY | AS_WORD)) != traits ||
            (field->kind == FIELD_TEXT ? !*member : count == 0))
            continue;
        const struct text digits = text_of("%" PRIu64, count);
        const char *value = field->kind == FIELD_TEXT ? member
                            : field->choices          ? field->choices[count]
                                                      : digits.text;
        if (field->usual && strcmp(value, field->usual) == 0)
            continue;
        TEXT_APPEND(identity->text, " %s%s%s", traits & AS_WORD ? "" : field->name,
                    traits & AS_WORD ? "" : "=", value);
    }
}

struct text result_manner(const struct result *row)
{
    struct text identity = text_of("%s %s", row->method_name, format_size(row->bytes).text);
    append_fields(&identity, row, IDENTITY | AS_WORD);
    if (row->source.pci[0] && row->is_pull)
        TEXT_APPEND(identity.text, " pull");
    append_fields(&identity, row, IDENTITY);
    /* An engine that the topology chose is part of the answer, not of the question. */
    bool is_pinned = strcmp(row->rule, engine_rule_name(RULE_PINNED)) == 0;
    for (size_t i = 0; is_pinned && i < row->settings.engine_count; i++)
        TEXT_APPEND(identity.text, "%s%u", i ? "," : " engine=", row->settings.engines[i]);
    return identity;
}
