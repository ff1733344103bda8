#include "driver/events.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "driver/process.h"

/* A thread in WAIT_EVENTS. */
struct waiter {
    struct waiter *next;
    pthread_cond_t wake;
    struct abi_event_data *items;
    bool *fired;
    uint32_t count;
    bool lost_event;
};

static struct event *event_from_id(uint32_t id)
{
    struct events *events = &process->events;
    return id < COUNT_OF(events->table) && events->table[id].exists ? &events->table[id] : NULL;
}

/* Returns whether anyone was waiting for it. */
static bool wake_waiters(uint32_t id, bool destroyed)
{
    bool awaited = false;
    for (struct waiter *waiter = process->events.waiters; waiter; waiter = waiter->next) {
        for (uint32_t i = 0; i < waiter->count; i++) {
            if (waiter->items[i].event_id == id) {
                awaited = waiter->fired[i] = true;
                waiter->lost_event |= destroyed;
                pthread_cond_signal(&waiter->wake);
            }
        }
    }
    return awaited;
}

static void signal_event(uint32_t id)
{
    struct event *event = &process->events.table[id];
    event->age++;
    event->signalled = !wake_waiters(id, false) || !event->auto_reset;
}

static void clear_slot(uint32_t id)
{
    if (process->events.page && process->events.page->data && id < SIGNAL_EVENTS)
        ((volatile uint64_t *)process->events.page->data)[id] = UINT64_MAX;
}

void events_interrupt(uint32_t event_id)
{
    if (event_id < SIGNAL_EVENTS && event_from_id(event_id)) {
        clear_slot(event_id);
        signal_event(event_id);
    }
}

void events_report(uint32_t type, const struct abi_event_data *report)
{
    for (uint32_t id = SIGNAL_EVENTS; id < COUNT_OF(process->events.table); id++) {
        struct event *event = event_from_id(id);
        if (event && event->type == type) {
            event->report = *report;
            signal_event(id);
        }
    }
}

int kfd_create_event(void *arguments)
{
    struct kfd_ioctl_create_event_args *request = arguments;
    struct events *events = &process->events;
    if (request->event_page_offset) {
        /* A process has one event page, however many copies of libhsakmt it holds. */
        const struct buffer *page = buffer_from_handle(request->event_page_offset);
        if (events->page || !page || page->bytes < SIGNAL_EVENTS * sizeof(uint64_t))
            return EINVAL;
        events->page = page;
    }
    bool has_slot = request->event_type == KFD_IOC_EVENT_SIGNAL ||
                    request->event_type == KFD_IOC_EVENT_DEBUG_EVENT;
    uint32_t id = has_slot ? 1 : SIGNAL_EVENTS;
    uint32_t limit = has_slot ? SIGNAL_EVENTS : COUNT_OF(events->table);
    while (id < limit && events->table[id].exists)
        id++;
    if (id == limit || (has_slot && !events->page))
        return ENOSPC;
    events->table[id] = (struct event){
        .exists = true, .auto_reset = request->auto_reset, .type = request->event_type, .age = 1};
    clear_slot(id);
    request->event_id = request->event_trigger_data = id;
    request->event_slot_index = has_slot ? id : 0;
    request->event_page_offset = has_slot ? UINT64_C(2) << ABI_MMAP_TYPE_SHIFT : 0;
    return 0;
}

/* The arguments of these three calls begin with the event's ID. */
int kfd_destroy_event(void *arguments)
{
    uint32_t id = *(uint32_t *)arguments;
    if (!event_from_id(id))
        return EINVAL;
    wake_waiters(id, true);
    process->events.table[id].exists = false;
    return 0;
}

int kfd_set_event(void *arguments)
{
    uint32_t id = *(uint32_t *)arguments;
    if (id >= SIGNAL_EVENTS || !event_from_id(id))
        return EINVAL;
    signal_event(id);
    device_wake(); /* a queue may be polling the signal behind it */
    return 0;
}

int kfd_reset_event(void *arguments)
{
    uint32_t id = *(uint32_t *)arguments;
    if (id >= SIGNAL_EVENTS || !event_from_id(id))
        return EINVAL;
    process->events.table[id].signalled = false;
    return 0;
}

static bool start_waiting(struct waiter *waiter)
{
    for (uint32_t i = 0; i < waiter->count; i++) {
        struct event *event = event_from_id(waiter->items[i].event_id);
        if (!event)
            return false;
        uint64_t last_age = event->type == KFD_IOC_EVENT_SIGNAL ? waiter->items[i].last_age : 0;
        waiter->fired[i] = event->signalled || (last_age && last_age != event->age);
        event->signalled &= !event->auto_reset;
    }
    return true;
}

static bool is_satisfied(const struct waiter *waiter, bool needs_all)
{
    uint32_t fired = 0;
    for (uint32_t i = 0; i < waiter->count; i++)
        fired += waiter->fired[i];
    return waiter->lost_event || fired == waiter->count || (fired && !needs_all);
}

static void sleep_until_satisfied(struct waiter *waiter, bool needs_all, uint32_t timeout_ms)
{
    uint64_t deadline_ns = clock_now_ns() + timeout_ms * NS_PER_MS;
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_SECOND),
                                (long)(deadline_ns % NS_PER_SECOND)};
    struct waiter **link = &process->events.waiters;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&waiter->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    waiter->next = *link;
    *link = waiter;
    device_wake();
    while (!is_satisfied(waiter, needs_all) &&
           pthread_cond_timedwait(&waiter->wake, &process->lock, &deadline) == 0)
        continue;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    pthread_cond_destroy(&waiter->wake);
}

static void hand_over_reports(const struct waiter *waiter)
{
    for (uint32_t i = 0; i < waiter->count; i++) {
        struct abi_event_data *item = &waiter->items[i];
        const struct event *event = &process->events.table[item->event_id];
        if (!waiter->fired[i])
            continue;
        if (event->type != KFD_IOC_EVENT_SIGNAL)
            memcpy(item, &event->report, offsetof(struct abi_event_data, extension));
        else if (item->last_age)
            item->last_age = event->age;
    }
}

int kfd_wait_events(void *arguments)
{
    struct kfd_ioctl_wait_events_args *request = arguments;
    struct waiter waiter = {.items = (struct abi_event_data *)request->events_ptr,
                            .fired = calloc(request->num_events + 1ul, sizeof(bool)),
                            .count = request->num_events};
    int cause = !waiter.fired ? ENOMEM : start_waiting(&waiter) ? 0 : EINVAL;
    if (!cause && request->timeout && !is_satisfied(&waiter, request->wait_for_all))
        sleep_until_satisfied(&waiter, request->wait_for_all, request->timeout);
    if (waiter.lost_event)
        cause = EIO;
    request->wait_result = cause ? KFD_IOC_WAIT_RESULT_FAIL : KFD_IOC_WAIT_RESULT_TIMEOUT;
    if (!cause && is_satisfied(&waiter, request->wait_for_all)) {
        request->wait_result = KFD_IOC_WAIT_RESULT_COMPLETE;
        hand_over_reports(&waiter);
    }
    free(waiter.fired);
    return cause;
}
