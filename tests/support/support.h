/* What every test includes: cmocka, and running commands as a user would. */
#ifndef SDMABENCH_TESTS_SUPPORT_H
#define SDMABENCH_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef skip /* a skip needs a reason: support/skip.h */
#include <jansson.h>

#include "support/skip.h"

/* Everything that these functions return lives until the test program exits. */

/* Goes before a command that starts HIP or ROCr itself: they keep memory until exit. */
#define HIP_LEAKS "ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=16 "

struct outcome {
    const char *command;
    int exit_code; /* 128 + the signal, if one ended it */
    const char *out;
    const char *err;
    double seconds;
};

/* Runs a shell command in scratch_dir(). */
struct outcome run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, failing the test with the command's output unless it exits as expected. */
struct outcome run_expecting(int exit_code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A folder of this test program's own, removed at exit. */
const char *scratch_dir(void);

const char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Relative paths start at scratch_dir(). */
const char *read_text(const char *path);
void write_text(const char *path, const char *text);

json_t *parse_json(const char *text);
/* An array of the objects in a file of JSON lines. */
json_t *read_json_lines(const char *path);

/* These fail the test if the member is missing or of another type. */
const char *text_at(const json_t *object, const char *key);
long long integer_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
json_t *array_at(const json_t *object, const char *key);

/* The elements of `array` that have every member of a JSON pattern, written with ' for ". */
json_t *select_all(const json_t *array, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The same, failing the test unless exactly one element matches. */
json_t *select_one(const json_t *array, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

size_t count_parts(const char *text, const char *part);
void assert_contains(const char *text, const char *part);
void assert_lacks(const char *text, const char *part);
/* cmocka 1 and 2 have no range check in common. */
void assert_between(long long value, long long lowest, long long highest);
void assert_near(double value, double expected, double relative_tolerance);

/* How many seeds a seeded test tries: SDMABENCH_TEST_SEEDS if set, else `usual`. */
unsigned seed_count(unsigned usual);

#endif
