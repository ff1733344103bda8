#ifndef SDMABENCH_COMMANDS_NET_NET_H
#define SDMABENCH_COMMANDS_NET_NET_H

#include <jansson.h>
#include <stdio.h>

#include "run/remote/team.h"

/* report.c */
void net_add_ranks(const struct team *team, json_t *document);
void net_print(const struct team *team, const struct results *results, FILE *out);

#endif
