#include "api/handles.h"

static _Thread_local struct error last_error;

struct error *api_error(void)
{
    return &last_error;
}

sdmabench_status api_status(bool succeeded)
{
    static const sdmabench_status STATUSES[] = {
        [ERROR_NONE] = SDMABENCH_FAULT,
        [ERROR_INPUT] = SDMABENCH_INVALID,
        [ERROR_UNAVAILABLE] = SDMABENCH_UNAVAILABLE,
        [ERROR_BUSY] = SDMABENCH_BUSY,
        [ERROR_CORRUPT] = SDMABENCH_CORRUPT,
        [ERROR_HANG] = SDMABENCH_HUNG,
        [ERROR_FAULT] = SDMABENCH_FAULT,
    };
    return succeeded ? SDMABENCH_OK : STATUSES[last_error.kind];
}

const char *sdmabench_error_message(void)
{
    return last_error.message;
}

const char *sdmabench_version(void)
{
    return SDMABENCH_VERSION;
}
