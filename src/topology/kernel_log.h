/* amdgpu's page faults, timeouts and resets, from the kernel's log. Most users may not read it. */
#ifndef SDMABENCH_TOPOLOGY_KERNEL_LOG_H
#define SDMABENCH_TOPOLOGY_KERNEL_LOG_H

#include "topology/files.h"
#include "topology/machine.h"

struct kernel_log {
    bool is_readable;
    uint64_t end; /* the sequence number after the log's last line, whatever that was about */
    struct log_line {
        uint64_t sequence;
        char text[240]; /* printable */
    } lines[64];        /* the latest */
    size_t count;
};

/* Reads from the sequence number `start` on. `files` is a capture's, or NULL for this machine. */
void kernel_log_read(const struct machine_files *files, uint64_t start, struct kernel_log *log);

/* Whether the line names the GPU's card, or names no device at all. */
bool log_line_concerns(const struct log_line *line, const struct node *gpu);

#endif
