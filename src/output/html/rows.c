#include "output/html/rows.h"

#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "output/table_parts.h"
#include "run/pattern.h"

bool row_is_fault(const json_t *row)
{
    return saved_text(row, "status")[0] && !saved_is(row, "status", "ok") &&
           !saved_is(row, "status", "busy") && !saved_is(row, "status", "unavailable");
}

bool rows_have_fault(const json_t *rows)
{
    const json_t *row;
    FOR_EACH_IN (row, rows)
        if (row_is_fault(row))
            return true;
    return false;
}

double row_judged_gbps(const json_t *row)
{
    double device_gbps = saved_number(row, "device_gbps");
    return device_gbps > 0 ? device_gbps : saved_number(row, "gbps");
}

enum method_id row_method(const json_t *row)
{
    enum method_id method = 0;
    while (method < METHOD_COUNT && !saved_is(row, "method", METHOD_NAMES[method]))
        method++;
    return method;
}

int row_engine(const json_t *row)
{
    const json_t *engines = json_object_get(row, "engines");
    const json_t *engine = engines ? json_array_get(engines, 0) : json_object_get(row, "engine");
    double number = json_is_number(engine) ? json_number_value(engine) : -1;
    return number >= 0 && number < MACHINE_MAX_ENGINES ? (int)number : -1;
}

uint64_t saved_bytes(const json_t *object, const char *key)
{
    return (uint64_t)fmin(fmax(saved_number(object, key), 1), 0x1p60);
}

struct label row_size(const json_t *row)
{
    struct label label = {""};
    if (saved_number(row, "batch") > 1)
        TEXT_FORMAT(label.text, "%.0f × ", saved_number(row, "batch"));
    TEXT_APPEND(label.text, "%s", format_size(saved_bytes(row, "bytes")).text);
    return label;
}

static void append_rate(struct tooltip *tip, const json_t *row, const char *key, const char *clock)
{
    if (saved_number(row, key) > 0)
        TEXT_APPEND(tip->text, "\n%s GB/s by the %s clock",
                    format_amount(saved_number(row, key)).text, clock);
}

struct tooltip row_tooltip(const json_t *row)
{
    struct tooltip tip;
    TEXT_FORMAT(tip.text, "%s, %s by %s", saved_text(row, "route"), row_size(row).text,
                saved_text(row, "method"));
    const json_t *engine;
    FOR_EACH_IN (engine, json_object_get(row, "engines"))
        TEXT_APPEND(tip.text, "%s%.0f", engine_index ? "," : " on engine ",
                    json_number_value(engine));
    if (row_engine(row) >= 0 && saved_text(row, "rule")[0])
        TEXT_APPEND(tip.text, " (%s)", saved_text(row, "rule"));
    append_rate(&tip, row, "gbps", "host's");
    append_rate(&tip, row, "device_gbps", "GPU's");
    if (saved_text(row, "reason")[0])
        TEXT_APPEND(tip.text, "\n%s: %s", saved_text(row, "status"), saved_text(row, "reason"));
    if (saved_text(row, "warning")[0])
        TEXT_APPEND(tip.text, "\n%s", saved_text(row, "warning"));
    return tip;
}

struct route_ends row_ends(const json_t *row)
{
    struct route_ends ends;
    const char *route = saved_text(row, "route");
    const char *colon = strchr(route, ':');
    TEXT_FORMAT(ends.source, "%.*s", (int)min_u64(strcspn(route, ":"), sizeof ends.source), route);
    TEXT_FORMAT(ends.destination, "%s", colon ? colon + 1 : "");
    return ends;
}

int gpu_number(const char *place)
{
    uint64_t number;
    bool is_gpu = strncmp(place, "gpu", 3) == 0 &&
                  parse_count(place + 3, 0, MACHINE_MAX_NODES - 1, &number, &(struct error){0});
    return is_gpu ? (int)number : -1;
}

bool share_package(const json_t *gpu, const json_t *other)
{
    const char *pci = saved_text(gpu, "pci");
    return pci[0] && strncmp(pci, saved_text(other, "pci"), strcspn(pci, ".") + 1) == 0;
}

struct label describe_set(const json_t *document, const json_t *total)
{
    const json_t *row;
    FOR_EACH_IN (row, json_object_get(document, "results"))
        if (saved_number(row, "set") == saved_number(total, "set"))
            break;
    struct label label;
    struct route_ends ends = row_ends(row);
    if (saved_is(row, "pattern", PATTERN_NAMES[PATTERN_BIDIR]))
        TEXT_FORMAT(label.text, "%s ↔ %s", ends.source, ends.destination);
    else if (saved_is(row, "pattern", PATTERN_NAMES[PATTERN_ONE_TO_ALL]))
        TEXT_FORMAT(label.text, "%s → all", ends.source);
    else if (saved_is(row, "pattern", PATTERN_NAMES[PATTERN_ALL_TO_ONE]))
        TEXT_FORMAT(label.text, "all → %s", ends.destination);
    else if (saved_is(row, "pattern", "together"))
        TEXT_FORMAT(label.text, "the routes together");
    else
        TEXT_FORMAT(label.text, "%s", saved_text(row, "pattern"));
    if (saved_number(row, "waves") > 1)
        TEXT_APPEND(label.text, ", wave %.0f", saved_number(total, "wave"));
    return label;
}

static size_t count_packages(const json_t *gpus)
{
    size_t count = 0;
    const json_t *gpu;
    FOR_EACH_IN (gpu, gpus) {
        size_t earlier = gpu_index;
        while (earlier > 0 && !share_package(gpu, json_array_get(gpus, earlier - 1)))
            earlier--;
        count += earlier == 0;
    }
    return count;
}

struct label describe_gpus(const json_t *document)
{
    const json_t *gpus = json_object_get(json_object_get(document, "system"), "firmware");
    json_t *kinds = rows_group_by(gpus, (const char *[]){"product", "gfx", NULL});
    struct label label = {""};
    const char *key;
    json_t *kind;
    json_object_foreach (kinds, key, kind) {
        const json_t *gpu = json_array_get(kind, 0);
        size_t package_count = count_packages(kind);
        TEXT_APPEND(label.text, "%s", label.text[0] ? ", " : "");
        if (json_array_size(gpus) > 1)
            TEXT_APPEND(label.text, "%zu × ", package_count);
        TEXT_APPEND(label.text, "%s",
                    saved_text(gpu, saved_text(gpu, "product")[0] ? "product" : "gfx"));
        if (package_count < json_array_size(kind))
            TEXT_APPEND(label.text, " in %zu partitions", json_array_size(kind));
    }
    json_decref(kinds);
    return label.text[0] ? label : (struct label){"no GPU"};
}

void group_add(json_t *groups, const char *key, json_t *row)
{
    if (!json_object_get(groups, key))
        json_object_set_new_nocheck(groups, key, json_array());
    json_array_append(json_object_get(groups, key), row);
}

json_t *rows_group_by(const json_t *rows, const char *const *keys)
{
    json_t *groups = json_object();
    json_t *row;
    FOR_EACH_IN (row, rows) {
        char key[400] = "";
        for (const char *const *name = keys; *name; name++)
            TEXT_APPEND(key, "%.60s|%.17g|", saved_text(row, *name), saved_number(row, *name));
        group_add(groups, key, row);
    }
    return groups;
}
