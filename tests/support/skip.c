#include "support/support.h"

#include <stdlib.h>
#include <unistd.h>

void note_skip(const char *reason)
{
    print_message("SKIP: %s\n", reason);
}

void skip_because(const char *reason)
{
    note_skip(reason);
    _skip(__FILE__, __LINE__);
    abort(); /* cmocka 1 does not declare that it never returns */
}

void skip_if(bool condition, const char *reason)
{
    if (condition)
        skip_because(reason);
}

int skip_program(const char *reason)
{
    const int ctest_skip_code = 77;
    note_skip(reason);
    return ctest_skip_code;
}

bool has_program(const char *name)
{
    return run("command -v %s", name).exit_code == 0;
}

void require_program(const char *name)
{
    skip_if(!has_program(name), format_text("%s is not installed", name));
}

void require_hip(void)
{
#ifndef HAS_HIP
    skip_because("this build has no HIP, or no clang for its kernels");
#endif
    skip_if(access(BUILD_DIR "/kernels/gfx942.bin", R_OK) != 0,
            "this build has no kernels for gfx942");
}

void require_ucx(void)
{
    skip_if(access(BUILD_DIR "/libexec/sdmabench/worker-ucx", X_OK) != 0, "this build has no UCX");
}

void require_captures(void)
{
    skip_if(access(CAPTURES_DIR, R_OK) != 0, "the captured topologies are not here");
}

void require_network_namespace(void)
{
    require_program("ip");
    skip_if(run("unshare -rn ip link set lo up").exit_code != 0,
            "network namespaces can't be made here");
}
