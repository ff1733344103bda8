#include "device/doorbells.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "driver/process.h"

/* No queue's first doorbell can have this value. */
#define UNRUNG UINT64_MAX

/* Clock reads in a row, with no doorbell between them, that make a polling loop. */
#define POLLING_CLOCK_READS 64

/* ROCr spins with no call that we could see, so there the wait for CPU time is always paid. */
#define SPINNING_CPU_NS (5 * NS_PER_MS)
#define ROCR_SPINNING_CPU_NS (150 * NS_PER_US)

#define FIRST_LOOK_NS (15 * NS_PER_US)
#define LONGEST_HOLD_NS (500 * NS_PER_MS) /* in case /proc can't be read */

bool doorbells_attach(const struct queue *queue)
{
    struct doorbells *doorbells = &process->device.doorbells;
    const struct backing *area = memory_doorbells(queue->gpu);
    if (!area)
        return false;
    _Atomic uint64_t *word = (_Atomic uint64_t *)area->view + queue->id;
    *word = doorbells->taken[queue->id] = UNRUNG;
    doorbells->words[queue->id] = word;
    doorbells->limit = (unsigned)max_u64(doorbells->limit, queue->id + 1);
    return true;
}

void doorbells_detach(const struct queue *queue)
{
    process->device.doorbells.words[queue->id] = NULL;
}

/* `values` may be NULL. */
static uint64_t read_doorbells(uint64_t *values, unsigned limit)
{
    struct doorbells *doorbells = &process->device.doorbells;
    uint64_t signature = 0;
    for (unsigned id = 0; id < limit; id++) {
        _Atomic uint64_t *word = doorbells->words[id];
        uint64_t taken = doorbells->taken[id], value = word ? *word : taken;
        uint64_t seed = value * MAX_QUEUES + id;
        if (values)
            values[id] = value;
        if (value != taken)
            signature += random_next(&seed);
    }
    return signature;
}

static uint64_t current_signature(void)
{
    return read_doorbells(NULL, process->device.doorbells.limit);
}

void doorbells_note_wait(void)
{
    uint64_t signature = current_signature();
    if (signature) {
        process->device.doorbells.awaited_signature = signature;
        device_wake();
    }
}

void doorbells_note_clock_read(void)
{
    static THREAD_LOCAL unsigned reads;
    static THREAD_LOCAL uint64_t last_signature;
    if (++reads % POLLING_CLOCK_READS)
        return;
    uint64_t signature = current_signature();
    if (signature && signature == last_signature) {
        doorbells_note_wait();
        syscall(SYS_sched_yield); /* the device thread may need this very core */
    }
    last_signature = signature;
}

static bool thread_can_run(const char *thread)
{
    char path[PATH_MAX], status[1024];
    TEXT_FORMAT(path, "/proc/self/task/%s/stat", thread);
    file_read(path, status, sizeof status, NULL);
    const char *name_end = strrchr(status, ')');
    return name_end && name_end[1] && (name_end[2] == 'R' || name_end[2] == 'D');
}

/* Unlike the process's CPU clock, a thread's is exact between timer ticks. */
static uint64_t thread_cpu_ns(int thread)
{
    /* The kernel's number for that clock, as pthread_getcpuclockid() builds it. */
    clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | 6);
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The CPU time of the other threads, or with `runnable` how many of them could run. */
static uint64_t sum_host_threads(bool runnable)
{
    uint64_t sum = 0;
    int self = (int)syscall(SYS_gettid);
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return 1;
    for (struct dirent *entry; (entry = readdir(threads));) {
        int thread = (int)strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != self)
            sum += runnable ? thread_can_run(entry->d_name) : thread_cpu_ns(thread);
    }
    closedir(threads);
    return sum;
}

static bool host_is_waiting(struct doorbells *doorbells, uint64_t signature)
{
    if (signature == doorbells->awaited_signature || process->account->queues == 1)
        return true;
    if (signature != doorbells->held_signature) {
        doorbells->held_signature = signature;
        doorbells->held_since_ns = clock_now_ns();
        doorbells->first_cpu_ns = doorbells->last_cpu_ns = 0;
    }
    uint64_t held_ns = clock_now_ns() - doorbells->held_since_ns;
    if (held_ns < FIRST_LOOK_NS || held_ns > LONGEST_HOLD_NS)
        return held_ns > LONGEST_HOLD_NS;
    uint64_t cpu_ns = sum_host_threads(false);
    bool blocked =
        cpu_ns == doorbells->last_cpu_ns && sum_host_threads(true) == 0 && !process->lock_waiters;
    doorbells->last_cpu_ns = cpu_ns;
    if (!doorbells->first_cpu_ns || cpu_ns < doorbells->first_cpu_ns)
        doorbells->first_cpu_ns = cpu_ns;
    uint64_t spinning_ns = process->runtime_enabled ? ROCR_SPINNING_CPU_NS : SPINNING_CPU_NS;
    /* The host may have rung again while we looked. */
    return (blocked || cpu_ns - doorbells->first_cpu_ns >= spinning_ns) &&
           current_signature() == signature;
}

static void take(unsigned id, uint64_t value)
{
    struct queue *queue = process->device.queues[id];
    if (!queue || value == process->device.doorbells.taken[id])
        return;
    process->device.doorbells.taken[id] = value;
    if (sim->log_packets)
        log_event(process->pid, "doorbell",
                  "\"gpu\": %d, \"engine\": %s, \"queue\": %u, \"value\": %" PRId64, queue->gpu,
                  engine_as_json(queue->slot.engine).text, id, (int64_t)value);
    if (!queue->stopped && queue->write_page->data)
        queue->kind->doorbell_rung(queue, value);
}

enum doorbell_news doorbells_collect(void)
{
    struct doorbells *doorbells = &process->device.doorbells;
    uint64_t values[MAX_QUEUES];
    unsigned limit = process->device.queue_limit;
    uint64_t signature = read_doorbells(values, limit);
    if (!signature)
        return DOORBELLS_QUIET;
    if (!host_is_waiting(doorbells, signature))
        return DOORBELLS_HELD;
    /* A later queue with the same ID may well ring the same value. */
    doorbells->awaited_signature = doorbells->held_signature = 0;
    for (unsigned id = 0; id < limit; id++)
        take(id, values[id]);
    return DOORBELLS_TAKEN;
}

void doorbells_take_at(const void *word)
{
    struct doorbells *doorbells = &process->device.doorbells;
    for (unsigned id = 0; id < process->device.queue_limit; id++)
        if ((const void *)doorbells->words[id] == word)
            take(id, *doorbells->words[id]);
}
