/* Groups, headers, UPDATE and series that end, through the command and the library. */

#include "client/delayq.h"
#include "client/lib/decode.h"
#include "tests/client/cli.h"
#include "tests/support/suite.h"

START_TEST(a_group_is_listed_and_purged_over_queues)
{
    cli_prints("*", "put", "mail", "--id", "a", "--group", "u1", "2090-01-01T00:00Z", "one");
    cli_prints("*", "put", "mail", "group=u2", "id=b", "2090-01-01T00:00Z", "two");
    cli_check(
        cli_run(STRINGS("put", "sms", "--id=c", "--group=u1", "2091-01-01T00:00Z"), TEXT("\xff")),
        0, "*", "");
    cli_prints("mail\ta\twaiting\t*\tone\nsms\tc\twaiting\t*\t\\x??\n", "list", "*", "--group",
               "u1", "--payloads");
    cli_prints("b\twaiting\t2090-01-01T00:00:00Z\t0\t\t\n", "list", "mail", "--group", "u2");
    /* The tests' zone is eight hours east. */
    cli_prints("c\t*", "list", "sms", "--from", "2091-01-01 08:00");
    cli_prints("", "list", "sms", "--to", "2091-01-01 07:59");
    cli_fails(2, "delayq: --from: *needs a time of day*", "list", "sms", "--from", "2091-01-01");

    cli_fails(2, "*only with group=*", "purge", "*");
    cli_fails(2, "*group*", "purge", "*", "--group", "");
    cli_prints("2\n", "purge", "*", "--dry-run", "--group", "u1");
    cli_fails(2, "*put --dry-run after the word purge\n", "--dry-run", "purge", "mail");
    cli_prints("{\"queue\":\"*\",\"count\":2}\n", "purge", "*", "--group", "u1", "--json");
    cli_prints("b\twaiting\t2090-01-01T00:00:00Z\t0\t\t\n", "list", "mail");

    wire_ask(cli_wire, "OK *", "RESTORE mail id=prefix=x state=dead @5");
    wire_ask(cli_wire, "OK *", "RESTORE mail id=x group=u3 state=dead @5");
    cli_prints("2\n", "revive", "mail", "--dry-run");
    cli_prints("1\n", "revive", "mail", "--id", "prefix=x");
    cli_prints("1\n", "revive", "m*", "--group", "u3");
}
END_TEST

START_TEST(update_changes_only_what_it_names)
{
    cli_prints("*", "put", "q", "--id", "a", "--group", "g", "--header", "A: 1", "--header",
               "B: \"2\"", "2090-01-01T00:00Z", "old");
    cli_prints("a\t2090-01-01T00:00:00Z\n", "update", "q", "a", "--payload", "two\nlines");
    cli_prints("*group\tg\nheaders\tA: 1\nheaders\tB: \"2\"\n*", "get", "q", "a");
    cli_prints("a\t*", "update", "q", "a", "group=", "--header", "C: 3");
    wire_ask(cli_wire,
             "*\"last_error\":null,\"headers\":{\"C\":\"3\"},\"payload\":\"two\\nlines\"*",
             "GET q a");
    cli_check(cli_run(STRINGS("update", "q", "a", "--file", "-", "--header", ""), TEXT("piped")), 0,
              "a\t*", "");
    wire_ask(cli_wire, "*\"last_error\":null,\"payload\":\"piped\"*", "GET q a");
    cli_prints("a\t*", "update", "q", "a", "--payload=");
    cli_prints("a\t2091-01-01T00:00:00Z\n", "move", "q", "a", "--dry-run", "2091-01-01T00:00Z");
    wire_ask(cli_wire, "*\"due\":\"2090-*\"payload\":\"\"*", "GET q a");
    cli_fails(1, "*there is no job b in q\n", "update", "q", "b", "--attempts", "2");
    cli_fails(2, "*name what to change*", "update", "q", "a");
    cli_fails(2, "*on one line*", "update", "q", "a", "--header", "A: 1\r\nB: 2");
    cli_check(cli_shell("delayq update q a $(seq -f --header=H%g:x 33)", NULL), 2, "",
              "*at most 32 headers\n");
}
END_TEST

START_TEST(a_series_shows_its_next_firings)
{
    cli_prints("s\t2090-01-31T09:00:00Z\n", "put", "q", "--id", "s", "--cron", "0 0 9 L * ?",
               "--count", "9", "--until", "2090-03-31 17:00", "2090-01-01T00:00Z", "x");
    cli_prints("*until\t2090-03-31T09:00:00Z\ncount\t9\nnext_firings\t2090-02-28T09:00:00Z\n"
               "next_firings\t2090-03-31T09:00:00Z\npayload\t*",
               "get", "q", "s");
    cli_check(cli_shell("delayq get q s --json | delayq import", NULL), 0, "*1 existed already\n",
              "");
}
END_TEST

START_TEST(a_job_of_ones_own_file_gets_the_jitter_that_put_gives)
{
    cli_check(
        cli_shell(
            "a=$(delayq put q --id a --jitter 1h 2090-01-01T00:00Z '' | cut -f2) && "
            "[ $a != 2090-01-01T00:00:00Z ] && delayq cancel q a && echo \"$1\" | delayq import && "
            "delayq list q | grep -c $a",
            "{\"queue\":\"q\",\"id\":\"a\",\"due\":\"2090-01-01 00:00+00\",\"jitter\":\"PT1H\"}"),
        0, "cancelled\nImported 1 job\n1\n", "");
    cli_check(
        cli_run(STRINGS("import"),
                TEXT("{\"queue\":\"q\",\"id\":\"b\",\"due\":\"1h\",\"headers\":{\"A\":null}}")),
        5, "*1 bad line\n", "*line 1: the header \"A\" needs*");
}
END_TEST

START_TEST(workers_see_a_jobs_group_and_headers_and_can_snooze_it)
{
    wire_ask(cli_wire, "OK *",
             "PUT q id=a group=g attempts=3 header=\"A: \\\"é\\\"\" header=B: now x");
    cli_prints("{*\"group\":\"g\",\"headers\":{\"A\":\"\\\"é\\\"\",\"B\":\"\"},\"firing\":1,\"max_"
               "attempts\":3}\n",
               "sub", "q", "--json", "--peek", "-n", "1");
    cli_check(
        cli_shell("exec delayq work q --snooze '2 days' -- sh -c \"$1\"",
                  "echo \"$DELAYQ_GROUP $DELAYQ_FIRING $DELAYQ_MAX_ATTEMPTS $DELAYQ_HEADERS\"; "
                  "kill $PPID; exit 75"),
        0, "g 1 3 A: \"é\"\nB: \n", "*");
    wire_ask(cli_wire, "*\"state\":\"waiting\"*\"attempts\":0,*", "GET q a");
    cli_prints("a\t*", "list", "q", "--from", "47h");
}
END_TEST

START_TEST(the_library_updates_and_releases_for_later)
{
    struct delayq_options options = {.server = cli_daemon.address};
    struct delayq *client = delayq_create(&options, NULL);
    struct delayq_command job = {.queue = "q", .id = "a", .payload = "kept", .payload_size = 4};
    ck_assert_int_eq(delayq_put(client, &job, NULL), DELAYQ_OK);
    job = (struct delayq_command){.queue = "q",
                                  .id = "a",
                                  .options =
                                      STRINGS("group=\"g\\", "header=A: 1\t\xc2\x85\xe2\x80\xa8")};
    ck_assert_int_eq(delayq_update(client, &job, NULL), DELAYQ_OK);
    job.when = "1h";
    ck_assert_int_eq(delayq_update(client, &job, NULL), DELAYQ_INVALID);

    struct delayq_subscriber *subscriber =
        delayq_subscriber_open(&options, &(struct delayq_subscription){.queue = "q"}, NULL);
    const struct delayq_job *taken;
    ck_assert_int_eq(delayq_next(subscriber, -1, &taken), DELAYQ_OK);
    ck_assert_str_eq(taken->payload, "kept");
    ck_assert_str_eq(taken->group, "\"g\\");
    ck_assert_uint_eq(taken->header_count, 1);
    ck_assert_str_eq(taken->headers[0].value, "1\t\xc2\x85\xe2\x80\xa8");
    ck_assert_int_eq(delayq_release_after(subscriber, taken, "1h", NULL), DELAYQ_OK);
    wire_ask(cli_wire, "*\"state\":\"waiting\"*\"attempts\":0,*", "GET q a");
    delayq_subscriber_close(subscriber);
    delayq_close(client);

    struct delayq_reply reply;
    ck_assert(decode_reply(TEXT("OK 7 partial"), &reply));
    ck_assert(reply.status == DELAYQ_PARTIAL && reply.count == 7);
}
END_TEST

START_TEST(completion_knows_which_options_take_a_value)
{
    wire_ask(cli_wire, "OK *", "PUT mail 1h x");
    cli_prints("mail\n", "__complete", "purge", "--dry-run", "m");
    cli_prints("", "__complete", "queue", "--priority", "m");
    cli_prints("skip\n", "__complete", "update", "q", "a", "--missed", "s");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, a_group_is_listed_and_purged_over_queues);
    tcase_add_test(tests, update_changes_only_what_it_names);
    tcase_add_test(tests, a_series_shows_its_next_firings);
    tcase_add_test(tests, a_job_of_ones_own_file_gets_the_jitter_that_put_gives);
    tcase_add_test(tests, workers_see_a_jobs_group_and_headers_and_can_snooze_it);
    tcase_add_test(tests, the_library_updates_and_releases_for_later);
    tcase_add_test(tests, completion_knows_which_options_take_a_value);
}
