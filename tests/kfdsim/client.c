#include "kfdsim/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void client_fail(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(1);
}

int client_main(char **arguments, const struct scenario *scenarios, size_t count)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < count; i++) {
        if (arguments[1] && strcmp(arguments[1], scenarios[i].name) == 0) {
            scenarios[i].run(arguments + 2);
            return 0;
        }
    }
    client_fail("the scenario exists", __FILE__, __LINE__);
}

uint64_t number(const char *argument)
{
    REQUIRE(argument);
    return strtoull(argument, NULL, 0);
}

/* Never zero, so that untouched memory is always wrong. */
static uint8_t pattern_byte(size_t offset, uint64_t seed)
{
    return (uint8_t)((offset + seed * 977) * UINT64_C(0x9e3779b97f4a7c15) >> 56 | 1);
}

void fill_pattern(void *data, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)data)[i] = pattern_byte(i, seed);
}

size_t count_wrong_bytes(const void *data, size_t bytes, uint64_t seed)
{
    size_t wrong = 0;
    for (size_t i = 0; i < bytes; i++)
        wrong += ((const uint8_t *)data)[i] != pattern_byte(i, seed);
    return wrong;
}
