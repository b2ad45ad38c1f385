/* The life of an HTTP connection: TLS, pipelines, bounds, hang-ups and stops. */

#include "daemon/io/connections.h"
#include "tests/http/web.h"
#include "tests/support/fake_clock.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <signal.h>

enum { KIB = 1024, MIB = 1024 * 1024 };

static struct site site;

static bool has_ended(struct web *web, int64_t within_us)
{
    return poll_until(&(struct pollfd){web->fd, POLLRDHUP, 0}, 1, steady_now_us() + within_us);
}

static void close_all(struct web **webs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        web_close(webs[i]);
}

START_TEST(pipelined_and_large_requests_are_answered_in_order)
{
    struct tls_files identity = secure_make_identity("P-256");
    site_start(&site, STRINGS("--http", "https://127.0.0.1:0", "--tls-cert", identity.cert,
                              "--tls-key", identity.key));
    int tls_port = rig_port_after(&site.daemon.child, "serving HTTPS on 127.0.0.1:");
    struct web *web = _i ? web_open_tls(tls_port, identity.cert) : web_open(site.port);

    g_autofree char *payload = g_strnfill(MIB, 'x');
    g_autofree char *put = g_strconcat("PUT q id=big 1h ", payload, NULL);
    /* More in all than one request may be. */
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(web_post(web, "", put), i ? 409 : 200);
    web_write(web, TEXT("GET /healthz HTTP/1.1\r\n\r\nGET /metrics HTTP/1.1\r\n\r\n"));
    web_send_post(web, "", TEXT("GET q big"));
    web_send_post(web, "Connection: close\r\n", TEXT("CANCEL q big"));
    for (const char *const *part = STRINGS("ok\n", "delayq_jobs", payload, "late"); *part; part++) {
        ck_assert_int_eq(web_answer(web), 200);
        require(strstr(web->body, *part), "%.99s is not in %.500s", *part, web->body);
    }
    ck_assert_int_eq(web_answer(web), 0);
    web_close(web);

    web = web_open(tls_port);
    ck_assert_int_eq(web_post(web, "", "PUT q 1h x"), 0);
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(a_request_has_a_largest_size)
{
    site_start(&site, STRINGS("--max-payload", "1000"));
    g_autofree char *filler = g_strnfill(200 * KIB, '0');
    static const struct {
        const char *start;
        int status;
    } requests[] = {
        {"POST /command HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n", 413},
        {"GET / HTTP/1.1\r\nLong: ", 400},
        {"POST /command HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        struct web *web = web_open(site.port);
        web_write(web, text_of(requests[i].start));
        web_write(web, (struct text){filler, i == 0 ? 0 : i == 1 ? 17 * KIB : 200 * KIB});
        require(has_ended(web, FIRST_REQUEST_TIMEOUT_S * US_PER_S / 2), "%s stays open",
                requests[i].start);
        ck_assert_int_eq(web_answer(web), requests[i].status);
        web_close(web);
    }
    site_stop(&site);
}
END_TEST

static struct web *start_upload(const char *headers, const char *filler)
{
    struct web *web = web_open(site.port);
    g_autofree char *head =
        g_strdup_printf("POST /command HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n", headers, MIB);
    web_write(web, text_of(head));
    web_write(web, text_of(filler));
    return web;
}

START_TEST(bodies_with_no_token_take_no_room)
{
    site_start(&site,
               STRINGS("--max-memory", "64MiB", "--token-file", rig_write(NULL, TOKEN_A " all\n")));
    g_autofree char *filler = g_strnfill(300 * KIB, 'x');
    struct web *uploads[150];
    for (size_t i = 0; i < G_N_ELEMENTS(uploads); i++)
        uploads[i] = start_upload("", filler);

    g_autofree char *put = g_strdup_printf("PUT q 1h %0*d", MIB, 0);
    struct web *web = web_open(site.port);
    for (int i = 0; i < 3; i++)
        ck_assert_int_eq(web_post(web, "Authorization: Bearer " TOKEN_A "\r\n", put), 200);
    ck_assert_int_eq(web_answer(uploads[G_N_ELEMENTS(uploads) - 1]), 401);
    web_close(web);
    close_all(uploads, G_N_ELEMENTS(uploads));
    site_stop(&site);
}
END_TEST

/* 64 MiB of memory leaves 4 MiB for unfinished input, on all ports together. */
START_TEST(unfinished_uploads_share_a_bound_and_stalled_ones_make_way)
{
    site_start(&site, STRINGS("--max-memory", "64MiB"));
    g_autofree char *filler = g_strnfill(MIB - 8 * KIB, 'x');
    struct web *small = web_open(site.port), *uploads[5];
    struct pollfd answers[G_N_ELEMENTS(uploads)];
    web_write(small, TEXT("GET /healthz HTTP/1.1\r\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(uploads); i++) {
        uploads[i] = start_upload("", filler);
        answers[i] = (struct pollfd){uploads[i]->fd, POLLIN, 0};
    }
    ck_assert(poll_until(answers, G_N_ELEMENTS(answers), steady_now_us() + PATIENCE_US));
    size_t refused = 0;
    while (!answers[refused].revents)
        refused++;
    ck_assert_int_eq(web_answer(uploads[refused]), 507);
    web_write(small, TEXT("\r\n"));
    ck_assert_int_eq(web_answer(small), 200);
    web_close(small);

    g_autofree char *put = g_strconcat("PUT q 1h ", filler, NULL);
    int64_t deadline_us = steady_now_us() + FIRST_REQUEST_TIMEOUT_S * US_PER_S;
    for (int status = 507; status != 200; pass_time_until(steady_now_us() + 100 * US_PER_MS)) {
        require(status == 507 && steady_now_us() < deadline_us, "a PUT still gets %d", status);
        struct web *web = web_open(site.port);
        status = web_post(web, "", put);
        web_close(web);
    }
    close_all(uploads, G_N_ELEMENTS(uploads));
    site_stop(&site);
}
END_TEST

START_TEST(unread_answers_count_with_the_protocol_ports_until_they_are_closed)
{
    /* In JSON each byte takes six: far more than the limit of 4 MiB and the kernel's buffers. */
    site_start(&site, STRINGS("--max-memory", "64MiB", "--max-payload", "3MiB"));
    g_autofree char *payload = g_strnfill(3 * MIB, '\x01');
    wire_ask(site.wire, "OK *", "PUT q id=big bytes=%d 1h\r\n%s", 3 * MIB, payload);
    wire_ask(site.wire, "OK *", "PUT q id=page 1h %0*d", 8 * KIB, 0);
    struct web *deaf = web_open(site.port);
    web_send_post(deaf, "", TEXT("GET q big"));
    ck_assert_int_eq(web_head(deaf), 200);
    wire_ask(site.wire, "ERR full *", "GET q page");
    struct child *child = &site.daemon.child;
    g_free(child_await(child, child->err_path, "*closing a stalled HTTP connection*"));
    wire_ask(site.wire, "OK {*", "GET q page");
    web_close(deaf);
    site_stop(&site);
}
END_TEST

/* Send more of an endless run of requests, as far as the socket takes it now. */
static void send_more_requests(struct web *web, size_t *total)
{
    static const char request[] = "GET /healthz HTTP/1.1\r\n\r\n";
    static char run[1000 * (sizeof request - 1)];
    for (size_t at = 0; !run[sizeof run - 1]; at++)
        run[at] = request[at % strlen(request)];
    size_t at = *total % sizeof run;
    ssize_t sent = send(web->fd, run + at, sizeof run - at, MSG_DONTWAIT);
    ck_assert(sent >= 0 || errno == EAGAIN);
    *total += (size_t)MAX(sent, 0);
}

START_TEST(a_client_that_reads_no_answers_is_held_back)
{
    enum { ANSWERS = 16, SENT_BYTES_MAX = 64 * MIB, QUIET_US = 200 * 1000 };
    site_start(&site, NULL);
    g_autofree char *payload = g_strnfill(MIB, 'x');
    wire_ask(site.wire, "OK *", "PUT q id=big 1h %s", payload);
    struct web *web = web_open(site.port);
    for (int i = 0; i < ANSWERS; i++)
        web_send_post(web, "", TEXT("GET q big"));

    size_t total = 0;
    while (total < SENT_BYTES_MAX &&
           poll_until(&(struct pollfd){web->fd, POLLOUT, 0}, 1, steady_now_us() + QUIET_US))
        send_more_requests(web, &total);
    ck_assert_uint_lt(total, SENT_BYTES_MAX);
    for (int i = 0; i <= ANSWERS; i++)
        ck_assert_int_eq(web_answer(web), 200);
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(a_pipeline_is_read_only_as_fast_as_it_is_answered)
{
    enum { ANSWERS = 2000, SENT_BYTES_MAX = 2 * MIB };
    site_start(&site, NULL);
    struct web *web = web_open(site.port);
    setsockopt(web->fd, SOL_SOCKET, SO_SNDBUF, &(int){64 * KIB}, sizeof(int));
    size_t total = 0;
    for (int i = 0; i < ANSWERS; i++) {
        send_more_requests(web, &total);
        ck_assert_int_eq(web_answer(web), 200);
    }
    ck_assert_uint_lt(total, SENT_BYTES_MAX);
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(many_connections_are_served_at_once)
{
    site_start(&site, NULL);
    struct web *webs[600];
    for (size_t i = 0; i < G_N_ELEMENTS(webs); i++)
        webs[i] = web_open(site.port);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < G_N_ELEMENTS(webs); i++)
            web_send_post(webs[i], "", TEXT("PUT q 1h x"));
        for (size_t i = 0; i < G_N_ELEMENTS(webs); i++)
            ck_assert_int_eq(web_answer(webs[i]), 200);
    }
    close_all(webs, G_N_ELEMENTS(webs));
    site_stop(&site);
}
END_TEST

START_TEST(at_max_connections_idle_ones_make_way)
{
    struct fake_clock clock = fake_clock_create(FAKE_ALL_CLOCKS);
    site.daemon.variables = clock.variables;
    site_start(&site, STRINGS("--max-connections", "3"));
    wire_ask(site.wire, "OK", "PING");
    struct web *idle[HTTP_CONNECTIONS_RESERVED + 2];
    for (size_t i = 0; i < G_N_ELEMENTS(idle); i++)
        idle[i] = web_open(site.port);
    ck_assert_int_eq(web_post(idle[G_N_ELEMENTS(idle) - 1], "", "PING"), 200);

    fake_clock_step(&clock, 1);
    struct wire *wires[2];
    for (size_t i = 0; i < G_N_ELEMENTS(wires); i++) {
        wires[i] = wire_open(site.daemon.port);
        wire_ask(wires[i], "OK", "PING");
        ck_assert_int_eq(web_answer(idle[i]), 0);
    }
    /* The reserved ones are HTTP's alone. */
    struct wire *refused = wire_open(site.daemon.port);
    wire_expect(refused, "ERR full *--max-connections*");
    wire_close(refused);
    struct web *web = web_open(site.port);
    ck_assert_int_eq(web_get(web, "/healthz", ""), 200);
    ck_assert_int_eq(web_answer(idle[2]), 0);
    web_close(web);

    /* Those that have only just come keep their places. */
    struct web *more[HTTP_CONNECTIONS_RESERVED + 1];
    kill(site.daemon.child.pid, SIGSTOP);
    for (size_t i = 0; i < G_N_ELEMENTS(more); i++)
        more[i] = web_open(site.port);
    kill(site.daemon.child.pid, SIGCONT);
    ck_assert_int_eq(web_answer(more[G_N_ELEMENTS(more) - 1]), 507);
    require_match(more[G_N_ELEMENTS(more) - 1]->body, "{\"error\":\"full\",*--max-connections*");
    close_all(more, G_N_ELEMENTS(more));
    close_all(idle, G_N_ELEMENTS(idle));
    wire_close(wires[0]);
    wire_close(wires[1]);
    site_stop(&site);
}
END_TEST

START_TEST(a_prober_with_no_token_keeps_its_connection)
{
    struct fake_clock clock = fake_clock_create(FAKE_ALL_CLOCKS);
    site.daemon.variables = clock.variables;
    site_start(&site, STRINGS("--token-file", rig_write(NULL, TOKEN_A " all\n")));
    wire_ask(site.wire, "OK", "AUTH " TOKEN_A);
    struct web *web = web_open(site.port);
    for (int probe = 0; probe < 4; probe++) {
        ck_assert_int_eq(web_get(web, "/healthz", ""), 200);
        wire_ask(site.wire, "OK", "PING");
        fake_clock_step(&clock, AUTH_TIMEOUT_S * 6 / 10);
        wire_ask(site.wire, "OK", "PING");
    }
    fake_clock_step(&clock, AUTH_TIMEOUT_S * 6 / 10);
    wire_ask(site.wire, "OK", "PING");
    ck_assert(has_ended(web, US_PER_S));
    ck_assert_int_eq(web_answer(web), 0);
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(a_trickle_does_not_buy_time)
{
    struct fake_clock clock = fake_clock_create(FAKE_ALL_CLOCKS);
    site.daemon.variables = clock.variables;
    site_start(&site, NULL);
    struct web *slow = web_open(site.port), *trusted = web_open(site.port);
    web_write(slow, TEXT("GET / HTTP/1.1\r\nSlow: "));
    ck_assert_int_eq(web_post(trusted, "", "PING"), 200);
    for (int step = 0; step < 2; step++) {
        ck_assert(!has_ended(slow, 0));
        fake_clock_step(&clock, FIRST_REQUEST_TIMEOUT_S * 6 / 10);
        web_write(slow, TEXT("x"));
        wire_ask(site.wire, "OK", "PING");
    }
    ck_assert(has_ended(slow, US_PER_S));
    ck_assert_int_eq(web_post(trusted, "", "PING"), 200);
    /* The idle time starts just after the response is sent, and so before this is answered. */
    wire_ask(site.wire, "OK", "PING");
    fake_clock_step(&clock, 80);
    wire_ask(site.wire, "OK", "PING");
    ck_assert(has_ended(trusted, PATIENCE_US));
    web_close(slow);
    web_close(trusted);
    site_stop(&site);
}
END_TEST

START_TEST(clients_that_vanish_leave_nothing_behind)
{
    site_start(&site, NULL);
    for (int i = 0; i < 40; i++) {
        struct web *web = web_open(site.port);
        if (i % 4 == 0)
            web_write(web, TEXT("GET /metrics HTTP/1.1\r\n\r\n"));
        if (i % 4 == 1)
            web_send_post(web, "", TEXT("PUT q 1h x"));
        if (i % 4 == 2)
            web_write(web, TEXT("nonsense\r\n\r\n"));
        struct linger reset = {.l_onoff = i % 3 == 0};
        setsockopt(web->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
        web_close(web);
    }
    struct web *web = web_open(site.port);
    ck_assert_int_eq(web_get(web, "/healthz", ""), 200);
    wire_await(site.wire, "OK *\"connections\":1,*", "STATS");
    web_close(web);
    site_stop(&site);
}
END_TEST

START_TEST(a_stop_answers_exactly_the_commands_that_it_took)
{
    site_start(&site, STRINGS("--stop-grace", "1h"));
    struct web *idle = web_open(site.port), *webs[16];
    ck_assert_int_eq(web_post(idle, "", "PING"), 200);
    for (size_t i = 0; i < G_N_ELEMENTS(webs); i++) {
        webs[i] = web_open(site.port);
        for (int put = 0; put < 50; put++)
            web_send_post(webs[i], "", TEXT("PUT q 1h x"));
    }
    ck_assert_int_eq(web_answer(webs[0]), 200);
    site_stop(&site);

    long answered = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(webs); i++)
        while (web_answer(webs[i]) == 200)
            answered++;
    close_all(webs, G_N_ELEMENTS(webs));
    web_close(idle);
    site_start(&site, NULL);
    ck_assert_int_eq(member_number(wire_json(site.wire, "STATS"), "waiting"), answered);
    site_stop(&site);
}
END_TEST

START_TEST(a_stop_lets_a_batch_finish)
{
    enum { JOBS = 10000 };
    site_start(&site, STRINGS("--stop-grace", "1h"));
    g_autoptr(GString) batch = g_string_new("");
    for (int i = 0; i < JOBS; i++)
        g_string_append(batch, i ? ",{\"when\":\"1h\"}" : "[{\"when\":\"1h\"}");
    struct web *web = web_open(site.port);
    web_send(web, "POST /v1/queues/q/jobs", "", text_of(g_string_append(batch, "]")->str));
    while (!member_number(wire_json(site.wire, "STATS"), "put"))
        ;
    kill(site.daemon.child.pid, SIGTERM);
    ck_assert_int_eq(web_answer(web), 200);
    json_auto_t *results = json_loads(web->body, 0, NULL);
    ck_assert_int_eq(member_number(json_array_get(results, JOBS - 1), "status"), 201);
    web_close(web);
    wire_close(site.wire);
    delayqd_finish(&site.daemon, 0, 0);
}
END_TEST

START_TEST(an_unknown_outcome_gets_no_answer)
{
    site_start(&site, NULL);
    struct web *web = web_open(site.port);
    g_autofree char *pid = g_strdup_printf("%d", site.daemon.child.pid);
    struct child strace = child_start(STRINGS("strace", "-f", "-p", pid, "--trace=fsync,fdatasync",
                                              "--inject=fsync,fdatasync:error=EIO"),
                                      NULL);
    g_free(child_await(&strace, strace.err_path, "*attached*"));
    ck_assert_int_eq(web_post(web, "", "PUT q 1h x"), 0);
    struct outcome outcome = child_finish(&site.daemon.child, 0);
    require_match(outcome.err, "*Input/output error*");
    require(outcome.status == 1 && !strstr(outcome.err, "AddressSanitizer"), "%.3000s",
            outcome.err);
    remove_tree(site.daemon.child.err_path);
    outcome_deinit(&outcome);
    web_close(web);
    wire_close(site.wire);
}
END_TEST

START_TEST(a_full_daemon_says_so)
{
    site_start(&site, STRINGS("--max-memory", "32MiB"));
    enum { QUEUES = 8000 };
    for (int i = 0; i < QUEUES; i++)
        wire_send(site.wire, "PUT q%d 1h x", i);
    for (int i = 0; i < QUEUES; i++)
        wire_expect(site.wire, "*");
    struct web *web = web_open(site.port);
    web_expect(web, "PUT q 1h x", 507, "{\"error\":\"full\",*--max-memory*");
    web_call(web, "POST /v1/queues/q/jobs", "[{\"when\":\"1h\"},{\"when\":\"1h\"}]", 200,
             "[{\"error\":\"full\",*507},{\"error\":\"full\",*507}]");
    ck_assert_int_eq(web_get(web, "/metrics", ""), 200);
    web_close(web);
    site_stop(&site);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, pipelined_and_large_requests_are_answered_in_order, 0, 2);
    tcase_add_test(tests, a_request_has_a_largest_size);
    tcase_add_test(tests, bodies_with_no_token_take_no_room);
    tcase_add_test(tests, unfinished_uploads_share_a_bound_and_stalled_ones_make_way);
    tcase_add_test(tests, unread_answers_count_with_the_protocol_ports_until_they_are_closed);
    tcase_add_test(tests, a_client_that_reads_no_answers_is_held_back);
    tcase_add_test(tests, a_pipeline_is_read_only_as_fast_as_it_is_answered);
    tcase_add_test(tests, many_connections_are_served_at_once);
    tcase_add_test(tests, at_max_connections_idle_ones_make_way);
    tcase_add_test(tests, a_prober_with_no_token_keeps_its_connection);
    tcase_add_test(tests, a_trickle_does_not_buy_time);
    tcase_add_test(tests, clients_that_vanish_leave_nothing_behind);
    tcase_add_test(tests, a_stop_answers_exactly_the_commands_that_it_took);
    tcase_add_test(tests, a_stop_lets_a_batch_finish);
    tcase_add_test(tests, an_unknown_outcome_gets_no_answer);
    tcase_add_test(tests, a_full_daemon_says_so);
}
