/* SIGINT, SIGTERM and SIGHUP as a request, so that queues are drained and results written first. */
#ifndef SDMABENCH_BASE_STOP_H
#define SDMABENCH_BASE_STOP_H

void stop_catch_signals(void);

/* The signal that asked for a stop, or 0. */
int stop_signal(void);

#endif
