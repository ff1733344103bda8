/* The words that the page has for saved rows and GPUs. */
#ifndef SDMABENCH_OUTPUT_HTML_LABELS_H
#define SDMABENCH_OUTPUT_HTML_LABELS_H

#include "result/saved.h"

/* "4 KiB", or "16 x 4 KiB" for a batch. */
struct text row_size(const struct result *row);

/* What was copied, how, and what came of it, on a few lines. */
struct text row_tooltip(const struct result *row);

/* A package's partitions differ only in the function of their PCI address. */
bool share_package(const json_t *gpu, const json_t *other);

/* "8 x MI300X". */
struct text describe_gpus(const struct saved_run *run);

/* What the rows of one set and wave are, such as "gpu0 to all, wave 2". */
struct text describe_set(const struct saved_run *run, uint64_t set, uint64_t wave);

#endif
