#include "api/handles.h"

#include "base/array.h"

static struct buffer_ref *find(const struct buffer_refs *refs, const sdmabench_buffer *buffer)
{
    for (size_t i = refs->count; i-- > 0;)
        if (refs->items[i].buffer == buffer)
            return &refs->items[i];
    return NULL;
}

bool buffer_refs_admit(struct buffer_refs *refs, const sdmabench_buffer *buffer,
                       const struct sdma_gpu *gpu, struct error *error)
{
    if (!ARRAY_RESERVE(refs->items, refs->count + 2, refs->capacity))
        return FAIL_NO_MEMORY(error);
    const struct buffer_ref *hold = find(refs, buffer);
    return (hold && hold->checked_round == refs->round) || buffer_check_alive(buffer, gpu, error);
}

void buffer_refs_add(struct buffer_refs *refs, sdmabench_buffer *buffer, uint64_t until_fence)
{
    struct buffer_ref *hold = find(refs, buffer);
    if (!hold) {
        hold = &refs->items[refs->count++];
        buffer->holding_queue_count++;
    }
    *hold = (struct buffer_ref){buffer, until_fence, refs->round};
}

void buffer_refs_release(struct buffer_refs *refs, uint64_t completed_fence)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < refs->count; i++) {
        if (refs->items[i].until_fence > completed_fence)
            refs->items[kept_count++] = refs->items[i];
        else
            refs->items[i].buffer->holding_queue_count--;
    }
    refs->count = kept_count;
}
