/*
 * sdmabench-hardware. The program with the steps links libdrm and libnuma, so on a node that lacks
 * them the spares must be offered before it starts.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/spare_libraries.h"
#include "commands/command.h"

int main(int word_count, char **words)
{
    (void)word_count;
    char path[PATH_MAX];
    struct error error;
    if (installed_path("libexec/sdmabench/hardware-steps", path, sizeof path, &error)) {
        offer_spare_libraries();
        execv(path, words);
        error_set(&error, ERROR_UNAVAILABLE, "can't start %s: %s", path, strerror(errno));
    }
    fprintf(stderr, "sdmabench-hardware: %s\n", error.message);
    return EXIT_CANNOT_RUN;
}
