/* The one timed loop: every command's copies, by every method, go through it. */
#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "worker/worker.h"

#define FOR_EACH_BUSY_STRIPE(worker, transfer, stripe) \
    for (struct transfer * (transfer) = (worker)->transfers; \
         (transfer) < (worker)->transfers + (worker)->transfer_count; (transfer)++) \
        for (struct stripe * (stripe) = (transfer)->stripes; \
             (stripe) != (transfer)->stripes + (transfer)->stripe_count; (stripe)++) \
            if ((stripe)->has_work)

/* The device has this long to come to its wait. A stream that shares a hardware queue never does.
 */
#define MOST_PRELAUNCH_WAIT_NS (50 * NS_PER_MS)
/* No wait on a device gives up sooner than this. */
#define SUREST_HOLD_NS (150 * NS_PER_MS)

/* Gives the stripe its share: whole blocks of a batch, whole rows, or else whole pages. */
static void share_out(struct transfer *transfer, struct stripe *stripe, struct shape shape)
{
    struct submission *submission = &stripe->submission;
    uint64_t row_count = shape_row_count(shape);
    uint64_t unit_count = shape.block_count > 1 ? shape.block_count
                          : row_count > 0       ? row_count
                                                : divide_up(shape.block_bytes, GUARD_BYTES);
    uint64_t index = (uint64_t)(stripe - transfer->stripes);
    uint64_t first = divide_up(unit_count * index, transfer->stripe_count);
    uint64_t count = divide_up(unit_count * (index + 1), transfer->stripe_count) - first;
    stripe->has_work = count > 0;
    if (shape.block_count > 1) {
        submission->blocks = transfer->blocks + first;
        submission->block_count = count;
        submission->block_bytes = shape.block_bytes;
        return;
    }
    uint64_t skipped_bytes = first * (row_count ? shape.pitch_bytes : GUARD_BYTES);
    stripe->own_block = (struct block){transfer->blocks->source_offset_bytes + skipped_bytes,
                                       transfer->blocks->destination_offset_bytes + skipped_bytes};
    submission->blocks = &stripe->own_block;
    submission->block_count = 1;
    submission->block_bytes = row_count
                                  ? shape.row_bytes
                                  : min_u64(count * GUARD_BYTES, shape.block_bytes - skipped_bytes);
    submission->row_count = row_count ? count : 0;
    submission->pitch_bytes = shape.pitch_bytes;
}

/* How many of the transfers after this one are further destinations of it. */
static size_t further_count_of(const struct worker *worker, const struct transfer *transfer)
{
    const struct transfer *end = transfer + 1;
    while (end < worker->transfers + worker->transfer_count && end->spec.is_further_destination)
        end++;
    return (size_t)(end - transfer) - 1;
}

static bool prepare_in_lap(struct worker *worker, const struct copy_request *request, uint32_t copy,
                           uint64_t laps_on)
{
    for (size_t i = 0; i < worker->transfer_count; i++) {
        struct transfer *transfer = &worker->transfers[i];
        if (transfer->stripe_count == 0)
            continue;
        struct shape shape = request->slots[i].shape;
        struct slot slot = slot_after(request->slots[i].first, shape, copy);
        slot.lap += laps_on;
        if (!ARRAY_RESERVE(transfer->blocks, shape.block_count, transfer->block_capacity))
            return FAIL_NO_MEMORY(&transfer->report->error);
        layout_blocks(shape, slot, transfer->blocks);
        layout_shuffle(shape, slot, transfer->blocks);
        struct submission whole = {.source = &transfer->source,
                                   .destination = &transfer->destination,
                                   .further_count = further_count_of(worker, transfer),
                                   .settings = &transfer->settings,
                                   .is_bare = request->is_bare,
                                   .is_prelaunched = request->is_prelaunched};
        for (size_t j = 0; j < whole.further_count; j++)
            whole.further_destinations[j] = &transfer[j + 1].destination;
        for (uint32_t j = 0; j < transfer->stripe_count; j++) {
            transfer->stripes[j].submission = whole;
            share_out(transfer, &transfer->stripes[j], shape);
        }
    }
    return true;
}

bool timing_prepare(struct worker *worker, const struct copy_request *request, uint32_t copy)
{
    return prepare_in_lap(worker, request, copy, 0);
}

/* A hang is never written over. Later ones are told briefly, so that every engine's fits. */
static bool fail_stripe(struct worker *worker, struct transfer *transfer,
                        const struct stripe *stripe, const struct error *error)
{
    struct transfer_report *report = transfer->report;
    const struct lane_spec *lane = &stripe->spec;
    if (report->error.kind != ERROR_HANG)
        report->error = *error;
    else if (error->kind != ERROR_HANG)
        return false;
    else if (lane->has_engine && !(report->culprit.hung_engines >> lane->engine & 1))
        TEXT_APPEND(report->error.message, "; engine %u hung too", lane->engine);
    return worker_blame(worker, transfer, STEP_COPY, lane);
}

typedef bool phase_call(struct lane *, const struct submission *, struct error *);

/*
 * A transfer that fails drops out and the rest go on, so that nothing is left half submitted.
 * After a hang nothing more is started.
 */
static void run_phase(struct worker *worker, phase_call *call)
{
    struct error error;
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe) {
        if (worker->has_hung)
            stripe->has_work = false; /* closing its lane drops what was built but not posted */
        else if (call && !call(stripe->lane, &stripe->submission, &error))
            stripe->has_work = fail_stripe(worker, transfer, stripe, &error);
        stripe->state = LANE_WAITING;
    }
}

/* Returns whether any stripe is still running. */
static bool poll_stripes(struct worker *worker, bool watch_start, uint64_t start_ns,
                         struct sample *samples)
{
    bool any_running = false;
    struct error error;
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe) {
        if (stripe->state == LANE_DONE)
            continue;
        if (!worker->method->poll(stripe->lane, &stripe->state, &error)) {
            worker->must_not_free = true;
            stripe->has_work = fail_stripe(worker, transfer, stripe, &error);
            continue;
        }
        struct sample *sample = &samples[transfer - worker->transfers];
        if (stripe->state == LANE_DONE)
            sample->done_ns = (double)(clock_now_ns() - start_ns);
        else if (watch_start && stripe->state == LANE_STARTED && sample->seen_started_ns == 0)
            sample->seen_started_ns = (double)(clock_now_ns() - start_ns);
        any_running = any_running || stripe->state != LANE_DONE;
    }
    return any_running;
}

static void declare_hangs(struct worker *worker)
{
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe) {
        if (stripe->state != LANE_DONE) {
            struct error error;
            worker->method->explain_hang(stripe->lane, &error);
            fail_stripe(worker, transfer, stripe, &error);
        }
    }
}

void timing_judge_clock(double start_ns, double end_ns, uint64_t since_ns, struct sample *sample)
{
    /* NTP slews the host's clock, and a runtime's events are good to about a microsecond. */
    double longest_ns = 1.02 * (double)(clock_now_ns() - since_ns) + NS_PER_US;
    if (!(end_ns > start_ns))
        sample->device_clock = DEVICE_CLOCK_ABSENT;
    else if (fmax(end_ns, 0) - fmin(start_ns, 0) > longest_ns)
        sample->device_clock = DEVICE_CLOCK_TOO_FAST;
}

static bool read_device_times(struct worker *worker, uint64_t armed_ns, struct sample *samples)
{
    struct lane *origins[GPU_LIMIT + 1] = {0}; /* by executor, after one place for NO_GPU */
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe) {
        if (stripe->submission.is_bare || !worker->method->device_times)
            continue;
        struct lane **origin = &origins[stripe->spec.executor + 1];
        *origin = *origin ? *origin : stripe->lane;
        double start_ns;
        double end_ns;
        if (!worker->method->device_times(stripe->lane, *origin, &start_ns, &end_ns,
                                          &transfer->report->error)) {
            worker->must_not_free |= !worker->method->survives_hang; /* it may still be at work */
            return worker_blame(worker, transfer, STEP_COPY, &stripe->spec);
        }
        struct sample *sample = &samples[transfer - worker->transfers];
        timing_judge_clock(start_ns, end_ns, armed_ns, sample);
        bool is_first = stripe == transfer->stripes;
        sample->device_start_ns = is_first ? start_ns : fmin(sample->device_start_ns, start_ns);
        sample->device_end_ns = is_first ? end_ns : fmax(sample->device_end_ns, end_ns);
    }
    return true;
}

static void finish_samples(struct worker *worker, struct sample common, struct sample *samples)
{
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe) {
        char path[PATH_TEXT_BYTES];
        bool is_first = stripe == transfer->stripes;
        worker->method->describe_path(stripe->lane, &stripe->submission,
                                      is_first ? transfer->report->path : path);
        if (!is_first)
            continue;
        struct sample *sample = &samples[transfer - worker->transfers];
        sample->start_ns = common.start_ns;
        sample->built_ns = common.built_ns;
        sample->posted_ns = common.posted_ns;
        sample->source_address = transfer->source.address + transfer->blocks->source_offset_bytes;
        sample->destination_address =
            transfer->destination.address + transfer->blocks->destination_offset_bytes;
        transfer->report->copy_count++;
        for (size_t i = 1; i <= stripe->submission.further_count; i++) {
            sample[i] = *sample;
            sample[i].destination_address +=
                transfer[i].destination.address - transfer->destination.address;
            *transfer[i].report = *transfer->report;
        }
    }
}

static bool all_are_sound(const struct worker *worker)
{
    for (size_t i = 0; i < worker->transfer_count; i++)
        if (worker->reports[i].error.kind != ERROR_NONE)
            return false;
    return true;
}

/* The host's clock is the same in every process, so workers need no other way to start together. */
static void await_start(struct worker *worker, uint64_t start_ns)
{
    for (size_t i = 0; start_ns != 0 && i < worker->transfer_count; i++)
        worker->reports[i].was_late = clock_now_ns() > start_ns;
    /* A sleep can end late, and so can a turn that has been given away. */
    while (start_ns != 0 && clock_now_ns() < start_ns)
        ;
}

/* Everything is built before anything is posted, so that concurrent copies start together. */
static struct sample start_copies(struct worker *worker)
{
    struct sample times = {.start_ns = clock_now_ns()};
    run_phase(worker, worker->method->build);
    times.built_ns = (double)(clock_now_ns() - times.start_ns);
    run_phase(worker, worker->method->post);
    times.posted_ns = (double)(clock_now_ns() - times.start_ns);
    return times;
}

/* The clock starts at the store that lets the copies go. */
static struct sample start_prelaunched(struct worker *worker, uint64_t start_ns)
{
    uint64_t queued_ns = start_copies(worker).start_ns;
    struct spin spin = {.timeout_ns = MOST_PRELAUNCH_WAIT_NS};
    bool in_time = true;
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe)
        while (in_time && !worker->method->is_waiting(stripe->lane))
            in_time = spin_again(&spin);
    await_start(worker, start_ns);
    struct sample times = {.start_ns = clock_now_ns()};
    FOR_EACH_BUSY_STRIPE (worker, transfer, stripe)
        worker->method->let_go(stripe->lane);
    /* After a pause of the host's, a copy may have gone ahead, and would seem to take no time. */
    if (times.start_ns - queued_ns > SUREST_HOLD_NS)
        times.start_ns = queued_ns;
    times.posted_ns = (double)(clock_now_ns() - times.start_ns);
    return times;
}

bool timing_submit(struct worker *worker, const struct copy_request *request,
                   struct sample *samples)
{
    for (size_t i = 0; i < worker->transfer_count; i++)
        samples[i] = (struct sample){0};
    /* Arming may start the device's clock, which must not count the wait. */
    if (!request->is_prelaunched)
        await_start(worker, request->start_ns);
    uint64_t armed_ns = clock_now_ns();
    run_phase(worker, worker->method->arm);
    struct sample common = request->is_prelaunched ? start_prelaunched(worker, request->start_ns)
                                                   : start_copies(worker);

    struct spin spin = {.timeout_ns = worker->config.timeout_ns};
    for (bool in_time = true;
         poll_stripes(worker, request->watch_start, common.start_ns, samples);) {
        if (!in_time) {
            declare_hangs(worker);
            return false;
        }
        in_time = spin_again(&spin);
    }
    if (worker->has_hung || worker->must_not_free || !read_device_times(worker, armed_ns, samples))
        return false;
    finish_samples(worker, common, samples);
    return all_are_sound(worker);
}

/* Another lap has the same destination and other data, so a copy that is lost still shows. */
bool timing_prime(struct worker *worker, const struct copy_request *request, uint32_t copy,
                  struct sample *samples)
{
    for (uint32_t i = 0; i < request->priming_count; i++) {
        if (!prepare_in_lap(worker, request, copy, 1) || !timing_submit(worker, request, samples))
            return false;
        for (size_t j = 0; j < worker->transfer_count; j++)
            worker->reports[j].copy_count -= worker->transfers[j].stripe_count > 0;
    }
    return true;
}
