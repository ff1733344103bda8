/* The commands, their output formats and their exit codes. */
#ifndef SDMABENCH_COMMANDS_COMMAND_H
#define SDMABENCH_COMMANDS_COMMAND_H

#include <stdint.h>

#include "base/error.h"

enum command_id {
    COMMAND_BENCH,
    COMMAND_TOPO,
    COMMAND_DOCTOR,
    COMMAND_ENGINES,
    COMMAND_LATENCY,
    COMMAND_OVERLAP,
    COMMAND_TUNE,
    COMMAND_CHECK,
    COMMAND_COMPARE,
    COMMAND_NET,
    COMMAND_REPORT,
    COMMAND_COUNT,
};

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_DOT,
    FORMAT_HTML,
    FORMAT_SVG,
    FORMAT_COUNT,
};

extern const char *const FORMAT_NAMES[FORMAT_COUNT + 1];
extern const char *const FORMAT_EXTENSIONS[FORMAT_COUNT];

enum exit_code {
    EXIT_FINE = 0,
    EXIT_TOO_SLOW = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_WRONG_DATA = 3,
    EXIT_HANG_OR_FAULT = 4,
    EXIT_CANNOT_RUN = 5,
    EXIT_CTEST_SKIP = 77,
};

static inline enum exit_code exit_code_for_error(enum error_kind kind)
{
    switch (kind) {
    case ERROR_INPUT:
        return EXIT_BAD_INPUT;
    case ERROR_UNAVAILABLE:
    case ERROR_BUSY:
        return EXIT_CANNOT_RUN;
    case ERROR_CORRUPT:
        return EXIT_WRONG_DATA;
    default:
        return EXIT_HANG_OR_FAULT;
    }
}

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them; NULL if it takes none */
    uint32_t formats;     /* a bit for each enum format; the lowest is its default */
    const char *summary;
    const char *example;
    const char *details; /* what it does when given no option */
};

extern const struct command COMMANDS[COMMAND_COUNT];

#endif
