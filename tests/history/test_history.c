/* History and notices, on the real daemon. The simulator takes them through crashes. */

#include "tests/client/cli.h"
#include "tests/history/events.h"
#include "tests/ops/folders.h"
#include "tests/webhook/receiver.h"

#include <signal.h>
#include <sys/stat.h>

#define TRACE "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
/* Makes events large, so that few fill a file. */
#define LONG "-" TRACE TRACE TRACE "-"

static void expect_member(const json_t *events, size_t at, const char *name, const char *pattern)
{
    g_autofree char *json =
        json_dumps(json_object_get(json_array_get(events, at), name), JSON_ENCODE_ANY);
    require(json, "event %zu has no %s", at, name);
    require_match(json, pattern);
}

START_TEST(every_kind_of_event_is_told_and_outlives_a_restart)
{
    scene_begin();
    work("OK", "SUB q");
    ask("OK *",
        "PUT q id=a group=g header=\"TraceParent: " TRACE "\" header=\"Key: secret\" now x");
    work("OK", "NACK %ld now reason=\"no luck\"", expect_job("a", 1)->tag);
    work("OK", "NACK %ld dead reason=never", expect_job("a", 2)->tag);
    ask("OK 1", "REVIVE q a");
    work("OK", "ACK %ld", expect_job("a", 1)->tag);
    ask("OK *", "PUT q id=b 2090-01-01T00:00Z x");
    ask("OK *", "MOVE q b 2091-01-01T00:00Z");
    ask("OK *", "PUT q id=b if-exists=replace 2092-01-01T00:00Z x");
    ask("OK *", "PUT q id=b if-exists=update now y");
    ask("OK", "CANCEL q b");
    ask("OK *", "PUT q id=c group=g 1h x");
    ask("OK 1", "PURGE q");
    ask("OK *", "PUT idle id=d group=g expires=1ms now x");
    wire_await(producer, "NOT_FOUND", "GET idle d");
    ask("OK *", "PUT q id=e every=1h 2020-01-01T00:00Z x");
    work("OK", "ACK %ld", expect_job("e", 1)->tag);
    scene_restart(_i);

    expect_events(producer, "HISTORY q",
                  "e:skipped e:done c:purged b:cancelled b:replaced b:moved a:done a:revived "
                  "a:dead a:failed a:failed");
    const json_t *events =
        expect_events(producer, "HISTORY q id=a", "a:done a:revived a:dead a:failed a:failed");
    expect_member(events, 0, "traceparent", "\"" TRACE "\"");
    expect_member(events, 1, "group", "\"g\"");
    expect_member(events, 2, "error", "\"never\"");
    expect_member(events, 3, "attempt", "2");
    expect_member(events, 4, "retry_at", "\"20*Z\"");
    ck_assert_ptr_null(strstr(producer->reply, "secret"));
    events = expect_events(producer, "HISTORY q event=moved", "b:moved");
    expect_member(events, 0, "due", "\"2090-01-01T00:00:00Z\"");
    expect_member(events, 0, "next_due", "\"2091-01-01T00:00:00Z\"");
    g_autofree char *at = g_strdup(member_string(json_array_get(events, 0), "at"));
    g_autofree char *between = g_strdup_printf("HISTORY q from=%s to=%s", at, at);
    expect_events(producer, between, "b:moved");
    expect_member(expect_events(producer, "HISTORY q event=skipped", "e:skipped"), 0, "count",
                  "?????*");
    expect_member(expect_events(producer, "HISTORY * group=g limit=2", "d:expired c:purged"), 0,
                  "queue", "\"idle\"");
    expect_events(producer, "HISTORY q id=c from=1h", "c:purged");
    expect_events(producer, "HISTORY q to=1h", "");
    expect_events(producer, "HISTORY q id=never", "");
    expect_member(expect_events(producer, "HISTORY * id=d", "d:expired"), 0, "queue", "\"idle\"");
    expect_events(producer, "HISTORY q id=d", "");
    ask("ERR syntax that is not a cursor*", "HISTORY q after=AAAA");
    ask("ERR syntax *", "HISTORY *");
    ask("OK b *", "PUT q id=b 1h history does not decide this");
    scene_end();
}
END_TEST

static const char *oldest_file(void)
{
    for (unsigned number = 1;; number++) {
        g_autofree char *name = g_strdup_printf("%010u.history", number);
        require(number < 1000, "%s has no history", server.data);
        if (g_file_test(scratch_path(server.data, name), G_FILE_TEST_EXISTS))
            return scratch_path(server.data, name);
    }
}

static long history_bytes(void)
{
    return member_number(wire_json(producer, "STATS"), "history_bytes");
}

static char *since(void)
{
    return g_strdup(member_string(wire_json(producer, "HISTORY q limit=1"), "since"));
}

START_TEST(it_keeps_to_its_size_is_backed_up_and_survives_damage)
{
    enum { JOBS = 7000, SIZE = 1024 * 1024 };
    server.arguments = STRINGS("--history-size", "1MiB");
    scene_begin();
    g_autofree char *since_start = since();
    ask_many(JOBS, "OK *", "PUT q id=" LONG "# group=g# 1h x");
    ask_many(JOBS, "OK", "CANCEL q " LONG "#");
    long kept = walk_events(producer, "HISTORY q limit=777", LONG, JOBS - 1, 1);
    ck_assert(kept > JOBS / 2 && kept < JOBS);
    ck_assert(history_bytes() > SIZE / 2 && history_bytes() <= SIZE);
    g_autofree char *since_full = since();
    ck_assert_str_ne(since_full, since_start);
    expect_events(producer, "HISTORY q group=g4000", LONG "4000:cancelled");
    expect_events(producer, "HISTORY q id=" LONG "4001", LONG "4001:cancelled");

    const char *backup = new_folder_path();
    run_tool(server.data, "--backup", backup, WHOLE, "The backup is whole*");
    run_tool(backup, "--check-data", NULL, WHOLE, "*history     ???? events in*");
    scene_go_down(CRASH);
    server.data = backup;
    scene_begin();
    /* Its first segment holds no job any more, and goes once history has all of its events. */
    for (int64_t deadline = steady_now_us() + PATIENCE_US;
         g_file_test(segment_path(backup, 1), G_FILE_TEST_EXISTS); ask("OK", "PING"))
        require(steady_now_us() < deadline, "the first segment stays");
    kept = walk_events(producer, "HISTORY q limit=10000", LONG, JOBS - 1, 1);
    ck_assert_int_gt(kept, JOBS / 2);

    /* First a block, and then the header. */
    for (size_t offset = 2000; offset; offset = offset > 100 ? 100 : 0) {
        scene_go_down(CLEAN_STOP);
        flip_bit(oldest_file(), offset, 1);
        run_tool(server.data, "--check-data", NULL, WHOLE,
                 "*.history: damaged; this loses events, and no job*");
        scene_begin();
        long left = walk_events(producer, "HISTORY q limit=10000", LONG, JOBS - 1, 1);
        ck_assert(left < kept && left > JOBS / 3);
        kept = left;
        g_autofree char *since_damage = since();
        ck_assert_str_ne(since_damage, since_full);
    }

    server.arguments = STRINGS("--history", "0s");
    scene_restart(CLEAN_STOP);
    ask("OK {\"events\":[],\"next\":null,\"since\":null}", "HISTORY q");
    wire_await(producer, "*\"history_bytes\":0,*", "STATS");
    server.arguments = STRINGS("--history", "300ms");
    scene_restart(CLEAN_STOP);
    ask("OK *", "PUT q id=brief 1h x");
    ask("OK", "CANCEL q brief");
    wire_await(producer, "OK {\"events\":[],*", "HISTORY q");
    expect_daemon_to_sleep(100 * US_PER_MS);
    scene_end();
}
END_TEST

START_TEST(a_webhooks_event_has_its_status_and_a_notice_can_be_one)
{
    struct receiver receiver = {0};
    receiver_start(&receiver, STRINGS(SECRET_A));
    const char *tokens =
        scratch_file("tokens", TEXT("dq_00000000000000000000000000000all all\n"
                                    "dq_0000000000000000000000000000read read admin\n"
                                    "dq_00000000000000000000000000prefix all prefix=q\n"));
    chmod(tokens, 0600);
    server.arguments = STRINGS("--webhook-allow", "127.0.0.1", "--token-file", tokens);
    scene_begin();
    ask("OK", "AUTH dq_00000000000000000000000000prefix");
    ask("ERR denied *", "QUEUE q on-dead=alerts");
    ask("OK *\"on-dead\":\"q2\"*", "QUEUE q on-dead=q2");
    work("OK", "AUTH dq_0000000000000000000000000000read");
    work("ERR denied *put right*", "QUEUE q on-dead=alerts");
    ask("OK", "AUTH dq_00000000000000000000000000000all");
    ask("OK *", "QUEUE alerts url=http://127.0.0.1:%d/410 on-dead=q", receiver.http);
    ask("OK *", "QUEUE q on-dead=alerts");
    ask("OK *", "PUT q id=a group=g url=http://127.0.0.1:%d/410?body=gone 2020-01-01T00:00Z x",
        receiver.http);
    receiver_next(&receiver);

    gsize size = 0;
    g_autofree guchar *bytes =
        g_base64_decode(member_string(receiver_next(&receiver), "body"), &size);
    g_autofree char *body = g_strndup((char *)bytes, size);
    ck_assert_str_eq(body,
                     "{\"queue\":\"q\",\"id\":\"a\",\"group\":\"g\",\"event\":\"dead\",\"due\":"
                     "\"2020-01-01T00:00:00Z\",\"attempts\":1,\"last_error\":\"HTTP 410\"}");
    const json_t *events = expect_events(producer, "HISTORY q event=failed", "a:failed");
    expect_member(events, 0, "status", "410");
    expect_member(events, 0, "took_us", "??*");
    expect_member(events, 0, "error", "\"HTTP 410: gone\"");
    expect_member(expect_events(worker, "HISTORY q event=failed", "a:failed"), 0, "error",
                  "\"HTTP 410\"");

    /* The notice has died too, and causes no other. */
    wire_await(producer, "*\"dead\":1,*", "STATS alerts");
    wire_await(producer, "*\"notices_owed\":0,*", "STATS");
    expect_stats("q", "put=1");
    scene_end();
    receiver_stop(&receiver);
}
END_TEST

START_TEST(a_notice_waits_for_a_target_that_refuses_it)
{
    server.arguments = STRINGS("--max-payload", "10");
    scene_begin();
    ask("OK *", "QUEUE q on-dead=alerts");
    ask("OK *", "PUT q id=a expires=1ms now x");
    wire_await(producer, "NOT_FOUND", "GET q a");
    g_free(child_await(&server.child, server.child.err_path, "*a notice waits*max-payload*"));
    expect_stats("", "notices_owed=1");
    server.arguments = NULL;
    scene_restart(CRASH);
    work("OK", "SUB alerts");
    const struct wire_job *notice = wire_job(worker);
    require_match(notice->id, "notice-*");
    require_match(notice->payload, "{\"queue\":\"q\",\"id\":\"a\",\"group\":null,\"event\":"
                                   "\"expired\",*,\"attempts\":0,\"last_error\":null}");
    wire_await(producer, "*\"notices_owed\":0,*", "STATS");
    scene_end();
}
END_TEST

START_TEST(the_command_shows_and_follows_it)
{
    cli_setup();
    wire_ask(cli_wire, "OK *", "PUT q id=a 2090-01-01T00:00Z x");
    wire_ask(cli_wire, "OK *", "MOVE q a 2091-01-01T00:00Z");
    wire_ask(cli_wire, "OK", "CANCEL q a");
    cli_prints(
        "20*Z\ta\tcancelled\t2091-01-01T00:00:00Z\t\t\n20*Z\ta\tmoved\t2090-01-01T00:00:00Z\t\t\n",
        "history", "q", "a");
    cli_prints("", "history", "q", "b");
    cli_fails(1, "delayq: there is no job a in q any more: cancelled at 20*Z\n", "get", "q", "a");
    cli_fails(1, "delayq: there is no job b in q\n", "get", "q", "b");

    struct child follower = cli_start(STRINGS("history", "q", "--follow", "--limit", "1"));
    g_free(child_await(&follower, follower.out_path, "*cancelled*"));
    /* One write, so that they share a time. */
    wire_write(cli_wire, TEXT("PUT q id=b 1h x\nMOVE q b 2h\nCANCEL q b\n"));
    g_free(child_await(&follower, follower.out_path, "*b\tcancelled*"));
    wire_write(cli_wire, TEXT("PUT q id=c 1h x\nCANCEL q c\n"));
    g_autofree char *out = child_await(&follower, follower.out_path, "*c\tcancelled*\n");
    require_match(out, "*a\tcancelled*\n*b\tmoved*\n*b\tcancelled*\n*c\tcancelled*\n");
    g_auto(GStrv) lines = g_strsplit(out, "\n", 0);
    ck_assert_int_eq(g_strv_length(lines), 5);
    cli_check(child_finish(&follower, SIGKILL), 128 + SIGKILL, "*", "");
    cli_teardown();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kind_of_event_is_told_and_outlives_a_restart, 0, ENDING_COUNT);
    tcase_add_test(tests, it_keeps_to_its_size_is_backed_up_and_survives_damage);
    tcase_add_test(tests, a_webhooks_event_has_its_status_and_a_notice_can_be_one);
    tcase_add_test(tests, a_notice_waits_for_a_target_that_refuses_it);
    tcase_add_test(tests, the_command_shows_and_follows_it);
}
