#include "output/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_COLUMNS = 80
};

bool terminal_takes_colour(int descriptor)
{
    const char *refusal = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(refusal && refusal[0]) && !(kind && strcmp(kind, "dumb") == 0);
}

int terminal_line_columns(int descriptor)
{
    if (!isatty(descriptor))
        return 0;
    pid_t foreground = tcgetpgrp(descriptor);
    if (foreground > 0 && foreground != getpgrp())
        return 0;
    struct winsize size;
    bool has_size = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    /* Some terminals start a new line as soon as the last column is written. */
    return (has_size ? size.ws_col : USUAL_COLUMNS) - 1;
}
