/* Seeded damage to text, for the fuzz tests. */
#ifndef SDMABENCH_TESTS_FUZZ_MUTATE_H
#define SDMABENCH_TESTS_FUZZ_MUTATE_H

#include <stdint.h>

/* `text` with a few spans dropped, repeated, or replaced by odd bytes and edge numbers. */
const char *mutate(uint64_t *random, const char *text);

/* Fails the test unless the text is valid UTF-8 without control characters. */
void assert_printable(const char *text);

#endif
