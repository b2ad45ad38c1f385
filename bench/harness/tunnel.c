#include "bench/harness/tunnel.h"

#include "client/load/send.h"

#include <glib.h>
#include <openssl/ssl.h>

enum { RECORD_BYTES_MAX = 16 * 1024 };

/* Stands between a link's socket and its step, which sees only plain bytes. */
struct tunnel {
    SSL *ssl;
    void (*step)(struct load_link *link);
    struct buffer input, output;
};

static void destroy(void *context)
{
    struct tunnel *tunnel = context;
    SSL_free(tunnel->ssl);
    buffer_deinit(&tunnel->input);
    buffer_deinit(&tunnel->output);
    g_free(tunnel);
}

static void swap(struct buffer *one, struct buffer *other)
{
    struct buffer spare = *one;
    *one = *other;
    *other = spare;
}

static void unseal(struct tunnel *tunnel, struct buffer *sealed)
{
    BIO_write(SSL_get_rbio(tunnel->ssl), buffer_text(sealed).data, (int)buffer_size(sealed));
    buffer_take(sealed, buffer_size(sealed));
    size_t size;
    for (char *room; (room = buffer_reserve(&tunnel->input, RECORD_BYTES_MAX)) &&
                     SSL_read_ex(tunnel->ssl, room, RECORD_BYTES_MAX, &size);)
        tunnel->input.end += size;
}

static void seal(struct tunnel *tunnel, struct buffer *sealed)
{
    struct text plain = buffer_text(&tunnel->output);
    if (!plain.size)
        return;
    SSL_write(tunnel->ssl, plain.data, (int)plain.size);
    buffer_take(&tunnel->output, plain.size);
    char *bytes;
    long size = BIO_get_mem_data(SSL_get_wbio(tunnel->ssl), &bytes);
    buffer_add(sealed, (struct text){bytes, (size_t)size});
    BIO_reset(SSL_get_wbio(tunnel->ssl));
}

static void step(struct load_link *link)
{
    struct tunnel *tunnel = g_hash_table_lookup(link->driver->target->state, link);
    unseal(tunnel, &link->input);
    swap(&link->input, &tunnel->input);
    swap(&link->output, &tunnel->output);
    tunnel->step(link);
    swap(&link->input, &tunnel->input);
    swap(&link->output, &tunnel->output);
    seal(tunnel, &link->output);
}

static bool dig(struct load_link *link, SSL_CTX *context)
{
    struct load_target *target = link->driver->target;
    struct tunnel *tunnel = g_new(struct tunnel, 1);
    *tunnel = (struct tunnel){.ssl = SSL_new(context), .step = link->step};
    g_hash_table_insert(target->state, link, tunnel);
    if (!tunnel->ssl || !SSL_set_fd(tunnel->ssl, link->socket) || SSL_connect(tunnel->ssl) != 1)
        return load_fail(target, "a TLS handshake failed");
    SSL_set_bio(tunnel->ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    link->step = step;
    return true;
}

bool tunnel_put(struct load_target *target, const struct load_plan *plan, struct load_rate *rate)
{
    g_autoptr(GHashTable) tunnels = g_hash_table_new_full(NULL, NULL, NULL, destroy);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    target->state = tunnels;
    struct load_driver driver;
    struct load_sender sender = {.plan = plan, .action = LOAD_PUT};
    bool good = load_driver_init(&driver, target) && load_sender_start(&sender, &driver);
    for (struct load_link *link = driver.links; good && link; link = link->next)
        good = dig(link, context);
    sender.began_us = load_steady_us();
    while (good && sender.answered < sender.count)
        good = load_driver_turn(&driver);
    *rate = (struct load_rate){sender.answered, load_steady_us() - sender.began_us};
    load_driver_deinit(&driver);
    load_sender_deinit(&sender);
    SSL_CTX_free(context);
    target->state = NULL;
    return good;
}
