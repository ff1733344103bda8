/* Stands in front of the real HIP, and makes the calling thread pause while the GPUs run on. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int hipGetDevice(int *device);
int hipEventRecord(void *event, void *stream);
int hipModuleLaunchKernel(void *kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                          unsigned threads_x, unsigned threads_y, unsigned threads_z,
                          unsigned shared_bytes, void *stream, void **arguments, void **extra);

static void pause_for_ms_in(const char *variable)
{
    const char *ms = getenv(variable);
    if (ms)
        usleep((useconds_t)strtoul(ms, NULL, 10) * 1000);
}

int hipEventRecord(void *event, void *stream)
{
    __typeof__(hipEventRecord) *real;
    memcpy(&real, &(void *){dlsym(RTLD_NEXT, __func__)}, sizeof real);
    pause_for_ms_in("EVENT_PAUSE_MS");
    return real(event, stream);
}

int hipModuleLaunchKernel(void *kernel, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                          unsigned threads_x, unsigned threads_y, unsigned threads_z,
                          unsigned shared_bytes, void *stream, void **arguments, void **extra)
{
    static bool has_paused;
    __typeof__(hipModuleLaunchKernel) *real;
    memcpy(&real, &(void *){dlsym(RTLD_NEXT, __func__)}, sizeof real);
    int device = 0;
    if (!has_paused && hipGetDevice(&device) == 0 && device == 1) {
        has_paused = true;
        pause_for_ms_in("FIRST_GPU1_LAUNCH_PAUSE_MS");
    }
    return real(kernel, groups_x, groups_y, groups_z, threads_x, threads_y, threads_z, shared_bytes,
                stream, arguments, extra);
}
