/* PAUSE, RESUME, PURGE and REVIVE. */
#include "tests/daemon/scene.h"

START_TEST(a_paused_queue_takes_jobs_and_gives_none)
{
    ask("OK", "PAUSE q");
    ask_many(2, "OK *", "PUT q id=j# 5ms x");
    scene_restart(_i);
    work("OK", "SUB q");
    await_state("q", "j1", "ready");
    expect_no_job();
    ask("OK *\"paused\":true*", "STATS q");
    ask("OK", "RESUME q");
    expect_jobs("j0 j1");
    scene_restart(_i);
    ask("OK *\"paused\":false*", "QUEUE q");
}
END_TEST

START_TEST(purge_takes_what_its_filters_name)
{
    put_dead_job("q", "a-dead");
    put_dead_job("q", "b-dead");
    for (const char *const *prefix = STRINGS("a", "b"); *prefix; prefix++) {
        ask("OK *", "PUT q id=%s-ready now x", *prefix);
        ask("OK *", "PUT q id=%s-waiting 1h x", *prefix);
    }
    ask("OK *", "PUT other id=a-ready now x");
    ask("OK 1", "PURGE q state=dead prefix=b");
    ask("OK 2", "PURGE q state=ready");
    ask("OK 0", "PURGE q prefix=c");
    scene_restart(_i);
    expect_page("LIST q", "a-dead a-waiting b-waiting");
    ask("OK 2", "PURGE q prefix=a");
    ask("OK 1", "PURGE q");
    expect_stats("", "waiting=0 ready=1 dead=0 purged=3");
}
END_TEST

START_TEST(a_purge_by_state_is_replayed_as_it_happened)
{
    ask_many(2, "OK *", "PUT q id=j# now x");
    ask("OK *", "PUT q id=soon 1s x");
    work("OK", "SUB q");
    long tag = expect_job("j0", 1)->tag;
    work("OK", "UNSUB q");
    ask("OK 1", "PURGE q state=leased");
    work("OK", "NACK %ld now", tag);
    ask("OK 1", "PURGE q state=ready");
    await_state("q", "soon", "ready");
    scene_restart(_i);
    expect_page("LIST q", "soon");
}
END_TEST

START_TEST(revive_gives_fresh_attempts)
{
    for (const char *const *id = STRINGS("a", "b", "c"); *id; id++)
        put_dead_job("q", *id);
    ask("OK *", "PUT q id=alive 1h x");
    ask("OK 0", "REVIVE q alive");
    ask("OK 0", "REVIVE q absent");
    ask("OK 1", "REVIVE q b");
    expect_stats("q", "waiting=1 ready=1 dead=2");
    ask("OK 2", "REVIVE q");
    scene_restart(_i);

    expect_stats("q", "waiting=1 ready=3 dead=0");
    ask("OK late", "CANCEL q b");
    work("OK", "SUB q");
    ck_assert_str_eq(expect_job("a", 1)->payload, "payload of a");
    work("OK", "NACK %ld", worker->job->tag);
    expect_jobs("c");
    expect_state("q", "a", "dead");
}
END_TEST

enum { CROWD = 30000 };

static const struct {
    const char *fill, *command, *counter;
} sweeps[] = {
    {"PUT q id=j# 1h x", "PURGE q prefix=j", "waiting"},
    {"RESTORE q id=j# state=dead tried=1 @1 x", "REVIVE q", "dead"},
};

START_TEST(a_big_sweep_lets_others_by_and_spares_later_jobs)
{
    ask_many(CROWD, "OK *", sweeps[_i].fill);
    wire_send(producer, "%s\r\nPUT q id=j-later 1h x", sweeps[_i].command);
    /* A sweep done in one go would leave no moment at which the count is part of the way down. */
    bool seen_midway = false;
    for (long left = CROWD; left > 1;) {
        left = member_number(wire_json(worker, "STATS"), sweeps[_i].counter);
        seen_midway |= left > 1 && left < CROWD;
    }
    ck_assert(seen_midway);
    wire_expect(producer, "OK 30000");
    wire_expect(producer, "OK j-later *");
    scene_restart(CRASH);
    expect_state("q", "j-later", "waiting");
    wire_await(producer, "*\"waiting\":1,*\"dead\":0,*", "STATS q");
}
END_TEST

START_TEST(a_crash_leaves_a_big_sweep_done_or_not_done)
{
    ask_many(CROWD, "OK *", sweeps[_i].fill);
    wire_send(producer, "%s", sweeps[_i].command);
    while (member_number(wire_json(worker, "STATS"), sweeps[_i].counter) > CROWD * 2 / 3)
        continue;
    scene_restart(CRASH);
    long left = member_number(wire_json(producer, "STATS q"), sweeps[_i].counter);
    ck_assert_msg(left == 0 || left == CROWD, "%ld are left", left);

    g_autofree char *reply = g_strdup_printf("OK %ld", left);
    ask(reply, "%s", sweeps[_i].command);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_loop_test(tests, a_paused_queue_takes_jobs_and_gives_none, 0, ENDING_COUNT);
    tcase_add_loop_test(tests, purge_takes_what_its_filters_name, 0, ENDING_COUNT);
    tcase_add_loop_test(tests, a_purge_by_state_is_replayed_as_it_happened, 0, ENDING_COUNT);
    tcase_add_loop_test(tests, revive_gives_fresh_attempts, 0, ENDING_COUNT);
    tcase_add_loop_test(tests, a_big_sweep_lets_others_by_and_spares_later_jobs, 0,
                        G_N_ELEMENTS(sweeps));
    tcase_add_loop_test(tests, a_crash_leaves_a_big_sweep_done_or_not_done, 0,
                        G_N_ELEMENTS(sweeps));
}
