/* /healthz, /readyz and --health-check, from before the replay until the end of a stop. */

#include "tests/cluster/rig.h"
#include "tests/http/web.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define SERVICE_NAME "Host: delayq.default.svc\r\n"

static void expect_health_check(const char *address, int status, const char *pattern)
{
    struct outcome outcome = child_run(
        STRINGS(built_program("delayqd"), "--health-check", "--http", address), NULL, TEXT(""));
    g_autofree char *printed = g_strconcat(outcome.out, outcome.err, NULL);
    require_match(printed, pattern);
    ck_assert_int_eq(outcome.status, status);
    outcome_deinit(&outcome);
}

static const char *address_of(int port)
{
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", port);
    return g_intern_string(address);
}

/* Each on a new connection, as a kubelet asks. */
static void expect_get(int port, const char *path, const char *headers, int status,
                       const char *pattern)
{
    struct web *web = web_open(port);
    ck_assert_int_eq(web_get(web, path, headers), status);
    require_match(web->body, pattern);
    web_close(web);
}

static void expect_probes(int port, int readiness, const char *pattern)
{
    expect_get(port, "/healthz", SERVICE_NAME, 200, "ok\n");
    expect_get(port, "/readyz", SERVICE_NAME, readiness, pattern);
    expect_health_check(address_of(port), readiness == 200 ? 0 : 1, pattern);
}

static struct child spawn(int port, const char *data, const char *variable)
{
    struct child daemon = child_start(STRINGS(built_program("delayqd"), "--listen", "127.0.0.1:0",
                                              "--http", address_of(port), "--data", data),
                                      STRINGS("DELAYQD_LOG_FORMAT=json", variable));
    scratch_show_if_left(daemon.err_path);
    return daemon;
}

static void expect_clean_end(struct child *daemon, int signal_number)
{
    struct outcome outcome = child_finish(daemon, signal_number);
    require_match(outcome.err, "{\"time\":*\"message\":\"stopped\"}\n");
    ck_assert_int_eq(outcome.status, 0);
    outcome_deinit(&outcome);
    unlink(daemon->err_path);
}

/* While we hold a lease on a file of the journal, the kernel holds up the daemon that opens it. */
static int spawn_into_long_replay(struct child *daemon, int port)
{
    struct delayqd first = {0};
    delayqd_start(&first);
    struct wire *wire = wire_open(first.port);
    wire_ask(wire, "OK a *", "PUT q id=a 1h kept");
    wire_close(wire);
    delayqd_stop(&first);

    signal(SIGIO, SIG_IGN);
    int lease = open(scratch_path(first.data, "0000000001.journal"), O_RDWR | O_CLOEXEC);
    require(fcntl(lease, F_SETLEASE, F_WRLCK) == 0, "cannot take a lease");
    *daemon = spawn(port, first.data, NULL);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (fcntl(lease, F_GETLEASE) == F_WRLCK) {
        require(steady_now_us() < deadline_us, "the replay did not begin");
        pass_time_until(steady_now_us() + US_PER_MS);
    }
    return lease;
}

START_TEST(probes_are_answered_during_a_replay_and_commands_after_it)
{
    struct child daemon;
    int port = free_port(), lease = spawn_into_long_replay(&daemon, port);
    struct web *post = web_open(port), *get = web_open(port);
    web_send_post(post, "", TEXT("GET q a"));
    web_write(get, TEXT("GET /metrics HTTP/1.1\r\n\r\n"));
    expect_probes(port, 503, "*the daemon is starting*");

    close(lease);
    ck_assert_int_eq(web_answer(post), 200);
    require_match(post->body, "*\"kept\"*");
    ck_assert_int_eq(web_answer(get), 200);
    expect_probes(port, 200, "ok\n");
    expect_get(port, "/metrics", SERVICE_NAME, 421, "*--http-host*");
    web_close(post);
    web_close(get);
    expect_clean_end(&daemon, SIGTERM);
    expect_health_check(address_of(port), 1, "delayqd: no health check of 127.0.0.1:*connect*");
}
END_TEST

START_TEST(a_signal_during_the_replay_is_not_lost)
{
    struct child daemon;
    int port = free_port(), lease = spawn_into_long_replay(&daemon, port);
    kill(daemon.pid, SIGTERM);
    expect_get(port, "/readyz", "", 503, "*starting*");
    close(lease);
    expect_clean_end(&daemon, 0);
}
END_TEST

START_TEST(a_daemon_that_stops_is_alive_and_not_ready)
{
    struct site site = {0};
    site_start(&site, STRINGS("--stop-grace", "1h"));
    wire_ask(site.wire, "OK *", "PUT q now x");
    wire_ask(site.wire, "OK", "SUB q");
    long tag = wire_job(site.wire)->tag;
    kill(site.daemon.child.pid, SIGTERM);
    rig_await_log(&site.daemon, "*stopping on SIGTERM*");
    expect_probes(site.port, 503, "*the daemon is stopping*");
    expect_get(site.port, "/v1/queues", "", 503, "*the daemon is stopping*");

    /* One that never asks must not hold the stop up. */
    struct web *silent = web_open(site.port);
    wire_ask(site.wire, "OK", "ACK %ld", tag);
    delayqd_finish(&site.daemon, 0, 0);
    web_close(silent);
    wire_close(site.wire);
}
END_TEST

START_TEST(a_node_that_waits_for_its_database_is_alive_and_not_ready)
{
    int port = free_port();
    g_autofree char *database = g_strdup_printf("DELAYQD_POSTGRES=host=%s", scratch_folder());
    struct child node = spawn(port, scratch_folder(), database);
    g_free(child_await(&node, node.err_path, "*waiting for the database*"));
    struct web *early = web_open(port);
    web_send_post(early, "", TEXT("STATS"));
    expect_probes(port, 503, "*the daemon is starting*");
    expect_clean_end(&node, SIGTERM);
    web_close(early);
}
END_TEST

START_TEST(the_health_check_reaches_a_unix_socket_and_tls)
{
    struct tls_files identity = secure_make_identity("P-256");
    g_autofree char *socket = g_strconcat("unix:", scratch_path(scratch_folder(), "http"), NULL);
    g_autofree char *https = g_strconcat("https://", address_of(free_port()), NULL);
    struct delayqd daemon = {.arguments = STRINGS("--http", socket, "--http", https, "--tls-cert",
                                                  identity.cert, "--tls-key", identity.key)};
    delayqd_start(&daemon);
    expect_health_check(socket, 0, "ok\n");
    expect_health_check(https, 0, "ok\n");
    expect_health_check("", 1, "*no HTTP port*");
    delayqd_stop(&daemon);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, probes_are_answered_during_a_replay_and_commands_after_it);
    tcase_add_test(tests, a_signal_during_the_replay_is_not_lost);
    tcase_add_test(tests, a_daemon_that_stops_is_alive_and_not_ready);
    tcase_add_test(tests, a_node_that_waits_for_its_database_is_alive_and_not_ready);
    tcase_add_test(tests, the_health_check_reaches_a_unix_socket_and_tls);
}
