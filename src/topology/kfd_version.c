/* KFD tells its version only through an ioctl. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "topology/reader.h"

/* AMDKFD_IOC_GET_VERSION of linux/kfd_ioctl.h, which fills in two 32-bit numbers. */
#define KFD_GET_VERSION _IOR('K', 0x01, uint32_t[2])

/* Opening /dev/kfd waits while a GPU is being reset. */
#define ANSWER_TIMEOUT_NS (5 * NS_PER_SECOND)

struct answer {
    int cause;
    uint32_t version[2];
};

static _Noreturn void answer_and_exit(int pipe_end)
{
    struct answer answer = {0};
    int kfd = open(KFD_DEVICE_PATH, O_RDWR | O_CLOEXEC);
    if (kfd < 0 || ioctl(kfd, KFD_GET_VERSION, answer.version) != 0)
        answer.cause = errno;
    _exit(write(pipe_end, &answer, sizeof answer) != sizeof answer);
}

static struct answer await_answer(int pipe_end, uint64_t deadline_ns)
{
    struct pollfd wanted = {.fd = pipe_end, .events = POLLIN};
    int ready;
    do
        ready = poll(&wanted, 1, clock_poll_ms(deadline_ns));
    while (ready < 0 ? errno == EINTR : ready == 0 && clock_awake_ns() < deadline_ns);
    struct answer answer;
    if (ready > 0 && read(pipe_end, &answer, sizeof answer) == sizeof answer)
        return answer;
    return (struct answer){.cause = ready == 0 ? ETIMEDOUT : EIO};
}

/* Opening /dev/kfd makes the process a KFD client until it exits, so a child does it. */
static bool ask_driver(struct machine *machine, struct error *error)
{
    int pipe_ends[2];
    if (pipe2(pipe_ends, O_CLOEXEC) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "can't ask KFD's version: pipe: %s", strerror(errno));
    pid_t child = fork();
    if (child == 0)
        answer_and_exit(pipe_ends[1]);
    if (child < 0)
        error_set(error, ERROR_UNAVAILABLE, "can't ask KFD's version: fork: %s", strerror(errno));
    close(pipe_ends[1]);
    if (child > 0) {
        struct answer answer = await_answer(pipe_ends[0], clock_awake_ns() + ANSWER_TIMEOUT_NS);
        machine->kfd_errno = answer.cause;
        machine->kfd_major = answer.version[0];
        machine->kfd_minor = answer.version[1];
        if (answer.cause == ETIMEDOUT)
            kill(child, SIGKILL);
        uint64_t deadline_ns = clock_awake_ns() + NS_PER_SECOND;
        while (waitpid(child, NULL, WNOHANG) == 0 && clock_awake_ns() < deadline_ns)
            clock_sleep_ns(100 * NS_PER_US);
    }
    close(pipe_ends[0]);
    return child > 0;
}

static bool ask_capture(struct machine *machine, struct error *error)
{
    machine->kfd_errno = files_device_errno(machine->files, KFD_DEVICE_PATH);
    const json_t *version = json_object_get(machine->files->record, "kfd_version");
    if (!version || json_is_null(version))
        return true;
    struct text text = text_of("%s", json_is_string(version) ? json_string_value(version) : "");
    char *minor_text = text.text;
    const char *major_text = strsep(&minor_text, ".");
    uint64_t major;
    uint64_t minor;
    if (!minor_text || !parse_count(major_text, 0, UINT16_MAX, &major, error) ||
        !parse_count(minor_text, 0, UINT16_MAX, &minor, error))
        return FAIL(error, ERROR_INPUT, "%s: \"kfd_version\" is not text such as \"1.17\"",
                    files_path(machine->files, "capture.json").text);
    machine->kfd_major = (uint32_t)major;
    machine->kfd_minor = (uint32_t)minor;
    return true;
}

bool read_kfd_version(struct machine *machine, struct error *error)
{
    return machine->files ? ask_capture(machine, error) : ask_driver(machine, error);
}
