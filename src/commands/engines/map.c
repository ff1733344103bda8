#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/engines/engines.h"
#include "output/table.h"
#include "output/table_parts.h"
#include "result/rounds.h"

#define LEAST_LOSS 0.02
#define CONFIRMING_EXTRA_NS (200 * NS_PER_MS)
#define WARM_SHARE 0.95 /* of the route's best rate */
#define COLD_SHARE 0.5

enum {
    LEGEND_COLUMNS = 6,
    MOST_ROOMY_ENGINES = 8,
    MOST_LOSSES_NAMED = 8
};

/* One route at one shape. */
struct line {
    const struct result *first;
    struct result *cells[MACHINE_MAX_ENGINES];
    struct result *choice;
    const struct result *best;
    const struct result *worst;
};

/* Engines are ranked by the GPU's clock only: the host's adds more noise than they differ by. */
static double gbps_of(const struct result *row)
{
    return row->device_gbps.median;
}

/* Gathers the set that starts at *next, and moves that on. False after the last. */
static bool next_line(const struct result_list *rows, struct shape shape, size_t *next,
                      struct line *line)
{
    if (*next == rows->count)
        return false;
    *line = (struct line){.first = &rows->items[*next]};
    for (; *next < rows->count && rows->items[*next].set == line->first->set; ++*next) {
        struct result *row = &rows->items[*next];
        if (row->bytes != shape.block_bytes || row->batch != shape.block_count ||
            row->settings.engine_count == 0)
            continue;
        line->cells[row->settings.engines[0]] = row;
        if (strcmp(row->rule, engine_rule_name(RULE_PINNED)) != 0)
            line->choice = row;
        if (gbps_of(row) == 0)
            continue;
        if (!line->best || gbps_of(row) > gbps_of(line->best))
            line->best = row;
        if (!line->worst || gbps_of(row) < gbps_of(line->worst))
            line->worst = row;
    }
    return true;
}

static double loss_of(const struct line *line, const struct result *row)
{
    return 1 -
           (row->ratio.value > 0 ? fmin(row->ratio.value, 1) : gbps_of(row) / gbps_of(line->best));
}

static bool choice_seems_to_lose(const struct line *line)
{
    return line->choice && gbps_of(line->choice) > 0 &&
           gbps_of(line->choice) < (1 - LEAST_LOSS) * gbps_of(line->best);
}

/* A large loss within a wider interval is neither confirmed nor ruled out. */
static bool settles_loss(struct ratio ratio)
{
    return ratio.low > 0 && (ratio.value >= WARM_SHARE || ratio_loses(ratio, LEAST_LOSS));
}

/* False too where a loss could not be settled: the run stopped, or -n gave too few copies. */
static bool has_measured_choice(const struct line *line)
{
    return line->choice && line->best && gbps_of(line->choice) > 0 &&
           (!choice_seems_to_lose(line) || settles_loss(line->choice->ratio));
}

static bool choice_loses(const struct line *line)
{
    return has_measured_choice(line) && ratio_loses(line->choice->ratio, LEAST_LOSS);
}

/* The copies count in the engine's own row, and so does whatever went wrong in them. */
static void absorb_rerun(struct result *row, const struct result *rerun)
{
    row->copy_count += rerun->copy_count;
    row->checked_count += rerun->checked_count;
    row->wrong_count += rerun->wrong_count;
    row->miscopied_count += rerun->miscopied_count;
    if (!status_is_broken(rerun->status))
        return;
    row->status = rerun->status;
    row->culprit = rerun->culprit;
    row->gbps = row->device_gbps = (struct summary){0};
    TEXT_FORMAT(row->reason, "%s", rerun->reason);
}

static bool confirm_loss(struct run_context *run, const struct line *line, struct shape shape,
                         struct error *error)
{
    struct result *rows[] = {line->choice, line->cells[line->best->settings.engines[0]]};
    plan_free(&run->plan);
    struct stage *stage =
        plan_add_stage(&run->plan, "single", &(struct listed_route){rows[0]->resolved.route, 0}, 1);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        engines_add_trial(run, stage, rows[i]->settings.engines[0], shape);
        stage->trials[i].group = 0;
    }
    struct result_list map = run->results.rows;
    run->results.rows = (struct result_list){0};
    bool has_run = run_plan(run, error);
    struct result_list reruns = run->results.rows;
    run->results.rows = map;
    FOR_EACH_ROW (rerun, &reruns)
        absorb_rerun(rows[rerun->trial], rerun);
    if (reruns.count == COUNT_OF(rows))
        rows[0]->ratio = result_ratio(&reruns.items[0], &reruns.items[1], false);
    result_list_free(&reruns);
    return has_run;
}

bool map_confirm_losses(struct run_context *run, struct error *error)
{
    struct line line;
    result_list_drop_wrong_clocks(&run->results.rows);
    run->plan.sampling.extra_ns =
        run->options->iteration_count || run->machine.simulated ? 0 : CONFIRMING_EXTRA_NS;
    /* One copy in each round would be at the mercy of each stall. */
    if (!run->options->iteration_count)
        run->plan.sampling.iteration_count = 3 * run->plan.sampling.round_count;
    for (size_t i = 0; i < sweep_shape_count(&run->sweep); i++) {
        struct shape shape = sweep_shape_at(&run->sweep, i);
        for (size_t next = 0; next_line(&run->results.rows, shape, &next, &line);)
            if (choice_seems_to_lose(&line) && !runner_has_stopped(run->runner) &&
                !confirm_loss(run, &line, shape, error))
                return false;
    }
    return true;
}

static void conclude_line(const struct line *line, json_t *choices)
{
    for (size_t engine = 0; engine < MACHINE_MAX_ENGINES; engine++) {
        struct result *row = line->cells[engine];
        if (!row)
            continue;
        row->is_choice = some(row == line->choice);
        row->is_best = some(row == line->best);
        if (gbps_of(row) > 0)
            row->loss = some(loss_of(line, row));
    }
    if (!has_measured_choice(line))
        return;
    const struct result *choice = line->choice;
    json_array_append_new(
        choices, json_pack("{ss sI sI ss si sf si sf sf sb}", "route", choice->route, "bytes",
                           (json_int_t)choice->bytes, "batch", (json_int_t)choice->batch, "rule",
                           choice->rule, "engine", choice->settings.engines[0], "device_gbps",
                           gbps_of(choice), "best_engine", line->best->settings.engines[0],
                           "best_device_gbps", gbps_of(line->best), "loss", loss_of(line, choice),
                           "beyond_noise", choice_loses(line)));
}

static bool has_failed(const struct result *row)
{
    return !result_has_rate(row) && row->status != STATUS_UNAVAILABLE;
}

/* Three characters where that is enough, so that 16 engines fit on a line. */
static struct text format_rate(const struct result *row, bool by_host, bool is_roomy)
{
    if (!row || !result_has_rate(row))
        return text_of("%s", row && has_failed(row) ? "x" : ".");
    double gbps = result_gbps_by(row, by_host).median;
    if (gbps == 0)
        return text_of("?");
    return gbps < 1 ? format_amount(gbps) : text_of("%.*f", is_roomy || gbps < 9.95, gbps);
}

static void add_cell(struct table *table, const struct result *row, bool by_host, bool is_roomy,
                     bool in_colour)
{
    static const char *const COLOURS[] = {"\033[30;42m", "\033[30;43m", "\033[97;41m"};
    double share = row ? 1 - row->loss.value : 1;
    int heat = (share < WARM_SHARE) + (share < COLD_SHARE);
    bool is_coloured = in_colour && row && row->loss.is_set;
    struct text cell = text_of("%s%s", row && row->is_choice.value != 0 ? "*" : "",
                               format_rate(row, by_host, is_roomy).text);
    table_add(table, "\t%s%3s%s", is_coloured ? COLOURS[heat] : "", cell.text,
              is_coloured ? "\033[0m" : "");
}

static void print_map(const struct run_context *run, struct shape shape, bool in_colour, FILE *out)
{
    const struct result_list *rows = &run->results.rows;
    const size_t least_lines_between_headings = 3;
    uint64_t first_engine = MACHINE_MAX_ENGINES;
    uint64_t end_engine = 0;
    FOR_EACH_ROW (row, rows) {
        if (row->settings.engine_count == 0)
            continue;
        first_engine = min_u64(first_engine, row->settings.engines[0]);
        end_engine = max_u64(end_engine, row->settings.engines[0] + 1U);
    }
    bool by_host = goes_by_host(rows);
    fprintf(out, "\nGB/s by the %s clock, copying %s on each SDMA engine%s\n",
            by_host ? "host's" : "GPU's", format_blocks(shape).text,
            submitter_phrase(run->options));
    struct table table = {.layout = "l|r"};
    size_t line_count = least_lines_between_headings;
    const struct node *executor = NULL;
    struct line line;
    for (size_t next = 0; next_line(rows, shape, &next, &line); line_count++) {
        if (line.first->resolved.executor != executor &&
            line_count >= least_lines_between_headings) {
            table_add(&table, "\nengine");
            for (uint64_t engine = first_engine; engine < end_engine; engine++)
                table_add(&table, "\t%" PRIu64, engine);
            table_add(&table, "\tloss\n");
            line_count = 0;
        }
        executor = line.first->resolved.executor;
        table_add(&table, "%s", line.first->route);
        if (line.first->settings.engine_count == 0) {
            table_add(&table, "\t" SPAN "%.60s\n", line.first->reason);
            continue;
        }
        for (uint64_t engine = first_engine; engine < end_engine; engine++)
            add_cell(&table, line.cells[engine], by_host,
                     end_engine <= first_engine + MOST_ROOMY_ENGINES, in_colour);
        if (choice_loses(&line))
            table_add(&table, "\t%.0f%%\n", 100 * line.choice->loss.value);
        else
            table_add(&table, "\t%s\n", has_measured_choice(&line) ? "0%" : "?");
    }
    table_print(&table, out);
}

/* Keeps the list in falling order of loss. */
static void rank_loss(struct line *ranked, size_t *count, const struct line *line)
{
    size_t at = *count;
    while (at > 0 && loss_of(&ranked[at - 1], ranked[at - 1].choice) < loss_of(line, line->choice))
        at--;
    if (at == MOST_LOSSES_NAMED)
        return;
    *count = min_u64(*count + 1, MOST_LOSSES_NAMED);
    memmove(ranked + at + 1, ranked + at, (*count - at - 1) * sizeof *ranked);
    ranked[at] = *line;
}

static void print_against_best(const struct line *line, const struct result *row, FILE *out)
{
    fprintf(out, "  %-12s engine %2u gives %6s GB/s, %2.0f%% less than engine %2u with %6s\n",
            row->route, row->settings.engines[0], format_amount(gbps_of(row)).text,
            100 * loss_of(line, row), line->best->settings.engines[0],
            format_amount(gbps_of(line->best)).text);
}

static void print_verdict(const struct run_context *run, struct shape shape, FILE *out)
{
    const struct result_list *rows = &run->results.rows;
    struct line ranked[MOST_LOSSES_NAMED];
    struct line widest = {0};
    struct line line;
    size_t ranked_count = 0;
    size_t judged_count = 0;
    size_t losing_count = 0;
    for (size_t next = 0; next_line(rows, shape, &next, &line);) {
        judged_count += has_measured_choice(&line);
        losing_count += choice_loses(&line);
        if (choice_loses(&line))
            rank_loss(ranked, &ranked_count, &line);
        if (line.best &&
            (!widest.best || loss_of(&line, line.worst) > loss_of(&widest, widest.worst)))
            widest = line;
    }
    if (judged_count > 0)
        fprintf(out, "\nThe chosen engine is as fast as any on %zu of %s.%s\n",
                judged_count - losing_count, format_count(judged_count, "route").text,
                losing_count ? " It loses most on:" : "");
    for (size_t i = 0; i < ranked_count; i++)
        print_against_best(&ranked[i], ranked[i].choice, out);
    if (widest.best && loss_of(&widest, widest.worst) > 1 - WARM_SHARE) {
        fputs("The widest gap between two engines:\n", out);
        print_against_best(&widest, widest.worst, out);
    }
    if (losing_count == 0)
        return;
    char advice[160] = "'sdmabench tune";
    if (engines_method(run->options) == METHOD_SDMA_GPU)
        TEXT_APPEND(advice, " --method sdma-gpu");
    if (shape.block_count > 1)
        TEXT_APPEND(advice, " --batch %u", shape.block_count);
    TEXT_APPEND(advice, " --save FILE' writes the better choices to a file for --tuning.");
    print_wrapped(out, "", 0, advice);
}

/* Says what each x stands for. The notes that follow have the routes and the details. */
static void print_failures(const struct run_context *run, FILE *out)
{
    static const char *const FAILURES[STATUS_COUNT] = {
        [STATUS_CORRUPT] = "wrong data",
        [STATUS_HUNG] = "a hang",
        [STATUS_FAILED] = "an error",
        [STATUS_BUSY] = "no free queue slot",
    };
    for (size_t gpu = 0; gpu < run->machine.gpu_count; gpu++) {
        uint64_t masks[STATUS_COUNT] = {0};
        FOR_EACH_ROW (row, &run->results.rows)
            if (has_failed(row) && row->settings.engine_count > 0 &&
                row->resolved.executor == run->machine.gpus[gpu])
                masks[row->status] |= UINT64_C(1) << row->settings.engines[0];
        for (enum status status = 0; status < STATUS_COUNT; status++)
            if (masks[status] && FAILURES[status])
                print_wrapped(out, "x", LEGEND_COLUMNS,
                              text_of("%s on gpu%zu, engine%s %s", FAILURES[status], gpu,
                                      plural((size_t)__builtin_popcountll(masks[status])),
                                      engine_mask_text(masks[status]).text)
                                  .text);
    }
}

static void print_legend(const struct run_context *run, bool in_colour, FILE *out)
{
    bool has_untimed = false;
    FOR_EACH_ROW (row, &run->results.rows)
        has_untimed |= result_has_only_host_rate(row);
    fputs("\n*     the engine that sdmabench chooses for the route\n"
          "loss  how much slower it is than the fastest engine; ? if that is not known\n"
          ".     not tried\n",
          out);
    if (has_untimed)
        fputs("?     not ranked, since the GPU's clock is unusable\n", out);
    print_failures(run, out);
    if (in_colour)
        fprintf(out, "Yellow is under %.0f%% of the route's best rate, and red is under %.0f%%.\n",
                100 * WARM_SHARE, 100 * COLD_SHARE);
}

void map_conclude(struct run_context *run)
{
    json_t *choices = json_array();
    struct line line;
    for (size_t i = 0; i < sweep_shape_count(&run->sweep); i++)
        for (size_t next = 0;
             next_line(&run->results.rows, sweep_shape_at(&run->sweep, i), &next, &line);)
            conclude_line(&line, choices);
    json_object_set_new(run->document, "choices", choices);
}

void map_print(const struct run_context *run, FILE *out)
{
    bool in_colour = !run->options->output_path && terminal_takes_colour(STDOUT_FILENO);
    for (size_t i = 0; i < sweep_shape_count(&run->sweep); i++) {
        print_map(run, sweep_shape_at(&run->sweep, i), in_colour, out);
        if (i == 0)
            print_legend(run, in_colour, out);
        print_verdict(run, sweep_shape_at(&run->sweep, i), out);
    }
}
