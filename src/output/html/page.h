/* Saved results as one page, or their bandwidth charts as one picture. Neither has a script. */
#ifndef SDMABENCH_OUTPUT_HTML_PAGE_H
#define SDMABENCH_OUTPUT_HTML_PAGE_H

#include "output/html/figure.h"

struct page {
    const struct saved_run *runs;
    size_t run_count;
    const json_t *comparison;    /* of the runs, as the command `compare` writes it; may be NULL */
    struct wanted_route *wanted; /* the routes that get a bandwidth chart; none is all */
    size_t wanted_count;
};

/* These fail, and write nothing, if a bandwidth chart is wanted that the runs can't give. */
bool page_write_html(const struct page *page, FILE *out, struct error *error);
bool page_write_svg(const struct page *page, FILE *out, size_t *left_out_count,
                    struct error *error);

#endif
