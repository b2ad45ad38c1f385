#include "tests/cluster/tls_proxy.h"

#include "tests/net/secure.h"

#include <arpa/inet.h>
#include <unistd.h>

enum { SSL_REQUEST_BYTES = 8, RECORD_BYTES = 16 * 1024, GATHER_US = 2000 };

static int dial(int port)
{
    struct sockaddr_in from = {.sin_family = AF_INET};
    inet_pton(AF_INET, TLS_PROXY_HOST, &from.sin_addr);
    struct sockaddr_in to = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(bind(fd, (struct sockaddr *)&from, sizeof from) == 0 &&
                connect(fd, (struct sockaddr *)&to, sizeof to) == 0,
            "the proxy cannot reach the database");
    return fd;
}

static bool pass_question(SSL *client, int server)
{
    char record[RECORD_BYTES];
    int size = SSL_read(client, record, sizeof record);
    return size > 0 && send(server, record, (size_t)size, MSG_NOSIGNAL) == size;
}

/* The server writes 8 KiB at a time, so wait a moment for more. */
static bool pass_answer(int server, SSL *client)
{
    char record[RECORD_BYTES];
    size_t size = 0;
    ssize_t got = 0;
    while (size < sizeof record &&
           poll_until(&(struct pollfd){server, POLLIN, 0}, 1, steady_now_us() + GATHER_US) &&
           (got = recv(server, record + size, sizeof record - size, 0)) > 0)
        size += (size_t)got;
    return size && SSL_write(client, record, (int)size) > 0;
}

static void serve(void *context, int socket)
{
    const struct tls_proxy *proxy = context;
    char request[SSL_REQUEST_BYTES];
    SSL *client = SSL_new(proxy->context);
    SSL_set_fd(client, socket);
    bool is_open = recv(socket, request, sizeof request, MSG_WAITALL) == sizeof request &&
                   send(socket, "S", 1, MSG_NOSIGNAL) == 1 && SSL_accept(client) == 1;
    struct pollfd sides[] = {{socket, POLLIN, 0}, {dial(proxy->target_port), POLLIN, 0}};
    while (is_open && poll(sides, G_N_ELEMENTS(sides), -1) > 0)
        is_open = sides[0].revents ? pass_question(client, sides[1].fd)
                                   : pass_answer(sides[1].fd, client);
    close(sides[1].fd);
    SSL_free(client);
}

const char *tls_proxy_start(struct tls_proxy *proxy, int target_port)
{
    struct tls_files identity = secure_make_identity("P-256");
    proxy->target_port = target_port;
    proxy->context = SSL_CTX_new(TLS_server_method());
    require(SSL_CTX_use_certificate_chain_file(proxy->context, identity.cert) &&
                SSL_CTX_use_PrivateKey_file(proxy->context, identity.key, SSL_FILETYPE_PEM),
            "cannot load the proxy's certificate");
    acceptor_start(&proxy->acceptor, serve, proxy);
    g_autofree char *conninfo = g_strdup_printf(
        "host=127.0.0.1 port=%d user=delayq dbname=postgres sslmode=require gssencmode=disable",
        proxy->acceptor.port);
    return g_intern_string(conninfo);
}

void tls_proxy_stop(struct tls_proxy *proxy)
{
    acceptor_stop(&proxy->acceptor);
    SSL_CTX_free(proxy->context);
}
