/* Searches by prefix, which a scan of the journal spares most of their reads. The model checks
 * each page too. */

#include "tests/sim/script.h"

enum { OTHERS = 1000 };
#define NEEDLES "OK {\"jobs\":[{\"id\":\"needle-1\"*},{\"id\":\"needle-2\"*}],\"next\":null}"

/* Due in another order than they are put, so that no read brings the next job along. */
static void put_others_and_needles(void)
{
    ask("OK *", "PUT q id=needle-2 9000m x");
    for (int job = 0; job < OTHERS; job++)
        peer_say(producer, "PUT q id=other-%d %dm %0200d", job, 1 + job * 377 % OTHERS, 0);
    ask("OK *", "PUT q id=needle-1 8000m x");
    ask("OK *", "PUT q2 id=needle-3 1m x");
}

static long reads_for(const char *pattern, const char *command)
{
    long before = fake_kernel.quick_reads;
    ask(pattern, "%s", command);
    return fake_kernel.quick_reads - before;
}

/* Each call leaves the scan at least a segment further on. */
static void search_until_all_is_scanned(const char *pattern)
{
    for (int page = 0; reads_for(pattern, "LIST q prefix=needle") > OTHERS / 50; page++)
        require(page < 20, "a search still reads job after job");
}

START_TEST(a_search_comes_to_read_little_but_its_matches)
{
    put_others_and_needles();
    search_until_all_is_scanned(NEEDLES);
    ck_assert_int_le(reads_for("OK 2", "PURGE q prefix=needle"), OTHERS / 50);
    ask("OK 1", "PURGE q2 prefix=needle");
}
END_TEST

START_TEST(jobs_that_were_stored_after_the_scan_are_found)
{
    put_others_and_needles();
    search_until_all_is_scanned(NEEDLES);
    ask("OK *", "PUT q id=needle-0 1m x");
    if (_i)
        compact_all();
    ask("OK 3", "PURGE q prefix=needle");
}
END_TEST

START_TEST(damage_to_an_id_does_not_hide_its_job)
{
    put_others_and_needles();
    model.is_listening = false;
    fake_kernel.read_failed = true;
    char *id = NULL;
    for (int number = 0; !id; number++)
        id = memmem(platter_inode(number)->cached, FILE_BYTES_MAX, "needle-2", strlen("needle-2"));
    *id = 'N';
    for (int page = 0; page < 20; page++)
        ask("ERR io *", "LIST q prefix=needle");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, script_begin, script_end);
    tcase_add_test(tests, a_search_comes_to_read_little_but_its_matches);
    tcase_add_loop_test(tests, jobs_that_were_stored_after_the_scan_are_found, 0, 2);
    tcase_add_test(tests, damage_to_an_id_does_not_hide_its_job);
}
