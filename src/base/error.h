/* Errors carry their cause from where it is found to where it is shown. */
#ifndef SDMABENCH_BASE_ERROR_H
#define SDMABENCH_BASE_ERROR_H

#include <stdbool.h>

enum error_kind {
    ERROR_NONE,
    ERROR_INPUT,       /* a bad option, file or argument */
    ERROR_UNAVAILABLE, /* a driver, library, GPU or enough memory is missing */
    ERROR_BUSY,        /* someone else holds what is needed */
    ERROR_CORRUPT,     /* a copy gave wrong data */
    ERROR_HANG,        /* a deadline passed */
    ERROR_FAULT,       /* a driver call failed, a GPU faulted or a worker died */
};

/* In the message of an engine that hung before it had touched any link. */
#define FIRST_FENCE_TEST "the queue's first test, a single fence packet"

enum {
    ERROR_MESSAGE_BYTES = 768
};

struct error {
    enum error_kind kind;
    char message[ERROR_MESSAGE_BYTES];
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " in front of the message. */
void error_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * Functions that can fail return false and fill their last argument: `return FAIL(error, ...)`.
 * These are macros so that the compiler and the analyser see the result.
 */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), false)
#define FAIL_NO_MEMORY(error) FAIL(error, ERROR_UNAVAILABLE, "out of memory in %s", __func__)

/* For an error that was kept for later: passes it on, and gives false, if there is one. */
static inline bool error_is_none(const struct error *kept, struct error *error)
{
    *error = *kept;
    return kept->kind == ERROR_NONE;
}

#endif
