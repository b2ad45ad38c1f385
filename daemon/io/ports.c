#include "daemon/io/ports.h"

#include <assert.h>
#include <glib.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

static void add(struct ports *ports, enum port_kind kind, const struct port *port)
{
    ports->items = g_renew(struct client_port, ports->items, ports->count + 1);
    ports->items[ports->count++] = (struct client_port){kind, *port};
    ports->count_of_kind[kind]++;
}

/* A socket's name says what is spoken on it. Any other name, such as its unit's, is the protocol.
 */
static bool adopt(struct ports *ports, int fd, const char *name, struct error *err)
{
    bool is_https = strcmp(name, "https") == 0;
    struct port port;
    struct error cause;
    if (!port_adopt(&port, fd, is_https || strcmp(name, "tls") == 0, &cause))
        return error_set(err, cause.code, "cannot use systemd's socket %s: %s", name,
                         cause.message);
    add(ports, is_https || strcmp(name, "http") == 0 ? PORT_HTTP : PORT_PROTOCOL, &port);
    return true;
}

static bool adopt_all(struct ports *ports, struct error *err)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(false, &names);
    bool is_valid = count >= 0 ||
                    error_set(err, ERROR_IO, "cannot take systemd's sockets: %s", strerror(-count));
    for (int i = 0; i < count; i++) {
        is_valid = is_valid && adopt(ports, SD_LISTEN_FDS_START + i, names[i], err);
        free(names[i]);
    }
    free(names);
    return is_valid;
}

/* A socket that systemd has passed serves for the address that it is bound to. */
static bool bind_one(struct ports *ports, enum port_kind kind, const struct net_address *address,
                     struct error *err)
{
    struct socket_address resolved;
    if (ports->adopted_count && !net_address_resolve(address, &resolved, err))
        return false;
    for (size_t i = 0; i < ports->adopted_count; i++) {
        struct port *adopted = &ports->items[i].port;
        if (ports->items[i].kind == kind && adopted->bound.size == resolved.size &&
            memcmp(&adopted->bound.storage, &resolved.storage, resolved.size) == 0) {
            adopted->is_tls |= address->is_tls;
            return true;
        }
    }
    struct port port;
    if (!port_bind(&port, address, err))
        return false;
    add(ports, kind, &port);
    return true;
}

static bool bind_all(struct ports *ports, enum port_kind kind, struct string_list addresses,
                     struct error *err)
{
    for (size_t i = 0; i < addresses.count; i++) {
        struct net_address address;
        struct error cause;
        net_address_parse(&address, text_of(addresses.items[i]),
                          kind == PORT_HTTP ? &http_schemes : &protocol_schemes);
        if (!bind_one(ports, kind, &address, &cause))
            return error_set(err, cause.code, "cannot listen on %s: %s", addresses.items[i],
                             cause.message);
    }
    return true;
}

bool ports_init(struct ports *ports, const struct options *options,
                const struct credentials *credentials, struct error *err)
{
    *ports = (struct ports){0};
    if (!adopt_all(ports, err))
        return false;
    ports->adopted_count = ports->count;
    return ((ports->count_of_kind[PORT_PROTOCOL] && options->listen_is_default) ||
            bind_all(ports, PORT_PROTOCOL, options->listen, err)) &&
           bind_all(ports, PORT_HTTP, options->http, err) && ports_check(ports, credentials, err);
}

void ports_deinit(struct ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        port_close(&ports->items[i].port);
    g_free(ports->items);
    *ports = (struct ports){0};
}

void ports_close_for_stop(struct ports *ports)
{
    for (size_t i = 0; i < ports->count; i++)
        if (i < ports->adopted_count || ports->items[i].kind != PORT_HTTP)
            port_close(&ports->items[i].port);
}

bool ports_check(const struct ports *ports, const struct credentials *credentials,
                 struct error *err)
{
    for (size_t i = 0; i < ports->count; i++) {
        const struct port *port = &ports->items[i].port;
        if (!credentials_suffice(credentials, port->name, port->is_local, port->is_tls, err))
            return false;
    }
    return true;
}

void ports_announce(const struct ports *ports)
{
    const struct port *first = NULL;
    for (size_t i = 0; i < ports->count; i++) {
        const struct port *port = &ports->items[i].port;
        if (!port->is_local && !port->is_tls)
            log_write(LOG_LEVEL_WARNING,
                      "%s has no TLS, so the network can read tokens and payloads", port->name);
        if (ports->items[i].kind == PORT_HTTP)
            log_write(LOG_LEVEL_INFO, "serving HTTP%s on %s", port->is_tls ? "S" : "", port->name);
        else if (first)
            log_write(LOG_LEVEL_INFO, "taking commands on %s%s", port->is_tls ? "tls://" : "",
                      port->name);
        else
            first = port;
    }
    assert(first);
    log_write(LOG_LEVEL_INFO, "delayqd " DELAYQ_VERSION " is listening on %s%s",
              first->is_tls ? "tls://" : "", first->name);
}
