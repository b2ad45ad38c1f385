/* Each subcommand as a script sees it. */

#include "tests/client/cli.h"
#include "tests/client/impostor.h"
#include "tests/support/suite.h"

#include <signal.h>

#define FAR "2096-10-02T07:06:40Z"

START_TEST(a_job_goes_from_put_to_cancel)
{
    cli_prints("A17\t" FAR "\n", "put", "--id", "A17", "q", "@4000000000", "two words");
    cli_check(cli_run(STRINGS("put", "q", "id=A17", "1h", "x"), TEXT("")), 1,
              "A17\t" FAR "\texists\n", "");
    cli_prints("id\tA17\nqueue\tq\nstate\twaiting\ndue\t" FAR "\n*payload\ttwo words\n*", "get",
               "q", "A17");
    cli_prints("{\"id\":\"A17\",*\"due_ms\":4000000000000,*}\n", "get", "q", "A17", "--json");
    cli_prints("A17\t2090-03-01T01:00:00Z\n", "move", "q", "A17", "2090-03-01", "09:00");
    cli_prints(
        "{\"id\":\"A17\",\"queue\":\"q\",\"due\":\"2090-07-01T07:00:00Z\",*\"replaced\":true,*}\n",
        "--json", "put", "q", "--id=A17", "--if-exists", "replace", "--tz", "Europe/Berlin",
        "2090-07-01 9am", "x");
    cli_prints("cancelled\n", "cancel", "q", "A17");
    cli_fails(1, "delayq: there is no job A17 in q\n", "cancel", "q", "A17");
}
END_TEST

START_TEST(put_says_that_a_retained_job_has_ended)
{
    wire_ask(cli_wire, "OK *", "QUEUE q retain=1h");
    wire_ask(cli_wire, "OK *", "PUT q id=a @4000000000 x");
    wire_ask(cli_wire, "OK", "CANCEL q a");
    cli_check(cli_shell("delayq put q --id a 1h x", NULL), 1, "a\t" FAR "\texists\tcancelled\n",
              "");
    cli_check(cli_shell("delayq put q --id a 1h x --json", NULL), 1,
              "{*\"exists\":true,\"ended\":\"cancelled\",*}\n", "");
}
END_TEST

START_TEST(payloads_come_from_a_file_or_stdin_byte_for_byte)
{
    struct text payload = cli_binary_payload();
    cli_check(cli_run(STRINGS("put", "q", "--id", "stdin", "now"), payload), 0, "stdin\t*", "");
    cli_check(cli_run(STRINGS("put", "q", "--id", "dash", "now", "-"), payload), 0, "dash\t*", "");
    cli_prints("file\t*", "put", "q", "--id", "file", "now", "-f",
               scratch_file("payload", payload));
    struct outcome got = cli_run(STRINGS("get", "q", "file", "--payload"), TEXT(""));
    ck_assert(text_equal((struct text){got.out, got.out_size}, payload));
    outcome_deinit(&got);
    wire_ask(cli_wire, "OK", "SUB q prefetch=9");
    for (int i = 0; i < 3; i++) {
        const struct wire_job *job = wire_job(cli_wire);
        ck_assert(text_equal((struct text){job->payload, job->size}, payload));
    }
    cli_prints("*", "put", "q", "now", "--", "--id=30m");
    ck_assert_str_eq(wire_job(cli_wire)->payload, "--id=30m");
    cli_check(cli_shell("while read -r id; do delayq put loop --id $id 1h || exit; done <\"$1\"",
                        scratch_file("ids", TEXT("a\nb\n"))),
              2, "", "*stdin is partly read*");
    cli_check(cli_shell("delayq put q now </dev/zero", NULL), 2, "", "*payload of more than*");
}
END_TEST

/* In the tests' zone, 21:00 is 13:00Z. */
START_TEST(a_word_that_goes_on_with_the_time_is_part_of_it)
{
    static const char *const rows[][2] = {
        {"tomorrow 9:00 pm", "T13:00:00Z*\"stdin\""},
        {"tomorrow 9 PM mine", "T13:00:00Z*\"mine\""},
        {"tomorrow at 9:00 x", "T01:00:00Z*\"x\""},
        {"March 1, 2090 at 9 pm", "2090-03-01T13:00:00Z*\"stdin\""},
        {"9:00 at", "T01:00:00Z*\"at\""},
        {"9 p.m. tomorrow", "T13:00:00Z*\"stdin\""},
        {"2090-03-01T09:00 pm", "2090-03-01T13:00:00Z*\"stdin\""},
        {"-- tomorrow 9:00 pm -x", "T13:00:00Z*\"-x\""},
        {"-- tomorrow 9:00", "T01:00:00Z*\"stdin\""},
        {"9:00 -- pm", "T01:00:00Z*\"pm\""},
        {"9:00 -- UTC", "T01:00:00Z*\"UTC\""},
        {"tomorrow 9:00 2090-03-01", "T01:00:00Z*\"2090-03-01\""},
        {"Wed, 01 Mar 2090 21:00 -- x", "2090-03-01T13:00:00Z*\"x\""},
        {"--tz Asia/Tokyo tomorrow 10pm", "T13:00:00Z*\"stdin\""},
        {"30 minutes x", "*\"x\""},
        {"0 seconds", "*\"seconds\""},
        {"1h PT5M", "*\"PT5M\""},
        {"1h pm", "*\"pm\""},
        {"1h 09:00", "*\"09:00\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        cli_check(
            cli_shell("printf stdin | delayq put q --id a --if-exists replace $1", rows[i][0]), 0,
            "a\t*", "");
        g_autofree char *job = g_strdup_printf("OK {*\"due\":\"*%s*", rows[i][1]);
        wire_ask(cli_wire, job, "GET q a");
    }
    cli_prints("a\t2090-03-01T13:00:00Z\n", "move", "q", "a", "2090-03-01", "9:00", "pm");
}
END_TEST

START_TEST(a_time_that_may_be_misread_is_refused)
{
    static const char *const rows[][2] = {
        {"00:30:00 x", "*could be a delay or a time of day; write 30m *"},
        {"1803936600 x", "*write @1803936600\n*"},
        {"2090-02-30 09:00 x", "*there is no day 2090-02-30*"},
        {"17:00 pm", "*'17:00 pm' is on no clock*"},
        {"2090-03-01T09:00Z pm", "*'pm' has no place*"},
        {"09:00 UTC", "*'UTC' is not read as part of the time*in quotes*"},
        {"2090-03-01 09:00 +08:00", "*'+08:00' is not read*"},
        {"tomorrow 9pm Europe/Berlin", "*'Europe/Berlin' is not read*"},
        {"tomorrow 9:00 tonight", "*'tonight' is not read*"},
        {"today 9:00 Evening", "*'Evening' is not read*"},
        {"tomorrow at 25:00 x", "*'tomorrow at 25:00' is on no clock*"},
        {"09:00 Monday", "*'Monday' is not read*"},
        {"09:00 2090-03-01", "*'2090-03-01' is not read*"},
        {"1day 00:30:00", "*'00:30:00' is not read*"},
        {"1 hour 30 minutes x", "*'30' is not read as part of the time*"},
        {"5m ago", "*'ago' is not read*"},
        {"--timeout 30 1h", "*write 30s, 30ms or 30m\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        cli_check(cli_shell("delayq put q $1", rows[i][0]), 2, "", rows[i][1]);
    cli_prints("", "queues");
}
END_TEST

START_TEST(mistakes_are_named_and_change_nothing)
{
    cli_fails(2, "Usage: delayq*", NULL);
    cli_fails(2, "*no command 'take': sub and work*", "take", "q");
    cli_fails(2, "*Did you mean cancel?\n", "cancle", "q", "a");
    cli_fails(2, "*put has no option --atempts. Did you mean --attempts?\n", "put", "--atempts",
              "3");
    cli_fails(2, "*cancel has no option --prefix*", "cancel", "q", "a", "--prefix", "x");
    cli_fails(2, "*Usage: delayq put QUEUE WHEN*", "put", "q");
    cli_fails(2, "*'b' is one argument too many*", "purge", "q", "b");
    cli_fails(2, "*30s*", "put", "q", "30", "x");
    cli_fails(2, "*'30m' would be the payload*", "put", "q", "1h", "30m");
    cli_fails(2, "*'id=A17' would be the payload*", "put", "q", "1h", "id=A17");
    cli_fails(2, "*'url=http://...@h/' would*", "put", "q", "1h", "url=http://me:secret@h/");
    cli_fails(2, "*put it in quotes*", "put", "q", "1h", "hello", "world");
    cli_fails(2, "*a\\x0aPURGE*", "put", "a\nPURGE", "1h", "x");
    cli_fails(2, "*cannot open /nonexistent*", "put", "q", "1h", "--file", "/nonexistent");
    cli_fails(2, "*prefix*", "purge", "q", "--prefix", "");
    cli_fails(2, "*--count takes a number from 1 *", "sub", "q", "-n", "0");
    cli_prints("", "queues");
}
END_TEST

START_TEST(exit_codes_tell_unreachable_from_unknown)
{
    struct impostor server = impostor_open();
    struct child put = cli_start(STRINGS("--server", server.address, "put", "q", "1h", "x"));
    impostor_expect(&server, "PUT q bytes=1 1h\r\nx\r\n");
    impostor_hang_up(&server);
    cli_check(child_finish(&put, 0), 4, "", "delayq: the outcome is unknown*");
    cli_fails(4, "*no answer within 20 ms\n", "ping", "-s", server.address, "--timeout", "20ms");
    impostor_close(&server);

    cli_prints("127.0.0.1:* answered in *\n", "ping");
    cli_check(cli_shell("delayq stats >/dev/full", NULL), 5, "", "*No space left*");
    delayqd_kill(&cli_daemon);
    for (const char *const *line =
             STRINGS("put q 1h x", "sub q", "work q -- true", "top", "export", "import", "bench");
         *line; line++)
        cli_check(cli_shell("delayq $1", *line), 3, "",
                  "delayq: cannot reach *refused\nStart a daemon with `delayqd`*");
}
END_TEST

START_TEST(queues_are_set_steered_and_counted)
{
    cli_prints("attempts\t1\n*rate\t5/s\n*", "queue", "q", "--attempts", "1", "rate=5/s");
    cli_prints("{\"attempts\":1,*\"rate\":null,*}\n", "queue", "q", "--rate", "", "--json");
    wire_ask(cli_wire, "OK *", "PUT q id=a @5 x");
    wire_ask(cli_wire, "OK *", "PUT q id=b @4000000000 x");
    wire_ask(cli_wire, "OK", "SUB q");
    wire_ask(cli_wire, "OK", "NACK %ld reason=\"a\tb\"", wire_job(cli_wire)->tag);
    cli_prints("", "pause", "q");
    cli_prints("q\t1\t0\t0\t1\t1\tyes\n", "queues");
    cli_prints("a\tdead\t1970-01-01T00:00:05Z\t1\t\ta\\x09b\n", "list", "q", "--state", "dead");
    cli_prints("waiting\t1\n*dead\t1\n*", "stats", "q");
    cli_prints("{\"waiting\":1,*\"uptime_s\":*}\n", "stats", "--json");
    cli_check(cli_run(STRINGS("revive", "q", "b"), TEXT("")), 1, "*", "*no * b in q\n");
    cli_prints("1\n", "revive", "q");
    cli_prints("{\"queue\":\"q\",\"count\":1}\n", "purge", "q", "--prefix", "b", "--json");
    cli_prints("{\"queue\":\"q\",\"paused\":false}\n", "resume", "q", "--json");
    ck_assert_str_eq(wire_job(cli_wire)->id, "a");
}
END_TEST

START_TEST(list_follows_every_page)
{
    for (int i = 0; i < 2100; i++)
        wire_send(cli_wire, "PUT q id=%d @4000000000 x", i);
    for (int i = 0; i < 2100; i++)
        wire_expect(cli_wire, "OK *");
    cli_check(cli_shell("[ \"$(delayq list q | cut -f1)\" = \"$(seq 0 2099)\" ]", NULL), 0, "", "");
    cli_check(cli_shell("delayq list q --json --limit 1001 | grep -c '^{.*}$'", NULL), 0, "1001\n",
              "");
}
END_TEST

START_TEST(sub_ends_only_the_jobs_that_it_printed)
{
    wire_ask(cli_wire, "OK *", "PUT q id=a @1 one");
    wire_ask(cli_wire, "OK *", "PUT q id=b @2 \xff");
    wire_ask(cli_wire, "OK *", "PUT q id=c @3 three");
    cli_prints("one\n", "sub", "q", "--peek", "-n", "1");
    cli_check(cli_shell("delayq sub q >/dev/full", NULL), 5, "", "*No space left*");
    cli_prints("{\"id\":\"a\",*\"due_ms\":1000,\"attempt\":1,\"payload\":\"one\",*}\n"
               "{\"id\":\"b\",*\"payload_base64\":\"/w==\",*}\n",
               "sub", "q", "--count", "2", "--json");
    cli_prints("cancelled\n", "cancel", "q", "c");
    cli_prints("", "list", "q");

    struct child sub = cli_start(STRINGS("sub", "q*"));
    wire_ask(cli_wire, "OK *", "PUT q2 id=d now four");
    wire_await(cli_wire, "NOT_FOUND", "GET q2 d");
    cli_check(child_finish(&sub, SIGINT), 0, "four\n", "");
}
END_TEST

START_TEST(overviews_are_rows)
{
    wire_ask(cli_wire, "OK *", "PUT q 90m x");
    cli_prints("*Z\t0\n*Z\t1\n", "timeline", "q", "--span", "2h", "buckets=2");
    cli_prints("{\"nodes\":[],*}\n", "cluster", "--json");

    struct impostor server = impostor_open();
    struct child cluster = cli_start(STRINGS("cluster", "--server", server.address));
    impostor_expect(&server, "CLUSTER\r\n");
    impostor_say(&server,
                 TEXT("OK {\"nodes\":[{\"id\":1,\"address\":\"a:1\"}],"
                      "\"shards\":[{\"shard\":0,\"node\":null}],\"database\":\"up\"}\r\n"));
    cli_check(child_finish(&cluster, 0), 0, "1\ta:1\n\n0\t\n\ndatabase\tup\n", "");
    impostor_close(&server);
}
END_TEST

START_TEST(top_reports_rates)
{
    wire_ask(cli_wire, "OK *", "PUT other now x");
    wire_ask(cli_wire, "OK *", "PUT q.idle 1h x");
    wire_ask(cli_wire, "OK *", "PUT q.late now x");
    cli_prints("127.0.0.1:*3 queues*\nwaiting 1   ready 2 *\nq.late *\nq.idle *\n\n", "top", "q.",
               "-n", "1");
    wire_await(cli_wire, "*2],\"leased\":*", "TRENDS");
    cli_prints("*\nlast hour   delivered *▁   ready *█\n*", "top", "-n", "1");
    cli_prints("q.late\t*", "queues", "--sort", "ready", "--contains", "Q.");
    wire_ask(cli_wire, "OK *", "PUT span=1h id=sought 1m x");
    cli_prints("span=1h\t1\t0\t0\t0\t0\tno\n", "queues", "--id", "sought");
    wire_ask(cli_wire, "OK *", "MOVE span=1h sought 2m");
    cli_prints("*span=1h*moved*", "history", "*", "sought", "--json");
    cli_prints("*\"counts\":[1]}\n", "timeline", "span=1h", "--buckets", "1", "--json");

    struct child top = cli_start(STRINGS("top", "q.idle", "--json", "--interval", "20ms"));
    g_free(child_await(&top, top.out_path, "{*\"put_per_s\":null*}\n*\"put_per_s\":0,*"));
    wire_ask(cli_wire, "OK *", "PUT q.idle 1h x");
    g_autofree char *lines =
        child_await(&top, top.out_path, "*\"name\":\"q.idle\",\"waiting\":2,*\n");
    ck_assert(g_regex_match_simple("\"q.idle\".*\"put_per_s\":[1-9]", lines, 0, 0));
    cli_check(child_finish(&top, SIGTERM), 0, "*", "");
}
END_TEST

START_TEST(bench_leaves_nothing_behind)
{
    wire_ask(cli_wire, "OK *", "PUT mine now x");
    cli_prints("{\"put_one_at_a_time_per_s\":*\"deliver_and_ack_per_s\":*\"lateness_p99_us\":*}\n",
               "bench", "--jobs", "50", "--json");
    ck_assert_int_eq(member_number(wire_json(cli_wire, "STATS"), "put"), 1 + 3 * 50);
    struct child bench = cli_start(STRINGS("bench"));
    wire_await(cli_wire, "*delayq-bench-*", "QUEUES");
    cli_check(child_finish(&bench, SIGINT), 5, "*", "delayq: interrupted\n");
    cli_prints("mine\t0\t1\t0\t0\t0\tno\n", "queues");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, a_job_goes_from_put_to_cancel);
    tcase_add_test(tests, put_says_that_a_retained_job_has_ended);
    tcase_add_test(tests, payloads_come_from_a_file_or_stdin_byte_for_byte);
    tcase_add_test(tests, a_word_that_goes_on_with_the_time_is_part_of_it);
    tcase_add_test(tests, a_time_that_may_be_misread_is_refused);
    tcase_add_test(tests, mistakes_are_named_and_change_nothing);
    tcase_add_test(tests, exit_codes_tell_unreachable_from_unknown);
    tcase_add_test(tests, queues_are_set_steered_and_counted);
    tcase_add_test(tests, list_follows_every_page);
    tcase_add_test(tests, sub_ends_only_the_jobs_that_it_printed);
    tcase_add_test(tests, overviews_are_rows);
    tcase_add_test(tests, top_reports_rates);
    tcase_add_test(tests, bench_leaves_nothing_behind);
}
