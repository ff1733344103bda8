#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "commands/check/check.h"
#include "result/document.h"
#include "result/saved.h"
#include "topology/defects.h"
#include "topology/pci.h"

static bool is_visible(const struct machine *machine, const char *pci)
{
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (strcmp(machine->gpus[i]->pci, pci) == 0)
            return true;
    return false;
}

void board_find_missing_gpus(struct checkup *checkup)
{
    const struct machine *machine = checkup->machine;
    const json_t *before = saved_system(&checkup->criteria.baseline, "firmware");
    uint64_t given_count = checkup->criteria.expected_gpu_count;
    uint64_t expected_count = given_count ? given_count : json_array_size(before);
    if (machine->gpu_count >= expected_count)
        return;
    struct fault fault = {
        .part = PART_GPU, .status = STATUS_UNAVAILABLE, .is_missing = true, .name = "GPU"};
    TEXT_FORMAT(fault.message, "%zu visible, and %s %" PRIu64, machine->gpu_count,
                given_count ? "--expect-gpus asks for" : "the baseline has", expected_count);
    for (size_t i = 0, named_count = 0; i < json_array_size(before); i++) {
        const char *pci = saved_text(json_array_get(before, i), "pci");
        if (!is_visible(machine, pci))
            TEXT_APPEND(fault.message, "%s %s", named_count++ ? "," : "; not found:", pci);
    }
    if (machine_hidden_count(machine) > 0)
        TEXT_APPEND(fault.message, "; %zu hidden from this process ('sdmabench topo' says why)",
                    machine_hidden_count(machine));
    checkup_add_fault(checkup, &fault);
}

void board_start(struct checkup *checkup)
{
    error_counters_read(checkup->machine, true, &checkup->counters);
    kernel_log_read(NULL, UINT64_MAX, &checkup->log);
}

static void add_defect(void *context, const struct defect *defect)
{
    struct checkup *checkup = context;
    bool is_slow = defect->kind == DEFECT_XGMI_SLOW || defect->kind == DEFECT_PCIE_SLOW;
    struct fault fault = {.part = is_slow || defect->peer ? PART_LINK : PART_GPU,
                          .status = is_slow ? STATUS_SLOW : STATUS_UNAVAILABLE,
                          .is_missing = !is_slow,
                          .gpu = defect->gpu,
                          .peer = defect->peer};
    if (defect->peer)
        TEXT_FORMAT(fault.routes, "gpu%d:gpu%d", defect->gpu->visible_index,
                    defect->peer->visible_index);
    else if (is_slow)
        TEXT_FORMAT(fault.routes, "host:gpu%d", defect->gpu->visible_index);
    if (fault.routes[0])
        TEXT_FORMAT(fault.name, "link %s", fault.routes);
    else if (defect->gpu)
        TEXT_FORMAT(fault.name, "%s of gpu%d",
                    defect->kind == DEFECT_ENGINE_MISSING ? "engines" : "partitions",
                    defect->gpu->visible_index);
    else
        TEXT_FORMAT(fault.name, "GPU%s%s", defect->pci[0] ? " " : "", defect->pci);
    TEXT_FORMAT(fault.pci, "%s", defect->pci);
    TEXT_FORMAT(fault.message, "%s", defect->message);
    /* It explains what the copies have found, if they have found it. */
    for (struct fault *known = checkup->faults;
         is_slow && known != checkup->faults + checkup->fault_count; known++)
        if (known->status == STATUS_SLOW && strcmp(known->name, fault.name) == 0)
            TEXT_APPEND(known->message, "; %s", fault.message);
    checkup_add_fault(checkup, &fault);
}

static void find_links_lost_since_baseline(struct checkup *checkup, bool pull)
{
    uint32_t count =
        checkup->criteria.baseline.document ? (uint32_t)checkup->machine->gpu_count : 0;
    for (uint32_t i = 0; i < count * count; i++) {
        struct resolved_route route;
        if (!route_resolve(checkup->machine,
                           (struct route){{PLACE_GPU, i / count}, {PLACE_GPU, i % count}, pull},
                           &route, &(struct error){0}) ||
            (route.link_class != LINK_CLASS_NO_PATH && route.link_class != LINK_CLASS_PCIE_PEER))
            continue;
        struct result row = {.is_pull = pull};
        TEXT_FORMAT(row.source.pci, "%s", route.source_gpu->pci);
        TEXT_FORMAT(row.destination.pci, "%s", route.destination_gpu->pci);
        const struct result *saved = baseline_row(&checkup->criteria.baseline, &row);
        struct defect defect = {
            .kind = DEFECT_XGMI_MISSING, .gpu = route.source_gpu, .peer = route.destination_gpu};
        if (!saved || strcmp(saved->link, link_class_name(route.link_class)) == 0)
            continue;
        TEXT_FORMAT(defect.message, "its class is '%s', and was '%s' in the baseline",
                    link_class_name(route.link_class), saved->link);
        add_defect(checkup, &defect);
    }
}

static void note_rise(struct checkup *checkup, const struct error_counter *counter,
                      uint64_t earlier_count)
{
    int gpu = counter->gpu->visible_index;
    struct text message = text_of("%s at %s rose from %" PRIu64 " to %" PRIu64 " during the check",
                                  counter->what, counter->address, earlier_count, counter->count);
    json_array_append_new(checkup->risen_counters,
                          json_pack("{so ss ss sb sI sI}", "gpu", json_sprintf("gpu%d", gpu), "pci",
                                    counter->address, "counter", counter->what, "uncorrectable",
                                    counter->is_uncorrectable, "before", (json_int_t)earlier_count,
                                    "after", (json_int_t)counter->count));
    struct fault fault = gpu_fault(counter->gpu, STATUS_FAILED);
    if (counter->is_of_host_link) {
        fault.part = PART_LINK;
        TEXT_FORMAT(fault.name, "%s",
                    (counter->is_of_bridge ? text_of("bridge %s", counter->address)
                                           : text_of("link host:gpu%d", gpu))
                        .text);
    }
    TEXT_FORMAT(fault.message, "%s", message.text);
    if (counter->is_uncorrectable)
        checkup_add_fault(checkup, &fault);
    else
        checkup_warn(checkup, "%s: %s", error_counter_owner(counter).text, message.text);
}

static void compare_counters(struct checkup *checkup)
{
    struct error_counters now;
    error_counters_read(checkup->machine, true, &now);
    for (const struct error_counter *counter = now.items; counter != now.items + now.count;
         counter++) {
        const struct error_counter *earlier = error_counter_in(&checkup->counters, counter);
        if (earlier && counter->count > earlier->count)
            note_rise(checkup, counter, earlier->count);
        else if (counter->is_uncorrectable && counter->count > 0)
            checkup_warn(checkup, "%s has %" PRIu64 " %s at %s from before this check",
                         error_counter_owner(counter).text, counter->count, counter->what,
                         counter->address);
    }
    free(now.items);
}

static void warn_of_lesser_slots(struct checkup *checkup)
{
    for (size_t i = 0; i < checkup->machine->gpu_count; i++) {
        const struct node *gpu = checkup->machine->gpus[i];
        struct pcie_link link = pcie_link_read(checkup->machine, gpu);
        if (gpu_is_instinct(gpu) && gpu->partition == 0 &&
            gpu_reaches_host_by_pcie(checkup->machine, gpu) &&
            (link.possible_lanes < link.capable_lanes ||
             link.possible_speed_gts < link.capable_speed_gts))
            checkup_warn(checkup, "gpu%zu can do %g GT/s x%u, but its slot only %g GT/s x%u", i,
                         link.capable_speed_gts, link.capable_lanes, link.possible_speed_gts,
                         link.possible_lanes);
    }
}

static bool line_bears_on(const struct log_line *line, const struct fault *fault)
{
    return !fault->gpu || log_line_concerns(line, fault->gpu) ||
           (fault->peer && log_line_concerns(line, fault->peer));
}

json_t *board_log_lines(const struct checkup *checkup, const struct fault *fault)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < checkup->log.count; i++)
        if (line_bears_on(&checkup->log.lines[i], fault))
            json_array_append_new(lines, json_string(checkup->log.lines[i].text));
    return lines;
}

void board_conclude(struct checkup *checkup, bool pull)
{
    if (checkup->covers_node) {
        find_links_lost_since_baseline(checkup, pull);
        defects_visit(checkup->machine, add_defect, checkup);
        warn_of_lesser_slots(checkup);
    }
    compare_counters(checkup);
    if (checkup->log.is_readable)
        kernel_log_read(NULL, checkup->log.end, &checkup->log);
    for (const struct log_line *line = checkup->log.lines;
         line < checkup->log.lines + checkup->log.count; line++) {
        bool is_attached = false;
        for (size_t i = 0; i < checkup->fault_count; i++)
            is_attached |= line_bears_on(line, &checkup->faults[i]);
        if (!is_attached)
            checkup_warn(checkup, "the kernel logged during the check: %s", line->text);
    }
}
