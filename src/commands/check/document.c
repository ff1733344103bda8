/* The verdict, and a check's part of the JSON document. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/check/check.h"
#include "result/document.h"
#include "result/fields.h"

enum {
    MOST_FAULTS_IN_LINE = 3,
    MOST_MESSAGE_BYTES_IN_LINE = 280
};

static bool is_failure(const struct fault *fault)
{
    return fault->is_missing ||
           (fault->status != STATUS_BUSY && fault->status != STATUS_UNAVAILABLE);
}

const char *checkup_verdict(const struct checkup *checkup)
{
    const char *verdict = checkup->was_cut_short ? "incomplete" : "pass";
    for (size_t i = checkup->fault_count; i-- > 0;) {
        if (is_failure(&checkup->faults[i]))
            return "fail";
        if (verdict != STATUS_NAMES[STATUS_UNAVAILABLE])
            verdict = STATUS_NAMES[checkup->faults[i].status];
    }
    return verdict;
}

const char *fault_problem(const struct fault *fault)
{
    return fault->is_missing ? "missing" : STATUS_NAMES[fault->status];
}

/* Where the name and the problem don't say what happened, the message follows. */
static void append_fault(struct text *line, const struct fault *fault)
{
    TEXT_APPEND(line->text, "%s", fault->name);
    if (fault->gpu)
        TEXT_APPEND(line->text, " (%s%s%s)", fault->gpu->pci, fault->peer ? ", " : "",
                    fault->peer ? fault->peer->pci : "");
    TEXT_APPEND(line->text, " %s", fault_problem(fault));
    if (fault_pci(fault)[0] && fault->status != STATUS_FAILED)
        return;
    int length = (int)strnlen(fault->message, MOST_MESSAGE_BYTES_IN_LINE);
    while (length > 0 && fault->message[length] && fault->message[length] != ' ')
        length--;
    TEXT_APPEND(line->text, ": %.*s%s", length, fault->message,
                fault->message[length] ? " ..." : "");
}

struct text checkup_line(const struct checkup *checkup)
{
    struct text line = text_of("%s: ", host_name());
    for (const char *letter = checkup_verdict(checkup); *letter; letter++)
        TEXT_APPEND(line.text, "%c", toupper(*letter));
    TEXT_APPEND(line.text, "%s: ", checkup->machine->simulated ? " (SIMULATED)" : "");
    for (size_t i = 0; i < checkup->fault_count && i < MOST_FAULTS_IN_LINE; i++) {
        append_fault(&line, &checkup->faults[i]);
        TEXT_APPEND(line.text, "; ");
    }
    if (checkup->fault_count > MOST_FAULTS_IN_LINE)
        TEXT_APPEND(line.text, "%zu more; ", checkup->fault_count - MOST_FAULTS_IN_LINE);
    size_t ok_count = 0;
    size_t warning_count = json_array_size(checkup->warnings);
    for (size_t i = 0; i < checkup->route_count; i++) {
        ok_count += checked_route_is(&checkup->routes[i], STATUS_OK);
        warning_count += checkup->routes[i].row.warning[0] != '\0';
    }
    TEXT_APPEND(line.text, "%zu of %s ok on %s", ok_count,
                format_count(checkup->route_count, "route").text,
                format_count(checkup->machine->gpu_count, "GPU").text);
    if (checkup->is_soak)
        TEXT_APPEND(line.text, " after %s", format_count(checkup->pass_count, "pass").text);
    TEXT_APPEND(line.text, "%s", acceptance_summary(&checkup->acceptance).text);
    if (warning_count > 0)
        TEXT_APPEND(line.text, "; %zu warning%s", warning_count, plural(warning_count));
    json_t *gaps = coverage_gaps(checkup);
    const json_t *gap;
    if (strcmp(checkup_verdict(checkup), "pass") == 0)
        FOR_EACH_IN (gap, gaps)
            TEXT_APPEND(line.text, "%s%s",
                        gap_index ? ", " : "; not covered: ", json_string_value(gap));
    json_decref(gaps);
    text_make_printable(line.text);
    return line;
}

void checkup_complete_row(struct checkup *checkup, struct checked_route *route)
{
    struct result *row = &route->row;
    const struct tally *tally = &route->tally;
    row->read_by_kernel = some(route->was_read_by_kernel);
    TEXT_FORMAT(row->link_kind, "%s", route->link_kind);
    row->floor_gbps = route->floor_gbps;
    row->sibling_gbps = route->sibling_gbps;
    row->baseline_gbps = route->baseline_gbps;
    if (tally->copy_count > 0) {
        row->copy_count = tally->copy_count;
        row->checked_count = tally->checked_count;
        row->wrong_count = tally->wrong_count;
    }
    /* A retest, or a fill on the same engine, may have found what the passes did not. */
    const struct pairing *own = checkup_pairing(checkup, &route->resolved, engine_of_row(row));
    if (route->has_row && row->wrong_count == 0 && own->wrong_count > 0) {
        row->status = result_has_rate(row) ? STATUS_OK : row->status;
        result_fail(row, &(struct error){ERROR_CORRUPT, ""});
        if (row->status == STATUS_CORRUPT)
            TEXT_FORMAT(row->reason, "%s", own->first_reason);
        row->copy_count = row->checked_count = own->checked_count;
        row->wrong_count = own->wrong_count;
    }
    if (tally->wrong_count > 0) {
        row->first_wrong_pass = tally->first_wrong_pass;
        row->first_wrong_offset_bytes = some((double)(int64_t)tally->first_wrong.offset_bytes);
        row->first_wrong_bits = some(tally->first_wrong.wrong_bits);
    }
    if (!checkup->is_soak)
        return;
    struct interval interval = failure_interval(tally->wrong_count, tally->checked_count);
    row->failure_rate_low = some(interval.low);
    row->failure_rate_high = some(interval.high);
    row->lowest_gbps = tally->lowest_gbps;
    row->highest_gbps = tally->highest_gbps;
    row->drift = (struct optional){tally->rate_count > 1, tally_drift(tally)};
}

static void add_floor(const struct checkup *checkup, const struct checked_route *route,
                      json_t *floors)
{
    struct floor floor = floor_for(&checkup->criteria, &route->row);
    json_t *entry =
        json_pack("{ss so so ss}", "link", route->row.link, "product",
                  json_printable(route->resolved.executor->product), "gbps",
                  floor.gbps > 0 ? json_real(floor.gbps) : json_null(), "source", floor.source);
    bool is_new = result_has_rate(&route->row);
    for (size_t i = 0; is_new && i < json_array_size(floors); i++)
        is_new = !json_equal(entry, json_array_get(floors, i));
    if (is_new)
        json_array_append(floors, entry);
    json_decref(entry);
}

static json_t *fault_json(const struct checkup *checkup, const struct fault *fault)
{
    json_t *routes = json_array();
    for (const char *at = fault->routes; *at; at += strspn(at, " ")) {
        json_array_append_new(routes, json_stringn(at, strcspn(at, " ")));
        at += strcspn(at, " ");
    }
    json_t *object = json_pack("{ss ss ss so* so* so* so* so ss}", "part", PART_NAMES[fault->part],
                               "name", fault->name, "problem", fault_problem(fault), "gpu",
                               fault->gpu ? json_sprintf("gpu%d", fault->gpu->visible_index) : NULL,
                               "pci", fault_pci(fault)[0] ? json_printable(fault_pci(fault)) : NULL,
                               "peer_pci", fault->peer ? json_printable(fault->peer->pci) : NULL,
                               "engine", fault->has_engine ? json_integer(fault->engine) : NULL,
                               "routes", routes, "message", fault->message);
    if (fault->gpu)
        document_identify_gpu(object, "", checkup->machine, fault->gpu);
    if (fault->peer)
        document_identify_gpu(object, "peer_", checkup->machine, fault->peer);
    json_t *lines = board_log_lines(checkup, fault);
    if (json_array_size(lines) > 0)
        json_object_set(object, "kernel_log", lines);
    json_decref(lines);
    return object;
}

void checkup_add_to_document(const struct checkup *checkup, json_t *document)
{
    json_t *floors = json_array();
    json_t *unmeasured = json_array();
    for (size_t i = 0; i < checkup->route_count; i++) {
        const struct checked_route *route = &checkup->routes[i];
        if (route->has_row)
            add_floor(checkup, route, floors);
        else
            json_array_append_new(unmeasured, json_string(checked_route_name(route).text));
    }
    json_t *faults = json_array();
    for (size_t i = 0; i < checkup->fault_count; i++)
        json_array_append_new(faults, fault_json(checkup, &checkup->faults[i]));

    json_object_update_new(
        document, json_pack("{sb ss ss so so so so sI sf so sO sO}", "complete",
                            !checkup->was_cut_short, "verdict", checkup_verdict(checkup), "summary",
                            checkup_line(checkup).text, "faults", faults, "floors", floors,
                            "retests", result_list_to_json(&checkup->retests), "unmeasured",
                            unmeasured, "passes", (json_int_t)checkup->pass_count, "seconds",
                            checkup->seconds, "not_covered", coverage_gaps(checkup), "warnings",
                            checkup->warnings, "counters", checkup->risen_counters));
    if (checkup->acceptance.is_wanted)
        acceptance_add_to_document(checkup, document);
}
