#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "commands/check/check.h"
#include "result/document.h"
#include "result/saved.h"

static bool is_visible(const struct machine *machine, const char *pci)
{
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (strcmp(machine->gpus[i]->pci, pci) == 0)
            return true;
    return false;
}

void find_missing_gpus(struct checkup *checkup)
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

/* MI300 and MI350 boards join every GPU to every other. Cards with bridges may be left unjoined. */
static bool is_in_full_mesh(const struct machine *machine, const struct node *gpu)
{
    if (!generation_has(gpu, IS_MI300_FAMILY))
        return false;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        for (size_t j = 0; j < machine->gpu_count; j++) {
            const struct link *link = node_link_to(machine->gpus[i], machine->gpus[j]->id);
            if (link && link->type == LINK_TYPE_XGMI &&
                machine->gpus[i]->package != machine->gpus[j]->package)
                return true;
        }
    }
    return false;
}

/* Leaves `message` empty if the link is as it should be. */
static void explain_absence(const struct checkup *checkup, const struct resolved_route *route,
                            char *message, size_t message_bytes)
{
    const struct node *source = route->source_gpu;
    const struct node *destination = route->destination_gpu;
    const char *now = link_class_name(route->link_class);
    struct result row = {.is_pull = route->route.pull};
    TEXT_FORMAT(row.source.pci, "%s", source->pci);
    TEXT_FORMAT(row.destination.pci, "%s", destination->pci);
    const struct result *saved = baseline_row(&checkup->criteria.baseline, &row);
    const char *before = saved ? saved->link : "";
    bool has_xgmi = route->link && route->link->type == LINK_TYPE_XGMI &&
                    route->link_class != LINK_CLASS_NO_PATH;
    if (has_xgmi)
        return;
    if (before[0] && strcmp(before, now) != 0)
        text_format(message, message_bytes, "its class is '%s', and was '%.16s' in the baseline",
                    now, before);
    else if (source->hive_id != 0 && source->hive_id == destination->hive_id)
        text_format(message, message_bytes,
                    "the two GPUs are in one hive, but the driver lists no usable xGMI link");
    else if (source->device_id == destination->device_id &&
             is_in_full_mesh(checkup->machine, source))
        text_format(message, message_bytes,
                    "the driver lists no xGMI link, though it does for other GPUs of this board");
}

bool find_missing_links(struct checkup *checkup, bool pull, struct error *error)
{
    uint32_t count = (uint32_t)checkup->machine->gpu_count;
    for (uint32_t i = 0; i < count * count; i++) {
        struct route route = {{PLACE_GPU, i / count}, {PLACE_GPU, i % count}, pull};
        struct resolved_route resolved;
        if (!route_resolve(checkup->machine, route, &resolved, error))
            return false;
        struct fault fault = {.part = PART_LINK,
                              .status = STATUS_UNAVAILABLE,
                              .is_missing = true,
                              .gpu = resolved.source_gpu,
                              .peer = resolved.destination_gpu};
        if (route_joins_gpus(&resolved))
            explain_absence(checkup, &resolved, fault.message, sizeof fault.message);
        if (!fault.message[0])
            continue;
        TEXT_FORMAT(fault.name, "link %s", route_name(route).text);
        TEXT_FORMAT(fault.routes, "%s", route_name(route).text);
        checkup_add_fault(checkup, &fault);
    }
    return true;
}
