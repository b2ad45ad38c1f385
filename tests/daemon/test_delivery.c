/* Subscriptions, leases and retries. */
#include "tests/daemon/scene.h"

#include <sys/socket.h>

START_TEST(prefetch_bounds_what_a_subscriber_holds)
{
    ask_many(5, "OK *", "PUT q id=j# now x");
    work("OK", "SUB q prefetch=2");
    long first = expect_job("j0", 1)->tag;
    long second = expect_job("j1", 1)->tag;
    expect_no_job();
    expect_stats("q", "ready=3 leased=2 subscribers=1");
    expect_state("q", "j0", "leased");
    work("OK", "ACK %ld %ld", first, second);
    expect_jobs("j2 j3 j4");
    ask("NOT_FOUND*", "GET q j0");
    expect_stats("q", "ready=0 leased=0 put=5 delivered=5 acked=5");
}
END_TEST

START_TEST(a_job_never_overtakes_the_reply_to_its_sub_or_put)
{
    ask("OK *", "PUT q id=old now x");
    wire_write(worker, TEXT("PUT other 1h x\nSUB q prefetch=999\n"));
    ck_assert_int_ge(expect_job("old", 1)->replies_before, 2);
    for (int i = 0; i < 200; i++)
        wire_send(worker, "PUT q now x");
    for (int i = 0; i < 200; i++)
        ck_assert_int_ge(wire_job(worker)->replies_before, 3 + i);
}
END_TEST

START_TEST(subscribers_share_a_queue)
{
    work("OK", "SUB q prefetch=3");
    ask("OK", "SUB q prefetch=3");
    ask_many(6, "OK *", "PUT q id=# now x");
    unsigned seen = 0;
    for (int i = 0; i < 6; i++)
        seen |= 1U << (wire_job(i % 2 ? worker : producer)->id[0] - '0');
    ck_assert_uint_eq(seen, 077);
}
END_TEST

START_TEST(unknown_tags_are_named_and_the_rest_take_effect)
{
    ask("OK *", "PUT q id=a now x");
    work("OK", "SUB q");
    long tag = expect_job("a", 1)->tag;
    ask("NOT_FOUND *", "ACK %ld", tag);
    expect_state("q", "a", "leased");
    work("NOT_FOUND 77", "TOUCH %ld 77", tag);
    work("NOT_FOUND 77", "RELEASE 77");
    work("NOT_FOUND*", "NACK 77");
    work("ERR syntax *", "ACK %ld a", tag);
    expect_state("q", "a", "leased");
    work("NOT_FOUND 77 78", "ACK 77 %ld 78", tag);
    work("NOT_FOUND *", "ACK %ld", tag);
    ask("NOT_FOUND*", "GET q a");
}
END_TEST

START_TEST(an_ack_cannot_end_another_job_of_the_same_id)
{
    work("OK", "SUB q");
    ask("OK *", "PUT q id=a now old");
    long tag = expect_job("a", 1)->tag;
    ask("OK late", "CANCEL q a");
    ask("OK *", "PUT q id=a now new");
    expect_no_job();
    work("OK", "ACK %ld", tag);
    ck_assert_str_eq(expect_job("a", 1)->payload, "new");
    scene_restart(CRASH);
    ask("OK *\"payload\":\"new\"*", "GET q a");
}
END_TEST

START_TEST(held_jobs_can_be_answered_after_unsub)
{
    ask_many(2, "OK *", "PUT q id=j# now x");
    work("OK", "SUB q");
    long tag = expect_job("j0", 1)->tag;
    work("OK", "UNSUB q");
    work("OK", "ACK %ld", tag);
    expect_no_job();
    expect_stats("q", "ready=1 leased=0 acked=1 subscribers=0");
}
END_TEST

START_TEST(a_lease_that_ends_costs_an_attempt_and_then_backs_off)
{
    ask("OK *", "QUEUE q backoff=1h");
    ask("OK *", "PUT q id=a now x");
    int64_t subscribed_us = steady_now_us();
    work("OK", "SUB q lease=60ms");
    long tag = expect_job("a", 1)->tag;
    ck_assert_int_ge(expect_job("a", 2)->received_us - subscribed_us, 60000);
    work("NOT_FOUND *", "ACK %ld", tag);
    await_state("q", "a", "waiting");
    const json_t *job = wire_json(producer, "GET q a");
    ck_assert_int_eq(member_number(job, "attempts"), 2);
    require_match(member_string(job, "last_error"), "*lease*");
    expect_no_job();
}
END_TEST

START_TEST(touch_starts_the_lease_again)
{
    ask("OK *", "PUT q id=a now x");
    work("OK", "SUB q lease=1s");
    const struct wire_job *job = expect_job("a", 1);
    pass_time_until(job->received_us + 100000);
    int64_t touched_us = steady_now_us();
    work("OK", "TOUCH %ld", job->tag);
    ck_assert_int_ge(expect_job("a", 2)->received_us - touched_us, US_PER_S);
}
END_TEST

START_TEST(release_costs_no_attempt)
{
    ask("OK *", "PUT q id=a attempts=1 now x");
    work("OK", "SUB q");
    for (int i = 0; i < 3; i++)
        work("OK", "RELEASE %ld", expect_job("a", 1)->tag);
    expect_jobs("a");
}
END_TEST

START_TEST(nack_sets_the_next_try_and_keeps_the_due_time)
{
    ask("OK a 5000", "PUT q id=a @5 x");
    work("OK", "SUB q");
    long tag = expect_job("a", 1)->tag;
    int64_t refused_us = steady_now_us();
    work("OK", "NACK %ld 40ms", tag);
    const struct wire_job *again = expect_job("a", 2);
    ck_assert_int_ge(again->received_us - refused_us, 40000);
    ck_assert_int_eq(again->due_ms, 5000);
    work("OK", "NACK %ld 2100-01-01T00:00Z reason=\"said \\\"no\\\"\"", again->tag);
    expect_stats("q", "retried=2");
    scene_restart(_i);

    const json_t *job = wire_json(producer, "GET q a");
    ck_assert_str_eq(member_string(job, "state"), "waiting");
    ck_assert_int_eq(member_number(job, "due_ms"), 5000);
    ck_assert_int_eq(member_number(job, "attempts"), 2);
    ck_assert_str_eq(member_string(job, "last_error"), "said \"no\"");
    require_match(member_string(job, "retry_at"), "2100-01-01T00:00:00*Z");
}
END_TEST

static int64_t backoff_s_after_failing(const char *id, int failures)
{
    ask("OK *", "PUT q id=%s now x", id);
    for (int attempt = 1; attempt < failures; attempt++)
        work("OK", "NACK %ld now", expect_job(id, attempt)->tag);
    work("OK", "NACK %ld", expect_job(id, failures)->tag);
    const char *text = member_string(wire_json(producer, "GET q %s", id), "retry_at");
    g_autoptr(GDateTime) retry_at = g_date_time_new_from_iso8601(text, NULL);
    return g_date_time_to_unix(retry_at) - wall_now_us() / US_PER_S;
}

START_TEST(backoff_doubles_with_jitter_up_to_its_limit)
{
    ask("OK *", "QUEUE q attempts=99 backoff=1000s max-backoff=50000s");
    work("OK", "SUB q");
    int64_t first_s = backoff_s_after_failing("once", 1);
    int64_t fifth_s = backoff_s_after_failing("five-times", 5);
    int64_t last_s = backoff_s_after_failing("often", 70);
    ck_assert_msg(first_s >= 480 && first_s <= 1500, "%ld s", first_s);
    ck_assert_msg(fifth_s >= 7900 && fifth_s <= 24000, "%ld s", fifth_s);
    ck_assert_msg(last_s >= 24900 && last_s <= 50001, "%ld s", last_s);

    int64_t spread_s = 0;
    for (const char *const *id = STRINGS("a", "b", "c", "d", "e"); *id; id++)
        spread_s += labs(backoff_s_after_failing(*id, 5) - fifth_s);
    ck_assert_int_gt(spread_s, 100);
}
END_TEST

START_TEST(a_job_out_of_attempts_is_kept_as_dead)
{
    ask("OK *", "QUEUE q attempts=2 backoff=1ms");
    ask("OK *", "PUT q id=a now x");
    work("OK", "SUB q");
    work("OK", "NACK %ld reason=first", expect_job("a", 1)->tag);
    work("OK", "NACK %ld reason=second", expect_job("a", 2)->tag);
    ask("OK *", "PUT q id=own attempts=3 now x");
    for (int attempt = 1; attempt <= 3; attempt++)
        work("OK", "NACK %ld", expect_job("own", attempt)->tag);
    ask("OK *", "PUT q id=hopeless now x");
    work("OK", "NACK %ld dead", expect_job("hopeless", 1)->tag);
    scene_restart(_i);

    work("OK", "SUB q");
    expect_no_job();
    expect_stats("q", "waiting=0 ready=0 leased=0 dead=3");
    ask("OK *\"last_error\":\"second\"*", "GET q a");
}
END_TEST

START_TEST(a_lost_subscribers_jobs_go_to_another_at_once)
{
    ask("OK *", "QUEUE q backoff=1h");
    ask_many(2, "OK *", "PUT q id=j# now x");
    struct wire *lost = wire_open(server.port);
    wire_ask(lost, "OK", "SUB q prefetch=2 lease=1h");
    wire_job(lost);
    wire_job(lost);
    work("OK", "SUB q prefetch=2");
    /* A reset, as from a process that is killed with input unread. */
    setsockopt(lost->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    wire_close(lost);
    expect_job("j0", 2);
    expect_job("j1", 2);

    /* Lost twice beside another, each now comes alone, and is charged if it is lost again. */
    for (const char *const *id = STRINGS("j0", "j1"); *id; id++) {
        replace_worker();
        work("OK", "SUB q prefetch=2");
        expect_job(*id, 3);
        expect_no_job();
    }
    replace_worker();
    await_state("q", "j1", "waiting");
    expect_stats("q", "waiting=2 leased=0 subscribers=0");
    expect_daemon_to_sleep(100000);
}
END_TEST

START_TEST(a_delivery_cut_off_by_the_daemon_costs_no_attempt)
{
    ask("OK *", "PUT q id=a attempts=1 now x");
    work("OK", "SUB q");
    expect_job("a", 1);
    scene_restart(_i);
    work("OK", "SUB q");
    expect_jobs("a");
    scene_restart(_i);
    ask("NOT_FOUND*", "GET q a");
}
END_TEST

START_TEST(ack_auto_ends_jobs_as_they_are_sent)
{
    ask_many(50, "OK *", "PUT q now x");
    work("OK", "SUB q ack=auto");
    for (int i = 0; i < 50; i++)
        wire_job(worker);
    scene_restart(CLEAN_STOP);
    expect_stats("", "waiting=0 ready=0 leased=0");
}
END_TEST

START_TEST(a_prefix_takes_its_queues_in_turns_under_one_prefetch)
{
    ask_many(20, "OK *", "PUT mail.a @1 x");
    ask_many(20, "OK *", "PUT mail.b now x");
    ask("OK *", "PUT mai now x");
    work("OK", "SUB mail.*");
    long tag = wire_job(worker)->tag;
    char previous = worker->job->queue[strlen("mail.")];
    expect_no_job();
    for (int i = 1; i < 40; i++) {
        work("OK", "ACK %ld", tag);
        const struct wire_job *job = wire_job(worker);
        require_match(job->queue, previous == 'a' ? "mail.b" : "mail.a");
        previous = job->queue[strlen("mail.")];
        tag = job->tag;
    }
    work("OK", "ACK %ld", tag);

    ask("OK *", "PUT mail.new id=new now x");
    expect_jobs("new");
    work("OK", "UNSUB mail.*");
    ask("OK *", "PUT mail.a now x");
    expect_no_job();
}
END_TEST

/* So many that they are loaded in groups, while some come and go. */
START_TEST(thousands_of_queues_take_turns_too)
{
    enum { QUEUES = 1500 };
    ask_many(QUEUES, "OK *", "PUT many.# id=first now x");
    ask_many(QUEUES, "OK *", "PUT many.# id=second now x");
    ask_many(QUEUES, "OK *", "PUT brief.# id=a 1h x");
    ask_many(QUEUES, "OK", "CANCEL brief.# a");
    work("OK", "SUB many.* prefetch=%d", 2 * QUEUES);
    char seen[QUEUES] = {0};
    for (int i = 0; i < 2 * QUEUES; i++) {
        const struct wire_job *job = wire_job(worker);
        long number = strtol(job->queue + strlen("many."), NULL, 10);
        require_match(job->id, seen[number]++ ? "second" : "first");
    }
    expect_stats("", "ready=0 waiting=0 leased=3000");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, prefetch_bounds_what_a_subscriber_holds);
    tcase_add_test(tests, a_job_never_overtakes_the_reply_to_its_sub_or_put);
    tcase_add_test(tests, subscribers_share_a_queue);
    tcase_add_test(tests, unknown_tags_are_named_and_the_rest_take_effect);
    tcase_add_test(tests, an_ack_cannot_end_another_job_of_the_same_id);
    tcase_add_test(tests, held_jobs_can_be_answered_after_unsub);
    tcase_add_test(tests, a_lease_that_ends_costs_an_attempt_and_then_backs_off);
    tcase_add_test(tests, touch_starts_the_lease_again);
    tcase_add_test(tests, release_costs_no_attempt);
    tcase_add_loop_test(tests, nack_sets_the_next_try_and_keeps_the_due_time, 0, ENDING_COUNT);
    tcase_add_test(tests, backoff_doubles_with_jitter_up_to_its_limit);
    tcase_add_loop_test(tests, a_job_out_of_attempts_is_kept_as_dead, 0, ENDING_COUNT);
    tcase_add_test(tests, a_lost_subscribers_jobs_go_to_another_at_once);
    tcase_add_loop_test(tests, a_delivery_cut_off_by_the_daemon_costs_no_attempt, 0, ENDING_COUNT);
    tcase_add_test(tests, thousands_of_queues_take_turns_too);
    tcase_add_test(tests, ack_auto_ends_jobs_as_they_are_sent);
    tcase_add_test(tests, a_prefix_takes_its_queues_in_turns_under_one_prefetch);
}
