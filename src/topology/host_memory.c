#include "topology/host.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

struct hierarchy {
    const char *marker; /* before the path, in /proc/self/cgroup */
    const char *root;
    const char *limit_file;
    const char *usage_file;
    const char *cache_key; /* in memory.stat: page cache that the kernel would give up */
};

static const struct hierarchy HIERARCHIES[] = {
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "\ninactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "\ntotal_inactive_file "},
};

/* The number after `key` in a file; an empty key is the file's start. */
static uint64_t read_number(const char *dir, const char *name, const char *key, uint64_t otherwise)
{
    char path[PATH_MAX];
    char content[16384];
    if (!TEXT_FORMAT(path, "%s/%s", dir, name) || file_read(path, content, sizeof content, NULL))
        return otherwise;
    const char *start = strstr(content, key);
    if (!start)
        return otherwise;
    char *end;
    uint64_t value = strtoull(start + strlen(key), &end, 10);
    return end == start + strlen(key) ? otherwise : value;
}

/* A limit on any ancestor holds too. Slurm sets its limit on the job, above the task. */
static uint64_t room_in(const struct hierarchy *hierarchy, const char *memberships)
{
    const char *own = strstr(memberships, hierarchy->marker);
    own = own ? own + strlen(hierarchy->marker) : "";
    char dir[PATH_MAX];
    TEXT_FORMAT(dir, "%s%.*s", hierarchy->root, (int)strcspn(own, "\n"), own);
    uint64_t room_bytes = UINT64_MAX;
    while (strlen(dir) >= strlen(hierarchy->root)) {
        uint64_t limit_bytes = read_number(dir, hierarchy->limit_file, "", UINT64_MAX);
        uint64_t used_bytes = read_number(dir, hierarchy->usage_file, "", 0);
        used_bytes -= min_u64(used_bytes, read_number(dir, "memory.stat", hierarchy->cache_key, 0));
        if (limit_bytes != UINT64_MAX)
            room_bytes = min_u64(room_bytes, limit_bytes - min_u64(limit_bytes, used_bytes));
        *strrchr(dir, '/') = '\0';
    }
    return room_bytes;
}

uint64_t host_memory_available_bytes(bool *is_cgroup_limit)
{
    uint64_t free_bytes = read_number("/proc", "meminfo", "MemAvailable:", UINT64_MAX / KIB) * KIB;
    char memberships[8192];
    file_read("/proc/self/cgroup", memberships, sizeof memberships, NULL);
    uint64_t room_bytes = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(HIERARCHIES); i++)
        room_bytes = min_u64(room_bytes, room_in(&HIERARCHIES[i], memberships));
    *is_cgroup_limit = room_bytes < free_bytes;
    return min_u64(room_bytes, free_bytes);
}
