/* A worker process: it holds one method, and does what the parent asks. */
#ifndef SDMABENCH_WORKER_WORKER_H
#define SDMABENCH_WORKER_WORKER_H

#include "base/data_pattern.h"
#include "worker/protocol.h"

/* One lane's share of a transfer. */
struct stripe {
    struct lane *lane;
    struct lane_spec spec;
    struct submission submission;
    struct block own_block; /* its part of a copy that is one block */
    bool has_work;
    enum lane_state state;
};

struct transfer {
    struct transfer_spec spec;
    struct copy_settings settings;
    struct buffer source;
    struct buffer destination;
    uint64_t seed;
    struct stripe *stripes;
    uint32_t stripe_count;
    struct block *blocks;
    size_t block_capacity;
    struct transfer_report *report; /* for the request in hand */
};

/* What a GPU needs for its memory to be filled and read back, made when first used. */
struct stager {
    struct staging_engines engines;
    struct buffer buffer;
    struct lane *lanes[STAGING_WAY_COUNT];
    struct gpu *gpu; /* once a kernel has been needed */
    struct gpu_stream kernel_stream;
    uint64_t verdict_address;
    bool has_proved_kernels;
};

struct worker {
    const struct method *method;
    struct method_config config;
    struct method_info info;
    bool is_open;

    bool has_hung;      /* nothing more may be submitted */
    bool must_not_free; /* a device may still be using the buffers */
    uint64_t last_sign_of_life_ns;

    struct transfer *transfers;
    struct transfer_report *reports;
    size_t transfer_count;
    uint64_t staging_bytes;
    struct stager stagers[GPU_LIMIT];
    struct gpu_stream load_stream;
    uint64_t load_scratch;
    uint64_t load_scratch_bytes;
};

/* serve.c */
int worker_main(const struct method *method);
/* Tells the parent, at most a few times a second, that a long request is moving. */
void worker_show_life(struct worker *worker);
/* Records which step the error already in the transfer's report belongs to. Returns false. */
bool worker_blame(struct worker *worker, struct transfer *transfer, enum step step,
                  const struct lane_spec *lane);

static inline bool transfer_is_sound(const struct transfer *transfer)
{
    return !transfer->spec.is_left_out && transfer->report->error.kind == ERROR_NONE;
}

static inline bool transfer_is_active(const struct transfer *transfer)
{
    return transfer->settings.is_active && transfer_is_sound(transfer);
}

/* What a destination holds between copies. A fill writes poison, so its destination holds data. */
static inline struct content transfer_background(const struct transfer *transfer,
                                                 uint64_t offset_bytes)
{
    return (struct content){.is_poison = transfer->spec.source.kind != MEMORY_NONE,
                            .seed = transfer->seed,
                            .position = offset_bytes};
}

/* What a copy from that offset of the source delivers. */
static inline struct content transfer_payload(const struct transfer *transfer,
                                              uint64_t offset_bytes)
{
    return (struct content){.is_poison = transfer->spec.source.kind == MEMORY_NONE,
                            .seed = transfer->seed,
                            .position = offset_bytes};
}

/* transfers.c */
/* Replaces the transfers that the worker has. */
bool transfers_set_up(struct worker *worker, const struct setup_request *request,
                      const struct transfer_spec *specs, size_t count, struct error *error);
void transfers_set_lanes(struct worker *worker, const struct copy_settings *settings);
bool transfers_release(struct worker *worker, struct error *error);
bool worker_close_lane(struct worker *worker, const struct method *method, struct lane **lane,
                       struct error *error);

/* peering.c */
/* The caller frees what this returns. */
struct peer_exports *peering_export(struct worker *worker, struct error *error);
/* `counts` starts the body of a REQUEST_CONNECT. */
bool peering_connect(struct worker *worker, const struct peer_counts *counts, struct error *error);
/* On the passive side: posts the receives of tagged copies, and waits for them before a check. */
void peering_expect(struct worker *worker, const struct copy_request *request);
void peering_settle(struct worker *worker);
/* Waits until the other ranks are ready for the next copy too. */
bool peering_meet(struct worker *worker);

/* sharing.c: a worker that sees one GPU. */
/* Before the method opens. */
void sharing_hide_other_gpus(const struct method_config *config);
/* Whether the driver can share memory in the way that the worker was asked to. */
bool sharing_test(struct worker *worker, struct error *error);
/* Answers a REQUEST_SHARE or a REQUEST_ATTACH. */
void sharing_answer(struct worker *worker, const struct message *message);

/* staging.c. A failure is recorded in the transfer's report. */
struct region {
    struct transfer *transfer;
    const struct buffer *buffer;
    uint64_t offset_bytes;
    uint64_t bytes;
};
bool staging_write(struct worker *worker, struct region region, struct content content);
/* Reads as much as fits of the region, and gives the part that was read and where it now is.
 * `blank` is what shows where nothing arrived: all over a single page, or else at the start of
 * each. */
bool staging_read(struct worker *worker, int way, uint8_t blank, struct region *region,
                  const uint8_t **memory);
struct lane_spec staging_lane_spec(const struct worker *worker, int gpu, int way);
/* They are opened again when next needed. */
void staging_close_streams(struct worker *worker);
bool staging_release(struct worker *worker, struct error *error);

/* kernel_check.c */
bool kernel_check_is_possible(const struct worker *worker, const struct buffer *buffer);
bool kernel_fill(struct worker *worker, struct region region, struct content content);
/* If the region is wrong, `wrong_offset_bytes` is that of some wrong 16 bytes in the buffer. */
bool kernel_check(struct worker *worker, struct region region, struct content content,
                  bool *is_right, uint64_t *wrong_offset_bytes);
/* Runs an empty check on each GPU that has had one, so that it is this process's turn there. */
bool kernel_wake_gpus(struct worker *worker);

/* verify.c */
bool verify_fill(struct worker *worker, struct region region, struct content content);
void verify_copies(struct worker *worker, const struct copy_request *request);

/* checksum.c. Judges a read of transfer->blocks[0]; fails only if that can't be done. */
bool checksum_check(struct worker *worker, struct transfer *transfer, uint64_t bytes,
                    bool *is_right);

/* timing.c. `samples` has an element for each transfer. */
bool timing_prepare(struct worker *worker, const struct copy_request *request, uint32_t copy);
bool timing_submit(struct worker *worker, const struct copy_request *request,
                   struct sample *samples);
/* Makes the request's priming copies for that copy. They are neither counted nor checked. */
bool timing_prime(struct worker *worker, const struct copy_request *request, uint32_t copy,
                  struct sample *samples);
/* Notes in the sample if work that was queued after `since_ns` can't have had these device times.
 */
void timing_judge_clock(double start_ns, double end_ns, uint64_t since_ns, struct sample *sample);

/* load.c */
bool load_submit(struct worker *worker, const struct copy_request *request, struct sample *samples);
void load_release(struct worker *worker);

#endif
