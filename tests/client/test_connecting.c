/* Tokens, TLS, Unix sockets and lists of servers. */

#include "client/delayq.h"
#include "tests/client/cli.h"
#include "tests/client/impostor.h"
#include "tests/net/secure.h"
#include "tests/support/suite.h"

#include <signal.h>

static const char *format_name(const char *format, const char *text, int number)
{
    g_autofree char *name = g_strdup_printf(format, text, number);
    return g_intern_string(name);
}

static const char *both(const char *first, const char *second)
{
    g_autofree char *list = g_strconcat(first, ",", second, NULL);
    return g_intern_string(list);
}

START_TEST(a_token_comes_from_a_variable_or_a_file)
{
    const char *socket = format_name("unix:%s/%d", scratch_folder(), 0);
    const char *tokens = rig_write(NULL, "# mine\n" TOKEN_A " all\n" TOKEN_B " read\n");
    cli_daemon = (struct delayqd){.arguments = STRINGS("--token-file", tokens, "--listen", socket)};
    delayqd_start(&cli_daemon);
    cli_fails(5, "*Give a token with DELAYQ_TOKEN or --token-file\n", "put", "q", "1h", "x");
    cli_fails(2, "delayq: other users can read*--token-file\n", "--token", TOKEN_A, "ping");
    cli_check(cli_shell("DELAYQ_TOKEN=$1 delayq put q --id a now x", TOKEN_A), 0, "a\t*", "");
    cli_check(cli_shell("DELAYQ_TOKEN=$1 delayq sub q", TOKEN_C), 5, "", "*Give a token*");
    cli_check(cli_shell("DELAYQ_TOKEN=\"$1\" delayq ping", TOKEN_A "\nPURGE q"), 2, "",
              "*one word*");
    const char *saved = scratch_file("token", TEXT("\xEF\xBB\xBF" TOKEN_B "\r\n"));
    cli_prints("a\tready*", "list", "q", "--token-file", saved);
    cli_check(cli_run(STRINGS("import", "--token-file", saved),
                      TEXT("{\"queue\":\"q\",\"id\":\"b\",\"due\":\"1h\"}")),
              5, "Imported 0 jobs\n", "*line 1: *stopped there*");
    cli_prints("x\n", "sub", "q", "-n", "1", "--token-file", tokens, "--server", socket);
    cli_prints("*lateness_p99_us*", "bench", "--jobs", "20", "--token-file", tokens, "-s", socket);
    delayqd_stop(&cli_daemon);
}
END_TEST

START_TEST(tls_checks_the_authority_and_the_name)
{
    struct tls_files identity = secure_make_identity("P-256");
    const char *tokens = rig_write(NULL, TOKEN_A " all\n");
    cli_daemon = (struct delayqd){.arguments = STRINGS("--listen", "tls://127.0.0.1:0",
                                                       "--tls-cert", identity.cert, "--tls-key",
                                                       identity.key, "--token-file", tokens)};
    delayqd_start(&cli_daemon);
    int port = rig_port_after(&cli_daemon.child, "tls://127.0.0.1:");
    const char *server = format_name("tls://%s:%d", "127.0.0.1", port);
    cli_fails(3, "*TLS: self?signed certificate\nTo trust*", "ping", "-s", server);
    cli_fails(3, "*TLS: hostname mismatch\n*", "ping", "--ca-file", identity.cert, "-s",
              format_name("tls://%s:%d", "localhost", port));
    cli_fails(2, "*cannot read PEM certificates*", "ping", "-s", server, "--ca-file", tokens);

    static char payload[1000000];
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (char)(i % 251);
    struct delayq_options options = {server, .token = TOKEN_A, .ca_file = identity.cert};
    struct delayq *client = delayq_create(&options, NULL);
    struct delayq_command put = {"PUT", "q", .payload = payload, sizeof payload};
    struct delayq_reply replies[3];
    ck_assert_int_eq(delayq_batch(client, (struct delayq_command[]){put, put, put}, 3, replies),
                     DELAYQ_OK);
    delayq_close(client);
    struct delayq_subscriber *subscriber =
        delayq_subscriber_open(&options, &(struct delayq_subscription){"q", .prefetch = 3}, NULL);
    const struct delayq_job *job;
    for (int i = 0; i < 3; i++) {
        ck_assert_int_eq(delayq_next(subscriber, PATIENCE_US / US_PER_MS, &job), DELAYQ_OK);
        ck_assert(text_equal((struct text){job->payload, job->payload_size},
                             (struct text){payload, sizeof payload}));
        ck_assert_int_eq(delayq_ack(subscriber, job, NULL), DELAYQ_OK);
    }
    delayq_subscriber_close(subscriber);
    delayqd_stop(&cli_daemon);
}
END_TEST

START_TEST(a_list_passes_over_servers_that_are_down_or_silent)
{
    cli_setup();
    struct impostor silent = impostor_open();
    const char *down = format_name("unix:%s/%d", scratch_folder(), 0);
    cli_prints("a\t*", "put", "q", "--id", "a", "1h", "x", "--timeout", "2500ms", "-s",
               both(both(down, down), both(both(silent.address, down), cli_daemon.address)));
    impostor_expect(&silent, "PING\r\n");
    cli_fails(3, "*cannot reach unix:*,unix:*", "ping", "-s", both(down, down));
    impostor_close(&silent);

    struct delayqd first = {0};
    delayqd_start(&first);
    struct child sub =
        cli_start(STRINGS("sub", "q", "-n", "1", "-s", both(first.address, cli_daemon.address)));
    struct wire *wire = wire_open(first.port);
    wire_await(wire, "*\"subscribers\":1,*", "STATS q");
    wire_close(wire);
    delayqd_kill(&first);
    wire_ask(cli_wire, "OK *", "PUT q now followed");
    cli_check(child_finish(&sub, 0), 0, "followed\n", "*trying again*");
    cli_teardown();
}
END_TEST

/* Only a PUT that was refused goes to the next server; one without a reply does not. */
START_TEST(unavailable_is_tried_at_the_next_server_but_unknown_is_not)
{
    cli_setup();
    for (int refused = 0; refused < 2; refused++) {
        struct impostor node = impostor_open();
        struct child put =
            cli_start(STRINGS("put", "q", "1h", "x", "-s", both(node.address, cli_daemon.address)));
        impostor_expect(&node, "PING\r\n");
        impostor_say(&node, TEXT("OK\r\n"));
        impostor_expect(&node, "PUT q bytes=1 1h\r\nx\r\n");
        if (refused)
            impostor_say(&node, TEXT("ERR unavailable the database is away\r\n"));
        else
            impostor_hang_up(&node);
        cli_check(child_finish(&put, 0), refused ? 0 : 4, "*", "*");
        ck_assert_int_eq(member_number(wire_json(cli_wire, "STATS q"), "waiting"), refused);
        impostor_close(&node);
    }
    cli_teardown();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_token_comes_from_a_variable_or_a_file);
    tcase_add_test(tests, tls_checks_the_authority_and_the_name);
    tcase_add_test(tests, a_list_passes_over_servers_that_are_down_or_silent);
    tcase_add_test(tests, unavailable_is_tried_at_the_next_server_but_unknown_is_not);
}
