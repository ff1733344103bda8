/* The one course that every command takes, from its options to its exit code. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "base/units.h"
#include "commands/run_context.h"
#include "output/plan.h"
#include "output/table_parts.h"
#include "result/document.h"
#include "result/fields.h"

/* A trace is kept in memory, and a soak would otherwise fill that. */
#define MOST_TRACE_BYTES (128 * MIB)

enum {
    MOST_FAILURES_NAMED = 8
};

static void take_step(struct run_context *run, command_step *step)
{
    struct error error;
    if (step && !step(run, &error))
        run_fail(run, &error);
}

struct named_output {
    const char *option;
    const char *name;
};

static bool check_alone(const struct named_output *output, const struct named_output *others,
                        const struct options *options, struct error *error)
{
    char path[PATH_MAX];
    for (const struct named_output *other = others; other->option; other++)
        if (other != output && other->name &&
            output_path_expand(other->name, path, sizeof path, error) &&
            output_replaces(output->name, path))
            return FAIL(error, ERROR_INPUT, "%s and %s name the same file", output->option,
                        other->option);
    if (!options->output_path && output_replaces(output->name, "/dev/stdout"))
        return FAIL(error, ERROR_INPUT, "%s names the same file as standard output",
                    output->option);
    for (size_t i = 0; i < options->operand_count; i++)
        if (output_replaces(output->name, options->operands[i]))
            return FAIL(error, ERROR_INPUT, "the output would replace %s; give %s another name",
                        options->operands[i], output->option);
    /* tune --save adds to a tuning file, and a check's output may become the next --baseline. */
    const struct named_output inputs[] = {
        {"--transfers", options->transfers_path},
        {"--tuning", output->name == options->save_path ? NULL : options->tuning_path},
        {"--expect-hosts", options->expected_hosts_path}};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i].name && output_replaces(output->name, inputs[i].name))
            return FAIL(error, ERROR_INPUT,
                        "the output would replace the file of %s; give %s another name",
                        inputs[i].option, output->option);
    return true;
}

/* Finds out before a long run whether its results can be written. */
static bool check_outputs(const struct options *options, struct error *error)
{
    const struct named_output outputs[] = {{"--trace", options->trace_path},
                                           {"--junit", options->junit_path},
                                           {"--prometheus", options->prometheus_path},
                                           {"--save", options->save_path},
                                           {"--save-env", options->save_env_path},
                                           {"-o", options->output_path},
                                           {0}};
    for (const struct named_output *output = outputs; output->option; output++) {
        if (!output->name)
            continue;
        if (options->dry_run && output->name != options->output_path &&
            output->name != options->save_path)
            return FAIL(error, ERROR_INPUT, "--dry-run makes no copies for %s to show",
                        output->option);
        /* What --save makes is a folder for some commands, so each checks that itself. */
        if (!check_alone(output, outputs, options, error) ||
            (output->name != options->save_path && !output_file_check(output->name, error)))
            return false;
    }
    return true;
}

static void put_rows_in_document(struct run_context *run)
{
    json_object_set_new(run->document, "results", result_list_to_json(&run->results.rows));
    json_object_set_new(run->document, "totals", result_list_to_json(&run->results.totals));
    if (run->results.incidents.count > 0)
        json_object_set_new(run->document, "incidents",
                            result_list_to_json(&run->results.incidents));
}

static void print_dry_run(struct run_context *run)
{
    run->document = document_new(run->command->name, &run->machine);
    json_object_set_new(run->document, "plan", plan_to_json(&run->plan, &run->budget));
    put_rows_in_document(run);
    if (run->options->format == FORMAT_JSON) {
        document_print(run->document, run->out);
    } else {
        table_print_heading(&run->machine, run->out);
        plan_print(json_object_get(run->document, "plan"), run->out);
    }
}

static void start_document(struct run_context *run)
{
    run->document = document_new(run->command->name, &run->machine);
    json_t *queue_limits = json_object();
    FOR_EACH_METHOD (method) {
        const struct open_reply *opened = run->runner ? runner_known(run->runner, method) : NULL;
        if (opened)
            document_set_version(run->document, opened->info.component, opened->info.version);
        if (run->settings.hardware_queue_limits[method] > 0)
            json_object_set_new(queue_limits, METHOD_NAMES[method],
                                json_integer(run->settings.hardware_queue_limits[method]));
    }
    if (json_object_size(queue_limits) > 0)
        json_object_set(json_object_get(run->document, "system"), "hardware_queues", queue_limits);
    json_decref(queue_limits);
    if (run->settings.own_worker_gpus)
        json_object_set_new(json_object_get(run->document, "system"), "worker_environment",
                            json_pack("{ss}", SDMA_GANG_VARIABLE, "0"));
    json_t *users = json_array();
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        if (run->users[gpu][0])
            json_array_append_new(users, json_pack("{so ss so}", "gpu", json_sprintf("gpu%zu", gpu),
                                                   "pci", run->machine.gpus[gpu]->pci, "users",
                                                   json_printable(run->users[gpu])));
    if (json_array_size(users) > 0)
        json_object_set(run->document, "other_users", users);
    json_decref(users);
    bool has_stopped = run->runner && runner_has_stopped(run->runner);
    if (has_stopped)
        warn("stopped early by %s; the rows measured so far follow",
             runner_stop_cause(run->runner));
    /* The rows keep their place ahead of what the command adds. */
    json_object_update_new(run->document,
                           json_pack("{sb sn sn}", "complete", !has_stopped, "results", "totals"));
}

/* A row that could not run is no failure if others ran and the user did not ask for it. */
static bool is_excused(const struct run_context *run, const struct result *row, bool any_ran)
{
    bool was_asked_for = row->was_skipped ? run->options->routes.count > 0 &&
                                                row->resolved.link_class == LINK_CLASS_NO_PATH
                                          : run->sweep.is_named[row->method];
    return row->status == STATUS_OK ||
           (row->status == STATUS_UNAVAILABLE && any_ran && !was_asked_for);
}

/* Rows that failed count in the exit code, and are named on stderr. */
static void judge_rows(struct run_context *run)
{
    bool any_ran = false;
    FOR_EACH_ROW (row, &run->results.rows)
        any_ran |= row->status != STATUS_UNAVAILABLE;
    const struct result *named[MOST_FAILURES_NAMED];
    size_t named_count = 0;
    FOR_EACH_ROW (row, &run->results.rows) {
        if (is_excused(run, row, any_ran))
            continue;
        run->exit_code = worse_exit_code(run->exit_code, exit_code_for_status(row->status));
        bool is_new = named_count < MOST_FAILURES_NAMED;
        for (size_t i = 0; is_new && i < named_count; i++)
            is_new = strcmp(named[i]->reason, row->reason) != 0;
        if (!is_new)
            continue;
        named[named_count++] = row;
        tell("%s by %s at %s: %s: %s", row->route, row->method_name, format_size(row->bytes).text,
             STATUS_NAMES[row->status], row->reason);
    }
    FOR_EACH_ROW (incident, &run->results.incidents) {
        run->exit_code = worse_exit_code(run->exit_code, exit_code_for_status(incident->status));
        tell("%s: %s: %s", incident->route, STATUS_NAMES[incident->status], incident->reason);
    }
}

static void report(struct run_context *run)
{
    const struct command *command = run->command;
    const struct options *options = run->options;
    run_end_workers(run);
    start_document(run);
    FOR_EACH_ROW (row, &run->results.rows)
        if (row->method == METHOD_UCX)
            ucx_advise(row, run->machine.simulated);
    bool is_concluded = !run->is_refused;
    if (is_concluded && command->conclude)
        command->conclude(run);
    put_rows_in_document(run);
    if (options->format != FORMAT_TABLE) {
        (options->format == FORMAT_CSV ? csv_print_results : document_print)(run->document,
                                                                             run->out);
    } else if (!options->brief || options->output_path) {
        table_print_heading(&run->machine, run->out);
        if (is_concluded)
            command->print(run, run->out);
        else
            table_print_notes(&run->results, run->machine.simulated, run->out);
    }
    if (!command->gives_verdict)
        judge_rows(run);
    take_step(run, is_concluded ? command->finish : NULL);
}

static void measure_and_report(struct run_context *run)
{
    const struct command *command = run->command;
    struct error error;
    bool went_well = (!command->check_options || command->check_options(run, &error)) &&
                     run_measure(run, &error);
    if (!went_well)
        run_fail(run, &error);
    bool has_news = command->gives_verdict ? went_well || error.kind != ERROR_INPUT
                                           : went_well || run->results.rows.count > 0;
    if (run->options->dry_run && went_well)
        print_dry_run(run);
    else if (!run->options->dry_run && has_news && !run->has_no_output)
        report(run);
}

static void deliver(struct run_context *run, struct output_buffer *buffer)
{
    const char *path = run->options->output_path;
    struct error error;
    output_buffer_close(buffer);
    if (buffer->bytes == 0 ||
        (path && output_file_write(path, buffer->data, buffer->bytes, &error)))
        return;
    if (path) {
        run_fail(run, &error);
        warn("the output goes to standard output instead");
    }
    if (!output_stdout_write(buffer->data, buffer->bytes, &error))
        run_fail(run, &error);
}

static bool deliver_trace(struct run_context *run, struct error *error)
{
    struct trace *trace = &run->trace;
    /* A command that never reached a copy must not replace an earlier trace. */
    bool is_empty = trace_is_empty(trace);
    if (is_empty)
        warn("nothing was copied, so no trace is written");
    if (trace->left_out_count > 0)
        warn("the trace is full, and lacks the last %s; lower -n",
             format_count(trace->left_out_count, "submission").text);
    trace_end(trace);
    return is_empty || output_file_write(run->options->trace_path, trace->buffer.data,
                                         trace->buffer.bytes, error);
}

enum exit_code command_run(const struct options *options)
{
    const struct command *command = COMMANDS[options->command];
    struct run_context run = {
        .command = command, .options = options, .state = allocate_or_exit(1, command->state_bytes)};
    struct output_buffer buffer = {0};
    struct error error;
    if (!check_outputs(options, &error)) {
        free(run.state);
        return complain(&error);
    }
    if (options->trace_path)
        trace_begin(&run.trace, command->name, MOST_TRACE_BYTES);
    output_buffer_open(&buffer);
    run.out = buffer.out;
    if (command->run)
        take_step(&run, command->run);
    else
        measure_and_report(&run);
    deliver(&run, &buffer);
    take_step(&run, options->trace_path ? deliver_trace : NULL);
    if (command->close)
        command->close(&run);
    runner_destroy(run.runner);
    results_free(&run.results);
    plan_free(&run.plan);
    route_list_free(&run.routes);
    tuning_free(run.tuning);
    machine_free(&run.machine);
    json_decref(run.document);
    free(run.trace.buffer.data);
    free(run.state);
    free(buffer.data);
    return run.exit_code;
}
