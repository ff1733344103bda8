#include "topology/host.h"

#include <grp.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"

static struct device_group read_denied_group(const struct machine *machine)
{
    struct device_group group = {.name = "render", .id = "render"};
    struct text path = {KFD_DEVICE_PATH};
    for (size_t i = machine->node_count; machine->kfd_errno == 0 && i-- > 0;)
        if (machine->nodes[i].hidden_by == HIDDEN_BY_PERMISSION)
            path = render_path(&machine->nodes[i]);
    struct stat status;
    if (machine->files || machine->simulated || stat(path.text, &status) != 0 || status.st_gid == 0)
        return group;
    const struct group *entry = getgrgid(status.st_gid);
    TEXT_FORMAT(group.id, "%u", status.st_gid);
    TEXT_FORMAT(group.name, "%s", entry ? entry->gr_name : group.id);
    text_make_printable(group.name);
    return group;
}

static bool has_small_bar(const struct machine *machine, const struct node *gpu)
{
    uint64_t visible_bytes;
    uint64_t total_bytes;
    return gpu->has_small_bar ||
           (files_read_number(machine->files, pci_file(gpu, "mem_info_vis_vram_total").text,
                              &visible_bytes) &&
            files_read_number(machine->files, pci_file(gpu, "mem_info_vram_total").text,
                              &total_bytes) &&
            visible_bytes <= total_bytes / 2);
}

static struct text pci_line(const struct machine *machine, const struct node *gpu,
                            const char *attribute)
{
    return files_line(machine->files, pci_file(gpu, attribute).text);
}

static bool read_gpu_state(const struct machine *machine, const struct node *gpu,
                           struct gpu_state *state, struct error *error)
{
    state->pcie = pcie_link_read(machine, gpu);
    state->has_small_bar = has_small_bar(machine, gpu);
    if (machine_has_own_host(machine))
        TEXT_FORMAT(state->iommu_domain, "%s", pci_line(machine, gpu, "iommu_group/type").text);
    TEXT_FORMAT(state->compute_partition, "%s",
                pci_line(machine, gpu, "current_compute_partition").text);
    TEXT_FORMAT(state->memory_partition, "%s",
                pci_line(machine, gpu, "current_memory_partition").text);
    return gpu_users_read(machine, gpu, &state->users, error);
}

bool host_state_read(const struct machine *machine, struct host_state *host, struct error *error)
{
    const struct machine_files *files = machine->files;
    *host = (struct host_state){.denied_group = read_denied_group(machine)};
    uint64_t setting;

    host->is_gpu_recovery_off = files_read_number(files, GPU_RECOVERY_PATH, &setting) && !setting;
    /* Bit 1 alone only moves pages between memory tiers. */
    host->is_numa_balancing_on = machine_has_own_host(machine) &&
                                 files_read_number(files, NUMA_BALANCING_PATH, &setting) &&
                                 (setting & 1);

    host->gpus = calloc(machine->gpu_count + 1, sizeof *host->gpus);
    if (!host->gpus)
        return FAIL_NO_MEMORY(error);
    host->gpu_count = machine->gpu_count;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        if (!read_gpu_state(machine, machine->gpus[i], &host->gpus[i], error)) {
            host_state_free(host);
            return false;
        }
    }
    return true;
}

void host_state_free(struct host_state *host)
{
    for (size_t i = 0; i < host->gpu_count; i++)
        gpu_users_free(&host->gpus[i].users);
    free(host->gpus);
    *host = (struct host_state){0};
}
