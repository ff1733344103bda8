/* What the programs that run under kfdsim in these tests have in common. */
#ifndef SDMABENCH_TESTS_KFDSIM_CLIENT_H
#define SDMABENCH_TESTS_KFDSIM_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REQUIRE(condition) ((condition) ? (void)0 : client_fail(#condition, __FILE__, __LINE__))
/* All three ROCm libraries return 0 for success. */
#define CALL(call) REQUIRE((call) == 0)

_Noreturn void client_fail(const char *condition, const char *file, int line);

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

/* Runs the scenario that the first argument names. */
int client_main(char **arguments, const struct scenario *scenarios, size_t count);

uint64_t number(const char *argument);

void fill_pattern(void *data, size_t bytes, uint64_t seed);
size_t count_wrong_bytes(const void *data, size_t bytes, uint64_t seed);

#endif
