/*
 * The files that describe a machine, read from this one (`files` NULL) or from a capture. A
 * relative name is in KFD's topology folder; an absolute one is elsewhere on the host.
 */
#ifndef SDMABENCH_TOPOLOGY_FILES_H
#define SDMABENCH_TOPOLOGY_FILES_H

#include <jansson.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

#define KFD_TOPOLOGY_PATH "/sys/devices/virtual/kfd/kfd/topology"
#define KFD_PROCESSES_PATH "/sys/class/kfd/kfd/proc"
#define KFD_DEVICE_PATH "/dev/kfd"
#define AMDGPU_VERSION_PATH "/sys/module/amdgpu/version"
#define GPU_RECOVERY_PATH "/sys/module/amdgpu/parameters/gpu_recovery"
#define KERNEL_RELEASE_PATH "/proc/sys/kernel/osrelease"
#define NUMA_BALANCING_PATH "/proc/sys/kernel/numa_balancing"
#define NUMA_NODES_WITH_CPUS_PATH "/sys/devices/system/node/has_cpu"
#define KERNEL_ARGUMENTS_PATH "/proc/cmdline"
#define KERNEL_LOG_PATH "/dev/kmsg"
#define CPU_INFO_PATH "/proc/cpuinfo"
#define WSL_DEVICE_PATH "/dev/dxg"
#define PROCESS_STATUS_PATH "/proc/self/status"
#define CPUSET_MEMORY_KEY "Mems_allowed_list:"

enum {
    CAPTURE_SCHEMA = 1,
    FILE_MAX_BYTES = 16384, /* the kernel writes at most a page; mail may pad it */
    FILE_NAME_BYTES = 128,
};

struct machine_files {
    char dir[PATH_MAX]; /* the folder that holds nodes/ */
    json_t *record;     /* capture.json; NULL in a bare copy of sysfs */
    json_t *errors;     /* name -> errno, for the files that could not be read when captured */
};

/* Finds the topology in `dir` or in the folders that it encloses. */
bool files_open_capture(const char *dir, struct machine_files **files, struct error *error);
void files_close(struct machine_files *files);

struct file_path {
    char text[PATH_MAX];
};

struct file_path files_path(const struct machine_files *files, const char *name);

/*
 * Like file_read(), but undoes what mail and editors do to text: a byte-order mark, UTF-16, other
 * line ends, no-break spaces and blanks at either end.
 */
int files_read(const struct machine_files *files, const char *name, char *buffer,
               size_t buffer_bytes);

/* The first line, made printable. Empty on failure. */
struct text files_line(const struct machine_files *files, const char *name);

/* A file of one number, decimal or with 0x. */
bool files_read_number(const struct machine_files *files, const char *name, uint64_t *value);

bool files_exist(const struct machine_files *files, const char *name);

/* 0, or the errno that opening a device for reading and writing would give. Opens nothing. */
int files_device_errno(const struct machine_files *files, const char *name);

struct folder_numbers {
    uint32_t *numbers; /* rising; from malloc() */
    size_t count;
};

/* The entries of a folder that are named by a number. Returns 0 or an errno; E2BIG past `limit`. */
int files_list_numbers(const struct machine_files *files, const char *name, size_t limit,
                       struct folder_numbers *list);

/*
 * Calls `visit` for each entry of a folder that is not hidden, in the order of their names. Gives
 * 0, or the errno of a folder that can't be read.
 */
typedef void entry_visitor(void *context, const char *entry);
int files_visit(const struct machine_files *files, const char *name, entry_visitor *visit,
                void *context);

/* "EPERM", as capture.json has it. Rare numbers all become "EIO". */
const char *errno_name(int number);

#endif
