/* Preloaded, since setting the real host name takes privileges. */
#include <stdio.h>
#include <unistd.h>

#include "odd_text.h"

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int gethostname(char *name, size_t name_bytes)
{
    snprintf(name, name_bytes, "%s", ODD_BYTES);
    return 0;
}
