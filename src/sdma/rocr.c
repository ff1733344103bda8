#include "sdma/rocr.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/text.h"
#include "sdma/foreign.h"

struct rocr_calls rocr;

/* By part of its name, since Python wheels bundle it under others and load it privately. */
static int note_rocr_path(struct dl_phdr_info *object, size_t object_bytes, void *path)
{
    (void)object_bytes;
    return strstr(object->dlpi_name, "libhsa-runtime64") &&
           text_format(path, PATH_MAX, "%s", object->dlpi_name);
}

static bool resolve(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool find_rocr(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool is_found;
    if (is_found)
        return true;
    char path[PATH_MAX];
    void *library =
        dl_iterate_phdr(note_rocr_path, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    pthread_mutex_lock(&lock);
    if (library && !is_found) {
        resolve(library, "hsa_amd_vmem_get_access", &rocr.mapped_access);
        is_found =
            resolve(library, "hsa_system_get_info", &rocr.system_info) &&
            resolve(library, "hsa_agent_get_info", &rocr.agent_info) &&
            resolve(library, "hsa_amd_pointer_info", &rocr.pointer_info) &&
            resolve(library, "hsa_iterate_agents", &rocr.iterate_agents) &&
            resolve(library, "hsa_amd_register_deallocation_callback", &rocr.watch_release) &&
            resolve(library, "hsa_amd_deregister_deallocation_callback", &rocr.unwatch_release);
    }
    pthread_mutex_unlock(&lock);
    return is_found;
}

enum rocr_state rocr_state(void)
{
    uint16_t version;
    if (!find_rocr())
        return ROCR_ABSENT;
    return rocr.system_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS
               ? ROCR_STARTED
               : ROCR_LOADED;
}
