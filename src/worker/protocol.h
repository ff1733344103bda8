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
#include "worker/layout.h"

enum {
    WORKER_SOCKET = 3,
    STRIPE_ENGINE_LIMIT = 16,
    STAGING_WAY_COUNT = 2
};

/* GPU memory is filled and read back through a host buffer of at most this size. */
#define MAX_STAGING_BYTES (16 * MIB)

enum message_type {
    REQUEST_OPEN,    /* open_request -> open_reply */
    REQUEST_DEVICES, /* nothing -> device_list */
    REQUEST_SETUP,   /* setup_request, transfer_spec[] -> reports [, peer_exports] */
    REQUEST_CONNECT, /* peer_counts, peer_address[], peer_key[] -> reports */
    REQUEST_LANES,   /* transfer_settings[] -> reports */
    REQUEST_COPY,    /* copy_request -> reports, sample[count][transfers] */
    REQUEST_VERIFY,  /* copy_request -> reports */
    REQUEST_SERVE,   /* copy_request -> reports. Then it serves its peers until the next one. */
    REPLY_DONE,
    REPLY_FAILED, /* struct error: the request failed as a whole */
    REPLY_ALIVE,  /* a long request is making progress */
};

#define HARDWARE_QUEUES_VARIABLE "GPU_MAX_HW_QUEUES"

struct open_request {
    char build[32];
    uint32_t hardware_queue_limit; /* for that variable, unless it is set; 0 leaves it alone */
    struct method_config config;
};

struct open_reply {
    struct method_info info;
    struct error error;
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
    bool is_passive; /* the second worker of a method that has two */
    struct staging_engines staging[GPU_LIMIT];
};

struct transfer_spec {
    struct buffer_spec source;
    struct buffer_spec destination;
    enum link_class link_class;
    bool holds_source; /* in this worker */
    bool holds_destination;
    bool is_second_destination; /* of a broadcast by the transfer before it */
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

struct transfer_settings {
    bool is_active;
    bool wants_xgmi_engine;
    uint8_t engine_count; /* 0 leaves the engine to the driver or the runtime */
    uint8_t engines[STRIPE_ENGINE_LIMIT];
    uint32_t queue_count; /* on each engine */
    uint64_t chunk_bytes;
    struct kernel_shape kernel;
    enum ping_pong_role ping_pong_role;
    struct ucx_style ucx;
};

static inline uint32_t settings_lane_count(const struct transfer_settings *settings)
{
    return (settings->engine_count ? settings->engine_count : 1) * settings->queue_count;
}

/* Kernels that run on the first transfer's executor during each sample. */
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

struct copy_request {
    struct shape shape;
    struct slot first_slot;
    uint32_t count;
    bool watch_start;    /* time the moment that each copy is seen to start */
    bool is_bare;        /* time them by the host's clock alone */
    bool read_by_kernel; /* have a kernel check the destination too */
    struct load load;
};

enum step {
    STEP_ALLOCATE,
    STEP_FILL,
    STEP_QUEUE,
    STEP_COPY,
    STEP_READ_BACK,
    STEP_KERNEL_READ,
};

/* Where something went wrong. */
struct culprit {
    enum step step;
    int gpu;
    bool has_engine;
    uint32_t engine;
    uint64_t hung_engines; /* a mask, since the stripes of one copy can hang together */
    uint64_t offset_bytes; /* of the first wrong byte in its block */
    uint8_t wrong_bits;
};

struct transfer_report {
    struct error error;
    struct culprit culprit;
    uint32_t copy_count;
    uint32_t checked_count;
    uint32_t wrong_count;
    bool was_read_by_kernel;
    int host_numa_node; /* where its host buffer really is; -1 is unknown */
    char path[PATH_TEXT_BYTES];
};

enum device_clock {
    DEVICE_CLOCK_PLAUSIBLE,
    DEVICE_CLOCK_ABSENT,   /* it did not advance, or its rate is unknown */
    DEVICE_CLOCK_TOO_FAST, /* by it, the work took longer than the host waited */
};

/* One transfer's part in one submission. Host times count from `start_ns`, common to them all. */
struct sample {
    uint64_t start_ns;
    double built_ns;
    double posted_ns;
    double seen_started_ns; /* 0 unless watched */
    double done_ns;
    double device_start_ns; /* from a moment common to the transfers of one executor */
    double device_end_ns;
    double load_ns; /* by the device's clock */
    enum device_clock device_clock;
    uint64_t source_address;
    uint64_t destination_address;
    /* Of the same copy made again without timestamps; all 0 if it was not. */
    struct {
        double built_ns;
        double posted_ns;
        double done_ns;
    } bare;
};

/* The sample with the host times that its method is ranked by. */
static inline struct sample sample_as_ranked(struct sample sample)
{
    if (sample.bare.done_ns > 0) {
        sample.built_ns = sample.bare.built_ns;
        sample.posted_ns = sample.bare.posted_ns;
        sample.done_ns = sample.bare.done_ns;
        sample.bare.done_ns = 0;
    }
    return sample;
}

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
};

struct message_part {
    const void *data;
    size_t bytes;
};

/* These return false once the other side has gone. */
bool message_send(int socket, enum message_type type, const struct message_part *parts,
                  size_t part_count);
bool message_receive(int socket, struct message *message);

/* Tells two builds apart, since a worker of another one would misread these structs. */
const char *protocol_build(void);

#endif
