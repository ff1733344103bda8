/* The driver is never closed: its address spaces stay bound, and acquiring them again can fail. */
#include <pthread.h>
#include <string.h>

#include "api/handles.h"
#include "base/descriptors.h"
#include "base/text.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_open;
bool connection_is_inherited;

static void note_fork(void)
{
    connection_is_inherited = true;
}

bool connection_check_process(struct error *error)
{
    return !connection_is_inherited ||
           FAIL(
               error, ERROR_INPUT,
               "queues and buffers can't be used after fork(): the driver's state is the parent's");
}

static bool open_driver(struct error *error)
{
    /* HIP may start later, as long as no queue exists yet, and needs the one page of events. */
    const bool leave_events_to_hip = true;
    if (sdma_open(leave_events_to_hip, error)) {
        pthread_atfork(NULL, NULL, note_fork);
        return true;
    }
    if (strstr(error->message, "hsaKmtAcquireSystemProperties"))
        TEXT_APPEND(error->message,
                    "; if HIP or another user of KFD is in this process, all must share one "
                    "dynamically linked libdrm_amdgpu, of version 2.4.109 or later; "
                    "where ROCm has its own, LD_PRELOAD its librocm_sysdeps_drm*");
    return false;
}

bool connection_find_gpu(const struct machine *machine, const struct node *model,
                         struct sdma_gpu *gpu, struct error *error)
{
    if (machine->files)
        return FAIL(error, ERROR_INPUT,
                    "a captured topology can choose engines, but has no queues or memory");
    if (!connection_check_process(error) || !machine_require_gpu(machine, error))
        return false;
    pthread_mutex_lock(&lock);
    descriptors_reserve_standard(); /* the program may have closed one since it loaded the topology
                                     */
    is_open = is_open || open_driver(error);
    bool is_found = is_open && sdma_gpu_find(model, gpu, error);
    pthread_mutex_unlock(&lock);
    if (is_found)
        sdma_gpu_note_atomics(machine, model, gpu);
    return is_found;
}
