#include "launcher/supervise.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "shared/account.h"
#include "shared/tree.h"

#define REAP_PERIOD_NS (20 * NS_PER_MS)
/* How long processes that outlive the command keep their machine, to drain and exit. */
#define ORPHAN_GRACE_NS (15 * NS_PER_SECOND)

/* A process that waits for the launcher's end of a pipe to close, then removes the folder. */
static struct {
    pid_t pid;
    int pipe;
} janitor;

/* closefrom() needs glibc 2.34. */
static void close_all_but(int first, int second)
{
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != first && descriptor != second && descriptor != dirfd(descriptors))
            close(descriptor);
    }
    if (descriptors)
        closedir(descriptors);
}

/* It deletes through the open folder, so nothing that the command does can send it elsewhere. */
static _Noreturn void become_janitor(const char *root, int folder, int pipe_end)
{
    char byte;
    setsid();
    close_all_but(folder, pipe_end);
    descriptors_reserve_standard();
    while (read(pipe_end, &byte, 1) < 0 && errno == EINTR)
        continue;
    tree_empty_folder(folder);
    rmdir(root);
    _exit(0);
}

static bool start_janitor(const char *root)
{
    int ends[2];
    int folder = open(root, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    janitor.pid = folder >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (janitor.pid < 0)
        return false;
    if (janitor.pid == 0) {
        close(ends[1]);
        become_janitor(root, folder, ends[0]);
    }
    close(folder);
    close(ends[0]);
    janitor.pipe = ends[1];
    return true;
}

bool root_create(struct error *error)
{
    /* A machine is thousands of small files, so memory is the better place for it. */
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/')
        parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
    char root[MAX_ROOT_BYTES];
    errno = ENAMETOOLONG;
    bool is_made = TEXT_FORMAT(root, "%s/kfdsim-XXXXXX", parent) && mkdtemp(root);
    if (is_made && start_janitor(root) && state_attach(root, true))
        return true;
    error_set(error, ERROR_UNAVAILABLE, "can't make a folder in %s: %s", parent, strerror(errno));
    if (is_made && janitor.pid < 0)
        rmdir(root);
    return false;
}

void root_remove(void)
{
    if (janitor.pid <= 0)
        return;
    close(janitor.pipe);
    while (waitpid(janitor.pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void prepend_variable(const char *name, const char *value)
{
    const char *old = getenv(name);
    char *joined;
    if (!old || !*old) {
        setenv(name, value, 1);
    } else if (asprintf(&joined, "%s:%s", value, old) >= 0) {
        setenv(name, joined, 1);
        free(joined);
    }
}

static bool set_environment(struct error *error)
{
    char library[PATH_MAX];
    if (!installed_path("libexec/sdmabench/libkfdsim.so", library, sizeof library, error))
        return false;
    /* The loader would only warn, and the command would then run on the real machine. */
    if (access(library, R_OK) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "can't read %s: %s", library, strerror(errno));
    if (strpbrk(library, " :")) { /* LD_PRELOAD's separators */
        if (!tree_link(library, "/libkfdsim.so") || strpbrk(state_root(), " :"))
            return FAIL(error, ERROR_UNAVAILABLE, "can't preload %s from that path", library);
        TEXT_FORMAT(library, "%s/libkfdsim.so", state_root());
    }
    setenv(ROOT_VARIABLE, state_root(), 1);
    prepend_variable("LD_PRELOAD", library);
    prepend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
    return true;
}

static _Noreturn void become_command(char *const command[], const sigset_t *mask)
{
    sigprocmask(SIG_SETMASK, mask, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* its machine goes when the launcher does */
    execvp(command[0], command);
    int cause = errno;
    (void)fprintf(stderr, "kfdsim: can't run %s: %s\n", command[0], strerror(cause));
    _exit(cause == ENOENT ? 127 : 126);
}

static void wait_for_all(pid_t command, const sigset_t *signals, int *status)
{
    const struct timespec period = {.tv_nsec = REAP_PERIOD_NS};
    uint64_t deadline_ns = UINT64_MAX;
    while ((accounts_reap() > 0 || command) && clock_now_ns() < deadline_ns) {
        siginfo_t info;
        int received = sigtimedwait(signals, &info, &period), ended;
        /* A terminal signals the whole group, so the command already has those. */
        if (received > 0 && received != SIGCHLD && !command)
            return;
        if (received > 0 && received != SIGCHLD && info.si_code != SI_KERNEL)
            kill(command, received);
        for (pid_t pid; (pid = waitpid(-1, &ended, WNOHANG)) > 0;) {
            if (pid == command) {
                *status = ended;
                command = 0;
                deadline_ns = clock_now_ns() + ORPHAN_GRACE_NS;
            }
        }
    }
}

bool supervise(char *const command[], int *status, struct error *error)
{
    static const int watched[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals, original;
    if (!set_environment(error))
        return false;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&signals, watched[i]);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child = fork();
    if (child < 0)
        return FAIL(error, ERROR_UNAVAILABLE, "can't start a process: %s", strerror(errno));
    if (child == 0)
        become_command(command, &original);
    wait_for_all(child, &signals, status);
    return true;
}
