#include <stdlib.h>

#include "api/queue.h"
#include "sdma/foreign.h"

struct gpu_list {
    size_t count;
    const struct sdma_gpu *pointers[SDMA_NODE_LIMIT];
    struct sdma_gpu items[];
};

static bool can_reach(const struct machine *machine, uint32_t gpu, struct place place)
{
    struct resolved_route route;
    struct error ignored;
    return route_resolve(machine, (struct route){{PLACE_GPU, gpu}, place, false}, &route,
                         &ignored) &&
           route.link_class != LINK_CLASS_NO_PATH;
}

/* `first`, then the other visible GPUs that can reach `place`. */
static bool list_gpus(const struct machine *machine, struct place first, struct place place,
                      struct gpu_list *list, struct error *error)
{
    struct resolved_route route;
    if (first.kind == PLACE_GPU) {
        if (!route_resolve(machine, (struct route){first, first, false}, &route, error) ||
            !connection_find_gpu(machine, route.executor, &list->items[0], error))
            return false;
        list->pointers[list->count++] = &list->items[0];
    } else if (machine->gpu_count == 0) {
        return machine_require_gpu(machine, error);
    }
    /* A GPU whose packets we don't know can't copy anything, and is no reason to fail. */
    struct error ignored;
    for (uint32_t i = 0; i < machine->gpu_count && list->count < SDMA_NODE_LIMIT; i++) {
        struct sdma_gpu *gpu = &list->items[list->count];
        if ((first.kind != PLACE_GPU || i != first.index) && can_reach(machine, i, place) &&
            connection_find_gpu(machine, machine->gpus[i], gpu, list->count ? &ignored : error))
            list->pointers[list->count++] = gpu;
    }
    return list->count > 0;
}

static bool fill(const struct machine *machine, int number, uint64_t bytes, unsigned flags,
                 struct gpu_list *gpus, sdmabench_buffer *buffer, struct error *error)
{
    const struct place host = {.kind = PLACE_NEAR_HOST};
    struct place place;
    if (bytes == 0)
        return FAIL(error, ERROR_INPUT, "a buffer needs a size");
    if (flags & ~SDMABENCH_BUFFER_UNCACHED)
        return FAIL(error, ERROR_INPUT, "the buffer flags %#x are not all known", flags);
    if (number == SDMABENCH_HOST && (flags || buffer->pointer))
        return FAIL(error, ERROR_INPUT, "%s must be a GPU",
                    flags ? "the place of an uncached buffer" : "the executor");
    if (!place_from_number(number, &place, error) ||
        !list_gpus(machine, place, buffer->pointer ? host : place, gpus, error))
        return false;
    if (buffer->pointer) {
        if (!sdma_buffer_adopt((uint64_t)buffer->pointer, bytes, gpus->pointers, gpus->count,
                               &buffer->view, error))
            return false;
        release_watch_start(&buffer->watch, buffer->pointer);
        return true;
    }
    enum sdma_memory memory = number == SDMABENCH_HOST ? SDMA_HOST_PINNED
                              : flags                  ? SDMA_VRAM_UNCACHED
                                                       : SDMA_VRAM_COARSE;
    if (!sdma_buffer_allocate(memory, bytes, -1, gpus->pointers, gpus->count, &buffer->allocation,
                              error))
        return false;
    buffer->view = buffer->allocation;
    buffer->view.bytes = bytes;
    buffer->pointer = (void *)buffer->view.address;
    return true;
}

/* Registers `pointer` for the executor `number`, or without one allocates at that place. */
static bool make(const struct machine *machine, int number, void *pointer, uint64_t bytes,
                 unsigned flags, sdmabench_buffer **buffer, struct error *error)
{
    struct gpu_list *gpus =
        calloc(1, sizeof *gpus + (machine->gpu_count + 1) * sizeof *gpus->items);
    sdmabench_buffer *made = calloc(1, sizeof *made);
    if (made)
        made->pointer = pointer;
    bool is_made = gpus && made ? fill(machine, number, bytes, flags, gpus, made, error)
                                : FAIL_NO_MEMORY(error);
    free(gpus);
    if (is_made)
        *buffer = made;
    else
        free(made);
    return is_made;
}

sdmabench_status sdmabench_buffer_allocate(const sdmabench_topology *topology, int place,
                                           uint64_t bytes, unsigned flags,
                                           sdmabench_buffer **buffer)
{
    if (buffer)
        *buffer = NULL;
    return api_status(API_REQUIRE(topology && buffer) &&
                      make(&topology->machine, place, NULL, bytes, flags, buffer, api_error()));
}

sdmabench_status sdmabench_buffer_register(const sdmabench_topology *topology, int executor,
                                           void *pointer, uint64_t bytes, sdmabench_buffer **buffer)
{
    if (buffer)
        *buffer = NULL;
    return api_status(API_REQUIRE(topology && pointer && buffer) &&
                      make(&topology->machine, executor, pointer, bytes, 0, buffer, api_error()));
}

void *sdmabench_buffer_pointer(const sdmabench_buffer *buffer)
{
    return buffer ? buffer->pointer : NULL;
}

sdmabench_status sdmabench_buffer_trust(sdmabench_buffer *buffer)
{
    if (!API_REQUIRE(buffer))
        return api_status(false);
    release_watch_trust(&buffer->watch);
    return SDMABENCH_OK;
}

sdmabench_status sdmabench_buffer_free(sdmabench_buffer *buffer)
{
    if (!buffer)
        return SDMABENCH_OK;
    if (!connection_check_process(api_error()))
        return api_status(false);
    if (!holds_drop_buffer(buffer))
        return api_status(FAIL(api_error(), ERROR_BUSY,
                               "a queue may still be using the buffer: wait for a fence after its "
                               "last copy, or close the queue, before the memory is freed"));
    release_watch_stop(&buffer->watch);
    sdma_buffer_free(&buffer->allocation);
    free(buffer);
    return SDMABENCH_OK;
}
