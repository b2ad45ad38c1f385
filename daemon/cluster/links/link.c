#include "daemon/cluster/links/link.h"

#include "daemon/cluster/links/bytes.h"
#include "daemon/log/log.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

enum { READ_BYTES_ENOUGH = 256 * 1024, WRITE_BYTES_ENOUGH = 512 * 1024 };

/* In the machine's byte order, as the journal is. */
struct frame_header {
    uint32_t kind, size;
    uint64_t stream_id, number;
};

static void shake_hands(struct link *link)
{
    ERR_clear_error();
    int error = SSL_get_error(link->stream.ssl, SSL_do_handshake(link->stream.ssl));
    unsigned long cause = ERR_get_error();
    const char *reason = ERR_reason_error_string(cause);
    link->lacks_key = error == SSL_ERROR_SSL && reason && *link->address &&
                      ERR_GET_REASON(cause) != SSL_R_UNEXPECTED_EOF_WHILE_READING;
    if (link->lacks_key)
        log_write(LOG_LEVEL_WARNING,
                  "what answers at %s is not a node of this cluster and release: %s", link->address,
                  reason);
    if (error == SSL_ERROR_NONE)
        link->state = LINK_OPEN;
    else if (error == SSL_ERROR_WANT_WRITE)
        event_add(link->writable, NULL);
    else if (error != SSL_ERROR_WANT_READ)
        link_break(link);
}

/* Frames wait for the next turn, but those before the end of the stream must not be lost with it.
 */
static void read_some(struct link *link)
{
    for (size_t total = 0; total < READ_BYTES_ENOUGH;) {
        char bytes[STREAM_ROOM_BYTES_MIN];
        ssize_t size = stream_read(&link->stream, bytes, sizeof bytes);
        if (size <= 0) {
            if (!total && (size == 0 || errno != EAGAIN))
                link_break(link);
            return;
        }
        bytes_add(&link->input, (struct text){bytes, (size_t)size});
        link->has_heard = true;
        total += (size_t)size;
    }
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct link *link = context;
    if (link->state == LINK_SHAKING_HANDS)
        shake_hands(link);
    else if (what & EV_READ)
        read_some(link);
}

struct link *link_create(const struct link_user *user)
{
    struct link *link = g_new(struct link, 1);
    *link = (struct link){.user = user,
                          .state = LINK_OPEN,
                          .stream.fd = -1,
                          .ends = g_hash_table_new(NULL, NULL),
                          .has_heard = true};
    return link;
}

struct link *link_create_on(const struct link_user *user, struct event_base *base,
                            struct stream stream)
{
    struct link *link = link_create(user);
    link->state = LINK_SHAKING_HANDS;
    link->stream = stream;
    if (stream.ssl) {
        link->readable = event_new(base, stream.fd, EV_READ | EV_PERSIST, on_ready, link);
        link->writable = event_new(base, stream.fd, EV_WRITE, on_ready, link);
    }
    if (!link->readable || !link->writable || event_add(link->readable, NULL) != 0 ||
        event_add(link->writable, NULL) != 0)
        link_break(link);
    return link;
}

void link_break(struct link *link)
{
    link->state = LINK_BROKEN;
    g_clear_pointer(&link->readable, event_free);
    g_clear_pointer(&link->writable, event_free);
    if (link->stream.fd >= 0)
        stream_close(&link->stream);
    link->stream = (struct stream){.fd = -1};

    GList *ends = g_hash_table_get_values(link->ends);
    g_hash_table_remove_all(link->ends);
    g_list_free_full(ends, link->user->lose);
    buffer_deinit(&link->input);
    buffer_deinit(&link->output);
}

void link_destroy(struct link *link)
{
    link_break(link);
    list_remove(&link->in_links);
    g_hash_table_unref(link->ends);
    g_free(link);
}

void link_attach(struct link *link, uint64_t stream_id, void *end)
{
    g_hash_table_insert(link->ends, GSIZE_TO_POINTER(stream_id), end);
}

void link_detach(struct link *link, uint64_t stream_id)
{
    g_hash_table_remove(link->ends, GSIZE_TO_POINTER(stream_id));
}

void link_send(struct link *link, struct frame frame)
{
    struct buffer *to = link->other_side ? &link->other_side->input : &link->output;
    do {
        struct frame_header header = {frame.kind,
                                      (uint32_t)MIN(frame.body.size, FRAME_BODY_BYTES_MAX),
                                      frame.stream_id, frame.number};
        bytes_add(to, BYTES_OF(header));
        bytes_add(to, (struct text){frame.body.data, header.size});
        if (header.size)
            frame.body = text_after(frame.body, header.size);
    } while (frame.body.size);
    link->has_spoken = true;
}

void link_deliver(struct link *link)
{
    for (struct frame_header header; buffer_size(&link->input) >= sizeof header;) {
        bytes_peek(&link->input, &header, sizeof header);
        struct text rest = text_after(buffer_text(&link->input), sizeof header);
        if (header.size > FRAME_BODY_BYTES_MAX) {
            link_break(link);
            return;
        }
        if (rest.size < header.size)
            return;
        struct frame frame = {
            header.kind, header.stream_id, header.number, {rest.data, header.size}};
        link->user->receive(link->user->context, link,
                            g_hash_table_lookup(link->ends, GSIZE_TO_POINTER(header.stream_id)),
                            &frame);
        buffer_take(&link->input, sizeof header + header.size);
    }
}

void link_flush(struct link *link)
{
    if (link->state != LINK_OPEN || !buffer_size(&link->output) ||
        event_pending(link->writable, EV_WRITE, NULL))
        return;
    for (size_t total = 0; buffer_size(&link->output) && total < WRITE_BYTES_ENOUGH;) {
        ssize_t size = stream_write(&link->stream, buffer_text(&link->output));
        if (size < 0 && errno != EAGAIN) {
            link_break(link);
            return;
        }
        if (size <= 0)
            break;
        buffer_take(&link->output, (size_t)size);
        total += (size_t)size;
    }
    if (buffer_size(&link->output))
        event_add(link->writable, NULL);
}
