/*
 * Usage: test_docs PAGE.md. Holds one page of the manual to the product.
 *
 *   ```sh       runs, in order and in one shell, under `kfdsim --gpus 2`, and must exit 0.
 *   ```console  can't run here. The calls of sdmabench after its "$ " prompts must parse.
 *   `sdmabench ...` in prose must parse too, but may have placeholders in capitals, or no value.
 */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/options.h"
#include "docs/markdown.h"
#include "docs/shell_words.h"
#include "support/support.h"

static const char *page_path;

static void its_sh_blocks_run(void **state)
{
    (void)state;
    const char *script = "";
    const char *rest = read_text(page_path);
    for (struct code_block block; markdown_next_block(&rest, &block);) {
        const char *language = block.language ? block.language : "prose";
        if (strcmp(language, "sh") == 0)
            script = format_text("%s%s", script, block.text);
        else if (!*language || strcmp(language, "bash") == 0 || strcmp(language, "shell") == 0)
            fail_msg("mark this block sh, console or text: %.80s", block.text);
    }
    if (!*script)
        return;
    write_text("page.sh", script);
    /* Only the end of the output, since that is where a failure is. */
    run_expecting(0, "mkdir work && cd work && kfdsim --gpus 2 -- bash -ex -o pipefail ../page.sh "
                     ">../log 2>&1; status=$?; tail -c 5000 ../log; exit $status");
}

static bool has_placeholder(const struct call *call)
{
    for (int i = 1; i < call->word_count; i++)
        if (isupper((unsigned char)call->words[i][0]) || strpbrk(call->words[i], "[\\") ||
            strcmp(call->words[i], "...") == 0)
            return true;
    return false;
}

static void assert_options_exist(const struct call *call, enum command_id command)
{
    for (int i = 1; i < call->word_count; i++) {
        bool exists = strncmp(call->words[i], "--", 2) != 0;
        for (size_t row = 0; !exists && row < OPTION_ROW_COUNT; row++)
            exists = strcmp(call->words[i] + 2, OPTION_ROWS[row].name) == 0 &&
                     option_applies(&OPTION_ROWS[row], command);
        if (!exists)
            fail_msg("'%s' has no option %s", COMMANDS[command]->name, call->words[i]);
    }
}

static void assert_calls_parse(const char *line, bool is_prose)
{
    const char *rest = line;
    for (struct call call; shell_next_call(&rest, &call);) {
        struct options options;
        struct error error;
        bool parsed = options_parse(call.word_count, call.words, &options, &error);
        options_free(&options);
        if (!parsed && is_prose &&
            (has_placeholder(&call) || strstr(error.message, "needs a value")))
            assert_options_exist(&call, options.command);
        else if (!parsed)
            fail_msg("`%s`: %s", line, error.message);
    }
}

static void assert_prompts_parse(const char *text)
{
    for (const char *at = text; *at;) {
        at += strspn(at, " ");
        const char *end = strchrnul(at, '\n');
        while (*end && end > at && end[-1] == '\\')
            end = strchrnul(end + 1, '\n');
        if (strncmp(at, "$ ", 2) == 0)
            assert_calls_parse(format_text("%.*s", (int)(end - at - 2), at + 2), false);
        at = end + (*end != '\0');
    }
}

static void assert_spans_parse(const char *prose)
{
    for (const char *span; (span = markdown_next_between(&prose, "`", "`"));) {
        char *line = (char *)format_text("%s", span);
        for (char *at = line; (at = strchr(at, '\n'));)
            *at = ' ';
        assert_calls_parse(line, true);
    }
}

static void its_other_commands_parse(void **state)
{
    (void)state;
    const char *rest = read_text(page_path);
    for (struct code_block block; markdown_next_block(&rest, &block);) {
        if (!block.language) {
            assert_spans_parse(block.text);
        } else if (strcmp(block.language, "console") == 0) {
            assert_contains(block.text, "$ ");
            assert_prompts_parse(block.text);
        }
    }
}

static void assert_resolves(const char *link)
{
    const char *anchor = strchrnul(link, '#');
    int folder_length = (int)(strrchr(page_path, '/') - page_path);
    const char *path = anchor == link ? page_path
                                      : format_text("%.*s/%.*s", folder_length, page_path,
                                                    (int)(anchor - link), link);
    if (access(path, R_OK) != 0)
        fail_msg("the link %s leads to no file", link);
    if (*anchor && !markdown_has_anchor(read_text(path), anchor + 1))
        fail_msg("the link %s leads to no heading", link);
}

static void its_relative_links_resolve(void **state)
{
    (void)state;
    const char *rest = read_text(page_path);
    for (struct code_block block; markdown_next_block(&rest, &block);)
        for (const char *link;
             !block.language && (link = markdown_next_between(&block.text, "](", ")"));)
            if (!strstr(link, "://"))
                assert_resolves(link);
}

int main(int word_count, char **words)
{
    if (word_count != 2 || words[1][0] != '/') {
        fputs("Usage: test_docs /PATH/TO/PAGE.md\n", stderr);
        return 2;
    }
    page_path = words[1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_other_commands_parse),
        cmocka_unit_test(its_relative_links_resolve),
        cmocka_unit_test(its_sh_blocks_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
