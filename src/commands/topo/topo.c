#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "commands/doctor/findings.h"
#include "commands/run_context.h"
#include "commands/topo/report.h"
#include "output/file.h"
#include "result/document.h"
#include "topology/capture.h"

static bool check_options(const struct options *options, struct error *error)
{
    if (options->engines.numbers.count > 1)
        return FAIL(error, ERROR_INPUT, "topo's --engine takes one engine");
    if (options->format == FORMAT_DOT && options->routes.count > 0)
        return FAIL(error, ERROR_INPUT, "--format dot draws the whole fabric; leave out --route");
    return true;
}

static bool apply_engine_option(const struct options *options, const struct machine *machine,
                                struct survey *survey, struct error *error)
{
    struct engine_wish wish = {options->engines.by_driver ? WISH_DRIVER : WISH_PINNED,
                               (uint32_t)options->engines.numbers.items[0]};
    for (size_t i = 0; OPTION_GIVEN(options, engines) && i < survey->count; i++)
        if (!engine_choose(machine, &survey->routes[i].route, wish, &survey->routes[i].choice,
                           error))
            return false;
    return true;
}

static bool make_survey(const struct options *options, const struct machine *machine,
                        struct survey *survey, struct error *error)
{
    size_t count = options->routes.count;
    if (count == 0)
        return survey_machine(machine, options->pull, survey, error);
    struct route *routes = NEW_ARRAY(struct route, count);
    for (size_t i = 0; i < count; i++) {
        routes[i] = options->routes.items[i].route;
        routes[i].pull = options->pull;
    }
    bool is_made = survey_routes(machine, routes, count, survey, error);
    free(routes);
    return is_made;
}

static bool save(const char *name, const struct machine *machine, const json_t *document,
                 struct error *error)
{
    char dir[PATH_MAX];
    json_t *environment = json_object_get(json_object_get(document, "system"), "environment");
    if (!output_path_expand(name, dir, sizeof dir, error) ||
        !capture_save(machine, fabric_examine(machine), dir, environment, error))
        return false;
    tell("saved a capture in %s; --topology replays it", dir);
    return true;
}

static void write_table(const struct options *options, const struct machine *machine,
                        const struct survey *survey, FILE *out)
{
    topo_write_heading(out, machine);
    if (options->routes.count == 0)
        topo_write_gpus(out, machine);
    if (options->routes.count == 0 && survey->count > 0)
        topo_write_matrix(out, machine, survey);
    for (size_t i = 0; options->routes.count > 0 && i < survey->count; i++)
        topo_write_explanation(out, machine, &survey->routes[i]);
}

static void write_report(const struct run_context *run, const struct survey *survey)
{
    if (run->options->format == FORMAT_JSON) {
        topo_add_json(run->document, &run->machine, survey);
        document_print(run->document, run->out);
    } else if (run->options->format == FORMAT_CSV) {
        topo_write_csv(run->out, &run->machine, survey);
    } else if (run->options->format == FORMAT_DOT) {
        topo_write_dot(run->out, &run->machine, survey);
    } else {
        write_table(run->options, &run->machine, survey, run->out);
    }
}

static bool show(struct run_context *run, struct error *error)
{
    const struct options *options = run->options;
    const struct machine *machine = &run->machine;
    if (!check_options(options, error) || !load_machine(options, &run->machine, error))
        return false;
    /* Hidden GPUs are worth showing, but a machine without any has nothing to show. */
    if (machine->gpu_count + machine_hidden_count(machine) == 0)
        return machine_require_gpu(machine, error);
    for (size_t i = 0; i < machine->warning_count; i++)
        warn("%s", machine->warnings[i]);
    struct error obstacle;
    if (!machine_require_gpu(machine, &obstacle))
        warn("%s", obstacle.message);

    struct survey survey = {0};
    run->document = document_new("topo", machine);
    bool is_shown =
        make_survey(options, machine, &survey, error) && run_load_tuning(run, error) &&
        tuning_apply_to_survey(run->tuning, &survey, error) &&
        apply_engine_option(options, machine, &survey, error) &&
        (!options->save_path || save(options->save_path, machine, run->document, error));
    if (is_shown)
        write_report(run, &survey);
    survey_free(&survey);
    return is_shown;
}

const struct command TOPO_COMMAND = {
    .name = "topo",
    .formats = RESULT_FORMATS | FORMAT_BIT(DOT),
    .summary = "Show GPUs, links, and each route's engine with the rule behind it",
    .example = "sdmabench topo --route gpu0:gpu1",
    .details =
        "It reads sysfs and copies nothing. With --route it explains that choice step by step.",
    .option_groups = INSPECTING,
    .run = show,
};
