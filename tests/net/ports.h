/* Invented RDMA ports, written under a folder that stands for the root. */
#ifndef SDMABENCH_TESTS_NET_PORTS_H
#define SDMABENCH_TESTS_NET_PORTS_H

/* An active InfiniBand port 1 of 400 Gb/s. Returns the port's folder. */
const char *port_write(const char *root, const char *device);

/* Makes the port RoCE, and gives it an entry. */
void port_add_gid(const char *port, unsigned index, const char *gid, const char *type);

#endif
