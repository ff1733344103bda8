#include "cli/help.h"

#include <string.h>

#include "base/text.h"
#include "report/wrap.h"

enum {
    HELP_COLUMN = 28
};

static void print_option(const struct option_row *row, const struct command *command, FILE *out)
{
    char names[80] = "  ";
    if (row->letter)
        TEXT_APPEND(names, "-%c, ", row->letter);
    TEXT_APPEND(names, "--%s %s", row->name, row->value_name ? row->value_name : "");

    char text[400];
    TEXT_FORMAT(text, "%s", row->help);
    const char *separator = " One of: ";
    for (size_t i = 0; row->choices && row->choices[i]; i++) {
        if (row->choices == FORMAT_NAMES && !(command->formats >> i & 1))
            continue;
        TEXT_APPEND(text, "%s%s", separator, row->choices[i]);
        separator = ", ";
    }
    print_wrapped(out, names, HELP_COLUMN, text);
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
            print_option(&OPTION_ROWS[i], command, out);
    fprintf(out, "\nExample:\n  %s\n\n", command->example);
    fputs("Exit codes: 0 fine, 1 too slow, 2 bad usage or input, 3 wrong data,\n"
          "4 hang, fault or dead worker, 5 can't run here.\n",
          out);
}
