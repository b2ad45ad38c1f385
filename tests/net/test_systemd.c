/* The test plays systemd: it holds the sockets, and hears the notices. */

#include "tests/net/secure.h"
#include "tests/support/suite.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct delayqd server;
static int notices = -1;

/* Returns the variable that names it. */
static const char *open_notify_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, scratch_path(scratch_folder(), "notify"), sizeof address.sun_path);
    notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(notices, (struct sockaddr *)&address, sizeof address), 0);
    g_autofree char *variable = g_strconcat("NOTIFY_SOCKET=", address.sun_path, NULL);
    return g_intern_string(variable);
}

/* Empty if none comes in this time. */
static const char *notice_within(int64_t patience_us)
{
    static char notice[4096];
    struct pollfd readable = {.fd = notices, .events = POLLIN};
    ssize_t size = poll_until(&readable, 1, steady_now_us() + patience_us)
                       ? recv(notices, notice, sizeof notice - 1, 0)
                       : 0;
    notice[MAX(size, 0)] = '\0';
    return notice;
}

/* Passes over any that match `skipped`. */
static const char *expect_notice(const char *pattern, const char *skipped)
{
    const char *notice = notice_within(PATIENCE_US);
    while (skipped && g_pattern_match_simple(skipped, notice))
        notice = notice_within(PATIENCE_US);
    require_match(notice, pattern);
    return notice;
}

#define PLEA "STATUS=*\nEXTEND_TIMEOUT_USEC=30000000"

START_TEST(a_start_gets_time_only_while_it_works_and_then_the_watchdog_is_fed)
{
    const char *slow = scratch_path(scratch_folder(), "tokens");
    ck_assert_int_eq(mkfifo(slow, 0600), 0);
    server.child = child_start(STRINGS(built_program("delayqd"), "--listen", "127.0.0.1:0",
                                       "--data", scratch_folder(), "--token-file", slow),
                               STRINGS(open_notify_socket(), "WATCHDOG_USEC=100000"));
    int writer = open(slow, O_WRONLY | O_CLOEXEC);
    expect_notice(PLEA, NULL);
    /* It waits for the file, and so falls silent. */
    for (int count = 0; notice_within(1200 * US_PER_MS)[0]; count++)
        ck_assert_int_lt(count, 3);
    dprintf(writer, TOKEN_A " all\n");
    expect_notice(PLEA, NULL);

    close(writer);
    expect_notice("READY=1\n*", PLEA);
    for (int i = 0; i < 3; i++)
        expect_notice("WATCHDOG=1", NULL);
    close(notices);
    delayqd_stop(&server);
}
END_TEST

START_TEST(reloads_and_the_stop_are_announced)
{
    const char *config = rig_write(NULL, "stop-grace = 10m");
    server.arguments = STRINGS("--config", config);
    server.variables = STRINGS(open_notify_socket());
    delayqd_start(&server);
    expect_notice("READY=1\n*", PLEA);

    int64_t asked_at_us = g_get_monotonic_time();
    kill(server.child.pid, SIGHUP);
    const char *notice = expect_notice("RELOADING=1\nMONOTONIC_USEC=*", NULL);
    int64_t began_at_us = strtoll(strrchr(notice, '=') + 1, NULL, 10);
    ck_assert(asked_at_us <= began_at_us && began_at_us <= g_get_monotonic_time());
    expect_notice("READY=1\nSTATUS=Serving", NULL);

    rig_write(config, "token-file = /nonexistent");
    kill(server.child.pid, SIGHUP);
    expect_notice("RELOADING=1\n*", NULL);
    expect_notice("READY=1\nSTATUS=Serving with the old settings: /nonexistent*", NULL);

    delayqd_stop(&server);
    notice = expect_notice("STOPPING=1\n*EXTEND_TIMEOUT_USEC=*", NULL);
    ck_assert_int_gt(strtoll(strrchr(notice, '=') + 1, NULL, 10), 600 * US_PER_S);
}
END_TEST

static int hold_socket(in_addr_t host, int *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(host)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 16) == 0);
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    *port = ntohs(address.sin_port);
    return fd;
}

static void die_with_the_test(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void activate(const int *sockets, size_t count, const char *names, const char *config)
{
    static const int places[] = {3, 4, 5, 6};
    g_autofree char *script =
        g_strdup_printf("LISTEN_PID=$$ LISTEN_FDS=%zu LISTEN_FDNAMES=%s exec \"$@\"", count, names);
    server.data = server.data ? server.data : scratch_folder();
    const char *log = rig_write(NULL, "%s", "");
    server.child = (struct child){.name = "delayqd", .input = -1, .out_path = log, .err_path = log};
    int log_fd = open(log, O_WRONLY | O_APPEND | O_CLOEXEC);
    ck_assert(g_spawn_async_with_pipes_and_fds(
        NULL,
        STRINGS("/bin/sh", "-c", script, "sh", built_program("delayqd"), "--data", server.data,
                "--config", config),
        STRINGS("LC_ALL=C"), G_SPAWN_DO_NOT_REAP_CHILD, die_with_the_test, NULL, -1, log_fd, log_fd,
        sockets, places, count, &server.child.pid, NULL, NULL, NULL, NULL));
    close(log_fd);
    scratch_show_if_left(log);
}

START_TEST(sockets_are_served_by_name_and_clients_wait_through_a_restart)
{
    int ports[4], sockets[4];
    for (int i = 0; i < 4; i++)
        sockets[i] = hold_socket(INADDR_LOOPBACK, &ports[i]);
    struct tls_files files = secure_make_identity("P-256");
    /* An address that systemd holds is not bound again. */
    const char *config = rig_write(NULL,
                                   "tls-cert = %s\ntls-key = %s\nhttp = 127.0.0.1:%d\n"
                                   "listen = 127.0.0.1:%d",
                                   files.cert, files.key, ports[0], ports[1]);
    for (int run = 0; run < 2; run++) {
        struct wire *early = wire_open(ports[1]);
        wire_send(early, "PUT q id=a 1h x");
        activate(sockets, 4, "http:delayqd.socket:tls:https", config);
        wire_expect(early, run ? "EXISTS a *" : "OK a *");
        wire_close(early);
        ck_assert_int_eq(rig_post(wire_open(ports[0]), NULL, "GET q a"), 200);
        secure_require_service(ports[2], ports[3], files.cert);
        delayqd_stop(&server);
    }
}
END_TEST

START_TEST(a_passed_socket_replaces_the_default_and_obeys_the_same_rule)
{
    int port, local = hold_socket(INADDR_LOOPBACK, &port);
    activate(&local, 1, "delayqd.socket", rig_write(NULL, "# none"));
    ck_assert_int_eq(rig_port_after(&server.child, "listening on 127.0.0.1:"), port);
    g_autofree char *log = file_contents(server.child.err_path, NULL);
    require(!strstr(log, "taking commands"), "%s", log);
    delayqd_stop(&server);

    int sockets[] = {local, hold_socket(INADDR_ANY, &port)};
    activate(sockets, 2, "delayqd.socket:http", rig_write(NULL, "# none"));
    struct outcome outcome = child_finish(&server.child, 0);
    ck_assert_int_eq(outcome.status, 1);
    require_match(outcome.err, "*0.0.0.0:* is open to other machines*--make-token*");
    outcome_deinit(&outcome);
    unlink(server.child.err_path);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_start_gets_time_only_while_it_works_and_then_the_watchdog_is_fed);
    tcase_add_test(tests, reloads_and_the_stop_are_announced);
    tcase_add_test(tests, sockets_are_served_by_name_and_clients_wait_through_a_restart);
    tcase_add_test(tests, a_passed_socket_replaces_the_default_and_obeys_the_same_rule);
}
