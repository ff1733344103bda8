/* What the user asked for on the command line. cli/option_table.c fills it in. */
#ifndef SDMABENCH_COMMANDS_OPTIONS_H
#define SDMABENCH_COMMANDS_OPTIONS_H

#include <stddef.h>

#include "base/numbers.h"
#include "method/settings.h"
#include "run/pattern.h"

enum {
    NUMBER_LIST_LIMIT = 32,
    OPTIONS_LIMIT_BYTES = 4096
};

enum command_id {
#define COMMAND(id) COMMAND_##id,
#include "commands/table.def"
#undef COMMAND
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

struct number_list {
    uint64_t items[NUMBER_LIST_LIMIT];
    size_t count;
};

/* A bit for each method that `engines` takes. */
#define METHODS_OF_ENGINES (1U << METHOD_SDMA | 1U << METHOD_SDMA_GPU)

struct engine_option {
    bool by_driver;
    struct number_list numbers;
};

/* Where a rank of `net` keeps its buffers. */
enum end_memory {
    END_HOST,
    END_GPU,
};

/* A field is zero unless its option was given; OPTION_GIVEN() tells a given zero from that. */
struct options {
    enum command_id command;
    bool command_was_named;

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
    bool strict;

    struct route_list routes;
    enum pattern pattern;
    const char *transfers_path;
    bool together;
    bool process_per_gpu;
    bool prelaunch;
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
    const char *save_env_path;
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
    bool all_engines;
    enum {
        PROFILE_ACCEPTANCE
    } profile;
    const char *expected_hosts_path;
    const char *junit_path;
    const char *prometheus_path;
    bool brief;

    uint64_t timeout_ns;
    uint64_t max_memory_bytes;
    bool keep_going;
    bool experimental;
    bool dry_run;
    bool verbose;

    bool given[OPTIONS_LIMIT_BYTES]; /* by the offset of the option's field */
};

_Static_assert(offsetof(struct options, given) <= OPTIONS_LIMIT_BYTES, "raise the limit");

#define OPTION_GIVEN(parsed, field) ((parsed)->given[offsetof(struct options, field)])

static inline bool number_list_has(const struct number_list *list, uint64_t value)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == value)
            return true;
    return false;
}

/* A bit for each number, all of which are under 64. */
static inline uint64_t number_list_mask(const struct number_list *list)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < list->count; i++)
        mask |= UINT64_C(1) << list->items[i];
    return mask;
}

/* 1 for an empty list. */
static inline uint64_t number_list_largest(const struct number_list *list)
{
    uint64_t largest = 1;
    for (size_t i = 0; i < list->count; i++)
        largest = max_u64(largest, list->items[i]);
    return largest;
}

/* --tolerance as a fraction. The default is tight enough to catch a loss of 5%. */
static inline double tolerance_of(const struct options *options)
{
    return (OPTION_GIVEN(options, tolerance_percent) ? options->tolerance_percent : 3) / 100;
}

#endif
