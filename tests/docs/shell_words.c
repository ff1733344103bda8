#include "docs/shell_words.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/numbers.h"
#include "support/support.h"

#define OPERATORS "|&;<>()\n"

static const char *after_variable(const char *dollar)
{
    const char *at = dollar + 1;
    if (*at == '(' || *at == '{') {
        at = strchrnul(at, *at == '(' ? ')' : '}');
        return at + (*at != '\0');
    }
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return at;
}

/* NULL at the end of a simple command, which a redirection counts as too. */
static const char *next_word(const char **rest)
{
    const char *at = *rest;
    while (*at == ' ' || strncmp(at, "\\\n", 2) == 0)
        at += *at == ' ' ? 1 : 2;
    if (*at == '#')
        at = strchrnul(at, '\n');
    if (strncmp(at, "2>", 2) == 0)
        at++;
    if (!*at || strchr(OPERATORS, *at)) {
        *rest = at + (*at != '\0');
        return NULL;
    }
    const char *word = "";
    for (char quote = '\0'; *at && (quote || !strchr(" " OPERATORS, *at));) {
        if (*at == '$') {
            word = format_text("%s1", word);
            at = after_variable(at);
        } else if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? '\0' : *at);
            at++;
        } else {
            word = format_text("%s%c", word, *at++);
        }
    }
    *rest = at;
    return word;
}

static bool starts_sdmabench(const char *word)
{
    return strcmp(word, "sdmabench") == 0 || strcmp(word, "tools/run") == 0 ||
           fnmatch("*bin/sdmabench", word, 0) == 0;
}

bool shell_next_call(const char **rest, struct call *call)
{
    *call = (struct call){0};
    for (;;) {
        const char *word = next_word(rest);
        if (!word && (call->word_count > 0 || !**rest))
            return call->word_count > 0;
        /* The last one counts: a container's image may have the program's name. */
        if (word && starts_sdmabench(word))
            call->word_count = 0;
        else if (!word || call->word_count == 0)
            continue;
        assert_true((size_t)call->word_count < COUNT_OF(call->words));
        call->words[call->word_count++] = (char *)word;
    }
}
