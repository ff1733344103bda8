#include "base/clock.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

#include "base/numbers.h"

#define LONGEST_AWAKE_STEP_NS (100 * NS_PER_MS)

uint64_t clock_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_awake_ns(void)
{
    static _Thread_local uint64_t awake_ns, last_reading_ns;
    uint64_t now_ns = clock_now_ns();
    awake_ns += min_u64(now_ns - last_reading_ns, LONGEST_AWAKE_STEP_NS);
    last_reading_ns = now_ns;
    return awake_ns;
}

void clock_sleep_ns(uint64_t duration_ns)
{
    struct timespec left = {.tv_sec = (time_t)(duration_ns / NS_PER_SECOND),
                            .tv_nsec = (long)(duration_ns % NS_PER_SECOND)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

int clock_poll_ms(uint64_t deadline_ns)
{
    uint64_t left_ns = deadline_ns - min_u64(deadline_ns, clock_awake_ns());
    return (int)divide_up(min_u64(left_ns, LONGEST_AWAKE_STEP_NS / 2), NS_PER_MS);
}

bool spin_again(struct spin *spin)
{
    /* Most turns do nothing, so that a completion is seen within nanoseconds. A yield costs under
     * a microsecond on an idle core, which is noise once a wait has lasted this long. */
    const unsigned turns_per_look = 16;
    const uint64_t undisturbed_ns = 200 * NS_PER_US;
    if (++spin->turn_count % turns_per_look != 0)
        return true;
    uint64_t now_ns = clock_awake_ns();
    if (spin->deadline_ns == 0)
        spin->deadline_ns = now_ns + spin->timeout_ns;
    if (spin->yield_from_ns == 0)
        spin->yield_from_ns = now_ns + undisturbed_ns;
    if (now_ns >= spin->yield_from_ns)
        sched_yield();
    return now_ns < spin->deadline_ns;
}
