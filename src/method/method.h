/*
 * A way of copying, as a short table. Timing, data and checking are the caller's. A worker process
 * has one method, so a method keeps its state in its own file.
 */
#ifndef SDMABENCH_METHOD_METHOD_H
#define SDMABENCH_METHOD_METHOD_H

#include "gpu/gpu.h"
#include "gpu/kernels/arguments.h"
#include "method/settings.h"
#include "route/route.h"

enum {
    NO_GPU = -1,

    NET_DEVICES_TEXT_BYTES = 4096,
    PEER_LIMIT = 64,
    PEER_ADDRESS_LIMIT = 16384,
    PEER_KEY_LIMIT = 1024
};

/* How a worker that sees one GPU reaches the memory of the others. */
enum sharing {
    SHARING_NONE,   /* one worker sees every GPU */
    SHARING_IPC,    /* by the IPC calls that only AMD's packaged driver has */
    SHARING_DMABUF, /* by a descriptor */
};

struct method_config {
    enum gpu_vendor vendor;
    bool simulated;
    bool allow_experimental;
    bool needs_kernels; /* the caller will launch kernels beside the method's copies */
    uint64_t timeout_ns;
    bool is_rank; /* of net, so that the other end of every copy is in another process */
    char net_devices[NET_DEVICES_TEXT_BYTES]; /* overrides UCX_NET_DEVICES, unless it is empty */
    uint32_t rail_count; /* how many of those devices should carry each copy; 0 is any */
    uint32_t home_gpu;   /* the one that ucx opens first, or the only one that the worker sees */
    enum sharing sharing;
    uint32_t gpu_count;
    struct node gpus[GPU_LIMIT]; /* the visible ones, without their links */
};

/* Ends the message of no_gpu_memory where a variable is the cause. */
#define UCX_TLS_DROPS_GPU "UCX_TLS leaves out its GPU transports"
#define UCX_TLS_ADVICE \
    "UCX would take GPU memory for host memory, so nothing was copied: unset UCX_TLS, or add " \
    "rocm to it (cuda on NVIDIA)"

struct method_info {
    char component[16]; /* "hip", "cuda" or "ucx"; empty if the method has no version of its own */
    char version[32];
    struct error no_gpu_memory; /* why it can copy only host memory, if that is so */
    struct error no_kernels;    /* why needs_kernels can't be met, if it can't */
};

struct buffer_spec {
    int gpu;       /* whose memory it is; NO_GPU for the host's */
    int numa_node; /* of host memory; -1 is any */
    int executor;  /* the GPU that copies it, or NO_GPU */
    enum memory_kind kind;
    uint64_t bytes;
};

/* What another process needs in order to reach a buffer. */
struct peer_key {
    uint64_t address;
    uint64_t owner; /* which of the addresses given to set_peers() */
    uint8_t key[PEER_KEY_LIMIT];
};

struct peer_address {
    uint8_t bytes[PEER_ADDRESS_LIMIT];
};

/* A list of addresses has the owners of remote buffers, and then the starters. */
struct peer_counts {
    uint32_t owner_count;
    uint32_t starter_count; /* active sides that start each copy together with this one */
    uint64_t leads;         /* if so, it lists all the others; they list only it */
};

struct buffer {
    struct buffer_spec spec;
    uint64_t address; /* in the process that holds it */
    bool is_remote;
    void *state; /* the method's */
};

/* What a worker on the same node needs in order to map a GPU's buffer. */
struct buffer_handle {
    uint64_t words[8];
    int descriptor; /* -1 if the words are all that it takes */
};

/* A lane carries copies in order: a queue, a stream or an endpoint. */
struct lane;

struct lane_spec {
    int executor;
    enum link_class link_class;
    bool is_staging; /* for fills and read-backs, and never timed */
    bool has_engine;
    bool wants_xgmi_engine;
    uint32_t engine;
    struct ucx_style ucx;
};

struct submission {
    const struct buffer *source;
    const struct buffer *destination;
    /* They get the same bytes at the same offsets. */
    const struct buffer *further_destinations[DESTINATION_LIMIT - 1];
    size_t further_count;
    const struct block *blocks;
    size_t block_count;
    uint64_t block_bytes; /* of one row, where there are rows */
    uint64_t row_count;   /* 0 unless the one block is strided */
    uint64_t pitch_bytes;
    const struct copy_settings *settings;
    bool is_bare;        /* its device times are not wanted */
    bool is_prelaunched; /* it is bare too, and waits on the device until let_go() */
};

/* `index` goes up to and includes further_count. */
static inline const struct buffer *submission_destination(const struct submission *submission,
                                                          size_t index)
{
    return index == 0 ? submission->destination : submission->further_destinations[index - 1];
}

/* A fill writes poison. */
static inline bool submission_is_fill(const struct submission *submission)
{
    return submission->source->spec.kind == MEMORY_NONE;
}

/*
 * A read adds up the block's 64-bit words; a last half of one counts as a low half. It may leave
 * the sum in parts, each added to POISON_WORD, in any words of the block's place in the
 * destination.
 */
static inline bool submission_is_read(const struct submission *submission)
{
    return submission->destination->spec.kind == MEMORY_NONE;
}

enum lane_state {
    LANE_WAITING,
    LANE_STARTED, /* only from methods that can tell */
    LANE_DONE,
};

struct method {
    bool (*open)(const struct method_config *config, struct method_info *info, struct error *error);
    /* After every lane and buffer is gone. */
    void (*close)(void);

    /* Fills in the address and state of a buffer whose spec is set. */
    bool (*allocate)(struct buffer *buffer, struct error *error);
    void (*release)(struct buffer *buffer);
    /* For SHARES_BUFFERS. `attach` takes the place of `allocate` for a buffer that is remote. */
    bool (*share)(const struct buffer *buffer, struct buffer_handle *handle, struct error *error);
    bool (*attach)(struct buffer *buffer, const struct buffer_handle *handle, struct error *error);

    bool (*open_lane)(const struct lane_spec *spec, struct lane **lane, struct error *error);
    /* After a failure nothing may be freed, since the device may still be writing. */
    bool (*close_lane)(struct lane *lane, struct error *error);

    /* One submission goes: arm, before the clock starts; build, which may be NULL; post; then poll
     * until done. */
    bool (*arm)(struct lane *lane, const struct submission *submission, struct error *error);
    bool (*build)(struct lane *lane, const struct submission *submission, struct error *error);
    bool (*post)(struct lane *lane, const struct submission *submission, struct error *error);
    bool (*poll)(struct lane *lane, enum lane_state *state, struct error *error);
    void (*explain_hang)(struct lane *lane, struct error *error);

    /* For PRELAUNCHES, between post and poll: whether the device has come to its wait, and the
     * store that ends the wait. */
    bool (*is_waiting)(struct lane *lane);
    void (*let_go)(struct lane *lane);

    /* By the executor's clock, from the start of `origin`, a lane of the same GPU. NULL if
     * the method has no such clock. The host's clock has stopped, so this may wait. */
    bool (*device_times)(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error);
    /* What moved the bytes of the last submission. */
    void (*describe_path)(struct lane *lane, const struct submission *submission,
                          char text[PATH_TEXT_BYTES]);

    /* The methods that fill and read back its GPU memory: the usual one, and a second opinion. */
    const struct method *staging[2];
    /* Whether it needs HIP or CUDA in any case. */
    bool runs_on_runtime;
    /* Whether lanes and buffers can be given up in order after one lane has hung. */
    bool survives_hang;

    /* NULL unless the method copies between two processes. */
    const struct peer_calls *peer;
};

struct peer_calls {
    bool (*own_address)(struct peer_address *address, struct error *error);
    bool (*export_buffer)(const struct buffer *buffer, struct peer_key *key, struct error *error);
    bool (*set_peers)(struct peer_counts counts, const struct peer_address *addresses,
                      struct error *error);
    bool (*import_buffer)(struct buffer *buffer, const struct peer_key *key, struct error *error);
    /* The passive side posts the receives for a tagged submission; poll() then waits for them. */
    bool (*expect)(struct lane *lane, const struct submission *submission, struct error *error);
    /* The passive side calls this again and again while the other copies. */
    void (*serve)(void);
    /* Returns once every starter has called it too. */
    bool (*meet)(struct error *error);
};

/* Fails for a GPU that the worker is not meant to see. */
bool method_check_sees_gpu(const struct method_config *config, int gpu, struct error *error);

/* Polls the lane until it is done. */
bool method_wait(const struct method *method, struct lane *lane, uint64_t timeout_ns,
                 struct error *error);

/* One whole submission that nobody times, such as a fill or a proof. */
bool method_copy_and_wait(const struct method *method, struct lane *lane,
                          const struct submission *submission, uint64_t timeout_ns,
                          struct error *error);

#define METHOD(id, ...) extern const struct method id##_METHOD;
#include "method/table.def"
#undef METHOD

#endif
