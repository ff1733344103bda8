/* The command line. One table drives parsing and help. */
#ifndef SDMABENCH_CLI_OPTIONS_H
#define SDMABENCH_CLI_OPTIONS_H

#include "commands/command.h"

enum value_kind {
    VALUE_FLAG,        /* bool */
    VALUE_TEXT,        /* const char * */
    VALUE_COUNT,       /* uint64_t */
    VALUE_SIZE,        /* uint64_t bytes */
    VALUE_DURATION,    /* uint64_t ns */
    VALUE_DECIMAL,     /* double */
    VALUE_CHOICE,      /* an enum */
    VALUE_COUNT_LIST,  /* struct number_list */
    VALUE_CHOICE_LIST, /* struct number_list */
    VALUE_ENGINES,     /* struct engine_option */
    VALUE_ROUTE,       /* struct route_list; repeatable */
};

/* An option's help for the commands in which it differs. What is left out is the row's. */
struct option_wording {
    uint32_t commands; /* 0 ends a list */
    const char *value_name;
    const char *help;
    uint32_t choices; /* a bit for each that these commands take */
};

struct option_row {
    const char *name;
    char letter;
    const char *value_name;
    enum value_kind kind;
    size_t offset;     /* in struct options */
    uint32_t commands; /* a bit for each enum command_id, and any enum option_group */
    const char *help;
    uint64_t lowest;
    uint64_t highest;
    const char *const *choices; /* ends with NULL */
    const char *heading;        /* of the group that starts with this row */
    const struct option_wording *wordings;
    /* What must hold for the option to have any effect. */
    unsigned method_trait; /* some method of --method has it; 0 asks nothing */
    bool needs_gpu;        /* on some route */
    bool needs_probe;      /* in doctor */
};

extern const struct option_row OPTION_ROWS[];
extern const size_t OPTION_ROW_COUNT;

/* `words` starts with the program's name and must outlive the options. Free them even on failure.
 */
bool options_parse(int word_count, char **words, struct options *options, struct error *error);
void options_free(struct options *options);

static inline bool commands_include(uint32_t commands, enum command_id command)
{
    return commands & (1U << command | COMMANDS[command]->option_groups);
}

static inline bool option_applies(const struct option_row *row, enum command_id command)
{
    return commands_include(row->commands, command);
}

/* Parses `text` as the row's kind of value into the row's field. */
bool option_store(const struct option_row *row, const char *text, struct options *options,
                  struct error *error);

#endif
