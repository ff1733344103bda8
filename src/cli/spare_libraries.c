#include "cli/spare_libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

/* cmake/Carry.cmake fills these folders. */
static const struct {
    const char *library;
    const char *folder;
} SPARES[] = {
    {"libdrm_amdgpu.so.1", "lib/sdmabench/spare/drm"},
    {"libnuma.so.1", "lib/sdmabench/spare/numa"},
};

static bool loader_finds(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY);
    if (handle)
        dlclose(handle);
    return handle != NULL;
}

static bool holds(const char *folder, const char *library)
{
    char path[PATH_MAX];
    return TEXT_FORMAT(path, "%s/%s", folder, library) && access(path, R_OK) == 0;
}

static void search_last(const char *folder)
{
    const char *before = getenv("LD_LIBRARY_PATH");
    char *joined;
    if (!before || !*before) {
        setenv("LD_LIBRARY_PATH", folder, true);
    } else if (asprintf(&joined, "%s:%s", before, folder) >= 0) {
        setenv("LD_LIBRARY_PATH", joined, true);
        free(joined);
    }
}

void offer_spare_libraries(void)
{
    const char *rocm_path = getenv("ROCM_PATH");
    char rocm_folder[PATH_MAX];
    TEXT_FORMAT(rocm_folder, "%s/lib", rocm_path && *rocm_path ? rocm_path : "/opt/rocm");
    for (size_t i = 0; i < COUNT_OF(SPARES); i++) {
        char folder[PATH_MAX];
        const char *library = SPARES[i].library;
        if (installed_path(SPARES[i].folder, folder, sizeof folder, &(struct error){0}) &&
            holds(folder, library) && !loader_finds(library))
            search_last(holds(rocm_folder, library) ? rocm_folder : folder);
    }
}
