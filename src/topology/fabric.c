#include "topology/fabric.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"

#define KERNEL_SYMBOLS_PATH "/proc/kallsyms"

/* What UCX looks for before it uses dma-buf with ROCm, and where (its rocm_base.c). Up to
 * 1.22 it looks only in the first of the places, and not at the symbols. */
static const char *const DMABUF_OPTIONS[] = {"CONFIG_DMABUF_MOVE_NOTIFY=y", "CONFIG_PCI_P2PDMA=y"};
static const char *const SYMBOLS[] = {"dma_buf_move_notify", "pci_p2pdma",
                                      "ib_register_peer_memory_client"};
enum {
    BOTH_FOR_DMABUF = 3,
    PEER_MEMORY_SYMBOL = 4
};
static const char *const CONFIG_PLACES[][2] = {
    {"/boot/config-", ""},
    {"/usr/src/linux-", "/.config"},
    {"/usr/lib/modules/", "/config"},
    {"/usr/lib/kernel/config-", ""},
    {"/usr/src/linux-headers-", "/.config"},
    {"/lib/modules/", "/build/.config"},
    {"/usr/lib/ostree-boot/config-", ""},
};

static struct text port_file(const struct nic *nic, const char *attribute)
{
    return text_of(RDMA_DEVICES_PATH "/%s/ports/%u/%s", nic->device, nic->port, attribute);
}

static struct text gid_file(const struct nic *nic, const char *folder, size_t index)
{
    struct text name = port_file(nic, folder);
    TEXT_APPEND(name.text, "/%zu", index);
    return name;
}

static struct text config_file(const struct machine_files *files, size_t place)
{
    struct text release = files_line(files, KERNEL_RELEASE_PATH);
    return text_of("%s%s%s", CONFIG_PLACES[place][0], strchr(release.text, '/') ? "" : release.text,
                   CONFIG_PLACES[place][1]);
}

static struct gid read_gid(const struct machine_files *files, const struct nic *nic, size_t index)
{
    struct in6_addr address;
    if (inet_pton(AF_INET6, files_line(files, gid_file(nic, "gids", index).text).text, &address) !=
            1 ||
        IN6_IS_ADDR_UNSPECIFIED(&address))
        return (struct gid){0};
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
    bool is_link_local = is_ipv4 ? address.s6_addr[12] == 169 && address.s6_addr[13] == 254
                                 : IN6_IS_ADDR_LINKLOCAL(&address);
    /* "IB/RoCE v1" or "RoCE v2". An unused entry has no type, and may still show a prefix. */
    struct text type = files_line(files, gid_file(nic, "gid_attrs/types", index).text);
    if (!type.text[0])
        return (struct gid){0};
    return (struct gid){is_link_local ? GID_LINK_LOCAL : GID_ROUTABLE,
                        strstr(type.text, "v2") != NULL, is_ipv4};
}

/* Sets a bit for each word that a line of the file contains. False if it can't be read. */
static bool find_words(const struct machine_files *files, const char *name,
                       const char *const *words, size_t word_count, unsigned *found)
{
    struct file_path path = files_path(files, name);
    struct stat status;
    FILE *file =
        stat(path.text, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path.text, "re") : NULL;
    *found = 0;
    if (!file)
        return false;
    for (char line[512]; fgets(line, sizeof line, file);)
        for (size_t i = 0; i < word_count; i++)
            *found |= (unsigned)(strstr(line, words[i]) != NULL) << i;
    fclose(file);
    return true;
}

static void read_kernel(const struct machine_files *files, struct fabric *fabric)
{
    unsigned found;
    for (size_t i = 0; i < COUNT_OF(CONFIG_PLACES) && !fabric->kernel_config; i++) {
        if (!find_words(files, config_file(files, i).text, DMABUF_OPTIONS, COUNT_OF(DMABUF_OPTIONS),
                        &found))
            continue;
        fabric->kernel_config = found == BOTH_FOR_DMABUF ? KERNEL_HAS_DMABUF : KERNEL_LACKS_DMABUF;
        fabric->is_config_in_boot = i == 0;
    }
    find_words(files, KERNEL_SYMBOLS_PATH, SYMBOLS, COUNT_OF(SYMBOLS), &found);
    fabric->has_dmabuf_symbols = (found & BOTH_FOR_DMABUF) == BOTH_FOR_DMABUF;
    fabric->has_peer_memory =
        (found & PEER_MEMORY_SYMBOL) || files_exist(files, "/sys/kernel/mm/memory_peers/amdkfd");
}

bool fabric_has_ports(const struct fabric *fabric)
{
    return fabric->nics.count > 0 && fabric->nics.items[0].port != 0;
}

void fabric_read(const struct machine_files *files, struct fabric *fabric)
{
    memset(fabric, 0, sizeof *fabric);
    nics_read(files, &fabric->nics);
    if (!fabric_has_ports(fabric))
        return;
    for (size_t i = 0; i < fabric->nics.count; i++)
        for (size_t index = 0; fabric->nics.items[i].is_roce && index < GID_LIMIT; index++)
            fabric->gids[i][index] = read_gid(files, &fabric->nics.items[i], index);
    read_kernel(files, fabric);
    if (files && files_read(files, VERBS_FILE, fabric->verbs, sizeof fabric->verbs) != 0)
        fabric->verbs[0] = '\0';
}

static void write_port(const struct nic *nic, const struct gid *gids, fabric_writer *write,
                       void *context)
{
    /* By scope and family; the routable ones are from the ranges kept for documentation. */
    static const char *const STAND_INS[][2] = {
        [GID_LINK_LOCAL] = {"fe80::1", "::ffff:169.254.0.1"},
        [GID_ROUTABLE] = {"2001:db8::1", "::ffff:192.0.2.1"},
    };
    char rate[32];
    TEXT_FORMAT(rate, "%g Gb/sec", nic->line_gbps * BITS_PER_BYTE);
    write(context, port_file(nic, "state").text, nic->is_live ? "4: ACTIVE" : "1: DOWN");
    write(context, port_file(nic, "link_layer").text, nic->is_roce ? "Ethernet" : "InfiniBand");
    write(context, port_file(nic, "rate").text, rate);
    for (size_t i = 0; i < GID_LIMIT; i++) {
        if (gids[i].scope == GID_EMPTY)
            continue;
        write(context, gid_file(nic, "gids", i).text, STAND_INS[gids[i].scope][gids[i].is_ipv4]);
        write(context, gid_file(nic, "gid_attrs/types", i).text,
              gids[i].is_v2 ? "RoCE v2" : "IB/RoCE v1");
    }
}

void fabric_write(const struct machine_files *files, const struct fabric *fabric,
                  fabric_writer *write, void *context)
{
    for (size_t i = 0; i < fabric->nics.count; i++) {
        const struct nic *nic = &fabric->nics.items[i];
        /* A name that starts with enx goes on with the interface's MAC address. */
        if (nic->port)
            write_port(nic, fabric->gids[i], write, context);
        else if (strncmp(nic->device, "enx", strlen("enx")) != 0)
            write(context, text_of(INTERFACES_PATH "/%s/operstate", nic->device).text,
                  nic->is_live ? "up" : "down");
    }
    char text[256];
    TEXT_FORMAT(text, "%s\n%s", DMABUF_OPTIONS[0], DMABUF_OPTIONS[1]);
    if (fabric->kernel_config != KERNEL_CONFIG_MISSING)
        write(context, config_file(files, fabric->is_config_in_boot ? 0 : 1).text,
              fabric->kernel_config == KERNEL_HAS_DMABUF ? text : "");
    text[0] = '\0';
    if (fabric->has_dmabuf_symbols)
        TEXT_APPEND(text, "%s\n%s\n", SYMBOLS[0], SYMBOLS[1]);
    if (fabric->has_peer_memory)
        TEXT_APPEND(text, "%s\n", SYMBOLS[2]);
    if (text[0])
        write(context, KERNEL_SYMBOLS_PATH, text);
    if (fabric->verbs[0])
        write(context, VERBS_FILE, fabric->verbs);
}
