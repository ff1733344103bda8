/* Saved results as one page, or their bandwidth charts as one picture. Neither has a script. */
#ifndef SDMABENCH_REPORT_HTML_PAGE_H
#define SDMABENCH_REPORT_HTML_PAGE_H

#include "report/html/figure.h"

struct page {
    const struct saved_run *runs;
    size_t run_count;
    const char *const *only_routes; /* that get a bandwidth chart; ends with NULL; NULL is all */
};

/* These write nothing if they fail, as they do where a bandwidth chart is wanted and none exists.
 */
bool page_write_html(const struct page *page, FILE *out, struct error *error);
bool page_write_svg(const struct page *page, FILE *out, size_t *left_out_count,
                    struct error *error);

#endif
