#include "topology/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"

enum {
    MOST_RECORDS = 1 << 20,
    RECORD_MAX_BYTES = 8192
};

/* From gmc_v9_0.c, amdgpu_job.c, amdgpu_device.c, amdgpu_ras.c and kfd_device_queue_manager.c. */
static bool tells_of_trouble(const char *message)
{
    static const char *const SIGNS[] = {"page fault",
                                        "PROTECTION_FAULT",

                                        "GPU reset",
                                        " is reset",
                                        "Queues reset",
                                        "fence wait loop timeout",
                                        "unrecoverable state",
                                        "uncorrectable hardware error",
                                        "deferred hardware error",
                                        "Fatal error during GPU init",
                                        "lost from bus",
                                        "preemption time out",
                                        "failed to respond",
                                        "reset failed",
                                        "IO_PAGE_FAULT"};
    bool has_sign = (strstr(message, "ring ") &&
                     (strstr(message, " timeout") || strstr(message, " test failed"))) ||
                    (strstr(message, "probe ") && strstr(message, "failed with error"));
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        has_sign |= strstr(message, SIGNS[i]) != NULL;
    return has_sign && strstr(message, "amdgpu");
}

/* A record is "priority,sequence,time,flags;message" (Documentation/ABI/testing/dev-kmsg). */
static void take_record(char *record, uint64_t start, struct kernel_log *log)
{
    char *message = strchr(record, ';');
    const char *comma = strchr(record, ',');
    if (!message || !comma || comma > message || record[0] == ' ')
        return;
    struct log_line line = {.sequence = strtoull(comma + 1, NULL, 10)};
    log->end = max_u64(log->end, line.sequence + 1);
    if (line.sequence < start || !tells_of_trouble(message))
        return;
    TEXT_FORMAT(line.text, "%.*s", (int)strcspn(message + 1, "\r\n"), message + 1);
    text_make_printable(line.text);
    if (log->count == COUNT_OF(log->lines))
        memmove(log->lines, log->lines + 1, --log->count * sizeof line);
    log->lines[log->count++] = line;
}

void kernel_log_read(const struct machine_files *files, uint64_t start, struct kernel_log *log)
{
    *log = (struct kernel_log){0};
    struct file_path path = files_path(files, KERNEL_LOG_PATH);
    struct stat status;
    if (files && (stat(path.text, &status) != 0 || !S_ISREG(status.st_mode)))
        return;
    int descriptor = open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!file) {
        if (descriptor >= 0)
            close(descriptor);
        return;
    }
    /* The device gives a whole record to each read, and refuses a buffer that is too small. */
    char buffer[RECORD_MAX_BYTES];
    char record[RECORD_MAX_BYTES];
    log->is_readable = setvbuf(file, buffer, _IOFBF, sizeof buffer) == 0;
    for (size_t i = 0; i < MOST_RECORDS; i++) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Stream): EPIPE moves on to the oldest record
        if (fgets(record, sizeof record, file))
            take_record(record, start, log);
        else if (ferror(file) && errno == EPIPE) /* the log has overwritten what was next */
            clearerr(file);
        else
            break;
    }
    fclose(file);
}

bool log_line_concerns(const struct log_line *line, const struct node *gpu)
{
    bool names_a_device = strncmp(line->text, "amdgpu ", strlen("amdgpu ")) == 0;
    return !names_a_device ||
           strstr(line->text, text_of("%.*s.", (int)strcspn(gpu->pci, "."), gpu->pci).text);
}
