/*
 * The data that copies carry. It depends on position and seed, so a copy from the wrong offset or
 * from an earlier run fails its check, and it is too irregular for a link to compress.
 */
#ifndef SDMABENCH_BASE_DATA_PATTERN_H
#define SDMABENCH_BASE_DATA_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/data_pattern_formula.h"

/* Either poison, or the test data of `seed` from byte `position` on. */
struct content {
    bool is_poison;
    uint64_t seed;
    uint64_t position;
};

#define POISON ((struct content){.is_poison = true})

static inline struct content content_after(struct content content, uint64_t skipped_bytes)
{
    content.position += skipped_bytes;
    return content;
}

uint8_t content_byte(struct content content, uint64_t offset_bytes);

/* These spread large ranges over the cores that the process may use. */
void content_fill(void *memory, size_t bytes, struct content content);

/* The offset of the first wrong byte, or `bytes` if there is none. */
size_t content_find_mismatch(const void *memory, size_t bytes, struct content content);

#endif
