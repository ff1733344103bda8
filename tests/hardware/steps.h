/* The bare-metal suite's steps, from the least risky to the most. docs/first-contact.md. */
#ifndef SDMABENCH_TESTS_HARDWARE_STEPS_H
#define SDMABENCH_TESTS_HARDWARE_STEPS_H

#include <jansson.h>

#include "sdma/driver.h"

/* An assumption that proves false is no hang or fault, so the suite goes on after it. */
#define DISPROVED ERROR_CORRUPT

/* What a step that drives the GPU itself is given. The driver is open. */
struct probe {
    const struct machine *machine;
    struct sdma_gpu gpu; /* gpu0 */
    bool allow_experimental;
};

struct suite_step {
    const char *name;
    bool wants_every_gpu; /* else one */
    bool needs_peer;
    bool needs_pinning;
    bool needs_consent; /* the product does this only when asked to: SDMABENCH_EXPERIMENTAL=1 */
    bool is_optional;   /* it is skipped if the machine lacks what it tries */
    bool makes_no_queue;
    /* Either a probe, which prints what it finds, or sdmabench's arguments. */
    bool (*probe)(const struct probe *probe, struct error *error);
    const char *arguments;
    const char *on_hardware; /* further arguments; may be NULL */
    const char *simulated;
    bool (*judge)(const json_t *rows, struct error *error); /* of the results; may be NULL */
};

extern const struct suite_step STEPS[];
extern const size_t SUITE_STEP_COUNT;

bool probe_open(const struct probe *probe, struct error *error);
bool probe_fence(const struct probe *probe, struct error *error);
bool probe_timestamp_rate(const struct probe *probe, struct error *error);
bool probe_timestamp_order(const struct probe *probe, struct error *error);
bool probe_fence_order(const struct probe *probe, struct error *error);
bool probe_ring_wrap(const struct probe *probe, struct error *error);
bool probe_queue_memory(const struct probe *probe, struct error *error);
bool probe_queue_slots(const struct probe *probe, struct error *error);
bool probe_queue_listing(const struct probe *probe, struct error *error);
bool probe_every_engine(const struct probe *probe, struct error *error);
bool probe_fill(const struct probe *probe, struct error *error);
bool probe_signal64(const struct probe *probe, struct error *error);
bool probe_atomic_add(const struct probe *probe, struct error *error);
bool probe_await(const struct probe *probe, struct error *error);

bool judge_agreement(const json_t *rows, struct error *error);

/* Writes CTestTestfile.cmake and resources.json, for the GPUs that are visible now. */
bool prepare_folder(const char *folder, struct error *error);

#endif
