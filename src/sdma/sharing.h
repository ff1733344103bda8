/* VRAM that another process allocated. Importing it needs no queue or memory on its GPU. */
#ifndef SDMABENCH_SDMA_SHARING_H
#define SDMABENCH_SDMA_SHARING_H

#include "sdma/buffer.h"

enum {
    SDMA_IPC_HANDLE_BYTES = 32
};

/* The mainline driver lacks these two calls. */
bool sdma_buffer_export_ipc(const struct sdma_buffer *buffer, void *handle, struct error *error);
bool sdma_buffer_import_ipc(const void *handle, const struct sdma_gpu *gpu,
                            struct sdma_buffer *buffer, struct error *error);

/* The caller closes the descriptor, on both sides. */
bool sdma_buffer_export_dmabuf(const struct sdma_buffer *buffer, int *descriptor,
                               struct error *error);
bool sdma_buffer_import_dmabuf(int descriptor, const struct sdma_gpu *gpu,
                               struct sdma_buffer *buffer, struct error *error);

/* What sdma_buffer_free() is to an allocated buffer. */
void sdma_buffer_drop_import(struct sdma_buffer *buffer);

#endif
