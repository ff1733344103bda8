#include "run/worker_group.h"

enum {
    /* Each hang costs an engine reset, and any of those can end in a reset of every GPU. */
    MOST_HANGS_PER_GPU = 2
};

static bool record_unknown_engine(struct hangs *hangs, int gpu)
{
    if (gpu == NO_GPU || hangs->has_unknown_engine[gpu])
        return false;
    hangs->has_unknown_engine[gpu] = true;
    return true;
}

bool hangs_record(struct hangs *hangs, enum method_id method, const struct transfer_spec *spec,
                  const struct culprit *culprit)
{
    /* A runtime's fills and read-backs take any engine, whichever they ask for. */
    bool is_staging = culprit->step == STEP_FILL || culprit->step == STEP_READ_BACK;
    bool is_our_queue = method_has(method, is_staging ? USES_NO_RUNTIME : OWNS_QUEUES);
    if (is_our_queue && culprit->hung_engines != 0) {
        bool is_news = culprit->hung_engines & ~hangs->engines[culprit->gpu];
        hangs->engines[culprit->gpu] |= culprit->hung_engines;
        return is_news;
    }
    bool is_news = record_unknown_engine(hangs, culprit->gpu);
    /* ROCr copies with an engine of the source, even where the destination asked for the copy. */
    if (culprit->step == STEP_COPY && !method_has(method, OWNS_QUEUES) &&
        !method_has(method, TAKES_KERNEL_SHAPE))
        is_news |= record_unknown_engine(hangs, spec->source.gpu);
    return is_news;
}

static bool allow_gpu(const struct hangs *hangs, const struct node *gpu, bool chooses_engines,
                      struct error *error)
{
    int index = gpu->visible_index;
    uint32_t count = (uint32_t)__builtin_popcountll(hangs->engines[index]);
    if (hangs->has_unknown_engine[index])
        return FAIL(error, ERROR_UNAVAILABLE,
                    "not tried after a hang on gpu%d: it is not known which engine hung", index);
    if (count > 0 && count >= min_u64(MOST_HANGS_PER_GPU, node_engine_count(gpu)))
        return FAIL(error, ERROR_UNAVAILABLE, "not tried: gpu%d was given up after %u hang%s",
                    index, count, plural(count));
    return count == 0 || chooses_engines ||
           FAIL(error, ERROR_UNAVAILABLE,
                "not tried after a hang on gpu%d: the runtime or the driver might choose the "
                "engine that hung",
                index);
}

bool hangs_allow(const struct hangs *hangs, enum method_id method,
                 const struct resolved_route *route, const struct copy_settings *settings,
                 struct error *error)
{
    const struct node *ends[] = {route->source_gpu, route->destination_gpu, route->executor};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        bool chooses_engines = method_has(method, USES_NO_RUNTIME) &&
                               (ends[i] != route->executor || settings->engine_count > 0);
        if (ends[i] && !allow_gpu(hangs, ends[i], chooses_engines, error))
            return false;
    }
    for (size_t i = 0; route->executor && i < settings->engine_count; i++)
        if (hangs->engines[route->executor->visible_index] >> settings->engines[i] & 1)
            return FAIL(error, ERROR_UNAVAILABLE, "not tried again after a hang on gpu%d engine %u",
                        route->executor->visible_index, settings->engines[i]);
    return true;
}
