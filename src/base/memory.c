#include "base/memory.h"

#include <stdio.h>
#include <unistd.h>

void exit_for_lack_of_memory(void)
{
    const int cannot_run_exit_code = 5;
    fputs("sdmabench: out of memory, so no output is written\n", stderr);
    _exit(cannot_run_exit_code);
}

void *allocate_or_exit(size_t count, size_t element_bytes)
{
    void *memory = calloc(count ? count : 1, element_bytes ? element_bytes : 1);
    if (!memory)
        exit_for_lack_of_memory();
    return memory;
}
