#include "daemon/net/stream.h"
#include "tests/net/secure.h"
#include "tests/support/suite.h"

#include <errno.h>

static struct stream client, server;

static void shake_hands(void)
{
    struct tls tls;
    struct tls_files files = secure_make_identity("P-256");
    ck_assert(tls_init(&tls, &files, &(struct error){0}));
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    client = (struct stream){ends[0], SSL_new(context)};
    server = (struct stream){ends[1], SSL_new(tls.server)};
    SSL_set_fd(client.ssl, client.fd);
    SSL_set_fd(server.ssl, server.fd);
    for (int round = 0; round < 2; round++) {
        SSL_connect(client.ssl);
        SSL_accept(server.ssl);
    }
    ck_assert(SSL_is_init_finished(server.ssl));
    SSL_CTX_free(context);
    tls_deinit(&tls);
}

START_TEST(writes_that_stop_inside_a_record_lose_and_repeat_nothing)
{
    enum { BYTES = 300001 };
    static char bytes[BYTES], received[BYTES + STREAM_ROOM_BYTES_MIN];
    for (size_t i = 0; i < BYTES; i++)
        bytes[i] = (char)(i % 251);
    shake_hands();
    setsockopt(server.fd, SOL_SOCKET, SO_SNDBUF, &(int){12000}, sizeof(int));

    size_t sent = 0, taken = 0, waits = 0;
    for (int round = 0; taken < BYTES; round++) {
        require(round < 10000, "stuck at %zu bytes", taken);
        /* From another place each time, as when a buffer has grown. */
        g_autofree char *rest = g_memdup2(bytes + sent, BYTES - sent);
        ssize_t size = stream_write(&server, (struct text){rest, BYTES - sent});
        require(size >= 0 || errno == EAGAIN, "the write failed");
        sent += (size_t)MAX(size, 0);
        waits += size < 0;
        if (size > 0)
            continue;
        size = stream_read(&client, received + taken, STREAM_ROOM_BYTES_MIN);
        require(size > 0 || (size < 0 && errno == EAGAIN), "the read failed");
        taken += (size_t)MAX(size, 0);
    }
    ck_assert_uint_gt(waits, 0);
    ck_assert_uint_eq(taken, BYTES);
    ck_assert(memcmp(bytes, received, BYTES) == 0);
    stream_close(&client);
    stream_close(&server);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, writes_that_stop_inside_a_record_lose_and_repeat_nothing);
}
