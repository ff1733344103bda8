/*
 * Releasing awaits when no call of the program's will: it has given up, as Python does on an
 * exception, or it was a kernel that missed the deadline.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "api/queue.h"
#include "base/clock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sdmabench_queue *queues;

static pthread_t watcher;
static bool is_watching;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;

static void *watch_kernels(void *unused)
{
    pthread_mutex_lock(&lock);
    while (is_watching) {
        for (sdmabench_queue *queue = queues; queue; queue = queue->next_with_awaits)
            if (queue->submitter == SUBMITTED_BY_GPU)
                device_queue_release_if_timed_out(&queue->device);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        uint64_t ns = (uint64_t)until.tv_nsec + 100 * NS_PER_MS;
        until.tv_sec += (time_t)(ns / NS_PER_SECOND);
        until.tv_nsec = (long)(ns % NS_PER_SECOND);
        pthread_cond_timedwait(&wake, &lock, &until);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Signals are for the program's own threads. */
static bool start_watching(struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&watcher, NULL, watch_kernels, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    is_watching = cause == 0;
    return is_watching || FAIL(error, ERROR_UNAVAILABLE,
                               "can't start the thread that releases awaits: %s", strerror(cause));
}

/* dlclose() runs this too, so the thread must have ended when it returns. */
static void release_all(void)
{
    if (connection_is_inherited)
        return;
    pthread_mutex_lock(&lock);
    for (sdmabench_queue *queue = queues; queue; queue = queue->next_with_awaits)
        queue_release_awaits(queue);
    bool was_watching = is_watching;
    is_watching = false;
    pthread_cond_signal(&wake);
    pthread_mutex_unlock(&lock);
    if (was_watching)
        pthread_join(watcher, NULL);
}

bool await_guard_add(sdmabench_queue *queue, struct error *error)
{
    static bool is_registered;
    if (queue->has_awaits)
        return true;
    pthread_mutex_lock(&lock);
    /* Registered this late, it runs before HIP's own handlers can free a flag. */
    is_registered = is_registered || atexit(release_all) == 0 || FAIL_NO_MEMORY(error);
    queue->has_awaits = is_registered && (queue->submitter == SUBMITTED_BY_HOST || is_watching ||
                                          start_watching(error));
    if (queue->has_awaits) {
        queue->next_with_awaits = queues;
        queues = queue;
    }
    pthread_mutex_unlock(&lock);
    return queue->has_awaits;
}

void await_guard_remove(sdmabench_queue *queue)
{
    if (!queue->has_awaits)
        return;
    pthread_mutex_lock(&lock);
    sdmabench_queue **link = &queues;
    while (*link != queue)
        link = &(*link)->next_with_awaits;
    *link = queue->next_with_awaits;
    pthread_mutex_unlock(&lock);
}
