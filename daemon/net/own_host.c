#include "daemon/net/own_host.h"

#include "daemon/net/port.h"

#include <glib.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

static char *format_host(const struct sockaddr *address)
{
    char host[NI_MAXHOST];
    int error = getnameinfo(address, sizeof(struct sockaddr_in6), host, sizeof host, NULL, 0,
                            NI_NUMERICHOST);
    /* A link-local address, which ends in %interface, means nothing on another machine. */
    return error || strchr(host, '%') ? NULL : g_strdup(host);
}

static char *find_on_interfaces(int family)
{
    struct ifaddrs *interfaces = NULL;
    char *host = NULL;
    if (getifaddrs(&interfaces) != 0)
        return NULL;
    for (const struct ifaddrs *each = interfaces; each && !host; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == family &&
            (each->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING)
            host = format_host(each->ifa_addr);
    freeifaddrs(interfaces);
    return host;
}

char *own_host_find(int fd)
{
    struct socket_address own = {.size = sizeof own.storage};
    struct sockaddr *address = (struct sockaddr *)&own.storage;
    char *host = NULL;
    if (getsockname(fd, address, &own.size) == 0 && !socket_address_is_local(&own))
        host = format_host(address);
    host = host ? host : find_on_interfaces(AF_INET);
    host = host ? host : find_on_interfaces(AF_INET6);
    return host ? host : g_strdup("127.0.0.1");
}
