/* Threads of the host. They reach a GPU's memory through a large BAR. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/data_pattern.h"
#include "base/numbers.h"
#include "base/placement.h"
#include "base/text.h"
#include "base/units.h"
#include "method/stream.h"

enum {
    USUAL_THREAD_COUNT = 4,
    LINE_BYTES = 64,
    /* With several destinations, this much of the source stays in the cache between them. */
    STEP_BYTES = 64 * 1024
};

enum order {
    ORDER_WAIT,
    ORDER_GO,
    ORDER_LEAVE
};

struct thread {
    pthread_t id;
    struct cpu_lane *lane;
};

/* Its threads start before the clock does, and last for one submission. */
struct cpu_lane {
    struct submission submission;
    struct thread *threads;
    uint32_t thread_count;
    _Atomic enum order order;
    atomic_uint ready_count;
    atomic_uint done_count;
};

static const struct method_config *config;

static bool open_cpu(const struct method_config *given, struct method_info *info,
                     struct error *error)
{
    config = given;
    return !config->needs_kernels || stream_method_open(config, info, error);
}

/* The runtime starts only when a route has a GPU. Without one, pinning would change nothing. */
static bool allocate(struct buffer *buffer, struct error *error)
{
    struct buffer_spec *spec = &buffer->spec;
    if (spec->executor == NO_GPU)
        return stream_allocate_pageable(buffer, error);
    if (spec->gpu != NO_GPU && spec->kind != MEMORY_MANAGED &&
        !config->gpus[spec->gpu].has_large_bar)
        return FAIL(
            error, ERROR_UNAVAILABLE,
            "the CPU can't reach the memory of gpu%d: that takes an AMD GPU with a large BAR",
            spec->gpu);
    return stream_method_open(config, &(struct method_info){0}, error) &&
           stream_allocate(buffer, error);
}

static bool open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error)
{
    (void)spec;
    struct cpu_lane *made = calloc(1, sizeof *made);
    *lane = (struct lane *)made;
    return *lane || FAIL_NO_MEMORY(error);
}

static uint64_t sum_words(const uint8_t *memory, uint64_t bytes)
{
    uint64_t sums[LINE_BYTES / sizeof(uint64_t)] = {0};
    uint64_t line[COUNT_OF(sums)];
    uint64_t at = 0;
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
        memcpy(line, memory + at, LINE_BYTES);
#pragma GCC unroll 8
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            sums[i] += line[i];
    }
    memset(line, 0, sizeof line);
    memcpy(line, memory + at, bytes - at);
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        sum += sums[i] + line[i];
    return sum;
}

static void move_range(const struct submission *submission, struct block start, uint64_t bytes)
{
    const uint8_t *source =
        (const uint8_t *)(submission->source->address + start.source_offset_bytes);
    if (submission_is_read(submission)) {
        uint64_t sum = POISON_WORD + sum_words(source, bytes);
        memcpy((void *)(submission->destination->address + start.destination_offset_bytes), &sum,
               sizeof sum);
        return;
    }
    uint64_t step_bytes = submission->further_count > 0 ? STEP_BYTES : bytes;
    for (uint64_t at = 0; at < bytes; at += step_bytes) {
        for (size_t i = 0; i <= submission->further_count; i++) {
            void *to = (void *)(submission_destination(submission, i)->address +
                                start.destination_offset_bytes + at);
            if (submission_is_fill(submission))
                memset(to, POISON_BYTE, min_u64(step_bytes, bytes - at));
            else
                memcpy(to, source + at, min_u64(step_bytes, bytes - at));
        }
    }
}

/* A thread's share is whole blocks of a batch, whole rows, or else whole lines. */
static void move_share(const struct submission *submission, uint64_t thread, uint64_t thread_count)
{
    uint64_t range_count = max_u64(submission->block_count, submission->row_count);
    uint64_t unit_count =
        range_count > 1 ? range_count : divide_up(submission->block_bytes, LINE_BYTES);
    uint64_t first = unit_count * thread / thread_count;
    uint64_t end = unit_count * (thread + 1) / thread_count;
    for (uint64_t i = first; i < (range_count > 1 ? end : min_u64(end, first + 1)); i++) {
        struct block start = submission->blocks[submission->block_count > 1 ? i : 0];
        uint64_t skipped_bytes = i * (range_count == 1 ? LINE_BYTES : submission->pitch_bytes);
        start.source_offset_bytes += skipped_bytes;
        start.destination_offset_bytes += skipped_bytes;
        move_range(submission, start,
                   range_count > 1
                       ? submission->block_bytes
                       : min_u64(end * LINE_BYTES, submission->block_bytes) - skipped_bytes);
    }
}

static void *run_thread(void *argument)
{
    const struct thread *thread = argument;
    struct cpu_lane *lane = thread->lane;
    lane->ready_count++;
    uint64_t deadline_ns = clock_awake_ns() + config->timeout_ns;
    while (lane->order == ORDER_WAIT && clock_awake_ns() < deadline_ns)
        sched_yield();
    if (lane->order != ORDER_GO)
        return NULL;
    move_share(&lane->submission, (uint64_t)(thread - lane->threads), lane->thread_count);
    /* Stores through a BAR are combined, and only a full fence sends the last of them. */
    atomic_thread_fence(memory_order_seq_cst);
    lane->done_count++;
    return NULL;
}

/* They have all finished, or were never told to go: after a hang the worker exits without this. */
static void end_threads(struct cpu_lane *lane)
{
    lane->order = ORDER_LEAVE;
    for (uint32_t i = 0; i < lane->thread_count; i++)
        pthread_join(lane->threads[i].id, NULL);
    free(lane->threads);
    lane->threads = NULL;
    lane->thread_count = 0;
    lane->ready_count = 0;
    lane->done_count = 0;
}

static bool close_lane(struct lane *lane, struct error *error)
{
    (void)error;
    end_threads((struct cpu_lane *)lane);
    free(lane);
    return true;
}

static void explain_hang(struct lane *lane, struct error *error)
{
    (void)lane;
    error_set(error, ERROR_HANG, "CPU threads did not finish within %g s",
              seconds_from_ns(config->timeout_ns));
}

static bool arm(struct lane *base, const struct submission *submission, struct error *error)
{
    struct cpu_lane *lane = (struct cpu_lane *)base;
    const struct copy_settings *settings = submission->settings;
    uint32_t count = settings->thread_count ? settings->thread_count : USUAL_THREAD_COUNT;
    if (settings->is_broadcast)
        return FAIL(error, ERROR_UNAVAILABLE, "only sdma has a broadcast");
    end_threads(lane);
    lane->submission = *submission;
    lane->order = ORDER_WAIT;
    lane->threads = calloc(count, sizeof *lane->threads);
    if (!lane->threads)
        return FAIL_NO_MEMORY(error);
    placement_run_near(settings->thread_numa_node); /* new threads inherit this one's CPUs */
    for (; lane->thread_count < count; lane->thread_count++) {
        struct thread *thread = &lane->threads[lane->thread_count];
        thread->lane = lane;
        int cause = pthread_create(&thread->id, NULL, run_thread, thread);
        if (cause != 0) {
            end_threads(lane);
            return FAIL(error, ERROR_UNAVAILABLE, "can't start %s: %s",
                        format_count(count, "thread").text, strerror(cause));
        }
    }
    for (struct spin spin = {.timeout_ns = config->timeout_ns}; lane->ready_count < count;)
        if (!spin_again(&spin))
            return FAIL(error, ERROR_HANG, "CPU threads did not start within %g s",
                        seconds_from_ns(config->timeout_ns));
    return true;
}

static bool post(struct lane *lane, const struct submission *submission, struct error *error)
{
    (void)submission, (void)error;
    ((struct cpu_lane *)lane)->order = ORDER_GO;
    return true;
}

static bool poll_lane(struct lane *base, enum lane_state *state, struct error *error)
{
    (void)error;
    struct cpu_lane *lane = (struct cpu_lane *)base;
    *state = lane->done_count == lane->thread_count ? LANE_DONE : LANE_WAITING;
    if (*state != LANE_DONE)
        sched_yield(); /* one of them may be waiting for this core */
    return true;
}

static void describe_path(struct lane *base, const struct submission *submission,
                          char text[PATH_TEXT_BYTES])
{
    uint32_t count = ((struct cpu_lane *)base)->thread_count;
    text_format(text, PATH_TEXT_BYTES, "%s on %u CPU thread%s",
                submission_is_fill(submission)   ? "memset"
                : submission_is_read(submission) ? "loads"
                                                 : "memcpy",
                count, plural(count));
}

const struct method CPU_METHOD = {
    .open = open_cpu,
    .close = stream_method_close,
    .allocate = allocate,
    .release = stream_release,
    .open_lane = open_lane,
    .close_lane = close_lane,
    .arm = arm,
    .post = post,
    .poll = poll_lane,
    .explain_hang = explain_hang,
    .describe_path = describe_path,
    .staging = {&RUNTIME_METHOD, &KERNEL_METHOD},
};
