/* Buffers, and each GPU's view of them. */
#ifndef KFDSIM_DRIVER_MEMORY_H
#define KFDSIM_DRIVER_MEMORY_H

#include <stddef.h>

#include "shared/state.h"

#define ADDRESS_LIMIT (UINT64_C(1) << 47)

/* A memory file, with the device's own view of it: the process's view may forbid access. */
struct backing {
    int descriptor;
    uint8_t *view; /* NULL: none */
    uint64_t bytes;
};

enum buffer_kind {
    BUFFER_VRAM,
    BUFFER_GTT,
    BUFFER_USERPTR,
    BUFFER_DOORBELL,
    BUFFER_MMIO,
};

struct buffer {
    uint32_t id;
    enum buffer_kind kind;
    int gpu; /* the one that it was allocated through */
    uint32_t flags;
    uint64_t address; /* 0: it has none and can't be mapped */
    uint64_t bytes;
    uint8_t *data; /* NULL once a userptr's pages have gone */
    struct backing backing;
    uint64_t mapped_gpus;
    bool imported;
};

struct memory {
    struct buffer **buffers; /* by address */
    size_t count, capacity;
    uint32_t last_id;
};

/* A stretch of one GPU's address space that is mapped alike. */
struct span {
    uint64_t start, end;
    uint8_t *data; /* at start */
    int place;
    bool writable, executable, is_doorbell;
};

bool memory_translate(int gpu, uint64_t address, struct span *span);

static inline uint8_t *span_data_at(const struct span *span, uint64_t address)
{
    return span->data + (address - span->start);
}

/* A buffer that holds some of the range, or NULL. */
struct buffer *buffer_overlapping(uint64_t address, uint64_t bytes);
/* A buffer takes up a GPU's addresses only while it is mapped there. */
bool memory_is_mapped_within(int gpu, uint64_t address, uint64_t bytes);
struct buffer *buffer_from_handle(uint64_t handle);
uint64_t buffer_handle(const struct buffer *buffer);
uint64_t buffer_mmap_offset(const struct buffer *buffer);

/* Takes over `backing`, also on failure. Returns 0 or an errno. */
int buffer_import(struct buffer model, struct backing backing, struct buffer **imported);

/* Takes over the descriptor, also on failure. */
bool backing_map(int descriptor, uint64_t bytes, struct backing *backing);
void backing_destroy(struct backing *backing);

/* Fills the model's GPU, flags and size from a memory file of ours. */
bool buffer_describe_file(int descriptor, struct buffer *model);

/* A memory file's name holds its GPU and flags, for whoever imports it. */
#define BACKING_NAME_PREFIX "kfdsim:"

/* This process's doorbells on a GPU, made on first use. NULL on failure. */
struct backing *memory_doorbells(int gpu);

/* The descriptor behind an mmap of /dev/kfd or of a render node, or -1. */
int memory_file_for_mmap(bool of_kfd, uint64_t offset, uint64_t bytes);

bool host_range_exists(uint64_t address, uint64_t bytes);
void memory_revoke_host_range(uint64_t address, uint64_t bytes);

#endif
