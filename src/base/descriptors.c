#include "base/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

static int open_placeholder(int number)
{
    /* /dev/full, so that output sent to /dev/stdout by name fails too and is not silently lost. */
    int placeholder =
        number == STDIN_FILENO ? open("/dev/null", O_WRONLY) : open("/dev/full", O_RDONLY);
    return placeholder >= 0 ? placeholder : open("/", O_PATH); /* a container may lack them */
}

void descriptors_reserve_standard(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        /* open() takes the lowest free number, which is this one unless another thread was first.
         */
        int placeholder = fcntl(number, F_GETFD) < 0 ? open_placeholder(number) : -1;
        if (placeholder > STDERR_FILENO)
            close(placeholder);
    }
}

int descriptor_move_up(int descriptor, int lowest)
{
    if (descriptor < 0 || descriptor >= lowest)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, lowest);
    close(descriptor);
    return moved;
}
