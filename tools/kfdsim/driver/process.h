/* The driver's view of the process that the library is loaded into. */
#ifndef KFDSIM_DRIVER_PROCESS_H
#define KFDSIM_DRIVER_PROCESS_H

#include <sys/types.h>

#include "device/device.h"
#include "driver/events.h"
#include "driver/gem.h"
#include "driver/memory.h"
#include "driver/svm.h"
#include "shared/account.h"
#include "shared/kfd_abi.h"
#include "shared/tree.h"

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

struct process_gpu {
    off_t render_file; /* which open render node holds the address space; 0: none yet */
    struct backing doorbells;
};

/* One lock covers all of this, and the device thread holds it while it works. */
struct process {
    pthread_mutex_t lock;
    _Atomic int lock_waiters;
    int pid;
    struct account *account;
    bool runtime_enabled; /* only ROCr asks for that */
    struct process_gpu gpus[MAX_GPUS];
    struct memory memory;
    struct gem gem;
    struct svm svm;
    struct events events;
    struct device device;
};

/* NULL until /dev/kfd is opened, and again in a forked child. */
extern struct process *process;

/* True while this thread is inside the driver, where the intercepted calls must pass through. */
extern THREAD_LOCAL bool inside_driver;

/* The launcher's folder, or "" when the library was loaded without it. */
const char *root_path(void);
bool attach_once(void);

/* What opening /dev/kfd does. Returns 0 or an errno. */
int process_open(void);

void process_lock(void);
void process_unlock(void);

/* The index of a GPU that this process may use, or -1. */
int gpu_from_id(uint32_t gpu_id);

struct mark descriptor_mark(int descriptor);

/* These return 0 or an errno, as the handlers behind them do. */
int kfd_ioctl(unsigned number, void *arguments);
int drm_ioctl(int descriptor, unsigned minor, unsigned number, void *arguments);

#define DECLARE_HANDLER(name, number, handler, releases) int kfd_##handler(void *arguments);
KFD_CALLS(DECLARE_HANDLER)

#endif
