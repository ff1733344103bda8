/* As much of Markdown as the manual uses. What is returned lives until the test program exits. */
#ifndef SDMABENCH_TESTS_DOCS_MARKDOWN_H
#define SDMABENCH_TESTS_DOCS_MARKDOWN_H

#include <stdbool.h>

struct code_block {
    const char *language; /* the word after the opening fence; NULL for the prose between fences */
    const char *text;
};

/* Takes the block at *rest and moves past it. False at the end of the page. */
bool markdown_next_block(const char **rest, struct code_block *block);

/* The next text between `open` and `close`, or NULL. */
const char *markdown_next_between(const char **rest, const char *open, const char *close);

/* Whether a heading of the page has this anchor, as GitHub forms them. */
bool markdown_has_anchor(const char *page, const char *anchor);

#endif
