/* Both ends of a TLS stream, as between the nodes of a cluster. */

#include "daemon/net/handshakes.h"
#include "tests/net/secure.h"
#include "tests/support/suite.h"

#include <errno.h>

static struct end {
    struct stream stream;
    const char *outcome;
} client, server;

static void note_outcome(void *end, struct stream stream, const char *trouble)
{
    *(struct end *)end = (struct end){stream, trouble ? trouble : "done"};
}

static void shake_hands(struct tls_files files, const char *host)
{
    struct tls tls;
    ck_assert(tls_init(&tls, &files, &(struct refusal){0}));
    struct event_base *base = event_base_new();
    struct handshakes *handshakes = handshakes_create(base, &tls);
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    client = server = (struct end){0};
    handshake_start(handshakes, ends[0], host, note_outcome, &client);
    handshake_start(handshakes, ends[1], NULL, note_outcome, &server);
    while (!client.outcome || !server.outcome)
        event_base_loop(base, EVLOOP_ONCE);
    handshakes_destroy(handshakes);
    event_base_free(base);
    tls_deinit(&tls);
}

START_TEST(a_client_verifies_the_authority_and_the_name)
{
    struct tls_files files = secure_make_identity("P-256");
    shake_hands(files, "other.example");
    require_match(client.outcome, "*mismatch*");
    shake_hands(files, "127.0.0.2");
    require_match(client.outcome, "*mismatch*");
    files.ca = NULL;
    shake_hands(files, "127.0.0.1");
    require_match(client.outcome, "*self-signed*");
}
END_TEST

START_TEST(writes_that_stop_inside_a_record_lose_and_repeat_nothing)
{
    enum { BYTES = 300001 };
    static char bytes[BYTES], received[BYTES + STREAM_ROOM_BYTES_MIN];
    for (size_t i = 0; i < BYTES; i++)
        bytes[i] = (char)(i % 251);
    shake_hands(secure_make_identity("P-256"), "127.0.0.1");
    ck_assert_str_eq(client.outcome, "done");
    setsockopt(server.stream.fd, SOL_SOCKET, SO_SNDBUF, &(int){12000}, sizeof(int));

    size_t sent = 0, taken = 0, waits = 0;
    for (int round = 0; taken < BYTES; round++) {
        require(round < 10000, "stuck at %zu bytes", taken);
        /* From another place each time, as when a buffer has grown. */
        g_autofree char *rest = g_memdup2(bytes + sent, BYTES - sent);
        ssize_t size = stream_write(&server.stream, (struct text){rest, BYTES - sent});
        require(size >= 0 || errno == EAGAIN, "the write failed");
        sent += (size_t)MAX(size, 0);
        waits += size < 0;
        if (size > 0)
            continue;
        size = stream_read(&client.stream, received + taken, STREAM_ROOM_BYTES_MIN);
        require(size > 0 || (size < 0 && errno == EAGAIN), "the read failed");
        taken += (size_t)MAX(size, 0);
    }
    ck_assert_uint_gt(waits, 0);
    ck_assert_uint_eq(taken, BYTES);
    ck_assert(memcmp(bytes, received, BYTES) == 0);
    stream_close(&client.stream);
    stream_close(&server.stream);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_client_verifies_the_authority_and_the_name);
    tcase_add_test(tests, writes_that_stop_inside_a_record_lose_and_repeat_nothing);
}
