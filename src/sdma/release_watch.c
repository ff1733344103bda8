/*
 * ROCr removes every callback for a pointer at once, and may be about to run one as it is removed.
 * So a pointer has one callback, which finds its watches in a list of ours.
 */
#include "sdma/release_watch.h"

#include <pthread.h>

#include "sdma/rocr.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct release_watch *watches;

/* Runs before the memory is freed, and without ROCr's lock (Runtime::FreeMemory). */
static void note_release(void *pointer, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    for (struct release_watch **link = &watches, *watch; (watch = *link);) {
        if (watch->pointer == pointer) {
            watch->is_gone = true;
            watch->may_be_gone = true;
            watch->pointer = NULL;
            *link = watch->next;
        } else {
            link = &watch->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

static bool is_watched(const void *pointer)
{
    const struct release_watch *watch = watches;
    while (watch && watch->pointer != pointer)
        watch = watch->next;
    return watch != NULL;
}

void release_watch_start(struct release_watch *watch, void *pointer)
{
    pthread_mutex_lock(&lock);
    watch->may_be_gone = !is_watched(pointer) &&
                         rocr.watch_release(pointer, note_release, NULL) != HSA_STATUS_SUCCESS;
    if (!watch->may_be_gone) {
        watch->pointer = pointer;
        watch->next = watches;
        watches = watch;
    }
    pthread_mutex_unlock(&lock);
}

void release_watch_trust(struct release_watch *watch)
{
    pthread_mutex_lock(&lock);
    watch->may_be_gone = watch->is_gone;
    pthread_mutex_unlock(&lock);
}

void release_watch_stop(struct release_watch *watch)
{
    pthread_mutex_lock(&lock);
    if (watch->pointer) {
        struct release_watch **link = &watches;
        while (*link != watch)
            link = &(*link)->next;
        *link = watch->next;
        if (!is_watched(watch->pointer))
            rocr.unwatch_release(watch->pointer, note_release);
        watch->pointer = NULL;
    }
    pthread_mutex_unlock(&lock);
}
