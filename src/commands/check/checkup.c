#include "commands/check/checkup.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const char *const PART_NAMES[] = {"none", "route", "engine", "link", "gpu", "node"};

struct checked_route *checkup_find(const struct checkup *checkup,
                                   const struct resolved_route *route)
{
    struct text name = route_name(route->route);
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct resolved_route *other = &checkup->routes[i].resolved;
        if (other->source_gpu == route->source_gpu &&
            other->destination_gpu == route->destination_gpu &&
            strcmp(route_name(other->route).text, name.text) == 0)
            return &checkup->routes[i];
    }
    return NULL;
}

bool result_is_staging_fault(const struct result *row)
{
    return row->status == STATUS_CORRUPT &&
           (row->culprit.step == STEP_FILL || row->culprit.step == STEP_READ_BACK);
}

static void note_staging_fault(struct checkup *checkup, const struct result *row)
{
    struct staging_faults *faults = &checkup->staging[row->culprit.gpu];
    if (faults->count++ == 0)
        TEXT_FORMAT(faults->first_reason, "%s", row->reason);
    if (row->culprit.has_engine)
        faults->engines |= UINT64_C(1) << row->culprit.engine;
}

/* A row is replaced only by a graver one, or by a later one where all is well. */
static int gravity(const struct result *row)
{
    static const int BY_STATUS[STATUS_COUNT] = {
        [STATUS_OK] = 1,      [STATUS_SLOW] = 1,   [STATUS_UNAVAILABLE] = 2, [STATUS_BUSY] = 2,
        [STATUS_CORRUPT] = 3, [STATUS_FAILED] = 4, [STATUS_HUNG] = 5};
    return result_is_staging_fault(row) ? 0 : BY_STATUS[row->status];
}

void checkup_absorb(struct checkup *checkup, const struct result *row, bool is_proof,
                    double seconds)
{
    struct checked_route *route = checkup_find(checkup, &row->resolved);
    if (result_is_staging_fault(row))
        note_staging_fault(checkup, row);
    route->was_read_by_kernel |= row->was_read_by_kernel;
    route->awaits_staging = result_is_staging_fault(row);
    /* A proof's copies are of another size, so they would skew the rate of failures. */
    if (is_proof && result_has_rate(row)) {
        route->has_row &= !result_is_staging_fault(&route->row);
        return;
    }
    if (!is_proof)
        tally_add(&route->tally, row, seconds);
    if (route->has_row && (gravity(row) < gravity(&route->row) ||
                           (gravity(row) == gravity(&route->row) && !result_has_rate(row))))
        return;
    route->has_row = true;
    route->row = *row;
    route->row.samples = NULL;
}

void checkup_add_fault(struct checkup *checkup, const struct fault *fault)
{
    for (size_t i = 0; i < checkup->fault_count; i++) {
        struct fault *known = &checkup->faults[i];
        if (known->status != fault->status || known->is_missing != fault->is_missing ||
            strcmp(known->name, fault->name) != 0)
            continue;
        if (fault->routes[0] &&
            strlen(known->routes) + strlen(fault->routes) + 1 < sizeof known->routes)
            TEXT_APPEND(known->routes, "%s%s", known->routes[0] ? " " : "", fault->routes);
        return;
    }
    struct fault *added = APPEND(checkup->faults, checkup->fault_count, checkup->fault_capacity);
    *added = *fault;
    text_make_printable(added->name);
    text_make_printable(added->message);
}

void checkup_free(struct checkup *checkup)
{
    free(checkup->routes);
    free(checkup->faults);
    result_list_free(&checkup->retests);
    saved_free(&checkup->criteria.baseline);
}
