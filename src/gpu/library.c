#include <dlfcn.h>
#include <string.h>

#include "gpu/table.h"

bool library_load(const char *const *paths, const struct symbol *symbols, struct error *error)
{
    /* A library that is there but won't load says more than one that is absent. */
    bool has_good_reason = false;
    void *library = NULL;
    const char *const *path = paths;
    for (; *path && !(library = dlopen(*path, RTLD_NOW | RTLD_NODELETE)); path++) {
        const char *reason = dlerror();
        bool is_absent = strncmp(reason, *path, strlen(*path)) == 0 && strstr(reason, "No such");
        if (!has_good_reason)
            error_set(error, ERROR_UNAVAILABLE, "%s", reason);
        has_good_reason = has_good_reason || !is_absent;
    }
    if (!library)
        return false;
    *error = (struct error){0}; /* callers keep it as the reason that there are no kernels */
    for (; symbols->name; symbols++) {
        void *address = dlsym(library, symbols->name);
        if (!address && !symbols->is_optional)
            return FAIL(error, ERROR_UNAVAILABLE, "%s lacks %s", *path, symbols->name);
        memcpy(symbols->pointer, &address, sizeof address);
    }
    return true;
}
