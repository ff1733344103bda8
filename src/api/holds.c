#include "api/holds.h"

#include "base/array.h"

static struct hold *find(const struct holds *holds, const sdmabench_buffer *buffer)
{
    for (size_t i = holds->count; i-- > 0;)
        if (holds->items[i].buffer == buffer)
            return &holds->items[i];
    return NULL;
}

bool holds_admit(struct holds *holds, const sdmabench_buffer *buffer, const struct sdma_gpu *gpu,
                 struct error *error)
{
    if (!ARRAY_RESERVE(holds->items, holds->count + 2, holds->capacity))
        return FAIL_NO_MEMORY(error);
    const struct hold *hold = find(holds, buffer);
    return (hold && hold->checked_round == holds->round) || buffer_check_alive(buffer, gpu, error);
}

void holds_add(struct holds *holds, sdmabench_buffer *buffer, uint64_t until_fence)
{
    struct hold *hold = find(holds, buffer);
    if (!hold) {
        hold = &holds->items[holds->count++];
        buffer->holding_queue_count++;
    }
    *hold = (struct hold){buffer, until_fence, holds->round};
}

void holds_release(struct holds *holds, uint64_t completed_fence)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < holds->count; i++) {
        if (holds->items[i].until_fence > completed_fence)
            holds->items[kept_count++] = holds->items[i];
        else
            holds->items[i].buffer->holding_queue_count--;
    }
    holds->count = kept_count;
}
