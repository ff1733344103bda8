#include "commands/engines/contention.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define LEAST_SLOWING 0.03

enum {
    ROUTES_PER_BLOCK = 13,
    MOST_PAIRS_NAMED = 40
};

struct pair {
    size_t numbers[2];
    const struct result *alone[2];
    const struct result *together[2];
};

struct grid {
    size_t route_count;
    const struct result *routes[PAIRED_ROUTE_LIMIT];
    char cells[PAIRED_ROUTE_LIMIT][PAIRED_ROUTE_LIMIT][8];
};

/* Gathers the set that starts at *next, and moves that on. False after the last. */
static bool next_pair(const struct result_list *rows, size_t *next, struct pair *pair)
{
    if (*next == rows->count)
        return false;
    const struct result *first = &rows->items[*next];
    uint32_t number = first->tag / PAIR_PART_COUNT;
    *pair = (struct pair){.numbers = {number / PAIRED_ROUTE_LIMIT, number % PAIRED_ROUTE_LIMIT}};
    for (; *next < rows->count && rows->items[*next].set == first->set; ++*next) {
        const struct result *row = &rows->items[*next];
        enum pair_part part = row->tag % PAIR_PART_COUNT;
        if (part == PAIR_TOGETHER)
            pair->together[pair->together[0] != NULL] = row;
        else
            pair->alone[part == PAIR_SECOND_ALONE] = row;
    }
    return true;
}

/* Two routes that were put in different waves never met. */
static bool is_measured(const struct pair *pair)
{
    for (size_t i = 0; i < 2; i++)
        if (!pair->alone[i] || !pair->together[i] || !result_has_rate(pair->alone[i]) ||
            !result_has_rate(pair->together[i]) || pair->together[i]->wave_count > 1)
            return false;
    return true;
}

static double loss_of(const struct pair *pair, size_t side)
{
    return 1 - result_judged_gbps(pair->together[side]).median /
                   result_judged_gbps(pair->alone[side]).median;
}

static bool is_slowed(const struct pair *pair, size_t side)
{
    return summary_beats(result_judged_gbps(pair->alone[side]),
                         result_judged_gbps(pair->together[side]), LEAST_SLOWING);
}

static bool shares_engine(const struct pair *pair)
{
    const struct result *a = pair->alone[0];
    const struct result *b = pair->alone[1];
    for (size_t i = 0; a->resolved.executor == b->resolved.executor && i < a->settings.engine_count;
         i++)
        if (memchr(b->settings.engines, a->settings.engines[i], b->settings.engine_count))
            return true;
    return false;
}

/* A card's partitions use its links, and every NUMA node is behind its one host link. */
static int64_t link_end(const struct node *gpu)
{
    return gpu ? (int64_t)gpu->package : -1;
}

/* In the same direction: each direction of a link has its own wires. */
static bool shares_link(const struct pair *pair)
{
    const struct resolved_route *a = &pair->alone[0]->resolved;
    const struct resolved_route *b = &pair->alone[1]->resolved;
    return link_end(a->source_gpu) != link_end(a->destination_gpu) &&
           link_end(a->source_gpu) == link_end(b->source_gpu) &&
           link_end(a->destination_gpu) == link_end(b->destination_gpu);
}

static json_t *pair_json(const struct pair *pair)
{
    double gbps[4];
    for (size_t i = 0; i < 2; i++) {
        gbps[i] = result_judged_gbps(pair->alone[i]).median;
        gbps[2 + i] = result_judged_gbps(pair->together[i]).median;
    }
    return json_pack("{s[ss] s[ff] s[ff] s[ff] sb sb sb}", "routes", pair->alone[0]->route,
                     pair->alone[1]->route, "alone_device_gbps", gbps[0], gbps[1],
                     "together_device_gbps", gbps[2], gbps[3], "loss", loss_of(pair, 0),
                     loss_of(pair, 1), "slowed", is_slowed(pair, 0) || is_slowed(pair, 1),
                     "shares_engine", shares_engine(pair), "shares_link", shares_link(pair));
}

static void fill_grid(const struct result_list *rows, struct grid *grid)
{
    struct pair pair;
    memset(grid, 0, sizeof *grid);
    for (size_t next = 0; next_pair(rows, &next, &pair);) {
        for (size_t side = 0; side < 2; side++) {
            size_t number = pair.numbers[side];
            char (*cell)[8] = &grid->cells[number][pair.numbers[1 - side]];
            grid->route_count = max_u64(grid->route_count, number + 1);
            if (pair.alone[side])
                grid->routes[number] = pair.alone[side];
            if (!is_measured(&pair)) {
                TEXT_FORMAT(*cell, "? ");
                continue;
            }
            char mark = " elb"[shares_engine(&pair) + 2 * shares_link(&pair)];
            if (is_slowed(&pair, side))
                TEXT_FORMAT(*cell, "%.0f%c", fmin(99, 100 * loss_of(&pair, side)), mark);
            else
                TEXT_FORMAT(*cell, ".%c", mark);
        }
    }
}

static void print_grid(const struct grid *grid, size_t first, FILE *out)
{
    size_t end = min_u64(grid->route_count, first + ROUTES_PER_BLOCK);
    fprintf(out, "\n   %-11s %6s %6s ", "route", "engine", "GB/s");
    for (size_t column = first; column < end; column++)
        fprintf(out, "%3zu ", column + 1);
    fputc('\n', out);
    for (size_t line = 0; line < grid->route_count; line++) {
        const struct result *row = grid->routes[line];
        if (!row)
            continue;
        fprintf(out, "%2zu %-11s %6.6s %6.6s ", line + 1, row->route,
                format_engines(&row->settings).text,
                format_rate_or_status(row, result_judged_gbps(row).median).text);
        for (size_t column = first; column < end; column++)
            fprintf(out, "%4s", grid->cells[line][column]);
        fputc('\n', out);
    }
}

static void print_slowed_pairs(const struct result_list *rows, FILE *out)
{
    static const char *const CAUSES[] = {"share neither engine nor link", "share an engine",
                                         "share a link", "share an engine and a link"};
    size_t measured_count = 0;
    size_t slowed_count = 0;
    struct pair pair;
    fputc('\n', out);
    for (size_t next = 0; next_pair(rows, &next, &pair);) {
        measured_count += is_measured(&pair);
        if (!is_measured(&pair) || !(is_slowed(&pair, 0) || is_slowed(&pair, 1)) ||
            ++slowed_count > MOST_PAIRS_NAMED)
            continue;
        fprintf(out, "%-11s and %-11s lose %2.0f%% and %2.0f%%; they %s\n", pair.alone[0]->route,
                pair.alone[1]->route, 100 * fmax(0, loss_of(&pair, 0)),
                100 * fmax(0, loss_of(&pair, 1)),
                CAUSES[shares_engine(&pair) + 2 * shares_link(&pair)]);
    }
    fprintf(out, "%zu of %zu pairs slow each other.%s\n", slowed_count, measured_count,
            slowed_count > MOST_PAIRS_NAMED ? " --format json lists them all." : "");
}

void contention_report(const struct result_list *rows, json_t *document, FILE *table)
{
    json_t *pairs = json_array();
    json_t *objects = json_object_get(document, "results");
    struct pair pair;
    for (size_t next = 0; next_pair(rows, &next, &pair);) {
        if (!is_measured(&pair))
            continue;
        json_array_append_new(pairs, pair_json(&pair));
        for (size_t side = 0; side < 2; side++) {
            json_t *object = json_array_get(objects, (size_t)(pair.together[side] - rows->items));
            json_object_set_new(object, "beside", json_string(pair.alone[1 - side]->route));
            json_object_set_new(object, "loss", json_real(loss_of(&pair, side)));
        }
    }
    json_object_set_new(document, "contention", pairs);
    if (!table || rows->count == 0)
        return;
    static struct grid grid;
    fill_grid(rows, &grid);
    fprintf(table,
            "\nThe percentage of its rate that a row's route loses while a column's route runs,\n"
            "by the GPU's clock, copying %s\n",
            format_size(rows->items->bytes).text);
    for (size_t first = 0; first < grid.route_count; first += ROUTES_PER_BLOCK)
        print_grid(&grid, first, table);
    fputs("\n. within the noise   ? not measured   they share: e an engine, l a link, b both\n",
          table);
    print_slowed_pairs(rows, table);
}
