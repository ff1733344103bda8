/*
 * What each process holds of the machine, kept in step with KFD's per-process sysfs folders
 * (kfd_process.c in the Linux amdkfd driver). Every function takes the state's lock itself.
 */
#ifndef KFDSIM_SHARED_ACCOUNT_H
#define KFDSIM_SHARED_ACCOUNT_H

#include "shared/state.h"

/* The driver's internal numbers, which sysfs shows. They are not the ioctl's. */
enum listed_queue_type {
    LISTED_COMPUTE = 0,
    LISTED_SDMA = 1,
    LISTED_SDMA_XGMI = 4,
};

struct slot {
    int engine;
    int index;
};

/* For the calling process, unless `made_up`. NULL if the table is full. */
struct account *account_open(int pid, bool made_up);

/* Logs what was left as "exit" and releases it. */
void account_close(struct account *account);

/* The same, as "reap", for processes that died. Returns how many real processes remain. */
int accounts_reap(void);

/* Negative amounts give back. False if the memory is not there. */
bool account_charge_vram(struct account *account, int gpu, int64_t bytes);
bool account_charge_host(struct account *account, int64_t bytes);

/* The driver's order: slot 0 of each engine in the range, then slot 1, and so on. */
bool account_take_slot(struct account *account, int gpu, int first_engine, int engine_count,
                       struct slot *slot);
void account_return_slot(struct account *account, int gpu, struct slot slot);

/* `engine` may be ENGINE_SHADER. */
void account_list_queue(struct account *account, unsigned id, int gpu, int engine,
                        uint64_t ring_bytes);
void account_unlist_queue(struct account *account, unsigned id);

#endif
