#include "cli/spare_libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

struct spare {
    const char *library;
    const char *module; /* a file beside the library that makes it the better choice, or NULL */
    const char *folder; /* of the installation, or NULL; cmake/Carry.cmake fills it */
    const char *note;   /* names the folder that the build used, or NULL */
};

static const struct spare SPARES[] = {
    {.library = "libdrm_amdgpu.so.1", .folder = "lib/sdmabench/spare/drm"},
    {.library = "libnuma.so.1", .folder = "lib/sdmabench/spare/numa"},
    {.library = "libucp.so.0", .module = "ucx/libuct_rocm.so.0", .note = "spare-ucx-folder"},
};

enum grade {
    GRADE_ABSENT,
    GRADE_PRESENT,
    GRADE_WITH_MODULE
};

static bool holds(const char *folder, const char *file)
{
    char path[PATH_MAX];
    return file && TEXT_FORMAT(path, "%s/%s", folder, file) && access(path, R_OK) == 0;
}

static enum grade grade_folder(const struct spare *spare, const char *folder)
{
    if (!folder[0] || !holds(folder, spare->library))
        return GRADE_ABSENT;
    return holds(folder, spare->module) ? GRADE_WITH_MODULE : GRADE_PRESENT;
}

/* In a child, since loading UCX installs signal handlers, starts threads and may print. */
static enum grade grade_loaders_choice(const struct spare *spare)
{
    pid_t child = fork();
    if (child == 0) {
        int nowhere = open("/dev/null", O_WRONLY);
        if (nowhere >= 0) {
            dup2(nowhere, STDOUT_FILENO);
            dup2(nowhere, STDERR_FILENO);
        }
        char folder[PATH_MAX];
        void *handle = dlopen(spare->library, RTLD_LAZY);
        bool is_found = handle && dlinfo(handle, RTLD_DI_ORIGIN, folder) == 0;
        _exit((int)(is_found ? grade_folder(spare, folder) : GRADE_ABSENT));
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !WIFEXITED(status))
        return GRADE_PRESENT;
    return (enum grade)WEXITSTATUS(status);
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

static void offer(const struct spare *spare, const char *rocm_folder)
{
    char ours[PATH_MAX] = "";
    if (spare->note)
        noted_folder(spare->note, ours, sizeof ours);
    else if (!installed_path(spare->folder, ours, sizeof ours, &(struct error){0}) ||
             !holds(ours, spare->library))
        return; /* a build tree, whose programs have a run path */
    const char *best =
        grade_folder(spare, ours) > grade_folder(spare, rocm_folder) ? ours : rocm_folder;
    enum grade grade = grade_folder(spare, best);
    if (grade != GRADE_ABSENT && grade > grade_loaders_choice(spare))
        search_last(best);
}

void offer_spare_libraries(void)
{
    const char *rocm_path = getenv("ROCM_PATH");
    char rocm_folder[PATH_MAX];
    TEXT_FORMAT(rocm_folder, "%s/lib", rocm_path && *rocm_path ? rocm_path : "/opt/rocm");
    for (size_t i = 0; i < COUNT_OF(SPARES); i++)
        offer(&SPARES[i], rocm_folder);
}
