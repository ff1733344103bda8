/* Uses the real ROCr under kfdsim. */
#include <hsa/hsa_ext_amd.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "kfdsim/client.h"

#define BYTES (4 * MIB)

/* The first CPU, then the first two GPUs. */
static hsa_agent_t agents[3];

static hsa_status_t keep_agent(hsa_agent_t agent, void *gpu_count)
{
    hsa_device_type_t type;
    CALL(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_CPU && !agents[0].handle)
        agents[0] = agent;
    else if (type == HSA_DEVICE_TYPE_GPU && *(size_t *)gpu_count < 2)
        agents[++*(size_t *)gpu_count] = agent;
    return HSA_STATUS_SUCCESS;
}

static void start(void)
{
    CALL(hsa_init());
    CALL(hsa_iterate_agents(keep_agent, &(size_t){0}));
}

static hsa_status_t keep_first_pool(hsa_amd_memory_pool_t pool, void *first)
{
    *(hsa_amd_memory_pool_t *)first = pool;
    return HSA_STATUS_INFO_BREAK;
}

static void *allocate_on(size_t agent)
{
    hsa_amd_memory_pool_t pool;
    void *memory;
    hsa_amd_agent_iterate_memory_pools(agents[agent], keep_first_pool, &pool);
    CALL(hsa_amd_memory_pool_allocate(pool, BYTES, 0, &memory));
    CALL(hsa_amd_agents_allow_access(2, agents + 1, NULL, memory));
    return memory;
}

static hsa_signal_t start_copy(void *to, size_t target, const void *from, size_t source,
                               const hsa_signal_t *after)
{
    hsa_signal_t done;
    CALL(hsa_signal_create(1, 0, NULL, &done));
    CALL(hsa_amd_memory_async_copy(to, agents[target], from, agents[source], BYTES, after != NULL,
                                   after, done));
    return done;
}

static void await(hsa_signal_t signal)
{
    REQUIRE(hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_C(20000000000),
                                      HSA_WAIT_STATE_BLOCKED) == 0);
}

/* Host, GPU 0, GPU 1, host, chained by signals. Prints the peer copy's nanoseconds. */
static void chain(char **arguments)
{
    (void)arguments;
    hsa_signal_t gate;
    hsa_amd_profiling_async_copy_time_t time;
    start();
    void *in = allocate_on(0), *first = allocate_on(1), *second = allocate_on(2),
         *out = allocate_on(0);
    CALL(hsa_amd_profiling_async_copy_enable(true));
    CALL(hsa_signal_create(1, 0, NULL, &gate));
    hsa_signal_t up = start_copy(first, 1, in, 0, &gate);
    hsa_signal_t across = start_copy(second, 2, first, 1, &up);
    hsa_signal_t down = start_copy(out, 0, second, 2, &across);
    fill_pattern(in, BYTES, 5);
    hsa_signal_store_screlease(gate, 0);
    await(down);
    REQUIRE(count_wrong_bytes(out, BYTES, 5) == 0);
    CALL(hsa_amd_profiling_get_async_copy_time(across, &time));
    printf("%" PRIu64 "\n", time.end - time.start);
    CALL(hsa_shut_down());
}

/* ROCr's own strided packet, against a plain loop. */
static void rect(char **arguments)
{
    (void)arguments;
    hsa_signal_t done;
    start();
    uint8_t *from = allocate_on(0), *to = allocate_on(1);
    fill_pattern(from, BYTES, 6);
    CALL(hsa_signal_create(1, 0, NULL, &done));
    CALL(hsa_amd_memory_async_copy_rect(&(hsa_pitched_ptr_t){to, 512, 8192}, &(hsa_dim3_t){8, 1, 2},
                                        &(hsa_pitched_ptr_t){from, 256, 4096},
                                        &(hsa_dim3_t){20, 3, 1}, &(hsa_dim3_t){100, 7, 3},
                                        agents[1], hsaHostToDevice, 0, NULL, done));
    await(done);
    for (size_t i = 0; i < 65536; i++) {
        size_t x = i % 512 - 8, y = i / 512 % 16 - 1, z = i / 8192 - 2;
        bool inside = x < 100 && y < 7 && z < 3;
        REQUIRE(to[i] == (inside ? from[x + 20 + (y + 3) * 256 + (z + 1) * 4096] : 0));
    }
}

/* A child attaches its parent's VRAM and copies into it from another GPU. */
static void share(char **arguments)
{
    (void)arguments;
    hsa_amd_ipc_memory_t handle;
    int ends[2], status;
    void *shared;
    CALL(pipe(ends));
    pid_t child = fork();
    close(ends[child == 0]);
    start();
    if (child == 0) {
        void *from = allocate_on(2);
        fill_pattern(from, BYTES, 7);
        REQUIRE(read(ends[0], &handle, sizeof handle) == sizeof handle);
        CALL(hsa_amd_ipc_memory_attach(&handle, BYTES, 0, NULL, &shared));
        await(start_copy(shared, 1, from, 2, NULL));
        CALL(hsa_amd_ipc_memory_detach(shared));
        _exit(0);
    }
    shared = allocate_on(1);
    CALL(hsa_amd_ipc_memory_create(shared, BYTES, &handle));
    REQUIRE(write(ends[1], &handle, sizeof handle) == sizeof handle);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    REQUIRE(count_wrong_bytes(shared, BYTES, 7) == 0);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {{"chain", chain}, {"rect", rect}, {"share", share}};
    (void)count;
    return client_main(arguments, scenarios, COUNT_OF(scenarios));
}
