/*
 * The time base is the host's clock. A GPU's stamps give only lengths and distances within one
 * submission on that GPU, so each GPU's part is centred in the span in which the host knows that it
 * ran, and says how far off that may be.
 */
#include "output/trace.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "result/document.h"
#include "result/fields.h"

enum {
    FIRST_WORKER_PROCESS = 1,
    HOST_PROCESS = FIRST_WORKER_PROCESS + (METHOD_COUNT > 8 ? METHOD_COUNT : 8),
    FIRST_GPU_PROCESS,
    /* Slices on one track must nest, so routes that share an engine each get one. */
    TRACKS_PER_CARRIER = 256,
    CARRIERS_PER_PROCESS = MACHINE_MAX_ENGINES + METHOD_COUNT,
    MOST_SHARERS_NAMED = 8,
};

struct track {
    int process;
    int thread;
};

/* One submission: the sample at `index` of each row that has one. */
struct together {
    const struct machine *machine;
    const struct result *rows;
    const struct result *end;
    size_t index;
};

#define FOR_EACH_SAMPLED(row, together) \
    for (const struct result *(row) = (together)->rows; (row) < (together)->end; (row)++) \
        if ((row)->sample_count > (together)->index)

static void write_event(struct trace *trace, json_t *event)
{
    fputs(",\n", trace->buffer.out);
    json_dumpf(event, trace->buffer.out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static void write_name(struct trace *trace, const char *kind, struct track track, const char *name)
{
    write_event(trace,
                json_pack("{ss ss si si s{so}}", "ph", "M", "name", kind, "pid", track.process,
                          "tid", track.thread, "args", "name", json_printable(name)));
}

/* Viewers sort by name otherwise, which puts engine 10 before engine 2. */
static void write_order(struct trace *trace, const char *kind, struct track track)
{
    write_event(trace,
                json_pack("{ss ss si si s{si}}", "ph", "M", "name", kind, "pid", track.process,
                          "tid", track.thread, "args", "sort_index", track.thread));
}

static bool is_new(struct trace *trace, struct track track)
{
    char key[32];
    TEXT_FORMAT(key, "%d", track.thread);
    return !json_object_get(trace->named_tracks, key) &&
           json_object_set_new(trace->named_tracks, key, json_true()) == 0;
}

/* Thread numbers are unique across processes, as a system's are. */
static struct track open_track(struct trace *trace, const struct machine *machine, int process,
                               const char *process_name, int place, const char *name)
{
    struct track whole = {process, process};
    if (is_new(trace, whole)) {
        write_name(trace, "process_name", whole,
                   text_of("%s%s", machine->simulated ? "SIMULATED " : "", process_name).text);
        write_order(trace, "process_sort_index", whole);
    }
    struct track track = {process, process * CARRIERS_PER_PROCESS * TRACKS_PER_CARRIER + place};
    if (is_new(trace, track)) {
        write_name(trace, "thread_name", track, name);
        write_order(trace, "thread_sort_index", track);
    }
    return track;
}

static struct track worker_track(struct trace *trace, const struct machine *machine,
                                 enum method_id method)
{
    return open_track(trace, machine, FIRST_WORKER_PROCESS + (int)method,
                      text_of("%s worker", METHOD_NAMES[method]).text, 0, "submissions");
}

/* Times are from the sample's start. Whole nanoseconds keep slices that touch from overlapping. */
static void write_slice(struct trace *trace, struct track track, const char *name,
                        const struct sample *sample, double from_ns, double to_ns, json_t *args)
{
    double start_ns = (double)(sample->start_ns - trace->origin_ns) + round(from_ns);
    double duration_ns = fmax(0, round(to_ns) - round(from_ns));
    write_event(trace, json_pack("{ss ss si si sf sf so*}", "ph", "X", "name", name, "pid",
                                 track.process, "tid", track.thread, "ts", start_ns / NS_PER_US,
                                 "dur", duration_ns / NS_PER_US, "args", args));
}

static json_t *row_args(const struct result *row, enum status status)
{
    return json_pack("{ss ss sI sI so ss}", "route", row->route, "method",
                     METHOD_NAMES[row->method], "bytes", (json_int_t)row->bytes, "batch",
                     (json_int_t)row->batch, "engines", engines_to_json(&row->settings), "status",
                     STATUS_NAMES[status]);
}

/* Only a copy that was checked and right has a sample, whatever became of its row later. */
static json_t *copy_args(const struct result *row, const struct sample *sample)
{
    json_t *args = row_args(row, STATUS_OK);
    json_object_update_new(args, json_pack("{so so sf}", "source_address",
                                           json_sprintf("0x%" PRIx64, sample->source_address),
                                           "destination_address",
                                           json_sprintf("0x%" PRIx64, sample->destination_address),
                                           "host_us", sample->done_ns / NS_PER_US));
    if (sample->load_ns > 0)
        json_object_set_new(args, "load_us", json_real(sample->load_ns / NS_PER_US));
    return args;
}

static void write_submission(struct trace *trace, const struct together *together,
                             const struct result *first)
{
    const struct sample *sample = &first->samples[together->index];
    double done_ns = sample->posted_ns;
    size_t route_count = 0;
    FOR_EACH_SAMPLED (row, together) {
        done_ns = fmax(done_ns, row->samples[together->index].done_ns);
        route_count++;
    }
    char name[80];
    if (route_count == 1)
        TEXT_FORMAT(name, "%s %s", first->route, format_size(first->bytes).text);
    else
        TEXT_FORMAT(name, "%s %s", format_count(route_count, "route").text,
                    format_size(first->bytes).text);
    struct track track = worker_track(trace, together->machine, first->method);
    write_slice(trace, track, name, sample, 0, done_ns,
                route_count == 1
                    ? copy_args(first, sample)
                    : json_pack("{ss sI sI sI}", "method", METHOD_NAMES[first->method], "routes",
                                (json_int_t)route_count, "bytes", (json_int_t)first->bytes, "batch",
                                (json_int_t)first->batch));
    write_slice(trace, track, "build", sample, 0, sample->built_ns, NULL);
    write_slice(trace, track, "post", sample, sample->built_ns, sample->posted_ns, NULL);
    write_slice(trace, track, "wait", sample, sample->posted_ns, done_ns, NULL);
}

static bool has_stamps(const struct sample *sample)
{
    return sample->device_end_ns > sample->device_start_ns;
}

/* Where a GPU's clock goes on the host's: offset_ns + scale * stamp. */
struct placement {
    double offset_ns;
    double scale; /* under 1 only if the stamps span more than the host saw */
    double error_ns;
};

#define FOR_EACH_STAMPED(row, together, own) \
    FOR_EACH_SAMPLED (row, together) \
        if ((row)->resolved.executor == (own)->resolved.executor && \
            has_stamps(&(row)->samples[(together)->index]))

/* No copy began before the submission was built, or ended after the host saw it done. */
static struct placement place_stamps(const struct together *together, const struct result *own)
{
    double built_ns = own->samples[together->index].built_ns;
    double first_ns = INFINITY;
    FOR_EACH_STAMPED (row, together, own)
        first_ns = fmin(first_ns, row->samples[together->index].device_start_ns);
    double slack_ns = INFINITY;
    double scale = 1;
    FOR_EACH_STAMPED (row, together, own) {
        const struct sample *sample = &row->samples[together->index];
        double host_ns = fmax(0, sample->done_ns - built_ns);
        double device_ns = sample->device_end_ns - first_ns;
        slack_ns = fmin(slack_ns, host_ns - device_ns);
        scale = fmin(scale, host_ns / device_ns);
    }
    return (struct placement){built_ns + fmax(0, slack_ns) / 2 - scale * first_ns, scale,
                              slack_ns > 0 ? slack_ns / 2 : -slack_ns};
}

/* What carries a copy: an engine by its number or, after those, a method that names none. */
static int carrier_of(const struct result *row, size_t stripe)
{
    return row->settings.engine_count ? row->settings.engines[stripe]
                                      : MACHINE_MAX_ENGINES + (int)row->method;
}

static size_t carrier_count(const struct result *row)
{
    return row->settings.engine_count ? row->settings.engine_count : 1;
}

static bool is_carried_by(const struct result *row, const struct node *executor, int carrier)
{
    for (size_t i = 0; row->resolved.executor == executor && i < carrier_count(row); i++)
        if (carrier_of(row, i) == carrier)
            return true;
    return false;
}

static struct track carrier_track(struct trace *trace, const struct machine *machine,
                                  const struct result *row, int carrier, int place)
{
    const struct node *gpu = row->resolved.executor;
    char process_name[128] = "host memory";
    if (gpu)
        TEXT_FORMAT(process_name, "gpu%d %s %s", gpu->visible_index, gpu->product, gpu->pci);
    char name[64];
    if (carrier < MACHINE_MAX_ENGINES)
        TEXT_FORMAT(name, "engine %d", carrier);
    else
        TEXT_FORMAT(name, method_has(row->method, TAKES_KERNEL_SHAPE) ? "%s" : "%s, engine unknown",
                    METHOD_NAMES[row->method]);
    if (place > 0)
        TEXT_APPEND(name, ", route %d at once", place + 1);
    return open_track(trace, machine, gpu ? FIRST_GPU_PROCESS + gpu->visible_index : HOST_PROCESS,
                      process_name, carrier * TRACKS_PER_CARRIER + place % TRACKS_PER_CARRIER,
                      name);
}

static void write_copy(struct trace *trace, const struct together *together,
                       const struct result *row, int carrier)
{
    const struct sample *sample = &row->samples[together->index];
    json_t *args = copy_args(row, sample);
    json_t *sharers = json_array();
    int place = 0;
    FOR_EACH_SAMPLED (other, together) {
        if (other == row || !is_carried_by(other, row->resolved.executor, carrier))
            continue;
        place += other < row;
        if (carrier < MACHINE_MAX_ENGINES && json_array_size(sharers) < MOST_SHARERS_NAMED)
            json_array_append_new(sharers, json_string(other->route));
    }
    char name[80];
    TEXT_FORMAT(name, "%s", row->route);
    if (json_array_size(sharers) > 0) {
        TEXT_APPEND(name, " SHARES engine %d", carrier);
        json_object_set(args, "shares_engine_with", sharers);
    }
    json_decref(sharers);

    double from_ns = sample->built_ns;
    double to_ns = sample->done_ns;
    json_object_set_new(args, "clock", json_string(has_stamps(sample) ? "device" : "host"));
    if (has_stamps(sample)) {
        struct placement placement = place_stamps(together, row);
        from_ns = placement.offset_ns + placement.scale * sample->device_start_ns;
        to_ns = placement.offset_ns + placement.scale * sample->device_end_ns;
        json_object_update_new(
            args, json_pack("{sf sf}", "device_us",
                            (sample->device_end_ns - sample->device_start_ns) / NS_PER_US,
                            "placed_within_us", round(placement.error_ns) / NS_PER_US));
    }
    write_slice(trace, carrier_track(trace, together->machine, row, carrier, place), name, sample,
                from_ns, to_ns, args);
}

/* The copy that failed has no sample, so this marks when its row was closed. */
static void write_failure(struct trace *trace, const struct machine *machine,
                          const struct result *row)
{
    struct track track = carrier_track(trace, machine, row, carrier_of(row, 0), 0);
    json_t *args = row_args(row, row->status);
    json_object_set_new(args, "reason", json_printable(row->reason));
    write_event(trace,
                json_pack("{ss ss so si si sf so}", "ph", "i", "s", "t", "name",
                          json_sprintf("%s %s", row->route, STATUS_NAMES[row->status]), "pid",
                          track.process, "tid", track.thread, "ts",
                          (double)(clock_now_ns() - trace->origin_ns) / NS_PER_US, "args", args));
}

void trace_begin(struct trace *trace, const char *command, uint64_t most_bytes)
{
    *trace =
        (struct trace){.origin_ns = clock_now_ns(), .most_bytes = most_bytes, .command = command};
    output_buffer_open(&trace->buffer);
    trace->named_tracks = json_object();
    /* With one event written, each of the others follows a comma. */
    fputs("{\"traceEvents\":[\n{\"ph\":\"i\",\"s\":\"g\",\"name\":\"start\",\"pid\":0,\"tid\":0,"
          "\"ts\":0}",
          trace->buffer.out);
}

void trace_add(struct trace *trace, const struct machine *machine, const struct result *rows,
               size_t count)
{
    if (!trace->about)
        trace->about = document_new(trace->command, machine);
    struct together together = {machine, rows, rows + count, 0};
    const struct result *longest = rows;
    for (const struct result *row = rows; row < together.end; row++) {
        longest = row->sample_count > longest->sample_count ? row : longest;
        if (!result_has_rate(row) && row->status != STATUS_UNAVAILABLE)
            write_failure(trace, machine, row);
    }
    for (; count > 0 && together.index < longest->sample_count; together.index++) {
        /* A load that ran alone copied nothing. */
        if (longest->samples[together.index].source_address == 0)
            continue;
        if (trace->buffer.bytes >= trace->most_bytes) {
            trace->left_out_count++;
            continue;
        }
        write_submission(trace, &together, longest);
        FOR_EACH_SAMPLED (row, &together)
            for (size_t stripe = 0; stripe < carrier_count(row); stripe++)
                write_copy(trace, &together, row, carrier_of(row, stripe));
    }
}

bool trace_is_empty(const struct trace *trace)
{
    return json_object_size(trace->named_tracks) == 0;
}

void trace_end(struct trace *trace)
{
    FILE *out = trace->buffer.out;
    json_t *about = trace->about ? trace->about : json_object();
    json_object_set_new(about, "submissions_left_out",
                        json_integer((json_int_t)trace->left_out_count));
    fputs("\n],\"displayTimeUnit\":\"ns\",\"metadata\":", out);
    json_dumpf(about, out, JSON_COMPACT);
    fputs("}\n", out);
    json_decref(about);
    json_decref(trace->named_tracks);
    output_buffer_close(&trace->buffer);
}
