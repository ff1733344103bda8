/* Making pages, and looking into them. */
#ifndef SDMABENCH_TESTS_REPORT_PAGES_H
#define SDMABENCH_TESTS_REPORT_PAGES_H

#include "support/support.h"

/* What `sdmabench report <arguments>` writes, checked by assert_well_formed(). */
const char *page_of(const char *arguments);

/* The page is written so as to be XML too. Without xmllint, the case is skipped in part. */
void assert_well_formed(const char *path);

/* From the first `start` to the next `end`, without either. Fails the test if there is none. */
const char *part_between(const char *text, const char *start, const char *end);

/* The chart with this title, from there to its end. */
const char *chart_titled(const char *page, const char *title);

/* A saved result with invented rows, from "hardware" whose GPUs have this many partitions each. */
json_t *invent_run(const char *command, int gpu_count, int partition_count);

/* Adds a row that is ok and of sdma, but for `changes`: JSON members, with ' for ". */
json_t *invent_row(json_t *document, const char *route, long long bytes, double gbps,
                   const char *changes);

/* Releases the document. */
void save_run(json_t *document, const char *path);

/* Fails the test unless the text is UTF-8 with no control character but the newline. */
void assert_plain_lines(const char *text);

#endif
