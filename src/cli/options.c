/*
 * getopt_long() is passed over: it accepts abbreviations, which scripts would come to rely on and
 * which a new option would then break.
 */
#include "cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
    NAME_BYTES = 48
};

static bool parse_command(const char *word, struct options *options, struct error *error)
{
    struct suggestion best = {0};
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        if (strcmp(word, COMMANDS[id]->name) == 0) {
            options->command = id;
            options->command_was_named = true;
            return true;
        }
        suggestion_consider(&best, word, COMMANDS[id]->name);
    }
    if (best.name)
        return FAIL(error, ERROR_INPUT, "unknown command '%s'; did you mean '%s'?", word,
                    best.name);
    return FAIL(error, ERROR_INPUT, "unknown command '%s'; see 'sdmabench --help'", word);
}

static const struct option_row *find_row(const char *name, char letter)
{
    for (const struct option_row *row = OPTION_ROWS; row < OPTION_ROWS + OPTION_ROW_COUNT; row++)
        if (letter ? row->letter == letter : strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

static bool refuse_unknown(const char *word, const char *name, enum command_id command,
                           struct error *error)
{
    struct suggestion best = {0};
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
        if (option_applies(&OPTION_ROWS[i], command))
            suggestion_consider(&best, name, OPTION_ROWS[i].name);
    /* The command may be named later on the line. */
    for (size_t i = 0; !best.name && i < OPTION_ROW_COUNT; i++)
        suggestion_consider(&best, name, OPTION_ROWS[i].name);
    if (best.name)
        return FAIL(error, ERROR_INPUT, "unknown option '%s'; did you mean '--%s'?", word,
                    best.name);
    return FAIL(error, ERROR_INPUT, "unknown option '%s'; see 'sdmabench %s --help'", word,
                COMMANDS[command]->name);
}

static bool refuse_misplaced(const struct option_row *row, enum command_id command,
                             struct error *error)
{
    char takers[128] = "";
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        if (option_applies(row, id))
            TEXT_APPEND(takers, "%s%s", takers[0] ? ", " : "", COMMANDS[id]->name);
    return FAIL(error, ERROR_INPUT, "--%s does not apply to '%s', only to %s", row->name,
                COMMANDS[command]->name, takers);
}

/* Takes "--name", "--name=value", "--name value", "-x value" or "-xvalue" at words[*at]. */
static bool parse_option(int word_count, char **words, int *at, struct options *options,
                         struct error *error)
{
    const char *word = words[*at];
    bool is_long = word[1] == '-';
    const char *start = word + 1 + is_long;
    size_t name_length = strcspn(start, "=");
    char name[NAME_BYTES];
    TEXT_FORMAT(name, "%.*s", (int)min_u64(name_length, NAME_BYTES), start);
    const struct option_row *row = find_row(name, is_long ? '\0' : word[1]);
    /* "-engine" is a slip for "--engine", not "-e ngine". */
    if (!row || (!is_long && find_row(name, '\0')))
        return refuse_unknown(word, name, options->command, error);

    const char *value = NULL;
    if (is_long ? start[name_length] : start[1])
        value = is_long ? start + name_length + 1 : start + 1;
    char shown[NAME_BYTES];
    TEXT_FORMAT(shown, is_long ? "--%s" : "-%.1s", name);
    if (row->kind == VALUE_FLAG && value)
        return FAIL(error, ERROR_INPUT, "%s takes no value", shown);
    if (row->kind != VALUE_FLAG && !value) {
        if (*at + 1 == word_count || strncmp(words[*at + 1], "--", 2) == 0)
            return FAIL(error, ERROR_INPUT, "%s needs a value: %s", shown, row->value_name);
        value = words[++*at];
    }
    bool *given = &options->given[row->offset];
    if (*given && row->kind != VALUE_ROUTE && row->kind != VALUE_FLAG)
        return FAIL(error, ERROR_INPUT, "%s is given twice", shown);
    *given = true;
    return option_store(row, value ? value : "", options, error) || FAIL_WITHIN(error, "%s", shown);
}

static enum format default_format(const struct command *command, const char *path)
{
    const char *extension = path && strrchr(path, '.') ? strrchr(path, '.') + 1 : "";
    size_t format =
        strcmp(extension, "txt") == 0 ? FORMAT_TABLE : name_index(FORMAT_NAMES, extension);
    return (enum format)(format < FORMAT_COUNT ? format : (size_t)__builtin_ctz(command->formats));
}

/* An option that would be ignored is refused, so that nobody believes that it was applied. */
static bool check_has_effect(const struct option_row *row, const struct options *options,
                             struct error *error)
{
    if (!option_applies(row, options->command))
        return refuse_misplaced(row, options->command, error);
    if (row->needs_probe && options->command == COMMAND_DOCTOR && !options->probe)
        return FAIL(error, ERROR_INPUT, "doctor's --%s needs --probe", row->name);
    uint32_t takers = methods_with(row->method_trait);
    if (takers && options->methods.count > 0 && !(number_list_mask(&options->methods) & takers))
        return FAIL(error, ERROR_INPUT, "--%s applies to the method %s, which --method omits",
                    row->name, METHOD_NAMES[__builtin_ctz(takers)]);
    bool has_gpu_route = options->routes.count == 0;
    for (size_t i = 0; i < options->routes.count; i++)
        has_gpu_route |= route_has_gpu(options->routes.items[i].route);
    return !row->needs_gpu || has_gpu_route ||
           FAIL(error, ERROR_INPUT, "--%s needs a route with a GPU", row->name);
}

static bool check_against_command(struct options *options, struct error *error)
{
    const struct command *command = COMMANDS[options->command];
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
        if (options->given[OPTION_ROWS[i].offset] &&
            !check_has_effect(&OPTION_ROWS[i], options, error))
            return false;
    if (options->operand_count > 0 && !command->operands)
        return FAIL(error, ERROR_INPUT, "'%s' takes no argument '%s'", command->name,
                    options->operands[0]);
    for (size_t i = 0; options->command != COMMAND_TOPO && i < options->routes.count; i++)
        if (route_has_address(options->routes.items[i].route))
            return FAIL(error, ERROR_INPUT,
                        "only topo takes a PCI address in --route; it lists each GPU's gpuN");
    if (options->topology_dir && options->simulate)
        return FAIL(error, ERROR_INPUT, "give --topology or --simulate, not both");
    if (options->pull && OPTION_GIVEN(options, operation) && options->operation != OPERATION_GET)
        return FAIL(error, ERROR_INPUT, "--pull means --operation get, not %s",
                    OPERATION_NAMES[options->operation]);
    options->pull |= options->operation == OPERATION_GET;
    if (!OPTION_GIVEN(options, format))
        options->format = default_format(command, options->output_path);
    if (!(command->formats >> options->format & 1))
        return FAIL(error, ERROR_INPUT, "'%s' has no %s format%s", command->name,
                    FORMAT_NAMES[options->format],
                    options->format >= FORMAT_HTML ? "; 'sdmabench report' draws saved JSON" : "");
    return true;
}

bool options_parse(int word_count, char **words, struct options *options, struct error *error)
{
    *options = (struct options){.operands = NEW_ARRAY(char *, (size_t)word_count)};
    bool only_operands_follow = false;
    for (int at = 1; at < word_count; at++) {
        char *word = words[at];
        bool is_option = !only_operands_follow && word[0] == '-' && word[1];
        bool parsed = true;
        if (is_option && strcmp(word, "--") == 0)
            only_operands_follow = true;
        else if (is_option)
            parsed = parse_option(word_count, words, &at, options, error);
        else if (options->command_was_named)
            options->operands[options->operand_count++] = word;
        else if (strcmp(word, "help") == 0)
            options->help = true;
        else
            parsed = parse_command(word, options, error);
        if (!parsed)
            return false;
    }
    return options->help || check_against_command(options, error);
}

void options_free(struct options *options)
{
    free(options->operands);
    route_list_free(&options->routes);
}
