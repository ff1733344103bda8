#ifndef KFDSIM_DRIVER_NEXT_H
#define KFDSIM_DRIVER_NEXT_H

#include <dlfcn.h>

static inline void *next_symbol(void *_Atomic *cache, const char *name)
{
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    return *cache;
}

/* The definition of a C library function that ours hides. */
#define NEXT(name) \
    __extension__({ \
        static void *_Atomic cache; \
        (__typeof__(&(name)))next_symbol(&cache, #name); \
    })

#if !defined(__clang__) && __GNUC__ >= 8
#pragma GCC diagnostic ignored "-Wmissing-attributes" /* an alias needs none of its target's */
#endif

/* Exports `name` as another name of `target`, whatever type the system's headers give it. */
#define ALIAS(name, target) \
    extern __typeof__(target) alias_of_##name __asm__(#name) \
        __attribute__((alias(#target), visibility("default")))

#endif
