/* The ADDRESS:PORT of --listen and --connect. */
#ifndef SDMABENCH_RUN_REMOTE_ADDRESS_H
#define SDMABENCH_RUN_REMOTE_ADDRESS_H

#include "run/remote/control_protocol.h"

/* Sets the request's address, and the interface at this end, for the mode that it has. */
bool address_resolve(const char *text, struct control_request *request, struct error *error);

#endif
