/* The simulated machine, in a segment that the launcher and every process under it map. */
#ifndef KFDSIM_SHARED_STATE_H
#define KFDSIM_SHARED_STATE_H

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Names the launcher's folder, which holds the segment and the files that stand in for sysfs. */
#define ROOT_VARIABLE "KFDSIM_ROOT"
#define STATE_FILE "/state"
#define LOG_LINK "/log" /* a symbolic link to the file of --log */
#define KFD_SYSFS "/sys/devices/virtual/kfd/kfd"
#define PCI_SYSFS "/sys/bus/pci/devices"
#define SLOTS_SYSFS "/sys/bus/pci/slots"
#define KERNEL_LOG_FILE "/dev/kmsg"
#define HOST_NAME_FILE "/proc/sys/kernel/hostname"
#define CGROUP_SYSFS "/sys/fs/cgroup"

enum {
    MAX_GPUS = 64, /* a set of GPUs is one 64-bit mask */
    MAX_ENGINES = 16,
    MAX_SLOTS = 8,
    MAX_FAULTS = 64,
    MAX_ACCOUNTS = 256,
    MAX_ROOT_BYTES = PATH_MAX / 2,
    ENGINE_SHADER = MAX_ENGINES, /* the compute units, where an engine number is expected */
    PLACE_HOST = MAX_GPUS,       /* a place is a GPU's index, or this */
    PLACE_COUNT,
    PLACE_SELF, /* in a fault: the executing GPU */
    ANY = -1,   /* in a fault: the key was left out */
    KFD_MINOR_PINS_ENGINES = 17,
    TICK_NS = 10, /* the 100 MHz counter behind timestamps */
    PACKET_COST_NS = 2000,
};

/* As the executing GPU sees it. A local copy is a write. */
enum direction {
    DIRECTION_WRITE,
    DIRECTION_READ,
    DIRECTION_COUNT,
};

/* What counts errors: the driver's RAS blocks, and then the PCI core. */
enum error_block {
    BLOCK_UMC,
    BLOCK_SDMA,
    BLOCK_XGMI,
    BLOCK_AER,
    BLOCK_COUNT,
};

struct gpu {
    uint32_t node;
    uint32_t cpu_node; /* the one that it links to directly */
    uint32_t gpu_id;
    uint32_t gfx_version;
    uint32_t device_id;
    uint32_t render_minor;
    uint32_t host_engines;
    uint32_t xgmi_engines;
    uint32_t slots_per_engine;
    uint32_t compute_units;
    uint32_t die_count; /* XCCs; at least 1 */
    char pci[24];
    bool hidden;
    bool large_bar;
    bool is_apu;
    uint64_t peers; /* the GPUs whose VRAM this one can map */
    uint64_t vram_bytes;
    uint64_t vram_used_bytes;
    uint32_t error_counts[BLOCK_COUNT][2]; /* uncorrectable, then correctable */
    uint8_t slots_taken[MAX_ENGINES];      /* a bit for each slot */
    double link_gbps[PLACE_COUNT][DIRECTION_COUNT];
    double engine_gbps[MAX_ENGINES + 1][PLACE_COUNT][DIRECTION_COUNT];
};

enum fault_kind {
    FAULT_HANG,
    FAULT_CORRUPT,
    FAULT_DROP,
    FAULT_SLOW,
    FAULT_SLOTS,
    FAULT_TENANT,
    FAULT_HIDE,
    FAULT_DENY,
    FAULT_KFD,
    FAULT_IOCTL,
    FAULT_CLOCK,
    FAULT_NO_CLOCK_RATE,
    FAULT_SLOW_STAMP,
    FAULT_RAS,
    FAULT_DRIFT,
    FAULT_KIND_COUNT,
};

struct fault {
    enum fault_kind kind;
    int gpu;
    int engine;
    int peer;
    int ioctl_number;
    uint64_t min_bytes;
    uint64_t after;
    uint64_t count;
    uint64_t period; /* of a drift, in copies */
    double rate;
    double factor;
    int free_slots;
    int block;
    int is_correctable;
    uint32_t kfd_minor;
    uint64_t matches; /* so far, over all processes */
    uint64_t hits;
};

/* What one process holds. */
struct account {
    int pid; /* 0: unused */
    bool made_up;
    uint64_t listed_until_ns; /* once it has exited and holds nothing; else 0 */
    uint32_t queues;
    uint32_t buffers;
    uint64_t host_bytes;
    uint64_t vram_bytes[MAX_GPUS];
    uint8_t slots[MAX_GPUS][MAX_ENGINES];
};

/* Any process can damage this, so it holds no path that is written to or removed. */
struct state {
    pthread_mutex_t lock;
    bool has_log;
    bool log_packets;
    uint64_t seed;
    uint32_t kfd_minor;
    bool is_mainline;          /* and not AMD's packaged driver */
    uint64_t host_limit_bytes; /* 0: none */
    uint64_t host_used_bytes;
    _Atomic uint32_t violations;
    _Atomic uint32_t kernel_log_lines;
    int fault_count;
    struct fault faults[MAX_FAULTS];
    struct account accounts[MAX_ACCOUNTS];
    int gpu_count;
    struct gpu gpus[MAX_GPUS];
};

/* NULL until state_attach() succeeds. */
extern struct state *sim;

/* Maps the segment under `root`, making it first if `create`. Sets errno on failure. */
bool state_attach(const char *root, bool create);

/* This process's own copy of the `root` that it attached to. */
const char *state_root(void);

/*
 * Moves a descriptor that the simulator keeps off 0 to 2, where the command's output would reach
 * it. Those numbers stay free, as they would under the real driver. Passes -1 through.
 */
int private_descriptor(int descriptor);

/* The lock survives the death of its holder. */
void state_lock(void);
void state_unlock(void);

/* A record lock on the segment's file marks an account's process as alive until it exits. */
bool state_claim_life(int account);
bool state_is_alive(int account);

/* Appends {"event": event, "pid": pid, <members>} to the log. */
void log_event(int pid, const char *event, const char *members, ...)
    __attribute__((format(printf, 3, 4)));

const char *fault_kind_name(enum fault_kind kind);

static inline bool key_matches(int wanted, int actual)
{
    return wanted == ANY || wanted == actual;
}

static inline bool fault_matches_route(const struct fault *fault, int gpu, int engine, int peer)
{
    return key_matches(fault->gpu, gpu) && key_matches(fault->engine, engine) &&
           key_matches(fault->peer == PLACE_SELF ? gpu : fault->peer, peer);
}

static inline int gpu_engine_count(const struct gpu *gpu)
{
    return (int)(gpu->host_engines + gpu->xgmi_engines);
}

static inline uint64_t gpu_bit(int gpu)
{
    return UINT64_C(1) << gpu;
}

struct json_text {
    char text[16];
};

/* As JSON values: "host", "self" or a GPU's index; "shader" or an engine's number. */
struct json_text peer_as_json(int gpu, int peer);
struct json_text engine_as_json(int engine);

#endif
