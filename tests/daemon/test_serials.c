/* serial=, which has a change made once and in its turn. */

#include "tests/daemon/scene.h"

START_TEST(a_repeat_brings_no_job_back)
{
    ask("OK a *", "PUT q id=a serial=shop:1 1h x");
    ask("EXISTS a *", "PUT q id=a serial=shop:2 1h x");
    ask("OK a *", "MOVE q a serial=shop:5:2 2h");
    ask("OK", "CANCEL q a serial=shop:6:5");
    ask("NOT_FOUND", "CANCEL q a serial=shop:7");
    ask("OK 0", "PURGE q");
    scene_restart(_i);
    ask("ERR repeat *up to 7", "PUT q id=a serial=shop:1 bytes=12 1h\r\nPUT q 1h x\r\n");
    ask("ERR repeat *", "PUT q id=a serial=shop:7 1h x");
    expect_page("LIST q", "");
    ask("OK a *", "PUT q id=a serial=other:1 1h x");
    ask("OK a *", "PUT r id=a serial=shop:1 1h x");
}
END_TEST

START_TEST(nothing_passes_a_refused_change)
{
    ask("ERR unknown *", "PUT q id=a serial=shop:1 endpoint=none 1h x");
    ask("ERR gap *1 must come first", "PUT q id=b serial=shop:2:1 1h x");
    ask("ERR gap *", "CANCEL q a serial=shop:3:2");
    ask("ERR unknown *", "PUT q id=c serial=shop:4:3 endpoint=none 1h x");
    expect_page("LIST q", "");
    ask("OK b *", "PUT q id=b serial=shop:2 1h x");
    ask("ERR gap *", "MOVE q b serial=shop:4:3 now");
    ask("ERR gap *", "CANCEL q b serial=shop:4:3");
    expect_state("q", "b", "waiting");
}
END_TEST

START_TEST(a_bad_number_is_refused)
{
    for (const char *const *bad = STRINGS("shop", ":1", "shop:", "shop:x", "shop:1:2:3", "é:1");
         *bad; bad++)
        ask("ERR syntax *", "CANCEL q a serial=%s", *bad);
    ask("ERR syntax *", "CANCEL q a serial=%065d:1", 0);
    ask("NOT_FOUND", "CANCEL q a serial=%064d:1", 0);
    ask("ERR range *", "CANCEL q a serial=shop:2:2");
    ask("ERR range *", "CANCEL q a serial=shop:99999999999999999999");
    ask("ERR syntax *", "MOVE q a serial=shop:1 dry-run=yes 1h");
}
END_TEST

START_TEST(sources_cannot_crowd_out_jobs)
{
    enum { SOURCES_MAX = 32 * 1024 * 1024 / 16 / 400 };
    scene_end();
    server.arguments = STRINGS("--max-memory", "32MiB");
    scene_begin();
    ask_many(SOURCES_MAX, "NOT_FOUND", "CANCEL q# a serial=shop:1");
    /* Shards hear of each other's only with a heartbeat. */
    for (int i = 0; *ask("*", "PUT more%d id=a serial=shop:1 1h x", i) == 'O'; i++)
        ck_assert_int_lt(i, server.owner.pid ? SOURCES_MAX : 0);
    require_match(producer->reply, "ERR full *5242 pairs*");
    ask("OK a *", "PUT q0 id=a serial=shop:2 1h x");
    ask("OK a *", "PUT q id=a 1h x");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_loop_test(tests, a_repeat_brings_no_job_back, 0, ENDING_COUNT);
    tcase_add_test(tests, nothing_passes_a_refused_change);
    tcase_add_test(tests, a_bad_number_is_refused);
    tcase_add_test(tests, sources_cannot_crowd_out_jobs);
}
