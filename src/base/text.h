/* Text in fixed buffers. What does not fit is cut between characters; a NUL always ends it. */
#ifndef SDMABENCH_BASE_TEXT_H
#define SDMABENCH_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* A line or two, returned by value. `text_of(...).text` holds until the end of its statement. */
struct text {
    char text[1280];
};

struct text text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These return false if the text was cut. */
bool text_format(char *buffer, size_t buffer_bytes, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool text_append(char *buffer, size_t buffer_bytes, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool text_append_list(char *buffer, size_t buffer_bytes, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* For arrays, whose size the compiler knows. */
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
/* In a function whose last parameters are `format` and an ellipsis. */
#define TEXT_APPEND_ARGUMENTS(array, format) \
    do { \
        va_list arguments; \
        va_start(arguments, format); \
        text_append_list(array, sizeof(array), format, arguments); \
        va_end(arguments); \
    } while (0)

/*
 * Replaces control characters and bytes that are not UTF-8 with '?', in place, so that text from
 * outside is valid in JSON and can't steer a terminal.
 */
void text_make_printable(char *text);

/* The length of the first character, or 0 if text_make_printable() would replace it. */
size_t text_printable_bytes(const char *text);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* The place of `name` in a list that ends with NULL, or else that of the NULL. */
size_t name_index(const char *const *names, const char *name);

/*
 * Undoes what editors and shells do when they save text, in place, and returns the new length. It
 * drops a byte-order mark, and narrows UTF-16, which PowerShell's > writes. Only free text can be
 * other than ASCII; what is not UTF-8 there becomes '?'.
 */
size_t text_decode(char *text, size_t bytes);

/* suggestion.c: the name that a mistyped word was probably meant to be. */

/* Starts zeroed. `name` stays NULL until one is near enough; of equally near ones, the first wins.
 */
struct suggestion {
    const char *name;
    size_t error_count;
};

void suggestion_consider(struct suggestion *best, const char *typed, const char *name);

/* Rising numbers as ranges: "gpu0-gpu3, gpu6". Set the first two members, or leave them NULL. */
struct ranges {
    const char *prefix;
    const char *separator; /* "," by default */
    size_t count;
    char text[1024];
    size_t last_number;
    size_t last_end_offset; /* where the text of the last range's end begins */
};

void ranges_add(struct ranges *ranges, size_t number);

#endif
