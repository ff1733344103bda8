/*
 * Submitting SDMA copies from inside a kernel, on gfx942 and gfx950. For HIP, or for C that clang
 * compiles for amdgcn; any other compiler gets only the types.
 *
 * Threads. Any lanes of any waves may share a queue, but only on the queue's own GPU: its ring is
 * mapped nowhere else. Each lane that calls submits its own copy, and the lanes of a wave take
 * turns. One lane's submissions run in order.
 *
 * Caches. The engine reads memory, not the kernel's caches. After writing a source, call
 * __threadfence_system() before the put. Keep signals in uncached GPU memory or coherent host
 * memory, and a destination too if a running kernel is to read it.
 *
 * The ordering below is that of AMD's own device-side code, and nowhere weaker: submitPacket() in
 * ROCm/rocm-xio (src/endpoints/sdma-ep/sdma_device.hpp) and ROCm/mori (anvil_device.hpp).
 */
#ifndef SDMABENCH_DEVICE_H
#define SDMABENCH_DEVICE_H

#include <stdint.h>

typedef enum sdmabench_device_status {
    SDMABENCH_DEVICE_OK = 0,
    SDMABENCH_DEVICE_INVALID = 1,     /* a range was refused, and nothing was submitted */
    SDMABENCH_DEVICE_UNAVAILABLE = 2, /* the kernel was built for another GPU generation */
    SDMABENCH_DEVICE_HUNG = 5,        /* a deadline passed */
} sdmabench_device_status;

/* The host fills these three, and a kernel takes them by value. Their members are not for callers.
 */

typedef struct sdmabench_device_queue {
    uint64_t ring;
    uint64_t ring_bytes;
    uint64_t read_pointer;
    uint64_t write_pointer;
    uint64_t doorbell;
    uint64_t cursors;
    uint64_t hang_flag; /* 32 bits of host memory */
    uint64_t chunk_bytes;
    uint64_t timeout_ns;
    uint64_t key; /* never 0, and never another queue's */
} sdmabench_device_queue;

typedef struct sdmabench_device_buffer {
    uint64_t address;
    uint64_t bytes;
    uint64_t key; /* of the queue that it was checked for */
} sdmabench_device_buffer;

#define SDMABENCH_FOR_ADD 0x1U
#define SDMABENCH_FOR_AWAIT 0x2U

/* A buffer that has also been checked for atomic additions, for awaits, or for both. */
typedef struct sdmabench_device_words {
    sdmabench_device_buffer buffer;
    uint64_t host_address;
    uint64_t await_record;
    uint64_t uses;
} sdmabench_device_words;

/* Where the engine tells the host which flag it waits for, from `entered` until `passed`. */
struct sdmabench_device_await_record {
    uint32_t flag_low; /* of its address on the host */
    uint32_t flag_high;
    uint32_t value;
    uint32_t entered; /* a ticket, which differs from that of the await before */
    uint32_t passed;
    uint32_t published; /* the last ticket that a kernel has given the engine */
};

/* What a queue's producers share, in uncached GPU memory. Byte counts that only grow. */
struct sdmabench_device_cursors {
    uint64_t reserved_bytes;
    uint64_t published_bytes;
    uint64_t read_bytes; /* the engine's read pointer as last seen; never ahead of it */
    uint64_t has_hung;
};

#if defined(__HIP__)
#define SDMABENCH_DEVICE_CALL static inline __attribute__((device, always_inline))
#elif defined(__AMDGCN__)
#define SDMABENCH_DEVICE_CALL static inline __attribute__((always_inline))
#endif

#ifdef SDMABENCH_DEVICE_CALL

/*
 * Copies `bytes`, from 1 up, between ranges that do not overlap. Returns once the engine has been
 * told, and waits only for room in the ring and for earlier producers, each until the route's
 * SDMABENCH_TIMEOUT_NS. After one such timeout, every call on the queue fails.
 */
SDMABENCH_DEVICE_CALL sdmabench_device_status
sdmabench_device_put(sdmabench_device_queue queue, sdmabench_device_buffer destination,
                     uint64_t destination_offset_bytes, sdmabench_device_buffer source,
                     uint64_t source_offset_bytes, uint64_t bytes);

/*
 * Has the engine store `value`, at an offset that is a multiple of 4, after completing everything
 * submitted before. It is a store and not an addition, so give each producer a word of its own.
 */
SDMABENCH_DEVICE_CALL sdmabench_device_status
sdmabench_device_signal(sdmabench_device_queue queue, sdmabench_device_buffer signal,
                        uint64_t offset_bytes, uint32_t value);

/* A put and then a signal, with one doorbell for the signal and the put's last packet. */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_put_signal(
    sdmabench_device_queue queue, sdmabench_device_buffer destination,
    uint64_t destination_offset_bytes, sdmabench_device_buffer source, uint64_t source_offset_bytes,
    uint64_t bytes, sdmabench_device_buffer signal, uint64_t signal_offset_bytes, uint32_t value);

/*
 * On any GPU that has the word mapped: waits until it has reached `value`, comparing by difference
 * so that values may wrap. The calling lane may then read what was put before the signal.
 */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_wait(const uint32_t *signal,
                                                                    uint32_t value,
                                                                    uint64_t timeout_ns);

/*
 * Has the engine add to 64 bits, at an offset that is a multiple of 8, after completing everything
 * submitted before. Any number of queues may add to one counter. Needs SDMABENCH_FOR_ADD.
 */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_add(sdmabench_device_queue queue,
                                                                   sdmabench_device_words counter,
                                                                   uint64_t offset_bytes,
                                                                   uint64_t amount);

/* A put and then an addition, with one doorbell for the addition and the put's last packet. */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_put_add(
    sdmabench_device_queue queue, sdmabench_device_buffer destination,
    uint64_t destination_offset_bytes, sdmabench_device_buffer source, uint64_t source_offset_bytes,
    uint64_t bytes, sdmabench_device_words counter, uint64_t counter_offset_bytes, uint64_t amount);

/* As sdmabench_device_wait(), until a counter or a 64-bit signal is at least `value`. */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_wait64(const uint64_t *counter,
                                                                      uint64_t value,
                                                                      uint64_t timeout_ns);

/*
 * As sdmabench_queue_await(): the engine, and not the kernel, waits until the flag equals `value`.
 * That holds back every producer's later work. Closing the queue, exit() and a producer's timeout
 * release an await whose flag never comes. The two waits above know no queue, so close it soon
 * after one of them has timed out. Needs SDMABENCH_FOR_AWAIT.
 */
SDMABENCH_DEVICE_CALL sdmabench_device_status sdmabench_device_await(sdmabench_device_queue queue,
                                                                     sdmabench_device_words flag,
                                                                     uint64_t offset_bytes,
                                                                     uint32_t value);

#include <sdmabench/device_inline.h>

#endif

#endif
