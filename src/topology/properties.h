/* KFD's properties files: lines of a key and an unsigned decimal number. */
#ifndef SDMABENCH_TOPOLOGY_PROPERTIES_H
#define SDMABENCH_TOPOLOGY_PROPERTIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum property_state {
    PROPERTY_ABSENT,
    PROPERTY_PRESENT,
    PROPERTY_MALFORMED,   /* not a number, or too large; counts as absent */
    PROPERTY_CONTRADICTED /* given again with another value; the first stands */
};

struct property {
    const char *key;
    bool is_wide; /* 64 bits; otherwise 32 */
    enum property_state state;
    uint64_t value; /* 0 unless given */
};

/* Fills in the properties whose keys are asked for, and passes over all other lines. */
void properties_parse(const char *text, struct property *properties, size_t count);

static inline bool property_is_given(const struct property *property)
{
    return property->state == PROPERTY_PRESENT || property->state == PROPERTY_CONTRADICTED;
}

#endif
