/*
 * What the parent and a worker say to each other over a socket pair. Both come from one build, so
 * messages are plain structs: a head, and for some an array with an element for each transfer.
 *
 * A transfer is one route's pair of buffers. A worker is given a set of them, and then copies any
 * of them together.
 */
#ifndef SDMABENCH_WORKER_PROTOCOL_H
#define SDMABENCH_WORKER_PROTOCOL_H

#include "base/numbers.h"
#include "method/method.h"
#include "result/sample.h"
#include "worker/layout.h"

enum {
    WORKER_SOCKET = 3,

    STAGING_WAY_COUNT = 2
};

/* GPU memory is filled and read back through a host buffer of at most this size. */
#define MAX_STAGING_BYTES (16 * MIB)

enum message_type {
    REQUEST_OPEN,    /* open_request -> open_reply */
    REQUEST_DEVICES, /* nothing -> device_list */
    REQUEST_SETUP,   /* setup_request, transfer_spec[] -> reports [, peer_exports] */
    REQUEST_CONNECT, /* peer_counts, peer_address[], peer_key[] -> reports */
    REQUEST_LANES,   /* copy_settings[] -> reports */
    REQUEST_COPY,    /* copy_request -> reports, sample[count][transfers] */
    REQUEST_VERIFY,  /* copy_request -> reports */
    REQUEST_SERVE,   /* copy_request -> reports. Then it serves its peers until the next one. */
    REQUEST_SHARE,   /* shared_buffer -> the same with its handle, or its error */
    REQUEST_ATTACH,  /* shared_buffer -> the same, perhaps with an error */
    REPLY_DONE,
    REPLY_FAILED, /* struct error: the request failed as a whole */
    REPLY_ALIVE,  /* a long request is making progress */
};

#define HARDWARE_QUEUES_VARIABLE "GPU_MAX_HW_QUEUES"

/* 0 makes ROCr share memory by dma-buf, and not by the driver's IPC calls. */
#define IPC_MODE_VARIABLE "HSA_ENABLE_IPC_MODE_LEGACY"

/*
 * ROCr splits a copy over as many engines as it has noted for the peer. For a hidden peer it has
 * noted none, so it submits nothing and the copy never ends (GpuAgent::DmaCopy, in ROCm 6.3
 * and 7.0). With 0 it uses one engine.
 */
#define SDMA_GANG_VARIABLE "HSA_ENABLE_SDMA_GANG"

struct open_request {
    char build[32];
    uint32_t hardware_queue_limit; /* for that variable, unless it is set; 0 leaves it alone */
    struct method_config config;
};

struct open_reply {
    struct method_info info;
    struct error error;
    bool cannot_share; /* in the way that it was asked to, which is the error */
};

struct device_list {
    uint32_t count;
    struct node gpus[GPU_LIMIT];
    bool reaches[GPU_LIMIT][GPU_LIMIT];
};

/* The engines that fill and read back one GPU's memory: the usual one, and a second opinion. */
struct staging_engines {
    bool by_driver;
    uint8_t engines[STAGING_WAY_COUNT];
};

struct setup_request {
    uint64_t seed;
    uint32_t worker_count; /* in its group */
    struct staging_engines staging[GPU_LIMIT];
};

struct transfer_spec {
    struct buffer_spec source;
    struct buffer_spec destination;
    enum link_class link_class;
    bool holds_source; /* in this worker */
    bool holds_destination;
    bool is_copied_elsewhere;    /* another worker starts its copies */
    bool is_further_destination; /* of the transfer before it, whose source and lanes serve both */
    bool is_left_out;
};

bool buffer_specs_match(const struct buffer_spec *a, const struct buffer_spec *b);

/* Whether one worker can go from `held` to `wanted` by swapping its two buffers. Pinning host
 * memory takes longer than measuring it, and a route is often followed by the way back. */
bool transfer_spec_is_way_back(const struct transfer_spec *held,
                               const struct transfer_spec *wanted);

/* From a method that copies between processes. Only the passive side gives keys. */
struct peer_exports {
    struct peer_address address;
    struct peer_key keys[]; /* one for each transfer */
};

static inline size_t peer_exports_bytes(size_t transfer_count)
{
    return sizeof(struct peer_exports) + transfer_count * sizeof(struct peer_key);
}

/* One end of a transfer, on its way from the worker that holds it to the one that copies. */
struct shared_buffer {
    uint64_t transfer;
    bool is_source;
    struct buffer_handle handle; /* its descriptor travels beside the message */
    struct error error;
};

/* Kernels that run on the first transfer's executor. A request with a load gives one sample, the
 * mean of its copies, which take as many of the request's slots as they need. */
struct load {
    enum {
        LOAD_NONE,
        LOAD_COMPUTE,
        LOAD_MEMORY,
        LOAD_IDLE, /* no kernels, but the copy is repeated as it is beside them */
    } kind;
    bool is_alone; /* nothing is copied */
    uint32_t launch_count;
    uint32_t group_count;
    uint32_t step_count;    /* of LOAD_COMPUTE */
    uint64_t scratch_bytes; /* of LOAD_MEMORY */
    uint32_t copy_count;    /* of LOAD_IDLE */
};

/* Where one transfer's copies lie. */
struct copy_slots {
    struct shape shape;
    struct slot first;
};

/* Bounds one request, so that a signal is heeded soon and the samples in flight stay small. */
enum {
    MOST_COPIES_PER_REQUEST = 256
};

struct copy_request {
    uint32_t count;
    uint64_t start_ns;   /* when several workers are to start together; else 0 */
    bool watch_start;    /* time the moment that each copy is seen to start */
    bool is_bare;        /* time them by the host's clock alone */
    bool is_prelaunched; /* and bare */
    /* Copies of other data that go to each slot first, so that the copier's cache has it. */
    uint32_t priming_count;
    bool read_by_kernel; /* have a kernel check the destination too */
    struct load load;
    struct copy_slots slots[]; /* one for each transfer */
};

static inline size_t copy_request_bytes(size_t transfer_count)
{
    return sizeof(struct copy_request) + transfer_count * sizeof(struct copy_slots);
}

struct transfer_report {
    struct error error;
    struct culprit culprit;
    uint32_t copy_count;
    uint32_t checked_count;
    uint32_t wrong_count;
    bool was_read_by_kernel;
    bool was_late;      /* for the request's start_ns */
    int host_numa_node; /* where its host buffer really is; -1 is unknown */
    char path[PATH_TEXT_BYTES];
};

/* On the socket, before each body. */
struct message_header {
    uint64_t type;
    uint64_t bytes;
};

struct message {
    enum message_type type;
    void *body; /* reused from one receive to the next */
    size_t bytes;
    size_t capacity_bytes;
    int descriptor; /* that came with it, for the receiver to close; else -1 */
};

struct message_part {
    const void *data;
    size_t bytes;
};

/* These return false once the other side has gone. */
bool message_send(int socket, enum message_type type, const struct message_part *parts,
                  size_t part_count);
/* Closes the handle's descriptor, if it has one. */
bool message_send_shared(int socket, enum message_type type, const struct shared_buffer *shared);
bool message_receive(int socket, struct message *message);

/* Tells two builds apart, since a worker of another one would misread these structs. */
const char *protocol_build(void);

#endif
