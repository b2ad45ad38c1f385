#include "daemon/cluster/links/links.h"

#include "daemon/log/log.h"
#include "daemon/session/binary.h"

#include <errno.h>
#include <openssl/ssl.h>

enum { PULSES_PER_SILENCE = 6, REDIAL_US = 50 * 1000 };

/* A key's name says what its node speaks, which a new command, option or figure changes too. */
static void name_key(char *name, size_t room)
{
    snprintf(name, room, "delayq %d.%d.%d.%d", BINARY_VERSION, VERB_COUNT, OPTION_COUNT,
             STAT_COUNT);
}

static unsigned give_key(SSL *ssl, const char *name, unsigned char *key, unsigned room)
{
    const struct links *links = SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl));
    char own_name[PSK_MAX_IDENTITY_LEN];
    name_key(own_name, sizeof own_name);
    if (!g_str_equal(name, own_name)) {
        log_write(LOG_LEVEL_WARNING, "refusing a node of another release; run one release on all");
        return 0;
    }
    if (room < LINK_KEY_BYTES)
        return 0;
    memcpy(key, links->key, LINK_KEY_BYTES);
    return LINK_KEY_BYTES;
}

static unsigned offer_key(SSL *ssl, const char *hint, char *name, unsigned name_room,
                          unsigned char *key, unsigned room)
{
    (void)hint;
    name_key(name, name_room);
    return give_key(ssl, name, key, room);
}

/* Neither side has a certificate or trusts one, so only the key can complete a handshake. */
static SSL_CTX *create_tls(struct links *links)
{
    SSL_CTX *tls = SSL_CTX_new(TLS_method());
    if (!tls || !SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(tls, "TLS_AES_128_GCM_SHA256") ||
        !SSL_CTX_set_num_tickets(tls, 0) || !SSL_CTX_set_app_data(tls, links)) {
        SSL_CTX_free(tls);
        return NULL;
    }
    SSL_CTX_set_psk_server_callback(tls, give_key);
    SSL_CTX_set_psk_client_callback(tls, offer_key);
    SSL_CTX_set_mode(tls, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return tls;
}

static struct link *add(struct links *links, const struct link_user *user, int fd)
{
    SSL *ssl = fd >= 0 ? SSL_new(links->tls) : NULL;
    if (ssl) {
        SSL_set_fd(ssl, fd);
        SSL_set_accept_state(ssl);
    }
    if (ssl && user == &links->router) {
        SSL_set_connect_state(ssl);
        SSL_set_verify(ssl, SSL_VERIFY_PEER, NULL);
    }
    struct link *link = link_create_on(user, links->network->base, (struct stream){fd, ssl});
    list_append(&links->all, &link->in_links);
    return link;
}

static void on_arrival(void *context, struct stream stream)
{
    struct links *links = context;
    add(links, &links->host, stream.fd);
    size_t unproven = 0;
    LIST_EACH (node, &links->all)
        unproven += OWNER(node, struct link, in_links)->state == LINK_SHAKING_HANDS;
    if (unproven >= HANDSHAKES_MAX)
        listener_pause(links->listener);
}

bool links_init(struct links *links, const struct port *port, struct error *err)
{
    links->to_self = link_create(&links->router);
    links->to_self->other_side = link_create(&links->host);
    links->to_self->other_side->other_side = links->to_self;
    links->tls = create_tls(links);
    links->listener = links->tls ? listener_create(links->network, port, on_arrival, links) : NULL;
    return links->listener || error_set(err, ERROR_IO, "cannot set up TLS between the nodes");
}

void links_deinit(struct links *links)
{
    listener_destroy(links->listener);
    for (struct list *node; (node = list_pop(&links->all));)
        link_destroy(OWNER(node, struct link, in_links));
    if (links->to_self) {
        link_destroy(links->to_self->other_side);
        link_destroy(links->to_self);
    }
    SSL_CTX_free(links->tls);
}

/* A connection that fails shows that in its handshake. */
static int dial(const char *address)
{
    struct net_address parts;
    struct socket_address resolved;
    struct error err;
    if (!net_address_parse(&parts, text_of(address), &protocol_schemes) ||
        !net_address_resolve(&parts, &resolved, &err))
        return -1;
    int fd = socket(resolved.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        socket_tune(fd);
        (void)connect(fd, (const struct sockaddr *)&resolved.storage, resolved.size);
    }
    return fd;
}

struct link *links_reach(struct links *links, const char *address)
{
    LIST_EACH (node, &links->all) {
        struct link *link = OWNER(node, struct link, in_links);
        if (g_str_equal(link->address, address))
            return link->state == LINK_OPEN ? link : NULL;
    }
    struct link *link = add(links, &links->router, dial(address));
    g_strlcpy(link->address, address, sizeof link->address);
    return NULL;
}

void links_deliver(struct links *links)
{
    link_deliver(links->to_self->other_side);
    link_deliver(links->to_self);
    LIST_EACH (node, &links->all)
        link_deliver(OWNER(node, struct link, in_links));
}

bool links_have_local_frames(const struct links *links)
{
    return buffer_size(&links->to_self->input) || buffer_size(&links->to_self->other_side->input);
}

static void watch(const struct links *links, struct link *link, int64_t now_us)
{
    if (link->has_heard)
        link->heard_us = now_us;
    if (link->state == LINK_OPEN && !link->has_spoken &&
        now_us - link->spoke_us > links->silence_us_max / PULSES_PER_SILENCE)
        link_send(link, (struct frame){.kind = FRAME_PULSE});
    if (link->has_spoken)
        link->spoke_us = now_us;
    link->has_heard = link->has_spoken = false;
    if (link->state != LINK_BROKEN && now_us - link->heard_us > links->silence_us_max) {
        if (*link->address)
            log_write(LOG_LEVEL_WARNING, "the node at %s does not answer", link->address);
        link_break(link);
    }
}

void links_flush(struct links *links, int64_t now_us)
{
    struct list unseen = {0};
    list_splice(&unseen, &links->all);
    for (struct list *node; (node = list_first(&unseen));) {
        struct link *link = OWNER(node, struct link, in_links);
        list_append(&links->all, node);
        watch(links, link, now_us);
        link_flush(link);
        /* Until it is gone, it keeps its address from being dialled again. */
        if (link->state == LINK_BROKEN &&
            now_us - link->heard_us > (link->lacks_key ? links->silence_us_max : REDIAL_US))
            link_destroy(link);
    }
}

void links_prune(struct links *links, bool (*is_wanted)(void *context, const char *address),
                 void *context)
{
    LIST_EACH (node, &links->all) {
        struct link *link = OWNER(node, struct link, in_links);
        if (*link->address && !g_hash_table_size(link->ends) && !buffer_size(&link->output) &&
            !is_wanted(context, link->address))
            link_break(link);
    }
}

bool links_have_callers(const struct links *links)
{
    LIST_EACH (node, &links->all) {
        const struct link *link = OWNER(node, struct link, in_links);
        if (link->user == &links->host && link->state == LINK_OPEN)
            return true;
    }
    return false;
}
