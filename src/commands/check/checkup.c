#include "commands/check/checkup.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const char *const PART_NAMES[] = {"none", "route", "engine", "link", "gpu", "node", "test"};

struct checked_route *checkup_find(const struct checkup *checkup,
                                   const struct resolved_route *route)
{
    for (size_t i = 0; i < checkup->route_count; i++)
        if (routes_are_same(&checkup->routes[i].resolved, route))
            return &checkup->routes[i];
    return NULL;
}

static struct checked_route *route_of_row(const struct checkup *checkup, const struct result *row)
{
    struct checked_route *first = checkup_find(checkup, &row->resolved);
    for (struct checked_route *route = first; route < checkup->routes + checkup->route_count;
         route++)
        if (route->is_for_engine && routes_are_same(&route->resolved, &row->resolved) &&
            engine_of_row(&route->row) == engine_of_row(row))
            return route;
    return first;
}

struct pairing *checkup_pairing(struct checkup *checkup, const struct resolved_route *route,
                                uint32_t engine)
{
    for (size_t i = 0; i < checkup->pairing_count; i++)
        if (checkup->pairings[i]->engine == engine &&
            routes_are_same(&checkup->pairings[i]->resolved, route))
            return checkup->pairings[i];
    struct pairing *pairing = NEW_ARRAY(struct pairing, 1);
    *pairing = (struct pairing){.resolved = *route, .engine = engine};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): it is an array of pointers
    *APPEND(checkup->pairings, checkup->pairing_count, checkup->pairing_capacity) = pairing;
    return pairing;
}

static void count_copies(struct checkup *checkup, const struct result *row, uint64_t checked_count,
                         uint64_t wrong_count)
{
    struct pairing *pairing = checkup_pairing(checkup, &row->resolved, engine_of_row(row));
    const char *later = strstr(row->reason, "; then ");
    if (wrong_count > 0 && pairing->wrong_count == 0)
        TEXT_FORMAT(pairing->first_reason, "%.*s", later ? (int)(later - row->reason) : INT_MAX,
                    row->reason);
    pairing->checked_count += checked_count;
    pairing->wrong_count += wrong_count;
}

void checkup_note_evidence(struct checkup *checkup, struct results *results, bool is_proof)
{
    result_list_drop_wrong_clocks(&results->rows);
    FOR_EACH_ROW (row, &results->rows) {
        /* A fault may spare small copies, so those of a proof clear no engine. */
        if (!is_proof || row->miscopied_count > 0)
            count_copies(checkup, row,
                         row->checked_count - (row->wrong_count - row->miscopied_count),
                         row->miscopied_count);
        if (row_failed_in_staging(row))
            checkup->is_unreachable[row->culprit.gpu] = true;
    }
    FOR_EACH_ROW (incident, &results->incidents) {
        count_copies(checkup, incident, incident->checked_count, incident->wrong_count);
        results_add_incident(&checkup->incidents, incident);
    }
}

/* A row is replaced only by a graver one, or by a later one where all is well. */
static int gravity(const struct result *row)
{
    static const int BY_STATUS[STATUS_COUNT] = {
        [STATUS_OK] = 1,      [STATUS_SLOW] = 1,   [STATUS_UNAVAILABLE] = 2, [STATUS_BUSY] = 2,
        [STATUS_CORRUPT] = 3, [STATUS_FAILED] = 4, [STATUS_HUNG] = 5};
    return BY_STATUS[row->status];
}

void checkup_absorb_pass(struct checkup *checkup, struct results *results, bool is_proof,
                         double seconds)
{
    checkup_note_evidence(checkup, results, is_proof);
    FOR_EACH_ROW (row, &results->rows) {
        struct checked_route *route = route_of_row(checkup, row);
        route->was_read_by_kernel |= row->was_read_by_kernel;
        tally_add(&route->tally, row, is_proof, seconds);
        bool is_kept =
            route->has_row && (gravity(row) < gravity(&route->row) ||
                               (gravity(row) == gravity(&route->row) && !result_has_rate(row)));
        if (is_kept || (is_proof && result_has_rate(row)))
            continue;
        route->has_row = true;
        route->row = *row;
        route->row.samples = NULL;
    }
}

void checkup_add_fault(struct checkup *checkup, const struct fault *fault)
{
    for (size_t i = 0; i < checkup->fault_count; i++) {
        struct fault *known = &checkup->faults[i];
        if (known->status != fault->status || known->is_missing != fault->is_missing ||
            strcmp(known->name, fault->name) != 0)
            continue;
        bool is_listed =
            strstr(text_of(" %s ", known->routes).text, text_of(" %s ", fault->routes).text);
        if (fault->routes[0] && !is_listed &&
            strlen(known->routes) + strlen(fault->routes) + 1 < sizeof known->routes)
            TEXT_APPEND(known->routes, "%s%s", known->routes[0] ? " " : "", fault->routes);
        return;
    }
    struct fault *added = APPEND(checkup->faults, checkup->fault_count, checkup->fault_capacity);
    *added = *fault;
    text_make_printable(added->name);
    text_make_printable(added->message);
}

void checkup_warn(struct checkup *checkup, const char *format, ...)
{
    struct text warning = {""};
    TEXT_APPEND_ARGUMENTS(warning.text, format);
    json_array_append_new(checkup->warnings, json_printable(warning.text));
}

void checkup_free(struct checkup *checkup)
{
    free(checkup->routes);
    free(checkup->faults);
    for (size_t i = 0; i < checkup->pairing_count; i++)
        free(checkup->pairings[i]);
    free((void *)checkup->pairings);
    free(checkup->bad_links);
    free(checkup->counters.items);
    json_decref(checkup->risen_counters);
    json_decref(checkup->warnings);
    result_list_free(&checkup->incidents);
    result_list_free(&checkup->retests);
    acceptance_free(&checkup->acceptance);
    saved_free(&checkup->criteria.baseline);
}
