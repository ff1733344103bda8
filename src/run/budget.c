#include "run/budget.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "topology/host.h"
#include "topology/users.h"

/* A worker's own memory, with its runtime's. */
#define WORKER_HOST_BYTES (64 * MIB)

struct usage {
    uint32_t queue_count;
    uint64_t host_bytes;
    uint64_t vram_bytes[GPU_LIMIT];
    bool has_staging[GPU_LIMIT];
    uint16_t slots[GPU_LIMIT][MACHINE_MAX_ENGINES];
    bool is_over_slots;
};

void budget_read(const struct machine *machine, uint64_t max_host_bytes, struct budget *budget)
{
    bool is_cgroup = false;
    *budget = (struct budget){.host_bytes = host_memory_available_bytes(&is_cgroup)};
    TEXT_FORMAT(budget->host_limit, is_cgroup ? "the cgroup's memory limit" : "free memory");
    if (max_host_bytes != 0 && max_host_bytes < budget->host_bytes) {
        budget->host_bytes = max_host_bytes;
        TEXT_FORMAT(budget->host_limit, "--max-memory");
    }
    for (size_t i = 0; i < machine->gpu_count && i < GPU_LIMIT; i++) {
        const struct node *gpu = machine->gpus[i];
        if (machine->vendor != VENDOR_AMD || !gpu_free_vram(machine, gpu, &budget->vram_bytes[i]))
            budget->vram_bytes[i] = gpu->memory_bytes ? gpu->memory_bytes : UINT64_MAX;
    }
    FOR_EACH_METHOD (method)
        budget->can_run[method] = machine->vendor == VENDOR_AMD || !method_has(method, NEEDS_AMD);
}

static size_t routes_touching(const struct stage *stage, const struct node *gpu)
{
    size_t count = 0;
    for (size_t i = 0; i < stage->route_count; i++)
        count += stage->routes[i].resolved.source_gpu == gpu ||
                 stage->routes[i].resolved.destination_gpu == gpu ||
                 stage->routes[i].resolved.executor == gpu;
    return count;
}

static uint64_t cache_bytes_of(const struct node *gpu)
{
    const uint64_t if_unknown_bytes = 64 * MIB;
    long cpu_cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    uint64_t bytes =
        gpu ? gpu->last_level_cache_bytes : (cpu_cache_bytes > 0 ? (uint64_t)cpu_cache_bytes : 0);
    return bytes ? bytes : if_unknown_bytes;
}

bool transfer_fits_in_cache(const struct stage *stage, size_t route)
{
    const struct node *gpu = stage->routes[route].resolved.executor;
    return stage->routes[route].buffer_bytes * routes_touching(stage, gpu) <= cache_bytes_of(gpu);
}

/* The routes that touch a GPU pass through its cache together, so they share the rotation. */
static void size_buffers(struct stage *stage, const struct sampling *sampling)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < stage->route_count; i++) {
        const struct node *gpu = stage->routes[i].resolved.executor;
        uint64_t rotation_bytes =
            sampling->rotation_bytes ? sampling->rotation_bytes : 2 * cache_bytes_of(gpu);
        bytes = max_u64(bytes, rotation_bytes / max_u64(1, routes_touching(stage, gpu)));
    }
    for (size_t route = 0; route < stage->route_count; route++) {
        uint64_t slot_bytes = max_u64(GUARD_BYTES, stage->min_slot_bytes);
        for (size_t i = 0; i < stage->trial_count; i++)
            slot_bytes =
                max_u64(slot_bytes, shape_slot_bytes(stage->trials[i].transfers[route].shape));
        stage->routes[route].buffer_bytes = round_up(max_u64(bytes, 1), slot_bytes);
    }
}

static unsigned count_methods(uint32_t methods, const struct budget *budget)
{
    unsigned count = 0;
    FOR_EACH_METHOD (method)
        count += budget->can_run[method] && methods >> method & 1;
    return count;
}

/* The settings with which the route holds the most queues, or NULL if it holds none. */
static const struct copy_settings *widest_settings(const struct stage *stage, size_t route,
                                                   enum method_id method,
                                                   const struct budget *budget)
{
    const struct copy_settings *widest = NULL;
    for (size_t i = 0; i < stage->trial_count; i++) {
        const struct planned_transfer *transfer = &stage->trials[i].transfers[route];
        const struct copy_settings *settings = &transfer->settings;
        if (transfer->method == method && budget->can_run[method] && transfer_will_run(transfer) &&
            (!widest || settings_lane_count(settings) > settings_lane_count(widest)))
            widest = settings;
    }
    return widest;
}

static void add_queues(struct usage *usage, const struct node *gpu,
                       const struct copy_settings *settings, unsigned runtime_count)
{
    uint32_t lane_count = settings_lane_count(settings);
    usage->queue_count += lane_count;
    usage->host_bytes += lane_count * (settings->engine_count ? queue_host_bytes(gpu) : MIB);
    for (uint32_t lane = 0; lane < lane_count; lane++) {
        /* The driver deals its own choice round the pool. */
        bool is_xgmi = settings->wants_xgmi_engine && gpu->xgmi_engine_count > 0;
        uint32_t pool_size = is_xgmi ? gpu->xgmi_engine_count : gpu->host_engine_count;
        uint32_t engine = settings->engine_count ? settings->engines[lane % settings->engine_count]
                          : is_xgmi              ? gpu->host_engine_count
                                                 : 0;
        /* Each runtime in use takes a slot on the engines that it copies with. */
        uint32_t slot_count =
            gpu->queues_per_engine > runtime_count ? gpu->queues_per_engine - runtime_count : 1;
        uint32_t room = settings->engine_count ? slot_count : slot_count * pool_size - !is_xgmi;
        if (++usage->slots[gpu->visible_index][engine] > room && gpu->queues_per_engine > 0)
            usage->is_over_slots = true;
    }
}

static void add_route(struct usage *usage, const struct stage *stage, size_t route,
                      const struct budget *budget)
{
    const struct resolved_route *resolved = &stage->routes[route].resolved;
    if (resolved->link_class == LINK_CLASS_NO_PATH)
        return;
    unsigned method_count = count_methods(stage_methods(stage, route), budget);
    unsigned staging_queue_count = 0; /* a runtime has its own */
    FOR_EACH_METHOD (method) {
        const struct copy_settings *settings =
            method_has(method, OWNS_QUEUES) ? widest_settings(stage, route, method, budget) : NULL;
        staging_queue_count += settings && method_has(method, USES_NO_RUNTIME);
        if (settings && resolved->executor && !stage->routes[route].is_further_destination)
            add_queues(usage, resolved->executor, settings, method_count - staging_queue_count);
    }
    uint64_t buffer_bytes = stage->routes[route].buffer_bytes;

    uint64_t scratch_bytes = 0;
    for (size_t i = 0; i < stage->trial_count; i++)
        scratch_bytes = max_u64(scratch_bytes, stage->trials[i].load.scratch_bytes);
    if (resolved->executor)
        usage->vram_bytes[resolved->executor->visible_index] += method_count * scratch_bytes;

    const struct node *ends[] = {resolved->source_gpu, resolved->destination_gpu};
    bool has_source = !stage->routes[route].is_further_destination &&
                      stage->routes[route].placed.source_memory != MEMORY_NONE;
    for (size_t i = has_source ? 0 : 1; i < COUNT_OF(ends); i++) {
        uint64_t bytes = method_count * (buffer_bytes + SOURCE_EXTRA_BYTES);
        if (!ends[i]) {
            usage->host_bytes += bytes;
            continue;
        }
        int gpu = ends[i]->visible_index;
        usage->vram_bytes[gpu] += bytes;
        if (!usage->has_staging[gpu]) {
            usage->host_bytes += method_count * min_u64(MAX_STAGING_BYTES, buffer_bytes);
            usage->host_bytes += staging_queue_count * queue_host_bytes(ends[i]);
            usage->queue_count += staging_queue_count;
        }
        usage->has_staging[gpu] = true;
    }
}

static void start_usage(struct usage *usage, const struct stage *stage, const struct budget *budget)
{
    uint32_t methods = 0;
    for (size_t route = 0; route < stage->route_count; route++)
        methods |= stage_methods(stage, route);
    *usage = (struct usage){.host_bytes = WORKER_HOST_BYTES * count_methods(methods, budget) *
                                          max_u64(1, budget->workers_per_method)};
}

struct stage_needs stage_needs(const struct plan *plan, const struct stage *stage,
                               const struct budget *budget)
{
    struct usage usage;
    start_usage(&usage, stage, budget);
    for (size_t i = 0; i < stage->route_count; i++)
        add_route(&usage, stage, i, budget);
    struct stage_needs needs = {usage.queue_count, usage.host_bytes, 0};
    for (size_t gpu = 0; gpu < plan->machine->gpu_count; gpu++)
        needs.vram_bytes = max_u64(needs.vram_bytes, usage.vram_bytes[gpu]);
    return needs;
}

static bool check_memory(const struct usage *usage, const struct budget *budget,
                         struct error *error)
{
    if (usage->host_bytes > budget->host_bytes)
        return FAIL(error, ERROR_UNAVAILABLE,
                    "it needs %s of host memory for its buffers and %s, and %s leaves %s",
                    format_size_rounded(usage->host_bytes).text,
                    format_count(usage->queue_count, "queue").text, budget->host_limit,
                    format_size_rounded(budget->host_bytes).text);
    for (size_t gpu = 0; gpu < GPU_LIMIT; gpu++)
        if (usage->vram_bytes[gpu] > budget->vram_bytes[gpu])
            return FAIL(error, ERROR_UNAVAILABLE, "it needs %s on gpu%zu, which has %s free",
                        format_size_rounded(usage->vram_bytes[gpu]).text, gpu,
                        format_size_rounded(budget->vram_bytes[gpu]).text);
    return true;
}

/* By executor, and then by how far on its peer is, so that a wave's copies don't all meet. */
static int compare_turns(const void *left, const void *right, void *routes)
{
    const size_t indexes[] = {*(const size_t *)left, *(const size_t *)right};
    uint64_t turns[2];
    for (size_t i = 0; i < 2; i++) {
        const struct resolved_route *route =
            &((const struct planned_route *)routes)[indexes[i]].resolved;
        const struct node *peer =
            route->executor == route->source_gpu ? route->destination_gpu : route->source_gpu;
        uint64_t own = route->executor ? (uint64_t)route->executor->visible_index : 0;
        uint64_t distance =
            peer ? ((uint64_t)peer->visible_index + GPU_LIMIT - own) % GPU_LIMIT : 0;
        turns[i] = (own * GPU_LIMIT + distance) << 32 | indexes[i];
    }
    return (turns[0] > turns[1]) - (turns[0] < turns[1]);
}

/* Gives each route, in the given order, the first wave that has room for it. */
static bool assign_waves(const struct stage *stage, const struct budget *budget,
                         const size_t *order, uint32_t *waves, uint32_t *wave_count,
                         struct error *error)
{
    *wave_count = 0;
    for (size_t left = stage->route_count; left > 0;) {
        struct usage usage;
        start_usage(&usage, stage, budget);
        ++*wave_count;
        bool is_empty = true;
        for (size_t turn = 0; turn < stage->route_count; turn++) {
            size_t i = order[turn];
            if (waves[i] != 0 || stage->routes[i].is_further_destination)
                continue;
            struct usage with = usage;
            size_t end = stage_destinations_with(stage, i).end;
            for (size_t j = i; j < end; j++)
                add_route(&with, stage, j, budget);
            bool has_memory = check_memory(&with, budget, error);
            if (is_empty && !has_memory)
                return FAIL_WITHIN(error, "%s does not fit; lower -e, --batch or --rotate",
                                   route_name(stage->routes[i].resolved.route).text);
            if (!is_empty && (!has_memory || with.is_over_slots))
                continue;
            usage = with;
            is_empty = false;
            for (size_t j = i; j < end; j++, left--)
                waves[j] = *wave_count;
        }
    }
    return true;
}

/* Copies the elements of one wave into a new array. */
static void *select_wave(const void *items, size_t item_bytes, const uint32_t *waves, size_t count,
                         uint32_t wave, size_t *selected_count)
{
    *selected_count = 0;
    for (size_t i = 0; i < count; i++)
        *selected_count += waves[i] == wave;
    char *selected = allocate_or_exit(*selected_count, item_bytes);
    char *next = selected;
    for (size_t i = 0; i < count; i++)
        if (waves[i] == wave)
            next = mempcpy(next, (const char *)items + i * item_bytes, item_bytes);
    return selected;
}

static void add_wave(struct plan *fitted, const struct stage *whole, const uint32_t *waves,
                     uint32_t wave, uint32_t wave_count)
{
    struct stage *stage = APPEND(fitted->stages, fitted->stage_count, fitted->stage_capacity);
    *stage = *whole;
    stage->wave = wave;
    stage->wave_count = wave_count;
    stage->routes = select_wave(whole->routes, sizeof *whole->routes, waves, whole->route_count,
                                wave, &stage->route_count);
    stage->trials = NEW_ARRAY(struct trial, whole->trial_count);
    stage->trial_capacity = whole->trial_count;
    for (size_t i = 0; i < whole->trial_count; i++) {
        stage->trials[i] = whole->trials[i];
        stage->trials[i].transfers =
            select_wave(whole->trials[i].transfers, sizeof(struct planned_transfer), waves,
                        whole->route_count, wave, &(size_t){0});
    }
}

static bool fit_stage(struct plan *fitted, struct stage *stage, const struct budget *budget,
                      struct error *error)
{
    size_buffers(stage, &fitted->sampling);
    uint32_t *waves = NEW_ARRAY(uint32_t, stage->route_count);
    uint32_t wave_count = 0;
    size_t *order = NEW_ARRAY(size_t, stage->route_count);
    for (size_t i = 0; i < stage->route_count; i++)
        order[i] = i;
    qsort_r(order, stage->route_count, sizeof *order, compare_turns, stage->routes);
    bool fits = assign_waves(stage, budget, order, waves, &wave_count, error);
    free(order);
    for (uint32_t wave = 1; fits && wave <= wave_count; wave++)
        add_wave(fitted, stage, waves, wave, wave_count);
    free(waves);
    return fits;
}

bool plan_fit(struct plan *plan, const struct budget *budget, struct error *error)
{
    if (!error_is_none(&plan->error, error))
        return false;
    struct plan fitted = {.machine = plan->machine,
                          .tuning = plan->tuning,
                          .sampling = plan->sampling,
                          .set_count = plan->set_count};
    for (size_t i = 0; i < plan->stage_count; i++) {
        if (!fit_stage(&fitted, &plan->stages[i], budget, error)) {
            plan_free(&fitted);
            return false;
        }
    }
    plan_free(plan);
    *plan = fitted;
    return true;
}
