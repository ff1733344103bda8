/* The launcher's folder and the command that runs on it. */
#ifndef KFDSIM_LAUNCHER_SUPERVISE_H
#define KFDSIM_LAUNCHER_SUPERVISE_H

#include "base/error.h"

/* Makes the folder and the shared state. The folder goes even if the launcher is killed. */
bool root_create(struct error *error);
void root_remove(void);

/* Runs the command with the driver preloaded. `*status` is as waitpid() gives it. */
bool supervise(char *const command[], int *status, struct error *error);

#endif
