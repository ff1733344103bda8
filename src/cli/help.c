#include "cli/help.h"

#include "base/numbers.h"
#include "base/text.h"
#include "report/wrap.h"

enum {
    HELP_COLUMN = 28
};

const char *const EXIT_CODE_MEANINGS[] = {
    [EXIT_FINE] = "fine",
    [EXIT_TOO_SLOW] = "too slow",
    [EXIT_BAD_INPUT] = "bad usage or input",
    [EXIT_WRONG_DATA] = "wrong data",
    [EXIT_HANG_OR_FAULT] = "hang, fault or dead worker",
    [EXIT_CANNOT_RUN] = "can't run here",
};

bool help_offers_choice(const struct option_row *row, enum command_id command, size_t choice)
{
    return row->choices != FORMAT_NAMES || COMMANDS[command].formats >> choice & 1;
}

struct option_help help_for_option(const struct option_row *row, enum command_id command)
{
    struct option_help help = {0};
    if (row->letter)
        TEXT_APPEND(help.names, "-%c, ", row->letter);
    TEXT_APPEND(help.names, "--%s", row->name);
    if (row->value_name)
        TEXT_APPEND(help.names, " %s", row->value_name);

    TEXT_FORMAT(help.text, "%s", row->help);
    const char *separator = " One of: ";
    for (size_t i = 0; row->choices && row->choices[i]; i++) {
        if (!help_offers_choice(row, command, i))
            continue;
        TEXT_APPEND(help.text, "%s%s", separator, row->choices[i]);
        separator = ", ";
    }
    return help;
}

static void print_option(const struct option_row *row, enum command_id command, FILE *out)
{
    struct option_help help = help_for_option(row, command);
    char label[sizeof help.names + 3];
    TEXT_FORMAT(label, "  %s ", help.names);
    print_wrapped(out, label, HELP_COLUMN, help.text);
}

static void print_exit_codes(FILE *out)
{
    fputs("Exit codes:", out);
    for (size_t code = 0; code < COUNT_OF(EXIT_CODE_MEANINGS); code++)
        fprintf(out, "%c%zu %s%s", code == EXIT_HANG_OR_FAULT ? '\n' : ' ', code,
                EXIT_CODE_MEANINGS[code], code == EXIT_CANNOT_RUN ? ".\n" : ",");
}

void help_print(const struct options *options, FILE *out)
{
    if (!options->command_was_named) {
        fputs("Usage: sdmabench [COMMAND] [OPTION]...\n\nCommands:\n", out);
        for (enum command_id id = 0; id < COMMAND_COUNT; id++)
            fprintf(out, "  %-9s %s\n", COMMANDS[id].name, COMMANDS[id].summary);
        fputs("\n'sdmabench COMMAND --help' shows a command's options.\n\n", out);
    }
    const struct command *command = &COMMANDS[options->command];
    fprintf(out, "Usage: sdmabench %s [OPTION]...%s%s\n%s\n\n", command->name,
            command->operands ? " " : "", command->operands ? command->operands : "",
            command->summary);
    for (size_t i = 0; i < OPTION_ROW_COUNT; i++)
        if (option_applies(&OPTION_ROWS[i], options->command))
            print_option(&OPTION_ROWS[i], options->command, out);
    fprintf(out, "\nExample:\n  %s\n\n", command->example);
    print_exit_codes(out);
}
