/* Ordinary host memory that GPUs may reach at its own address (kfd_svm.c). */
#ifndef KFDSIM_DRIVER_SVM_H
#define KFDSIM_DRIVER_SVM_H

#include "driver/memory.h"

struct svm_range {
    uint64_t start, end;
    uint64_t gpus;
    uint32_t flags;
    uint64_t in_place_gpus; /* among `gpus` */
};

struct svm {
    struct svm_range *ranges; /* disjoint, in no order */
    size_t count, capacity;
};

bool svm_translate(int gpu, uint64_t address, struct span *span);
void svm_forget(uint64_t address, uint64_t bytes);

#endif
