/* What decides whether UCX can use a machine's RDMA ports, and reach GPU memory through them. */
#ifndef SDMABENCH_TOPOLOGY_FABRIC_H
#define SDMABENCH_TOPOLOGY_FABRIC_H

#include "topology/nics.h"

/*
 * What libibverbs made of the RDMA devices: a line of "DEVICE STATE DETAIL" for each that it lists
 * or complains of, after the line VERBS_HEADING. A capture keeps it in the file VERBS_FILE.
 */
#define VERBS_FILE "verbs"
#define VERBS_HEADING "verbs 1\n"
#define VERBS_EVERY_DEVICE "*" /* where libibverbs itself failed */
#define VERBS_HAS_RC "rc"
#define VERBS_LACKS_RC "no-rc"
#define VERBS_WRONG_ABI "wrong-abi"
#define VERBS_UNUSABLE "unusable"

enum {
    VERBS_TEXT_BYTES = FILE_MAX_BYTES,
    GID_LIMIT = 32 /* of a port's table; the entries in use come first in practice */
};

struct gid {
    enum {
        GID_EMPTY,
        GID_LINK_LOCAL, /* fe80::/64 or 169.254.0.0/16, which no router passes on */
        GID_ROUTABLE,
    } scope;
    bool is_v2;
    bool is_ipv4;
};

struct fabric {
    struct nics nics;
    struct gid gids[NIC_LIMIT][GID_LIMIT]; /* of the RoCE ports among the NICs */
    bool has_peer_memory;                  /* the RDMA core can pin GPU memory without dma-buf */
    enum {
        KERNEL_CONFIG_MISSING,
        KERNEL_LACKS_DMABUF,
        KERNEL_HAS_DMABUF,
    } kernel_config;
    bool is_config_in_boot;
    bool has_dmabuf_symbols;
    char verbs[VERBS_TEXT_BYTES]; /* empty if libibverbs was not asked */
};

/* Fills in `verbs` only from a capture. Where there is no RDMA port it reads only the NICs. */
void fabric_read(const struct machine_files *files, struct fabric *fabric);

bool fabric_has_ports(const struct fabric *fabric);

/* Gives files from which fabric_read() would read the same, without the machine's addresses. */
typedef void fabric_writer(void *context, const char *name, const char *text);
void fabric_write(const struct machine_files *files, const struct fabric *fabric,
                  fabric_writer *write, void *context);

#endif
