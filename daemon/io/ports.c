#include "daemon/io/ports.h"

#include <glib.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

static void add(struct port_list *list, const struct port *port)
{
    list->items = g_renew(struct port, list->items, list->count + 1);
    list->items[list->count++] = *port;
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
    add(is_https || strcmp(name, "http") == 0 ? &ports->http : &ports->protocol, &port);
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

/* Among the first `count`. */
static struct port *find(const struct port_list *list, size_t count,
                         const struct socket_address *address)
{
    for (size_t i = 0; i < count; i++)
        if (list->items[i].bound.size == address->size &&
            memcmp(&list->items[i].bound.storage, &address->storage, address->size) == 0)
            return &list->items[i];
    return NULL;
}

static bool bind_one(struct port_list *list, size_t adopted_count,
                     const struct net_address *address, struct error *err)
{
    struct socket_address resolved;
    struct port *adopted = adopted_count && net_address_resolve(address, &resolved, err)
                               ? find(list, adopted_count, &resolved)
                               : NULL;
    if (adopted) {
        adopted->is_tls |= address->is_tls;
        return true;
    }
    struct port port;
    if (!port_bind(&port, address, err))
        return false;
    add(list, &port);
    return true;
}

static bool bind_all(struct port_list *list, struct string_list addresses,
                     const struct schemes *schemes, struct error *err)
{
    size_t adopted_count = list->count;
    for (size_t i = 0; i < addresses.count; i++) {
        struct net_address address;
        struct error cause;
        net_address_parse(&address, text_of(addresses.items[i]), schemes);
        if (!bind_one(list, adopted_count, &address, &cause))
            return error_set(err, cause.code, "cannot listen on %s: %s", addresses.items[i],
                             cause.message);
    }
    return true;
}

bool ports_init(struct ports *ports, const struct options *options,
                const struct credentials *credentials, struct error *err)
{
    *ports = (struct ports){0};
    return adopt_all(ports, err) &&
           ((ports->protocol.count && options->listen_is_default) ||
            bind_all(&ports->protocol, options->listen, &protocol_schemes, err)) &&
           bind_all(&ports->http, options->http, &http_schemes, err) &&
           ports_check(ports, credentials, err);
}

static void close_all(struct port_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        port_close(&list->items[i]);
    g_free(list->items);
    *list = (struct port_list){0};
}

void ports_deinit(struct ports *ports)
{
    close_all(&ports->protocol);
    close_all(&ports->http);
}

static bool check_all(const struct port_list *list, const struct credentials *credentials,
                      struct error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct port *port = &list->items[i];
        if (!credentials_suffice(credentials, port->name, port->is_local, port->is_tls, err))
            return false;
    }
    return true;
}

bool ports_check(const struct ports *ports, const struct credentials *credentials,
                 struct error *err)
{
    return check_all(&ports->protocol, credentials, err) &&
           check_all(&ports->http, credentials, err);
}

static void announce(const struct port *port, const char *plain_words, const char *tls_words)
{
    if (!port->is_local && !port->is_tls)
        log_write(LOG_LEVEL_WARNING, "%s has no TLS, so the network can read tokens and payloads",
                  port->name);
    log_write(LOG_LEVEL_INFO, "%s%s", port->is_tls ? tls_words : plain_words, port->name);
}

void ports_announce(const struct ports *ports)
{
    for (size_t i = 0; i < ports->http.count; i++)
        announce(&ports->http.items[i], "serving HTTP on ", "serving HTTPS on ");
    for (size_t i = 1; i < ports->protocol.count; i++)
        announce(&ports->protocol.items[i], "taking commands on ", "taking commands on tls://");
    announce(&ports->protocol.items[0], "delayqd " DELAYQ_VERSION " is listening on ",
             "delayqd " DELAYQ_VERSION " is listening on tls://");
}
