#include "daemon/net/port.h"
#include "tests/net/rig.h"
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *unix_address(const char *path)
{
    g_autofree char *address = g_strconcat("unix:", path, NULL);
    return g_intern_string(address);
}

START_TEST(all_addresses_serve_the_same_queues)
{
    const char *path = scratch_path(scratch_folder(), "socket");
    const char *http_path = scratch_path(scratch_folder(), "http");
    struct delayqd server = {.arguments =
                                 STRINGS("--listen", "127.0.0.1:0", "--listen", unix_address(path),
                                         "--http", unix_address(http_path))};
    delayqd_start(&server);
    struct wire *local = rig_open_unix(path);
    struct wire *second = wire_open(rig_port_after(&server.child, "taking commands on 127.0.0.1:"));
    wire_ask(local, "OK", "SUB q prefetch=2");
    wire_ask(second, "OK *", "PUT q now by TCP");
    ck_assert_str_eq(wire_job(local)->payload, "by TCP");
    ck_assert_int_eq(rig_post(rig_open_unix(http_path), NULL, "PUT q now by HTTP"), 200);
    ck_assert_str_eq(wire_job(local)->payload, "by HTTP");
    wire_ask(local, "OK", "QUIT");
    wire_expect_end(local);

    struct stat status;
    stat(path, &status);
    ck_assert_uint_eq(status.st_mode & ACCESSPERMS, 0660);
    wire_close(local);
    wire_close(second);
    delayqd_stop(&server);
    ck_assert_int_ne(access(path, F_OK), 0);
}
END_TEST

/* Not every machine that runs the tests has IPv6; there, the daemon must say so. */
START_TEST(ipv6_is_served_or_its_lack_is_named)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    struct wire *wire = g_new0(struct wire, 1);
    wire->socket = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool has_ipv6 = bind(wire->socket, (struct sockaddr *)&address, sizeof address) == 0;
    struct delayqd server = {.child = child_start(STRINGS(built_program("delayqd"), "--listen",
                                                          "[::1]:0", "--data", scratch_folder()),
                                                  NULL)};
    if (has_ipv6) {
        address.sin6_port = htons((uint16_t)rig_port_after(&server.child, "listening on [::1]:"));
        ck_assert_int_eq(connect(wire->socket, (struct sockaddr *)&address, sizeof address), 0);
        wire_ask(wire, "OK *", "PUT q 1h x");
        delayqd_stop(&server);
    } else {
        g_free(child_await(&server.child, server.child.err_path, "*cannot listen on [::1]:0: *"));
        delayqd_finish(&server, 0, 1);
    }
    wire_close(wire);
}
END_TEST

static void require_in_use(const char *path)
{
    struct outcome outcome = child_run(STRINGS(built_program("delayqd"), "--listen",
                                               unix_address(path), "--data", scratch_folder()),
                                       NULL, TEXT(""));
    ck_assert_int_eq(outcome.status, 1);
    require_match(outcome.err, "*cannot listen on unix:*already in use*");
    ck_assert_int_eq(access(path, F_OK), 0);
    outcome_deinit(&outcome);
}

START_TEST(only_a_dead_socket_is_replaced)
{
    const char *path = scratch_path(scratch_folder(), "socket");
    struct delayqd server = {.arguments = STRINGS("--listen", unix_address(path))};
    delayqd_start(&server);
    delayqd_kill(&server);
    delayqd_start(&server);
    require_in_use(path);
    require_in_use(rig_write(NULL, "precious"));
    struct wire *wire = rig_open_unix(path);
    wire_ask(wire, "OK", "PING");
    wire_close(wire);
    delayqd_stop(&server);
}
END_TEST

START_TEST(other_machines_need_tokens)
{
    rig_require_refusal(STRINGS("--listen", "0.0.0.0:0"), "*0.0.0.0:0 is open*--make-token*");
    rig_require_refusal(STRINGS("--http", "[::]:0"), "*[::]:0 is open*--make-token*");

    const char *config = rig_write(NULL, "token-file = %s", rig_write(NULL, TOKEN_A " all"));
    struct delayqd server = {.arguments = STRINGS("--listen", "0.0.0.0:0", "--config", config)};
    delayqd_start(&server);
    g_free(child_await(&server.child, server.child.err_path, "*warning: 0.0.0.0:* has no TLS*"));
    struct wire *wire = wire_open(rig_port_after(&server.child, "taking commands on 0.0.0.0:"));
    rig_write(config, "# no tokens");
    rig_reload(&server, NOT_RELOADED "needs tokens*");
    wire_ask(wire, "ERR auth *", "STATS");
    wire_close(wire);
    delayqd_stop(&server);
}
END_TEST

/* These are only parsed. */
START_TEST(loopback_is_told_from_the_rest)
{
    static const struct {
        const char *written;
        bool is_local;
    } cases[] = {
        {"127.255.0.9:1", true},  {"TLS://[::1]:1", true}, {"[::ffff:127.0.0.1]:1", true},
        {"unix:a", true},         {"tcp://0:1", false},    {"128.0.0.1:1", false},
        {"192.0.2.127:1", false}, {"[::7f00:1]:1", false}, {"[::ffff:192.0.2.1]:1", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct net_address address;
        struct socket_address resolved;
        ck_assert(net_address_parse(&address, text_of(cases[i].written), &protocol_schemes));
        ck_assert(net_address_resolve(&address, &resolved, &(struct error){0}));
        require(socket_address_is_local(&resolved) == cases[i].is_local, "%s", cases[i].written);
    }
    g_autofree char *path = g_strnfill(108, 'p');
    rig_require_refusal(STRINGS("--listen", unix_address(path)), "*path is at most 107 bytes*");
}
END_TEST

START_TEST(descriptors_are_kept_for_the_journal_and_for_webhooks)
{
    struct delayqd server = {
        .child = child_start(STRINGS("prlimit", "--nofile=100:1024", built_program("delayqd"),
                                     "--listen", "127.0.0.1:0", "--data", scratch_folder(),
                                     "--webhook-transfers-max", _i ? "1024" : "10"),
                             NULL)};
    g_autofree char *log = child_await(&server.child, server.child.err_path, "*listening on*");
    /* Of the 927 that the process and the journal leave, webhooks get a third, or all they want. */
    require_match(log, _i ? "*room for 618 connections*" : "*room for 839 connections*");
    delayqd_stop(&server);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, all_addresses_serve_the_same_queues);
    tcase_add_test(tests, ipv6_is_served_or_its_lack_is_named);
    tcase_add_test(tests, only_a_dead_socket_is_replaced);
    tcase_add_test(tests, other_machines_need_tokens);
    tcase_add_test(tests, loopback_is_told_from_the_rest);
    tcase_add_loop_test(tests, descriptors_are_kept_for_the_journal_and_for_webhooks, 0, 2);
}
