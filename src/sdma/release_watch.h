/* Learning that HIP has freed an allocation, at no cost to those who use it until then. */
#ifndef SDMABENCH_SDMA_RELEASE_WATCH_H
#define SDMABENCH_SDMA_RELEASE_WATCH_H

#include <stdatomic.h>
#include <stdbool.h>

struct release_watch {
    atomic_bool may_be_gone;
    atomic_bool is_gone; /* for good: its address may be another allocation's by now */
    void *pointer;       /* NULL unless it is being watched */
    struct release_watch *next;
};

/*
 * For adopted memory. ROCr reports only on what it allocated itself, so for imported, mapped or
 * registered memory `may_be_gone` is set from the start.
 */
void release_watch_start(struct release_watch *watch, void *pointer);

/* Clears `may_be_gone`, unless the memory is known to be gone. */
void release_watch_trust(struct release_watch *watch);

/* Safe on a zeroed watch. */
void release_watch_stop(struct release_watch *watch);

#endif
