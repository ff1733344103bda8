/* The topology for programs: JSON and CSV. */
#include <inttypes.h>

#include "base/numbers.h"
#include "commands/topo/report.h"
#include "output/table.h"
#include "route/address.h"
#include "route/link_kind.h"

static json_t *text_or_null(const char *text)
{
    return text && text[0] ? json_string(text) : json_null();
}

static json_t *number_or_null(bool is_known, uint64_t number)
{
    return is_known ? json_integer((json_int_t)number) : json_null();
}

/* As text, because JSON's readers lose the low bits of numbers this large. */
static json_t *hexadecimal_or_null(const char *prefix, bool is_known, int digits, uint64_t number)
{
    return is_known ? json_sprintf("%s%0*" PRIx64, prefix, digits, number) : json_null();
}

static json_t *gpu_json(const struct node *gpu)
{
    json_t *object =
        json_pack("{so sI ss so so so}", "name", json_sprintf("gpu%d", gpu->visible_index), "node",
                  (json_int_t)gpu->id, "pci", gpu->pci, "gfx", text_or_null(gpu->gfx), "product",
                  text_or_null(gpu->product), "uuid", text_or_null(gpu_uuid(gpu).text));
    const struct {
        const char *key;
        bool is_known;
        uint64_t value;
    } numbers[] = {
        {"gpu_id", gpu->gpu_id != 0, gpu->gpu_id},
        {"package", true, gpu->package},
        {"partition", true, gpu->partition},
        {"partitions", true, gpu->partition_count},
        {"numa_node", gpu->numa_node >= 0, (uint64_t)gpu->numa_node},
        {"compute_units", true, gpu->compute_units},
        {"memory_bytes", gpu->memory_bytes != 0, gpu->memory_bytes},
        {"host_engines", true, gpu->host_engine_count},
        {"xgmi_engines", true, gpu->xgmi_engine_count},
        {"queues_per_engine", true, gpu->queues_per_engine},
        {"firmware", gpu->firmware_version != 0, gpu->firmware_version},
        {"sdma_firmware", gpu->sdma_firmware_version != 0, gpu->sdma_firmware_version},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        json_object_set_new(object, numbers[i].key,
                            number_or_null(numbers[i].is_known, numbers[i].value));
    json_object_set_new(object, "hive",
                        hexadecimal_or_null("0x", gpu->hive_id != 0, 16, gpu->hive_id));
    json_object_set_new(object, "can_reset_engine", json_boolean(gpu->can_reset_engine));
    return object;
}

static json_t *hidden_json(const struct node *node)
{
    static const char *const HIDERS[] = {
        [HIDDEN_BY_NOTHING] = NULL,
        [HIDDEN_BY_CONTAINER] = "container",
        [HIDDEN_BY_MISSING_DEVICE] = "missing-device",
        [HIDDEN_BY_PERMISSION] = "permission",
        [HIDDEN_BY_BROKEN_RECORD] = "broken-record",
        [HIDDEN_BY_ROCR_VARIABLE] = "variable",
        [HIDDEN_BY_HIP_VARIABLE] = "variable",
    };
    return json_pack("{sI ss ss? so}", "node", (json_int_t)node->id, "reason", node->hidden_reason,
                     "by", HIDERS[node->hidden_by], "pci", text_or_null(node->pci));
}

static json_t *host_json(const struct node *cpu)
{
    return json_pack(
        "{so sI sI so ss?}", "name", json_sprintf("host%d", cpu->numa_node), "node",
        (json_int_t)cpu->id, "cpu_cores", (json_int_t)cpu->cpu_cores, "memory_bytes",
        number_or_null(cpu->memory_bytes != 0 || cpu->unusable_reason, cpu->memory_bytes),
        "unusable", cpu->unusable_reason);
}

static json_t *route_json(const struct machine *machine, const struct surveyed_route *entry)
{
    const struct resolved_route *route = &entry->route;
    const struct engine_choice *choice = &entry->choice;
    const struct link *link = route->link;
    const char *hangs =
        choice->has_engine ? engine_warning(route, choice->engine, SUBMITTED_BY_HOST) : NULL;
    return json_pack(
        "{ss ss so ss ss so so so ss*}", "route", route_name(route->route).text, "rule",
        engine_rule_name(choice->rule), "engine",
        number_or_null(choice->has_engine, choice->engine), "reason", choice->reason, "link",
        link_class_name(route->link_class), "link_kind",
        text_or_null(link_kind_of(machine, route).text), "executor",
        json_sprintf("gpu%d", route->executor->visible_index), "mask",
        hexadecimal_or_null("0x", link && link->has_engine_mask, 1, link ? link->engine_mask : 0),
        "warning", hangs);
}

void topo_add_json(json_t *document, const struct machine *machine, const struct survey *survey)
{
    json_object_update_new(document, json_pack("{s[] s[] s[] s[] s[]}", "gpus", "hidden", "hosts",
                                               "routes", "warnings"));
    for (size_t i = 0; i < machine->gpu_count; i++)

        json_array_append_new(json_object_get(document, "gpus"), gpu_json(machine->gpus[i]));
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->kind == NODE_CPU)
            json_array_append_new(json_object_get(document, "hosts"), host_json(node));
        else if (node->visible_index < 0)
            json_array_append_new(json_object_get(document, "hidden"), hidden_json(node));
    }
    json_t *routes = json_object_get(document, "routes");
    for (size_t i = 0; i < survey->count; i++)
        json_array_append_new(routes, route_json(machine, &survey->routes[i]));
    for (size_t i = 0; i < machine->warning_count; i++)
        json_array_append_new(json_object_get(document, "warnings"),
                              json_string(machine->warnings[i]));
}

static struct text pci_of_end(struct place place, const struct node *gpu)
{
    return place.kind == PLACE_PCI ? address_text(place) : text_of("%s", gpu ? gpu->pci : "");
}

void topo_write_csv(FILE *out, const struct machine *machine, const struct survey *survey)
{
    json_t *columns =
        json_pack("{snsnsnsnsnsnsnsnsn}", "route", "rule", "engine", "link", "source_pci",
                  "destination_pci", "simulated", "reason", "link_kind");
    json_t *rows = json_array();
    for (size_t i = 0; i < survey->count; i++) {
        const struct resolved_route *route = &survey->routes[i].route;
        json_t *row = route_json(machine, &survey->routes[i]);
        json_object_update_new(
            row,
            json_pack("{ss ss sb}", "source_pci",
                      pci_of_end(route->route.source, route->source_gpu).text, "destination_pci",
                      pci_of_end(route->route.destination, route->destination_gpu).text,
                      "simulated", machine->simulated));
        json_array_append_new(rows, row);
    }
    csv_print(columns, rows, out);
    json_decref(rows);
    json_decref(columns);
}
