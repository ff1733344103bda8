/*
 * Memory for the sdmabench program itself, which ends with a message if there is none: half an
 * answer could pass a bad node. It holds no queue, and its workers drain when it has gone. Workers
 * and the library must not end like that, so they use calloc() and base/array.h.
 */
#ifndef SDMABENCH_BASE_MEMORY_H
#define SDMABENCH_BASE_MEMORY_H

#include <string.h>

#include "base/array.h"

_Noreturn void exit_for_lack_of_memory(void);

/* Zeroed, and never NULL, even for a count of 0. */
void *allocate_or_exit(size_t count, size_t element_bytes) __attribute__((returns_nonnull));

#define NEW_ARRAY(type, count) ((type *)allocate_or_exit(count, sizeof(type)))

static inline char *copy_text(const char *text)
{
    return memcpy(NEW_ARRAY(char, strlen(text) + 1), text, strlen(text) + 1);
}

#define RESERVE(items, wanted_count, capacity) \
    (ARRAY_RESERVE(items, wanted_count, capacity) ? (void)0 : exit_for_lack_of_memory())

/* Adds an element to a growing array, and gives its address. The caller sets it. */
#define APPEND(items, count, capacity) (RESERVE(items, (count) + 1, capacity), &(items)[(count)++])

#endif
