/* Calls that are cancelled or cut off, and settings that change under stored jobs. */

#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#include <signal.h>

static void put_held_job(void)
{
    wire_ask(wire, "OK a *", "PUT q id=a attempts=1 url=" HTTP "/hold,204 now x", receiver.http);
    receiver_next(&receiver);
}

START_TEST(cancel_during_a_call_is_late_and_its_answer_ends_no_other_job)
{
    stage_start(ALLOW_LOOPBACK "webhook-concurrency = 1\n");
    put_held_job();
    require_member(wire_json(wire, "GET q a"), "state", "leased");
    wire_ask(wire, "OK late", "CANCEL q a");
    wire_ask(wire, "OK a *", "PUT q id=a 1h another");

    /* With one call at a time, b ends only after the answer to the first has been handled. */
    wire_ask(wire, "OK b *", "PUT q id=b url=" HTTP "/204 now x", receiver.http);
    receiver_release(&receiver);
    require_member(receiver_next(&receiver), "delayq-id", "b");
    stage_await_end("b");
    require_member(wire_json(wire, "GET q a"), "payload", "another");
}

START_TEST(a_call_that_is_cut_off_is_repeated_with_the_same_webhook_id)
{
    for (const int *end = (const int[]){SIGKILL, SIGTERM, 0}; *end; end++) {
        stage_start(ALLOW_LOOPBACK "stop-grace = 50ms\n");
        wire_ask(wire, "OK a *", "PUT q id=a attempts=1 url=" HTTP "/hold,204?end=%d now x",
                 receiver.http, *end);
        char *id = g_strdup(member_string(receiver_next(&receiver), "webhook-id"));
        stage_end(*end);

        stage_start(ALLOW_LOOPBACK);
        const json_t *again = receiver_next(&receiver);
        require_member(again, "webhook-id", id);
        require_member(again, "delayq-attempt", "1");
        require_member(again, "verified", "yn");
        stage_await_end("a");
        stage_end(SIGTERM);
        g_free(id);
    }
}

START_TEST(a_clean_stop_lets_a_call_finish)
{
    stage_start(ALLOW_LOOPBACK "stop-grace = 1min\n");
    put_held_job();
    kill(delayqd.child.pid, SIGTERM);
    g_free(child_await(&delayqd.child, delayqd.child.err_path, "*stopping*"));
    receiver_release(&receiver);
    stage_end(0);

    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "NOT_FOUND*", "GET q a");
}

START_TEST(a_job_outlasts_the_absence_of_its_endpoint)
{
    stage_start("[endpoint billing]\nurl = " HTTP "/500\n", receiver.http);
    wire_ask(wire, "OK a *", "PUT q id=a attempts=1 endpoint=billing 1h x");
    stage_end(SIGTERM);

    stage_start("\n");
    wire_ask(wire, "ERR unknown *billing*", "PUT q endpoint=billing now x");
    wire_ask(wire, "ERR unknown *billing*", "QUEUE q endpoint=billing");
    wire_ask(wire, "OK a *", "MOVE q a now");
    const json_t *job = stage_await_state("a", "ready");
    require_member(job, "last_error", "*billing*config*");
    ck_assert_int_eq(member_number(job, "attempts"), 0);
    stage_end(SIGTERM);

    stage_start("[endpoint billing]\nurl = " HTTP "/204\n", receiver.http);
    require_member(receiver_next(&receiver), "delayq-attempt", "1");
    stage_await_end("a");
}

START_TEST(loopback_is_denied_by_default_even_beside_a_trusted_connection)
{
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK a *", "PUT q id=a url=" HTTP "/204 1h x", receiver.http);
    stage_end(SIGTERM);

    stage_start("webhook-threads = 1\n[endpoint e]\nurl = " HTTP "/204\n", receiver.http);
    const char *denied = "ERR denied *--webhook-allow 127.0.0.0/8*";
    wire_ask(wire, denied, "PUT q url=" HTTP "/204 now x", receiver.http);
    wire_ask(wire, denied, "PUT q url=http://localhost:%d/204 now x", receiver.http);
    wire_ask(wire, denied, "QUEUE q url=" HTTP "/204", receiver.http);

    wire_ask(wire, "OK b *", "PUT q id=b endpoint=e now x");
    require_member(receiver_next(&receiver), "delayq-id", "b");
    stage_await_end("b");
    wire_ask(wire, "OK a *", "MOVE q a now");
    require_member(stage_await_failure("a"), "last_error", "*--webhook-allow 127.0.0.0/8*");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stage_set_up, stage_tear_down);
    tcase_add_test(tests, cancel_during_a_call_is_late_and_its_answer_ends_no_other_job);
    tcase_add_test(tests, a_call_that_is_cut_off_is_repeated_with_the_same_webhook_id);
    tcase_add_test(tests, a_clean_stop_lets_a_call_finish);
    tcase_add_test(tests, a_job_outlasts_the_absence_of_its_endpoint);
    tcase_add_test(tests, loopback_is_denied_by_default_even_beside_a_trusted_connection);
}
