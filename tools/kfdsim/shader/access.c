/* Memory instructions: scalar loads and clocks (SMEM), flat and global access, cache control. */
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "base/numbers.h"
#include "device/faults.h"
#include "driver/process.h"
#include "shader/wave.h"

enum {
    ENCODING_SMEM = 0x30,
    ENCODING_FLAT = 0x37,
    ENCODING_MUBUF = 0x38,
    SEGMENT_FLAT = 0,
    SEGMENT_GLOBAL = 2,
    NO_SCALAR_BASE = 0x7f,
    FIRST_ATOMIC = 64,
    FIRST_WIDE_ATOMIC = 96,
    SHADER_CLOCKS_PER_TICK = 21,
};

enum atomic {
    ATOMIC_SWAP,
    ATOMIC_COMPARE_SWAP,
    ATOMIC_ADD,
    ATOMIC_SUBTRACT,
    ATOMIC_SIGNED_MIN,
    ATOMIC_MIN,
    ATOMIC_SIGNED_MAX,
    ATOMIC_MAX,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_COUNT,
};

struct transfer {
    uint8_t bytes;
    bool stores, is_signed;
    uint32_t half; /* the bits of the register that a d16 instruction uses; 0: all */
};

#define LOW_HALF 0x0000ffffU
#define HIGH_HALF 0xffff0000U

/* By opcode. */
static const struct transfer transfers[] = {
    [16] = {1, false, false, 0},        [17] = {1, false, true, 0},
    [18] = {2, false, false, 0},        [19] = {2, false, true, 0},
    [20] = {4, false, false, 0},        [21] = {8, false, false, 0},
    [22] = {12, false, false, 0},       [23] = {16, false, false, 0},
    [24] = {1, true, false, 0},         [25] = {1, true, false, HIGH_HALF},
    [26] = {2, true, false, 0},         [27] = {2, true, false, HIGH_HALF},
    [28] = {4, true, false, 0},         [29] = {8, true, false, 0},
    [30] = {12, true, false, 0},        [31] = {16, true, false, 0},
    [32] = {1, false, false, LOW_HALF}, [33] = {1, false, false, HIGH_HALF},
    [34] = {1, false, true, LOW_HALF},  [35] = {1, false, true, HIGH_HALF},
    [36] = {2, false, false, LOW_HALF}, [37] = {2, false, false, HIGH_HALF},
};

static bool span_holds(const struct span *span, uint64_t address, uint64_t bytes)
{
    return address >= span->start && address < span->end && bytes <= span->end - address;
}

/* NULL after a fault. The span holds at least the first byte. */
static const struct span *find_span(struct wave *wave, uint64_t address, enum access access)
{
    struct slice *slice = &wave->kernel->slice;
    for (struct span *span = slice->spans; span < slice->spans + CACHED_SPANS; span++)
        if (span_holds(span, address, 1) && (access == ACCESS_READ || span->writable))
            return span;
    struct span *span = &slice->spans[slice->next_span++ % CACHED_SPANS];
    if (queue_translate(wave->kernel->queue, address, access, "a kernel", span))
        return span;
    wave->status = WAVE_STOPPED;
    return NULL;
}

/* The slow way, for an access that may lie across two mappings. */
static bool move_bytes(struct wave *wave, uint64_t address, void *data, unsigned bytes,
                       enum access access)
{
    for (unsigned done = 0; done < bytes;) {
        const struct span *span = find_span(wave, address + done, access);
        if (!span)
            return false;
        unsigned part = (unsigned)min_u64(bytes - done, span->end - address - done);
        uint8_t *memory = span_data_at(span, address + done), *local = (uint8_t *)data + done;
        memcpy(access == ACCESS_READ ? local : memory, access == ACCESS_READ ? memory : local,
               part);
        done += part;
    }
    return true;
}

static void execute_scalar_load(struct wave *wave, const struct instruction *instruction)
{
    const uint32_t *words = instruction->words;
    bool immediate = field(words[0], 17, 1), adds_register = field(words[0], 14, 1);
    uint64_t address = scalar_pair(wave, field(words[0], 0, 6) * 2);
    if (immediate)
        address += sign_extend(words[1], 21);
    if (adds_register || !immediate)
        address += wave->sgprs[field(words[1], adds_register ? 25 : 0, 7)];
    move_bytes(wave, address & ~UINT64_C(3), wave->sgprs + field(words[0], 6, 7),
               4U << field(words[0], 18, 8), ACCESS_READ);
}

/* Time stands still within a slice, so the wave gives up its turn to see it move. */
static void execute_clock(struct wave *wave, const struct instruction *instruction)
{
    bool real_time = field(instruction->words[0], 18, 1);
    uint64_t ticks = device_stamp_ticks(wave->kernel->queue->gpu);
    set_scalar_pair(wave, field(instruction->words[0], 6, 7),
                    real_time ? ticks : ticks * SHADER_CLOCKS_PER_TICK);
    wave->kernel->slice.polled = true;
    wave->status = WAVE_YIELDED;
}

static void execute_cache_control(struct wave *wave, const struct instruction *instruction)
{
    (void)wave, (void)instruction;
    atomic_thread_fence(memory_order_seq_cst);
}

/* sources[] holds the address register, the data register and the scalar base. */
static void lane_addresses(const struct wave *wave, const struct instruction *instruction,
                           uint64_t *addresses)
{
    const uint32_t (*address)[LANES] = wave->vgprs + instruction->sources[0];
    uint64_t base = sign_extend(instruction->literal, 32), high_mask = UINT32_MAX;
    if (instruction->sources[2] != NO_SCALAR_BASE) {
        base += scalar_pair(wave, instruction->sources[2]);
        high_mask = 0;
    }
    for (unsigned lane = 0; lane < LANES; lane++)
        addresses[lane] = base + ((address[1][lane] & high_mask) << 32 | address[0][lane]);
}

/* Counts a load, and remembers where the kernel's data comes from. */
static void note_load(struct kernel *kernel, const struct span *span, uint64_t bytes)
{
    kernel->slice.moved_bytes[span->place][DIRECTION_READ] += bytes;
    kernel->source_place = span->place;
}

/* Counts a store and lets planted faults hit it. Returns the bits to flip in its first word. */
static uint32_t note_store(struct wave *wave, const struct span *span, uint64_t bytes)
{
    struct kernel *kernel = wave->kernel;
    struct queue *queue = kernel->queue;
    kernel->slice.moved_bytes[span->place][DIRECTION_WRITE] += bytes;
    kernel->slice.changed_memory = true;
    kernel->stored_bytes += bytes;
    if (!sim->fault_count || kernel->is_spared)
        return 0;
    int peer = span->place == queue->gpu ? kernel->source_place : span->place;
    const struct fault *fault =
        fault_hits_transfer(queue, peer, kernel->stored_bytes, &kernel->judged_faults);
    if (fault && fault->kind == FAULT_HANG)
        wave->status = WAVE_STOPPED;
    kernel->drops_stores |= fault && fault->kind != FAULT_CORRUPT;
    return fault ? 1U << random_below(&queue->random, 8) : 0;
}

/* Called after a store or atomic, each lane of which may have rung a doorbell. */
static void ring_doorbells(struct wave *wave, const uint64_t *addresses, unsigned bytes)
{
    for (uint64_t exec = scalar_pair(wave, OPERAND_EXEC); exec; exec &= exec - 1) {
        uint64_t address = addresses[__builtin_ctzll(exec)];
        const struct span *span = find_span(wave, address, ACCESS_WRITE);
        if (!span || !span->is_doorbell)
            return;
        if (bytes != sizeof(uint64_t)) {
            queue_violation(wave->kernel->queue, "a kernel rang a doorbell with %u bytes, not 8",
                            bytes);
            wave->status = WAVE_STOPPED;
            return;
        }
        doorbells_take_at(span_data_at(span, address));
        wave->kernel->slice.rang_doorbell = true;
        wave->status = WAVE_YIELDED;
    }
}

static uint32_t widen(uint32_t value, uint32_t old, const struct transfer *transfer)
{
    if (transfer->is_signed)
        value = (uint32_t)sign_extend(value, transfer->bytes * 8U);
    if (!transfer->half)
        return value;
    return (old & ~transfer->half) | ((value & LOW_HALF) * 0x10001 & transfer->half);
}

/* Inlined with a constant size, so that each lane's access is a single move. */
static inline __attribute__((always_inline)) void
transfer_lanes(struct wave *wave, const struct instruction *instruction, unsigned bytes,
               bool stores)
{
    const struct transfer *transfer = instruction->operation;
    uint32_t (*registers)[LANES] =
        wave->vgprs + (stores ? instruction->sources[1] : instruction->target);
    enum access access = stores ? ACCESS_WRITE : ACCESS_READ;
    uint64_t addresses[LANES], exec = scalar_pair(wave, OPERAND_EXEC);
    lane_addresses(wave, instruction, addresses);
    const struct span *found =
        exec ? find_span(wave, addresses[__builtin_ctzll(exec)], access) : NULL;
    if (!found)
        return;
    const struct span span = *found;
    uint64_t total_bytes = (uint64_t)__builtin_popcountll(exec) * bytes;
    uint32_t flip = stores ? note_store(wave, &span, total_bytes) : 0;
    if (!stores)
        note_load(wave->kernel, &span, total_bytes);
    else if (wave->kernel->drops_stores)
        return;
    for (; exec; exec &= exec - 1, flip = 0) {
        int lane = __builtin_ctzll(exec);
        uint32_t data[4] = {0};
        for (unsigned word = 0; stores && word * 4 < bytes; word++)
            data[word] = registers[word][lane] >> (bytes < 4 && transfer->half ? 16 : 0);
        data[0] ^= flip;
        if (!span_holds(&span, addresses[lane], bytes)) {
            if (!move_bytes(wave, addresses[lane], data, bytes, access))
                return;
        } else if (stores) {
            memcpy(span_data_at(&span, addresses[lane]), data, bytes);
        } else {
            memcpy(data, span_data_at(&span, addresses[lane]), bytes);
        }
        for (unsigned word = 0; !stores && word * 4 < bytes; word++)
            registers[word][lane] =
                bytes < 4 ? widen(data[0], registers[0][lane], transfer) : data[word];
    }
    if (stores && span.is_doorbell)
        ring_doorbells(wave, addresses, bytes);
}

#define DEFINE_TRANSFERS(bytes) \
    static void load_##bytes(struct wave *wave, const struct instruction *instruction) \
    { \
        transfer_lanes(wave, instruction, bytes, false); \
    } \
    static void store_##bytes(struct wave *wave, const struct instruction *instruction) \
    { \
        transfer_lanes(wave, instruction, bytes, true); \
    }
DEFINE_TRANSFERS(1)
DEFINE_TRANSFERS(2)
DEFINE_TRANSFERS(4)
DEFINE_TRANSFERS(8)
DEFINE_TRANSFERS(12)
DEFINE_TRANSFERS(16)

static uint64_t combine(enum atomic kind, uint64_t old, uint64_t data, uint64_t expected,
                        unsigned bits)
{
    bool is_less = (int64_t)sign_extend(data, bits) < (int64_t)sign_extend(old, bits);
    const uint64_t results[ATOMIC_COUNT] = {
        [ATOMIC_SWAP] = data,
        [ATOMIC_COMPARE_SWAP] = old == expected ? data : old,
        [ATOMIC_ADD] = old + data,
        [ATOMIC_SUBTRACT] = old - data,
        [ATOMIC_SIGNED_MIN] = is_less ? data : old,
        [ATOMIC_MIN] = min_u64(old, data),
        [ATOMIC_SIGNED_MAX] = is_less ? old : data,
        [ATOMIC_MAX] = max_u64(old, data),
        [ATOMIC_AND] = old & data,
        [ATOMIC_OR] = old | data,
        [ATOMIC_XOR] = old ^ data,
        [ATOMIC_INCREMENT] = old >= data ? 0 : old + 1,
        [ATOMIC_DECREMENT] = old == 0 || old > data ? data : old - 1,
    };
    return low_bits(results[kind], bits);
}

static bool exchange(void *memory, uint64_t old, uint64_t value, unsigned words)
{
    return words == 2
               ? __sync_bool_compare_and_swap((uint64_t *)memory, old, value)
               : __sync_bool_compare_and_swap((uint32_t *)memory, (uint32_t)old, (uint32_t)value);
}

static uint64_t lane_value(const struct wave *wave, unsigned first, unsigned words, int lane)
{
    return low_bits((uint64_t)wave->vgprs[first + 1][lane] << 32 | wave->vgprs[first][lane],
                    words * UINT64_C(32));
}

static void execute_atomic(struct wave *wave, const struct instruction *instruction)
{
    unsigned opcode = field(instruction->words[0], 18, 7),
             words = opcode >= FIRST_WIDE_ATOMIC ? 2 : 1;
    bool returns = field(instruction->words[0], 16, 1);
    uint64_t addresses[LANES];
    lane_addresses(wave, instruction, addresses);
    for (uint64_t exec = scalar_pair(wave, OPERAND_EXEC); exec; exec &= exec - 1) {
        int lane = __builtin_ctzll(exec);
        const struct span *span = find_span(wave, addresses[lane], ACCESS_WRITE);
        if (span && addresses[lane] % (words * sizeof(uint32_t)))
            queue_violation(wave->kernel->queue,
                            "a kernel's atomic at 0x%" PRIx64 " is not aligned", addresses[lane]);
        if (!span || wave->kernel->queue->stopped) {
            wave->status = WAVE_STOPPED;
            return;
        }
        void *memory = span_data_at(span, addresses[lane]);
        uint64_t old, value;
        do {
            old = words == 2 ? *(volatile uint64_t *)memory : *(volatile uint32_t *)memory;
            value =
                combine(opcode % 32, old, lane_value(wave, instruction->sources[1], words, lane),
                        lane_value(wave, instruction->sources[1] + words, words, lane), words * 32);
        } while (!exchange(memory, old, value, words));
        wave->kernel->slice.changed_memory |= value != old;
        for (unsigned word = 0; returns && word < words; word++)
            wave->vgprs[instruction->target + word][lane] = (uint32_t)(old >> 32 * word);
    }
    ring_doorbells(wave, addresses, words * 4);
}

static bool decode_flat(struct instruction *instruction)
{
    static void (*const by_size[][2])(struct wave *, const struct instruction *) = {
        [1] = {load_1, store_1}, [2] = {load_2, store_2},    [4] = {load_4, store_4},
        [8] = {load_8, store_8}, [12] = {load_12, store_12}, [16] = {load_16, store_16}};
    const uint32_t *words = instruction->words;
    unsigned opcode = field(words[0], 18, 7), segment = field(words[0], 14, 2);
    bool global = segment == SEGMENT_GLOBAL;
    instruction->literal = global ? (uint32_t)sign_extend(words[0], 13) : field(words[0], 0, 12);
    instruction->sources[0] = (uint16_t)field(words[1], 0, 8);
    instruction->sources[1] = (uint16_t)field(words[1], 8, 8);
    instruction->sources[2] = global ? (uint16_t)field(words[1], 16, 7) : NO_SCALAR_BASE;
    instruction->target = (uint16_t)field(words[1], 24, 8);
    if (opcode >= FIRST_ATOMIC && opcode % 32 < ATOMIC_COUNT) {
        instruction->execute = execute_atomic;
    } else if (opcode < COUNT_OF(transfers)) {
        instruction->operation = &transfers[opcode];
        instruction->execute = by_size[transfers[opcode].bytes][transfers[opcode].stores];
    }
    bool uses_lds_or_accumulators = field(words[0], 13, 1) || field(words[1], 23, 1);
    return instruction->execute && (global || segment == SEGMENT_FLAT) && !uses_lds_or_accumulators;
}

bool access_decode(struct instruction *instruction)
{
    unsigned encoding = instruction->words[0] >> 26, opcode = field(instruction->words[0], 18, 8);
    instruction->bytes = 8;
    if (encoding == ENCODING_FLAT)
        return decode_flat(instruction);
    if (encoding == ENCODING_SMEM)
        instruction->execute = opcode <= 4                    ? execute_scalar_load
                               : opcode >= 32 && opcode <= 35 ? execute_cache_control
                               : opcode == 36 || opcode == 37 ? execute_clock
                                                              : NULL;
    /* buffer_wbl2, buffer_inv and the two buffer_wbinvl1 */
    else if (encoding == ENCODING_MUBUF && (opcode / 2 == 20 || opcode / 2 == 31))
        instruction->execute = execute_cache_control;
    return instruction->execute;
}
