#include "base/text.h"

#include <stdbool.h>
#include <string.h>

#include "base/numbers.h"

enum {
    NAME_BYTES = 48,
    MOST_TYPING_ERRORS = 2,
    SHORTEST_PART = 3,
};

/* Levenshtein distance to the first NAME_BYTES - 1 bytes of the name. */
static size_t typing_errors(const char *typed, const char *name)
{
    size_t name_length = strnlen(name, NAME_BYTES - 1);
    size_t distances[NAME_BYTES];
    for (size_t j = 0; j < NAME_BYTES; j++)
        distances[j] = j;
    for (size_t i = 0; typed[i]; i++) {
        size_t diagonal = distances[0]++;
        for (size_t j = 0; j < name_length; j++) {
            size_t replaced = diagonal + (typed[i] != name[j]);
            diagonal = distances[j + 1];
            distances[j + 1] = min_u64(replaced, min_u64(distances[j], diagonal) + 1);
        }
    }
    return distances[name_length];
}

void suggestion_consider(struct suggestion *best, const char *typed, const char *name)
{
    size_t length = strlen(typed);
    size_t error_count = typing_errors(typed, name);
    if (length >= SHORTEST_PART && strstr(name, typed))
        error_count = min_u64(error_count, strstr(name, typed) == name ? 1 : 2);
    /* Two errors would turn any short word into any other. */
    bool is_near = error_count <= MOST_TYPING_ERRORS && error_count < length;
    if (is_near && (!best->name || error_count < best->error_count))
        *best = (struct suggestion){name, error_count};
}
