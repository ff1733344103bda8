/*
 * Preloaded, makes allocation number FAIL_ALLOCATION of the program FAIL_PROGRAM fail, and writes
 * the caller's file and offset to "failed-at". At exit it writes to the file "allocations" how many
 * there were. The simulator's own are left alone.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);

static bool is_chosen;
static long failing_number;
static atomic_long count_so_far;

__attribute__((constructor)) static void start(void)
{
    const char *program = getenv("FAIL_PROGRAM");
    const char *number = getenv("FAIL_ALLOCATION");
    failing_number = number ? strtol(number, NULL, 10) : 0;
    is_chosen = program && strcmp(program, program_invocation_short_name) == 0;
}

__attribute__((destructor)) static void report(void)
{
    int file = is_chosen ? open("allocations", O_WRONLY | O_CREAT | O_TRUNC, 0666) : -1;
    is_chosen = false;
    if (file >= 0) {
        dprintf(file, "%ld", count_so_far);
        close(file);
    }
}

/*
 * libdrm and libnuma crash if some of their own allocations fail, and libhsakmt if fopen()'s do.
 * That costs the worker and no more, as when it is killed, and it is not ours to mend.
 */
static bool is_spared(const char *library)
{
    bool is_worker = strstr(program_invocation_short_name, "worker") != NULL;
    return strstr(library, "libkfdsim") || strstr(library, "libdrm") ||
           strstr(library, "libnuma") || (is_worker && strstr(library, "libc.so"));
}

static bool fails(void *caller)
{
    Dl_info info;
    if (!is_chosen || !dladdr(caller, &info) || is_spared(info.dli_fname) ||
        ++count_so_far != failing_number)
        return false;
    int file = open("failed-at", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    dprintf(file, "%s %#tx", info.dli_fname, (char *)caller - (char *)info.dli_fbase);
    close(file);
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
EXPORTED void *malloc(size_t bytes)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_malloc(bytes);
}

EXPORTED void *calloc(size_t count, size_t bytes)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, bytes);
}

EXPORTED void *realloc(void *memory, size_t bytes)
{
    return fails(__builtin_return_address(0)) ? NULL : __libc_realloc(memory, bytes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
