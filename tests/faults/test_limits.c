/* The fixed limits of docs/limits.md: the last one fits, and the next is refused by name. */
#include "tests/daemon/scene.h"

START_TEST(a_connection_has_ten_thousand_subscriptions)
{
    ask_many(10000, "OK", "SUB q#");
    ask("ERR full *10000 subscriptions*", "SUB more");
    work("OK", "SUB more");
    ask("OK", "UNSUB q0");
    ask("OK", "SUB more");
}
END_TEST

START_TEST(a_daemon_has_1024_prefixes)
{
    ask_many(1024, "OK", "SUB p#.*");
    work("ERR full 1024 *", "SUB more*");
    work("OK", "SUB p1.*");
    ask("OK", "UNSUB p0.*");
    work("OK", "SUB more*");
}
END_TEST

START_TEST(prefetch_and_pages_have_a_most)
{
    ask("OK", "SUB q prefetch=65536");
    ask("ERR range *65536*", "SUB r prefetch=65537");
    ask("OK *", "LIST q limit=10000");
    ask("ERR range *10000*", "LIST q limit=10001");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, a_connection_has_ten_thousand_subscriptions);
    tcase_add_test(tests, a_daemon_has_1024_prefixes);
    tcase_add_test(tests, prefetch_and_pages_have_a_most);
}
