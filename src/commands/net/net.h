#ifndef SDMABENCH_COMMANDS_NET_NET_H
#define SDMABENCH_COMMANDS_NET_NET_H

#include <jansson.h>
#include <stdio.h>

#include "run/remote/coordinator.h"

/* report.c */
void net_add_ranks(const struct coordinator *coordinator, json_t *document);
void net_print(const struct coordinator *coordinator, const struct results *results, FILE *out);

#endif
