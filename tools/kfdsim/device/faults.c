#include "device/faults.h"

#include <inttypes.h>

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "driver/process.h"
#include "shared/health.h"

/* Counts one more match, and says whether it is a hit. */
static bool count_match(struct fault *fault)
{
    enum {
        ODDS = 1 << 30
    };
    state_lock();
    uint64_t match = fault->matches++, seed = sim->seed;
    seed = random_next(&seed) + (uint64_t)(fault - sim->faults);
    seed = random_next(&seed) + match;
    bool hit = match >= fault->after && fault->hits < fault->count &&
               (double)random_below(&seed, ODDS) < fault->rate * ODDS;
    fault->hits += hit;
    state_unlock();
    return hit;
}

static void strike(struct queue *queue, const struct fault *fault, int peer, uint64_t bytes)
{
    queue->stopped |= fault->kind == FAULT_HANG;
    if (fault->kind == FAULT_HANG)
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): only a fault's gpu can be ANY
        health_log(&sim->gpus[queue->gpu], "qcm fence wait loop timeout expired");
    log_event(process->pid, "fault",
              "\"kind\": \"%s\", \"gpu\": %d, \"engine\": %s, \"peer\": %s, \"bytes\": %" PRIu64,
              fault_kind_name(fault->kind), queue->gpu, engine_as_json(queue->slot.engine).text,
              peer_as_json(queue->gpu, peer).text, bytes);
}

/* Kernels are hit only by faults that ask for them. */
static bool matches_queue(const struct fault *fault, const struct queue *queue, int peer)
{
    return fault_matches_route(fault, queue->gpu, queue->slot.engine, peer) &&
           (queue->slot.engine != ENGINE_SHADER || fault->engine == ENGINE_SHADER);
}

const struct fault *fault_hits_transfer(struct queue *queue, int peer, uint64_t bytes,
                                        uint64_t *judged)
{
    for (int i = 0; i < sim->fault_count; i++) {
        struct fault *fault = &sim->faults[i];
        if (fault->kind > FAULT_DROP || *judged >> i & 1 || bytes < fault->min_bytes ||
            !matches_queue(fault, queue, peer))
            continue;
        *judged |= UINT64_C(1) << i;
        if (count_match(fault)) {
            strike(queue, fault, peer, bytes);
            return fault;
        }
    }
    return NULL;
}

/* It goes by the count of copies and not by any clock, so that a seed gives the same run again. */
double fault_drift_factor(int gpu)
{
    double factor = 1;
    for (struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        if (fault->kind != FAULT_DRIFT || !key_matches(fault->gpu, gpu))
            continue;
        state_lock();
        uint64_t step = random_next(&(uint64_t){sim->seed}) % fault->period + fault->matches++;
        state_unlock();
        double depth = fabs(2 * (double)(step % fault->period) / (double)fault->period - 1);
        factor *= 1 - depth * (1 - fault->factor);
    }
    return factor;
}

bool fault_hangs_fence(struct queue *queue)
{
    for (struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        if (fault->kind == FAULT_HANG && !fault->min_bytes && matches_queue(fault, queue, ANY) &&
            count_match(fault)) {
            strike(queue, fault, ANY, 0);
            return true;
        }
    }
    return false;
}

void fault_counts_errors(const struct queue *queue)
{
    /* A package's partitions share the counters of the first, whose function digit is 0. */
    int first = queue->gpu;
    while (first > 0 && !strstr(sim->gpus[first].pci, ".0"))
        first--;
    struct gpu *gpu = &sim->gpus[first];
    for (struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        if (fault->kind != FAULT_RAS || !key_matches(fault->gpu, queue->gpu) || !count_match(fault))
            continue;
        state_lock();
        gpu->error_counts[fault->block][fault->is_correctable]++;
        health_write_counts(gpu, (enum error_block)fault->block);
        state_unlock();
        log_event(process->pid, "fault", "\"kind\": \"ras\", \"gpu\": %d", queue->gpu);
    }
}

bool fault_hits_ioctl(int number, const char *name, bool releases)
{
    for (struct fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++) {
        if (fault->kind == FAULT_IOCTL &&
            (fault->ioctl_number == ANY ? !releases : fault->ioctl_number == number) &&
            count_match(fault)) {
            log_event(process->pid, "fault", "\"kind\": \"ioctl\", \"name\": \"%s\"", name);
            return true;
        }
    }
    return false;
}
