/* How fast the host fills and checks test data, beside memcpy. Use taskset to choose the cores. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/data_pattern.h"
#include "base/numbers.h"
#include "base/units.h"
#include "result/statistics.h"

enum {
    MEMCPY,
    FILL,
    CHECK,
    WORK_COUNT,
    ROUND_COUNT = 15
};

static bool measure(uint8_t *memory, size_t bytes)
{
    static const char *const NAMES[] = {"memcpy", "fill", "check"};
    double gbps[WORK_COUNT][ROUND_COUNT];
    for (uint64_t round = 0; round < ROUND_COUNT; round++) {
        struct content data = {.seed = round};
        for (int work = 0; work < WORK_COUNT; work++) {
            uint64_t start_ns = clock_now_ns();
            if (work == MEMCPY)
                memcpy(memory, memory + bytes, bytes);
            else if (work == FILL)
                content_fill(memory, bytes, data);
            else if (content_find_mismatch(memory, bytes, data) != bytes)
                return false;
            gbps[work][round] = rate_gbps(bytes, (double)(clock_now_ns() - start_ns));
        }
    }
    for (int work = 0; work < WORK_COUNT; work++) {
        struct summary rate = summarise(gbps[work], ROUND_COUNT);
        printf("%8s %-7s %6.1f GB/s +-%2.0f%%  %.2f x memcpy on one core\n",
               format_size(bytes).text, NAMES[work], rate.median, 100 * rate.spread,
               rate.median / median_of(gbps[MEMCPY], ROUND_COUNT));
    }
    return true;
}

int main(void)
{
    const size_t largest_bytes = 512 * MIB;
    uint8_t *memory = aligned_alloc(2 * MIB, 2 * largest_bytes);
    if (!memory)
        return EXIT_FAILURE;
    content_fill(memory, 2 * largest_bytes, POISON);
    bool is_right = measure(memory, 16 * MIB) && measure(memory, largest_bytes);
    free(memory);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
