/* The library's non-blocking core, against a server that fails at chosen moments. */

#include "client/delayq.h"
#include "tests/client/impostor.h"
#include "tests/support/deadline.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <sys/socket.h>

#define UNHEARD DELAYQ_STOPPED
#define PUT_LINE "PUT q bytes=1 0ms\r\nx\r\n"
#define SUB_LINE "SUB q prefetch=3 lease=30000ms meta=yes\r\n"

static const struct delayq_command put = {"PUT", "q", .payload = "x", .payload_size = 1};
static struct impostor server;
static struct delayq *client;

static void open_both(void)
{
    signal(SIGPIPE, SIG_DFL);
    server = impostor_open();
    client = delayq_create(&(struct delayq_options){.server = server.address}, NULL);
}

static void close_both(void)
{
    delayq_destroy(client);
    impostor_close(&server);
}

static void keep_reply(void *context, const struct delayq_reply *reply)
{
    struct delayq_reply *kept = context;
    ck_assert_msg(kept->status == UNHEARD, "a handler ran twice");
    *kept = *reply;
}

static void send_keeping(const struct delayq_command *command, struct delayq_reply *reply)
{
    reply->status = UNHEARD;
    ck_assert_int_eq(delayq_send(client, command, keep_reply, reply), DELAYQ_OK);
}

/* Step until all that is queued has been written. */
static void flush(void)
{
    do
        delayq_poll(client, -1);
    while (delayq_wait_for(client).writable);
}

static void await(const struct delayq_reply *reply, enum delayq_status status, const char *message)
{
    while (reply->status == UNHEARD)
        delayq_poll(client, -1);
    ck_assert_int_eq(reply->status, status);
    require_match(reply->message, message);
}

START_TEST(a_put_without_a_reply_is_unknown_and_never_sent_again)
{
    struct delayq_reply answered, lost, unsent, ping;
    send_keeping(&put, &answered);
    send_keeping(&put, &lost);
    flush();
    impostor_expect(&server, PUT_LINE PUT_LINE);
    impostor_say(&server, TEXT("OK a 5\r\nOK b 1"));
    await(&answered, DELAYQ_OK, "");
    impostor_hang_up(&server);
    struct delayq_wait wait = delayq_wait_for(client);
    poll_until(&(struct pollfd){.fd = wait.fd, .events = POLLIN}, 1, steady_now_us() + PATIENCE_US);
    send_keeping(&put, &unsent);
    await(&lost, DELAYQ_UNKNOWN, "the outcome is unknown*closed the connection");
    await(&unsent, DELAYQ_UNREACHABLE, "cannot reach *");

    delayq_step(client);
    ck_assert(!impostor_is_called(&server));
    send_keeping(&(struct delayq_command){.verb = "PING"}, &ping);
    flush();
    impostor_expect(&server, "PING\r\n");
    delayq_destroy(g_steal_pointer(&client));
    ck_assert_int_eq(ping.status, DELAYQ_UNKNOWN);
}
END_TEST

START_TEST(a_silent_server_ends_a_batch_at_the_deadline)
{
    enum { COUNT = 40 };
    static char payload[1 << 20];
    struct delayq_command commands[COUNT];
    struct delayq_reply replies[COUNT];
    for (int i = 0; i < COUNT; i++)
        commands[i] = (struct delayq_command){"PUT", "q", .payload = payload, sizeof payload};
    struct delayq_options options = {server.address, .timeout_ms = 100};
    struct delayq *hasty = delayq_create(&options, NULL);
    int64_t start_us = steady_now_us();
    ck_assert_int_eq(delayq_batch(hasty, commands, COUNT, replies), DELAYQ_UNKNOWN);
    ck_assert_int_ge(steady_now_us() - start_us, 100 * US_PER_MS);
    require_match(replies[0].message, "*no answer within 100 ms");
    ck_assert_int_eq(replies[COUNT - 1].status, DELAYQ_UNREACHABLE);
    impostor_expect(&server, "PUT q");
    ck_assert_msg(!impostor_is_called(&server), "the rest went out on a second connection");
    delayq_close(hasty);
}
END_TEST

static void shut_socket_and_send_more(void *last, const struct delayq_reply *reply)
{
    (void)reply;
    shutdown(delayq_wait_for(client).fd, SHUT_RDWR);
    send_keeping(&put, last);
}

/* The connection ends between a step's read and its write. */
START_TEST(writing_to_a_closed_connection_raises_no_signal)
{
    struct delayq_reply last = {.status = UNHEARD};
    delayq_send(client, &put, shut_socket_and_send_more, &last);
    flush();
    impostor_expect(&server, PUT_LINE);
    impostor_say(&server, TEXT("OK a 5\r\n"));
    while (!impostor_is_called(&server))
        delayq_poll(client, 10);
    impostor_hang_up(&server);
    delayq_step(client);
    impostor_expect(&server, PUT_LINE);
    impostor_say(&server, TEXT("OK b 6\r\n"));
    await(&last, DELAYQ_OK, "");
}
END_TEST

static const char *const nonsense[] = {"-ERR unknown\033[2J\r\n", "OK a b c\r\n", "EXISTS\r\n",
                                       "JOB 1 q a 5 1 99999999999\r\n",
                                       "JOB 1 q a 5 1 1\r\nxyzOK\r\n"};

START_TEST(another_kind_of_server_is_named_as_such)
{
    struct delayq_reply reply;
    send_keeping(&put, &reply);
    flush();
    impostor_expect(&server, PUT_LINE);
    impostor_say(&server, text_of(nonsense[_i]));
    await(&reply, DELAYQ_UNKNOWN, "*does not answer as delayqd does*");
    ck_assert_ptr_null(strchr(reply.message, '\033'));
}
END_TEST

START_TEST(the_backlog_is_bounded)
{
    size_t queued = 0;
    while (queued <= DELAYQ_BACKLOG_COMMANDS_MAX &&
           delayq_send(client, &put, NULL, NULL) == DELAYQ_OK)
        queued++;
    ck_assert_uint_eq(queued, DELAYQ_BACKLOG_COMMANDS_MAX);
    ck_assert_int_eq(delayq_send(client, &put, NULL, NULL), DELAYQ_BUSY);
}
END_TEST

static void subscribe(void)
{
    delayq_subscribe(client, &(struct delayq_subscription){.queue = "q", .prefetch = 3});
    flush();
    impostor_expect(&server, SUB_LINE);
}

static const struct delayq_job *await_job(void)
{
    const struct delayq_job *job;
    while (!(job = delayq_take(client)))
        delayq_poll(client, -1);
    return job;
}

START_TEST(a_frame_may_come_a_byte_at_a_time)
{
    subscribe();
    struct text bytes = TEXT("OK\r\nJOB 12 q a -1500 2 6\r\nOK\r\n\0x\r\n");
    for (size_t i = 0; i < bytes.size; i++) {
        ck_assert_ptr_null(delayq_take(client));
        impostor_say(&server, (struct text){bytes.data + i, 1});
        delayq_poll(client, -1);
    }
    const struct delayq_job *job = await_job();
    ck_assert(job->due_ms == -1500 && job->attempt == 2);
    ck_assert(text_equal((struct text){job->payload, job->payload_size}, TEXT("OK\r\n\0x")));
}
END_TEST

/* Tags start again on each connection, so an old one would end somebody else's job. */
START_TEST(a_tag_is_never_used_on_a_later_connection)
{
    static const struct delayq_answer ack = {.verdict = DELAYQ_ACK};
    subscribe();
    impostor_say(&server, TEXT("OK\r\nJOB 1 q slow 5 1 0\r\n\r\nJOB 2 q quick 5 1 0\r\n\r\n"
                               "JOB 3 q unstarted 5 1 0\r\n\r\n"));
    const struct delayq_job *slow = await_job(), *quick = await_job();
    impostor_hang_up(&server);
    struct delayq_wait wait = delayq_wait_for(client);
    poll_until(&(struct pollfd){.fd = wait.fd, .events = POLLIN}, 1, steady_now_us() + PATIENCE_US);
    struct delayq_reply reply = {.status = UNHEARD};
    delayq_answer_job(client, quick, &ack, keep_reply, &reply);
    await(&reply, DELAYQ_UNREACHABLE, "*");
    ck_assert_ptr_null(delayq_take(client));

    while (!delayq_pending(client))
        delayq_poll(client, -1);
    ck_assert_int_eq(delayq_answer_job(client, slow, &ack, NULL, NULL), DELAYQ_NOT_FOUND);
    delayq_send(client, &put, NULL, NULL);
    flush();
    impostor_expect(&server, SUB_LINE PUT_LINE);
}
END_TEST

#define JOB_WITH_RECEIPT(tag, id) "JOB " #tag " q " #id " 5 1 0 {\"receipt\":\"r" #id "\"}\r\n\r\n"

static void expect_next(const char *lines)
{
    struct pollfd sides[] = {{server.listener, POLLIN, 0}, {server.connection, POLLIN, 0}};
    while (poll(sides, 2, 0) == 0)
        delayq_poll(client, 10);
    while (delayq_wait_for(client).writable)
        delayq_poll(client, -1);
    impostor_expect(&server, lines);
}

START_TEST(after_a_break_jobs_are_answered_given_back_and_renewed_by_receipt)
{
    subscribe();
    impostor_say(&server, TEXT("OK\r\n" JOB_WITH_RECEIPT(1, slow) JOB_WITH_RECEIPT(2, quick)
                                   JOB_WITH_RECEIPT(3, unstarted)));
    await_job();
    struct delayq_reply reply = {.status = UNHEARD};
    delayq_answer_job(client, await_job(), &(struct delayq_answer){.verdict = DELAYQ_ACK},
                      keep_reply, &reply);
    expect_next("ACK 2\r\n");
    impostor_hang_up(&server);
    expect_next("RELEASE runstarted\r\nACK rquick\r\n"
                "SUB q prefetch=2 lease=30000ms meta=yes\r\nTOUCH rslow\r\n");
    /* The first ACK had arrived. */
    impostor_say(&server, TEXT("OK\r\nNOT_FOUND rquick\r\n"));
    await(&reply, DELAYQ_OK, "");
}
END_TEST

START_TEST(a_detached_lease_counts_against_the_prefetch_until_it_ends)
{
    static const char sub[] = "SUB q prefetch=1 lease=600ms meta=yes\r\n";
    delayq_subscribe(client, &(struct delayq_subscription){"q", .lease_ms = 600});
    flush();
    impostor_expect(&server, sub);
    impostor_say(&server, TEXT("OK\r\n" JOB_WITH_RECEIPT(1, a)));
    await_job();
    expect_next("TOUCH 1\r\n");
    impostor_say(&server, TEXT(JOB_WITH_RECEIPT(2, surplus) "NOT_FOUND 1\r\n"));
    expect_next("UNSUB q\r\nRELEASE 2\r\nTOUCH ra\r\n");
    impostor_say(&server, TEXT("OK\r\nOK\r\nNOT_FOUND ra\r\n"));
    expect_next(sub);
}
END_TEST

/* As after a handover, which leaves the connection as it is. */
START_TEST(an_answer_whose_tag_has_gone_is_sent_by_receipt_until_it_is_heard)
{
    subscribe();
    impostor_say(&server, TEXT("OK\r\n" JOB_WITH_RECEIPT(1, a)));
    struct delayq_reply reply = {.status = UNHEARD};
    delayq_answer_job(client, await_job(), &(struct delayq_answer){DELAYQ_NACK, .when = "1h"},
                      keep_reply, &reply);
    expect_next("NACK 1 1h\r\n");
    impostor_say(&server, TEXT("NOT_FOUND\r\n"));
    expect_next("NACK ra 1h\r\n");
    impostor_say(&server, TEXT("ERR unavailable not yet\r\n"));
    expect_next("NACK ra 1h\r\n");
    impostor_say(&server, TEXT("OK\r\n"));
    await(&reply, DELAYQ_OK, "");
}
END_TEST

START_TEST(a_job_whose_lease_ran_out_is_not_started)
{
    delayq_subscribe(client, &(struct delayq_subscription){"q", 3, .lease_ms = 600});
    flush();
    impostor_expect(&server, "SUB q prefetch=3 lease=600ms meta=yes\r\n");
    impostor_say(&server, TEXT("OK\r\nJOB 1 q lost 5 1 0\r\n\r\nJOB 2 q kept 5 1 0\r\n\r\n"));
    do
        delayq_poll(client, -1);
    while (!delayq_pending(client));
    impostor_expect(&server, "TOUCH 1 2\r\n");
    impostor_say(&server, TEXT("NOT_FOUND 1\r\n"));
    delayq_poll(client, -1);
    ck_assert_str_eq(await_job()->id, "kept");
}
END_TEST

START_TEST(a_subscription_that_is_put_off_is_tried_again)
{
    subscribe();
    impostor_say(&server, TEXT("ERR unavailable not yet\r\n"));
    do
        delayq_poll(client, -1);
    while (delayq_pending(client));
    ck_assert_int_ge(delayq_wait_for(client).timeout_ms, 0);
    while (!delayq_pending(client))
        delayq_poll(client, -1);
    impostor_expect(&server, SUB_LINE);
}
END_TEST

START_TEST(a_job_that_crosses_the_unsubscribing_is_released)
{
    subscribe();
    delayq_unsubscribe(client, "q");
    flush();
    impostor_expect(&server, "UNSUB q\r\n");
    impostor_say(&server, TEXT("OK\r\nJOB 4 q a 5 1 0\r\n\r\nOK\r\n"));
    flush();
    impostor_expect(&server, "RELEASE 4\r\n");
    ck_assert_ptr_null(delayq_take(client));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_both, close_both);
    tcase_add_test(tests, a_put_without_a_reply_is_unknown_and_never_sent_again);
    tcase_add_test(tests, a_silent_server_ends_a_batch_at_the_deadline);
    tcase_add_test(tests, writing_to_a_closed_connection_raises_no_signal);
    tcase_add_loop_test(tests, another_kind_of_server_is_named_as_such, 0, G_N_ELEMENTS(nonsense));
    tcase_add_test(tests, the_backlog_is_bounded);
    tcase_add_test(tests, a_frame_may_come_a_byte_at_a_time);
    tcase_add_test(tests, a_tag_is_never_used_on_a_later_connection);
    tcase_add_test(tests, after_a_break_jobs_are_answered_given_back_and_renewed_by_receipt);
    tcase_add_test(tests, a_detached_lease_counts_against_the_prefetch_until_it_ends);
    tcase_add_test(tests, an_answer_whose_tag_has_gone_is_sent_by_receipt_until_it_is_heard);
    tcase_add_test(tests, a_job_whose_lease_ran_out_is_not_started);
    tcase_add_test(tests, a_subscription_that_is_put_off_is_tried_again);
    tcase_add_test(tests, a_job_that_crosses_the_unsubscribing_is_released);
}
