/* Reading saved rows for the charts. Any member may be missing, or be of the wrong type. */
#ifndef SDMABENCH_OUTPUT_HTML_ROWS_H
#define SDMABENCH_OUTPUT_HTML_ROWS_H

#include <string.h>

#include "base/units.h"
#include "method/settings.h"
#include "result/saved.h"

#define FOR_EACH_IN(item, array) \
    for (size_t item##_index = 0; ((item) = json_array_get(array, item##_index)); item##_index++)

struct label {
    char text[160];
};

struct tooltip {
    char text[1200];
};

static inline bool saved_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(saved_text(object, key), text) == 0;
}

static inline bool row_has_rate(const json_t *row)
{
    return saved_number(row, "gbps") > 0 &&
           (saved_is(row, "status", "ok") || saved_is(row, "status", "slow"));
}

/* Something is wrong with the machine, and not just missing from it or in use. */
bool row_is_fault(const json_t *row);
bool rows_have_fault(const json_t *rows);

/* By the device's clock, where the method has one. */
double row_judged_gbps(const json_t *row);

/* METHOD_COUNT if this build does not know the method. */
enum method_id row_method(const json_t *row);

/* The first of "engines", or a route's "engine"; -1 if there is none. */
int row_engine(const json_t *row);

uint64_t saved_bytes(const json_t *object, const char *key);

/* "4 KiB", or "16 x 4 KiB" for a batch. */
struct label row_size(const json_t *row);

/* What was copied, how, and what came of it, on a few lines. */
struct tooltip row_tooltip(const json_t *row);

struct route_ends {
    char source[24];
    char destination[24];
};

struct route_ends row_ends(const json_t *row);

/* N of "gpuN", or -1. */
int gpu_number(const char *place);

/* A package's partitions differ only in the function of their PCI address. */
bool share_package(const json_t *gpu, const json_t *other);

/* What a total or a range of "winners" is over, such as "gpu0 to all, wave 2". */
struct label describe_set(const json_t *document, const json_t *total);

/* "8 x MI300X", from a document. */
struct label describe_gpus(const json_t *document);

/* Adds to the array that `groups` has under `key`. An object keeps its keys in order. */
void group_add(json_t *groups, const char *key, json_t *row);

/* An object whose values are arrays of the rows that agree on `keys`, which end with NULL. */
json_t *rows_group_by(const json_t *rows, const char *const *keys);

#endif
