#include "docs/markdown.h"

#include <ctype.h>
#include <string.h>

#include "support/support.h"

#define FENCE "```"

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

/* A fence is indented within a list. */
static const char *fence_of(const char *line)
{
    line += strspn(line, " ");
    return strncmp(line, FENCE, strlen(FENCE)) == 0 ? line : NULL;
}

bool markdown_next_block(const char **rest, struct code_block *block)
{
    const char *start = *rest;
    if (!*start)
        return false;
    const char *fence = fence_of(start);
    block->language = NULL;
    if (fence) {
        const char *language = fence + strlen(FENCE);
        block->language = format_text("%.*s", (int)strcspn(language, "\n"), language);
        start = next_line(start);
    }
    const char *end = start;
    while (*end && !fence_of(end))
        end = next_line(end);
    if (fence && !*end)
        fail_msg("a block is never closed: %.80s", start);
    block->text = format_text("%.*s", (int)(end - start), start);
    *rest = fence ? next_line(end) : end;
    return true;
}

const char *markdown_next_between(const char **rest, const char *open, const char *close)
{
    const char *start = strstr(*rest, open);
    const char *end = start ? strstr(start + strlen(open), close) : NULL;
    if (!end)
        return NULL;
    start += strlen(open);
    *rest = end + strlen(close);
    return format_text("%.*s", (int)(end - start), start);
}

static bool heading_has_anchor(const char *heading, const char *anchor)
{
    for (const char *at = heading + strspn(heading, "# "); *at && *at != '\n'; at++) {
        bool is_kept = isalnum((unsigned char)*at) || strchr(" -_", *at);
        if (is_kept && *anchor++ != (*at == ' ' ? '-' : tolower((unsigned char)*at)))
            return false;
    }
    return !*anchor;
}

bool markdown_has_anchor(const char *page, const char *anchor)
{
    for (struct code_block block; markdown_next_block(&page, &block);)
        for (const char *line = block.text; !block.language && *line; line = next_line(line))
            if (*line == '#' && heading_has_anchor(line, anchor))
                return true;
    return false;
}
