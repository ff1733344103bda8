#include "run/worker_process.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/stop.h"
#include "base/text.h"
#include "method/methods.h"

/* Destroying a queue can block for the driver's preemption timeout, 9 s, and then for a reset. */
#define EXIT_PATIENCE_NS (30 * NS_PER_SECOND)
#define KILL_PATIENCE_NS (5 * NS_PER_SECOND)
#define SUSPENSION_PATIENCE_NS (3600 * NS_PER_SECOND)

enum {
    LAST_OUTPUT_BYTES = 400
};

/* Above the descriptors that the process is given, so that setting those up overwrites nothing. */
static int move_high(int descriptor)
{
    return descriptor_move_up(descriptor, WORKER_SOCKET + 1);
}

/* Returns 0 or an errno. */
static int spawn(const char *path, int socket, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause)
        return cause;
    /* Whatever a library prints must stay out of the result on stdout. */
    bool is_ready = posix_spawn_file_actions_adddup2(&actions, socket, WORKER_SOCKET) == 0 &&
                    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) == 0 &&
                    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) == 0;
    char *const words[] = {(char *)path, NULL};
    cause = is_ready ? posix_spawn(pid, path, &actions, NULL, words, environ) : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static void close_descriptors(struct worker_process *process)
{
    if (process->socket >= 0)
        close(process->socket);
    if (process->output >= 0)
        close(process->output);
    free(process->reply.body);
    *process = (struct worker_process){.socket = -1, .output = -1};
}

bool process_start(const char *name, bool pass_output_on, struct worker_process *process,
                   struct error *error)
{
    char path[PATH_MAX];
    size_t method = name_index(METHOD_NAMES, name);
    if (!installed_path(text_of("libexec/sdmabench/worker-%s", name).text, path, sizeof path,
                        error))
        return false;
    if (access(path, F_OK) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "this build has no %s %s: %s is missing", name,
                    method < METHOD_COUNT ? "method" : "worker", path);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "can't make a socket: %s", strerror(errno));
    int far_end = move_high(ends[1]);
    *process = (struct worker_process){
        .owns_queues = methods_with(OWNS_QUEUES) >> method & 1,
        .socket = move_high(ends[0]),
        .output = pass_output_on ? -1 : move_high(memfd_create("worker-output", MFD_CLOEXEC))};
    TEXT_FORMAT(process->name, "%s worker", name);
    int output = process->output >= 0 ? process->output : STDERR_FILENO;
    int cause =
        far_end < 0 || process->socket < 0 ? EMFILE : spawn(path, far_end, output, &process->pid);
    if (far_end >= 0)
        close(far_end);
    if (cause == 0)
        return true;
    close_descriptors(process);
    return FAIL(error, ERROR_UNAVAILABLE, "can't start %s: %s", path, strerror(cause));
}

bool process_lacked_library(const struct error *error)
{
    return strstr(error->message, "exited with status 127") ||
           strstr(error->message, "' not found (required by");
}

void process_send(struct worker_process *process, enum message_type type,
                  const struct message_part *parts, size_t part_count)
{
    message_send(process->socket, type, parts, part_count);
}

static void append_last_output(const struct worker_process *process, struct error *error)
{
    char text[LAST_OUTPUT_BYTES + 1] = "";
    off_t size_bytes = process->output < 0 ? 0 : lseek(process->output, 0, SEEK_END);
    off_t start = size_bytes > LAST_OUTPUT_BYTES ? size_bytes - LAST_OUTPUT_BYTES : 0;
    ssize_t length = size_bytes > 0 ? pread(process->output, text, LAST_OUTPUT_BYTES, start) : 0;
    while (length > 0 && text[length - 1] == '\n')
        text[--length] = '\0';
    for (char *newline = text; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    if (text[0])
        TEXT_APPEND(error->message, "; its last output: %s%s", start ? "..." : "", text);
}

bool process_is_suspended(struct worker_process *process)
{
    siginfo_t news = {0};
    bool is_stopped = process->pid != 0 &&
                      waitid(P_PID, (id_t)process->pid, &news, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
                      news.si_pid != 0;
    uint64_t now_ns = clock_awake_ns();
    if (!is_stopped || process->suspended_since_ns == 0)
        process->suspended_since_ns = is_stopped ? now_ns : 0;
    if (is_stopped &&
        (stop_signal() != 0 || now_ns - process->suspended_since_ns > SUSPENSION_PATIENCE_NS))
        kill(process->pid, SIGCONT);
    return is_stopped;
}

static bool reap(struct worker_process *process, uint64_t patience_ns, int *status)
{
    uint64_t deadline_ns = clock_awake_ns() + patience_ns;
    *status = 0;
    while (waitpid(process->pid, status, WNOHANG) == 0) {
        uint64_t now_ns = clock_awake_ns();
        if (process_is_suspended(process))
            deadline_ns = now_ns + patience_ns;
        if (now_ns >= deadline_ns)
            return false;
        clock_sleep_ns(NS_PER_MS);
    }
    return true;
}

void process_dismiss(struct worker_process *process)
{
    if (process->pid != 0)
        shutdown(process->socket, SHUT_RDWR);
}

/* Always describes the end in `error`, and returns whether it was clean. */
static bool end_within(struct worker_process *process, uint64_t patience_ns, struct error *error)
{
    const char *name = process->name;
    int status;
    process_dismiss(process);
    bool has_exited = reap(process, patience_ns, &status);
    if (!has_exited) {
        kill(process->pid, SIGKILL);
        error_set(error, ERROR_HANG, "the %s (pid %d) stopped answering and %s", name, process->pid,
                  reap(process, KILL_PATIENCE_NS, &status) ? "was killed"
                                                           : "is stuck in the driver");
    } else if (WIFSIGNALED(status)) {
        error_set(error, ERROR_FAULT, "the %s died of signal %d (%s)", name, WTERMSIG(status),
                  strsignal(WTERMSIG(status)));
    } else {
        error_set(error, ERROR_FAULT, "the %s exited with status %d", name, WEXITSTATUS(status));
    }
    append_last_output(process, error);
    close_descriptors(process);
    return has_exited && status == 0;
}

bool process_end(struct worker_process *process, struct error *error)
{
    return process->pid == 0 || end_within(process, EXIT_PATIENCE_NS, error);
}

/* A worker copies through its partner and would take that one's silence for a hang, so it sits out
 * the partner's suspension too. */
static void follow_suspension(const struct worker_process *process, struct worker_process *partner)
{
    if (!partner || !process_is_suspended(partner))
        return;
    kill(process->pid, SIGSTOP);
    while (process_is_suspended(partner))
        clock_sleep_ns(10 * NS_PER_MS);
    kill(process->pid, SIGCONT);
}

bool process_await(struct worker_process *process, struct worker_process *partner,
                   uint64_t patience_ns, struct error *error)
{
    uint64_t deadline_ns = clock_awake_ns() + patience_ns;
    for (;;) {
        struct pollfd ends[] = {{.fd = process->socket, .events = POLLIN},
                                {.fd = partner ? partner->socket : -1, .events = POLLRDHUP}};
        int ready_count = poll(ends, 2, clock_poll_ms(deadline_ns));
        if (ready_count < 0)
            continue; /* a signal; the request in hand is finished first */
        if (ready_count == 0) {
            follow_suspension(process, partner);
            if (process_is_suspended(process))
                deadline_ns = clock_awake_ns() + patience_ns;
            if (clock_awake_ns() < deadline_ns)
                continue;
            /* A worker with queues of its own may be in the driver's preemption timeout. */
            end_within(process, process->owns_queues ? EXIT_PATIENCE_NS : 0, error);
            error->kind = ERROR_HANG;
            return FAIL_WITHIN(error, "no sign of life for %g s", seconds_from_ns(patience_ns));
        }
        if (partner && ends[1].revents) {
            end_within(partner, EXIT_PATIENCE_NS, error);
            end_within(process, 0, &(struct error){0}); /* it would wait for its peer in vain */
            return false;
        }
        if (!message_receive(process->socket, &process->reply)) {
            end_within(process, EXIT_PATIENCE_NS, error);
            return false;
        }
        if (process->reply.type == REPLY_FAILED)
            memcpy(error, process->reply.body, sizeof *error);
        if (process->reply.type != REPLY_ALIVE)
            return process->reply.type == REPLY_DONE;
        deadline_ns = clock_awake_ns() + patience_ns;
    }
}
