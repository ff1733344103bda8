#include "net/ports.h"

#include "topology/tree.h"

const char *port_write(const char *root, const char *device)
{
    const char *port = format_text("%s/sys/class/infiniband/%s/ports/1", root, device);
    tree_put(format_text("%s/state", port), "4: ACTIVE\n");
    tree_put(format_text("%s/rate", port), "400 Gb/sec (4X NDR)\n");
    tree_put(format_text("%s/link_layer", port), "InfiniBand\n");
    return port;
}

void port_add_gid(const char *port, unsigned index, const char *gid, const char *type)
{
    tree_put(format_text("%s/link_layer", port), "Ethernet\n");
    tree_put(format_text("%s/gids/%u", port, index), gid);
    tree_put(format_text("%s/gid_attrs/types/%u", port, index), type);
}
