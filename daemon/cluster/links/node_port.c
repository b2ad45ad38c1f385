#include "daemon/cluster/links/node_port.h"

#include <glib.h>
#include <netdb.h>
#include <stdio.h>

/* By default, a free port on the host of the first address that clients dial. */
static struct net_address where_to_listen(const struct options *options)
{
    struct net_address address = {0};
    if (options->cluster_listen &&
        net_address_parse(&address, text_of(options->cluster_listen), &protocol_schemes))
        return (struct net_address){.host = address.host, .port = address.port};
    for (size_t at = 0; at < options->listen.count && !address.host.size; at++)
        net_address_parse(&address, text_of(options->listen.items[at]), &protocol_schemes);
    return (struct net_address){.host = address.host.size ? address.host : TEXT("127.0.0.1"),
                                .port = TEXT("0")};
}

bool node_port_open(struct node_port *node_port, const struct options *options,
                    const char *own_host, struct error *err)
{
    struct net_address address = where_to_listen(options);
    if (!port_bind(&node_port->port, &address, err))
        return error_add(err, " (for --cluster-listen %.*s:%.*s)", TEXT_ARGS(address.host),
                         TEXT_ARGS(address.port));
    const char *advertised =
        options->cluster_advertise ? options->cluster_advertise : node_port->port.name;
    net_address_parse(&address, text_of(advertised), &protocol_schemes);
    if (text_equal(address.host, TEXT("0.0.0.0")) || text_equal(address.host, TEXT("::")))
        address.host = text_of(own_host);

    struct socket_address resolved;
    if (!net_address_resolve(&address, &resolved, err))
        return error_add(err, " (for --cluster-advertise %s)", advertised);
    char host[INET6_ADDRSTRLEN + 16] = "";
    getnameinfo((const struct sockaddr *)&resolved.storage, resolved.size, host, sizeof host, NULL,
                0, NI_NUMERICHOST);
    snprintf(node_port->address, sizeof node_port->address,
             strchr(host, ':') ? "[%s]:%.*s" : "%s:%.*s", host, TEXT_ARGS(address.port));
    return true;
}
