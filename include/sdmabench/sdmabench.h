/*
 * libsdmabench: choose the SDMA engine for a copy between AMD GPUs, and submit copies to it.
 *
 * Errors. A call that can fail returns a status, and sdmabench_error_message() gives the cause. A
 * handle that was not made is set to NULL. The library never prints or exits.
 *
 * Threads. A topology, a tuning and a buffer may be shared by any threads, and so may a route that
 * no thread changes. A queue is for one thread at a time; different queues need no lock. Nothing
 * but a topology, a tuning or a route is usable in the child of a fork().
 *
 * Lifetimes. Handles may be freed in any order, except that a buffer outlives the work on it.
 *
 * Beside HIP. Start HIP before opening a queue; let HIP map its own memory, with
 * hipDeviceEnablePeerAccess(); free a buffer here before hipFree(); and link libdrm_amdgpu
 * dynamically. The library creates no KFD event, so a GPU fault reaches HIP.
 */
#ifndef SDMABENCH_SDMABENCH_H
#define SDMABENCH_SDMABENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum sdmabench_status {
    SDMABENCH_OK = 0,
    SDMABENCH_INVALID = 1,     /* a bad argument or file, or a call out of order */
    SDMABENCH_UNAVAILABLE = 2, /* a driver, a GPU, a path or enough memory is missing */
    SDMABENCH_BUSY = 3,        /* the engine is full, or the work has not finished */
    SDMABENCH_CORRUPT = 4,     /* a new queue's test copy gave wrong data */
    SDMABENCH_HUNG = 5,        /* a deadline passed; the queue can now only be closed */
    SDMABENCH_FAULT = 6,       /* a driver call failed */
} sdmabench_status;

/* "0.1.0". */
const char *sdmabench_version(void);

/* The cause of this thread's last failure, valid until its next. */
const char *sdmabench_error_message(void);

/* ---- Topology: reads files, and opens no GPU ---- */

typedef struct sdmabench_topology sdmabench_topology;

/* A place is a GPU's number, which is its HIP ordinal, or this. */
#define SDMABENCH_HOST (-1)

/*
 * Reads this machine, or with `capture_dir` a folder from `sdmabench topo --save`. Either way
 * ROCR_, HIP_ and CUDA_VISIBLE_DEVICES apply as they do in HIP.
 */
sdmabench_status sdmabench_topology_load(const char *capture_dir, sdmabench_topology **topology);
void sdmabench_topology_free(sdmabench_topology *topology);

/* The visible GPUs. */
int sdmabench_topology_gpu_count(const sdmabench_topology *topology);

/* "0000:05:00.0", as long-lived as the topology; NULL if there is no such GPU. */
const char *sdmabench_topology_gpu_pci(const sdmabench_topology *topology, int gpu);

/* From an address as hipDeviceGetPCIBusId() gives it. Its last digit tells partitions apart. */
sdmabench_status sdmabench_topology_find_gpu(const sdmabench_topology *topology, const char *pci,
                                             int *gpu);

/* ---- Routes: which engine, and the settings of the queues opened on it ---- */

typedef struct sdmabench_route sdmabench_route;

#define SDMABENCH_ROUTE_PULL 0x1U        /* between two GPUs, the destination copies */
#define SDMABENCH_ROUTE_RUNG_BY_GPU 0x2U /* kernels submit, through <sdmabench/device.h> */

/* Two GPUs with no peer path are SDMABENCH_UNAVAILABLE. */
sdmabench_status sdmabench_route_choose(const sdmabench_topology *topology, int source,
                                        int destination, unsigned flags, sdmabench_route **route);

/*
 * The same by PCI address, which is the same in every process; NULL is the host. One GPU may be
 * hidden from this process, and the other then copies, whatever the flags say. If a container
 * denies the hidden GPU's record too, the rule is "fallback" and the reason says so.
 */
sdmabench_status sdmabench_route_choose_pci(const sdmabench_topology *topology,
                                            const char *source_pci, const char *destination_pci,
                                            unsigned flags, sdmabench_route **route);

void sdmabench_route_free(sdmabench_route *route);

/* These texts last until the route is changed or freed. */

/* "recommended", "pool", "fallback", "tuned", "pinned" or "driver". */
const char *sdmabench_route_rule(const sdmabench_route *route);
const char *sdmabench_route_reason(const sdmabench_route *route);
/* NULL unless others have reported hangs on the route's engine. */
const char *sdmabench_route_warning(const sdmabench_route *route);

/* The engine under the rule "driver", and the value of a setting that this version lacks. */
#define SDMABENCH_UNKNOWN (-1)

typedef enum sdmabench_setting {
    SDMABENCH_EXECUTOR = 0,    /* the GPU that copies; can't be set */
    SDMABENCH_ENGINE = 1,      /* KFD's engine ID; setting it pins the engine */
    SDMABENCH_CHUNK_BYTES = 2, /* the most in one packet; 4 MiB */
    SDMABENCH_RING_BYTES = 3,  /* a power of two, from a page to 1 GiB; 1 MiB */
    SDMABENCH_TIMEOUT_NS = 4,  /* for each wait that has no deadline of its own; 10 s */
    /* 1 allows GPUs whose packets no test has compared with those of AMD's runtime. */
    SDMABENCH_ALLOW_EXPERIMENTAL = 5,
    /* 1 promises that HIP, though loaded, will never be started in this process. */
    SDMABENCH_WITHOUT_HIP = 6,
    SDMABENCH_STRIPE_COUNT = 7, /* the queues that a tuning shares one copy among; can't be set */
    SDMABENCH_STRIPE = 8,       /* which of them the route's engine is for, from 0 */
} sdmabench_setting;

int64_t sdmabench_route_get(const sdmabench_route *route, sdmabench_setting setting);

/* A value that is refused leaves the route as it was. Open queues are not affected. */
sdmabench_status sdmabench_route_set(sdmabench_route *route, sdmabench_setting setting,
                                     int64_t value);

/* ---- Tuned settings, from `sdmabench tune --save` ---- */

typedef struct sdmabench_tuning sdmabench_tuning;

/* A file made for another part, partition mode or topology is SDMABENCH_INVALID. */
sdmabench_status sdmabench_tuning_load(const sdmabench_topology *topology, const char *path,
                                       sdmabench_tuning **tuning);
void sdmabench_tuning_free(sdmabench_tuning *tuning);

/* NULL unless the machine has changed in a lesser way, such as its firmware. */
const char *sdmabench_tuning_warning(const sdmabench_tuning *tuning);

/*
 * Gives the route the engines and the chunk that were best for copies of this size, unless its
 * engine is pinned. `pattern` is "single", "bidir", "one-to-all", "all-to-one", "all-to-all" or
 * "ring". `method` may be NULL; it gets "sdma", "runtime", "kernel" or "ucx", whichever was
 * fastest, as long-lived as the tuning. With no such entry: SDMABENCH_UNAVAILABLE, and nothing
 * changes.
 */
sdmabench_status sdmabench_route_tune(sdmabench_route *route, const sdmabench_tuning *tuning,
                                      const char *pattern, uint64_t bytes, const char **method);

/* ---- Buffers: a copy names these and offsets, so no packet can be out of range ---- */

typedef struct sdmabench_buffer sdmabench_buffer;

#define SDMABENCH_BUFFER_UNCACHED 0x1U /* GPU memory that no cache holds, as a signal needs */

/*
 * GPU memory, mapped on its GPU and that GPU's visible peers; or coherent host memory, mapped on
 * every visible GPU and placed by the thread's NUMA policy. The content is undefined.
 */
sdmabench_status sdmabench_buffer_allocate(const sdmabench_topology *topology, int place,
                                           uint64_t bytes, unsigned flags,
                                           sdmabench_buffer **buffer);

/*
 * All or part of memory from hipMalloc(), hipExtMallocWithFlags(), hipHostMalloc(),
 * hipHostRegister(), hipMemMap(), hipIpcOpenMemHandle() or an imported dma-buf. Fails unless HIP
 * has mapped it on the GPU `executor`, for reading and writing. Other GPUs that have it mapped now
 * may copy it too, except for hipMemMap()'s, which is registered once for each GPU. Memory from
 * hipMallocAsync() or hipMallocManaged() is not supported, though it can't always be told apart.
 */
sdmabench_status sdmabench_buffer_register(const sdmabench_topology *topology, int executor,
                                           void *pointer, uint64_t bytes,
                                           sdmabench_buffer **buffer);

/*
 * Promises that the memory stays mapped until the buffer is freed here. HIP tells the library when
 * it frees what it allocated, at no cost. About registered, mapped and imported memory the library
 * must ask, once in each submission that names the buffer; this call turns that off. Asking
 * can't tell such memory from other memory that has since been given its address.
 */
sdmabench_status sdmabench_buffer_trust(sdmabench_buffer *buffer);

/* The CPU may touch only host memory. */
void *sdmabench_buffer_pointer(const sdmabench_buffer *buffer);

/*
 * SDMABENCH_BUSY, and nothing is freed, until every queue that has used the buffer has been closed
 * or has passed a later fence, signal or addition. Registered memory stays HIP's.
 */
sdmabench_status sdmabench_buffer_free(sdmabench_buffer *buffer);

/* ---- Queues ---- */

typedef struct sdmabench_queue sdmabench_queue;

/*
 * Creates a queue on the route's engine, after proving the engine with a small checked copy.
 * Opening or closing one briefly preempts every process on the GPU, and an open one costs about
 * 177 MiB on MI300X, so keep queues and keep few.
 */
sdmabench_status sdmabench_queue_open(const sdmabench_route *route, sdmabench_queue **queue);

/*
 * Finishes the queue's work and frees it, whatever the status. After SDMABENCH_FAULT the engine
 * may still be writing, so the queue's buffers can never be freed. SDMABENCH_HUNG also tells of an
 * await that had to be released.
 */
sdmabench_status sdmabench_queue_close(sdmabench_queue *queue);

/*
 * NULL, or a sentence on the first copy whose memory was at neither end of the queue's route. Such
 * a copy works, but maybe on a slow engine. HIP does not say where hipMemMap()'s memory is.
 */
const char *sdmabench_queue_warning(const sdmabench_queue *queue);

/*
 * The calls from here to the timestamp add packets; one that is refused adds none. The engine sees
 * them at the next submit or wait, or when the ring fills. Copies with no fence or signal between
 * them may overlap in time.
 */

/* Any length from 1 and any alignment. The two ranges must not overlap. */
sdmabench_status sdmabench_queue_copy(sdmabench_queue *queue, sdmabench_buffer *destination,
                                      uint64_t destination_offset_bytes, sdmabench_buffer *source,
                                      uint64_t source_offset_bytes, uint64_t bytes);

typedef struct sdmabench_copy {
    sdmabench_buffer *destination;
    uint64_t destination_offset_bytes;
    sdmabench_buffer *source;
    uint64_t source_offset_bytes;
    uint64_t bytes;
} sdmabench_copy;

/* Any number of copies, from 0. If one is refused, the message has its index. */
sdmabench_status sdmabench_queue_copy_list(sdmabench_queue *queue, const sdmabench_copy *copies,
                                           size_t count);

/*
 * Copies `row_count` rows like `first_row`, whose starts are a pitch apart. Neither side may lie
 * between the other's rows. Where addresses and pitches are multiples of 4, one packet usually
 * carries many rows; otherwise each row is a copy.
 */
sdmabench_status sdmabench_queue_copy_strided(sdmabench_queue *queue,
                                              const sdmabench_copy *first_row, uint64_t row_count,
                                              uint64_t destination_pitch_bytes,
                                              uint64_t source_pitch_bytes);

/* Repeats `pattern`, and is ordered like a copy. The address and `bytes` are multiples of 4. */
sdmabench_status sdmabench_queue_fill(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                      uint64_t offset_bytes, uint64_t bytes, uint32_t pattern);

/* Stores `value` at an offset that is a multiple of 4, once everything before it is complete. */
sdmabench_status sdmabench_queue_signal(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                        uint64_t offset_bytes, uint32_t value);

/*
 * The same at a multiple of 8, as two stores, so a reader may see the new low half with the old
 * high half. If the word only rises, that is never too high: compare with >=. Until a later fence
 * is complete, nothing else may write the word. sdmabench_queue_add() changes all 64 bits at once.
 */
sdmabench_status sdmabench_queue_signal64(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                          uint64_t offset_bytes, uint64_t value);

/*
 * Adds atomically to 64 bits at a multiple of 8, once everything before it is complete.
 * SDMABENCH_UNAVAILABLE if the memory may lie across a PCIe link that has no atomics.
 */
sdmabench_status sdmabench_queue_add(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                     uint64_t offset_bytes, uint64_t amount);

/*
 * The engine holds back everything after this until a 32-bit flag in host memory equals `value`. A
 * kernel, a stream, another queue or the host may set it, and must leave it until the engine has
 * passed. The ring must have room for all that is added meanwhile.
 *
 * An engine that waits for ever can end in a GPU reset. So closing the queue, exit(), and any call
 * that gives SDMABENCH_HUNG, set the flag themselves. The work behind it then runs, signals
 * included. So where a peer must never trust stale data, announce it by copying a word that its
 * producer wrote, after a fence, and not by a signal. _exit() and a fatal signal set no flag.
 */
sdmabench_status sdmabench_queue_await(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                       uint64_t offset_bytes, uint32_t value);

/* A fence completes after everything before it. Later fences have higher numbers. */
sdmabench_status sdmabench_queue_fence(sdmabench_queue *queue, uint64_t *fence);

#define SDMABENCH_TIMESTAMP_SLOTS 64

/* Records the GPU's clock in a slot, once the copies before it are complete. */
sdmabench_status sdmabench_queue_timestamp(sdmabench_queue *queue, unsigned slot);

/* Rings the doorbell. */
sdmabench_status sdmabench_queue_submit(sdmabench_queue *queue);

/* SDMABENCH_OK if the fence is complete, else SDMABENCH_BUSY. Does not submit. */
sdmabench_status sdmabench_queue_poll(sdmabench_queue *queue, uint64_t fence);

/*
 * Submits, and spins until the fence is complete. A timeout of 0 is the route's. Allow seconds:
 * other users of the GPU can stall a healthy queue, and a timeout retires the queue for good.
 */
sdmabench_status sdmabench_queue_wait(sdmabench_queue *queue, uint64_t fence, uint64_t timeout_ns);

#define SDMABENCH_WAIT_SLEEP 0x1U /* leaves the core free, and may be up to 1 ms late */

/*
 * Submits, and waits for the fence. After `timeout_ns`, which may be 0, it gives SDMABENCH_BUSY and
 * the queue goes on as before.
 */
sdmabench_status sdmabench_queue_try_wait(sdmabench_queue *queue, uint64_t fence,
                                          uint64_t timeout_ns, unsigned flags);

/* The time between two timestamps. SDMABENCH_BUSY until a fence after both is complete. */
sdmabench_status sdmabench_queue_elapsed_ns(sdmabench_queue *queue, unsigned from_slot,
                                            unsigned to_slot, int64_t *elapsed_ns);

/* ---- Queues that kernels submit to. These take none of the packet calls above. ---- */

struct sdmabench_device_queue;
struct sdmabench_device_buffer;
struct sdmabench_device_words;

/* For a route with SDMABENCH_ROUTE_RUNG_BY_GPU. Close the queue only after its kernels end. */
sdmabench_status sdmabench_queue_export(sdmabench_queue *queue,
                                        struct sdmabench_device_queue *exported);

/* Lets the queue's kernels name a buffer, which then can't be freed until the queue is closed. */
sdmabench_status sdmabench_queue_export_buffer(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                               struct sdmabench_device_buffer *exported);

/*
 * The same for counters and flags. `uses` is SDMABENCH_FOR_ADD, SDMABENCH_FOR_AWAIT or both. The
 * first SDMABENCH_FOR_AWAIT starts a thread, which looks for timeouts ten times a second.
 */
sdmabench_status sdmabench_queue_export_words(sdmabench_queue *queue, sdmabench_buffer *buffer,
                                              unsigned uses,
                                              struct sdmabench_device_words *exported);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
