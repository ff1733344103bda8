/* A program that gives up, as Python does on an exception, must not leave an engine polling. */
#include <pthread.h>
#include <stdlib.h>

#include "api/queue.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sdmabench_queue *queues;

static void release_all(void)
{
    if (connection_is_inherited)
        return;
    pthread_mutex_lock(&lock);
    for (sdmabench_queue *queue = queues; queue; queue = queue->next_with_awaits)
        queue_release_awaits(queue);
    pthread_mutex_unlock(&lock);
}

void exit_release_add(sdmabench_queue *queue)
{
    static bool is_registered;
    if (queue->has_awaits)
        return;
    pthread_mutex_lock(&lock);
    /* Registered this late, it runs before HIP's own handlers can free a flag. */
    is_registered = is_registered || atexit(release_all) == 0;
    queue->has_awaits = true;
    queue->next_with_awaits = queues;
    queues = queue;
    pthread_mutex_unlock(&lock);
}

void exit_release_remove(sdmabench_queue *queue)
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
