#include <inttypes.h>

#include "base/units.h"
#include "commands/check/check.h"
#include "result/fields.h"

static const struct result *first_healthy_row(const struct saved_run *baseline)
{
    FOR_EACH_ROW (row, &baseline->results.rows)
        if (row->status == STATUS_OK && row->line == 0)
            return row;
    return NULL;
}

bool baseline_load(const char *path, struct saved_run *baseline, struct error *error)
{
    if (!saved_load(path, baseline, error))
        return FAIL_WITHIN(error, "--baseline");
    if (!saved_is_from(baseline, "check"))
        return FAIL(error, ERROR_INPUT,
                    "--baseline: %s is from '%.40s'; make one with 'sdmabench check -o FILE.json'",
                    path, baseline->command);
    return first_healthy_row(baseline) ||
           FAIL(error, ERROR_INPUT, "--baseline: %s has no healthy route", path);
}

const struct result *baseline_row(const struct saved_run *baseline, const struct result *row)
{
    struct text ends = result_ends(row);
    const struct result *first = NULL;
    FOR_EACH_ROW (saved, &baseline->results.rows) {
        /* Only the rows of acceptance tests have a line. */
        if (saved->line > 0 || saved->is_pull != row->is_pull ||
            strcmp(saved->source.pci, row->source.pci) != 0 ||
            strcmp(result_ends(saved).text, ends.text) != 0)
            continue;
        if (engine_of_row(saved) == engine_of_row(row))
            return saved;
        first = first ? first : saved;
    }
    return first;
}

bool baseline_check_fits(const struct checkup *checkup, struct error *error)
{
    const struct saved_run *baseline = &checkup->criteria.baseline;
    const char *path = checkup->criteria.baseline_path;
    if (baseline->is_simulated != checkup->machine->simulated)
        return FAIL(error, ERROR_INPUT, "--baseline: %s is %s, and this machine is %s", path,
                    baseline->is_simulated ? "simulated" : "from real hardware",
                    baseline->is_simulated ? "real" : "simulated");
    const struct result *saved = first_healthy_row(baseline);
    const struct result *planned = &checkup->routes->row;
    if (saved->bytes != planned->bytes)
        return FAIL(error, ERROR_INPUT, "--baseline: %s has copies of %s, not %s; set -b", path,
                    format_count(saved->bytes, "byte").text, format_size(planned->bytes).text);
    if (saved->settings.chunk_bytes != planned->settings.chunk_bytes ||
        saved->memory != planned->memory)
        return FAIL(error, ERROR_INPUT, "--baseline: %s was made with another --chunk or --memory",
                    path);
    for (size_t i = 0; i < checkup->route_count; i++)
        if (baseline_row(baseline, &checkup->routes[i].row))
            return true;
    return FAIL(
        error, ERROR_INPUT,
        "--baseline: %s, from %.64s, has none of these routes; they are matched by PCI address",
        path, baseline->host);
}

double baseline_gbps(const struct saved_run *baseline, const struct checked_route *route)
{
    const struct result *saved = baseline_row(baseline, &route->row);
    bool is_alike =
        saved && (!route->is_for_engine || engine_of_row(saved) == engine_of_row(&route->row));
    if (!is_alike)
        return 0;
    /* A route that failed hands on its own baseline, so that failing twice is no way to pass. */
    return saved->status == STATUS_OK ? saved->device_gbps.median : saved->baseline_gbps;
}
