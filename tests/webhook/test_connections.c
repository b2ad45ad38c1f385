/* Kept connections: who may reuse one, and what is sent again when one breaks. */

#include "tests/net/rig.h"
#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#include <signal.h>

enum { KEPT = 8 };

/* Calls that start together each open a connection. */
static void keep_connections(void)
{
    wire_ask(wire, "OK *", "QUEUE warm url=" HTTP "/204", receiver.http);
    wire_ask(wire, "OK", "PAUSE warm");
    for (int i = 0; i < KEPT; i++)
        wire_ask(wire, "OK *", "PUT warm now x");
    wire_ask(wire, "OK", "RESUME warm");
    for (int i = 0; i < KEPT; i++)
        receiver_next(&receiver);
    wire_await(wire, "*\"ready\":0,\"leased\":0,*", "STATS warm");
}

START_TEST(a_stale_connection_costs_one_resend_and_no_attempt)
{
    stage_start(ALLOW_LOOPBACK "webhook-threads = 1\n");
    keep_connections();
    /* Often enough for a count that libcurl carried over to fail one of them. */
    for (int i = 0; i < 50; i++) {
        wire_ask(wire, "OK *", "PUT q id=a attempts=1 url=" HTTP "/reset,204?n=%d now x",
                 receiver.http, i);
        receiver_next(&receiver);
        require_member(receiver_next(&receiver), "delayq-attempt", "1");
        stage_await_end("a");
    }
}

START_TEST(a_request_that_breaks_every_connection_is_sent_twice)
{
    stage_start(ALLOW_LOOPBACK);
    keep_connections();
    wire_ask(wire, "OK *", "PUT q id=a attempts=1 url=" HTTP "/reset now x", receiver.http);
    require_member(stage_await_state("a", "dead"), "last_error", "*reset*");
    receiver_next(&receiver);
    receiver_next(&receiver);
}

START_TEST(nothing_is_sent_again_after_a_cancel)
{
    stage_start(ALLOW_LOOPBACK);
    keep_connections();
    wire_ask(wire, "OK *", "PUT q id=a url=" HTTP "/holdreset,reset now x", receiver.http);
    receiver_next(&receiver);
    wire_ask(wire, "OK late", "CANCEL q a");
    receiver_release(&receiver);
    /* The stop waits for the call, and the tear-down finds any further request. */
}

START_TEST(a_call_that_is_still_connecting_sends_nothing_after_a_cancel)
{
    stage_start(ALLOW_LOOPBACK "webhook-ca-file = %s\n", receiver.ca_file);
    kill(receiver.child.pid, SIGSTOP);
    wire_ask(wire, "OK *", "PUT q id=a url=" HTTPS "/200 now x", receiver.https);
    stage_await_state("a", "leased");
    wire_ask(wire, "OK late", "CANCEL q a");
    kill(receiver.child.pid, SIGCONT);
}

START_TEST(a_connection_is_reused_only_under_the_certificates_that_verified_it)
{
    g_autofree char *certificate = file_contents(receiver.ca_file, NULL);
    const char *ca_file = rig_write(NULL, "%s", certificate);
    stage_start(ALLOW_LOOPBACK "webhook-threads = 1\n[endpoint own]\nurl = " HTTPS
                               "/204\nca-file = %s\n",
                receiver.https, ca_file);
    wire_ask(wire, "OK *", "QUEUE q attempts=1");
    long port = 0;
    for (int i = 0; i < 2; i++) {
        wire_ask(wire, "OK *", "PUT q id=a endpoint=own now x");
        long used = member_number(receiver_next(&receiver), "port");
        require(!port || used == port, "a reload that changed nothing closed the connection");
        port = used;
        stage_await_end("a");
        rig_reload(&delayqd, RELOADED);
    }
    wire_ask(wire, "OK *", "PUT q id=url url=" HTTPS "/204 now x", receiver.https);
    require_member(stage_await_state("url", "dead"), "last_error", "*certificate*");

    struct receiver stranger;
    receiver_start(&stranger, STRINGS(SECRET_A));
    g_autofree char *other = file_contents(stranger.ca_file, NULL);
    receiver_stop(&stranger);
    rig_write(ca_file, "%s", other);
    rig_reload(&delayqd, RELOADED);
    wire_ask(wire, "OK *", "PUT q id=a endpoint=own now x");
    require_member(stage_await_state("a", "dead"), "last_error", "*certificate*");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stage_set_up, stage_tear_down);
    tcase_add_test(tests, a_stale_connection_costs_one_resend_and_no_attempt);
    tcase_add_test(tests, a_request_that_breaks_every_connection_is_sent_twice);
    tcase_add_test(tests, nothing_is_sent_again_after_a_cancel);
    tcase_add_test(tests, a_call_that_is_still_connecting_sends_nothing_after_a_cancel);
    tcase_add_test(tests, a_connection_is_reused_only_under_the_certificates_that_verified_it);
}
