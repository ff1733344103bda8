/* What is behind the public handles, and what the files of this folder share. */
#ifndef SDMABENCH_API_HANDLES_H
#define SDMABENCH_API_HANDLES_H

#include <sdmabench/sdmabench.h>
#include <stdatomic.h>

#include "route/tuning.h"
#include "sdma/queue.h"
#include "sdma/release_watch.h"

struct sdmabench_topology {
    struct machine machine;
    atomic_uint reference_count; /* the caller's, and one for each route and tuning */
};

struct sdmabench_route {
    sdmabench_topology *topology;
    struct resolved_route resolved;
    enum submitter submitter;
    struct engine_choice choice;
    struct sdma_queue_config config; /* all but the engine */
    bool is_without_hip;
    struct tuned_settings tuned; /* zero unless the engine came from a tuning */
    uint32_t stripe;
};

struct sdmabench_buffer {
    _Atomic(struct hold *) holds; /* one for each queue that has named it */
    struct release_watch watch;
    struct sdma_buffer view;       /* exactly the bytes that were asked for */
    struct sdma_buffer allocation; /* zero if the memory is HIP's */
    void *pointer;
};

/* Where this thread's failures are described. */
struct error *api_error(void);

/* SDMABENCH_OK, or the status of api_error(). */
sdmabench_status api_status(bool succeeded);

/* Fails, naming the call, unless `is_given`: that none of its pointers is NULL. */
#define API_REQUIRE(is_given) \
    ((is_given) || FAIL(api_error(), ERROR_INPUT, "%s was given a NULL argument", __func__))

sdmabench_topology *topology_retain(const sdmabench_topology *topology);

/* Chooses the engine anew. A wish that is refused leaves the route as it was. */
bool route_take_wish(sdmabench_route *route, struct engine_wish wish, struct error *error);

/* A caller's place as a route's. */
bool place_from_number(int number, struct place *place, struct error *error);
bool place_from_address(const char *pci, struct place *place, struct error *error);

/* Opens the driver, once and for the life of the process, and finds a GPU of this machine in it. */
bool connection_find_gpu(const struct machine *machine, const struct node *model,
                         struct sdma_gpu *gpu, struct error *error);

/* In the child of a process that had opened the driver. */
extern bool connection_is_inherited;

/* Fails in such a child. */
bool connection_check_process(struct error *error);

#endif
