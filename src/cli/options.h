/* The command line. One table drives parsing and help. */
#ifndef SDMABENCH_CLI_OPTIONS_H
#define SDMABENCH_CLI_OPTIONS_H

#include "commands/command.h"
#include "method/settings.h"
#include "run/pattern.h"

enum {
    OPTION_LIMIT = 96,
    NUMBER_LIST_LIMIT = 32
};

struct number_list {
    uint64_t items[NUMBER_LIST_LIMIT];
    size_t count;
};

struct engine_option {
    bool by_driver;
    struct number_list numbers;
};

/* Where a rank of `net` keeps its buffers. */
enum end_memory {
    END_HOST,
    END_GPU,
};

/* A field is zero unless its option was given; options_has() tells a given zero from that. */
struct options {
    enum command_id command;
    bool command_was_named;
    bool given[OPTION_LIMIT];
    char **operands; /* the file names of a command that takes them */
    size_t operand_count;

    bool help;
    bool version;
    enum format format;
    const char *output_path;
    const char *trace_path;
    const char *simulate;
    bool ctest;

    const char *topology_dir;
    const char *save_path;
    bool probe;

    struct route_list routes;
    enum pattern pattern;
    bool together;
    bool pull;
    struct number_list methods; /* of enum method_id */

    uint64_t min_bytes;
    uint64_t max_bytes;
    uint64_t step_factor;
    uint64_t iteration_count;
    uint64_t warmup_count;
    struct number_list batches;
    uint64_t row_bytes;
    uint64_t pitch_bytes;
    bool broadcast;
    struct number_list misalignment_bytes;
    enum memory_kind memory;
    uint64_t rotation_bytes;

    struct engine_option engines;
    const char *tuning_path;
    bool host_engines;
    uint64_t queue_count;
    uint64_t chunk_bytes;
    uint64_t kernel_group_count;
    uint64_t kernel_unroll;
    enum kernel_access kernel_access;
    enum ucx_operation operation;
    uint64_t in_flight_count;

    bool contention;
    uint64_t budget_ns;
    enum {
        CLOCK_OF_HOST,
        CLOCK_OF_DEVICE
    } clock;

    const char *listen_address;
    const char *connect_address;
    uint64_t rank_count;
    uint64_t rank;
    uint64_t wait_ns;
    enum end_memory from;
    enum end_memory to;
    uint64_t gpu;
    const char *nics;
    double line_gigabits;

    uint64_t expected_gpu_count;
    bool allow_busy;
    const char *baseline_path;
    double tolerance_percent;
    double sibling_tolerance_percent;
    const char *floors;
    uint64_t repeat_count;
    uint64_t duration_ns;
    bool no_kernel_read;
    const char *junit_path;
    const char *prometheus_path;
    bool brief;

    uint64_t timeout_ns;
    uint64_t max_memory_bytes;
    bool keep_going;
    bool experimental;
    bool dry_run;
    bool verbose;
};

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
    uint32_t commands; /* a bit for each enum command_id */
    const char *help;
    uint64_t lowest;
    uint64_t highest;
    const char *const *choices; /* ends with NULL */
    const char *heading;        /* of the group that starts with this row */
    const struct option_wording *wordings;
};

extern const struct option_row OPTION_ROWS[];
extern const size_t OPTION_ROW_COUNT;

/* `words` starts with the program's name and must outlive the options. Free them even on failure.
 */
bool options_parse(int word_count, char **words, struct options *options, struct error *error);
void options_free(struct options *options);

/* `name` is without its dashes. */
bool options_has(const struct options *options, const char *name);

/* --tolerance as a fraction. The default is tight enough to catch a loss of 5%. */
static inline double tolerance_of(const struct options *options)
{
    return (options_has(options, "tolerance") ? options->tolerance_percent : 3) / 100;
}

static inline bool option_applies(const struct option_row *row, enum command_id command)
{
    return row->commands >> command & 1;
}

#endif
