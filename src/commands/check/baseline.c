#include "commands/check/baseline.h"

#include <string.h>

#include "base/units.h"
#include "result/saved.h"

static bool has_text(const json_t *row, const char *key, const char *text)
{
    return strcmp(saved_text(row, key), text) == 0;
}

static const json_t *first_healthy_row(const json_t *baseline)
{
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(baseline, "results"), index, row)
        if (has_text(row, "status", STATUS_NAMES[STATUS_OK]))
            return row;
    return NULL;
}

bool baseline_load(const char *path, json_t **baseline, struct error *error)
{
    if (!saved_load(path, baseline, error))
        return FAIL_WITHIN(error, "--baseline");
    if (!has_text(*baseline, "command", "check"))
        return FAIL(error, ERROR_INPUT,
                    "--baseline: %s is from '%.40s'; make one with 'sdmabench check -o FILE.json'",
                    path, saved_text(*baseline, "command"));
    return first_healthy_row(*baseline) ||
           FAIL(error, ERROR_INPUT, "--baseline: %s has no healthy route", path);
}

const json_t *baseline_row(const json_t *baseline, const struct resolved_route *route)
{
    const struct node *source = route->source_gpu;
    const struct node *destination = route->destination_gpu;
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(baseline, "results"), index, row)
        if (has_text(row, "source_pci", source ? source->pci : "") &&
            has_text(row, "destination_pci", destination ? destination->pci : "") &&
            (route_joins_gpus(route)
                 ? has_text(row, "direction", route->route.pull ? "pull" : "push")
                 : has_text(row, "link", link_class_name(route->link_class))))
            return row;
    return NULL;
}

bool baseline_check_fits(const struct checkup *checkup, const struct result *planned,
                         struct error *error)
{
    const json_t *baseline = checkup->criteria.baseline;
    const char *path = checkup->criteria.baseline_path;
    if (saved_is_simulated(baseline) != checkup->machine->simulated)
        return FAIL(error, ERROR_INPUT, "--baseline: %s is %s, and this machine is %s", path,
                    checkup->machine->simulated ? "from real hardware" : "simulated",
                    checkup->machine->simulated ? "simulated" : "real");
    const json_t *row = first_healthy_row(baseline);
    if (saved_number(row, "bytes") != (double)planned->bytes)
        return FAIL(error, ERROR_INPUT, "--baseline: %s has copies of %.0f bytes, not %s; set -b",
                    path, saved_number(row, "bytes"), format_size(planned->bytes).text);
    if (saved_number(row, "chunk_bytes") != (double)planned->settings.chunk_bytes ||
        !has_text(row, "memory", MEMORY_KIND_NAMES[planned->memory]))
        return FAIL(error, ERROR_INPUT, "--baseline: %s was made with another --chunk or --memory",
                    path);
    for (size_t i = 0; i < checkup->route_count; i++)
        if (baseline_row(baseline, &checkup->routes[i].resolved))
            return true;
    return FAIL(error, ERROR_INPUT,
                "--baseline: %s, from %.64s, has none of these routes; they are matched by PCI "
                "address",
                path, saved_host(baseline));
}

double baseline_gbps(const json_t *baseline, const struct result *row)
{
    const json_t *saved = baseline_row(baseline, &row->resolved);
    if (!has_text(saved, "status", STATUS_NAMES[STATUS_OK]))
        return 0;
    return saved_number(saved, row->device_gbps.median > 0 ? "device_gbps" : "gbps");
}

const json_t *baseline_gpus(const json_t *baseline)
{
    return json_object_get(json_object_get(baseline, "system"), "firmware");
}
