#include "method/settings.h"

#include <stddef.h>

const char *const METHOD_NAMES[] = {"sdma", "runtime", "kernel", "ucx", "sdma-gpu", NULL};
const char *const MEMORY_KIND_NAMES[] = {"coarse", "fine", "uncached", NULL};
const char *const KERNEL_ACCESS_NAMES[] = {"auto", "cached", "streaming", NULL};
const char *const OPERATION_NAMES[] = {"put", "get", "send", NULL};
