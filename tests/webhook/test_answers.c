/* What each kind of answer, and the lack of one, does to a job. */

#include "tests/support/scratch.h"
#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#include <arpa/inet.h>

START_TEST(a_failure_is_kept_as_text_in_last_error)
{
    static const char *const failures[][2] = {
        {"500?body=no%20such%20order", "HTTP 500: no such order"},
        {"404", "HTTP 404"},
        {"429", "HTTP 429"},
        {"307?location=/204", "HTTP 307 (redirects are not followed)"},
        {"reset", "*reset*"},
        {"400?body=%0A%1B[2J%00%FF%0D%0A%20%C3%A9%C2%9B%0A", "HTTP 400: ?[2J?? é?"},
        {"garbage", "?*"}, /* in words that differ between versions of libcurl */
        {"endless-400", "HTTP 400: more more*..."},
    };
    stage_start(ALLOW_LOOPBACK);
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        wire_ask(wire, "OK a *", "PUT q id=a attempts=1 url=" HTTP "/%s now x", receiver.http,
                 failures[i][0]);
        const char *error = member_string(stage_await_state("a", "dead"), "last_error");
        require_match(error, failures[i][1]);
        ck_assert_uint_lt(strlen(error), 300);
        for (const char *letter = error; *letter; letter = g_utf8_next_char(letter))
            require(g_unichar_isprint(g_utf8_get_char(letter)), "%s", error);
        receiver_next(&receiver);
        /* A kept connection that breaks before any answer is taken for a stale one. */
        if (strcmp(failures[i][0], "reset") == 0)
            receiver_next(&receiver);
    }
}

START_TEST(any_2xx_ends_the_job_even_with_an_endless_body)
{
    stage_start(ALLOW_LOOPBACK);
    for (const char *const *path = STRINGS("200", "202", "299", "endless-200", "headers-200");
         *path; path++) {
        wire_ask(wire, "OK a *", "PUT q id=a attempts=1 url=" HTTP "/%s now x", receiver.http,
                 *path);
        receiver_next(&receiver);
        stage_await_end("a");
    }
}

START_TEST(retries_keep_the_webhook_id_and_count_the_attempts)
{
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK*", "QUEUE q backoff=10ms");
    wire_ask(wire, "OK a *", "PUT q id=a url=" HTTP "/500,404,204 now x", receiver.http);
    json_t *first = json_deep_copy(receiver_next(&receiver));
    for (const char *const *attempt = STRINGS("2", "3"); *attempt; attempt++) {
        const json_t *request = receiver_next(&receiver);
        require_member(request, "delayq-attempt", *attempt);
        require_member(request, "webhook-id", member_string(first, "webhook-id"));
        require_member(request, "delayq-due", member_string(first, "delayq-due"));
        require_member(request, "verified", "yn");
    }
    stage_await_end("a");
    json_decref(first);
}

START_TEST(a_410_makes_the_job_dead_at_once)
{
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK a *", "PUT q id=a url=" HTTP "/410,204 now x", receiver.http);
    const json_t *job = stage_await_state("a", "dead");
    require_member(job, "last_error", "HTTP 410");
    ck_assert_int_eq(member_number(job, "attempts"), 1);
    receiver_next(&receiver);

    wire_ask(wire, "OK 1", "REVIVE q a");
    receiver_next(&receiver);
    stage_await_end("a");
}

START_TEST(retry_after_is_honoured_within_bounds)
{
    static const struct {
        const char *value;
        int64_t wait_s;
    } waits[] = {
        {"600", 600},
        {"72000", 72000},
        {"9223372036854775807", 86400},
        {"Fri,%2001%20Jan%202100%2000:00:00%20GMT", 86400},
        {"Mon,%2001%20Jan%202001%2000:00:00%20GMT", 0},
        {"-5", 0},
        {"soon", 0},
    };
    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK*", "QUEUE q backoff=1min");
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        int64_t before_s = wall_now_us() / US_PER_S;
        wire_ask(wire, "OK a *", "PUT q id=a url=" HTTP "/%d?retry-after=%s now x", receiver.http,
                 i % 3 ? 403 : 503, waits[i].value);
        receiver_next(&receiver);
        GDateTime *retry =
            g_date_time_new_from_iso8601(member_string(stage_await_failure("a"), "retry_at"), NULL);
        int64_t retry_s = g_date_time_to_unix(retry);
        g_date_time_unref(retry);
        /* With no wait asked for, it is the backoff and its jitter. */
        ck_assert_int_ge(retry_s, before_s + MAX(waits[i].wait_s, 20));
        ck_assert_int_le(retry_s, wall_now_us() / US_PER_S + MAX(waits[i].wait_s, 120) + 1);
        wire_ask(wire, "OK late", "CANCEL q a");
    }
}

START_TEST(a_timeout_and_a_bad_certificate_fail_the_attempt)
{
    stage_start(ALLOW_LOOPBACK "[endpoint slow]\nurl = " HTTP "/hold\ntimeout = 300ms\n",
                receiver.http);
    wire_ask(wire, "OK*", "QUEUE q attempts=1");
    wire_ask(wire, "OK *", "PUT q id=slow endpoint=slow now x");
    wire_ask(wire, "OK *", "PUT q id=unknown url=" HTTPS "/204 now x", receiver.https);
    require_member(stage_await_state("slow", "dead"), "last_error", "*timed out*");
    require_member(stage_await_state("unknown", "dead"), "last_error", "*certificate*");
    require_member(receiver_next(&receiver), "path", "/hold");
}

START_TEST(a_refused_connection_fails_the_attempt)
{
    /* A port that is bound, so it is the test's own, but on which nothing listens. */
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int closed = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(closed, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(getsockname(closed, (struct sockaddr *)&address, &size), 0);

    stage_start(ALLOW_LOOPBACK);
    wire_ask(wire, "OK *", "PUT q id=a url=" HTTP "/ now x", ntohs(address.sin_port));
    require_member(stage_await_failure("a"), "last_error", "Failed to connect to 127.0.0.1*");
}

static void require_no_secret(const char *shown)
{
    for (const char *const *secret = STRINGS("alice", "hunter", "YWxpY2U6", "QUFB"); *secret;
         secret++)
        require(!strstr(shown, *secret), "shown: %.1000s", shown);
}

START_TEST(credentials_and_secrets_are_sent_but_never_shown)
{
    stage_start(ALLOW_LOOPBACK "[endpoint e]\nurl = " HTTP "/echo\n"
                               "header = Authorization: Bearer hunter2\n",
                receiver.http);
    wire_ask(wire, "OK*", "QUEUE q attempts=1 url=http://alice:hunter%%32@127.0.0.1:%d/echo",
             receiver.http);
    wire_ask(wire, "OK *", "PUT q id=a now x");
    require_member(receiver_next(&receiver), "authorization", "Basic YWxpY2U6aHVudGVyMg==");
    wire_ask(wire, "OK *", "PUT q id=b endpoint=e now x");
    require_member(receiver_next(&receiver), "authorization", "Bearer hunter2");
    wire_ask(wire, "OK *", "PUT q id=c url=http://alice:hunter2@127.0.0.1:%d/ 1h x", receiver.http);
    require_member(stage_await_state("a", "dead"), "last_error", "HTTP 400: got Basic *");
    require_member(stage_await_state("b", "dead"), "last_error", "HTTP 400: got Bearer *");
    require_member(wire_json(wire, "GET q c"), "url", "http://127.0.0.1:*");

    for (const char *const *command = STRINGS("GET q a", "GET q b", "GET q c", "LIST q",
                                              "LIST q state=dead", "QUEUE q", "QUEUES");
         *command; command++)
        require_no_secret(wire_ask(wire, "OK *", "%s", *command));
    char *log = file_contents(delayqd.child.err_path, NULL);
    require_no_secret(log);
    g_free(log);
}

START_TEST(a_token_in_an_endpoints_url_is_not_shown)
{
    stage_start("[endpoint e]\nurl = " HTTP
                "/404?key=hunter2hunter2&body=No%%20key%%3Dhunter2hunter2!\n",
                receiver.http);
    wire_ask(wire, "OK *", "PUT q id=a attempts=1 endpoint=e now x");
    receiver_next(&receiver);
    ck_assert_str_eq(member_string(stage_await_state("a", "dead"), "last_error"),
                     "HTTP 404: No key=**************!");
}

START_TEST(a_refusal_does_not_repeat_credentials)
{
    stage_start(ALLOW_LOOPBACK);
    for (const char *const *command = STRINGS("PUT q url=ftp://alice:hunter2@127.0.0.1/ now x",
                                              "PUT q url=http://alice:hunter2@127.0.0.1/ 1h 30m x",
                                              "PUT q 1h url=http://alice:hunter2@127.0.0.1/ x",
                                              "PUT q http://alice:hunter2@127.0.0.1/ 1h x",
                                              "PUT q endpoint=http://alice:hunter2@127.0.0.1/ 1h x",
                                              "QUEUE q http://alice:hunter2@127.0.0.1/");
         *command; command++)
        require_no_secret(wire_ask(wire, "ERR *", "%s", *command));
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stage_set_up, stage_tear_down);
    tcase_add_test(tests, a_failure_is_kept_as_text_in_last_error);
    tcase_add_test(tests, any_2xx_ends_the_job_even_with_an_endless_body);
    tcase_add_test(tests, retries_keep_the_webhook_id_and_count_the_attempts);
    tcase_add_test(tests, a_410_makes_the_job_dead_at_once);
    tcase_add_test(tests, retry_after_is_honoured_within_bounds);
    tcase_add_test(tests, a_timeout_and_a_bad_certificate_fail_the_attempt);
    tcase_add_test(tests, a_refused_connection_fails_the_attempt);
    tcase_add_test(tests, credentials_and_secrets_are_sent_but_never_shown);
    tcase_add_test(tests, a_token_in_an_endpoints_url_is_not_shown);
    tcase_add_test(tests, a_refusal_does_not_repeat_credentials);
}
