#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "commands/engines/engines.h"
#include "output/table.h"
#include "output/table_parts.h"
#include "result/rounds.h"

#define LEAST_SLOWING 0.03

enum {
    MOST_PAIRS_NAMED = 40
};

struct pair {
    const struct result *alone[2];
    struct result *together[2];
    bool by_host;
};

/* Its members are NULL where the run stopped before them. */
static struct pair pair_in(const struct row_group *set, bool by_host)
{
    struct pair pair = {.by_host = by_host};
    FOR_EACH_MEMBER (row, set) {
        if (row->trial == PAIR_TOGETHER)
            pair.together[pair.together[0] != NULL] = row;
        else
            pair.alone[row->trial == PAIR_SECOND_ALONE] = row;
    }
    return pair;
}

static struct summary rate_of(const struct pair *pair, const struct result *row)
{
    return result_gbps_by(row, pair->by_host);
}

/* Two routes that were put in different waves never met. */
static bool is_measured(const struct pair *pair)
{
    for (size_t i = 0; i < 2; i++)
        if (!pair->alone[i] || !pair->together[i] || rate_of(pair, pair->alone[i]).median == 0 ||
            rate_of(pair, pair->together[i]).median == 0 || pair->together[i]->wave_count > 1)
            return false;
    return true;
}

static struct ratio share_kept(const struct pair *pair, size_t side)
{
    return result_ratio(pair->together[side], pair->alone[side], pair->by_host);
}

static double loss_of(const struct pair *pair, size_t side)
{
    return 1 - share_kept(pair, side).value;
}

static bool is_slowed(const struct pair *pair, size_t side)
{
    return ratio_loses(share_kept(pair, side), LEAST_SLOWING);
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
        gbps[i] = rate_of(pair, pair->alone[i]).median;
        gbps[2 + i] = rate_of(pair, pair->together[i]).median;
    }
    return json_pack("{s[ss] s[ff] s[ff] s[ff] sb sb sb}", "routes", pair->alone[0]->route,
                     pair->alone[1]->route, "alone_device_gbps", gbps[0], gbps[1],
                     "together_device_gbps", gbps[2], gbps[3], "loss", loss_of(pair, 0),
                     loss_of(pair, 1), "slowed", is_slowed(pair, 0) || is_slowed(pair, 1),
                     "shares_engine", shares_engine(pair), "shares_link", shares_link(pair));
}

static struct text describe_loss(const struct pair *pair, size_t side)
{
    struct text cell = {"? "};
    if (!is_measured(pair))
        return cell;
    char mark = " elb"[shares_engine(pair) + 2 * shares_link(pair)];
    if (share_kept(pair, side).low == 0) /* one copy tells nothing of the noise */
        return cell;
    if (is_slowed(pair, side))
        TEXT_FORMAT(cell.text, "%.0f%c", fmin(99, 100 * loss_of(pair, side)), mark);
    else
        TEXT_FORMAT(cell.text, ".%c", mark);
    return cell;
}

static void print_grid(const struct result_list *rows, size_t route_count, bool by_host, FILE *out)
{
    static struct text cells[PAIRED_ROUTE_LIMIT][PAIRED_ROUTE_LIMIT];
    const struct result *routes[PAIRED_ROUTE_LIMIT] = {0};
    struct row_group set = {.matches = rows_share_set};
    for (size_t first = 0; first < route_count; first++) {
        for (size_t second = first + 1; second < route_count && row_group_next(&set, rows);
             second++) {
            struct pair pair = pair_in(&set, by_host);
            routes[first] = pair.alone[0] ? pair.alone[0] : routes[first];
            routes[second] = pair.alone[1] ? pair.alone[1] : routes[second];
            cells[first][second] = describe_loss(&pair, 0);
            cells[second][first] = describe_loss(&pair, 1);
        }
    }
    struct table table = {.layout = "rlrr|r"};
    table_add(&table, "\n\troute\tengine\tGB/s");
    for (size_t column = 0; column < route_count; column++)
        table_add(&table, "\t%2zu ", column + 1);
    for (size_t line = 0; line < route_count; line++) {
        const struct result *row = routes[line];
        if (row)
            table_add(&table, "\n%zu\t%s\t%s\t%s", line + 1, row->route,
                      format_engines(&row->settings).text,
                      format_rate_or_status(row, result_gbps_by(row, by_host).median).text);
        for (size_t column = 0; row && column < route_count; column++)
            table_add(&table, "\t%s", cells[line][column].text);
    }
    table_print(&table, out);
}

static void print_slowed_pairs(const struct result_list *rows, bool by_host, FILE *out)
{
    static const char *const CAUSES[] = {"share neither engine nor link", "share an engine",
                                         "share a link", "share an engine and a link"};
    size_t measured_count = 0;
    size_t slowed_count = 0;
    fputc('\n', out);
    FOR_EACH_GROUP (set, rows, rows_share_set) {
        struct pair pair = pair_in(&set, by_host);
        measured_count += is_measured(&pair);
        if (!is_measured(&pair) || !(is_slowed(&pair, 0) || is_slowed(&pair, 1)) ||
            ++slowed_count > MOST_PAIRS_NAMED)
            continue;
        fprintf(out, "%-11s and %-11s lose %2.0f%% and %2.0f%%; they %s\n", pair.alone[0]->route,
                pair.alone[1]->route, 100 * fmax(0, loss_of(&pair, 0)),
                100 * fmax(0, loss_of(&pair, 1)),
                CAUSES[shares_engine(&pair) + 2 * shares_link(&pair)]);
    }
    fprintf(out, "The routes slow each other in %zu of %s.%s\n", slowed_count,
            format_count(measured_count, "pair").text,
            slowed_count > MOST_PAIRS_NAMED ? " --format json lists them all." : "");
}

void contention_conclude(struct run_context *run)
{
    json_t *pairs = json_array();
    bool by_host = goes_by_host(&run->results.rows);
    FOR_EACH_GROUP (set, &run->results.rows, rows_share_set) {
        struct pair pair = pair_in(&set, by_host);
        if (!is_measured(&pair))
            continue;
        if (!by_host)
            json_array_append_new(pairs, pair_json(&pair));
        for (size_t side = 0; side < 2; side++) {
            TEXT_FORMAT(pair.together[side]->beside, "%s", pair.alone[1 - side]->route);
            pair.together[side]->loss = some(loss_of(&pair, side));
        }
    }
    json_object_set_new(run->document, "contention", pairs);
}

void contention_print(const struct run_context *run, FILE *out)
{
    bool by_host = goes_by_host(&run->results.rows);
    fprintf(out,
            "\nEach cell is how much slower, in percent, the row's route gets while the route\n"
            "with the column's number also runs.\nRates are by the %s clock, copying %s%s.\n",
            by_host ? "host's" : "GPU's", format_blocks(sweep_shape_at(&run->sweep, 0)).text,
            submitter_phrase(run->options));
    print_grid(&run->results.rows, run->routes.count, by_host, out);
    fputs("\n.  no slower, within the noise     ?  not measured\n"
          "The two routes share:  e  an engine    l  a link    b  both\n",
          out);
    print_slowed_pairs(&run->results.rows, by_host, out);
}
