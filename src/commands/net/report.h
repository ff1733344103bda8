/* What `net` adds to a document, and its table. */
#ifndef SDMABENCH_COMMANDS_NET_REPORT_H
#define SDMABENCH_COMMANDS_NET_REPORT_H

#include "result/document.h"
#include "run/remote/team.h"

void document_add_ranks(json_t *document, const struct team *team);

void net_table_print(const struct team *team, const struct results *results, FILE *out);

#endif
