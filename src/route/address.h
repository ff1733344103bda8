/* GPUs named by PCI address, the one name that is the same in every process. */
#ifndef SDMABENCH_ROUTE_ADDRESS_H
#define SDMABENCH_ROUTE_ADDRESS_H

#include "route/route.h"

/* Reads "0000:65:00.0" from the start of `text`. Returns what follows it, or NULL. */
const char *address_parse(const char *text, struct place *place);
struct text address_text(struct place place);

/* The GPU at `pci`, visible or hidden; NULL if no readable record has it. Fails if two do. */
bool address_find(const struct machine *machine, const char *pci, const struct node **gpu,
                  struct error *error);

/* Fails with ERROR_INPUT, saying that no GPU is there. */
bool address_refuse(const char *pci, struct error *error);

/*
 * For an address that no readable record has, while a container denies some records: gives one of
 * those nodes to stand in for the GPU, and its socket or -1.
 */
bool address_find_unlisted(const struct machine *machine, const struct node *executor,
                           struct place place, const struct node **stand_in, int *socket,
                           struct error *error);

#endif
