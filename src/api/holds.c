#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "api/queue.h"
#include "sdma/foreign.h"

/* Guards every change to the lists. A buffer's list only grows, so it is read without. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A hold that has no queue and is held until NEVER is that of an engine that may still run. */
static struct hold *find_or_add(sdmabench_queue *queue, sdmabench_buffer *buffer)
{
    struct hold *spare = NULL;
    for (struct hold *hold = buffer->holds; hold; hold = hold->next_of_buffer) {
        if (hold->queue == queue)
            return hold;
        if (!hold->queue && hold->until_fence == 0)
            spare = hold;
    }
    if (!spare) {
        spare = aligned_alloc(alignof(struct hold), sizeof *spare);
        if (!spare)
            return NULL;
        *spare = (struct hold){.next_of_buffer = buffer->holds};
        buffer->holds = spare;
    }
    spare->checked_round = 0;
    spare->is_placed = false;
    spare->next_of_queue = queue->holds;
    spare->link_from_queue = &queue->holds;
    if (queue->holds)
        queue->holds->link_from_queue = &spare->next_of_queue;
    queue->holds = spare;
    spare->queue = queue;
    return spare;
}

struct hold *hold_take(sdmabench_queue *queue, sdmabench_buffer *buffer, struct error *error)
{
    struct hold *hold = hold_find(queue, buffer);
    if (hold)
        return hold;
    bool may_be_gone = buffer->watch.may_be_gone;
    if (buffer->watch.is_gone) {
        error_set(error, ERROR_INPUT,
                  "the memory at %p is gone, since HIP has freed it: free a buffer here before "
                  "HIP frees its memory",
                  buffer->pointer);
        return NULL;
    }
    /* Of memory that is not mapped here, only HIP can say what is missing. */
    if (!buffer->allocation.address &&
        (may_be_gone || !buffer->view.is_mapped_on[queue->gpu.node]) &&
        !sdma_buffer_check_adopted((uint64_t)buffer->pointer, &buffer->view, &queue->gpu, error))
        return NULL;
    pthread_mutex_lock(&lock);
    hold = find_or_add(queue, buffer);
    pthread_mutex_unlock(&lock);
    if (!hold)
        error_set(error, ERROR_UNAVAILABLE, "out of memory in %s", __func__);
    else if (may_be_gone)
        hold->checked_round = queue->round;
    return hold;
}

/* Either end will do for either buffer: the engine that suits a link suits both directions. */
static bool is_on_route(const sdmabench_queue *queue, uint32_t owner)
{
    /* A kernel's signals, often in host memory, are exported like its data. */
    return owner == SDMA_OWNER_UNKNOWN || owner == queue->gpu.model.gpu_id ||
           owner == queue->peer || (owner == SDMA_OWNER_HIDDEN_GPU && queue->is_peer_hidden) ||
           (owner == SDMA_OWNER_HOST && queue->submitter == SUBMITTED_BY_GPU);
}

struct hold *hold_take_placed(sdmabench_queue *queue, sdmabench_buffer *buffer, struct error *error)
{
    struct hold *hold = hold_take(queue, buffer, error);
    uint32_t owner = buffer->view.owner;
    if (hold && !queue->warning[0] && !is_on_route(queue, owner))
        TEXT_FORMAT(queue->warning,
                    "the memory at %p is %s, which is not on the route %s, so the queue's engine "
                    "may be slow for it: choose a route to that memory%s",
                    buffer->pointer,
                    owner == SDMA_OWNER_HOST         ? "the host's"
                    : owner == SDMA_OWNER_HIDDEN_GPU ? "a hidden GPU's"
                                                     : "another GPU's",
                    queue->route_name.text,
                    owner == SDMA_OWNER_HOST ? ""
                                             : ", with sdmabench_route_choose_pci if it is hidden");
    if (hold)
        hold->is_placed = buffer->view.is_mapped_on[queue->gpu.node];
    return hold;
}

static void leave_queue(struct hold *hold)
{
    *hold->link_from_queue = hold->next_of_queue;
    if (hold->next_of_queue)
        hold->next_of_queue->link_from_queue = hold->link_from_queue;
    hold->queue = NULL;
}

static bool is_in_use(const struct hold *hold)
{
    const sdmabench_queue *queue = hold->queue;
    uint64_t fence = hold->until_fence;
    return fence != 0 && (fence == NEVER || !queue_has_reached(queue, fence));
}

bool holds_drop_buffer(sdmabench_buffer *buffer)
{
    bool is_free = true;
    pthread_mutex_lock(&lock);
    for (const struct hold *hold = buffer->holds; hold; hold = hold->next_of_buffer)
        is_free &= !is_in_use(hold);
    for (struct hold *hold = buffer->holds, *next; is_free && hold; hold = next) {
        next = hold->next_of_buffer;
        if (hold->queue)
            leave_queue(hold);
        free(hold);
    }
    pthread_mutex_unlock(&lock);
    return is_free;
}

void holds_freeze_queue(sdmabench_queue *queue)
{
    pthread_mutex_lock(&lock);
    for (struct hold *hold = queue->holds; hold; hold = hold->next_of_queue)
        hold->until_fence = is_in_use(hold) ? NEVER : 0;
    pthread_mutex_unlock(&lock);
}

void holds_drop_queue(sdmabench_queue *queue, bool is_destroyed)
{
    pthread_mutex_lock(&lock);
    while (queue->holds) {
        if (is_destroyed)
            queue->holds->until_fence = 0;
        leave_queue(queue->holds);
    }
    pthread_mutex_unlock(&lock);
}
