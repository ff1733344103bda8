/* Part of every program that links `base`, so that no main() can forget it. */
#include "base/descriptors.h"

__attribute__((constructor)) static void start_program(void)
{
    descriptors_reserve_standard();
}
