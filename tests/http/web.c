#include "tests/http/web.h"

#include <sys/socket.h>
#include <unistd.h>

void site_start(struct site *site, const char *const *arguments)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "--http", "127.0.0.1:0", NULL);
    if (arguments)
        g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    site->daemon.arguments = (const char *const *)all;
    delayqd_start(&site->daemon);
    site->daemon.arguments = NULL;
    site->port = rig_port_after(&site->daemon.child, "serving HTTP on 127.0.0.1:");
    site->wire = wire_open(site->daemon.port);
}

void site_stop(struct site *site)
{
    wire_close(site->wire);
    delayqd_stop(&site->daemon);
}

static struct web *create(BIO *stream, int fd)
{
    struct timeval patience = {.tv_sec = PATIENCE_US / US_PER_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    struct web *web = g_new(struct web, 1);
    *web = (struct web){stream, fd, g_string_new(""), NULL};
    return web;
}

struct web *web_open(int port)
{
    struct wire *wire = wire_open(port);
    int fd = dup(wire->socket);
    wire_close(wire);
    return create(BIO_new_socket(fd, BIO_NOCLOSE), fd);
}

struct web *web_open_tls(int port, const char *ca)
{
    SSL *ssl = secure_open(port, ca, 0);
    require(ssl, "the handshake failed");
    BIO *stream = BIO_new(BIO_f_ssl());
    BIO_set_ssl(stream, ssl, BIO_CLOSE);
    return create(stream, SSL_get_fd(ssl));
}

void web_close(struct web *web)
{
    BIO_free_all(web->stream);
    close(web->fd);
    g_string_free(web->head, true);
    g_free(web->body);
    g_free(web);
}

bool web_write(struct web *web, struct text bytes)
{
    for (size_t sent; bytes.size; bytes = text_after(bytes, sent)) {
        if (!BIO_write_ex(web->stream, bytes.data, bytes.size, &sent)) {
            require(!BIO_should_retry(web->stream), "the daemon neither reads nor closes");
            return false;
        }
    }
    return true;
}

static const char *host_unless_in(const char *headers)
{
    return g_str_has_prefix(headers, "Host:") ? "" : "Host: localhost\r\n";
}

void web_send(struct web *web, const char *start, const char *headers, struct text body)
{
    g_autoptr(GString) request = g_string_new("");
    g_string_printf(request, "%s HTTP/1.1\r\n%s%sContent-Length: %zu\r\n\r\n", start,
                    host_unless_in(headers), headers, body.size);
    g_string_append_len(request, body.data, (gssize)body.size);
    web_write(web, (struct text){request->str, request->len});
}

void web_send_post(struct web *web, const char *headers, struct text body)
{
    web_send(web, "POST /command", headers, body);
}

static bool read_exactly(struct web *web, char *room, size_t size)
{
    for (size_t got; size; room += got, size -= got) {
        if (!BIO_read_ex(web->stream, room, size, &got)) {
            require(!BIO_should_retry(web->stream), "the daemon neither answers nor closes");
            return false;
        }
    }
    return true;
}

int web_head(struct web *web)
{
    g_string_truncate(web->head, 0);
    for (char c; !g_str_has_suffix(web->head->str, "\r\n\r\n"); g_string_append_c(web->head, c))
        if (!read_exactly(web, &c, 1))
            return 0;
    require_match(web->head->str, "HTTP/1.? ??? *");
    return (int)strtol(web->head->str + strlen("HTTP/1.1 "), NULL, 10);
}

int web_answer(struct web *web)
{
    int status = web_head(web);
    const char *length = strstr(web->head->str, "Content-Length: ");
    size_t size = length ? strtoul(length + strlen("Content-Length: "), NULL, 10) : 0;
    g_free(web->body);
    web->body = g_malloc0(size + 1);
    return read_exactly(web, web->body, size) ? status : 0;
}

int web_get(struct web *web, const char *path, const char *headers)
{
    g_autofree char *request =
        g_strdup_printf("GET %s HTTP/1.1\r\n%s%s\r\n", path, host_unless_in(headers), headers);
    web_write(web, text_of(request));
    return web_answer(web);
}

int web_post(struct web *web, const char *headers, const char *command)
{
    web_send_post(web, headers, text_of(command));
    return web_answer(web);
}

const char *web_call(struct web *web, const char *start, const char *body, int status,
                     const char *pattern)
{
    web_send(web, start, "", text_of(body));
    int got = web_answer(web);
    require(got == status, "%s %.200s gave %d, not %d: %.500s", start, body, got, status,
            web->body);
    require_match(web->head->str, "*Content-Type: application/json\r\n*");
    json_t *value = json_loads(web->body, JSON_ALLOW_NUL, NULL);
    require(value, "%s %.200s gave no JSON: %.500s", start, body, web->body);
    json_decref(value);
    require_match(g_strchomp(web->body), pattern);
    return web->body;
}

void web_expect(struct web *web, const char *command, int status, const char *pattern)
{
    web_call(web, "POST /command", command, status, pattern);
}

void web_run_script(const char *path, int port)
{
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", port);
    struct outcome outcome = child_run(STRINGS("node", path, url), NULL, TEXT(""));
    require(outcome.status == 0, "%.3000s", outcome.err);
    outcome_deinit(&outcome);
}
