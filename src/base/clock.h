#ifndef SDMABENCH_BASE_CLOCK_H
#define SDMABENCH_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* Monotonic, and the same in every process of one host. Deadlines are values of this clock. */
uint64_t clock_now_ns(void);

void clock_sleep_ns(uint64_t duration_ns);

/* The time left, rounded up, as poll() takes it. */
int clock_ms_until(uint64_t deadline_ns);

/* A busy wait with a deadline. */
struct spin {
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
