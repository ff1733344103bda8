#include "driver/process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

struct process *process;
THREAD_LOCAL bool inside_driver;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

/* Keeps the parent's tables reachable in a forked child, for leak checkers. */
static struct process *volatile inherited;

const char *root_path(void)
{
    /* Other libraries' constructors can get here before ours has run. */
    static char root[MAX_ROOT_BYTES];
    const char *value = root[0] ? NULL : getenv(ROOT_VARIABLE);
    if (value)
        TEXT_FORMAT(root, "%s", value);
    return root;
}

static void attach(void)
{
    state_attach(root_path(), false);
}

bool attach_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
    return sim != NULL;
}

static int create_process(void)
{
    struct process *created = calloc(1, sizeof *created);
    if (!created)
        return ENOMEM;
    created->pid = getpid();
    created->account = account_open(created->pid, false);
    if (!created->account) {
        free(created);
        return ENOMEM;
    }
    pthread_mutex_init(&created->lock, NULL);
    __atomic_store_n(&process, created, __ATOMIC_RELEASE);
    return 0;
}

int process_open(void)
{
    if (!attach_once())
        return ENODEV;
    pthread_mutex_lock(&opening);
    int cause = process ? 0 : create_process();
    pthread_mutex_unlock(&opening);
    return cause;
}

void process_lock(void)
{
    process->lock_waiters++;
    pthread_mutex_lock(&process->lock);
    process->lock_waiters--;
    inside_driver = true;
}

void process_unlock(void)
{
    inside_driver = false;
    pthread_mutex_unlock(&process->lock);
}

int gpu_from_id(uint32_t gpu_id)
{
    for (int gpu = 0; gpu < sim->gpu_count; gpu++)
        if (sim->gpus[gpu].gpu_id == gpu_id && !sim->gpus[gpu].hidden)
            return gpu;
    return -1;
}

/* The lock is never released, so nothing runs on the account after it is closed. */
static void end_process(int status, void *unused)
{
    (void)status, (void)unused;
    /* The pid differs in a vfork child, which shares this memory. */
    if (process && process->pid == getpid() && !inside_driver) {
        process_lock();
        account_close(process->account);
    }
}

EXPORTED void _exit(int status)
{
    end_process(status, NULL);
    for (;;)
        syscall(SYS_exit_group, status);
}

/* GPU state does not survive fork; the child may open the device for itself. */
static void forget_parent(void)
{
    if (process)
        inherited = process;
    process = NULL;
    pthread_mutex_init(&opening, NULL);
}

__attribute__((constructor)) static void start_library(void)
{
    root_path();
    pthread_atfork(NULL, NULL, forget_parent);
    /* Registered before main(), this runs after every library's destructors. */
    on_exit(end_process, NULL);
}
