/* KFD's events (kfd_events.c): how a GPU wakes a thread, and how faults are reported. */
#ifndef KFDSIM_DRIVER_EVENTS_H
#define KFDSIM_DRIVER_EVENTS_H

#include "driver/memory.h"
#include "shared/kfd_abi.h"

enum {
    SIGNAL_EVENTS = 4096, /* each has a slot in the event page */
    OTHER_EVENTS = 256,
};

struct event {
    bool exists, auto_reset, signalled;
    uint32_t type;
    uint64_t age;
    struct abi_event_data report;
};

struct events {
    const struct buffer *page;
    struct event table[SIGNAL_EVENTS + OTHER_EVENTS];
    struct waiter *waiters;
};

/* An interrupt from a GPU. */
void events_interrupt(uint32_t event_id);

/* Signals every event of a type, KFD_IOC_EVENT_MEMORY or KFD_IOC_EVENT_HW_EXCEPTION. */
void events_report(uint32_t type, const struct abi_event_data *report);

#endif
