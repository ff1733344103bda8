/* What `runtime` and `kernel` share: the runtime's memory, and a stream as a lane. */
#ifndef SDMABENCH_METHOD_STREAM_H
#define SDMABENCH_METHOD_STREAM_H

#include "gpu/launch.h"
#include "method/method.h"

struct lane {
    struct gpu_stream stream;
    enum link_class link_class;
    bool is_timed;
    /* A batch in the form that the method hands over: in pinned memory. */
    uint64_t host_list;
    uint64_t list_bytes;

    /* How the end of the submission in hand shows: by an event, by these words, or by the stream.
     */
    bool is_marked;
    struct kernel_signals signals;
    uint32_t signalling_count; /* the workgroups that have yet to set their words */
    uint32_t look_count;
};

bool stream_method_open(const struct method_config *config, struct method_info *info,
                        struct error *error);
void stream_method_close(void);
bool stream_allocate(struct buffer *buffer, struct error *error);
void stream_release(struct buffer *buffer);
bool stream_share(const struct buffer *buffer, struct buffer_handle *handle, struct error *error);
bool stream_attach(struct buffer *buffer, const struct buffer_handle *handle, struct error *error);
/* Memory that no runtime knows of. stream_release() frees it. */
bool stream_allocate_pageable(struct buffer *buffer, struct error *error);
bool stream_open_lane(const struct lane_spec *spec, struct lane **lane, struct error *error);
bool stream_close_lane(struct lane *lane, struct error *error);
bool stream_poll(struct lane *lane, enum lane_state *state, struct error *error);
bool stream_is_waiting(struct lane *lane);
void stream_let_go(struct lane *lane);
void stream_explain_hang(struct lane *lane, struct error *error);
bool stream_device_times(struct lane *lane, struct lane *origin, double *start_ns, double *end_ns,
                         struct error *error);

/* How many timed lanes are open on this one's GPU, and so copy at the same time. */
uint32_t stream_concurrent_count(const struct lane *lane);

/* Checks the submission's ranges, and makes room for its list if it is a batch. */
bool stream_prepare(struct lane *lane, const struct submission *submission, uint64_t list_bytes,
                    struct error *error);

/* Makes lane->signals fit for one more launch. */
bool stream_prepare_signals(struct lane *lane, bool waits, struct error *error);

/* As stream_prepare(), and marks the start unless the submission is bare. */
bool stream_arm(struct lane *lane, const struct submission *submission, uint64_t list_bytes,
                struct error *error);

/* Lets the lane start, whether or not its copy could be queued, and marks the end if it has marked
 * the start. */
bool stream_finish_post(struct lane *lane, bool is_queued, struct error *error);

#define STREAM_METHOD_CALLS \
    .open = stream_method_open, .close = stream_method_close, .allocate = stream_allocate, \
    .release = stream_release, .share = stream_share, .attach = stream_attach, \
    .open_lane = stream_open_lane, .close_lane = stream_close_lane, .poll = stream_poll, \
    .is_waiting = stream_is_waiting, .let_go = stream_let_go, .explain_hang = stream_explain_hang, \
    .device_times = stream_device_times, .staging = {&RUNTIME_METHOD, &KERNEL_METHOD}, \
    .runs_on_runtime = true

#endif
