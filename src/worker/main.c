/* Built once for each method, so that a worker links only the libraries that its method needs. */
#include "worker/worker.h"

int main(void)
{
    return worker_main(&WORKER_METHOD);
}

#ifdef SDMABENCH_SANITIZE
/* HIP and ROCr keep memory until exit. All C++ here is theirs, so our own leaks still show. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:operator new\nleak:libhsa-runtime64\nleak:libamdhip64\n";
}

/* GCC 12's leak checker misjudges the size of a loaded library's thread-local block where that
 * lies 16 bytes into a page, and then crashes in scanning it. The limits cut the time of HIP's
 * start, which runs a compiler. */
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0:quarantine_size_mb=16:malloc_context_size=4";
}
#endif
