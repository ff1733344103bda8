#include "route/address.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "topology/pci.h"

const char *address_parse(const char *text, struct place *place)
{
    static const char FORM[] = "xxxx:xx:xx.x";
    for (size_t i = 0; FORM[i]; i++)
        if (FORM[i] == 'x' ? !isxdigit((unsigned char)text[i]) : text[i] != FORM[i])
            return NULL;
    char *end;
    unsigned long domain = strtoul(text, &end, 16);
    unsigned long bus = strtoul(end + 1, &end, 16);
    unsigned long device = strtoul(end + 1, &end, 16);
    unsigned long function = strtoul(end + 1, &end, 16);
    *place =
        (struct place){PLACE_PCI, (uint32_t)(domain << 16 | bus << 8 | device << 3 | function)};
    return device < 32 && function < 8 && end == text + sizeof FORM - 1 ? end : NULL;
}

struct text address_text(struct place place)
{
    return text_of("%04x:%02x:%02x.%x", place.index >> 16, place.index >> 8 & 0xff,
                   place.index >> 3 & 0x1f, place.index & 7);
}

bool address_find(const struct machine *machine, const char *pci, const struct node **gpu,
                  struct error *error)
{
    const struct node *found = NULL;
    for (size_t i = 0; i < machine->node_count; i++) {
        const struct node *node = &machine->nodes[i];
        if (node->kind != NODE_GPU || strcasecmp(node->pci, pci) != 0)
            continue;
        if (found && found->visible_index >= 0 && node->visible_index >= 0)
            return FAIL(error, ERROR_INPUT, "gpu%d and gpu%d are both at %s", found->visible_index,
                        node->visible_index, node->pci);
        if (!found || node->visible_index >= 0)
            found = node;
    }
    *gpu = found;
    return true;
}

bool address_refuse(const char *pci, struct error *error)
{
    error_set(error, ERROR_INPUT, "no GPU is at '%.40s'; an address looks like 0000:05:00.0", pci);
    text_make_printable(error->message);
    return false;
}

/* Lower is better. Processes that share memory are most often in one hive. */
static int rank_as_stand_in(const struct node *executor, const struct node *node)
{
    const struct link *link = node_link_to(executor, node->id);
    return !link || link->flags & LINK_FLAG_NO_PEER_DMA ? 2 : link->type != LINK_TYPE_XGMI;
}

/* The address picks among equals, so that a GPU's peers still spread over its engines. */
static const struct node *pick_stand_in(const struct machine *machine, const struct node *executor,
                                        struct place place)
{
    const struct node *equals[MACHINE_MAX_NODES];
    size_t count = 0;
    for (int rank = 0; rank <= 2 && count == 0; rank++)
        for (size_t i = 0; i < machine->node_count && count < MACHINE_MAX_NODES; i++)
            if (machine->nodes[i].kind == NODE_UNREADABLE &&
                rank_as_stand_in(executor, &machine->nodes[i]) == rank)
                equals[count++] = &machine->nodes[i];
    return count ? equals[place.index % count] : NULL;
}

/* The device cgroup guards KFD's files, but not those of the PCI bus. */
bool address_find_unlisted(const struct machine *machine, const struct node *executor,
                           struct place place, const struct node **stand_in, int *socket,
                           struct error *error)
{
    /* The partitions of a package share the PCI device of the first. */
    struct place device = {PLACE_PCI, place.index & (executor->partition_count > 1 ? ~7U : ~0U)};
    struct text address = address_text(device);
    /* A capture holds the PCI files of readable GPUs only. */
    bool is_bus_readable = !machine->files && files_exist(NULL, pci_file(executor, "vendor").text);
    *stand_in = pick_stand_in(machine, executor, place);
    if (!*stand_in || (is_bus_readable && !pci_is_amd_gpu(NULL, address.text)))
        return address_refuse(address_text(place).text, error);
    uint64_t number;
    bool has_socket = files_read_number(
        machine->files, pci_device_file(address.text, "xgmi_physical_id").text, &number);
    *socket = has_socket && number < MACHINE_MAX_NODES ? (int)number : -1;
    return true;
}
