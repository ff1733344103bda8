#include "launcher/faults.h"

#include <errno.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "shared/account.h"
#include "shared/health.h"
#include "shared/kfd_abi.h"
#include "shared/tree.h"

/* Above the kernel's highest possible pid, so that it is never a real process. */
#define MADE_UP_PID 4200000

#define PACKET_KEYS " gpu engine peer min_bytes after count rate "

static const char *const kind_keys[FAULT_KIND_COUNT] = {
    [FAULT_HANG] = PACKET_KEYS,
    [FAULT_CORRUPT] = PACKET_KEYS,
    [FAULT_DROP] = PACKET_KEYS,
    [FAULT_SLOW] = " gpu engine peer factor ",
    [FAULT_SLOTS] = " gpu engine free ",
    [FAULT_TENANT] = " gpu ",
    [FAULT_HIDE] = " gpu ",
    [FAULT_DENY] = " gpu ",
    [FAULT_KFD] = " version ",
    [FAULT_IOCTL] = " name after count ",
    [FAULT_CLOCK] = " gpu factor ",
    [FAULT_NO_CLOCK_RATE] = " gpu ",
    [FAULT_SLOW_STAMP] = " gpu ",
    [FAULT_RAS] = " gpu block type after count ",
    [FAULT_DRIFT] = " gpu factor period ",
};

bool parse_kfd_version(const char *text, uint32_t *minor, struct error *error)
{
    uint64_t number;
    if (strncmp(text, "1.", 2) != 0 || !parse_count(text + 2, 1, 99, &number, error))
        return FAIL(error, ERROR_INPUT, "a KFD version looks like 1.17");
    *minor = (uint32_t)number;
    return true;
}

static bool parse_index(const char *text, int limit, int *index, struct error *error)
{
    uint64_t number;
    if (!parse_count(text, 0, (uint64_t)limit - 1, &number, error))
        return false;
    *index = (int)number;
    return true;
}

static bool parse_ioctl_name(const char *text, int *found, struct error *error)
{
#define NAME_ROW(name, number, handler, releases) {#name, number},
    static const struct {
        const char *name;
        int number;
    } calls[] = {KFD_CALLS(NAME_ROW)};
    char names[640] = "";
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (strcmp(text, calls[i].name) == 0) {
            *found = calls[i].number;
            return true;
        }
        TEXT_APPEND(names, " %s", calls[i].name);
    }
    return FAIL(error, ERROR_INPUT, "not one of%s", names);
}

static bool parse_word(const char *text, const char *word, int meaning, int *value)
{
    if (strcmp(text, word) != 0)
        return false;
    *value = meaning;
    return true;
}

static bool parse_value(const char *key, const char *text, struct fault *fault, struct error *error)
{
    if (strcmp(key, "gpu") == 0)
        return parse_index(text, MAX_GPUS, &fault->gpu, error);
    if (strcmp(key, "engine") == 0)
        return (fault->kind != FAULT_SLOTS &&
                parse_word(text, "shader", ENGINE_SHADER, &fault->engine)) ||
               parse_index(text, MAX_ENGINES, &fault->engine, error);
    if (strcmp(key, "peer") == 0)
        return parse_word(text, "host", PLACE_HOST, &fault->peer) ||
               parse_word(text, "self", PLACE_SELF, &fault->peer) ||
               parse_index(text, MAX_GPUS, &fault->peer, error);
    if (strcmp(key, "min_bytes") == 0)
        return strcmp(text, "0") == 0 || parse_size(text, &fault->min_bytes, error);
    if (strcmp(key, "after") == 0)
        return parse_count(text, 0, INT64_MAX, &fault->after, error);
    if (strcmp(key, "count") == 0)
        return parse_count(text, 1, INT64_MAX, &fault->count, error);
    if (strcmp(key, "period") == 0)
        return parse_count(text, 2, UINT32_MAX, &fault->period, error);
    if (strcmp(key, "rate") == 0)
        return parse_decimal(text, 0, 1, &fault->rate, error);
    if (strcmp(key, "factor") == 0)
        return fault->kind == FAULT_CLOCK ? parse_decimal(text, 0, 1e6, &fault->factor, error)
                                          : parse_decimal(text, 0.001, 1000, &fault->factor, error);
    if (strcmp(key, "free") == 0)
        return parse_index(text, MAX_SLOTS + 1, &fault->free_slots, error);
    if (strcmp(key, "block") == 0) {
        fault->block = (int)name_index(ERROR_BLOCK_NAMES, text);
        return fault->block < BLOCK_COUNT ||
               FAIL(error, ERROR_INPUT, "not umc, sdma, xgmi_wafl or aer");
    }
    if (strcmp(key, "type") == 0)
        return parse_word(text, "ue", false, &fault->is_correctable) ||
               parse_word(text, "ce", true, &fault->is_correctable) ||
               FAIL(error, ERROR_INPUT, "not ue or ce");
    if (strcmp(key, "version") == 0)
        return parse_kfd_version(text, &fault->kfd_minor, error);
    return parse_ioctl_name(text, &fault->ioctl_number, error);
}

static bool parse_keys(char *keys, struct fault *fault, struct error *error)
{
    for (char *pair; keys && *keys && (pair = strsep(&keys, ","));) {
        const char *key = strsep(&pair, "=");
        char word[64];
        TEXT_FORMAT(word, " %s ", key);
        if (!pair || strchr(key, ' ') || !strstr(kind_keys[fault->kind], word))
            return FAIL(error, ERROR_INPUT, "'%s' is not KEY=VALUE with a key among:%s", key,
                        kind_keys[fault->kind]);
        if (!parse_value(key, pair, fault, error))
            return FAIL_WITHIN(error, "%s", key);
    }
    if (fault->kind == FAULT_SLOW && fault->factor == 0)
        return FAIL(error, ERROR_INPUT, "it needs factor=F");
    if (fault->kind == FAULT_DRIFT && (fault->factor == 0 || fault->factor > 1 || !fault->period))
        return FAIL(error, ERROR_INPUT, "it needs period=N, and factor=F of at most 1");
    if (fault->kind == FAULT_KFD && !fault->kfd_minor)
        return FAIL(error, ERROR_INPUT, "it needs version=1.N");
    return true;
}

bool fault_parse(const char *specification, struct fault *fault, struct error *error)
{
    char copy[512], kinds[128] = "", *keys = copy;
    if (!TEXT_FORMAT(copy, "%s", specification))
        return FAIL(error, ERROR_INPUT, "it is too long");
    const char *name = strsep(&keys, ":");
    for (enum fault_kind kind = FAULT_HANG; kind < FAULT_KIND_COUNT; kind++) {
        TEXT_APPEND(kinds, " %s", fault_kind_name(kind));
        if (strcmp(name, fault_kind_name(kind)) != 0)
            continue;
        *fault = (struct fault){.kind = kind,
                                .gpu = ANY,
                                .engine = ANY,
                                .peer = ANY,
                                .ioctl_number = ANY,
                                .rate = 1,
                                .count = kind == FAULT_IOCTL || kind == FAULT_RAS ? 1 : UINT64_MAX};
        return parse_keys(keys, fault, error);
    }
    return FAIL(error, ERROR_INPUT, "the kinds are%s", kinds);
}

bool faults_check(struct error *error)
{
    for (const struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        const char *kind = fault_kind_name(fault->kind);
        if (fault->gpu >= sim->gpu_count ||
            (fault->peer < MAX_GPUS && fault->peer >= sim->gpu_count))
            return FAIL(error, ERROR_INPUT, "--fault %s: this machine has %d GPUs, counted from 0",
                        kind, sim->gpu_count);
        bool engine_exists = fault->engine == ANY || fault->engine == ENGINE_SHADER;
        for (int gpu = 0; gpu < sim->gpu_count; gpu++)
            engine_exists |=
                key_matches(fault->gpu, gpu) && fault->engine < gpu_engine_count(&sim->gpus[gpu]);
        if (!engine_exists)
            return FAIL(error, ERROR_INPUT, "--fault %s: there is no engine %d", kind,
                        fault->engine);
    }
    return true;
}

/* What a device cgroup does: the folders remain, but whatever belongs to the GPU can't be read. */
static bool hide(const struct topology *topology, struct gpu *gpu)
{
    static const char *const files[] = {"gpu_id", "name", "properties"};
    const struct mark unreadable = {MARK_READ_FAILS, EPERM};
    bool done =
        tree_mark((struct mark){MARK_OPEN_FAILS, EPERM}, "/dev/dri/renderD%u", gpu->render_minor);
    gpu->hidden = true;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        done = done && tree_mark(unreadable, TOPOLOGY_SYSFS "/nodes/%u/%s", gpu->node, files[i]);
    for (unsigned id = 0; id < MAX_NODES; id++) {
        const struct node *node = &topology->nodes[id];
        for (int kind = 0; kind < LIST_KIND_COUNT; kind++) {
            for (unsigned i = 0; i < node->lists[kind].count; i++) {
                bool from_far_cpu =
                    !node->is_gpu && kind == LIST_P2P_LINKS &&
                    record_get(node->lists[kind].records[i], "node_to") == gpu->node;
                if (id == gpu->node || from_far_cpu)
                    done =
                        done && tree_mark(unreadable, TOPOLOGY_SYSFS "/nodes/%u/%s/%u/properties",
                                          id, list_folders[kind], i);
            }
        }
    }
    return done;
}

static void take_slots(struct account *holder, const struct fault *fault, int index)
{
    const struct gpu *gpu = &sim->gpus[index];
    struct slot slot;
    for (int engine = 0; engine < gpu_engine_count(gpu); engine++)
        while (key_matches(fault->engine, engine) &&
               (int)gpu->slots_per_engine - __builtin_popcount(gpu->slots_taken[engine]) >
                   fault->free_slots &&
               account_take_slot(holder, index, engine, 1, &slot))
            account_list_queue(holder, holder->queues, index, engine, MIB);
}

static bool move_in(struct account *tenant, int index)
{
    const struct gpu *gpu = &sim->gpus[index];
    account_list_queue(tenant, tenant->queues, index, ENGINE_SHADER, MIB);
    account_charge_vram(tenant, index, (int64_t)(gpu->vram_bytes / 4));
    return tree_write_number(97, PCI_SYSFS "/%s/gpu_busy_percent", gpu->pci);
}

bool faults_plant(const struct topology *topology)
{
    bool done = true;
    for (int i = 0; i < sim->fault_count; i++) {
        const struct fault *fault = &sim->faults[i];
        struct account *other = NULL;
        if (fault->kind == FAULT_SLOTS || fault->kind == FAULT_TENANT)
            other = account_open(MADE_UP_PID + i, true);
        for (int gpu = 0; gpu < sim->gpu_count && done; gpu++) {
            if (!key_matches(fault->gpu, gpu))
                continue;
            if (fault->kind == FAULT_HIDE)
                done = hide(topology, &sim->gpus[gpu]);
            else if (fault->kind == FAULT_DENY)
                done = tree_mark((struct mark){MARK_OPEN_FAILS, EACCES}, "/dev/dri/renderD%u",
                                 sim->gpus[gpu].render_minor);
            else if (fault->kind == FAULT_RAS)
                done = health_write_counts(&sim->gpus[gpu], (enum error_block)fault->block);
            else if (other && fault->kind == FAULT_SLOTS)
                take_slots(other, fault, gpu);
            else if (other)
                done = move_in(other, gpu);
        }
    }
    return done;
}
