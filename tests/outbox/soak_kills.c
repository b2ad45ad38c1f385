#include "tests/cluster/pgbouncer.h"
#include "tests/outbox/shop.h"

#include <signal.h>

START_TEST(the_jobs_are_those_that_the_commits_imply)
{
    shop_open();
    int port = free_port();
    struct child pooler = pgbouncer_start(&database, port, "transaction");
    run_kills((int)g_ascii_strtoll(g_getenv("DELAYQ_TEST_FAULTS") ?: "200", NULL, 10), port);
    struct outcome outcome = child_finish(&pooler, SIGKILL);
    outcome_deinit(&outcome);
    shop_close();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 1800);
    tcase_add_test(tests, the_jobs_are_those_that_the_commits_imply);
}
