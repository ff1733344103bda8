/* Which machines a tuning file holds for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "route/tuning_table.h"

static const char *vendor_name(const struct machine *machine)
{
    return machine->vendor == VENDOR_NVIDIA ? "NVIDIA" : "AMD";
}

static json_t *describe_link(const struct node *from, const struct node *to)
{
    const struct link *link = to ? node_link_to(from, to->id) : NULL;
    if (!link || (link->flags & LINK_FLAG_NO_PEER_DMA))
        return json_string("none");
    const char *type = link->type == LINK_TYPE_XGMI   ? "xgmi"
                       : link->type == LINK_TYPE_PCIE ? "pcie"
                                                      : "other";
    return link->has_engine_mask ? json_sprintf("%s 0x%" PRIx64, type, link->engine_mask)
                                 : json_string(type);
}

static json_t *describe_gpu(const struct tuning *tuning, const struct node *gpu)
{
    json_t *links = json_object();
    json_object_set_new(links, "host",
                        describe_link(gpu, machine_cpu_node(tuning->machine, gpu->numa_node)));
    for (size_t i = 0; i < tuning->gpu_count; i++)
        if (tuning->nodes[i] && tuning->nodes[i] != gpu)
            json_object_set_new(links, tuning->names[i], describe_link(gpu, tuning->nodes[i]));
    return json_pack("{ss si si ss ss si si si si si si so}", "pci", gpu->pci, "node", gpu->id,
                     "numa_node", gpu->numa_node, "product", gpu->product, "gfx", gpu->gfx,
                     "partitions", gpu->partition_count, "compute_units", gpu->compute_units,
                     "host_engines", gpu->host_engine_count, "xgmi_engines", gpu->xgmi_engine_count,
                     "firmware", gpu->firmware_version, "sdma_firmware", gpu->sdma_firmware_version,
                     "links", links);
}

static size_t count_nodes(const struct machine *machine, enum node_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        count += machine->nodes[i].kind == kind;
    return count;
}

static json_int_t count_all_gpus(const struct machine *machine)
{
    return (json_int_t)(machine->node_count - count_nodes(machine, NODE_CPU));
}

static bool is_readable_gpu(const struct node *node)
{
    return node->kind == NODE_GPU && node->hidden_by != HIDDEN_BY_BROKEN_RECORD;
}

bool tuning_describe_machine(struct tuning *tuning, struct error *error)
{
    const struct machine *machine = tuning->machine;
    for (size_t i = 0; i < machine->node_count && i < MACHINE_MAX_NODES; i++) {
        if (!is_readable_gpu(&machine->nodes[i]))
            continue;
        tuning->names[tuning->gpu_count] = machine->nodes[i].pci;
        tuning->nodes[tuning->gpu_count++] = &machine->nodes[i];
    }
    json_t *gpus = json_array();
    for (size_t i = 0; i < tuning->gpu_count; i++)
        json_array_append_new(gpus, describe_gpu(tuning, tuning->nodes[i]));
    tuning->head =
        json_pack("{ss si sb ss sI so}", "format", TUNING_FORMAT, "version", TUNING_VERSION,
                  "simulated", machine->simulated, "vendor", vendor_name(machine), "gpu_count",
                  count_all_gpus(machine), "gpus", gpus);
    return (tuning->head && json_array_size(gpus) == tuning->gpu_count) || FAIL_NO_MEMORY(error);
}

/* `format` is json_unpack()'s, whose own message does not name the member. */
static bool read_member(const json_t *object, const char *key, const char *format, void *value,
                        struct error *error)
{
    json_t *member = json_object_get(object, key);
    json_error_t problem;
    if (!member)
        return FAIL(error, ERROR_INPUT, "\"%s\" is missing", key);
    return json_unpack_ex(member, &problem, 0, format, value) == 0 ||
           FAIL(error, ERROR_INPUT, "\"%s\": %s", key, problem.text);
}

static const struct node *find_by_pci(const struct machine *machine, const char *pci)
{
    for (size_t i = 0; i < machine->node_count; i++)
        if (is_readable_gpu(&machine->nodes[i]) && strcmp(machine->nodes[i].pci, pci) == 0)
            return &machine->nodes[i];
    return NULL;
}

/*
 * By PCI address where the addresses are the same. Servers and virtual machines of one topology may
 * number their buses differently, and then KFD's node numbers, which no visibility setting changes,
 * stand in. NVIDIA's driver lists only the visible GPUs, so there the address is all there is.
 */
static bool find_gpus(struct tuning *tuning, const json_t *gpus, struct error *error)
{
    const struct machine *machine = tuning->machine;
    const struct node *by_number[MACHINE_MAX_NODES] = {0};
    bool has_same_addresses = true;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        int id = 0;
        const json_t *gpu = json_array_get(gpus, i);
        if (!read_member(gpu, "pci", "s", (void *)&tuning->names[i], error) ||
            !read_member(gpu, "node", "i", &id, error))
            return FAIL_WITHIN(error, "GPU %zu", i + 1);
        const struct node *node = machine_node(machine, (uint32_t)id);
        bool is_denied = node && node->kind != NODE_CPU && !is_readable_gpu(node);
        by_number[i] = node && is_readable_gpu(node) ? node : NULL;
        tuning->nodes[i] = find_by_pci(machine, tuning->names[i]);
        has_same_addresses &= tuning->nodes[i] || is_denied;
        tuning->gpu_count++;
    }
    for (size_t i = 0; i < tuning->gpu_count; i++) {
        if (!has_same_addresses && machine->vendor == VENDOR_AMD)
            tuning->nodes[i] = by_number[i];
        for (size_t j = 0; j < i; j++)
            if (strcmp(tuning->names[i], tuning->names[j]) == 0 ||
                (tuning->nodes[i] && tuning->nodes[i] == tuning->nodes[j]))
                return FAIL(error, ERROR_INPUT, "GPU %s is listed twice", tuning->names[i]);
    }
    return true;
}

/* `what` names the member in the message. */
static bool check_member(const json_t *saved, const json_t *found, const char *key,
                         const char *what, struct error *error)
{
    const json_t *values[] = {json_object_get(saved, key), json_object_get(found, key)};
    if (json_equal(values[0], values[1]))
        return true;
    char *texts[] = {json_dumps(values[0], JSON_ENCODE_ANY),
                     json_dumps(values[1], JSON_ENCODE_ANY)};
    error_set(error, ERROR_INPUT, "%s is %.80s in the file and %s here", what,
              texts[0] ? texts[0] : "missing", texts[1] ? texts[1] : "missing");
    free(texts[0]);
    free(texts[1]);
    return false;
}

static bool check_part(struct tuning *tuning, const json_t *saved, const json_t *found,
                       struct error *error)
{
    /* A container that denies some partitions hides how many there are. */
    bool knows_partitions = count_nodes(tuning->machine, NODE_UNREADABLE) == 0 &&
                            (json_int_t)tuning->gpu_count == count_all_gpus(tuning->machine);
    struct error firmware;
    if (!check_member(saved, found, "firmware", "the firmware", &firmware) ||
        !check_member(saved, found, "sdma_firmware", "the SDMA firmware", &firmware))
        TEXT_FORMAT(tuning->warning, "%s, so the best settings may have moved", firmware.message);
    bool same_size = json_equal(json_object_get(saved, "compute_units"),
                                json_object_get(found, "compute_units"));
    return check_member(saved, found, "product", "the part", error) &&
           check_member(saved, found, "gfx", "the architecture", error) &&
           ((!knows_partitions && same_size) ||
            check_member(saved, found, "partitions", "the number of partitions", error)) &&
           check_member(saved, found, "compute_units", "the number of compute units", error) &&
           check_member(saved, found, "host_engines", "the number of host-facing engines", error) &&
           check_member(saved, found, "xgmi_engines", "the number of xGMI engines", error);
}

/* A driver older than KFD 1.17 lists the same link without its mask. */
static bool is_without_mask(const char *link, const char *other)
{
    return link && other && strncmp(link, other, strlen(link)) == 0 && other[strlen(link)] == ' ';
}

static bool check_links(struct tuning *tuning, const json_t *saved, const json_t *found,
                        struct error *error)
{
    const char *peer;
    json_t *link;
    json_t *links = json_object_get(found, "links");
    const json_t *saved_links = json_object_get(saved, "links");
    json_object_foreach (links, peer, link) {
        char what[64];
        TEXT_FORMAT(what, "the link to %s", peer);
        const char *here = json_string_value(link);
        const char *there = json_string_value(json_object_get(saved_links, peer));
        if (is_without_mask(here, there))
            TEXT_FORMAT(tuning->warning, "this driver recommends no engines, unlike the file's");
        else if (is_without_mask(there, here))
            TEXT_FORMAT(tuning->warning, "this driver recommends engines, unlike the file's");
        else if (!check_member(saved_links, links, peer, what, error))
            return false;
    }
    return check_member(saved, found, "numa_node", "the nearest NUMA node", error);
}

static bool check_each_gpu(struct tuning *tuning, const json_t *gpus,
                           bool (*check)(struct tuning *, const json_t *, const json_t *,
                                         struct error *),
                           struct error *error)
{
    bool has_any = false;
    for (size_t i = 0; i < tuning->gpu_count; i++) {
        if (!tuning->nodes[i])
            continue;
        json_t *found = describe_gpu(tuning, tuning->nodes[i]);
        bool is_same = check(tuning, json_array_get(gpus, i), found, error);
        json_decref(found);
        if (!is_same)
            return FAIL_WITHIN(error, "GPU %s", tuning->nodes[i]->pci);
        has_any = true;
    }
    if (!has_any && !tuning->warning[0])
        TEXT_FORMAT(tuning->warning, "none of its GPUs can be seen here, so no entry applies");
    return true;
}

bool tuning_match_machine(struct tuning *tuning, struct error *error)
{
    const struct machine *machine = tuning->machine;
    int simulated;
    const char *vendor;
    json_int_t gpu_count;
    const json_t *gpus = json_object_get(tuning->head, "gpus");
    if (!read_member(tuning->head, "simulated", "b", &simulated, error) ||
        !read_member(tuning->head, "vendor", "s", (void *)&vendor, error) ||
        !read_member(tuning->head, "gpu_count", "I", &gpu_count, error))
        return false;
    if (json_array_size(gpus) == 0 || json_array_size(gpus) > MACHINE_MAX_NODES)
        return FAIL(error, ERROR_INPUT, "\"gpus\" must list 1 to %d GPUs", MACHINE_MAX_NODES);
    if (simulated && !machine->simulated && !machine->files)
        return FAIL(error, ERROR_INPUT,
                    "it was tuned on a simulated machine, and this one is real");
    if (strcmp(vendor, vendor_name(machine)) != 0)
        return FAIL(error, ERROR_INPUT, "it is for %s GPUs, and these are %s's", vendor,
                    vendor_name(machine));
    if (!find_gpus(tuning, gpus, error))
        return false;
    bool is_same = check_each_gpu(tuning, gpus, check_part, error);
    if (is_same && machine->vendor == VENDOR_AMD && gpu_count != count_all_gpus(machine))
        is_same = FAIL(error, ERROR_INPUT,
                       "the number of GPUs is %" JSON_INTEGER_FORMAT
                       " in the file and %" JSON_INTEGER_FORMAT " here",
                       gpu_count, count_all_gpus(machine));
    return (is_same && check_each_gpu(tuning, gpus, check_links, error)) ||
           FAIL_WITHIN(error, "it is for another kind of machine");
}
