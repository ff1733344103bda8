/* Growing arrays kept as a pointer, a count and a capacity. */
#ifndef SDMABENCH_BASE_ARRAY_H
#define SDMABENCH_BASE_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>

/* Returns the array with room for `wanted_count` elements, or as it was if memory has run out. */
static inline void *array_grow(void *items, size_t wanted_count, size_t *capacity,
                               size_t element_bytes)
{
    if (items && wanted_count <= *capacity)
        return items;
    size_t new_capacity = wanted_count > 2 * *capacity ? wanted_count : 2 * *capacity;
    void *grown = reallocarray(items, new_capacity ? new_capacity : 1, element_bytes);
    if (!grown)
        return items;
    *capacity = new_capacity;
    return grown;
}

/* These give false if memory has run out. */
#define ARRAY_RESERVE(items, wanted_count, capacity) \
    ((items) = array_grow(items, wanted_count, &(capacity), sizeof *(items)), \
     (items) && (wanted_count) <= (capacity))
#define ARRAY_MAKE_ROOM(items, count, capacity) ARRAY_RESERVE(items, (count) + 1, capacity)

#endif
