#include "cli/commands.h"

#include <stddef.h>

#define AS(format) (1U << FORMAT_##format)
#define RESULT_FORMATS (AS(TABLE) | AS(JSON) | AS(CSV))

const char *const FORMAT_NAMES[] = {"table", "json", "csv", NULL};
const char *const FORMAT_EXTENSIONS[] = {"txt", "json", "csv"};

const struct command COMMANDS[] = {
    [COMMAND_BENCH] = {"bench", NULL, RESULT_FORMATS,
                       "Compare copy methods over sizes and routes (the default)",
                       "sdmabench bench --route gpu0:gpu1 --method sdma,kernel -b 64K -e 1G"},
};
