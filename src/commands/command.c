#include "commands/command.h"

#include <unistd.h>

#include "base/text.h"
#include "commands/run_context.h"
#include "output/table.h"

const char *const FORMAT_NAMES[] = {"table", "json", "csv", "dot", "html", "svg", NULL};

const struct command *const COMMANDS[] = {
#define COMMAND(id) &id##_COMMAND,
#include "commands/table.def"
#undef COMMAND
};

_Static_assert(1 << COMMAND_COUNT <= COPYING, "each command has a bit below the groups");

enum exit_code exit_code_for_status(enum status status)
{
    static const enum exit_code CODES[STATUS_COUNT] = {
        [STATUS_SLOW] = EXIT_TOO_SLOW,      [STATUS_CORRUPT] = EXIT_WRONG_DATA,
        [STATUS_HUNG] = EXIT_HANG_OR_FAULT, [STATUS_FAILED] = EXIT_HANG_OR_FAULT,
        [STATUS_BUSY] = EXIT_CANNOT_RUN,    [STATUS_UNAVAILABLE] = EXIT_CANNOT_RUN,
    };
    return CODES[status];
}
static void print_message(const char *label, char *message)
{
    text_make_printable(message);
    progress_clear();
    fprintf(stderr, "sdmabench: %s%s\n", label, message);
}

void tell(const char *format, ...)
{
    char message[2 * ERROR_MESSAGE_BYTES] = "";
    TEXT_APPEND_ARGUMENTS(message, format);
    print_message("", message);
}

void warn(const char *format, ...)
{
    char message[2 * ERROR_MESSAGE_BYTES] = "";
    TEXT_APPEND_ARGUMENTS(message, format);
    print_message(terminal_takes_colour(STDERR_FILENO) ? "\033[1;33mwarning:\033[0m " : "warning: ",
                  message);
}

enum exit_code complain(const struct error *error)
{
    tell("%s", error->message);
    return error->kind == ERROR_INPUT ? EXIT_BAD_INPUT
                                      : exit_code_for_status(status_for_error(error->kind));
}

enum exit_code worse_exit_code(enum exit_code a, enum exit_code b)
{
    static const enum exit_code WORST_FIRST[] = {EXIT_HANG_OR_FAULT, EXIT_WRONG_DATA, EXIT_TOO_SLOW,
                                                 EXIT_BAD_INPUT, EXIT_CANNOT_RUN};
    for (size_t i = 0; i < COUNT_OF(WORST_FIRST); i++)
        if (a == WORST_FIRST[i] || b == WORST_FIRST[i])
            return WORST_FIRST[i];
    return EXIT_FINE;
}
