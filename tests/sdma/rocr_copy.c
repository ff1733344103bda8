/*
 * rocr_copy BYTES [ROW_BYTES PITCH_BYTES]: one profiled copy from host to GPU, by the real ROCr.
 * rocr_copy others [FINDER FILLER]: what library_words sends. The two numbers ask for a fill.
 */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum {
    CPU,
    GPU
};

static hsa_agent_t agents[2];
static hsa_amd_memory_pool_t pools[2];

static void must(hsa_status_t status)
{
    if (status != HSA_STATUS_SUCCESS) {
        fprintf(stderr, "ROCr gave status %#x\n", status);
        exit(EXIT_FAILURE);
    }
}

static hsa_status_t take_pool(hsa_amd_memory_pool_t pool, void *taken)
{
    *(hsa_amd_memory_pool_t *)taken = pool;
    return HSA_STATUS_INFO_BREAK;
}

static hsa_status_t take_agent(hsa_agent_t agent, void *unused)
{
    (void)unused;
    hsa_device_type_t type;
    must(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    int kind = type == HSA_DEVICE_TYPE_GPU ? GPU : CPU;
    if (!agents[kind].handle) {
        agents[kind] = agent;
        hsa_amd_agent_iterate_memory_pools(agent, take_pool, &pools[kind]);
    }
    return HSA_STATUS_SUCCESS;
}

static void copy_rows_after_a_signal(void *const *memory, hsa_signal_t flag, hsa_signal_t done)
{
    must(hsa_amd_memory_async_copy_rect(&(hsa_pitched_ptr_t){memory[GPU], 64, 0}, &(hsa_dim3_t){0},
                                        &(hsa_pitched_ptr_t){memory[CPU], 40, 0}, &(hsa_dim3_t){0},
                                        &(hsa_dim3_t){32, 3, 1}, agents[GPU], hsaHostToDevice, 1,
                                        &flag, done));
    hsa_signal_store_screlease(flag, 0);
}

static void find_private_function(const char *offset_from_init, void *function)
{
    char *address = (char *)dlsym(RTLD_DEFAULT, "hsa_init") + strtoll(offset_from_init, NULL, 10);
    memcpy(function, &address, sizeof address);
}

/*
 * ROCr has code for SDMA's fill packet, but its public fill always runs a kernel. So this calls
 * GpuAgent::GetBlitObject and BlitSdma::SubmitLinearFillCommand. A handle is its agent's address.
 */
static void fill(const char *finder, const char *filler, void *target)
{
    void **(*find_engine)(uint64_t agent, uint64_t destination, uint64_t source, size_t bytes);
    hsa_status_t (*submit_fill)(void *engine, void *target, uint32_t pattern, size_t word_count);
    find_private_function(finder, &find_engine);
    find_private_function(filler, &submit_fill);
    void *engine = *find_engine(agents[GPU].handle, agents[GPU].handle, agents[CPU].handle, MIB);
    must(submit_fill(engine, target, 0x12345678, 2 * MIB / sizeof(uint32_t)));
}

int main(int word_count, char **words)
{
    size_t bytes = strtoull(words[1], NULL, 10);
    void *memory[2];
    hsa_signal_t flag, done;
    must(hsa_init());
    must(hsa_iterate_agents(take_agent, NULL));
    for (int kind = CPU; kind <= GPU; kind++) {
        must(hsa_amd_memory_pool_allocate(pools[kind], 8 * MIB, 0, &memory[kind]));
        must(hsa_amd_agents_allow_access(1, &agents[GPU], NULL, memory[kind]));
    }
    must(hsa_amd_profiling_async_copy_enable(true));
    must(hsa_signal_create(1, 0, NULL, &done));
    must(hsa_signal_create(1, 0, NULL, &flag));
    bool sends_others = strcmp(words[1], "others") == 0;
    if (sends_others) {
        copy_rows_after_a_signal(memory, flag, done);
    } else if (word_count == 4) {
        uint32_t row_bytes = (uint32_t)strtoul(words[2], NULL, 10);
        size_t pitch_bytes = strtoull(words[3], NULL, 10);
        must(hsa_amd_memory_async_copy_rect(
            &(hsa_pitched_ptr_t){memory[GPU], pitch_bytes, 0}, &(hsa_dim3_t){0},
            &(hsa_pitched_ptr_t){memory[CPU], pitch_bytes, 0}, &(hsa_dim3_t){0},
            &(hsa_dim3_t){row_bytes, (uint32_t)(bytes / row_bytes), 1}, agents[GPU],
            hsaHostToDevice, 0, NULL, done));
    } else {
        must(hsa_amd_memory_async_copy(memory[GPU], agents[GPU], memory[CPU], agents[CPU], bytes, 0,
                                       NULL, done));
    }
    const uint64_t timeout_ticks = UINT64_C(30000000000);
    if (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, timeout_ticks,
                                  HSA_WAIT_STATE_BLOCKED) != 0)
        return EXIT_FAILURE;
    if (sends_others && word_count == 4)
        fill(words[2], words[3], memory[GPU]);
    must(hsa_signal_destroy(flag));
    must(hsa_signal_destroy(done));
    must(hsa_shut_down());
    return EXIT_SUCCESS;
}
