/* What UCX_TLS leaves out. */
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "commands/doctor/findings.h"

/* Whether a UCX_TLS list names a transport, itself or by its alias; ucp_context.c has the rules. */
static bool list_names(const char *list, const char *transport, const char *alias)
{
    for (const char *entry = list; *entry; entry += *entry == ',') {
        size_t length = strcspn(entry, ",");
        char name[32];
        TEXT_FORMAT(name, "%.*s", (int)length, entry);
        entry += length;
        if (strcmp(name + (name[0] == '\\'), transport) == 0 || strcmp(name, "all") == 0 ||
            (alias && strcmp(name, alias) == 0))
            return true;
    }
    return false;
}

static bool tls_allows(const char *tls, const char *transport, const char *alias)
{
    return tls[0] == '^' ? !list_names(tls + 1, transport, alias)
                         : list_names(tls, transport, alias);
}

/* Endpoints are wired up by active messages, which self (between processes), cma, knem and the GPU
 * transports do not carry. */
static bool tls_allows_wire_up(const char *tls)
{
    static const char *const SHARED_MEMORY[] = {"posix", "sysv"};
    static const char *const NETWORK[] = {
        "ib",   "rc",   "rc_v", "rc_x",     "ud",      "ud_v",     "ud_x",    "dc",
        "dc_x", "ugni", "srd",  "ud_verbs", "ud_mlx5", "rc_verbs", "rc_mlx5", "dc_mlx5"};
    bool denies = tls[0] == '^';
    for (size_t i = 0; i < COUNT_OF(SHARED_MEMORY); i++) {
        bool is_named = list_names(tls + denies, SHARED_MEMORY[i], "sm") ||
                        list_names(tls + denies, "shm", "mm");
        if (is_named != denies)
            return true;
    }
    for (size_t i = 0; !denies && i < COUNT_OF(NETWORK); i++)
        if (list_names(tls, NETWORK[i], NULL))
            return true;
    return tls_allows(tls, "tcp", NULL) || (denies && tls_allows(tls, "ib", NULL));
}

static bool names_any(const char *tls, const char *const *transports)
{
    for (; *transports; transports++) {
        if (list_names(tls, *transports, text_of("%s:aux", *transports).text))
            return true;
    }
    return false;
}

/* A bare copy of KFD's topology has no interfaces to tell by. */
static bool leaves_an_interface(const struct evidence *evidence)
{
    const char *allowed = evidence->variable("UCX_NET_DEVICES");
    if (!allowed || !evidence->fabric || evidence->fabric->nics.count == 0)
        return true;
    const struct nics *nics = &evidence->fabric->nics;
    for (const struct nic *nic = nics->items; nic < nics->items + nics->count; nic++)
        if (!nic->port && nic->is_live && strcmp(nic->name, "lo") != 0 &&
            nic_is_allowed(nic, allowed))
            return true;
    return false;
}

/*
 * An RC queue pair needs its peer's number, which comes over UD or TCP. The aliases rc, rc_v and
 * rc_x bring UD with them, and a list that denies UD still keeps it for this.
 */
static void check_rc_wire_up(const struct evidence *evidence, const char *tls,
                             struct findings *findings)
{
    static const char *const BARE_RC[] = {"rc_verbs", "rc_mlx5", NULL};
    static const char *const WITH_UD[] = {"ib", "rc",   "rc_v", "rc_x",     "dc",      "dc_x",
                                          "ud", "ud_v", "ud_x", "ud_verbs", "ud_mlx5", NULL};
    if (tls[0] == '^' || !names_any(tls, BARE_RC) || names_any(tls, WITH_UD))
        return;
    if (!list_names(tls, "tcp", "tcp:aux"))
        findings_add(findings, SEVERITY_WARNING, "ucx-rc-no-wire-up",
                     "Add ud_verbs to UCX_TLS. If the NIC has no UD, add tcp, and let "
                     "UCX_NET_DEVICES allow an interface beside the port.",
                     "UCX_TLS=%.120s has RC, but neither UD nor TCP to wire it up, so two nodes "
                     "can't connect.",
                     tls);
    else if (!leaves_an_interface(evidence))
        findings_add(
            findings, SEVERITY_WARNING, "ucx-rc-no-wire-up",
            "Add an interface that reaches the other nodes to UCX_NET_DEVICES.",
            "UCX_TLS=%.120s wires RC up over TCP, but UCX_NET_DEVICES=%.200s leaves TCP no "
            "interface, so two nodes can't connect.",
            tls, evidence->variable("UCX_NET_DEVICES"));
}

void check_ucx_transports(const struct evidence *evidence, struct findings *findings)
{
    const char *tls = evidence->variable("UCX_TLS");
    if (!tls || !tls[0])
        return;
    const char *family = evidence->machine->vendor == VENDOR_NVIDIA ? "cuda" : "rocm";
    char copy[16];
    char ipc[16];
    char fix[200];
    TEXT_FORMAT(copy, "%s_copy", family);
    TEXT_FORMAT(ipc, "%s_ipc", family);
    TEXT_FORMAT(fix, "Unset UCX_TLS, or have it allow at least sm,self,%s.", family);
    if (!tls_allows(tls, copy, family))
        findings_add(findings, SEVERITY_WARNING, "ucx-tls-drops-gpu", fix,
                     "UCX_TLS=%.120s drops %s, so UCX takes GPU memory for host memory, and "
                     "crashes or crawls on it.",
                     tls, copy);
    else if (!tls_allows(tls, ipc, family))
        findings_add(findings, SEVERITY_WARNING, "ucx-tls-drops-gpu", fix,
                     "UCX_TLS=%.120s drops %s, so UCX's copies between GPUs go through the host.",
                     tls, ipc);
    if (!tls_allows_wire_up(tls))
        findings_add(findings, SEVERITY_WARNING, "ucx-tls-no-wire-up", fix,
                     "UCX_TLS=%.120s leaves no transport for wire-up, so two processes can't "
                     "connect.",
                     tls);
    check_rc_wire_up(evidence, tls, findings);
}
