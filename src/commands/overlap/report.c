#include "commands/overlap/report.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/overlap/loads.h"
#include "output/wrap.h"

/* One load beside one way of copying. */
struct meeting {
    const struct result *alone;
    const struct result *beside; /* NULL if the run stopped before it */
    bool is_measured;
    double load_alone_ns;
    double load_beside_ns;
};

static double copy_loss(const struct meeting *meeting)
{
    return 1 - meeting->beside->gbps.median / meeting->alone->gbps.median;
}

/* Of its speed, as the copy's is. */
static double load_loss(const struct meeting *meeting)
{
    return 1 - meeting->load_alone_ns / meeting->load_beside_ns;
}

/* `role` is BESIDE_COMPUTE or BESIDE_MEMORY. The load's own row comes just before that one. */
static bool find_meeting(const struct result_list *rows, const struct result *alone,
                         enum overlap_role role, struct meeting *meeting, struct error *error)
{
    *meeting = (struct meeting){.alone = alone};
    if ((size_t)(alone - rows->items) + role >= rows->count || alone[role].tag != role)
        return true;
    const struct result *beside = meeting->beside = &alone[role];
    if (!result_has_rate(alone) || !result_has_rate(beside) || !result_has_rate(beside - 1))
        return true;
    if (!overlap_load_ns(beside - 1, &meeting->load_alone_ns, error) ||
        !overlap_load_ns(beside, &meeting->load_beside_ns, error))
        return false;
    meeting->is_measured = meeting->load_alone_ns > 0 && meeting->load_beside_ns > 0;
    return true;
}

static void add_meeting_json(const struct meeting *meeting, json_t *object)
{
    json_object_update_new(
        object,
        json_pack("{sf sf sf sf sf}", "alone_gbps", meeting->alone->gbps.median, "copy_loss",
                  copy_loss(meeting), "load_alone_us", meeting->load_alone_ns / NS_PER_US,
                  "load_us", meeting->load_beside_ns / NS_PER_US, "load_loss", load_loss(meeting)));
}

static json_t *match_json(struct kernel_match match)
{
    const struct result *engine = match.engine;
    const struct result *kernel = match.kernel;
    return json_pack("{ss sI sI ss sf si so so}", "route", engine->route, "bytes",
                     (json_int_t)engine->bytes, "batch", (json_int_t)engine->batch, "method",
                     METHOD_NAMES[engine->method], "device_gbps", result_judged_gbps(engine).median,
                     "gpu_compute_units", engine->resolved.executor->compute_units, "compute_units",
                     kernel ? json_integer(kernel->settings.kernel.group_count) : json_null(),
                     "kernel_device_gbps",
                     kernel ? json_real(result_judged_gbps(kernel).median) : json_null());
}

/* The first of a case's kernel probes, if the case has an engine to match. */
static bool starts_match(const struct result_list *rows, const struct result *row)
{
    return row->tag == KERNEL_PROBE && (row == rows->items || row[-1].tag != KERNEL_PROBE) &&
           overlap_match(rows, row).engine;
}

static bool add_json(const struct result_list *rows, json_t *document, struct error *error)
{
    static const char *const LOADS[] = {[COMPUTE_ALONE] = "compute",
                                        [BESIDE_COMPUTE] = "compute",
                                        [MEMORY_ALONE] = "memory",
                                        [BESIDE_MEMORY] = "memory",
                                        [LOAD_PROBE] = NULL};
    json_t *objects = json_object_get(document, "results");
    json_t *matches = json_array();
    json_object_set_new(document, "kernel_matches", matches);
    for (size_t i = 0; i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        json_t *object = json_array_get(objects, i);
        json_object_set_new(object, "role",
                            json_string(row->tag >= OVERLAP_ROLE_COUNT ? "probe"
                                        : row->tag == COPY_ALONE       ? "alone"
                                                                       : "beside"));
        json_object_set_new(object, "load",
                            json_string(LOADS[row->tag] ? LOADS[row->tag] : "none"));
        if (row->method == METHOD_KERNEL && row->settings.kernel.group_count)
            json_object_set_new(object, "kernel_groups",
                                json_integer(row->settings.kernel.group_count));
        if (starts_match(rows, row))
            json_array_append_new(matches, match_json(overlap_match(rows, row)));
        for (enum overlap_role role = BESIDE_COMPUTE;
             row->tag == COPY_ALONE && role <= BESIDE_MEMORY;
             role += BESIDE_MEMORY - BESIDE_COMPUTE) {
            struct meeting meeting;
            if (!find_meeting(rows, row, role, &meeting, error))
                return false;
            if (meeting.is_measured)
                add_meeting_json(&meeting, json_array_get(objects, i + role));
        }
    }
    /* A load alone copies nothing, so it has a row only if it went wrong. */
    for (size_t i = rows->count; i-- > 0;)
        if (!overlap_role_copies(rows->items[i].tag) && result_has_rate(&rows->items[i]))
            json_array_remove(objects, i);
    return true;
}

static void print_meeting(const struct meeting *meeting, FILE *out)
{
    const struct result *beside = meeting->beside;
    fprintf(out, " |%7s", beside ? format_rate_or_status(beside, beside->gbps.median).text : "");
    /* Adding 0 turns -0 into 0. */
    if (beside && meeting->is_measured)
        fprintf(out, " %8.0f%% %8.0f%%", round(100 * copy_loss(meeting)) + 0.0,
                round(100 * load_loss(meeting)) + 0.0);
    else
        fprintf(out, " %9s %9s", "-", "-");
}

static bool print_way(const struct result_list *rows, const struct result *alone, FILE *out,
                      struct error *error)
{
    struct meeting compute;
    struct meeting memory;
    if (!find_meeting(rows, alone, BESIDE_COMPUTE, &compute, error) ||
        !find_meeting(rows, alone, BESIDE_MEMORY, &memory, error))
        return false;
    char label[48];
    uint32_t group_count = alone->settings.kernel.group_count;
    TEXT_FORMAT(label, "%s", METHOD_NAMES[alone->method]);
    if (alone->method == METHOD_KERNEL && group_count > 0 &&
        group_count <= alone->resolved.executor->compute_units)
        TEXT_APPEND(label, ", %u CU", group_count);
    fprintf(out, "%-14s %7s", label, format_rate_or_status(alone, alone->gbps.median).text);
    print_meeting(&compute, out);
    print_meeting(&memory, out);
    fputc('\n', out);
    return true;
}

static void print_match(const struct result_list *rows, const struct result *first, FILE *out)
{
    struct kernel_match match = overlap_match(rows, first);
    const struct result *best = first;
    for (const struct result *row = first;
         row < rows->items + rows->count && row->tag == KERNEL_PROBE; row++)
        best = result_judged_gbps(row).median > result_judged_gbps(best).median ? row : best;
    best = match.kernel ? match.kernel : best;
    char text[256];
    TEXT_FORMAT(text, "The copy kernel %s %s (%s GB/s by the GPU's clock)%s %u of %u compute units",
                match.kernel ? "matches" : "falls short of", METHOD_NAMES[match.engine->method],
                format_amount(result_judged_gbps(match.engine).median).text,
                match.kernel ? " with" : "; its best is with", best->settings.kernel.group_count,
                best->resolved.executor->compute_units);
    TEXT_APPEND(text, ", at %s.", format_amount(result_judged_gbps(best).median).text);
    print_wrapped(out, "", 0, text);
}

static bool print_case(const struct result_list *rows, const struct result *like, FILE *out,
                       struct error *error)
{
    const struct result *end = rows->items + rows->count;
    char shape[64];
    TEXT_FORMAT(shape, "%s", format_size(like->bytes).text);
    if (like->batch > 1)
        TEXT_APPEND(shape, " x %" PRIu64, like->batch);
    fprintf(out, "\n%-16s %5s |%27s |%27s\n", shape, "alone", "beside compute-bound load",
            "beside memory-bound load");
    fprintf(out, "%22s |%7s %9s %9s |%7s %9s %9s\n", "GB/s", "GB/s", "copy loss", "load loss",
            "GB/s", "copy loss", "load loss");
    for (const struct result *row = like; row < end; row++)
        if (row->tag == COPY_ALONE && overlap_is_same_case(row, like) &&
            !print_way(rows, row, out, error))
            return false;
    for (const struct result *row = like; row < end; row++)
        if (overlap_is_same_case(row, like) && starts_match(rows, row))
            print_match(rows, row, out);
    return true;
}

bool overlap_report(const struct result_list *rows, json_t *document, FILE *table,
                    struct error *error)
{
    if (!add_json(rows, document, error))
        return false;
    if (table)
        fputs("GB/s is by the host's clock. A loss is the share of its own speed that the copy,\n"
              "or the load of kernels, loses while the other runs.\n",
              table);
    for (size_t i = 0; table && i < rows->count; i++) {
        const struct result *row = &rows->items[i];
        if (i == 0 || row[-1].set != row->set)
            table_print_route(row, table);
        if (row->tag == COPY_PROBE && (i == 0 || !overlap_is_same_case(row - 1, row)) &&
            !print_case(rows, row, table, error))
            return false;
    }
    return true;
}
