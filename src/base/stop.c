#include "base/stop.h"

#include <signal.h>
#include <stddef.h>

#include "base/numbers.h"

static volatile sig_atomic_t caught_signal;

static void note_signal(int number)
{
    caught_signal = number;
}

void stop_catch_signals(void)
{
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    for (unsigned i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction before;
        sigaction(SIGNALS[i], NULL, &before);
        if (SIGNALS[i] == SIGHUP && before.sa_handler == SIG_IGN)
            continue; /* under nohup */
        sigaction(SIGNALS[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
    }
}

int stop_signal(void)
{
    return caught_signal;
}
