/* The files are made by kfd_procfs_add_queue() and its neighbours in the driver's kfd_process.c. */
#include "topology/users.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "topology/files.h"
#include "topology/pci.h"

enum {
    MAX_PROCESSES = 4096,
    MAX_QUEUES_A_PROCESS = 4096,
    USERS_DESCRIBED = 4,
};

/*
 * The driver's own enum kfd_queue_type, not the ioctl's. A queue made by engine id is retyped as
 * plain or xGMI when it gets its slot, and the only other type that a process can hold is xGMI.
 */
enum {
    QUEUE_TYPE_COMPUTE = 0,
    QUEUE_TYPE_SDMA = 1,
};

static uint64_t read_queue_number(const struct machine *machine, pid_t pid, uint32_t queue,
                                  const char *attribute)
{
    uint64_t value = UINT64_MAX;
    files_read_number(
        machine->files,
        text_of(KFD_PROCESSES_PATH "/%d/queues/%" PRIu32 "/%s", pid, queue, attribute).text,
        &value);
    return value;
}

/* There is a file vram_<gpu_id> for each GPU that the process can use, even one denied to us. */
static uint64_t read_vram_on_any_gpu(const struct machine *machine, pid_t pid)
{
    char name[FILE_NAME_BYTES];
    uint64_t total_bytes = 0;
    TEXT_FORMAT(name, KFD_PROCESSES_PATH "/%d", pid);
    DIR *folder = opendir(files_path(machine->files, name).text);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t bytes;
        if (strncmp(entry->d_name, "vram_", strlen("vram_")) == 0 &&
            TEXT_FORMAT(name, KFD_PROCESSES_PATH "/%d/%s", pid, entry->d_name) &&
            files_read_number(machine->files, name, &bytes))
            total_bytes += bytes;
    }
    if (folder)
        closedir(folder);
    return total_bytes;
}

static void read_holdings(const struct machine *machine, const struct node *gpu,
                          struct gpu_user *user)
{
    char name[FILE_NAME_BYTES];
    if (!gpu)
        user->vram_bytes = read_vram_on_any_gpu(machine, user->pid);
    else if (TEXT_FORMAT(name, KFD_PROCESSES_PATH "/%d/vram_%" PRIu32, user->pid, gpu->gpu_id))
        files_read_number(machine->files, name, &user->vram_bytes);

    struct folder_numbers queues;
    TEXT_FORMAT(name, KFD_PROCESSES_PATH "/%d/queues", user->pid);
    files_list_numbers(machine->files, name, MAX_QUEUES_A_PROCESS, &queues);
    for (size_t i = 0; i < queues.count; i++) {
        if (gpu && read_queue_number(machine, user->pid, queues.numbers[i], "gpuid") != gpu->gpu_id)
            continue;
        uint64_t type = read_queue_number(machine, user->pid, queues.numbers[i], "type");
        if (type == QUEUE_TYPE_COMPUTE) {
            user->compute_queue_count++;
        } else if (type != UINT64_MAX) {
            user->sdma_queue_count++;
            user->xgmi_queue_count += type != QUEUE_TYPE_SDMA;
        }
    }
    free(queues.numbers);
}

/* In any other pid namespace, a pid of the driver's is some other process. */
static bool is_in_first_pid_namespace(void)
{
    char target[32] = "";
    return readlink("/proc/self/ns/pid", target, sizeof target - 1) > 0 &&
           strcmp(target, "pid:[4026531836]") == 0; /* its inode is fixed */
}

/* Some drivers never remove a dead process's folder. Signal 0 is not sent; it only asks. */
static bool is_known_dead(const struct machine *machine, pid_t pid)
{
    return !machine->files && !machine->simulated && is_in_first_pid_namespace() &&
           kill(pid, 0) != 0 && errno == ESRCH;
}

bool gpu_users_read(const struct machine *machine, const struct node *gpu, struct gpu_users *users,
                    struct error *error)
{
    *users = (struct gpu_users){0};
    struct folder_numbers pids = {0};
    if (machine->vendor == VENDOR_AMD)
        files_list_numbers(machine->files, KFD_PROCESSES_PATH, MAX_PROCESSES, &pids);
    users->users = calloc(pids.count + 1, sizeof *users->users);
    for (size_t i = 0; users->users && i < pids.count; i++) {
        struct gpu_user user = {.pid = (pid_t)pids.numbers[i]};
        if (is_known_dead(machine, user.pid))
            continue;
        read_holdings(machine, gpu, &user);
        if (user.vram_bytes == 0 && user.sdma_queue_count + user.compute_queue_count == 0)
            continue;
        if (machine->files || machine->simulated || is_in_first_pid_namespace())
            TEXT_FORMAT(user.name, "%s",
                        files_line(machine->files, text_of("/proc/%d/comm", user.pid).text).text);
        users->users[users->count++] = user;
    }
    free(pids.numbers);
    return users->users || FAIL_NO_MEMORY(error);
}

uint32_t gpu_sdma_queue_count(const struct node *gpu)
{
    struct folder_numbers pids;
    struct gpu_user all = {0};
    files_list_numbers(NULL, KFD_PROCESSES_PATH, MAX_PROCESSES, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        all.pid = (pid_t)pids.numbers[i];
        read_holdings(&(struct machine){0}, gpu, &all);
    }
    free(pids.numbers);
    return all.sdma_queue_count;
}

void gpu_users_free(struct gpu_users *users)
{
    free(users->users);
    *users = (struct gpu_users){0};
}

/*
 * A process that has ended has no name, and soon no queue: some kernels leave its queues to the
 * work queue too, which takes them first. A living one may have neither, too.
 */
static bool has_leaving_user(const struct machine *machine, const struct node *gpu,
                             uint64_t since_ns)
{
    bool may_have_queues = clock_now_ns() < since_ns + 250 * NS_PER_MS;
    struct gpu_users users;
    bool found = false;
    gpu_users_read(machine, gpu, &users, &(struct error){0});
    for (size_t i = 0; i < users.count; i++)
        found |= !users.users[i].name[0] &&
                 (may_have_queues ||
                  users.users[i].sdma_queue_count + users.users[i].compute_queue_count == 0);
    gpu_users_free(&users);
    return found;
}

void gpu_users_await_exits(const struct machine *machine, const struct node *gpu, uint64_t since_ns)
{
    uint64_t deadline_ns = since_ns + 3 * NS_PER_SECOND;
    while (clock_now_ns() < deadline_ns && has_leaving_user(machine, gpu, since_ns))
        clock_sleep_ns(10 * NS_PER_MS);
}

void gpu_users_describe(const struct gpu_users *users, char *text, size_t text_bytes)
{
    text[0] = '\0';
    for (size_t i = 0; i < users->count && i < USERS_DESCRIBED; i++) {
        const struct gpu_user *user = &users->users[i];
        text_append(text, text_bytes, "%spid %d", i > 0 ? "; " : "", user->pid);
        if (user->name[0])
            text_append(text, text_bytes, " (%s)", user->name);
        text_append(text, text_bytes, ": %s, %s, %s of VRAM",
                    format_count(user->sdma_queue_count, "SDMA queue").text,
                    format_count(user->compute_queue_count, "compute queue").text,
                    format_size_rounded(user->vram_bytes).text);
    }
    if (users->count > USERS_DESCRIBED)
        text_append(text, text_bytes, "; and %zu more", users->count - USERS_DESCRIBED);
}

bool gpu_free_vram(const struct machine *machine, const struct node *gpu, uint64_t *free_bytes)
{
    uint64_t total_bytes;
    uint64_t used_bytes;
    if (!files_read_number(machine->files, pci_file(gpu, "mem_info_vram_total").text,
                           &total_bytes) ||
        !files_read_number(machine->files, pci_file(gpu, "mem_info_vram_used").text, &used_bytes))
        return false;
    /* An APU's memory is the host's, and these files then describe only a small carve-out. */
    if (total_bytes < gpu->memory_bytes / 2)
        return false;
    /* The files count the whole package, of which a partition has a share. */
    *free_bytes = total_bytes - min_u64(used_bytes, total_bytes);
    if (gpu->memory_bytes > 0)
        *free_bytes = min_u64(*free_bytes, gpu->memory_bytes);
    return true;
}
