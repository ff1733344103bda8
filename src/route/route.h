/* Where a copy goes, in a user's words and in the machine's. */
#ifndef SDMABENCH_ROUTE_ROUTE_H
#define SDMABENCH_ROUTE_ROUTE_H

#include "topology/machine.h"

enum place_kind {
    PLACE_GPU,       /* gpuN */
    PLACE_NEAR_HOST, /* host: the NUMA node nearest the GPU at the other end */
    PLACE_NUMA_HOST, /* hostN */
    PLACE_NONE,      /* none: the source of a fill, or the destination of a read */
    PLACE_PCI,       /* 0000:65:00.0: a GPU, which may be hidden if the other end is not */
};

struct place {
    enum place_kind kind;
    uint32_t index; /* N; or the PCI domain << 16 | bus << 8 | device << 3 | function */
};

struct route {
    struct place source;
    struct place destination;
    bool pull; /* between two GPUs, the destination copies */
};

/* "gpu0:gpu1". Checks the form only. */
bool route_parse(const char *text, struct route *route, struct error *error);
struct text route_name(struct route route);

static inline bool route_has_address(struct route route)
{
    return route.source.kind == PLACE_PCI || route.destination.kind == PLACE_PCI;
}

enum link_class {
    LINK_CLASS_LOCAL,    /* within one GPU */
    LINK_CLASS_HOST,     /* between a GPU and its nearest NUMA node */
    LINK_CLASS_FAR_HOST, /* between a GPU and another NUMA node */
    LINK_CLASS_PACKAGE,  /* between partitions of one card */
    LINK_CLASS_XGMI,
    LINK_CLASS_PCIE_PEER,
    LINK_CLASS_NO_PATH,   /* two GPUs that can't reach each other */
    LINK_CLASS_HOST_ONLY, /* no GPU at either end */
};

/* "local", "host", "far-host", "package", "xgmi", "pcie-peer", "none" or "host-only". */
const char *link_class_name(enum link_class link_class);

/* A route on one machine. The pointers are into that machine. */
struct resolved_route {
    struct route route;
    const struct node *source_gpu; /* NULL at a host end */
    const struct node *destination_gpu;
    const struct node *executor; /* the GPU that copies; NULL from host to host */
    int source_numa_node;        /* at a host end; -1 is any */
    int destination_numa_node;
    const struct link *link; /* from the executor to the other end, if there is a record */
    enum link_class link_class;
    /* A container denies the peer's record. Its node here is then only one of those it might be. */
    bool is_peer_unlisted;
    int unlisted_socket; /* -1 is unknown */
};

/*
 * A hidden GPU never copies, so the other end does, whatever `pull` says.
 * Fails with ERROR_INPUT if gpuN is hidden (naming what hides it) or a NUMA node does not exist,
 * and with ERROR_UNAVAILABLE if the machine has no such GPU at all.
 */
bool route_resolve(const struct machine *machine, struct route route,
                   struct resolved_route *resolved, struct error *error);

/*
 * The same, where the executor is named and need not be at either end. An end that is PLACE_NONE
 * resolves to the executor's own place. If that is a host, the route keeps the GPU that would copy
 * it otherwise. `leg` is the part between the executor and one end whose link the route reports.
 */
bool route_resolve_on(const struct machine *machine, struct route route, struct place executor,
                      struct resolved_route *resolved, struct resolved_route *leg,
                      struct error *error);

/* The end that does not copy. */
static inline struct place route_far_place(const struct resolved_route *route)
{
    return route->executor == route->source_gpu ? route->route.destination : route->route.source;
}

/* Whether two routes of one machine have the same ends and executor, however they were named. */
static inline bool routes_are_same(const struct resolved_route *a, const struct resolved_route *b)
{
    return a->source_gpu == b->source_gpu && a->destination_gpu == b->destination_gpu &&
           a->executor == b->executor &&
           (a->source_gpu || a->source_numa_node == b->source_numa_node) &&
           (a->destination_gpu || a->destination_numa_node == b->destination_numa_node);
}

#endif
