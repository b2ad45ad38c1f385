/* The library's subscriber, against the real daemon. */

#include "client/delayq.h"
#include "tests/client/cli.h"
#include "tests/support/suite.h"

#include <pthread.h>
#include <stdatomic.h>

enum { WAIT_MS = PATIENCE_US / US_PER_MS };

static struct delayq_subscriber *subscribe(struct delayq_subscription subscription)
{
    struct delayq_reply why;
    struct delayq_options options = {.server = cli_daemon.address};
    struct delayq_subscriber *subscriber = delayq_subscriber_open(&options, &subscription, &why);
    ck_assert_msg(subscriber, "%s", why.message);
    return subscriber;
}

static const struct delayq_job *next(struct delayq_subscriber *subscriber, const char *id)
{
    const struct delayq_job *job;
    ck_assert_int_eq(delayq_next(subscriber, WAIT_MS, &job), DELAYQ_OK);
    ck_assert_str_eq(job->id, id);
    return job;
}

START_TEST(jobs_are_acknowledged_failed_and_released)
{
    struct delayq_subscriber *subscriber = subscribe((struct delayq_subscription){.queue = "q*"});
    const struct delayq_job *job;
    ck_assert_int_eq(delayq_next(subscriber, 1, &job), DELAYQ_NO_JOB);
    wire_ask(cli_wire, "OK *", "PUT q1 id=a @1000 hello");
    job = next(subscriber, "a");
    ck_assert_str_eq(job->queue, "q1");
    ck_assert_str_eq(job->payload, "hello");
    ck_assert_int_eq(job->due_ms, 1000000);
    ck_assert_int_eq(delayq_release(subscriber, job, NULL), DELAYQ_OK);

    job = next(subscriber, "a");
    ck_assert_int_eq(job->attempt, 1);
    ck_assert_int_eq(delayq_nack(subscriber, job, "now\nPURGE q1", NULL, NULL), DELAYQ_INVALID);
    g_autofree char *long_tail = g_strnfill(20000, '"');
    g_autofree char *reason = g_strconcat("no \\ luck\nPURGE q1", long_tail, NULL);
    ck_assert_int_eq(delayq_nack(subscriber, job, "now", reason, NULL), DELAYQ_OK);

    job = next(subscriber, "a");
    ck_assert_int_eq(job->attempt, 2);
    require_match(member_string(wire_json(cli_wire, "GET q1 a"), "last_error"),
                  "no \\ luck PURGE q1\"\"*");
    ck_assert_int_eq(delayq_ack(subscriber, job, NULL), DELAYQ_OK);
    wire_ask(cli_wire, "NOT_FOUND", "GET q1 a");
    delayq_subscriber_close(subscriber);
}
END_TEST

START_TEST(every_lease_is_renewed_while_the_caller_works)
{
    enum { HELD = 300, LEASE_MS = 600 };
    for (int i = 0; i < HELD; i++)
        wire_send(cli_wire, "PUT q id=%d now x", i);
    for (int i = 0; i < HELD; i++)
        wire_expect(cli_wire, "OK *");
    struct delayq_subscriber *subscriber =
        subscribe((struct delayq_subscription){"q", HELD, .lease_ms = LEASE_MS});
    const struct delayq_job *job = next(subscriber, "0");
    wire_await(cli_wire, "*\"leased\":300,*", "STATS q");
    pass_time_until(steady_now_us() + 3 * LEASE_MS * US_PER_MS / 2);
    ck_assert_int_eq(member_number(wire_json(cli_wire, "STATS q"), "delivered"), HELD);
    ck_assert_int_eq(delayq_ack(subscriber, job, NULL), DELAYQ_OK);
    delayq_subscriber_close(subscriber);
}
END_TEST

START_TEST(closing_costs_no_attempt)
{
    wire_ask(cli_wire, "OK *", "PUT q id=started now x");
    wire_ask(cli_wire, "OK *", "PUT q id=spare now x");
    struct delayq_subscriber *subscriber =
        subscribe((struct delayq_subscription){"q", .prefetch = 2});
    next(subscriber, "started");
    wire_await(cli_wire, "*\"leased\":2,*", "STATS q");
    delayq_subscriber_close(subscriber);
    wire_await(cli_wire, "*\"ready\":2,*", "STATS q");
    ck_assert_int_eq(member_number(wire_json(cli_wire, "GET q started"), "attempts"), 0);
    ck_assert_int_eq(member_number(wire_json(cli_wire, "GET q spare"), "attempts"), 0);
}
END_TEST

static void count_change(void *context, const struct delayq_reply *reply)
{
    atomic_int *counts = context;
    counts[reply->status == DELAYQ_OK]++;
}

START_TEST(after_a_restart_a_started_job_answers_its_new_delivery)
{
    atomic_int lost_and_made[2] = {0};
    wire_ask(cli_wire, "OK *", "PUT q id=a now x");
    struct delayq_subscriber *subscriber = subscribe((struct delayq_subscription){
        "q", .prefetch = 2, .on_change = count_change, .context = lost_and_made});
    const struct delayq_job *before = next(subscriber, "a");
    cli_restart_daemon();
    wire_ask(cli_wire, "OK *", "PUT q id=after now x");
    const struct delayq_job *after = next(subscriber, "after");
    ck_assert(lost_and_made[0] >= 1 && lost_and_made[1] == 2);
    ck_assert_int_eq(delayq_ack(subscriber, before, NULL), DELAYQ_OK);
    wire_ask(cli_wire, "NOT_FOUND", "GET q a");
    ck_assert_int_eq(delayq_ack(subscriber, after, NULL), DELAYQ_OK);
    delayq_subscriber_close(subscriber);
}
END_TEST

static const char *const other_firings[] = {"PUT q id=a if-exists=replace @1 other", "MOVE q a @2"};

START_TEST(a_job_that_was_replaced_or_moved_is_another_firing)
{
    wire_ask(cli_wire, "OK *", "PUT q id=a @1 x");
    struct delayq_subscriber *subscriber = subscribe((struct delayq_subscription){.queue = "q"});
    const struct delayq_job *before = next(subscriber, "a");
    wire_ask(cli_wire, "OK *", "%s", other_firings[_i]);
    cli_restart_daemon();
    const struct delayq_job *after = next(subscriber, "a");
    ck_assert_int_eq(delayq_ack(subscriber, before, NULL), DELAYQ_NOT_FOUND);
    wire_ask(cli_wire, "*\"state\":\"leased\"*", "GET q a");
    ck_assert_int_eq(delayq_ack(subscriber, after, NULL), DELAYQ_OK);
    delayq_subscriber_close(subscriber);
}
END_TEST

START_TEST(taken_jobs_come_whole_and_are_answered_by_receipt)
{
    struct delayq *client =
        delayq_create(&(struct delayq_options){.server = cli_daemon.address}, NULL);
    struct text bytes = cli_binary_payload();
    wire_ask(cli_wire, "OK *", "PUT q id=é group=g header=A:1 @1.5 \"one\"\t");
    delayq_put(client,
               &(struct delayq_command){
                   .queue = "q", .id = "b", .payload = bytes.data, .payload_size = bytes.size},
               NULL);
    const struct delayq_job *const *jobs;
    struct delayq_reply reply;
    ck_assert_int_eq(
        delayq_take_jobs(client, &(struct delayq_take_options){"q", .count = 5}, &jobs, &reply),
        DELAYQ_OK);
    ck_assert(reply.count == 2 && !jobs[2]);
    g_autofree char *first =
        g_strdup_printf("%s %s %s %s=%s %d %u %s", jobs[0]->queue, jobs[0]->id, jobs[0]->group,
                        jobs[0]->headers->name, jobs[0]->headers->value, (int)jobs[0]->due_ms,
                        jobs[0]->attempt, jobs[0]->payload);
    ck_assert_str_eq(first, "q é g A=1 1500 1 \"one\"\t");
    ck_assert(text_equal((struct text){jobs[1]->payload, jobs[1]->payload_size}, bytes));

    struct delayq_command ack = {"ACK", .id = jobs[0]->receipt};
    ck_assert_int_eq(delayq_call(client, &ack, NULL), DELAYQ_OK);
    ck_assert_int_eq(delayq_call(client, &ack, NULL), DELAYQ_NOT_FOUND);
    ck_assert_int_eq(delayq_call(client, &(struct delayq_command){"ACK", .id = "1"}, NULL),
                     DELAYQ_INVALID);
    struct delayq_command nack = {"NACK", .id = jobs[1]->receipt, .when = "dead",
                                  .options = STRINGS("reason=no luck")};
    ck_assert_int_eq(delayq_call(client, &nack, NULL), DELAYQ_OK);
    wire_ask(cli_wire, "*\"dead\"*\"no luck\"*", "GET q b");
    delayq_close(client);
}
END_TEST

START_TEST(a_take_may_wait_longer_than_the_timeout)
{
    struct delayq *client =
        delayq_create(&(struct delayq_options){cli_daemon.address, .timeout_ms = 100}, NULL);
    wire_ask(cli_wire, "OK *", "PUT q id=a 300ms x");
    const struct delayq_job *const *jobs;
    struct delayq_take_options take = {"q", .wait_ms = WAIT_MS};
    ck_assert_int_eq(delayq_take_jobs(client, &take, &jobs, NULL), DELAYQ_OK);
    ck_assert_str_eq(jobs[0]->id, "a");
    delayq_close(client);
}
END_TEST

static void *work_until_stopped(void *subscriber)
{
    intptr_t done = 0;
    for (const struct delayq_job *job; delayq_next(subscriber, -1, &job) == DELAYQ_OK;)
        done += delayq_ack(subscriber, job, NULL) == DELAYQ_OK;
    return (void *)done;
}

START_TEST(threads_share_it_until_it_is_stopped)
{
    enum { THREADS = 4, JOBS = 200 };
    struct delayq_subscriber *subscriber =
        subscribe((struct delayq_subscription){"q", .prefetch = 8});
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_until_stopped, subscriber);
    for (int i = 0; i < JOBS; i++)
        wire_send(cli_wire, "PUT q now x");
    for (int i = 0; i < JOBS; i++)
        wire_expect(cli_wire, "OK *");
    wire_await(cli_wire, "*\"acked\":200,*", "STATS q");
    delayq_subscriber_stop(subscriber);
    intptr_t total = 0;
    for (int i = 0; i < THREADS; i++) {
        void *done;
        pthread_join(threads[i], &done);
        total += (intptr_t)done;
    }
    ck_assert_int_eq(total, JOBS);
    delayq_subscriber_close(subscriber);
}
END_TEST

START_TEST(opening_says_why_it_failed)
{
    struct delayq_reply why;
    struct delayq_options options = {.server = cli_daemon.address};
    struct delayq_subscription subscription = {.queue = "a b"};
    ck_assert(!delayq_subscriber_open(&options, &subscription, &why) &&
              why.status == DELAYQ_INVALID);
    subscription = (struct delayq_subscription){"q", .prefetch = 1000000};
    ck_assert(!delayq_subscriber_open(&options, &subscription, &why) &&
              why.status == DELAYQ_REFUSED);
    delayqd_kill(&cli_daemon);
    ck_assert(!delayq_subscriber_open(&options, &subscription, &why));
    ck_assert_int_eq(why.status, DELAYQ_UNREACHABLE);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, jobs_are_acknowledged_failed_and_released);
    tcase_add_test(tests, every_lease_is_renewed_while_the_caller_works);
    tcase_add_test(tests, closing_costs_no_attempt);
    tcase_add_test(tests, after_a_restart_a_started_job_answers_its_new_delivery);
    tcase_add_loop_test(tests, a_job_that_was_replaced_or_moved_is_another_firing, 0,
                        G_N_ELEMENTS(other_firings));
    tcase_add_test(tests, taken_jobs_come_whole_and_are_answered_by_receipt);
    tcase_add_test(tests, a_take_may_wait_longer_than_the_timeout);
    tcase_add_test(tests, threads_share_it_until_it_is_stopped);
    tcase_add_test(tests, opening_says_why_it_failed);
}
