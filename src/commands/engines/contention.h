/* Which pairs of routes slow each other, and what they share. */
#ifndef SDMABENCH_COMMANDS_ENGINES_CONTENTION_H
#define SDMABENCH_COMMANDS_ENGINES_CONTENTION_H

#include <jansson.h>

#include "output/table_parts.h"

enum {
    PAIRED_ROUTE_LIMIT = 64
};

/* In the order that creates each route's queue once. */
enum pair_part {
    PAIR_FIRST_ALONE,
    PAIR_TOGETHER,
    PAIR_SECOND_ALONE,
    PAIR_PART_COUNT,
};

/* `first` and `second` number the routes. */
static inline uint32_t pair_tag(size_t first, size_t second, enum pair_part part)
{
    return (uint32_t)((first * PAIRED_ROUTE_LIMIT + second) * PAIR_PART_COUNT + part);
}

/* Each pair has a set of its own. Adds to the document, and prints unless `table` is NULL. */
void contention_report(const struct result_list *rows, json_t *document, FILE *table);

#endif
