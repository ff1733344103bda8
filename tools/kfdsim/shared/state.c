#include "shared/state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/text.h"

struct state *sim;

/* Stays open: closing any descriptor of the file would drop this process's record lock. */
static int state_descriptor = -1;

static char attached_root[MAX_ROOT_BYTES];

const char *state_root(void)
{
    return attached_root;
}

int private_descriptor(int descriptor)
{
    return descriptor_move_up(descriptor, STDERR_FILENO + 1);
}

static void initialise(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&sim->lock, &attributes);
}

bool state_attach(const char *root, bool create)
{
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s" STATE_FILE, root);
    int descriptor =
        private_descriptor(open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0600));
    if (descriptor < 0)
        return false;
    void *mapping = MAP_FAILED;
    if (!create || ftruncate(descriptor, sizeof *sim) == 0)
        mapping = mmap(NULL, sizeof *sim, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED) {
        close(descriptor);
        return false;
    }
    state_descriptor = descriptor;
    TEXT_FORMAT(attached_root, "%s", root);
    sim = mapping;
    if (create)
        initialise();
    return true;
}

void state_lock(void)
{
    if (pthread_mutex_lock(&sim->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&sim->lock);
}

void state_unlock(void)
{
    pthread_mutex_unlock(&sim->lock);
}

static struct flock life_lock(int account)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = account, .l_len = 1};
}

bool state_claim_life(int account)
{
    struct flock lock = life_lock(account);
    return fcntl(state_descriptor, F_SETLK, &lock) == 0;
}

bool state_is_alive(int account)
{
    /* Unlike F_GETLK, this also sees the caller's own lock. */
    struct flock lock = life_lock(account);
    return fcntl(state_descriptor, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

void log_event(int pid, const char *event, const char *members, ...)
{
    static int descriptor = -1;
    if (!sim->has_log)
        return;
    if (descriptor < 0) {
        char path[PATH_MAX];
        TEXT_FORMAT(path, "%s" LOG_LINK, attached_root);
        descriptor = private_descriptor(open(path, O_WRONLY | O_APPEND | O_CLOEXEC));
    }
    char line[2048];
    TEXT_FORMAT(line, "{\"event\": \"%s\", \"pid\": %d, ", event, pid);
    va_list arguments;
    va_start(arguments, members);
    text_append_list(line, sizeof line, members, arguments);
    va_end(arguments);
    TEXT_APPEND(line, "}\n");
    /* One appending write a line keeps the processes' lines whole. */
    while (descriptor >= 0 && write(descriptor, line, strlen(line)) < 0 && errno == EINTR)
        continue;
}

const char *fault_kind_name(enum fault_kind kind)
{
    static const char *const names[FAULT_KIND_COUNT] = {
        "hang", "corrupt", "drop",  "slow",          "slots",      "tenant", "hide", "deny",
        "kfd",  "ioctl",   "clock", "no-clock-rate", "slow-stamp", "ras",    "drift"};
    return names[kind];
}

struct json_text peer_as_json(int gpu, int peer)
{
    struct json_text json;
    if (peer == ANY)
        TEXT_FORMAT(json.text, "null");
    else if (peer == PLACE_HOST || peer == gpu)
        TEXT_FORMAT(json.text, "\"%s\"", peer == gpu ? "self" : "host");
    else
        TEXT_FORMAT(json.text, "%d", peer);
    return json;
}

struct json_text engine_as_json(int engine)
{
    struct json_text json = {"\"shader\""};
    if (engine != ENGINE_SHADER)
        TEXT_FORMAT(json.text, "%d", engine);
    return json;
}
