/* Why UCX falls back from RDMA to TCP, or stages GPU memory through the host. */
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "commands/doctor/findings.h"

static bool is_in_use(const struct evidence *evidence, const struct nic *nic)
{
    const char *allowed = evidence->variable("UCX_NET_DEVICES");
    return nic->port != 0 && nic->is_live && (!allowed || nic_is_allowed(nic, allowed));
}

struct verbs_answer {
    char state[16]; /* empty if libibverbs does not list the device */
    char detail[320];
};

static struct verbs_answer find_answer(const char *text, const char *device)
{
    struct verbs_answer answer = {0};
    char start[NIC_NAME_BYTES + 2];
    TEXT_FORMAT(start, "\n%s ", device);
    const char *at = strstr(text, start);
    if (!at)
        return answer;
    at += strlen(start);
    size_t length = strcspn(at, " \n");
    TEXT_FORMAT(answer.state, "%.*s", (int)length, at);
    at += length + (at[length] == ' ');
    TEXT_FORMAT(answer.detail, "%.*s", (int)strcspn(at, "\n"), at);
    return answer;
}

static void check_providers(const struct evidence *evidence, struct findings *findings)
{
    static const struct {
        const char *state;
        const char *id;
        const char *what;
        const char *fix;
    } FAULTS[] = {
        {VERBS_WRONG_ABI, "verbs-abi-mismatch",
         "The verbs provider does not match the kernel driver's ABI, so UCX falls back to TCP",
         "Install the provider that came with the kernel driver, in place of rdma-core's own; in a "
         "container, mount the host's."},
        {"", "verbs-no-provider", "libibverbs does not list these devices, so UCX can't use them",
         "Install their provider (ibverbs-providers, or the vendor's), load ib_uverbs, and give a "
         "container /dev/infiniband."},
        {VERBS_LACKS_RC, "verbs-no-rc",
         "These devices offer no RC queue pairs, so UCX's rc transports can't use them",
         "Install the vendor's provider and firmware. A device that never has RC, such as EFA, "
         "needs a UCX with a transport for it."},
        {VERBS_UNUSABLE, "verbs-unusable", "These devices can't be opened and given a queue",
         "Check the permissions in /dev/infiniband, and set 'ulimit -l unlimited'."},
    };
    const struct fabric *fabric = evidence->fabric;
    if (strncmp(fabric->verbs, VERBS_HEADING, strlen(VERBS_HEADING) - 1) != 0)
        return;
    struct verbs_answer general = find_answer(fabric->verbs, VERBS_EVERY_DEVICE);
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        struct cases cases = {0};
        for (const struct nic *nic = fabric->nics.items;
             nic < fabric->nics.items + fabric->nics.count; nic++) {
            struct verbs_answer answer =
                general.state[0] ? general : find_answer(fabric->verbs, nic->device);
            if (is_in_use(evidence, nic) && strcmp(answer.state, FAULTS[i].state) == 0)
                cases_add(&cases, answer.detail[0] ? "%s (%s)" : "%s%s", nic->name, answer.detail);
        }
        findings_add_cases(findings, SEVERITY_WARNING, FAULTS[i].id, &cases, FAULTS[i].what,
                           FAULTS[i].fix);
    }
}

static void check_net_devices(const struct evidence *evidence, struct findings *findings)
{
    const struct nics *nics = &evidence->fabric->nics;
    const char *allowed = evidence->variable("UCX_NET_DEVICES");
    char ports[240] = "";
    bool allows_port = false;
    bool allows_any = false;
    /* A bare copy of KFD's topology has no NICs to hold the variable against. */
    if (!allowed || nics->count == 0)
        return;
    for (const struct nic *nic = nics->items; nic < nics->items + nics->count; nic++) {
        allows_any |= nic->is_live && nic_is_allowed(nic, allowed);
        allows_port |= is_in_use(evidence, nic);
        if (nic->is_live && nic->port)
            TEXT_APPEND(ports, "%s%s", ports[0] ? "," : "", nic->name);
    }
    char fix[400];
    TEXT_FORMAT(fix, "Unset UCX_NET_DEVICES, or name %s%s.",
                ports[0] ? "ports among " : "an interface that is up", ports);
    if (!allows_any)
        findings_add(findings, SEVERITY_WARNING, "ucx-net-devices-dead", fix,
                     "UCX_NET_DEVICES=%.200s names no live port, so UCX can't leave this node.",
                     allowed);
    else if (ports[0] && !allows_port)
        findings_add(findings, SEVERITY_WARNING, "ucx-net-devices-tcp", fix,
                     "UCX_NET_DEVICES=%.200s names no live RDMA port, so UCX uses TCP.", allowed);
}

/* Returns GID_LIMIT if there is none. */
static size_t first_v2_gid(const struct gid *gids, bool is_ipv4, bool must_route)
{
    size_t i = 0;
    while (i < GID_LIMIT && !(gids[i].is_v2 && gids[i].is_ipv4 == is_ipv4 &&
                              (!must_route || gids[i].scope == GID_ROUTABLE)))
        i++;
    return i;
}

static size_t best_gid(const struct gid *gids)
{
    size_t ipv4 = first_v2_gid(gids, true, true);
    return ipv4 < GID_LIMIT ? ipv4 : first_v2_gid(gids, false, true);
}

/* UCX takes the first v2 IPv4 entry, even a link-local one (uct_ib_device_select_gid). */
static size_t automatic_gid(const struct gid *gids)
{
    size_t ipv4 = first_v2_gid(gids, true, false);
    return ipv4 < GID_LIMIT ? ipv4 : best_gid(gids);
}

static const char *fault_of(struct gid gid)
{
    return gid.scope == GID_EMPTY        ? "empty"
           : gid.scope == GID_LINK_LOCAL ? "link-local"
           : gid.is_v2                   ? NULL
                                         : "RoCE v1";
}

static void check_gids(const struct evidence *evidence, struct findings *findings)
{
    const struct fabric *fabric = evidence->fabric;
    const char *setting = evidence->variable("UCX_IB_GID_INDEX");
    uint64_t chosen = 0;
    bool is_chosen = setting && parse_count(setting, 0, UINT32_MAX, &chosen, &(struct error){0});
    struct cases wrong = {0};
    struct cases unaddressed = {0};
    char fix[200] = "";
    for (size_t i = 0; i < fabric->nics.count && chosen < GID_LIMIT; i++) {
        const struct nic *nic = &fabric->nics.items[i];
        size_t best = best_gid(fabric->gids[i]);
        size_t used = is_chosen ? chosen : automatic_gid(fabric->gids[i]);
        if (!nic->is_roce || !is_in_use(evidence, nic))
            continue;
        if (best == GID_LIMIT) {
            cases_add(&unaddressed, "%s", nic->name);
        } else if (fault_of(fabric->gids[i][used])) {
            cases_add(&wrong, "on %s index %zu is %s, and %zu is a routable v2 one", nic->name,
                      used, fault_of(fabric->gids[i][used]), best);
            TEXT_FORMAT(fix, "Set UCX_IB_GID_INDEX=%zu.", best);
        }
    }
    findings_add_cases(findings, SEVERITY_WARNING, "roce-gid-wrong", &wrong,
                       "UCX takes a RoCE GID that can't cross a router", fix);
    findings_add_cases(findings, SEVERITY_WARNING, "roce-gid-link-local", &unaddressed,
                       "These RoCE ports have no routable v2 GID, so they reach only their own "
                       "Ethernet segment",
                       "Give each port's interface an IP address; a container needs the host's "
                       "network or an interface of its own on that port.");
}

/* UCX's switches take yes, on or 1; no, off or 0; and some take try. */
static bool is_switched_off(const char *value)
{
    return value && value[0] && (strchr("nN0", value[0]) || strcasecmp(value, "off") == 0);
}

/* A UCX that was not asked is taken for a released one. */
static bool ucx_looks_beyond_boot(const struct evidence *evidence)
{
    return strverscmp(evidence->ucx.version, "1.23") >= 0;
}

#define NO_REGISTRATION \
    "The NICs can't register GPU memory, so UCX stages it through the host or fails: "
#define NO_PEER_MEMORY NO_REGISTRATION "the RDMA core has no peer-memory interface, and "

static void check_dmabuf(const struct evidence *evidence, struct findings *findings)
{
    const struct fabric *fabric = evidence->fabric;
    const char *setting = evidence->variable("UCX_ROCM_COPY_DMABUF");
    bool is_found = ucx_looks_beyond_boot(evidence)
                        ? fabric->kernel_config == KERNEL_HAS_DMABUF || fabric->has_dmabuf_symbols
                        : fabric->kernel_config == KERNEL_HAS_DMABUF && fabric->is_config_in_boot;
    if (evidence->ucx.version[0] && strverscmp(evidence->ucx.version, "1.15") < 0)
        findings_add(findings, SEVERITY_WARNING, "gpu-rdma-unavailable",
                     "Use UCX 1.15 or later, or install the NIC vendor's RDMA stack.",
                     NO_PEER_MEMORY "UCX %s can't use dma-buf for ROCm memory.",
                     evidence->ucx.version);
    else if (!is_found && fabric->kernel_config == KERNEL_LACKS_DMABUF)
        findings_add(findings, SEVERITY_WARNING, "gpu-rdma-unavailable",
                     "Boot a kernel with those options and set UCX_ROCM_COPY_DMABUF=yes, or "
                     "install the NIC vendor's RDMA stack.",
                     NO_PEER_MEMORY
                     "the kernel lacks CONFIG_DMABUF_MOVE_NOTIFY or CONFIG_PCI_P2PDMA.");
    else if (!is_found)
        findings_add(
            findings, SEVERITY_WARNING, "gpu-rdma-unavailable",
            "In a container, mount the host's /boot read-only; elsewhere, copy the kernel's "
            "configuration to /boot/config-$(uname -r). Then set UCX_ROCM_COPY_DMABUF=yes.",
            NO_PEER_MEMORY
            "UCX finds no kernel configuration in /boot, and so takes dma-buf to be missing.");
    else if (!setting || is_switched_off(setting))
        findings_add(findings, SEVERITY_WARNING, "gpu-rdma-dmabuf-off",
                     "Set UCX_ROCM_COPY_DMABUF=yes.",
                     NO_PEER_MEMORY "UCX's use of dma-buf is off, as it is by default.");
}

static void check_registration(const struct evidence *evidence, struct findings *findings)
{
    const struct fabric *fabric = evidence->fabric;
    bool has_port = false;
    for (size_t i = 0; i < fabric->nics.count; i++)
        has_port |= is_in_use(evidence, &fabric->nics.items[i]);
    if (!has_port || evidence->machine->gpu_count == 0)
        return;
    if (is_switched_off(evidence->variable("UCX_IB_GPU_DIRECT_RDMA")))
        findings_add(findings, SEVERITY_WARNING, "gpu-rdma-disabled",
                     "Unset UCX_IB_GPU_DIRECT_RDMA.",
                     NO_REGISTRATION "UCX_IB_GPU_DIRECT_RDMA turns that off.");
    if (evidence->machine->vendor == VENDOR_AMD && !fabric->has_peer_memory)
        check_dmabuf(evidence, findings);
}

void check_fabric(const struct evidence *evidence, struct findings *findings)
{
    if (!evidence->fabric)
        return;
    check_net_devices(evidence, findings);
    check_providers(evidence, findings);
    check_gids(evidence, findings);
    check_registration(evidence, findings);
}
