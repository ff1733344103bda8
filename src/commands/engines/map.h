/* Every engine on every route, and what the rule's choice loses against the best. */
#ifndef SDMABENCH_COMMANDS_ENGINES_MAP_H
#define SDMABENCH_COMMANDS_ENGINES_MAP_H

#include <jansson.h>

#include "output/table_parts.h"

/* A row's tag. */
enum {
    ENGINE_IS_CHOICE = 1
};

/* Each route has a set of its own. Adds to the document, and prints unless `table` is NULL. */
void engine_report(const struct result_list *rows, const uint64_t *sizes_bytes, size_t size_count,
                   bool in_colour, json_t *document, FILE *table);

#endif
