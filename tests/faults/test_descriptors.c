/* The daemon can open nothing more, as when the whole system has run out of descriptors. */
#include "tests/faults/launch.h"
#include "tests/webhook/receiver.h"

#include <sys/resource.h>

enum { PAYLOAD_BYTES = 1000 * 1000, PUTS_MAX = 60 };

/* Only the soft limit, which anybody may raise again. Returns the one before. */
static rlim_t limit_descriptors(rlim_t count)
{
    struct rlimit old;
    ck_assert_int_eq(prlimit(server.child.pid, RLIMIT_NOFILE, NULL, &old), 0);
    struct rlimit new = {count, old.rlim_max};
    ck_assert_int_eq(prlimit(server.child.pid, RLIMIT_NOFILE, &new, NULL), 0);
    return old.rlim_cur;
}

static rlim_t take_descriptors(void)
{
    wire_await(producer, "*\"journal_bytes\":41943040,*", "STATS"); /* it has all its spares */
    work("OK", "PING");
    return limit_descriptors(3);
}

START_TEST(clients_that_are_in_go_on_and_new_ones_wait)
{
    scene_begin();
    rlim_t plenty = take_descriptors();
    struct wire *newcomer = wire_open(server.port);
    wire_send(newcomer, "PING");
    g_free(child_await(&server.child, server.child.err_path, "*Too many open files*"));
    work("OK", "SUB q");
    ask("OK *", "PUT q id=a 1ms x");
    expect_jobs("a");
    ask("OK {*", "STATS");
    limit_descriptors(plenty);
    wire_expect(newcomer, "OK");
    wire_close(newcomer);
    scene_end();
}
END_TEST

START_TEST(a_journal_that_cannot_grow_refuses_puts_until_it_can)
{
    scene_begin();
    rlim_t plenty = take_descriptors();
    g_autofree char *payload = g_strnfill(PAYLOAD_BYTES, 'x');
    long taken = 0;
    while (taken < PUTS_MAX && ask("*", "PUT q id=%ld now %s", taken, payload)[0] == 'O')
        taken++;
    require_match(producer->reply, "ERR full *");
    g_autofree char *err = g_strdup(producer->reply);
    ask("OK", "CANCEL q 0");
    work("OK", "SUB q");
    expect_jobs("1");
    limit_descriptors(plenty);
    wire_await(producer, "OK *", "PUT q 1h %s", payload);
    scene_restart(CRASH);
    ck_assert_int_eq(member_number(wire_json(producer, "STATS q"), "ready"), taken - 2);
    scene_end();
    require_match(err, "*open files*");
}
END_TEST

START_TEST(a_webhook_that_cannot_connect_is_tried_again)
{
    struct receiver receiver;
    receiver_start(&receiver, STRINGS(SECRET_A));
    server.arguments = STRINGS("--webhook-allow", "127.0.0.1/32");
    scene_begin();
    ask("OK *", "QUEUE q backoff=20ms max-backoff=20ms attempts=9999 url=http://127.0.0.1:%d/204",
        receiver.http);
    rlim_t plenty = take_descriptors();
    ask("OK *", "PUT q id=a now x");
    wire_await(producer, "*\"last_error\":\"*", "GET q a");
    limit_descriptors(plenty);
    require_member(receiver_next(&receiver), "delayq-id", "a");
    wire_await(producer, "NOT_FOUND*", "GET q a");
    scene_end();
    receiver_stop(&receiver);
}
END_TEST

START_TEST(a_zone_that_could_not_be_read_is_read_later)
{
    scene_begin();
    rlim_t plenty = take_descriptors();
    ask("ERR io *", "PUT q tz=Asia/Tokyo 2040-01-01T09:00 x");
    limit_descriptors(plenty);
    ask("OK * 2208988800000", "PUT q tz=Asia/Tokyo 2040-01-01T09:00 x");
    scene_end();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, clients_that_are_in_go_on_and_new_ones_wait);
    tcase_add_test(tests, a_journal_that_cannot_grow_refuses_puts_until_it_can);
    tcase_add_test(tests, a_webhook_that_cannot_connect_is_tried_again);
    tcase_add_test(tests, a_zone_that_could_not_be_read_is_read_later);
}
