/*
 * The library is opened at run time, because it should be the launcher's own and many nodes have
 * none. The types and numbers here are those of the PMIx Standard's ABI, unchanged since 2.0.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "gpu/table.h"
#include "run/remote/control_worker/connections.h"

#define ADDRESS_KEY "sdmabench.address"
#define RANK_WILDCARD (UINT32_MAX - 1)
#define RETRY_INTERVAL_NS (50 * NS_PER_MS)

enum {
    SUCCESS = 0,
    SCOPE_GLOBAL = 3,
    TYPE_UINT16 = 13,
    TYPE_UINT32 = 14,
    TYPE_BYTE_OBJECT = 27,
};

struct process {
    char namespace_name[256];
    uint32_t rank;
};

struct value {
    uint16_t type;
    union {
        uint16_t uint16;
        uint32_t uint32;
        struct {
            void *bytes;
            size_t size;
        } object;
        uint64_t largest[3];
    };
};

static struct {
    int (*init)(struct process *self, void *directives, size_t count);
    int (*finalize)(const void *directives, size_t count);
    int (*put)(uint8_t scope, const char *key, struct value *value);
    int (*commit)(void);
    int (*get)(const struct process *process, const char *key, const void *directives, size_t count,
               struct value **value);
    const char *(*describe)(int status);
    struct process self;
    bool is_open;
} pmix;

static bool check(int status, const char *action, struct error *error)
{
    return status == SUCCESS ||
           FAIL(error, ERROR_UNAVAILABLE, "PMIx failed to %s: %s", action, pmix.describe(status));
}

static int get(uint32_t rank, const char *key, struct value **value)
{
    struct process process = pmix.self;
    process.rank = rank;
    return pmix.get(&process, key, NULL, 0, value);
}

static bool get_number(uint32_t rank, const char *key, uint32_t *number, struct error *error)
{
    struct value *value;
    if (!check(get(rank, key, &value), "describe the job", error))
        return false;
    bool is_number = value->type == TYPE_UINT16 || value->type == TYPE_UINT32;
    *number = value->type == TYPE_UINT16 ? value->uint16 : value->uint32;
    free(value);
    return is_number || FAIL(error, ERROR_UNAVAILABLE, "PMIx's %s is not a number", key);
}

static bool load(struct error *error)
{
    const struct symbol symbols[] = {
        {"PMIx_Init", (void *)&pmix.init, false},
        {"PMIx_Finalize", (void *)&pmix.finalize, false},
        {"PMIx_Put", (void *)&pmix.put, false},
        {"PMIx_Commit", (void *)&pmix.commit, false},
        {"PMIx_Get", (void *)&pmix.get, false},
        {"PMIx_Error_string", (void *)&pmix.describe, false},
        {0},
    };
    return library_load((const char *const[]){"libpmix.so.2", NULL}, symbols, error) ||
           FAIL_WITHIN(error, "can't load PMIx (add the launcher's library folder to "
                              "LD_LIBRARY_PATH, or use --listen and --connect)");
}

bool pmix_open(struct launch *launch, struct error *error)
{
    if (!load(error) || !check(pmix.init(&pmix.self, NULL, 0), "reach the launcher", error))
        return false;
    pmix.is_open = true;
    launch->rank = pmix.self.rank;
    return get_number(RANK_WILDCARD, "pmix.job.size", &launch->rank_count, error) &&
           get_number(launch->rank, "pmix.lrank", &launch->local_rank, error);
}

bool pmix_publish(const struct peer_address *address, struct error *error)
{
    struct value value = {.type = TYPE_BYTE_OBJECT, .object = {(void *)address, sizeof *address}};
    return check(pmix.put(SCOPE_GLOBAL, ADDRESS_KEY, &value), "take rank 0's address", error) &&
           check(pmix.commit(), "publish rank 0's address", error);
}

/* There is no fence, since one that fails can't say which rank is missing. */
bool pmix_look_up(uint64_t deadline_ns, struct peer_address *address, struct error *error)
{
    struct value *value;
    int status;
    while ((status = get(0, ADDRESS_KEY, &value)) != SUCCESS) {
        if (clock_awake_ns() >= deadline_ns)
            return FAIL(error, ERROR_UNAVAILABLE, "rank 0 did not arrive in time (PMIx: %s)",
                        pmix.describe(status));
        clock_sleep_ns(RETRY_INTERVAL_NS);
    }
    bool fits = value->type == TYPE_BYTE_OBJECT && value->object.size == sizeof *address;
    if (fits)
        memcpy(address, value->object.bytes, sizeof *address);
    if (value->type == TYPE_BYTE_OBJECT)
        free(value->object.bytes);
    free(value);
    return fits || FAIL(error, ERROR_INPUT, "rank 0 runs another version of sdmabench");
}

void pmix_close(void)
{
    if (pmix.is_open)
        pmix.finalize(NULL, 0);
    pmix.is_open = false;
}
