#ifndef SDMABENCH_BASE_CLOCK_H
#define SDMABENCH_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* Monotonic, and the same in every process of one host. It is the one to measure with. */
uint64_t clock_now_ns(void);

/*
 * Deadlines are values of this clock, which is each thread's own. It advances by at most 0.1 s from
 * one reading to the next, so a wait that reads it often is not charged for time in which the
 * process was suspended, frozen or starved.
 */
uint64_t clock_awake_ns(void);

void clock_sleep_ns(uint64_t duration_ns);

/* How long poll() may sleep before the deadline is looked at again: often less than is left. */
int clock_poll_ms(uint64_t deadline_ns);

/* A busy wait. The caller sets only the timeout. */
struct spin {
    uint64_t timeout_ns;
    uint64_t deadline_ns;
    uint64_t yield_from_ns;
    unsigned turn_count;
};

/* Call between polls: false once the deadline has passed. A long wait offers its core to others. */
bool spin_again(struct spin *spin);

static inline double seconds_from_ns(uint64_t duration_ns)
{
    return (double)duration_ns / (double)NS_PER_SECOND;
}

#endif
