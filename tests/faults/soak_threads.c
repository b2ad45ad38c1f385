/* Keeps every thread busy at once, for a daemon built with ThreadSanitizer: the journal's workers,
 * the webhook pool, TLS handshakes and reloads. Any report makes its exit status other than 0. */

#include "tests/faults/traffic.h"
#include "tests/net/secure.h"

#include <signal.h>

enum { ROUNDS = 40, STEPS = 25, CHURN_BYTES = 100 * 1000 };

START_TEST(threads_share_nothing_unguarded)
{
    struct tls_files identity = secure_make_identity("P-256");
    traffic_begin(STRINGS("--listen", "tls://127.0.0.1:0", "--tls-cert", identity.cert, "--tls-key",
                          identity.key));
    int tls_port = rig_port_after(&server.child, "tls://127.0.0.1:");
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < STEPS; step++) {
            traffic_churn(CHURN_BYTES);
            traffic_step(4, 5 * US_PER_MS);
        }
        kill(server.child.pid, SIGHUP);
        SSL *client = secure_open(tls_port, identity.cert, 0);
        ck_assert_ptr_nonnull(client);
        secure_write(client, TEXT("GET keepers 1\n"));
        secure_expect(client, "OK {*");
        secure_close(client);
    }
    g_free(child_await(&server.child, server.child.err_path, RELOADED));
    ck_assert_int_gt(traffic_end().webhooks, ROUNDS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 300);
    tcase_add_test(tests, threads_share_nothing_unguarded);
}
