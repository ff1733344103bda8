#include "shared/account.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "shared/tree.h"

#define PROCESS_FOLDER KFD_SYSFS "/proc/%d"
/* The driver removes a process's folder from a work queue, some time after the exit. */
#define LISTED_AFTER_EXIT_NS (40 * NS_PER_MS)

static void add_used_vram(struct gpu *gpu, int64_t bytes)
{
    gpu->vram_used_bytes += (uint64_t)bytes;
    tree_write_number(gpu->vram_used_bytes, PCI_SYSFS "/%s/mem_info_vram_used", gpu->pci);
}

static void add_vram(struct account *account, int index, int64_t bytes)
{
    account->vram_bytes[index] += (uint64_t)bytes;
    tree_write_number(account->vram_bytes[index], PROCESS_FOLDER "/vram_%u", account->pid,
                      sim->gpus[index].gpu_id);
    add_used_vram(&sim->gpus[index], bytes);
}

static void add_host(struct account *account, int64_t bytes)
{
    account->host_bytes += (uint64_t)bytes;
    sim->host_used_bytes += (uint64_t)bytes;
    if (sim->host_limit_bytes)
        tree_write_number(sim->host_used_bytes, CGROUP_SYSFS "/memory.current");
}

static void release(struct account *account, const char *event)
{
    log_event(account->pid, event, "\"queues\": %u, \"buffers\": %u", account->queues,
              account->buffers);
    for (int gpu = 0; gpu < sim->gpu_count; gpu++) {
        if (account->vram_bytes[gpu])
            add_used_vram(&sim->gpus[gpu], -(int64_t)account->vram_bytes[gpu]);
        for (int engine = 0; engine < MAX_ENGINES; engine++)
            sim->gpus[gpu].slots_taken[engine] &= (uint8_t)~account->slots[gpu][engine];
    }
    add_host(account, -(int64_t)account->host_bytes);
    tree_remove(PROCESS_FOLDER "/queues", account->pid);
    *account = (struct account){.pid = account->pid,
                                .listed_until_ns = clock_now_ns() + LISTED_AFTER_EXIT_NS};
}

static void unlist(struct account *account)
{
    tree_remove(PROCESS_FOLDER, account->pid);
    *account = (struct account){0};
}

static int reap(void)
{
    int alive = 0;
    for (int i = 0; i < MAX_ACCOUNTS; i++) {
        struct account *account = &sim->accounts[i];
        if (!account->pid || account->made_up)
            continue;
        if (account->listed_until_ns) {
            if (clock_now_ns() >= account->listed_until_ns)
                unlist(account);
        } else if (state_is_alive(i))
            alive++;
        else
            release(account, "reap");
    }
    return alive;
}

static void write_process_folder(const struct account *account)
{
    tree_make_folder(PROCESS_FOLDER "/queues", account->pid);
    tree_write_number(32768 + (unsigned)(account - sim->accounts), PROCESS_FOLDER "/pasid",
                      account->pid);
    for (int i = 0; i < sim->gpu_count; i++) {
        const struct gpu *gpu = &sim->gpus[i];
        if (!gpu->hidden || account->made_up) {
            tree_write_number(0, PROCESS_FOLDER "/vram_%u", account->pid, gpu->gpu_id);
            tree_write_number(0, PROCESS_FOLDER "/sdma_%u", account->pid, gpu->gpu_id);
        }
    }
}

struct account *account_open(int pid, bool made_up)
{
    struct account *account = NULL;
    state_lock();
    reap();
    for (int i = 0; i < MAX_ACCOUNTS; i++)
        if (sim->accounts[i].pid == pid && sim->accounts[i].listed_until_ns)
            unlist(&sim->accounts[i]); /* the same process, after an exec */
    int index = 0;
    while (index < MAX_ACCOUNTS &&
           (sim->accounts[index].pid || !(made_up || state_claim_life(index))))
        index++;
    if (index < MAX_ACCOUNTS) {
        account = &sim->accounts[index];
        account->pid = pid;
        account->made_up = made_up;
        write_process_folder(account);
    }
    state_unlock();
    return account;
}

void account_close(struct account *account)
{
    state_lock();
    release(account, "exit");
    state_unlock();
}

int accounts_reap(void)
{
    state_lock();
    int alive = reap();
    state_unlock();
    return alive;
}

bool account_charge_vram(struct account *account, int gpu, int64_t bytes)
{
    const struct gpu *owner = &sim->gpus[gpu];
    state_lock();
    reap();
    bool fits = bytes <= (int64_t)(owner->vram_bytes - owner->vram_used_bytes);
    if (fits)
        add_vram(account, gpu, bytes);
    state_unlock();
    return fits;
}

bool account_charge_host(struct account *account, int64_t bytes)
{
    state_lock();
    if (sim->host_limit_bytes)
        reap();
    bool fits =
        !sim->host_limit_bytes || bytes <= (int64_t)(sim->host_limit_bytes - sim->host_used_bytes);
    if (fits)
        add_host(account, bytes);
    state_unlock();
    return fits;
}

bool account_take_slot(struct account *account, int gpu, int first_engine, int engine_count,
                       struct slot *slot)
{
    struct gpu *owner = &sim->gpus[gpu];
    bool found = false;
    state_lock();
    reap();
    for (int i = 0; i < engine_count * (int)owner->slots_per_engine && !found; i++) {
        *slot = (struct slot){first_engine + i % engine_count, i / engine_count};
        found = !(owner->slots_taken[slot->engine] >> slot->index & 1);
    }
    if (found) {
        owner->slots_taken[slot->engine] |= (uint8_t)(1 << slot->index);
        account->slots[gpu][slot->engine] |= (uint8_t)(1 << slot->index);
    }
    state_unlock();
    return found;
}

void account_return_slot(struct account *account, int gpu, struct slot slot)
{
    state_lock();
    sim->gpus[gpu].slots_taken[slot.engine] &= (uint8_t)~(1 << slot.index);
    account->slots[gpu][slot.engine] &= (uint8_t)~(1 << slot.index);
    state_unlock();
}

/* The driver ends these three values with no newline. */
static void write_queue_value(const struct account *account, unsigned id, const char *name,
                              uint64_t value)
{
    char text[32];
    TEXT_FORMAT(text, "%" PRIu64, value);
    tree_write(text, PROCESS_FOLDER "/queues/%u/%s", account->pid, id, name);
}

void account_list_queue(struct account *account, unsigned id, int gpu, int engine,
                        uint64_t ring_bytes)
{
    /* A queue made by engine ID is listed under its engine's kind. */
    enum listed_queue_type type = LISTED_COMPUTE;
    if (engine != ENGINE_SHADER)
        type = engine < (int)sim->gpus[gpu].host_engines ? LISTED_SDMA : LISTED_SDMA_XGMI;
    state_lock();
    account->queues++;
    write_queue_value(account, id, "gpuid", sim->gpus[gpu].gpu_id);
    write_queue_value(account, id, "type", type);
    write_queue_value(account, id, "size", ring_bytes);
    state_unlock();
}

void account_unlist_queue(struct account *account, unsigned id)
{
    state_lock();
    account->queues--;
    tree_remove(PROCESS_FOLDER "/queues/%u", account->pid, id);
    state_unlock();
}
