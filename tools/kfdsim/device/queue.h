/* A queue as the device runs it, and what packets of either kind can do. */
#ifndef KFDSIM_DEVICE_QUEUE_H
#define KFDSIM_DEVICE_QUEUE_H

#include "driver/memory.h"
#include "shared/account.h"

enum {
    MAX_PACKET_WORDS = 16
};

/* Something that takes device time. It is stretched while it shares an engine or a link. */
struct work {
    bool active;
    bool only_waits;     /* a kernel that is polling memory */
    double remaining_ns; /* at full speed */
    double engine_load;  /* the part of the engine, or of the compute units, that it takes */
    double link_load;    /* the part of the link's rate that it takes at full speed */
    int from, to;        /* the link's ends */
    double speed;
};

struct queue {
    const struct queue_kind *kind;
    unsigned id;
    int gpu;
    struct slot slot;
    const struct buffer *ring, *read_page, *write_page;
    uint64_t ring_bytes, read_pointer_address, write_pointer_address;
    uint64_t read, limit; /* bytes of an SDMA queue, packets of an AQL queue */
    bool stopped;         /* hung, or after a violation */
    bool is_paused;       /* by UPDATE_QUEUE: it starts no packet */
    uint64_t random;
    struct work work;
    uint32_t packet[MAX_PACKET_WORDS]; /* the start of the packet in hand */

    bool has_copied; /* since the queue was last empty */
    bool is_polling;
    const struct fault *fault; /* what has hit the copy in hand */

    uint64_t start_ticks;
    struct dispatch *dispatch;
};

struct queue_kind {
    void (*doorbell_rung)(struct queue *queue, uint64_t value);
    /* Runs the next packet, or starts its work. False if the queue is empty or must wait. */
    bool (*start_packet)(struct queue *queue);
    void (*work_done)(struct queue *queue);
};

enum access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_EXECUTE,
};

/* Reports a broken rule, and stops this process's queues on the GPU. Returns false. */
bool queue_violation(struct queue *queue, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* These report a page fault that names `what` and return false or NULL. */
bool queue_translate(struct queue *queue, uint64_t address, enum access access, const char *what,
                     struct span *span);
/* For a few bytes within one mapping. */
void *queue_access(struct queue *queue, uint64_t address, uint64_t bytes, enum access access,
                   const char *what);

uint64_t queue_write_pointer(const struct queue *queue);
void queue_advance_read_pointer(struct queue *queue, uint64_t amount);

/* Starts work that moves bytes between the executing GPU and a place, with jitter added. */
void queue_start_transfer(struct queue *queue, double duration_ns, uint64_t bytes, int peer,
                          enum direction direction);

static inline uint64_t address_at(const uint32_t *words)
{
    return (uint64_t)words[1] << 32 | words[0];
}

static inline uint32_t field(uint32_t word, unsigned lowest_bit, unsigned bits)
{
    return (uint32_t)(word >> lowest_bit & ((UINT64_C(1) << bits) - 1));
}

#endif
