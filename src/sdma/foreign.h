/*
 * Memory that HIP allocated. Our libhsakmt and the copy inside ROCr share one GPU address space
 * but keep separate books, so only ROCr knows where such memory is mapped, and only it may map it.
 */
#ifndef SDMABENCH_SDMA_FOREIGN_H
#define SDMABENCH_SDMA_FOREIGN_H

#include "sdma/buffer.h"

enum rocr_state {
    ROCR_ABSENT,
    ROCR_LOADED, /* and not started */
    ROCR_STARTED,
};

/* Never loads or starts ROCr. */
enum rocr_state rocr_state(void);

/*
 * Describes the range as a buffer, noting which of `gpus` have it mapped. Fails unless gpus[0] has.
 * The buffer is not for sdma_buffer_free().
 */
bool sdma_buffer_adopt(uint64_t pointer, uint64_t bytes, const struct sdma_gpu *const *gpus,
                       size_t gpu_count, struct sdma_buffer *buffer, struct error *error);

/* Fails unless the memory is still there. Of hipMemMap's and hipHostRegister's, sees the ends. */
bool sdma_buffer_check_adopted(uint64_t pointer, const struct sdma_buffer *buffer,
                               const struct sdma_gpu *gpu, struct error *error);

#endif
