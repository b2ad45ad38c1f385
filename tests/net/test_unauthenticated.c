/* Connections that show no token, or never finish a handshake. */

#include "daemon/io/connections.h"
#include "tests/net/secure.h"
#include "tests/support/suite.h"

static struct delayqd server;
static struct tls_files files;
static int tls_port;

static void set_up(void)
{
    files = secure_make_identity("P-256");
    server.arguments =
        STRINGS("--listen", "tls://127.0.0.1:0", "--tls-cert", files.cert, "--tls-key", files.key,
                "--token-file", rig_write(NULL, TOKEN_A " all"));
    delayqd_start(&server);
    tls_port = rig_port_after(&server.child, "taking commands on tls://127.0.0.1:");
}

static void tear_down(void)
{
    delayqd_stop(&server);
}

START_TEST(they_get_little_time_and_little_room)
{
    int64_t start_us = steady_now_us();
    struct wire *member = rig_open_with(server.port, TOKEN_A);
    struct wire *stranger = wire_open(server.port), *mute = wire_open(tls_port);
    g_autofree char *payload = g_strnfill(UNAUTHENTICATED_PAYLOAD_BYTES_MAX + 1, 'x');
    wire_ask(stranger, "ERR too_big *", "PUT q bytes=%zu 1h\r\n%s", strlen(payload), payload);
    wire_ask(stranger, "ERR auth *", "AUTH " TOKEN_B);

    wire_expect(stranger, "ERR auth no valid token came in time*");
    ck_assert_int_ge(steady_now_us() - start_us, AUTH_TIMEOUT_S * US_PER_S);
    wire_expect_end(stranger);
    wire_expect_end(mute);
    wire_ask(member, "OK *", "PUT q bytes=%zu 1h\r\n%s", strlen(payload), payload);
    wire_close(member);
    wire_close(stranger);
    wire_close(mute);
}
END_TEST

START_TEST(a_crowd_of_them_is_bounded_and_keeps_nobody_out)
{
    enum { CROWD = UNAUTHENTICATED_MAX + 100, MUTE_CROWD = HANDSHAKES_MAX + 10 };
    static struct wire *crowd[CROWD + MUTE_CROWD];
    struct wire *member = rig_open_with(server.port, TOKEN_A);
    int64_t start_us = steady_now_us();
    for (int i = 0; i < CROWD + MUTE_CROWD; i++)
        crowd[i] = wire_open(i < CROWD ? server.port : tls_port);

    /* Each is let in only when those before it have made room, and long before their time is up. */
    struct wire *newcomer = rig_open_with(server.port, TOKEN_A);
    ck_assert_int_ge(steady_now_us() - start_us, AUTH_TIMEOUT_S_OF_MANY * US_PER_S);
    SSL *secure = secure_open(tls_port, files.cert, 0);
    ck_assert_ptr_nonnull(secure);
    ck_assert_int_ge(steady_now_us() - start_us, (HANDSHAKE_S_MAX_OF_MANY - 0.1) * US_PER_S);
    ck_assert_int_lt(steady_now_us() - start_us, (AUTH_TIMEOUT_S - 1) * US_PER_S);
    wire_expect(crowd[0], "ERR auth *");
    wire_ask(member, "OK *", "STATS");

    for (int i = 0; i < CROWD + MUTE_CROWD; i++)
        wire_close(crowd[i]);
    secure_close(secure);
    wire_close(newcomer);
    wire_close(member);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, they_get_little_time_and_little_room);
    tcase_add_test(tests, a_crowd_of_them_is_bounded_and_keeps_nobody_out);
}
