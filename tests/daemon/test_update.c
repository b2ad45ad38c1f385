/* UPDATE, and the options that it came with. */

#include "tests/daemon/scene.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

START_TEST(update_changes_only_what_it_names)
{
    ask("OK a 4070908800000",
        "PUT q id=a group=u attempts=3 header=\"X-A: 1\" backoff=1s,2s 2099-01-01T00:00Z old");
    ask("OK a 4070908800000", "UPDATE q a payload=\"new \\\"text\\\"\" attempts= expires=1h");
    scene_restart(_i);
    ask("OK "
        "{*\"last_error\":null,\"group\":\"u\",\"backoff\":\"1s,2s\",\"expires\":\"1h\","
        "\"headers\":{\"X-A\":\"1\"},\"payload\":\"new \\\"text\\\"\"}",
        "GET q a");
    ask("OK a *", "UPDATE q a header=X-B:2 group=v bytes=3\r\n1\n3");
    ask("OK {*\"headers\":{\"X-B\":\"2\"},\"payload\":\"1\\n3\"}*", "LIST q group=v payloads=yes");
    expect_page("LIST q group=u", "");
    ask("OK a *", "UPDATE q a url=https://example.com/a method=PATCH");
    ask("OK {*\"method\":\"PATCH\",\"payload\"*", "GET q a");
    ask("ERR syntax a GET request has no body*", "UPDATE q a method=GET");
    ask("OK a *", "UPDATE q a url= payload=\"\"");
    ask("OK {*\"expires\":\"1h\",\"payload\":\"\"}", "GET q a");
    ask("NOT_FOUND", "UPDATE q b payload=x");
    ask("ERR unknown *", "UPDATE q a colour=red bytes=12\r\nCANCEL q a\r\n");
    ask("ERR range *'0'", "UPDATE bytes=7 bytes=7 attempts=0");
    expect_state("q", "a", "waiting");
}
END_TEST

START_TEST(update_causes_no_second_delivery)
{
    work("OK", "SUB q prefetch=2");
    ask("OK *", "PUT q id=a now old");
    work("OK", "NACK %ld now reason=first", expect_job("a", 1)->tag);
    long tag = expect_job("a", 2)->tag;
    ask("OK a * late", "UPDATE q a payload=new backoff=1ms,1ms");
    expect_no_job();
    ask("OK {*\"state\":\"leased\"*\"last_error\":\"first\"*", "GET q a");
    work("OK", "NACK %ld", tag);
    const struct wire_job *job = expect_job("a", 3);
    ck_assert_str_eq(job->payload, "new");
    ask("OK a * late", "UPDATE q a payload=newer");
    work("OK", "ACK %ld", job->tag);
    ask("NOT_FOUND", "GET q a");
}
END_TEST

START_TEST(a_bad_header_is_refused)
{
    ask("ERR syntax *control character*", "PUT q header=\"X-A: 1\rX-B: 2\" 1h x");
    ask("ERR syntax *Name: value*", "PUT q header=\"X A: 1\" 1h x");
    ask("ERR denied *", "PUT q header=\"content-length: 1\" 1h x");
    ask("ERR syntax *twice*", "PUT q header=X-A:1 header=x-a:2 1h x");
    ask("OK *", "PUT q header=X:%04094d 1h x", 0);
    ask("ERR too_big *", "PUT q header=X:%04095d 1h x", 0);
    g_autoptr(GString) many = g_string_new("");
    for (int count = 0; count < HEADERS_MAX; count++)
        g_string_append_printf(many, "header=X-%d:v ", count);
    ask("OK *", "PUT q %s1h x", many->str);
    ask("ERR too_big *32 headers*", "PUT q %sheader=Y:v 1h x", many->str);
}
END_TEST

START_TEST(a_job_with_every_option_at_its_limit_is_stored)
{
    g_autoptr(GString) waits = g_string_new("1s"), cron = g_string_new("1");
    while (waits->len + 3 <= BACKOFF_BYTES_MAX)
        g_string_append(waits, ",1s");
    while (cron->len + 10 <= CRON_BYTES_MAX)
        g_string_append(cron, ",1");
    g_autoptr(GString) headers = g_string_new("");
    for (int count = 0; count < HEADERS_MAX; count++)
        g_string_append_printf(headers, "header=X%02d:%0124d ", count, 0);
    ask("OK *",
        "RESTORE %0200d id=%0255d group=%0255d backoff=%s cron=\"%s * * * *\" "
        "tz=America/Argentina/ComodRivadavia "
        "url=https://%060d.%060d.%060d.%060d.com/%01780d type=a/%0198d method=PUT %sjitter=1h "
        "until=2099-01-01T00:00Z count=9 "
        "missed=all attempts=2 expires=1h fired=1 tried=1 reason=%01024d 2090-01-01T00:00Z x",
        0, 0, 0, waits->str, cron->str, 0, 0, 0, 0, 0, 0, headers->str, 0);
    ask("OK *", "UPDATE %0200d %0255d payload=y", 0, 0);
    scene_restart(CRASH);
    ask("OK {*\"X31\":*\"payload\":\"y\"}", "GET %0200d %0255d", 0, 0);
}
END_TEST

START_TEST(move_takes_a_zone)
{
    ask("OK *", "PUT q id=a 1h x");
    ask("OK a 4070908800000", "MOVE q a tz=Asia/Tokyo 2099-01-01T09:00");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_loop_test(tests, update_changes_only_what_it_names, 0, ENDING_COUNT);
    tcase_add_test(tests, update_causes_no_second_delivery);
    tcase_add_test(tests, a_bad_header_is_refused);
    tcase_add_test(tests, a_job_with_every_option_at_its_limit_is_stored);
    tcase_add_test(tests, move_takes_a_zone);
}
