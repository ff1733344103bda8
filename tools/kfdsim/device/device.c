#include "device/device.h"

#include <linux/futex.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "driver/process.h"

/* A doorbell is a plain store, so it is polled: without pause at first, then ever more rarely. */
#define SPIN_NS (50 * NS_PER_US)
#define SHORTEST_NAP_NS (20 * NS_PER_US)
#define LONGEST_NAP_NS (10 * NS_PER_MS)
#define IDLE_NS_PER_NAP_NS 8
#define POLLING_TURNS 256

/* The driver's lock is held during a step. */
#define LONGEST_STEP_NS (10.0 * NS_PER_MS)

/* What rounding may leave of finished work. */
#define NEGLIGIBLE_NS 1e-3

static struct queue *next_queue(const struct queue *after)
{
    unsigned id = after ? after->id + 1 : 0;
    while (id < process->device.queue_limit && !process->device.queues[id])
        id++;
    return id < process->device.queue_limit ? process->device.queues[id] : NULL;
}

static bool has_work(void)
{
    for (struct queue *queue = next_queue(NULL); queue; queue = next_queue(queue))
        if (queue->work.active)
            return true;
    return false;
}

/*
 * A program that checks the counters against its own clock needs them to move while it sleeps, so
 * an idle device catches up here. ROCr reads them at moments of its own choosing, between the two
 * events of a measurement too, so under ROCr the clock is set only once.
 */
void device_sync_clock(void)
{
    struct device *device = &process->device;
    struct timespec host;
    if (device->origin_ns && (process->runtime_enabled || has_work()))
        return;
    clock_gettime(CLOCK_MONOTONIC_RAW, &host);
    uint64_t host_ns = (uint64_t)host.tv_sec * NS_PER_SECOND + (uint64_t)host.tv_nsec;
    if (host_ns > device_time_ns())
        device->origin_ns += round_up(host_ns - device_time_ns(), TICK_NS);
}

uint64_t device_time_ns(void)
{
    return process->device.origin_ns + (uint64_t)(process->device.elapsed_ns / TICK_NS) * TICK_NS;
}

/* GPUs share no epoch, so a program that subtracts one's stamp from another's gets nonsense. */
uint64_t device_ticks(int gpu)
{
    return (device_time_ns() + (uint64_t)gpu * 1000 * NS_PER_SECOND) / TICK_NS;
}

uint64_t device_stamp_ticks(int gpu)
{
    uint64_t ticks = device_ticks(gpu);
    for (const struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        if (fault->kind != FAULT_CLOCK || !key_matches(fault->gpu, gpu))
            continue;
        double error_ticks = (fault->factor - 1) * process->device.elapsed_ns / TICK_NS;
        return fault->factor == 0 ? 0 : ticks + (uint64_t)(int64_t)error_ticks;
    }
    return ticks;
}

/* Runs all that takes no time. One queue's fence may release another, so this goes round. */
static bool start_packets(void)
{
    bool started = false;
    for (bool again = true; again; started |= again) {
        again = false;
        for (struct queue *queue = next_queue(NULL); queue; queue = next_queue(queue)) {
            if (!queue->stopped &&
                !(queue->ring->data && queue->write_page->data && queue->read_page->data))
                queue_violation(queue, "its ring or pointers were unmapped from the process");
            while (!queue->stopped && !queue->is_paused && !queue->work.active &&
                   queue->kind->start_packet(queue))
                again = true;
        }
    }
    return started;
}

static double *engine_load(const struct queue *queue)
{
    return &process->device.engine_loads[queue->gpu][queue->slot.engine];
}

static double *link_load(const struct queue *queue)
{
    return &process->device.link_loads[queue->work.from][queue->work.to];
}

/* An engine is shared out equally first; then all on an overloaded link slow down alike. */
static void share_out(struct queue *const *working, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        *engine_load(working[i]) = *link_load(working[i]) = 0;
    for (unsigned i = 0; i < count; i++)
        *engine_load(working[i]) += working[i]->work.engine_load;
    for (unsigned i = 0; i < count; i++) {
        struct work *work = &working[i]->work;
        work->speed = 1 / fmax(1, *engine_load(working[i]));
        *link_load(working[i]) += work->speed * work->link_load;
    }
    for (unsigned i = 0; i < count; i++)
        working[i]->work.speed /= fmax(1, *link_load(working[i]));
}

/* No real copy takes longer than the host waits for it, so no modelled one may. */
static void keep_pace_with_host(double step_ns)
{
    uint64_t due_ns = clock_now_ns() + (uint64_t)step_ns;
    if (step_ns > SPIN_NS)
        clock_sleep_ns((uint64_t)step_ns);
    while (clock_now_ns() < due_ns)
        continue;
}

/* Moves the clock to the next end of a work. False if nothing worked, or kernels only waited. */
static bool pass_time(void)
{
    struct queue *working[MAX_QUEUES];
    unsigned count = 0;
    bool busy = false;
    for (struct queue *queue = next_queue(NULL); queue; queue = next_queue(queue)) {
        if (queue->work.active) {
            working[count++] = queue;
            busy |= !queue->work.only_waits;
        }
    }
    share_out(working, count);
    double step_ns = count ? LONGEST_STEP_NS : 0;
    for (unsigned i = 0; i < count; i++)
        step_ns = fmin(step_ns, working[i]->work.remaining_ns / working[i]->work.speed);
    keep_pace_with_host(step_ns);
    process->device.elapsed_ns += step_ns;
    for (unsigned i = 0; i < count; i++) {
        struct work *work = &working[i]->work;
        work->remaining_ns -= step_ns * work->speed;
        if (work->active && work->remaining_ns < NEGLIGIBLE_NS) {
            work->active = false;
            working[i]->kind->work_done(working[i]);
        }
    }
    return busy;
}

void device_wake(void)
{
    process->device.wake_count++;
    if (process->device.asleep)
        syscall(SYS_futex, &process->device.wake_count, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void rest(uint64_t idle_ns, uint32_t wake_count)
{
    struct device *device = &process->device;
    uint64_t nap_ns =
        min_u64(max_u64(idle_ns / IDLE_NS_PER_NAP_NS, SHORTEST_NAP_NS), LONGEST_NAP_NS);
    uint64_t start_ns = clock_now_ns();
    const struct timespec nap = {.tv_nsec = (long)nap_ns};
    bool has_queues = device->queue_limit > 0;
    pthread_mutex_unlock(&process->lock);
    if (idle_ns < SPIN_NS) {
        sched_yield();
    } else {
        device->asleep = true;
        syscall(SYS_futex, &device->wake_count, FUTEX_WAIT_PRIVATE, wake_count,
                has_queues ? &nap : NULL, NULL, 0);
        device->asleep = false;
    }
    pthread_mutex_lock(&process->lock);
    /* A kernel that waits for the host, or for a hung copy, must see its deadline come. */
    if (has_work())
        device->elapsed_ns += (double)(clock_now_ns() - start_ns);
}

/* A mutex is not fair, so a busy device steps aside until the waiting thread has it. */
static void let_host_in(void)
{
    pthread_mutex_unlock(&process->lock);
    while (process->lock_waiters)
        sched_yield();
    pthread_mutex_lock(&process->lock);
}

static void *run_device(void *unused)
{
    prctl(PR_SET_NAME, "kfdsim-device");
    prctl(PR_SET_TIMERSLACK, NS_PER_US);
    process_lock();
    for (uint64_t active_ns = clock_now_ns(), idle_turns = 0;;) {
        uint32_t wake_count = process->device.wake_count;
        enum doorbell_news news = doorbells_collect();
        bool active = start_packets();
        active |= pass_time();
        /* A kernel may need a few turns to see that its wait is over. */
        idle_turns = active ? 0 : idle_turns + 1;
        if (active || news == DOORBELLS_TAKEN || (idle_turns < POLLING_TURNS && has_work()))
            active_ns = clock_now_ns();
        else
            rest(news == DOORBELLS_HELD ? SPIN_NS : clock_now_ns() - active_ns, wake_count);
        if (process->lock_waiters)
            let_host_in();
    }
    return unused;
}

static bool start_thread(void)
{
    pthread_t thread;
    sigset_t all, original;
    sigfillset(&all); /* the program's signals are not ours to take */
    pthread_sigmask(SIG_SETMASK, &all, &original);
    bool started = pthread_create(&thread, NULL, run_device, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    if (started)
        pthread_detach(thread);
    return process->device.thread_started = started;
}

bool device_add_queue(struct queue *queue)
{
    struct device *device = &process->device;
    unsigned id = 0;
    while (id < MAX_QUEUES && device->queues[id])
        id++;
    queue->id = id;
    if (id >= MAX_QUEUES || (!device->thread_started && !start_thread()) ||
        !doorbells_attach(queue))
        return false;
    if (!device->origin_ns)
        device_sync_clock();
    uint64_t seed = sim->seed;
    seed = random_next(&seed) + device->queues_made++;
    queue->random = random_next(&seed);
    device->queues[id] = queue;
    device->queue_limit = (unsigned)max_u64(device->queue_limit, id + 1);
    device_wake();
    return true;
}

void device_remove_queue(struct queue *queue)
{
    struct device *device = &process->device;
    doorbells_detach(queue);
    device->queues[queue->id] = NULL;
    while (device->queue_limit && !device->queues[device->queue_limit - 1])
        device->queue_limit--;
}

bool device_uses_buffer(int gpu, const struct buffer *buffer)
{
    for (struct queue *queue = next_queue(NULL); queue; queue = next_queue(queue))
        if (queue->gpu == gpu &&
            (queue->ring == buffer || queue->read_page == buffer || queue->write_page == buffer))
            return true;
    return false;
}
