/* What every client must do. Each scenario is written once, and runs them all side by side. */
#include "tests/chaos/acceptor.h"
#include "tests/languages/drivers.h"
#include "tests/net/secure.h"
#include "tests/support/dice.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/socket.h>

enum { TIMEOUT_MS = 10000, SHORT_TIMEOUT_MS = 1000, LEASE_MS = 30000, SHORT_LEASE_MS = 2000 };
enum { OVER_SHORT_LEASE_US = SHORT_LEASE_MS * US_PER_MS * 3 / 2 };

static struct delayqd daemon_under_test;
static struct drivers drivers;
static struct wire *wire;

static void start_daemon(void)
{
    delayqd_start(&daemon_under_test);
    wire = wire_open(daemon_under_test.port);
}

static void stop_daemon(void)
{
    wire_close(wire);
    delayqd_stop(&daemon_under_test);
}

static void begin(void)
{
    start_daemon();
    drivers_start(&drivers, daemon_under_test.address, TIMEOUT_MS, NULL);
}

static void stop_workers(void)
{
    EACH_DRIVER (driver, &drivers)
        driver_send(driver, "stop");
    EACH_DRIVER (driver, &drivers)
        driver_expect(driver, "stopped");
}

static void end(void)
{
    drivers_finish(&drivers);
    stop_daemon();
}

/* The command has a %s for each driver's queue. */
#define AWAIT_EACH(pattern, command)                                                               \
    EACH_DRIVER (driver, &drivers)                                                                 \
    wire_await(wire, pattern, command, driver->name)

static void start_job(const char *payload, int lease_ms)
{
    drivers_put(&drivers, "a", text_of(payload), "ok");
    drivers_work(&drivers, 2, lease_ms);
    drivers_expect_start(&drivers, "a", 1, text_of(payload));
}

START_TEST(odd_ids_and_any_bytes_arrive_whole)
{
    static char noise[100 * 1000];
    struct dice dice = dice_seeded(1);
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)dice_next(&dice);
    const struct text payloads[] = {
        TEXT("\0\r\nERR x\r\n\n"), {noise, sizeof noise}, TEXT(""), TEXT("\r\n"), TEXT("id=x")};
    const char *const ids[] = {"\"a\\%s\"", "订单\u00a0\u2003🙂", "*", "bytes=3", "replaced"};
    begin();
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        drivers_put(&drivers, ids[i], payloads[i], "ok");
    drivers_work(&drivers, 1, LEASE_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        drivers_expect_start(&drivers, ids[i], 1, payloads[i]);
    AWAIT_EACH("*\"acked\":5,*", "STATS %s");
    stop_workers();
    end();
}
END_TEST

START_TEST(no_argument_can_start_another_command)
{
    begin();
    wire_ask(wire, "OK *", "PUT kept id=a 1h x");
    const char *const *words = STRINGS("a\r\nPURGE kept", "a\nPURGE kept", "a\r");
    for (const char *q = HEX("kept"), *a = HEX("a"); *words; words++) {
        const char *bad = HEX(*words);
        EACH_DRIVER (driver, &drivers) {
            driver_send(driver, "put %s %s x -\nput %s %s x -\nput %s %s x %s", bad, a, q, bad, q,
                        a, bad);
            driver_send(driver, "cancel %s %s\ncancel %s %s", bad, a, q, bad);
            driver_expect(driver, "put invalid\nput invalid\nput invalid");
            driver_expect(driver, "cancel invalid\ncancel invalid");
        }
    }
    /* These would shift the words of the line. */
    EACH_DRIVER (driver, &drivers) {
        driver_send(driver, "cancel %s x\ncancel x %s", HEX("kept a"), HEX("kept a"));
        driver_expect(driver, "cancel invalid\ncancel invalid");
    }
    wire_ask(wire, "OK {\"waiting\":1,\"ready\":0,*", "STATS");
    end();
}
END_TEST

START_TEST(a_handler_decides_its_jobs_fate)
{
    begin();
    const char *const fates[] = {"fail", "retry", "give-up", "snooze"};
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "QUEUE %s backoff=5h", driver->name);
    for (size_t i = 0; i < G_N_ELEMENTS(fates); i++)
        drivers_put(&drivers, fates[i], text_of(fates[i]), "ok");
    drivers_work(&drivers, 1, LEASE_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(fates); i++)
        drivers_expect_start(&drivers, fates[i], 1, text_of(fates[i]));
    stop_workers();
    AWAIT_EACH("*\"waiting\"*\"attempts\":1,\"last_error\":\"*no*QUIT*", "GET %s fail");
    AWAIT_EACH("*\"waiting\"*\"attempts\":1,*", "GET %s retry");
    AWAIT_EACH("*\"dead\"*\"last_error\":\"never\"*", "GET %s give-up");
    AWAIT_EACH("*\"waiting\"*\"attempts\":0,*", "GET %s snooze");
    AWAIT_EACH("*[0,2,0,0]*", "TIMELINE %s span=160m buckets=4");
    end();
}
END_TEST

START_TEST(a_handler_that_blocks_keeps_its_lease)
{
    begin();
    start_job("block", SHORT_LEASE_MS);
    /* This one comes while an event loop cannot read it. */
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "PUT %s id=b 0 x", driver->name);
    pass_time_until(steady_now_us() + OVER_SHORT_LEASE_US);
    drivers_open_gate(&drivers);
    drivers_expect_start(&drivers, "b", 1, TEXT("x"));
    AWAIT_EACH("*\"delivered\":2,\"acked\":2,*", "STATS %s");
    stop_workers();
    end();
}
END_TEST

START_TEST(a_stop_lets_running_jobs_finish_and_starts_no_more)
{
    begin();
    start_job("hold", LEASE_MS);
    EACH_DRIVER (driver, &drivers)
        driver_send(driver, "stop");
    AWAIT_EACH("*\"leased\":1,*\"subscribers\":0,*", "STATS %s");
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "PUT %s id=b 0 x", driver->name);
    drivers_open_gate(&drivers);
    EACH_DRIVER (driver, &drivers) {
        driver_expect(driver, "stopped");
        wire_ask(wire, "*\"ready\":1,*\"delivered\":1,\"acked\":1,*", "STATS %s", driver->name);
    }
    end();
}
END_TEST

START_TEST(a_running_job_outlives_a_crash_of_the_daemon)
{
    begin();
    start_job("hold", LEASE_MS);
    wire_close(wire);
    delayqd_kill(&daemon_under_test);
    start_daemon();
    AWAIT_EACH("*\"leased\":1,*\"subscribers\":1,*", "STATS %s");
    /* Once this has started, the worker has also seen the job before it. */
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "PUT %s id=b 0 x", driver->name);
    drivers_expect_start(&drivers, "b", 1, TEXT("x"));
    drivers_open_gate(&drivers);
    AWAIT_EACH("NOT_FOUND", "GET %s a");
    stop_workers();
    drivers_put(&drivers, "c", TEXT("x"), "ok");
    end();
}
END_TEST

static void begin_with_a_job_by_receipt(void)
{
    static const char *const no_grace[] = {"--stop-grace", "0s", NULL};
    daemon_under_test.arguments = no_grace;
    begin();
    start_job("hold", SHORT_LEASE_MS);
    stop_daemon();
}

START_TEST(a_running_job_outlives_a_clean_restart_and_keeps_its_slot)
{
    begin_with_a_job_by_receipt();
    start_daemon();
    EACH_DRIVER (driver, &drivers) {
        wire_ask(wire, "OK *", "PUT %s id=b 0 hold", driver->name);
        wire_ask(wire, "OK *", "PUT %s id=c 0 x", driver->name);
    }
    drivers_expect_start(&drivers, "b", 1, TEXT("hold"));
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "*\"ready\":1,*\"delivered\":1,*", "STATS %s", driver->name);
    /* Now no slot is free. */
    stop_daemon();
    start_daemon();
    /* Unless they are renewed, the leases run out in this time. */
    pass_time_until(steady_now_us() + OVER_SHORT_LEASE_US);
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "*\"ready\":1,*\"delivered\":0,*", "STATS %s", driver->name);
    drivers_open_gate(&drivers);
    drivers_expect_start(&drivers, "c", 1, TEXT("x"));
    AWAIT_EACH("*\"delivered\":1,\"acked\":3,*", "STATS %s");
    stop_workers();
    end();
}
END_TEST

START_TEST(a_job_that_ends_while_the_daemon_is_down_is_answered_by_its_receipt)
{
    begin_with_a_job_by_receipt();
    drivers_open_gate(&drivers);
    start_daemon();
    AWAIT_EACH("*\"delivered\":0,\"acked\":1,*", "STATS %s");
    stop_workers();
    end();
}
END_TEST

START_TEST(a_client_starts_while_the_daemon_is_down)
{
    delayqd_start(&daemon_under_test);
    delayqd_stop(&daemon_under_test);
    drivers_start(&drivers, daemon_under_test.address, SHORT_TIMEOUT_MS, NULL);
    drivers_work(&drivers, 1, LEASE_MS);
    drivers_put(&drivers, "a", TEXT("x"), "not-sent");
    start_daemon();
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "PUT %s id=b 0 x", driver->name);
    drivers_expect_start(&drivers, "b", 1, TEXT("x"));
    stop_workers();
    end();
}
END_TEST

/* Passes all on, but for the next answer that starts with `cut_at`: of that, all but its end. */
static const char *_Atomic cut_at;

static void relay_and_cut(G_GNUC_UNUSED void *context, int caller)
{
    struct wire *target = wire_open(daemon_under_test.port);
    struct pollfd sides[] = {{caller, POLLIN, 0}, {target->socket, POLLIN, 0}};
    for (bool is_open = true; is_open && poll(sides, 2, -1) > 0;) {
        int from = !sides[0].revents;
        char piece[4096] = "";
        ssize_t size = recv(sides[from].fd, piece, sizeof piece - 1, 0);
        const char *mark = cut_at;
        bool cuts = from == 1 && mark && strstr(piece, mark);
        if (cuts)
            cut_at = NULL;
        is_open = size > 0 &&
                  send(sides[!from].fd, piece, (size_t)size - (cuts ? 4 : 0), MSG_NOSIGNAL) == size;
    }
    wire_close(target);
}

START_TEST(what_is_cut_in_mid_frame_is_not_believed)
{
    start_daemon();
    struct acceptor relay;
    acceptor_start(&relay, relay_and_cut, NULL);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", relay.port);
    drivers_start(&drivers, address, TIMEOUT_MS, NULL);
    EACH_DRIVER (driver, &drivers) {
        const char *queue = HEX(driver->name);
        cut_at = "OK ";
        driver_send(driver, "put %s %s %s -", queue, HEX("a"), HEX("whole"));
        driver_expect(driver, "put unknown");
        if (!driver->is_c) {
            /* With an id of the client's own, a put goes again and still makes one job. */
            cut_at = "OK ";
            driver_send(driver, "put %s - x -", HEX("unnamed"));
            driver_expect(driver, "put ok");
            ck_assert_ptr_null(cut_at);
            wire_ask(wire, "OK 1", "PURGE unnamed");
        }
        cut_at = "JOB ";
        driver_send(driver, "work %s 1 %d", driver->name, LEASE_MS);
        driver_expect(driver, "start %s 2 %s", HEX("a"), HEX("whole"));
    }
    stop_workers();
    drivers_finish(&drivers);
    acceptor_stop(&relay);
    stop_daemon();
}
END_TEST

START_TEST(tokens_tls_sockets_and_lists_reach_the_daemon)
{
    struct tls_files identity = secure_make_identity("P-256");
    g_autofree char *socket = g_strconcat("unix:", scratch_folder(), "/socket", NULL);
    daemon_under_test.arguments =
        STRINGS("--listen", "tls://127.0.0.1:0", "--listen", socket, "--tls-cert", identity.cert,
                "--tls-key", identity.key, "--token-file", rig_write(NULL, TOKEN_A " all\n"));
    start_daemon();
    int port = rig_port_after(&daemon_under_test.child, "tls://127.0.0.1:");
    g_autofree char *list = g_strdup_printf("%s.absent,tls://127.0.0.1:%d", socket, port);
    g_autofree char *other_name = g_strdup_printf("tls://localhost:%d", port);
    g_autofree char *trust = g_strconcat("DELAYQ_CA_FILE=", identity.cert, NULL);
    g_autofree char *token_file = g_strconcat(
        "DELAYQ_TOKEN_FILE=", rig_write(NULL, "\uFEFF# mine\r\n\r\n" TOKEN_A " all\r\n"), NULL);
    const char *token = "DELAYQ_TOKEN=" TOKEN_A;
    const struct {
        const char *server, *const *variables, *outcome;
    } ways[] = {
        {list, STRINGS(trust, token), "ok"},
        {socket, STRINGS(token_file), "ok"},
        {socket, STRINGS("DELAYQ_TOKEN=" TOKEN_B), "refused auth"},
        {list, STRINGS(token), "not-sent"},
        {other_name, STRINGS(trust, token), "not-sent"},
    };
    bool is_reached = strcmp(ways[_i].outcome, "not-sent") != 0;
    drivers_start(&drivers, ways[_i].server, is_reached ? TIMEOUT_MS : SHORT_TIMEOUT_MS,
                  ways[_i].variables);
    /* libdelayq leaves token files to its caller. */
    if (ways[_i].variables[0] == token_file)
        drivers_leave_out_c(&drivers);
    drivers_put(&drivers, "a", TEXT("x"), ways[_i].outcome);
    if (strcmp(ways[_i].outcome, "ok") == 0) {
        drivers_work(&drivers, 1, LEASE_MS);
        drivers_expect_start(&drivers, "a", 1, TEXT("x"));
        stop_workers();
    }
    end();
}
END_TEST

START_TEST(a_worker_leaves_a_frozen_server_for_the_next)
{
    struct delayqd first = {0};
    delayqd_start(&first);
    start_daemon();
    g_autofree char *both = g_strconcat(first.address, ",", daemon_under_test.address, NULL);
    /* So long that only the silence can explain the move. */
    drivers_start(&drivers, both, 60 * 1000, NULL);
    start_job("x", LEASE_MS);
    kill(first.child.pid, SIGSTOP);
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "PUT %s id=b 0 x", driver->name);
    drivers_expect_start(&drivers, "b", 1, TEXT("x"));
    delayqd_kill(&first);
    stop_workers();
    end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, odd_ids_and_any_bytes_arrive_whole);
    tcase_add_test(tests, no_argument_can_start_another_command);
    tcase_add_test(tests, a_handler_decides_its_jobs_fate);
    tcase_add_test(tests, a_handler_that_blocks_keeps_its_lease);
    tcase_add_test(tests, a_stop_lets_running_jobs_finish_and_starts_no_more);
    tcase_add_test(tests, a_running_job_outlives_a_crash_of_the_daemon);
    tcase_add_test(tests, a_running_job_outlives_a_clean_restart_and_keeps_its_slot);
    tcase_add_test(tests, a_job_that_ends_while_the_daemon_is_down_is_answered_by_its_receipt);
    tcase_add_test(tests, a_client_starts_while_the_daemon_is_down);
    tcase_add_test(tests, what_is_cut_in_mid_frame_is_not_believed);
    tcase_add_loop_test(tests, tokens_tls_sockets_and_lists_reach_the_daemon, 0, 5);
    tcase_add_test(tests, a_worker_leaves_a_frozen_server_for_the_next);
}
