/* What a command is, and how it tells the user what went wrong. */
#ifndef SDMABENCH_COMMANDS_COMMAND_H
#define SDMABENCH_COMMANDS_COMMAND_H

#include <stdio.h>

#include "commands/options.h"
#include "commands/sweep.h"
#include "result/result.h"

enum exit_code {
    EXIT_FINE = 0,
    EXIT_TOO_SLOW = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_WRONG_DATA = 3,
    EXIT_HANG_OR_FAULT = 4,
    EXIT_CANNOT_RUN = 5,
    EXIT_CTEST_SKIP = 77,
};

#define FORMAT_BIT(format) (1U << FORMAT_##format)
#define RESULT_FORMATS (FORMAT_BIT(TABLE) | FORMAT_BIT(JSON) | FORMAT_BIT(CSV))

/* Sets of options that a command takes whole. Their bits lie above those of single commands. */
enum option_group {
    COPYING = 1 << 24,    /* routes, sizes, engines and safety */
    COMPARING = 1 << 25,  /* methods side by side, and their settings */
    SEARCHING = 1 << 26,  /* trying engines */
    INSPECTING = 1 << 27, /* a route's engine, on this machine or a capture */
};

struct run_context;

typedef bool command_step(struct run_context *run, struct error *error);

struct command {
    /* Each text is needed, but for the operands. */
    const char *name;
    const char *operands; /* as the usage line shows them; NULL if it takes none */
    uint32_t formats;     /* the lowest bit is its default */
    uint32_t option_groups;
    const char *summary;
    const char *example;
    const char *details; /* what it does when given no option */
    size_t state_bytes;  /* of run->state, which starts zeroed */

    /* The whole of a command that has no rows to report. The others leave this NULL. */
    command_step *run;

    /* The driver takes those through these steps, in order. Only three are needed: defaults,
     * prepare and print. */
    command_step *check_options; /* before the machine is read */
    struct sweep_defaults (*defaults)(const struct options *options, bool simulated);
    command_step *prepare; /* lists run->routes and makes run->plan; no worker has started */
    /* If others use its GPUs, before or after. NULL only warns. */
    void (*heed_users)(struct run_context *run);
    command_step *measure;                     /* NULL runs the plan that prepare() made */
    void (*conclude)(struct run_context *run); /* adds to the rows and to run->document */
    void (*print)(const struct run_context *run, FILE *out);
    command_step *finish; /* the exit code is known, and the output has yet to be delivered */

    void (*close)(struct run_context *run); /* last of all, whatever happened */

    bool runs_without_gpu;
    /* It reports even if it could not run or GPUs are missing, and sets the exit code itself. */
    bool gives_verdict;
};

#define COMMAND(id) extern const struct command id##_COMMAND;
#include "commands/table.def"
#undef COMMAND

extern const struct command *const COMMANDS[COMMAND_COUNT];
extern const char *const FORMAT_NAMES[FORMAT_COUNT + 1];

/* The driver: runs the command that the options name, and delivers its output. */
enum exit_code command_run(const struct options *options);

enum exit_code exit_code_for_status(enum status status);

/* The one that matters more: 4, 3, 1, 2, 5, 0. */
enum exit_code worse_exit_code(enum exit_code a, enum exit_code b);

/* Prints the error on stderr, and returns the exit code for its kind. */
enum exit_code complain(const struct error *error);

/* One line on stderr. */
void tell(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
