#include "topology/capture.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"
#include "topology/files.h"
#include "topology/host.h"
#include "topology/pci.h"
#include "topology/users.h"

enum {
    MAX_FOLDER_ENTRIES = 4096
};

static const char *const PCI_ATTRIBUTES[] = {
    "vendor",
    "device",
    "class",
    "numa_node",
    "current_link_speed",
    "current_link_width",
    "max_link_speed",
    "max_link_width",
    "iommu_group/type",
    "mem_info_vram_total",
    "mem_info_vram_used",
    "mem_info_vis_vram_total",
    "current_compute_partition",
    "current_memory_partition",
    "xgmi_physical_id",
    "resource",
    "dma_mask_bits",
    "uevent",
    "driver_override",
};

/* After a failure every step does nothing, so that the steps need no checks between them. */
struct saver {
    const struct machine *machine;
    const struct fabric *fabric; /* may be NULL */
    struct machine_files target;
    json_t *unreadable;
    json_t *bridges;
    struct error failure;
};

static void fail_to_write(struct saver *saver, const char *name)
{
    if (saver->failure.kind == ERROR_NONE)
        error_set(&saver->failure, ERROR_INPUT, "can't write %s: %s", name, strerror(errno));
}

/* Makes the folders that hold `name`; with a final slash, that folder too. */
static void make_folders(struct saver *saver, const char *name)
{
    struct file_path path = files_path(&saver->target, name);
    char *slash = path.text[0] ? path.text + strlen(saver->target.dir) : NULL;
    while (slash && saver->failure.kind == ERROR_NONE && (slash = strchr(slash + 1, '/'))) {
        *slash = '\0';
        if (mkdir(path.text, 0777) != 0 && errno != EEXIST)
            fail_to_write(saver, name);
        *slash = '/';
    }
}

static void write_file(struct saver *saver, const char *name, const char *text)
{
    make_folders(saver, name);
    if (saver->failure.kind != ERROR_NONE)
        return;
    FILE *file = fopen(files_path(&saver->target, name).text, "we");
    bool ends_line = text[0] && text[strlen(text) - 1] == '\n';
    bool is_written = file && fprintf(file, "%s%s", text, ends_line ? "" : "\n") >= 0;
    if (!file || fclose(file) != 0 || !is_written)
        fail_to_write(saver, name);
}

static void record_unreadable(struct saver *saver, const char *name, int cause)
{
    json_array_append_new(saver->unreadable,
                          json_pack("{ssss}", "path", name, "error", errno_name(cause)));
}

__attribute__((format(printf, 2, 3))) static void copy_file(struct saver *saver, const char *format,
                                                            ...)
{
    char name[FILE_NAME_BYTES] = "";
    TEXT_APPEND_ARGUMENTS(name, format);

    char text[FILE_MAX_BYTES + 1];
    char replaced[FILE_MAX_BYTES];
    int cause = files_read(saver->machine->files, name, text, sizeof text);
    if (cause == 0 &&
        !serials_replace_in_properties(saver->machine, text, replaced, sizeof replaced))
        cause = EFBIG;
    if (cause == 0) {
        write_file(saver, name, replaced);
    } else if (cause != ENOENT) {
        /* Mail and git drop empty folders, and with one a hidden GPU would vanish. */
        if (name[0] != '/')
            write_file(saver, name, "");
        record_unreadable(saver, name, cause);
    }
}

static void copy_node_folder(struct saver *saver, uint32_t node, const char *folder)
{
    char name[FILE_NAME_BYTES];
    struct folder_numbers entries;
    TEXT_FORMAT(name, "nodes/%" PRIu32 "/%s/", node, folder);
    if (files_list_numbers(saver->machine->files, name, MAX_FOLDER_ENTRIES, &entries) == 0)
        make_folders(saver, name);
    for (size_t i = 0; i < entries.count; i++) {
        copy_file(saver, "%s%" PRIu32 "/properties", name, entries.numbers[i]);
        if (strcmp(folder, "mem_banks") == 0)
            copy_file(saver, "%s%" PRIu32 "/used_memory", name, entries.numbers[i]);
    }
    free(entries.numbers);
}

static void copy_topology(struct saver *saver)
{
    static const char *const ROOT_FILES[] = {"generation_id", "system_properties", "simulated"};
    static const char *const NODE_FILES[] = {"gpu_id", "name", "properties"};
    static const char *const NODE_FOLDERS[] = {"mem_banks", "caches", "io_links", "p2p_links"};
    for (size_t i = 0; i < COUNT_OF(ROOT_FILES); i++)
        copy_file(saver, "%s", ROOT_FILES[i]);
    for (size_t n = 0; n < saver->machine->node_count; n++) {
        uint32_t node = saver->machine->nodes[n].id;
        char name[FILE_NAME_BYTES];
        TEXT_FORMAT(name, "nodes/%" PRIu32 "/", node);
        make_folders(saver, name);
        for (size_t i = 0; i < COUNT_OF(NODE_FILES); i++)
            copy_file(saver, "%s%s", name, NODE_FILES[i]);
        for (size_t i = 0; i < COUNT_OF(NODE_FOLDERS); i++)
            copy_node_folder(saver, node, NODE_FOLDERS[i]);
    }
}

static void copy_pci_device(struct saver *saver, const char *address)
{
    for (size_t i = 0; i < COUNT_OF(PCI_ATTRIBUTES); i++)
        copy_file(saver, "%s", pci_device_file(address, PCI_ATTRIBUTES[i]).text);
}

static void copy_devices(struct saver *saver, const struct node *gpu)
{
    struct text render = render_path(gpu);
    int cause = files_device_errno(saver->machine->files, render.text);
    if (cause != 0)
        record_unreadable(saver, render.text, cause);

    struct pci_chain chain = pci_chain(saver->machine, gpu);
    if (json_object_get(saver->bridges, chain.addresses[0]))
        return;
    json_t *bridges = json_array();
    for (size_t i = 0; i < chain.count; i++) {
        copy_pci_device(saver, chain.addresses[i]);
        if (i > 0)
            json_array_append_new(bridges, json_string(chain.addresses[i]));
    }
    json_object_set_new(saver->bridges, chain.addresses[0], bridges);
    struct pci_slot slot = pci_slot_of(saver->machine, gpu);
    if (slot.name[0])
        copy_file(saver, "%s", slot.file);
}

static void copy_users(struct saver *saver, const struct node *gpu)
{
    struct gpu_users users;
    if (!gpu_users_read(saver->machine, gpu, &users, &saver->failure))
        return;
    for (size_t i = 0; i < users.count; i++) {
        const struct gpu_user *user = &users.users[i];
        char name[FILE_NAME_BYTES];
        if (user->name[0] && TEXT_FORMAT(name, "/proc/%d/comm", user->pid))
            write_file(saver, name, user->name);
        copy_file(saver, KFD_PROCESSES_PATH "/%d/vram_%" PRIu32, user->pid, gpu->gpu_id);

        struct folder_numbers queues;
        TEXT_FORMAT(name, KFD_PROCESSES_PATH "/%d/queues", user->pid);
        files_list_numbers(saver->machine->files, name, MAX_FOLDER_ENTRIES, &queues);
        for (size_t q = 0; q < queues.count; q++) {
            char gpu_file[FILE_NAME_BYTES];
            uint64_t gpu_id;
            TEXT_FORMAT(gpu_file, "%s/%" PRIu32 "/gpuid", name, queues.numbers[q]);
            if (files_read_number(saver->machine->files, gpu_file, &gpu_id) &&
                gpu_id == gpu->gpu_id) {
                copy_file(saver, "%s", gpu_file);
                copy_file(saver, "%s/%" PRIu32 "/type", name, queues.numbers[q]);
            }
        }
        free(queues.numbers);
    }
    gpu_users_free(&users);
}

static void write_fabric_file(void *saver, const char *name, const char *text)
{
    write_file(saver, name, text);
}

static void keep_presence(struct saver *saver, const char *name)
{
    if (files_exist(saver->machine->files, name))
        write_file(saver, name, "");
}

/* The GPUs that the driver has not set up, its error counters, and its part of the kernel's log. */
static void copy_troubles(struct saver *saver)
{
    const struct machine *machine = saver->machine;
    struct pci_gpus bus = pci_count_gpus(machine->files);
    for (size_t i = 0; i < bus.listed_count; i++) {
        if (!json_object_get(saver->bridges, bus.listed[i].address))
            copy_pci_device(saver, bus.listed[i].address);
        keep_presence(saver, pci_device_file(bus.listed[i].address, "physfn").text);
    }
    struct error_counters counters;
    error_counters_read(machine, false, &counters);
    for (size_t i = 0; i < counters.count; i++)
        copy_file(saver, "%s", counters.items[i].file);
    free(counters.items);

    struct kernel_log log;
    char text[sizeof log.lines * 2] = "";
    kernel_log_read(machine->files, 0, &log);
    for (size_t i = 0; i < log.count; i++)
        TEXT_APPEND(text, "3,%zu,0,-;%s\n", i, log.lines[i].text);
    if (log.is_readable)
        write_file(saver, KERNEL_LOG_PATH, text);
    keep_presence(saver, WSL_DEVICE_PATH);
}

static void copy_host(struct saver *saver)
{
    const struct machine *machine = saver->machine;
    if (machine->kfd_errno != 0)
        record_unreadable(saver, KFD_DEVICE_PATH, machine->kfd_errno);
    for (size_t i = 0; i < machine->node_count; i++) {
        if (machine->nodes[i].kind == NODE_GPU) {
            copy_devices(saver, &machine->nodes[i]);
            copy_users(saver, &machine->nodes[i]);
        }
    }
    copy_troubles(saver);
    copy_file(saver, AMDGPU_VERSION_PATH);
    /* Its absence tells the kernel's own driver from AMD's, so a replay must not make one up. */
    if (files_exist(machine->files, GPU_RECOVERY_PATH) &&
        !files_exist(machine->files, AMDGPU_VERSION_PATH))
        record_unreadable(saver, AMDGPU_VERSION_PATH, ENOENT);
    copy_file(saver, GPU_RECOVERY_PATH);
    if (!machine_has_own_host(machine))
        return;
    if (host_is_virtual_machine(machine))
        write_file(saver, CPU_INFO_PATH, "flags : hypervisor");
    /* The other arguments may name disks and hosts. */
    struct text arguments = text_of("%s %s", host_driver_blocker(machine->files).text,
                                    host_kernel_argument(machine->files, "iommu=pt").text);
    if (arguments.text[1])
        write_file(saver, KERNEL_ARGUMENTS_PATH, arguments.text);
    copy_file(saver, KERNEL_RELEASE_PATH);
    copy_file(saver, NUMA_BALANCING_PATH);
    copy_file(saver, NUMA_NODES_WITH_CPUS_PATH);
    if (saver->fabric)
        fabric_write(machine->files, saver->fabric, write_fabric_file, saver);

    char status[FILE_MAX_BYTES + 1];
    files_read(machine->files, PROCESS_STATUS_PATH, status, sizeof status);
    char *line = strstr(status, CPUSET_MEMORY_KEY);
    if (line)
        write_file(saver, PROCESS_STATUS_PATH, strsep(&line, "\n"));
}

static json_t *record_environment(const struct machine *machine, json_t *environment)
{
    json_t *recorded = json_object();
    const char *name;
    json_t *value;
    if (machine->files)
        environment = json_object_get(machine->files->record, "environment");
    json_object_foreach (environment, name, value) {
        char *text = json_is_string(value) ? strdup(json_string_value(value)) : NULL;
        if (text) {
            serials_replace_in_uuids(machine, text);
            json_object_set_new(recorded, name, json_string(text));
        }
        free(text);
    }
    return recorded;
}

static void write_record(struct saver *saver, json_t *environment)
{
    const struct machine *machine = saver->machine;
    json_t *record =
        json_pack("{si ss ss ss? so sO sO}", "schema", CAPTURE_SCHEMA, "job",
                  JOB_KIND_NAMES[host_job_kind(machine->files)], "sdmabench_version",
                  SDMABENCH_VERSION, "kfd_version",
                  machine->kfd_major
                      ? text_of("%" PRIu32 ".%" PRIu32, machine->kfd_major, machine->kfd_minor).text
                      : NULL,
                  "environment", record_environment(machine, environment), "pci_bridges",
                  saver->bridges, "unreadable", saver->unreadable);
    char *text = json_dumps(record, JSON_INDENT(2));
    if (text)
        write_file(saver, "capture.json", text);
    else
        error_set(&saver->failure, ERROR_UNAVAILABLE, "out of memory for capture.json");
    free(text);
    json_decref(record);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

/* rename() takes the place of an empty folder, and of nothing else. */
static void move_into_place(struct saver *saver, const char *dir)
{
    mode_t mask = umask(0);
    umask(mask);
    if (chmod(saver->target.dir, 0777 & ~mask) == 0 && rename(saver->target.dir, dir) == 0)
        return;
    if (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR || errno == EBUSY)
        error_set(&saver->failure, ERROR_INPUT,
                  "it already exists and is left as it is; name a new folder");
    else
        fail_to_write(saver, "the folder");
}

static void save_beside(struct saver *saver, const char *dir, json_t *environment)
{
    size_t length = strlen(dir);
    while (length > 1 && dir[length - 1] == '/')
        length--;
    errno = ENAMETOOLONG;
    if (!TEXT_FORMAT(saver->target.dir, "%.*s.partial-XXXXXX", (int)length, dir) ||
        !mkdtemp(saver->target.dir)) {
        fail_to_write(saver, "the folder");
        return;
    }
    copy_topology(saver);
    copy_host(saver);
    write_record(saver, environment);
    if (saver->failure.kind == ERROR_NONE)
        move_into_place(saver, dir);
    if (saver->failure.kind != ERROR_NONE)
        nftw(saver->target.dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool capture_save(const struct machine *machine, const struct fabric *fabric, const char *dir,
                  json_t *environment, struct error *error)
{
    if (machine->vendor != VENDOR_AMD)
        return FAIL(
            error, ERROR_UNAVAILABLE,
            "a capture is a copy of the amdgpu driver's topology, which this machine lacks");
    struct saver saver = {
        .machine = machine, .fabric = fabric, .unreadable = json_array(), .bridges = json_object()};

    /* An interruption waits until the folder is in place or gone. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    save_beside(&saver, dir, environment);
    sigprocmask(SIG_SETMASK, &before, NULL);

    json_decref(saver.unreadable);
    json_decref(saver.bridges);
    if (saver.failure.kind == ERROR_NONE)
        return true;
    *error = saver.failure;
    return FAIL_WITHIN(error, "can't save the capture %s", dir);
}
