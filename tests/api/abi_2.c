/* What version 2 of the interface added. Nothing here may ever change, as in abi_1.c. */
#include <sdmabench/device.h>
#include <sdmabench/sdmabench.h>
#include <stddef.h>

#define CALL(name, result, ...) _Generic(&(name), result (*)(__VA_ARGS__): (void (*)(void))(name))

static void (*const volatile CALLS[])(void) = {
    CALL(sdmabench_route_choose_pci, sdmabench_status, const sdmabench_topology *, const char *,
         const char *, unsigned, sdmabench_route **),
};

int main(void)
{
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        if (!CALLS[i])
            return 1;
    return 0;
}
