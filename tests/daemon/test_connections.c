/* Lines, pipelines and the ways in which a connection ends. */
#include "tests/daemon/scene.h"

#include <sys/socket.h>

START_TEST(lines_are_read_as_people_type_them)
{
    wire_write(
        producer,
        TEXT("\xEF\xBB\xBFping\n\n\r\n  \t\r\npUt \t q  ID=\"a\"\tIf-Exists=REPLACE  NOW x\n"));
    wire_expect(producer, "OK");
    wire_expect(producer, "OK a *");
    for (const char *byte = "PUT q id=b bytes=3 1h\r\na\nb\r\n"; *byte; byte++) {
        wire_write(producer, (struct text){byte, 1});
        work("OK", "PING");
    }
    wire_expect(producer, "OK b *");
    ask("OK *\"payload\":\"a\\nb\"*", "get q b");
    ask("ERR unknown *CANCEL*", "CANCLE q a");
    ask("ERR syntax *", "CANCEL q");
    wire_write(producer, TEXT("QUIT\r\nCANCEL q a\r\n"));
    wire_expect(producer, "OK");
    wire_expect_end(producer);
    work("OK {*", "GET q a");
}
END_TEST

START_TEST(help_covers_every_command)
{
    for (const char *const *verb =
             STRINGS("PUT", "CANCEL", "MOVE", "GET", "LIST", "QUEUES", "STATS", "SUB", "UNSUB",
                     "ACK", "NACK", "TOUCH", "RELEASE", "QUEUE", "PAUSE", "RESUME", "REVIVE",
                     "PURGE", "PING", "HELP", "QUIT");
         *verb; verb++) {
        for (int overview = 0; overview < 2; overview++) {
            bool named = false;
            for (ask("# *", "HELP %s", overview ? "" : *verb); !g_str_equal(producer->reply, "OK");
                 wire_expect(producer, "*")) {
                require_match(producer->reply, "# *");
                named |= strstr(producer->reply, *verb) != NULL;
            }
            ck_assert_msg(named, "HELP leaves out %s", *verb);
        }
    }
}
END_TEST

START_TEST(pipelined_replies_come_in_order)
{
    enum { ROUNDS = 300 };
    struct buffer lines = {0};
    for (int i = 0; i < ROUNDS; i++)
        buffer_printf(&lines, "PUT q id=a 1h %d\nPING\nGET q a\nOOPS\nLIST q\nPURGE q\nGET q a\n",
                      i);
    wire_write(producer, buffer_text(&lines));
    buffer_deinit(&lines);
    for (int i = 0; i < ROUNDS; i++) {
        g_autofree char *job = g_strdup_printf("OK {*\"payload\":\"%d\"*", i);
        for (const char *const *reply = STRINGS("OK a *", "OK", job, "ERR unknown *",
                                                "OK {\"jobs\":[{*", "OK 1", "NOT_FOUND*");
             *reply; reply++)
            wire_expect(producer, *reply);
    }
}
END_TEST

START_TEST(what_is_too_big_is_skipped_with_one_error)
{
    g_autofree char *big = letters(3 * PAYLOAD_BYTES_DEFAULT, 0);
    ask("ERR too_big *", "PUT q 1h %s", big);
    ask("ERR too_big *", "PUT q 1h %.*s", PAYLOAD_BYTES_DEFAULT + 1, big);
    ask("ERR too_big *", "GET q %.*s", LINE_BYTES_MAX, big);
    ask("OK *", "PUT q 1h %.*s", PAYLOAD_BYTES_DEFAULT, big);
    expect_stats("q", "waiting=1");
}
END_TEST

START_TEST(announced_bytes_are_never_run_as_commands)
{
    ask("OK *", "PUT q id=a 1h x");
    for (const char *const *words =
             STRINGS("q nonsense=1", "q*", "q attempts=0", "q tz=Nowhere/Land");
         *words; words++) {
        send_counted_put(producer, *words, "1h", TEXT("PURGE q\r\nPURGE q"));
        wire_expect(producer, "ERR *");
    }
    g_autoptr(GString) big = g_string_new("");
    while (big->len <= PAYLOAD_BYTES_DEFAULT)
        g_string_append(big, "PURGE q\n");
    send_counted_put(producer, "q", "1h", text_of(big->str));
    wire_expect(producer, "ERR too_big *");
    work("OK {*", "GET q a");
}
END_TEST

START_TEST(a_half_closed_connection_gets_all_its_replies)
{
    ask("OK *", "PUT held id=a now x");
    work("OK", "SUB held");
    expect_job("a", 1);
    for (int i = 0; i < 500; i++)
        wire_send(worker, "PUT q 1h x");
    wire_write(worker, TEXT("PURGE q state=dead\nLIST q limit=1\nPUT q 1h cut sho"));
    shutdown(worker->socket, SHUT_WR);
    for (int i = 0; i < 500; i++)
        wire_expect(worker, "OK *");
    wire_expect(worker, "OK 0");
    wire_expect(worker, "OK {*");
    wire_expect(worker, "ERR syntax *");
    wire_expect_end(worker);
    await_state("held", "a", "ready");
    expect_stats("", "waiting=500 subscribers=0");
}
END_TEST

START_TEST(a_web_page_cannot_send_commands)
{
    g_autofree char *path = letters(2 * PAYLOAD_BYTES_DEFAULT, 0);
    g_autofree char *long_request = g_strdup_printf("POST /%s HTTP/1.1", path);
    for (const char *const *start = STRINGS("POST / HTTP/1.1", "GET / HTTP/1.1", "PUT /q HTTP/1.1",
                                            "Host: localhost", long_request);
         *start; start++) {
        replace_worker();
        wire_send(worker, "%s\r\n\r\nPUT q 1h x", *start);
        while (wire_reply_or_end(worker))
            require_match(worker->reply, "ERR *");
    }
    expect_stats("", "put=0");
}
END_TEST

START_TEST(a_subscriber_that_does_not_read_stalls_nobody)
{
    enum { JOBS = 160, PAYLOAD_BYTES = 256 * 1024 };
    struct wire *slow = wire_open(server.port);
    wire_ask(slow, "OK", "SUB big prefetch=%d lease=1h", JOBS);
    for (int i = 0; i < JOBS; i++) {
        g_autofree char *payload = letters(PAYLOAD_BYTES, i);
        send_counted_put(producer, "big", "now", text_of(payload));
        wire_expect(producer, "OK *");
    }
    work("OK", "SUB q");
    ask("OK *", "PUT q id=a 1ms x");
    expect_jobs("a");
    expect_daemon_to_sleep(100000);
    /* What the socket cannot take stays on disk. */
    ck_assert_int_gt(member_number(wire_json(producer, "STATS big"), "ready"), JOBS / 2);

    for (int i = 0; i < JOBS; i++) {
        g_autofree char *payload = letters(PAYLOAD_BYTES, i);
        ck_assert(g_str_equal(wire_job(slow)->payload, payload));
    }
    wire_close(slow);
}
END_TEST

START_TEST(a_client_that_does_not_read_its_replies_is_held_back)
{
    enum { GETS = 200 };
    g_autofree char *payload = letters(256 * 1024, 0);
    ask("OK *", "PUT q id=big 1h %s", payload);
    for (int i = 0; i < GETS; i++)
        wire_send(worker, "GET q big");
    wire_send(worker, "PUT q id=last 1h x");
    expect_daemon_to_sleep(100000);
    ask("NOT_FOUND*", "GET q last");
    for (int i = 0; i < GETS; i++)
        wire_expect(worker, "OK {*");
    wire_expect(worker, "OK last *");
}
END_TEST

START_TEST(clients_that_vanish_in_mid_command_leave_nothing_behind)
{
    ask_many(2000, "OK *", "PUT big 1h x");
    for (const char *const *words =
             STRINGS("PUT q bytes=9 1h\nabc", "PUT q 1h", "LIST big prefix=none\nPING\n",
                     "SUB big*\nPURGE big\nPING\n");
         *words; words++) {
        wire_write(worker, text_of(*words));
        replace_worker();
    }
    wire_await(producer, "*\"purged\":2000,*", "STATS");
    wire_await(producer, "*\"connections\":2,*", "STATS");
    expect_stats("", "waiting=0 subscribers=0");
}
END_TEST

START_TEST(nc_can_pipe_a_script)
{
    g_autofree char *port = g_strdup_printf("%d", server.port);
    struct outcome nc = child_run(STRINGS("nc", "-N", "127.0.0.1", port), NULL,
                                  TEXT("PUT q id=a @4000000000 第0次\nCANCEL q a\nPING\n"));
    ck_assert_int_eq(nc.status, 0);
    ck_assert_str_eq(nc.out, "OK a 4000000000000\r\nOK\r\nOK\r\n");
    outcome_deinit(&nc);
}
END_TEST

START_TEST(telnet_can_hold_a_conversation)
{
    g_autofree char *port = g_strdup_printf("%d", server.port);
    struct child telnet = child_start(STRINGS("telnet", "127.0.0.1", port), NULL);
    child_write(&telnet, TEXT("PUT q id=a 10ms hello\nSUB q\n"));
    g_free(child_await(&telnet, telnet.out_path, "*OK a *OK*JOB 1 q a * 1 5*hello*"));
    child_write(&telnet, TEXT("ACK 1\nQUIT\n"));
    struct outcome outcome = child_finish(&telnet, 0);
    require_match(outcome.out, "*hello*OK*OK*");
    ck_assert_ptr_null(strstr(outcome.out, "ERR"));
    outcome_deinit(&outcome);
    expect_stats("", "acked=1");
}
END_TEST

START_TEST(control_keys_in_telnet_do_not_leave_a_dead_screen)
{
    /* Ctrl-C: telnet shows nothing more until its timing mark is answered. */
    wire_write(producer, TEXT("\xFF\xF4\xFF\xFD\x06"));
    wire_write(producer, TEXT("PING\r\0"));
    wire_expect(producer, "\xFF\xFB\x06OK");
    wire_write(producer, TEXT("\x04"));
    while (wire_reply_or_end(producer))
        require_match(producer->reply, "OK");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, lines_are_read_as_people_type_them);
    tcase_add_test(tests, help_covers_every_command);
    tcase_add_test(tests, pipelined_replies_come_in_order);
    tcase_add_test(tests, what_is_too_big_is_skipped_with_one_error);
    tcase_add_test(tests, announced_bytes_are_never_run_as_commands);
    tcase_add_test(tests, a_half_closed_connection_gets_all_its_replies);
    tcase_add_test(tests, a_web_page_cannot_send_commands);
    tcase_add_test(tests, a_subscriber_that_does_not_read_stalls_nobody);
    tcase_add_test(tests, a_client_that_does_not_read_its_replies_is_held_back);
    tcase_add_test(tests, clients_that_vanish_in_mid_command_leave_nothing_behind);
    tcase_add_test(tests, nc_can_pipe_a_script);
    tcase_add_test(tests, telnet_can_hold_a_conversation);
    tcase_add_test(tests, control_keys_in_telnet_do_not_leave_a_dead_screen);
}
