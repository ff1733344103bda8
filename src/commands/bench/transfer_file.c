/* bench --transfers: from the option to the run's plan. */
#include <stdlib.h>

#include "base/file.h"
#include "base/units.h"
#include "commands/bench/bench.h"
#include "commands/run_context.h"

#define MOST_FILE_BYTES (4 * MIB)

bool bench_check_transfer_options(const struct options *options, struct error *error)
{
    const struct {
        const char *name;
        bool is_given;
    } others[] = {{"route", options->routes.count > 0},
                  {"pattern", OPTION_GIVEN(options, pattern)},
                  {"together", options->together},
                  {"pull", options->pull},
                  {"broadcast", options->broadcast},
                  {"prelaunch", options->prelaunch},
                  {"batch", options->batches.count > 0},
                  {"row-bytes", options->row_bytes > 0},
                  {"misalign", options->misalignment_bytes.count > 0},
                  {"memory", OPTION_GIVEN(options, memory)},
                  {"tuning", options->tuning_path != NULL}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i].is_given)
            return FAIL(
                error, ERROR_INPUT,
                "--transfers can't be combined with --%s: the file says what is copied, and how",
                others[i].name);
    return true;
}

bool bench_plan_transfers(struct run_context *run, struct transfer_list *list, struct error *error)
{
    const char *path = run->options->transfers_path;
    bool is_piped = strcmp(path, "-") == 0;
    struct text name = text_of("%.200s", is_piped ? "standard input" : path);
    text_make_printable(name.text);
    uint32_t rerun_methods = (uint32_t)number_list_mask(&run->options->methods);
    char *text;
    size_t bytes;
    bool is_planned =
        file_read_text(is_piped ? "/dev/stdin" : path, MOST_FILE_BYTES, &text, &bytes, error) &&
        transfer_list_parse(text, bytes, &run->machine, list, error) &&
        transfer_list_plan(list, &run->sweep, rerun_methods, &run->plan, error);
    free(text);
    for (size_t i = 0; i < list->warning_count && i < MOST_LIST_WARNINGS; i++)
        warn("%s: %s", name.text, list->warnings[i]);
    if (list->warning_count > MOST_LIST_WARNINGS)
        warn("%s: and %s", name.text,
             format_count(list->warning_count - MOST_LIST_WARNINGS, "more such line").text);
    if (!is_planned)
        return FAIL_WITHIN(error, "%s", name.text);
    transfer_list_set_up_run(list, rerun_methods, run);
    return true;
}
