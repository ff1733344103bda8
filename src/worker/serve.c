/* The worker's side of the protocol. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "base/stop.h"
#include "base/text.h"
#include "worker/worker.h"

#define LIFE_SIGN_INTERVAL_NS (250 * NS_PER_MS)

void worker_show_life(struct worker *worker)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns - worker->last_sign_of_life_ns >= LIFE_SIGN_INTERVAL_NS) {
        worker->last_sign_of_life_ns = now_ns;
        message_send(WORKER_SOCKET, REPLY_ALIVE, NULL, 0);
    }
}

bool worker_blame(struct worker *worker, struct transfer *transfer, enum step step,
                  const struct lane_spec *lane)
{
    struct transfer_report *report = transfer->report;
    report->culprit.step = step;
    report->culprit.gpu = lane ? lane->executor : transfer->spec.source.executor;
    report->culprit.has_engine = lane && lane->has_engine;
    report->culprit.engine = lane ? lane->engine : 0;
    if (report->error.kind == ERROR_HANG) {
        report->culprit.hung_engines |= (uint64_t)report->culprit.has_engine
                                        << report->culprit.engine;
        worker->has_hung = true;
        worker->must_not_free = worker->must_not_free || !worker->method->survives_hang;
    }
    return false;
}

/*
 * The answer comes from the opened device, since an environment can outlive the simulator. The real
 * /dev/kfd is a character device, and kfdsim's is not.
 */
static bool check_simulation(const struct method_config *config, struct error *error)
{
    if (config->vendor != VENDOR_AMD)
        return true;
    struct stat status;
    int descriptor = open("/dev/kfd", O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, ERROR_UNAVAILABLE, "can't open /dev/kfd: %s; see 'sdmabench doctor'",
                    strerror(errno));
    bool is_simulated = fstat(descriptor, &status) == 0 && !S_ISCHR(status.st_mode);
    close(descriptor);
    if (is_simulated != config->simulated)
        return FAIL(error, ERROR_UNAVAILABLE, "/dev/kfd is %s, but the topology is %s",
                    is_simulated ? "simulated" : "real", config->simulated ? "simulated" : "real");
    return true;
}

static void reply_failed(const struct error *error)
{
    message_send(WORKER_SOCKET, REPLY_FAILED, &(struct message_part){error, sizeof *error}, 1);
}

static void reply_with_reports(const struct worker *worker, const void *more, size_t more_bytes)
{
    struct message_part parts[] = {
        {worker->reports, worker->transfer_count * sizeof *worker->reports}, {more, more_bytes}};
    message_send(WORKER_SOCKET, REPLY_DONE, parts, COUNT_OF(parts));
}

static void handle_open(struct worker *worker, const struct open_request *request)
{
    struct open_reply reply = {0};
    if (strncmp(request->build, protocol_build(), sizeof request->build) != 0) {
        error_set(&reply.error, ERROR_UNAVAILABLE, "the worker is of another build: reinstall");
        reply_failed(&reply.error);
        return;
    }
    if (request->hardware_queue_limit > 0)
        setenv(HARDWARE_QUEUES_VARIABLE, text_of("%u", request->hardware_queue_limit).text, false);
    worker->config = request->config;
    bool sees_one_gpu = worker->config.sharing != SHARING_NONE;
    if (sees_one_gpu)
        sharing_hide_other_gpus(&worker->config);
    worker->is_open = check_simulation(&worker->config, &reply.error) &&
                      worker->method->open(&worker->config, &worker->info, &reply.error);
    reply.cannot_share = worker->is_open && sees_one_gpu && !sharing_test(worker, &reply.error);
    if (worker->is_open && !reply.cannot_share)
        reply.error = (struct error){0};
    reply.info = worker->info;
    message_send(WORKER_SOCKET, REPLY_DONE, &(struct message_part){&reply, sizeof reply}, 1);
}

static void handle_devices(void)
{
    static struct device_list list;
    struct error error;
    if (gpu_list(list.gpus, list.reaches, &list.count, &error))
        message_send(WORKER_SOCKET, REPLY_DONE, &(struct message_part){&list, sizeof list}, 1);
    else
        reply_failed(&error);
}

static void reply_with_exports(struct worker *worker)
{
    struct error error;
    struct peer_exports *exports = peering_export(worker, &error);
    if (exports)
        reply_with_reports(worker, exports, peer_exports_bytes(worker->transfer_count));
    else
        reply_failed(&error);
    free(exports);
}

static void handle_setup(struct worker *worker, const struct message *message)
{
    const struct setup_request *request = message->body;
    size_t count = (message->bytes - sizeof *request) / sizeof(struct transfer_spec);
    struct error error;
    if (!transfers_set_up(worker, request, (const struct transfer_spec *)(request + 1), count,
                          &error))
        reply_failed(&error);
    else if (worker->method->peer)
        reply_with_exports(worker);
    else
        reply_with_reports(worker, NULL, 0);
}

static void handle_connect(struct worker *worker, const struct peer_counts *counts)
{
    struct error error;
    if (peering_connect(worker, counts, &error))
        reply_with_reports(worker, NULL, 0);
    else
        reply_failed(&error);
}

static void handle_copy(struct worker *worker, const struct copy_request *request)
{
    size_t sample_count = request->count * worker->transfer_count;
    struct sample *samples = calloc(sample_count + 1, sizeof *samples);
    if (!samples) {
        struct error error;
        (void)FAIL_NO_MEMORY(&error);
        reply_failed(&error);
        return;
    }
    /* Suspended between queueing a copy and letting it go, it would leave an engine polling. Ctrl-Z
     * and Slurm both ask with this signal first, which is then heeded after the request. */
    sigset_t suspension;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    if (request->is_prelaunched)
        sigprocmask(SIG_BLOCK, &suspension, NULL);
    bool going = !worker->method->peer || kernel_wake_gpus(worker);
    uint32_t count = request->load.kind == LOAD_NONE ? request->count : 1;
    for (uint32_t i = 0; going && i < count; i++) {
        struct sample *row = samples + i * worker->transfer_count;
        going = timing_prime(worker, request, i, row) && timing_prepare(worker, request, i) &&
                peering_meet(worker) &&
                (request->load.kind == LOAD_NONE ? timing_submit(worker, request, row)
                                                 : load_submit(worker, request, row));
        worker_show_life(worker);
    }
    if (request->is_prelaunched)
        sigprocmask(SIG_UNBLOCK, &suspension, NULL);
    reply_with_reports(worker, samples, sample_count * sizeof *samples);
    free(samples);
}

static bool request_is_waiting(int timeout_ms)
{
    return poll(&(struct pollfd){.fd = WORKER_SOCKET, .events = POLLIN}, 1, timeout_ms) > 0;
}

static void handle_serve(struct worker *worker, const struct copy_request *request)
{
    peering_expect(worker, request);
    reply_with_reports(worker, NULL, 0);
    const int calls_per_look = 256;
    while (!request_is_waiting(0)) {
        for (int i = 0; i < calls_per_look; i++)
            worker->method->peer->serve();
        sched_yield();
    }
}

static void handle(struct worker *worker, const struct message *message)
{
    worker->last_sign_of_life_ns = clock_now_ns();
    for (size_t i = 0; i < worker->transfer_count; i++)
        worker->reports[i] = (struct transfer_report){
            .culprit.gpu = worker->transfers[i].spec.source.executor, .host_numa_node = -1};
    switch (message->type) {
    case REQUEST_OPEN:
        handle_open(worker, message->body);
        break;
    case REQUEST_DEVICES:
        handle_devices();
        break;
    case REQUEST_SETUP:
        handle_setup(worker, message);
        break;
    case REQUEST_CONNECT:
        handle_connect(worker, message->body);
        break;
    case REQUEST_SHARE:
    case REQUEST_ATTACH:
        sharing_answer(worker, message);
        break;
    case REQUEST_LANES:
        transfers_set_lanes(worker, message->body);
        reply_with_reports(worker, NULL, 0);
        break;
    case REQUEST_COPY:
        handle_copy(worker, message->body);
        break;
    case REQUEST_VERIFY:
        peering_settle(worker);
        verify_copies(worker, message->body);
        reply_with_reports(worker, NULL, 0);
        break;
    default:
        handle_serve(worker, message->body);
    }
}

int worker_main(const struct method *method)
{
    struct stat status;
    if (fstat(WORKER_SOCKET, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        fputs("This program is started by sdmabench.\n", stderr);
        return EXIT_FAILURE;
    }
    /* A terminal's signals reach every process, and the parent decides when to stop. SIGTERM is
     * heeded between requests, when nothing is in flight. */
    stop_catch_signals();
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);

    static struct worker worker;
    worker.method = method;
    struct message message = {0};
    const int signal_look_ms = 500; /* a library's thread may be the one that takes the signal */
    while (!worker.has_hung && !worker.must_not_free && stop_signal() == 0) {
        if (!request_is_waiting(signal_look_ms))
            continue;
        if (!message_receive(WORKER_SOCKET, &message))
            break;
        handle(&worker, &message);
    }
    free(message.body);

    struct error error = {0};
    if (worker.must_not_free || !transfers_release(&worker, &error)) {
        if (error.kind != ERROR_NONE)
            fprintf(stderr, "%s\n", error.message);
        /* A runtime's exit handlers would wait for the device; the driver cleans up instead. */
        _exit(EXIT_FAILURE);
    }
    if (worker.is_open)
        method->close();
    if (stop_signal() != 0)
        fprintf(stderr, "stopped by signal %d\n", stop_signal());
    /* ROCr's thread that hands out dma-bufs can crash in its exit handler (Runtime::Unload). */
    if (worker.config.sharing == SHARING_DMABUF)
        _exit(EXIT_SUCCESS);
    return EXIT_SUCCESS;
}
