/* From runs and changes to a verdict on each host, and its cause in one line. */
#include "base/memory.h"
#include "commands/compare/comparison.h"

enum {
    MOST_CAUSES_IN_LINE = 3,
    MOST_MESSAGE_BYTES_IN_LINE = 100
};

/* From the worst. The first few make a node bad. */
static const char *const VERDICTS[] = {"fail",       "slower", "no report",    "unavailable",
                                       "incomplete", "busy",   "not repeated", "warning",
                                       "pass",       NULL};
enum {
    VERDICT_FAIL,
    VERDICT_SLOWER,
    VERDICT_NO_REPORT,
    VERDICT_UNAVAILABLE,
    VERDICT_NOT_REPEATED = 6,
    VERDICT_WARNING,
    VERDICT_PASS
};

static const char *const PROBLEMS[] = {"hung", "failed", "corrupt", "missing", "slow", NULL};

/* Changes of one run that are alike: in class of link, method, clock, and within a factor of two.
 */
struct group {
    const struct change *first;
    size_t count;
    double sum;
    json_t *entry;
};

struct host {
    const char *name;
    size_t order; /* in which it was first seen */
    size_t verdict;
    size_t problem; /* the worst among its faults */
    double worst_change;
    bool has_run_after;
    json_t *files;
    json_t *faults;
    json_t *warnings;
    struct group *groups;
    size_t group_count;
    size_t group_capacity;
};

struct hosts {
    struct host *items;
    size_t count;
    size_t capacity;
    json_t *places; /* by name */
};

static struct host *host_named(struct hosts *hosts, const char *name)
{
    const json_t *place = json_object_get(hosts->places, name);
    if (place)
        return &hosts->items[json_integer_value(place)];
    json_object_set_new_nocheck(hosts->places, name, json_integer((json_int_t)hosts->count));
    struct host *host = APPEND(hosts->items, hosts->count, hosts->capacity);
    *host = (struct host){name,
                          hosts->count,
                          VERDICT_PASS,
                          SIZE_MAX,
                          .files = json_array(),
                          .faults = json_array(),
                          .warnings = json_array()};
    return host;
}

static void add_run(struct host *host, const struct run_summary *run)
{
    json_array_append_new(host->files, json_printable(run->path));
    host->has_run_after |= !run->is_before;
    if (run->is_superseded)
        return;
    /* A verdict that a later release has added is not taken for a pass. */
    size_t verdict = name_index(VERDICTS, run->verdict);
    host->verdict = min_u64(host->verdict, VERDICTS[verdict] ? verdict : VERDICT_UNAVAILABLE);
    json_array_extend(host->warnings, run->warnings);
    host->verdict =
        min_u64(host->verdict, json_array_size(run->warnings) > 0 ? VERDICT_WARNING : VERDICT_PASS);
    json_t *fault;
    FOR_EACH_IN (fault, run->faults) {
        size_t problem = name_index(PROBLEMS, saved_text(fault, "problem"));
        json_array_insert(host->faults, problem < host->problem ? 0 : json_array_size(host->faults),
                          fault);
        host->problem = min_u64(host->problem, problem);
    }
}

static bool are_alike(const struct change *a, const struct change *b)
{
    double ratio = change_fraction(a) / change_fraction(b);
    return a->run == b->run && a->clock == b->clock && a->row->link == b->row->link &&
           a->row->method == b->row->method && ratio > 0.5 && ratio < 2;
}

static void add_change(struct host *host, const struct change *change, json_t *entry)
{
    if (change->is_regression && change->gbps == 0) {
        host->verdict = min_u64(host->verdict, VERDICT_UNAVAILABLE);
        if (json_array_size(host->faults) == 0)
            json_array_append_new(host->faults,
                                  json_pack("{ss sO sO ss}", "part", "route", "name",
                                            json_object_get(entry, "route"), "problem",
                                            json_object_get(entry, "status"), "message", ""));
    }
    if (change->gbps == 0)
        return;
    host->verdict = min_u64(host->verdict, change->is_regression ? VERDICT_SLOWER : VERDICT_PASS);
    host->worst_change = fmin(host->worst_change, change_fraction(change));
    size_t place = 0;
    while (place < host->group_count && !are_alike(host->groups[place].first, change))
        place++;
    if (place == host->group_count)
        *APPEND(host->groups, host->group_count, host->group_capacity) =
            (struct group){change, .entry = json_string("")};
    host->groups[place].count++;
    host->groups[place].sum += change_fraction(change);
    json_object_set(entry, "group", host->groups[place].entry);
}

/* "all host links -7.5%". */
static struct text describe_group(const struct comparison *comparison, const struct group *group)
{
    const struct names *names = &comparison->names;
    const struct run_summary *run = &comparison->runs[group->first->run];
    const struct row_summary *like = group->first->row;
    size_t all_count = 0;
    for (const struct row_summary *row = run->rows; row < run->rows + run->row_count; row++)
        all_count += row->link == like->link && row->method == like->method;
    /* The rows of a check's acceptance tests are by other methods. */
    bool is_check = strcmp(run->command, "check") == 0 &&
                    strcmp(name_text(names, like->method), METHOD_NAMES[METHOD_SDMA]) == 0;
    struct text text =
        group->count == all_count ? text_of("all") : text_of("%zu of %zu", group->count, all_count);
    TEXT_APPEND(text.text, " %s %s", name_text(names, like->link),
                is_check && strcmp(name_text(names, like->link), "local") != 0 ? "links"
                                                                               : "copies");
    if (group->count == 1)
        text = text_of("%s", name_text(names, like->route));
    if (!is_check)
        TEXT_APPEND(text.text, " by %s", name_text(names, like->method));
    TEXT_APPEND(text.text, " %+.1f%%%s", 100 * group->sum / (double)group->count,
                group->first->clock == BY_HOST ? " by the host's clock" : "");
    return text;
}

static struct text describe_fault(const json_t *fault)
{
    const char *message = saved_text(fault, "message");
    const char *peer = saved_text(fault, "peer_pci");
    struct text text = text_of("%s", saved_text(fault, "name"));
    if (saved_text(fault, "gpu")[0])
        TEXT_APPEND(text.text, " (%s%s%s)", saved_text(fault, "pci"), peer[0] ? ", " : "", peer);
    TEXT_APPEND(text.text, " %s", saved_text(fault, "problem"));
    if ((!saved_text(fault, "pci")[0] || saved_is(fault, "problem", "failed")) && message[0])
        TEXT_APPEND(text.text, ": %.*s%s", MOST_MESSAGE_BYTES_IN_LINE, message,
                    strlen(message) > MOST_MESSAGE_BYTES_IN_LINE ? "..." : "");
    return text;
}

/* A check's own diagnosis of slowness says more than the rows that show it. */
static json_t *cause_of(const struct host *host)
{
    struct text cause = {""};
    size_t count = 0;
    bool has_slow_part = false;
    const json_t *fault;
    FOR_EACH_IN (fault, host->faults) {
        has_slow_part |= saved_is(fault, "problem", "slow");
        if (count++ < MOST_CAUSES_IN_LINE)
            TEXT_APPEND(cause.text, "%s%s", count > 1 ? "; " : "", describe_fault(fault).text);
    }
    for (size_t i = 0; i < host->group_count && !has_slow_part; i++)
        if (host->groups[i].first->is_regression && count++ < MOST_CAUSES_IN_LINE)
            TEXT_APPEND(cause.text, "%s%s", count > 1 ? "; " : "",
                        json_string_value(host->groups[i].entry));
    const json_t *warning;
    FOR_EACH_IN (warning, host->warnings)
        if (count++ < MOST_CAUSES_IN_LINE)
            TEXT_APPEND(cause.text, "%s%s", count > 1 ? "; " : "", json_string_value(warning));
    if (count > MOST_CAUSES_IN_LINE)
        TEXT_APPEND(cause.text, "; %zu more", count - MOST_CAUSES_IN_LINE);
    return json_printable(cause.text);
}

static json_t *host_json(const struct comparison *comparison, const struct host *host)
{
    json_t *groups = json_array();
    for (const struct group *group = host->groups; group != host->groups + host->group_count;
         group++) {
        json_string_set(group->entry, describe_group(comparison, group).text);
        json_array_append_new(groups, json_pack("{so sI sf}", "summary", group->entry, "rows",
                                                (json_int_t)group->count, "change",
                                                group->sum / (double)group->count));
    }
    return json_pack("{ss ss sb so so so so so}", "host", host->name, "verdict",
                     VERDICTS[host->verdict], "bad", host->verdict <= VERDICT_UNAVAILABLE, "cause",
                     cause_of(host), "files", host->files, "faults", host->faults, "warnings",
                     host->warnings, "groups", groups);
}

static int worst_first(const void *a, const void *b)
{
    const struct host *left = a;
    const struct host *right = b;
    const double ranks[][2] = {{(double)left->verdict, (double)right->verdict},
                               {(double)left->problem, (double)right->problem},
                               {left->worst_change, right->worst_change},
                               {(double)left->order, (double)right->order}};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        if (ranks[i][0] != ranks[i][1])
            return ranks[i][0] < ranks[i][1] ? -1 : 1;
    return 0;
}

/* A list may have the short name of a host that calls itself by its full one, or the other way
 * round. */
static void add_expected_hosts(const struct comparison *comparison, struct hosts *hosts)
{
    json_t *reported = json_object();
    for (const struct host *host = hosts->items; host != hosts->items + hosts->count; host++) {
        if (!host->has_run_after && comparison->mode == COMPARE_BY_HOST)
            continue;
        json_object_set_new_nocheck(reported, host->name, json_true());
        struct text short_name = text_of("%.*s", (int)strcspn(host->name, "."), host->name);
        if (!json_object_get(reported, short_name.text))
            json_object_set_new_nocheck(reported, short_name.text, json_false());
    }
    const json_t *expected;
    FOR_EACH_IN (expected, comparison->expected_hosts) {
        const char *name = json_string_value(expected);
        if (json_object_get(reported, name) ||
            json_is_true(
                json_object_get(reported, text_of("%.*s", (int)strcspn(name, "."), name).text)))
            continue;
        struct host *host = host_named(hosts, name);
        host->verdict = min_u64(host->verdict, VERDICT_NO_REPORT);
    }
    json_decref(reported);
}

json_t *comparison_nodes(const struct comparison *comparison, json_t *changes)
{
    struct hosts hosts = {.places = json_object()};
    for (size_t i = 0; i < comparison->run_count; i++)
        add_run(host_named(&hosts, comparison->runs[i].host), &comparison->runs[i]);
    for (size_t i = 0; i < comparison->change_count; i++)
        add_change(host_named(&hosts, comparison->runs[comparison->changes[i].run].host),
                   &comparison->changes[i], json_array_get(changes, i));
    for (size_t i = 0; comparison->mode == COMPARE_BY_HOST && i < hosts.count; i++)
        if (!hosts.items[i].has_run_after)
            hosts.items[i].verdict = min_u64(hosts.items[i].verdict, VERDICT_NOT_REPEATED);
    add_expected_hosts(comparison, &hosts);
    if (hosts.count > 1)
        qsort(hosts.items, hosts.count, sizeof *hosts.items, worst_first);
    json_t *nodes = json_array();
    for (size_t i = 0; i < hosts.count; i++) {
        json_array_append_new(nodes, host_json(comparison, &hosts.items[i]));
        free(hosts.items[i].groups);
    }
    free(hosts.items);
    json_decref(hosts.places);
    return nodes;
}
