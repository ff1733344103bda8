#include "run/remote/control.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

static bool look_up(const char *text, struct control_request *request, struct error *error)
{
    const char *colon = strrchr(text, ':');
    bool has_brackets = colon && text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    uint64_t port;
    if (!colon ||
        !TEXT_FORMAT(host, "%.*s", (int)(colon - text) - 2 * has_brackets, text + has_brackets) ||
        !host[0] || (!has_brackets && strchr(host, ':')))
        return FAIL(error, ERROR_INPUT,
                    "give ADDRESS:PORT, such as 192.0.2.1:18515 or [2001:db8::1]:18515");
    if (!parse_count(colon + 1, 1, UINT16_MAX, &port, error))
        return FAIL_WITHIN(error, "the port");
    struct addrinfo *found;
    int cause = getaddrinfo(host, colon + 1,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM,
                                               .ai_flags = has_brackets ? AI_NUMERICHOST : 0},
                            &found);
    if (cause != 0)
        return FAIL(error, ERROR_INPUT, "can't find '%s': %s", host, gai_strerror(cause));
    memcpy(&request->address, found->ai_addr, found->ai_addrlen);
    request->address_bytes = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

static bool is_same_host(const void *a, const void *b)
{
    const struct sockaddr_in *four[] = {a, b};
    const struct sockaddr_in6 *six[] = {a, b};
    if (four[0]->sin_family != four[1]->sin_family)
        return false;
    return four[0]->sin_family == AF_INET
               ? four[0]->sin_addr.s_addr == four[1]->sin_addr.s_addr
               : memcmp(&six[0]->sin6_addr, &six[1]->sin6_addr, sizeof six[0]->sin6_addr) == 0;
}

static bool find_interface(const struct sockaddr_storage *own, struct control_request *request,
                           struct error *error)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return FAIL(error, ERROR_UNAVAILABLE, "can't list the interfaces: %s", strerror(errno));
    bool is_running = false;
    for (const struct ifaddrs *entry = all; entry && !is_running; entry = entry->ifa_next) {
        if (!entry->ifa_addr || !is_same_host(own, entry->ifa_addr))
            continue;
        TEXT_FORMAT(request->interface, "%.*s", (int)strcspn(entry->ifa_name, ":"),
                    entry->ifa_name);
        is_running = entry->ifa_flags & IFF_RUNNING;
    }
    freeifaddrs(all);
    if (!request->interface[0])
        return FAIL(
            error, ERROR_INPUT,
            "no interface of this node has that address; name one that does, not a wildcard");
    return is_running || FAIL(error, ERROR_UNAVAILABLE,
                              "the interface %s is down or has no carrier", request->interface);
}

/* Connecting a datagram socket sends nothing, but has the kernel choose a route. */
static bool find_own_address(const struct control_request *request, struct sockaddr_storage *own,
                             struct error *error)
{
    socklen_t own_bytes = sizeof *own;
    int probe = socket(request->address.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool has_route =
        probe >= 0 &&
        connect(probe, (const struct sockaddr *)&request->address, request->address_bytes) == 0 &&
        getsockname(probe, (struct sockaddr *)own, &own_bytes) == 0;
    int cause = errno;
    if (probe >= 0)
        close(probe);
    return has_route || FAIL(error, ERROR_UNAVAILABLE, "no route to rank 0: %s", strerror(cause));
}

bool address_resolve(const char *text, struct control_request *request, struct error *error)
{
    if (!look_up(text, request, error))
        return false;
    struct sockaddr_storage own = request->address;
    return (request->mode == CONTROL_LISTENS || find_own_address(request, &own, error)) &&
           find_interface(&own, request, error);
}
