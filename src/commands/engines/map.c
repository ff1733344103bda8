#include "commands/engines/map.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define LEAST_LOSS 0.02
#define WARM_SHARE 0.95 /* of the route's best rate */
#define COLD_SHARE 0.5

enum {
    ENGINES_PER_BLOCK = 16,
    MOST_LOSSES_NAMED = 8
};

/* One route at one size. */
struct line {
    const struct result *first;
    const struct result *cells[MACHINE_MAX_ENGINES];
    const struct result *choice;
    const struct result *best;
    const struct result *worst;
};

static double gbps_of(const struct result *row)
{
    return result_judged_gbps(row).median;
}

/* Gathers the set that starts at *next, and moves that on. False after the last. */
static bool next_line(const struct result_list *rows, uint64_t bytes, size_t *next,
                      struct line *line)
{
    if (*next == rows->count)
        return false;
    *line = (struct line){.first = &rows->items[*next]};
    for (; *next < rows->count && rows->items[*next].set == line->first->set; ++*next) {
        const struct result *row = &rows->items[*next];
        if (row->bytes != bytes || row->settings.engine_count == 0)
            continue;
        line->cells[row->settings.engines[0]] = row;
        if (row->tag == ENGINE_IS_CHOICE)
            line->choice = row;
        if (!result_has_rate(row))
            continue;
        if (!line->best || gbps_of(row) > gbps_of(line->best))
            line->best = row;
        if (!line->worst || gbps_of(row) < gbps_of(line->worst))
            line->worst = row;
    }
    return true;
}

static bool has_measured_choice(const struct line *line)
{
    return line->choice && line->best && result_has_rate(line->choice);
}

static double loss_of(const struct line *line, const struct result *row)
{
    return 1 - gbps_of(row) / gbps_of(line->best);
}

static bool choice_loses(const struct line *line)
{
    return has_measured_choice(line) && summary_beats(result_judged_gbps(line->best),
                                                      result_judged_gbps(line->choice), LEAST_LOSS);
}

static void add_line_json(const struct result_list *rows, const struct line *line, json_t *document)
{
    for (size_t engine = 0; engine < MACHINE_MAX_ENGINES; engine++) {
        const struct result *row = line->cells[engine];
        if (!row)
            continue;
        json_t *object =
            json_array_get(json_object_get(document, "results"), (size_t)(row - rows->items));
        json_object_set_new(object, "is_choice", json_boolean(row == line->choice));
        json_object_set_new(object, "is_best", json_boolean(row == line->best));
        if (result_has_rate(row))
            json_object_set_new(object, "loss", json_real(loss_of(line, row)));
    }
    if (!has_measured_choice(line))
        return;
    const struct result *choice = line->choice;
    json_array_append_new(json_object_get(document, "choices"),
                          json_pack("{ss sI ss si sf si sf sf sb}", "route", choice->route, "bytes",
                                    (json_int_t)choice->bytes, "rule", choice->rule, "engine",
                                    choice->settings.engines[0], "device_gbps", gbps_of(choice),
                                    "best_engine", line->best->settings.engines[0],
                                    "best_device_gbps", gbps_of(line->best), "loss",
                                    loss_of(line, choice), "beyond_noise", choice_loses(line)));
}

struct layout {
    uint32_t first_engine;
    uint32_t end_engine;
    int route_columns;
    int cell_columns; /* with the mark */
    bool in_colour;
};

static struct cell format_rate(const struct result *row, int columns)
{
    static const char *const SHORT_STATUSES[STATUS_COUNT] = {
        [STATUS_CORRUPT] = "BAD", [STATUS_HUNG] = "HNG",        [STATUS_FAILED] = "ERR",
        [STATUS_BUSY] = "FUL",    [STATUS_UNAVAILABLE] = "n/a",
    };
    struct cell cell = {"."};
    if (!row)
        return cell;
    double gbps = gbps_of(row);
    if (!result_has_rate(row))
        TEXT_FORMAT(cell.text, "%s", SHORT_STATUSES[row->status]);
    else if (columns > 4 || gbps < 9.95)
        TEXT_FORMAT(cell.text, "%.1f", gbps);
    else
        TEXT_FORMAT(cell.text, gbps < 999.5 ? "%.0f" : "%.0fk", gbps < 999.5 ? gbps : gbps / 1000);
    return cell;
}

static void print_cell(const struct line *line, const struct result *row,
                       const struct layout *layout, FILE *out)
{
    static const char MARKS[] = " -!";
    static const char *const COLOURS[] = {"\033[30;42m", "\033[30;43m", "\033[97;41m"};
    bool has_rate = row && result_has_rate(row);
    double share = has_rate ? 1 - loss_of(line, row) : 1;
    int heat = (share < WARM_SHARE) + (share < COLD_SHARE);
    bool is_coloured = layout->in_colour && has_rate;
    fprintf(out, "%s%*s%c%s", is_coloured ? COLOURS[heat] : "", layout->cell_columns - 1,
            format_rate(row, layout->cell_columns).text,
            row && row == line->choice ? '*' : MARKS[heat], is_coloured ? "\033[0m" : "");
}

static void print_line(const struct line *line, const struct layout *layout, FILE *out)
{
    fprintf(out, "%-*s", layout->route_columns, line->first->route);
    if (line->first->settings.engine_count == 0) {
        fprintf(out, " %.60s\n", line->first->reason);
        return;
    }
    for (uint32_t engine = layout->first_engine; engine < layout->end_engine; engine++)
        print_cell(line, line->cells[engine], layout, out);
    if (choice_loses(line))
        fprintf(out, "%4.0f%%\n", 100 * loss_of(line, line->choice));
    else
        fprintf(out, "%5s\n", has_measured_choice(line) ? "0" : "?");
}

static void print_block(const struct result_list *rows, uint64_t bytes, const struct layout *layout,
                        FILE *out)
{
    const size_t least_lines_between_headings = 3;
    size_t line_count = least_lines_between_headings;
    const struct node *executor = NULL;
    struct line line;
    for (size_t next = 0; next_line(rows, bytes, &next, &line); line_count++) {
        if (line.first->resolved.executor != executor &&
            line_count >= least_lines_between_headings) {
            fprintf(out, "\n%-*s", layout->route_columns, "engine");
            for (uint32_t engine = layout->first_engine; engine < layout->end_engine; engine++)
                fprintf(out, "%*u ", layout->cell_columns - 1, engine);
            fputs(" loss\n", out);
            line_count = 0;
        }
        executor = line.first->resolved.executor;
        print_line(&line, layout, out);
    }
}

static void print_map(const struct result_list *rows, uint64_t bytes, bool in_colour, FILE *out)
{
    struct layout layout = {MACHINE_MAX_ENGINES, 0, .route_columns = 10, .in_colour = in_colour};
    for (const struct result *row = rows->items; row < rows->items + rows->count; row++) {
        layout.route_columns = (int)max_u64((uint64_t)layout.route_columns, strlen(row->route));
        if (row->settings.engine_count == 0)
            continue;
        layout.first_engine = (uint32_t)min_u64(layout.first_engine, row->settings.engines[0]);
        layout.end_engine = (uint32_t)max_u64(layout.end_engine, row->settings.engines[0] + 1U);
    }
    uint32_t end_engine = layout.end_engine;
    layout.cell_columns = end_engine > layout.first_engine + ENGINES_PER_BLOCK / 2 ? 4 : 8;
    fprintf(out, "\nGB/s by the GPU's clock, copying %s on each SDMA engine\n",
            format_size(bytes).text);
    do {
        layout.end_engine = (uint32_t)min_u64(end_engine, layout.first_engine + ENGINES_PER_BLOCK);
        print_block(rows, bytes, &layout, out);
        layout.first_engine += ENGINES_PER_BLOCK;
    } while (layout.first_engine < end_engine);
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

static void print_verdict(const struct result_list *rows, uint64_t bytes, FILE *out)
{
    struct line ranked[MOST_LOSSES_NAMED];
    struct line widest = {0};
    struct line line;
    size_t ranked_count = 0;
    size_t judged_count = 0;
    size_t losing_count = 0;
    for (size_t next = 0; next_line(rows, bytes, &next, &line);) {
        judged_count += has_measured_choice(&line);
        losing_count += choice_loses(&line);
        if (choice_loses(&line))
            rank_loss(ranked, &ranked_count, &line);
        if (line.best &&
            (!widest.best || loss_of(&line, line.worst) > loss_of(&widest, widest.worst)))
            widest = line;
    }
    if (judged_count > 0)
        fprintf(out, "\nThe rule's choice is as fast as any on %zu of %zu route%s.%s\n",
                judged_count - losing_count, judged_count, judged_count == 1 ? "" : "s",
                losing_count ? " It loses most on:" : "");
    for (size_t i = 0; i < ranked_count; i++)
        print_against_best(&ranked[i], ranked[i].choice, out);
    if (widest.best && loss_of(&widest, widest.worst) > 1 - WARM_SHARE) {
        fputs("The wrong engine costs most on:\n", out);
        print_against_best(&widest, widest.worst, out);
    }
    if (losing_count > 0)
        fputs("'sdmabench tune --save FILE' writes the better choices to a file for --tuning.\n",
              out);
}

static void print_legend(const struct result_list *rows, FILE *out)
{
    bool has_failure = false;
    for (size_t i = 0; i < rows->count; i++)
        has_failure |=
            !result_has_rate(&rows->items[i]) && rows->items[i].status != STATUS_UNAVAILABLE;
    fprintf(out,
            "\n* the rule's choice   - under %.0f%% of the route's best   ! under half of it\n"
            ". not tried           loss: the choice against the best, where beyond the noise\n",
            100 * WARM_SHARE);
    if (has_failure)
        fputs("BAD wrong data        HNG hung   ERR failed   FUL no free queue slot\n", out);
}

void engine_report(const struct result_list *rows, const uint64_t *sizes_bytes, size_t size_count,
                   bool in_colour, json_t *document, FILE *table)
{
    json_object_set_new(document, "choices", json_array());
    for (size_t size = 0; size < size_count; size++) {
        struct line line;
        for (size_t next = 0; next_line(rows, sizes_bytes[size], &next, &line);)
            add_line_json(rows, &line, document);
        if (!table)
            continue;
        print_map(rows, sizes_bytes[size], in_colour, table);
        if (size == 0)
            print_legend(rows, table);
        print_verdict(rows, sizes_bytes[size], table);
    }
}
