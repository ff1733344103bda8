#include "topology/host.h"

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

const char *const JOB_KIND_NAMES[] = {"plain", "kubernetes", "apptainer", "slurm", NULL};

enum job_kind host_job_kind(const struct machine_files *files)
{
    const char *recorded = files ? json_string_value(json_object_get(files->record, "job")) : NULL;
    if (recorded)
        return name_index(JOB_KIND_NAMES, recorded) % JOB_KIND_COUNT;
    if (getenv("KUBERNETES_SERVICE_HOST"))
        return JOB_KUBERNETES;
    if (getenv("APPTAINER_CONTAINER") || getenv("SINGULARITY_CONTAINER"))
        return JOB_APPTAINER;
    return getenv("SLURM_JOB_ID") ? JOB_SLURM : JOB_PLAIN;
}

bool host_is_wsl(const struct machine_files *files)
{
    return files_exist(files, WSL_DEVICE_PATH) ||
           strcasestr(files_line(files, KERNEL_RELEASE_PATH).text, "microsoft");
}

/* The first processor's flags come within the first few lines of a file that may be very long. */
bool host_is_virtual_machine(const struct machine *machine)
{
    struct file_path path = files_path(machine->files, CPU_INFO_PATH);
    struct stat status;
    bool is_readable =
        machine_has_own_host(machine) && stat(path.text, &status) == 0 && S_ISREG(status.st_mode);
    FILE *file = is_readable ? fopen(path.text, "re") : NULL;
    if (!file)
        return false;
    char start[FILE_MAX_BYTES];
    start[fread(start, 1, sizeof start - 1, file)] = '\0';
    fclose(file);
    return strstr(start, " hypervisor");
}

struct text host_kernel_argument(const struct machine_files *files, const char *part)
{
    struct text arguments = files_line(files, KERNEL_ARGUMENTS_PATH);
    for (char *rest = arguments.text, *word; (word = strsep(&rest, " "));)
        if (strstr(word, part))
            return text_of("%s", word);
    return (struct text){""};
}

struct text host_driver_blocker(const struct machine_files *files)
{
    struct text arguments = files_line(files, KERNEL_ARGUMENTS_PATH);
    for (char *rest = arguments.text, *word; (word = strsep(&rest, " "));)
        if (strcmp(word, "nomodeset") == 0 ||
            (strstr(word, "blacklist=") && strstr(word, "amdgpu")))
            return text_of("%s", word);
    return (struct text){""};
}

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
    /* The first line is the start, end and flags of the BAR that holds the VRAM. */
    struct text resource = pci_line(machine, gpu, "resource");
    state->bar_end_address = strtoull(resource.text + strcspn(resource.text, " "), NULL, 16);
    files_read_number(machine->files, pci_file(gpu, "dma_mask_bits").text, &state->address_bits);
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
    *host = (struct host_state){.denied_group = read_denied_group(machine),
                                .job = host_job_kind(files),
                                .is_driver_loaded = files_exist(files, GPU_RECOVERY_PATH)};
    /* Only a module that was built outside the kernel's tree has a version. */
    host->is_driver_mainline = host->is_driver_loaded && !files_exist(files, AMDGPU_VERSION_PATH);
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
    error_counters_read(machine, true, &host->counters);
    kernel_log_read(files, 0, &host->log);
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
    free(host->counters.items);
    *host = (struct host_state){0};
}
