/*
 * Preloaded in front of UCP. It writes the most gets that were ever in flight to SPY_LOG, loses
 * the put whose number is SPY_LOSES, and kills its rank at the first get of SPY_KILLS_AT bytes.
 * With SPY_HOLDS_PUTS it keeps a put back until the next flush, as a NIC may.
 * With SPY_SLOWS_DISK it delays the rename that puts an output file in place.
 * It aborts if ROCr is asked to lock SPY_DIES_LOCKING bytes.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

#define NEXT(function) \
    __typeof__(function) *next; \
    void *found = dlsym(RTLD_NEXT, #function); \
    memcpy((void *)&next, (void *)&found, sizeof next)

static long in_flight_count;

static struct put {
    ucp_ep_h ep;
    const void *buffer;
    size_t count;
    uint64_t remote_addr;
    ucp_rkey_h rkey;
} held;

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    static long most_count;
    NEXT(ucp_get_nbx);
    const char *fatal_bytes = getenv("SPY_KILLS_AT");
    if (fatal_bytes && count == strtoul(fatal_bytes, NULL, 10)) {
        kill(getppid(), SIGKILL);
        raise(SIGKILL);
    }
    void *request = next(ep, buffer, count, remote_addr, rkey, param);
    const char *path = getenv("SPY_LOG");
    FILE *log =
        UCS_PTR_IS_PTR(request) && ++in_flight_count > most_count && path ? fopen(path, "w") : NULL;
    if (log) {
        fprintf(log, "%ld", most_count = in_flight_count);
        fclose(log);
    }
    return request;
}

ucs_status_t ucp_request_check_status(void *request)
{
    NEXT(ucp_request_check_status);
    ucs_status_t status = next(request);
    in_flight_count -= status != UCS_INPROGRESS && in_flight_count > 0;
    return status;
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    static long put_count;
    NEXT(ucp_put_nbx);
    const char *lost = getenv("SPY_LOSES");
    if (lost && ++put_count == strtol(lost, NULL, 10))
        return NULL;
    if (getenv("SPY_HOLDS_PUTS") && !held.ep) {
        held = (struct put){ep, buffer, count, remote_addr, rkey};
        return NULL;
    }
    return next(ep, buffer, count, remote_addr, rkey, param);
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    NEXT(ucp_ep_flush_nbx);
    if (held.ep == ep) {
        /* Over shared memory it completes at once, so there is no request to free. */
        ucp_put_nbx(ep, held.buffer, held.count, held.remote_addr, held.rkey,
                    &(ucp_request_param_t){0});
        held.ep = NULL;
    }
    return next(ep, param);
}

int hsa_amd_memory_lock(void *address, size_t bytes, void *agents, int agent_count, void **mapped);
int hsa_amd_memory_lock(void *address, size_t bytes, void *agents, int agent_count, void **mapped)
{
    const char *fatal_bytes = getenv("SPY_DIES_LOCKING");
    if (fatal_bytes && bytes == strtoul(fatal_bytes, NULL, 10))
        abort();
    /* A module brought ROCr in, so RTLD_NEXT does not see it. */
    __typeof__(hsa_amd_memory_lock) *next;
    void *found = dlsym(dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD), __func__);
    memcpy((void *)&next, (void *)&found, sizeof next);
    return next(address, bytes, agents, agent_count, mapped);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int rename(const char *from, const char *to)
{
    NEXT(rename);
    /* In steps, since a signal ends a sleep. */
    for (int step = 0; step < 50 && getenv("SPY_SLOWS_DISK"); step++)
        usleep(10000);
    return next(from, to);
}
