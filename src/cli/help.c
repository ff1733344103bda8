#include "cli/help.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "output/table.h"

enum {
    HELP_COLUMN = 28,
    COMMAND_COLUMN = 12,
};

const char *const EXIT_CODE_MEANINGS[] = {
    [EXIT_FINE] = "fine",
    [EXIT_TOO_SLOW] = "too slow",
    [EXIT_BAD_INPUT] = "bad usage or input",
    [EXIT_WRONG_DATA] = "wrong data",
    [EXIT_HANG_OR_FAULT] = "hang, fault or dead worker",
    [EXIT_CANNOT_RUN] = "can't run here",
};

const char *const FIRST_EXAMPLES[] = {
    "sdmabench doctor",
    "sdmabench --route gpu0:gpu1",
    "sdmabench --simulate mi300x --route gpu0:gpu1",
};

static const struct {
    enum value_kind kind;
    const char *text;
} NOTATIONS[] = {
    {VALUE_ROUTE, "SRC and DST are gpuN, numbered as HIP numbers them; host, the NUMA node nearest "
                  "the GPU; or hostN, NUMA node N."},
    {VALUE_SIZE, "A SIZE of 4k, 4K, 4KB or 4KiB is 4096 bytes; likewise M and G."},
    {VALUE_DURATION, "A TIME is in seconds, or has a unit, as in 500ms, 30m or 8h."},
    {VALUE_TEXT, "%h in the name of a file to write is the host's name."},
};

static struct option_wording wording_for(const struct option_row *row, enum command_id command)
{
    for (const struct option_wording *own = row->wordings; own && own->commands; own++)
        if (commands_include(own->commands, command))
            return *own;
    return (struct option_wording){0};
}

bool help_offers_choice(const struct option_row *row, enum command_id command, size_t choice)
{
    uint32_t offered = row->choices == FORMAT_NAMES ? COMMANDS[command]->formats
                                                    : wording_for(row, command).choices;
    return !offered || offered >> choice & 1;
}

static const char *heading_above(const struct option_row *row, enum command_id command)
{
    while (!row->heading && row > OPTION_ROWS)
        if (option_applies(--row, command))
            return NULL;
    return row->heading;
}

/* From the row that the parser reads, so that the two can't disagree. */
static void append_limits(const struct option_row *row, struct option_help *help)
{
    if (row->highest == 0 || row->highest == UINT64_MAX || row->kind == VALUE_ENGINES)
        return;
    if (row->kind == VALUE_SIZE)
        TEXT_APPEND(help->text, " At most %s.", format_size(row->highest).text);
    else
        TEXT_APPEND(help->text, " From %" PRIu64 " to %" PRIu64 ".", row->lowest, row->highest);
}

struct option_help help_for_option(const struct option_row *row, enum command_id command)
{
    struct option_wording own = wording_for(row, command);
    struct option_help help = {.heading = heading_above(row, command)};
    if (row->letter)
        TEXT_APPEND(help.names, "-%c, ", row->letter);
    TEXT_APPEND(help.names, "--%s", row->name);
    if (row->value_name)
        TEXT_APPEND(help.names, " %s", own.value_name ? own.value_name : row->value_name);

    TEXT_FORMAT(help.text, "%s", own.help ? own.help : row->help);
    append_limits(row, &help);
    const char *separator = row->kind == VALUE_CHOICE_LIST ? " Any of: " : " One of: ";
    for (size_t i = 0; row->choices && row->choices[i]; i++) {
        if (!help_offers_choice(row, command, i))
            continue;
        TEXT_APPEND(help.text, "%s%s", separator, row->choices[i]);
        separator = ", ";
    }
    if (row->choices)
        TEXT_APPEND(help.text, ".");
    return help;
}

struct text help_notation(enum command_id command)
{
    uint32_t kinds = 0;
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
        if (option_applies(&OPTION_ROWS[i], command))
            kinds |= 1U << OPTION_ROWS[i].kind;
    struct text notation = {0};
    for (size_t i = 0; i < COUNT_OF(NOTATIONS); i++)
        if (kinds >> NOTATIONS[i].kind & 1)
            TEXT_APPEND(notation.text, "%s%s", notation.text[0] ? " " : "", NOTATIONS[i].text);
    return notation;
}

static void print_option(const struct option_row *row, enum command_id command, FILE *out)
{
    struct option_help help = help_for_option(row, command);
    if (help.heading)
        fprintf(out, "\n%s:\n", help.heading);
    char label[sizeof help.names + 3];
    TEXT_FORMAT(label, "  %s%s", help.names, strlen(help.names) + 2 == HELP_COLUMN ? " " : "");
    print_wrapped(out, label, HELP_COLUMN, help.text);
}

static void print_exit_codes(FILE *out)
{
    fputs("\nExit codes:", out);
    for (size_t code = 0; code < COUNT_OF(EXIT_CODE_MEANINGS); code++)
        fprintf(out, "%c%zu %s%s", code == EXIT_HANG_OR_FAULT ? '\n' : ' ', code,
                EXIT_CODE_MEANINGS[code], code == EXIT_CANNOT_RUN ? ".\n" : ",");
}

static void print_overview(FILE *out)
{
    fputs("Usage: sdmabench [COMMAND] [OPTION]...\n" SDMABENCH_SUMMARY "\n\nCommands:\n", out);
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        print_wrapped(out, text_of("  %s", COMMANDS[id]->name).text, COMMAND_COLUMN,
                      COMMANDS[id]->summary);
    }
    fputs("\n'sdmabench COMMAND --help' and 'man sdmabench-COMMAND' show a command's options.\n"
          "With no GPU, --simulate mi300x runs any command on a simulated machine.\n\nExamples:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(FIRST_EXAMPLES); i++)
        fprintf(out, "  %s\n", FIRST_EXAMPLES[i]);
}

static void print_command(enum command_id id, FILE *out)
{
    const struct command *command = COMMANDS[id];
    fprintf(out, "Usage: sdmabench %s [OPTION]...%s%s\n%s\n\n", command->name,
            command->operands ? " " : "", command->operands ? command->operands : "",
            command->summary);
    print_wrapped(out, "", 0, command->details);
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
        if (option_applies(&OPTION_ROWS[i], id))
            print_option(&OPTION_ROWS[i], id, out);
    fputc('\n', out);
    print_wrapped(out, "", 0, help_notation(id).text);
    fprintf(out, "\nExample:\n  %s\n", command->example);
}

void help_print(const struct options *options, FILE *out)
{
    if (options->command_was_named)
        print_command(options->command, out);
    else
        print_overview(out);
    print_exit_codes(out);
}
