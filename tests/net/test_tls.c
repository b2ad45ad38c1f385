#include "tests/net/secure.h"
#include "tests/support/suite.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static struct delayqd server;
static struct tls_files files;
static int tls_port, https_port;

static void start(const char *curve)
{
    files = secure_make_identity(curve);
    server.arguments = STRINGS("--listen", "tls://127.0.0.1:0", "--http", "https://127.0.0.1:0",
                               "--tls-cert", files.cert, "--tls-key", files.key);
    delayqd_start(&server);
    tls_port = rig_port_after(&server.child, "taking commands on tls://127.0.0.1:");
    https_port = rig_port_after(&server.child, "serving HTTPS on 127.0.0.1:");
}

START_TEST(large_payloads_pass_whole)
{
    enum { JOBS = 4, BYTES = 1000003 };
    static char payload[BYTES], received[BYTES];
    for (size_t i = 0; i < BYTES; i++)
        payload[i] = (char)(i % 251);
    start("P-256");
    SSL *ssl = secure_open(tls_port, files.cert, 0);
    for (int i = 0; i < JOBS; i++) {
        secure_write(ssl, TEXT("PUT q bytes=1000003 now\n"));
        secure_write(ssl, (struct text){payload, BYTES});
        secure_write(ssl, TEXT("\n"));
        secure_expect(ssl, "OK *");
    }
    secure_write(ssl, TEXT("SUB q prefetch=4\n"));
    secure_expect(ssl, "OK");
    for (int i = 0; i < JOBS; i++) {
        secure_expect(ssl, "JOB * 1000003");
        for (size_t size = 0, taken; size < BYTES; size += taken)
            require(SSL_read_ex(ssl, received + size, BYTES - size, &taken), "cut at %zu", size);
        require(memcmp(payload, received, BYTES) == 0, "payload %d differs", i);
        secure_expect(ssl, "");
    }
    secure_close(ssl);
    delayqd_stop(&server);
}
END_TEST

START_TEST(a_client_that_stops_sending_gets_what_it_is_owed)
{
    start("P-256");
    for (int way = 0; way < 4; way++) {
        SSL *ssl = secure_open(tls_port, files.cert, way & 1 ? TLS1_2_VERSION : TLS1_3_VERSION);
        secure_write(ssl, TEXT("PUT q id=a 1h x\nCANCEL q a\nPUT q id=a 1h cut sho"));
        if (way & 2)
            SSL_shutdown(ssl);
        else
            shutdown(SSL_get_fd(ssl), SHUT_WR);
        secure_expect(ssl, "OK a *");
        secure_expect(ssl, "OK");
        secure_expect(ssl, "ERR syntax *");
        secure_expect(ssl, "");
        ck_assert(SSL_get_shutdown(ssl) & SSL_RECEIVED_SHUTDOWN);
        secure_close(ssl);
    }
    delayqd_stop(&server);
}
END_TEST

START_TEST(plain_text_and_old_versions_are_turned_away)
{
    start("P-256");
    ck_assert_ptr_null(secure_open(tls_port, files.cert, TLS1_1_VERSION));
    struct wire *plain = wire_open(tls_port);
    wire_ask(plain, "ERR syntax *tls://*", "PING");
    wire_expect_end(plain);
    wire_close(plain);
    g_free(child_await(&server.child, server.child.err_path, "*a TLS handshake on * failed: *"));

    /* Nor does one that is under way hold up a stop. */
    struct wire *silent = wire_open(tls_port);
    secure_require_service(tls_port, https_port, files.cert);
    delayqd_stop(&server);
    wire_close(silent);
}
END_TEST

static long long processor_ns(const char *task)
{
    g_autofree char *figures = file_contents(scratch_path(task, "schedstat"), NULL);
    return strtoll(figures, NULL, 10);
}

START_TEST(handshakes_cost_the_loop_little)
{
    start("P-384");
    g_autofree char *process = g_strdup_printf("/proc/%d", server.child.pid);
    clockid_t clock;
    struct timespec before, after;
    clock_getcpuclockid(server.child.pid, &clock);
    clock_gettime(clock, &before);
    long long loop_ns = -processor_ns(process);
    for (int i = 0; i < 20; i++)
        secure_close(secure_open(tls_port, files.cert, 0));
    loop_ns += processor_ns(process);
    clock_gettime(clock, &after);
    long long all_ns = (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec;
    require(loop_ns < all_ns / 2, "the loop took %lld ns of %lld", loop_ns, all_ns);
    delayqd_stop(&server);
}
END_TEST

START_TEST(a_reload_changes_the_certificate_under_open_connections)
{
    start("P-256");
    SSL *old = secure_open(tls_port, files.cert, 0);
    struct tls_files next = secure_make_identity("P-256");
    g_autofree char *old_cert = file_contents(files.cert, NULL);
    g_autofree char *next_cert = file_contents(next.cert, NULL);
    const char *old_ca = rig_write(NULL, "%s", old_cert);

    rig_write(files.cert, "%s", next_cert);
    rig_reload(&server, NOT_RELOADED "tls-key * must hold the PEM key of tls-cert*");
    secure_require_service(tls_port, https_port, old_ca);

    ck_assert_int_eq(rename(next.key, files.key), 0);
    rig_reload(&server, RELOADED);
    secure_require_service(tls_port, https_port, next.cert);
    ck_assert_ptr_null(secure_open(tls_port, old_ca, 0));
    secure_write(old, TEXT("PING\n"));
    secure_expect(old, "OK");
    secure_close(old);
    delayqd_stop(&server);
}
END_TEST

START_TEST(bad_files_are_named)
{
    files = secure_make_identity("P-256");
    rig_require_refusal(STRINGS("--listen", "tls://127.0.0.1:0"), "*needs tls-cert and tls-key*");
    const struct {
        struct tls_files files;
        const char *pattern;
    } cases[] = {
        {{.cert = files.cert}, "*go together*"},
        {{"/nonexistent", files.key}, "cannot read tls-cert /nonexistent: No such file*"},
        {{files.key, files.cert}, "tls-cert * must hold a PEM certificate*"},
        {{files.cert, files.cert}, "tls-key * must hold the PEM key*"},
        {files, "*key.pem holds secrets, but is open to every user*"},
    };
    chmod(files.key, 0644);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct tls tls;
        struct error err;
        ck_assert(!tls_init(&tls, &cases[i].files, &err));
        require_match(err.message, cases[i].pattern);
        tls_deinit(&tls);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, large_payloads_pass_whole);
    tcase_add_test(tests, a_client_that_stops_sending_gets_what_it_is_owed);
    tcase_add_test(tests, plain_text_and_old_versions_are_turned_away);
    tcase_add_test(tests, handshakes_cost_the_loop_little);
    tcase_add_test(tests, a_reload_changes_the_certificate_under_open_connections);
    tcase_add_test(tests, bad_files_are_named);
}
