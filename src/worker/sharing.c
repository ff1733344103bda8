/* A worker that sees one GPU, as a job's process does, and maps its peers' buffers. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "worker/worker.h"

/* As Slurm does it. libhsakmt heeds no variable, so method_check_sees_gpu() stands in for that. */
void sharing_hide_other_gpus(const struct method_config *config)
{
    int index = config->gpus[config->home_gpu].offered_index[FILTER_ROCR];
    setenv("ROCR_VISIBLE_DEVICES", text_of("%d", index).text, true);
    unsetenv("HIP_VISIBLE_DEVICES");
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("GPU_DEVICE_ORDINAL");
    setenv(IPC_MODE_VARIABLE, config->sharing == SHARING_IPC ? "1" : "0", true);
    setenv(SDMA_GANG_VARIABLE, "0", true);
}

/* A driver without the IPC calls answers them as it does a bad argument, so only a trial tells. */
bool sharing_test(struct worker *worker, struct error *error)
{
    int gpu = (int)worker->config.home_gpu;
    struct buffer buffer = {.spec = {gpu, .numa_node = -1, .executor = gpu, .bytes = GUARD_BYTES}};
    struct buffer_handle handle = {.descriptor = -1};
    if (!worker->method->allocate(&buffer, error))
        return true; /* each row will say so */
    bool is_shared = worker->method->share(&buffer, &handle, error);
    if (handle.descriptor >= 0)
        close(handle.descriptor);
    worker->method->release(&buffer);
    if (is_shared)
        return true;
    error->kind = ERROR_UNAVAILABLE;
    return FAIL_WITHIN(error, "can't share GPU memory by %s",
                       worker->config.sharing == SHARING_IPC ? "IPC handle" : "dma-buf");
}

void sharing_answer(struct worker *worker, const struct message *message)
{
    struct shared_buffer shared = *(const struct shared_buffer *)message->body;
    struct transfer *transfer = &worker->transfers[shared.transfer];
    struct buffer *buffer = shared.is_source ? &transfer->source : &transfer->destination;
    struct error error;
    shared.handle.descriptor = message->descriptor;
    if (message->type == REQUEST_SHARE ? !worker->method->share(buffer, &shared.handle, &error)
                                       : !worker->method->attach(buffer, &shared.handle, &error))
        shared.error = error;
    if (message->descriptor >= 0) {
        close(message->descriptor);
        shared.handle.descriptor = -1;
    }
    message_send_shared(WORKER_SOCKET, REPLY_DONE, &shared);
}
