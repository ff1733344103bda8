/*
 * Starts waves as the command processor does (LLVM's AMDGPUUsage, "Initial Kernel Execution
 * State"), gives them turns, and works out how long each slice of their work takes.
 */
#include "shader/dispatch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/wave.h"

enum {
    MAX_GROUP_LANES = 1024,
    MAX_WAVES = 256, /* resident at once */
    DECODED_SLOTS = 1024,
    TURN_INSTRUCTIONS = 512,
    SLICE_INSTRUCTIONS = 4096,
    PRELOAD_ENTRY_BYTES = 256,      /* code for firmware that can't preload arguments comes first */
    QUEUE_READ_POINTER_BYTES = 128, /* its offset in amd_queue_t */
    SIMDS_PER_COMPUTE_UNIT = 4,
};

#define INSTRUCTION_NS 2.0
/* What one workgroup can move. TransferBench's samples show these for one MI300X compute unit. */
#define GROUP_REMOTE_GBPS 26.0
#define GROUP_LOCAL_GBPS 15.0

struct descriptor {
    uint32_t lds_bytes, scratch_bytes, argument_bytes, unused;
    uint64_t entry_offset;
    uint32_t reserved[5], resources3, resources1, resources2;
    uint16_t properties, preload;
    uint32_t padding;
};

struct dispatch {
    struct kernel kernel;
    uint64_t entry;
    uint32_t user_sgprs[32 + 4], user_sgpr_count, group_id_mask;
    uint32_t group_size[3], grid_size[3], group_counts[3];
    uint64_t groups, next_group, waves_per_group;
    struct wave *waves[MAX_WAVES]; /* those from `resident` on are spare, or NULL */
    unsigned resident, next_wave;
    struct instruction decoded[DECODED_SLOTS];
};

static bool read_grid(struct dispatch *dispatch, const uint32_t *packet)
{
    uint64_t lanes = 1;
    dispatch->groups = 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t size = field(packet[1 + axis / 2], axis % 2 * 16, 16);
        if (size == 0)
            return false;
        dispatch->group_size[axis] = size;
        dispatch->grid_size[axis] = packet[3 + axis];
        dispatch->group_counts[axis] = (uint32_t)divide_up(packet[3 + axis], size);
        dispatch->groups *= dispatch->group_counts[axis];
        lanes *= size;
    }
    dispatch->waves_per_group = divide_up(lanes, LANES);
    return lanes <= MAX_GROUP_LANES;
}

static bool set_user_sgprs(struct dispatch *dispatch, const struct descriptor *descriptor,
                           uint64_t packet_address)
{
    struct queue *queue = dispatch->kernel.queue;
    uint64_t arguments = address_at(queue->packet + 10);
    /* In the order of the property bits that ask for them. Those of scratch memory stay 0. */
    const struct {
        unsigned words;
        uint64_t value;
    } offered[] = {{4, 0},
                   {2, packet_address},
                   {2, queue->read_pointer_address - QUEUE_READ_POINTER_BYTES},
                   {2, arguments},
                   {2, queue->read},
                   {2, 0},
                   {1, 0}};
    unsigned count = 0, preloaded = field(descriptor->preload, 0, 7);
    for (unsigned i = 0; i < COUNT_OF(offered); i++) {
        if (descriptor->properties >> i & 1) {
            memcpy(dispatch->user_sgprs + count, &offered[i].value, sizeof offered[i].value);
            count += offered[i].words;
        }
    }
    dispatch->user_sgpr_count = field(descriptor->resources2, 1, 5);
    dispatch->group_id_mask = field(descriptor->resources2, 7, 3);
    if (count + preloaded > dispatch->user_sgpr_count)
        return queue_violation(queue, "a kernel descriptor asks for more registers than it counts");
    if (!preloaded)
        return true;
    const void *values =
        queue_access(queue, arguments + field(descriptor->preload, 7, 9) * sizeof(uint32_t),
                     preloaded * sizeof(uint32_t), ACCESS_READ, "a dispatch");
    if (values)
        memcpy(dispatch->user_sgprs + count, values, preloaded * sizeof(uint32_t));
    dispatch->entry += PRELOAD_ENTRY_BYTES;
    return values;
}

struct dispatch *dispatch_create(struct queue *queue, uint64_t packet_address)
{
    uint64_t address = address_at(queue->packet + 8);
    struct descriptor descriptor;
    const void *stored = queue_access(queue, address, sizeof descriptor, ACCESS_READ, "a dispatch");
    if (!stored)
        return NULL;
    memcpy(&descriptor, stored, sizeof descriptor);
    struct dispatch *dispatch = calloc(1, sizeof *dispatch);
    if (!dispatch) {
        queue_violation(queue, "the simulator is out of memory");
        return NULL;
    }
    dispatch->kernel.queue = queue;
    dispatch->kernel.source_place = queue->gpu;
    /* Faults spare the kernels that ROCr loads code with. Only they run from host memory. */
    struct span span;
    dispatch->kernel.is_spared =
        memory_translate(queue->gpu, address, &span) && span.place == PLACE_HOST;
    dispatch->entry = address + descriptor.entry_offset;
    if (!read_grid(dispatch, queue->packet))
        queue_violation(queue, "a workgroup must have 1 to %d work-items", MAX_GROUP_LANES);
    else if (descriptor.scratch_bytes)
        queue_violation(queue, "a kernel needs scratch memory, which the interpreter lacks");
    else if (set_user_sgprs(dispatch, &descriptor, packet_address))
        return dispatch;
    free(dispatch);
    return NULL;
}

void dispatch_destroy(struct dispatch *dispatch)
{
    for (unsigned i = 0; dispatch && i < MAX_WAVES; i++)
        free(dispatch->waves[i]);
    free(dispatch);
}

/* Work-item IDs arrive packed in v0, ten bits for each axis. */
static void number_lanes(struct wave *wave, uint32_t first, const uint32_t *size)
{
    uint32_t *ids = wave->vgprs[0], lanes = size[0] * size[1] * size[2];
    for (uint32_t lane = 0; lane < LANES; lane++)
        ids[lane] = first + lane;
    for (uint32_t lane = 0; lane < LANES && lanes != size[0]; lane++)
        ids[lane] = ids[lane] % size[0] | ids[lane] / size[0] % size[1] << 10 |
                    ids[lane] / size[0] / size[1] << 20;
    set_scalar_pair(wave, OPERAND_EXEC, low_bits(UINT64_MAX, lanes - first));
}

static bool launch_group(struct dispatch *dispatch)
{
    uint32_t sgprs[COUNT_OF(dispatch->user_sgprs)], size[3], next_sgpr = dispatch->user_sgpr_count;
    uint64_t group = dispatch->next_group++, rest = group;
    memcpy(sgprs, dispatch->user_sgprs, sizeof sgprs);
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t id = (uint32_t)(rest % dispatch->group_counts[axis]),
                 full = dispatch->group_size[axis];
        rest /= dispatch->group_counts[axis];
        size[axis] = (uint32_t)min_u64(full, dispatch->grid_size[axis] - id * full);
        if (dispatch->group_id_mask >> axis & 1)
            sgprs[next_sgpr++] = id;
    }
    for (uint32_t first = 0; first < size[0] * size[1] * size[2]; first += LANES) {
        struct wave **slot = &dispatch->waves[dispatch->resident];
        if (!*slot)
            *slot = malloc(sizeof **slot);
        if (!*slot)
            return queue_violation(dispatch->kernel.queue, "the simulator is out of memory");
        struct wave *wave = *slot;
        dispatch->resident++;
        memset(wave, 0, offsetof(struct wave, vgprs));
        wave->kernel = &dispatch->kernel;
        wave->pc = dispatch->entry;
        wave->group = group;
        wave->number_in_group = first / LANES;
        memcpy(wave->sgprs, sgprs, sizeof sgprs);
        number_lanes(wave, first, size);
    }
    return true;
}

static bool decode(struct queue *queue, uint64_t address, struct instruction *instruction)
{
    const struct gpu *gpu = &sim->gpus[queue->gpu];
    struct span span;
    if (!queue_translate(queue, address, ACCESS_EXECUTE, "a kernel's fetch", &span))
        return false;
    *instruction = (struct instruction){.address = address};
    memcpy(instruction->words, span_data_at(&span, address),
           min_u64(sizeof instruction->words, span.end - address));
    uint32_t word = instruction->words[0];
    if (word >> 30 == 2                         ? scalar_decode(instruction, gpu)
        : word >> 31 == 0 || word >> 26 == 0x34 ? vector_decode(instruction, gpu)
                                                : access_decode(instruction))
        return true;
    char name[128];
    instruction_name(instruction, gpu, name, sizeof name);
    return queue_violation(queue, "the interpreter lacks %s (words %08x %08x at 0x%" PRIx64 ")",
                           name, word, instruction->words[1], address);
}

static bool barrier_is_open(const struct dispatch *dispatch, const struct wave *wave)
{
    for (unsigned i = 0; i < dispatch->resident; i++)
        if (dispatch->waves[i]->group == wave->group &&
            dispatch->waves[i]->barriers < wave->barriers)
            return false;
    return true;
}

/* Returns how many instructions it ran, and at least one. */
static unsigned take_turn(struct dispatch *dispatch, struct wave *wave)
{
    unsigned count = 0;
    if (wave->status == WAVE_AT_BARRIER && !barrier_is_open(dispatch, wave))
        return 1;
    for (wave->status = WAVE_RUNNING; wave->status == WAVE_RUNNING && count < TURN_INSTRUCTIONS;
         count++) {
        struct instruction *instruction = &dispatch->decoded[wave->pc / 4 % DECODED_SLOTS];
        if ((instruction->address != wave->pc || !instruction->execute) &&
            !decode(dispatch->kernel.queue, wave->pc, instruction))
            return 1;
        wave->pc += instruction->bytes;
        if (wave->indexes_vgprs && instruction->is_vector_alu)
            vector_execute_indexed(wave, instruction);
        else
            instruction->execute(wave, instruction);
    }
    return count;
}

static bool has_ended(const struct dispatch *dispatch)
{
    return dispatch->resident == 0 && dispatch->next_group == dispatch->groups;
}

/* New workgroups start only when every resident wave has had its turn, so most never wait. */
static unsigned run_waves(struct dispatch *dispatch)
{
    struct slice *slice = &dispatch->kernel.slice;
    unsigned count = 0;
    while (count < SLICE_INSTRUCTIONS && !slice->rang_doorbell && !has_ended(dispatch) &&
           !dispatch->kernel.queue->stopped) {
        if (dispatch->next_wave < dispatch->resident) {
            struct wave **slot = &dispatch->waves[dispatch->next_wave], *wave = *slot;
            count += take_turn(dispatch, wave);
            if (wave->status == WAVE_ENDED) {
                *slot = dispatch->waves[--dispatch->resident];
                dispatch->waves[dispatch->resident] = wave;
                slice->changed_memory = true;
            } else {
                dispatch->next_wave++;
            }
        } else if (dispatch->next_group < dispatch->groups &&
                   dispatch->resident + dispatch->waves_per_group <= MAX_WAVES) {
            launch_group(dispatch);
        } else {
            dispatch->next_wave = 0;
            if (slice->polled)
                break;
        }
    }
    return count;
}

/* The slice takes as long as its arithmetic or its busiest link, whichever is longer. */
static void start_work(const struct dispatch *dispatch, unsigned instructions)
{
    struct queue *queue = dispatch->kernel.queue;
    const struct gpu *gpu = &sim->gpus[queue->gpu];
    const struct slice *slice = &dispatch->kernel.slice;
    uint64_t simds = min_u64(dispatch->groups * dispatch->waves_per_group,
                             (uint64_t)gpu->compute_units * SIMDS_PER_COMPUTE_UNIT);
    double compute_ns = instructions * INSTRUCTION_NS / (double)simds + slice->sleep_ns,
           link_ns = 0;
    int peer = queue->gpu;
    enum direction direction = DIRECTION_WRITE;
    for (int place = 0; place < PLACE_COUNT; place++) {
        for (enum direction way = DIRECTION_WRITE; way < DIRECTION_COUNT; way++) {
            if (!slice->moved_bytes[place][way])
                continue;
            double group_gbps = place == queue->gpu ? GROUP_LOCAL_GBPS : GROUP_REMOTE_GBPS;
            double gbps = fmin(gpu->engine_gbps[ENGINE_SHADER][place][way],
                               group_gbps * (double)dispatch->groups);
            if ((double)slice->moved_bytes[place][way] / gbps > link_ns) {
                link_ns = (double)slice->moved_bytes[place][way] / gbps;
                peer = place;
                direction = way;
            }
        }
    }
    queue_start_transfer(queue, fmax(fmax(compute_ns, link_ns), 0.01),
                         slice->moved_bytes[peer][direction], peer, direction);
    queue->work.engine_load = fmin(1, (double)dispatch->groups / gpu->compute_units);
    queue->work.only_waits = slice->polled && !slice->changed_memory;
}

bool dispatch_run_slice(struct dispatch *dispatch)
{
    if (has_ended(dispatch))
        return false;
    /* This also forgets the cached mappings, which the host may have changed meanwhile. */
    memset(&dispatch->kernel.slice, 0, sizeof dispatch->kernel.slice);
    unsigned instructions = run_waves(dispatch);
    if (dispatch->kernel.queue->stopped)
        return false;
    start_work(dispatch, instructions);
    return true;
}
